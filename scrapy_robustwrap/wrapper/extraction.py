"""Extraction: each field's locators vote, within each record."""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING, Any

from scrapy_robustwrap.errors import LimitError
from scrapy_robustwrap.limits import MAX_RECORDS
from scrapy_robustwrap.page.source import announces_teaser, resemblance
from scrapy_robustwrap.wrapper.locating import Scopes, compiled, find_records
from scrapy_robustwrap.wrapper.refining import refine

if TYPE_CHECKING:
    from scrapy_robustwrap.page.source import Source
    from scrapy_robustwrap.wrapper.model import Field, Layout, Locator, Shape, Wrapper

Record = dict[str, Any]

_WORDS = re.compile(r"\w+").findall
_HEADING = "string(preceding::*[position() < 6][self::h1 or self::h2 or self::h3 or self::h4][1])"
_CLOSE_TEMPLATES = 0.08


class Reading:
    """The records of a page under one layout, and how its locators fared."""

    __slots__ = ("confirmed", "disputed", "layout", "outvoted", "records", "silent", "strays")

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.records: list[Record] = []
        self.strays: list[Record] = []  # rows that have values, but no key
        self.disputed: dict[str, int] = {}  # values left out, as no majority stood behind them
        self.confirmed: set[str] = set()  # two locators agreed
        self.outvoted: set[str] = set()  # a locator read something else, and lost
        self.silent: set[str] = set()  # a locator found nothing where another did

    @property
    def shaky(self) -> set[str]:
        """The fields that have a value, though one of their locators failed."""
        return self.silent | self.outvoted

    @property
    def is_clean(self) -> bool:
        return bool(self.records) and not (self.disputed or self.outvoted or self.silent)


def agree(one: list[Any], other: list[Any]) -> bool:
    """Whether two locators read the same thing, though a site may word it a little differently."""
    if one == other:
        return True
    if not (isinstance(one[0], str) and isinstance(other[0], str)):
        return False
    if one[0].startswith("http"):  # one link may carry tracking parameters that the other lacks
        pairs = zip(one, other, strict=False)
        return len(one) == len(other) and all(
            max(pair, key=len).removeprefix(min(pair, key=len))[:1] in ("", "?", "&", "#")
            for pair in pairs
        )
    first, second = (_WORDS(" ".join(texts).lower()) for texts in (one, other))
    shorter, longer = sorted((set(first), set(second)), key=len)
    return first == second or (len(shorter) > 3 and len(shorter & longer) >= 0.7 * len(longer))


class _Vote:
    """The vote of one field's locators."""

    def __init__(self, name: str, field: Field, scopes: Scopes, reading: Reading) -> None:
        self.name, self.field, self.scopes, self.reading = name, field, scopes, reading
        self.is_link = field.kind == "url"
        self.foreign = field.kind not in ("text", "url") and (
            reading.layout.locale != scopes.page.locale
        )
        self.was_unclear = False
        self.leader_lost = False

    def ask(self, scope: Any, locator: Locator) -> list[Any]:
        return self._values(self.scopes.texts([scope], locator, self.is_link)[0], locator)

    def _values(self, texts: list[str], locator: Locator) -> list[Any]:
        if not texts:
            return texts
        values = refine(texts, locator, self.field, self.scopes.page, self.foreign)
        if len(values) > 1 and not self.field.multiple:
            if locator.first or values.count(values[0]) == len(values):
                return values[:1]
            self.was_unclear = True
            return []
        if not values and self.field.kind not in ("text", "url"):
            self.was_unclear |= any(character.isdigit() for character in "".join(texts))
        return values

    def decide(self, scope: Any, locators: tuple[Locator, ...]) -> list[Any]:
        camps: list[tuple[list[Any], list[Locator]]] = []
        self.was_unclear = silent = False
        for locator in locators:
            if camps and locator.spare:
                break
            if locator.weak and not camps:
                continue
            values = self.ask(scope, locator)
            if not values:
                silent |= not (locator.spare or locator.weak)
            elif camp := next((camp for camp in camps if agree(camp[0], values)), None):
                camp[1].append(locator)
                if len(camps) == 1:
                    break
            else:
                camps.append((values, [locator]))
        return self._count(camps, locators[0], silent)

    def _count(
        self, camps: list[tuple[list[Any], list[Locator]]], leader: Locator, silent: bool
    ) -> list[Any]:
        reading, name = self.reading, self.name
        if len(camps) > 1:
            camps.sort(key=lambda camp: sum(not one.weak for one in camp[1]), reverse=True)
            won, lost = (sum(not one.weak for one in camp[1]) for camp in camps[:2])
            if won == lost:
                camps, self.was_unclear = [], True
            elif lost:
                reading.outvoted.add(name)
        if not camps:
            if self.was_unclear:
                reading.disputed[name] = reading.disputed.get(name, 0) + 1
                self.leader_lost = True
            return []
        values, backers = camps[0]
        self.leader_lost |= backers[0] is not leader and not backers[0].spare
        if len(backers) > 1:
            reading.confirmed.add(name)
        if silent and not backers[0].spare:
            reading.silent.add(name)
        return values

    def column(self, locators: tuple[Locator, ...]) -> list[list[Any]]:
        """The values of each record. While the leader wins the full votes, it reads on alone."""
        scopes, leader = self.scopes.records, locators[0]
        first = self.decide(scopes[0], locators)
        if len(scopes) == 1:
            return [first]
        last, inner = self.decide(scopes[-1], locators), scopes[1:-1]
        if self.leader_lost or not (inner and (first or last)):
            return [first, *(self.decide(scope, locators) for scope in inner), last]
        found = zip(inner, self.scopes.texts(inner, leader, self.is_link), strict=True)
        middle = [self._values(texts, leader) or self.decide(s, locators) for s, texts in found]
        return [first, *middle, last]


