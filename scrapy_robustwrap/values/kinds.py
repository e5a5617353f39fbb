"""The types that a field can have, and their JSON form."""

from __future__ import annotations

from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal

import msgspec

from scrapy_robustwrap.errors import FormatError

Kind = Literal["text", "url", "int", "float", "decimal", "date", "datetime"]
Value = str | int | float | Decimal | date | datetime

# A subclass comes before its base: a datetime is a date, and a bool is an int.
_KINDS: dict[type, Kind] = {
    bool: "text",
    int: "int",
    float: "float",
    Decimal: "decimal",
    datetime: "datetime",
    date: "date",
}
_TYPES: dict[Kind, Any] = {
    "text": str,
    "url": str,
    "int": int | float,  # A number is never truncated to fit its field.
    "float": float,
    "decimal": Decimal,
    "date": date,
    "datetime": datetime,
}


def kind_of_type(value_type: type) -> Kind:
    """The kind of a field whose values have this type."""
    return next((kind for base, kind in _KINDS.items() if issubclass(value_type, base)), "text")


def kind_of(value: object) -> Kind:
    """The kind of a field that has this value. Links are text until a page shows otherwise."""
    return kind_of_type(type(value))


def cast_number(number: Decimal, kind: Kind) -> int | float | Decimal:
    """The number in a field's type, with its fraction kept even where that is ``int``."""
    if kind == "decimal":
        return number
    return int(number) if kind == "int" and number == int(number) else float(number)


def to_plain(value: Value) -> str | int | float:
    """The value as a JSON scalar."""
    if isinstance(value, date):
        return value.isoformat()
    return str(value) if isinstance(value, Decimal) else value


def from_plain(plain: object, kind: Kind) -> Value:
    """The inverse of :func:`to_plain`."""
    try:
        value: Value = msgspec.convert(plain, _TYPES[kind])
    except msgspec.ValidationError as error:
        raise FormatError(f"{plain!r} is not a stored {kind} value") from error
    return value
