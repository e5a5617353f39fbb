"""Scoring a candidate locator: by the seeds where there are any, else by how its values look."""

from __future__ import annotations

from collections import Counter
from typing import Any

from msgspec.structs import replace

from scrapy_robustwrap.induction import Anchors
from scrapy_robustwrap.induction.anchors import looks_like_label
from scrapy_robustwrap.learning.candidates import Candidate
from scrapy_robustwrap.learning.places import typed_value
from scrapy_robustwrap.learning.priors import text_before
from scrapy_robustwrap.learning.scope import Scope
from scrapy_robustwrap.matching import likeness, same_value
from scrapy_robustwrap.matching.folding import bare_link, fold_value
from scrapy_robustwrap.page import Index, resemblance
from scrapy_robustwrap.page.names import classes_of
from scrapy_robustwrap.values import all_conventions, conventions_reading, conventions_showing
from scrapy_robustwrap.wrapper import Field, Locator
from scrapy_robustwrap.wrapper.refining import apply_cut, mention_in, refine

LEAST_MATCH = 0.5
_SEEDS, _LACKING, _OTHERS = 10.0, 2.5, 4.0


def match(found: list[Any], wanted: list[Any], field: Field) -> float:
    """How well values reproduce a seed's, from 0 to 1. A seed may give only a list's start."""
    if found == wanted:
        return 1.0
    is_link = field.kind == "url"
    start = list(zip(found, wanted, strict=False))
    if len(start) == len(wanted) and all(same_value(*pair, is_link) for pair in start):
        exact = is_link or all(_unspaced(ours) == _unspaced(theirs) for ours, theirs in start)
        return (1.0 - 0.03 * is_link if exact else 0.85) - 0.15 * (len(found) > len(wanted))
    if not field.multiple:
        return 0.0
    key = bare_link if is_link else fold_value
    ours, theirs = (Counter(key(str(value)) for value in one) for one in (found, wanted))
    return 1.7 * _bulk(ours & theirs) / (_bulk(ours) + _bulk(theirs))


def _bulk(values: Counter[str]) -> int:
    """Long values count for more, so that a list's headings do not outweigh its entries."""
    return sum(count * (min(len(value), 100) + 10) for value, count in values.items())


def has_digit(value: Any) -> bool:
    return any(map(str.isdigit, str(value)))


def _unspaced(value: Any) -> str:
    return "".join(str(value).split())


