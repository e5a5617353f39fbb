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

UNSEEN_TAGS = frozenset({"script", "style"})
INLINE_TAGS = frozenset(
    "a abbr b bdi bdo big cite code data del dfn em font i ins kbd label mark nobr q s samp "  # noqa: SIM905
    "small span strike strong sub sup time tt u var wbr".split()
)
_TAG = re.compile(r"</?([a-zA-Z][a-zA-Z0-9]*)(?:\s[^<>]*)?/?>")
_JSON_START = re.compile(r"""(?:^|[=(,:])\s*(?=\{\s*"|\[\s*[{"])|JSON\.parse\(\s*(?=")""")
_NEEDS_RESOLVING = re.compile(r"/\.|//|[\t\r\n;]|[?#]$|\?#").search
_PLAIN_RELATIVE = re.compile(r"[\w%~-][^:]*").fullmatch
_MOST_FAILED_DECODES = 50
_decode = json.JSONDecoder(strict=False, parse_float=str, parse_int=str).raw_decode


def tidy(text: str) -> str:
    return " ".join(text.split())


def text_of(node: Any) -> str:
    """What a reader sees of an element or text node, with a space wherever a block ends."""
    if isinstance(node, str):
        return " ".join(node.split())
    if not len(node):
        return " ".join((node.text or "").split())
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
        gap = "" if tag in INLINE_TAGS else " "
        parts += gap, child.text or ""
        if len(child):
            pending.append(gap + tail)
            pending += list(child)[::-1]
        else:
            parts += gap, tail
    return " ".join("".join(parts).split())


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
            found = [one for item in _items(found) if isinstance(item, dict) for one in item.values()]
        else:
            found = [item[step] for item in _items(found) if isinstance(item, dict) and step in item]
    return list(_items(found))


def _items(values: list[Any]) -> Iterator[Any]:
    pending = values[::-1]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value[::-1]
        else:
            yield value


def types_of(thing: dict[str, Any]) -> list[str]:
    return [name for name in _items([thing.get("@type")]) if isinstance(name, str)]


class Source:
    """A parsed page and its URL."""

    def __init__(self, root: Any, url: str) -> None:
        self.root = root
        self.url = url
        self._decoded: dict[int, list[Any]] = {}

    @cached_property
    def language(self) -> str:
        return str(self.root.get("lang", "")).strip().lower()

    @cached_property
    def base_url(self) -> str:
        for base in self.root.iter("base"):
            if href := base.get("href", "").strip():
                with suppress(ValueError):
                    return str(urljoin(self.url, href))
        return self.url

    @cached_property
    def _origin_and_folder(self) -> tuple[str, str]:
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
        numbers = [n for n, (kind, _) in enumerate(self.scripts) if "ld+json" in kind.lower()]
        found = [one for number in numbers for one in follow(self.script_json(number), ())]
        for key in "@graph", "mainEntity":
            found += follow(found, (key,))
        return [thing for thing in found if isinstance(thing, dict)]

    def json_at(self, origin: str, path: tuple[str | int, ...]) -> list[Any]:
        """The values at a path in JSON-LD of the type ``origin`` or, without one, in any script."""
        if origin:
            return follow([thing for thing in self.things if origin in types_of(thing)], path)
        keys = [key for key in path if isinstance(key, str) and key.isascii() and key != "*"]
        return [
            found
            for number, (_, text) in enumerate(self.scripts)
            if all(key in text for key in keys)
            for value in self.script_json(number)
            for found in follow(value, path)
        ]
