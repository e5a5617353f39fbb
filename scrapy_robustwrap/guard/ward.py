"""One callback on one domain: its streams, and the pages that are kept to learn them from."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from scrapy_robustwrap.errors import LimitError
from scrapy_robustwrap.guard.context import detached
from scrapy_robustwrap.guard.habits import record_of
from scrapy_robustwrap.guard.marks import design_of, marks_of, place_of_list
from scrapy_robustwrap.guard.rows import Row
from scrapy_robustwrap.guard.stream import Stream
from scrapy_robustwrap.guard.studying import Sample
from scrapy_robustwrap.page import Page

if TYPE_CHECKING:
    from collections.abc import Awaitable, Iterable, Sequence

    from scrapy_robustwrap.guard.context import Context
    from scrapy_robustwrap.guard.post import Post
    from scrapy_robustwrap.guard.sight import Sight

LESSON_PAGES = 12
LESSON_LISTS = 4  # pages that are enough, if they have LESSON_ROWS of each kind between them
LESSON_ROWS = 30
MAX_OTHER_PAGES = 8
MAX_STREAMS = 20
MAX_SEEN_MARKS = 10_000


class _Kept(NamedTuple):
    """Text and plain values only, since Scrapy counts a response as active while it lives."""

    html: str
    url: str
    rows: list[Row]
    context: Context
    is_wanted: bool
    has_raised: bool


class Ward:
    def __init__(
        self,
        post: Post,
        domain: str,
        flags: dict[str, bool],
        stored_kinds: Awaitable[Iterable[str]],
    ) -> None:
        self.post = post
        self.streams: dict[str, Stream] = {}
        self.seen: set[str] = set()  # the marks of its sound pages
        self._render_flags = flags
        self.watchers = 0
        self.kept_characters = 0
        self._domain = domain
        self._kept: list[_Kept] = []
        self._pupils: set[Stream] = set()
        self._work = post.services.spawn(self._load(stored_kinds), self)

    def __str__(self) -> str:
        return f"{self._domain}/{self.post.spider.name}/{self.post.name}"

    @property
    def in_break(self) -> bool:
        return any(stream.habits.broken for stream in self.streams.values())

    async def ready(self) -> None:
        """Wait for what is being loaded or learned, so that no page goes by unguarded."""
        if not self._work.done():
            await asyncio.wait([self._work], timeout=self.post.services.options.hold_seconds)
        for stream in [stream for stream in self.streams.values() if stream.is_open]:
            await stream.open()

    def stream(self, kind: str) -> Stream | None:
        if kind not in self.streams and len(self.streams) < MAX_STREAMS:
            self.streams[kind] = Stream(self.post, self._domain, kind)
        return self.streams.get(kind)

    def note_sound(self, page: Page, marks: frozenset[str], rows: Sequence[Row]) -> None:
        """Learn what a page looks like on which the callback works."""
        given: dict[Stream, set[str]] = defaultdict(set)
        for row in rows:
            if (stream := self.streams.get(row.kind)) and stream.wrapper:
                given[stream].update(record_of(row, stream.wrapper.fields, page))
        if not all(given.values()):
            return  # an item with none of the page's values is no sign of health
        self._see(marks)
        for stream, fields in given.items():
            assert stream.wrapper is not None
            stream.habits.note_working(page, marks, fields, place_of_list(stream.wrapper, page))

    def consider(self, sight: Sight, rows: list[Row], lacking: Iterable[Stream]) -> None:
        """Keep a sound page if a stream has something to learn from it, or needs company."""
        pupils = {one for one in lacking if one in self._pupils or one.habits.lessons.is_due()}
        others = [kept for kept in self._kept if not kept.is_wanted]
        has_learned = any(stream.wrapper for stream in self.streams.values())
        if not pupils and ((has_learned and not self._pupils) or len(others) >= MAX_OTHER_PAGES):
            return
        self._pupils |= pupils
        plain = [Row(row.kind, detached(row.values), row.classes, row.errback) for row in rows]
        html = sight.response.text
        context, has_raised = detached(sight.context), sight.error is not None
        self._kept.append(_Kept(html, sight.url, plain, context, bool(pupils), has_raised))
        self.kept_characters += len(html)
        if self._pupils and all(map(self._has_enough, self._pupils)):
            self.start_lesson()

    def consider_failure(self, sight: Sight, *, is_odd: bool) -> None:
        """Take note of a page on which the callback raises though the site is healthy."""
        if is_odd:
            self._note_failing(sight.page, sight.marks)
        elif not any(stream.wrapper for stream in self.streams.values()):
            self.consider(sight, [], ())

    def start_lesson(self) -> None:
        if self._work.done():
            kept, pupils = self._kept, self._pupils
            self._kept, self._pupils, self.kept_characters = [], set(), 0
            self._work = self.post.services.spawn(self._teach(kept, pupils), self)

    async def close(self, *, least_pages: int = 1) -> None:
        await asyncio.wait([self._work])
        if len(self._kept) >= least_pages:
            await self._teach(self._kept, self._pupils)
        for stream in self.streams.values():
            stream.give_advice()
            if not stream.troubled:  # the site has gone back
                stream.habits.broken -= stream.gate.worked
        await self._save()

    def _note_failing(self, page: Page, marks: frozenset[str]) -> None:
        """Learn its look, so that the same error on such a page is no sign of a change."""
        for stream in self.streams.values():
            if stream.wrapper and (design := design_of(page, stream.habits.designs)):
                self._see(marks)
                read = set[str]().union(*stream.keeper.judge(page).records)
                design.add(marks, read, place_of_list(stream.wrapper, page))

    def _see(self, marks: frozenset[str]) -> None:
        if len(self.seen) < MAX_SEEN_MARKS:
            self.seen |= marks

    def _has_enough(self, stream: Stream) -> bool:
        counts = [sum(row.kind == stream.kind for row in kept.rows) for kept in self._kept]
        pages = sum(map(bool, counts))
        is_rich = pages >= LESSON_LISTS and sum(counts) >= LESSON_ROWS
        is_full = sum(kept.is_wanted for kept in self._kept) >= LESSON_PAGES
        return is_rich or is_full or pages >= LESSON_PAGES

    async def _load(self, stored_kinds: Awaitable[Iterable[str]]) -> None:
        for kind in await stored_kinds:
            if stream := self.stream(kind):
                await stream.open()
                self.seen |= stream.habits.seen

    async def _save(self) -> None:
        for stream in list(self.streams.values()):
            stream.habits.seen = self.seen
            if stream.is_open:
                stream.keeper.journal.health.render_flags = self._render_flags
            await stream.save()

    async def _teach(self, kept: list[_Kept], pupils: set[Stream]) -> None:
        if not pupils:
            return
        pages = await self.post.services.think(self._parsed, kept)
        for stream in sorted(pupils, key=lambda stream: stream.kind):
            samples = [
                Sample(page, [row for row in one.rows if row.kind == stream.kind], one.context)
                for one, page, _ in pages
                if not one.has_raised
            ]
            await stream.study(samples)
        for one, page, marks in sorted(pages, key=lambda parsed: parsed[0].has_raised):
            if one.has_raised:
                self._note_failing(page, marks)
            else:
                self.note_sound(page, marks, one.rows)
        await self._save()

    def _parsed(self, kept: list[_Kept]) -> list[tuple[_Kept, Page, frozenset[str]]]:
        pages = []
        for one in kept:
            with suppress(LimitError):
                page = Page(one.html, one.url)
                pages.append((one, page, marks_of(page, self.post.source.words)))
        return pages
