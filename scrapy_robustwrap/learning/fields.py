"""Learning one field: rank the places and locators, then seat several independent ones."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable
from copy import copy
from typing import NamedTuple

from msgspec.structs import replace

from scrapy_robustwrap.induction import Anchors
from scrapy_robustwrap.learning.candidates import Candidate, candidates_for, look_up
from scrapy_robustwrap.learning.cuts import cuts_for
from scrapy_robustwrap.learning.findings import Finding
from scrapy_robustwrap.learning.judging import Judge
from scrapy_robustwrap.learning.places import Place, places_of
from scrapy_robustwrap.learning.priors import is_named_for, prior
from scrapy_robustwrap.learning.scope import Scope
from scrapy_robustwrap.wrapper import Cut, Field, Locator
from scrapy_robustwrap.wrapper.extraction import agree

_SEEDS_SEARCHED = 8
_PLACES = 7
_PLACES_ALONE = 3
_VOTERS = 3
_SPARES = 2
_LEAST_AGREEMENT = 0.5


class LearnedField(NamedTuple):
    locators: tuple[Locator, ...]
    finding: Finding
    is_far_fetched: bool  # its place has nothing for it but that the value was there
    reproduced: list[Scope]  # the seeds' scopes in which it reads what the seed says


def learn_fields(
    fields: dict[str, Field], key: str, scopes: list[Scope], describe: Anchors
) -> dict[str, LearnedField]:
    """The fields of which some scope shows its seed's value."""
    judges = {name: Judge(name, f, scopes, describe, name == key) for name, f in fields.items()}
    ranked = {name: found for name, judge in judges.items() if (found := _ranked(name, judge))}
    _untangle(ranked)
    learned = {}
    for name, candidates in ranked.items():
        judge = judges[name]
        seated = _Seating(name, candidates, judge).seat()
        fits = zip(judge.seeded, *(judge.matches(one) for one, _ in seated), strict=True)
        reproduced = [scopes[n] for n, *matches in fits if max(matches) >= _LEAST_AGREEMENT]
        locators = tuple(locator for _, locator in seated)
        leader = candidates[0]
        least = -1 if is_named_for(leader.places[0], name) else 1 if locators[0].cut else 0
        far_fetched = leader.prior < least
        learned[name] = LearnedField(locators, _finding(candidates, judge), far_fetched, reproduced)
    return learned


def _untangle(ranked: dict[str, list[Candidate]]) -> None:
    """One spot holds one field: the field that is surer of it keeps it."""
    taken: set[Hashable] = set()
    for name in sorted(ranked, key=lambda name: -ranked[name][0].score):
        candidates = ranked[name]
        others = [_spots(found[0]) for other, found in ranked.items() if other != name]
        for one in candidates:
            spots = _spots(one)
            if spots <= taken:  # the examples are equal
                one.score -= 0.6
            elif shared := max((len(spots & theirs) for theirs in others if not spots <= theirs), default=0):
                one.score -= 0.5 + 4 * shared / len(spots)
        candidates.sort(key=lambda one: -one.score)
        taken |= _spots(candidates[0])


def _spots(candidate: Candidate) -> set[Hashable]:
    locator = candidate.locator
    return {
        (number, nodes[0] if nodes else locator.path, locator.attributes, str(values[0]))
        for number, (nodes, values) in enumerate(zip(candidate.nodes, candidate.values, strict=True))
        if values
    }


def _ranked(name: str, judge: Judge) -> list[Candidate]:
    field, scopes = judge.field, judge.scopes
    groups = _voted_places(name, field, [scopes[n] for n in judge.seeded])
    candidates: list[Candidate] = []
    for rank, (places, worth) in enumerate(groups[: _PLACES if len(scopes) > 1 else _PLACES_ALONE]):
        best = max((one.score for one in candidates), default=0)
        share = len(places) / min(len(judge.seeded), _SEEDS_SEARCHED)
        if rank >= _PLACES_ALONE and 10 * share + worth + 3.5 < best:
            continue
        candidates += _scored(places, worth, judge, 8 if rank < 2 else 5)
    _reward_consensus(candidates, judge)
    candidates = [one for one in candidates if max(judge.matches(one)) >= _LEAST_AGREEMENT]
    return sorted(candidates, key=lambda one: -one.score)


