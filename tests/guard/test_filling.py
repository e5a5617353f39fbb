"""Items come out whole after the site has changed."""

import re
import time
from dataclasses import dataclass, field
from decimal import Decimal
from hashlib import sha256

import attrs
import pydantic
import pytest
import scrapy
from parsel import Selector
from scrapy.loader import ItemLoader
from scrapy.spiders import SitemapSpider

from example_project.shop.catalogue import catalogue
from scrapy_robustwrap.store import WrapperId
from tests.crawl.bookshop import BLOCK_PAGE, FIFO, ONE_AT_A_TIME, paths_of
from tests.guard.spiders import (
    NOTING_CHANGES,
    Catalogue,
    Details,
    Lists,
    OnPaths,
    changes,
    expected,
    fact,
    guard_stats,
    in_order,
    number,
)
from tests.harness import Reply

FIELDS = "title", "author", "price", "series"
SOURCE = "the-example-shop"


def redesigned(shop, spider, settings=None, **arguments):
    first = shop.crawl(spider, settings, **arguments)
    assert first.alarms == []
    shop.shop.design = "modern"
    return first, shop.crawl(spider, settings, **arguments)


def selectors_in(log):
    """Return, by field, the code that the log says to paste."""
    return dict(re.findall(r"^ +(\S+): .* -> .*\n +(.*)$", log, re.MULTILINE))


def test_empty_fields_are_filled_in_every_crawl_until_the_spider_is_mended(shop):
    first, second = redesigned(shop, Details, NOTING_CHANGES)
    assert (changes(first), guard_stats(first)) == ({}, {})
    third = shop.crawl(Details, NOTING_CHANGES)
    assert (second.stat("repairs"), third.stat("repairs")) == (1, 0)
    with_series = sum(bool(book.series) for book in shop.books)
    for result in second, third:
        assert in_order(result.items) == expected(shop.books, *FIELDS)
        assert changes(result) == {"title": 28, "author": 28, "price": 28, "series": with_series}
        assert guard_stats(result) == {"items_mended": 28, "values_filled": 84 + with_series}
        assert re.search(r"price: None -> [\d.]+ on http://\S+/book/\d+", result.log)

    selectors = selectors_in(third.log)
    assert selectors.keys() == set(FIELDS)
    for book in shop.books:
        names = {"response": Selector(shop.shop.page(book.path))}
        found = {name: eval(code, names) for name, code in selectors.items()}
        assert (found["title"], found["author"]) == (book.title, book.author)
        assert (found["price"], found["series"]) == (f"{book.price:.2f} GBP", book.series)


def test_a_list_that_yields_nothing_comes_out_whole_and_in_order(shop):
    first, second = redesigned(shop, Lists, {"TWISTED_REACTOR_ENABLED": False})
    assert [item["title"] for item in first.items] == [book.title for book in shop.books]
    assert second.items == first.items
    assert guard_stats(second) == {"items_added": 28, "links_added": 3}

    loop, _, code = selectors_in(second.log)["author"].partition(": record")
    page = {"response": Selector(shop.shop.page("/catalogue/page-2"))}
    assert eval(f"[record{code} {loop}]", page) == [book.author for book in shop.books[8:16]]


class Positional(OnPaths):
    def parse(self, response):
        price = response.xpath("//table/tr[last() - 2]/td/text()").get()
        yield {"title": response.css("h1::text").get(), "price": number(price)}


def test_a_selector_that_reads_the_wrong_row_is_overruled(shop):
    shop.crawl(Positional)
    rows = re.compile(r"(<tr><th>Price.*)\n\s*(<tr><th>Shipping.*)")
    shop.edit(lambda path, html: rows.sub(r"\2\1", html))
    result = shop.crawl(Positional, NOTING_CHANGES)
    assert in_order(result.items) == expected(shop.books, "title", "price")
    assert changes(result) == {"price": 28}
    assert re.search(r"price: [123]\.95 -> ", result.log)


class ByOrder(OnPaths):
    def parse(self, response):
        price = response.xpath("//td[starts-with(., '£')]/text()").get()
        yield {"title": response.css("h1::text").get(), "price": number(price)}


def test_a_wrong_value_that_cannot_be_repaired_is_blanked(shop):
    shop.crawl(ByOrder)
    shop.edit(lambda path, html: re.sub(r"<tr><th>Price.*", "", html))
    result = shop.crawl(ByOrder)
    assert in_order(result.items) == in_order({"title": b.title, "price": None} for b in shop.books)
    assert guard_stats(result) == {"items_mended": 28, "values_blanked": 28}
    assert "which is wrong" in result.log
    assert result.stat("failing_wrappers") == 1


class Headline(OnPaths):
    def parse(self, response):
        yield {"title": response.css("h1::text").get(), "price": number(fact(response, "Price"))}


