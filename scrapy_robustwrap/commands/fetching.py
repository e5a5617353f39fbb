"""Pages for a command: saved ones, or fetched as a spider would but with no side effects."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from scrapy import Request, Spider
from scrapy.http import HtmlResponse, Response
from scrapy.settings import default_settings

from scrapy_robustwrap.crawl.locations import page_of
from scrapy_robustwrap.errors import LimitError
from scrapy_robustwrap.page import Page

if TYPE_CHECKING:
    from pathlib import Path

    from scrapy.crawler import CrawlerProcessBase
    from scrapy.settings import BaseSettings

# A command must not export, notify, touch a fleet's queue, or be answered from a cache.
NO_SIDE_EFFECTS = {
    "DUPEFILTER_CLASS": default_settings.DUPEFILTER_CLASS,
    "EXTENSIONS": {},
    "FEEDS": {},
    "HTTPCACHE_ENABLED": False,
    "ITEM_PIPELINES": {},
    "JOBDIR": None,
    "REMOTE_CONTROL_ENABLED": False,
    "SCHEDULER": default_settings.SCHEDULER,
    "SPIDER_MIDDLEWARES": {},
    "STATS_CLASS": default_settings.STATS_CLASS,
    "TELNETCONSOLE_ENABLED": False,
}
_DOWNLOAD_ATTRIBUTES = (
    "allowed_domains",
    "http_auth_domain",
    "http_pass",
    "http_user",
    "user_agent",
)


@dataclass
class Errand:
    """URLs to fetch. ``done`` gets each one's response or error, once all are in."""

    urls: list[str]
    meta: dict[str, bool]
    done: Callable[[dict[str, Response | BaseException]], None]


def saved_response(path: Path, url: str | None = None) -> HtmlResponse:
    """A saved page, decoded as Scrapy decodes a download."""
    return HtmlResponse(url or path.absolute().as_uri(), body=path.read_bytes())


def page_or_trouble(response: Response | BaseException) -> Page | str:
    """The page of a download, or why there is none."""
    if isinstance(response, BaseException):
        return f"{type(response).__name__}: {response}"
    if response.status != 200:
        return f"HTTP status {response.status}"
    if not isinstance(response, HtmlResponse):
        return "not HTML"
    try:
        return page_of(response)
    except LimitError as error:
        return str(error)


def fetch_all(process: CrawlerProcessBase, errands: dict[str, list[Errand]]) -> None:
    """Run the errands of each spider name, under that spider's settings if it is known."""
    for name, its_errands in errands.items():
        model: type[Spider] = Spider
        with suppress(KeyError):
            model = process.spider_loader.load(name)
        process.crawl(_canary_of(model, name or "robustwrap", its_errands))
    process.start()


def _canary_of(model: type[Spider], name: str, errands: list[Errand]) -> type[Spider]:
    # Not a subclass of the model, whose own code may log in, take from a queue or send mail.
    class Canary(Spider):
        @classmethod
        def update_settings(cls, settings: BaseSettings) -> None:
            model.update_settings(settings)
            settings.setdict(NO_SIDE_EFFECTS, priority="cmdline")

        async def start(self) -> AsyncIterator[Any]:
            room = asyncio.Semaphore(self.settings.getint("CONCURRENT_REQUESTS"))
            await asyncio.gather(*(self.run(errand, room) for errand in errands))
            return
            yield

        async def run(self, errand: Errand, room: asyncio.Semaphore) -> None:
            async with room:
                downloads = (self.download(url, errand.meta) for url in errand.urls)
                results = await asyncio.gather(*downloads, return_exceptions=True)
                errand.done(dict(zip(errand.urls, results, strict=True)))

        async def download(self, url: str, meta: dict[str, bool]) -> Response:
            assert self.crawler.engine is not None
            return await self.crawler.engine.download_async(Request(url, meta=meta))

    Canary.name = name
    for attribute in _DOWNLOAD_ATTRIBUTES:
        if hasattr(model, attribute):
            setattr(Canary, attribute, getattr(model, attribute))
    return Canary
