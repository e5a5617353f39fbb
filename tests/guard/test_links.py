"""The requests that a callback no longer yields."""

import time

import pytest
import scrapy
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

from example_project.bookshop.spiders.handwritten import HandwrittenSpider
from tests.crawl.bookshop import by_title, records_of
from tests.guard.spiders import (
    NOTING_CHANGES,
    Catalogue,
    Lists,
    assert_untouched,
    changes,
    expected,
    fact,
    guard_stats,
    in_order,
    number,
)
from tests.harness import Site


def test_the_example_spider_comes_through_the_redesign(shop):
    assert assert_untouched(shop, HandwrittenSpider).alarms == []
    paths = sorted(shop.site.paths)
    shop.shop.design = "modern"
    result = shop.crawl(HandwrittenSpider)
    assert by_title(result.items) == records_of(shop.books)
    assert sorted(shop.site.paths) == paths
    assert guard_stats(result)["links_added"] == 31


def test_a_renamed_next_link_does_not_end_the_crawl(shop):
    first = shop.crawl(Lists)
    for old, new in ('"next"', '"forward"'), ('<li class="next">', "<li>"):
        shop.edit(lambda path, html, old=old, new=new: html.replace(old, new))
        result = shop.crawl(Lists)
        assert (result.items, guard_stats(result)) == (first.items, {"links_added": 3})


class Ruled(CrawlSpider, Catalogue):
    rules = (
        Rule(LinkExtractor(restrict_css="li.next")),
        Rule(LinkExtractor(restrict_css="article.book"), "parse_book", cb_kwargs={"kind": "book"}),
    )

    def parse_book(self, response, kind):
        title = response.css("div.product h1::text").get()
        return {"kind": kind, "title": title, "price": number(fact(response, "Price"))}


def test_the_rules_of_a_crawl_spider(shop):
    shop.shop.books_per_page = 5
    first = assert_untouched(shop, Ruled)
    shop.shop.design = "modern"
    result = shop.crawl(Ruled)
    assert len(first.items) == 28
    assert in_order(result.items) == in_order(first.items)


class Book(scrapy.Item):
    title = scrapy.Field()
    author = scrapy.Field()
    isbn = scrapy.Field()
    list_url = scrapy.Field()


class TwoPages(Catalogue):
    def parse(self, response):
        for entry in response.css("article.book"):
            book = Book(title=entry.css("h3 a::text").get(), list_url=response.url)
            yield response.follow(
                entry.css("h3 a")[0],
                self.parse_book,
                errback=self.on_error,
                headers={"X-Client": "tests"},
                meta={"book": book, "token": "s3cret"},
                cb_kwargs={"author": entry.css("p.author::text").get()},
            )
        yield from response.follow_all(css="li.next a")

    async def parse_book(self, response, author):
        assert (response.meta["token"], response.request.errback) == ("s3cret", self.on_error)
        book = response.meta["book"]
        book["author"] = author
        book["isbn"] = fact(response, "ISBN")
        yield book

    def on_error(self, failure):
        self.logger.error("%s", failure)


def test_an_item_built_across_two_pages(shop):
    first = shop.crawl(TwoPages)
    assert len(first.items) == 28

    shop.edit(lambda path, html: html.replace('<p class="author">', '<p class="writer">'))
    result = shop.crawl(TwoPages, NOTING_CHANGES)
    assert in_order(result.items) == in_order(first.items)
    assert (changes(result), guard_stats(result)["links_mended"]) == ({"author": 28}, 28)

    shop.shop.design = "modern"
    result = shop.crawl(TwoPages, NOTING_CHANGES)
    assert in_order(result.items) == in_order(first.items)
    assert set(result.item_classes) == {"Book"}
    assert changes(result) == {"title": 28, "author": 28, "isbn": 28}
    books = [visit for visit in shop.site.visits if visit.path.startswith("/book/")]
    assert {visit.headers["X-Client"] for visit in books} == {"tests"}
    assert b"s3cret" not in b"".join(p.read_bytes() for p in shop.folder.rglob("*.sqlite3*"))


class Posting(Lists):
    def parse(self, response):
        for link in response.css("article.book a::attr(href)").getall():
            yield response.follow(link, self.ignore, method="POST")

    def ignore(self, response):
        pass


def test_a_post_is_never_restored(shop):
    shop.crawl(Posting)
    assert len(shop.site.visits) == 9
    shop.shop.design = "modern"
    shop.crawl(Posting)
    assert shop.site.paths == ["/catalogue/page-1"]


def test_a_link_to_a_new_domain_is_reported_and_not_followed(shop):
    shop.crawl(HandwrittenSpider)
    shop.shop.design = "modern"
    with Site() as elsewhere:
        shop.edit(lambda path, html: html.replace('"/book/3"', f'"{elsewhere.url("/book/3")}"'))
        result = shop.crawl(HandwrittenSpider)
    assert (elsewhere.visits, len(result.items)) == ([], 27)
    assert "on a domain that it never followed" in result.log


class Timed(Lists):
    async def start(self):
        yield scrapy.Request(f"{self.shop}/catalogue/page-1", cb_kwargs={"asked": time.time()})

    def parse(self, response, asked):
        for output in super().parse(response):
            if isinstance(output, scrapy.Request):
                output.cb_kwargs["asked"] = time.time()
            yield output


def test_a_link_whose_callback_needs_a_computed_argument_is_reported(shop):
    shop.crawl(Timed)
    shop.shop.design = "modern"
    result = shop.crawl(Timed)
    assert in_order(result.items) == expected(shop.books[:8], "title", "author", "price")
    assert "1 not added, since missing a required argument: 'asked'" in result.log


class Menu(Catalogue):
    def parse(self, response):
        for link in dict.fromkeys(response.css("ul.menu a::attr(href)").getall()):
            if link.startswith("/book/") and link != self.unwanted:
                yield response.follow(link, self.parse_book)

    def parse_book(self, response):
        yield {"title": response.css("h1::text").get()}


@pytest.mark.parametrize(("unwanted", "restored"), [("", 28), ("/book/9", 0)])
def test_links_that_lead_nowhere_new_are_no_skips(shop, unwanted, restored):
    def serve(name):
        links = [book.path for book in shop.books]
        links[5:5] = "page-1", "#", "#top", "mailto:shop@example.com", "/book/1"
        menu = "".join(f'<li><a href="{link}">Open</a></li>' for link in links)
        home = f'<h1>Menu</h1><ul class="{name}">{menu}</ul>'
        shop.edit(lambda path, html: html if path.startswith("/book/") else home)

    serve("menu")
    assert len(assert_untouched(shop, Menu, unwanted=unwanted).items) == 28 - bool(unwanted)
    serve("entries")
    result = shop.crawl(Menu, unwanted=unwanted)
    assert (len(result.items), len(shop.site.paths)) == (restored, restored + 1)
    assert ("/book/9'}), which may be on purpose" in result.log) == bool(unwanted)
