"""Keeping what an earlier wrapper had learned, when the seeds have grown."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from scrapy_robustwrap.learning.placing import (
    SAME_TEMPLATE,
)
from scrapy_robustwrap.page import Page, resemblance
from scrapy_robustwrap.wrapper import Layout, Record, Wrapper, read_layout


def with_earlier(wrapper: Wrapper, base: Wrapper, pages: Sequence[Page]) -> Wrapper:
    """The wrapper, with what an earlier one knew of other fields and other templates."""
    kept = {name for name, field in wrapper.fields.items() if base.fields.get(name) == field}

    def trimmed(layout: Layout) -> Layout:
        shapes = (
            replace(s, fields={n: s.fields[n] for n in s.fields if n in kept})
            for s in layout.shapes
        )
        return replace(layout, shapes=tuple(shapes))

    layouts, earlier = list(wrapper.layouts), [trimmed(layout) for layout in base.layouts]
    for old in earlier:
        alike = [resemblance(old.template, layout.template) for layout in wrapper.layouts]
        if max(alike) < SAME_TEMPLATE:
            layouts += [old] * any(shape.fields for shape in old.shapes)
            continue
        number = alike.index(max(alike))
        main, *rest = layouts[number].shapes
        if main.records[:1] == old.shapes[0].records[:1]:
            # The old locators stay, unless the seeds now say otherwise.
            readings = [
                [read_layout(wrapper, one, page).records for page in pages]
                for one in (old, layouts[number])
            ]
            news = {
                n: ways
                for n, ways in main.fields.items()
                if _column(readings[0], n) != _column(readings[1], n)
            }
            main = replace(main, fields=main.fields | old.shapes[0].fields | news)
            layouts[number] = replace(layouts[number], shapes=(main, *rest))
    return replace(wrapper, layouts=tuple(layouts))


def _column(readings: list[list[Record]], name: str) -> list[Any]:
    return [record.get(name) for records in readings for record in records]
