"""Algorithm 1 of Furche et al.: the steps that lead from one node to another."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from scrapy_robustwrap.dsxpath import (
    DECAY,
    UNANCHORED,
    Axis,
    Position,
    Predicate,
    Step,
    anchors,
    is_printable,
    step_score,
)
from scrapy_robustwrap.induction.anchors import Anchors
from scrapy_robustwrap.induction.evaluator import Evaluator
from scrapy_robustwrap.page import Index, mask_of
from scrapy_robustwrap.page.index import COMMENT, TEXT

_SIBLINGS_CHECKED = 2
_FARTHEST_POSITION = 40


class Sample(NamedTuple):
    """A context node and the nodes to select from it.

    A query is not faulted for selecting ``tolerated`` nodes. ``partial`` says that a target's
    text may start with a label, and ``plural`` that other pages may have more targets.
    """

    page: Index
    context: int
    targets: tuple[int, ...]
    tolerated: int = 0
    partial: bool = False
    plural: bool = False


class Path(NamedTuple):
    score: float
    steps: tuple[Step, ...]
    anchors: frozenset[Predicate | str]

    @property
    def family(self) -> Hashable:
        """Paths of one family break together. Counting from the end is a bet of its own."""
        last = [step.predicates[-1] for step in self.steps if step.predicates]
        return self.anchors, any(isinstance(one, Position) and one.from_end for one in last)

    def then(self, tail: Path) -> Path:
        total = self.score + tail.score * DECAY ** len(self.steps)
        return Path(total, self.steps + tail.steps, self.anchors | tail.anchors)

    @property
    def full_score(self) -> float:
        return self.score if self.anchors else self.score + UNANCHORED


EMPTY = Path(0, (), frozenset())


def _path(step: Step) -> Path:
    return Path(step_score(step), (step,), anchors((step,)))


class Steps:
    """The steps of one sample."""

    def __init__(self, sample: Sample, describe: Anchors) -> None:
        self.sample, self.index, self.describe = sample, sample.page, describe
        self.walk = Evaluator.of(sample.page).walk
        self.targets = mask_of(sample.targets)
        self._labels: dict[int, Predicate | None] = {}

    def is_unique(self, context: int, node: int) -> bool:
        tag, names = self.index.tags[node], self.describe.names(self.index, node)
        steps = (Step("descendant", tag, (name,)) for name in names)
        return any(self.walk((step,), 1 << context) == 1 << node for step in steps)

    def is_described(self, node: int) -> bool:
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
        index, found = self.index, list[int]()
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

    def steps_down(self, node: int, anchor: int, target: int) -> Iterator[Path]:
        """Algorithm 1: one step to the anchor, or a step to a sibling and a sideways check."""
        yield from self.step_patterns(node, anchor, "descendant", target)
        for distance, sibling in enumerate(self._before(anchor)):
            label = self._label(sibling)
            names = self.describe.names(self.index, sibling)[:1] if distance == 0 else []
            if anchor != target and not label:
                continue
            for predicate in [label] if label else names:
                start = _path(Step("descendant", self._test(sibling), (predicate,)))
                for side in self.step_patterns(sibling, anchor, "following-sibling", most=1):
                    yield start.then(side)

    def _test(self, node: int) -> str:
        tag = self.index.tags[node]
        return "text()" if tag == TEXT else tag if is_printable(tag) else "*"

    def step_patterns(
        self, origin: int, node: int, axis: Axis, target: int = -1, most: int = 6
    ) -> Iterator[Path]:
        """The node's patterns on an axis: a test, a predicate, and a position if needed."""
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
        if (
            earlier < (_FARTHEST_POSITION if step.axis != "descendant" else 8)
            or step.axis == "child"
        ):
            yield Step(step.axis, step.test, (*step.predicates, Position(earlier + 1)))
        if not sideways and (later == 0 < earlier or (later == 1 and is_target)):
            yield Step(step.axis, step.test, (*step.predicates, Position(later, from_end=True)))