def _voted_places(name: str, field: Field, seeded: list[Scope]) -> list[tuple[list[Place], float]]:
    stride = max(len(seeded) / _SEEDS_SEARCHED, 1)
    searched = [seeded[int(n * stride)] for n in range(min(len(seeded), _SEEDS_SEARCHED))]
    groups: dict[Hashable, list[tuple[Place, float]]] = defaultdict(list)
    for scope in searched:
        seen: Counter[Hashable] = Counter()
        places = places_of(scope, name, field)
        rated = [(place, _worth(place, name, field)) for place in places]
        for place, worth in sorted(rated, key=lambda pair: -pair[1]):
            signature = place.signature
            seen[signature] += 1
            if seen[signature] <= 2:
                groups[signature, seen[signature]].append((place, worth))
    voted = [([p for p, _ in group], sum(w for _, w in group) / len(group)) for group in groups.values()]
    return sorted(voted, key=lambda pair: -(4 * len(pair[0]) / len(searched) + pair[1]))


def _worth(place: Place, name: str, field: Field) -> float:
    worth = prior(place, name, field.kind)
    if field.multiple and len(place.targets) == 1 and not (place.separator or place.hit.attribute):
        # Of the elements around a lone value, the innermost is the one that would repeat.
        index = place.scope.page.index
        worth -= 0.5 * any(map(index.is_element, index.children(place.targets[0])))
    respelled = field.kind == "text" and place.hit.shown not in place.scope.value(name)
    return worth - 0.2 * (respelled and not place.separator)


def _scored(places: list[Place], worth: float, judge: Judge, best: int) -> list[Candidate]:
    candidates = candidates_for(places, judge.field, judge.describe, best)
    cuts: dict[Cut | None, float] = {}
    for place in places[:3]:
        for cut, cost in cuts_for(place.hit, judge.field.kind):
            cuts.setdefault(cut, cost)
    if None in cuts:  # where one seed is the whole text, the others' marks are optional
        cuts |= {replace(cut, loose=True): cost for cut, cost in cuts.items() if cut}
    if not cuts or not candidates:
        return []
    for candidate in candidates:
        candidate.prior += worth
        if not (candidate.query or candidate.locator.path):
            candidate.locator = replace(candidate.locator, cut=next(iter(cuts)))
        look_up(candidate, judge.scopes, judge.field.kind == "url")

    def with_cut(candidate: Candidate, cut: Cut | None) -> Candidate:
        variant = copy(candidate)
        variant.locator = replace(candidate.locator, cut=cut)
        variant.prior -= cuts[cut]
        judge.read(variant)
        judge.score(variant)
        return variant

    chosen = next(iter(cuts))
    if len(cuts) > 1:
        tryout = max((with_cut(one, chosen) for one in candidates), key=lambda one: one.score)
        tryout.prior += cuts[chosen]
        chosen = max(cuts, key=lambda cut: with_cut(tryout, cut).score)
    return [with_cut(candidate, chosen) for candidate in candidates]


def _reward_consensus(candidates: list[Candidate], judge: Judge) -> None:
    """Two places that change together from page to page hold the same data."""
    for number in judge.others:
        shown_in = defaultdict(set)
        for one in candidates:
            if one.values[number] and one.values[number] not in judge.examples:
                shown_in[str(one.values[number])].add(_where(one))
        for one in candidates:
            if len(shown_in.get(str(one.values[number]), ())) > 1:
                one.score += 0.4 / (len(judge.others) + 0.5)


def _where(candidate: Candidate) -> Hashable:
    """Equal for candidates that read one spot of the page, if from an outer or inner element."""
    place = candidate.places[0]
    hit = place.hit
    if hit.node < 0:
        return hit.origin or "json", hit.path
    index = place.scope.page.index
    return id(index), hit.attribute, index.end[hit.node] // 3 if not hit.attribute else hit.node


