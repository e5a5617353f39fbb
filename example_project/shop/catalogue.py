"""The shop's books. All of them, and their authors, are made up."""

from __future__ import annotations

import random
from dataclasses import dataclass

ADJECTIVES = (
    "Amber Bitter Broken Copper Distant Drowned Early Faded Gilded Hollow Iron Last Little Narrow "
    "Northern Painted Patient Quiet Restless Silver Sleeping Stolen Sunken Tender Velvet Wandering"
)
NOUNS = (
    "Almanac Atlas Bridge Canal Compass Engine Ferry Garden Glacier Harbour Island Kitchen Lantern "
    "Letter Market Meadow Mirror Observatory Orchard Parade River Signal Staircase Tower Violin"
)
ENDINGS = (
    "Ash April Autumn Chalk Clay Dawn Dusk Echoes Embers Flint Frost Glass Herons Honey Ink June "
    "Linen Maps Moths Paper Rain Reeds Rust Slate Smoke Snow Sparrows Thistles Thunder Winter Wool"
)
FIRST_NAMES = "Ada Bruno Chiara Dmitri Elif Farid Greta Hugo Imani Jonas Keiko Léa Mateo Noor Oskar"
LAST_NAMES = "Achterberg Brandão Castellan Drăgan Eklund Fontaine Halloran Ishikawa Kowal Lindqvist"
TAGS = (
    "adventure biography classics crime essays fantasy history humour nature poetry science travel"
)


@dataclass
class Book:
    number: int
    title: str
    author: str
    price: float
    shipping: float
    isbn: str
    tags: list[str]
    series: str | None

    @property
    def path(self) -> str:
        return f"/book/{self.number}"

    @property
    def record(self) -> dict[str, object]:
        """What a spider should find on the book's page."""
        names = ("title", "author", "price", "isbn", "series", "tags")
        return {name: value for name in names if (value := getattr(self, name))}


def catalogue(size: int = 28) -> list[Book]:
    """Return the same books every time, with the two that the spiders' seeds name first."""
    chance = random.Random(7)
    books = [
        Book(
            1,
            "The Salt Road",
            "Ada Eklund",
            12.5,
            2.95,
            "9780306406157",
            ["travel", "history"],
            "Old Ways",
        ),
        Book(2, "Night Trains", "Hugo Fontaine", 8.99, 1.95, "9781861972712", ["crime"], None),
    ]
    titles = {book.title for book in books}
    while len(books) < size:
        adjective, noun, ending, first_name, last_name = (
            chance.choice(words.split())
            for words in (ADJECTIVES, NOUNS, ENDINGS, FIRST_NAMES, LAST_NAMES)
        )
        title = f"The {adjective} {noun}"
        if title in titles or chance.random() < 0.5:
            title = f"{adjective} {noun} of {ending}"
        titles.add(title)
        books.append(
            Book(
                number=len(books) + 1,
                title=title,
                author=f"{first_name} {last_name}",
                price=chance.randrange(600, 4000) / 100,
                shipping=chance.choice([1.95, 2.95, 3.95]),
                isbn=f"978{chance.randrange(10**10):010}",
                tags=chance.sample(TAGS.split(), chance.randint(1, 3)),
                series=f"Tales of {ending}" if chance.random() < 0.4 else None,
            )
        )
    return books
