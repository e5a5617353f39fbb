"""The guard of a crawl: it gives each response's output to the ward of its callback and domain."""

from __future__ import annotations

import asyncio
import logging
from collections import OrderedDict, defaultdict
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from scrapy.http import HtmlResponse

from scrapy_robustwrap.crawl.locations import domain_of
from scrapy_robustwrap.crawl.refetching import render_flags
from scrapy_robustwrap.guard.callbacks import Callback, callback_of, has_opted_out
from scrapy_robustwrap.guard.context import Context, request_context
from scrapy_robustwrap.guard.post import Post
from scrapy_robustwrap.guard.source import Source, arguments_of
from scrapy_robustwrap.guard.ward import Ward
from scrapy_robustwrap.guard.watch import Watch

if TYPE_CHECKING:
    from collections.abc import AsyncIterator

    from scrapy import Spider
    from scrapy.http import Response

    from scrapy_robustwrap.crawl.keepers import Keepers
    from scrapy_robustwrap.crawl.services import Services

logger = logging.getLogger(__name__)

MAX_WARDS = 100
MAX_KEPT_CHARACTERS = 20_000_000
# A broad crawl sees a page or two of most domains, and would do little else but learn.
LEAST_PAGES_OF_A_PASSING_DOMAIN = 4


class Guard:
    _spider: Spider  # from ``start`` on

    def __init__(self, services: Services, keepers: Keepers) -> None:
        self._services = services
        self._keepers = keepers
        self._is_on = False
        self._arguments = ""
        self._posts: dict[str, Post | None] = {}
        self._wards: OrderedDict[tuple[str, str], Ward] = OrderedDict()
        self._expected: WeakKeyDictionary[Response, tuple[Post, Context]] = WeakKeyDictionary()
        self._names: dict[str, set[str]] = defaultdict(set)  # of the stored wrappers, by domain
        self._listing: asyncio.Task[None] | None = None

    def start(self, spider: Spider) -> None:
        """Call it before the spider's own code can change its attributes."""
        self._spider = spider
        is_wanted = self._services.crawler.settings.getbool("ROBUSTWRAP_GUARD", True)
        try:
            if is_wanted and not has_opted_out(spider):
                self._arguments, self._is_on = arguments_of(spider), True
        except Exception as error:
            self._services.report_error(error, "the guard")

    def expect(self, response: Response) -> None:
        """Note a response on its way to the callback."""
        if not (self._is_on and isinstance(response, HtmlResponse) and response.status < 300):
            return
        try:
            callback = response.request and callback_of(response.request, self._spider)
            if callback and (post := self._post(callback)):
                self._expected[response] = post, request_context(response)
        except Exception as error:
            self._services.report_error(error, f"the guard on {response.url}")

    def watch(self, response: Response | None, outputs: AsyncIterator[Any]) -> AsyncIterator[Any]:
        """Return the callback's output, mended if the response is one that we guard."""
        if response is None or not self.is_expected(response):
            return outputs
        assert isinstance(response, HtmlResponse)
        post, given = self._expected.pop(response)
        return Watch(self._ward(post, response), response, given).run(outputs)

    def is_expected(self, response: Response) -> bool:
        """Whether it is guarded, and its output has not begun."""
        return response in self._expected

    async def close(self) -> None:
        for ward in self._wards.values():
            await self._services.spawn(ward.close(), ward)

    def _post(self, callback: Callback) -> Post | None:
        name = callback.name
        if name not in self._posts:
            self._posts[name] = None
            try:
                source = Source(self._spider, callback.function)
            except OSError as error:
                logger.info("%s is not guarded: %s", name, error, extra={"spider": self._spider})
            else:
                parts = self._services, self._keepers, self._spider, self._arguments
                self._posts[name] = Post(*parts, name, source)
        return self._posts[name]

    def _ward(self, post: Post, response: Response) -> Ward:
        domain = domain_of(response.url)
        key = domain, post.name
        if key not in self._wards:
            self._make_room()
            assert response.request is not None
            flags = render_flags(response.request)
            self._wards[key] = Ward(post, domain, flags, self._stored_kinds(domain, post.name))
        self._wards.move_to_end(key)
        if sum(ward.kept_characters for ward in self._wards.values()) > MAX_KEPT_CHARACTERS:
            max(self._wards.values(), key=lambda ward: ward.kept_characters).start_lesson()
        return self._wards[key]

    def _make_room(self) -> None:
        idle = [key for key, ward in self._wards.items() if not ward.watchers]
        for key in idle[: max(len(self._wards) + 1 - MAX_WARDS, 0)]:
            ward = self._wards.pop(key)
            self._names[key[0]].update(s.id.name for s in ward.streams.values() if s.wrapper)
            self._services.spawn(ward.close(least_pages=LEAST_PAGES_OF_A_PASSING_DOMAIN), ward)

    async def _stored_kinds(self, domain: str, callback: str) -> list[str]:
        self._listing = self._listing or self._services.spawn(self._list(), "the guard")
        await asyncio.shield(self._listing)
        parts = (name.partition(".") for name in sorted(self._names.get(domain, ())))
        return [kind for owner, _, kind in parts if owner == callback and kind]

    async def _list(self) -> None:
        storage, spider = self._services.storage, self._spider.name
        for id_ in await storage.ask(lambda store: store.wrapper_ids(spider=spider)) or ():
            self._names[id_.domain].add(id_.name)
