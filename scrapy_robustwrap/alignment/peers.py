"""From the keys of known records to every record of their list.

De Mol et al. evaluate the merged path, which needs two samples and misses the rows of a grid that
no sample is in. We find the level at which the path repeats, and take each element there that has
the rest of the path and resembles the known records.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from scrapy_robustwrap.alignment.clusters import position_of
from scrapy_robustwrap.page import Index, resemblance
from scrapy_robustwrap.page.index import TEXT
from scrapy_robustwrap.page.names import classes_of, is_stable_name

_ITEM_TAGS = frozenset({"li", "tr", "article", "dt", "section", "table", "dl", "option"})
_CELLS = ("td", "th")
_LARGEST_SAMPLE = 300
_NEVER = 9.0
_MOST_WRAPPERS = 3
SET_APART = re.compile(
    r"(?:^|[-_ ])(?:ads?|advert\w*|sponsor\w*|promoted|hide|hidden)(?:$|[-_ ])", re.IGNORECASE
).search


class Known(NamedTuple):
    """The node of a known record's key, and the nodes near it that show each other field."""

    key: int
    fields: Sequence[Sequence[int]]


class Peers(NamedTuple):
    records: list[int]  # the element at which each record starts
    keys: dict[int, int]  # the node of each record's key
    known: list[int]  # the elements of the known records, in their order


def markup_of(index: Index, node: int) -> frozenset[str]:
    """The tags and classes within a record."""
    tags, parents = index.tags, index.parent
    names = {tags[node], *classes_of(index, node)}
    for inner in range(node + 1, min(index.end[node], node + _LARGEST_SAMPLE)):
        if tags[inner][0] != "#":
            names.add(f"{tags[parents[inner]]}>{tags[inner]}")
            names |= classes_of(index, inner)
    return frozenset(names)


def find_peers(index: Index, known: Sequence[Known], fit: Callable[[int], float]) -> Peers:
    """``fit`` says, from 0 to 1, how much a node's value looks like the known keys."""
    keys = [one.key for one in known]
    starts = _levelled(index, [_record_of(index, one, keys) for one in known], keys)
    found = dict(zip(starts, keys, strict=True))
    search = _Search(index, found, fit)
    routes = {_route(index, start, key): (start, key) for start, key in found.items()}
    for start, key in routes.values():
        found = search.like(start, key) | found
    for _ in range(_MOST_WRAPPERS if len(found) > 3 else 0):
        # A wrapper around each record often says what kind of record it is.
        lifted = {index.parent[start]: key for start, key in found.items()}
        if len(lifted) < len(found) or len({index.tags[node] for node in lifted}) > 1:
            break
        if any(index.holds(one, after) for one, after in pairwise(sorted(lifted))):
            break
        found, starts = lifted, [index.parent[start] for start in starts]
    return Peers(sorted(found), found, starts)


def _levelled(index: Index, starts: list[int], keys: list[int]) -> list[int]:
    """Of known records with one path, all start at the lowest level where a good share do."""
    spines = [[key, *index.ancestors(key)] for key in keys]
    paths = [tuple(index.tags[node] for node in spine) for spine in spines]
    levels = [spine.index(start) for spine, start in zip(spines, starts, strict=True)]
    votes = Counter(zip(paths, levels, strict=True))
    sizes = Counter(paths)
    ranked = sorted(votes, key=lambda one: (4 * votes[one] > sizes[one[0]], -one[1]))
    usual = dict(ranked)
    return [spine[usual[path]] for spine, path in zip(spines, paths, strict=True)]


def _route(index: Index, start: int, key: int) -> tuple[tuple[str, int], ...]:
    below = _spine(index, start, key)[1:]
    return ((index.tags[start], 0), *((index.tags[n], position_of(index, n)) for n in below))


def _spine(index: Index, top: int, node: int) -> list[int]:
    spine = [node]
    while spine[-1] != top:
        spine.append(index.parent[spine[-1]])
    return spine[::-1]


def _counterpart(index: Index, start: int, route: Sequence[int]) -> int | None:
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
            options = placed or (children if len(children) == 1 and tag not in _CELLS else [])
        if not options:
            return _by_name(index, start, route)
        node = options[0]
    return node


def _by_name(index: Index, start: int, route: Sequence[int]) -> int | None:
    """The counterpart in a record with more or fewer wrappers, by the last named node of the route."""
    for depth in range(len(route) - 1, max(len(route) - 4, -1), -1):
        tag, classes = index.tags[route[depth]], classes_of(index, route[depth])
        if classes or _is_heading(tag):
            nodes = index.by_tag[tag]
            inside = nodes[bisect_right(nodes, start) : bisect_left(nodes, index.end[start])]
            named = [node for node in inside if classes_of(index, node) == classes]
            return _counterpart(index, named[0], route[depth + 1 :]) if len(named) == 1 else None
    return None


