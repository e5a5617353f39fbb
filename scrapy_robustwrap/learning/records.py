"""Finding the records of a list, and the queries that select them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from scrapy_robustwrap.alignment import Known, Peers, cluster_nodes, find_peers, markup_of
from scrapy_robustwrap.alignment.clusters import form_of
from scrapy_robustwrap.alignment.peers import SET_APART
from scrapy_robustwrap.dsxpath import Position, Query, Step, anchors
from scrapy_robustwrap.induction import Anchors, Evaluator, Sample, induce_queries
from scrapy_robustwrap.induction.paths import f_half
from scrapy_robustwrap.learning.places import Place, hits_of, typed_value
from scrapy_robustwrap.learning.priors import prior
from scrapy_robustwrap.learning.scope import Scope
from scrapy_robustwrap.limits import MAX_RECORDS
from scrapy_robustwrap.matching import Finder, Hit, likeness
from scrapy_robustwrap.page import Index, Page, mask_of, members, resemblance
from scrapy_robustwrap.page.names import classes_of
from scrapy_robustwrap.wrapper import Field, Locator, Record
from scrapy_robustwrap.wrapper.locating import find_records, node_text

_SEEDS_CLUSTERED = 24
_HITS_CLUSTERED = 8
_CLUSTERS_COMPARED = 4
_NEAR = 300
_RECORDS_COMPARED = 40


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


def find_listing(page: Page, seeds: list[Record], fields: dict[str, Field], key: str) -> Listing | None:
    """The dominant cluster of the seeds' keys, grown into the whole list."""
    found: list[tuple[Record, list[Hit]]] = []
    for seed in seeds:
        scope = Scope(page, seed)
        if scope.value(key) and (hits := hits_of(scope, scope.value(key)[0], fields[key], False)):
            is_typed = fields[key].kind not in ("text", "url")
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
    for cluster in clusters:
        if len(cluster) >= largest / 2:
            known = [_known(page, seed, hit, fields, key) for seed, hit in cluster]
            cluster, known = _without_strays(page.index, cluster, known)
            near = sum(_nearness(one) for one in known)
            worth = sum(prior(Place(Scope(page), h, (h.node,)), key, fields[key].kind) for _, h in cluster[:3])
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


def _peers(page: Page, cluster: list[tuple[Record, Hit]], known: list[Known], field: Field) -> Peers:
    index, attribute = page.index, cluster[0][1].attribute
    examples = [hit.text for _, hit in cluster[:3]]

    def fit(node: int) -> float:
        text = node_text(index.nodes[node], (attribute,), True) if attribute else index.text(node)
        return max(0.01, *(likeness(text, example) for example in examples)) if text else 0

    return find_peers(index, known, fit)


def _listing(page: Page, peers: Peers, seeds: list[Record], known: list[Known], worth: float) -> Listing:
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


def _data_listings(page: Page, seeds: list[Record], fields: dict[str, Field], key: str) -> Iterator[Listing]:
    """Lists that only a script holds, as an array of objects."""
    arrays: dict[Locator, None] = {}
    for seed in seeds[:_HITS_CLUSTERED]:
        scope = Scope(page, seed)
        for value in scope.value(key)[:1]:
            for hit in Finder.of(page).in_data(typed_value(scope, value, fields[key]), fields[key].kind):
                for end in (n for n, step in enumerate(hit.path) if isinstance(step, int)):
                    path = tuple(step for step in hit.path[:end] if isinstance(step, str))
                    arrays[Locator(origin=hit.origin, path=path)] = None
    for locator in arrays:
        scopes = [Scope(page, data=one) for one in find_records(page, locator)]
        support = 0.9 * len(scopes) / (len(scopes) + 6)
        for seed in seeds[:_SEEDS_CLUSTERED]:
            for scope in scopes:
                if scope.seed is None and key in seed and _shown(scope, seed, key, fields[key]):
                    support += sum(_shown(scope, seed, n, f) for n, f in fields.items() if n in seed)
                    scope.seed = seed
                    break
        if any(scope.seed for scope in scopes):
            yield Listing(page, scopes, support, locator=locator)


def _shown(scope: Scope, seed: Record, name: str, field: Field) -> bool:
    value: Any = seed[name]
    return bool(hits_of(scope, value[0] if isinstance(value, list) else value, field))


