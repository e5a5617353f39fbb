"""What all the wrappers of one crawl share."""

from __future__ import annotations

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar
from weakref import WeakSet

from scrapy_robustwrap.crawl.holding import Holding
from scrapy_robustwrap.crawl.options import Options
from scrapy_robustwrap.crawl.revisits import Revisits
from scrapy_robustwrap.crawl.spares import Spares
from scrapy_robustwrap.crawl.storage import Storage

if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine

    from scrapy.crawler import Crawler
    from scrapy.http import Response

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

# Python runs one at a time, but so a short repair need not queue behind a long one.
THINKING_THREADS = 4
MAX_LOGGED_ERRORS = 10


class Services:
    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.options = Options.from_settings(crawler.settings)
        self.holding = Holding(crawler, self.options)
        self.revisits = Revisits(crawler)
        self.spares = Spares()
        self.supplied: WeakSet[Response] = WeakSet()  # those that @extracts has read
        self.storage = Storage(crawler, self.options.hold_seconds)
        self._threads = ThreadPoolExecutor(THINKING_THREADS, "robustwrap")
        self._tasks: set[asyncio.Task[None]] = set()
        self._errors = 0

    async def think(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run CPU-bound work off the event loop."""
        return await asyncio.wrap_future(self._threads.submit(work, *args, **kwargs))

    def spawn(self, work: Coroutine[Any, Any, object], subject: object) -> asyncio.Task[None]:
        """Start work that never raises, and that the crawl finishes before it closes."""

        async def contained() -> None:
            try:
                await work
            except Exception as error:
                self.report_error(error, subject)

        task = asyncio.create_task(contained())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def report_error(self, error: Exception, subject: object) -> None:
        self._errors += 1
        self.crawler.stats.inc_value("robustwrap/errors")
        logger.log(
            logging.ERROR if self._errors <= MAX_LOGGED_ERRORS else logging.DEBUG,
            "%s: an unexpected error; the crawl goes on",
            subject,
            exc_info=error,
            extra={"spider": self.crawler.spider},
        )

    async def finish_work(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def close(self) -> None:
        await self.storage.close()
        self._threads.shutdown()
