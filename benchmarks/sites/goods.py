"""Invented goods. Each field has a twin of the same type, with which it can be confused."""

from __future__ import annotations

from datetime import date, timedelta
from random import Random
from typing import Any

from benchmarks.busy_shop import WORDS

Good = dict[str, Any]

ORIGIN = "https://shop.example"
TWINS = {"price": "shipping", "maker": "seller", "code": "batch", "added": "checked"}
OPTIONAL = "colour"

_SYLLABLES = "al bor cen dra el fin gar hol is jun kel lor mar nor os pel quin ros sta tur ul ven"
_THINGS = "lamp kettle chair rug clock vase desk stool mirror basket blanket shelf tray jug bench"
_COLOURS = "Red Navy Olive Black White Sand Teal Grey Plum Ochre"


def words(chance: Random, count: int) -> str:
    return " ".join(chance.choices(WORDS, k=count))


def name(chance: Random) -> str:
    return "".join(chance.choices(_SYLLABLES.split(), k=chance.randint(2, 3))).title()


def draw_goods(chance: Random, count: int) -> list[Good]:
    goods: dict[str, Good] = {}
    while len(goods) < count:
        good = _draw_good(chance)
        goods[good["title"]] = good
    return list(goods.values())


def _draw_good(chance: Random) -> Good:
    thing = chance.choice(_THINGS.split())
    price = round(chance.lognormvariate(4, 1.2) + 1, 2)
    added = date(2024, 1, 1) + timedelta(chance.randrange(700))
    good = {
        "title": f"{name(chance)} {words(chance, chance.randint(1, 3))} {thing}",
        "url": f"{ORIGIN}/{thing}/{chance.randrange(10**7)}",
        "price": price,
        "shipping": round(chance.uniform(2, 15), 2),
        "old price": round(price * chance.uniform(1.1, 1.6), 2),
        "added": added,
        "checked": added + timedelta(chance.randint(1, 90)),
    }
    for field in "maker", "seller":
        good[field] = f"{name(chance)} {chance.choice(['Works', 'Ltd', '& Sons', name(chance)])}"
    for field in "code", "batch":
        good[field] = f"{name(chance)[:2].upper()}-{chance.randrange(10_000, 100_000)}"
    if chance.random() < 0.6:
        good[OPTIONAL] = chance.choice(_COLOURS.split())
    return good
