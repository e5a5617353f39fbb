"""The things that happen to a wrapper. Each is one log line, one stat and one signal."""

from __future__ import annotations

from logging import ERROR, INFO, WARNING
from typing import NamedTuple

from scrapy_robustwrap.crawl import signals


class Event(NamedTuple):
    signal: object
    stat: str
    level: int


LOADED = Event(signals.wrapper_loaded, "robustwrap/loads", INFO)
LEARNED = Event(signals.wrapper_learned, "robustwrap/inductions", INFO)
NOT_LEARNED = Event(signals.learning_failed, "robustwrap/inductions_failed", ERROR)
BROKEN = Event(signals.wrapper_broken, "robustwrap/breakages", WARNING)
REPAIRED = Event(signals.wrapper_repaired, "robustwrap/repairs", WARNING)
REFRESHED = Event(signals.wrapper_refreshed, "robustwrap/refreshes", INFO)
PROPOSED = Event(signals.repair_proposed, "robustwrap/proposals", WARNING)
NOT_REPAIRED = Event(signals.repair_failed, "robustwrap/repairs_failed", ERROR)
JUNK = Event(signals.junk_page, "robustwrap/junk_pages", WARNING)
REFUSED = Event(signals.page_refused, "robustwrap/refused_pages", WARNING)
