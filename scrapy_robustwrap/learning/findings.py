"""What learning reports: where each field was found, and why a seed was not."""

from __future__ import annotations

import re
from typing import Any

from msgspec import Struct
from rapidfuzz import fuzz, process

from scrapy_robustwrap.page import Page, texts_in
from scrapy_robustwrap.page.obstacles import obstacle
from scrapy_robustwrap.page.source import UNSEEN_TAGS
from scrapy_robustwrap.wrapper import Record, Wrapper

_DIGIT = re.compile(r"\d")


class Finding(Struct, frozen=True):
    where: str
    confidence: float  # from 0 to 1; a ranking, not a probability
    runner_up: str | None = None
    advice: str | None = None


class Miss(Struct, frozen=True):
    """A seed that was not used or, with ``field``, one value of it."""

    seed: Record
    field: str | None
    reason: str
    nearest: list[str] = []


class Learning(Struct, frozen=True):
    wrapper: Wrapper
    findings: dict[str, Finding]
    missed: list[Miss]
    unlearned: list[str]


def nearest_texts(pages: list[Page], value: Any) -> list[str]:
    """The texts of the pages that are most like a value which they do not show."""
    texts = {
        index.text(node)[:200]: None
        for index in (page.index for page in pages)
        for node in texts_in(index, 0, len(index.tags))
        if index.tags[index.parent[node]] not in UNSEEN_TAGS
    }
    wanted = str(value[0] if isinstance(value, list) else value)[:200]
    found = process.extract(wanted, list(texts), scorer=_nearness, limit=3)
    return [text for text, nearness, _ in found if nearness >= 35]


def _nearness(one: str, other: str, **_: Any) -> float:
    """A stale number is near any number that is written the same way."""
    masked = (_DIGIT.sub("9", text.lower()) for text in (one, other))
    return (fuzz.ratio(one.lower(), other.lower()) + fuzz.ratio(*masked)) / 2


def why_nothing(pages: list[Page], seeds: list[Record], key: str) -> str:
    if not pages:
        return "there is no page to learn from"
    value = next((seed[key] for seed in seeds if key in seed), next(iter(seeds[0].values())))
    message = f"no seed was found: {key}={value!r} is not on {pages[0].url or 'the page'}"
    if len(pages) > 1:
        message += f" or the {len(pages) - 1} other page{'s' * (len(pages) > 2)}"
    if cause := next(filter(None, map(obstacle, pages[:3])), None):
        return f"{message}; it looks like {cause}"
    nearest = nearest_texts(pages[:3], value)
    return (
        f"{message}; the nearest texts are {', '.join(map(repr, nearest))}" if nearest else message
    )
