"""Dates in text: ``4 March 2026``, ``March 4th, 2026``, ``04/03/26``, ``2026年3月4日``.

A date's convention is the order of its numbers, ``dmy``, ``mdy`` or ``ymd``; ``dmy-hr`` reads
Croatian month names. A datetime's convention adds what to make of the time:

``/zoned``
    The page gives an offset, and the value keeps it.
``/local``
    The value is the time on the clock, with no offset.
``/midnight``
    The page gives only the day.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time

from scrapy_robustwrap.values.clock import time_beside, time_of
from scrapy_robustwrap.values.months import COMMON, CROATIAN, month_number

_LANGUAGES = {"dmy": COMMON, "mdy": COMMON, "ymd": COMMON, "dmy-hr": CROATIAN}
DATE_CONVENTIONS = frozenset(_LANGUAGES)
LOSSY_CONVENTIONS = frozenset(f"{order}/local" for order in _LANGUAGES)
DATETIME_CONVENTIONS = LOSSY_CONVENTIONS.union(
    f"{order}/{clock}" for order in _LANGUAGES for clock in ("zoned", "midnight")
)
# As in POSIX, 69 to 99 are of the last century.
_FIRST_SHORT_YEAR = 1969

_NAME = r"[^\W\d_](?:[^\W\d_]|[\u0300-\u036f\u0900-\u09ff'’]){1,14}+"
_DAY = r"\d\d?+(?i:st|nd|rd|th|er|\.?[º°ª]|-?го)?+"
_GAP = r"[\s,./-]{0,3}+"
# The three parts of each form are its groups, and its key gives their order where that is fixed.
_FORMS = {
    "ymd": r"(\d{4}) (?:[-/]|\s?[.年년]\s?) (\d\d?) (?:[-/]|\s?[.月월]\s?) (\d\d?) [日일]?",
    "???": r"(\d\d?) (?:\s?/\s?|-|\.\s?) (\d\d?) (?:\s?/\s?|-|\.\s?) (\d{4}|\d\d)",
    "dmy": r"(\d\d?) \s(?:tháng|thg)\s (\d\d?) (?:,|\snăm)?\s (\d{4})",
    "dNy": rf"""({_DAY}) {_GAP} (?:(?:of|de)\s|ב)? ({_NAME}) {_GAP} (?:del?\s)? ['’]?
               (\d{{4}} | (?<=[-/'’])\d\d | \d\d(?!:|\s?\w))""",
    "yNd": rf"(\d{{4}}) {_GAP} (?:m\.\s)? ({_NAME}) {_GAP} (\d\d?+) (?!\w*,?\s\d{{4}})",
    "Ndy": rf"(?<![^\W\d]) ({_NAME}) {_GAP} ({_DAY}) (?!\d) {_GAP} ['’]? (\d{{4}}|(?<=['’])\d\d)",
}
_DATE = re.compile(
    r"(?<!\d)(?<!\d\.)(?:{})(?!\d)".format("|".join(f"(?:{form})" for form in _FORMS.values())),
    re.VERBOSE,
)
_ORDERS = list(_FORMS)


def spans(text: str, *, with_time: bool) -> list[tuple[int, int]]:
    """Where the text mentions dates, each with its time of day if that is asked for."""
    found: list[tuple[int, int]] = []
    for match, _ in _dates(text):
        start, end = match.span()
        floor = found[-1][1] if found else 0
        if start < floor:
            continue
        if with_time and (clock := time_beside(text, start, end, floor)):
            start, end = min(start, clock.start()), max(end, clock.end())
        found.append((start, end))
    return found


def date_readings(mention: str) -> dict[str, date]:
    """The mention's date under each convention that can read it."""
    return next((days for _, days in _dates(mention)), {})


def datetime_readings(mention: str) -> dict[str, datetime]:
    """The mention's date and time under each convention that can read it."""
    match, days = next(_dates(mention), (None, {}))
    if match is None:
        return {}
    clocks = {}
    if (written := time_beside(mention, *match.span())) is None:
        clocks["midnight"] = time()
    elif (clock := time_of(written)) is not None:
        clocks["local"] = clock.replace(tzinfo=None)
        if clock.tzinfo:
            clocks["zoned"] = clock
    return {
        f"{order}/{name}": datetime.combine(day, clock)
        for order, day in days.items()
        for name, clock in clocks.items()
    }


def _dates(text: str) -> Iterator[tuple[re.Match[str], dict[str, date]]]:
    position = 0
    while match := _DATE.search(text, position):
        days = _days(match)
        if days:
            yield match, days
        # The pattern takes any word for a month, so a real date may begin inside a false one.
        position = match.end() if days else match.start() + 1


def _days(match: re.Match[str]) -> dict[str, date]:
    groups = match.groups()
    first = next(index for index, part in enumerate(groups) if part is not None)
    form, parts = _ORDERS[first // 3], groups[first : first + 3]
    days = {}
    for convention, languages in _LANGUAGES.items():
        order = convention[:3] if form == "???" else form
        if (form, convention, len(parts[2])) == ("dNy", "ymd", 2):
            order = "yNd"  # 26-Mar-04
        named = dict(zip(order, parts, strict=True))
        month = month_number(named["N"], languages) if "N" in named else int(named["m"])
        year = _year(named["y"])
        if month and year:
            with suppress(ValueError):
                days[convention] = date(year, month, int(re.sub(r"\D", "", named["d"])))
    return days


def _year(written: str) -> int | None:
    if len(written) == 4 and written.isdecimal():
        return int(written)
    if len(written) == 2 and written.isdecimal():
        return _FIRST_SHORT_YEAR + (int(written) - _FIRST_SHORT_YEAR) % 100
    return None
