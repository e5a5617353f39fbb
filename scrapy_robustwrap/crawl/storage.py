"""The store as a crawl sees it: off the event loop, and never worth more than a warning."""

from __future__ import annotations

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from time import monotonic
from typing import TYPE_CHECKING, TypeVar
from uuid import uuid4

from scrapy_robustwrap.crawl.locations import store_location
from scrapy_robustwrap.errors import StoreError
from scrapy_robustwrap.store import Store, WrapperId, open_store

if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Callable

    from scrapy.crawler import Crawler

logger = logging.getLogger(__name__)

T = TypeVar("T")

LEASE_SHARE = 1 / 3  # of the longest hold, so that a dead worker's lease runs out within it
LEASE_POLL_SECONDS = 0.05
SLOW_FAILURE_SECONDS = 1
REST_AFTER_SLOW_FAILURE_SECONDS = 60
MAX_WARNINGS = 5


class Storage:
    def __init__(self, crawler: Crawler, hold_seconds: float) -> None:
        self._crawler = crawler
        self._hold_seconds = hold_seconds
        self._thread = ThreadPoolExecutor(1, "robustwrap-store")
        self._holder = uuid4().hex
        self._warnings: set[str] = set()
        self._resting_until = 0.0
        self._introduced = False
        try:
            self._store = open_store(store_location(crawler.settings), crawler.settings["BOT_NAME"])
        except StoreError as error:
            self._warn(error)
            self._store = open_store(":memory:", "")

    async def ask(self, call: Callable[[Store], T]) -> T | None:
        """Return what the call gives, or None if the store fails."""
        try:
            return await asyncio.wrap_future(self._thread.submit(self._call, call))
        except StoreError as error:
            self._warn(error)
            return None

    async def introduce(self, *, found_wrapper: bool) -> None:
        """Log where the store is, once a crawl."""
        if self._introduced:
            return
        self._introduced = True
        is_empty = not found_wrapper and await self.ask(Store.wrapper_ids) == []
        note = ", which starts empty" if is_empty else ""
        extra = {"spider": self._crawler.spider}
        logger.info("Wrappers are stored in %s%s", self._store.location, note, extra=extra)

    @asynccontextmanager
    async def lease(self, id_: WrapperId) -> AsyncIterator[None]:
        """Be the one worker on a wrapper, or go ahead regardless after waiting a whole hold."""
        deadline = monotonic() + self._hold_seconds
        while await self._acquire(id_) is False:
            if monotonic() > deadline or not self._crawler.engine.running:
                break
            await asyncio.sleep(LEASE_POLL_SECONDS)
        renewal = asyncio.create_task(self._renew(id_))
        try:
            yield
        finally:
            renewal.cancel()
            await self.ask(lambda store: store.release_lease(id_, self._holder))

    def wake(self) -> None:
        """Try the store again at the next call, however it failed before."""
        self._resting_until = 0.0

    async def close(self) -> None:
        self.wake()
        await self.ask(Store.close)
        self._thread.shutdown()

    async def _acquire(self, id_: WrapperId) -> bool | None:
        seconds = self._hold_seconds * LEASE_SHARE
        return await self.ask(lambda store: store.acquire_lease(id_, self._holder, seconds))

    async def _renew(self, id_: WrapperId) -> None:
        while True:
            await asyncio.sleep(self._hold_seconds * LEASE_SHARE / 3)
            await self._acquire(id_)

    def _call(self, call: Callable[[Store], T]) -> T | None:
        started = monotonic()
        if started < self._resting_until:
            return None
        try:
            return call(self._store)
        except StoreError:
            # A store that times out would otherwise hold up every wrapper in turn.
            if monotonic() - started > SLOW_FAILURE_SECONDS:
                self._resting_until = monotonic() + REST_AFTER_SLOW_FAILURE_SECONDS
            raise

    def _warn(self, error: StoreError) -> None:
        self._crawler.stats.inc_value("robustwrap/store_errors")
        if str(error) not in self._warnings and len(self._warnings) < MAX_WARNINGS:
            self._warnings.add(str(error))
            logger.warning(
                "The store failed, so the crawl goes on but may not keep what it learns: %s",
                error,
                extra={"spider": self._crawler.spider},
            )
