"""Naming the pages that stand in for content: block pages, walls, apologies and empty shells."""

from __future__ import annotations

import re

from scrapy_robustwrap.page.source import Source, text_of

_SCRIPTED = "content that only JavaScript renders"
_SIGNS = {
    "a block page": (
        r"captcha|(?:are you|you are|you're) (?:not )?(?:a )?(?:human|person|robot)|access denied"
        r"|checking your browser|just a moment|unusual traffic|too many requests|been blocked"
        r"|request (?:was )?blocked|attention required|temporarily unavailable"
        r"|(?:under|for|scheduled) maintenance"
    ),
    "a login wall": r"(?:log|sign) ?in to (?:continue|see|view|read)|please (?:log|sign) ?in",
    "a consent page": r"before you continue|accept (?:all )?cookies|we value your privacy",
    "a page that says it was not found": (
        r"not found|could(?: not|n.t) (?:be )?f(?:i|ou)nd|\b404\b|no longer (?:available|exists)"
        r"|does(?: not|n.t) exist"
    ),
    _SCRIPTED: r"enable javascript|javascript is (?:required|disabled)",
}
_LITTLE_TEXT = 1500
_NEXT_TO_NO_TEXT = 200


def obstacle(page: Source) -> str | None:
    """What the page seems to be, if not content. Its words only name the cause of a failure."""
    text = text_of(page.root)
    is_short = len(text) < _LITTLE_TEXT
    headings = " ".join(map(text_of, page.root.iter("title", "h1")))
    for name, signs in _SIGNS.items():
        if re.search(signs, text if is_short else headings, re.IGNORECASE):
            return name
    if is_short and page.root.xpath("boolean(//input[@type='password'])"):
        return "a login wall"
    if len(text) < _NEXT_TO_NO_TEXT and page.root.xpath("boolean(//script)"):
        return _SCRIPTED
    return None
