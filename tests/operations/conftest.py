from contextlib import closing
from functools import partial

import pytest

from scrapy_robustwrap.store import open_store
from tests.harness.commands import scrapy
from tests.operations.redis_server import RedisServer


@pytest.fixture
def redis_server():
    with RedisServer() as server:
        yield server


@pytest.fixture(params=["sqlite", "redis"])
def location(request, tmp_path):
    if request.param == "redis":
        return request.getfixturevalue("redis_server").url
    return str(tmp_path / "store.sqlite3")


@pytest.fixture
def store(location):
    with closing(open_store(location, "scrapybot")) as store:
        yield store


@pytest.fixture
def project_store(tmp_path):
    """The store that commands and crawls use by default in ``tmp_path``."""
    with closing(open_store(tmp_path / ".scrapy/robustwrap/wrappers.sqlite3", "")) as store:
        yield store


@pytest.fixture
def wrappers(tmp_path):
    """Runs ``scrapy wrappers``."""
    return partial(scrapy, tmp_path, "wrappers")
