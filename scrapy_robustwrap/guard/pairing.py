"""Comparing the callback's records with the wrapper's."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

from scrapy_robustwrap.guard.habits import Score, is_same_page
from scrapy_robustwrap.matching.folding import bare_link

if TYPE_CHECKING:
    from collections.abc import Hashable, Iterator, Sequence

    from scrapy_robustwrap.guard.habits import Habits
    from scrapy_robustwrap.page import Page
    from scrapy_robustwrap.wrapper import Record, Wrapper

_COMMON_VALUE = 20  # records that share it, after which it does not help to tell them apart
_HEADINGS = "//table[.//td]/descendant::tr[1][not(td)]/th"


class Pairing:
    """Finds each of the callback's records among ours, as they come."""

    def __init__(
        self, wrapper: Wrapper, habits: Habits, page: Page, ours: Sequence[Record]
    ) -> None:
        self.ours = ours
        self._wrapper = wrapper
        self._habits = habits
        self._page = page
        self._holders: dict[Hashable, list[int]] = defaultdict(list)
        self._taken: set[int] = set()
        for number, record in enumerate(ours if wrapper.many else ()):
            for value in self._values(record):
                self._holders[value].append(number)

    @property
    def untaken(self) -> list[int]:
        return [
            number
            for number, record in enumerate(self.ours)
            if not (number in self._taken or self._is_surplus(record))
        ]

    @property
    def omitted(self) -> list[Record]:
        """The untaken ones that are enough of a record to say that the callback skipped them."""
        key, least = self._wrapper.key, len(self._wrapper.fields) / 2
        records = (self.ours[number] for number in self.untaken)
        return [record for record in records if key in record and len(record) >= least]

    def take(self, theirs: Record) -> int | None:
        """Return the number of our record that is the same one, if any."""
        number = self._find(theirs) if self._wrapper.many else 0 if self.ours else None
        if number is not None:
            self._taken.add(number)
        return number

    def agree(self, name: str, one: Any, other: Any) -> bool:
        """Whether two values are equal but for white space, or the escaping of a link."""
        return bool(one == other or self._bare(name, one) == self._bare(name, other))

    def score(self, theirs: Record, ours: Record) -> dict[str, Score]:
        scores = {}
        for name in self._wrapper.fields:
            if name in ours:
                is_right = self.agree(name, ours[name], theirs.get(name))
                scores[name] = Score(right=int(is_right), wrong=int(not is_right))
            elif name in theirs:
                scores[name] = Score(missed=1)
        return scores

    def _is_surplus(self, record: Record) -> bool:
        """Whether only a wrapper would take it for a record, so that no filter left it out."""
        if self._habits.is_furniture(record, self._wrapper):
            return True
        values = set(self._values(record))
        if not self._habits.is_links:
            return bool(values) and self._wrapper.many and {v for _, v in values} <= self._headings
        if not isinstance(link := record.get("url"), str):
            return False
        if not link.lower().startswith(("http://", "https://")):
            return True
        if is_same_page(link, self._page.url):
            return not self._habits.follows_own_page
        twins = self._taken.intersection(self._holders.get(("url", bare_link(link)), ()))
        return any(values.issubset(self._values(self.ours[number])) for number in twins)

    @cached_property
    def _headings(self) -> set[Hashable]:
        return {self._bare("", cell.xpath("string()")) for cell in self._page.root.xpath(_HEADINGS)}

    def _find(self, theirs: Record) -> int | None:
        key = self._wrapper.key
        shared: Counter[int] = Counter()
        keyed: list[int] = []
        for value in self._values(theirs):
            holders = self._holders.get(value, [])
            if value[0] == key:
                keyed = holders
            if len(holders) <= _COMMON_VALUE:
                shared.update(dict.fromkeys(holders, 1 / len(holders)) if holders else ())
        # Without the key, it takes a value that no other record has, or several.
        likely = keyed or [n for n in shared if shared[n] >= 1 and n not in self._taken]
        return max(likely, key=lambda n: (n not in self._taken, shared[n], -n), default=None)

    def _values(self, record: Record) -> Iterator[tuple[str, Hashable]]:
        return ((name, self._bare(name, value)) for name, value in record.items())

    def _bare(self, name: str, value: Any) -> Hashable:
        if isinstance(value, list):
            habit = self._habits.fields.get(name)
            collect = frozenset if habit and habit.container == "set" else tuple
            return collect(self._bare(name, one) for one in value)
        if not isinstance(value, str):
            return value  # type: ignore[no-any-return]
        field = self._wrapper.fields.get(name)
        return bare_link(value) if field and field.kind == "url" else "".join(value.split())
