"""Month names, from Unicode's locale data."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from functools import cache

# Croatian is apart: its "listopad" is October, while the Polish and the Czech are November.
CROATIAN = "hr"
COMMON = (
    "en af ar bg bn ca cs da de de_AT el es et fi fr he hi hu id it lt lv mk ms nb nl pl pt ro ru "
    "sk sl sr sr_Latn sv sw tr uk"
)


def month_number(name: str, languages: str) -> int | None:
    """The month of this full or short name, unless the languages disagree on it."""
    return _numbers(languages).get(_fold(name))


def _fold(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.replace("ı", "i").casefold())
    return "".join(c for c in letters if c not in ".'’׳॰ " and not unicodedata.combining(c))


@cache
def _numbers(languages: str) -> dict[str, int]:
    from babel import Locale  # Slow to load, and most wrappers have no date.

    numbers: defaultdict[str, set[int]] = defaultdict(set)
    for language in languages.split():
        months = Locale.parse(language).months
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                for number, name in months[context][width].items():
                    numbers[_fold(name)].add(number)
    return {name: found.pop() for name, found in numbers.items() if name and len(found) == 1}
