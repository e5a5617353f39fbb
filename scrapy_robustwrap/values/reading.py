"""Read a mention under a set of conventions, and narrow that set by examples."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from functools import lru_cache

from scrapy_robustwrap.values import dates, numbers
from scrapy_robustwrap.values.kinds import Kind, Value, cast_number, kind_of

_CONVENTIONS: dict[Kind, frozenset[str]] = {
    "int": numbers.CONVENTIONS,
    "float": numbers.CONVENTIONS,
    "decimal": numbers.CONVENTIONS,
    "date": dates.DATE_CONVENTIONS,
    "datetime": dates.DATETIME_CONVENTIONS,
}
# These drop a sign or an offset, so they count only where an example has ruled out the others.
_LOSSY = numbers.LOSSY_CONVENTIONS | dates.LOSSY_CONVENTIONS
# Longer texts are no mentions, and must not fill the caches.
_LONGEST_MENTION = 100


def all_conventions(kind: Kind) -> frozenset[str]:
    """Every way of reading this kind. Text has none."""
    return _CONVENTIONS.get(kind, frozenset())


def mentions(text: str, kind: Kind) -> list[tuple[int, int]]:
    """The span of every number, date or datetime in a text."""
    if kind in ("date", "datetime"):
        return dates.spans(text, with_time=kind == "datetime")
    return numbers.spans(text) if kind in _CONVENTIONS else []


def read(mention: str, kind: Kind, conventions: frozenset[str]) -> Value | None:
    """The mention's value, if all those of the conventions that can read it agree."""
    readings = _readings(mention, kind)
    able = conventions.intersection(readings)
    values = {readings[convention] for convention in able - _LOSSY or able}
    return values.pop() if len(values) == 1 else None


def conventions_showing(mention: str, value: Value) -> frozenset[str]:
    """The conventions under which the mention reads as this value."""
    readings = _readings(mention, kind_of(value))
    return frozenset(convention for convention, seen in readings.items() if seen == value)


def conventions_reading(mention: str, kind: Kind) -> frozenset[str]:
    """The conventions under which the mention has a value at all."""
    return frozenset(_readings(mention, kind))


def _readings(mention: str, kind: Kind) -> Mapping[str, Value]:
    if len(mention) > _LONGEST_MENTION or kind not in _CONVENTIONS:
        return {}
    return _cached_readings(mention, kind)


@lru_cache(maxsize=2048)
def _cached_readings(mention: str, kind: Kind) -> Mapping[str, int | float | Decimal | date]:
    if kind == "date":
        return dates.date_readings(mention)
    if kind == "datetime":
        return dates.datetime_readings(mention)
    return {name: cast_number(number, kind) for name, number in numbers.readings(mention).items()}
