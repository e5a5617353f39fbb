"""The one learning path: put the seeds on their pages, and learn a layout for each template."""

from __future__ import annotations

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from scrapy_robustwrap.errors import LearningError, LimitError, SeedError
from scrapy_robustwrap.learning.findings import Learning, Miss, nearest_texts, why_nothing
from scrapy_robustwrap.learning.layouts import LayoutLearner, LearnedLayout
from scrapy_robustwrap.learning.records import find_listing
from scrapy_robustwrap.learning.scope import Scope
from scrapy_robustwrap.learning.seeding import (
    URL,
    bare_url,
    choose_key,
    cleaned,
    fields_of,
    may_show,
    presence,
)
from scrapy_robustwrap.page import Page, resemblance
from scrapy_robustwrap.seeds import load_seeds
from scrapy_robustwrap.values import Kind
from scrapy_robustwrap.wrapper import Field, Layout, Record, Wrapper, read_layout

if TYPE_CHECKING:
    from scrapy_robustwrap.seeds import SeedSource

_log = logging.getLogger(__name__)

SAME_TEMPLATE = 0.55
_BARE_COMMA = re.compile(r"\S,[^\s\d]").search
_LEAST_PRESENCE = 0.55
_SEEDS_PLACED = 12
_MISSES_EXPLAINED = 5


def induce(
    pages: Iterable[Page], seeds: SeedSource, *, key: str | None = None, many: bool | None = None
) -> Wrapper:
    """Learn a wrapper from pages and a few records that they show.

    Pages without a seed help too: they tell labels from data. Raises ``LearningError`` if no seed
    is found, and logs a warning for each field that is not.
    """
    learning = learn(list(pages), load_seeds(seeds), key=key, many=many)
    for name in learning.unlearned:
        miss = next((miss for miss in learning.missed if miss.field == name), None)
        nearest = f"; the nearest texts are {miss.nearest}" if miss and miss.nearest else ""
        _log.warning("the field %r was not learned: no page shows its seeds%s", name, nearest)
    return learning.wrapper


def learn(
    pages: Sequence[Page],
    seeds: Iterable[Mapping[str, Any]],
    *,
    key: str | None = None,
    many: bool | None = None,
    kinds: Mapping[str, Kind] | None = None,
    base: Wrapper | None = None,
) -> Learning:
    """``base`` gives the locators of the fields that the pages cannot teach."""
    records = cleaned(seeds)
    pages = _within_limits(pages)
    fields = fields_of(records, pages, kinds or {})
    key = key or (base.key if base and base.key in fields else choose_key(records, fields))
    if key not in fields:
        raise SeedError(f"the key {key!r} is in no seed; their fields are {', '.join(fields)}")
    homes = possible_homes(pages, records)
    if many is None:
        many = base.many if base else _are_listed(homes, fields, key)
    results = learn_layouts(pages, homes, fields, key, many)
    layouts = [result.layout for result in results if result.layout]
    if lists := _joined_lists(records, fields, layouts):
        split = [{n: v.split(",") if n in lists else v for n, v in seed.items()} for seed in records]
        with suppress(LearningError):
            learning = learn(pages, split, key=key, many=many, kinds=kinds, base=base)
            if lists.isdisjoint(learning.unlearned):
                return learning
    if not layouts:
        raise LearningError(why_nothing(list(pages), records, key), field=key)
    if many and not layouts[0].has(key):  # it is reported as unlearned; the records are still of use
        key = choose_key(records, {name: fields[name] for name in fields if layouts[0].has(name)})
    wrapper = Wrapper(key, many, fields, tuple(layouts))
    if base and (base.key, base.many) == (key, many):
        wrapper = _with_earlier(wrapper, base, pages)
    findings = {name: one.finding for result in results[::-1] for name, one in result.fields.items()}
    unlearned = [name for name in fields if not any(one.has(name) for one in wrapper.layouts)]
    findings = {name: findings[name] for name in fields if name in findings}
    return Learning(wrapper, findings, _misses(list(pages), records, results, key), unlearned)


def _joined_lists(seeds: list[Record], fields: dict[str, Field], layouts: list[Layout]) -> set[str]:
    """The unlearned fields that may be lists, which a CSV feed export joins with bare commas."""
    return {
        name
        for name, field in fields.items()
        if layouts and field.kind in ("text", "url") and not any(one.has(name) for one in layouts)
        if not field.multiple and any(_BARE_COMMA(seed.get(name, "")) for seed in seeds)
    }


def _within_limits(pages: Sequence[Page]) -> list[Page]:
    """The pages that can be indexed. It is an error only if none can."""
    usable, refusal = [], None
    for page in pages:
        try:
            usable += [page] if page.index else []
        except LimitError as error:
            refusal = error
    if refusal and not usable:
        raise refusal
    return usable


def possible_homes(pages: Sequence[Page], seeds: list[Record]) -> list[tuple[Record, list[Page]]]:
    """Each seed with its own page or, if that is not known or not at hand, with all pages."""
    by_url = {bare_url(page.url): page for page in pages} | {page.url: page for page in pages}
    found = []
    for seed in seeds:
        url = seed.get(URL, "")
        page = url and (by_url.get(url) or by_url.get(bare_url(url)))
        found.append((seed if page else _unpinned(seed), [page] if page else list(pages)))
    return found


def _unpinned(seed: Record) -> Record:
    return {name: value for name, value in seed.items() if name != URL} if URL in seed else seed


