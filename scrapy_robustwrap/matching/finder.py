"""Finding where a page shows a value: in its text, its attributes or its embedded JSON."""

from __future__ import annotations

import re
import weakref
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from scrapy_robustwrap.matching.folding import (
    bare_link,
    ends_of,
    span_of,
)
from scrapy_robustwrap.matching.haystack import (
    MOST_HITS,
    MOST_LOOKS,
    Haystack,
    clue_for,
    searchable,
)
from scrapy_robustwrap.page import Page
from scrapy_robustwrap.page.index import TEXT
from scrapy_robustwrap.page.source import UNSEEN_TAGS, types_of, with_cents, without_markup
from scrapy_robustwrap.values import Kind, conventions_showing, mentions

Path = tuple[str | int, ...]

_SHORT_TEXT = 120
_NUMBERS = ("int", "float", "decimal")
_SPREAD_VALUE = 24  # characters of a number or date beyond its first part
_NOT_DATA = frozenset(
    "class id style d points viewbox transform sizes width height rows cols colspan rowspan size "
    "maxlength tabindex border cellpadding cellspacing align valign target rel type role".split()
)
_ASCII_WORDS = re.compile(r"[A-Za-z0-9]+").findall
_LINK_IN_TEXT = re.compile(r"""[^\s"'()]*[^\s"'(),;]""").finditer
_ASSIGNMENT = re.compile(r"""[\w$]+["']?\s*[:=]\s*["']?$""").search


class Hit(NamedTuple):
    """A text that shows a value at ``span``. In JSON or a script, ``node`` is -1."""

    node: int
    text: str
    span: tuple[int, int]
    attribute: str = ""
    origin: str = ""
    path: Path = ()
    run: tuple[int, ...] = ()  # the children of the node that together are the value
    conventions: frozenset[str] = frozenset()
    cents: bool = False

    @property
    def is_whole(self) -> bool:
        return self.span == (0, len(self.text))

    @property
    def shown(self) -> str:
        return self.text[self.span[0] : self.span[1]]


def leaves(value: Any) -> Iterator[tuple[Path, str]]:
    pending: list[tuple[Path, Any]] = [((), value)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, str):
            yield path, value
        elif isinstance(value, dict):
            pending += [((*path, key), inner) for key, inner in reversed(value.items())]
        elif isinstance(value, list):
            pending += [((*path, n), value[n]) for n in range(len(value) - 1, -1, -1)]


