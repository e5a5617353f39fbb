"""Scrapy wrappers that are learned from examples and repair themselves."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scrapy_robustwrap.crawl.decorator import extracts
    from scrapy_robustwrap.errors import RobustwrapError
    from scrapy_robustwrap.guard import changed_fields, unguarded
    from scrapy_robustwrap.healing import Status
    from scrapy_robustwrap.learning import induce
    from scrapy_robustwrap.page import Page
    from scrapy_robustwrap.plugin import Addon, RobustwrapMiddleware
    from scrapy_robustwrap.wrapper import Wrapper

__all__ = [
    "Addon",
    "Page",
    "RobustwrapError",
    "RobustwrapMiddleware",
    "Status",
    "Wrapper",
    "changed_fields",
    "extracts",
    "induce",
    "unguarded",
]

# Every `scrapy` command imports this package, and the core must load without Scrapy.
_HOMES = {
    "Addon": "plugin",
    "Page": "page",
    "RobustwrapError": "errors",
    "RobustwrapMiddleware": "plugin",
    "Status": "healing",
    "Wrapper": "wrapper",
    "changed_fields": "guard",
    "extracts": "crawl.decorator",
    "induce": "learning",
    "unguarded": "guard",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
