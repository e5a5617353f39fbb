"""One kind of output of one callback on one domain: its wrapper, and what else we know of it."""

from __future__ import annotations

import logging
from collections import Counter, deque
from typing import TYPE_CHECKING

import msgspec

from scrapy_robustwrap.crawl import events
from scrapy_robustwrap.crawl.backoff import BackOff
from scrapy_robustwrap.crawl.locations import domain_of
from scrapy_robustwrap.errors import StoreError
from scrapy_robustwrap.guard.advice import Advice, shown
from scrapy_robustwrap.guard.gate import Gate
from scrapy_robustwrap.guard.habits import MAX_DOMAINS, Habits, Score, is_same_page, record_of
from scrapy_robustwrap.guard.rows import LINKS
from scrapy_robustwrap.guard.studying import Study
from scrapy_robustwrap.guard.witnesses import witnesses_of
from scrapy_robustwrap.healing import Status, Verdict
from scrapy_robustwrap.healing.memory import MOST_RECORDS
from scrapy_robustwrap.store import Cause, Evidence, Store, WrapperId

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

    from scrapy_robustwrap.crawl.keeper import Keeper
    from scrapy_robustwrap.guard.context import Context
    from scrapy_robustwrap.guard.post import Post
    from scrapy_robustwrap.guard.rows import Row
    from scrapy_robustwrap.guard.studying import Sample, Trial
    from scrapy_robustwrap.wrapper import Record, Wrapper

FREE_LOOKS = 12
LOOK_STRIDE = 10
PAGES_PASSED = 100
_MEMORY_STRIDE = 9


