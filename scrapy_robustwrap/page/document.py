"""The page, as the tree that Scrapy's selectors see."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any

from lxml import etree

from scrapy_robustwrap.errors import LimitError
from scrapy_robustwrap.limits import MAX_PAGE_CHARACTERS
from scrapy_robustwrap.page.index import Index
from scrapy_robustwrap.page.source import Source

_IDS = etree.XPath("//@id", smart_strings=False)
_CLASSES = etree.XPath("//@class", smart_strings=False)
_HAS_DIGIT = re.compile(r"\d").search


class Page(Source):
    """An HTML page and its URL."""

    def __init__(self, html: str, url: str = "") -> None:
        _check_size(len(html), url)
        # parsel's options, so that a learned query selects the same in `response.xpath()`.
        parser = etree.HTMLParser(recover=True, huge_tree=True, encoding="utf-8")
        root = etree.fromstring(html.encode(errors="replace").replace(b"\0", b"").strip(), parser)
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
        return Index(self.root, self.url)

    @cached_property
    def template(self) -> frozenset[str]:
        """The names that the page's markup uses, less those that look numbered by their data."""
        names = {f".{word}" for word in " ".join(set(_CLASSES(self.root))).split()}
        names.update(f"#{name}" for name in _IDS(self.root))
        names = {name for name in names if not _HAS_DIGIT(name)}
        names.update(tag for tag in {el.tag for el in self.root.iter()} if isinstance(tag, str))
        return frozenset(names)


def resemblance(one: frozenset[str], other: frozenset[str]) -> float:
    """How alike two templates are, from 0 to 1."""
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def _check_size(size: int, url: str) -> None:
    if size > MAX_PAGE_CHARACTERS:
        raise LimitError(
            f"the page has {size:,} characters; the limit is {MAX_PAGE_CHARACTERS:,}", url=url
        )
