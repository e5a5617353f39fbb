"""The ladder of repairs for the pages of one template. Each rung yields seeds; learning does the rest."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from scrapy_robustwrap.healing.guessing import Guess, Guesser
from scrapy_robustwrap.healing.memory import Memory
from scrapy_robustwrap.healing.survivors import surviving_value
from scrapy_robustwrap.healing.verdict import CHANGED, Examination
from scrapy_robustwrap.learning.judging import match
from scrapy_robustwrap.learning.layouts import LayoutLearner
from scrapy_robustwrap.learning.learner import listed_seeds, seeded_pages
from scrapy_robustwrap.learning.priors import is_aside
from scrapy_robustwrap.learning.records import Listing, find_listing, spread
from scrapy_robustwrap.learning.scope import Scope
from scrapy_robustwrap.learning.seeding import URL, presence
from scrapy_robustwrap.page import Page
from scrapy_robustwrap.page.source import text_of
from scrapy_robustwrap.wrapper import Layout, Record, Wrapper, read_layout

_PAGES_SEEDED = 6
_RECORDS_SEEDED = 12
_DIGITS = re.compile(r"\d+")
_FORMER = re.compile(r"::(?:del|s|strike)\b|\b(?:del|s)(?:\[|$)|old|was|former|previous|regular|strike|before|original", re.I).search


class Mend(Struct, frozen=True):
    rung: Literal[1, 2, 3, 4]
    evidence: str


class Ladder:
    """After ``climb``, ``layout`` reads the fields in ``mends``, and those that were sound."""

    def __init__(
        self, wrapper: Wrapper, memory: Memory, exams: list[Examination], seeds: list[Record]
    ) -> None:
        self.wrapper, self.memory, self.exams, self.seeds = wrapper, memory, exams, seeds
        self.pages = [exam.page for exam in exams]
        self.is_redesign = any(exam.is_hollow or not exam.is_familiar for exam in exams)
        self.troubled = {
            name
            for exam in exams
            for name in (*exam.doubts, *exam.hunches, *exam.reading.silent, *exam.reading.outvoted)
        }
        self.is_restyled = self.is_redesign or all(exam.is_restyled for exam in exams)
        self.junk = _junk_among(exams)
        if self.is_restyled:
            self.troubled = set(wrapper.fields)
        self.layout: Layout | None = None
        self.mends: dict[str, Mend] = {}
        self.known: list[Scope] = []
        self.far_fetched: set[str] = set()
        self.sound: set[str] = set()  # their old locators read known values as well as any

    def climb(self, guess: bool, least_share: float) -> None:
        """``least_share`` of the usual fields must be found to take a page with no known record."""
        self.known = self._known_records()
        scopes = [Scope(s.page, dict(s.seed or {}), s.node, s.reach, s.data) for s in self.known]
        if scopes:
            self._learn(scopes, dict.fromkeys(self.wrapper.fields, Mend(2, "")))
        mends = {name: mend for name, mend in self.mends.items() if name not in self.far_fetched}
        if not self.troubled - mends.keys():
            return
        if self.layout is None:
            scopes = []
        for scope in scopes:
            scope.seed = {n: v for n, v in (scope.seed or {}).items() if n in mends}
        has_known = bool(scopes)
        scopes = self._with_survivors(scopes, mends)
        if guess:
            scopes = self._with_guesses(scopes, mends)
        if any(mend.rung != 2 for mend in mends.values()):
            for name in self.mends.keys() - mends.keys():  # nothing better turned up
                mends[name] = self.mends[name]
                pairs = zip(scopes, self.known, strict=False)
                _sow(name, {s: old.seed[name] for s, old in pairs if old.seed and name in old.seed})
            self._learn([scope for scope in scopes if scope.seed], mends)
        if self.is_redesign and not has_known and not self._is_enough(least_share):
            self.layout, self.mends = None, {}

    def _is_enough(self, least_share: float) -> bool:
        usual = {name for name, counts in self.memory.counts.items() if counts.presence >= 0.7}
        usual = usual & self.wrapper.fields.keys() or set(self.wrapper.fields)
        found = len(usual & self.mends.keys())
        return self.wrapper.key in self.mends and found >= max(least_share * len(usual), min(2, len(usual)))

    def _known_records(self) -> list[Scope]:
        """The scopes in which the pages show remembered records or seeds."""
        wrapper, key = self.wrapper, self.wrapper.key
        remembered = [{**record, URL: url} for url, record in self.memory.records()[::-1]]
        records = list({str(r.get(key, r.get(URL))): r for r in (self.seeds + remembered[::-1])}.values())
        if wrapper.many:
            listed = listed_seeds([(r, self.pages) for r in records if key in r], wrapper.fields, key)
            listings = [find_listing(p, seeds, wrapper.fields, key) for p, seeds in list(listed.items())[:3]]
            best = max((one.support for one in listings if one), default=0)
            sound = [one for one in listings if one and one.support >= max(2, best / 4)]
            return [scope for one in sound for scope in one.seeded if self._is_main_list(one)]
        by_url = {record.get(URL): record for record in self.seeds + remembered[::-1]}
        scopes = [Scope(page, by_url[page.url]) for page in self.pages if page.url in by_url]
        scopes = [scope for scope in scopes if self._still_shows(scope)]
        if len(scopes) < 3:
            rest = [page for page in self.pages if all(page is not scope.page for scope in scopes)]
            loose = [({n: v for n, v in r.items() if n != URL}, rest) for r in records if len(r) > 2]
            scopes += [s for s in seeded_pages(loose, wrapper.fields, key) if self._is_about(s)]
        return scopes

    def _is_main_list(self, listing: Listing) -> bool:
        """Known titles in a sidebar, or in markup that was there all along, are not the list."""
        exam, scope = self.exams[self.pages.index(listing.page)], listing.scopes[0]
        usual = max(Counter(url for url, _ in self.memory.records()).values(), default=1)
        if scope.node and exam.is_hollow and exam.is_familiar and not self._is_new(exam, scope):
            return not is_aside(listing.page.index, scope.node) and 2 * len(listing.scopes) > usual
        return len(listing.scopes) >= min(3, usual)

    @staticmethod
    def _is_new(exam: Examination, scope: Scope) -> bool:
        index, new = scope.page.index, exam.page.template - exam.reading.layout.template
        nodes = (index.parent[scope.node], *range(*scope.own))
        names = (f".{name}" for n in nodes for name in index.attribute(n, "class").split())
        return not new.isdisjoint((*names, *(index.tags[node] for node in nodes)))

    def _still_shows(self, scope: Scope) -> bool:
        fields, seed = self.wrapper.fields, scope.seed or {}
        return presence(scope.page, seed, fields, "")[0] > (0.9 if scope.page in self.junk else 0.3)

    def _is_about(self, scope: Scope) -> bool:
        """Whether a page is the record's own, rather than one that mentions it."""
        share, prominence = presence(scope.page, scope.seed or {}, self.wrapper.fields, self.wrapper.key)
        return scope.page not in self.junk and (share >= 0.85 or (share >= 0.55 and prominence >= 1.5))

    def _with_survivors(self, scopes: list[Scope], mends: dict[str, Mend]) -> list[Scope]:
        wrapper = self.wrapper
        wanted = [name for name in wrapper.fields if name not in mends]
        if wrapper.many:
            return scopes if scopes and self.is_redesign else self._surviving_rows(mends) or scopes
        unseeded = [Scope(page, {}) for page in self.pages if all(s.page is not page for s in scopes)]
        scopes = (scopes + [s for s in unseeded if s.page not in self.junk])[:_PAGES_SEEDED]
        for name in wanted:
            found = {s: surviving_value(wrapper, self.memory, s.page, name) for s in scopes}
            values = {scope: value for scope, value in found.items() if value is not None}
            if values and not self._is_constant(name, list(values.values())):
                _sow(name, values)
                mends[name] = Mend(1, "a locator that still finds it")
        return scopes

    def _surviving_rows(self, mends: dict[str, Mend]) -> list[Scope]:
        """The rows that the old layout still reads, less its doubted fields."""
        exam = max(self.exams, key=lambda one: len(one.records))
        unsure = (exam.doubts.keys() | exam.hunches.keys()) - mends.keys()
        records = exam.records
        if self.layout:  # it knows better where it has a field
            records = read_layout(self.wrapper, self.layout, exam.page).records
            key, old = self.wrapper.key, {str(r[self.wrapper.key]): r for r in exam.records}
            records = [old.get(str(record[key]), {}) | record for record in records]
        rows = [{n: v for n, v in r.items() if n not in unsure} for r in spread(records, _RECORDS_SEEDED)]
        if not rows or self.wrapper.key in unsure or (exam.is_hollow and not exam.reading.confirmed):
            return []
        listing = find_listing(exam.page, rows, self.wrapper.fields, self.wrapper.key)
        for name in {name for row in rows for name in row} - mends.keys():
            mends[name] = Mend(1, "a locator that still finds it")
        return listing.seeded if listing else []

    def _with_guesses(self, scopes: list[Scope], mends: dict[str, Mend]) -> list[Scope]:
        wanted = [name for name in self.wrapper.fields if name in self.troubled and name not in mends]
        if not self.is_restyled:  # one page without a field is no sign that it has moved
            wanted = [n for n in wanted if sum(n in e.doubts or n in e.hunches for e in self.exams) > 1
                      or any(n in exam.doubts for exam in self.exams)]
        guesser = Guesser(self.wrapper, self.memory)
        guesses: dict[str, Guess] = {}
        if wanted and scopes and all(scope.data is None for scope in scopes):
            guesses = guesser.fields(scopes, wanted)
        elif wanted and self.wrapper.many:
            pages = [page for page in self.pages if page not in self.junk]
            if pages:
                scopes, guesses = guesser.records(max(pages[:4], key=lambda p: len(p.index.tags)))
                exam = self.exams[self.pages.index(scopes[0].page)] if scopes else None
                if exam and exam.is_familiar and not self._is_new(exam, scopes[0]) and is_aside(exam.page.index, scopes[0].node):
                    return []
        for name, guess in guesses.items():
            _sow(name, guess.values)
            mends[name] = Mend(4, f"no known value; found by {guess.evidence}")
        return scopes

    def _learn(self, scopes: list[Scope], mends: dict[str, Mend]) -> None:
        """Learn from the scopes' seeds, and keep the fields that pass verification."""
        wrapper = self.wrapper
        fields = {name: field for name, field in wrapper.fields.items() if name in mends}
        learner = LayoutLearner(fields, wrapper.key, self.pages)
        if wrapper.many:
            seeds: dict[Any, list[Record]] = {}
            for scope in spread(scopes, 2 * _RECORDS_SEEDED):
                seeds.setdefault(scope.page, []).append(scope.seed or {})
            layout = learner.of_lists(seeds).layout if wrapper.key in fields else None
        else:
            layout = learner.of_pages(scopes[:_PAGES_SEEDED]).layout
        if layout is None:
            return
        readings = {page: read_layout(wrapper, layout, page).records for page in self.pages}
        checked = {name: self._verify(name, mends[name], layout, readings) for name in fields}
        passed = {name: mend for name, mend in checked.items() if mend}
        if len(self.known) < 3 and not wrapper.many:  # one value may be anywhere by chance
            self.far_fetched = {n for n, one in learner.result.fields.items() if one.is_far_fetched}
        if passed.keys() >= self.mends.keys() and passed and (wrapper.key in passed or not wrapper.many):
            shapes = (replace(s, fields={n: s.fields[n] for n in s.fields if n in passed}) for s in layout.shapes)
            self.layout, self.mends = replace(layout, shapes=tuple(shapes)), passed

    def _verify(
        self, name: str, mend: Mend, layout: Layout, readings: dict[Any, list[Record]]
    ) -> Mend | None:
        """The mend with its evidence, if the new locators hold on all the pages."""
        values = [record[name] for records in readings.values() for record in records if name in record]
        profile, counts = self.memory.profile(name), self.memory.counts.get(name)
        if not values or self._is_constant(name, values):
            return None
        pages = sum(any(name in record for record in records) for records in readings.values())
        if len(readings) > 2 and pages < 2 and (counts is None or counts.presence > 0.6):
            return None
        if mend.rung == 4:
            return mend
        right, compared = self._reproduced(name, readings)
        if mend.rung == 1:  # against several known values, a locator's say-so is not enough
            is_refuted = compared > 1 and not right and self._is_doubted(name)
            return None if is_refuted or (profile and profile.misfits(values)) else mend
        if not right or (profile and profile.misfits(values) and right < len(values) / 2):
            return None
        if 2 * right < compared and not (right > 2 and profile and profile.repeat_chance < 0.1):
            return None
        if self._follows_old_price(name, layout):
            return None
        if not self._is_doubted(name):
            was_right = self._reproduced(name, {e.page: e.records for e in self.exams})[0]
            self.sound |= {name} if was_right >= right else set()
        return Mend(2, f"{right} of {compared} remembered values found, on {pages} of {len(readings)} pages")

    def _reproduced(self, name: str, readings: dict[Any, list[Record]]) -> tuple[int, int]:
        """How many known values the readings have, also among those that were no seeds."""
        key, field = self.wrapper.key, self.wrapper.fields[name]
        if self.wrapper.many:
            known = {str(scope.seed[key]): scope.seed for scope in self.known if scope.seed}
            rows = [record for records in readings.values() for record in records]
            pairs = [(r, self.memory.with_key(r[key]) or known.get(str(r[key]))) for r in rows]
            if name == key:
                return (found := sum(bool(old) for _, old in pairs)), max(found, len(known))
        else:
            pairs = [((readings[scope.page] or [{}])[0], scope.seed) for scope in self.known]
        compared = [(Scope(self.pages[0], new), Scope(self.pages[0], old)) for new, old in pairs if old and name in old]
        right = sum(match(new.value(name), old.value(name), field) >= 0.5 for new, old in compared if new.value(name))
        return right, len(compared)

    def _is_doubted(self, name: str) -> bool:
        return any(
            exam.is_hollow or name in exam.doubts or name in exam.reading.silent | exam.reading.outvoted
            for exam in self.exams
        )

    def _follows_old_price(self, name: str, layout: Layout) -> bool:
        """Whether the old value has only moved aside for a new one, as a price does in a sale."""
        reasons = {exam.hunches.get(name) for exam in self.exams} - {None}
        locators = layout.shapes[0].fields.get(name, ())
        return reasons == {CHANGED} and any(_FORMER(locator.query) for locator in locators[:1])

    def _is_constant(self, name: str, values: list[Any]) -> bool:
        profile = self.memory.profile(name)
        chance = profile.repeat_chance if profile else 0.2 if name == self.wrapper.key else 1
        return values.count(values[0]) == len(values) and chance ** (len(values) - 1) < 0.002


def _junk_among(exams: list[Examination]) -> set[Page]:
    """The pages that say they are obstacles, are the frame alone, or all say the same thing."""
    hollow = {exam: _DIGITS.sub("", text_of(exam.page.root)) for exam in exams if exam.is_hollow}
    repeats = Counter(hollow.values())
    return {
        exam.page
        for exam, text in hollow.items()
        if exam.cause or (exam.is_gutted and not exam.wrapper.many) or repeats[text] > 1
    }


def _sow(name: str, values: dict[Scope, Any]) -> None:
    for scope, value in values.items():
        scope.seed = {**(scope.seed or {}), name: value}
