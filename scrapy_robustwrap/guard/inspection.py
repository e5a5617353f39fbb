"""One stream's output for one page, held against what the callback used to give."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, Any

from scrapy_robustwrap.guard.gate import PAGES_IN_A_ROW
from scrapy_robustwrap.guard.habits import record_of
from scrapy_robustwrap.guard.marks import CITED, design_of, place_of_list
from scrapy_robustwrap.guard.pairing import Pairing
from scrapy_robustwrap.guard.rows import parts_of
from scrapy_robustwrap.guard.stream import LOOK_STRIDE
from scrapy_robustwrap.guard.studying import seed_digest
from scrapy_robustwrap.healing import Status
from scrapy_robustwrap.healing.verdict import CHANGED, CONSTANT, DISPUTED, GONE, MISFIT
from scrapy_robustwrap.matching import Finder

if TYPE_CHECKING:
    from scrapy_robustwrap.guard.marks import Design
    from scrapy_robustwrap.guard.rows import Row
    from scrapy_robustwrap.guard.sight import Sight
    from scrapy_robustwrap.guard.stream import Stream
    from scrapy_robustwrap.healing import Verdict
    from scrapy_robustwrap.wrapper import Record, Wrapper

_MUCH_CHANGE = 0.1  # of a design's marks
_RARE_REPEAT = 0.05
_ROUTINE_STRIDE = 64  # pages
_PROFILE_STRIDE = 8


@dataclass
class Entry:
    """One output of the callback."""

    row: Row
    theirs: Record
    recalled: Record
    symptoms: dict[str, str] = field(default_factory=dict)  # by field
    partner: int | None = None  # among the wrapper's records
    place: int | None = None  # among the held outputs; None if it has gone on


class Inspection:
    """It checks every output cheaply, and runs the wrapper only if there is a reason to look."""

    def __init__(self, stream: Stream, wrapper: Wrapper, sight: Sight, *, in_break: bool) -> None:
        self.stream, self.wrapper, self.sight = stream, wrapper, sight
        self.guarded = stream.guarded
        self.memory = stream.keeper.stored.memory
        self.entries: list[Entry] = []
        self.verdict: Verdict | None = None
        self._in_break = in_break
        self._wants_look = in_break
        self.reasons = {"profiles"}  # for spending time on the page
        self._checks_profiles = in_break or stream.wants_look("profiles", _PROFILE_STRIDE)

    @cached_property
    def pairing(self) -> Pairing:
        """An empty one, until there is a verdict to compare with."""
        return Pairing(self.wrapper, self.stream.habits, self.sight.page, [])

    def add(self, row: Row) -> Entry:
        wrapper = self.wrapper
        theirs = record_of(row, wrapper.fields, self.sight.page)
        entry = Entry(row, theirs, self.recall(theirs))
        entry.symptoms = {name: why for name in self.guarded if (why := self._symptom(entry, name))}
        for name, why in entry.symptoms.items():
            self._consider(name + why)
        if self.stream.habits.has_news(row, wrapper):
            self._consider("new field")
        self._consider("routine", _ROUTINE_STRIDE)
        self.entries.append(entry)
        if self.verdict:
            entry.partner = self.pairing.take(theirs)
        return entry

    def finish(self) -> None:
        """Note that the callback is done. An unusual number of records may be a skip."""
        self._consider(f"{len(self.entries)} records", inf if self.entries else LOOK_STRIDE)

    def compare_with(self, verdict: Verdict) -> None:
        self.verdict = verdict
        self.wrapper = self.stream.wrapper or self.wrapper  # it may have been repaired
        self.pairing = Pairing(self.wrapper, self.stream.habits, self.sight.page, verdict.records)
        for entry in self.entries:
            entry.partner = self.pairing.take(entry.theirs)

    def ours(self, entry: Entry) -> Record:
        return {} if entry.partner is None else self.pairing.ours[entry.partner]

    def recall(self, record: Record) -> Record:
        if not self.wrapper.many:
            return self.memory.at(self.sight.url) or {}
        key, profile = self.wrapper.key, self.memory.profile(self.wrapper.key)
        is_known = key in record and profile and profile.variety > 0.9
        return (is_known and self.memory.with_key(record[key])) or {}

    def shows_remembered(self) -> bool:
        """Whether the page still shows a record that the callback once gave for it."""
        key = self.wrapper.key
        value = (self.memory.at(self.sight.url) or {}).get(key)
        kind = self.wrapper.fields[key].kind
        return bool(value) and Finder.of(self.sight.page).may_show(parts_of(value)[0], kind)

    def has_failed_unguarded(self) -> bool:
        """Whether the callback has lost a changed page, with no field tested enough to step in."""
        if self.guarded or self.verdict is None or any(entry.theirs for entry in self.entries):
            return False
        return self.has_changed(self.wrapper.key) and self.shows_remembered()

    def trouble_with(self, entry: Entry) -> set[str]:
        """Return the fields that look wrong, if the page has changed where they were."""
        if self.verdict is None:
            return set()
        ours, theirs, verdict = self.ours(entry), entry.theirs, self.verdict
        trouble = set()
        for name in self.guarded:
            symptom = entry.symptoms.get(name)
            if name not in ours:
                is_odd = bool(symptom) or (name in theirs and name in self.stream.habits.broken)
                is_odd |= verdict.doubts.get(name) == DISPUTED and self._design is not None
            elif self.pairing.agree(name, ours[name], theirs.get(name)):
                is_odd = verdict.suspect and symptom in (MISFIT, CONSTANT)  # both may be wrong
            else:
                is_odd = True
            if is_odd and self.has_changed(name, is_shown=name in ours):
                trouble.add(name)
        return trouble

    def trouble(self) -> set[str]:
        """Return the troubled fields of the whole page. The key stands for missing records."""
        if self.verdict is None or not self.guarded:
            return set()
        trouble = set().union(*map(self.trouble_with, self.entries))
        key, shown = self.wrapper.key, set[str]().union(*self.pairing.omitted)
        if self.sight.error:
            needed = (n for n in self.guarded if n in shown or self.stream.habits.is_usual(n))
            trouble.update(n for n in needed if self.has_changed(n, is_shown=n in shown))
        elif (shown or self._is_short) and self.has_changed(key, is_shown=bool(shown)):
            trouble.update([key] if self._have_records_moved() else [])
        return trouble

    def has_changed(self, name: str, *, is_shown: bool = False) -> bool:
        """Whether the page is unlike those on which the callback gave the field."""
        is_new = self._in_break or self.sight.has_new_marks
        if self._design is None:
            return is_new or self._is_remembered
        if name not in self._design.further:
            return is_new
        lost = self._lost(name)
        return bool(lost) and (is_new or (is_shown and _is_cited(lost)))

    async def is_break(self, trouble: set[str]) -> bool:
        """Whether the site has changed, and this is not merely an odd page."""
        assert self.verdict is not None
        habits, is_foreign = self.stream.habits, self._design is None
        has_failed = bool(self.entries or self.sight.error or self._is_remembered)
        is_junk = self.verdict.status is Status.JUNK
        if not is_junk and (trouble & habits.broken or (is_foreign and has_failed)):
            return True
        run: float = PAGES_IN_A_ROW
        if not (has_failed or self.verdict.records) and habits.has_other_pages:
            run = inf
        elif is_foreign and not is_junk:
            run = 1  # it may be the only page that leads on
        return await self.stream.gate.is_lasting(trouble, self.sight.response, run)

    def accept(self) -> bool:
        """Take the callback's output as right. Return whether the wrapper has more to learn."""
        stream, habits, sight = self.stream, self.stream.habits, self.sight
        records = [entry.theirs for entry in self.entries]
        if records and not any(records) and not self.pairing.ours:
            return False
        if records:
            stream.remember(sight.url, records)
            stream.gate.note_working(set().union(*records))
        if self.verdict is None:
            return False
        skipped = self.pairing.omitted
        if records or skipped:
            stream.note_skipping(skipped)
        habits.has_other_pages |= not (records or skipped)
        has_faults = any(habits.has_news(entry.row, self.wrapper) for entry in self.entries)
        carried = list(filter(habits.is_carried, habits.fields))
        stream.note_rows([(entry.row, sight.context) for entry in self.entries])
        has_faults |= not all(map(habits.is_carried, carried))
        for entry in self.entries:
            scores = self.pairing.score(entry.theirs, self.ours(entry))
            has_faults |= not all(score.right for score in scores.values())
            if seed_digest(sight.page, entry.theirs, self.wrapper.key) not in habits.seeds:
                stream.note_scores(scores)
        return has_faults

    def _consider(self, reason: str, stride: float = LOOK_STRIDE) -> None:
        if reason not in self.reasons:
            self.reasons.add(reason)
            self._wants_look |= self.stream.wants_look(reason, stride)
        if self.verdict is None and (self._wants_look or self.sight.error):
            self.compare_with(self.stream.keeper.judge(self.sight.page))

    def _symptom(self, entry: Entry, name: str) -> str:
        value: Any = entry.theirs.get(name)
        if value is None:
            return GONE if name in entry.recalled or self.stream.habits.is_usual(name) else ""
        if name in entry.recalled and self.pairing.agree(name, value, entry.recalled[name]):
            return ""
        is_worthwhile = self._checks_profiles or name in entry.recalled
        profile = self.memory.profile(name) if is_worthwhile else None
        if profile and profile.misfits([value]):
            return MISFIT
        if name in entry.recalled or not profile:
            return CHANGED if name in entry.recalled else ""
        before = [one.theirs for one in self.entries[-2:]] or self.memory.latest[-2:]
        is_repeated = len(before) > 1 and all(record.get(name) == value for record in before)
        return CONSTANT if is_repeated and profile.repeat_chance < _RARE_REPEAT else ""

    def _have_records_moved(self) -> bool:
        """To yield nothing is also what a filter does, so a change elsewhere is no evidence."""
        assert self.verdict is not None
        design, key = self._design, self.wrapper.key
        if key in self.stream.habits.broken:
            return True
        if self._is_silence_usual and not self._is_remembered:
            return self.sight.is_redesigned
        if design is None:
            return True
        if self.verdict.suspect and not self.verdict.records and self._is_remembered:
            return True  # no filter would keep them from the wrapper too
        if (
            self.pairing.omitted
            and place_of_list(self.wrapper, self.sight.page) not in design.places
        ):
            return True
        lost = self._lost(key)
        return _is_cited(lost) or len(lost) > _MUCH_CHANGE * len(design.common)

    def _lost(self, name: str) -> frozenset[str]:
        return self._design.marks_with(name) - self.sight.marks if self._design else frozenset()

    @property
    def _is_silence_usual(self) -> bool:
        """Whether the callback is known to pass over pages or records like these."""
        habits = self.stream.habits
        usual = {name for name in self.guarded if habits.is_usual(name)}
        is_whole = any(usual <= record.keys() for record in self.pairing.omitted)
        skips = habits.skips.get(self.stream.post.arguments, True)
        return skips or (habits.has_other_pages and not is_whole)

    @property
    def _is_short(self) -> bool:
        """Whether records are lacking, on a page that the wrapper cannot read either."""
        assert self.verdict is not None
        if not self.entries or self.verdict.records:
            return not self.entries
        return 2 * len(self.entries) < sum(
            url == self.sight.url for url, _ in self.memory.records()
        )

    @cached_property
    def _design(self) -> Design | None:
        return design_of(self.sight.page, self.stream.habits.designs)

    @cached_property
    def _is_remembered(self) -> bool:
        return self.memory.at(self.sight.url) is not None


def _is_cited(marks: frozenset[str]) -> bool:
    return any(mark.startswith(CITED) for mark in marks)
