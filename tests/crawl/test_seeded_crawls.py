"""Learning from seeds in a crawl, and using what was learned in the next."""

import csv

import pytest
import scrapy

from example_project.shop import Shop
from scrapy_robustwrap import RobustwrapMiddleware, extracts
from scrapy_robustwrap.crawl import signals
from scrapy_robustwrap.store import Cause, WrapperId
from tests.crawl.bookshop import (
    FIFO,
    ONE_AT_A_TIME,
    BooksSpider,
    PagesSpider,
    assert_whole,
    by_title,
    paths_of,
    records_of,
    spider_extracting,
)
from tests.harness import Reply, Site, crawl

BOOKS = Shop().books
SALT_ROAD = {"title": "The Salt Road", "price": 12.5}


def seed_of(book, *fields):
    return records_of([book], *fields)[0]


def test_the_first_crawl_learns_and_the_next_only_loads(fresh, loop_mode):
    first = fresh.crawl(settings=loop_mode)
    assert_whole(first, fresh.books)
    assert first.stat("inductions") == 3
    assert f"stored in {fresh.store.location}, which starts empty" in first.log
    assert first.alarms == []
    assert len(fresh.site.paths) == len(set(fresh.site.paths))

    second = fresh.crawl(settings=loop_mode)
    assert_whole(second, fresh.books)
    assert (second.stat("inductions"), second.stat("loads")) == (0, 3)
    assert "starts empty" not in second.log
    assert second.alarms == []
    assert fresh.causes() == [Cause.LEARNED]

    remembered = fresh.store.memory(fresh.id()).records()
    assert (fresh.site.url("/book/2"), BOOKS[1].record) in remembered


def test_a_seed_on_the_third_page_of_a_chain(fresh, loop_mode):
    class Chain(BooksSpider):
        @extracts("books", many=True, seeds=[seed_of(b, "title", "price") for b in BOOKS[17:19]])
        @extracts("pagers", seeds=[{"next": "/catalogue/page-2"}])
        def parse(self, response, books, pagers):
            yield {"title": "", "page": response.url}
            yield from books
            for pager in pagers:
                yield response.follow(pager["next"], dont_filter=True)

    result = fresh.crawl(Chain, {**loop_mode, "DEPTH_LIMIT": 6})

    pages = sorted(item["page"][-1] for item in result.items if "page" in item)
    assert pages == list("1234")
    assert by_title(result.items)[4:] == records_of(BOOKS, "title", "price")
    assert sorted(path[-1] for path in fresh.site.paths) == list("112234")
    assert (result.stat("revisits"), result.stat("withheld_pages")) == (2, 0)
    assert result.alarms == []


def test_the_hold_outlasts_ten_pages_while_a_seed_is_unseen(fresh):
    spider = spider_extracting([seed_of(BOOKS[20], "title", "price")])
    result = fresh.crawl(spider, ONE_AT_A_TIME)
    assert by_title(result.items) == records_of(BOOKS, "title", "price")
    assert fresh.site.paths == paths_of(BOOKS)


def test_a_seed_page_outside_the_crawl_is_fetched_through_its_redirect(fresh):
    moved = Reply("", 301, headers={"Location": "/book/1"})
    fresh.edit(lambda path, html: moved if path == "/salt-road" else html)
    seeds = [
        {**SALT_ROAD, "_url": fresh.site.url("/salt-road")},
        {"title": "Gone", "price": 1.5, "_url": "/book/999"},
    ]
    result = fresh.crawl(spider_extracting(seeds), paths=paths_of(BOOKS[5:9]))
    assert by_title(result.items) == records_of(BOOKS[5:9], "title", "price")
    assert result.stat("fetches") == 3
    [alarm] = result.alarms
    assert "/book/999 could not be fetched" in alarm


