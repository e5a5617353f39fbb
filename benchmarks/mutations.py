"""What happens to a site between two crawls: changes of its markup, and of its data alone."""

from __future__ import annotations

from dataclasses import replace
from random import Random

from benchmarks.sites import Design, Good, draw_goods
from benchmarks.sites.designs import LABELS, VALUE_TAGS, Slot, draw_classes
from benchmarks.sites.goods import OPTIONAL, TWINS

Stock = list[list[Good]]  # the goods of each page


def rename_classes(design: Design, chance: Random) -> Design:
    share = chance.choice([0.3, 1])
    names = draw_classes(chance, design.naming)
    renamed = {role: name for role, name in names.items() if chance.random() < share}
    return replace(design, classes=design.classes | renamed)


def rename_labels(design: Design, chance: Random) -> Design:
    def renamed(slot: Slot) -> Slot:
        return replace(slot, label=slot.label and chance.choice(LABELS[slot.field]))

    return replace(design, slots=tuple(map(renamed, design.slots)))


def rename_tags(design: Design, chance: Random) -> Design:
    tags = dict(zip(VALUE_TAGS, chance.sample(VALUE_TAGS, len(VALUE_TAGS)), strict=True))
    return replace(
        design,
        slots=tuple(replace(slot, tag=tags[slot.tag]) for slot in design.slots),
        heading=chance.choice(["h2", "h4", "p"]),
        box=chance.choice(["div", "article", "section"]),
    )


def wrap_values(design: Design, chance: Random) -> Design:
    slots = (replace(slot, wraps=slot.wraps + chance.randint(0, 1)) for slot in design.slots)
    return replace(design, slots=tuple(slots))


def wrap_records(design: Design, chance: Random) -> Design:
    return replace(design, record_wraps=1, main_wraps=chance.randint(0, 2))


def reorder(design: Design, chance: Random) -> Design:
    return replace(design, slots=tuple(chance.sample(design.slots, len(design.slots))))


def swap_places(design: Design, chance: Random) -> Design:
    """A field and its twin change places, each with its label and markup."""
    one, other = _twins(design, chance)
    return _with_slots(design, {one: other, other: one})


def swap_contents(design: Design, chance: Random) -> Design:
    """A field and its twin change places with their labels, while the markup stays."""
    one, other = _twins(design, chance)
    pairs = (one, other), (other, one)
    return _with_slots(design, {a: replace(a, field=b.field, label=b.label) for a, b in pairs})


def look_alike_field(design: Design, chance: Random) -> Design:
    """The old price appears just before the price, in the same markup."""
    place, price = next((n, slot) for n, slot in enumerate(design.slots) if slot.field == "price")
    label = price.label and chance.choice(LABELS["old price"])
    twin = replace(price, field="old price", label=label)
    return replace(design, slots=(*design.slots[:place], twin, *design.slots[place:]))


def look_alike_records(design: Design, _: Random) -> Design:
    return replace(design, has_teaser=True)


def _twins(design: Design, chance: Random) -> tuple[Slot, Slot]:
    slots = {slot.field: slot for slot in design.slots}
    return chance.choice([(slots[a], slots[b]) for a, b in TWINS.items() if b in slots])


def _with_slots(design: Design, changes: dict[Slot, Slot]) -> Design:
    return replace(design, slots=tuple(changes.get(slot, slot) for slot in design.slots))


def same_goods(stock: Stock, _: Random) -> Stock:
    return stock


def some_prices_move(stock: Stock, chance: Random) -> Stock:
    return [
        [_repriced(good, chance) if chance.random() < 0.3 else good for good in page]
        for page in stock
    ]


def all_prices_move(stock: Stock, chance: Random) -> Stock:
    return [[_repriced(good, chance) for good in page] for page in stock]


def some_goods_are_new(stock: Stock, chance: Random) -> Stock:
    return [
        [draw_goods(chance, 1)[0] if chance.random() < 0.4 else good for good in page]
        for page in stock
    ]


def all_goods_are_new(stock: Stock, chance: Random) -> Stock:
    return [draw_goods(chance, len(page)) for page in stock]


def optional_field_is_rare(stock: Stock, chance: Random) -> Stock:
    def thinned(good: Good) -> Good:
        return {f: value for f, value in good.items() if f != OPTIONAL or chance.random() < 0.3}

    return [list(map(thinned, page)) for page in stock]


def lists_run_out(stock: Stock, _: Random) -> Stock:
    """The last list is empty, and the one before has one entry. A detail page is just gone."""
    return [*stock[:-2], stock[-2][:1], []]


def _repriced(good: Good, chance: Random) -> Good:
    factor = chance.uniform(0.7, 1.4)
    return good | {field: round(good[field] * factor, 2) for field in ("price", "old price")}


MARKUP_CHANGES = (
    rename_classes,
    rename_labels,
    rename_tags,
    wrap_values,
    wrap_records,
    reorder,
    swap_places,
    swap_contents,
    look_alike_field,
    look_alike_records,
)
DATA_CHANGES = (
    same_goods,
    some_prices_move,
    all_prices_move,
    some_goods_are_new,
    all_goods_are_new,
    optional_field_is_rare,
    lists_run_out,
)
