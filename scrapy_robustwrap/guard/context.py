"""The values that a callback can pass on without reading the page."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from scrapy_robustwrap.guard.rows import Row, flatten, keys_in, parts_of
from scrapy_robustwrap.values import Value

if TYPE_CHECKING:
    from collections.abc import Mapping

    from scrapy import Spider
    from scrapy.http import Response

    from scrapy_robustwrap.guard.source import Source

Context = dict[str, Any]

_CODE = "code."


@dataclass(frozen=True)
class _StandIn:
    identity: int


def detached(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values with a stand-in for each object, which may hold on to a response."""
    return {
        name: v if all(isinstance(one, Value) for one in parts_of(v)) else _StandIn(id(v))
        for name, v in values.items()
    }


def request_context(response: Response) -> Context:
    """Take it before the callback runs, as that may change what its request carries."""
    assert response.request is not None
    row = Row("", {"response.url": response.url, "request.url": response.request.url})
    row.values["response.status"] = response.status
    flatten(response.request.cb_kwargs, "cb_kwargs.", row)
    flatten(response.request.meta, "meta.", row)
    return row.values


def code_context(source: Source, spider: Spider) -> Context:
    """Return the constants of the code, and the plain attributes of the spider."""
    context = {_CODE + name: value for name, value in source.literals.items()}
    for owner in (*type(spider).__mro__[::-1], spider):
        for name, value in getattr(owner, "__dict__", {}).items():
            if isinstance(value, Value) and not name.startswith("_"):
                context[f"spider.{name}"] = value
    return context


def origins_of(path: str, value: object, context: Mapping[str, Any]) -> list[str]:
    """Return the names under which the context has the value, the likeliest first."""
    leaf = keys_in(path)[-1].lower()
    # Many things are 1 or True by chance, so those must have the field's name too.
    is_telling = not all(isinstance(one, int) for one in parts_of(value))
    found = {
        name: is_namesake
        for name, other in context.items()
        if is_same(value, other)
        if (is_namesake := keys_in(name)[-1].lower() == leaf)
        or (is_telling and not name.startswith(_CODE))
    }
    return sorted(found, key=lambda name: not found[name])


def is_same(one: object, other: object) -> bool:
    these, those = parts_of(one), parts_of(other)
    return len(these) == len(those) and all(
        a is b or (isinstance(a, Value | _StandIn) and type(a) is type(b) and a == b)
        for a, b in zip(these, those, strict=True)
    )
