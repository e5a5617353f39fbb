"""Section 7 of De Mol et al.: cluster paths by list edit distance, align them, merge them.

A step also carries its element's classes, which the paper leaves aside: they are what tells a
sidebar from the list beside it when both have the same tags.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from scrapy_robustwrap.page import Index
from scrapy_robustwrap.page.names import classes_of

ANY_TAG, ANY_POSITION = "*", 0
_THRESHOLD = 4.0
_MANY = 6
_CELLS = ("td", "th")


class PathStep(NamedTuple):
    tag: str
    position: int
    classes: frozenset[str]


Path = tuple[PathStep, ...]


def position_of(index: Index, node: int) -> int:
    """The node's place among its siblings of the same tag, from 1."""
    positions: dict[int, int] = index.memo.setdefault(position_of, {})
    if node not in positions:
        seen: Counter[str] = Counter()
        for child in index.children(index.parent[node]):
            seen[index.tags[child]] += 1
            positions[child] = seen[index.tags[child]]
    return positions[node]


def path_of(index: Index, node: int) -> Path:
    spine = [node, *index.ancestors(node)][-2::-1]
    return tuple(
        PathStep(index.tags[n], position_of(index, n), classes_of(index, n)) for n in spine
    )


def form_of(index: Index, node: int) -> Hashable:
    """Equal for nodes that have the same tags above them, and the same class and column."""
    path = path_of(index, node)
    columns = tuple(step.position for step in path[-4:] if step.tag in _CELLS)
    return tuple(step.tag for step in path), path[-1].classes, columns


def in_usual_place(index: Index, nodes: list[int]) -> set[int]:
    """The nodes that stand where most do within their records, below the level that repeats."""
    paths = {node: path_of(index, node) for node in nodes}
    for level in range(1, min(map(len, paths.values()), default=0) if len(nodes) >= _MANY else 0):
        [(usual, count)] = Counter(path[-level].position for path in paths.values()).most_common(1)
        if 2 * count <= len(paths):
            break
        kept = {node: path for node, path in paths.items() if path[-level].position == usual}
        # Siblings in other places are more records if nothing above them repeats.
        if len({path[:-level] for path in kept.values()}) < _MANY // 2:
            break
        paths = kept
    return set(paths)


def align(one: Path, other: Path) -> list[tuple[PathStep | None, PathStep | None]]:
    """The steps side by side, with ``None`` where one path has a step more."""
    if len(one) == len(other):
        return list(zip(one, other, strict=True))
    pairs: list[tuple[PathStep | None, PathStep | None]] = []
    for edit in Levenshtein.opcodes([s.tag for s in one], [s.tag for s in other]):
        ours, theirs = one[edit.src_start : edit.src_end], other[edit.dest_start : edit.dest_end]
        pairs += zip(ours or [None] * len(theirs), theirs or [None] * len(ours), strict=True)
    return pairs


def distance(centroid: Path, path: Path) -> float:
    total, has_forked = 0.0, False
    for ours, theirs in align(centroid, path):
        if ours is None or theirs is None:
            total += 1.5
        elif ours.tag not in (theirs.tag, ANY_TAG):
            total += 2.5
        else:
            if ours.position not in (theirs.position, ANY_POSITION):
                # Another cell of another row is another column, and so another field.
                total += 2.5 if has_forked and ours.tag in _CELLS else 0.5
            has_forked |= ours.position != theirs.position
            if ours.classes and theirs.classes and ours.classes.isdisjoint(theirs.classes):
                total += 1.5
    return total


def merge(centroid: Path, path: Path) -> Path:
    """The smallest path that encloses both: a wildcard stands wherever they differ."""
    return tuple(
        ours
        if theirs is None
        else PathStep(
            ours.tag if ours.tag == theirs.tag else ANY_TAG,
            ours.position if ours.position == theirs.position else ANY_POSITION,
            ours.classes & theirs.classes,
        )
        for ours, theirs in align(centroid, path)
        if ours is not None
    )


class Cluster:
    """Nodes with similar paths, at most one for each known record."""

    def __init__(self, path: Path) -> None:
        self.centroid = path
        self.nodes: dict[int, int] = {}


def cluster_nodes(index: Index, found: Iterable[tuple[int, list[int]]]) -> list[Cluster]:
    """Cluster the nodes that show each record's key. The largest cluster comes first."""
    clusters: list[Cluster] = []
    for record, nodes in found:
        paths = {node: path_of(index, node) for node in nodes}
        offers = sorted(
            (gap, number, node)
            for node, path in paths.items()
            for number, cluster in enumerate(clusters)
            if node not in cluster.nodes.values()
            and (gap := distance(cluster.centroid, path)) <= _THRESHOLD
        )
        for _, number, node in offers:
            cluster = clusters[number]
            if node in paths and record not in cluster.nodes:
                cluster.nodes[record] = node
                cluster.centroid = merge(cluster.centroid, paths.pop(node))
        for node, path in paths.items():
            clusters.append(Cluster(path))
            clusters[-1].nodes[record] = node
    return sorted(clusters, key=lambda cluster: -len(cluster.nodes))
