"""A site's design as data, so that a mutation changes all of its pages alike."""

from __future__ import annotations

from dataclasses import dataclass
from random import Random

from benchmarks.sites.goods import OPTIONAL, TWINS, Good

LISTS = ("cards", "grid", "table", "terms", "row pairs", "lines", "sections")
DETAILS = ("fact table", "definitions", "blocks", "paragraph", "bullets")
NAMINGS = ("semantic", "utility", "hashed", "none")
VALUE_TAGS = ("span", "strong", "em", "div", "small")
LABELS = {
    "price": ("Price", "Our price", "Now"),
    "shipping": ("Shipping", "Delivery", "Postage"),
    "old price": ("Was", "List price", "RRP"),
    "maker": ("Maker", "Brand", "Made by"),
    "seller": ("Seller", "Sold by", "Dealer"),
    "code": ("Code", "SKU", "Item no."),
    "batch": ("Batch", "Lot", "Run"),
    "added": ("Added", "Listed", "On sale since"),
    "checked": ("Checked", "Updated", "Last seen"),
    OPTIONAL: ("Colour", "Finish", "Shade"),
}

_PARTS = "menu entry side main list row item title facts fact label advert review other footer"
_UTILITIES = "flex p-2 p-4 mt-1 mb-2 text-sm text-lg font-bold grid gap-2 w-full muted border"
_ALWAYS_LABELLED = {"table", "fact table", "definitions", "paragraph"}


@dataclass(frozen=True)
class Slot:
    """The place of one field in a record."""

    field: str
    label: str
    role: str  # what its class is named after
    tag: str
    wraps: int = 0


@dataclass(frozen=True)
class Design:
    seed: int
    template: str
    naming: str
    classes: dict[str, str]
    slots: tuple[Slot, ...]
    heading: str
    box: str
    money: str
    day: str
    menus: int
    reviews: int
    has_sidebar: bool
    has_adverts: bool
    has_json_ld: bool
    record_wraps: int = 0
    main_wraps: int = 0
    has_teaser: bool = False  # other goods above the real ones, in the same markup

    @property
    def many(self) -> bool:
        return self.template in LISTS

    @property
    def fields(self) -> list[str]:
        """What a user wants of its records."""
        wanted = [slot.field for slot in self.slots if slot.field in (*TWINS, OPTIONAL)]
        return ["title", *["url"] * self.many, *wanted]

    def record(self, good: Good) -> Good:
        return {field: good[field] for field in self.fields if field in good}

    def __str__(self) -> str:
        labels = "labels" if self.slots[0].label else "no labels"
        return f"{self.template}, classes {self.naming}, {labels}" + ", JSON-LD" * self.has_json_ld


def draw_design(chance: Random, template: str) -> Design:
    naming = chance.choice(NAMINGS)
    is_labelled = template in _ALWAYS_LABELLED or chance.random() < 0.5
    wanted = ["price", *chance.sample(["maker", "code", "added"], chance.randint(1, 3))]
    fields = [*wanted, *(TWINS[field] for field in chance.sample(wanted, chance.randint(1, 2)))]
    chance.shuffle(fields)
    # Without a label or a class of its own, an absent field would leave no trace but in last place.
    is_marked = is_labelled or (naming in ("semantic", "hashed") and template != "lines")
    fields.insert(chance.randint(0, len(fields)) if is_marked else len(fields), OPTIONAL)
    tags = chance.sample(VALUE_TAGS, chance.randint(1, 3))
    return Design(
        seed=chance.randrange(10**9),
        template=template,
        naming=naming,
        classes=draw_classes(chance, naming),
        slots=tuple(
            Slot(field, chance.choice(LABELS[field]) * is_labelled, field, chance.choice(tags))
            for field in fields
        ),
        heading=chance.choice(["h2", "h3", "div"] if template in LISTS else ["h1", "h1", "h2"]),
        box=chance.choice(["div", "article", "section"]),
        money=chance.choice(["${}", "£{}", "{} €"]),
        day=chance.choice(["%Y-%m-%d", "%d %B %Y", "%b %d, %Y"]),
        menus=chance.randint(3, 14),
        reviews=chance.randint(2, 12),
        has_sidebar=chance.random() < 0.7,
        has_adverts=chance.random() < 0.3,
        has_json_ld=template in DETAILS and chance.random() < 0.3,
    )


def draw_classes(chance: Random, naming: str) -> dict[str, str]:
    prefix = "".join(chance.choices("bcdfgklmnprst", k=2))

    def draw(role: str) -> str:
        return {
            "semantic": f"{prefix}-{role.replace(' ', '-')}",
            "utility": " ".join(chance.sample(_UTILITIES.split(), chance.randint(1, 3))),
            "hashed": f"css-{chance.randrange(16**6):06x}",
            "none": "",
        }[naming]

    return {role: draw(role) for role in (*_PARTS.split(), *LABELS)}
