"""Running one locator on a page."""

from __future__ import annotations

import re
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from lxml import etree

from scrapy_robustwrap.page.source import follow, lines_of, text_of, with_cents, without_markup
from scrapy_robustwrap.wrapper.tables import Tables

if TYPE_CHECKING:
    from scrapy_robustwrap.page.source import Source
    from scrapy_robustwrap.wrapper.model import Locator

_CLASS_TEST = re.compile(
    r"""("[^"]*"|'[^']*')"""
    r"""|\[contains\(concat\(" ", normalize-space\(@class\), " "\), " ([\w-]+) "\)\]"""
)
_OPEN_SIDEWAYS = re.compile(r"^([a-z]+-sibling::\w+)(?=/|$)")


@lru_cache(maxsize=4096)
def compiled(query: str, smart: bool = False) -> Any:
    # libxml2 builds the padded class list for every node, unless a cheap test comes first.
    faster = _CLASS_TEST.sub(lambda m: m[1] or f'[contains(@class, "{m[2]}")]{m[0]}', query)
    return etree.XPath(faster, smart_strings=smart, regexp=False)


@lru_cache(maxsize=256)
def _within_run(query: str) -> str:
    """A sideways query that stops early; else each record would search all later ones."""
    return _OPEN_SIDEWAYS.sub(r"\1[position() <= $run]", query)


def node_text(node: Any, attributes: tuple[str, ...], is_link: bool) -> str:
    """The text of a node, or the first of its attributes that has one."""
    if not attributes:
        return text_of(node)
    if not isinstance(node, str):
        for name in attributes:
            text: str | None = node.get(name)
            if text and not text.startswith("data:"):
                return text if is_link else without_markup(text)
    return ""


def node_texts(nodes: list[Any], locator: Locator, is_link: bool) -> list[str]:
    if lines := locator.lines:
        return [line for node in nodes for line in lines_of(node)[lines[0] : lines[1]]]
    if locator.cents:
        return list(map(with_cents, nodes))
    if attributes := locator.attributes:
        return [node_text(node, attributes, is_link) for node in nodes]
    return list(map(text_of, nodes))


def data_texts(page: Source, scope: Any, locator: Locator, is_link: bool) -> list[str]:
    """The texts of a locator that reads JSON or scripts."""
    if not locator.path:
        mark = locator.cut.after if locator.cut else ""
        return [text for _, text in page.scripts if mark in text]
    if isinstance(scope, dict):
        found = follow(scope, locator.path)
    else:
        found = page.json_at(locator.origin, locator.path)
    return [one if is_link else without_markup(one) for one in found if isinstance(one, str)]


class Scopes:
    """The records of one shape on a page: elements, JSON objects, or the page's root."""

    def __init__(self, page: Source, records: list[Any]) -> None:
        self.page = page
        self.records = records
        self._places: dict[Any, dict[Any, int]] = {}

    @cached_property
    def _tables(self) -> Tables:
        return Tables()

    @cached_property
    def _starts(self) -> set[Any]:
        return set(self.records)

    @cached_property
    def _longest_run(self) -> int:
        longest = 0
        for parent in {record.getparent() for record in self.records}:
            starts = [number for number, child in enumerate(parent) if child in self._starts]
            longest = max(longest, *(b - a for a, b in pairwise([0, *starts, len(parent)])))
        return longest

    @cached_property
    def _nested(self) -> dict[Any, Any]:
        """Each record that holds the next one, as after an unclosed tag, and that next one."""
        if len({record.getparent() for record in self.records}) == 1:
            return {}
        pairs = pairwise(self.records)
        return {
            outer: inner
            for outer, inner in pairs
            if outer.getparent() is not inner.getparent() and outer in inner.iterancestors()
        }

    def texts(self, scopes: list[Any], locator: Locator, is_link: bool) -> list[list[str]]:
        """What a locator finds in each of some records."""
        if not locator.query:
            return [data_texts(self.page, scope, locator, is_link) for scope in scopes]
        found = self._nodes(scopes, locator)
        if locator.lines or locator.attributes or locator.cents:
            return [node_texts(nodes, locator, is_link) for nodes in found]
        return [
            [text_of(nodes[0])] if len(nodes) == 1 else [*map(text_of, nodes)] for nodes in found
        ]

    def _nodes(self, scopes: list[Any], locator: Locator) -> list[list[Any]]:
        query = locator.query
        if query[0] == "/":
            return [compiled(query)(self.page.root)] * len(scopes)
        if isinstance(scopes[0], dict):
            return [[] for _ in scopes]
        if locator.column:
            cells = self._tables.cells(scopes, locator.column)
            if query == ".":
                return [[] if cell is None else [cell] for cell in cells]
            select = compiled(query)
            return [[] if cell is None else select(cell) for cell in cells]
        if locator.bounded:
            select, run = compiled(_within_run(query), True), self._longest_run
            return [[n for n in select(s, run=run) if self._is_before_next(s, n)] for s in scopes]
        if nested := self._nested:
            select = compiled(query, True)
            return [[n for n in select(s) if not _is_within(n, nested.get(s))] for s in scopes]
        return list(map(compiled(query), scopes))

    def _is_before_next(self, scope: Any, node: Any) -> bool:
        """Whether no other record starts between the record and a node among its siblings."""
        parent = scope.getparent()
        if parent not in self._places:
            self._places[parent] = places = {}
            started = 0
            for child in parent:  # odd numbers are records, even ones the gaps between them
                started += child in self._starts
                places[child] = 2 * started - (child in self._starts)
        places, is_tail = self._places[parent], isinstance(node, str) and node.is_tail  # type: ignore[attr-defined]
        owner = node.getparent() if isinstance(node, str) else node  # type: ignore[attr-defined]
        if owner is parent and not is_tail:
            return places[scope] == 1
        if is_tail and owner in places:
            return abs(places[owner] + places[owner] % 2 - places[scope]) == 1
        while owner is not None and owner not in places:
            owner = owner.getparent()
        return owner is not None and abs(places[owner] - places[scope]) <= 1


def _is_within(node: Any, element: Any) -> bool:
    if isinstance(node, str):
        owner = node.getparent()  # type: ignore[attr-defined]
        node = owner.getparent() if node.is_tail else owner  # type: ignore[attr-defined]
    return node is element or element in node.iterancestors()


def find_records(page: Source, locator: Locator) -> list[Any]:
    if not locator.query:
        found = page.json_at(locator.origin, locator.path)
        return [one for one in found if isinstance(one, dict)]
    nodes = compiled(locator.query)(page.root)
    return [node for node in nodes if not isinstance(node, str) and isinstance(node.tag, str)]
