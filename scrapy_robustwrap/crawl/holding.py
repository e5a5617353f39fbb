"""Holding responses back while pages are gathered and worked on, without stalling the crawl.

A held response is an ``await`` inside Scrapy's own handling of it. Scrapy finishes those before
it closes, whatever the reason, so nothing that is held can be lost.
"""

from __future__ import annotations

import asyncio
from time import monotonic
from typing import TYPE_CHECKING

from scrapy import Request, signals

from scrapy_robustwrap.crawl.locations import domain_of

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.http import Response

    from scrapy_robustwrap.crawl.options import Options

MAX_HELD_PAGES = 100  # a small page's tree and index weigh far more than its bytes
POLL_SECONDS = 0.004
POLL_SECONDS_DURING_WORK = 0.025
# Shares of the longest hold.
QUIET_SHARE = 1 / 3  # without a new page, after which none is expected
CROWDED_SHARE = 1 / 15  # for which work may keep the downloads of other domains waiting


class Hold:
    """The wait for one piece of work: first for enough pages, then for its result."""

    def __init__(self, holding: Holding) -> None:
        self._holding = holding
        self.responses: set[Response] = set()
        self.gathered = asyncio.Event()
        self.done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.opened = self.last_arrival = self.work_started = monotonic()
        # Set when the work is overdue; the responses that can come back later then go.
        self.overdue: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def stop_gathering(self) -> None:
        if not self.gathered.is_set():
            self.gathered.set()
            self.work_started = monotonic()

    def finish(self) -> None:
        self._holding.holds.discard(self)
        self.done.set_result(None)

    async def wait(self, response: Response, *, may_leave: bool = False) -> bool:
        """Wait for the work. Return False if the response left before it was done."""
        self.responses.add(response)
        self.last_arrival = monotonic()
        ends = [self.done, self.overdue] if may_leave else [self.done]
        try:
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self.responses.discard(response)
        return self.done.done()


class Holding:
    """Watches all the holds of a crawl, and ends their gathering at the first bound."""

    def __init__(self, crawler: Crawler, options: Options) -> None:
        self._crawler = crawler
        self._options = options
        self._watcher: asyncio.Task[None] | None = None
        self._domains: set[str] = set()
        self.holds: set[Hold] = set()
        crawler.signals.connect(self._note_domain, signals.request_scheduled)

    def open(self) -> Hold:
        hold = Hold(self)
        self.holds.add(hold)
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        return hold

    def _note_domain(self, request: Request) -> None:
        if len(self._domains) < 2:  # only whether there are several matters
            self._domains.add(domain_of(request.url))

    async def _watch(self) -> None:
        was_dry = False
        try:
            while self.holds:
                only_work = all(hold.gathered.is_set() for hold in self.holds)
                await asyncio.sleep(POLL_SECONDS_DURING_WORK if only_work else POLL_SECONDS)
                # Twice in a row, since a request is nowhere to be seen between two components.
                is_dry = self._is_dry()
                self._apply_bounds(no_more_pages=was_dry and is_dry)
                was_dry = is_dry
        finally:
            for hold in self.holds:
                hold.stop_gathering()

    def _apply_bounds(self, *, no_more_pages: bool) -> None:
        now, longest = monotonic(), self._options.hold_seconds
        held = {response for hold in self.holds for response in hold.responses}
        is_full = sum(len(response.body) for response in held) >= self._options.hold_bytes
        # With one domain, paused downloads cost less than fetching its pages twice.
        patience = longest * CROWDED_SHARE if is_full and len(self._domains) > 1 else longest
        for hold in self.holds:
            if hold.gathered.is_set():
                if now - hold.work_started > patience and not hold.overdue.done():
                    hold.overdue.set_result(None)
            elif (
                no_more_pages
                or is_full
                or len(held) >= MAX_HELD_PAGES
                or not self._crawler.engine.running
                or now - hold.opened > longest
                or now - hold.last_arrival > longest * QUIET_SHARE
            ):
                hold.stop_gathering()

    def _is_dry(self) -> bool:
        """Whether no page can come until a gathering hold lets go of one."""
        engine = self._crawler.engine
        blocked = {
            response
            for hold in self.holds
            if not hold.gathered.is_set()
            for response in hold.responses
        }
        if not blocked or engine.downloader.active:
            return False
        assert engine.scraper.slot is not None
        assert engine.scheduler is not None
        return len(blocked) >= len(engine.scraper.slot.active) and (
            not engine.scheduler.has_pending_requests() or engine.needs_backout()
        )
