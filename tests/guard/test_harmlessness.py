"""What the guard leaves alone."""

import os
import re
import time

import pytest
import scrapy
from scrapy.exceptions import CloseSpider

from example_project.shop.catalogue import catalogue
from scrapy_robustwrap import unguarded
from tests.crawl.bookshop import FIFO, paths_of
from tests.guard.spiders import (
    Catalogue,
    Details,
    Lists,
    OnPaths,
    assert_untouched,
    expected,
    fact,
    guard_stats,
    in_order,
    number,
)

EMPTY = {"title": None, "author": None, "price": None, "series": None}


def test_new_data_and_odd_pages_change_nothing(shop):
    shop.shop.books = catalogue(60)
    assert_untouched(shop, Details, FIFO, paths=paths_of(shop.books[:40]))
    for book in shop.books:
        book.price += 1
        # One series on every book would be a symptom: a field that has turned constant.
        book.series = None if book.series else f"Tales of {book.title}"
    sold_out = '<tr class="sold-out"><th>Sold out</th></tr>'

    def edit(path, html):
        if path in ("/book/9", "/book/45"):
            return re.sub("<tr><th>Price.*", sold_out, html)
        return html and html.replace("<body>", '<body><p class="ad">Sale</p>')

    shop.edit(edit)
    result = assert_untouched(shop, Details, FIFO, paths=[*paths_of(shop.books), "/gone"])
    assert (result.alarms, guard_stats(result)) == ([], {})


class Everywhere(Catalogue):
    def parse(self, response):
        if response.css("div.product"):
            yield {"title": response.css("h1::text").get(), "isbn": fact(response, "ISBN")}
        yield from response.follow_all(css="a")


def test_pages_of_other_kinds_are_no_break(shop):
    def edit(path, html):
        frame = re.sub('<ul class="pager.*', "", shop.shop.page("/catalogue/page-99"))
        topic = path.rpartition("/")[2]
        return html or re.sub("<ol.*</ol>", f'<dl class="{topic}"><dt>{topic}</dt></dl>', frame)

    shop.edit(edit)
    for _ in range(2):
        result = assert_untouched(shop, Everywhere)
        assert (len(result.items), result.alarms) == (28, [])


class Inline(Catalogue):
    async def parse(self, response):
        for link in response.css("article.book h3 a"):
            details = await response.follow(link)
            yield {"title": link.css("::text").get(), "isbn": fact(details, "ISBN")}


def test_a_callback_may_await_requests(shop):
    for _ in range(2):
        result = assert_untouched(shop, Inline)
        assert in_order(result.items) == expected(shop.books[:8], "title", "isbn")


class Cheap(Catalogue):
    def parse(self, response):
        for book in response.css("article.book"):
            price = number(book.css("p.price::text").get())
            if price < float(self.most):
                title, author = book.css("h3 a::text").get(), book.css("p.author::text").get()
                yield {"title": title, "author": author, "price": price}
        yield from response.follow_all(css="li.next a")


def test_a_callback_that_skips_records_is_mended_but_gets_none_added(shop):
    cheap = expected([book for book in shop.books if book.price < 25], "title", "author", "price")
    for _ in range(2):
        assert in_order(assert_untouched(shop, Cheap, most="25").items) == cheap

    shop.edit(lambda path, html: html.replace('"author"', '"writer"'))
    result = shop.crawl(Cheap, most="25")
    assert in_order(result.items) == cheap
    assert "we fill in what we can" in result.log

    shop.shop.design = "modern"
    result = shop.crawl(Cheap, most="25")
    assert (result.items, guard_stats(result)["items_not_added"]) == ([], 28)
    assert re.search(r"used to leave some out \(.*'title': .*\), which may be on purp", result.log)
    assert "parse.dict: the site has changed: mend parse. Nothing has been filled in." in result.log
    assert f"withheld URLs: scrapy wrappers show {shop.id('parse.dict', 'shop')}" in result.log


def test_records_are_added_only_under_arguments_that_skipped_none(shop):
    shop.crawl(Cheap, most="99")
    shop.crawl(Cheap, most="25")
    shop.shop.design = "modern"
    assert len(shop.crawl(Cheap, most="99").items) == 28
    assert shop.crawl(Cheap, most="25").items == []
    result = shop.crawl(Cheap, most="10")
    assert result.items == []
    assert "never seen to work with these spider arguments" in result.log


class InStock(Catalogue):
    def parse(self, response):
        for book in response.css("article.in-stock"):
            yield {"title": book.css("h3 a::text").get(), "price": book.css(".price::text").get()}
        yield from response.follow_all(css="li.next a")


def test_a_filter_within_a_selector_counts_as_a_skip(shop):
    def edit(path, html):
        states = iter(["in-stock", "in-stock", "sold-out"] * 3)
        return re.sub('article class="book', lambda tag: f"{tag[0]} {next(states)}", html)

    shop.edit(edit)
    assert len(assert_untouched(shop, InStock).items) == 21
    shop.shop.design = "modern"
    assert shop.crawl(InStock).items == []


