"""From the keys of known records to every record of their list.

De Mol et al. evaluate the merged path, which needs two samples and misses the rows of a grid that
no sample is in. We find the level at which the path repeats, and take each element there that has
the rest of the path and resembles the known records.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from scrapy_robustwrap.alignment.asides import SET_APART, is_teaser, says_advertisement
from scrapy_robustwrap.alignment.clusters import position_of
from scrapy_robustwrap.alignment.levels import ITEM_TAGS, Known, levelled, record_of
from scrapy_robustwrap.alignment.routes import (
    CELLS,
    counterpart,
    header_of,
    markup_of,
    spine,
)
from scrapy_robustwrap.page import Index, resemblance
from scrapy_robustwrap.page.names import classes_of, is_stable_name

_NEVER = 9.0
_MOST_WRAPPERS = 3


class Peers(NamedTuple):
    records: list[int]  # the element at which each record starts
    keys: dict[int, int]  # the node of each record's key
    known: list[int]  # the elements of the known records, in their order


def find_peers(index: Index, known: Sequence[Known], fit: Callable[[int], float]) -> Peers:
    """``fit`` says, from 0 to 1, how much a node's value looks like the known keys."""
    keys = [one.key for one in known]
    starts = levelled(index, [record_of(index, one, keys) for one in known], keys)
    found = dict(zip(starts, keys, strict=True))
    search = _Search(index, found, fit)
    routes = {_route(index, start, key): (start, key) for start, key in found.items()}
    for start, key in routes.values():
        found = search.like(start, key) | found
    # A wrapper that looks like its record has the same key; the one most like a known start wins.
    by_likeness = sorted(found, key=lambda start: (start in starts, search.likeness(start)))
    found = {start: key for key, start in {found[one]: one for one in by_likeness}.items()}
    for _ in range(_MOST_WRAPPERS if len(found) > 3 else 0):
        # A wrapper around each record often says what kind of record it is.
        lifted = {index.parent[start]: key for start, key in found.items()}
        if len(lifted) < len(found) or len({index.tags[node] for node in lifted}) > 1:
            break
        if any(index.holds(one, after) for one, after in pairwise(sorted(lifted))):
            break
        found, starts = lifted, [index.parent[start] for start in starts]
    return Peers(sorted(found), found, starts)


def _route(index: Index, start: int, key: int) -> tuple[tuple[str, int], ...]:
    below = spine(index, start, key)[1:]
    return ((index.tags[start], 0), *((index.tags[n], position_of(index, n)) for n in below))


class _Search:
    def __init__(self, index: Index, known: dict[int, int], fit: Callable[[int], float]) -> None:
        self.index, self.fit = index, fit
        starts = list(known)
        self.classes = frozenset().union(*(classes_of(index, start) for start in starts))
        self.has_advertisements = any(says_advertisement(index, start) for start in starts)
        leads = {self._first_cell(start, key) for start, key in known.items()}
        self.label = leads.pop() if len(leads) == 1 < len(starts) else ""
        self.starts = starts
        self._markups: dict[int, frozenset[str]] = {}
        self.markups = list({markup_of(index, start) for start in starts[:12]})
        self.container = index.common_ancestor(index.parent[start] for start in starts)
        self.parents = list(dict.fromkeys(index.parent[start] for start in starts))

    def markup(self, node: int) -> frozenset[str]:
        if node not in self._markups:
            self._markups[node] = markup_of(self.index, node)
        return self._markups[node]

    def likeness(self, node: int) -> float:
        return max(resemblance(self.markup(node), one) for one in self.markups)

    def like(self, start: int, key: int) -> dict[int, int]:
        """The records like one known record, with their keys."""
        index, route = self.index, spine(self.index, start, key)[1:]
        classes = classes_of(index, start)
        groups: dict[int, dict[int, int]] = {}
        strains: dict[int, float] = {}
        for node in index.by_tag[index.tags[start]]:
            parent = index.parent[node]
            if parent not in strains:
                strains[parent] = min(self._strain(parent, one) for one in self.parents[:4])
            strain = strains[parent]
            if strain > 2 or (found := counterpart(index, node, route)) is None:
                continue
            theirs = classes_of(index, node)
            is_other_row = self.label and self._first_cell(node, found) != self.label
            is_advertisement = says_advertisement(index, node) and not self.has_advertisements
            if is_other_row or is_advertisement or SET_APART(" ".join(theirs - self.classes)):
                continue
            strain += bool(classes) and classes.isdisjoint(theirs)
            alike = self.likeness(node)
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
        cells = [child for child in index.children(row) if index.tags[child] in CELLS]
        is_pair = len(cells) == 2 and index.text(cells[1]) == index.text(key)
        return index.text(cells[0]) if is_pair else ""

    def _strain(self, parent: int, model: int) -> float:
        """How unlike the known records' surroundings those of a parent's children are."""
        index = self.index
        if parent == model:
            return 0
        fork = index.common_ancestor((parent, model))
        ours, theirs = (self._looks(spine(index, fork, node)[1:]) for node in (model, parent))
        record = self._looks(self.starts[:1])[0]
        if record[1] or record[0] in ITEM_TAGS:
            plain = [[look for look in looks if look != record] for looks in (ours, theirs)]
            if plain[0] == plain[1] and record in ours + theirs:
                return 0
        outside = not index.holds(self.container, fork)
        names = [frozenset().union(*(look[1] for look in looks)) for looks in (ours, theirs)]
        if SET_APART(" ".join(names[1] - names[0])):
            return _NEVER
        if outside and is_teaser(index, parent) and not is_teaser(index, model):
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
        order = sorted(peers)
        looks = {node: self.markup(node) for node in order}
        unlike = [node for node in order if looks[node] not in self.markups]
        if len(unlike) < 2:
            return peers
        common, count = Counter(looks[node] for node in unlike).most_common(1)[0]
        follows = Counter(
            looks[after] == common for one, after in pairwise(order) if one not in unlike
        )
        if count >= 0.3 * len(order) and follows[True] >= 3 and not follows[False]:
            return {node: key for node, key in peers.items() if looks[node] != common}
        return peers
