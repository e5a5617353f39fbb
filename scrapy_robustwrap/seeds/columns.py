"""Give all values of one field the same type."""

from __future__ import annotations

import re
from datetime import date, datetime, time
from decimal import Decimal
from difflib import get_close_matches
from typing import NamedTuple

from scrapy_robustwrap.errors import SeedError
from scrapy_robustwrap.seeds.items import Declaration
from scrapy_robustwrap.values import (
    Kind,
    Value,
    all_conventions,
    cast_number,
    conventions_reading,
    kind_of,
    mentions,
    read,
    to_plain,
)

# Where seeds differ, the field takes the first of these that one of them has.
_WIDEST_FIRST: tuple[Kind, ...] = ("datetime", "date", "decimal", "float", "int", "text")
_MARKS: dict[str, Kind] = {kind: kind for kind in _WIDEST_FIRST} | {"str": "text"}
_DATE_KINDS = ("date", "datetime")
# A spreadsheet's error, #DIV/0!, and its ways to write a negative number, (5) and 5-.
_CHANGES_A_NUMBER = re.compile(r"#DIV|\(\W*\)|^-")
_LIST_MARK = "list"
_MISTAKEN_MARKS = ("number", "integer", "string", "bool", "double")


class Cell(NamedTuple):
    """One value of a field, and where it was given."""

    where: str
    value: Value


def split_marks(written: str, where: str) -> tuple[str, Declaration]:
    """``sizes:int:list`` as a name and its declaration. Other colons stay, as in ``og:title``."""
    name, kind, multiple = written.strip(), None, False
    while ":" in name:
        rest, mark = (part.strip() for part in name.rsplit(":", 1))
        if mark.lower() == _LIST_MARK:
            multiple = True
        elif mark.lower() in _MARKS:
            kind = _MARKS[mark.lower()]
        elif mark in _MISTAKEN_MARKS or get_close_matches(mark, _MARKS, cutoff=0.8):
            known = ", ".join([*_MARKS, _LIST_MARK])
            raise SeedError(f"{where}: {mark!r} in {written!r} is no type. Use one of {known}.")
        else:
            break
        name = rest
    if not name:
        raise SeedError(f"{where}: a field has no name")
    return name, Declaration(kind, multiple)


def typed_values(name: str, cells: list[Cell], declared: Kind | None) -> list[Value]:
    """The cells' values in the declared kind, else in the widest kind that one of them has."""
    kind = declared or min((kind_of(cell.value) for cell in cells), key=_WIDEST_FIRST.index)
    if not all_conventions(kind):
        return [str(to_plain(cell.value)) for cell in cells]
    written = {cell: _mention(name, cell, kind) for cell in cells if isinstance(cell.value, str)}
    # One "8.99" or "25/12/2026" tells how the whole column is written.
    shared = all_conventions(kind).intersection(
        *(conventions_reading(mention, kind) for mention in written.values())
    )
    return [
        _read(name, cell, written[cell], kind, shared or all_conventions(kind))
        if cell in written
        else _converted(name, cell, kind)
        for cell in cells
    ]


def _mention(name: str, cell: Cell, kind: Kind) -> str:
    text = str(cell.value)
    found = [text[start:end] for start, end in mentions(text, kind)]
    if len(found) != 1 or not conventions_reading(found[0], kind):
        raise _wrong_kind(name, cell, kind)
    if kind not in _DATE_KINDS and _CHANGES_A_NUMBER.search(text.replace(found[0], "", 1)):
        raise _wrong_kind(name, cell, kind)
    return found[0]


def _read(name: str, cell: Cell, mention: str, kind: Kind, conventions: frozenset[str]) -> Value:
    if (value := read(mention, kind, conventions)) is not None:
        return value
    alone = (read(mention, kind, frozenset([convention])) for convention in conventions)
    options = sorted({option for option in alone if option is not None}, key=str)
    whole = [option for option in options if isinstance(option, int)]
    if len(whole) == 1:
        return whole[0]
    raise SeedError(
        f"{cell.where}: {name} {cell.value!r} can be read in more than one way. "
        f"Write {' or '.join(map(_unmistakable, options))}.",
        field=name,
    )


def _unmistakable(value: Value) -> str:
    text = str(to_plain(value))
    if isinstance(value, date):
        return text
    return f"{text}0" if len(text.partition(".")[2]) == len("000") else text.removesuffix(".0")


def _converted(name: str, cell: Cell, kind: Kind) -> Value:
    value = cell.value
    if kind_of(value) == kind:
        return value
    if isinstance(value, date) != (kind in _DATE_KINDS):
        raise _wrong_kind(name, cell, kind)
    if isinstance(value, datetime):
        return value.date()
    if isinstance(value, date):
        return datetime.combine(value, time())
    return cast_number(Decimal(str(value)), kind)


def _wrong_kind(name: str, cell: Cell, kind: Kind) -> SeedError:
    return SeedError(
        f"{cell.where}: {name} is a field of type {kind}, but {str(cell.value)!r} is not one "
        f"{kind} value. Correct it, or leave it empty.",
        field=name,
    )
