"""Guarding hand-written spiders: what a callback yields is the seeds, and is mended in place."""

from scrapy_robustwrap.guard.callbacks import unguarded
from scrapy_robustwrap.guard.changes import changed_fields

__all__ = ["changed_fields", "unguarded"]
