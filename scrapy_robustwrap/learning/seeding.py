"""What the seeds say by themselves, and which page each belongs to."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from scrapy_robustwrap.errors import LimitError, SeedError
from scrapy_robustwrap.learning.places import hits_of, typed_value
from scrapy_robustwrap.learning.scope import Scope
from scrapy_robustwrap.limits import MAX_SEEDS
from scrapy_robustwrap.matching import Finder, fold
from scrapy_robustwrap.page import Page
from scrapy_robustwrap.page.source import text_of
from scrapy_robustwrap.seeds import URL
from scrapy_robustwrap.values import Kind, kind_of
from scrapy_robustwrap.wrapper import Field, Record

_ABSOLUTE = re.compile(r"https?://\S").match
_RELATIVE = re.compile(r"\.{0,2}/\S*|\?\S+|[^\s:]*[^\s\d:][/.?][^\s:]*").fullmatch
_LINK_ATTRIBUTES = ("href", "src", "data-src")
_LINK_NAME = re.compile(r"url|link|href|image|next", re.IGNORECASE).search


def cleaned(seeds: Iterable[Mapping[str, Any]]) -> list[Record]:
    """The seeds without empty values, and with their white space tidied."""

    def tidy(value: Any) -> Any:
        if isinstance(value, (list, tuple)):
            return [one for one in map(tidy, value) if one is not None] or None
        return " ".join(value.split()) or None if isinstance(value, str) else value

    found = [
        {k: value for k, raw in seed.items() if (value := tidy(raw)) is not None} for seed in seeds
    ]
    found = [seed for seed in found if seed.keys() - {URL}]
    if len(found) > MAX_SEEDS:
        raise LimitError(f"there are {len(found):,} seeds; the limit is {MAX_SEEDS:,}")
    if not found:
        raise SeedError("there is no seed with a value")
    return found


def fields_of(
    seeds: list[Record], pages: Sequence[Page], kinds: Mapping[str, Kind]
) -> dict[str, Field]:
    fields = {}
    for name in dict.fromkeys(name for seed in seeds for name in seed if name != URL):
        given = [seed[name] for seed in seeds if name in seed]
        values = [one for value in given for one in (value if isinstance(value, list) else [value])]
        found = {kind_of(value) for value in values[:200]}
        kind = kinds.get(name) or max(found, key=["int", "float", "decimal", *sorted(found)].index)
        if kind == "text" and _are_links(name, values, pages):
            kind = "url"
        fields[name] = Field(kind, any(isinstance(value, list) for value in given))
    return fields


def _are_links(name: str, values: list[Any], pages: Sequence[Page]) -> bool:
    texts = [str(value) for value in values[:5]]
    if 2 * sum(bool(_ABSOLUTE(text)) for text in texts) > len(texts):
        return True
    if not all(map(_RELATIVE, texts)):
        return False
    for page in pages:
        links = [page.index.by_attribute.get(attribute, {}) for attribute in _LINK_ATTRIBUTES]
        for text in texts:
            is_shown = Finder.of(page).may_show(text, "text")
            if (
                text[0] in "/?"
                and not is_shown
                and Finder.of(page).may_show(page.absolute(text) or "", "url")
            ):
                return True
            if any(text in one for one in links) and (_LINK_NAME(name) or not is_shown):
                return True
    return False


def choose_key(seeds: list[Record], fields: dict[str, Field]) -> str:
    """The field that most seeds have and that tells them apart: a text if possible."""

    def fitness(name: str) -> tuple[bool, int, int]:
        values = {str(seed[name]) for seed in seeds if name in seed}
        is_wordy = sum(map(len, values)) >= 5 * len(values) and max(map(len, values)) < 200
        rank = {"text": 3 if is_wordy else 1, "url": 2}.get(fields[name].kind, 0)
        return not fields[name].multiple, len(values), rank

    return max(fields, key=fitness)


def bare_url(url: str) -> str:
    return url.partition("#")[0].partition("//")[2].removeprefix("www.").rstrip("/")


def shows_seed(page: Page, seed: Mapping[str, Any], key: str | None) -> bool:
    """A cheap test of whether a seed may be on the page."""
    values = [seed[key]] if key in seed and key else [v for k, v in seed.items() if k != URL]
    value = next((one for one in values if isinstance(one, str)), None)
    if value is None:
        return True
    if _ABSOLUTE(value) or value.startswith("/"):
        return Finder.of(page).may_show(page.absolute(value) or value, "url")
    start = fold(re.split(r"\u2026|\.\.\.", value)[0])
    return start in fold(text_of(page.root)) or bool(Finder.of(page).in_data(value, "text"))


def presence(page: Page, seed: Record, fields: dict[str, Field], key: str) -> tuple[float, float]:
    """The share of a seed's fields that a page shows, and how prominently it shows them."""
    scope, shown, prominence = Scope(page, seed), 0.0, 0.0
    names = sorted((name for name in seed if name in fields), key=lambda name: name != key)
    for name in names:
        hits = hits_of(scope, scope.value(name)[0], fields[name])
        if not hits and name == key:
            return 0, 0
        shown += max((1 if hit.is_whole else 0.8 for hit in hits), default=0)
        tags = {page.index.tags[hit.node] for hit in hits if hit.node >= 0}
        prominence += len(tags & {"h1", "title", "meta"}) + 0.1 * min(len(hits), 5)
    return shown / len(names), prominence


def may_show(page: Page, seed: Record, name: str, field: Field) -> bool:
    scope = Scope(page, seed)
    return any(
        Finder.of(page).may_hold(typed_value(scope, v, field), field.kind)
        for v in scope.value(name)[:1]
    )
