"""The pages of one template under repair: which are junk, and which known records they show."""

from __future__ import annotations

import re
from collections import Counter
from functools import cached_property

from scrapy_robustwrap.alignment.asides import is_teaser
from scrapy_robustwrap.healing.memory import Memory
from scrapy_robustwrap.healing.verdict import Examination
from scrapy_robustwrap.learning.listings import find_listing
from scrapy_robustwrap.learning.placing import listed_seeds, seeded_pages, unpinned
from scrapy_robustwrap.learning.priors import is_aside
from scrapy_robustwrap.learning.scope import Scope
from scrapy_robustwrap.learning.seeding import presence
from scrapy_robustwrap.page import Page
from scrapy_robustwrap.page.source import text_of
from scrapy_robustwrap.seeds import URL
from scrapy_robustwrap.wrapper import Record, Wrapper

_DIGITS = re.compile(r"\d+")
_LISTS_SEARCHED = 3
_ENOUGH_KNOWN = 3


class Batch:
    def __init__(
        self, wrapper: Wrapper, memory: Memory, exams: list[Examination], seeds: list[Record]
    ) -> None:
        self.wrapper, self.memory = wrapper, memory
        self.exams = {exam.page: exam for exam in exams}
        self.pages = list(self.exams)
        self.is_redesign = any(exam.is_hollow or not exam.frame.is_familiar for exam in exams)
        self.is_restyled = self.is_redesign or all(exam.frame.is_restyled for exam in exams)
        self._records = seeds + [{**record, URL: url} for url, record in memory.records()]

    @cached_property
    def troubled(self) -> set[str]:
        """The fields that want a new look."""
        if self.is_restyled:
            return set(self.wrapper.fields)
        return self.doubted.union(*(e.hunches.keys() | e.abroad for e in self.exams.values()))

    @cached_property
    def doubted(self) -> set[str]:
        """The fields whose old locators have failed on some page."""
        exams = self.exams.values()
        if any(exam.is_hollow for exam in exams):
            return set(self.wrapper.fields)
        return {n for e in exams for n in (*e.doubts, *e.reading.shaky)}

    @cached_property
    def junk(self) -> set[Page]:
        """The pages that say they are obstacles, are the frame alone, or all say one thing."""
        hollow = [exam for exam in self.exams.values() if exam.is_hollow]
        texts = {exam: _DIGITS.sub("", text_of(exam.page.root)) for exam in hollow}
        repeats = Counter(texts.values())
        return {
            exam.page
            for exam, text in texts.items()
            if exam.frame.cause
            or repeats[text] > 1
            or (exam.frame.is_gutted and not self.wrapper.many)
        }

    @cached_property
    def known(self) -> list[Scope]:
        """The scopes in which the pages show remembered records or seeds."""
        key = self.wrapper.key
        latest = list({str(one.get(key, one.get(URL))): one for one in self._records}.values())
        return self._known_rows(latest) if self.wrapper.many else self._known_pages(latest)

    def _known_rows(self, records: list[Record]) -> list[Scope]:
        fields, key = self.wrapper.fields, self.wrapper.key
        listed = listed_seeds([(one, self.pages) for one in records if key in one], fields, key)
        searched = list(listed.items())[:_LISTS_SEARCHED]
        found = (find_listing(page, seeds, fields, key) for page, seeds in searched)
        listings = [one for one in found if one and self.is_main_list(one.scopes)]
        least = max(2, *(one.support / 4 for one in listings)) if listings else 0
        return [scope for one in listings if one.support >= least for scope in one.seeded]

    def is_main_list(self, scopes: list[Scope]) -> bool:
        """A sidebar of known titles, or a list that was there all along, is not the lost one."""
        first, exam = scopes[0], self.exams[scopes[0].page]
        usual = max(Counter(url for url, _ in self.memory.records()).values(), default=1)
        if first.node and exam.is_hollow and exam.frame.is_familiar and not _is_new(exam, first):
            index = first.page.index
            is_beside = is_aside(index, first.node) or is_teaser(index, index.parent[first.node])
            return not is_beside and 2 * len(scopes) > min(usual, 24)
        return len(scopes) >= min(3, usual)

    def _known_pages(self, records: list[Record]) -> list[Scope]:
        fields, key = self.wrapper.fields, self.wrapper.key
        at = {record.get(URL): record for record in self._records}
        scopes = [
            Scope(page, at[page.url])
            for page in self.pages
            if page.url in at and self._still_shows(page, at[page.url])
        ]
        if len(scopes) >= _ENOUGH_KNOWN:
            return scopes
        taken = self.junk.union(scope.page for scope in scopes)
        rest = [page for page in self.pages if page not in taken]
        moved = [(unpinned(record), rest) for record in records if len(record) > 2]
        return scopes + [one for one in seeded_pages(moved, fields, key) if self._is_about(one)]

    def _still_shows(self, page: Page, record: Record) -> bool:
        """What is left of a gutted page may mention the record, but not under its title."""
        share, prominence = presence(page, record, self.wrapper.fields, "")
        if page not in self.junk:
            return share > 0.3
        return share > 0.9 or (share > 0.7 and prominence >= 1.5)

    def _is_about(self, scope: Scope) -> bool:
        """Whether a page is the record's own, rather than one that mentions it."""
        wrapper = self.wrapper
        share, prominence = presence(scope.page, scope.seed or {}, wrapper.fields, wrapper.key)
        return share >= 0.85 or (share >= 0.55 and prominence >= 1.5)


def _is_new(exam: Examination, scope: Scope) -> bool:
    """Whether a record has markup that the template never had."""
    index, new = scope.page.index, exam.frame.new_names
    nodes = (index.parent[scope.node], *range(*scope.own))
    names = (f".{name}" for node in nodes for name in index.attribute(node, "class").split())
    return not new.isdisjoint((*names, *(index.tags[node] for node in nodes)))
