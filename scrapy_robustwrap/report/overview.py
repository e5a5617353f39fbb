"""How a wrapper is doing, as far as the store can tell."""

from __future__ import annotations

from collections import Counter
from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from scrapy_robustwrap.errors import StoreError
from scrapy_robustwrap.healing import Status
from scrapy_robustwrap.store import Cause, Current, Health, Store, WrapperId


class Condition(StrEnum):
    """The worst first."""

    UNREADABLE = "unreadable"
    BROKEN = "broken"
    UNLEARNED = "unlearned"
    BLOCKED = "blocked"
    PROPOSAL = "proposal"
    REPAIRED = "repaired"
    UNTRIED = "untried"
    UNGUARDED = "unguarded"
    HEALTHY = "healthy"

    @property
    def rank(self) -> int:
        return list(Condition).index(self)

    @property
    def needs_attention(self) -> bool:
        return self.rank <= Condition.PROPOSAL.rank


class Overview(Struct, frozen=True):
    """``reason`` explains the condition. ``crawls`` has the oldest first."""

    id: WrapperId
    condition: Condition
    reason: str
    current: Current | None
    crawls: list[Health]

    @property
    def last_crawl(self) -> Health | None:
        return self.crawls[-1] if self.crawls else None

    @property
    def pins(self) -> str:
        if self.current is None:
            return ""
        return (
            "whole version"
            if self.current.pinned
            else ", ".join(sorted(self.current.pinned_fields))
        )


def overview_of(store: Store, id_: WrapperId) -> Overview:
    try:
        current, crawls = store.current(id_), _join_workers(store.health(id_))
    except StoreError as error:  # one damaged wrapper must not hide the others
        return Overview(id_, Condition.UNREADABLE, str(error), None, [])
    return Overview(id_, *_diagnose(current, crawls[-1] if crawls else None), current, crawls)


def fill_rate(crawl: Health, field: str) -> float | None:
    """The share of the crawl's records that had a value; ``None`` if it had no record."""
    return min(crawl.filled.get(field, 0) / crawl.records, 1) if crawl.records else None


def fill_rate_text(crawl: Health | None, field: str) -> str:
    rate = fill_rate(crawl, field) if crawl else None
    if rate is None:
        return ""
    # One missing value in a thousand must not read as none.
    return f"{rate if rate in (0, 1) else min(max(rate, 0.01), 0.99):.0%}"


def when(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M %Z}"


def _diagnose(current: Current | None, last: Health | None) -> tuple[Condition, str]:
    if current is None and last and last.unguarded:
        return Condition.UNGUARDED, "the guard can read none of this output off the pages"
    if current is None:
        causes = last.failed.values() if last else ()
        return Condition.UNLEARNED, next(iter(causes), "no crawl has been able to learn it")
    version = current.version
    if current.proposal:
        return Condition.PROPOSAL, f"version {current.proposal} waits for approval"
    if last is None or last.version != version.number:
        return Condition.UNTRIED, f"no crawl has used version {version.number} since it was set"
    if last.failed:
        return Condition.BROKEN, f"not repaired: {', '.join(last.failed)}"
    pages = Counter(last.pages)
    if damaged := pages[Status.BROKEN] + pages[Status.PARTIAL]:
        return Condition.BROKEN, f"values were withheld on {damaged} of {pages.total()} pages"
    junk = f"{pages[Status.JUNK]} of {pages.total()} pages were junk" if pages[Status.JUNK] else ""
    if pages[Status.JUNK] > pages.total() / 2:
        return Condition.BLOCKED, junk
    if version.cause is Cause.REPAIRED and version.time >= last.time:
        return Condition.REPAIRED, f"the last crawl repaired {', '.join(version.evidence)}"
    return Condition.HEALTHY, junk


def _join_workers(crawls: list[Health]) -> list[Health]:
    """Count crawls that ran at the same time, as a fleet's workers do, as one."""
    joined: list[Health] = []
    for crawl in crawls:
        if joined and crawl.time < joined[-1].saved:
            joined[-1] = _sum(joined[-1], crawl)
        else:
            joined.append(crawl)
    return joined


def _sum(first: Health, second: Health) -> Health:
    latest = max(first, second, key=lambda crawl: crawl.saved)
    return Health(
        crawl=first.crawl,
        time=first.time,
        saved=latest.saved,
        version=latest.version,
        pages=dict(Counter(first.pages) + Counter(second.pages)),
        records=first.records + second.records,
        filled=dict(Counter(first.filled) + Counter(second.filled)),
        withheld_values=first.withheld_values + second.withheld_values,
        withheld_urls=list(dict.fromkeys(first.withheld_urls + second.withheld_urls)),
        failed=first.failed | second.failed,
        unguarded=first.unguarded | second.unguarded,
        render_flags=first.render_flags | second.render_flags,
    )
