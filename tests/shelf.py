"""Made-up books, and a site's frame to put markup about them in."""

import random
from datetime import date, timedelta
from typing import NamedTuple

from scrapy_robustwrap import Page

_ADJECTIVES = "Salt Night Hollow Amber Winter Quiet Burning Last Paper Distant Iron".split()
_NOUNS = "Road Trains Harbour Orchard Letters Kingdom Tide Garden Atlas".split()
_FIRST_NAMES = "Ada Bruno Chiara Dmitri Elif Farid Greta".split()
_LAST_NAMES = "Eklund Okafor Moreau Tanaka Silva Novak Haddad Brandt".split()
_TAGS = "travel history poetry crime science memoir nature satire".split()
_WORDS = (
    "river lantern follows beneath old stranger winter returns letter harbour never family secret "
    "across mountain finds silent journey island remembers city between storm daughter map"
).split()


class Book(NamedTuple):
    number: int
    title: str
    author: str
    price: float
    pages: int
    published: date
    tags: list[str]
    paragraphs: list[str]

    @property
    def path(self):
        return f"/book/{self.number}"

    @property
    def url(self):
        return f"https://shop.example{self.path}"


def _book(index):
    chance = random.Random(index)
    return Book(
        number=101 + 7 * index,
        title=f"{_ADJECTIVES[index % 11]} {_NOUNS[index % 9]}" + " Revisited" * (index % 5 == 3),
        author=f"{_FIRST_NAMES[index % 7]} {_LAST_NAMES[index % 8]}",
        price=chance.randrange(400, 6000) / 100,
        pages=chance.randrange(90, 900),
        published=date(2026, 3, 14) - timedelta(days=37 * index),
        tags=chance.sample(_TAGS, 2 + (index + 2) % 3),
        paragraphs=[
            " ".join(chance.choices(_WORDS, k=chance.randrange(12, 25))).capitalize() + "."
            for _ in range(2 + (index + 1) % 3)
        ],
    )


BOOKS = [_book(index) for index in range(90)]


def framed(content, url="https://shop.example/", head=""):
    return Page(
        f"<!doctype html><html lang='en'><head><meta charset='utf-8'>{head}</head><body>"
        "<header><a href='/'>The Shop</a><ul class='menu'><li><a href='/new'>New</a></li>"
        "<li><a href='/offers'>Offers</a></li><li><a href='/help'>Help</a></li></ul></header>"
        f"<div id='content'>{content}</div>"
        "<footer><p>Open since 1987. Free delivery over $75.00.</p></footer></body></html>",
        url,
    )