class Stream:
    keeper: Keeper  # from the first ``open`` on

    def __init__(self, post: Post, domain: str, kind: str) -> None:
        self.id = WrapperId(domain, post.spider.name, f"{post.name}.{kind}")
        self.post = post
        self.kind = kind
        self.is_links = kind.startswith(LINKS)
        self.habits = Habits(post.source.fingerprint)
        self.gate = Gate(post.services)
        self.advice = Advice()
        self.is_open = False
        self.has_filled = False  # a value or a whole output, in this crawl
        self.passed: deque[str] = deque(maxlen=PAGES_PASSED)  # during a break
        self.troubled: set[str] = set()  # fields, in this crawl
        # By field: how much more often the callback was contradicted than confirmed.
        self.discord: Counter[str] = Counter()
        self._looks: Counter[str] = Counter()
        self._told: set[str] = set()
        self._guarded: tuple[Wrapper | None, list[str]] = None, []

    @property
    def wrapper(self) -> Wrapper | None:
        return self.keeper.stored.wrapper if self.is_open else None

    @property
    def guarded(self) -> list[str]:
        wrapper = self.wrapper
        if wrapper and wrapper is not self._guarded[0]:
            self._guarded = wrapper, self.habits.guarded(wrapper)
        return self._guarded[1]

    async def open(self) -> None:
        """Call it for every page, since an idle keeper may have been closed."""
        keepers, fingerprint = self.post.keepers, self.post.source.fingerprint
        self.keeper = keepers.find(self.id) or await keepers.open(self.id, fingerprint)
        await self.keeper.loaded()
        if self.is_open:
            return
        stored = await self.post.services.storage.ask(self._read)
        if stored and stored.fingerprint == fingerprint:
            self.habits = stored
        elif stored:
            self.tell("edit", f"{self.post.name} was edited, so it is learned again", logging.INFO)
            self.habits.witnesses = witnesses_of(stored, self.keeper.stored)
        self.is_open = True

    async def save(self) -> None:
        if not self.is_open:
            return
        habits = self.habits
        self.keeper.journal.health.unguarded = self._unguarded()
        if self.keeper.stored.outdated:
            return  # its notes stay with it, in case the edit is undone
        plain = msgspec.json.decode(msgspec.json.encode(habits))

        def write(store: Store) -> None:
            other = self._read(store)
            if other and other.fingerprint == habits.fingerprint:  # another worker may have seen it
                plain["skips"] |= {arguments: True for arguments, did in other.skips.items() if did}
            store.save_guard_state(self.id, plain)

        await self.post.services.storage.ask(write)

    def wants_look(self, reason: str, stride: float = LOOK_STRIDE) -> bool:
        """Whether to spend time on a page. A reason that keeps proving idle is only sampled."""
        self._looks[reason] += 1
        return self._looks[reason] <= FREE_LOOKS or not self._looks[reason] % stride

    def look_again(self, reasons: Iterable[str]) -> None:
        for reason in reasons:
            del self._looks[reason]

    def note_break(self, fields: set[str]) -> None:
        self.troubled |= fields
        if self.advice.is_ripe:
            self.give_advice()
        if not fields <= self.habits.broken:
            self.habits.broken |= fields
            self.post.services.spawn(self.save(), self.id)

    def note_skipping(self, omitted: Sequence[Record], *, has_stopped: bool = False) -> None:
        skipped = has_stopped or bool(omitted)
        if skipped and not self.habits.skips.get(self.post.arguments):
            self.habits.left_out = shown(omitted[0]) if omitted else "the rest, by CloseSpider"
            message = (
                f"{self.post.name} leaves out some of these ({self.habits.left_out}), "
                "which may be on purpose, so none will ever be added"
            )
            self.tell("skips", message, logging.INFO)
        self.habits.note_skipping(self.post.arguments, skipped=skipped)

    def note_rows(self, rows: Sequence[tuple[Row, Context]]) -> None:
        for row, context in rows:
            self.habits.meet(row, context)
            self.post.classes |= {self.habits.classes[p]: cls for p, cls in row.classes.items()}
            if self.is_links and is_same_page(row.values["url"], context["response.url"]):
                self.habits.follows_own_page = True
            if self.is_links and len(self.habits.domains) < MAX_DOMAINS:
                self.habits.domains.add(domain_of(row.values["url"]))
        for row, context in rows:
            self.habits.check_origins(row, context)

    def note_scores(self, scores: Mapping[str, Score]) -> None:
        for name, score in scores.items():
            self.habits.scores.setdefault(name, Score()).add(score)
        self._guarded = None, []

    def remember(self, url: str, records: list[Record], *, is_counted: bool = False) -> None:
        """Take in the callback's own records of a sound page."""
        assert self.wrapper is not None
        key = self.wrapper.key
        kept = [record for record in records if key in record or not self.wrapper.many]
        verdict = Verdict(Status.OK, url, [record for record in kept if record], key=key)
        is_early = self.keeper.journal.health.records < MOST_RECORDS
        if is_early or is_counted or self.wants_look("memory", _MEMORY_STRIDE):
            self.keeper.stored.memory.observe(verdict)
        if verdict.records and not is_counted:
            self.keeper.journal.count(verdict)
        self.keeper.keep_in_step()

    def give_advice(self) -> None:
        if lines := self.advice.take():
            mode = self.post.services.options.repair.value
            meanwhile = f"Its output is left as it is, since repair is {mode!r}."
            if self.has_filled:
                meanwhile = "Until then, we fill in what we can."
            elif self.post.may_change:
                meanwhile = "Nothing has been filled in."
            start = f"the site has changed: mend {self.post.name}. {meanwhile}"
            self.keeper.journal.log(logging.WARNING, "\n    ".join([start, *lines]))

    def tell(self, topic: str, message: str, level: int = logging.WARNING) -> None:
        """Log a topic's first message of the crawl, and its others only for debugging."""
        self.keeper.journal.log(logging.DEBUG if topic in self._told else level, message)
        self._told.add(topic)

    async def study(self, samples: Sequence[Sample]) -> None:
        """Learn from the samples, or learn again if the wrapper does badly on them."""
        await self.open()
        self.habits.lessons.fail()
        self.note_rows([(row, sample.context) for sample in samples for row in sample.rows])
        self.habits.note_studied(row for sample in samples for row in sample.rows)
        stored = self.keeper.stored
        async with stored.lease():
            study = Study(samples, self.habits, is_links=self.is_links)
            work = study.try_only if stored.is_pinned else study.best
            trial = await self.post.services.think(work, stored.wrapper)
            if trial is None or (trial.learning and not await self._adopt(trial, samples)):
                return
        self.note_scores(trial.scores)
        self.note_skipping(trial.skipped)
        furniture = {str(value) for record in trial.furniture for value in record.values()}
        self.habits.furniture = furniture or self.habits.furniture
        self.habits.has_other_pages |= not all(sample.rows for sample in samples)

    async def _adopt(self, trial: Trial, samples: Sequence[Sample]) -> bool:
        assert trial.learning is not None
        wrapper, habits, stored = trial.wrapper, self.habits, self.keeper.stored
        findings, pages = trial.learning.findings, [one.page for one in samples if one.rows]
        evidence = {n: Evidence(one.where) for n, one in findings.items() if n in wrapper.fields}
        is_first = stored.wrapper is None
        if not await stored.offer(wrapper, Cause.LEARNED, evidence, pages):
            return False
        habits.seeds, habits.lessons = trial.seeds, BackOff(failures=1)
        habits.scores = {n: old for n, old in habits.scores.items() if n not in findings}
        for page, rows, _ in samples:
            records = [record_of(row, wrapper.fields, page) for row in rows]
            self.remember(page.url, records, is_counted=not is_first)
        self.keeper.journal.announce(
            events.LEARNED,
            f"learned {', '.join(wrapper.fields)} by watching {len(pages)} page(s)",
            wrapper=wrapper,
            learning=trial.learning,
            pages=pages,
        )
        return True

    def _read(self, store: Store) -> Habits | None:
        try:
            state = store.guard_state(self.id)
            return msgspec.convert(state, Habits) if state else None
        except msgspec.ValidationError as error:
            raise StoreError(f"the guard's notes on {self.id} cannot be read: {error}") from None

    def _unguarded(self) -> dict[str, str]:
        reasons = {}
        for name, habit in self.habits.fields.items():
            score = self.habits.scores.get(name)
            if name in self.guarded or (habit.origins and self.wrapper):
                continue
            if habit.origins:
                reasons[name] = f"it only passes on {habit.origins[0]}"
            elif not habit.given:
                reasons[name] = "the callback has never given it a value"
            elif score and (total := score.right + score.wrong + score.missed):
                reasons[name] = f"we reproduced only {score.right} of its {total} values"
            elif self.wrapper and name in self.wrapper.fields:
                reasons[name] = (
                    "it has not yet been tested on a record that it was not learned from"
                )
            else:
                reasons[name] = "we cannot read its values off the pages; it may be computed"
        return reasons
