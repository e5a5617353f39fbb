"""Telling a site that has changed from one odd page, such as the first that is sold out."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Collection, Iterable

    from scrapy.http import Response

    from scrapy_robustwrap.crawl.holding import Hold
    from scrapy_robustwrap.crawl.services import Services

PAGES_IN_A_ROW = 3


@dataclass
class _Poll:
    hold: Hold
    pages: int = 0
    failed: Counter[str] = field(default_factory=Counter)
    worked: Counter[str] = field(default_factory=Counter)


class Gate:
    """Holds a page on which fields failed, to see how they do on the pages that come next."""

    def __init__(self, services: Services) -> None:
        self.worked: set[str] = set()  # in this crawl
        self._services = services
        self._runs: Counter[str] = Counter()
        self._poll: _Poll | None = None

    def note_working(self, fields: Iterable[str]) -> None:
        for name in fields:
            self.worked.add(name)
            self._runs.pop(name, None)
            if self._poll:
                self._poll.worked[name] += 1
        poll, enough = self._poll, self._services.options.hold_pages
        if poll and all(poll.worked[name] >= enough for name in poll.failed):
            poll.hold.stop_gathering()

    def have_recovered(self, fields: Iterable[str]) -> bool:
        """Whether the fields have worked on a page that came after their last failure."""
        return not any(self._runs[name] for name in fields)

    async def is_lasting(self, fields: Collection[str], response: Response, run: float) -> bool:
        """Whether one of the fields mostly fails; after ``run`` pages, if it has worked before."""
        poll = self._poll or self._open()
        poll.pages += 1
        poll.failed.update(fields)
        self._runs.update(fields)
        if poll.pages >= self._services.options.hold_pages:
            poll.hold.stop_gathering()
        await poll.hold.wait(response)
        return any(
            poll.failed[name] > poll.worked[name]
            and (name not in self.worked or max(poll.failed[name], self._runs[name]) >= run)
            for name in fields
        )

    def _open(self) -> _Poll:
        self._poll = poll = _Poll(self._services.holding.open())

        async def close() -> None:
            await poll.hold.gathered.wait()
            self._poll = None
            poll.hold.finish()

        self._services.spawn(close(), "the guard")
        return poll
