"""From the texts that a locator finds to the values of a field."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from scrapy_robustwrap.values import all_conventions, mentions, read

if TYPE_CHECKING:
    from scrapy_robustwrap.page.source import Source
    from scrapy_robustwrap.wrapper.model import Cut, Field, Locator

_BLANKS = frozenset({"", "-", "\u2013", "\u2014"})  # a dash is how a table says "nothing"
_SHAPE_PARTS = {"9": r"\d++", "a": r"[^\W\d_]++", "#": r"\d++(?:[.,]\d++)*+"}
_mentions = lru_cache(maxsize=1024)(mentions)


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


def mention_in(text: str, locator: Locator, field: Field) -> str:
    """The number or date that the locator means."""
    spans = _mentions(text, field.kind)
    if not locator.cut:  # the examples had one; of several, none is guessed
        return text[slice(*spans[0])] if len({text[slice(*span)] for span in spans}) == 1 else ""
    nth = locator.cut.nth
    return text[slice(*spans[nth])] if -len(spans) <= nth < len(spans) else ""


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
        return [text for text in texts if text not in _BLANKS]
    if kind == "url":
        return [link for text in texts if (link := page.absolute(text))]
    known = locator.conventions and not foreign
    conventions = frozenset(locator.conventions) if known else all_conventions(kind)
    found = (mention_in(text, locator, field) for text in texts)
    values = (read(mention, kind, conventions) for mention in found if mention)
    return [value for value in values if value is not None]
