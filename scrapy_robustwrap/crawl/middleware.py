"""The spider middleware, which ties everything to one crawl."""

from __future__ import annotations

from contextvars import ContextVar
from typing import TYPE_CHECKING, Self

from scrapy import signals
from scrapy.exceptions import NotConfigured
from scrapy.utils.asyncio import is_asyncio_available

from scrapy_robustwrap.crawl.keepers import Keepers
from scrapy_robustwrap.crawl.services import Services
from scrapy_robustwrap.crawl.supplier import Supplier

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.http import Response

# How a decorated callback finds its crawl, be it a method or not: Scrapy handles each response in
# a task of its own.
running_middleware: ContextVar[RobustwrapMiddleware] = ContextVar("robustwrap_middleware")


class RobustwrapMiddleware:
    """Learns, checks and repairs the wrappers of a crawl."""

    def __init__(self, crawler: Crawler) -> None:
        if not is_asyncio_available():
            raise NotConfigured("it needs the asyncio reactor, or no reactor")
        self.services = Services(crawler)
        self.keepers = Keepers(self.services)
        self.supplier = Supplier(self.services, self.keepers)
        crawler.signals.connect(self._spider_closed, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_spider_input(self, response: Response) -> None:
        running_middleware.set(self)

    async def _spider_closed(self) -> None:
        try:
            await self.keepers.close()
        finally:
            await self.services.close()