def _is_heading(tag: str) -> bool:
    return tag[0] == "h" and tag[1:].isdigit()


def _record_of(index: Index, known: Known, keys: Sequence[int]) -> int:
    """The lowest element that repeats and, with the siblings up to its next, holds most fields."""
    others = [key for key in keys if key != known.key]
    levels = []
    for node in (known.key, *index.ancestors(known.key)):
        if index.tags[node] in ("body", "html", "#document") and levels:
            break
        if inner := [key for key in others if index.holds(node, key)]:
            if _holds_its_like(index, node, known.key, inner[0]):
                return node
            break
        levels += [node] * index.is_element(node)
    fields = [nodes for nodes in known.fields if nodes]
    is_spread = any(known.key not in nodes for nodes in fields)
    repeating, whole = [], None
    for node in levels:
        inside = sum(any(index.holds(node, n) for n in nodes) for nodes in fields)
        if whole is None and inside == len(fields) and is_spread:
            whole = node
        is_likely = whole is not None or (bool(others) and node == levels[-1])
        if index.tags[node] in _CELLS and header_of(index, index.parent[index.parent[node]]):
            continue  # under a header, a cell is a field
        following = _next_alike(index, node, known.key, is_likely)
        in_run = sum(any(node <= n < (following or 0) for n in nodes) for nodes in fields)
        is_run = is_spread and in_run == len(fields) and index.tags[node] not in _CELLS
        if following and (is_likely or is_run or _is_item(index, node)):
            repeating.append(node)
            if 2 * inside > len(fields) or in_run == len(fields):
                return node
    if others and levels:
        return levels[-1] if whole is None or levels[-1] in repeating else whole
    return repeating[0] if repeating else whole or (levels or [index.parent[known.key]])[0]


def header_of(index: Index, holder: int) -> str:
    """The header row of the table whose rows are children of ``holder``."""
    table = holder if index.tags[holder] == "table" else max(index.parent[holder], 0)
    nodes = range(table, min(index.end[table], table + 200)) if index.tags[table] == "table" else ()
    first = next((node for node in nodes if index.tags[node] == "th"), 0)
    is_row = first and all(index.tags[n] != "td" for n in index.children(index.parent[first]))
    return index.text(index.parent[first]) if is_row else ""


def _is_item(index: Index, node: int) -> bool:
    tag = index.tags[node]
    is_named = bool(classes_of(index, node)) and tag not in _CELLS
    return is_named or tag in _ITEM_TAGS or _is_heading(tag)


def _holds_its_like(index: Index, node: int, key: int, inner_key: int) -> bool:
    """Whether a later record lies within this one, as it does after an unclosed tag."""
    ours, theirs = _spine(index, node, key), _spine(index, node, inner_key)
    if len(theirs) <= len(ours) or len(ours) > 1 and ours[1] == theirs[1]:
        return False
    looks = [(index.tags[n], classes_of(index, n)) for n in (*ours, *theirs[-len(ours) :])]
    between = {(index.tags[n], classes_of(index, n)) for n in theirs[: -len(ours)]}
    return looks[: len(ours)] == looks[len(ours) :] and len(between) <= 2 and _is_item(index, node)


def _next_alike(index: Index, node: int, key: int, is_likely: bool) -> int | None:
    """Where the record ends, if there are more like it beside it, within it or in other lists."""
    tag, classes, parent = index.tags[node], classes_of(index, node), index.parent[node]
    route, markup = _spine(index, node, key)[1:], markup_of(index, node)
    others = [n for n in index.children(parent) if index.tags[n] == tag and n != node]
    others = sorted(others, key=lambda n: (n < node, abs(n - node)))[:8]
    if classes:
        nested = index.by_tag[tag] if tag in ("tr", "li") else index.children(node)
        others += islice((n for n in nested if n != node and classes_of(index, n) == classes), 2)
    for other in others:
        alike = resemblance(markup, markup_of(index, other)) >= (0.4 if is_likely else 0.7)
        if alike and _counterpart(index, other, route) is not None:
            return other if node < other < index.end[parent] else index.end[parent]
    return None


