"""Numbers and dates as pages write them.

A *mention* is the stretch of text that shows one value. A *convention* is one way of reading
mentions: the decimal mark, or the order of day and month. Examples narrow the conventions, and a
mention on which the remaining ones disagree is not read.
"""

from scrapy_robustwrap.values.kinds import Kind, Value, cast_number, from_plain, kind_of, to_plain
from scrapy_robustwrap.values.reading import (
    all_conventions,
    conventions_reading,
    conventions_showing,
    mentions,
    read,
)

__all__ = [
    "Kind",
    "Value",
    "all_conventions",
    "cast_number",
    "conventions_reading",
    "conventions_showing",
    "from_plain",
    "kind_of",
    "mentions",
    "read",
    "to_plain",
]
