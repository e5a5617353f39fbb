"""The text of a few pages that have gone by, for work that needs more than the pages in hand."""

from __future__ import annotations

from collections import OrderedDict, deque
from typing import TYPE_CHECKING

from scrapy_robustwrap.page import Page

if TYPE_CHECKING:
    from collections.abc import Hashable, Iterable

    from scrapy.http import TextResponse

MAX_PAGES_AN_OWNER = 5
MAX_CHARACTERS = 10_000_000  # over all owners

Spare = tuple[str, str]  # HTML and URL


class Spares:
    """It keeps text: a response would count as active, and a callback may change its tree."""

    def __init__(self) -> None:
        self._by_owner: OrderedDict[Hashable, deque[Spare]] = OrderedDict()
        self._characters = 0

    def keep(self, owner: Hashable, response: TextResponse) -> int:
        """Keep the page in the place of the owner's oldest; return how many the owner has."""
        others = (spare for spare in self.take(owner) if spare[1] != response.url)
        spares = deque([*others, (response.text, response.url)], MAX_PAGES_AN_OWNER)
        self._by_owner[owner] = spares
        self._characters += _size(spares)
        while self._characters > MAX_CHARACTERS:
            self.take(next(iter(self._by_owner)))
        return len(spares)

    def look(self, owner: Hashable) -> list[Spare]:
        return list(self._by_owner.get(owner, ()))

    def take(self, owner: Hashable) -> list[Spare]:
        spares = self._by_owner.pop(owner, ())
        self._characters -= _size(spares)
        return list(spares)


def parsed(spares: Iterable[Spare], besides: Iterable[Page] = ()) -> list[Page]:
    """Return the pages of the spares, but for those whose URL is among ``besides``."""
    in_hand = {page.url for page in besides}
    return [Page(html, url) for html, url in spares if url not in in_hand]


def _size(spares: Iterable[Spare]) -> int:
    return sum(len(html) for html, _ in spares)
