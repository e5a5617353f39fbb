"""Requesting a page again once a wrapper that gave nothing for it has been learned or repaired."""

from __future__ import annotations

import pickle
from collections import Counter
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

from itemadapter import ItemAdapter, is_item
from scrapy import Request, signals
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.request import request_from_dict

if TYPE_CHECKING:
    from collections.abc import Collection, Mapping

    from scrapy.crawler import Crawler

    from scrapy_robustwrap.store import WrapperId

MAX_WAITING = 5_000
MAX_REVISITS = 3

_META = "robustwrap_revisit"
_SKIP_FILTER = "skip_dupefilter_once"
_STATE = "robustwrap_revisits"


class Outputs:
    """What a callback has yielded for one page, in this run and in earlier ones."""

    def __init__(self, crawler: Crawler, request: Request) -> None:
        self._crawler = crawler
        # It travels in the request, so that another worker or a resumed job can use it.
        self.revisits, earlier = request.meta.pop(_META, (0, []))
        self.digests = list(earlier)
        self.retries_the_page = False
        self._earlier = Counter(earlier)
        self._own_digest = self._digest(request)

    def is_new(self, output: object) -> bool:
        digest = self._digest(output)
        if isinstance(output, Request) and digest == self._own_digest:
            self.retries_the_page |= output.dont_filter or _SKIP_FILTER in output.meta
        if self._earlier[digest]:
            self._earlier[digest] -= 1
            return False
        self.digests.append(digest)
        return True

    def _digest(self, output: object) -> str:
        if isinstance(output, Request):
            return self._crawler.request_fingerprinter.fingerprint(output).hex()
        content = ItemAdapter(output).asdict() if is_item(output) else output
        return blake2b(ascii((type(output), content)).encode(), digest_size=10).hexdigest()


def is_revisit(request: Request) -> bool:
    return _META in request.meta


class Revisits:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._waiting: dict[Request, Collection[WrapperId]] = {}
        self.chances: Counter[WrapperId] = Counter()
        crawler.signals.connect(self._save, signals.spider_state_saving)
        crawler.signals.connect(self._resume, signals.spider_state_loaded)

    def has_room_for(self, request: Request) -> bool:
        revisits, _ = request.meta.get(_META, (0, []))
        can_repeat = request.method == "GET" and request.callback is not NO_CALLBACK
        return can_repeat and revisits < MAX_REVISITS and len(self._waiting) < MAX_WAITING

    def add(self, request: Request, outputs: Outputs, wanted: Mapping[WrapperId, int]) -> None:
        """Request the page again when a wanted wrapper has had more ``chances`` than given."""
        if outputs.retries_the_page:
            return
        request = request.replace()  # the engine still tracks the original
        request.meta[_META] = (outputs.revisits + 1, outputs.digests)
        self._waiting[request] = wanted
        if any(self.chances[id_] > chances for id_, chances in wanted.items()):
            self._send(request)

    def give_chance(self, id_: WrapperId) -> None:
        """Say that a wrapper may now read what it could not."""
        self.chances[id_] += 1
        for request in [request for request, ids in self._waiting.items() if id_ in ids]:
            self._send(request)

    def _send(self, request: Request) -> None:
        if self._crawler.engine.running:
            del self._waiting[request]
            self._crawl(request)

    def _crawl(self, request: Request) -> None:
        request.meta[_SKIP_FILTER] = True
        self._crawler.stats.inc_value("robustwrap/revisits")
        self._crawler.engine.crawl(request)

    def _save(self, state: dict[str, Any]) -> None:
        """Hand the waiting pages to ``JOBDIR``, whose duplicate filter has them as done."""
        saved = []
        for request in self._waiting:
            try:
                plain = request.to_dict(spider=self._crawler.spider)
                pickle.dumps(plain)  # or Scrapy would fail to save the spider's own state too
            except (ValueError, TypeError, AttributeError, pickle.PicklingError):
                continue  # it stays on the list of withheld URLs
            saved.append(plain)
        if saved:
            state[_STATE] = saved

    def _resume(self, state: dict[str, Any]) -> None:
        for plain in state.pop(_STATE, ()):
            self._crawl(request_from_dict(plain, spider=self._crawler.spider))
