"""``@extracts``: examples in the place of selectors."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

from scrapy.http import Response

from scrapy_robustwrap.crawl.extraction import Extraction
from scrapy_robustwrap.crawl.supplier import running_supplier
from scrapy_robustwrap.errors import RobustwrapError

if TYPE_CHECKING:
    from scrapy import Spider

    from scrapy_robustwrap.seeds import SeedSource

Callback = Callable[..., Any]

_EXTRACTIONS = "robustwrap_extractions"


def extracts(
    name: str,
    seeds: SeedSource | None = None,
    *,
    key: str | None = None,
    many: bool | None = None,
    item: type | None = None,
    required: Iterable[str] = (),
) -> Callable[[Callback], Callback]:
    """Pass the callback, as its parameter ``name``, the records of each page it gets.

    ``seeds`` are example records, or the path of a file of them; without any, the wrapper that
    ``scrapy induce --name`` stored is used. ``key`` is the field that identifies a record, and
    ``many`` says whether a page has several. Records come as instances of ``item``, and one that
    lacks a ``required`` field is withheld.
    """
    if not isinstance(name, str):
        raise TypeError('@extracts needs the name of a parameter, as in @extracts("books", ...)')
    if isinstance(seeds, Iterator):
        seeds = list(seeds)
    needed = frozenset([required] if isinstance(required, str) else required)

    def decorate(callback: Callback) -> Callback:
        folder = Path(inspect.getfile(inspect.unwrap(callback))).parent
        extraction = Extraction(name, seeds, key, many, item or dict, needed, folder)
        return _supplied(callback, extraction)

    return decorate


def extractions_of(callback: object) -> tuple[Extraction, ...]:
    """Return what the ``@extracts`` decorators of a callback declare."""
    return getattr(callback, _EXTRACTIONS, ())


def declared_extractions(spider_class: type[Spider]) -> list[Extraction]:
    """Return the extractions of all the callbacks of a spider class."""
    members = inspect.getmembers(spider_class, inspect.isfunction)
    return [extraction for _, member in members for extraction in extractions_of(member)]


class _Stack(NamedTuple):
    """A function as it was written, and the extractions stacked right on top of it."""

    function: Callback
    extractions: tuple[Extraction, ...]


_stacks: WeakKeyDictionary[Callback, _Stack] = WeakKeyDictionary()


def _supplied(callback: Callback, extraction: Extraction) -> Callback:
    function, below = _stacks.get(callback, _Stack(callback, ()))
    extractions = (extraction, *below)
    positions = _positions(function, extractions)

    @wraps(callback)
    def supplied(*args: Any, **kwargs: Any) -> Any:
        lacking = [
            one
            for one in extractions
            if one.name not in kwargs and positions[one.name] >= len(args)
        ]
        if not lacking:
            return function(*args, **kwargs)
        supplier = running_supplier.get(None)
        response = next((a for a in (*args, *kwargs.values()) if isinstance(a, Response)), None)
        if supplier is None or response is None:
            raise RobustwrapError(
                f"{function.__qualname__} got no {lacking[0].name!r}. In a crawl, add "
                'ADDONS = {"scrapy_robustwrap.Addon": 500} to the settings; in a test, pass the '
                f"records in: {function.__name__}(response, {lacking[0].name}=[...])"
            )
        return supplier.run(partial(function, *args, **kwargs), response, lacking)

    setattr(supplied, _EXTRACTIONS, (extraction, *extractions_of(callback)))
    _stacks[supplied] = _Stack(function, extractions)
    return supplied


def _positions(function: Callback, extractions: Iterable[Extraction]) -> dict[str, float]:
    """Return the place of each extraction's parameter among the positional arguments."""
    parameters = inspect.signature(function).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    positional = [name for name, p in parameters.items() if p.kind is p.POSITIONAL_OR_KEYWORD]
    positions: dict[str, float] = {}
    for name in (extraction.name for extraction in extractions):
        if name in positions:
            raise TypeError(f"{function.__qualname__} has two @extracts for {name!r}")
        if name not in parameters and not takes_any:
            raise TypeError(f"{function.__qualname__} has no parameter {name!r} for its @extracts")
        positions[name] = positional.index(name) if name in positional else float("inf")
    return positions
