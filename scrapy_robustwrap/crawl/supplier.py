"""Running an ``@extracts`` callback with its records."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextvars import ContextVar
from inspect import isawaitable
from typing import TYPE_CHECKING, Any

from scrapy.http import HtmlResponse
from scrapy.utils.misc import arg_to_iter

from scrapy_robustwrap.crawl import events
from scrapy_robustwrap.crawl.extraction import Records
from scrapy_robustwrap.crawl.jobs import Visit
from scrapy_robustwrap.crawl.lesson import Lesson
from scrapy_robustwrap.crawl.locations import domain_of, page_of
from scrapy_robustwrap.crawl.revisits import Outputs, is_revisit
from scrapy_robustwrap.errors import LearningError, RobustwrapError, SeedError
from scrapy_robustwrap.healing import Status
from scrapy_robustwrap.store import WrapperId

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from scrapy.http import Response

    from scrapy_robustwrap.crawl.extraction import Extraction
    from scrapy_robustwrap.crawl.keeper import Keeper
    from scrapy_robustwrap.crawl.keepers import Keepers
    from scrapy_robustwrap.crawl.services import Services

_WORTH_A_REVISIT = {Status.UNLEARNED, Status.BROKEN, Status.PARTIAL, Status.JUNK}

# How a decorated callback finds its crawl, be it a method or not: Scrapy handles each response in
# a task of its own.
running_supplier: ContextVar[Supplier] = ContextVar("robustwrap_supplier")


class Supplier:
    def __init__(self, services: Services, keepers: Keepers) -> None:
        self._services = services
        self._keepers = keepers
        self._lessons: dict[Extraction, Lesson | RobustwrapError] = {}

    async def run(
        self, callback: Callable[..., Any], response: Response, extractions: Sequence[Extraction]
    ) -> AsyncIterator[Any]:
        """Yield the callback's output, less what an earlier run on this page has yielded."""
        self._services.supplied.add(response)
        revisits, request = self._services.revisits, response.request
        can_revisit = request is not None and revisits.has_room_for(request)
        records, wanted = await self._read(response, extractions, can_revisit)
        outputs = None
        if request and (is_revisit(request) or (wanted and can_revisit)):
            outputs = Outputs(self._services.crawler, request)
        try:
            result = callback(**records)
            if isawaitable(result):
                result = await result
            if isinstance(result, AsyncIterator):
                async for output in result:
                    if outputs is None or outputs.is_new(output):
                        yield output
            else:
                for output in arg_to_iter(result):
                    if outputs is None or outputs.is_new(output):
                        yield output
        finally:
            if request and outputs and wanted and can_revisit:
                revisits.add(request, outputs, wanted)

    async def _read(
        self, response: Response, extractions: Sequence[Extraction], can_revisit: bool
    ) -> tuple[dict[str, Records], dict[WrapperId, int]]:
        """Return each extraction's records, and the wrappers that may yet give more."""
        if not isinstance(response, HtmlResponse) or response.status >= 300:
            self._services.crawler.stats.inc_value("robustwrap/skipped_responses")
            return {e.name: Records(status=Status.REFUSED) for e in extractions}, {}
        found, wanted, visit = {}, {}, None
        for extraction in extractions:
            keeper = await self._keeper(extraction, response.url)
            try:
                visit = visit or Visit(response, page_of(response))
            except Exception as error:
                verdict = keeper.refuse(response.url, error)
            else:
                verdict = await keeper.read(visit, may_leave=can_revisit)
            records = found[extraction.name] = extraction.records_of(verdict, keeper.journal)
            if verdict.status is Status.UNLEARNED and not self._can_learn(
                extraction, keeper, response.url
            ):
                continue
            if not records and verdict.status in _WORTH_A_REVISIT:
                wanted[keeper.id] = self._services.revisits.chances[keeper.id]
        return found, wanted

    async def _keeper(self, extraction: Extraction, url: str) -> Keeper:
        spider = self._services.crawler.spider
        assert spider is not None
        if extraction.seeds is None:
            id_ = WrapperId(domain_of(url), "", extraction.name)
            return self._keepers.find(id_) or await self._keepers.open(id_, None)
        id_ = WrapperId(domain_of(url), spider.name, extraction.name)
        lesson = self._lesson(extraction)
        if keeper := self._keepers.find(id_):
            return keeper
        if isinstance(lesson, Lesson) and (lesson := lesson.on_domain_of(url)).seeds:
            return await self._keepers.open(id_, lesson.fingerprint, lesson.made_absolute(url))
        return await self._keepers.open(id_, fingerprint="of no seeds")

    def _lesson(self, extraction: Extraction) -> Lesson | RobustwrapError:
        if extraction not in self._lessons:
            try:
                lesson: Lesson | RobustwrapError = extraction.load_lesson()
            except RobustwrapError as error:
                lesson = error.with_traceback(None)
            for other, its_lesson in self._lessons.items():
                both_loaded = isinstance(lesson, Lesson) and isinstance(its_lesson, Lesson)
                if both_loaded and other.name == extraction.name and its_lesson != lesson:
                    raise SeedError(
                        f"Two callbacks extract {other.name!r} from different seeds. "
                        "A name stands for one wrapper: rename one of the two parameters."
                    )
            self._lessons[extraction] = lesson
        return self._lessons[extraction]

    def _can_learn(self, extraction: Extraction, keeper: Keeper, url: str) -> bool:
        """Whether there are seeds to learn from; if not, say so once."""
        if keeper.has_lesson:
            return True
        if not keeper.journal.events[events.NOT_LEARNED]:
            error = self._lessons.get(extraction)
            if error is None:
                error = LearningError(
                    "it has no seeds, and none is stored; store one with: "
                    f"scrapy induce URL FIELD=VALUE --name {extraction.name}"
                )
            elif isinstance(error, Lesson):
                error = LearningError(f"every seed's _url is on another domain than {url}")
            keeper.journal.health.failed["every field"] = str(error)
            keeper.journal.announce(events.NOT_LEARNED, f"nothing is learned: {error}", error=error)
        return False
