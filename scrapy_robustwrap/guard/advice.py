"""Telling the author what went wrong, and what to paste into the spider."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from scrapy_robustwrap.guard.rows import parts_of
from scrapy_robustwrap.wrapper import read_page
from scrapy_robustwrap.wrapper.locating import compiled, find_records, node_text
from scrapy_robustwrap.wrapper.refining import refine

if TYPE_CHECKING:
    from collections.abc import Iterator

    from scrapy_robustwrap.page import Page
    from scrapy_robustwrap.wrapper import Field, Locator, Wrapper

PAGES_TRIED = 10
_LONGEST_SHOWN = 120


def shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."


@dataclass
class _Case:
    example: str
    place: str = ""  # in words, for a value that no XPath selects
    urls: set[str] = field(default_factory=set)
    selectors: Counter[str] = field(default_factory=Counter)
    is_told: bool = False


class Advice:
    """It tries each field's selectors on several pages, since one page flatters most of them."""

    def __init__(self) -> None:
        self._cases: dict[str, _Case] = {}

    @property
    def is_ripe(self) -> bool:
        return any(len(c.urls) >= PAGES_TRIED and not c.is_told for c in self._cases.values())

    def note(self, wrapper: Wrapper, page: Page, name: str, old: str, new: Any) -> None:
        case = self._cases.get(name) or _Case(f"{name}: {old} -> {shown(new)} on {page.url}")
        self._cases[name] = case
        if not case.is_told and page.url not in case.urls and len(case.urls) < PAGES_TRIED:
            case.urls.add(page.url)
            case.selectors.update(dict.fromkeys(_selectors(wrapper, page, name, new), 1))
            case.place = wrapper.queries()[name][0]

    def take(self) -> list[str]:
        """Return the lines about the fields that have not been told yet."""
        lines: list[str] = []
        for _, case in sorted(self._cases.items()):
            if not case.is_told:
                case.is_told = True
                best = max(case.selectors, key=case.selectors.__getitem__, default="")
                lines += case.example, f"    {best or f'no XPath selects it alone: {case.place}'}"
        return lines


def _selectors(wrapper: Wrapper, page: Page, name: str, value: Any) -> Iterator[str]:
    """Yield parsel code that selects the value on this page, the sturdiest first."""
    for shape in read_page(wrapper, page).layout.shapes:
        lists = [(one.query, find_records(page, one)) for one in shape.records if one.query]
        ways = sorted(shape.fields.get(name, ()), key=lambda way: (way.weak, bool(way.cut)))
        for records, scopes in lists if shape.records else [("", [page.root])]:
            start = f"for record in response.xpath({records!r}): record" if records else "response"
            for way in (way for way in ways if way.query):
                codes = (_code(page, wrapper.fields[name], way, one, value) for one in scopes)
                if code := next(filter(None, codes), ""):
                    yield start + code


def _code(page: Page, field: Field, way: Locator, scope: Any, value: Any) -> str:
    wanted, queries = parts_of(value), [way.query]
    if way.column:  # the cell's number stands in for its header
        within = "" if way.query == "." else f"/{way.query}"
        queries = [f"*[{number + 1}]{within}" for number in range(len(scope))]
    for query in queries:
        nodes = compiled(query)(scope)
        texts = [node_text(node, way.attributes, field.kind == "url") for node in nodes]
        found = refine(texts, way, field, page)
        if (found if field.multiple else found[:1]) != wanted:
            continue
        notes = [f"take the part {way.cut}"] if way.cut else []
        notes += [f"split at {way.separator!r}"] if way.separator else []
        end = "getall()" if way.join or (field.multiple and not way.separator) else "get()"
        end += f"  # then {', and '.join(notes)}" if notes else ""
        if isinstance(nodes[0], str):
            return f".xpath({query!r}).{end}"
        if way.attributes:
            attribute = max(way.attributes, key=lambda one: bool(node_text(nodes[0], (one,), True)))
            return f".xpath({f'{query}/@{attribute}'!r}).{end}"
        if any(map(len, nodes)):
            return f".xpath({query!r}).xpath('normalize-space()').{end}"
        return f".xpath({f'{query}/text()'!r}).{end}"
    return ""
