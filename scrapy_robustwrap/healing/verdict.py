"""The verdict on a page, from cheap evidence. A healthy page costs no index and no second pass."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from scrapy_robustwrap.errors import LimitError
from scrapy_robustwrap.healing.frame import Frame
from scrapy_robustwrap.healing.memory import Counts, Memory
from scrapy_robustwrap.healing.status import Status, Verdict
from scrapy_robustwrap.matching import fold
from scrapy_robustwrap.matching.likeness import closeness
from scrapy_robustwrap.page import Page
from scrapy_robustwrap.wrapper import Reading, Record, Wrapper, read_page
from scrapy_robustwrap.wrapper.locating import compiled
from scrapy_robustwrap.wrapper.model import MOST_LAYOUTS

GONE = "it is missing where it used to be"
UNREAD = "it was not found in this design"
DISPUTED = "its locators disagree"
MISFIT = "its values do not look as they used to"
CONSTANT = "it has the same value on every record"
SWAPPED = "it holds the remembered value of another field"
CHANGED = "its value is not the remembered one"
UNCONFIRMED = "the template has changed, and only one locator still finds it"

UNLIKELY = 0.002
_DROPPED_AFTER = 100  # pages
_LITTLE_TEXT = 80
_RECORDS_RECALLED = 8
_FEW_RECORDS = 10
_FAR = 0.4
_LINKS = compiled("//@href")


def judge(wrapper: Wrapper, memory: Memory, page: Page) -> Verdict:
    try:
        examination = Examination(wrapper, memory, page)
        if not examination.is_hollow:
            memory.note_arrival(page.url, examination.records)
        return examination.verdict()
    except LimitError as error:
        return Verdict(Status.REFUSED, page.url, cause=str(error))


class Examination:
    """The evidence on one page.

    A *doubt* withholds a field. A *hunch* only asks for a repair to have a look. ``gone`` says
    whether a field is gone, where the other pages in hand settle that.
    """

    def __init__(
        self, wrapper: Wrapper, memory: Memory, page: Page, gone: Mapping[str, bool] | None = None
    ) -> None:
        self.wrapper, self.memory, self.page, self.gone = wrapper, memory, page, gone or {}
        self.reading: Reading = read_page(wrapper, page)
        self.records = self.reading.records
        self.frame = Frame(page, self.reading.layout)
        self.doubts: dict[str, str] = {}
        self.hunches: dict[str, str] = {}
        self.missing: list[str] = []
        self.expected = 0
        if self.records:
            for name in wrapper.fields:
                self._examine(name)
            self._recall()
        self.doubts |= dict.fromkeys(self.reading.disputed, DISPUTED)

    def _examine(self, name: str) -> None:
        values = [record[name] for record in self.records if name in record]
        counts, profile = self.memory.counts.get(name), self.memory.profile(name)
        if not self.reading.layout.has(name):
            if any(layout.has(name) for layout in self.wrapper.layouts):
                self.doubts[name] = UNREAD
            return
        is_expected = counts is None or counts.presence >= 0.7
        self.expected += is_expected
        if not values:
            self.missing += [name] * is_expected
            if counts and counts.present:
                self._examine_absence(name, counts)
        elif profile:
            is_confirmed = name in self.reading.confirmed
            if profile.misfits(values):
                (self.hunches if is_confirmed else self.doubts)[name] = MISFIT
            elif profile.repeat_chance < 0.3 and values[0] == values[-1]:
                self._examine_repeats(name, values, profile.repeat_chance)

    def _examine_absence(self, name: str, counts: Counts) -> None:
        if len(self.recalled) == len(self.records) and all(name not in o for _, o in self.recalled):
            return
        more = len(self.records) + self.memory.further_absences(name, self.page.url)
        chance = counts.chance_of_absence(more)
        is_gone = chance < UNLIKELY and counts.absent_run + more > 2
        if is_gone:  # sites sort their records, so an unchanged template needs a longer run
            signs = (not counts.gaps) + self.frame.is_altered + self.frame.is_restyled
            is_gone = signs > 1 or chance < UNLIKELY ** (1.7 if signs else 3)
        if self.gone.get(name, is_gone):
            self.doubts[name] = GONE
        elif counts.present == counts.seen and (
            counts.seen > _FEW_RECORDS or self.frame.is_altered
        ):
            self.hunches[name] = GONE

    def _examine_repeats(self, name: str, values: list[object], chance: float) -> None:
        if values.count(values[0]) < len(values):
            return
        run, key = len(values), self.records[0].get(self.wrapper.key)
        for earlier in reversed(self.memory.latest if not self.wrapper.many else ()):
            if earlier.get(name) != values[0] or earlier.get(self.wrapper.key) == key != values[0]:
                break
            run += 1
        if run > 1 and chance ** (run - 1) < UNLIKELY:
            self.hunches[name] = CONSTANT

    @cached_property
    def recalled(self) -> list[tuple[Record, Record]]:
        """Records of the page, each with the remembered record of its key or URL."""
        memory, key = self.memory, self.wrapper.key
        if not self.wrapper.many:
            old = memory.at(self.page.url)
            profile = memory.profile(key)
            if not old and profile and profile.variety > 0.9:
                old = memory.with_key(self.records[0].get(key))
                # At another URL, a record with nothing else in common only shares its title.
                if old and sum(self.records[0].get(name) == old[name] for name in old) < 3:
                    old = old if self.frame.is_altered else None
            return [(self.records[0], old)] if old else []
        pairs = (
            (record, memory.with_key(record[key])) for record in self.records[:_RECORDS_RECALLED]
        )
        return [(record, old) for record, old in pairs if old]

    def _recall(self) -> None:
        changed = [(new, old) for new, old in self.recalled if new != old]
        if 2 * len(changed) <= len(self.recalled):
            return
        for name in self.wrapper.fields.keys() - self.doubts.keys():
            known = sum(name in old for _, old in self.recalled)
            pairs = [
                (new, old) for new, old in changed if name in old and new.get(name) != old[name]
            ]
            if 2 * len(pairs) <= known:
                continue
            if 2 * sum(_is_swapped(name, new, old) for new, old in pairs) > len(pairs):
                self.hunches[name] = SWAPPED
            elif name not in pairs[0][0] and self._is_optional(name) and not self.frame.is_renewed:
                if self._shows(pairs[0][1][name]):
                    self.hunches.setdefault(name, GONE)
            elif (
                name not in self.reading.confirmed
                or not self.frame.is_familiar
                or _is_far(name, pairs)
            ):
                self.hunches.setdefault(name, CHANGED if name in pairs[0][0] else GONE)

    def _shows(self, value: object) -> bool:
        return isinstance(value, str) and len(value) > 2 and fold(value) in self.frame.text

    @property
    def abroad(self) -> set[str]:
        """The fields whose conventions are yet to be learned for the page's host and language."""
        layouts = self.wrapper.layouts
        if len(layouts) >= MOST_LAYOUTS or any(one.locale == self.page.locale for one in layouts):
            return set()
        return {name for name, field in self.wrapper.fields.items() if field.has_conventions}

    def _is_optional(self, name: str) -> bool:
        return name in self.memory.counts and self.memory.counts[name].gaps > 0

    @cached_property
    def is_hollow(self) -> bool:
        """Whether what was read is the remains of a page, and no record."""
        if not self.records:
            return True
        if self.wrapper.many:
            is_thin = self.missing or not (self.reading.confirmed or len(self.records) > 2)
            return bool(is_thin) and not self.frame.is_familiar
        key, lacking = self.wrapper.key, len(self.missing)
        if not lacking and key in self.reading.confirmed and key not in self.reading.silent:
            return False
        if not self.frame.is_familiar and (lacking or not self.reading.confirmed):
            return 2 * lacking >= self.expected or key not in self.reading.confirmed
        if self.recalled and (lacking or self.reading.silent):
            new, old = self.recalled[0]
            kept = sum(new.get(name) == old[name] for name in old)
            if 2 * kept <= len(old) and new.get(key) != old.get(key):
                return True
        if key in self.missing and 2 * lacking > self.expected:
            return True
        is_thin = 2 * lacking >= self.expected or key in self.reading.silent or key in self.missing
        return is_thin and bool(self.frame.cause)

    def verdict(self, settled: bool = False) -> Verdict:
        """``settled``: a repair has had its look, so hunches are dismissed."""
        if self.is_hollow:
            return self._hollow_verdict(settled)
        reading, doubts = self.reading, dict(self.doubts)
        is_shaken = doubts or self.hunches or not reading.is_clean
        is_foreign = bool(is_shaken) and not self.frame.is_familiar
        is_restyled = (
            self.memory.is_due_for_a_look and len(self.memory) > 0 and self.frame.is_restyled
        )
        if is_foreign:
            shown = {name for record in self.records for name in record}
            doubts = dict.fromkeys(shown - reading.confirmed, UNCONFIRMED) | doubts
            doubts = dict.fromkeys(self.missing, GONE) | doubts
        unconfirmed = self.hunches.keys() - reading.confirmed
        doubts |= {name: SWAPPED for name in unconfirmed if self.hunches[name] == SWAPPED}
        records, withheld = self.records, sum(reading.disputed.values())
        if barred := {name for name, reason in doubts.items() if reason != DISPUTED}:
            withheld += len(records) * len(barred)
            records = [{n: v for n, v in record.items() if n not in barred} for record in records]
            is_keyless = self.wrapper.many and self.wrapper.key in barred
            records = [record for record in records if record and not is_keyless]
        worth_trying = any(not self._is_dropped(name) for name in doubts)
        return Verdict(
            (Status.PARTIAL if doubts else Status.OK) if records else Status.BROKEN,
            self.page.url,
            records,
            doubts,
            withheld,
            suspect=not settled and bool(worth_trying or self.hunches or is_foreign or is_restyled),
            worn=not settled and bool((reading.shaky and self.frame.is_altered) or self.abroad),
            key=self.wrapper.key,
        )

    def _is_dropped(self, name: str) -> bool:
        counts = self.memory.counts.get(name)
        return counts is not None and counts.withheld_run > _DROPPED_AFTER

    def _hollow_verdict(self, settled: bool) -> Verdict:
        wrapper, page = self.wrapper, self.page
        text, shows_known = self.frame.text, self._shows_known()
        cause = self.frame.cause
        is_empty = self.frame.is_gutted and (wrapper.many or len(wrapper.fields) == 1)
        is_empty &= not self.frame.is_full and not (
            self.records or self.reading.strays or self.doubts or shows_known
        )
        if is_empty and not (cause and "found" not in cause):
            is_odd = self.frame.is_altered or self.frame.has_record_markup
            return Verdict(Status.EMPTY, page.url, suspect=is_odd and not settled)
        if not cause and (
            len(text) < _LITTLE_TEXT or (self.frame.is_gutted and not self.frame.is_full)
        ):
            cause = "a half-rendered page"
        if cause and not shows_known:
            return Verdict(Status.JUNK, page.url, suspect=not settled, cause=cause)
        doubts = dict.fromkeys(wrapper.fields, GONE) | self.doubts
        withheld = sum(map(len, self.records + self.reading.strays))
        return Verdict(Status.BROKEN, page.url, [], doubts, withheld, suspect=not settled)

    def _shows_known(self) -> bool:
        """Whether the page still shows what is remembered of it."""
        here = [record for url, record in self.memory.records() if url == self.page.url]
        values = [one[0] if isinstance(one, list) else one for r in here[:20] for one in r.values()]
        texts = [one for one in values if isinstance(one, str)]
        if words := [fold(one) for one in texts if "://" not in one]:
            return sum(one in self.frame.text for one in words) > 0.6 * len(words)
        links = set(map(self.page.absolute, _LINKS(self.page.root))) if texts else set()
        return sum(one in links for one in texts) > 0.6 * len(texts)


def _is_far(name: str, pairs: list[tuple[Record, Record]]) -> bool:
    """Whether the values have jumped, as opposed to moved."""
    far = sum(name in new and closeness(new[name], old[name]) < _FAR for new, old in pairs)
    return 2 * far > len(pairs)


def _is_swapped(name: str, new: Record, old: Record) -> bool:
    return name in new and any(
        new[name] == old[other] != new.get(other) for other in old if other != name
    )
