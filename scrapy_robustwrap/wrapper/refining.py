"""From the texts that a locator finds to the values of a field."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from scrapy_robustwrap.values import all_conventions, mentions, read

if TYPE_CHECKING:
    from scrapy_robustwrap.page.source import Source
    from scrapy_robustwrap.values import Kind
    from scrapy_robustwrap.wrapper.model import Cut, Field, Locator

_BLANKS = frozenset({"", "-", "\u2013", "\u2014"})  # a dash is how a table says "nothing"
_SHAPE_PARTS = {"9": r"\d++", "a": r"[^\W\d_]++", "#": r"\d++(?:[.,]\d++)*+"}


@lru_cache(maxsize=256)
def shape_pattern(shape: str) -> re.Pattern[str]:
    body = "".join(_SHAPE_PARTS.get(symbol) or re.escape(symbol) for symbol in shape)
    start = r"(?<!\d)(?<!\d[.,])" if shape[0] in "9#" else r"(?<![^\W\d_])"
    return re.compile(start + body)


def apply_cut(cut: Cut, text: str) -> str:
    """The part of the text that the cut keeps; empty if the text does not have it."""
    if cut.after:
        _, mark, rest = text.rpartition(cut.after) if cut.last else text.partition(cut.after)
        if not mark and not cut.loose:
            return ""
        text = rest if mark else text
    if cut.before:
        text, mark, _ = text.partition(cut.before)
        if not mark and not cut.loose:
            return ""
    if cut.words:
        text = " ".join(text.split()[cut.words[0] : cut.words[1]])
    if cut.shape:
        found = shape_pattern(cut.shape).findall(text)
        text = found[cut.nth] if -len(found) <= cut.nth < len(found) else ""
    return text.strip()


def mention_in(text: str, kind: Kind, nth: int | None) -> str:
    """The text's ``nth`` number or date. Without that, its only one; none is guessed."""
    found = [text[start:end] for start, end in mentions(text, kind)]
    if nth is None:
        return found[0] if len(set(found)) == 1 else ""
    return found[nth] if -len(found) <= nth < len(found) else ""


def refine(
    texts: list[str], locator: Locator, field: Field, page: Source, foreign: bool = False
) -> list[Any]:
    """The values in the texts. On a ``foreign`` page, the learned conventions do not count."""
    if locator.join and texts:
        texts = [" ".join(filter(None, texts))]
    if cut := locator.cut:
        texts = [apply_cut(cut, text) for text in texts]
    if locator.separator:
        texts = [part.strip() for text in texts for part in text.split(locator.separator)]
    kind = field.kind
    if kind == "text":
        return texts if _BLANKS.isdisjoint(texts) else [one for one in texts if one not in _BLANKS]
    if kind == "url":
        return list(filter(None, map(page.absolute, texts)))
    conventions, nth = () if foreign else locator.conventions, cut.nth if cut else None
    return [value for text in texts if (value := _typed(text, kind, conventions, nth)) is not None]


@lru_cache(maxsize=512)
def _typed(text: str, kind: Kind, conventions: tuple[str, ...], nth: int | None) -> Any:
    mention = mention_in(text, kind, nth)
    return read(mention, kind, frozenset(conventions) or all_conventions(kind)) if mention else None
