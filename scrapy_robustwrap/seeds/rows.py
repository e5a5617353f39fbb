"""A seed as it was given, before its values have their types."""

from __future__ import annotations

from typing import NamedTuple


class Row(NamedTuple):
    """Names with their values, and where they stand, for messages. A name may repeat."""

    where: str
    cells: list[tuple[str, object]]
