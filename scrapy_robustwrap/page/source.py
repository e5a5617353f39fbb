"""Reading text, links and embedded JSON off a parsed page.

Exported wrappers carry this module's source, so it imports nothing else of ours.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from html import unescape
from typing import Any
from urllib.parse import urljoin

from lxml import etree

UNSEEN_TAGS = frozenset({"script", "style"})
INLINE_TAGS = frozenset(
    "a abbr b bdi bdo big cite code data del dfn em font i ins kbd label mark nobr q s samp "
    "small span strike strong sub sup time tt u var wbr".split()
)
_TAG = re.compile(r"</?([a-zA-Z][a-zA-Z0-9]*)(?:\s[^<>]*)?/?>")
_JSON_START = re.compile(r"""(?:^|[=(,:])\s*(?=\{\s*"|\[\s*[{"])|JSON\.parse\(\s*(?=")""")
_NEEDS_RESOLVING = re.compile(r"/\.|//|[\t\r\n;]|[?#]$|\?#").search
_PLAIN_RELATIVE = re.compile(r"[\w%~-][^:]*").fullmatch
_IDS: Any = etree.XPath("//@id", smart_strings=False)
_CLASSES: Any = etree.XPath("//@class", smart_strings=False)
_LINKED_DATA: Any = etree.XPath(
    "/descendant::script[contains(@type, 'ld+json')]/text()", smart_strings=False
)
_HAS_DIGIT = re.compile(r"\d").search
_DEFAULT_PORT = re.compile(r"^(?:(http://[^/]*):80|(https://[^/]*):443)(?=/|$)")
_PLAIN_BASE = re.compile(r"(https?://[\w.:-]+)/(?:[\w%-][\w%.-]*/)*(?=[^/?#]*(?:[?#]|$))").match
_CENTS = re.compile(r"(?<![\d.,])(\d++(?:[.,]\d{3})*+)\s++(\d\d)(?![\d.,])")
_MARKS = re.compile(r"[.,]")
announces_teaser = re.compile(
    r"recently viewed|related|recommend|similar|also (?:like|bought|viewed)|best.?sell|sponsored"
    r"|most (?:read|popular)|trending|deal of",
    re.IGNORECASE,
).search
_PLAIN_KEYS = ("name", "text", "url")
_MOST_FAILED_DECODES = 50
_decode = json.JSONDecoder(strict=False, parse_float=str, parse_int=str).raw_decode


def text_of(node: Any) -> str:
    """What a reader sees of an element or text node, with a space wherever a block ends."""
    if isinstance(node, str):
        return " ".join(node.split())
    return " ".join((_with_breaks(node, " ") if len(node) else node.text or "").split())


def lines_of(node: Any) -> list[str]:
    """The node's text in lines: those that its markup makes or, without any, its line breaks."""
    text = node if isinstance(node, str) else _with_breaks(node, "\0")
    lines = text.split("\0" if "\0" in text else "\n")
    return [tidy for line in lines if (tidy := " ".join(line.split()))]


def with_cents(node: Any) -> str:
    """The text of a price whose cents stand in an element of their own, with a decimal point."""
    text = " ".join(node.itertext()) if not isinstance(node, str) else node
    return " ".join(_CENTS.sub(lambda m: f"{_MARKS.sub('', m[1])}.{m[2]}", text).split())


def _with_breaks(node: Any, block_end: str) -> str:
    parts = [node.text or ""]
    pending = list(node)[::-1]
    while pending:
        child = pending.pop()
        if isinstance(child, str):
            parts.append(child)
            continue
        tag, tail = child.tag, child.tail or ""
        if tag in UNSEEN_TAGS or not isinstance(tag, str):
            parts.append(tail)
            continue
        gap = "" if tag in INLINE_TAGS else block_end
        parts += gap, child.text or ""
        if len(child):
            pending.append(gap + tail)
            pending += list(child)[::-1]
        else:
            parts += gap, tail
    return "".join(parts)


def without_markup(text: str) -> str:
    """The text of an attribute or JSON string, which sites often fill with escaped HTML."""
    if "&" in text:
        text = unescape(unescape(text))
    if "<" in text:
        text = _TAG.sub(lambda tag: "" if tag[1].lower() in INLINE_TAGS else " ", text)
    return " ".join(text.split())


def json_in(script: str) -> list[Any]:
    """Each JSON object or array in a script. Numbers stay as they are written."""
    found: list[Any] = []
    position = failures = 0
    while failures < _MOST_FAILED_DECODES and (start := _JSON_START.search(script, position)):
        try:
            value, position = _decode(script, start.end())
            found.append(_decode(value)[0] if isinstance(value, str) else value)
        except (ValueError, RecursionError):
            failures += 1
            position = start.end() + 1
    return found


def follow(value: Any, path: tuple[str | int, ...]) -> list[Any]:
    """The values at a path. A key steps into each item of an array, and ``*`` is any key."""
    found = [value]
    for step in path:
        if isinstance(step, int):
            found = [one[step] for one in found if isinstance(one, list) and step < len(one)]
        elif step == "*":
            found = [
                one for item in _items(found) if isinstance(item, dict) for one in item.values()
            ]
        else:
            found = [
                item[step] for item in _items(found) if isinstance(item, dict) and step in item
            ]
    return list(_items(found))


def _items(values: list[Any]) -> Iterator[Any]:
    pending = values[::-1]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value[::-1]
        else:
            yield value


def _follow_linked(found: list[Any], path: tuple[str | int, ...]) -> list[Any]:
    """``follow`` for JSON-LD, where a text may stand for a thing and a list may have sections."""
    if not all(isinstance(step, str) for step in path):
        return follow(found, path)
    for step in path:
        inner = []
        for one in found:
            if isinstance(one, str):
                inner += [one] if step in _PLAIN_KEYS else []
            elif isinstance(one, dict):
                is_section = step == "text" and "itemListElement" in one
                inner += follow(one, ("itemListElement", step) if is_section else (step,))
        found = inner
    return found


def types_of(thing: dict[str, Any]) -> list[str]:
    return [name for name in _items([thing.get("@type")]) if isinstance(name, str)]


def resemblance(one: frozenset[str], other: frozenset[str]) -> float:
    """How alike two templates are, from 0 to 1."""
    return 2 * len(one & other) / (len(one) + len(other) or 1)


class Source:
    """A parsed page and its URL."""

    def __init__(self, root: Any, url: str) -> None:
        self.root = root
        self.url = url
        self._decoded: dict[int, list[Any]] = {}

    @cached_property
    def template(self) -> frozenset[str]:
        """The names that the page's markup uses, less those that look numbered by their data."""
        names = {f".{word}" for word in " ".join(set(_CLASSES(self.root))).split()}
        names.update(f"#{name}" for name in _IDS(self.root))
        names = {name for name in names if not _HAS_DIGIT(name)}
        names.update(tag for tag in {el.tag for el in self.root.iter()} if isinstance(tag, str))
        return frozenset(names)

    @cached_property
    def locale(self) -> str:
        """The host and language, by which the spelling of numbers and dates may differ."""
        host = self.url.partition("//")[2].partition("/")[0].rpartition("@")[2].removeprefix("www.")
        return f"{host.partition(':')[0]} {self.root.get('lang', '')}".strip().lower()

    @cached_property
    def base_url(self) -> str:
        url = self.url
        if href := next(filter(None, (base.get("href") for base in self.root.iter("base"))), None):
            with suppress(ValueError):
                url = urljoin(url, href.strip())
        return _DEFAULT_PORT.sub(r"\1\2", url)

    @cached_property
    def _origin_and_folder(self) -> tuple[str, str]:
        if plain := _PLAIN_BASE(self.base_url):
            return plain[1], plain[0]
        return urljoin(self.base_url, "/")[:-1], urljoin(self.base_url, "x")[:-1]

    def absolute(self, link: str) -> str | None:
        """The link made absolute; ``None`` if it leads nowhere."""
        link = link.strip()
        if link.startswith(("http://", "https://")):
            return link
        if link in ("", "#") or link.startswith(("javascript:", "data:")):
            return None
        try:
            # urljoin costs more than parsing the link's markup did, so plain cases skip it.
            if not _NEEDS_RESOLVING(link):
                if link[0] == "/":
                    return self._origin_and_folder[0] + link
                if _PLAIN_RELATIVE(link):
                    return self._origin_and_folder[1] + link
            return urljoin(self.base_url, link)
        except ValueError:
            return None

    @cached_property
    def scripts(self) -> list[tuple[str, str]]:
        """The type and text of each inline script."""
        tops = (self.root, *self.root.itersiblings("*"))
        scripts = (script for top in tops for script in top.iter("script"))
        return [(script.get("type", ""), text) for script in scripts if (text := script.text)]

    def script_json(self, number: int) -> list[Any]:
        if number not in self._decoded:
            self._decoded[number] = json_in(self.scripts[number][1])
        return self._decoded[number]

    @cached_property
    def things(self) -> list[dict[str, Any]]:
        """The page's JSON-LD objects: those at the top, in a graph or a page's main entity."""
        found = follow([json_in(text) for text in _LINKED_DATA(self.root)], ())
        for key in "@graph", "mainEntity":
            found += follow(found, (key,))
        return [thing for thing in found if isinstance(thing, dict)]

    def json_at(self, origin: str, path: tuple[str | int, ...]) -> list[Any]:
        """The values at a path in JSON-LD of the type ``origin`` or, without one, in any script."""
        if origin:
            return _follow_linked([one for one in self.things if origin in types_of(one)], path)
        keys = [key for key in path if isinstance(key, str) and key.isascii() and key != "*"]
        return [
            found
            for number, (_, text) in enumerate(self.scripts)
            if all(key in text for key in keys)
            for value in self.script_json(number)
            for found in follow(value, path)
        ]
