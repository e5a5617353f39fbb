"""Finding the list that shows some seeds, and all its records."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from scrapy_robustwrap.alignment import Known, Peers, cluster_nodes, find_peers
from scrapy_robustwrap.alignment.clusters import form_of, in_usual_place
from scrapy_robustwrap.learning.places import Place, hits_of, typed_value
from scrapy_robustwrap.learning.priors import prior
from scrapy_robustwrap.learning.scope import Scope
from scrapy_robustwrap.matching import Finder, Hit, likeness
from scrapy_robustwrap.page import Index, Page
from scrapy_robustwrap.wrapper import Field, Locator, Record
from scrapy_robustwrap.wrapper.locating import find_records, node_text

_SEEDS_CLUSTERED = 24
_HITS_CLUSTERED = 8
_CLUSTERS_COMPARED = 4
_NEAR = 300


class Listing(NamedTuple):
    """The records of one list on one page, with a seed on the scopes of the known ones."""

    page: Page
    scopes: list[Scope]
    support: float  # how many of the seeds' values it accounts for
    keys: tuple[int, ...] = ()
    locator: Locator | None = None  # of records in JSON

    @property
    def seeded(self) -> list[Scope]:
        return [scope for scope in self.scopes if scope.seed]


def scopes_at(page: Page, nodes: list[int]) -> list[Scope]:
    """The scopes of the records that start at these nodes."""
    index, scopes = page.index, []
    for before, node, after in zip([0, *nodes], nodes, [*nodes[1:], len(index.tags)], strict=False):
        parent = index.parent[node]
        start = min(max(index.end[before] if before > parent else 0, parent + 1), node)
        scopes.append(Scope(page, None, node, (start, min(after, index.end[parent]))))
    return scopes


def find_listing(
    page: Page, seeds: list[Record], fields: dict[str, Field], key: str
) -> Listing | None:
    """The dominant cluster of the seeds' keys, grown into the whole list."""
    found: list[tuple[Record, list[Hit]]] = []
    for seed in {repr(seed): seed for seed in seeds}.values():
        scope = Scope(page, seed)
        if scope.value(key) and (hits := hits_of(scope, scope.value(key)[0], fields[key], False)):
            is_typed = fields[key].has_conventions
            hits.sort(key=lambda hit: (not (hit.is_whole or is_typed), bool(hit.attribute)))
            found.append((seed, hits[: _HITS_CLUSTERED * (3 if len(seeds) < 4 else 1)]))
        if len(found) == _SEEDS_CLUSTERED:
            break
    listings = list(_listings(page, found, fields, key))
    if not listings or max(len(one.scopes) for one in listings) < 2:
        listings += _data_listings(page, seeds, fields, key)
    return max(listings, key=lambda one: one.support, default=None)


def _listings(
    page: Page, found: list[tuple[Record, list[Hit]]], fields: dict[str, Field], key: str
) -> Iterator[Listing]:
    by_attribute: dict[str, dict[int, dict[int, Hit]]] = defaultdict(lambda: defaultdict(dict))
    for number, (_, hits) in enumerate(found):
        for hit in hits:
            by_attribute[hit.attribute][number][hit.node] = hit
    clusters = [
        [(found[number][0], hits[number][node]) for number, node in cluster.nodes.items()]
        for hits in by_attribute.values()
        for cluster in cluster_nodes(page.index, ((n, list(nodes)) for n, nodes in hits.items()))
    ]
    largest = max(map(len, clusters), default=0)
    rated = []
    for members in clusters:
        if len(members) >= largest / 2:
            known = [_known(page, seed, hit, fields, key) for seed, hit in members]
            cluster, known = _without_strays(page.index, members, known)
            near = sum(_nearness(one) for one in known)
            worth = sum(
                prior(Place(Scope(page), h, (h.node,)), key, fields[key].kind)
                for _, h in cluster[:3]
            )
            rated.append((len(cluster) + near + 0.1 * worth, cluster, known, worth))
    rated.sort(key=lambda entry: -entry[0])
    seen = set()
    for rating, cluster, known, worth in rated[:_CLUSTERS_COMPARED]:
        if rating < 0.7 * rated[0][0]:
            break
        peers = _peers(page, cluster, known, fields[key])
        if tuple(peers.records) not in seen:
            seen.add(tuple(peers.records))
            yield _listing(page, peers, [seed for seed, _ in cluster], known, worth)


