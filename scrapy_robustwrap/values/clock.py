"""The time of day that stands beside a date: ``T14:30:00Z``, ``at 2:30 pm``, ``14時30分``."""

from __future__ import annotations

import re
from datetime import time, timedelta, timezone

# Only names that mean one offset. CST, IST and BST each mean several.
_ZONE_HOURS = {
    "Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2, "EET": 2, "EEST": 3,
    "MSK": 3, "JST": 9, "KST": 9, "EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7,
    "PDT": -7, "PST": -8,
}  # fmt: skip
_MORNING = "午前|上午|오전"
_AFTERNOON = "午後|下午|晚上|오후"
_MERIDIEM = r"(?i:[ap]\.?\s?m\b\.?)"
_TIME = rf"""
    (?: (?P<half_before>{_MORNING}|{_AFTERNOON}) \s? )?
    (?P<hour>\d\d?)
    (?:
        (?:[:.h]|[時时시]\s?) (?P<minute>\d\d) [分분]?
        (?: :(?P<second>\d\d) (?:[.,](?P<fraction>\d{{1,9}}))? )?
      | (?=\s?{_MERIDIEM})
    )
    (?![.:]?\d)
    (?! \s?(?:[-–]|to)\s?[\d:.]+\s?{_MERIDIEM} )  # In "2:30-4:00 pm", the pm may be for both.
    (?: \s?(?P<half>{_MERIDIEM}) | \s(?:Uhr|uur|h)\b )?
    (?: \s?(?P<zone>{"|".join(_ZONE_HOURS)}) \b )?
    (?:
        # In "09:00-11:00", the second time is the end of a range and no offset.
        (?P<sign> \s?\+ | (?:(?<=[A-Z])|(?<=T\d\d:\d\d)|(?(second)\s?|\s(?=.\d{{4}}))) [-−] )
        (?P<offset_hours>\d\d?) (?::?(?P<offset_minutes>\d\d))? (?![\d:])
    )?
"""
_AT = r"(?i:at|um|à|a\slas?|às|alle(?:\sore)?|ore|om|kl\.?|klo|o|godz\.|v|в|о)"
_PAUSE = r"[\s,|@·•/–—-]{0,3}"
_AFTER_DATE = re.compile(
    rf"(?: T | (?:\s?(?:г\.|р\.|r\.|[(（]\w{{1,3}}[)）]))? {_PAUSE} (?:{_AT}\s)? ) {_TIME}",
    re.VERBOSE,
)
_BEFORE_DATE = re.compile(rf"(?<![\d:.]) {_TIME} {_PAUSE} (?:on\s)? \Z", re.VERBOSE)
_LONGEST_TIME = 30


def time_beside(text: str, start: int, end: int, floor: int = 0) -> re.Match[str] | None:
    """The time after the date at ``text[start:end]``, else that before it and past ``floor``."""
    return _AFTER_DATE.match(text, end) or _BEFORE_DATE.search(
        text, max(floor, start - _LONGEST_TIME), start
    )


def time_of(match: re.Match[str]) -> time | None:
    """The time that :func:`time_beside` found, with its offset if it has one."""
    hour = int(match["hour"])
    if (half := match["half"] or match["half_before"]) and hour <= 12:
        afternoon = half[0] in "pP" or half in _AFTERNOON
        hour = hour % 12 + 12 * afternoon
    microsecond = int((match["fraction"] or "").ljust(6, "0")[:6])
    try:
        return time(
            hour, int(match["minute"] or 0), int(match["second"] or 0), microsecond, _zone(match)
        )
    except ValueError:
        return None


def _zone(match: re.Match[str]) -> timezone | None:
    if match["sign"]:
        offset = timedelta(
            hours=int(match["offset_hours"]), minutes=int(match["offset_minutes"] or 0)
        )
        return timezone(offset if "+" in match["sign"] else -offset)
    return timezone(timedelta(hours=_ZONE_HOURS[match["zone"]])) if match["zone"] else None