class _Seating:
    """Chooses the locators that vote beside the best one, and those that stand in for it."""

    def __init__(self, name: str, candidates: list[Candidate], judge: Judge) -> None:
        self.name, self.judge = name, judge
        self.leader, *self.rest = candidates

    def seat(self) -> list[tuple[Candidate, Locator]]:
        leader = self.leader
        voters, spares = [(leader, replace(leader.locator, weak=False))], []
        witnesses: list[tuple[Candidate, Locator]] = []
        filled = [bool(found) for found in leader.values]
        for one in self.rest:
            seated = [other for other, _ in voters + spares]
            if any(one.locator == other.locator for other in seated):
                continue
            # Where the value is absent, a broader query finds something else in the same box.
            if one.breadth > leader.breadth:
                one.locator = replace(one.locator, weak=True)
            pairs = [pair for pair in zip(leader.values, one.values, strict=True) if all(pair)]
            agreeing = [str(ours) for ours, theirs in pairs if agree(ours, theirs)]
            extra = [n for n, found in enumerate(one.values) if found and not filled[n]]
            if extra:
                if len(spares) <= _SPARES and self._fills_in(one, extra, len(agreeing) == len(pairs)):
                    spares.append((one, replace(one.locator, spare=True, weak=False)))
                    filled = [was or bool(now) for was, now in zip(filled, one.values, strict=True)]
            elif len(agreeing) == len(pairs) and all(self._is_independent(one, o) for o in seated):
                is_proven = len(set(agreeing)) > 1 or _where(one) == _where(leader)
                is_steady = len(pairs) == sum(map(bool, leader.values))
                if one.locator.weak:
                    witnesses += [(one, one.locator)] * (is_proven and is_steady)
                elif is_proven and is_steady and len(voters) < _VOTERS:
                    voters.append((one, one.locator))
                elif len(spares) < _SPARES and self._is_credible(one):
                    spares.append((one, replace(one.locator, spare=True)))
        return voters + witnesses[: len(voters) < _VOTERS] + spares

    def _fills_in(self, one: Candidate, extra: list[int], is_consistent: bool) -> bool:
        """Whether what it reads where the others are silent is the field, in other markup."""
        judge = self.judge
        matches = dict(zip(judge.seeded, judge.matches(one), strict=True))
        if one.breadth > self.leader.breadth and all(n not in matches for n in extra):
            return False
        if any(n in judge.lacking or matches.get(n, 1) < _LEAST_AGREEMENT for n in extra):
            return False
        if not self.leader.places[0].scope.seed or all(len(judge.scopes[n].seed or ()) == 1 < len(self.leader.places[0].scope.seed) for n in extra):
            return False  # a key with nothing else may be a false seed
        unseeded = [judge.quality(one, n) for n in extra if n not in matches]
        if len(unseeded) < len(extra):
            return sum(unseeded) >= 0.2 * len(unseeded) and (not one.locator.weak or not unseeded or min(unseeded) > 0.6)
        return is_consistent and self._is_credible(one) and min(unseeded) > 0.4

    def _is_credible(self, one: Candidate) -> bool:
        named = _where(one) == _where(self.leader) or is_named_for(one.places[0], self.name)
        named |= len({str(found) for found in one.values if found}) > 2
        close = one.agreement >= self.leader.agreement - 0.01
        return named and close and not one.locator.weak and not one.locator.first

    @staticmethod
    def _is_independent(one: Candidate, other: Candidate) -> bool:
        words, other_words = (
            {word for test in c.leans_on for word in str(getattr(test, "text", test)).split()}
            for c in (one, other)
        )
        return words.isdisjoint(other_words)


def _finding(candidates: list[Candidate], judge: Judge) -> Finding:
    leader = candidates[0]
    checked = sum(bool(leader.values[n]) for n in judge.others)
    evidence = len(judge.seeded) + checked / 2
    confidence = max(leader.agreement, 0) * (1 - 0.3 / evidence)
    for rival in candidates:
        if _where(rival) == _where(leader) or rival.score < leader.score - 1:
            continue
        differing = [n for n in judge.others if rival.values[n] != leader.values[n]]
        if differing:
            ours, theirs = (c.values[differing[0]][:1] or ["nothing"] for c in (leader, rival))
            url = judge.scopes[differing[0]].page.url
            advice = f"add an example from {url}, where they read {ours[0]!r} and {theirs[0]!r}"
        elif len({str(found) for found in leader.values if found}) == 1:
            advice = "add an example in which these two places differ"
        else:
            continue
        return Finding(str(leader.locator), 0.8 * confidence, str(rival.locator), advice)
    return Finding(str(leader.locator), confidence)
