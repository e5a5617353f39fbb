"""The one line of settings that turns everything on."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scrapy_robustwrap.crawl.middleware import RobustwrapMiddleware

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

# Nearer the spider than the depth, referrer and URL-length middlewares, which so treat what we
# add like the spider's own output.
PRIORITY = 950


class Addon:
    """Enables the middleware, unless the project already lists it."""

    def update_settings(self, settings: BaseSettings) -> None:
        settings.setdefault_in_component_priority_dict(
            "SPIDER_MIDDLEWARES", RobustwrapMiddleware, PRIORITY
        )
