"""What the store keeps about a wrapper."""

from __future__ import annotations

from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated
from uuid import uuid4

from msgspec import Meta, Struct, field

from scrapy_robustwrap.wrapper import Wrapper

Moment = Annotated[datetime, Meta(tz=True)]

_RUNGS = {3: "remembered pages were fetched again", 4: "inferred, so look it over"}


def now() -> datetime:
    return datetime.now(UTC)


def new_token() -> str:
    return uuid4().hex


class WrapperId(Struct, frozen=True, order=True):
    """A wrapper's identity. ``spider`` is empty for one that serves the whole domain."""

    domain: str
    spider: str
    name: str

    def __str__(self) -> str:
        """The address by which ``scrapy wrappers`` finds it."""
        return "/".join(part for part in (self.domain, self.spider, self.name) if part)


class Cause(StrEnum):
    LEARNED = "learned"  # in a crawl: for the first time, or from edited seeds or code
    REPAIRED = "repaired"
    REFRESHED = "refreshed"  # a dead locator was replaced while the others still agreed
    INDUCED = "induced"  # by `scrapy induce`
    IMPORTED = "imported"
    PINNED = "pinned"  # one field was taken from another version


class State(StrEnum):
    ACTIVE = "active"
    RETIRED = "retired"
    PROPOSED = "proposed"
    SUPERSEDED = "superseded"  # proposed, then overtaken by a later version
    REJECTED = "rejected"  # rolled back


class Evidence(Struct, frozen=True):
    """Why a field's locators are believed. ``rung`` is the step of the repair ladder."""

    text: str
    rung: int | None = None

    def __str__(self) -> str:
        return f"{self.text} ({_RUNGS[self.rung]})" if self.rung in _RUNGS else self.text


class Sample(Struct, frozen=True):
    """What a field read on one page before and after a change; ``None`` for nothing."""

    field: str
    url: str
    before: str | None
    after: str | None


class Version(Struct, frozen=True):
    """A wrapper as it was at one time. ``parent`` is the version that was active before."""

    number: int
    wrapper: Wrapper
    state: State
    cause: Cause
    time: datetime
    parent: int | None
    fingerprint: str
    evidence: dict[str, Evidence]
    samples: tuple[Sample, ...]


class Current(Struct, frozen=True):
    """The active version, and what people have decided about it."""

    version: Version
    revision: str
    pinned: bool
    pinned_fields: frozenset[str]
    # Their repair was rolled back, so the next one waits for approval.
    distrusted_fields: frozenset[str]
    proposal: int | None


class Outcome(Struct, frozen=True):
    """What became of an offered wrapper. Go on with ``current``, whatever that is.

    ``version`` is the offer as stored, or ``None`` if another worker's version came first.
    ``reason`` says why it is not the active one, and is empty if it is.
    """

    current: Current
    version: Version | None
    reason: str = ""


class Health(Struct, kw_only=True):
    """How one wrapper fared in one crawl. A crawl counts into it and saves it now and then."""

    crawl: str = field(default_factory=new_token)
    time: Moment = field(default_factory=now)
    saved: Moment = field(default_factory=now)  # set by the store
    version: int | None = None
    pages: dict[str, int] = {}  # by status
    records: int = 0
    filled: dict[str, int] = {}  # by field: the records that have a value
    withheld_values: int = 0
    withheld_urls: list[str] = []
    failed: dict[str, str] = {}  # by field: why it was still broken at the end
    unguarded: dict[str, str] = {}  # by field: why guard mode leaves it alone
    # Request meta that a page needs to render, such as "playwright". Flags hold no secrets.
    render_flags: dict[str, bool] = {}
