"""Fetching pages outside the crawl's own order, through Scrapy's downloader."""

from __future__ import annotations

import asyncio
import logging
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.http import HtmlResponse
from scrapy.http.request import NO_CALLBACK

from scrapy_robustwrap.crawl.locations import domain_of
from scrapy_robustwrap.limits import MAX_PAGE_CHARACTERS
from scrapy_robustwrap.page import Page

if TYPE_CHECKING:
    from collections.abc import Iterable

    from scrapy.crawler import Crawler

logger = logging.getLogger(__name__)

MAX_FETCHES = 10
MAX_REDIRECTS = 3

_RENDERING_META = ("playwright", "splash", "zyte_api", "impersonate")
_CONNECTION_META = {
    "_auth_proxy",
    "_scheme_proxy",
    "bindaddress",
    "cookiejar",
    "dont_merge_cookies",
    "download_timeout",
    "proxy",
}
# The live request's own browser tab, and the asking for one, which nobody would close.
_OWN_META = {"playwright_page", "playwright_include_page"}
_HEADERS = ("Accept", "Accept-Language", "Proxy-Authorization", "User-Agent")
_HEADERS_OF_ONE_ORIGIN = ("Authorization", "Cookie")


def render_flags(request: Request) -> dict[str, bool]:
    """Return the switches among the request's rendering settings, which hold no secrets."""
    return {name: True for name in _RENDERING_META if request.meta.get(name) is True}


async def fetch_pages(
    crawler: Crawler, urls: Iterable[str], live: Request, seconds: float
) -> dict[str, Page]:
    """Return, by URL, the pages that came in time. They are asked for as ``live`` was."""
    tasks = {url: asyncio.create_task(_fetch(crawler, url, live)) for url in urls}
    if tasks:
        await asyncio.wait(tasks.values(), timeout=seconds)
    # Cancelling succeeds only on those that are late.
    return {
        url: page for url, task in tasks.items() if not task.cancel() and (page := task.result())
    }


async def _fetch(crawler: Crawler, url: str, live: Request) -> Page | None:
    try:
        # Redirects are followed here, since Scrapy's middleware would leave the domain.
        for _ in range(1 + MAX_REDIRECTS):
            if domain_of(url) != domain_of(live.url):
                return None
            if urlsplit(url).scheme not in {"http", "https", urlsplit(live.url).scheme}:
                return None
            crawler.stats.inc_value("robustwrap/fetches")
            response = await crawler.engine.download_async(_request_like(live, url))
            location = response.headers.get("Location")
            if not (location and 300 <= response.status < 400):
                break
            url = response.urljoin(location.decode("latin-1"))
    except Exception as error:
        logger.info("Could not fetch %s: %r", url, error, extra={"spider": crawler.spider})
        return None
    is_page = response.status == 200 and len(response.body) <= MAX_PAGE_CHARACTERS
    if is_page and isinstance(response, HtmlResponse):
        return Page(response.text, response.url)
    return None


def _request_like(live: Request, url: str) -> Request:
    meta: dict[str, Any] = {
        name: value
        for name, value in live.meta.items()
        if name in _CONNECTION_META or (name.startswith(_RENDERING_META) and name not in _OWN_META)
    }
    same_origin = urlsplit(url)[:2] == urlsplit(live.url)[:2]
    names = (*_HEADERS, *(_HEADERS_OF_ONE_ORIGIN if same_origin else ()))
    return Request(
        url,
        callback=NO_CALLBACK,
        headers={name: live.headers[name] for name in names if name in live.headers},
        meta={**meta, "dont_cache": True, "dont_redirect": True},
        parent_id=live.id,
    )
