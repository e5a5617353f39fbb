"""What one ``@extracts`` declares, and the list that its callback gets."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scrapy_robustwrap.crawl.lesson import Lesson
from scrapy_robustwrap.healing import Status
from scrapy_robustwrap.seeds import build_item, declared_kinds, load_seeds, required_fields

if TYPE_CHECKING:
    from collections.abc import Iterable

    from scrapy_robustwrap.crawl.journal import Journal
    from scrapy_robustwrap.healing import Verdict
    from scrapy_robustwrap.seeds import SeedSource


class Records(list[Any]):
    """A page's checked records. ``status`` says why there are none, or why some lack fields."""

    __slots__ = ("status",)

    def __init__(self, records: Iterable[Any] = (), status: Status = Status.OK) -> None:
        super().__init__(records)
        self.status = status


@dataclass(frozen=True, eq=False)
class Extraction:
    name: str
    seeds: SeedSource | None
    key: str | None
    many: bool | None
    item: type
    required: frozenset[str]
    folder: Path  # of the callback's source file

    def load_lesson(self) -> Lesson:
        source = self.seeds
        assert source is not None
        if isinstance(source, str | PathLike):
            places = [Path(source), self.folder / source]
            source = next(filter(Path.exists, places), source)
        seeds = load_seeds(source, self.item)
        return Lesson(seeds, self.key, self.many, declared_kinds(self.item))

    def records_of(self, verdict: Verdict, journal: Journal) -> Records:
        """Return the verdict's records as items, less those that may not or cannot be one."""
        records = Records(status=verdict.status)
        for record in verdict.records:
            try:
                records.append(self._item_of(record))
            except Exception as error:  # the item class's own validation may raise anything
                journal.withhold_record(verdict.url, len(record), str(error))
                records.status = Status.PARTIAL
        return records

    @cached_property
    def _all_required(self) -> frozenset[str]:
        return self.required | required_fields(self.item)

    def _item_of(self, record: dict[str, Any]) -> Any:
        if missing := self._all_required.difference(record):
            raise ValueError(f"it lacks {', '.join(sorted(missing))}")
        return record if self.item is dict else build_item(self.item, record)
