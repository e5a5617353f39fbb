"""Repair: sort the troubled pages by template, climb the ladder for each, and judge them again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from scrapy_robustwrap.errors import LimitError
from scrapy_robustwrap.healing.adoption import combined, gains_of, with_layout
from scrapy_robustwrap.healing.ladder import Ladder
from scrapy_robustwrap.healing.memory import Memory
from scrapy_robustwrap.healing.recognition import Batch
from scrapy_robustwrap.healing.status import Status, Verdict
from scrapy_robustwrap.healing.verdict import GONE, UNLIKELY, Examination, judge
from scrapy_robustwrap.healing.verification import GUESSED, SURVIVOR, Mend
from scrapy_robustwrap.learning.placing import SAME_TEMPLATE, by_template
from scrapy_robustwrap.learning.seeding import cleaned
from scrapy_robustwrap.page import Page, resemblance
from scrapy_robustwrap.wrapper import Layout, Wrapper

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
    wants_to_guess: bool  # the last rung was left out, and might have helped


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
    repaired, wants_to_guess = wrapper, False
    unknown: set[str] = set()  # the pages show too few of their known values
    mended: dict[str, Mend] = {}
    junk: set[Page] = set()
    for group in by_template(troubled, troubled, wrapper.fields.values())[:_MOST_TEMPLATES]:
        exams = [before[page] for page in group[:_MOST_PAGES]]
        if layout := _earlier_layout(wrapper, memory, earlier, group):
            mends = dict.fromkeys(
                wrapper.fields, Mend(SURVIVOR, "an earlier version reads these pages")
            )
        else:
            ladder = Ladder(Batch(wrapper, memory, exams, known))
            ladder.climb(guess, least_share)
            layout, mends = combined(ladder), ladder.mends
            shown = Counter(name for scope in ladder.batch.known for name in scope.seed or ())
            unknown |= {name for name in wrapper.fields if shown[name] < 2}
            junk |= ladder.batch.junk
            wants_to_guess |= not guess and bool(ladder.lost)
        if layout:
            trial = with_layout(repaired, layout, frozen, wrapper)
            if gains := gains_of(exams, _examine(trial, memory, group[:_MOST_PAGES])):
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
    return Repair(
        None if repaired is wrapper else repaired,
        broken=changed or bool(failed),
        mended={name: mend for name, mend in mended.items() if name not in frozen},
        failed=failed,
        verdicts=verdicts,
        wants_known_pages=not unknown.isdisjoint(unproven),
        wants_to_guess=wants_to_guess,
    )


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
