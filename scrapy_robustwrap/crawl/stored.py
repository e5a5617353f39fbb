"""The wrapper and memory that a crawl works with, kept in step with the store."""

from __future__ import annotations

import asyncio
import logging
from contextlib import asynccontextmanager
from dataclasses import dataclass
from time import monotonic
from typing import TYPE_CHECKING

from scrapy_robustwrap.crawl import events
from scrapy_robustwrap.crawl.summary import command_for
from scrapy_robustwrap.healing import Memory, judge
from scrapy_robustwrap.store import Cause, Current, Evidence, Outcome, Sample, Store, samples_of

if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Mapping, Sequence

    from scrapy_robustwrap.crawl.journal import Journal
    from scrapy_robustwrap.crawl.services import Services
    from scrapy_robustwrap.healing import Verdict
    from scrapy_robustwrap.page import Page
    from scrapy_robustwrap.wrapper import Wrapper

SAVE_SECONDS = 30


@dataclass(frozen=True)
class _Offer:
    wrapper: Wrapper
    cause: Cause
    fingerprint: str | None
    evidence: Mapping[str, Evidence]
    samples: Sequence[Sample]
    propose: bool


class StoredWrapper:
    """``wrapper`` is None until one is loaded or learned.

    A stored version counts only if it has the given ``fingerprint`` (None takes any) or is
    pinned. Otherwise it is kept as ``outdated``, with its memory, until a new one is learned.
    """

    def __init__(self, services: Services, journal: Journal, fingerprint: str | None) -> None:
        self.id = journal.id
        self.wrapper: Wrapper | None = None
        self.outdated: Wrapper | None = None
        self.memory = Memory()
        self.current: Current | None = None
        self._services = services
        self._journal = journal
        self._wanted = fingerprint
        self._fingerprint = fingerprint  # of the wrapper in use
        self._proposals: set[int | None] = set()
        self._unsaved: _Offer | None = None
        self._replaces_memory = False
        self._next_save = 0.0
        self._lock = asyncio.Lock()

    @property
    def number(self) -> int | None:
        return self.current.version.number if self.current else None

    @property
    def is_pinned(self) -> bool:
        return bool(self.current and self.current.pinned)

    def judge(self, page: Page) -> Verdict:
        assert self.wrapper is not None
        return judge(self.wrapper, self.memory, page)

    @asynccontextmanager
    async def lease(self) -> AsyncIterator[None]:
        """Work on the latest version, alone in this crawl and among all workers."""
        async with self._lock, self._services.storage.lease(self.id):
            await self.refresh()
            yield

    async def sync(self) -> None:
        """Look for other versions, which is cheap, and now and then save, which is not."""
        async with self._lock:
            if self._unsaved or monotonic() >= self._next_save:
                self._next_save = monotonic() + SAVE_SECONDS
                await self.save()
            await self.refresh()

    async def refresh(self) -> None:
        """Take up what other workers and people have stored since the last look."""
        known = self.current

        def look(store: Store) -> tuple[Current, Memory] | None:
            if known and store.revision(self.id) == known.revision:
                return None
            current = store.current(self.id)
            return (current, store.memory(self.id)) if current else None

        found = await self._services.storage.ask(look)
        await self._services.storage.introduce(found_wrapper=found is not None)
        if found:
            self._take_up(*found)

    async def offer(
        self,
        wrapper: Wrapper,
        cause: Cause,
        evidence: Mapping[str, Evidence],
        pages: Sequence[Page],
        *,
        propose: bool = False,
    ) -> bool:
        """Within a ``lease``, store a new version. Return whether it is now the one in use."""
        before = self.wrapper or self.outdated
        samples = await self._services.think(samples_of, pages, before, wrapper)
        await self._save_memory()  # a rollback returns to the memory of this moment
        fingerprint = self._wanted if cause is Cause.LEARNED else self._fingerprint
        offer = _Offer(wrapper, cause, fingerprint, evidence, samples, propose)
        outcome = await self._add(offer)
        if outcome and outcome.version:
            if outcome.reason:
                self._go_on_with(outcome.current)
                self._announce_proposal(wrapper, outcome.version.number, outcome.reason)
                return False
            self._forget_outdated()
            self._go_on_with(outcome.current)
            return True
        if outcome and self._is_usable(outcome.current):  # another worker came first
            await self.refresh()
            return False
        if propose:
            self._announce_proposal(wrapper, None, "repairs are only proposed")
            return False
        # The store is down, or is kept by workers with other seeds: this crawl goes on alone.
        self._forget_outdated()
        self.wrapper, self._fingerprint = wrapper, fingerprint
        self._unsaved = None if outcome else offer
        return True

    async def save(self) -> None:
        """Store the memory, the health, and a version that the store was not there to take."""
        if self._unsaved and (outcome := await self._add(self._unsaved)):
            self._unsaved = None
            if not outcome.reason:
                self._go_on_with(outcome.current)
        await self._save_memory()
        health = self._journal.snapshot()
        await self._services.storage.ask(lambda store: store.save_health(self.id, health))

    @property
    def is_saved(self) -> bool:
        return self._unsaved is None

    async def _add(self, offer: _Offer) -> Outcome | None:
        parent = self.number
        return await self._services.storage.ask(
            lambda store: store.add_version(
                self.id,
                offer.wrapper,
                offer.cause,
                parent=parent,
                fingerprint=offer.fingerprint,
                evidence=offer.evidence,
                samples=offer.samples,
                propose=offer.propose,
            )
        )

    async def _save_memory(self) -> None:
        number = self.number
        if number is None or self.wrapper is None or self._unsaved:
            return
        memory, replace = self.memory.copy(), self._replaces_memory
        self._replaces_memory = False
        await self._services.storage.ask(
            lambda store: store.save_memory(self.id, memory, number, replace=replace)
        )

    def _is_usable(self, current: Current) -> bool:
        return current.pinned or self._wanted in {None, current.version.fingerprint}

    def _go_on_with(self, current: Current) -> None:
        version = current.version
        if version.wrapper != self.wrapper:  # jobs tell a change by the wrapper's identity
            self.wrapper = version.wrapper
        self._fingerprint = version.fingerprint
        self.current, self.outdated, self._unsaved = current, None, None
        self._journal.health.version = version.number

    def _forget_outdated(self) -> None:
        if self.outdated:  # its fields may have meant something else
            self.outdated, self.memory, self._replaces_memory = None, Memory(), True

    def _take_up(self, current: Current, memory: Memory) -> None:
        journal, version, previous = self._journal, current.version, self.wrapper
        if not self._is_usable(current):
            if previous is None:
                self.current, self.outdated, self.memory = current, version.wrapper, memory
            return
        # Numbers alone prove nothing: they start over when a store is emptied.
        if (version.number, version.wrapper) == (self.number, previous):
            self.current = current
            return
        ours = self.current.version if self.current else None
        is_rollback = ours and (version.time, version.number) < (ours.time, ours.number)
        if previous and not is_rollback:
            memory.merge(self.memory)
            taken = Evidence(f"version {version.number} was taken up from the store")
            waiting = sorted(journal.broken & journal.health.failed.keys())
            journal.note_mended(dict.fromkeys(waiting, taken))
        is_news = previous or journal.health.version != version.number  # else only reopened
        self.memory = memory
        self._go_on_with(current)
        if is_news:
            message = f"loaded version {version.number}"
            journal.announce(events.LOADED, message, wrapper=version.wrapper)
            self._services.revisits.give_chance(self.id)
            if self._wanted not in {None, version.fingerprint}:
                message = "that version is pinned, so what you have edited since is not learned"
                journal.log(logging.WARNING, message)

    def _announce_proposal(self, wrapper: Wrapper, number: int | None, reason: str) -> None:
        if number in self._proposals:
            return
        self._proposals.add(number)
        message = (
            f"version {number} is not used, since {reason}; "
            f"to use it, run: {command_for('approve', self.id)}"
            if number
            else f"a repair is not used, since {reason}, and the store did not take it"
        )
        self._journal.announce(events.PROPOSED, message, wrapper=wrapper, reason=reason)
