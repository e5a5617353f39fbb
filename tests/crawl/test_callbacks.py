"""What ``@extracts`` may decorate, and what the callback gets."""

import asyncio
from dataclasses import dataclass
from decimal import Decimal

import attrs
import pydantic
import pytest
import scrapy
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

from example_project.shop import Shop
from scrapy_robustwrap import RobustwrapError, extracts
from scrapy_robustwrap.crawl.locations import domain_of
from scrapy_robustwrap.limits import MAX_PAGE_CHARACTERS
from tests.crawl.bookshop import (
    BooksSpider,
    PagesSpider,
    by_title,
    paths_of,
    records_of,
    spider_extracting,
)
from tests.harness import Reply

BOOKS = Shop().books
SEEDS = [{"title": "The Salt Road", "price": 12.5, "_url": "/book/1"}]
books_wrapper = extracts("books", SEEDS)


@books_wrapper
def free_function(response, books):
    return books


def test_every_kind_of_callback_runs_once_with_its_records(fresh, loop_mode):
    class Kinds(BooksSpider):
        async def start(self):
            callbacks = [
                self.function,
                self.generator,
                self.coroutine,
                self.async_generator,
                self.delegating,
                free_function,
            ]
            for book, callback in zip(BOOKS, callbacks, strict=False):
                yield scrapy.Request(self.shop + book.path, callback)
            extra = {"cb_kwargs": {"index": 0}}
            yield scrapy.Request(self.shop + BOOKS[6].path, self.with_arguments, **extra)

        @books_wrapper
        def function(self, response, books):
            return books[0]

        @books_wrapper
        def generator(self, response, books):
            yield from books

        @books_wrapper
        async def coroutine(self, response, books):
            await asyncio.sleep(0)
            return books

        @books_wrapper
        async def async_generator(self, response, books):
            await asyncio.sleep(0)
            yield books[0]

        async def delegating(self, response):
            async for item in self.generator(response):
                yield item

        @books_wrapper
        def with_arguments(self, response, index, *, books):
            yield books[index]

    result = fresh.crawl(Kinds, loop_mode)
    assert by_title(result.items) == records_of(BOOKS[:7], "title", "price")
    assert result.log.count("books/books: learned") == 1
    assert result.alarms == []


def test_a_callback_that_delegates_to_a_decorated_one_is_not_guarded_too(fresh):
    class Delegating(PagesSpider):
        def parse_book(self, response):
            return free_function(response)

    assert fresh.crawl(Delegating).stat("inductions") == 1


def test_a_crawl_spiders_rule(fresh):
    class Rules(CrawlSpider):
        name = "rules"
        rules = (
            Rule(LinkExtractor("/catalogue/")),
            Rule(LinkExtractor("/book/"), "parse_book", cb_kwargs={"index": 0}),
        )

        @books_wrapper
        def parse_book(self, response, books, index):
            yield books[index]

    result = fresh.crawl(Rules, start_urls=[fresh.site.url("/catalogue/page-1")])
    assert by_title(result.items) == records_of(BOOKS, "title", "price")


def test_records_come_in_the_item_class_and_its_types(fresh):
    class Plain(scrapy.Item):
        title = scrapy.Field()
        price = scrapy.Field()

    @dataclass(frozen=True)
    class Frozen:
        title: str
        price: Decimal

    @attrs.define
    class Slotted:
        title: str
        price: float

    class Checked(pydantic.BaseModel):
        title: str
        price: float = pydantic.Field(gt=10)

    class Items(PagesSpider):
        @extracts("plain", SEEDS, item=Plain)
        @extracts("frozen", SEEDS, item=Frozen)
        @extracts("slotted", SEEDS, item=Slotted)
        @extracts("checked", SEEDS, item=Checked)
        def parse_book(self, response, plain, frozen, slotted, checked):
            return [*plain, *frozen, *slotted, *checked]

    result = fresh.crawl(Items, paths=["/book/1", "/book/2"])

    pairs = zip(result.item_classes, result.items, strict=True)
    assert sorted((name, repr(item["price"])) for name, item in pairs) == [
        ("Checked", "12.5"),
        ("Frozen", "Decimal('12.50')"),
        ("Frozen", "Decimal('8.99')"),
        ("Plain", "12.5"),
        ("Plain", "8.99"),
        ("Slotted", "12.5"),
        ("Slotted", "8.99"),
    ]
    assert result.stat("withheld_records") == 1
    assert "greater than 10" in result.log


