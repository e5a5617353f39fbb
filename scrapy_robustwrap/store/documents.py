"""The stored form: JSON documents that name their format, and are checked on reading."""

from __future__ import annotations

import re
from typing import Any

import msgspec
from msgspec import Raw, Struct

from scrapy_robustwrap.errors import FormatError, StoreError
from scrapy_robustwrap.store.backend import Reader, T, Writes

FORMAT = 1

# The user and password of a URL that starts a JSON string or a word in it.
_CREDENTIALS = re.compile(rb'(?<=["\s(])([a-z][a-z0-9+.-]*://)[^/?#"\s]*@', re.IGNORECASE)


class Marked(Struct):
    format: int


class _Document(Marked):
    data: Raw


def _decode(text: bytes | Raw, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise FormatError(str(error)) from error


def check_format(found: int) -> None:
    """Refuse a format that is not ours. Call it before anything else is read."""
    if found > FORMAT:
        raise FormatError(
            f"it has format {found}, from a newer release of scrapy-robustwrap; "
            f"this release reads format {FORMAT}, so upgrade it"
        )
    if found != FORMAT:
        raise FormatError(f"there is no format {found}")


class Folder:
    """One wrapper's documents during a transaction. Reads do not see its own writes."""

    def __init__(self, reader: Reader, writes: Writes) -> None:
        self._reader = reader
        self._writes = writes

    def get(self, name: str, shape: type[T]) -> T | None:
        text = self._reader(name)
        if text is None:
            return None
        check_format(_decode(text, Marked).format)
        return _decode(_decode(text, _Document).data, shape)

    def put(self, name: str, data: Any, *, verbatim: bool = False) -> None:
        """Write a document; unless ``verbatim``, with no credentials left in its URLs."""
        try:
            text = msgspec.json.encode({"format": FORMAT, "data": data})
        except (TypeError, UnicodeEncodeError) as error:
            raise StoreError(f"The {name} cannot be stored as JSON: {error}") from error
        self._writes[name] = text if verbatim else _CREDENTIALS.sub(rb"\1", text)

    def has(self, name: str) -> bool:
        return self._reader(name) is not None

    def copy(self, source: str, target: str) -> None:
        """Make ``target`` what ``source`` is, which may be absent."""
        self._writes[target] = self._reader(source)

    def remove(self, name: str) -> None:
        self._writes[name] = None
