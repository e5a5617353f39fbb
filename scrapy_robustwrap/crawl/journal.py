"""What happened to one wrapper in this crawl: announced as it happens, and kept for the end."""

from __future__ import annotations

import logging
from collections import Counter
from itertools import chain
from typing import TYPE_CHECKING

from msgspec import structs

from scrapy_robustwrap.crawl import events
from scrapy_robustwrap.healing import Status
from scrapy_robustwrap.store import Evidence, Health, WrapperId

if TYPE_CHECKING:
    from collections.abc import Mapping

    from scrapy.crawler import Crawler

    from scrapy_robustwrap.healing import Verdict

logger = logging.getLogger(__name__)

MAX_WITHHELD_URLS = 2_000
MAX_LINES_AN_EVENT = 10  # after which a wrapper's further ones are logged as DEBUG

HEALTHY = frozenset({Status.OK, Status.EMPTY})


class Journal:
    def __init__(self, crawler: Crawler, id_: WrapperId) -> None:
        self.id = id_
        self.health = Health()  # for what callers set; `snapshot` adds the counts
        self.events: Counter[events.Event] = Counter()
        self.pages: Counter[Status] = Counter()
        self.broken: set[str] = set()
        self.mended: dict[str, Evidence] = {}
        self.withheld_records = 0
        self._crawler = crawler
        self._filled: Counter[str] = Counter()
        self._withheld_by_url: dict[str, int] = {}
        self._unlisted_pages = 0

    @property
    def withheld_pages(self) -> int:
        return len(self._withheld_by_url) + self._unlisted_pages

    def log(self, level: int, message: str) -> None:
        logger.log(level, "%s: %s", self.id, message, extra={"spider": self._crawler.spider})

    def announce(self, event: events.Event, message: str, **details: object) -> None:
        self.events[event] += 1
        self.log(
            event.level if self.events[event] <= MAX_LINES_AN_EVENT else logging.DEBUG, message
        )
        self._crawler.stats.inc_value(event.stat)
        self._crawler.signals.send_catch_log(
            event.signal,
            domain=self.id.domain,
            name=self.id.name,
            spider=self._crawler.spider,
            **details,
        )

    def note_break(self, fields: Mapping[str, str], url: str) -> None:
        """Announce the fields that are broken, each with its reason, unless that is known."""
        if fields.keys() - self.health.failed.keys():
            self.broken.update(fields)
            message = f"no longer reads {', '.join(fields)} on {url}"
            self.announce(events.BROKEN, message, fields=list(fields), url=url)
        self.health.failed.update(fields)

    def note_mended(self, evidence: Mapping[str, Evidence]) -> None:
        """Note a new version. What it cannot read either will be noted again."""
        self.mended.update(evidence)
        for field in self.broken:
            self.health.failed.pop(field, None)

    def count(self, verdict: Verdict, asked_url: str = "") -> None:
        """Count a page as it goes to its callback. ``asked_url`` is its URL before redirects."""
        stats = self._crawler.stats
        self.pages[verdict.status] += 1
        self.health.records += len(verdict.records)
        self._filled.update(chain.from_iterable(verdict.records))
        stats.inc_value(f"robustwrap/pages/{verdict.status}")
        stats.inc_value("robustwrap/records", len(verdict.records))
        for url in (verdict.url, asked_url):
            if url in self._withheld_by_url:  # it is read again, and only that counts
                self._count_withheld_values(-self._withheld_by_url.pop(url))
                stats.inc_value("robustwrap/withheld_pages", -1)
        is_junk = verdict.status is Status.JUNK
        if verdict.status not in HEALTHY:
            # What is missing is the page that was asked for, not the login page that it led to.
            self.withhold(asked_url if is_junk and asked_url else verdict.url, verdict.withheld)
        if is_junk:
            message = f"nothing is read from {verdict.url}, which looks like {verdict.cause}"
            self.announce(events.JUNK, message, url=verdict.url, cause=verdict.cause)
        elif verdict.status is Status.REFUSED:
            message = f"{verdict.url} is refused: {verdict.cause}"
            self.announce(events.REFUSED, message, url=verdict.url, cause=verdict.cause)

    def withhold(self, url: str, values: int) -> None:
        """List a page of which something did not reach the callback."""
        self._count_withheld_values(values)
        if url not in self._withheld_by_url:
            self._crawler.stats.inc_value("robustwrap/withheld_pages")
            if len(self._withheld_by_url) >= MAX_WITHHELD_URLS:
                self._unlisted_pages += 1
                return
        self._withheld_by_url[url] = self._withheld_by_url.get(url, 0) + values

    def withhold_record(self, url: str, values: int, reason: str) -> None:
        self.withheld_records += 1
        self._crawler.stats.inc_value("robustwrap/withheld_records")
        self.withhold(url, values)
        level = logging.WARNING if self.withheld_records == 1 else logging.DEBUG
        self.log(level, f"a record of {url} is withheld: {reason}")

    def snapshot(self) -> Health:
        """Return the crawl's health so far, as a copy that another thread may store."""
        return structs.replace(
            self.health,
            pages={status.value: count for status, count in self.pages.items()},
            filled=dict(self._filled),
            withheld_urls=list(self._withheld_by_url),
            failed=dict(self.health.failed),
            unguarded=dict(self.health.unguarded),
        )

    def _count_withheld_values(self, values: int) -> None:
        if values:
            self.health.withheld_values += values
            self._crawler.stats.inc_value("robustwrap/withheld_values", values)
