"""The add-on, and the spider middleware that ties ``@extracts`` and the guard to one crawl."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from scrapy import signals
from scrapy.exceptions import NotConfigured
from scrapy.utils.asyncio import is_asyncio_available

from scrapy_robustwrap.crawl.keepers import Keepers
from scrapy_robustwrap.crawl.services import Services
from scrapy_robustwrap.crawl.supplier import Supplier, running_supplier
from scrapy_robustwrap.guard.guard import Guard

if TYPE_CHECKING:
    from collections.abc import AsyncIterator

    from scrapy.crawler import Crawler
    from scrapy.http import Response
    from scrapy.settings import BaseSettings

# Nearer the spider than the depth, referrer and URL-length middlewares, which so treat what we
# add like the spider's own output.
PRIORITY = 950


class Addon:
    """Enables the middleware, unless the project already lists it."""

    def update_settings(self, settings: BaseSettings) -> None:
        settings.setdefault_in_component_priority_dict(
            "SPIDER_MIDDLEWARES", RobustwrapMiddleware, PRIORITY
        )


class RobustwrapMiddleware:
    """Learns, checks and repairs the wrappers of a crawl."""

    def __init__(self, crawler: Crawler) -> None:
        if not is_asyncio_available():
            raise NotConfigured("it needs the asyncio reactor, or no reactor")
        self.services = Services(crawler)
        self.keepers = Keepers(self.services)
        self.supplier = Supplier(self.services, self.keepers)
        self.guard = Guard(self.services, self.keepers)
        if crawler.spider:  # `scrapy shell` has none
            self.guard.start(crawler.spider)
        crawler.signals.connect(self._spider_closed, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_spider_input(self, response: Response) -> None:
        running_supplier.set(self.supplier)
        self.guard.expect(response)

    async def process_spider_output(
        self, response: Response | None, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        async for output in self.guard.watch(response, result):
            yield output

    def process_spider_exception(
        self, response: Response | None, exception: Exception
    ) -> AsyncIterator[Any] | None:
        """A callback that raises before it returns has no output, so we stand in with one."""
        if response is None or not self.guard.is_expected(response):
            return None
        return self.guard.watch(response, _raising(exception))

    async def _spider_closed(self) -> None:
        try:
            await self.guard.close()
            await self.keepers.close()
        finally:
            await self.services.close()


async def _raising(exception: Exception) -> AsyncIterator[Any]:
    try:
        raise exception
    finally:
        del exception  # its traceback has this frame, and the cycle would keep the response alive
    yield
