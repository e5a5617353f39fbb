"""From places to the locators that might read them, and what those read in other scopes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from scrapy_robustwrap.dsxpath import Compare, Position, Query, Step, anchors, is_printable
from scrapy_robustwrap.induction import Anchors, Evaluator, Ranked, Sample, induce_queries
from scrapy_robustwrap.learning.places import Place
from scrapy_robustwrap.learning.scope import Scope
from scrapy_robustwrap.page import Page, members
from scrapy_robustwrap.page.names import classes_of, is_stable_name, is_styling
from scrapy_robustwrap.wrapper import Field, Locator
from scrapy_robustwrap.wrapper.locating import data_texts, node_texts
from scrapy_robustwrap.wrapper.tables import Tables

_LAZY_SOURCE = re.compile(r"data-(?:.*-)?(?:src|original|lazy|lazy-img|lazyload|img)").fullmatch
_ID_KEY = re.compile(r"\d{3}|^\d+$|[(:/]").search
_MOST_SAMPLES = 4
_MOST_NODES = 400


@dataclass(eq=False)
class Candidate:
    locator: Locator
    places: list[Place]
    prior: float
    leans_on: frozenset[Any] = frozenset()
    query: Query | None = None
    is_labelled: bool = False
    is_last_resort: bool = False
    breadth: int = 0  # levels from its last anchor down to the value
    nodes: list[list[int]] = field(default_factory=list)  # for each scope, as are the next two
    texts: list[list[str]] = field(default_factory=list)
    values: list[list[Any]] = field(default_factory=list)
    agreement: float = 0.0  # with the seeds
    score: float = 0.0


def candidates_for(
    places: list[Place], kind: Field, describe: Anchors, best: int
) -> list[Candidate]:
    """The locators for a group of places that play the same part in their scopes."""
    model = places[0]
    hit = model.hit
    base = Locator(
        separator=model.separator,
        cents=hit.cents,
        lines=model.lines,
        join=bool(hit.run or model.lines) and not kind.multiple,
    )
    if hit.node < 0:
        return list(_in_data(places, base, kind))
    base = replace(base, attributes=_attributes(model))
    samples = [
        Sample(
            place.scope.page.index,
            place.scope.node,
            place.targets,
            place.tolerated | ~_allowed(place.scope, place.side != "outside"),
            partial=hit.attribute == "href" or not (place.hit.is_whole or hit.attribute),
            plural=kind.multiple and not (model.separator or model.lines),
        )
        for place in places[:_MOST_SAMPLES]
    ]
    if model.side == "outside" and _is_in_another_record(model):
        return list(_by_column(places, samples, base, describe))  # a cell may span the rows
    bounded = model.side in ("before", "after")
    ranked = induce_queries(samples, describe, best)
    if bounded:
        ranked = [one for one in ranked if one.query.steps[0].axis.endswith("sibling")]
    found = [_of_query(one, replace(base, bounded=bounded), places, kind) for one in ranked]
    if model.side == "outside":
        whole_page = induce_queries([one._replace(context=0) for one in samples], describe, 3)
        found += [_of_query(one, base, places, kind, 0.5) for one in whole_page]
    found += _by_column(places, samples, base, describe)
    if all(one.locator.weak for one in found):
        found += _by_generated_class(places, replace(base, bounded=bounded), kind)
    return found


def _is_in_another_record(place: Place) -> bool:
    index, record, node = place.scope.page.index, place.scope.node, place.hit.node
    look = index.tags[record], classes_of(index, record)
    holders = (n for n in (node, *index.ancestors(node)) if not index.holds(n, record))
    return any((index.tags[n], classes_of(index, n)) == look for n in holders)


def _by_generated_class(places: list[Place], base: Locator, kind: Field) -> Iterator[Candidate]:
    """A last resort, for where positions misread. It dies at the site's next build."""
    place = places[0]
    index, node = place.scope.page.index, place.targets[0]
    is_sibling = base.bounded and index.parent[node] == index.parent[place.scope.node]
    if not (is_sibling and place.side == "after") and place.side != "inside":
        return
    for name in index.attribute(node, "class").split()[:2]:
        if node != place.scope.node and is_printable(name) and not is_stable_name(name):
            test = Compare("has-word", "class", name)
            step = Step(
                "following-sibling" if is_sibling else "descendant", index.tags[node], (test,)
            )
            ranked = Ranked(Query((step,), absolute=not place.scope.node), 1, 0)
            found = _of_query(ranked, base, places, kind, -1.3)
            found.is_last_resort = True
            yield found


def _allowed(scope: Scope, bounded: bool) -> int:
    """The nodes that count as the record's."""
    return (1 << scope.reach[1]) - (1 << scope.reach[0]) if scope.node and bounded else -1


def _attributes(place: Place) -> tuple[str, ...]:
    """An image's address is in a lazy attribute until the image is shown, and then in ``src``."""
    name, index = place.hit.attribute, place.scope.page.index
    if not name or index.tags[place.hit.node] != "img" or not (name == "src" or _LAZY_SOURCE(name)):
        return (name,) if name else ()
    if name != "src":
        return name, "src"
    own = index.nodes[place.hit.node]
    lazy = [one for one in index.by_attribute if _LAZY_SOURCE(one)]
    return *[one for one in lazy if own.get(one) in (None, own.get("src"))][:3], "src"