def test_a_field_is_added_when_its_seed_turns_up_after_the_hold(fresh):
    with_series = next(book for book in BOOKS[12:] if book.series)
    seeds = [seed_of(BOOKS[1], "title", "price"), seed_of(with_series, "title", "series")]

    class Walker(PagesSpider):
        async def start(self):
            yield scrapy.Request(f"{self.shop}/book/2", self.parse_book, cb_kwargs={"number": 2})

        @extracts("books", seeds, key="title")
        def parse_book(self, response, books, number):
            yield from books
            following = {"number": number + 1}
            yield response.follow(str(number + 1), self.parse_book, cb_kwargs=following)

    result = fresh.crawl(Walker)

    before, after = BOOKS[1 : with_series.number - 1], BOOKS[with_series.number - 1 :]
    expected = records_of(before, "title", "price") + records_of(after, "title", "price", "series")
    assert by_title(result.items) == by_title(expected)
    assert result.stat("withheld_pages") == len(before)


def test_edited_seeds_are_learned_again(fresh):
    seeds = fresh.folder / "seeds.csv"
    for fields in (["title", "author"], ["title", "author", "isbn"], ["title", "isbn"]):
        with seeds.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([fields, [BOOKS[0].record[name] for name in fields]])
        result = fresh.crawl(spider_extracting("seeds.csv"), paths=paths_of(BOOKS[:6]))
        assert by_title(result.items) == records_of(BOOKS[:6], *fields)
        assert result.stat("inductions") == 1


def test_each_domain_gets_a_wrapper_of_its_own(tmp_path):
    class Spider(scrapy.Spider):
        name = "two"

        @extracts("books", [SALT_ROAD])
        def parse(self, response, books):
            yield from books

    with Site(Shop().page) as classic, Site(Shop(design="modern").page) as modern:
        urls = [site.url(book.path) for book in BOOKS[:6] for site in (classic, modern)]
        result = crawl(Spider, tmp_path, start_urls=urls)
    assert by_title(result.items) == records_of(BOOKS[:6] * 2, "title", "price")
    assert result.stat("inductions") == 2


def test_without_seeds_the_domains_induced_wrapper_is_used(learned):
    missing = learned.crawl(spider_extracting(), paths=["/book/1"])
    assert (missing.items, missing.stats["status/unlearned"]) == ([], 1)
    assert "scrapy induce URL FIELD=VALUE --name books" in missing.lines("ERROR")[0]

    wrapper = learned.store.current(learned.id()).version.wrapper
    learned.store.add_version(WrapperId(learned.site.domain, "", "books"), wrapper, Cause.INDUCED)
    assert_whole(learned.crawl(spider_extracting()), BOOKS)


@pytest.mark.parametrize(
    ("seeds", "cause"),
    [
        ([{"title": "The Pepper Lane", "price": 77.25}], "The Pepper Lane"),
        ([{"title": "The Pepper Lane", "_url": "/book/1"}], "The Pepper Lane"),
        ([{**SALT_ROAD, "_url": "http://shop.example/book/1"}], "another domain"),
        ("missing.csv", "missing.csv"),
    ],
)
def test_what_cannot_be_learned_is_one_error_with_its_cause(fresh, seeds, cause):
    result = fresh.crawl(spider_extracting(seeds), FIFO, paths=paths_of(BOOKS[:12]))
    assert result.items == []
    assert result.stats["status/unlearned"] == result.stat("withheld_pages") == 12
    [error] = result.lines("ERROR")
    assert cause in error
    assert result.stat("inductions_failed") == 1


def test_the_middleware_can_be_listed_instead_of_the_addon(fresh):
    settings = {"ADDONS": {}, "SPIDER_MIDDLEWARES": {RobustwrapMiddleware: 950}}
    assert_whole(fresh.crawl(PagesSpider, settings), BOOKS)


def test_each_event_is_a_signal(fresh):
    names = ["wrapper_loaded", "wrapper_learned", "wrapper_broken", "wrapper_repaired"]

    class Listener(PagesSpider):
        async def start(self):
            for name in names:
                self.crawler.signals.connect(self.hear, getattr(signals, name))
            async for request in super().start():
                yield request

        def hear(self, signal, domain, name):
            heard = next(one for one in names if getattr(signals, one) is signal)
            self.crawler.stats.get_stats().setdefault("heard", []).append((heard, domain, name))

    def heard():
        return fresh.crawl(Listener).stats["heard"]

    assert heard() == [("wrapper_learned", fresh.site.domain, "books")]
    fresh.shop.design = "modern"
    assert [name for name, _, _ in heard()] == [names[0], *names[2:]]
