"""Learning one field: rank the places and locators, then seat several independent ones."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable
from copy import copy
from typing import NamedTuple

from msgspec.structs import replace

from scrapy_robustwrap.dsxpath import Compare
from scrapy_robustwrap.induction import Anchors
from scrapy_robustwrap.learning.candidates import Candidate, candidates_for, look_up
from scrapy_robustwrap.learning.cuts import cuts_for
from scrapy_robustwrap.learning.findings import Finding
from scrapy_robustwrap.learning.judging import LEAST_MATCH, Judge, has_digit
from scrapy_robustwrap.learning.places import Place, places_of
from scrapy_robustwrap.learning.priors import field_stems, is_named_for, prior, stems
from scrapy_robustwrap.learning.sampling import spread
from scrapy_robustwrap.learning.scope import Scope
from scrapy_robustwrap.learning.seating import Seating, spot_of
from scrapy_robustwrap.wrapper import Cut, Field, Locator

_SEEDS_SEARCHED = 8
_PLACES = 7
_PLACES_ALONE = 3
_HOPELESS = 1.3  # a place so far behind can neither lead nor stand in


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
        seated = Seating(name, candidates, judge).seat()
        fits = zip(judge.seeded, *(judge.matches(one) for one, _ in seated), strict=True)
        reproduced = [scopes[n] for n, *matches in fits if max(matches) >= LEAST_MATCH]
        locators = tuple(locator for _, locator in seated)
        far_fetched = _is_far_fetched(candidates[0], name)
        learned[name] = LearnedField(locators, _finding(candidates, judge), far_fetched, reproduced)
    return learned


def _is_far_fetched(leader: Candidate, name: str) -> bool:
    locator, place = leader.locator, leader.places[0]
    if len(place.targets) > 1 and leader.agreement > 0.8:
        return False  # several values in their order are no chance
    if len(place.hit.shown) < 3 or (locator.cut and (locator.path or "href" in locator.attributes)):
        return True
    return leader.prior < (-1 if is_named_for(place, name) else 1 if locator.cut else 0)


def _untangle(ranked: dict[str, list[Candidate]]) -> None:
    """One spot holds one field: the field that is surer of it keeps it."""
    taken: set[Hashable] = set()
    for candidates in sorted(ranked.values(), key=lambda found: -found[0].score):
        for one in candidates:
            spots = _spots(one)
            if spots <= taken:  # the examples are equal
                one.score -= 0.6
            elif shared := len(spots & taken):
                one.score -= 0.5 + 4 * shared / len(spots)
        candidates.sort(key=lambda one: -one.score)
        taken |= _spots(candidates[0])


def _spots(candidate: Candidate) -> set[Hashable]:
    locator = candidate.locator
    reading = locator.cut, locator.lines
    return {
        (number, nodes[0] if nodes else locator.path, locator.attributes, reading)
        for number, (nodes, values) in enumerate(
            zip(candidate.nodes, candidate.values, strict=True)
        )
        if values
    }


def _ranked(name: str, judge: Judge) -> list[Candidate]:
    field, scopes = judge.field, judge.scopes
    groups = _voted_places(name, field, [scopes[n] for n in judge.seeded])
    candidates: list[Candidate] = []
    for rank, (places, worth) in enumerate(groups[: _PLACES if len(scopes) > 1 else _PLACES_ALONE]):
        best = max((one.score for one in candidates), default=0)
        share = len(places) / min(len(judge.seeded), _SEEDS_SEARCHED)
        # Where there are pages to prove it on, even an unlikely place may stand in one day.
        may_stand_in = rank < _PLACES_ALONE and len(scopes) > 2 and not scopes[0].node
        if judge.ceiling(share, worth) + _HOPELESS < best and not may_stand_in:
            continue
        candidates += _scored(places, worth, judge, 8 if rank < 2 else 5)
    _reward_consensus(candidates, judge)
    _doubt_positions(candidates, judge)
    candidates = [one for one in candidates if max(judge.matches(one)) >= LEAST_MATCH]
    candidates.sort(key=lambda one: -one.score)
    usual = next((one.values for one in candidates if not one.is_last_resort), None)
    return [one for one in candidates if not one.is_last_resort or one.values != usual]


def _voted_places(name: str, field: Field, seeded: list[Scope]) -> list[tuple[list[Place], float]]:
    searched = spread(seeded, _SEEDS_SEARCHED)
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
    voted = [
        ([p for p, _ in group], sum(w for _, w in group) / len(group)) for group in groups.values()
    ]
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
    named = [one for one in candidates if _names_field(one, judge.name)]
    for candidate in candidates:
        candidate.prior += worth - 0.35 * bool(named and candidate not in named)
        if not (candidate.query or candidate.locator.path):
            candidate.locator = replace(candidate.locator, cut=next(iter(cuts)))
        look_up(candidate, judge.scopes, judge.field.kind == "url")

    def with_cut(candidate: Candidate, cut: Cut | None) -> Candidate:
        variant = copy(candidate)
        variant.locator = replace(candidate.locator, cut=cut)
        variant.prior -= cuts[cut]
        if cut and (cut.nth or cut.words) and not cut.after and not cut.before:
            variant.locator = replace(variant.locator, weak=True)  # it counts words or numbers
        judge.read(variant)
        judge.score(variant)
        return variant

    chosen = next(iter(cuts))
    if len(cuts) > 1:
        tryout = max((with_cut(one, chosen) for one in candidates), key=lambda one: one.score)
        tryout.prior += cuts[chosen]
        chosen = max(cuts, key=lambda cut: with_cut(tryout, cut).score)
    return [with_cut(candidate, chosen) for candidate in candidates]


def _names_field(candidate: Candidate, name: str) -> bool:
    texts = " ".join(test.text for test in candidate.leans_on if isinstance(test, Compare))
    return not field_stems(name).isdisjoint(stems(texts))


def _doubt_positions(candidates: list[Candidate], judge: Judge) -> None:
    """Where counting from one end finds nothing, counting from the other may find a neighbour.

    Digits would show it by their shape; words do not.
    """
    if any(map(has_digit, judge.examples)):
        return
    counted = [one for one in candidates if one.locator.weak and one.agreement > 0.8]
    for one in counted:
        from_end = "last()" in one.locator.query
        rivals = [
            r
            for r in counted
            if r.places is one.places and ("last()" in r.locator.query) != from_end
        ]
        for rival in sorted(rivals, key=lambda r: -r.score)[:1]:
            lone = sum(bool(one.values[n]) and not rival.values[n] for n in judge.others)
            if lone < 0.7 * len(judge.others):
                one.score -= 0.5 * bool(lone) + 5 * lone / len(judge.others)


def _reward_consensus(candidates: list[Candidate], judge: Judge) -> None:
    """Two places that change together from page to page hold the same data."""
    for number in judge.others:
        shown_in = defaultdict(set)
        for one in candidates:
            if one.values[number] and one.values[number] not in judge.examples:
                shown_in[str(one.values[number])].add(spot_of(one))
        for one in candidates:
            if len(shown_in.get(str(one.values[number]), ())) > 1:
                one.score += 0.4 / (len(judge.others) + 0.5)


def _finding(candidates: list[Candidate], judge: Judge) -> Finding:
    leader = candidates[0]
    checked = sum(bool(leader.values[n]) for n in judge.others)
    evidence = len(judge.seeded) + checked / 2
    confidence = max(leader.agreement, 0) * (1 - 0.3 / evidence)
    for rival in candidates:
        if spot_of(rival) == spot_of(leader) or rival.score < leader.score - 1:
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
