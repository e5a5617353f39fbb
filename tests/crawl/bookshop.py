"""The example shop on a test server, and spiders for it."""

from dataclasses import dataclass, field
from pathlib import Path

import scrapy

from example_project.bookshop.spiders.books import BooksSpider
from example_project.shop import Shop
from scrapy_robustwrap import extracts
from scrapy_robustwrap.store import WrapperId, open_store
from tests.harness import Site, start_crawl

FIFO = {"SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue"}
ONE_AT_A_TIME = {**FIFO, "CONCURRENT_REQUESTS": 1}
BLOCK_PAGE = """<html><head><title>Just a moment...</title></head><body><div class="challenge">
<h1>Checking your browser</h1><p>Ray ID 8f1c2a. This takes 5.00 seconds.</p></div></body></html>"""


class PagesSpider(BooksSpider):
    """The example spider's book wrapper, on the given ``paths`` only."""

    async def start(self):
        for path in self.paths:
            yield scrapy.Request(self.shop + path, self.parse_book)


def spider_extracting(*arguments, **options):
    """Return a spider that yields what ``@extracts("books", ...)`` finds on its ``paths``."""

    class Spider(PagesSpider):
        name = "custom"

        @extracts("books", *arguments, **options)
        def parse_book(self, response, books):
            self.crawler.stats.inc_value(f"status/{books.status}")
            yield from books

    return Spider


@dataclass
class Bookshop:
    site: Site
    folder: Path
    shop: Shop = field(default_factory=Shop)

    def __post_init__(self):
        self.site.pages = self.shop.page
        self.site.visits.clear()

    @property
    def books(self):
        return self.shop.books

    def edit(self, change):
        """Serve ``change(path, html)`` from now on."""
        self.site.pages = lambda path: change(path, self.shop.page(path))

    def start(self, spider=BooksSpider, settings=None, **arguments):
        self.site.visits.clear()
        arguments.setdefault("paths", paths_of(self.books))
        return start_crawl(spider, self.folder, settings, shop=self.site.url(""), **arguments)

    def crawl(self, spider=BooksSpider, settings=None, **arguments):
        return self.start(spider, settings, **arguments).result()

    def id(self, name="books", spider="books"):
        return WrapperId(self.site.domain, spider, name)

    @property
    def store(self):
        return open_store(self.folder / ".scrapy" / "robustwrap" / "wrappers.sqlite3", "")

    def causes(self, name="books"):
        return [version.cause for version in self.store.history(self.id(name))]

    def rungs(self):
        """Return the rung on which each field of the latest book wrapper was repaired."""
        evidence = self.store.history(self.id())[-1].evidence
        return {name: found.rung for name, found in evidence.items()}


def paths_of(books):
    return [book.path for book in books]


def by_title(records):
    return sorted(records, key=lambda record: record.get("title", ""))


def records_of(books, *fields, without=()):
    """Return what a crawl should give, in the order of ``by_title``."""
    return by_title(
        {k: v for k, v in book.record.items() if k in (fields or book.record) and k not in without}
        for book in books
    )


def assert_whole(result, books):
    expected = records_of(books)
    wrong = [item for item in result.items if item not in expected]
    assert by_title(result.items) == expected, f"{len(result.items)} items; wrong: {wrong[:3]}"
    errors = result.lines("ERROR", "CRITICAL")
    assert not errors, errors
