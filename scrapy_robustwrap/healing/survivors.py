"""The first rung: what the old locators still find on a changed page."""

from __future__ import annotations

from typing import Any

from scrapy_robustwrap.healing.memory import Memory
from scrapy_robustwrap.healing.profile import Profile
from scrapy_robustwrap.page import Page
from scrapy_robustwrap.wrapper import Wrapper
from scrapy_robustwrap.wrapper.extraction import agree
from scrapy_robustwrap.wrapper.locating import Scopes
from scrapy_robustwrap.wrapper.refining import refine


def surviving_value(wrapper: Wrapper, memory: Memory, page: Page, name: str) -> Any:
    """What most of a field's named locators read on a page with one record, if it fits."""
    field, profile = wrapper.fields[name], memory.profile(name)
    scopes, found = Scopes(page, [page.root]), []
    shapes = [(layout, shape) for layout in wrapper.layouts for shape in layout.shapes]
    ways = {one: layout for layout, shape in shapes for one in shape.fields.get(name, ())}
    for locator, layout in ways.items():
        texts = [] if locator.weak else scopes.texts([page.root], locator, field.kind == "url")[0]
        values = refine(texts, locator, field, page, layout.locale != page.locale)
        is_clear = field.multiple or locator.first or len(set(values)) == 1
        if values and is_clear and not (profile and _is_unlike(profile, values)):
            # A label or structured data says what a value is; a class may have been reused.
            is_explicit = not locator.query or "normalize-space(.)" in locator.query
            found.append((values if field.multiple else values[:1], 1 + 0.5 * is_explicit))
    support = [
        sum(weight for other, weight in found if agree(values, other)) for values, _ in found
    ]
    best = [
        values for (values, _), votes in zip(found, support, strict=True) if votes == max(support)
    ]
    if not best or not all(agree(best[0], other) for other in best):
        return None
    return best[0] if field.multiple else best[0][0]


def _is_unlike(profile: Profile, values: list[Any]) -> bool:
    return profile.misfits(values, 0.35) or profile.has_other_words(values)
