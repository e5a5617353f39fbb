"""Telling a changed item from the others, without adding a field to it."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable

    from scrapy.http import Response

# On a request: which of its values we changed, so that the item built from them is marked too.
CHANGED_META = "robustwrap_changed"

# By identity, as a dict can be neither hashed nor referred to weakly.
_changes: dict[int, tuple[object, frozenset[str]]] = {}


def changed_fields(item: object) -> frozenset[str]:
    """Return the fields of an item that the guard filled, replaced or blanked.

    It is empty for an item that is as its callback made it. Ask in a pipeline or a signal handler.
    """
    return _changes[id(item)][1] if id(item) in _changes else frozenset()


def mark(item: object, fields: Iterable[str], response: Response) -> None:
    """Remember the change for as long as the response lives, which outlasts the pipelines."""
    _changes[id(item)] = item, frozenset(fields)
    weakref.finalize(response, _changes.pop, id(item), None)
