"""The places in a seed's scope that show a field's value, grouped by their path in the scope.

The grouping is the vote of De Mol et al., section 8: a place that many seeds share comes first.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from scrapy_robustwrap.alignment.clusters import position_of
from scrapy_robustwrap.learning.scope import Scope
from scrapy_robustwrap.matching import Finder, Hit
from scrapy_robustwrap.matching.finder import hits_in_data
from scrapy_robustwrap.matching.folding import fold, span_of
from scrapy_robustwrap.page import Index, mask_of
from scrapy_robustwrap.page.index import TEXT
from scrapy_robustwrap.page.names import classes_of
from scrapy_robustwrap.page.source import lines_of
from scrapy_robustwrap.wrapper import Field

_MOST_VALUES = 80
_SEPARATOR = re.compile(r"\s*([^\w\s]{1,2})\s*").fullmatch


class Place(NamedTuple):
    scope: Scope
    hit: Hit
    targets: tuple[int, ...] = ()
    coverage: float = 1.0  # the share of a list's values that the targets show
    tolerated: int = 0
    separator: str = ""
    lines: tuple[int, int | None] | None = None

    @property
    def side(self) -> str:
        """Where it lies, seen from its record."""
        scope, node = self.scope, self.hit.node
        if node < 0 or not scope.node or scope.own[0] <= node < scope.own[1]:
            return "inside"
        if scope.reach[0] <= node < scope.reach[1]:
            return "after" if node > scope.node else "before"
        return "outside"

    @property
    def signature(self) -> Hashable:
        hit, index = self.hit, self.scope.page.index
        if hit.node < 0:
            keys = tuple(key for key in hit.path if isinstance(key, str))
            return hit.origin, keys or hit.text[: hit.span[0]], self.separator
        node, steps = self.targets[0], list[tuple[str, int]]()
        while node > 0 and node != self.scope.node and len(steps) < 4:
            is_cell = index.tags[node] == "td" and self.scope.node
            steps.append((index.tags[node], position_of(index, node) if is_cell else 0))
            node = index.parent[node]
        classes = min(classes_of(index, self.targets[0]), default="")
        name = "".join(index.attribute(self.targets[0], a) for a in ("itemprop", "property"))
        name += index.attribute(self.targets[0], "name") * (steps[:1] == [("meta", 0)])
        return (
            self.side,
            hit.attribute,
            tuple(steps),
            classes,
            name,
            self.separator,
            self.lines,
            bool(hit.run),
        )


def typed_value(scope: Scope, value: Any, field: Field) -> Any:
    """A seed's link may be typed relative to its page."""
    return scope.page.absolute(value) or value if field.kind == "url" else value


def hits_of(scope: Scope, value: Any, field: Field, data: bool = True) -> list[Hit]:
    """A record's own hits or, failing whole ones there, those around it too."""
    finder, kind, value = Finder.of(scope.page), field.kind, typed_value(scope, value, field)
    if scope.data is not None:
        return hits_in_data(finder, scope.data, value, kind)
    if not scope.node:
        return finder.in_markup(value, kind) + (finder.in_data(value, kind) if data else [])
    hits = finder.in_markup(value, kind, *scope.own)
    if not any(hit.is_whole for hit in hits):
        hits += finder.in_markup(value, kind, scope.own[1], scope.reach[1])
        hits += finder.in_markup(value, kind, scope.reach[0], scope.node)
    if not hits:
        above = [hit for hit in finder.in_markup(value, kind, 0, scope.node) if hit.node > 0]
        above.sort(key=lambda hit: (hit.is_whole, hit.node), reverse=True)
        hits = above[:3] or finder.in_markup(value, kind, scope.reach[1])[:2]
    return hits


def places_of(scope: Scope, name: str, field: Field) -> list[Place]:
    values = scope.value(name)
    if field.multiple:
        return list(_list_places(scope, values, field))
    return [place for hit in hits_of(scope, values[0], field) for place in _single(scope, hit)]


def _single(scope: Scope, hit: Hit) -> Iterator[Place]:
    yield Place(scope, hit, hit.run or ((hit.node,) if hit.node >= 0 else ()))
    if hit.node < 0 or hit.attribute or hit.run:
        return
    index, finder = scope.page.index, Finder.of(scope.page)
    yield from _by_lines(scope, hit, [hit.shown])
    if index.tags[hit.node] == TEXT:
        # Beside a label, the text may have child elements in other records.
        parent = index.parent[hit.node]
        text = index.text(parent) if finder.size(parent) < 80 + len(hit.text) else ""
        if parent >= scope.node and (span := span_of(hit.shown, text)):
            yield Place(scope, hit._replace(node=parent, text=text, span=span), (parent,))
        return
    outer = max(finder.outermost(hit.node), scope.node)
    if outer < hit.node and index.tags[outer] != "head" and index.text(outer) == hit.text:
        yield Place(scope, hit._replace(node=outer), (outer,))


