"""One measured crawl of the busy shop, in a process of its own. It prints its figures as JSON."""

from __future__ import annotations

import json
import resource
import sys
import time

import scrapy
from scrapy import signals
from scrapy.crawler import AsyncCrawlerProcess

from benchmarks.busy_shop import checksum


class BookPages(scrapy.Spider):
    async def start(self):
        """Ask for pages only as they are needed, so that Scrapy's own memory stays flat."""
        for number in range(1, self.pages + 1):
            if self.crawler.engine.needs_backout():
                await self.crawler.signals.wait_for(signals.scheduler_empty)
            yield scrapy.Request(f"{self.shop}/book/{number}", self.parse_book, dont_filter=True)


class Handwritten(BookPages):
    name = "handwritten"

    def parse_book(self, response):
        product = response.css("div.product")

        def fact(label):
            return product.xpath("table/tr[th=$label]/td/text()", label=label).get()

        book = {
            "title": product.css("h1::text").get(),
            "author": product.css("p.author a::text").get(),
            "price": float(fact("Price").removeprefix("£")),
            "isbn": fact("ISBN"),
            "series": fact("Series"),
            "tags": product.css("ul.tags a::text").getall(),
        }
        yield {name: value for name, value in book.items() if value}


def seeded() -> type[scrapy.Spider]:
    """Import us only here, so that a crawl without us does not pay for it."""
    from example_project.bookshop.spiders.books import BooksSpider

    class Seeded(BookPages, BooksSpider):
        name = "seeded"

    return Seeded


def main(kind: str, shop: str, pages: str, store: str) -> None:
    settings = {"LOG_LEVEL": "CRITICAL", "TELNETCONSOLE_ENABLED": False, "ROBUSTWRAP_STORE": store}
    if kind != "plain":
        settings["ADDONS"] = {"scrapy_robustwrap.Addon": 500}
    figures = {"checksum": 0}

    def start():
        figures["seconds"] = -time.process_time()

    def add(item):
        figures["checksum"] += checksum(item)

    process = AsyncCrawlerProcess(settings)
    crawler = process.create_crawler(seeded() if kind == "seeded" else Handwritten)
    crawler.signals.connect(start, signals.engine_started)
    crawler.signals.connect(add, signals.item_scraped)
    process.crawl(crawler, shop=shop, pages=int(pages))
    process.start()
    figures["seconds"] += time.process_time()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    figures["megabytes"] = peak / (1e6 if sys.platform == "darwin" else 1e3)
    figures["repairs"] = crawler.stats.get_value("robustwrap/repairs", 0)
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
