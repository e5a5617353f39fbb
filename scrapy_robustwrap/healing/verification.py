"""Checking a repaired field on every page in hand before it is used."""

from __future__ import annotations

import re
from typing import Any

from msgspec import Struct

from scrapy_robustwrap.healing.recognition import Batch
from scrapy_robustwrap.healing.verdict import CHANGED, UNLIKELY
from scrapy_robustwrap.learning.judging import LEAST_MATCH, match
from scrapy_robustwrap.learning.places import hits_of
from scrapy_robustwrap.learning.scope import listed
from scrapy_robustwrap.page import Page
from scrapy_robustwrap.wrapper import Layout, Record, read_layout

SURVIVOR, REMEMBERED, GUESSED = 1, 2, 4
_FORMER_PRICE = re.compile(
    r"(?<![a-z])(?:del|s|old|was|former|previous|regular|strike|before|original|list|rrp|msrp)"
    r"(?![a-z])",
    re.IGNORECASE,
).search


class Mend(Struct, frozen=True):
    """On which rung of the ladder a field was repaired, and on what evidence."""

    rung: int
    evidence: str = ""


def is_constant(batch: Batch, name: str, values: list[Any]) -> bool:
    """Whether a field that used to vary has one value, too often for chance."""
    profile = batch.memory.profile(name)
    chance = profile.repeat_chance if profile else 0.2 if name == batch.wrapper.key else 1
    is_one = values.count(values[0]) == len(values)
    return is_one and chance < 0.5 and chance ** (len(values) - 1) < UNLIKELY


class Verification:
    def __init__(self, batch: Batch, layout: Layout) -> None:
        self.batch, self.layout = batch, layout
        self.readings = {p: read_layout(batch.wrapper, layout, p).records for p in batch.pages}

    def check(self, name: str, mend: Mend) -> Mend | None:
        """The mend with its evidence, or ``None`` if the field fails."""
        batch, readings = self.batch, self.readings.values()
        values = [record[name] for records in readings for record in records if name in record]
        profile, counts = batch.memory.profile(name), batch.memory.counts.get(name)
        if not values or is_constant(batch, name, values):
            return None
        pages = sum(any(name in record for record in records) for records in readings)
        if len(readings) > 2 > pages and (counts is None or counts.presence > 0.6):
            return None
        if mend.rung == GUESSED:  # it was chosen by its profile, so only known values can refute it
            return None if self._drops_known_items(name) else mend
        misfits = profile is not None and profile.misfits(values)
        right, compared = self._reproduced(name, self.readings)
        if mend.rung == SURVIVOR:
            is_refuted = compared > 1 and not right and name in batch.doubted
            return None if is_refuted or misfits else mend
        # Most prices may have changed; a few unchanged ones in one place are still no chance.
        is_telling = right > 2 and profile is not None and profile.repeat_chance < 0.1
        if not right or (2 * right < compared and not is_telling):
            return None
        if (misfits and 2 * right < len(values)) or self._follows_old_price(name):
            return None
        if right == 1 and self._is_unshaken(name) and name not in batch.doubted:
            return None  # one old value elsewhere on its page is no sign of a change
        found = f"{right} of {compared} remembered values found"
        return Mend(REMEMBERED, f"{found}, on {pages} of {len(readings)} pages")

    def is_no_better(self, name: str) -> bool:
        """Whether old locators that still work read the known values as well as the new."""
        if name in self.batch.doubted:
            return False
        before = {page: exam.records for page, exam in self.batch.exams.items()}
        return self._reproduced(name, before)[0] >= self._reproduced(name, self.readings)[0] > 0

    def _reproduced(self, name: str, readings: dict[Page, list[Record]]) -> tuple[int, int]:
        """How many of how many known values were read, also of those that were no seeds."""
        batch, key = self.batch, self.batch.wrapper.key
        if batch.wrapper.many:
            known = {str(scope.seed[key]): scope.seed for scope in batch.known if scope.seed}
            rows = [record for records in readings.values() for record in records]
            pairs = [(r, batch.memory.with_key(r[key]) or known.get(str(r[key]))) for r in rows]
            if name == key:
                found = sum(bool(old) for _, old in pairs)
                return found, max(found, len(known))
        else:
            pairs = [((readings[scope.page] or [{}])[0], scope.seed) for scope in batch.known]
        field = batch.wrapper.fields[name]
        compared = [(listed(new.get(name)), listed((old or {}).get(name))) for new, old in pairs]
        right = sum(match(new, old, field) >= LEAST_MATCH for new, old in compared if new and old)
        return right, sum(bool(old) for _, old in compared)

    def _drops_known_items(self, name: str) -> bool:
        """Whether a list has most of its remembered items, but not others that the page shows."""
        field = self.batch.wrapper.fields[name]
        for scope in self.batch.known if field.multiple and not self.batch.wrapper.many else ():
            known, read = (
                scope.value(name),
                listed((self.readings[scope.page] or [{}])[0].get(name)),
            )
            lost = [one for one in known if one not in read]
            shown = (hit.is_whole for one in lost for hit in hits_of(scope, one, field, data=False))
            if 2 * len(lost) < len(known) and any(shown):
                return True
        return False

    def _follows_old_price(self, name: str) -> bool:
        """Whether the old value has only moved aside for a new one, as a price does in a sale."""
        reasons = {exam.hunches.get(name) for exam in self.batch.exams.values()} - {None}
        locators = self.layout.shapes[0].fields.get(name, ())
        return reasons == {CHANGED} and any(_FORMER_PRICE(one.query) for one in locators[:1])

    def _is_unshaken(self, name: str) -> bool:
        """Whether the template is as it was, and the old locators still read something."""
        exams = self.batch.exams.values()
        return not any(
            exam.frame.is_altered or name in exam.doubts or name in exam.missing for exam in exams
        )
