"""What people decide, and what the store does or fails to do, as a crawl follows it."""

import re
import socket
import time
from itertools import count

import pytest

from example_project.shop import Shop
from example_project.shop.catalogue import catalogue
from scrapy_robustwrap.store import Cause, State
from tests.crawl.bookshop import (
    ONE_AT_A_TIME,
    PagesSpider,
    assert_whole,
    by_title,
    records_of,
)
from tests.harness.commands import scrapy

SPIDER_FILE = """
from example_project.bookshop.spiders import books

class Spider(books.BooksSpider):
    custom_settings = {"ADDONS": {"scrapy_robustwrap.Addon": 500}, "TELNETCONSOLE_ENABLED": False}
"""


def assert_nothing_wrong(result, books):
    records = records_of(books)
    for item in result.items:
        assert any(all(record.get(k) == v for k, v in item.items()) for record in records)
    assert by_title(result.items) != records
    assert result.stat("repairs") == 0
    assert re.search("still missing .*price", result.log)


def test_a_proposed_repair_waits_for_approval(learned):
    learned.shop.design = "modern"

    result = learned.crawl(PagesSpider, {"ROBUSTWRAP_REPAIR": "propose"})

    assert_nothing_wrong(result, learned.books)
    assert result.stat("proposals") == 1
    assert f"scrapy wrappers approve {learned.id()}" in result.log
    assert [v.state for v in learned.store.history(learned.id())] == [State.ACTIVE, State.PROPOSED]

    learned.store.approve(learned.id())
    assert_whole(learned.crawl(PagesSpider, {"ROBUSTWRAP_REPAIR": "propose"}), learned.books)


@pytest.mark.parametrize("why", ["off", "pinned"])
def test_a_wrapper_that_may_not_change_only_reports(learned, why):
    learned.shop.design = "modern"
    if why == "pinned":
        learned.store.pin(learned.id())

    result = learned.crawl(PagesSpider, {"ROBUSTWRAP_REPAIR": "off" if why == "off" else "auto"})

    assert_nothing_wrong(result, learned.books)
    assert result.stat("breakages") == 1
    assert result.stat("fetches") == 0
    assert learned.causes() == [Cause.LEARNED]


def test_a_pinned_field_stays_while_the_others_are_repaired(learned):
    learned.shop.design = "modern"
    learned.store.pin(learned.id(), field="price")
    result = learned.crawl(PagesSpider)
    assert by_title(result.items) == records_of(learned.books, without=["price"])
    assert "still missing price" in result.log


def test_a_repair_that_was_rolled_back_is_not_made_again(learned):
    learned.shop.design = "modern"
    learned.crawl(PagesSpider)
    learned.store.roll_back(learned.id())
    result = learned.crawl(PagesSpider)
    assert_nothing_wrong(result, learned.books)
    assert "was rolled back" in result.log
    assert learned.store.current(learned.id()).version.number == 1


def test_an_approval_is_taken_up_during_the_crawl(learned):
    learned.shop.design = "modern"
    served = count()

    def approving(path, html):
        number = next(served)
        if number > 20:
            time.sleep(0.15)  # the store is read in the background, and the crawl must outlast that
        elif number == 20:
            while learned.store.current(learned.id()).proposal is None:
                time.sleep(0.02)
            learned.store.approve(learned.id())
            time.sleep(2.1)  # until the crawl's next look at the store
        return html

    learned.edit(approving)
    result = learned.crawl(PagesSpider, {**ONE_AT_A_TIME, "ROBUSTWRAP_REPAIR": "propose"})
    assert result.stat("loads") == 2
    assert learned.books[-1].record in result.items
    assert "still missing" not in result.log


def test_a_store_that_is_emptied_during_the_crawl_loses_no_item(learned):
    modern = Shop(design="modern")

    def emptying(path, html):
        if path == "/book/8":
            learned.store.forget(learned.id())
        return html if int(path[6:]) < 8 else modern.page(path)

    learned.edit(emptying)
    assert_whole(learned.crawl(PagesSpider, ONE_AT_A_TIME), learned.books)
    assert learned.causes() == [Cause.REPAIRED]


def test_two_crawls_on_one_store_repair_once(learned):
    learned.shop.design = "modern"
    results = [crawl.result() for crawl in [learned.start(PagesSpider) for _ in range(2)]]
    for result in results:
        assert_whole(result, learned.books)
    assert sum(result.stat("repairs") for result in results) == 1


def test_a_worker_that_waits_too_long_for_the_lease_repairs_for_itself(learned):
    learned.shop.design = "modern"
    assert learned.store.acquire_lease(learned.id(), "a stuck worker", 3600)
    result = learned.crawl(PagesSpider, {"ROBUSTWRAP_HOLD_SECONDS": 0.5})
    assert_whole(result, learned.books)
    assert result.stat("repairs") == 1


@pytest.mark.parametrize("trouble", ["no server", "not a database", "unknown scheme"])
def test_a_store_that_fails_costs_only_a_warning(fresh, trouble):
    (fresh.folder / "notes").write_text("These are somebody's notes. " * 20)
    fresh.shop.books = catalogue(12)
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))  # and not listening
        location = {
            "no server": f"redis://:secret@127.0.0.1:{bound.getsockname()[1]}",
            "not a database": "notes",
            "unknown scheme": "postgres://db",
        }[trouble]
        result = fresh.crawl(PagesSpider, {"ROBUSTWRAP_STORE": location})
    assert_whole(result, fresh.books)
    assert result.alarms
    assert all("The store failed" in alarm for alarm in result.alarms)
    assert "secret" not in result.log


def test_an_unrepaired_break_can_fail_the_command(learned):
    (learned.folder / "spider.py").write_text(SPIDER_FILE)

    def exit_code(*settings):
        options = [word for setting in settings for word in ("-s", setting)]
        shop = f"shop={learned.site.url('')}"
        return scrapy(learned.folder, "runspider", "spider.py", "-a", shop, *options).code

    assert exit_code("ROBUSTWRAP_FAIL_ON_BREAK=1") == 0
    learned.edit(lambda path, html: re.sub(r"<tr><th>Price.*?</tr>", "", html))
    assert exit_code("ROBUSTWRAP_FAIL_ON_BREAK=1", "CLOSESPIDER_ITEMCOUNT=20") == 1
    assert exit_code() == 0
