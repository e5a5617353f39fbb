"""Several workers, one Redis, and a redesign."""

import asyncio
import os
import signal
import time
from threading import Event

import pytest
import redis
import scrapy

from example_project.bookshop.spiders.books import BooksSpider
from example_project.shop import Shop
from example_project.shop.catalogue import catalogue
from scrapy_robustwrap.crawl import signals
from scrapy_robustwrap.store import Cause, WrapperId, open_store
from tests.crawl.bookshop import by_title, records_of
from tests.harness import Site, crawl, start_crawl
from tests.operations.redis_server import PASSWORD, wait_until

WORKERS = 4
BOOKS = catalogue(64)


class Worker(BooksSpider):
    """It starts with the others, and does not close at an empty queue until it is told."""

    async def start(self):
        self.redis = redis.Redis.from_url(self.settings["REDIS_URL"])
        self.redis.incr("ready")
        while not self.redis.exists("done"):
            if int(self.redis.get("ready")) == WORKERS:
                # The shared filter drops all but the first. The rest only wake the engine.
                for number in range(1, 9):
                    yield scrapy.Request(f"{self.shop}/catalogue/page-{number}")
            await asyncio.sleep(0.1)


class MortalWorker(Worker):
    """The first to find the books' wrapper broken is killed before it can store its repair."""

    async def start(self):
        self.crawler.signals.connect(self.die, signals.wrapper_broken)
        async for request in super().start():
            yield request

    def die(self, domain, name):
        if name == "books" and self.redis.set("victim", os.getpid(), nx=True):
            store = open_store(self.settings["ROBUSTWRAP_STORE"], "scrapybot")
            leased = not store.acquire_lease(WrapperId(domain, self.name, name), "test", 0)
            self.redis.set("leased", int(leased))
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture
def shop():
    return Shop(BOOKS)


@pytest.fixture
def site(shop, redis_server, tmp_path):
    """The shop, with its wrappers in Redis."""
    with Site(shop.page) as site:
        crawl(BooksSpider, tmp_path, {"ROBUSTWRAP_STORE": redis_server.url}, shop=site.url(""))
        site.visits.clear()
        yield site


def books_served(site):
    return len({path for path in site.paths if path.startswith("/book/")})


def run_fleet(spider, shop, site, redis_server, folder):
    """Start the workers, and redesign the book pages once a quarter of them are served."""

    def serve(path):
        time.sleep(0.02)  # or the first worker would take it all
        late = path.startswith("/book/") and books_served(site) > len(BOOKS) / 4
        return (Shop(BOOKS, "modern") if late else shop).page(path)

    site.pages = serve
    settings = {
        "CONCURRENT_REQUESTS": 2,
        "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
        "REDIS_URL": redis_server.url,
        "ROBUSTWRAP_HOLD_SECONDS": 6,
        "ROBUSTWRAP_STORE": redis_server.url,
        "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
        "SCHEDULER_PERSIST": True,
    }
    workers = [start_crawl(spider, folder, settings, shop=site.url("")) for _ in range(WORKERS)]
    try:
        wait_until(lambda: books_served(site) > len(BOOKS) / 2)
    finally:
        redis_server.client.set("done", 1)
    return workers


def causes(site, redis_server):
    store = open_store(redis_server.url, "scrapybot")
    return [version.cause for version in store.history(WrapperId(site.domain, "books", "books"))]


def test_four_workers_make_one_repair_and_give_every_item_once(shop, site, redis_server, tmp_path):
    results = [worker.result() for worker in run_fleet(Worker, shop, site, redis_server, tmp_path)]
    assert by_title(item for result in results for item in result.items) == records_of(BOOKS)
    assert sum(result.stat("repairs") for result in results) == 1
    assert causes(site, redis_server) == [Cause.LEARNED, Cause.REPAIRED]
    assert any("books/books: loaded version 2" in result.log for result in results)
    assert all(PASSWORD not in result.log for result in results)


def test_another_worker_finishes_the_repair_of_one_that_was_killed(
    shop, site, redis_server, tmp_path
):
    workers = run_fleet(MortalWorker, shop, site, redis_server, tmp_path)
    assert wait_until(lambda: redis_server.client.get("leased")) == b"1"
    (victim,) = (one for one in workers if one.pid == int(redis_server.client.get("victim")))
    victim.kill()
    results = [worker.result() for worker in workers if worker is not victim]
    assert sum(result.stat("repairs") for result in results) == 1
    assert causes(site, redis_server) == [Cause.LEARNED, Cause.REPAIRED]
    # scrapy-redis does not hand out again the requests that the victim had taken.
    items = by_title(item for result in results for item in result.items)
    assert items == [item for item in records_of(BOOKS) if item in items]
    assert sum(result.stat("withheld_pages") for result in results) == 0


def test_a_crawl_loses_no_item_while_redis_restarts(shop, site, redis_server, tmp_path):
    redis_is_down, redis_is_back = Event(), Event()

    def serve(path):
        if books_served(site) > 10:
            redis_is_down.wait()
            shop.design = "modern"
        if books_served(site) > 50:
            redis_is_back.wait()
        return shop.page(path)

    site.pages = serve
    settings = {"ROBUSTWRAP_STORE": redis_server.url, "CONCURRENT_REQUESTS": 4}
    running = start_crawl(BooksSpider, tmp_path, settings, shop=site.url(""))
    wait_until(lambda: books_served(site) > 10)
    redis_server.stop()
    redis_is_down.set()
    wait_until(lambda: "The store failed" in running.log)
    redis_server.start()
    redis_is_back.set()
    result = running.result()
    assert by_title(result.items) == records_of(BOOKS)
    assert PASSWORD not in result.log

    again = crawl(BooksSpider, tmp_path, settings, shop=site.url(""))
    assert (by_title(again.items), again.alarms) == (records_of(BOOKS), [])
