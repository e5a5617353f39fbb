"""Versions, memory, health and repair leases, kept in SQLite or Redis."""

from scrapy_robustwrap.store.location import open_store
from scrapy_robustwrap.store.model import (
    Cause,
    Current,
    Evidence,
    Health,
    Outcome,
    Sample,
    State,
    Version,
    WrapperId,
)
from scrapy_robustwrap.store.samples import samples_of
from scrapy_robustwrap.store.store import Store

__all__ = [
    "Cause",
    "Current",
    "Evidence",
    "Health",
    "Outcome",
    "Sample",
    "State",
    "Store",
    "Version",
    "WrapperId",
    "open_store",
    "samples_of",
]
