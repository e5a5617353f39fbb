"""A hold is bounded, never deadlocks, and loses nothing however the crawl stops."""

import os
import signal
import time
from threading import Event

import pytest
import scrapy

from example_project.shop import Shop
from scrapy_robustwrap import extracts
from scrapy_robustwrap.crawl import keepers, mender
from tests.crawl.bookshop import (
    FIFO,
    ONE_AT_A_TIME,
    BooksSpider,
    PagesSpider,
    assert_whole,
    by_title,
    paths_of,
    records_of,
)
from tests.harness import Site, crawl

# With these, a hold that does not end for the reason under test hangs the crawl.
ENDLESS = {"ROBUSTWRAP_HOLD_SECONDS": 3600}
IN_ORDER = {
    **ONE_AT_A_TIME,
    **ENDLESS,
    "SCHEDULER_DISK_QUEUE": "scrapy.squeues.PickleFifoDiskQueue",
}
SEEDS = [{"title": "The Salt Road", "price": 12.5}]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Gate:
    """Keeps one download going, and with it the hold on the pages before it."""

    def __init__(self, bookshop, path):
        self.reached, self.opened = Event(), Event()
        self.path = path
        bookshop.edit(self.serve)

    def serve(self, path, html):
        if path == self.path:
            self.reached.set()
            self.opened.wait(60)
        return html


@pytest.fixture(params=["learning", "repair"])
def holding(request):
    """The shop, on whose book pages a crawl must hold."""
    if request.param == "learning":
        return request.getfixturevalue("fresh")
    bookshop = request.getfixturevalue("learned")
    bookshop.shop.design = "modern"
    return bookshop


def test_one_request_and_one_item_at_a_time(holding):
    result = holding.crawl(settings={**IN_ORDER, "CONCURRENT_ITEMS": 1})
    assert_whole(result, holding.books)


def test_pages_that_fill_scrapys_allowance_of_bytes(holding):
    holding.edit(lambda path, html: f"{html}<!-- {'.' * 100_000} -->")
    result = holding.crawl(PagesSpider, {**IN_ORDER, "RESPONSE_MAX_ACTIVE_SIZE": 700_000})
    assert_whole(result, holding.books)
    assert "response_max_active_size/bypass_count" not in result.stats


def test_a_download_that_never_ends_holds_up_no_other_page(holding):
    gate = Gate(holding, "/book/6")
    settings = {**FIFO, "ROBUSTWRAP_HOLD_SECONDS": 0.6, "LOG_LEVEL": "DEBUG"}
    running = holding.start(PagesSpider, settings, paths=paths_of(holding.books[:6]))
    wait_until(lambda: running.log.count("Scraped from") == 5)
    gate.opened.set()
    assert_whole(running.result(), holding.books[:6])


def test_closespider_pagecount(holding):
    result = holding.crawl(PagesSpider, {**IN_ORDER, "CLOSESPIDER_PAGECOUNT": 5})
    assert result.stats["finish_reason"] == "closespider_pagecount"
    assert len(result.items) >= 5
    assert_whole(result, holding.books[: len(result.items)])


@pytest.mark.parametrize("limit", ["TIMEOUT", "ITEMCOUNT", "ERRORCOUNT"])
def test_closespider_for_a_reason_outside_the_hold(holding, limit):
    gate = Gate(holding, "/book/6")

    class Stopped(PagesSpider):
        async def start(self):
            async for request in super().start():
                if request.url.endswith("/book/6"):
                    yield scrapy.Request("data:,", self.trip)
                yield request

        def trip(self, response):
            if limit == "ERRORCOUNT":
                raise ValueError
            yield {}

    running = holding.start(Stopped, {**IN_ORDER, f"CLOSESPIDER_{limit}": 1})
    wait_until(lambda: "Closing spider" in running.log)
    gate.opened.set()
    result = running.result()
    assert result.stats["finish_reason"] == f"closespider_{limit.lower()}"
    served = [book for book in holding.books[:6] if book.path in holding.site.paths]
    assert by_title(filter(None, result.items)) == records_of(served)


