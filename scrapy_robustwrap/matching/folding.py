"""Comparing texts as people do: spaces, case, diacritics, quotes and entities do not count."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_left, bisect_right
from functools import lru_cache
from html import unescape
from itertools import accumulate
from typing import Any
from urllib.parse import unquote

_IGNORED = re.compile(
    "[\u0300-\u036f\u064b-\u0652\u200b-\u200f\u202a-\u202e\u2060\ufeff\xad\ufe0f]"
)
_PLAIN = {
    **dict.fromkeys("\u2018\u2019\u201a\u2032`\u02bc", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\xab\xbb", '"'),
    **dict.fromkeys("\u2010\u2012\u2013\u2014\u2212", "-"),
    **dict(zip("\xf8\u0142\u0111\u0131\u2044", "oldi/", strict=True)),
}
_FANCY = re.compile(f"[{''.join(_PLAIN)}\u0660-\u0669\u06f0-\u06f9\u0966-\u096f]")
_ELLIPSIS = re.compile(r"\s*(?:\u2026|\.\.\.)\s*")
_DEFAULT_PORT = re.compile(r":(?:80|443)(?=/|$)")
_UNSPACED_SCRIPTS = "\u0e00"  # from Thai on, most scripts put no space between words


def fold(text: str) -> str:
    if text.isascii():
        return "".join(text.lower().split()).replace("`", "'")
    text = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _FANCY.sub(lambda m: _PLAIN.get(m[0]) or str(int(m[0])), "".join(text.split()))


def fold_all(texts: list[str]) -> list[str]:
    """Each text folded, in one pass."""
    folded = fold("\0".join(texts)).split("\0")
    return folded if len(folded) == len(texts) else [fold(text) for text in texts]


@lru_cache(maxsize=4096)
def fold_value(text: str) -> str:
    return fold(unescape(text) if "&" in text else text)


def ends_of(text: str) -> tuple[str, str] | None:
    """The folded first and last words of a text typed as ``first words … last words``."""
    parts = _ELLIPSIS.split(text)
    return (fold_value(parts[0]), fold_value(parts[1])) if len(parts) == 2 and all(parts) else None


def bare_link(link: str) -> str:
    """A link without what does not change where it leads."""
    bare = _DEFAULT_PORT.sub("", link.partition("//")[2] or link)
    return "".join(unquote(bare).split()).rstrip("?#")


def same_value(found: Any, wanted: Any, is_link: bool = False) -> bool:
    """Whether a value from a page is the one that a seed gives."""
    if found == wanted:
        return True
    if not (isinstance(found, str) and isinstance(wanted, str)):
        return False
    if is_link:
        return bare_link(found) == bare_link(wanted)
    folded = fold_value(found)
    if folded == fold_value(wanted):
        return True
    ends = ends_of(wanted)
    return ends is not None and folded.startswith(ends[0]) and folded.endswith(ends[1])


def _splits_a_word(text: str, at: int) -> bool:
    if not 0 < at < len(text):
        return False
    left, right = text[at - 1], text[at]
    if left.isdigit() or right.isdigit():
        return left.isdigit() and right.isdigit()
    is_word = left.isalpha() and right.isalpha() and max(left, right) < _UNSPACED_SCRIPTS
    return is_word and not (left.islower() and right.isupper())


_fold_character = lru_cache(maxsize=8192)(fold)


def span_of(value: str, text: str) -> tuple[int, int] | None:
    """Where the text shows the value, as whole words."""
    start = text.find(value)
    if start >= 0 and not (_splits_a_word(text, start) or _splits_a_word(text, start + len(value))):
        return start, start + len(value)
    pieces = list(map(_fold_character, text))
    folded, offsets = "".join(pieces), [0, *accumulate(map(len, pieces))]
    needle = fold_value(value)
    head, tail = (needle, "") if needle in folded else ends_of(value) or (needle, "")
    at = folded.find(head)
    while at >= 0 and (tail_at := folded.find(tail, at + len(head))) >= 0:
        start, end = bisect_right(offsets, at) - 1, bisect_left(offsets, tail_at + len(tail))
        if not (_splits_a_word(text, start) or _splits_a_word(text, end)):
            return start, end
        at = folded.find(head, at + 1)
    return None
