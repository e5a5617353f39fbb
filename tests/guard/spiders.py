"""Hand-written spiders for the example shop's first design, and ways to check their crawls."""

import scrapy
from itemadapter import ItemAdapter

from scrapy_robustwrap import changed_fields

UNGUARDED = {"ROBUSTWRAP_GUARD": False}


def fact(response, label):
    return response.xpath("//tr[th=$label]/td/text()", label=label).get()


def number(text):
    return text and float(text.removeprefix("£"))


class OnPaths(scrapy.Spider):
    name = "shop"

    async def start(self):
        for path in self.paths:
            yield scrapy.Request(self.shop + path)


class Details(OnPaths):
    def parse(self, response):
        yield {
            "title": response.css("div.product h1::text").get(),
            "author": response.css("p.author a::text").get(),
            "price": number(fact(response, "Price")),
            "series": fact(response, "Series"),
        }


class Catalogue(scrapy.Spider):
    """Its subclasses start at the first page of the list."""

    name = "shop"

    async def start(self):
        yield scrapy.Request(f"{self.shop}/catalogue/page-1")


class Lists(Catalogue):
    def parse(self, response):
        for book in response.css("article.book"):
            yield {
                "title": book.css("h3 a::text").get(),
                "author": book.css("p.author::text").get(),
                "price": number(book.css("p.price::text").get()),
            }
        yield from response.follow_all(css="li.next a")


class NoteChanges:
    """A pipeline that counts the fields which the guard says it changed."""

    @classmethod
    def from_crawler(cls, crawler):
        pipeline = cls()
        pipeline.stats = crawler.stats
        return pipeline

    def process_item(self, item):
        for name in changed_fields(item):
            assert name in ItemAdapter(item).field_names()
            self.stats.inc_value(f"changed/{name}")
        return item


NOTING_CHANGES = {"ITEM_PIPELINES": {NoteChanges: 1}}


def changes(result):
    noted = {name: n for name, n in result.stats.items() if name.startswith("changed/")}
    return {name.removeprefix("changed/"): n for name, n in noted.items()}


def guard_stats(result):
    prefix = "robustwrap/guard/"
    return {k.removeprefix(prefix): v for k, v in result.stats.items() if k.startswith(prefix)}


def in_order(items):
    return sorted(items, key=lambda item: repr(sorted(item.items())))


def expected(books, *fields):
    return in_order({name: getattr(book, name) for name in fields} for book in books)


def assert_untouched(shop, spider, settings=None, **arguments):
    """Crawl with and without the guard, and require the same items and the same requests."""
    plain = shop.crawl(spider, {**(settings or {}), **UNGUARDED}, **arguments)
    paths = sorted(shop.site.paths)
    guarded = shop.crawl(spider, settings, **arguments)
    assert in_order(guarded.items) == in_order(plain.items)
    assert sorted(shop.site.paths) == paths
    assert not guarded.stat("errors")
    return guarded
