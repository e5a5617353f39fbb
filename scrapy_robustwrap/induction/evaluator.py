"""dsXPath evaluated on sets of nodes that are integers: a step is a few bit operations."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate

from scrapy_robustwrap.dsxpath import Compare, Function, Has, Position, Predicate, Query, Step
from scrapy_robustwrap.page import Index, mask_of, members
from scrapy_robustwrap.page.index import COMMENT, DOCUMENT, TEXT

_SPACES = re.compile(r"[ \t\r\n]+")
_REVERSE_AXES = ("parent", "ancestor", "preceding-sibling")
_CACHED_BITS = 1 << 23


def normalize_space(text: str) -> str:
    """XPath's function, to which a no-break space is no space."""
    return _SPACES.sub(" ", text).strip(" ")


def _passes(function: Function, content: str, text: str) -> bool:
    if function == "equals":
        return content == text
    if function == "has-word":
        return text in content and f" {text} " in f" {normalize_space(content)} "
    if function == "contains":
        return text in content
    return content.startswith(text) if function == "starts-with" else content.endswith(text)


class Evaluator:
    """Evaluates queries on one page. A final attribute step gives the attributes' elements."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self._masks: dict[str | Predicate, int] = {}
        self._reached: dict[tuple[str, int], int] = {}
        self._selected: dict[tuple[Step, int], int] = {}
        self._cache_size = max(_CACHED_BITS // (len(index.tags) + 1000), 200)

    @staticmethod
    def of(index: Index) -> Evaluator:
        if Evaluator not in index.memo:
            index.memo[Evaluator] = Evaluator(index)
        evaluator: Evaluator = index.memo[Evaluator]
        return evaluator

    def evaluate(self, query: Query, context: int = 0) -> int:
        """The set of nodes that the query selects from the node ``context``."""
        return self.walk(query.steps, 1 if query.absolute else 1 << context)

    def walk(self, steps: Iterable[Step], nodes: int) -> int:
        selected = self._selected
        for step in steps:
            if not nodes:
                break
            found = selected.get((step, nodes))
            if found is None:
                if len(selected) + len(self._reached) > self._cache_size:
                    selected.clear()
                    self._reached.clear()
                found = selected[step, nodes] = self._select(step, nodes)
            nodes = found
        return nodes

    def _select(self, step: Step, contexts: int) -> int:
        if step.axis == "attribute":
            return mask_of(n for n in members(contexts) if self._has_attribute_for(step, n))
        wanted = self._mask(step.test)
        for number, predicate in enumerate(step.predicates):
            if isinstance(predicate, Position):
                rest, reverse = step.predicates[number:], step.axis in _REVERSE_AXES
                found = 0
                for node in members(contexts):
                    found |= self._filter(self._along(step.axis, node) & wanted, rest, reverse)
                return found
            wanted &= self._mask(predicate)
        return wanted and wanted & self._reach(step.axis, contexts)

    def _filter(self, nodes: int, predicates: tuple[Predicate, ...], reverse: bool) -> int:
        for predicate in predicates:
            if not isinstance(predicate, Position):
                nodes &= self._mask(predicate)
                continue
            skipped = predicate.offset - (not predicate.from_end)
            if not 0 <= skipped < nodes.bit_count():
                return 0
            if predicate.from_end == reverse:
                for _ in range(skipped):
                    nodes &= nodes - 1
                nodes &= -nodes
            else:
                nodes = 1 << members(nodes)[-1 - skipped]
        return nodes

    def _reach(self, axis: str, contexts: int) -> int:
        found = self._reached.get((axis, contexts))
        if found is None:
            index, nodes = self.index, members(contexts)
            if axis == "child":
                found = mask_of(child for node in nodes for child in index.children(node))
            else:
                if axis.endswith("sibling"):  # under each parent, one end reaches all the others do
                    ends = nodes if axis == "preceding-sibling" else nodes[::-1]
                    nodes = list({index.parent[node]: node for node in ends}.values())
                found = 0
                for node in nodes:
                    found |= self._along(axis, node)
            self._reached[axis, contexts] = found
        return found

    def _along(self, axis: str, node: int) -> int:
        index = self.index
        if axis == "descendant":
            return (1 << index.end[node]) - (2 << node)
        if axis == "child":
            return self._reach("child", 1 << node)
        if axis == "ancestor":
            return mask_of(index.ancestors(node))
        if node == 0:
            return 0
        if axis == "parent":
            return 1 << index.parent[node]
        siblings = self._reach("child", 1 << index.parent[node])
        if axis == "preceding-sibling":
            return siblings & ((1 << node) - 1)
        return siblings >> (node + 1) << (node + 1)

    def _mask(self, condition: str | Predicate) -> int:
        """All nodes of the page that pass a node test or predicate."""
        mask = self._masks.get(condition)
        if mask is None:
            mask = self._masks[condition] = self._compute(condition)
        return mask

    def _compute(self, condition: str | Predicate) -> int:
        index = self.index
        if condition == "node()":
            return (1 << len(index.tags)) - 1
        if condition == "*":
            others = self._mask(TEXT) | self._mask(COMMENT) | self._mask(DOCUMENT)
            return self._mask("node()") ^ others
        if isinstance(condition, str):
            return mask_of(index.by_tag.get(TEXT if condition == "text()" else condition, ()))
        if isinstance(condition, Has):
            holders = index.by_attribute.get(condition.attribute, {}).values()
            return mask_of(node for nodes in holders for node in nodes)
        assert isinstance(condition, Compare)
        function, name, text = condition
        if name is None:
            return mask_of(self._with_text(function, text))
        values = index.by_attribute.get(name, {})
        if function == "equals":
            return mask_of(values.get(text, ()))
        if _passes(function, "", text):  # so does a node without the attribute
            failing = (n for v, ns in values.items() if not _passes(function, v, text) for n in ns)
            return self._mask("node()") ^ mask_of(failing)
        passing = [value for value in values if text in value and _passes(function, value, text)]
        return mask_of(node for value in passing for node in values[value])

    @cached_property
    def _text(self) -> tuple[str, list[int]]:
        """The text of the document, and where each node starts in it."""
        index = self.index
        pieces = [node if node.__class__ is str else "" for node in index.nodes]
        return "".join(pieces), [0, *accumulate(map(len, pieces))]

    def string_value(self, node: int) -> str:
        """``normalize-space(.)`` of the node."""
        if self.index.tags[node] == COMMENT:
            return normalize_space(self.index.nodes[node].text or "")
        text, starts = self._text
        return normalize_space(text[starts[node] : starts[self.index.end[node]]])

    def _with_text(self, function: Function, wanted: str) -> list[int]:
        index, (text, starts) = self.index, self._text
        word = max(wanted.split(" "), key=len)
        if not word:
            nodes: Iterable[int] = range(len(index.tags))
            return [n for n in nodes if _passes(function, self.string_value(n), wanted)]
        nodes = set(index.by_tag.get(COMMENT, ()))
        at_start = function in ("equals", "starts-with")
        lead = wanted.index(word)
        position = text.find(word)
        while position >= 0:
            node = bisect_right(starts, position) - 1
            while node >= 0:
                # Too much text before the word rules out this node and all above it.
                before = text[max(starts[node], position - 200) : position]
                if at_start and len(normalize_space(before)) > lead:
                    break
                nodes.add(node)
                node = index.parent[node]
            position = text.find(word, position + 1)
        return [n for n in nodes if self._text_passes(function, n, wanted)]

    def _text_passes(self, function: Function, node: int, wanted: str) -> bool:
        if self.index.tags[node] == COMMENT and wanted[0] not in (
            self.index.nodes[node].text or ""
        ):
            return False
        return _passes(function, self.string_value(node), wanted)

    def _has_attribute_for(self, step: Step, node: int) -> bool:
        if not self.index.is_element(node) or step.test == "text()":
            return False
        anything = step.test in ("*", "node()")
        values = [v for name, v in self.index.nodes[node].items() if anything or name == step.test]
        for predicate in step.predicates:
            if isinstance(predicate, Position):
                at = len(values) - predicate.offset if predicate.from_end else predicate.offset
                values = values[at - 1 : at] if at > 0 else []
            elif isinstance(predicate, Has):
                return False
            elif predicate.attribute is None:
                function, _, text = predicate
                values = [v for v in values if _passes(function, normalize_space(v), text)]
            elif predicate.function == "equals" or not _passes(predicate[0], "", predicate.text):
                return False
        return bool(values)
