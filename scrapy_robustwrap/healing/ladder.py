"""The ladder of repairs for the pages of one template. A rung yields seeds to learn from."""

from __future__ import annotations

from dataclasses import replace as copy_with
from typing import Any

from msgspec.structs import replace

from scrapy_robustwrap.healing.guessing import Guess, Guesser
from scrapy_robustwrap.healing.recognition import Batch
from scrapy_robustwrap.healing.survivors import surviving_value
from scrapy_robustwrap.healing.verification import (
    GUESSED,
    REMEMBERED,
    SURVIVOR,
    Mend,
    Verification,
    is_constant,
)
from scrapy_robustwrap.learning.layouts import LayoutLearner
from scrapy_robustwrap.learning.listings import find_listing
from scrapy_robustwrap.learning.sampling import spread
from scrapy_robustwrap.learning.scope import Scope
from scrapy_robustwrap.page import Page
from scrapy_robustwrap.wrapper import Layout, Record, read_layout

_PAGES_SEEDED = 6
_RECORDS_SEEDED = 24
_SURVIVED = Mend(SURVIVOR, "a locator that still finds it")


class Ladder:
    """After ``climb``, ``layout`` reads the fields in ``mends``."""

    def __init__(self, batch: Batch) -> None:
        self.batch, self.wrapper = batch, batch.wrapper
        self.layout: Layout | None = None
        self.mends: dict[str, Mend] = {}
        self.sound: set[str] = set()  # their old locators are as good as the new
        self.lost: list[str] = []  # only a guess could find them
        self._far_fetched: set[str] = set()

    def climb(self, guess: bool, least_share: float) -> None:
        """``least_share`` of the usual fields must be found on pages with no known record."""
        batch = self.batch
        if batch.known:
            self._learn(batch.known, dict.fromkeys(self.wrapper.fields, Mend(REMEMBERED)))
        mends = {name: mend for name, mend in self.mends.items() if name not in self._far_fetched}
        if not batch.troubled - mends.keys():
            return
        known = batch.known if self.layout else []
        scopes = [copy_with(scope, seed=_only(scope.seed or {}, mends)) for scope in known]
        scopes = self._with_survivors(scopes, mends)
        if len(batch.junk) < len(batch.pages):
            self.lost = [n for n in self.wrapper.fields if n not in mends and self._is_lost(n)]
        if guess and self.lost:
            scopes = self._with_guesses(scopes, mends)
        for name in self.mends.keys() & self._far_fetched & mends.keys():
            if any(_wraps(scope, old, name) for scope, old in zip(scopes, known, strict=False)):
                del mends[name]
        if any(mend.rung != REMEMBERED for mend in mends.values()):
            unsurpassed = {name: mend for name, mend in self.mends.items() if name not in mends}
            for scope, old in zip(scopes, known, strict=False):
                scope.seed = (scope.seed or {}) | _only(old.seed or {}, unsurpassed)
            self._learn([scope for scope in scopes if scope.seed], mends | unsurpassed)
        if batch.is_redesign and not known and not self._is_enough(least_share):
            self.layout, self.mends = None, {}

    def _is_enough(self, least_share: float) -> bool:
        fields, counts = self.wrapper.fields, self.batch.memory.counts
        usual = {n for n in fields if n in counts and counts[n].presence >= 0.7} or set(fields)
        needed = max(least_share * len(usual), min(2, len(usual)))
        return self.wrapper.key in self.mends and len(usual & self.mends.keys()) >= needed

    def _with_survivors(self, scopes: list[Scope], mends: dict[str, Mend]) -> list[Scope]:
        batch = self.batch
        if self.wrapper.many:
            return scopes if scopes and batch.is_redesign else self._surviving_rows(mends) or scopes
        taken = batch.junk.union(scope.page for scope in scopes)
        scopes = [*scopes, *(Scope(page) for page in batch.pages if page not in taken)]
        for name in [name for name in self.wrapper.fields if name not in mends]:
            found = {s: surviving_value(self.wrapper, batch.memory, s.page, name) for s in scopes}
            values = {scope: value for scope, value in found.items() if value is not None}
            if values and not is_constant(batch, name, list(values.values())):
                _sow(name, values)
                mends[name] = _SURVIVED
        return scopes

    def _surviving_rows(self, mends: dict[str, Mend]) -> list[Scope]:
        """The rows that the old layout still reads, less its doubted fields."""
        wrapper, key = self.wrapper, self.wrapper.key
        exam = max(self.batch.exams.values(), key=lambda one: len(one.records))
        unsure = (exam.doubts.keys() | exam.hunches.keys()) - mends.keys()
        if key in unsure or (exam.is_hollow and not exam.reading.confirmed):
            return []
        records = exam.records
        if self.layout:  # it knows better where it has a field
            old = {str(record[key]): record for record in records}
            new = read_layout(wrapper, self.layout, exam.page).records
            records = [old.get(str(record[key]), {}) | record for record in new]
        sample = spread(records, _RECORDS_SEEDED // 2)
        rows = [{name: row[name] for name in row if name not in unsure} for row in sample]
        mends |= {name: _SURVIVED for row in rows for name in row if name not in mends}
        listing = find_listing(exam.page, rows, wrapper.fields, key)
        return listing.seeded if listing else []

    def _with_guesses(self, scopes: list[Scope], mends: dict[str, Mend]) -> list[Scope]:
        batch = self.batch
        pages = [page for page in batch.pages if page not in batch.junk]
        guesser = Guesser(self.wrapper, batch.memory)
        guesses: dict[str, Guess] = {}
        if scopes and all(scope.data is None for scope in scopes):
            guesses = guesser.fields(scopes, self.lost)
        elif self.wrapper.many:
            scopes, guesses = guesser.records(max(pages[:4], key=lambda p: len(p.index.tags)))
            if not scopes or not batch.is_main_list(scopes):
                return []
        for name, guess in guesses.items():
            _sow(name, guess.values)
            mends[name] = Mend(GUESSED, f"no known value; found by {guess.evidence}")
        return scopes

    def _is_lost(self, name: str) -> bool:
        """On an unchanged template, a hunch about one page is no reason to guess."""
        exams = self.batch.exams.values()
        is_doubted = any(
            name in e.doubts or (name in e.hunches and e.reading.silent) for e in exams
        )
        has_hunches = sum(name in exam.hunches for exam in exams) > 1
        return self.batch.is_restyled or is_doubted or has_hunches

    def _is_due(self, name: str) -> bool:
        """Whether a field is in such trouble that a far-fetched repair is better than none."""
        counts, exams = self.batch.memory.counts.get(name), self.batch.exams.values()
        is_missed = any(name in exam.missing for exam in exams) and not (counts and counts.gaps)
        return self.batch.is_restyled or name in self.batch.doubted or is_missed

    def _learn(self, scopes: list[Scope], mends: dict[str, Mend]) -> None:
        """Learn from the scopes' seeds, and keep the fields that pass verification."""
        wrapper = self.wrapper
        fields = {name: field for name, field in wrapper.fields.items() if name in mends}
        learner = LayoutLearner(fields, wrapper.key, self.batch.pages)
        if wrapper.many:
            seeds: dict[Page, list[Record]] = {}
            for scope in spread(scopes, _RECORDS_SEEDED):
                seeds.setdefault(scope.page, []).append(scope.seed or {})
            result = learner.of_lists(seeds if wrapper.key in fields else {})
        else:
            result = learner.of_pages(_fullest(scopes))
        if result.layout is None:
            return
        verification = Verification(self.batch, result.layout)
        passed = {name: mend for name in fields if (mend := verification.check(name, mends[name]))}
        if len(self.batch.known) < 3 and not wrapper.many:  # one value may be anywhere by chance
            self._far_fetched = {name for name, one in result.fields.items() if one.is_far_fetched}
            passed = {n: passed[n] for n in passed if n not in self._far_fetched or self._is_due(n)}
        has_key = wrapper.key in passed or not wrapper.many
        if passed and has_key and passed.keys() >= self.mends.keys():
            shapes = (replace(s, fields=_only(s.fields, passed)) for s in result.layout.shapes)
            self.layout, self.mends = replace(result.layout, shapes=tuple(shapes)), passed
            self.sound = set(filter(verification.is_no_better, passed))


def _fullest(scopes: list[Scope]) -> list[Scope]:
    """A few pages to learn from, among them those that have the optional fields."""
    return sorted(scopes, key=lambda scope: -len(scope.seed or ()))[:_PAGES_SEEDED]


def _wraps(new: Scope, old: Scope, name: str) -> bool:
    """Whether a value is the known one with a label or other words around it."""
    pairs = zip(new.value(name), old.value(name), strict=False)
    return any(str(known) in str(value) and known != value for value, known in pairs)


def _only(values: dict[str, Any], names: dict[str, Mend]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in names}


def _sow(name: str, values: dict[Scope, Any]) -> None:
    for scope, value in values.items():
        scope.seed = {**(scope.seed or {}), name: value}
