"""The signs by which a site sets advertisements, teasers and hidden things apart from a list."""

from __future__ import annotations

import re

from scrapy_robustwrap.alignment.routes import (
    is_heading,
)
from scrapy_robustwrap.page import Index, texts_in
from scrapy_robustwrap.page.source import announces_teaser

_ADVERTISEMENT = re.compile(
    r"(?:ad|advertisement|sponsored|promoted)\s*(?:$|[:|·-]\s)", re.IGNORECASE
).match
SET_APART = re.compile(
    r"(?:^|[-_ ])(?:ads?|advert\w*|sponsor\w*|promoted|hide|hidden)(?:$|[-_ ])", re.IGNORECASE
).search


def says_advertisement(index: Index, record: int) -> bool:
    first = next(texts_in(index, record, index.end[record]), None)
    return first is not None and _ADVERTISEMENT(index.text(first)) is not None


def is_teaser(index: Index, box: int) -> bool:
    """Whether the heading just before a list's first record says that it is an aside."""
    near = range(max(box - 10, 1), min(box + 4, len(index.tags)))
    return any(is_heading(index.tags[n]) and announces_teaser(index.text(n)) for n in near)
