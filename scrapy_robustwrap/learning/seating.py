"""Choosing the locators that vote beside a field's best one, and those that stand in for it."""

from __future__ import annotations

from collections.abc import Hashable

from msgspec.structs import replace

from scrapy_robustwrap.dsxpath import Compare
from scrapy_robustwrap.learning.candidates import Candidate
from scrapy_robustwrap.learning.judging import LEAST_MATCH, Judge
from scrapy_robustwrap.learning.priors import is_named_for
from scrapy_robustwrap.matching import Finder
from scrapy_robustwrap.seeds import URL
from scrapy_robustwrap.wrapper import Locator
from scrapy_robustwrap.wrapper.extraction import agree

_VOTERS = 3
_SPARES = 2


def spot_of(candidate: Candidate) -> Hashable:
    """Equal for candidates that read one spot of the page, if from an outer or inner element."""
    place = candidate.places[0]
    hit = place.hit
    if hit.node < 0:
        return hit.origin or "json", hit.path
    node = hit.node if hit.attribute else Finder.of(place.scope.page).outermost(hit.node)
    return place.scope, hit.attribute, node


class Seating:
    """Chooses the locators that vote beside the best one, and those that stand in for it."""

    def __init__(self, name: str, candidates: list[Candidate], judge: Judge) -> None:
        self.name, self.judge = name, judge
        self.leader = candidates[0]
        self.rest = [one for one in candidates[1:] if not one.is_last_resort]

    def seat(self) -> list[tuple[Candidate, Locator]]:
        """The voters, then a weak witness if there is room for one, then the spares."""
        leader = self.leader
        voters, witnesses, spares = [leader], list[Candidate](), list[Candidate]()
        filled = [bool(found) for found in leader.values]
        for one in self.rest:
            # Where the value is absent, a broader query finds something else in the same box.
            if one.breadth > leader.breadth or _encloses(one, leader):
                one.locator = replace(one.locator, weak=True)
            pairs = [pair for pair in zip(leader.values, one.values, strict=True) if all(pair)]
            is_consistent = all(agree(*pair) for pair in pairs)
            if extra := [n for n, found in enumerate(one.values) if found and not filled[n]]:
                if len(spares) <= _SPARES and self._fills_in(one, extra, is_consistent):
                    spares.append(one)
                    filled = [was or bool(now) for was, now in zip(filled, one.values, strict=True)]
            elif is_consistent and all(_is_apart(one, other) for other in voters + spares):
                # Another spot may show the same value by chance, unless it changes with the first.
                varies = len({str(ours) for ours, _ in pairs}) > 1
                is_proven = varies or spot_of(one) == spot_of(leader)
                may_vote = is_proven and len(pairs) == sum(map(bool, leader.values))
                if one.locator.weak:
                    witnesses += [one] * (may_vote and not leader.locator.weak)
                elif may_vote and len(voters) < _VOTERS:
                    voters.append(one)
                elif len(spares) < _SPARES and self._is_credible(one):
                    spares.append(one)
        return [
            *((one, replace(one.locator, weak=False)) for one in voters),
            *((one, one.locator) for one in witnesses[: len(voters) < _VOTERS]),
            *((one, replace(one.locator, weak=False, spare=True)) for one in spares),
        ]

    def _fills_in(self, one: Candidate, extra: list[int], is_consistent: bool) -> bool:
        """Whether what it reads where the others are silent is the field, in other markup."""
        judge = self.judge
        matches = dict(zip(judge.seeded, judge.matches(one), strict=True))
        if any(n in judge.lacking or matches.get(n, 1) < LEAST_MATCH for n in extra):
            return False
        unseeded = [judge.quality(one, n) for n in extra if n not in matches]
        if len(unseeded) == len(extra):
            return is_consistent and self._is_credible(one) and min(unseeded) > 0.4
        sizes = [len((scope.seed or {}).keys() - {URL}) for scope in judge.scopes]
        if all(sizes[n] <= 1 < max(sizes) for n in extra):
            return False  # a key with nothing else may be a false seed
        return all(quality > (0.3 if one.locator.weak else 0) for quality in unseeded)

    def _is_credible(self, one: Candidate) -> bool:
        named = spot_of(one) == spot_of(self.leader) or is_named_for(one.places[0], self.name)
        named |= len({str(found) for found in one.values if found}) > 2
        close = one.agreement >= self.leader.agreement - 0.01
        return named and close and not one.locator.weak and not one.locator.first


def _encloses(one: Candidate, leader: Candidate) -> bool:
    """Whether it reads the leader's text by way of an element around it, which may gain more."""
    ours, theirs = one.places[0], leader.places[0]
    if ours.scope is not theirs.scope or not (ours.targets and theirs.targets) or one.is_labelled:
        return False
    outer, inner = ours.targets[0], theirs.targets[0]
    index = ours.scope.page.index
    return not ours.hit.attribute and index.holds(outer, inner) and index.parent[inner] > outer


def _is_apart(one: Candidate, other: Candidate) -> bool:
    return one.locator != other.locator and _names(one).isdisjoint(_names(other))


def _names(candidate: Candidate) -> set[Hashable]:
    """What the candidate leans on, word by word. Those that share none break independently."""
    return {
        name
        for test in candidate.leans_on
        for name in (
            ((test.attribute, word) for word in test.text.split())
            if isinstance(test, Compare)
            else (test,)
        )
    }
