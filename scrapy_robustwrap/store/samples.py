"""Example values that show a person what a change of wrapper did."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, zip_longest

from scrapy_robustwrap.errors import LimitError
from scrapy_robustwrap.page import Page
from scrapy_robustwrap.store.model import Sample
from scrapy_robustwrap.wrapper import Record, Wrapper

MAX_SAMPLE_PAGES = 5
MAX_SAMPLES_A_FIELD = 3
MAX_SAMPLE_CHARACTERS = 200


def samples_of(pages: Iterable[Page], before: Wrapper | None, after: Wrapper) -> list[Sample]:
    """A few values of each field as both wrappers read them, those that differ first."""
    pairs = []
    for page in islice(pages, MAX_SAMPLE_PAGES):
        with suppress(LimitError):  # the page is refused later; the version must not be
            olds, news = before.extract(page) if before else [], after.extract(page)
            pairs += [(page.url, old, new) for old, new in _pairs(olds, news, after)]
    samples = []
    for field in after.fields:
        found = [
            Sample(field, url, _text(old.get(field)), _text(new.get(field)))
            for url, old, new in pairs
            if field in old or field in new
        ]
        found.sort(key=lambda sample: sample.before == sample.after)
        samples += found[:MAX_SAMPLES_A_FIELD]
    return samples


def _pairs(
    olds: list[Record], news: list[Record], after: Wrapper
) -> Iterator[tuple[Record, Record]]:
    """Records side by side: by position, or by key where one wrapper found more of them."""
    if len(olds) == len(news) or not (olds and news and after.key):
        return zip_longest(olds, news, fillvalue={})
    by_key = {_text(old.get(after.key)): old for old in olds}
    return ((by_key.get(_text(new.get(after.key)), {}), new) for new in news)


def _text(value: object) -> str | None:
    if value is None:
        return None
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return text if len(text) <= MAX_SAMPLE_CHARACTERS else text[: MAX_SAMPLE_CHARACTERS - 1] + "…"