def read_shape(
    wrapper: Wrapper, shape: Shape, scopes: Scopes, reading: Reading
) -> list[tuple[Any, Record]]:
    if len(scopes.records) > MAX_RECORDS:
        raise LimitError(f"the page has more than {MAX_RECORDS:,} records", url=scopes.page.url)
    rows: list[Record] = [{} for _ in scopes.records]
    for name, field in wrapper.fields.items():
        if locators := shape.fields.get(name):
            column = _Vote(name, field, scopes, reading).column(locators)
            for row, values in zip(rows, column, strict=True):
                if values:
                    row[name] = values if field.multiple else values[0]
    found = []
    for scope, row in zip(scopes.records, rows, strict=True):
        if len(row) >= shape.least and (wrapper.key in row or not wrapper.many):
            found.append((scope, row))
        elif row:
            reading.strays.append(row)
    return found


def read_layout(wrapper: Wrapper, layout: Layout, page: Source) -> Reading:
    reading = Reading(layout)
    found: list[tuple[Any, Record]] = []
    for shape in layout.shapes:
        if not shape.records:
            found += read_shape(wrapper, shape, Scopes(page, [page.root]), reading)
        for locator in shape.records:
            records = find_records(page, locator)
            if found:
                records = _apart_from([scope for scope, _ in found], records)
            if records and (rows := read_shape(wrapper, shape, Scopes(page, records), reading)):
                found += _main_box(rows, wrapper.key, reading) if shape.boxed else rows
                if locator is not shape.records[0]:
                    reading.silent.add(wrapper.key)
                break
    if len(layout.shapes) > 1 and not any(isinstance(scope, dict) for scope, _ in found):
        order = {element: number for number, element in enumerate(page.root.iter())}
        found.sort(key=lambda pair: order.get(pair[0], len(order)))
    reading.records = [row for _, row in found]
    return reading


def _main_box(
    rows: list[tuple[Any, Record]], key: str, reading: Reading
) -> list[tuple[Any, Record]]:
    """A second list in the same markup is a teaser if it says so, and in dispute if not."""
    sizes = Counter(scope.getparent() for scope, _ in rows)
    if len(sizes) == 1:
        return rows
    firsts = {scope.getparent(): scope for scope, _ in reversed(rows)}
    boxes = [box for box in sizes if not announces_teaser(compiled(_HEADING)(firsts[box]))]
    main = max(boxes or sizes, key=sizes.__getitem__)
    if others := sum(sizes[box] for box in boxes if box is not main):
        reading.disputed[key] = reading.disputed.get(key, 0) + others
    return [row for row in rows if row[0].getparent() is main]


def _apart_from(taken: list[Any], records: list[Any]) -> list[Any]:
    """The records that neither hold nor lie within one that is taken."""
    if not records or isinstance(taken[0], dict) or isinstance(records[0], dict):
        return []
    inner = set(taken)
    outer = inner.union(*(scope.iterancestors() for scope in taken))
    return [one for one in records if one not in outer and inner.isdisjoint(one.iterancestors())]


def _is_found_by_older(wrapper: Wrapper, page: Source, newest: Reading) -> bool:
    """Whether another layout may have a field that the newest did not read."""
    lacking = wrapper.fields.keys() - set().union(*newest.records)
    if not lacking or wrapper.many:
        return bool(lacking)
    scopes = Scopes(page, [page.root])
    older = (shape.fields for layout in wrapper.layouts[1:] for shape in layout.shapes)
    locators = (one for fields in older for name in lacking for one in fields.get(name, ()))
    return any(scopes.texts(scopes.records, one, False)[0] for one in locators if not one.weak)


def read_page(wrapper: Wrapper, page: Source) -> Reading:
    """The page as the layout that suits it best reads it."""
    newest = read_layout(wrapper, wrapper.layouts[0], page)
    if len(wrapper.layouts) == 1:
        return newest
    if newest.is_clean and not _is_found_by_older(wrapper, page, newest):
        return newest
    likeness = [resemblance(layout.template, page.template) for layout in wrapper.layouts]
    readings = [
        newest if layout is newest.layout else read_layout(wrapper, layout, page)
        for layout, alike in zip(wrapper.layouts, likeness, strict=True)
        if alike >= max(likeness) - _CLOSE_TEMPLATES
    ]
    return max(readings, key=lambda one: (one.is_clean, sum(map(len, one.records))))
