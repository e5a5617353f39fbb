"""Run a spider just until its wrappers are learned."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from scrapy import signals as scrapy_signals

from scrapy_robustwrap.commands.fetching import NO_SIDE_EFFECTS
from scrapy_robustwrap.commands.induce.printing import print_learning
from scrapy_robustwrap.commands.terminal import complain, progress, say
from scrapy_robustwrap.crawl import signals
from scrapy_robustwrap.crawl.decorator import declared_extractions
from scrapy_robustwrap.crawl.locations import domain_of, store_location
from scrapy_robustwrap.errors import RobustwrapError, StoreError
from scrapy_robustwrap.plugin import Addon
from scrapy_robustwrap.seeds import URL
from scrapy_robustwrap.store import WrapperId, open_store

if TYPE_CHECKING:
    from scrapy.crawler import Crawler, CrawlerProcessBase
    from scrapy.settings import BaseSettings

    from scrapy_robustwrap.crawl.extraction import Extraction
    from scrapy_robustwrap.learning import Learning
    from scrapy_robustwrap.page import Page
    from scrapy_robustwrap.wrapper import Wrapper

# The spider needs its own middlewares to find its way, and a cached page teaches as well as any.
_KEPT_SETTINGS = ("SPIDER_MIDDLEWARES", "HTTPCACHE_ENABLED")


@dataclass
class _Goal:
    """A wrapper to wait for. Seeds without an absolute ``_url`` leave its domain open."""

    name: str
    domain: str
    fields: set[str] = field(default_factory=set)

    def __str__(self) -> str:
        return f"{self.name} on {self.domain}" if self.domain else self.name


class _Result(NamedTuple):
    """A wrapper of the crawl. One that was only loaded has no ``learning`` and no pages."""

    id: WrapperId
    wrapper: Wrapper
    learning: Learning | None
    pages: list[Page]


class _Watcher:
    """Notes what the crawl learns, and ends it once no goal is left."""

    def __init__(self, crawler: Crawler, goals: list[_Goal], step: Callable[[], None]) -> None:
        self.goals = goals
        self.results: list[_Result] = []
        self._crawler = crawler
        self._step = step
        self._closing: asyncio.Task[None] | None = None
        crawler.signals.connect(self._note, signals.wrapper_learned)
        crawler.signals.connect(self._note, signals.wrapper_loaded)
        crawler.signals.connect(self._count_page, scrapy_signals.response_received)

    def _count_page(self) -> None:
        self._step()

    def _note(
        self,
        domain: str,
        name: str,
        wrapper: Wrapper,
        learning: Learning | None = None,
        pages: list[Page] | None = None,
    ) -> None:
        id_ = WrapperId(domain, self._crawler.spidercls.name, name)
        self.results.append(_Result(id_, wrapper, learning, list(pages or ())))
        for goal in list(self.goals):
            if goal.name == name and goal.domain in ("", domain):
                goal.fields -= wrapper.queries().keys()
                if not goal.fields:
                    self.goals.remove(goal)
        if not self.goals and not self._closing and self._crawler.engine:
            # The crawl's summary would warn of pages that we leave unread on purpose.
            logging.getLogger("scrapy_robustwrap").setLevel(logging.ERROR)
            end = self._crawler.engine.close_spider_async(reason="wrappers_learned")
            self._closing = asyncio.create_task(end)


def induce_from_spider(name: str, arguments: dict[str, str], process: CrawlerProcessBase) -> bool:
    """Crawl, and print what is learned. Return whether that is every field of every seed."""
    spider_class = process.spider_loader.load(name)
    goals = [goal for one in declared_extractions(spider_class) for goal in _goals(one)]
    if not goals:
        raise RobustwrapError(
            f"The spider {name} has no callback with @extracts. A spider with selectors of its own "
            f"needs no induction: it is learned from while `scrapy crawl {name}` runs."
        )
    settings = process.settings
    quiet = {key: value for key, value in NO_SIDE_EFFECTS.items() if key not in _KEPT_SETTINGS}
    settings.setdict(quiet | {"ROBUSTWRAP_GUARD": False}, priority="cmdline")
    Addon().update_settings(settings)
    crawler = process.create_crawler(spider_class)
    with progress("Crawling") as step:
        watcher = _Watcher(crawler, goals, step)
        process.crawl(crawler, **arguments)
        process.start()
    for id_, wrapper, learning, pages in watcher.results:
        say(f"{id_}{'' if learning else ' (learned before)'}", "bold underline")
        print_learning(wrapper, learning, pages)
    _confirm_stored([result.id for result in watcher.results if result.learning], crawler.settings)
    for goal in watcher.goals:
        fields = f" ({', '.join(sorted(goal.fields))})" if goal.fields else ""
        complain(f"Not learned: {goal}{fields}")
    if watcher.goals and crawler.stats.get_value("finish_reason") == "closespider_pagecount":
        complain("The crawl met its page limit. Raise it with -s CLOSESPIDER_PAGECOUNT=N.")
    missed = any(result.learning and result.learning.missed for result in watcher.results)
    return not watcher.goals and not missed


def _confirm_stored(learned: list[WrapperId], settings: BaseSettings) -> None:
    """A crawl goes on without its store, but then this command has achieved nothing."""
    if not learned:
        return
    with closing(open_store(store_location(settings), settings["BOT_NAME"])) as store:
        if lost := [id_ for id_ in learned if store.current(id_) is None]:
            raise StoreError(f"{lost[0]} could not be stored in {store.location}")
        say(f"Stored in {store.location}", "green")


def _goals(extraction: Extraction) -> list[_Goal]:
    if extraction.seeds is None:
        return [_Goal(extraction.name, "")]
    goals: dict[str, _Goal] = {}
    for seed in extraction.load_lesson().seeds:
        domain = domain_of(seed.get(URL, ""))
        goals.setdefault(domain, _Goal(extraction.name, domain)).fields |= seed.keys() - {URL}
    return list(goals.values())
