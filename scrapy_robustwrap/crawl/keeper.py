"""One wrapper during a crawl: it judges each page, and holds those needed to learn or repair."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from time import monotonic
from typing import TYPE_CHECKING

from scrapy_robustwrap.crawl.mender import Mender
from scrapy_robustwrap.crawl.refetching import render_flags
from scrapy_robustwrap.crawl.stored import StoredWrapper
from scrapy_robustwrap.crawl.teacher import Teacher
from scrapy_robustwrap.errors import LimitError
from scrapy_robustwrap.healing import Status, Verdict

if TYPE_CHECKING:
    from collections.abc import Mapping

    from scrapy_robustwrap.crawl.holding import Hold
    from scrapy_robustwrap.crawl.jobs import Job, Visit
    from scrapy_robustwrap.crawl.journal import Journal
    from scrapy_robustwrap.crawl.lesson import Lesson
    from scrapy_robustwrap.crawl.services import Services
    from scrapy_robustwrap.page import Page

FIRST_SYNC_SECONDS = 1.0
LONGEST_SYNC_SECONDS = 10.0


@dataclass
class _Round:
    """One run of a job, on the pages that were held for it."""

    job: Job
    hold: Hold
    visits: list[Visit] = field(default_factory=list)
    verdicts: Mapping[Page, Verdict] = field(default_factory=dict)


class Keeper:
    """With a ``lesson`` it learns its wrapper; otherwise one must be stored or offered to it."""

    def __init__(
        self,
        services: Services,
        journal: Journal,
        fingerprint: str | None,
        lesson: Lesson | None = None,
    ) -> None:
        self.id = journal.id
        self.journal = journal
        self.stored = stored = StoredWrapper(services, journal, fingerprint)
        self._services = services
        self._teacher = Teacher(services, journal, stored, lesson) if lesson else None
        mender = Mender(services, journal, stored, lesson.seeds if lesson else ())
        self._jobs: list[Job] = [self._teacher, mender] if self._teacher else [mender]
        self._round: _Round | None = None
        self._readers = 0
        self._loading = self._syncing = services.spawn(stored.refresh(), self.id)
        self._sync_interval = FIRST_SYNC_SECONDS
        self._next_sync = monotonic() + self._sync_interval

    @property
    def is_idle(self) -> bool:
        return not self._readers and self._syncing.done()

    @property
    def has_lesson(self) -> bool:
        return self._teacher is not None

    async def loaded(self) -> None:
        if not self._loading.done():
            await asyncio.wait([self._loading])

    def judge(self, page: Page) -> Verdict:
        """Return the verdict under the wrapper as it is, without counting or remembering it."""
        if self.stored.wrapper is None:
            return Verdict(Status.UNLEARNED, page.url)
        return self.stored.judge(page)

    async def read(self, visit: Visit, *, may_leave: bool = False) -> Verdict:
        """Return the final verdict on a page, after any learning or repair. It never raises.

        With ``may_leave``, a page that waits too long for work on other pages gets no records;
        the caller then owes it a revisit.
        """
        self._readers += 1
        try:
            verdict = await self._settle(visit, may_leave)
            self.stored.memory.observe(verdict)
            self.journal.count(verdict, visit.urls[0])
            for job in self._jobs:
                job.passed(visit, verdict)
        except Exception as error:
            verdict = self.refuse(visit.page.url, error)
        finally:
            self._readers -= 1
        if self.journal.pages.total() == 1:
            self.journal.health.render_flags = render_flags(visit.request)
        self.keep_in_step()
        return verdict

    def refuse(self, url: str, error: Exception) -> Verdict:
        """Count a page that could not be read at all."""
        if not isinstance(error, LimitError):
            self._services.report_error(error, f"{self.id} on {url}")
        verdict = Verdict(Status.REFUSED, url, cause=str(error))
        self.journal.count(verdict)
        return verdict

    def keep_in_step(self) -> None:
        """Now and then, save to the store and take up what others have stored."""
        if monotonic() >= self._next_sync and self._syncing.done():
            self._sync_interval = min(2 * self._sync_interval, LONGEST_SYNC_SECONDS)
            self._next_sync = monotonic() + self._sync_interval
            self._syncing = self._services.spawn(self.stored.sync(), self.id)

    async def close(self) -> None:
        try:
            for job in self._jobs:
                await job.close()
        finally:
            await self.stored.save()

    async def _settle(self, visit: Visit, may_leave: bool) -> Verdict:
        await self.loaded()
        page = visit.page
        if self._teacher and self._teacher.unlearned:
            await self._teacher.search(visit)
        verdict = self.judge(page)
        for job in self._jobs:
            while job.concerns(page, verdict):
                current = self._round
                if current and (current.job is not job or current.hold.gathered.is_set()):
                    if not await current.hold.wait(visit.response, may_leave=may_leave):
                        status = Status.BROKEN if self.stored.wrapper else Status.UNLEARNED
                        return Verdict(status, page.url)
                    verdict = self.judge(page)
                    continue
                if current or job.is_due(page, verdict):
                    verdict = await self._join(current or self._start(job), visit)
                break
        return verdict

    def _start(self, job: Job) -> _Round:
        self._round = _Round(job, self._services.holding.open())
        self._services.spawn(self._run(self._round), self.id)
        return self._round

    async def _join(self, current: _Round, visit: Visit) -> Verdict:
        current.visits.append(visit)
        if current.job.has_enough(current.visits):
            current.hold.stop_gathering()
        await current.hold.wait(visit.response)
        return current.verdicts.get(visit.page) or self.judge(visit.page)

    async def _run(self, current: _Round) -> None:
        try:
            await current.hold.gathered.wait()
            current.verdicts = await current.job.run(current.visits)
        finally:
            self._round = None
            current.visits.clear()  # Scrapy counts a response as active until it is freed
            current.hold.finish()
            if current.hold.overdue.done():
                self._services.revisits.give_chance(self.id)