def record_locators(
    listings: list[Listing], others: list[Page], describe: Anchors
) -> tuple[tuple[Locator, ...], list[list[Scope]]]:
    """The queries for the listings' records, best first, and the scopes on the other pages."""
    if locator := listings[0].locator:
        found = [[Scope(page, data=one) for one in find_records(page, locator)] for page in others]
        return (locator,), found
    samples = [Sample(one.page.index, 0, tuple(s.node for s in one.scopes), 0, True, True) for one in listings]
    ranked = [(one.query, one.accuracy, one.score) for one in induce_queries(samples[:4], describe)]
    if not ranked or ranked[0][1] < 1:
        ranked += _by_way_of_keys(listings[0], samples, describe)
    models = list({markup_of(s.page.index, s.node) for one in listings for s in spread(one.scopes, 12)})
    known_names = frozenset().union(*models)
    fits: dict[tuple[int, int], float] = {}

    def elsewhere(query: Query, number: int) -> float:
        """The records like the known ones that it selects on another page, less those unlike."""
        index = others[number].index
        nodes = members(Evaluator.of(index).evaluate(query))
        sample = spread(nodes, _RECORDS_COMPARED)
        for node in sample:
            if (number, node) not in fits:
                markup = markup_of(index, node)
                alike = max(resemblance(markup, model) for model in models)
                is_apart = SET_APART(" ".join(classes_of(index, node) - known_names))
                fits[number, node] = -1 if is_apart else max(-0.5, min(1.0, 4 * (alike - 0.5)))
        return sum(fits[number, node] for node in sample) * len(nodes) / (len(sample) or 1)

    yields = [[elsewhere(query, n) for n in range(len(others))] for query, _, _ in ranked]
    most = [max(1.0, *column) for column in zip(*yields, strict=True)]

    def merit(number: int) -> float:
        query, accuracy, score = ranked[number]
        shares = [found / best for found, best in zip(yields[number], most, strict=True)]
        positions = sum(isinstance(p, Position) for step in query.steps for p in step.predicates)
        cost = min(score % 1000 / 2000, 0.2) + 0.25 * (score > 1000) + 0.15 * positions
        cost += 0.15 * any(getattr(test, "attribute", "") is None for test in anchors(query.steps))
        return 6 * accuracy + 2 * sum(shares) / (len(shares) + 0.5) - cost

    order = sorted(range(len(ranked)), key=merit, reverse=True)
    chosen = [ranked[order[0]][0]] if order else []
    for query, accuracy, _ in (ranked[number] for number in order[1:]):
        names = anchors(query.steps)
        is_apart = all(names.isdisjoint(anchors(other.steps)) for other in chosen)
        if names and is_apart and accuracy >= ranked[order[0]][1] - 0.03 and len(chosen) < 3:
            chosen.append(query)
    scopes = []
    for page in others:
        selections = (Evaluator.of(page.index).evaluate(query) for query in chosen)
        nodes = members(next(filter(None, selections), 0))
        scopes.append(scopes_at(page, nodes if len(nodes) <= MAX_RECORDS else []))
    return tuple(Locator(query=str(query)) for query in chosen), scopes


def _by_way_of_keys(
    listing: Listing, samples: list[Sample], describe: Anchors
) -> Iterator[tuple[Query, float, float]]:
    """Two-directional queries, for records that only their content tells from their siblings."""
    index, start = listing.page.index, listing.scopes[0].node
    keys = [key if index.is_element(key) else index.parent[key] for key in listing.keys]
    above = [node for node in index.ancestors(keys[0]) if node >= start]
    if not above:
        return
    place = Position(sum(index.tags[node] == index.tags[start] for node in above))
    climb = Step("ancestor", index.tags[start], (place,))
    wanted = mask_of(samples[0].targets)
    for one in induce_queries([Sample(index, 0, tuple(keys), plural=True)], describe, 4):
        query = Query((*one.query.steps, climb), absolute=True)
        found = Evaluator.of(index).evaluate(query)
        yield query, f_half((found & wanted).bit_count(), found.bit_count(), wanted.bit_count()), one.score + 150


def spread(items: list[Any], count: int) -> list[Any]:
    """At most ``count`` items, evenly spaced from the first to the last."""
    if len(items) <= count:
        return items
    return [items[round(n * (len(items) - 1) / (count - 1))] for n in range(count)]
