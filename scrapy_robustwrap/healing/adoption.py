"""Taking a repaired layout into a wrapper, if the pages gain by it."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from scrapy_robustwrap.healing.ladder import Ladder
from scrapy_robustwrap.healing.verdict import Examination
from scrapy_robustwrap.page import Page
from scrapy_robustwrap.wrapper import Layout, Record, Wrapper
from scrapy_robustwrap.wrapper.model import MOST_LAYOUTS


def combined(ladder: Ladder) -> Layout | None:
    """The new layout, in which the sound fields of an unchanged template stay as they were."""
    new, old = ladder.layout, next(iter(ladder.batch.exams.values())).reading.layout
    if new is None or ladder.batch.is_redesign:
        return new
    main, was = new.shapes[0], old.shapes[0]
    if was.records and not {one.query for one in was.records} & {one.query for one in main.records}:
        return new
    kept = was.fields
    if new.locale != old.locale:  # how they wrote numbers and dates there says nothing here
        kept = {n: tuple(replace(one, conventions=()) for one in ways) for n, ways in kept.items()}
    fields = kept | {
        n: ways for n, ways in main.fields.items() if n in ladder.batch.troubled - ladder.sound
    }
    return replace(new, shapes=(replace(main, fields=fields), *old.shapes[1:]))


def with_layout(wrapper: Wrapper, layout: Layout, frozen: Collection[str], old: Wrapper) -> Wrapper:
    """The old layouts stay, for a site that serves both or goes back."""
    others = [
        one
        for one in wrapper.layouts
        if one.template != layout.template or one.locale != layout.locale or _differs(one, layout)
    ]
    changed = replace(wrapper, layouts=(layout, *others[: MOST_LAYOUTS - 1]))
    for name in frozen:
        changed = changed.with_field_from(old, name)
    return changed


def _differs(one: Layout, other: Layout) -> bool:
    return any(not other.has(name) for shape in one.shapes for name in shape.fields)


def gains_of(before: list[Examination], after: dict[Page, Examination]) -> set[str]:
    """The fields that read differently or more surely; none if the pages lose by the change."""
    gains: set[str] = set()
    balance = 0
    for old in before:
        new = after.get(old.page)
        if new is None:
            continue
        was, now = old.verdict(settled=True).records, new.verdict(settled=True).records
        balance += sum(map(len, now)) - sum(map(len, was))
        gains |= {n for n in old.wrapper.fields if _column(was, n) != _column(now, n) != []}
        if now:
            gains |= (old.reading.shaky | old.abroad) - (new.reading.shaky | new.abroad)
            if old.frame.is_restyled or not old.frame.is_familiar:
                gains.update(*now)
    is_familiar = all(exam.frame.is_familiar and not exam.hunches for exam in before)
    return set() if balance < 0 and is_familiar else gains


def _column(records: list[Record], name: str) -> list[Any]:
    return [record[name] for record in records if name in record]
