"""A wrapper as a Python module that runs without this package.

It carries a copy of the extraction code itself, so the two cannot come to differ.
"""

from __future__ import annotations

from textwrap import indent

from msgspec import NODEFAULT, Struct, structs

from scrapy_robustwrap.commands.wrappers.bundling import bundle
from scrapy_robustwrap.page.source import Source
from scrapy_robustwrap.store import WrapperId
from scrapy_robustwrap.wrapper import Wrapper, read_page

_LINE_LENGTH = 80
_MODULE = '''\
"""Records from a page, by a wrapper exported from scrapy-robustwrap.

    extract(parsel.Selector(html), url)
    extract(response.selector, response.url)

It needs parsel, and babel for the names of months. It neither notices nor repairs a
change of the site.
"""

from __future__ import annotations

from collections import namedtuple
from types import SimpleNamespace


def extract(selector, url=""):
    """Return the page's records as a list of dicts. Links are resolved against url."""
    return read_page(WRAPPER, Source(selector.root, url)).records


{types}

ADDRESS = {address!a}
WRAPPER = {wrapper}


# The rest is scrapy-robustwrap's extraction code (BSD-3-Clause), the same in every export.


{engine}
'''


def standalone_module(id_: WrapperId, wrapper: Wrapper) -> str:
    types: dict[type[Struct], None] = {}
    literal = _literal(wrapper, types)
    return _MODULE.format(
        types="\n".join(map(_named_tuple, types)),
        address=str(id_),
        wrapper=literal,
        engine=bundle(read_page, Source),
    )


def _named_tuple(struct: type[Struct]) -> str:
    fields = structs.fields(struct)
    names = " ".join(field.name for field in fields)
    defaults = [_default(field) for field in fields if not field.required]
    name = struct.__name__
    return f"{name} = namedtuple({name!r}, {names!r}, defaults={defaults!r})"


def _default(field: structs.FieldInfo) -> object:
    return field.default if field.default_factory is NODEFAULT else field.default_factory()


def _literal(value: object, types: dict[type[Struct], None]) -> str:
    """Python source for the value. Every text passes through ``repr``, and so stays a text."""
    match value:
        case Struct():
            types[type(value)] = None
            given = [(field, getattr(value, field.name)) for field in structs.fields(value)]
            parts = [f"{f.name}={_literal(v, types)}" for f, v in given if v != _default(f)]
            return _enclosed(f"{type(value).__name__}(", parts, ")")
        case dict():
            return _enclosed("{", [f"{k!r}: {_literal(v, types)}" for k, v in value.items()], "}")
        case tuple():
            parts = [_literal(one, types) for one in value]
            return _enclosed("(", parts, ")", lone_comma=True)
        case frozenset():
            return f"frozenset({sorted(value)!r})"
    return repr(value)


def _enclosed(start: str, parts: list[str], end: str, *, lone_comma: bool = False) -> str:
    line = start + ", ".join(parts) + "," * (lone_comma and len(parts) == 1) + end
    if len(line) <= _LINE_LENGTH and "\n" not in line:
        return line
    return "\n".join([start, *(indent(f"{part},", "    ") for part in parts), end])
