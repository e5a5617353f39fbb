"""What the guards of one callback share, on whichever domain."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from scrapy_robustwrap.crawl.options import RepairMode
from scrapy_robustwrap.guard.context import Context, code_context

if TYPE_CHECKING:
    from scrapy import Spider

    from scrapy_robustwrap.crawl.keepers import Keepers
    from scrapy_robustwrap.crawl.services import Services
    from scrapy_robustwrap.guard.source import Source


@dataclass
class Post:
    services: Services
    keepers: Keepers
    spider: Spider
    arguments: str  # their digest
    name: str  # of the callback
    source: Source
    classes: dict[str, type] = field(default_factory=dict)  # of the items met in this crawl

    @property
    def may_change(self) -> bool:
        return self.services.options.repair is RepairMode.AUTO

    def code_context(self) -> Context:
        return code_context(self.source, self.spider)

    def count(self, stat: str, number: int = 1) -> None:
        if number:
            self.services.crawler.stats.inc_value(f"robustwrap/guard/{stat}", number)
