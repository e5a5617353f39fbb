"""Which of a spider's functions handles a request, by a name that lasts from crawl to crawl."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any, NamedTuple, TypeVar

from scrapy import Request, Spider
from scrapy.link import Link
from scrapy.spiders import CrawlSpider

from scrapy_robustwrap.crawl.decorator import extractions_of

T = TypeVar("T")

RULE_META = ("rule", "rule_name")
_OPTED_OUT = "robustwrap_unguarded"
_RULE = "rule-"


def unguarded(target: T) -> T:
    """Decorate a callback, or a whole spider class, to keep the guard away from it."""
    setattr(target, _OPTED_OUT, True)
    return target


class Callback(NamedTuple):
    name: str
    function: Callable[..., Any] | None  # None for a page on which only the rules run


def callback_of(request: Request, spider: Spider) -> Callback | None:
    """Return the function as its author wrote it, or None if it is not to be guarded."""
    function: Any = request.callback or getattr(spider, _default_name(spider))
    if (index := _rule_index(request, spider)) is not None:
        assert isinstance(spider, CrawlSpider)
        function = spider._rules[index].callback
    if function is None or getattr(function, "__func__", None) is CrawlSpider.parse_start_url:
        return Callback("rules", None)
    while isinstance(function, partial):
        function = function.func
    name = getattr(function, "__name__", "")
    if not name.isidentifier() or has_opted_out(function) or extractions_of(function):
        return None
    return Callback(name, function)


def has_opted_out(target: object) -> bool:
    return hasattr(target, _OPTED_OUT)


def target_of(request: Request, spider: Spider) -> str | None:
    """Return the name from which ``request_to`` finds the request's callback again."""
    if (index := _rule_index(request, spider)) is not None:
        return f"{_RULE}{index}"
    return method_name(request.callback, spider) if request.callback else _default_name(spider)


def method_name(function: object, spider: Spider) -> str | None:
    name = getattr(function, "__name__", "")
    return name if name and getattr(spider, name, None) == function else None


def request_to(target: str, url: str, spider: Spider) -> Request:
    if isinstance(spider, CrawlSpider) and target.startswith(_RULE):
        return spider._build_request(int(target.removeprefix(_RULE)), Link(url))
    return Request(url, None if target == _default_name(spider) else getattr(spider, target))


def check_arguments(request: Request, spider: Spider) -> None:
    """Raise ``TypeError`` if the callback needs a keyword argument that the request lacks."""
    callback = callback_of(request, spider)
    if callback and callback.function and _rule_index(request, spider) is None:
        signature(callback.function).bind(None, **request.cb_kwargs)


def _default_name(spider: Spider) -> str:
    return "parse_start_url" if isinstance(spider, CrawlSpider) else "parse"


def _rule_index(request: Request, spider: Spider) -> int | None:
    is_ruled = isinstance(spider, CrawlSpider) and request.callback == spider._callback
    return request.meta.get("rule") if is_ruled else None