def _by_lines(scope: Scope, hit: Hit, values: list[Any]) -> Iterator[Place]:
    """The place of values that are some lines of an element's text."""
    index = scope.page.index
    node = index.parent[hit.node] if hit.is_whole or index.tags[hit.node] == TEXT else hit.node
    if node < max(scope.node, 1) or index.end[node] - node > 10 * len(values) + 10:
        return
    if hit.is_whole and not any(index.tags[child] == "br" for child in index.children(node)):
        return
    lines, wanted = list(map(fold, lines_of(index.nodes[node]))), fold("".join(map(str, values)))
    for start in range(min(len(lines), 4)):
        run = list(accumulate(lines[start:]))
        if wanted in run and len(lines) > 1:
            stop = start + run.index(wanted) + 1
            whole = hit._replace(node=node, text=hit.shown, span=(0, len(hit.shown)))
            to_the_end = stop == len(lines) or len(values) > 1
            yield Place(scope, whole, (node,), 0.9, lines=(start, None if to_the_end else stop))
            return


def _list_places(scope: Scope, values: list[Any], field: Field) -> Iterator[Place]:
    index, finder = scope.page.index, Finder.of(scope.page)
    if len(values) > _MOST_VALUES:
        values = values[: _MOST_VALUES // 2] + values[-_MOST_VALUES // 2 :]
    probes = {0, len(values) // 2, len(values) - 1}
    found = [hits_of(scope, value, field, n in probes) for n, value in enumerate(values)]
    groups: dict[Hashable, dict[int, dict[int, Hit]]] = defaultdict(lambda: defaultdict(dict))
    in_data: dict[Hashable, Place] = {}
    for number, hits in enumerate(found):
        for hit in hits:
            if number == 0 and len(values) > 1 and hit.node >= 0 and not hit.attribute:
                yield from _by_lines(scope, hit, values)
            if number == 0 and (split := _split_place(scope, hit, values, field)):
                yield split
            elif hit.node < 0:
                in_data.setdefault(Place(scope, hit).signature, Place(scope, hit))
            elif not hit.run:
                node, top = hit.node, hit.node if hit.attribute else finder.outermost(hit.node)
                while node >= max(top, 1):
                    for key in _list_keys(index, node):
                        groups[hit.attribute, key][number][node] = hit._replace(node=node)
                    node = index.parent[node]
    yield from in_data.values()
    runs = {(run[0], run[1][0].attribute): run for run in map(_in_order, groups.values())}
    most = max((len(nodes) for nodes, _ in runs), default=0)
    for nodes, hits_in_run in runs.values():
        if len(nodes) >= max(0.8 * most, 0.5 * len(values)):
            hit = min(hits_in_run, key=lambda one: one.is_whole)
            if sum(one.is_whole for one in hits_in_run) > len(nodes) / 2:
                hit = next(one for one in hits_in_run if one.is_whole)
            yield Place(scope, hit, nodes, len(nodes) / len(values), _further(index, nodes))


def _list_keys(index: Index, node: int) -> Iterator[Hashable]:
    """What the nodes of one list may have in common: their tag path, or class, or parent's path."""
    above = tuple(index.tags[n] for n in index.ancestors(node))
    yield index.tags[node], above
    yield index.tags[node], classes_of(index, node) or above[:1]
    if index.tags[node] != TEXT:
        yield above


def _in_order(by_value: dict[int, dict[int, Hit]]) -> tuple[tuple[int, ...], list[Hit]]:
    """The longest, then tightest, run of nodes that shows the values in their order."""
    options = [(sorted(hits), hits) for _, hits in sorted(by_value.items())]
    runs = []
    for first in options[0][0][:8]:
        run = [options[0][1][first]]
        for nodes, hits in options[1:]:
            later = nodes[bisect_right(nodes, run[-1].node) :]
            if later:
                run.append(hits[next((n for n in later[:3] if hits[n].is_whole), later[0])])
        runs.append(run)
    best = max(runs, key=lambda r: (len(r), sum(h.is_whole for h in r), r[0].node - r[-1].node))
    return tuple(hit.node for hit in best), best


def _further(index: Index, nodes: tuple[int, ...]) -> int:
    """The nodes that may continue a list of which a seed gives only the first values."""
    last = nodes[-1]
    holder = index.common_ancestor(nodes)
    if len(nodes) == 1:
        holder = next((n for n in index.ancestors(last) if index.end[n] > index.end[last] + 1), 0)
    look = index.tags[last], index.tags[index.parent[last]]
    after = range(index.end[last], index.end[holder])
    return mask_of(n for n in after if (index.tags[n], index.tags[index.parent[n]]) == look)


def _split_place(scope: Scope, hit: Hit, values: list[Any], field: Field) -> Place | None:
    """The place of one text that holds the list, with a separator between its values."""
    if len(values) < 2 or hit.is_whole or field.kind != "text":
        return None
    rest = hit.text[hit.span[1] :]
    second = span_of(values[1], rest)
    separator = second and _SEPARATOR(rest[: second[0]])
    if not separator:
        return None
    place = hit._replace(span=(hit.span[0], len(hit.text)))
    return Place(scope, place, (hit.node,) if hit.node >= 0 else (), separator=separator[1])