def _of_query(
    ranked: Ranked, base: Locator, places: list[Place], kind: Field, bonus: float = 0.0
) -> Candidate:
    steps = ranked.query.steps
    leans_on = anchors(steps)
    tests = [one for one in leans_on if isinstance(one, Compare)]
    is_labelled = any(test.attribute is None for test in tests)
    styled = sum(all(map(is_styling, t.text.split())) for t in tests if t.attribute == "class")
    positions = [
        predicate.offset + predicate.from_end
        for step in steps
        for predicate in step.predicates
        if isinstance(predicate, Position)
        and (step.axis in ("child", "descendant") or predicate.offset > 1)
    ]
    is_beside = not is_labelled and any(step.axis.endswith("sibling") for step in steps[1:])
    is_bare = bool(steps) and len(leans_on) == styled
    weak = is_bare or is_beside or max(positions, default=0) > is_labelled
    prior = (
        bonus
        + 0.45 * is_labelled
        - 0.4 * weak
        - 0.2 * len(positions)
        - 0.3 * (max(positions, default=0) > 1)
        - 0.2 * styled
    )
    prior -= min(ranked.score % 1000 / 500, 0.6) + 0.5 * (kind.multiple and bool(positions))
    locator = replace(base, query=str(ranked.query), weak=weak)
    breadth = 0 if is_labelled or base.column else _breadth(ranked.query, places[0])
    prior -= 0.08 * min(breadth, 5)
    return Candidate(locator, places, prior, leans_on, ranked.query, is_labelled, breadth=breadth)


def _breadth(query: Query, place: Place) -> int:
    index, steps = place.scope.page.index, query.steps
    while steps and not anchors(steps[-1:]):
        steps = steps[:-1]
    named = Evaluator.of(index).evaluate(query._replace(steps=steps), place.scope.node)
    spine = (place.targets[0], *index.ancestors(place.targets[0]))
    return next((level for level, node in enumerate(spine) if named >> node & 1), 0)


def tables_of(page: Page) -> Tables:
    tables: Tables = page.index.memo.setdefault(Tables, Tables())
    return tables


def _by_column(
    places: list[Place], samples: list[Sample], base: Locator, describe: Anchors
) -> Iterator[Candidate]:
    scope, index = places[0].scope, samples[0].page
    if index.tags[scope.node] != "tr" or places[0].hit.node == scope.node:
        return
    row, table = index.nodes[scope.node], tables_of(scope.page).around(index.nodes[scope.node])
    targets = samples[0].targets
    cell = next((n for n in (targets[0], *index.ancestors(targets[0])) if _is_cell(scope, n)), 0)
    if table and cell and (header := table.header(row, index.nodes[cell])):
        for ranked in induce_queries([samples[0]._replace(context=cell)], describe, 2):
            found = _of_query(ranked, replace(base, column=header), places, Field(), 0.9)
            found.locator = replace(found.locator, weak=False)
            found.leans_on, found.is_labelled = frozenset({header}), True
            yield found


def _is_cell(scope: Scope, node: int) -> bool:
    index = scope.page.index
    is_sibling_row = node > 0 and index.parent[index.parent[node]] == index.parent[scope.node]
    return is_sibling_row and index.tags[node] in ("td", "th")


def _in_data(places: list[Place], base: Locator, kind: Field) -> Iterator[Candidate]:
    hit = places[0].hit
    if not hit.path:
        yield Candidate(base, places, 0, frozenset({hit.text}))
        return
    path = tuple("*" if isinstance(key, str) and _ID_KEY(key) else key for key in hit.path)
    keys = tuple(key for key in path if isinstance(key, str))
    later = any(isinstance(key, int) and key > 0 for key in path)
    forms: dict[tuple[str | int, ...], float] = {keys: 0.0}
    if path != keys and later:
        last = max(n for n, key in enumerate(path) if isinstance(key, int))
        forms[path[:last] + path[last + 1 :] if kind.multiple else path] = -0.5
    for form, prior in forms.items():
        locator = replace(base, origin=hit.origin, path=form, weak=form != keys)
        yield Candidate(locator, places, prior, frozenset({hit.origin or "json"}))


def look_up(candidate: Candidate, scopes: list[Scope], is_link: bool) -> None:
    """Fill in the nodes and texts that the candidate finds in each scope."""
    locator, query = candidate.locator, candidate.query
    for scope in scopes:
        page, index = scope.page, scope.page.index
        if query is None:
            candidate.nodes.append([])
            candidate.texts.append(data_texts(page, scope.data, locator, is_link))
            continue
        context = _cell_of(scope, locator.column) if locator.column else scope.node
        found = 0 if context is None else Evaluator.of(index).evaluate(query, context)
        is_outside = locator.column or candidate.places[0].side == "outside"
        nodes = members(found & _allowed(scope, not is_outside))[:_MOST_NODES]
        candidate.nodes.append(nodes)
        if locator.attributes or locator.lines or locator.cents:
            texts = node_texts([index.nodes[node] for node in nodes], locator, is_link)
        else:
            texts = [index.text(node) for node in nodes]
        candidate.texts.append(texts)


def _cell_of(scope: Scope, header: str) -> int | None:
    index = scope.page.index
    [cell] = tables_of(scope.page).cells([index.nodes[scope.node]], header)
    if cell is None:
        return None
    earlier = range(index.end[scope.node] - 1, 0, -1)
    return next(node for node in earlier if index.nodes[node] is cell)
