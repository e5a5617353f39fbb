"""A bounded sample of the records that a wrapper extracted, and counts of its fields."""

from __future__ import annotations

from copy import copy
from math import prod
from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta, Struct

from scrapy_robustwrap.errors import FormatError
from scrapy_robustwrap.healing.profile import Profile
from scrapy_robustwrap.healing.status import Status, Verdict
from scrapy_robustwrap.learning.sampling import spread
from scrapy_robustwrap.values import Kind, from_plain, kind_of, to_plain
from scrapy_robustwrap.wrapper import Record

MOST_RECORDS = 400
MOST_CHARACTERS = 300_000
_MOST_OF_A_PAGE = 150
_LATER_PAGE_STRIDE = 8
_TEMPLATE_STRIDE = 64
_LONGEST_RUN = 500
_COUNT_HORIZON = 2000

_Count = Annotated[int, Meta(ge=0, le=10**9)]
_Scalar = str | int | float


class Counts(Struct):
    """How often a field was there."""

    seen: _Count = 0
    present: _Count = 0
    absent_run: _Count = 0  # the latest records in a row without it
    withheld_run: _Count = 0  # the latest pages in a row on which it was withheld

    @property
    def presence(self) -> float:
        """As it was before the latest run of absences."""
        return (self.present + 0.5) / (self.present + self.gaps + 1)

    @property
    def gaps(self) -> int:
        return max(self.seen - self.absent_run - self.present, 0)

    def chance_of_absence(self, more: int) -> float:
        """How likely the latest run and ``more`` absences are, allowing for how little was seen."""
        run = range(min(self.absent_run + more, _LONGEST_RUN))
        return prod((self.gaps + 0.5 + n) / (self.present + self.gaps + 1 + n) for n in run)


class _Plain(Struct, forbid_unknown_fields=True):
    key: str = ""
    kinds: dict[str, Kind] = {}
    counts: dict[str, Counts] = {}
    records: list[tuple[str, dict[str, _Scalar | list[_Scalar]]]] = []


