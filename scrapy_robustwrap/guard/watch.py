"""One run of a callback: its output goes on untouched until something looks wrong."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING, Any

from scrapy.exceptions import CloseSpider

from scrapy_robustwrap.errors import LimitError
from scrapy_robustwrap.guard.building import snapshot
from scrapy_robustwrap.guard.changes import CHANGED_META, mark
from scrapy_robustwrap.guard.inspection import Inspection
from scrapy_robustwrap.guard.rows import LINKS, row_of
from scrapy_robustwrap.guard.settling import Settling
from scrapy_robustwrap.guard.sight import Sight
from scrapy_robustwrap.limits import MAX_RECORDS

if TYPE_CHECKING:
    from collections.abc import AsyncIterator

    from scrapy.http import HtmlResponse

    from scrapy_robustwrap.guard.context import Context
    from scrapy_robustwrap.guard.rows import Row
    from scrapy_robustwrap.guard.ward import Ward

logger = logging.getLogger(__name__)

MAX_TRACEBACKS = 10


class Watch:
    def __init__(self, ward: Ward, response: HtmlResponse, given: Context) -> None:
        self._ward = ward
        self._post = ward.post
        self._sight = Sight(response, given, ward.post, ward.seen)
        self._changed = response.meta.get(CHANGED_META)
        self._inspections: dict[str, Inspection] = {}
        self._rows: list[Row] = []
        self._held: list[Any] = []
        self._has_given_up = False
        self._has_recovered = False

    async def run(self, outputs: AsyncIterator[Any]) -> AsyncIterator[Any]:
        ward = self._ward
        ward.watchers += 1
        try:
            await self._begin()
            try:
                async for output in outputs:
                    if not self._holds(output):
                        while self._held:  # the watch was given up
                            yield self._held.pop(0)
                        yield output
            except Exception as error:
                for output in await self._end(error):
                    yield output
                if not (self._has_recovered and self._sight.error):
                    raise
                self._report_recovery(error)
            else:
                for output in await self._end(None):
                    yield output
        finally:
            ward.watchers -= 1
            self._sight.error = None  # its traceback refers to the response

    @property
    def _is_on(self) -> bool:
        """A callback that hands its response to an ``@extracts`` one is looked after there."""
        return not (self._has_given_up or self._sight.response in self._post.services.supplied)

    async def _begin(self) -> None:
        ward = self._ward
        try:
            await ward.ready()
        except Exception as error:
            self._give_up(error)
        self._inspections = {
            kind: Inspection(stream, wrapper, self._sight, in_break=ward.in_break)
            for kind, stream in ward.streams.items()
            if (wrapper := stream.wrapper)
        }

    def _holds(self, output: Any) -> bool:
        """Look at an output. From the first troubled one on, all are held, to keep their order."""
        try:
            if not self._is_on:
                return False
            if len(self._rows) >= MAX_RECORDS:
                raise LimitError(f"the callback gives more than {MAX_RECORDS:,} outputs")
            is_held, row = bool(self._held), row_of(output, self._post.spider)
            if row:
                self._rows.append(row)
            if row and (inspection := self._inspections.get(row.kind)):
                entry = inspection.add(row)
                if is_held := is_held or bool(inspection.trouble_with(entry)):
                    entry.place = len(self._held)
            kept = snapshot(output) if is_held else output
            if row and self._changed:
                self._mark_carried(kept, row)
        except Exception as error:
            self._give_up(error)
            return False
        if is_held:
            self._held.append(kept)
        return is_held

    def _mark_carried(self, output: Any, row: Row) -> None:
        """Mark an item that was begun on an earlier page, with values of ours."""
        given = self._sight.context
        ours = [given[name] for name in self._changed or () if name in given and name != "url"]
        fields = [name for name, value in row.values.items() if value and value in ours]
        if fields and not row.kind.startswith(LINKS):
            mark(output, fields, self._sight.response)

    async def _end(self, error: Exception | None) -> list[Any]:
        """Return the held outputs, mended."""
        try:
            if isinstance(error, CloseSpider):  # a limit of the spider's own
                for inspection in self._inspections.values():
                    inspection.stream.note_skipping([], has_stopped=True)
            else:
                self._sight.error = error
            if self._is_on:
                settling = Settling(self._ward, self._sight, self._inspections, self._rows)
                self._has_recovered = await settling.run(self._held)
        except Exception as ours:
            self._give_up(ours)
        return [output for output in self._held if output is not None]

    def _report_recovery(self, error: Exception) -> None:
        post = self._post
        post.count("errors_recovered")
        count = post.services.crawler.stats.get_value("robustwrap/guard/errors_recovered", 0)
        logger.error(
            "%s raised %r on %s, which has changed; what it missed is filled in",
            self._ward,
            error,
            self._sight.url,
            exc_info=error if count <= MAX_TRACEBACKS else None,
            extra={"spider": post.spider},
        )

    def _give_up(self, error: Exception) -> None:
        self._has_given_up = True
        if isinstance(error, LimitError):
            self._post.count("refused_pages")
            extra = {"spider": self._post.spider}
            logger.warning("%s is not guarded: %s", self._sight.url, error, extra=extra)
        else:
            self._post.services.report_error(error, f"{self._ward} on {self._sight.url}")