class Judge:
    """Scores the candidates of one field."""

    def __init__(
        self, name: str, field: Field, scopes: list[Scope], describe: Anchors, is_key: bool
    ) -> None:
        self.field, self.scopes, self.describe, self.is_key = field, scopes, describe, is_key
        self.name = name
        self.wanted = [[typed_value(s, v, field) for v in s.value(name)] for s in scopes]
        self.seeded = [n for n, values in enumerate(self.wanted) if values]
        self.lacking = [n for n, s in enumerate(scopes) if s.seed and not self.wanted[n]]
        self.others = [n for n, values in enumerate(self.wanted) if not values]
        self.examples = [self.wanted[n] for n in self.seeded[:3]]
        self._looks: dict[Any, float] = {}
        self._settings: dict[tuple[int, int, int], float] = {}

    def read(self, candidate: Candidate) -> None:
        """Fill in the candidate's values, learning its conventions and whether the first counts."""
        locator, field = candidate.locator, self.field
        if field.has_conventions:
            locator = replace(locator, conventions=self._conventions(candidate))
        pairs = zip(candidate.texts, self.scopes, strict=True)
        values = [
            refine(texts, locator, field, scope.page) if texts else [] for texts, scope in pairs
        ]
        if not field.multiple and any(len(found) > 1 for found in values):
            several = sum(found.count(found[0]) < len(found) for found in values if found)
            locator = replace(locator, first=bool(several))
            candidate.prior -= 0.8 * several / len(values)
            values = [found[:1] for found in values]
        candidate.locator, candidate.values = locator, values

    def _conventions(self, candidate: Candidate) -> tuple[str, ...]:
        kind, locator = self.field.kind, candidate.locator
        possible = all_conventions(kind)
        locale = self.scopes[0].page.locale  # another host or language may write them otherwise
        pairs = zip(candidate.texts, self.scopes, strict=True)
        shown = [self._mention(texts, locator) * (s.page.locale == locale) for texts, s in pairs]
        evidence = [
            conventions_showing(shown[n], self.wanted[n][0]) for n in self.seeded if shown[n]
        ]
        evidence += [conventions_reading(mention, kind) for mention in shown if mention]
        for conventions in evidence:
            possible = possible & conventions or possible
        return tuple(sorted(possible))

    def _mention(self, texts: list[str], locator: Locator) -> str:
        text = apply_cut(locator.cut, texts[0]) if texts and locator.cut else "".join(texts[:1])
        return mention_in(text, self.field.kind, locator.cut.nth if locator.cut else None)

    def matches(self, candidate: Candidate) -> list[float]:
        values = candidate.values
        return [
            match(values[n], self.wanted[n], self.field) if values[n] else 0 for n in self.seeded
        ]

    def score(self, candidate: Candidate) -> None:
        values, matches = candidate.values, self.matches(candidate)
        wrong = [n for n, fit in zip(self.seeded, matches, strict=True) if not fit and values[n]]
        # A few seeds may be stale: then a likely value there is better than none.
        are_stale = 3 * len(wrong) <= len(matches) and len(matches) > 3
        cost = sum(0.1 - 0.3 * self.quality(candidate, n) if are_stale else 0.3 for n in wrong)
        candidate.agreement = (sum(matches) - cost) / len(matches)
        total = candidate.prior + _SEEDS * candidate.agreement
        if self.lacking:
            filled = sum(bool(values[n]) for n in self.lacking)
            total -= _LACKING * filled / (len(self.lacking) + 0.5)
        if others := self.others:
            counts = Counter(str(found) for found in values)
            quality = sum(self.quality(candidate, n, counts[str(values[n])]) for n in others)
            total += _OTHERS * quality / (len(others) + 0.5)
        candidate.score = total

    def ceiling(self, agreement: float, prior: float) -> float:
        """About the highest score that a candidate could reach."""
        return prior + _SEEDS * agreement + _OTHERS * len(self.others) / (len(self.others) + 0.5)

    def quality(self, candidate: Candidate, number: int, repeats: int = 1) -> float:
        """From -1 to 1: is what it reads in a scope without a seed better than nothing?"""
        found = candidate.values[number]
        if not found:
            return 0.0
        ends = found[0], found[-1]
        if ends not in self._looks:
            self._looks[ends] = max(likeness(found, example) for example in self.examples)
        # One example says little, so a fair likeness is nearly as good as a close one.
        alike = self._looks[ends]
        quality = 0.8 * min(max((alike - 0.3) / 0.3, -0.7), 1) + 0.2 * alike
        if cut := candidate.locator.cut:  # a cut makes anything look right
            quality = min(quality, 0.85 if not cut.words else 0.6 if has_digit(found[0]) else 0.3)
        if any(found[0] == getattr(test, "text", None) for test in candidate.leans_on):
            return -1.0
        quality += 0.15 * (len(found) > 1 and quality > 0.5)
        if nodes := candidate.nodes[number]:
            quality += self._setting(candidate, number, nodes[0])
        if repeats > 1 and quality > 0:  # labels stay and data varies
            quality *= 1 - (0.9 if self.is_key else 0.45) * (repeats - 1) / (len(self.scopes) - 1)
        return max(quality, -1.0)

    def _setting(self, candidate: Candidate, number: int, node: int) -> float:
        """Up to 0: how much the node's label and classes differ from those in the seeds' scopes."""
        key = id(candidate.places), number, node
        if key not in self._settings:
            index = self.scopes[number].page.index
            self._settings[key] = max(
                self._compare(place.scope.page.index, place.targets[0], index, node)
                for place in candidate.places[:3]
            )
        return self._settings[key]

    def _compare(self, home: Index, model: int, index: Index, node: int) -> float:
        penalty = 0.7 * (1 - resemblance(_setting_of(home, model), _setting_of(index, node)))
        classes = classes_of(home, model), classes_of(index, node)
        penalty += 1.0 * (all(classes) and classes[0].isdisjoint(classes[1]))
        label, other = text_before(home, model), text_before(index, node)
        if label is not None and self.describe.is_label(home, label):
            ours = home.text(label).rstrip(":s ")
            if other is None or index.text(other).rstrip(":s ") != ours:
                is_marked = other is not None and self.describe.is_label(index, other)
                penalty += 1.5 if is_marked and looks_like_label(home, label) else 0.25
        return -penalty


def _setting_of(index: Index, node: int) -> frozenset[str]:
    settings: dict[int, frozenset[str]] = index.memo.setdefault(_setting_of, {})
    if node not in settings:
        names, above = set(), node
        for level in range(3):
            names.add(f"{level}{index.tags[above]}")
            names.update(sorted(classes_of(index, above))[:3])
            above = max(index.parent[above], 0)
        settings[node] = frozenset(names)
    return settings[node]
