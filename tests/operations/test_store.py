"""One suite for both stores."""

import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import pytest

from scrapy_robustwrap.errors import StoreError
from scrapy_robustwrap.store import Cause, Health, State, WrapperId, ledger, open_store
from scrapy_robustwrap.store.store import MAX_CRAWLS, MAX_WITHHELD_URLS
from tests.operations.specimens import (
    BOOKS,
    FOLDER,
    learn,
    memory_of,
    mend,
    mispriced,
    pages,
    wrapper,
)


def states(store):
    return [version.state for version in store.history(BOOKS)]


def document(store, name):
    return store._backend.read(FOLDER, lambda reader: reader(name))


def overwrite(store, name, body):
    store._backend.update(FOLDER, lambda _, writes: writes.update({name: body}))


def test_a_new_store_is_empty(store):
    assert store.wrapper_ids() == []
    assert store.current(BOOKS) is None
    assert store.history(BOOKS) == store.health(BOOKS) == store.memory(BOOKS).records() == []


def test_versions_come_back_with_their_cause_evidence_and_samples(store, location):
    learn(store)
    outcome = mend(store, mispriced())
    first, second = open_store(location, "scrapybot").history(BOOKS)
    assert (first.wrapper, first.state, first.cause) == (wrapper(), State.RETIRED, Cause.LEARNED)
    assert second == outcome.version == outcome.current.version
    assert (second.number, second.parent, second.fingerprint) == (2, 1, "seeds")
    assert second.evidence["price"].rung == 2
    assert ("price", "12.5", "2.95") in [(s.field, s.before, s.after) for s in second.samples]
    assert first.time <= second.time
    assert store.earlier(BOOKS) == [wrapper()]


def test_wrappers_with_awkward_names_stay_apart(store):
    ids = [
        WrapperId("a:80", "b/c", "d"),
        WrapperId("a:80", "b", "c/d"),
        WrapperId("é", "", "%2F *"),
    ]
    for id_ in ids:
        learn(store, id_)
    store.forget(ids[0])
    assert store.wrapper_ids() == sorted(ids[1:])
    assert store.wrapper_ids(spider="b") == [ids[1]]


def test_the_second_of_two_simultaneous_repairs_gives_way(store):
    learn(store)
    revision = store.revision(BOOKS)
    mend(store, wrapper("modern"))
    late = store.add_version(BOOKS, mispriced(), Cause.REPAIRED, parent=1)
    assert (late.version, late.current.version.wrapper) == (None, wrapper("modern"))
    assert store.revision(BOOKS) == late.current.revision != revision


def test_the_active_wrapper_is_not_stored_again(store):
    learn(store)
    assert mend(store, wrapper()).version.number == 1


def test_a_proposal_waits_for_approval_and_is_stored_once(store):
    learn(store)
    mend(store, mispriced(), propose=True)
    for _ in range(2):
        outcome = mend(store, wrapper("modern"), propose=True)
    assert (outcome.current.version.number, outcome.current.proposal) == (1, 3)
    assert store.approve(BOOKS).version.wrapper == wrapper("modern")
    assert states(store) == [State.RETIRED, State.SUPERSEDED, State.ACTIVE]
    with pytest.raises(StoreError, match="No version waits"):
        store.approve(BOOKS)


def test_a_repair_that_was_rolled_back_is_not_made_again(store):
    learn(store)
    mend(store, mispriced())
    assert store.roll_back(BOOKS).distrusted_fields == {"price"}
    assert store.earlier(BOOKS) == []
    assert "price was rolled back" in mend(store, mispriced()).reason
    assert states(store) == [State.ACTIVE, State.REJECTED, State.PROPOSED]

    assert mend(store, wrapper().with_field_from(wrapper("modern"), "author")).reason == ""
    mend(store, wrapper("modern"))
    assert store.approve(BOOKS).distrusted_fields == set()
    assert mend(store, mispriced()).reason == ""


def test_edited_seeds_end_the_distrust_unless_they_were_rolled_back_themselves(store):
    learn(store)
    store.add_version(BOOKS, mispriced(), Cause.LEARNED, parent=1, fingerprint="edited")
    store.roll_back(BOOKS)
    assert store.add_version(
        BOOKS, mispriced(), Cause.LEARNED, parent=1, fingerprint="edited"
    ).reason
    anew = store.add_version(BOOKS, mispriced(), Cause.LEARNED, parent=1, fingerprint="again")
    assert (anew.reason, anew.current.distrusted_fields) == ("", set())


def test_a_rollback_forgets_what_the_bad_version_read(store):
    learn(store)
    store.save_memory(BOOKS, memory_of(pages(numbers=[1, 2])), 1)
    mend(store, mispriced())
    store.save_memory(BOOKS, memory_of(pages(numbers=[3])), 2)
    assert len(store.memory(BOOKS).records()) == 3
    store.roll_back(BOOKS)
    store.save_memory(BOOKS, memory_of(pages(numbers=[4])), 2)  # a crawl that is still running
    assert sorted(store.memory(BOOKS).urls(9)) == [page.url for page in pages(numbers=[1, 2])]


def test_a_rollback_needs_an_earlier_version(store):
    learn(store)
    with pytest.raises(StoreError, match="Nothing to undo"):
        store.roll_back(BOOKS)
    with pytest.raises(StoreError, match=r"no version 7\. Stored versions: 1"):
        store.version(BOOKS, 7)


def test_a_pinned_version_stays_active(store):
    learn(store)
    mend(store, mispriced())
    store.pin(BOOKS, 1)
    assert mend(store, wrapper("modern")).reason == "version 1 is pinned"
    with pytest.raises(StoreError, match="release the pin"):
        store.approve(BOOKS)
    store.unpin(BOOKS)
    assert store.approve(BOOKS).version.number == 3