def test_an_item_from_a_junk_page_is_dropped(shop):
    shop.crawl(Headline)
    blocked = paths_of(shop.books[5:7])
    shop.edit(lambda path, html: BLOCK_PAGE if path in blocked else html)
    result = shop.crawl(Headline, FIFO)
    assert in_order(result.items) == expected(shop.books[:5] + shop.books[7:], "title", "price")
    assert guard_stats(result) == {"items_dropped": 2}
    assert (result.stat("junk_pages"), len(shop.site.visits)) == (2, 28)
    assert "Checking your browser" in result.log

    shop.edit(lambda path, html: BLOCK_PAGE)
    assert shop.crawl(Headline).items == []
    shop.edit(lambda path, html: html)
    result = shop.crawl(Headline)
    assert (in_order(result.items), result.alarms) == (expected(shop.books, "title", "price"), [])


def strictly(response):
    author = response.css("p.author a::text").get()
    return {"surname": author.split()[1], "title": response.css("h1::text").get()}


class Returning(OnPaths):
    def parse(self, response):
        return strictly(response)


class Generating(OnPaths):
    def parse(self, response):
        yield strictly(response)


class Awaiting(OnPaths):
    async def parse(self, response):
        return [strictly(response)]


class AsyncGenerating(OnPaths):
    async def parse(self, response):
        yield strictly(response)


class Mapped(SitemapSpider):
    name = "shop"
    sitemap_rules = [("/book/", "parse_book")]

    async def start(self):
        self.sitemap_urls = [f"{self.shop}/sitemap.xml"]
        async for request in super().start():
            yield request

    def parse_book(self, response):
        yield strictly(response)


@pytest.mark.parametrize("spider", [Returning, Generating, Awaiting, AsyncGenerating, Mapped])
def test_a_callback_that_raises_is_stood_in_for(shop, spider):
    books = shop.books[:10]
    entries = "".join(f"<url><loc>{shop.site.url(book.path)}</loc></url>" for book in books)
    sitemap = Reply(f"<urlset>{entries}</urlset>", content_type="application/xml")
    shop.edit(lambda path, html: html or sitemap)
    first, second = redesigned(shop, spider, paths=paths_of(books))
    assert len(first.items) == 10
    assert in_order(second.items) == in_order(first.items)
    assert guard_stats(second) == {"items_added": 10, "errors_recovered": 10}
    assert "AttributeError: 'NoneType' object has no attribute 'split'" in second.log


class BookItem(scrapy.Item):
    title = scrapy.Field()
    price = scrapy.Field()
    tags = scrapy.Field()
    source = scrapy.Field()


@dataclass(frozen=True)
class BookData:
    title: str
    price: Decimal
    tags: tuple
    source: str = field(default=SOURCE)


@attrs.define
class BookAttrs:
    title: str
    isbn: int


class BookModel(pydantic.BaseModel):
    title: str | None
    price: float | None


class ManyClasses(OnPaths):
    def parse(self, response):
        title, price = response.css("h1::text").get(), fact(response, "Price")
        loader = ItemLoader(BookItem(), response=response)
        loader.add_css("title", "h1::text")
        loader.add_xpath("price", "//tr[th='Price']/td/text()", re=r"[\d.]+")
        loader.add_css("tags", "ul.tags a::text")
        loader.add_value("source", "shop")
        yield loader.load_item()
        tags = tuple(response.css("ul.tags a::text").getall())
        yield BookData(title, price and Decimal(price[1:]), tags)
        yield BookModel(title=title, price=number(price))
        yield BookAttrs(title, int(fact(response, "ISBN")))


class Describe:
    def process_item(self, item):
        return {"repr": repr(sorted(item.items()) if isinstance(item, BookItem) else item)}


@pytest.mark.parametrize("strict", [False, True], ids=["mended", "created"])
def test_items_keep_their_classes_and_types(shop, strict):
    class Strict(ManyClasses):
        def parse(self, response):
            if response.css("div.product"):
                yield from super().parse(response)

    settings = {"ITEM_PIPELINES": {Describe: 1}}
    spider, paths = Strict if strict else ManyClasses, paths_of(shop.books[:12])
    first, second = redesigned(shop, spider, settings, paths=paths)
    assert len(first.items) == 48
    assert in_order(second.items) == in_order(first.items)


class WithExtras(OnPaths):
    currency = "GBP"

    async def start(self):
        for rank, path in enumerate(self.paths):
            yield scrapy.Request(self.shop + path, cb_kwargs={"rank": rank}, meta={"shelf": path})

    def parse(self, response, rank):
        title = response.css("div.product h1::text").get().strip()
        yield {
            "hash": sha256(title.encode()).hexdigest(),
            "title": title,
            "offer": {"price": number(fact(response, "Price")), "currency": self.currency},
            "url": response.url,
            "rank": rank,
            "shelf": response.meta["shelf"],
            "source": SOURCE,
            "is_book": True,
            "is_cheap": number(fact(response, "Price")) < 100,
            "seen": time.time(),
        }


