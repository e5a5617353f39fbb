"""Seeds as people give them: files, items and command-line words in, typed plain records out."""

from scrapy_robustwrap.seeds.items import build_item, declared_kinds, required_fields
from scrapy_robustwrap.seeds.loading import (
    URL,
    Seed,
    SeedSource,
    fingerprint,
    load_seeds,
    parse_assignments,
)

__all__ = [
    "URL",
    "Seed",
    "SeedSource",
    "build_item",
    "declared_kinds",
    "fingerprint",
    "load_seeds",
    "parse_assignments",
    "required_fields",
]
