"""An item or a request as one flat mapping, whose names are paths such as ``meta.book.title``."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from itemadapter import ItemAdapter
from scrapy import Request

from scrapy_robustwrap.guard.callbacks import RULE_META, method_name, target_of
from scrapy_robustwrap.guard.changes import CHANGED_META
from scrapy_robustwrap.values import Value

if TYPE_CHECKING:
    from scrapy import Spider

LINKS = "links."  # how the kind of a request starts; its target follows
CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set}

_MAX_DEPTH = 4
_SEPARATOR = re.compile(r"(?<!\\)\.")
_SCALARS = (*Value.__args__, type(None))


@dataclass
class Row:
    """What an output held at the moment it was yielded."""

    kind: str  # an item's class, or where a request leads
    values: dict[str, Any] = field(default_factory=dict)
    classes: dict[str, type] = field(default_factory=dict)  # of the item, and of those within
    errback: str = ""


def row_of(output: object, spider: Spider) -> Row | None:
    """Return None for what we could not make again, such as a POST."""
    if not isinstance(output, Request):
        if not (type(output) is dict or ItemAdapter.is_item(output)):
            return None
        row = Row(type(output).__name__)
        flatten(output, "", row)
        return row
    target = target_of(output, spider)
    if type(output) is not Request or output.method != "GET" or output.body or not target:
        return None
    row = Row(LINKS + target, {"url": output.url})
    if target.isidentifier():  # a rule brings its own
        row.errback = method_name(output.errback, spider) or ""
    parts = {
        "cb_kwargs": output.cb_kwargs,
        "meta": {k: v for k, v in output.meta.items() if k not in (*RULE_META, CHANGED_META)},
        "headers": dict(output.headers.to_tuple_list()),
        "cookies": output.cookies,
        "priority": output.priority,
        "dont_filter": output.dont_filter,
    }
    flatten({name: part for name, part in parts.items() if part}, "", row)
    return row


def flatten(item: Any, prefix: str, row: Row, depth: int = 0) -> None:
    """Add the fields of an item or dict to the row, each under the prefix."""
    if type(item) is not dict:
        row.classes[prefix.removesuffix(".")] = type(item)
    for key, value in fields_of(item).items():
        if not isinstance(key, str):
            continue
        name = prefix + key.replace(".", r"\.")
        if isinstance(value, _SCALARS):
            row.values[name] = value
        elif type(value) in (list, tuple, set):
            row.values[name] = type(value)(value)
        elif depth < _MAX_DEPTH and ItemAdapter.is_item(value):
            flatten(value, f"{name}.", row, depth + 1)
        else:
            row.values[name] = value


def fields_of(item: Any) -> Mapping[Any, Any]:
    if isinstance(item, Mapping):
        return item
    adapter = ItemAdapter(item)
    return {name: adapter[name] for name in adapter}


def keys_in(path: str) -> list[str]:
    return [key.replace(r"\.", ".") for key in _SEPARATOR.split(path)]


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    if isinstance(value, list | tuple | set):
        return all(map(is_blank, value))
    return value is None


def parts_of(value: object) -> list[Any]:
    """Return the values in a field, be they one or several."""
    several = isinstance(value, list | tuple | set)
    return [one for one in (value if several else [value]) if not is_blank(one)]  # type: ignore[attr-defined]