class Memory:
    """Half of it goes to a crawl's first records, since the next crawl starts on the same pages.

    The rest follows the crawl, so that the sample changes as the site does.
    """

    def __init__(self) -> None:
        self.key = ""
        self.counts: dict[str, Counts] = {}
        self.latest: list[Record] = []  # of this crawl
        self._arrived_without: dict[str, dict[str, int]] = {}
        self._entries: dict[tuple[str, str], tuple[Record, int]] = {}
        self._early: set[tuple[str, str]] = set()
        self._by_key: dict[str, tuple[str, str]] = {}
        self._by_url: dict[str, tuple[str, str]] = {}
        self._size = self._early_size = self._pages = self._profiled_at = 0
        self._profiles: dict[str, Profile | None] = {}

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def is_due_for_a_look(self) -> bool:
        """Whether to compare a page's template even if all seems well."""
        return self._pages % _TEMPLATE_STRIDE == 0

    def records(self) -> list[tuple[str, Record]]:
        return [(url, record) for (url, _), (record, _) in self._entries.items()]

    def urls(self, count: int) -> list[str]:
        """Some remembered pages, the latest first."""
        return spread(
            list(dict.fromkeys(url for url, _ in reversed(self._entries))), max(count, 2)
        )[:count]

    def with_key(self, value: Any) -> Record | None:
        entry = self._entries.get(self._by_key.get(str(value), ("", "")))
        return entry[0] if entry else None

    def at(self, url: str) -> Record | None:
        """The latest record of a page."""
        entry = self._entries.get(self._by_url.get(url, ("", "")))
        return entry[0] if entry else None

    def profile(self, name: str) -> Profile | None:
        if name not in self._profiles:
            values = [record[name] for record, _ in self._entries.values() if name in record]
            self._profiles[name] = Profile(values) if values else None
        return self._profiles[name]

    def observe(self, verdict: Verdict) -> None:
        """Take in the records of a healthy page."""
        if verdict.status not in (Status.OK, Status.PARTIAL) or not verdict.records:
            return
        self.key = verdict.key or self.key
        records = verdict.records
        self._count(verdict)
        self._pages += 1
        self.latest = [*self.latest[-3:], dict(records[-1])]
        is_early = len(self._early) < MOST_RECORDS // 2 and self._early_size < MOST_CHARACTERS // 2
        if is_early or verdict.url in self._by_url or self._pages % _LATER_PAGE_STRIDE == 0:
            if len(records) == 1 and (earlier := self._by_url.get(verdict.url)):
                self._replace_only_record(earlier, records[0])
            for record in records[: _MOST_OF_A_PAGE if is_early else 4]:
                old = self.with_key(record.get(self.key)) or {}
                kept = {name: old[name] for name in verdict.doubts if name in old}
                self._add(verdict.url, record | kept, is_early)
        if self._pages > self._profiled_at * 1.5 or self._pages > self._profiled_at + 200:
            self._profiles, self._profiled_at = {}, self._pages

    def _replace_only_record(self, earlier: tuple[str, str], record: Record) -> None:
        if earlier[1] != str(record.get(self.key, "")) and earlier in self._entries:
            self._drop(earlier)

    def note_arrival(self, url: str, records: list[Record]) -> None:
        """Keep the runs of absences in the order in which pages arrive.

        Pages that are held for lacking a field are observed later and together, which is no run.
        """
        for name in self.counts:
            if any(name in record for record in records):
                self._arrived_without.pop(name, None)
            elif len(run := self._arrived_without.setdefault(name, {})) < _LONGEST_RUN:
                run[url] = len(records)

    def further_absences(self, name: str, url: str) -> int:
        """The records of other pages, not yet observed, that continue the field's latest run."""
        run = self._arrived_without.get(name, {})
        return sum(run.values()) - run[url] if url in run else 0

    def _count(self, verdict: Verdict) -> None:
        records, withheld = verdict.records, verdict.doubts
        for name in set(withheld).union(*records) - self.counts.keys():
            seen = max((counts.seen for counts in self.counts.values()), default=0)
            self.counts[name] = Counts(seen=min(seen, 20))
        for name, counts in self.counts.items():
            present = sum(name in record for record in records)
            run = self._arrived_without.get(name)
            in_run = run.pop(verdict.url, 0) if run else 0
            if name in withheld and not present:
                counts.withheld_run += 1
                continue
            counts.seen += len(records)
            counts.present += present
            counts.absent_run = 0 if present else min(counts.absent_run + in_run, counts.seen)
            counts.withheld_run = 0
            if counts.seen > _COUNT_HORIZON:
                counts.seen, counts.present = counts.seen // 2, counts.present // 2

    def _add(self, url: str, record: Record, is_early: bool = False) -> None:
        # Callbacks and pipelines may change the lists that they are given.
        record = {name: v[:] if isinstance(v, list) else v for name, v in record.items()}
        size, place = len(url) + len(str(record)), (url, str(record.get(self.key, "")))
        if size > MOST_CHARACTERS // 4:
            return
        is_early |= place in self._early
        if place in self._entries:
            self._drop(place)
        self._entries[place] = record, size
        self._by_key[place[1]] = self._by_url[url] = place
        self._size += size
        if is_early:
            self._early.add(place)
            self._early_size += size
        while len(self._entries) > MOST_RECORDS or self._size > MOST_CHARACTERS:
            self._drop(next((one for one in self._entries if one not in self._early), place))

    def _drop(self, place: tuple[str, str]) -> None:
        size = self._entries.pop(place)[1]
        self._size -= size
        if place in self._early:
            self._early.remove(place)
            self._early_size -= size
        for table, name in (self._by_url, place[0]), (self._by_key, place[1]):
            if table.get(name) == place:
                del table[name]

    def merge(self, other: Memory) -> None:
        """Take in another worker's memory, or a later state of this one."""
        self.key = other.key or self.key
        self.counts |= {name: copy(counts) for name, counts in other.counts.items()}
        for url, record in other.records():
            self._add(url, record)
        self._profiles = {}

    def copy(self) -> Memory:
        twin = copy(self)
        for name, value in vars(self).items():
            setattr(twin, name, copy(value))
        twin.counts = {name: copy(counts) for name, counts in self.counts.items()}
        twin._arrived_without = {name: dict(run) for name, run in self._arrived_without.items()}
        return twin

    def to_plain(self) -> dict[str, Any]:
        plain = _Plain(self.key, counts=self.counts)
        for url, record in self.records():
            fields: dict[str, Any] = {}
            for name, value in record.items():
                kind = kind_of(value[0] if isinstance(value, list) else value)
                if plain.kinds.get(name) not in ("float", "decimal") or kind != "int":
                    plain.kinds[name] = kind
                fields[name] = (
                    list(map(to_plain, value)) if isinstance(value, list) else to_plain(value)
                )
            plain.records.append((url, fields))
        result: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(plain))
        return result

    @classmethod
    def from_plain(cls, data: object) -> Self:
        try:
            plain = msgspec.convert(data, _Plain)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise FormatError(f"not a valid memory: {error}") from None
        memory = cls()
        memory.key, memory.counts = plain.key, plain.counts
        for url, fields in plain.records:
            values = {n: _restored(v, plain.kinds.get(n, "text")) for n, v in fields.items()}
            memory._add(url, {name: value for name, value in values.items() if value is not None})
        return memory


def _restored(plain: _Scalar | list[_Scalar], kind: Kind) -> Any:
    """``None`` for a value from before its field was given another type."""
    try:
        if isinstance(plain, list):
            return [from_plain(one, kind) for one in plain] or None
        return from_plain(plain, kind)
    except FormatError:
        return None