def test_constants_and_request_data_are_carried_over_and_computed_fields_are_not(shop):
    first, second = redesigned(shop, WithExtras)
    computed = {"hash", "is_cheap", "seen"}
    kept = ({k: v for k, v in item.items() if k not in computed} for item in first.items)
    assert in_order(second.items) == in_order(kept)
    id_ = WrapperId(shop.site.domain, "shop", "parse.dict")
    assert shop.store.health(id_)[-1].unguarded.keys() == computed
    assert SOURCE not in str(shop.store.guard_state(id_))


class Reusing(Lists):
    def parse(self, response):
        item = {}
        for book in response.css("article"):
            item["title"] = book.css("h3 a::text").get()
            item["link"] = book.css("h3 a::attr(href)").get()
            item["price"] = number(book.css("p.price::text").get())
            yield item
        yield from response.follow_all(css="li.next a")


class Copying:
    async def process_spider_output(self, response, result):
        async for output in result:
            yield output.copy()


def test_one_dict_may_be_yielded_again_and_again(shop):
    settings = {"SPIDER_MIDDLEWARES": {Copying: 900}}
    first = shop.crawl(Reusing, settings)
    assert [item["link"] for item in first.items] == paths_of(shop.books)
    shop.edit(lambda path, html: html.replace('"price"', '"cost"'))
    assert shop.crawl(Reusing, settings).items == first.items
    shop.shop.design = "modern"
    assert shop.crawl(Reusing, settings).items == first.items


@pytest.mark.parametrize("settings", [FIFO, ONE_AT_A_TIME], ids=["concurrent", "one by one"])
def test_a_redesign_halfway_through_the_first_crawl(shop, settings):
    shop.shop.books = catalogue(80)

    def page(path):
        shop.shop.design = "modern" if len(shop.site.visits) > 50 else "classic"
        return shop.shop.page(path)

    shop.site.pages = page
    result = shop.crawl(Details, settings)
    assert in_order(result.items) == expected(shop.books, *FIELDS)


def test_a_field_is_guarded_only_once_it_is_tested_on_another_record(shop):
    shop.crawl(Headline, paths=["/book/1"])
    shop.shop.design = "modern"
    result = shop.crawl(Headline, paths=["/book/1"])
    assert result.items == [{"title": None, "price": None}]
    assert "too few records to test on" in result.log

    shop.shop.design = "classic"
    shop.crawl(Headline, paths=["/book/3"])
    shop.shop.design = "modern"
    result = shop.crawl(Headline, paths=["/book/1", "/book/3"])
    assert in_order(result.items) == expected(shop.books[0:3:2], "title", "price")


def test_a_field_that_shows_up_late_is_learned_too(shop):
    shop.shop.books = catalogue(60)
    shop.crawl(Details, FIFO, paths=paths_of(sorted(shop.books, key=lambda b: bool(b.series))))
    shop.shop.design = "modern"
    assert in_order(shop.crawl(Details).items) == expected(shop.books, *FIELDS)


class Typed(Catalogue):
    def parse(self, page):
        for link in page.css("article.book h3 a"):
            yield {"type": "row", "title": link.css("::text").get()}
            yield page.follow(link, self.parse_book)
        yield from page.follow_all(css="li.next a")

    def parse_book(self, page):
        yield {"type": "product", "title": page.css("div.product h1::text").get()}


def test_a_constant_of_the_code_wins_over_a_page_that_shows_it(shop):
    shop.edit(lambda path, html: html.replace("<h3>", '<h3 title="row">'))
    first = shop.crawl(Typed)
    shop.edit(lambda path, html: html)
    shop.shop.design = "modern"
    result = shop.crawl(Typed)
    assert len(first.items) == 56
    assert in_order(result.items) == in_order(first.items)
    assert result.lines("ERROR") == []


def test_a_heading_row_is_no_skip_and_a_columns_selector_is_plain(shop):
    def table(path, html):
        rows = "".join(f"<tr><td>{b.title}</td><td>{b.author}</td></tr>" for b in shop.books)
        return f"<table><tr><th>Title</th><th>Author</th></tr>{rows}</table>"

    class Cells(Catalogue):
        def parse(self, response):
            for row in response.css("table.books tr")[1:]:
                yield dict(zip(("title", "author"), row.css("td::text").getall(), strict=True))

    shop.edit(lambda path, html: table(path, html).replace("<table", '<table class="books"'))
    first = shop.crawl(Cells)
    shop.edit(table)
    result = shop.crawl(Cells)
    assert result.items == first.items
    assert selectors_in(result.log)["author"].endswith("record.xpath('*[2]/text()').get()")
