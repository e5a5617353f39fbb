"""Our settings, read once and checked."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

HOLD_PAGES = 10
HOLD_SECONDS = 30.0
HOLD_BYTES = 20_000_000  # where Scrapy itself sets no limit


class RepairMode(StrEnum):
    AUTO = "auto"
    PROPOSE = "propose"
    OFF = "off"


@dataclass(frozen=True)
class Options:
    repair: RepairMode
    fail_on_break: bool
    hold_pages: int
    hold_seconds: float
    hold_bytes: int

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> Options:
        mode = settings.get("ROBUSTWRAP_REPAIR", RepairMode.AUTO)
        if mode not in list(RepairMode):
            raise ValueError(f"ROBUSTWRAP_REPAIR must be 'auto', 'propose' or 'off', not {mode!r}")
        seconds = settings.getfloat("ROBUSTWRAP_HOLD_SECONDS", HOLD_SECONDS)
        if seconds <= 0:
            raise ValueError(f"ROBUSTWRAP_HOLD_SECONDS must be above 0, not {seconds:g}")
        # Held pages yield no items and count as active responses. We use half of each allowance,
        # so that a hold neither closes the spider nor pauses the downloads.
        no_item_pages = settings.getint("CLOSESPIDER_PAGECOUNT_NO_ITEM") or 2 * HOLD_PAGES
        no_item_seconds = settings.getfloat("CLOSESPIDER_TIMEOUT_NO_ITEM") or 2 * seconds
        return cls(
            repair=RepairMode(mode),
            fail_on_break=settings.getbool("ROBUSTWRAP_FAIL_ON_BREAK"),
            hold_pages=min(HOLD_PAGES, no_item_pages // 2),
            hold_seconds=min(seconds, no_item_seconds / 2),
            hold_bytes=settings.getint("RESPONSE_MAX_ACTIVE_SIZE") // 2 or HOLD_BYTES,
        )
