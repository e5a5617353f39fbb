"""What can go wrong with a file, and with a server."""

import resource
import sqlite3
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path

import pytest

from scrapy_robustwrap.errors import StoreError
from scrapy_robustwrap.store import Health, open_store
from scrapy_robustwrap.store.exchange import Entry
from scrapy_robustwrap.store.ledger import Head, Note
from scrapy_robustwrap.wrapper import Cut, Layout, Locator, Shape, Wrapper
from tests.operations.redis_server import PASSWORD, RedisServer
from tests.operations.specimens import BOOKS, learn, mend, mispriced, wrapper


@pytest.fixture
def path(tmp_path):
    """A store with one version."""
    with closing(open_store(tmp_path, "")) as store:
        learn(store)
    return tmp_path / "wrappers.sqlite3"


def told(error):
    """All that a log of the error would show, except the lines of source."""
    return "".join(traceback.format_exception(error, limit=0))


def test_reading_creates_no_file(tmp_path):
    store = open_store(tmp_path / "new" / "store.db", "")
    assert (store.wrapper_ids(), store.current(BOOKS)) == ([], None)
    assert list(tmp_path.iterdir()) == []


def test_a_store_in_memory_lasts_while_it_is_open():
    with closing(open_store(":memory:", "")) as store:
        assert store.current(BOOKS) is None
        learn(store)
        assert store.wrapper_ids() == [BOOKS]


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda data: b"title,price\n" * 20, id="another kind of file"),
        pytest.param(lambda data: data[: len(data) // 2], id="cut off"),
        pytest.param(lambda data: data[:4096] + b"\xff" * 4096 + data[8192:], id="a bad page"),
    ],
)
def test_a_damaged_file_is_never_written_to(path, damage):
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    with closing(open_store(path, "")) as store:
        for write in learn, lambda store: store.forget(BOOKS):
            with pytest.raises(StoreError, match=path.name):
                write(store)
    assert path.read_bytes() == damaged


def test_another_programs_database_is_left_alone(tmp_path):
    path = tmp_path / "shop.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE orders (id)")
    before = path.read_bytes()
    with pytest.raises(StoreError, match="another program's database"):
        learn(open_store(path, ""))
    assert path.read_bytes() == before


def test_a_path_that_cannot_be_made_is_a_store_error(path):
    with pytest.raises(StoreError, match="cannot be used"):
        learn(open_store(path / "below-a-file" / "store.db", ""))


def write_while_full_and_after(path):
    store = open_store(path, "")
    original = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in 0, path.stat().st_size:  # for the journal, and then for the file to grow
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, original[1]))
        with pytest.raises(StoreError, match="disk"):
            mend(store, mispriced(), fingerprint="long" * 10_000)
        assert store.current(BOOKS).version.wrapper == wrapper()
    resource.setrlimit(resource.RLIMIT_FSIZE, original)
    return mend(store, mispriced()).version.number


def test_a_full_disk_loses_only_the_write_that_did_not_fit(path):
    with ProcessPoolExecutor(1, get_context("fork")) as process:
        assert process.submit(write_while_full_and_after, path).result() == 2
    assert [v.wrapper for v in open_store(path, "").history(BOOKS)] == [wrapper(), mispriced()]


def test_a_full_redis_loses_only_the_write_that_did_not_fit(redis_server):
    store = open_store(redis_server.url, "shop")
    learn(store)
    redis_server.client.config_set("maxmemory", 1)
    with pytest.raises(StoreError, match="maxmemory"):
        mend(store, mispriced())
    redis_server.client.config_set("maxmemory", 0)
    assert [version.wrapper for version in store.history(BOOKS)] == [wrapper()]


def test_projects_that_share_a_redis_stay_apart(redis_server):
    learn(open_store(redis_server.url, "shop"))
    other = open_store(redis_server.url, "news")
    assert (other.wrapper_ids(), other.current(BOOKS)) == ([], None)


def test_the_store_works_again_after_redis_was_away(redis_server):
    store = open_store(redis_server.url, "shop")
    learn(store)
    redis_server.stop()
    with pytest.raises(StoreError, match=f"redis://127.0.0.1:{redis_server.port}/0") as caught:
        store.current(BOOKS)
    assert PASSWORD not in told(caught.value)
    redis_server.start()
    assert learn(store).version.number == 1
    redis_server.stop()
    redis_server.start()
    assert learn(store).version.number == 1


def test_a_password_never_reaches_a_message():
    with RedisServer() as server:
        at = f"127.0.0.1:{server.port}"
        for url in [
            f"redis://:sesame@{at}/0",
            f"redis://{at}/0?password=sesame",
            f"redis://:sesame@{at}/0?no_such_option=1",
            f"redis://ada:sesame/x@{at}/0",
            f"redis://:12#sesame@{at}/0",
            f"valkey://:sesame@{at}/0",
        ]:
            with pytest.raises(StoreError) as caught:
                learn(open_store(url, "shop"))
            assert "sesame" not in told(caught.value)


@pytest.mark.parametrize(
    "struct", [Head, Note, Health, Entry, Wrapper, Layout, Shape, Locator, Cut]
)
def test_the_manual_names_every_stored_key(struct):
    manual = (Path(__file__).parents[2] / "docs/store-format.md").read_text(encoding="utf-8")
    assert [key for key in struct.__struct_fields__ if f"`{key}`" not in manual] == []
