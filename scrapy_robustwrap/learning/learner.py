"""The one learning path: put the seeds on their pages, and learn a layout for each template."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from scrapy_robustwrap.errors import LearningError, LimitError, SeedError
from scrapy_robustwrap.learning.extending import with_earlier
from scrapy_robustwrap.learning.findings import Learning, Miss, nearest_texts, why_nothing
from scrapy_robustwrap.learning.layouts import LayoutLearner, LearnedLayout
from scrapy_robustwrap.learning.placing import (
    are_listed,
    by_template,
    listed_seeds,
    possible_homes,
    seeded_pages,
    unpinned,
)
from scrapy_robustwrap.learning.seeding import (
    choose_key,
    cleaned,
    fields_of,
)
from scrapy_robustwrap.page import Page
from scrapy_robustwrap.seeds import URL, load_seeds
from scrapy_robustwrap.values import Kind
from scrapy_robustwrap.wrapper import Field, Layout, Record, Wrapper

if TYPE_CHECKING:
    from scrapy_robustwrap.seeds import SeedSource

_log = logging.getLogger(__name__)

_BARE_COMMA = re.compile(r"\S,[^\s\d]").search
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
        many = base.many if base else are_listed(homes, fields, key)
    results = learn_layouts(pages, homes, fields, key, many)
    layouts = [result.layout for result in results if result.layout]
    if lists := _joined_lists(records, fields, layouts):
        split = [
            {n: v.split(",") if n in lists else v for n, v in seed.items()} for seed in records
        ]
        with suppress(LearningError):
            learning = learn(pages, split, key=key, many=many, kinds=kinds, base=base)
            if lists.isdisjoint(learning.unlearned):
                return learning
    if not layouts:
        raise LearningError(why_nothing(list(pages), records, key), field=key)
    if many and not layouts[0].has(
        key
    ):  # it is reported as unlearned; the records are still of use
        key = choose_key(records, {name: fields[name] for name in fields if layouts[0].has(name)})
    wrapper = Wrapper(key, many, fields, tuple(layouts))
    if base and (base.key, base.many) == (key, many):
        wrapper = with_earlier(wrapper, base, pages)
    findings = {
        name: one.finding for result in results[::-1] for name, one in result.fields.items()
    }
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
            for group in by_template(pages, list(listed), fields.values())
        ]
    scopes = seeded_pages(homes, fields, key)
    return [
        LayoutLearner(fields, key, group).of_pages([s for s in scopes if s.page in group])
        for group in by_template(pages, [scope.page for scope in scopes], fields.values())
    ]


def _misses(
    pages: list[Page], seeds: list[Record], results: list[LearnedLayout], key: str
) -> list[Miss]:
    placed = {repr(unpinned(seed)) for result in results for seed in result.placed}
    lost = [(seed, None) for seed in seeds if repr(unpinned(seed)) not in placed]
    outvoted = [pair for result in results for pair in result.outvoted]
    misses: list[Miss] = []
    for seed, name in [*outvoted, *lost]:
        reason = (
            "its page shows another value there" if name else "no page shows it among the records"
        )
        home = [page for page in pages if page.url == seed.get(URL)] or pages[:3]
        value = seed.get(name or key, "")
        nearest = nearest_texts(home, value) if len(misses) < _MISSES_EXPLAINED else []
        misses.append(Miss(seed, name, reason, nearest))
    return misses
