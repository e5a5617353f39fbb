"""Algorithms 1 to 3 of Furche et al.: nodes in, ranked queries out.

Departures, for speed and for voting: a best-K table keeps one query for each set of anchors;
candidates are evaluated in order of score until the table is full; only the nearest described
ancestors serve as anchors; and a few representative targets stand for a long list.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from scrapy_robustwrap.dsxpath import (
    DECAY,
    UNANCHORED,
    Axis,
    Position,
    Predicate,
    Query,
    Step,
    anchors,
    is_printable,
    step_score,
)
from scrapy_robustwrap.induction.anchors import Anchors
from scrapy_robustwrap.induction.evaluator import Evaluator
from scrapy_robustwrap.page import Index, mask_of
from scrapy_robustwrap.page.index import COMMENT, TEXT

_NEAREST_ANCESTORS = 4
_INNER_TABLE = 3
_SIBLINGS_CHECKED = 2
_LONGEST_SPINE = 60
_FARTHEST_POSITION = 40


class Sample(NamedTuple):
    """A context node and the nodes to select from it.

    A query is not faulted for selecting ``tolerated`` nodes. ``partial`` says that the value is only
    a part of each target's text, and ``plural`` that other pages may have more targets than this one.
    """

    page: Index
    context: int
    targets: tuple[int, ...]
    tolerated: int = 0
    partial: bool = False
    plural: bool = False


class Ranked(NamedTuple):
    query: Query
    accuracy: float  # F0.5
    score: float


class _Path(NamedTuple):
    score: float
    steps: tuple[Step, ...]
    anchors: frozenset[Predicate | str]

    @property
    def family(self) -> Hashable:
        """Paths of one family break together. Counting from the end is another bet than from the start."""
        last = self.steps[-1].predicates[-1:] if self.steps else ()
        return self.anchors, any(isinstance(one, Position) and one.from_end for one in last)

    def then(self, tail: _Path) -> _Path:
        total = self.score + tail.score * DECAY ** len(self.steps)
        return _Path(total, self.steps + tail.steps, self.anchors | tail.anchors)

    @property
    def full_score(self) -> float:
        return self.score if self.anchors else self.score + UNANCHORED


_EMPTY = _Path(0, (), frozenset())


def _path(step: Step) -> _Path:
    return _Path(step_score(step), (step,), anchors((step,)))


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
        self.describe = describe
        self.best = best
        self.walk = Evaluator.of(sample.page).walk
        self.targets = mask_of(sample.targets)
        self.unwanted = ~(sample.tolerated | self.targets)
        self._labels: dict[int, Predicate | None] = {}
        self._tables: dict[tuple[int, int], list[_Path]] = {}

    def induce(self) -> list[_Path]:
        index, context, targets = self.index, self.sample.context, self.sample.targets
        if targets == (context,):
            return [_EMPTY]
        top = index.common_ancestor((context, *targets))
        paths: list[_Path] = []
        for target in dict.fromkeys((targets[0], targets[-1])):
            if top == context:
                paths += self._down(context, target, self.best)
            else:
                paths += self._two_directional(context, top, target)
            table = self._rank(paths, context, self.targets, self.best)
            if table and self._accuracy(table[0], context, self.targets) == 1:
                break
        return table

    def _two_directional(self, context: int, top: int, target: int) -> list[_Path]:
        """Up to the common ancestor, or sideways just below it, and from there down."""
        index = self.index
        if top == target:
            return list(self._step_patterns(context, top, "ancestor"))
        near, far = index.child_towards(top, context), index.child_towards(top, target)
        axis: Axis = "following-sibling" if near < far else "preceding-sibling"
        climbs = [_EMPTY] if near == context else self._climb(context, near)
        sideways = list(self._step_patterns(near, far, axis))
        tails = self._down(far, target, _INNER_TABLE)
        found = [up.then(side).then(tail) for up in climbs for side in sideways for tail in tails]
        if top:
            tails = self._down(top, target, _INNER_TABLE)
            found += [up.then(tail) for up in self._climb(context, top) for tail in tails]
        return found

    def _climb(self, node: int, ancestor: int) -> list[_Path]:
        return self._rank(list(self._step_patterns(node, ancestor, "ancestor")), node, 1 << ancestor, 2)

    def _down(self, node: int, target: int, size: int) -> list[_Path]:
        """Algorithm 2: the best paths from a node, built from those of the nodes below it."""
        if node == target:
            return [_EMPTY]
        if (node, target) not in self._tables:
            reachable = self.targets & ((1 << self.index.end[node]) - (1 << node))
            paths = [
                step.then(tail)
                for anchor in self._anchors_between(node, target, size > _INNER_TABLE)
                for step in self._steps_down(node, anchor, target)
                for tail in self._down(anchor, target, _INNER_TABLE)
            ]
            self._tables[node, target] = self._rank(paths, node, reachable, size)
        return self._tables[node, target]

    def _anchors_between(self, node: int, target: int, outermost: bool) -> list[int]:
        spine = [target]
        while (above := self.index.parent[spine[-1]]) != node:
            spine.append(above)
        described = (n for n in spine[1:_LONGEST_SPINE] if self._is_described(n))
        found = [target, *islice(described, _NEAREST_ANCESTORS if outermost else 1)]
        holder = self.index.common_ancestor(self.sample.targets)
        found += [holder] * (holder in spine)
        if outermost:  # the nearest holders, and one far anchor that names the region
            found += [n for n in spine[1:3] if len(self.sample.targets) == 1]
            found += [n for n in (self.index.parent[holder],) if n in spine]
            found += islice((n for n in described if self._is_unique(node, n)), 1)
        if len(spine) <= (_LONGEST_SPINE if len(found) == 1 or node in self._bare(target) else 3):
            found.append(spine[-1])
        return list(dict.fromkeys(found))

    def _bare(self, target: int) -> Iterator[int]:
        """The ancestors up to the first that a name singles out: only positions lead down from it."""
        for ancestor in self.index.ancestors(target):
            yield ancestor
            if self._is_unique(self.sample.context, ancestor):
                return

    def _is_unique(self, context: int, node: int) -> bool:
        tag, names = self.index.tags[node], self.describe.names(self.index, node)
        steps = (Step("descendant", tag, (name,)) for name in names)
        return any(self.walk((step,), 1 << context) == 1 << node for step in steps)

    def _is_described(self, node: int) -> bool:
        index = self.index
        if self.describe.names(index, node) or anchors((Step("child", index.tags[node]),)):
            return True
        return any(map(self._label, (node, *self._before(node))))

    def _label(self, node: int) -> Predicate | None:
        """The node's label, if it is that of the next target and not of something in between."""
        if node not in self._labels:
            later = self.targets >> node
            target = node + (later & -later).bit_length() - 1
            reach = 2 if len(self.sample.targets) > 2 else 0  # a heading may have a line under it
            self._labels[node] = self.describe.label(self.index, node, target, reach)
        return self._labels[node]

    def _before(self, node: int) -> list[int]:
        """The nearest earlier siblings that are not blank and hold no target."""
        index, found = self.index, []
        parent, sibling = index.parent[node], node
        for _ in range(4 * _SIBLINGS_CHECKED):
            if sibling - 1 == parent or len(found) == _SIBLINGS_CHECKED:
                break
            sibling = index.child_towards(parent, sibling - 1)
            tag = index.tags[sibling]
            blank = tag in (COMMENT, "br") or (tag == TEXT and index.nodes[sibling].isspace())
            if not blank and not self.targets & ((1 << index.end[sibling]) - (1 << sibling)):
                found.append(sibling)
        return found

    def _steps_down(self, node: int, anchor: int, target: int) -> Iterator[_Path]:
        """Algorithm 1: one step to the anchor, or a step to a sibling and a sideways check."""
        yield from self._step_patterns(node, anchor, "descendant", target)
        for distance, sibling in enumerate(self._before(anchor)):
            label = self._label(sibling)
            names = self.describe.names(self.index, sibling)[:1] if distance == 0 else []
            if anchor != target and not label:
                continue
            for predicate in [label] if label else names:
                start = _path(Step("descendant", self._test(sibling), (predicate,)))
                for side in self._step_patterns(sibling, anchor, "following-sibling", most=1):
                    yield start.then(side)

    def _test(self, node: int) -> str:
        tag = self.index.tags[node]
        return "text()" if tag == TEXT else tag if is_printable(tag) else "*"

    def _step_patterns(
        self, origin: int, node: int, axis: Axis, target: int = -1, most: int = 6
    ) -> Iterator[_Path]:
        """The node's patterns on an axis: a test, a predicate, and a position where it is needed."""
        index, test = self.index, self._test(node)
        names = self.describe.names(index, node)[: most if node == target or target < 0 else 3]
        labels = []
        if node == target and self.sample.partial:
            labels = [self.describe.label(index, node, len(index.tags))]
            labels = [labels[0] or self.describe.inline_label(index, node)]
        elif target > node:
            labels = [self._label(node)]
        patterns = [(), *((predicate,) for predicate in (*labels, *names) if predicate)]
        axes: list[Axis] = [axis]
        if axis == "descendant" and index.parent[node] == origin:
            axes.append("child")
        elif axis == "ancestor" and index.parent[origin] == node:
            axes = ["parent"]
        for along in axes:
            for predicates in patterns:
                step = Step(along, test, predicates)
                yield from map(_path, self._positioned(step, origin, node, node == target))
        if node == target and len({index.tags[n] for n in self.sample.targets}) > 1:
            yield from (_path(Step(axes[-1], "*", predicates)) for predicates in patterns)

    def _positioned(self, step: Step, origin: int, node: int, is_target: bool) -> Iterator[Step]:
        found = self.walk((step,), 1 << origin)
        sideways = step.axis in ("following-sibling", "preceding-sibling", "ancestor")
        plural = self.sample.plural or len(self.sample.targets) > 1
        if sideways:
            is_bounded = origin == self.sample.context != 0
            if (plural or is_bounded) and step.axis != "ancestor":
                yield step
        elif found == 1 << node:
            yield step
            return
        elif step.predicates or is_target or plural or step.axis == "child":
            yield step
        earlier = (found & ((1 << node) - 1)).bit_count()
        later = found.bit_count() - earlier - 1
        if step.axis in ("preceding-sibling", "ancestor"):
            earlier, later = later, earlier
        if earlier < (_FARTHEST_POSITION if step.axis != "descendant" else 4) or step.axis == "child":
            yield Step(step.axis, step.test, (*step.predicates, Position(earlier + 1)))
        if not sideways and (later == 0 < earlier or (later == 1 and is_target)):
            yield Step(step.axis, step.test, (*step.predicates, Position(later, from_end=True)))

    def _accuracy(self, path: _Path, origin: int, targets: int) -> float:
        found = self.walk(path.steps, 1 << origin)
        if found == targets:
            return 1.0
        hits = (found & targets).bit_count()
        return f_half(hits, hits + (found & self.unwanted).bit_count(), targets.bit_count())

    def _rank(self, paths: list[_Path], origin: int, targets: int, size: int) -> list[_Path]:
        """The best paths by F0.5 and then score, one for each set of anchors."""
        table: dict[Hashable, tuple[float, _Path]] = {}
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
