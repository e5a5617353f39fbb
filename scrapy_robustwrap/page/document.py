"""The page, as the tree that Scrapy's selectors see."""

from __future__ import annotations

import weakref
from functools import cached_property
from typing import Any

from lxml import etree

from scrapy_robustwrap.errors import LimitError
from scrapy_robustwrap.limits import MAX_PAGE_CHARACTERS
from scrapy_robustwrap.page.index import Index
from scrapy_robustwrap.page.source import Source


class Page(Source):
    """An HTML page and its URL."""

    def __init__(self, html: str, url: str = "") -> None:
        _check_size(len(html), url)
        # parsel's options, so that a learned query selects the same in `response.xpath()`.
        parser = etree.HTMLParser(recover=True, huge_tree=True, encoding="utf-8", collect_ids=False)
        root = etree.fromstring(html.encode(errors="replace").replace(b"\0", b"") or b" ", parser)
        super().__init__(etree.fromstring(b"<html/>", parser) if root is None else root, url)

    @classmethod
    def from_root(cls, root: Any, url: str, size: int = 0) -> Page:
        """The page of a tree that is already parsed, from ``size`` bytes."""
        _check_size(size, url)
        page = cls.__new__(cls)
        Source.__init__(page, root, url)
        return page

    @cached_property
    def index(self) -> Index:
        index = Index(self.root, self.url)
        # What is derived from the index refers to it. Python's collector does not see lxml's
        # memory, so such a cycle could keep a large tree for long.
        weakref.finalize(self, index.memo.clear)
        return index


def _check_size(size: int, url: str) -> None:
    if size > MAX_PAGE_CHARACTERS:
        raise LimitError(
            f"the page has {size:,} characters; the limit is {MAX_PAGE_CHARACTERS:,}", url=url
        )
