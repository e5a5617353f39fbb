"""The example shop with the bulk of a real one: menus, reviews, other products and scripts."""

from __future__ import annotations

import json
import random
import zlib
from functools import cache

from example_project.shop import Shop
from example_project.shop.catalogue import ADJECTIVES, ENDINGS, NOUNS

WORDS = f"{ADJECTIVES} {NOUNS} {ENDINGS}".lower().split()


class BusyShop(Shop):
    """Its book pages have about 45 KB and 1,000 elements."""

    def page(self, path: str) -> str | None:
        html = super().page(path)
        if html is None:
            return None
        prefix = self.design[0]
        chance = random.Random(path)
        head, menu, footer = _frame(prefix)
        extras = _reviews(prefix, chance) + _suggestions(prefix, chance)
        before, body, after = html.partition("<body")
        attributes, _, content = after.partition(">")
        content = content.replace("</body>", f"{extras}{footer}</body>")
        return f"{before.replace('</head>', f'{head}</head>')}{body}{attributes}>{menu}{content}"


def checksum(record: dict[str, object]) -> int:
    """Summed over a crawl's items, it tells whether they are right without keeping them."""
    return zlib.crc32(json.dumps(record, sort_keys=True).encode())


def _words(chance: random.Random, count: int) -> str:
    return " ".join(chance.choices(WORDS, k=count))


@cache
def _frame(prefix: str) -> tuple[str, str, str]:
    chance = random.Random(prefix)

    def links(kind: str, count: int) -> str:
        entries = "".join(
            f'<li class="{prefix}-{kind}-item"><a class="{prefix}-{kind}-link" '
            f'href="/shelf/{chance.randrange(9999)}"><span>{_words(chance, 2)}</span></a></li>'
            for _ in range(count)
        )
        return f'<div class="{prefix}-{kind}"><h5>{_words(chance, 1)}</h5><ul>{entries}</ul></div>'

    settings = {f"{word}_{n}": _words(chance, 4) for word in WORDS for n in range(3)}
    head = "".join(f'<link rel="preload" href="/static/{word}.js">' for word in WORDS[:20])
    head += f"<script>window.settings = {json.dumps(settings)};</script>"
    menu = "".join(links("menu", 20) for _ in range(12))
    return head, f"<nav>{menu}</nav>", "".join(links("footer", 10) for _ in range(5))


def _reviews(prefix: str, chance: random.Random) -> str:
    reviews = "".join(
        f'<div class="{prefix}-review"><b>{_words(chance, 1).title()}</b> '
        f"<span>{chance.randint(1, 5)} of 5</span><p>{_words(chance, 60)}</p></div>"
        for _ in range(chance.randint(2, 14))
    )
    return f'<div class="{prefix}-reviews"><h3>Reviews</h3>{reviews}</div>'


def _suggestions(prefix: str, chance: random.Random) -> str:
    cards = "".join(
        f'<div class="{prefix}-card"><img src="/cover/{chance.randrange(9999)}.jpg" alt="">'
        f'<a href="/offer/{chance.randrange(9999)}">{_words(chance, 3).title()}</a>'
        f'<span class="{prefix}-cost">£{chance.randrange(600, 4000) / 100:.2f}</span></div>'
        for _ in range(12)
    )
    return f'<div class="{prefix}-suggestions"><h3>Readers also bought</h3>{cards}</div>'
