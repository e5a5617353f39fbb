"""Even samples, by which work stays bounded however long a list is."""

from __future__ import annotations

from typing import Any


def spread(items: list[Any], count: int) -> list[Any]:
    """At most ``count`` items, evenly spaced from the first to the last."""
    if len(items) <= count:
        return items
    return [items[round(n * (len(items) - 1) / (count - 1))] for n in range(count)]
