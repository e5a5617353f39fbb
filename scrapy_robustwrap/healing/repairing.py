"""Repair: sort the troubled pages by template, climb the ladder for each, and judge them again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from scrapy_robustwrap.errors import LimitError
from scrapy_robustwrap.healing.ladder import Ladder
from scrapy_robustwrap.healing.memory import Memory
from scrapy_robustwrap.healing.recognition import Batch
from scrapy_robustwrap.healing.status import Status, Verdict
from scrapy_robustwrap.healing.verdict import GONE, UNLIKELY, Examination, judge
from scrapy_robustwrap.healing.verification import GUESSED, SURVIVOR, Mend
from scrapy_robustwrap.learning.placing import SAME_TEMPLATE, by_template
from scrapy_robustwrap.learning.seeding import cleaned
from scrapy_robustwrap.page import Page, resemblance
from scrapy_robustwrap.wrapper import Layout, Record, Wrapper

MOST_LAYOUTS = 6
_MOST_TEMPLATES = 5
_MOST_PAGES = 16
_FEWEST_LOSSES = 3


class Repair(Struct, frozen=True):
    wrapper: Wrapper | None  # None: nothing was changed
    broken: bool  # a real break; not junk, an absent field or a worn locator
    mended: dict[str, Mend]
    failed: dict[str, str]
    verdicts: list[Verdict]  # the final one on each page
    wants_known_pages: bool


def repair(
    wrapper: Wrapper,
    memory: Memory,
    pages: Sequence[Page],
    *,
    seeds: Iterable[Mapping[str, Any]] = (),
    earlier: Iterable[Wrapper] = (),
    frozen: Collection[str] = (),
    guess: bool = True,
) -> Repair:
    """``frozen`` fields keep their locators. Without ``guess``, the last rung is left out."""
    seeds = list(seeds)
    known = cleaned(seeds) if seeds else []
    before = _examine(wrapper, memory, pages)
    provisional = {page: exam.verdict() for page, exam in before.items()}
    troubled = [page for page, verdict in provisional.items() if verdict.suspect or verdict.worn]
    # While the site still serves the old template, pages unlike it may be of another kind.
    least_share = 0.5 if len(troubled) == len(before) else 0.75
    repaired = wrapper
    unknown: set[str] = set()  # the pages show too few of their known values
    mended: dict[str, Mend] = {}
    junk: set[Page] = set()
    for group in by_template(troubled, troubled)[:_MOST_TEMPLATES]:
        exams = [before[page] for page in group[:_MOST_PAGES]]
        if layout := _earlier_layout(wrapper, memory, earlier, group):
            mends = dict.fromkeys(
                wrapper.fields, Mend(SURVIVOR, "an earlier version reads these pages")
            )
        else:
            ladder = Ladder(Batch(wrapper, memory, exams, known))
            ladder.climb(guess, least_share)
            layout, mends = _combined(ladder), ladder.mends
            shown = Counter(name for scope in ladder.batch.known for name in scope.seed or ())
            unknown |= {name for name in wrapper.fields if shown[name] < 2}
            junk |= ladder.batch.junk
        if layout:
            trial = _with_layout(repaired, layout, frozen, wrapper)
            if gains := _gains(exams, _examine(trial, memory, group[:_MOST_PAGES])):
                repaired = trial
                mended |= {name: mend for name, mend in mends.items() if name in gains}
    after = before if repaired is wrapper else _examine(repaired, memory, pages)
    verdicts = [
        after[page].verdict(settled=True) if page in after else judge(repaired, memory, page)
        for page in pages
    ]
    verdicts = [
        Verdict(Status.JUNK, page.url, cause="one page served for many URLs")
        if page in junk and verdict.status is Status.BROKEN and not after[page].frame.is_gutted
        else verdict
        for page, verdict in zip(pages, verdicts, strict=True)
    ]
    failed = {name: why for verdict in verdicts for name, why in verdict.doubts.items()}
    changed = any(
        verdict.records != provisional[page].records
        for page, verdict in zip(pages, verdicts, strict=True)
        if page in provisional and repaired is not wrapper
    )
    unproven = {name for name, mend in mended.items() if mend.rung == GUESSED}.union(failed)
    unproven |= {wrapper.key} if _are_unread(before, verdicts) else set()
    return Repair(
        None if repaired is wrapper else repaired,
        broken=changed or bool(failed),
        mended={name: mend for name, mend in mended.items() if name not in frozen},
        failed=failed,
        verdicts=verdicts,
        wants_known_pages=not unknown.isdisjoint(unproven),
    )


def _are_unread(exams: dict[Page, Examination], verdicts: list[Verdict]) -> bool:
    """Whether pages that pass for empty have other markup than the empty frame would."""
    is_empty = {verdict.url for verdict in verdicts if verdict.status is Status.EMPTY}
    return any(page.url in is_empty and exam.frame.is_renewed for page, exam in exams.items())


def _examine(wrapper: Wrapper, memory: Memory, pages: Sequence[Page]) -> dict[Page, Examination]:
    exams = {}
    for page in pages:
        with suppress(LimitError):
            exam = Examination(wrapper, memory, page)
            if exam.verdict().suspect or not exam.reading.is_clean:
                _ = page.index  # its limits apply before any repair starts
            exams[page] = exam
    if gone := _settled_absences([exam for exam in exams.values() if not exam.is_hollow], memory):
        return {page: Examination(wrapper, memory, page, gone) for page in exams}
    return exams


def _settled_absences(exams: list[Examination], memory: Memory) -> dict[str, bool]:
    """Whether each field that some page lacks is gone, where the pages together tell."""
    rows = [record for exam in exams for record in exam.records]
    had = Counter(name for exam in exams for _, old in exam.recalled for name in old)
    gone = {}
    for name, counts in memory.counts.items():
        if not any(name in row for row in rows):
            # If the pages were held for lacking it, their number says nothing.
            is_fair = all(exam.doubts.keys() - {name} for exam in exams) and len(rows) > 2
            is_unlikely = is_fair and counts.chance_of_absence(len(rows)) < UNLIKELY
            if is_unlikely or (had[name] >= _FEWEST_LOSSES and not counts.gaps):
                gone[name] = True
        elif counts.gaps and any(exam.doubts.get(name) == GONE for exam in exams):
            gone[name] = False
    return gone


def _earlier_layout(
    wrapper: Wrapper, memory: Memory, earlier: Iterable[Wrapper], pages: list[Page]
) -> Layout | None:
    for old in earlier:
        for layout in old.layouts if (old.key, old.fields) == (wrapper.key, wrapper.fields) else ():
            alike = resemblance(layout.template, pages[0].template) >= SAME_TEMPLATE
            if alike and layout not in wrapper.layouts:
                verdicts = (judge(replace(wrapper, layouts=(layout,)), memory, p) for p in pages)
                if all(
                    one.status is Status.OK and not (one.suspect or one.worn) for one in verdicts
                ):
                    return layout
    return None


def _combined(ladder: Ladder) -> Layout | None:
    """The new layout, in which the sound fields of an unchanged template stay as they were."""
    new, old = ladder.layout, next(iter(ladder.batch.exams.values())).reading.layout
    if new is None or ladder.batch.is_redesign:
        return new
    main, was = new.shapes[0], old.shapes[0]
    if was.records and not {one.query for one in was.records} & {one.query for one in main.records}:
        return new
    fields = was.fields | {
        n: ways for n, ways in main.fields.items() if n in ladder.batch.troubled - ladder.sound
    }
    return replace(new, shapes=(replace(main, fields=fields), *old.shapes[1:]))


def _with_layout(
    wrapper: Wrapper, layout: Layout, frozen: Collection[str], old: Wrapper
) -> Wrapper:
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


def _gains(before: list[Examination], after: dict[Page, Examination]) -> set[str]:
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
            shaky = (e.reading.silent | e.reading.outvoted for e in (old, new))
            gains |= next(shaky) - next(shaky)
            gains |= (
                set()
                if old.frame.is_familiar and not old.frame.is_restyled
                else {name for record in now for name in record}
            )
    is_familiar = all(exam.frame.is_familiar and not exam.hunches for exam in before)
    return set() if balance < 0 and is_familiar else gains


def _column(records: list[Record], name: str) -> list[Any]:
    return [record[name] for record in records if name in record]