@dataclass
class InSeries:
    title: str
    series: str


@pytest.mark.parametrize("options", [{"required": ["series"]}, {"item": InSeries}])
def test_a_record_without_a_required_field_is_withheld_and_counted(fresh, options):
    spider = spider_extracting([{"title": "The Salt Road", "series": "Old Ways"}], **options)
    result = fresh.crawl(spider)
    in_series = [book for book in BOOKS if book.series]
    assert by_title(result.items) == records_of(in_series, "title", "series")
    assert result.stat("withheld_records") == len(BOOKS) - len(in_series)
    assert "is withheld: it lacks series" in result.alarms[0]


def test_what_is_no_html_page_or_too_large_passes_through(fresh):
    odd = {
        "/data": Reply('{"title": "The Salt Road"}', content_type="application/json"),
        "/cover": Reply(b"\x89PNG\0\1", content_type="image/png"),
        "/gone": Reply(fresh.shop.page("/book/9"), 404),
        "/huge": "<p>" + "x" * MAX_PAGE_CHARACTERS,
    }
    fresh.edit(odd.get)
    paths = [*paths_of(BOOKS[:3]), *odd]
    result = fresh.crawl(spider_extracting(SEEDS), {"HTTPERROR_ALLOW_ALL": True}, paths=paths)
    assert by_title(result.items) == records_of(BOOKS[:3], "title", "price")
    assert result.stats["status/refused"] == 4
    assert (result.stat("skipped_responses"), result.stat("refused_pages")) == (3, 1)
    assert result.lines("ERROR") == []


def test_a_callbacks_own_error_reaches_scrapy_and_costs_only_its_page(fresh):
    class Fragile(PagesSpider):
        @books_wrapper
        def parse_book(self, response, books):
            yield from books
            assert not response.url.endswith("/2")

    result = fresh.crawl(Fragile, paths=paths_of(BOOKS[:4]))
    assert by_title(result.items) == records_of(BOOKS[:4], "title", "price")
    assert result.stats["spider_exceptions/AssertionError"] == 1


def test_one_name_for_different_seeds_is_an_error(fresh):
    class Clash(BooksSpider):
        @extracts("books", [{"url": "/book/3"}], many=True)
        def parse(self, response, books):
            yield response.follow("/book/1", self.parse_book)

    result = fresh.crawl(Clash)
    assert result.items == []
    assert "Two callbacks extract 'books' from different seeds" in result.log


def test_without_the_middleware_the_error_says_what_to_add(fresh):
    result = fresh.crawl(PagesSpider, {"ADDONS": {}}, paths=["/book/1"])
    assert result.stats["spider_exceptions/RobustwrapError"] == 1
    assert 'ADDONS = {"scrapy_robustwrap.Addon": 500}' in result.log


def test_with_its_records_passed_in_a_callback_is_the_plain_function():
    spider, response = BooksSpider(), HtmlResponse("http://shop.example/")
    assert list(spider.parse_book(response, books=[{"title": "A"}])) == [{"title": "A"}]
    requests = spider.parse(response, [{"url": "/book/1"}], pagers=[{"next": "/2"}])
    assert [request.url for request in requests] == [f"{response.url}book/1", f"{response.url}2"]
    with pytest.raises(RobustwrapError, match=r"parse\(response, pagers=\[\.\.\.\]\)"):
        spider.parse(response, links=[])


def test_a_wrong_declaration_fails_at_once():
    with pytest.raises(TypeError, match="no parameter 'books'"):
        books_wrapper(lambda response, records: None)
    with pytest.raises(TypeError, match="two @extracts"):
        books_wrapper(free_function)
    with pytest.raises(TypeError, match="the name of a parameter"):
        extracts(free_function)


@pytest.mark.parametrize(
    ("url", "domain"),
    [
        ("https://www.Shop.co.uk:8443/a", "shop.co.uk"),
        ("https://me.github.io/", "me.github.io"),
        ("https://user:secret@eu.shop.example/", "shop.example"),
        ("http://localhost:8000/", "localhost:8000"),
        ("http://127.0.0.1:8000/", "127.0.0.1:8000"),
        ("http://[::1]:8000/", "[::1]:8000"),
    ],
)
def test_domain_of(url, domain):
    assert domain_of(url) == domain
