"""Comparing records: their markup, and the route from a record's element to its key."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from scrapy_robustwrap.alignment.clusters import position_of
from scrapy_robustwrap.page import Index
from scrapy_robustwrap.page.index import TEXT
from scrapy_robustwrap.page.names import classes_of

CELLS = ("td", "th")
_LARGEST_SAMPLE = 300


def markup_of(index: Index, node: int) -> frozenset[str]:
    """The tags and classes within a record."""
    tags, parents = index.tags, index.parent
    names = {tags[node], *classes_of(index, node)}
    for inner in range(node + 1, min(index.end[node], node + _LARGEST_SAMPLE)):
        if tags[inner][0] != "#":
            names.add(f"{tags[parents[inner]]}>{tags[inner]}")
            names |= classes_of(index, inner)
    return frozenset(names)


def spine(index: Index, top: int, node: int) -> list[int]:
    spine = [node]
    while spine[-1] != top:
        spine.append(index.parent[spine[-1]])
    return spine[::-1]


def counterpart(index: Index, start: int, route: Sequence[int]) -> int | None:
    """The node under ``start`` that plays the part of the route's last node."""
    node = start
    for model in route:
        tag, classes = index.tags[model], classes_of(index, model)
        children = [child for child in index.children(node) if index.tags[child] == tag]
        place = position_of(index, model)
        placed = children[place - 1 : place]
        shared = {child: len(classes & classes_of(index, child)) for child in children if classes}
        if most := max(shared.values(), default=0):
            options = [child for child in placed + children if shared[child] == most]
        elif tag == TEXT:
            options = [child for child in placed + children if not index.nodes[child].isspace()]
        else:
            options = placed or (children if len(children) == 1 and tag not in CELLS else [])
        if not options:
            return _by_name(index, start, route)
        node = options[0]
    return node


def _by_name(index: Index, start: int, route: Sequence[int]) -> int | None:
    """The counterpart under more or fewer wrappers, by the route's last named node."""
    for depth in range(len(route) - 1, max(len(route) - 4, -1), -1):
        tag, classes = index.tags[route[depth]], classes_of(index, route[depth])
        if classes or is_heading(tag):
            nodes = index.by_tag[tag]
            inside = nodes[bisect_right(nodes, start) : bisect_left(nodes, index.end[start])]
            named = [node for node in inside if classes_of(index, node) == classes]
            return counterpart(index, named[0], route[depth + 1 :]) if len(named) == 1 else None
    return None


def is_heading(tag: str) -> bool:
    return tag[0] == "h" and tag[1:].isdigit()


def header_of(index: Index, holder: int) -> str:
    """The header row of the table whose rows are children of ``holder``."""
    table = holder if index.tags[holder] == "table" else max(index.parent[holder], 0)
    nodes = range(table, min(index.end[table], table + 200)) if index.tags[table] == "table" else ()
    first = next((node for node in nodes if index.tags[node] == "th"), 0)
    is_row = first and all(index.tags[n] != "td" for n in index.children(index.parent[first]))
    return index.text(index.parent[first]) if is_row else ""
