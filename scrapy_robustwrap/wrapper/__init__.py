"""The wrapper as plain data, its JSON form, and extraction."""

from scrapy_robustwrap.wrapper.extraction import Reading, Record, read_layout, read_page
from scrapy_robustwrap.wrapper.model import Cut, Field, Layout, Locator, Shape, Wrapper

__all__ = [
    "Cut",
    "Field",
    "Layout",
    "Locator",
    "Reading",
    "Record",
    "Shape",
    "Wrapper",
    "read_layout",
    "read_page",
]
