"""One response as the guard sees it. All that costs time is worked out only when it is needed."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

from scrapy_robustwrap.crawl.locations import page_of
from scrapy_robustwrap.guard.marks import marks_of

if TYPE_CHECKING:
    from scrapy.http import HtmlResponse

    from scrapy_robustwrap.guard.context import Context
    from scrapy_robustwrap.guard.post import Post
    from scrapy_robustwrap.page import Page

_LINK_ATTRIBUTES = "//@href | //@src | //@data-src | //meta/@content"
_MUCH_NEWNESS = 0.3


class Sight:
    def __init__(self, response: HtmlResponse, given: Context, post: Post, seen: set[str]) -> None:
        self.response = response
        self.url = response.url
        self.error: Exception | None = None  # that the callback raised
        self._given = given
        self._post = post
        self._seen = seen

    @cached_property
    def page(self) -> Page:
        return page_of(self.response)

    @cached_property
    def context(self) -> Context:
        return self._given | self._post.code_context()

    @cached_property
    def marks(self) -> frozenset[str]:
        return marks_of(self.page, self._post.source.words)

    @property
    def has_marks(self) -> bool:
        return "marks" in vars(self)

    @cached_property
    def has_new_marks(self) -> bool:
        return not self._seen.issuperset(self.marks)

    @property
    def is_redesigned(self) -> bool:
        """Whether much of it is unlike every page that the callback has handled well."""
        return len(self.marks - self._seen) > _MUCH_NEWNESS * len(self.marks)

    def as_written(self, link: Any) -> Any:
        return self._written.get(link, link)

    @cached_property
    def _written(self) -> dict[str | None, str]:
        links = self.page.root.xpath(_LINK_ATTRIBUTES, smart_strings=False)
        return {self.page.absolute(link): link for link in links[::-1]}