class Available(OnPaths):
    def parse(self, response):
        if response.css("p.in-stock"):
            yield {"title": response.css("h1::text").get(), "isbn": fact(response, "ISBN")}


def test_the_first_page_that_is_ever_skipped_is_no_break(shop):
    def stock(*sold_out):
        def edit(path, html):
            state = "sold-out" if path in sold_out else "in-stock"
            return html.replace("<table", f'<p class="{state}"></p><table')

        shop.edit(edit)

    stock()
    shop.crawl(Available)
    stock("/book/1", "/book/28")
    assert len(assert_untouched(shop, Available, FIFO).items) == 26
    shop.shop.design = "modern"
    assert shop.crawl(Available).items == []


class OnlyNew(Lists):
    def __init__(self, **arguments):
        super().__init__(**arguments)
        self.started = time.time()

    def parse(self, response):
        for output in super().parse(response):
            if isinstance(output, scrapy.Request) or not os.path.exists("all-seen"):  # noqa: PTH110
                yield output


def test_a_filter_on_run_time_state_is_no_break_though_the_footer_changed(shop):
    shop.crawl(OnlyNew)
    (shop.folder / "all-seen").touch()
    shop.edit(lambda path, html: html.replace('id="footer"', 'class="foot"'))
    result = assert_untouched(shop, OnlyNew)
    assert (result.items, result.alarms) == ([], [])


def test_a_start_time_is_no_argument(shop):
    first = shop.crawl(OnlyNew)
    shop.shop.design = "modern"
    assert shop.crawl(OnlyNew).items == first.items


class Limited(Lists):
    def parse(self, response):
        for output in super().parse(response):
            if not (isinstance(output, scrapy.Request) and output.url.endswith("page-5")):
                yield output


class Closing(Lists):
    def parse(self, response):
        if response.url.endswith("page-5"):
            raise CloseSpider("enough")
        yield from super().parse(response)


@pytest.mark.parametrize("spider", [Limited, Closing])
def test_a_page_limit_is_kept(shop, spider):
    shop.shop.books_per_page = 4
    for _ in range(2):
        assert len(assert_untouched(shop, spider).items) == 16
    shop.shop.design = "modern"
    shop.crawl(spider)
    assert shop.site.paths == ["/catalogue/page-1"]


class Flaky(Details):
    def parse(self, response):
        if os.path.exists("database-down"):  # noqa: PTH110
            raise ConnectionError("no database")
        return list(super().parse(response))


class Handling:
    def process_spider_exception(self, response, exception):
        return [{"handled": str(exception)}]


def test_an_error_on_an_unchanged_page_takes_its_usual_course(shop):
    shop.crawl(Flaky)
    (shop.folder / "database-down").touch()
    result = assert_untouched(shop, Flaky)
    assert (result.items, result.stats["spider_exceptions/ConnectionError"]) == ([], 28)
    result = assert_untouched(shop, Flaky, {"SPIDER_MIDDLEWARES": {Handling: 543}})
    assert result.items == [{"handled": "no database"}] * 28


@pytest.mark.parametrize("mode", ["propose", "off"])
def test_propose_and_off_report_and_change_nothing(shop, mode):
    shop.crawl(Details)
    shop.shop.design = "modern"
    result = shop.crawl(Details, {"ROBUSTWRAP_REPAIR": mode})
    assert (result.items, guard_stats(result)) == ([EMPTY] * 28, {})
    assert result.stat("failing_wrappers") == 1
    assert result.stat("proposals") == (mode == "propose")

    shop.crawl(Details)
    result = shop.crawl(Details, {"ROBUSTWRAP_REPAIR": mode})
    assert (result.items, guard_stats(result)) == ([EMPTY] * 28, {})
    assert f"left as it is, since repair is {mode!r}" in result.log


@unguarded
class SpiderOut(Details):
    pass


class CallbackOut(Details):
    @unguarded
    def parse(self, response):
        return super().parse(response)


class SettingOut(Details):
    custom_settings = {"ROBUSTWRAP_GUARD": False}


@pytest.mark.parametrize("spider", [SpiderOut, CallbackOut, SettingOut])
def test_opting_out(shop, spider):
    result = shop.crawl(spider)
    assert len(result.items) == 28
    assert not [name for name in result.stats if name.startswith("robustwrap/")]
    assert not (shop.folder / ".scrapy").exists()


class Sloppy(OnPaths):
    def parse(self, response):
        yield {"title": response.css("h1::text").get(), "series": fact(response, "Series").strip()}


def test_a_callback_that_has_always_raised_on_some_pages_gets_nothing_added(shop):
    for _ in range(2):
        result = assert_untouched(shop, Sloppy)
        assert len(result.items) == sum(bool(book.series) for book in shop.books)