class _Search:
    def __init__(self, index: Index, known: dict[int, int], fit: Callable[[int], float]) -> None:
        self.index, self.fit = index, fit
        starts = list(known)
        self.classes = frozenset().union(*(classes_of(index, start) for start in starts))
        leads = {self._first_cell(start, key) for start, key in known.items()}
        self.label = leads.pop() if len(leads) == 1 < len(starts) else ""
        self.starts = starts
        self.markups = list({markup_of(index, start) for start in starts[:12]})
        self.container = index.common_ancestor(index.parent[start] for start in starts)
        self.parents = list(dict.fromkeys(index.parent[start] for start in starts))

    def like(self, start: int, key: int) -> dict[int, int]:
        """The records like one known record, with their keys."""
        index, route = self.index, _spine(self.index, start, key)[1:]
        classes = classes_of(index, start)
        groups: dict[int, dict[int, int]] = {}
        strains: dict[int, float] = {}
        for node in index.by_tag[index.tags[start]]:
            parent = index.parent[node]
            if parent not in strains:
                strains[parent] = min(self._strain(parent, one) for one in self.parents[:4])
            strain = strains[parent]
            if strain > 2 or (found := _counterpart(index, node, route)) is None:
                continue
            theirs = classes_of(index, node)
            is_other_row = self.label and self._first_cell(node, found) != self.label
            if is_other_row or SET_APART(" ".join(theirs - self.classes)):
                continue
            strain += bool(classes) and classes.isdisjoint(theirs)
            markup = markup_of(index, node)
            alike = max(resemblance(markup, one) for one in self.markups)
            if (fit := self.fit(found)) and alike + 0.3 * fit >= 0.5 + 0.24 * strain:
                groups.setdefault(parent, {})[node] = found
        peers: dict[int, int] = {}
        for parent, group in groups.items():
            if not strains[parent] or sum(map(self.fit, group.values())) >= 0.55 * len(group):
                peers |= group
        return self._without_inner_rows(peers)

    def _first_cell(self, row: int, key: int) -> str:
        """The label of a row that holds only a label and the key."""
        index = self.index
        cells = [child for child in index.children(row) if index.tags[child] in _CELLS]
        is_pair = len(cells) == 2 and index.text(cells[1]) == index.text(key)
        return index.text(cells[0]) if is_pair else ""

    def _strain(self, parent: int, model: int) -> float:
        """How unlike the known records' surroundings those of a parent's children are."""
        index = self.index
        if parent == model:
            return 0
        fork = index.common_ancestor((parent, model))
        ours, theirs = (self._looks(_spine(index, fork, node)[1:]) for node in (model, parent))
        record = self._looks(self.starts[:1])[0]
        if record[1] or record[0] in _ITEM_TAGS:
            plain = [[look for look in looks if look != record] for looks in (ours, theirs)]
            if plain[0] == plain[1] and record in ours + theirs:
                return 0
        outside = not index.holds(self.container, fork)
        names = [frozenset().union(*(look[1] for look in looks)) for looks in (ours, theirs)]
        if SET_APART(" ".join(names[1] - names[0])):
            return _NEVER
        if outside and (header := header_of(index, model)) and (other := header_of(index, parent)):
            return 0.5 if header == other else _NEVER
        if len(ours) != len(theirs) or any(a[0] != b[0] for a, b in zip(ours, theirs, strict=True)):
            edits = Levenshtein.distance([look[:2] for look in ours], [x[:2] for x in theirs])
            return edits + 0.5 + outside
        strain = 0.5 * outside
        for (_, classes, name), (_, other_classes, other_name) in zip(ours, theirs, strict=True):
            if classes != other_classes:
                strain += (1 - resemblance(classes, other_classes)) * (3 if outside else 1)
            strain += (name != other_name) * (2 if outside and not classes else 0.5)
        return strain

    def _looks(self, nodes: list[int]) -> list[tuple[str, frozenset[str], str]]:
        index = self.index
        ids = (index.attribute(node, "id") for node in nodes)
        names = [name if is_stable_name(name) and not name[-1].isdigit() else "" for name in ids]
        return [
            (index.tags[node], classes_of(index, node), name)
            for node, name in zip(nodes, names, strict=True)
        ]

    def _without_inner_rows(self, peers: dict[int, int]) -> dict[int, int]:
        """Drop the further rows of records that take several, when they pass for a first row."""
        index, order = self.index, sorted(peers)
        looks = {node: markup_of(index, node) for node in order}
        unlike = [node for node in order if looks[node] not in self.markups]
        if len(unlike) < 2:
            return peers
        common, count = Counter(looks[node] for node in unlike).most_common(1)[0]
        follows = Counter(looks[after] == common for one, after in pairwise(order) if one not in unlike)
        if count >= 0.3 * len(order) and follows[True] >= 3 and not follows[False]:
            return {node: key for node, key in peers.items() if looks[node] != common}
        return peers
