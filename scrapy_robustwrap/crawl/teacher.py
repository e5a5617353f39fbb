"""Learning a wrapper from seeds, as the crawl comes by the pages that show them."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from scrapy_robustwrap.crawl import events
from scrapy_robustwrap.crawl.backoff import BackOff
from scrapy_robustwrap.crawl.lesson import WHOLLY
from scrapy_robustwrap.crawl.refetching import MAX_FETCHES, fetch_pages
from scrapy_robustwrap.crawl.spares import parsed
from scrapy_robustwrap.errors import LearningError, RobustwrapError
from scrapy_robustwrap.healing import Status
from scrapy_robustwrap.seeds import URL
from scrapy_robustwrap.store import Cause, Evidence

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from scrapy_robustwrap.crawl.jobs import Visit
    from scrapy_robustwrap.crawl.journal import Journal
    from scrapy_robustwrap.crawl.lesson import Lesson
    from scrapy_robustwrap.crawl.services import Services
    from scrapy_robustwrap.crawl.stored import StoredWrapper
    from scrapy_robustwrap.healing import Verdict
    from scrapy_robustwrap.learning import Learning, Miss
    from scrapy_robustwrap.page import Page
    from scrapy_robustwrap.seeds import Seed
    from scrapy_robustwrap.wrapper import Wrapper

MAX_PAGES = 12
MIN_OTHER_PAGES = 4
ENOUGH_SEEDS = 10
FREE_TRIES = 6
MAX_PAGES_SEARCHED_FOR_A_FIELD = 500
MAX_REPORTED_MISSES = 10


class Teacher:
    """The job of first learning, and of adding fields whose seeds turn up later."""

    def __init__(
        self, services: Services, journal: Journal, stored: StoredWrapper, lesson: Lesson
    ) -> None:
        self._services = services
        self._journal = journal
        self._stored = stored
        self._lesson = lesson
        self._shown: WeakKeyDictionary[Page, dict[int, float]] = WeakKeyDictionary()
        self._unlearned: tuple[Wrapper | None, frozenset[str]] = None, lesson.fields
        self._back_off = BackOff(FREE_TRIES)
        self._has_run = False
        self._searched = 0

    @property
    def unlearned(self) -> frozenset[str]:
        wrapper = self._stored.wrapper
        if wrapper and wrapper is not self._unlearned[0]:
            self._unlearned = wrapper, self._lesson.fields - _learned_fields(wrapper)
        return self._unlearned[1]

    async def search(self, visit: Visit) -> None:
        """Note which of the seeds that still have something to teach are on the page."""
        if self._stored.wrapper:
            self._searched += 1
            if self._searched > MAX_PAGES_SEARCHED_FOR_A_FIELD or self._stored.is_pinned:
                return
        self._shown[visit.page] = await self._services.think(
            self._lesson.shown_on, visit.page, visit.urls, self.unlearned
        )

    def concerns(self, page: Page, verdict: Verdict) -> bool:
        return self._stored.wrapper is None or bool(self.unlearned and self._seeds_on(page))

    def is_due(self, page: Page, verdict: Verdict) -> bool:
        return self._is_first or (bool(self._seeds_on(page)) and self._back_off.is_due())

    def has_enough(self, visits: Sequence[Visit]) -> bool:
        if self._stored.wrapper is None and len(visits) < self._services.options.hold_pages:
            return False
        if not self._is_first:
            return True
        seen = {
            index
            for visit in visits
            for index, share in self._seeds_on(visit.page).items()
            if share >= WHOLLY
        }
        seeds = self._lesson.seeds
        if len(seen) >= ENOUGH_SEEDS and not self.unlearned.difference(*(seeds[i] for i in seen)):
            return True
        return all(URL in seed or index in seen for index, seed in enumerate(seeds))

    async def run(self, visits: Sequence[Visit]) -> Mapping[Page, Verdict]:
        async with self._stored.lease():
            try:
                await self._teach(visits)
            except RobustwrapError as error:
                self._fail(error)
            finally:
                self._has_run = True
                self._back_off.fail()
        return {}

    def passed(self, visit: Visit, verdict: Verdict) -> None:
        for name in self.unlearned:
            self._journal.health.failed.setdefault(name, "no page has shown a seed of it")
        if self.unlearned and verdict.status in {Status.OK, Status.UNLEARNED}:
            self._journal.withhold(verdict.url, 0)
            self._services.spares.keep(self, visit.response)

    async def close(self) -> None:
        spares, lesson = self._services.spares.take(self), self._lesson
        if self._stored.wrapper or not spares or self._journal.events[events.NOT_LEARNED]:
            return
        try:
            # Only for its account of what is missing: no page showed enough of a seed to trust it.
            seeds = lesson.seeds[:ENOUGH_SEEDS]
            learning = await self._services.think(lambda: lesson.learn(parsed(spares), seeds, None))
        except RobustwrapError as error:
            self._fail(error)
        else:
            reasons = ["no crawled page shows most values of a seed", *map(_told, learning.missed)]
            self._fail(LearningError("; ".join(reasons[:3]), url=spares[0][1]))

    @property
    def _is_first(self) -> bool:
        return not self._has_run and self._stored.wrapper is None

    def _seeds_on(self, page: Page) -> dict[int, float]:
        seeds, unlearned = self._lesson.seeds, self.unlearned
        shown = self._shown.get(page, {})
        return {i: share for i, share in shown.items() if not unlearned.isdisjoint(seeds[i])}

    async def _teach(self, visits: Sequence[Visit]) -> None:
        services, stored = self._services, self._stored
        homes = await self._homes(visits)
        if not homes:
            if self._is_first:
                self._journal.log(logging.INFO, "no seed has been seen yet; the crawl goes on")
            return
        pages = list(dict.fromkeys(homes.values()))[: 2 * MAX_PAGES]
        # A redirect may have taken a seed's page elsewhere.
        seeds = [
            seed | {URL: homes[index].url} if URL in seed else seed
            for index, seed in enumerate(self._lesson.seeds)
            if homes.get(index) in pages
        ]
        others = [visit.page for visit in visits if visit.page not in pages]
        pages += others[: max(MAX_PAGES - len(pages), MIN_OTHER_PAGES)]
        spares = services.spares.look(self)[: max(MAX_PAGES - len(pages), 0)]
        pages += await services.think(parsed, spares, pages)
        learning = await services.think(self._lesson.learn, pages, seeds, self._base())
        gained = self.unlearned.difference(learning.unlearned)
        evidence = {name: Evidence(found.where) for name, found in learning.findings.items()}
        if gained and await stored.offer(learning.wrapper, Cause.LEARNED, evidence, pages):
            self._announce(learning, gained, pages, len(seeds))
        if gained:
            services.revisits.give_chance(stored.id)

    async def _homes(self, visits: Sequence[Visit]) -> dict[int, Page]:
        """Return, for each seed that can be learned from now, the page that shows it best."""
        shown = [
            (share, index, visit.page)
            for visit in reversed(visits)
            for index, share in self._seeds_on(visit.page).items()
        ]
        homes = {index: page for _, index, page in sorted(shown, key=lambda entry: entry[0])}
        if self._is_first:
            seeds = enumerate(self._lesson.seeds)
            homes |= await self._fetch(
                {i: s for i, s in seeds if URL in s and i not in homes}, visits
            )
        return dict(sorted(homes.items()))

    async def _fetch(self, seeds: Mapping[int, Seed], visits: Sequence[Visit]) -> dict[int, Page]:
        # One seed of each field comes first, then the fullest.
        fullest = sorted(seeds.values(), key=len, reverse=True)
        examples = {name: seed for seed in reversed(fullest) for name in seed}
        urls = list(dict.fromkeys(seed[URL] for seed in (*examples.values(), *fullest)))
        services, urls = self._services, urls[:MAX_FETCHES]
        pages = await fetch_pages(
            services.crawler, urls, visits[0].request, services.options.hold_seconds
        )
        for url in urls:
            if url not in pages:
                self._journal.log(logging.WARNING, f"the seed page {url} could not be fetched")
        return {index: pages[seed[URL]] for index, seed in seeds.items() if seed[URL] in pages}

    def _base(self) -> Wrapper | None:
        """Return the wrapper to extend: the one in use, or the old one if fields were added."""
        outdated = self._stored.outdated
        if outdated and self._lesson.fields > outdated.fields.keys():
            return outdated
        return self._stored.wrapper

    def _announce(
        self, learning: Learning, gained: frozenset[str], pages: list[Page], seeds_found: int
    ) -> None:
        journal = self._journal
        for name in gained:
            journal.health.failed.pop(name, None)
        journal.announce(
            events.LEARNED,
            f"learned {', '.join(sorted(gained))} from {len(pages)} page(s), which show "
            f"{seeds_found} of the {len(self._lesson.seeds)} seed(s)",
            wrapper=learning.wrapper,
            learning=learning,
            pages=pages,
        )
        for miss in learning.missed[:MAX_REPORTED_MISSES]:
            if miss.field in self.unlearned:
                journal.health.failed[miss.field] = _told(miss)
            journal.log(logging.WARNING, _told(miss))

    def _fail(self, error: RobustwrapError) -> None:
        self._journal.health.failed.update(dict.fromkeys(self.unlearned, str(error)))
        if self._stored.wrapper is None and not self._journal.events[events.NOT_LEARNED]:
            self._journal.announce(events.NOT_LEARNED, f"nothing is learned: {error}", error=error)


def _learned_fields(wrapper: Wrapper) -> set[str]:
    return {name for name in wrapper.fields if any(one.has(name) for one in wrapper.layouts)}


def _told(miss: Miss) -> str:
    what = f"{miss.field} of the seed" if miss.field else "the seed"
    nearest = f"; the nearest texts are {miss.nearest}" if miss.nearest else ""
    return f"{what} {miss.seed!r:.200} is not used: {miss.reason}{nearest}"