class Finder:
    """Searches one page. Its indexes are built on first use."""

    def __init__(self, page: Page) -> None:
        self.page: Page = weakref.proxy(page)  # the page keeps this finder, not the reverse
        self.index = page.index
        self._json: dict[int, tuple[list[tuple[str, Path, str]], Haystack]] = {}

    @staticmethod
    def of(page: Page) -> Finder:
        if Finder not in page.index.memo:
            page.index.memo[Finder] = Finder(page)
        finder: Finder = page.index.memo[Finder]
        return finder

    @cached_property
    def _visible(self) -> Haystack:
        """One entry for each node, so that a subtree's text is a slice."""
        index = self.index
        texts = [node if node.__class__ is str else "" for node in index.nodes]
        for tag in UNSEEN_TAGS:
            for node in index.by_tag.get(tag, ()):
                if index.end[node] > node + 1:
                    texts[node + 1] = ""
        return Haystack(texts, "")

    @cached_property
    def attributes(self) -> list[tuple[int, str, str]]:
        """The element, name and value of each attribute that may hold data."""
        return sorted(
            (node, name, value)
            for name, values in self.index.by_attribute.items()
            if name not in _NOT_DATA
            for value, nodes in values.items()
            if len(value) < 5000
            for node in nodes
        )

    @cached_property
    def _in_attributes(self) -> Haystack:
        return Haystack([searchable(value) for _, _, value in self.attributes], "\0")

    def size(self, node: int) -> int:
        """How much visible text the node has."""
        return self.size_between(node, self.index.end[node])

    def size_between(self, low: int, high: int) -> int:
        return self._visible.starts[high] - self._visible.starts[low]

    def outermost(self, node: int) -> int:
        """The highest node that shows no more text than this one."""
        size = self.size(node)
        while (parent := self.index.parent[node]) > 0 and self.size(parent) == size:
            node = parent
        return node

    def may_show(self, value: Any, kind: Kind, low: int = 0, high: int = -1) -> bool:
        """A quick test of the text of some nodes or, for a link, of the page's attributes."""
        if kind == "url":
            return any(self._in_attributes.spans(clue_for(value, kind), 0, -1))
        return any(self._visible.spans(clue_for(value, kind), low, high))

    def may_hold(self, value: Any, kind: Kind) -> bool:
        """``may_show``, also of a text that is whole only in an attribute."""
        return self.may_show(value, kind) or any(
            self._in_attributes.spans(clue_for(value, kind), 0, -1)
        )

    def in_markup(self, value: Any, kind: Kind, low: int = 0, high: int = -1) -> list[Hit]:
        """The hits in the text and attributes of the nodes from ``low`` up to ``high``."""
        high, clue = len(self.index.tags) if high < 0 else high, clue_for(value, kind)
        found = self._in_text(value, kind, clue, low, high)
        first, last = (bisect_left(self.attributes, (node,)) for node in (low, high))
        for item in self._in_attributes.items(clue, first, last):
            node, name, text = self.attributes[item]
            found += self.hits_at(Hit(node, text, (0, 0), name), value, kind)
        return found

    def in_data(self, value: Any, kind: Kind) -> list[Hit]:
        """The hits in JSON-LD, in JSON within scripts and, failing those, in a script's code."""
        clue, found = clue_for(value, kind), []
        words = _ASCII_WORDS(value if kind == "text" else clue if isinstance(clue, str) else "")
        word = max(words, key=len, default="").lower()
        numbers = [n for n, text in self._plain_scripts.items() if word in text]
        for number in -1, *numbers:
            texts, haystack = self._leaves_of(number)
            for item in sorted(haystack.items(clue)):
                origin, path, text = texts[item]
                found += self.hits_at(Hit(-1, text, (0, 0), "", origin, path), value, kind)
        if not any(hit.is_whole for hit in found) and kind in ("text", "url", "int", "float"):
            found += self._in_code(str(value), numbers)
        return found

    @cached_property
    def _plain_scripts(self) -> dict[int, str]:
        scripts = enumerate(self.page.scripts)
        return {n: text.lower() for n, (kind, text) in scripts if "ld+json" not in kind.lower()}

    def _leaves_of(self, number: int) -> tuple[list[tuple[str, Path, str]], Haystack]:
        if number not in self._json:
            if number < 0:
                roots = [(types[0], one) for one in self.page.things if (types := types_of(one))]
            else:
                roots = [("", value) for value in self.page.script_json(number)]
            texts = [(origin, *leaf) for origin, root in roots for leaf in leaves(root) if leaf[0]]
            self._json[number] = texts, Haystack([searchable(x[2]) for x in texts], "\0")
        return self._json[number]

    def _in_code(self, value: str, numbers: list[int]) -> Iterator[Hit]:
        for number in numbers:
            code = self.page.scripts[number][1]
            for match in islice(re.finditer(re.escape(value) + r"""(?=["',;}\n])""", code), 3):
                if name := _ASSIGNMENT(code, max(0, match.start() - 40), match.start()):
                    text = code[name.start() : match.end() + 1]
                    yield Hit(-1, text, (len(name[0]), len(text) - 1))

    def _in_text(
        self, value: Any, kind: Kind, clue: str | re.Pattern[str], low: int, high: int
    ) -> list[Hit]:
        index, visible = self.index, self._visible
        if kind not in ("text", "url") and not isinstance(clue, str):
            clue = re.compile(clue.pattern[7:-6])  # neighbouring nodes' digits run together here
        spans = list(islice(visible.spans(clue, low, high), MOST_LOOKS))
        if not spans and kind == "text" and (ends := ends_of(value)):
            for start, end in islice(visible.spans(ends[0], low, high), MOST_HITS):
                if (tail := visible.text.find(ends[1], end, visible.starts[high])) >= 0:
                    spans.append((start, tail + len(ends[1])))
        places: dict[int, tuple[int, int]] = {}
        for start, end in spans:
            node = index.common_ancestor((visible.item_at(start), visible.item_at(end - 1)))
            if index.tags[node] == TEXT and self.size(index.parent[node]) == self.size(node):
                node = index.parent[node]
            places.setdefault(node, (start, end))
        found: list[Hit] = []
        for node in sorted(places, key=self.size)[: MOST_HITS * (1 if kind == "text" else 3)]:
            start, end = places[node]
            if kind not in ("text", "url"):
                found += self._typed_around(node, value, kind)
            elif kind == "text" and self.size(node) == end - start:
                found.append(Hit(node, index.text(node), (0, len(index.text(node)))))
            elif kind == "text" and (run := self._run(node, start, end)):
                text = " ".join(map(index.text, run))
                found.append(Hit(node, text, (0, len(text)), run=run))
            elif self.size(node) < _SHORT_TEXT + 8 * (end - start):
                found += self.hits_at(Hit(node, index.text(node), (0, 0)), value, kind)
        return found

    def _run(self, node: int, start: int, end: int) -> tuple[int, ...]:
        """The child elements that make up a stretch of text, if whole ones do."""
        starts, index = self._visible.starts, self.index
        run = [n for n in index.children(node) if start <= starts[n] < end and self.size(n)]
        is_exact = sum(map(self.size, run)) == end - start and starts[run[0]] == start
        return tuple(run) if is_exact and all(map(index.is_element, run)) else ()

    def _typed_around(self, node: int, value: Any, kind: Kind) -> list[Hit]:
        """A number or date may be spread over the tags around its first digits."""
        for _ in range(3):
            if node <= 0 or self.size(node) > 3 * _SHORT_TEXT:
                break
            if found := self.hits_at(Hit(node, self.index.text(node), (0, 0)), value, kind):
                return found
            if kind in ("float", "decimal") and self.index.end[node] > node + 2:
                place = Hit(node, with_cents(self.index.nodes[node]), (0, 0), cents=True)
                if found := self.hits_at(place, value, kind):
                    return found
            inner, node = node, self.index.parent[self.outermost(node)]
            if self.size(node) > self.size(inner) + _SPREAD_VALUE:
                break
        return []

    def hits_at(self, place: Hit, value: Any, kind: Kind) -> list[Hit]:
        if kind == "url":
            wanted, text = bare_link(value), place.text
            spans = [(0, len(text)), *(part.span() for part in islice(_LINK_IN_TEXT(text), 20))]
            for start, end in spans:
                if bare_link(self.page.absolute(text[start:end]) or "") == wanted:
                    return [place._replace(span=(start, end))]
            return []
        text = without_markup(place.text) if place.attribute or place.path else place.text
        if kind == "text":
            if len(text) > _SHORT_TEXT + 8 * len(value) and not ends_of(value):
                return []
            span = span_of(value, text)
            return [place._replace(text=text, span=span)] if span else []
        return [
            place._replace(text=text, span=(start, end), conventions=conventions)
            for start, end in mentions(text[: 3 * _SHORT_TEXT], kind)
            if (conventions := conventions_showing(text[start:end], value))
            and not (kind in _NUMBERS and _is_part_of_a_date(text, start, end))
        ][:1]


def _is_part_of_a_date(text: str, start: int, end: int) -> bool:
    """A day or a minute equals a small number all too often. A year is worth having."""
    spans = mentions(text, "datetime") if end - start < 3 and len(text) > 7 else []
    return any(low <= start < high for low, high in spans)


def hits_in_data(finder: Finder, data: Any, value: Any, kind: Kind) -> list[Hit]:
    """The hits within one JSON object."""
    places = (Hit(-1, text, (0, 0), path=path) for path, text in leaves(data))
    return [hit for place in places for hit in finder.hits_at(place, value, kind)]
