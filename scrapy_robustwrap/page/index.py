"""The nodes of a page, numbered in document order, so that a set of them is one integer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from scrapy_robustwrap.errors import LimitError
from scrapy_robustwrap.limits import MAX_DEPTH, MAX_PAGE_NODES
from scrapy_robustwrap.page.source import text_of

DOCUMENT, TEXT, COMMENT = "#document", "#text", "#comment"
_FEW = 24


def mask_of(nodes: Iterable[int]) -> int:
    """The set of these nodes."""
    nodes = list(nodes)
    if len(nodes) < _FEW:
        mask = 0
        for node in nodes:
            mask |= 1 << node
        return mask
    octets = bytearray(max(nodes) // 8 + 1)
    for node in nodes:
        octets[node >> 3] |= 1 << (node & 7)
    return int.from_bytes(octets, "little")


def members(mask: int) -> list[int]:
    """The nodes of a set, in document order."""
    found = []
    if mask.bit_count() < _FEW * 4:
        while mask:
            node = mask.bit_length() - 1
            found.append(node)
            mask ^= 1 << node
        return found[::-1]
    digits = bin(mask)[:1:-1]
    node = digits.find("1")
    while node >= 0:
        found.append(node)
        node = digits.find("1", node + 1)
    return found


class Index:
    """Node 0 is the document. A node's subtree is the range from it to its ``end``.

    ``nodes`` holds lxml's element, or the string of a text node.
    """

    def __init__(self, root: Any, url: str) -> None:
        self.nodes: list[Any] = [None]
        self.tags: list[str] = [DOCUMENT]
        self.parent: list[int] = [-1]
        self.end: list[int] = []
        self.memo: dict[Any, Any] = {}  # for what other rooms derive from this index
        self._texts: dict[int, str] = {}
        self._children: dict[int, list[int]] = {}
        self._number(root, url)

    def _number(self, root: Any, url: str) -> None:
        if root.xpath("count(//node())") > MAX_PAGE_NODES:
            raise LimitError(f"the page has more than {MAX_PAGE_NODES:,} nodes", url=url)
        nodes, tags, parents = self.nodes, self.tags, self.parent
        ends: list[tuple[int, int]] = []
        tops = [*list(root.itersiblings(preceding=True))[::-1], root, *root.itersiblings()]
        open_elements: list[tuple[int, int]] = []
        parent, children_left = 0, len(tops) + 1
        for top in tops:
            for element in top.iter():
                number, tag = len(nodes), element.tag
                nodes.append(element)
                parents.append(parent)
                if tag.__class__ is str:
                    tags.append(tag)
                    if text := element.text:
                        nodes.append(text)
                        tags.append(TEXT)
                        parents.append(number)
                    if count := len(element):
                        open_elements.append((parent, children_left))
                        parent, children_left = number, count
                        if len(open_elements) > MAX_DEPTH:
                            raise LimitError(f"the page nests deeper than {MAX_DEPTH}", url=url)
                        continue
                else:
                    tags.append(COMMENT)
                while True:
                    ends.append((number, len(nodes)))
                    if tail := nodes[number].tail:
                        nodes.append(tail)
                        tags.append(TEXT)
                        parents.append(parent)
                    children_left -= 1
                    if children_left:
                        break
                    number = parent
                    parent, children_left = open_elements.pop()
        self.end = list(range(1, len(nodes) + 1))
        self.end[0] = len(nodes)
        for number, end in ends:
            self.end[number] = end

    @cached_property
    def by_tag(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for node, tag in enumerate(self.tags):
            found[tag].append(node)
        return dict(found)

    @cached_property
    def by_attribute(self) -> dict[str, dict[str, list[int]]]:
        """The elements that have each value of each attribute."""
        found: dict[str, dict[str, list[int]]] = defaultdict(dict)
        nodes = self.nodes
        for node, tag in enumerate(self.tags):
            if tag[0] != "#":
                for name, value in nodes[node].items():
                    found[name].setdefault(value, []).append(node)
        return dict(found)

    def is_element(self, node: int) -> bool:
        return self.tags[node][0] != "#"

    def attribute(self, node: int, name: str) -> str:
        return self.nodes[node].get(name) or "" if self.tags[node][0] != "#" else ""

    def text(self, node: int) -> str:
        """What a reader sees of the node."""
        if node not in self._texts:
            readable = self.tags[node] not in (DOCUMENT, COMMENT)
            self._texts[node] = text_of(self.nodes[node]) if readable else ""
        return self._texts[node]

    def children(self, node: int) -> list[int]:
        if node not in self._children:
            found, child, end = [], node + 1, self.end
            while child < end[node]:
                found.append(child)
                child = end[child]
            self._children[node] = found
        return self._children[node]

    def ancestors(self, node: int) -> Iterator[int]:
        """From the parent up to the document."""
        while (node := self.parent[node]) >= 0:
            yield node

    def holds(self, outer: int, inner: int) -> bool:
        return outer <= inner < self.end[outer]

    def common_ancestor(self, nodes: Iterable[int]) -> int:
        """The lowest node whose subtree holds them all."""
        ordered = sorted(nodes)
        top = ordered[0]
        while self.end[top] <= ordered[-1]:
            top = self.parent[top]
        return top

    def child_towards(self, outer: int, inner: int) -> int:
        while self.parent[inner] != outer:
            inner = self.parent[inner]
        return inner


def texts_in(index: Index, start: int, end: int) -> Iterator[int]:
    """The text nodes of a range that are not blank."""
    tags, nodes = index.tags, index.nodes
    return (n for n in range(start, end) if tags[n] == TEXT and not nodes[n].isspace())
