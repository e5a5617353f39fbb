"""Many texts, folded into one string that is searched at the speed of ``str.find``."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any
from urllib.parse import unquote

from scrapy_robustwrap.matching.folding import (
    fold,
    fold_all,
    fold_value,
)
from scrapy_robustwrap.page.source import without_markup
from scrapy_robustwrap.values import Kind

MOST_HITS = 40
MOST_LOOKS = 400


class Haystack:
    """Many texts, folded into one string to search."""

    def __init__(self, texts: list[str], separator: str) -> None:
        folded = fold_all(texts)
        self.text = separator.join(folded)
        self.starts = [0, *accumulate(len(piece) + len(separator) for piece in folded)]

    def spans(
        self, needle: str | re.Pattern[str], low: int, high: int
    ) -> Iterator[tuple[int, int]]:
        start, stop = self.starts[low], self.starts[high]
        if not isinstance(needle, str):
            yield from (match.span() for match in needle.finditer(self.text, start, stop))
            return
        while needle and (start := self.text.find(needle, start, stop)) >= 0:
            yield start, start + len(needle)
            start += 1

    def item_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset) - 1

    def items(self, needle: str | re.Pattern[str], low: int = 0, high: int = -1) -> list[int]:
        """The texts that hold the needle, the shortest first."""
        spans = islice(self.spans(needle, low, high), MOST_LOOKS * 10)
        found = dict.fromkeys(self.item_at(start) for start, _ in spans)
        return sorted(found, key=lambda n: self.starts[n + 1] - self.starts[n])[:MOST_HITS]


def clue_for(value: Any, kind: Kind) -> str | re.Pattern[str]:
    """What the folded text of any place that shows the value must hold."""
    if kind == "text":
        return fold_value(value)
    if kind == "url":
        # However a page abbreviates a link, it keeps the query or else the last part of the path.
        path, _, query = value.partition("#")[0].partition("//")[2].partition("?")
        last = path.partition("/")[2].rstrip("/").rpartition("/")[2]
        return fold(searchable(query or last or "/"))
    if kind in ("date", "datetime"):
        return f"{value.year % 100:02}"
    return re.compile(r"(?<!\d)0*" + r"[^\d\0]?".join(str(abs(int(value)))) + r"(?!\d)")


def searchable(text: str) -> str:
    if "<" in text or (";" in text and " " in text):
        return without_markup(text)
    return unquote(text) if "%" in text else text
