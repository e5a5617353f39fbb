"""What a page turned out to be."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct

from scrapy_robustwrap.wrapper import Record


class Status(StrEnum):
    OK = "ok"
    EMPTY = "empty"  # the usual template, with no record
    PARTIAL = "partial"  # some fields are withheld
    JUNK = "junk"  # a block page, wall, soft 404 or half-rendered page
    BROKEN = "broken"  # the wrapper cannot read it
    UNLEARNED = "unlearned"
    REFUSED = "refused"  # past a limit


class Verdict(Struct, frozen=True):
    """``records`` hold only trusted values, so a verdict is safe to deliver even if ``suspect``."""

    status: Status
    url: str
    records: list[Record] = []
    doubts: dict[str, str] = {}  # why each withheld field is
    withheld: int = 0
    suspect: bool = False  # a repair might get more out of the page
    worn: bool = False  # the records are sound, but a locator has died
    key: str = ""
    cause: str = ""  # what a junk page looks like