def test_a_hold_ends_before_it_trips_closespider_pagecount_no_item(holding):
    gate = Gate(holding, "/book/7")
    settings = {**IN_ORDER, "CLOSESPIDER_PAGECOUNT_NO_ITEM": 12, "LOG_LEVEL": "DEBUG"}
    running = holding.start(PagesSpider, settings)
    wait_until(lambda: "Scraped from" in running.log)
    gate.opened.set()
    result = running.result()
    assert result.stats["finish_reason"] == "finished"
    assert_whole(result, holding.books)


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_and_a_jobdir_resume(holding, loop_mode, presses):
    gate = Gate(holding, "/book/6")
    settings = {**IN_ORDER, **loop_mode, "JOBDIR": "job"}
    running = holding.start(PagesSpider, settings)
    assert gate.reached.wait(60)
    for message in ["shutting down gracefully", "twice"][:presses]:
        os.kill(running.pid, signal.SIGINT)
        wait_until(lambda message=message: message in running.log)
    if presses == 2:  # Scrapy itself drops the download
        wait_until(lambda: "Fast shutdown dropped" in running.log)
    gate.opened.set()
    first = running.result()
    assert by_title(first.items) == records_of(holding.books[: 7 - presses])

    assert_whole(holding.crawl(PagesSpider, settings), holding.books[6:])


def test_pages_that_wait_for_their_seed_survive_a_jobdir_resume(fresh):
    class Chain(BooksSpider):
        @extracts("books", records_of(fresh.books[17:19], "title", "price"), many=True)
        @extracts("pagers", [{"next": "/catalogue/page-2"}])
        def parse(self, response, books, pagers):
            yield from books
            yield from response.follow_all([pager["next"] for pager in pagers])

    assert fresh.crawl(Chain, {"JOBDIR": "job", "CLOSESPIDER_PAGECOUNT": 2}).items == []
    resumed = fresh.crawl(Chain, {"JOBDIR": "job"})
    assert by_title(resumed.items) == records_of(fresh.books, "title", "price")


def test_an_error_of_ours_costs_only_the_pages_that_needed_the_work(learned, monkeypatch):
    def faulty(*arguments, **options):
        raise ZeroDivisionError

    monkeypatch.setattr(mender, "repair", faulty)
    modern = Shop(design="modern")
    learned.edit(lambda path, html: modern.page(path) if int(path[6:]) > 20 else html)
    result = learned.crawl(PagesSpider, ENDLESS)
    assert by_title(result.items) == records_of(learned.books[:20])
    assert result.stat("errors") > 0
    assert result.stat("withheld_pages") == 8
    assert "spider_exceptions/count" not in result.stats


class DomainsSpider(scrapy.Spider):
    name = "domains"

    @extracts("books", SEEDS)
    def parse(self, response, books):
        for book in books:
            yield {**book, "url": response.url}


def test_long_work_on_one_domain_does_not_stall_another(fresh):
    """Another worker's lease makes the learning last until the other domain is done."""
    assert fresh.store.acquire_lease(fresh.id(spider="domains"), "another worker", 3600)
    fresh.edit(lambda path, html: f"{html}<!-- {'.' * 50_000} -->")
    settings = {**ONE_AT_A_TIME, "RESPONSE_MAX_ACTIVE_SIZE": 700_000, "LOG_LEVEL": "DEBUG"}
    with Site(Shop().page) as other:
        urls = [site.url(book.path) for site in (fresh.site, other) for book in fresh.books]
        running = fresh.start(DomainsSpider, settings, start_urls=urls)
        wait_until(lambda: running.log.count("Scraped from") >= len(fresh.books))
        assert f"Scraped from <200 {fresh.site.url()}" not in running.log
        fresh.store.release_lease(fresh.id(spider="domains"), "another worker")
        result = running.result()
    assert sorted(item["url"] for item in result.items) == sorted(urls)


def test_wrappers_that_make_room_for_other_domains_come_back_from_the_store(tmp_path, monkeypatch):
    monkeypatch.setattr(keepers, "MAX_OPEN_KEEPERS", 1)

    class Alternating(DomainsSpider):
        @extracts("books", SEEDS)
        def parse(self, response, books):
            yield from books
            if self.later:
                yield scrapy.Request(self.later.pop(0))

    shop = Shop()
    with Site(shop.page) as one, Site(shop.page) as other:
        first, *later = [site.url(book.path) for book in shop.books[:4] for site in (one, other)]
        result = crawl(Alternating, tmp_path, start_urls=[first], later=later)
    assert by_title(result.items) == records_of(shop.books[:4] * 2, "title", "price")
    assert (result.stat("inductions"), result.stat("loads")) == (2, 0)
