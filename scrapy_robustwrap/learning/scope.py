"""The unit that learning works on: one record's part of one page."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from scrapy_robustwrap.page import Page
from scrapy_robustwrap.wrapper import Record


def listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


@dataclass(eq=False, slots=True)
class Scope:
    """A whole page, the element at which a record starts, or a record's JSON object.

    ``reach`` is the range of nodes between the records before and after it.
    """

    page: Page
    seed: Record | None = None
    node: int = 0
    reach: tuple[int, int] = (0, 0)
    data: dict[str, Any] | None = None

    def value(self, name: str) -> list[Any]:
        """The seed's values for a field, as this page would give them."""
        return listed((self.seed or {}).get(name))

    @property
    def own(self) -> tuple[int, int]:
        """The record's own nodes, which end early if the next record is nested in it."""
        end = self.page.index.end[self.node]
        return self.node, min(end, self.reach[1] or end)
