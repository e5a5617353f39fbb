"""What a keeper holds pages for."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from scrapy import Request
    from scrapy.http import TextResponse

    from scrapy_robustwrap.healing import Verdict
    from scrapy_robustwrap.page import Page


class Visit(NamedTuple):
    response: TextResponse
    page: Page

    @property
    def request(self) -> Request:
        assert self.response.request is not None
        return self.response.request

    @property
    def urls(self) -> list[str]:
        """The URL that was asked for, and those that it redirected to."""
        return [*self.request.meta.get("redirect_urls", ()), self.page.url]


class Job(Protocol):
    def concerns(self, page: Page, verdict: Verdict) -> bool:
        """Whether the job could improve on this verdict."""

    def is_due(self, page: Page, verdict: Verdict) -> bool:
        """Whether to start it for this page; asking counts towards the back-off."""

    def has_enough(self, visits: Sequence[Visit]) -> bool:
        """Whether to stop waiting for more pages."""

    async def run(self, visits: Sequence[Visit]) -> Mapping[Page, Verdict]:
        """Do the work, and return the verdicts that are final. Other pages are judged again."""

    def passed(self, visit: Visit, verdict: Verdict) -> None:
        """See a page go to its callback."""

    async def close(self) -> None:
        """Finish, since no more pages will come."""
