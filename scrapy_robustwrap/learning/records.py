"""The queries that select a list's records."""

from __future__ import annotations

from collections.abc import Iterator

from scrapy_robustwrap.alignment import markup_of
from scrapy_robustwrap.alignment.asides import SET_APART
from scrapy_robustwrap.dsxpath import Position, Query, Step, anchors
from scrapy_robustwrap.induction import Anchors, Evaluator, Sample, induce_queries
from scrapy_robustwrap.induction.paths import f_half
from scrapy_robustwrap.learning.listings import Listing, scopes_at
from scrapy_robustwrap.learning.sampling import spread
from scrapy_robustwrap.learning.scope import Scope
from scrapy_robustwrap.limits import MAX_RECORDS
from scrapy_robustwrap.page import Page, mask_of, members, resemblance
from scrapy_robustwrap.page.names import classes_of
from scrapy_robustwrap.wrapper import Locator
from scrapy_robustwrap.wrapper.locating import find_records

_RECORDS_COMPARED = 40


def record_locators(
    listings: list[Listing], others: list[Page], describe: Anchors
) -> tuple[tuple[Locator, ...], list[list[Scope]]]:
    """The queries for the listings' records, best first, and the scopes on the other pages."""
    if locator := listings[0].locator:
        found = [[Scope(page, data=one) for one in find_records(page, locator)] for page in others]
        return (locator,), found
    samples = [
        Sample(one.page.index, 0, tuple(s.node for s in one.scopes), 0, True, True)
        for one in listings
    ]
    ranked = [(one.query, one.accuracy, one.score) for one in induce_queries(samples[:4], describe)]
    if not ranked or ranked[0][1] < 1:
        ranked += _by_way_of_keys(listings[0], samples, describe)
    models = list(
        {markup_of(s.page.index, s.node) for one in listings for s in spread(one.scopes, 12)}
    )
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
        cost += 0.35 * any(getattr(test, "attribute", "") is None for test in anchors(query.steps))
        # Tied to the list's own box, it is safe from a teaser in the same markup elsewhere.
        cost -= 0.2 * (len(query.steps) == 2 and all(anchors((step,)) for step in query.steps))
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
        yield (
            query,
            f_half((found & wanted).bit_count(), found.bit_count(), wanted.bit_count()),
            one.score + 150,
        )
