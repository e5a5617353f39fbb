"""The wrapper as plain data, and its JSON form."""

from __future__ import annotations

from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from scrapy_robustwrap.dsxpath import Has, is_printable
from scrapy_robustwrap.dsxpath.parsing import parse
from scrapy_robustwrap.errors import FormatError
from scrapy_robustwrap.page import Page, resemblance
from scrapy_robustwrap.values import Kind, all_conventions
from scrapy_robustwrap.wrapper.extraction import Record, read_page

Count = Annotated[int, Meta(ge=0, le=1_000_000)]
Offset = Annotated[int, Meta(ge=-1_000_000, le=1_000_000)]

MOST_LAYOUTS = 6


class _Data(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Cut(_Data, frozen=True):
    """Which part of a text is the value. The rules apply in this order."""

    after: str = ""
    last: bool = False  # after the mark's last occurrence, not its first
    before: str = ""
    loose: bool = False  # a text may lack the marks
    words: tuple[Offset, Offset | None] | None = None
    shape: Annotated[str, Meta(max_length=40)] = ""  # 9 digits, a letters, # a number
    nth: Offset = 0  # which match of the shape, or which number or date

    def __str__(self) -> str:
        parts = [f"after {self.after!r}"] * bool(self.after)
        parts += [f"before {self.before!r}"] * bool(self.before)
        if self.words:
            parts.append(f"words [{self.words[0]}:{self.words[1] or ''}]")
        if self.shape or self.nth or not parts:
            parts.append(f"match [{self.nth}] of {self.shape or 'its type'}")
        return ", ".join(parts)


class Locator(_Data, frozen=True):
    """One way to a value: a dsXPath query, a path in embedded JSON, or a cut of a script."""

    query: str = ""
    attributes: tuple[str, ...] = ()  # the first that has a value; none means the text
    column: str = ""  # the query starts at the row's cell under this header
    bounded: bool = False  # it goes sideways, but not as far as the next record
    origin: str = ""  # the JSON-LD type that the path starts at
    path: tuple[str | Count, ...] = ()
    lines: tuple[Offset, Offset | None] | None = None  # a slice of each node's lines
    cents: bool = False  # they have an element of their own, and no decimal mark
    join: bool = False  # the nodes or lines together are one text
    cut: Cut | None = None
    separator: str = ""
    conventions: tuple[str, ...] = ()
    first: bool = False  # several matches are normal, and the first counts
    weak: bool = False  # it leans on position, so it may confirm a value but not bring one
    spare: bool = False  # asked only when the others find nothing

    def xpath(self) -> str:
        """The query down to the attribute, if any."""
        return f"{self.query}/{Has(self.attributes[0])}" if self.attributes else self.query

    def __str__(self) -> str:
        if self.query:
            where = self.xpath() + (f" (in the column {self.column!r})" if self.column else "")
        elif self.path:
            steps = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in self.path)
            where = f"JSON-LD {self.origin}{steps}" if self.origin else f"JSON {steps.lstrip('.')}"
        else:
            where = "a script"
        notes = [
            f"lines [{self.lines[0]}:{self.lines[1] or ''}]" if self.lines else "",
            str(self.cut or ""),
            f"split at {self.separator!r}" if self.separator else "",
        ]
        return where + "".join(f" ({note})" for note in notes if note)


class Shape(_Data, frozen=True):
    """One kind of record. Without ``records``, the page is the record."""

    fields: dict[str, tuple[Locator, ...]]
    records: tuple[Locator, ...] = ()
    boxed: bool = False  # the records of a page have always had one parent
    frame: Annotated[int, Meta(ge=0)] = 0  # the most text that a page had beside its records
    least: Count = 1  # a row with fewer fields is a heading or a footer


class Layout(_Data, frozen=True):
    """How to read one template of a site."""

    shapes: Annotated[tuple[Shape, ...], Meta(min_length=1)]
    template: frozenset[str] = frozenset()
    locale: str = ""  # the host and language on which the conventions were learned

    def has(self, name: str) -> bool:
        return any(name in shape.fields for shape in self.shapes)


class Field(_Data, frozen=True):
    kind: Kind = "text"
    multiple: bool = False

    @property
    def has_conventions(self) -> bool:
        return self.kind not in ("text", "url")


class Wrapper(_Data, frozen=True):
    """Everything needed to extract one kind of record from a site."""

    key: str
    many: bool
    fields: dict[str, Field]
    layouts: Annotated[tuple[Layout, ...], Meta(min_length=1)]  # the newest first

    def extract(self, page: Page) -> list[Record]:
        """The page's records. A field that is absent, or in dispute, is left out."""
        return read_page(self, page).records

    def queries(self) -> dict[str, list[str]]:
        """Each field's locators in words, best first. ``""`` holds those of a list's records."""
        found: dict[str, list[str]] = {}
        for layout in self.layouts:
            for shape in layout.shapes:
                for name, locators in {"": shape.records, **shape.fields}.items():
                    found.setdefault(name, []).extend(map(str, locators))
        return {name: list(dict.fromkeys(texts)) for name, texts in found.items() if texts}

    def with_field_from(self, other: Wrapper, name: str) -> Wrapper:
        """This wrapper, reading one field only as ``other`` does."""

        def adopt(layout: Layout) -> Layout:
            kin = max(other.layouts, key=lambda one: resemblance(one.template, layout.template))
            shapes = []
            for shape in layout.shapes:
                donor = next((s for s in kin.shapes if s.records == shape.records), kin.shapes[0])
                fields = {field: ways for field, ways in shape.fields.items() if field != name}
                adopted = {name: donor.fields[name]} if name in donor.fields else {}
                shapes.append(replace(shape, fields=fields | adopted))
            return replace(layout, shapes=tuple(shapes))

        layouts = tuple(map(adopt, self.layouts))
        declared = {name: other.fields[name]} if name in other.fields else {}
        return replace(self, layouts=layouts, fields=self.fields | declared)

    def to_plain(self) -> dict[str, Any]:
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        for layout in plain["layouts"]:
            layout.get("template", []).sort()
        return plain

    @classmethod
    def from_plain(cls, data: object) -> Self:
        try:
            wrapper = msgspec.convert(data, cls)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise FormatError(f"not a valid wrapper: {error}") from None
        for layout in wrapper.layouts:
            for shape in layout.shapes:
                if unknown := {wrapper.key, *shape.fields} - wrapper.fields.keys():
                    raise FormatError(f"not a valid wrapper: {min(unknown)!r} is not a field")
                for locator in shape.records:
                    _check(locator, "text")
                for name, locators in shape.fields.items():
                    for locator in locators:
                        _check(locator, wrapper.fields[name].kind)
        return wrapper


def _check(locator: Locator, kind: Kind) -> None:
    if locator.query:
        parse(locator.query)  # only dsXPath ever reaches libxml2
    if not all(name and is_printable(name) and name[0] != "{" for name in locator.attributes):
        raise FormatError(f"not a valid wrapper: attributes {locator.attributes!r}")
    if locator.conventions and not all_conventions(kind).issuperset(locator.conventions):
        raise FormatError(f"not a valid wrapper: conventions {locator.conventions!r} for {kind}")