def _without_strays(
    index: Index, cluster: list[tuple[Record, Hit]], known: list[Known]
) -> tuple[list[tuple[Record, Hit]], list[Known]]:
    """Drop the keys that only come close to the usual path, unless other values vouch for them."""
    forms = [form_of(index, one.key) for one in known]
    counts = Counter(forms)
    vouched = {form for form, one in zip(forms, known, strict=True) if any(one.fields)}
    most = max(counts.values())
    kept = [
        number
        for number, form in enumerate(forms)
        if form in vouched or (not vouched and (counts[form] > most / 2 or most == 1))
    ]
    if not vouched:
        usual = in_usual_place(index, [known[number].key for number in kept])
        kept = [number for number in kept if known[number].key in usual]
    return [cluster[n] for n in kept], [known[n] for n in kept]


def _known(page: Page, seed: Record, hit: Hit, fields: dict[str, Field], key: str) -> Known:
    scope, finder, near = Scope(page, seed), Finder.of(page), []
    low, high = max(hit.node - _NEAR, 0), min(hit.node + _NEAR, len(page.index.tags))
    for name, field in fields.items():
        if name != key and (values := scope.value(name)):
            hits = finder.in_markup(typed_value(scope, values[0], field), field.kind, low, high)
            near.append([one.node for one in hits])
    return Known(hit.node, near)


def _nearness(known: Known) -> float:
    gaps = (min(abs(node - known.key) for node in nodes) for nodes in known.fields if nodes)
    return sum(1 / (1 + gap / 100) for gap in gaps)


def _peers(
    page: Page, cluster: list[tuple[Record, Hit]], known: list[Known], field: Field
) -> Peers:
    index, attribute = page.index, cluster[0][1].attribute
    examples = [hit.text for _, hit in cluster[:3]]

    def fit(node: int) -> float:
        text = node_text(index.nodes[node], (attribute,), True) if attribute else index.text(node)
        return max(0.01, *(likeness(text, example) for example in examples)) if text else 0

    return find_peers(index, known, fit)


def _listing(
    page: Page, peers: Peers, seeds: list[Record], known: list[Known], worth: float
) -> Listing:
    scopes = {scope.node: scope for scope in scopes_at(page, peers.records)}
    support = 0.1 * worth / min(len(seeds), 3) + 0.9 * len(scopes) / (len(scopes) + 6)
    for seed, node, one in zip(seeds, peers.known, known, strict=True):
        scope = scopes[node]
        if scope.seed is None:
            scope.seed = seed
            for nodes in one.fields:
                support += any(scope.reach[0] <= n < scope.reach[1] for n in nodes)
            support += 1
    return Listing(page, list(scopes.values()), support, tuple(map(peers.keys.__getitem__, scopes)))


def _data_listings(
    page: Page, seeds: list[Record], fields: dict[str, Field], key: str
) -> Iterator[Listing]:
    """Lists that only a script holds, as an array of objects."""
    arrays: dict[Locator, None] = {}
    for seed in seeds[:_HITS_CLUSTERED]:
        scope = Scope(page, seed)
        for value in scope.value(key)[:1]:
            for hit in Finder.of(page).in_data(
                typed_value(scope, value, fields[key]), fields[key].kind
            ):
                for end in (n for n, step in enumerate(hit.path) if isinstance(step, int)):
                    path = tuple(step for step in hit.path[:end] if isinstance(step, str))
                    arrays[Locator(origin=hit.origin, path=path)] = None
    for locator in arrays:
        scopes = [Scope(page, data=one) for one in find_records(page, locator)]
        support = 0.9 * len(scopes) / (len(scopes) + 6)
        for seed in seeds[:_SEEDS_CLUSTERED]:
            for scope in scopes:
                if scope.seed is None and key in seed and _shown(scope, seed, key, fields[key]):
                    support += sum(
                        _shown(scope, seed, n, f) for n, f in fields.items() if n in seed
                    )
                    scope.seed = seed
                    break
        if any(scope.seed for scope in scopes):
            yield Listing(page, scopes, support, locator=locator)


def _shown(scope: Scope, seed: Record, name: str, field: Field) -> bool:
    value: Any = seed[name]
    return bool(hits_of(scope, value[0] if isinstance(value, list) else value, field))