def test_a_pinned_field_keeps_its_queries_while_the_others_are_repaired(store):
    learn(store)
    mend(store, mispriced())
    pinned = store.pin(BOOKS, 1, "price")
    assert pinned.version.wrapper.extract(pages()[0])[0]["price"] == 12.5
    offered = mispriced().with_field_from(wrapper("modern"), "author")
    queries = mend(store, offered).current.version.wrapper.queries()
    assert queries["price"] == wrapper().queries()["price"]
    assert queries["author"] == offered.queries()["author"]
    with pytest.raises(StoreError, match="no field 'prize'"):
        store.pin(BOOKS, field="prize")


def test_the_history_is_bounded_and_keeps_its_first_version(store, monkeypatch):
    monkeypatch.setattr(ledger, "MAX_VERSIONS", 4)
    learn(store)
    store.save_memory(BOOKS, memory_of(pages()), 1)
    for offered in [mispriced(), wrapper()] * 4:
        mend(store, offered)
    assert [version.number for version in store.history(BOOKS)] == [1, 7, 8, 9]
    assert [n for n in range(1, 10) if document(store, f"wrapper/{n}")] == [1, 7, 8, 9]
    assert [n for n in range(1, 10) if document(store, f"memory/{n}")] == [6, 7, 8]


def test_the_crawls_are_bounded_and_saved_once_each(store):
    for number in range(MAX_CRAWLS + 2):
        health = Health(records=number)
        store.save_health(BOOKS, health)
    for crawl in health, Health(records=-1):
        crawl.withheld_urls = [f"https://shop.example/{n}" for n in range(MAX_WITHHELD_URLS - 1)]
        store.save_health(BOOKS, crawl)
    crawls = store.health(BOOKS)
    assert [crawl.records for crawl in crawls] == [*range(3, MAX_CRAWLS + 2), -1]
    assert [len(crawl.withheld_urls) for crawl in crawls[-3:]] == [0, 1, MAX_WITHHELD_URLS - 1]


def test_a_lease_has_one_holder_until_it_is_released_or_expires(store):
    assert store.acquire_lease(BOOKS, "one", 60)
    store.release_lease(BOOKS, "two")
    assert not store.acquire_lease(BOOKS, "two", 60)
    assert store.acquire_lease(BOOKS, "one", 0.01)
    time.sleep(0.02)
    assert store.acquire_lease(BOOKS, "two", 60)
    assert store.wrapper_ids() == []
    store.release_lease(BOOKS, "two")
    assert store.acquire_lease(BOOKS, "one", 60)


def test_passwords_in_urls_are_not_stored(store):
    origin = "https://ada:s3cr:et@x@shop.example"
    learn(store)
    store.save_memory(BOOKS, memory_of(pages(origin=origin)), 1)
    store.save_health(BOOKS, Health(withheld_urls=[f"{origin}/1"], failed={"a": f"see {origin}"}))
    query = "//a[starts-with(@href,'https://')][@rel]"
    store.save_guard_state(BOOKS, {"proxy": "http://s3cr@proxy.example:3128", "query": query})
    assert all(b"s3cr" not in document(store, name) for name in ("memory", "health", "guard"))
    assert "https://shop.example/book/1" in store.memory(BOOKS).urls(9)
    assert store.guard_state(BOOKS) == {"proxy": "http://proxy.example:3128", "query": query}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b'{"format": 1, "data": {"sta', "truncated"),
        (b'{"format": 1, "data": [1]}', "Expected `"),
        (b'{"format": 2, "other": "shape"}', "format 2, from a newer release"),
    ],
)
def test_an_unreadable_document_is_refused_and_left_alone(store, body, message):
    learn(store)
    writers = {
        "memory": lambda: store.save_memory(BOOKS, memory_of(pages()), 1, replace=True),
        "health": lambda: store.save_health(BOOKS, Health()),
        "guard": lambda: store.save_guard_state(BOOKS, {}),
        "wrapper/1": lambda: store.add_version(BOOKS, mispriced(), Cause.IMPORTED),
        "head": lambda: learn(store),
    }
    for name, write in writers.items():
        overwrite(store, name, body)
        with pytest.raises(StoreError, match=f"{BOOKS} in the store .* left as it is: .*{message}"):
            write()
        assert document(store, name) == body
    store.forget(BOOKS)
    assert learn(store).version.number == 1


def test_versions_that_lost_their_head_are_not_overwritten(store):
    learn(store)
    overwrite(store, "head", None)
    with pytest.raises(StoreError, match="does not list version 1"):
        learn(store)


def add_versions(location, worker):
    store = open_store(location, "scrapybot")

    def add(turn):
        store.save_health(BOOKS, Health())
        outcome = store.add_version(
            BOOKS, wrapper(), Cause.IMPORTED, fingerprint=f"{worker}.{turn}"
        )
        return outcome.version.number, outcome.version.fingerprint

    with ThreadPoolExecutor(2) as threads:
        return store.acquire_lease(BOOKS, str(worker), 60), list(threads.map(add, range(6)))


def test_several_processes_write_at_once_and_lose_nothing(store, location):
    wrapper()
    with ProcessPoolExecutor(4, get_context("fork")) as processes:
        leases, added = zip(*processes.map(add_versions, [location] * 4, range(4)), strict=True)
    assert sum(leases) == 1
    stored = [(version.number, version.fingerprint) for version in store.history(BOOKS)]
    assert stored == sorted(one for some in added for one in some)
    assert len(stored) == len(store.health(BOOKS)) == 24
