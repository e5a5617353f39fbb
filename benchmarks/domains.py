"""Peak memory, and the store's size, when one crawl learns wrappers for many domains.

Run it from the top of the repository: python -m benchmarks.domains
"""

from __future__ import annotations

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import scrapy
from scrapy import signals
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import HtmlResponse
from scrapy.utils.httpobj import urlparse_cached

from example_project.bookshop.spiders.books import BooksSpider
from example_project.shop import Shop

PAGES_A_DOMAIN = 10


class EveryDomainIsTheShop:
    """A downloader middleware that answers every request itself."""

    shop = Shop()

    def process_request(self, request: scrapy.Request) -> HtmlResponse:
        html = self.shop.page(urlparse_cached(request).path)
        return HtmlResponse(request.url, body=html, encoding="utf-8")


class ManyShops(BooksSpider):
    async def start(self):
        for domain in range(self.domains):
            for book in range(1, PAGES_A_DOMAIN + 1):
                if self.crawler.engine.needs_backout():
                    await self.crawler.signals.wait_for(signals.scheduler_empty)
                url = f"https://shop-{domain}.example/book/{book}"
                yield scrapy.Request(url, self.parse_book, dont_filter=True)


def crawl(domains: int, store: Path) -> float:
    """Return the peak memory in megabytes."""
    process = AsyncCrawlerProcess(
        {
            "ADDONS": {"scrapy_robustwrap.Addon": 500},
            "DOWNLOADER_MIDDLEWARES": {EveryDomainIsTheShop: 1},
            "LOG_LEVEL": "WARNING",
            # As many of the shop's tiny pages may wait as the default allows of 35 kB ones.
            "RESPONSE_MAX_ACTIVE_SIZE": 150_000,
            "ROBUSTWRAP_STORE": store,
            "TELNETCONSOLE_ENABLED": False,
        }
    )
    crawler = process.create_crawler(ManyShops)
    process.crawl(crawler, domains=domains)
    process.start()
    assert crawler.stats.get_value("item_scraped_count") == domains * PAGES_A_DOMAIN
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    for domains in 200, 1_000:
        with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as pool:
            store = Path(folder, "wrappers.sqlite3")
            peak = pool.submit(crawl, domains, store).result()
            size = store.stat().st_size / 1e6
        print(f"{domains:5,} domains: peak memory {peak:.0f} MB, store {size:.1f} MB", flush=True)


if __name__ == "__main__":
    main()
