"""Which ancestor of a key is its record."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from scrapy_robustwrap.alignment.routes import (
    CELLS,
    counterpart,
    header_of,
    is_heading,
    markup_of,
    spine,
)
from scrapy_robustwrap.page import Index, resemblance
from scrapy_robustwrap.page.index import TEXT
from scrapy_robustwrap.page.names import classes_of

ITEM_TAGS = frozenset({"li", "tr", "article", "dt", "section", "table", "dl", "option"})


class Known(NamedTuple):
    """The node of a known record's key, and the nodes near it that show each other field."""

    key: int
    fields: Sequence[Sequence[int]]


def levelled(index: Index, starts: list[int], keys: list[int]) -> list[int]:
    """Of known records with one path, all start at the lowest level where a good share do."""
    spines = [[key, *index.ancestors(key)] for key in keys]
    paths = [tuple(index.tags[node] for node in spine) for spine in spines]
    levels = [spine.index(start) for spine, start in zip(spines, starts, strict=True)]
    votes = Counter(zip(paths, levels, strict=True))
    sizes = Counter(paths)
    ranked = sorted(votes, key=lambda one: (4 * votes[one] > sizes[one[0]], -one[1]))
    usual = dict(ranked)
    return [spine[usual[path]] for spine, path in zip(spines, paths, strict=True)]


def record_of(index: Index, known: Known, keys: Sequence[int]) -> int:
    """The lowest element that repeats and, with the siblings up to its next, holds most fields."""
    others = [key for key in keys if key != known.key]
    levels: list[int] = []
    for node in (known.key, *index.ancestors(known.key)):
        if index.tags[node] in ("body", "html", "#document") and levels:
            break
        if inner := [key for key in others if index.holds(node, key)]:
            if _holds_its_like(index, node, known.key, inner[0]):
                return node
            break
        levels += [node] * index.is_element(node)
    fields = [nodes for nodes in known.fields if nodes]
    if not fields and levels and _are_alone_alike(index, levels[-1], keys):
        return levels[-1]
    is_spread = any(known.key not in nodes for nodes in fields)
    repeating, whole = [], None
    for node in levels:
        inside = sum(any(index.holds(node, n) for n in nodes) for nodes in fields)
        if whole is None and inside == len(fields) and is_spread:
            whole = node
        is_likely = whole is not None or (bool(others) and node == levels[-1])
        if index.tags[node] in CELLS and header_of(index, index.parent[index.parent[node]]):
            continue  # under a header, a cell is a field
        following = _next_alike(index, node, known.key, is_likely)
        in_run = sum(any(node <= n < (following or 0) for n in nodes) for nodes in fields)
        is_run = is_spread and in_run == len(fields) and index.tags[node] not in CELLS
        if following and (is_likely or is_run or _is_item(index, node)):
            repeating.append(node)
            if 2 * inside > len(fields) or in_run == len(fields):
                return node
    if others and levels:
        return levels[-1] if whole is None or levels[-1] in repeating else whole
    return repeating[0] if repeating else whole or (levels or [index.parent[known.key]])[0]


def _are_alone_alike(index: Index, node: int, keys: Sequence[int]) -> bool:
    """Whether several siblings hold one known key each: then nothing within them repeats."""
    parent = index.parent[node]
    holders = [index.child_towards(parent, key) for key in keys if parent < key < index.end[parent]]
    return len(set(holders)) == len(holders) > 3


def _is_item(index: Index, node: int) -> bool:
    tag = index.tags[node]
    is_named = bool(classes_of(index, node)) and tag not in CELLS
    return is_named or tag in ITEM_TAGS or is_heading(tag)


def _holds_its_like(index: Index, node: int, key: int, inner_key: int) -> bool:
    """Whether a later record lies within this one, as it does after an unclosed tag."""
    ours, theirs = spine(index, node, key), spine(index, node, inner_key)
    if len(theirs) <= len(ours) or (len(ours) > 1 and ours[1] == theirs[1]):
        return False
    looks = [(index.tags[n], classes_of(index, n)) for n in (*ours, *theirs[-len(ours) :])]
    between = {(index.tags[n], classes_of(index, n)) for n in theirs[: -len(ours)]}
    return looks[: len(ours)] == looks[len(ours) :] and len(between) <= 2 and _is_item(index, node)


def _label(index: Index, node: int, key: int) -> str:
    """The label that is all an element shows before the key. Rows with other labels are facts."""
    before = " ".join(index.text(n) for n in range(node, key) if index.tags[n] == TEXT).strip()
    return before if before.endswith(":") and len(before) < 30 else ""


def _next_alike(index: Index, node: int, key: int, is_likely: bool) -> int | None:
    """Where the record ends, if there are more like it beside it, within it or in other lists."""
    tag, classes, parent = index.tags[node], classes_of(index, node), index.parent[node]
    route, markup = spine(index, node, key)[1:], markup_of(index, node)
    label = _label(index, node, key)
    others = [n for n in index.children(parent) if index.tags[n] == tag and n != node]
    others = sorted(others, key=lambda n: (n < node, abs(n - node)))[:8]
    if classes:
        nested = index.by_tag[tag] if tag in ("tr", "li") else index.children(node)
        others += islice((n for n in nested if n != node and classes_of(index, n) == classes), 2)
    for other in others:
        alike = resemblance(markup, markup_of(index, other)) >= (0.4 if is_likely else 0.7)
        theirs = counterpart(index, other, route) if alike else None
        if theirs is not None and (not label or _label(index, other, theirs) == label):
            return other if node < other < index.end[parent] else index.end[parent]
    return None