def learn_layouts(
    pages: Sequence[Page],
    homes: list[tuple[Record, list[Page]]],
    fields: dict[str, Field],
    key: str,
    many: bool,
) -> list[LearnedLayout]:
    if many:
        listed = listed_seeds(homes, fields, key)
        return [
            LayoutLearner(fields, key, group).of_lists({p: listed[p] for p in group if p in listed})
            for group in by_template(pages, list(listed))
        ]
    scopes = seeded_pages(homes, fields, key)
    return [
        LayoutLearner(fields, key, group).of_pages([s for s in scopes if s.page in group])
        for group in by_template(pages, [scope.page for scope in scopes])
    ]


def by_template(pages: Sequence[Page], leaders: Sequence[Page]) -> list[list[Page]]:
    """The leaders, grouped by template, each group followed by the other pages of its template."""
    groups: list[list[Page]] = []
    for page in dict.fromkeys((*leaders, *pages)):
        alike = [_kinship(group[0], page) for group in groups]
        if max(alike, default=0) >= SAME_TEMPLATE:
            groups[alike.index(max(alike))].append(page)
        elif page in leaders:
            groups.append([page])
    return sorted(groups, key=len, reverse=True)


def _kinship(one: Page, other: Page) -> float:
    return resemblance(one.template, other.template)


def listed_seeds(
    homes: list[tuple[Record, list[Page]]], fields: dict[str, Field], key: str
) -> dict[Page, list[Record]]:
    listed = defaultdict(list)
    for seed, pages in homes:
        shown = [page for page in pages if may_show(page, seed, key, fields[key])]
        for page in shown or (pages if len(homes) <= _SEEDS_PLACED or len(pages) == 1 else ()):
            listed[page].append(seed)
    return dict(sorted(listed.items(), key=lambda pair: -len(pair[1]))[:_SEEDS_PLACED])


def seeded_pages(
    homes: list[tuple[Record, list[Page]]], fields: dict[str, Field], key: str
) -> list[Scope]:
    """One seed a page: the pinned one, else the one that the page shows best."""
    taken = {pages[0]: seed for seed, pages in homes[::-1] if URL in seed}
    offers = []
    for number, (seed, pages) in enumerate(homes):
        if URL in seed or len(offers) > 4 * _SEEDS_PLACED:
            continue
        for order, page in enumerate(pages):
            is_likely = len(homes) <= _SEEDS_PLACED or may_show(page, seed, key, fields[key])
            if page not in taken and is_likely:
                share, prominence = presence(page, seed, fields, key)
                if share >= _LEAST_PRESENCE or (share and len(pages) == 1):
                    offers.append((-share - 0.1 * prominence, number, order, page))
    placed = set()
    for _, number, _, page in sorted(offers, key=lambda offer: offer[:3]):
        if number not in placed and page not in taken:
            placed.add(number)
            taken[page] = homes[number][0]
    order_of = {id(seed): number for number, (seed, _) in enumerate(homes)}
    return sorted((Scope(*pair) for pair in taken.items()), key=lambda s: order_of[id(s.seed)])


def _are_listed(homes: list[tuple[Record, list[Page]]], fields: dict[str, Field], key: str) -> bool:
    """Whether one page shows two seeds, whole, in one list."""
    for page, seeds in listed_seeds(homes, fields, key).items():
        if len(seeds) > 1 and (listing := find_listing(page, seeds, fields, key)):
            found = [scope.seed.keys() - {URL} for scope in listing.seeded if scope.seed]
            if len(found) > 1 and listing.support >= 0.7 * sum(map(len, found)):
                return True
    return False


def _with_earlier(wrapper: Wrapper, base: Wrapper, pages: Sequence[Page]) -> Wrapper:
    """The wrapper, with what an earlier one knew of other fields and other templates."""
    kept = {name for name, field in wrapper.fields.items() if base.fields.get(name) == field}

    def trimmed(layout: Layout) -> Layout:
        shapes = (replace(s, fields={n: s.fields[n] for n in s.fields if n in kept}) for s in layout.shapes)
        return replace(layout, shapes=tuple(shapes))

    layouts, earlier = list(wrapper.layouts), [trimmed(layout) for layout in base.layouts]
    for old in earlier:
        alike = [resemblance(old.template, layout.template) for layout in wrapper.layouts]
        if max(alike) < SAME_TEMPLATE:
            layouts += [old] * any(shape.fields for shape in old.shapes)
            continue
        number = alike.index(max(alike))
        main, *rest = layouts[number].shapes
        if main.records[:1] == old.shapes[0].records[:1]:
            # The old locators stay, unless the seeds now say otherwise.
            readings = [[read_layout(wrapper, one, page).records for page in pages] for one in (old, layouts[number])]
            news = {n: ways for n, ways in main.fields.items() if _column(readings[0], n) != _column(readings[1], n)}
            main = replace(main, fields=main.fields | old.shapes[0].fields | news)
            layouts[number] = replace(layouts[number], shapes=(main, *rest))
    return replace(wrapper, layouts=tuple(layouts))


def _column(readings: list[list[Record]], name: str) -> list[Any]:
    return [record.get(name) for records in readings for record in records]


def _misses(pages: list[Page], seeds: list[Record], results: list[LearnedLayout], key: str) -> list[Miss]:
    placed = {repr(_unpinned(seed)) for result in results for seed in result.placed}
    lost = [(seed, None) for seed in seeds if repr(_unpinned(seed)) not in placed]
    outvoted = [pair for result in results for pair in result.outvoted]
    misses = []
    for seed, name in [*outvoted, *lost]:
        reason = "its page shows another value there" if name else "no page shows it among the records"
        home = [page for page in pages if page.url == seed.get(URL)] or pages[:3]
        value = seed.get(name or key, "")
        nearest = nearest_texts(home, value) if len(misses) < _MISSES_EXPLAINED else []
        misses.append(Miss(seed, name, reason, nearest))
    return misses
