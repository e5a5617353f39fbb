"""How alike two values look, whatever they say."""

from __future__ import annotations

import re
from collections.abc import Hashable
from functools import lru_cache
from math import log2
from typing import Any

from rapidfuzz.distance import Indel

_LETTERS = re.compile(r"[^\W\d_]+")
_DIGITS = re.compile(r"\d+")
_NOT_NUMERIC = re.compile(r"[^\d.]")
_WORDS = re.compile(r"a(?:[ ,.'\u2019&-]{1,2}a)+")
_LINK_PARTS = re.compile(r"[^/?&=.]+|[?.]").findall


def shape_of(text: str) -> str:
    """The text with ``a`` for each run of letters and ``9`` for each run of digits."""
    return _DIGITS.sub("9", _LETTERS.sub("a", text))


@lru_cache(maxsize=1024)
def _looks(text: str) -> tuple[str | tuple[str, ...], float]:
    if text.startswith(("http://", "https://")):
        return tuple(_LINK_PARTS(_DIGITS.sub("9", text[:300]))[1:]), -1
    start = text[:80]
    digits = sum(map(len, _DIGITS.findall(start)))
    return _WORDS.sub("aa", shape_of(start))[:16], digits / (len(start) or 1)


def looks_of(value: Any) -> Hashable:
    """Equal for values that look the same."""
    if isinstance(value, str):
        return _looks(value)[0], int(3 * log2(len(value) + 1))
    return type(value).__name__, 0 if hasattr(value, "year") else int(log2(abs(float(value)) + 1))


def closeness(one: Any, other: Any) -> float:
    """From 0 to 1: how near two values are in what they say."""
    try:
        small, large = sorted(
            abs(float(_NOT_NUMERIC.sub("", str(value)))) for value in (one, other)
        )
    except ValueError:
        small = large = 0
    is_number = large and max(len(str(one)), len(str(other))) < 14
    return (
        small / large
        if is_number
        else Indel.normalized_similarity(str(one)[-200:], str(other)[-200:])
    )


def likeness(one: Any, other: Any) -> float:
    """From 0 to 1. Lists are compared by their first and last items."""
    if isinstance(one, list):
        return (likeness(one[0], other) + likeness(one[-1], other)) / 2
    if isinstance(other, list):
        return max(likeness(one, other[0]), likeness(one, other[-1]))
    if not (isinstance(one, str) and isinstance(other, str)):
        if hasattr(one, "year") or isinstance(one, str) or isinstance(other, str):
            return float(type(one) is type(other))
        small, large = sorted((abs(float(one)) + 1, abs(float(other)) + 1))
        return 0.25 + 0.75 * float((small / large) ** 0.3)
    (shape, digits), (other_shape, other_digits) = _looks(one), _looks(other)
    if (digits < 0) != (other_digits < 0):
        return 0.0
    alike = Indel.normalized_similarity(shape, other_shape)
    lengths: float = float((min(len(one), len(other)) + 2) / (max(len(one), len(other)) + 2)) ** 0.7
    if digits < 0:
        return 0.2 + 0.6 * alike + 0.2 * lengths
    if min(len(one), len(other)) > 25 and max(digits, other_digits) < 0.2:
        alike = 0.6 + 0.4 * alike  # the punctuation of prose says little
    return (0.5 * alike + 0.5 * lengths) * (1 - 0.7 * abs(digits - other_digits))
