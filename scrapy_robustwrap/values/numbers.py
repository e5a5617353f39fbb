"""Numbers in text: ``1.299,50``, ``1 299``, ``12,34,567``, ``-$5``, ``1½``, ``1.2K``.

A convention is a decimal mark, ``point`` or ``comma``, with at most one variant:

``/K``, ``/M``, ``/B``
    That suffix is a unit and no factor, as in ``2700K`` or ``1.8m``.
``/dash``
    A leading minus is decoration, as in the discount ``-20%``.
"""

from __future__ import annotations

import re
import unicodedata
from decimal import Decimal

_UNITS = {"K": 3, "M": 6, "B": 9}
_POWERS = {
    suffix: power
    for power, suffixes in {
        3: "k K thousand Tsd тыс tys 千 천",
        4: "万 萬 만",
        5: "lakh lakhs Lakh Lakhs",
        6: "m M mn mln million millions Million Millionen millones milhões milioni Mio млн 百万",
        7: "crore crores Crore Crores 千万",
        8: "亿 億 억",
        9: "B bn mld billion Billion milliard milliards Milliarden Mrd млрд",
        12: "trillion Trillion",
    }.items()
    for suffix in suffixes.split()
}


def _digits_pattern(decimal_mark: str, group_mark: str) -> re.Pattern[str]:
    return re.compile(
        rf"""(?P<whole>\d*
              | (?!0)\d{{1,3}} (?P<group>[{group_mark}'\s]) \d{{3}} (?:(?P=group)\d{{3}})*
              | (?!0)\d{{1,2}} (?:[{group_mark}]\d\d)+ [{group_mark}]\d{{3}}  # Indian grouping
            ) (?:[{decimal_mark}€٫] (?P<fraction>\d+))?""",
        re.VERBOSE,
    )


_MARKS = {"point": _digits_pattern(".", ","), "comma": _digits_pattern(",", ".")}
_PLAIN_MARKS = str.maketrans("’٬．", "''.")

LOSSY_CONVENTIONS = frozenset(f"{mark}/dash" for mark in _MARKS)
CONVENTIONS = LOSSY_CONVENTIONS.union(_MARKS, (f"{m}/{unit}" for m in _MARKS for unit in _UNITS))

_CURRENCY = "$£¥¢₠-₿"
_CJK = "぀-鿿가-힯"
_VULGAR = "¼-¾⅐-⅞"
_SUFFIX = "|".join(sorted(_POWERS, key=len, reverse=True))
# Digits joined by marks are one mention even where they are no number (1.2.3), so that no part of
# them is taken for one.
_NUMBER = re.compile(
    rf"""(?=[-−–.\d{_VULGAR}])
    (?P<minus>  # Not the hyphen of a range or a code: 10-20, 10€-20€, A-7.
        (?<![^\s(\[:=;,"'>{_CURRENCY}{_CJK}]) (?<!\d[{_CURRENCY}]) [-−–] [{_CURRENCY}]?
    )?
    (?:
        (?P<units>\d{{1,3}}\s?)?? (?P<vulgar>[{_VULGAR}] | (?<=\d\s)[1-7][/⁄][2348](?![\d/]))
      | (?P<digits>
            (?: (?!0)\d{{1,3}} (?:\s\d{{3}}(?!\d))+ | \d+ | (?<![\w.,)])(?=\.\d) )
            (?: [.,'’٫٬．]\d+ )*
            (?: €\d\d(?![\d€.,]) )?
        )
        (?: [eE](?P<exponent>[-+]?\d\d?)(?!\w) )?
    )
    (?: \s?(?P<suffix>{_SUFFIX}) (?:(?<=[{_CJK}]) | (?![^\W{_CJK}])) (?P<rest>\d[\d,{_CJK}]*)? )?
    """,
    re.VERBOSE,
)


def spans(text: str) -> list[tuple[int, int]]:
    """Where the text mentions numbers."""
    return [match.span() for match in _NUMBER.finditer(text)]


def readings(mention: str) -> dict[str, Decimal]:
    """The mention's value under each convention that can read it."""
    match = _NUMBER.fullmatch(mention)
    if match is None or match["rest"]:  # 1万2000 has more places than its first part tells.
        return {}
    power = _POWERS.get(match["suffix"], 0)
    found = {}
    for mark, pattern in _MARKS.items():
        number = _fraction(match) if match["vulgar"] else _decimal(match, pattern)
        if number is None:
            continue
        if match["minus"]:
            found[f"{mark}/dash"] = _scaled(number, power)
            number = number.copy_negate()
        found[mark] = _scaled(number, power)
        found |= {f"{mark}/{unit}": number for unit, own in _UNITS.items() if power in (0, own)}
    return found


def _decimal(match: re.Match[str], pattern: re.Pattern[str]) -> Decimal | None:
    parts = pattern.fullmatch(match["digits"].translate(_PLAIN_MARKS))
    if parts is None:
        return None
    whole = re.sub(r"\D", "", parts["whole"])
    return Decimal(f"0{whole}.{parts['fraction'] or ''}e{match['exponent'] or 0}")


def _fraction(match: re.Match[str]) -> Decimal:
    numerator, denominator = re.split("[/⁄]", unicodedata.normalize("NFKC", match["vulgar"]))
    return int(match["units"] or 0) + Decimal(numerator) / Decimal(denominator)


def _scaled(number: Decimal, power: int) -> Decimal:
    # Multiplying by one would round a long number to the context's precision.
    return number * 10**power if power else number
