"""Evidence that a page has changed, against the pages on which a callback was seen to work."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any
from zlib import crc32

from msgspec import Struct

from scrapy_robustwrap.learning.placing import SAME_TEMPLATE
from scrapy_robustwrap.page import resemblance
from scrapy_robustwrap.wrapper.locating import find_records

if TYPE_CHECKING:
    from collections.abc import Iterable

    from scrapy_robustwrap.page import Page
    from scrapy_robustwrap.wrapper import Wrapper

CITED = "cited:"  # how a mark starts that the callback's own strings name

_LABELS = {"th", "dt", "label"}
_NAMING_ATTRIBUTES = ("rel", "itemprop", "property", "name", "data-testid", "aria-label")
_SHORT_TEXT = 30
_MAX_PLACES = 20


def marks_of(page: Page, words: frozenset[str]) -> frozenset[str]:
    """Return what a selector can depend on: names, nesting, the order of siblings and labels."""
    cited = {name for name in page.template if name.lstrip(".#") in words}
    found = set(page.template)
    names: dict[Any, str] = {None: ""}
    last_child: dict[Any, str] = {}
    last_label = ""
    for element in page.root.iter("*"):
        tag, parent = element.tag, element.getparent()
        first_class = f".{element.get('class', '').partition(' ')[0]}"
        name = names[element] = tag + first_class if first_class in page.template else tag
        found.add(f"{names.get(parent)}>{last_child.get(parent)}+{name}")
        last_child[parent] = name
        if (text := element.text) and 0 < len(text := text.strip()) < _SHORT_TEXT:
            if tag in _LABELS or text[-1] == ":":
                found.add(f"{last_label}|{text}")
                last_label = text
            if text.partition(" ")[0].rstrip(":") in words:
                cited.add(text)
        for attribute, value in element.items():
            if value in words and attribute in _NAMING_ATTRIBUTES:
                cited.add(f"{attribute}={value}")
    hashed = (f"{crc32(mark.encode(errors='replace')):x}" for mark in found)
    return frozenset((*hashed, *(CITED + mark for mark in cited)))


def place_of_list(wrapper: Wrapper, page: Page) -> str:
    """Return the path, by positions alone, of the element that holds the page's records."""
    ways = (way for one in wrapper.layouts for way in one.shapes[0].records if way.query)
    first = next((found[0] for way in ways if (found := find_records(page, way))), None)
    return "" if first is None else page.root.getroottree().getpath(first).rpartition("/")[0]


class Design(Struct):
    """The marks that all the pages of one template had on which the callback gave a field."""

    template: frozenset[str]
    common: frozenset[str]
    further: dict[str, frozenset[str]] = {}  # by field
    places: list[str] = []  # of its list

    def marks_with(self, name: str) -> frozenset[str]:
        return self.common | self.further.get(name, frozenset())

    def add(self, marks: frozenset[str], fields: Iterable[str], place: str) -> None:
        if place not in self.places:
            self.places = [place, *self.places[: _MAX_PLACES - 1]]
        kept = {name: self.marks_with(name) for name in self.further}
        for name in fields:
            kept[name] = kept.get(name, marks) & marks
        self.common &= marks
        self.further = {name: own - self.common for name, own in kept.items()}


def design_of(page: Page, designs: Iterable[Design]) -> Design | None:
    """Return the design that is most like the page, if any is like it."""
    alike = [(resemblance(design.template, page.template), design) for design in designs]
    likeness, design = max(alike, key=lambda pair: pair[0], default=(0, None))
    return design if likeness >= SAME_TEMPLATE else None
