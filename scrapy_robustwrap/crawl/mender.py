"""Repairing a wrapper on the pages that it could not read, and renewing its dead locators."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from scrapy_robustwrap.crawl import events
from scrapy_robustwrap.crawl.backoff import BackOff, Troubles
from scrapy_robustwrap.crawl.options import RepairMode
from scrapy_robustwrap.crawl.refetching import MAX_FETCHES, fetch_pages
from scrapy_robustwrap.crawl.spares import Spare, parsed
from scrapy_robustwrap.crawl.summary import by_reason, command_for
from scrapy_robustwrap.healing import Status, judge, repair
from scrapy_robustwrap.store import Cause, Evidence

if TYPE_CHECKING:
    import asyncio
    from collections.abc import Mapping, Sequence

    from scrapy import Request

    from scrapy_robustwrap.crawl.jobs import Visit
    from scrapy_robustwrap.crawl.journal import Journal
    from scrapy_robustwrap.crawl.services import Services
    from scrapy_robustwrap.crawl.stored import StoredWrapper
    from scrapy_robustwrap.healing import Repair, Verdict
    from scrapy_robustwrap.page import Page
    from scrapy_robustwrap.seeds import Seed
    from scrapy_robustwrap.wrapper import Wrapper

WORN_PAGES = 3  # in a row; one alone is an odd page, not a dead locator
REFETCHING_RUNG = 3
REMEMBERED_URLS = 4 * MAX_FETCHES  # to choose from
FETCHES_FOR_ONE_BREAK = 2

_DAMAGED = {Status.BROKEN, Status.PARTIAL}


class Mender:
    """The job of repair."""

    def __init__(
        self, services: Services, journal: Journal, stored: StoredWrapper, seeds: Sequence[Seed]
    ) -> None:
        self._services = services
        self._journal = journal
        self._stored = stored
        self._seeds = seeds
        self._mode = services.options.repair
        self._troubles = Troubles()
        self._proposed: Wrapper | None = None
        self._reported: set[str] = set()
        self._fetches: Counter[frozenset[str]] = Counter()
        self._worn_in_a_row = 0
        self._renewal: asyncio.Task[None] | None = None
        self._renewal_back_off = BackOff(free_failures=0)

    def concerns(self, page: Page, verdict: Verdict) -> bool:
        return verdict.suspect and self._may_repair

    def is_due(self, page: Page, verdict: Verdict) -> bool:
        if self._proposed and not judge(self._proposed, self._stored.memory, page).suspect:
            return False
        return self._troubles.is_due(page, verdict)

    def has_enough(self, visits: Sequence[Visit]) -> bool:
        return len(visits) >= self._services.options.hold_pages

    async def run(self, visits: Sequence[Visit]) -> Mapping[Page, Verdict]:
        stored, pages = self._stored, [visit.page for visit in visits]
        before = stored.wrapper
        try:
            async with stored.lease():
                if stored.wrapper is not before:  # another worker was faster
                    pages = [page for page, _ in self._suspects(pages)]
                if pages and self._may_repair:
                    return await self._mend(pages, visits[0].request)
                return {}
        finally:
            self._troubles.remain(self._suspects(pages))

    def passed(self, visit: Visit, verdict: Verdict) -> None:
        if verdict.status in _DAMAGED:
            self._journal.note_break(verdict.doubts, verdict.url)
            if self._may_repair:
                self._services.spares.keep(self, visit.response)
        elif not verdict.worn:
            self._worn_in_a_row = 0
        elif self._may_renew and self._renewal_back_off.is_due():
            self._services.spares.keep((self, "worn"), visit.response)
            self._worn_in_a_row += 1
            if self._worn_in_a_row >= WORN_PAGES:
                self._renewal = self._services.spawn(
                    self._renew(self._take_worn()), self._stored.id
                )

    async def close(self) -> None:
        self._services.spares.take(self)
        worn = self._take_worn()
        if worn and len(worn) == self._journal.pages.total():  # a very short crawl
            await self._renew(worn)

    def _take_worn(self) -> list[Spare]:
        spares, count = self._services.spares.take((self, "worn")), self._worn_in_a_row
        self._worn_in_a_row = 0
        return spares[-count:] if count else []

    @property
    def _may_repair(self) -> bool:
        return self._mode is not RepairMode.OFF and not self._stored.is_pinned

    @property
    def _may_renew(self) -> bool:
        is_free = self._renewal is None or self._renewal.done()
        return is_free and self._mode is RepairMode.AUTO and not self._stored.is_pinned

    def _suspects(self, pages: Sequence[Page]) -> list[tuple[Page, Verdict]]:
        verdicts = ((page, self._stored.judge(page)) for page in pages)
        return [(page, verdict) for page, verdict in verdicts if verdict.suspect]

    async def _mend(self, held: list[Page], live: Request) -> Mapping[Page, Verdict]:
        services = self._services
        services.crawler.stats.inc_value("robustwrap/repair_attempts")
        pages = held + await services.think(parsed, services.spares.look(self), held)
        result, evidence = await self._climb(pages, live)
        # The other pages only help: a remembered URL may lead to a page of another kind by now.
        verdicts = dict(zip(held, result.verdicts, strict=False))
        failed = {
            name: why for verdict in verdicts.values() for name, why in verdict.doubts.items()
        }
        url = next((verdict.url for verdict in verdicts.values() if verdict.doubts), held[0].url)
        if result.broken:
            repaired = dict.fromkeys(result.mended, "its repair is not in use")
            self._journal.note_break(repaired | failed, url)
        in_use = result.wrapper is None or await self._offer(result, evidence, pages)
        self._journal.health.failed.update(failed)
        if failed.keys() - self._reported:
            self._reported.update(failed)
            reasons = "; ".join(by_reason(failed))
            message = f"could not repair {', '.join(failed)} on {url} ({reasons})"
            self._journal.announce(events.NOT_REPAIRED, message, failed=failed, url=url)
        if not in_use:
            return {}
        for verdict in result.verdicts[len(pages) :]:  # those that were fetched again
            self._stored.memory.observe(verdict)
        return verdicts

    async def _climb(self, pages: list[Page], live: Request) -> tuple[Repair, dict[str, Evidence]]:
        """Repair from the pages in hand, then with remembered pages too, and only then guess."""
        services, in_hand = self._services, {page.url for page in pages}
        remembered = self._stored.memory.urls(REMEMBERED_URLS + len(in_hand))
        urls = [url for url in remembered if url not in in_hand]
        first = result = await self._repair(pages, guess=not urls)
        fetched: dict[str, Page] = {}
        if urls and (first.wants_known_pages or first.failed):
            urls = self._worth_fetching(urls, frozenset(first.failed))
            fetched = await fetch_pages(services.crawler, urls, live, services.options.hold_seconds)
        if fetched or first.wants_to_guess:
            result = await self._repair([*pages, *fetched.values()], guess=True)
        evidence = {}
        for name, mend in result.mended.items():
            by_fetching = fetched and name not in first.mended
            rung = max(mend.rung, REFETCHING_RUNG) if by_fetching else mend.rung
            evidence[name] = Evidence(mend.evidence, rung)
        return result, evidence

    def _worth_fetching(self, urls: list[str], fields: frozenset[str]) -> list[str]:
        """Return the URLs that showed most of the fields, unless fetching has not helped them."""
        self._fetches[fields] += 1
        if self._fetches[fields] > FETCHES_FOR_ONE_BREAK:
            return []
        shown = {url: len(fields & record.keys()) for url, record in self._stored.memory.records()}
        return sorted(urls, key=lambda url: -shown.get(url, 0))[:MAX_FETCHES]

    async def _repair(self, pages: list[Page], *, guess: bool) -> Repair:
        stored = self._stored
        earlier = await self._services.storage.ask(lambda store: store.earlier(stored.id))
        assert stored.wrapper is not None
        return await self._services.think(
            repair,
            stored.wrapper,
            stored.memory.copy(),
            pages,
            seeds=self._seeds,
            earlier=earlier or (),
            frozen=stored.current.pinned_fields if stored.current else (),
            guess=guess,
        )

    async def _offer(
        self, result: Repair, evidence: dict[str, Evidence], pages: list[Page]
    ) -> bool:
        stored, journal, wrapper = self._stored, self._journal, result.wrapper
        assert wrapper is not None
        is_repair = result.broken and bool(result.mended)
        cause = Cause.REPAIRED if is_repair else Cause.REFRESHED
        propose = self._mode is RepairMode.PROPOSE
        before = stored.wrapper
        if not await stored.offer(wrapper, cause, evidence, pages, propose=propose):
            self._proposed = wrapper if stored.wrapper is before else None
            return False
        self._proposed = None
        self._reported.difference_update(evidence)
        self._services.spares.take(self)
        if is_repair:
            self._fetches.clear()
            journal.note_mended(evidence)
            command = command_for("diff", stored.id)
            message = f"repaired {', '.join(evidence)}; to see the change, run: {command}"
            journal.announce(events.REPAIRED, message, wrapper=wrapper, mended=evidence)
        else:
            message = f"renewed the locators of {', '.join(evidence) or 'its records'}"
            journal.announce(events.REFRESHED, message, wrapper=wrapper)
        self._services.revisits.give_chance(stored.id)
        return True

    async def _renew(self, spares: list[Spare]) -> None:
        """Replace dead locators, from pages that have gone to their callbacks already."""
        self._renewal_back_off.fail()
        async with self._stored.lease():
            pages = await self._services.think(parsed, spares)
            pages = [page for page in pages if self._stored.judge(page).worn]
            if not pages or self._stored.is_pinned:
                return
            result = await self._repair(pages, guess=False)
            if result.wrapper and not result.broken:
                evidence = {name: Evidence(m.evidence, m.rung) for name, m in result.mended.items()}
                await self._offer(result, evidence, pages)
