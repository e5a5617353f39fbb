"""All the keepers of a crawl, of which only the recently used stay in memory."""

from __future__ import annotations

import asyncio
import logging
from collections import OrderedDict
from typing import TYPE_CHECKING

from scrapy_robustwrap.crawl.holding import MAX_HELD_PAGES, POLL_SECONDS_DURING_WORK
from scrapy_robustwrap.crawl.journal import Journal
from scrapy_robustwrap.crawl.keeper import Keeper
from scrapy_robustwrap.crawl.summary import summary_of

if TYPE_CHECKING:
    from scrapy_robustwrap.crawl.lesson import Lesson
    from scrapy_robustwrap.crawl.services import Services
    from scrapy_robustwrap.store import WrapperId

MAX_OPEN_KEEPERS = MAX_HELD_PAGES  # so that, if all of them are holding, their work starts


class Keepers:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._open: OrderedDict[WrapperId, Keeper] = OrderedDict()
        self._journals: dict[WrapperId, Journal] = {}
        self._door = asyncio.Lock()

    def find(self, id_: WrapperId) -> Keeper | None:
        keeper = self._open.get(id_)
        if keeper:
            self._open.move_to_end(id_)
        return keeper

    async def open(
        self, id_: WrapperId, fingerprint: str | None, lesson: Lesson | None = None
    ) -> Keeper:
        """Start keeping a wrapper that ``find`` does not know, as soon as there is room."""
        services = self._services
        async with self._door:
            if id_ not in self._open:
                await self._make_room()
                if id_ not in self._journals:
                    self._journals[id_] = Journal(services.crawler, id_)
                self._open[id_] = Keeper(services, self._journals[id_], fingerprint, lesson)
            return self._open[id_]

    async def close(self) -> None:
        """Store everything, and sum up what went wrong."""
        services = self._services
        await services.finish_work()
        services.storage.wake()
        for keeper in list(self._open.values()):
            self._close(keeper)
        await services.finish_work()
        for journal in self._journals.values():
            if summary := summary_of(journal):
                journal.log(logging.WARNING, summary)
        failing = sum(bool(journal.health.failed) for journal in self._journals.values())
        if failing:
            services.crawler.stats.set_value("robustwrap/failing_wrappers", failing)
            if services.options.fail_on_break:
                # The stat by which `scrapy crawl` chooses its exit code. Raising CloseSpider would
                # do only for a crawl that runs to its natural end.
                services.crawler.stats.set_value("finish_reason_error", True)

    async def _make_room(self) -> None:
        while len(self._open) >= MAX_OPEN_KEEPERS:
            resting = [keeper for keeper in self._open.values() if keeper.is_idle]
            saved = next((keeper for keeper in resting if keeper.stored.is_saved), None)
            if saved:
                self._close(saved)
            elif resting:
                return  # the store is down, and closing one would lose its wrapper
            else:
                await asyncio.sleep(POLL_SECONDS_DURING_WORK)

    def _close(self, keeper: Keeper) -> None:
        del self._open[keeper.id]
        self._services.spawn(keeper.close(), keeper.id)
