"""The one path from any source of seeds to plain, typed records."""

from __future__ import annotations

import hashlib
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from enum import Enum
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from scrapy_robustwrap.errors import LimitError, SeedError
from scrapy_robustwrap.limits import MAX_SEEDS
from scrapy_robustwrap.seeds.columns import Cell, split_marks, typed_values
from scrapy_robustwrap.seeds.files import file_rows
from scrapy_robustwrap.seeds.items import Declaration, declarations, field_names, fields_of
from scrapy_robustwrap.seeds.rows import Row
from scrapy_robustwrap.values import Kind, Value, kind_of

Seed = dict[str, Any]
SeedSource = str | PathLike[str] | Iterable[Any]

URL = "_url"
# Scrapy joins a list with bare commas, so a comma before a space is part of one of its values.
_JOINT = re.compile(r",(?!\s)")


def load_seeds(source: SeedSource, item_class: type | None = None) -> list[Seed]:
    """The seeds of a file, or of mappings or items, without their empty values.

    A field has one type in all seeds: the one that ``item_class`` declares, else its mark's, else
    its values'.
    """
    if isinstance(source, str | PathLike):
        rows, name = file_rows(Path(source)), str(source)
    else:
        rows, name = _item_rows([source] if _is_record(source) else source), "The list of seeds"
    seeds = _seeds(rows, item_class or dict)
    if not seeds:
        raise SeedError(f"{name} has no example value")
    return seeds


def parse_assignments(words: Iterable[str]) -> Seed:
    """One seed from words such as ``price:float=12.50``. A repeated name makes a list."""
    cells: list[tuple[str, object]] = []
    for word in words:
        name, equals, value = word.partition("=")
        if not equals or not value.strip():
            raise SeedError(
                f'{word!r} is no example: write name=value, and quote spaces: title="The Salt Road"'
            )
        cells.append((name, value))
    seeds = _seeds([Row("The command line", cells)], dict)
    if not seeds:
        raise SeedError("The command line has no example value")
    return seeds[0]


def fingerprint(
    seeds: Iterable[Seed], key: str | None, many: bool | None, kinds: Mapping[str, Kind] | None
) -> str:
    """A digest that changes when the seeds are edited, but not when they are only reordered."""
    lines = sorted(json.dumps(seed, sort_keys=True, default=repr) for seed in seeds)
    text = json.dumps([lines, key, many, kinds or {}], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _is_record(value: object) -> bool:
    return fields_of(value) is not None


def _item_rows(items: Iterable[Any]) -> Iterator[Row]:
    for number, item in enumerate(items, 1):
        if (fields := fields_of(item)) is None:
            raise SeedError(f"Seed {number} must be a mapping or an item, not {item!r:.60}")
        yield Row(f"Seed {number}", [(str(name), value) for name, value in fields.items()])


def _seeds(source: Iterable[Row], item_class: type) -> list[Seed]:
    rows = list(islice(source, MAX_SEEDS + 1))
    if len(rows) > MAX_SEEDS:
        raise LimitError(f"There are more than {MAX_SEEDS:,} seeds. A few of them are enough.")
    marked: dict[str, list[Declaration]] = defaultdict(list)
    given: dict[str, dict[int, list[object]]] = defaultdict(dict)
    for index, row in enumerate(rows):
        for written, value in row.cells:
            name, marks = split_marks(written, row.where)
            name = URL if name.lower() == URL else name
            marked[name].append(marks)
            given[name].setdefault(index, []).append(value)
    declared, allowed = declarations(item_class), field_names(item_class)
    seeds: list[Seed] = [{} for _ in rows]
    for name, column in given.items():
        wishes = [declared.get(name, Declaration()), *marked[name]]
        for index, value in _field_values(name, rows, column, wishes).items():
            if allowed is not None and name not in (*allowed, URL):
                raise SeedError(
                    f"{rows[index].where}: {item_class.__name__} has no field {name!r}. "
                    f"Its fields are {', '.join(allowed)}.",
                    field=name,
                )
            seeds[index][name] = value
    return [seed for seed in seeds if seed.keys() - {URL}]


def _field_values(
    name: str, rows: list[Row], column: dict[int, list[object]], wishes: list[Declaration]
) -> dict[int, Value | list[Value]]:
    """One field's value in each row that has one."""
    kind = next((wish.kind for wish in wishes if wish.kind), None)
    declared_list = any(wish.multiple for wish in wishes)
    multiple = declared_list
    owners, cells = [], []
    for index, values in column.items():
        if declared_list and len(values) == 1 and isinstance(values[0], str):
            values = [_JOINT.split(values[0])]  # noqa: PLW2901
        multiple |= len(values) > 1 or any(map(_is_list, values))
        for value in _scalars(values, name, rows[index].where):
            owners.append(index)
            cells.append(Cell(rows[index].where, value))
    if not cells:
        return {}
    if name == URL and (multiple or any(kind_of(cell.value) != "text" for cell in cells)):
        raise SeedError(f"{cells[0].where}: {URL} must be the address of one page")
    found = defaultdict(list)
    for index, value in zip(owners, typed_values(name, cells, kind), strict=True):
        found[index].append(value)
    return {index: values if multiple else values[0] for index, values in found.items()}


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | set | frozenset)


def _scalars(values: Iterable[Any], name: str, where: str) -> Iterator[Value]:
    for given in values:
        for value in given if _is_list(given) else [given]:
            if (scalar := _scalar(value, name, where)) is not None:
                yield scalar


def _scalar(value: Any, name: str, where: str) -> Value | None:
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, bool | bytes) or _is_list(value) or _is_record(value):
        raise SeedError(
            f"{where}: {name} is {value!r:.60}, which no page shows. A value is a text, a number, "
            "a date, or a list of these. Give the page's own words, or leave the field out.",
            field=name,
        )
    if value is None or (isinstance(value, float | Decimal) and not math.isfinite(value)):
        return None
    typed: Value = value
    return typed if kind_of(value) != "text" else str(value).strip() or None
