"""Learning a wrapper from seeds, as the crawl comes by the pages that show them."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urljoin
from weakref import WeakKeyDictionary

from w3lib.url import canonicalize_url

from scrapy_robustwrap.crawl import events
from scrapy_robustwrap.crawl.backoff import BackOff
from scrapy_robustwrap.crawl.locations import domain_of
from scrapy_robustwrap.crawl.refetching import MAX_FETCHES, fetch_pages
from scrapy_robustwrap.crawl.spares import parsed
from scrapy_robustwrap.errors import LearningError, RobustwrapError
from scrapy_robustwrap.healing import Status
from scrapy_robustwrap.learning import learn, shows_seed
from scrapy_robustwrap.seeds import Seed, fingerprint
from scrapy_robustwrap.store import Cause, Evidence

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

    from scrapy_robustwrap.crawl.jobs import Visit
    from scrapy_robustwrap.crawl.journal import Journal
    from scrapy_robustwrap.crawl.services import Services
    from scrapy_robustwrap.crawl.stored import StoredWrapper
    from scrapy_robustwrap.healing import Verdict
    from scrapy_robustwrap.learning import Learning
    from scrapy_robustwrap.page import Page
    from scrapy_robustwrap.values import Kind
    from scrapy_robustwrap.wrapper import Wrapper

URL = "_url"
MAX_PAGES = 12
MIN_OTHER_PAGES = 4
ENOUGH_SEEDS = 10
FREE_TRIES = 6
MAX_PAGES_SEARCHED_FOR_A_FIELD = 500


@dataclass(frozen=True)
class Lesson:
    """The arguments of ``learn`` that the user gave."""

    seeds: Sequence[Seed]
    key: str | None
    many: bool | None
    kinds: Mapping[str, Kind]

    def on(self, url: str) -> Lesson:
        """Return the lesson without the seeds that are tied to pages of other domains."""
        seeds = [s for s in self.seeds if domain_of(urljoin(url, s.get(URL))) == domain_of(url)]
        return Lesson(seeds, self.key, self.many, self.kinds)

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.seeds, self.key, self.many, self.kinds)


class Teacher:
    """The job of first learning, and of adding fields whose seeds turn up later."""

    def __init__(
        self, services: Services, journal: Journal, stored: StoredWrapper, lesson: Lesson, url: str
    ) -> None:
        self.seeds = [s | {URL: urljoin(url, s[URL])} if URL in s else s for s in lesson.seeds]
        self._services = services
        self._journal = journal
        self._stored = stored
        self._lesson = lesson
        self._fields = frozenset(name for seed in self.seeds for name in seed) - {URL}
        self._shown: WeakKeyDictionary[Page, set[int]] = WeakKeyDictionary()
        self._back_off = BackOff(FREE_TRIES)
        self._has_run = False
        self._searched = 0

    @property
    def unlearned(self) -> frozenset[str]:
        wrapper = self._stored.wrapper
        return self._fields.difference(wrapper.fields) if wrapper else self._fields

    async def search(self, visit: Visit) -> None:
        """Note which of the seeds that still have something to teach are on the page."""
        if self._stored.wrapper:
            self._searched += 1
            if self._searched > MAX_PAGES_SEARCHED_FOR_A_FIELD or self._stored.is_pinned:
                return
        pending = self._pending()
        urls = [visit.page.url, *visit.request.meta.get("redirect_urls", ())]
        canonical, key = set(map(canonicalize_url, urls)), self._lesson.key

        def shown() -> set[int]:
            return {
                index
                for index, seed in pending.items()
                if (
                    canonicalize_url(seed[URL]) in canonical
                    if URL in seed
                    else shows_seed(visit.page, seed, key)
                )
            }

        self._shown[visit.page] = await self._services.think(shown)

    def concerns(self, page: Page, verdict: Verdict) -> bool:
        if not self.unlearned:
            return False
        return self._stored.wrapper is None or bool(self._seeds_on([page]))

    def is_due(self, page: Page, verdict: Verdict) -> bool:
        is_first = not self._has_run and self._stored.wrapper is None
        return is_first or (bool(self._seeds_on([page])) and self._back_off.is_due())

    def has_enough(self, visits: Sequence[Visit]) -> bool:
        if self._stored.wrapper is None and len(visits) < self._services.options.hold_pages:
            return False
        seen, pending = self._seeds_on(visit.page for visit in visits), self._pending()
        fields = {name for index in seen for name in pending[index]}
        if len(seen) >= ENOUGH_SEEDS and fields >= self.unlearned:
            return True
        return self._has_run or all(URL in s or index in seen for index, s in pending.items())

    async def run(self, visits: Sequence[Visit]) -> Mapping[Page, Verdict]:
        async with self._stored.lease():
            if self.unlearned:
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
        spares = self._services.spares.take(self)
        if self._stored.wrapper or not spares or self._journal.events[events.NOT_LEARNED]:
            return
        try:
            # Only for its account of what is missing: no page showed enough of a seed to trust it.
            await self._services.think(lambda: self._learn(parsed(spares), self.seeds))
        except RobustwrapError as error:
            self._fail(error)
        else:
            self._fail(LearningError("no crawled page shows a whole seed", url=spares[0][1]))

    def _pending(self) -> dict[int, Seed]:
        unlearned = self.unlearned
        return {i: seed for i, seed in enumerate(self.seeds) if not unlearned.isdisjoint(seed)}

    def _seeds_on(self, pages: Iterable[Page]) -> set[int]:
        shown = {index for page in pages for index in self._shown.get(page, ())}
        return shown and shown & self._pending().keys()

    async def _teach(self, visits: Sequence[Visit]) -> None:
        seeds, pages = await self._collect(visits)
        if not seeds:
            if not self._has_run:
                self._journal.log(logging.INFO, "no seed has been seen yet; the crawl goes on")
            return
        unlearned, spares = self.unlearned, self._services.spares.look(self)
        room = max(MAX_PAGES - len(pages), MIN_OTHER_PAGES)
        pages += [visit.page for visit in visits if visit.page not in pages][:room]
        pages += await self._services.think(parsed, spares[: max(MAX_PAGES - len(pages), 0)], pages)
        learning = await self._services.think(self._learn, pages, seeds)
        wrapper = learning.wrapper
        gained = unlearned & wrapper.fields.keys()
        evidence = {name: Evidence(found.where) for name, found in learning.findings.items()}
        if gained and await self._stored.offer(wrapper, Cause.LEARNED, evidence, pages):
            self._announce(learning, gained, pages)
        self._services.revisits.give_chance(self._stored.id)

    async def _collect(self, visits: Sequence[Visit]) -> tuple[list[Seed], list[Page]]:
        """Return the seeds that can be learned from now, and the pages that show them."""
        pending = self._pending()
        homes: dict[int, list[Page]] = {}
        for visit in visits:
            for index in sorted(self._seeds_on([visit.page])):
                homes.setdefault(index, []).append(visit.page)
        if self._stored.wrapper is None and not self._has_run:
            homes |= await self._fetch({i: s for i, s in pending.items() if i not in homes}, visits)
        seeds = [
            seed | {URL: homes[index][0].url} if URL in seed else seed
            for index, seed in pending.items()
            if index in homes
        ]
        # Each seed's first page comes before any seed's second.
        ranked = sorted(
            ((rank, page) for pages in homes.values() for rank, page in enumerate(pages)),
            key=lambda entry: entry[0],
        )
        pages = list(dict.fromkeys(page for _, page in ranked))[: 2 * MAX_PAGES]
        urls = {None, *(page.url for page in pages)}
        return [seed for seed in seeds if seed.get(URL) in urls], pages

    async def _fetch(
        self, seeds: Mapping[int, Seed], visits: Sequence[Visit]
    ) -> dict[int, list[Page]]:
        tied = {index: seed for index, seed in seeds.items() if URL in seed}
        # One seed of each field comes first, then the fullest.
        fullest = sorted(tied.values(), key=len, reverse=True)
        examples = {name: seed for seed in reversed(fullest) for name in seed}
        urls = list(dict.fromkeys(seed[URL] for seed in (*examples.values(), *fullest)))
        services, urls = self._services, urls[:MAX_FETCHES]
        pages = await fetch_pages(
            services.crawler, urls, visits[0].request, services.options.hold_seconds
        )
        for url in urls:
            if url not in pages:
                self._journal.log(logging.WARNING, f"the seed page {url} could not be fetched")
        return {index: [pages[seed[URL]]] for index, seed in tied.items() if seed[URL] in pages}

    def _learn(self, pages: Sequence[Page], seeds: Sequence[Seed]) -> Learning:
        lesson = self._lesson
        return learn(
            pages, seeds, key=lesson.key, many=lesson.many, kinds=lesson.kinds, base=self._base()
        )

    def _base(self) -> Wrapper | None:
        """Return the wrapper to extend: the one in use, or the old one if fields were added."""
        outdated = self._stored.outdated
        if outdated and self._fields > outdated.fields.keys():
            return outdated
        return self._stored.wrapper

    def _announce(self, learning: Learning, gained: frozenset[str], pages: list[Page]) -> None:
        journal = self._journal
        for name in gained:
            journal.health.failed.pop(name, None)
        journal.announce(
            events.LEARNED,
            f"learned {', '.join(sorted(gained))} from {len(pages)} page(s)",
            wrapper=learning.wrapper,
            learning=learning,
            pages=pages,
        )
        for miss in learning.missed[:ENOUGH_SEEDS]:
            if miss.field in self.unlearned:
                journal.health.failed[miss.field] = miss.reason
            nearest = f"; the nearest texts are {miss.nearest}" if miss.nearest else ""
            message = f"of the seed {miss.seed!r:.200}, {miss.field or 'all'} is left out"
            journal.log(logging.WARNING, f"{message}: {miss.reason}{nearest}")

    def _fail(self, error: RobustwrapError) -> None:
        self._journal.health.failed.update(dict.fromkeys(self.unlearned, str(error)))
        if self._stored.wrapper is None and not self._journal.events[events.NOT_LEARNED]:
            self._journal.announce(events.NOT_LEARNED, f"nothing is learned: {error}", error=error)
