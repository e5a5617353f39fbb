"""Algorithms 2 and 3 of Furche et al.: nodes in, ranked queries out.

Departures, for speed and for voting: a best-K table keeps one query for each set of anchors;
candidates are evaluated in order of score until the table is full; only the nearest described
ancestors serve as anchors; and a few representative targets stand for a long list.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from scrapy_robustwrap.dsxpath import (
    Axis,
    Predicate,
    Query,
    Step,
)
from scrapy_robustwrap.induction.anchors import Anchors
from scrapy_robustwrap.induction.evaluator import Evaluator
from scrapy_robustwrap.induction.steps import EMPTY, Path, Sample, Steps
from scrapy_robustwrap.page import mask_of

_NEAREST_ANCESTORS = 4
_INNER_TABLE = 3
_LONGEST_SPINE = 60


class Ranked(NamedTuple):
    query: Query
    accuracy: float  # F0.5
    score: float


def f_half(hits: int, selected: int, wanted: int) -> float:
    """F0.5, which weighs precision above recall."""
    return 1.25 * hits / (0.25 * wanted + selected) if hits else 0.0


def induce_queries(samples: Sequence[Sample], describe: Anchors, best: int = 8) -> list[Ranked]:
    """Algorithm 3: the best queries of a few samples, ranked by F0.5 on all of them, then score."""
    wanted = [mask_of(sample.targets) for sample in samples]
    total = sum(mask.bit_count() for mask in wanted)
    ranked: dict[tuple[Step, ...], Ranked] = {}
    pending = list(range(len(samples)))
    for _ in range(3):
        inducer = _Inducer(samples[pending.pop(0)], describe, best)
        for path in inducer.induce():
            if path.steps in ranked:
                continue
            query = Query(path.steps, absolute=inducer.sample.context == 0)
            if query.directions is None:
                continue
            hits = selected = 0
            for sample, targets in zip(samples, wanted, strict=True):
                found = Evaluator.of(sample.page).evaluate(query, sample.context)
                hits += (found & targets).bit_count()
                selected += (found & ~sample.tolerated | found & targets).bit_count()
            ranked[path.steps] = Ranked(query, f_half(hits, selected, total), path.full_score)
        order = sorted(ranked.values(), key=lambda one: (-one.accuracy, one.score))
        if sum(one.accuracy == 1 for one in order) >= min(3, len(order)) > 0:
            break
        pending.reverse()
        if not pending:
            break
    return order[: best + best // 2]


class _Inducer:
    """The induction for one sample."""

    def __init__(self, sample: Sample, describe: Anchors, best: int) -> None:
        self.sample = sample
        self.index = sample.page
        self.steps = Steps(sample, describe)
        self.best = best
        self.walk = Evaluator.of(sample.page).walk
        self.targets = mask_of(sample.targets)
        self.unwanted = ~(sample.tolerated | self.targets)
        self._tables: dict[tuple[int, int], list[Path]] = {}

    def induce(self) -> list[Path]:
        index, context, targets = self.index, self.sample.context, self.sample.targets
        if targets == (context,):
            return [EMPTY]
        top = index.common_ancestor((context, *targets))
        paths: list[Path] = []
        for target in dict.fromkeys((targets[0], targets[-1])):
            if top == context:
                paths += self._down(context, target, self.best)
            else:
                paths += self._two_directional(context, top, target)
            table = self._rank(paths, context, self.targets, self.best)
            if table and self._accuracy(table[0], context, self.targets) == 1:
                break
        return table

    def _two_directional(self, context: int, top: int, target: int) -> list[Path]:
        """Up to the common ancestor, or sideways just below it, and from there down."""
        index = self.index
        if top == target:
            return list(self.steps.step_patterns(context, top, "ancestor"))
        near, far = index.child_towards(top, context), index.child_towards(top, target)
        axis: Axis = "following-sibling" if near < far else "preceding-sibling"
        climbs = [EMPTY] if near == context else self._climb(context, near)
        sideways = list(self.steps.step_patterns(near, far, axis, target))
        tails = self._down(far, target, _INNER_TABLE)
        found = [up.then(side).then(tail) for up in climbs for side in sideways for tail in tails]
        if top:
            tails = self._down(top, target, _INNER_TABLE)
            found += [up.then(tail) for up in self._climb(context, top) for tail in tails]
        return found

    def _climb(self, node: int, ancestor: int) -> list[Path]:
        return self._rank(
            list(self.steps.step_patterns(node, ancestor, "ancestor")), node, 1 << ancestor, 2
        )

    def _down(self, node: int, target: int, size: int) -> list[Path]:
        """Algorithm 2: the best paths from a node, built from those of the nodes below it."""
        if node == target:
            return [EMPTY]
        if (node, target) not in self._tables:
            reachable = self.targets & ((1 << self.index.end[node]) - (1 << node))
            paths = [
                step.then(tail)
                for anchor in self._anchors_between(node, target, size > _INNER_TABLE)
                for step in self.steps.steps_down(node, anchor, target)
                for tail in self._down(anchor, target, _INNER_TABLE)
            ]
            self._tables[node, target] = self._rank(paths, node, reachable, size)
        return self._tables[node, target]

    def _anchors_between(self, node: int, target: int, outermost: bool) -> list[int]:
        spine = [target]
        while (above := self.index.parent[spine[-1]]) != node:
            spine.append(above)
        described = (n for n in spine[1:_LONGEST_SPINE] if self.steps.is_described(n))
        found = [target, *islice(described, _NEAREST_ANCESTORS if outermost else 1)]
        holder = self.index.common_ancestor(self.sample.targets)
        found += [holder] * (holder in spine)
        if outermost:  # the nearest holders, and one far anchor that names the region
            found += [n for n in spine[1:3] if len(self.sample.targets) == 1]
            found += [n for n in (self.index.parent[holder],) if n in spine]
            found += islice((n for n in described if self.steps.is_unique(node, n)), 1)
        if len(spine) <= (_LONGEST_SPINE if len(found) == 1 or node in self._bare(target) else 3):
            found.append(spine[-1])
        return list(dict.fromkeys(found))

    def _bare(self, target: int) -> Iterator[int]:
        """The ancestors up to the first that a name singles out."""
        for ancestor in self.index.ancestors(target):
            yield ancestor
            if self.steps.is_unique(self.sample.context, ancestor):
                return

    def _accuracy(self, path: Path, origin: int, targets: int) -> float:
        found = self.walk(path.steps, 1 << origin)
        if found == targets:
            return 1.0
        hits = (found & targets).bit_count()
        return f_half(hits, hits + (found & self.unwanted).bit_count(), targets.bit_count())

    def _rank(self, paths: list[Path], origin: int, targets: int, size: int) -> list[Path]:
        """The best paths by F0.5 and then score, one for each set of anchors."""
        table: dict[Hashable, tuple[float, Path]] = {}
        exact: list[frozenset[Predicate | str]] = []
        paths.sort(key=lambda path: path.score)
        for path in paths:
            known = table.get(family := path.family)
            if known and known[0] == 1:
                continue
            # Of the paths that only add anchors to an exact one, a few are enough.
            if sum(one < path.anchors for one in exact if one) and len(exact) >= size // 2 + 1:
                continue
            accuracy = self._accuracy(path, origin, targets)
            if accuracy and (known is None or accuracy > known[0]):
                table[family] = accuracy, path
                if accuracy == 1:
                    exact.append(path.anchors)
                    if len(exact) == size:
                        break
        best = sorted(table.values(), key=lambda entry: (-entry[0], entry[1].score))
        return [path for accuracy, path in best[:size] if accuracy >= best[0][0] * 0.6]
