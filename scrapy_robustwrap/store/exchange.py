"""The file in which wrappers travel between stores, and live in version control."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from scrapy_robustwrap.errors import FormatError
from scrapy_robustwrap.healing import Memory
from scrapy_robustwrap.store.documents import FORMAT, Marked, check_format
from scrapy_robustwrap.store.model import Cause, Current, Outcome, WrapperId
from scrapy_robustwrap.store.store import Store
from scrapy_robustwrap.wrapper import Wrapper


class Entry(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """One active version. It has no number or time, so it changes only if the wrapper does."""

    domain: str
    spider: str
    name: str
    fingerprint: str = ""
    pinned: bool = False
    pinned_fields: list[str] = []
    wrapper: dict[str, Any]
    memory: dict[str, Any] | None = None
    guard: dict[str, Any] = {}

    @property
    def id(self) -> WrapperId:
        return WrapperId(self.domain, self.spider, self.name)


class _File(Marked):
    wrappers: list[Entry]


def entry_of(store: Store, id_: WrapperId, current: Current, *, with_memory: bool) -> Entry:
    return Entry(
        domain=id_.domain,
        spider=id_.spider,
        name=id_.name,
        fingerprint=current.version.fingerprint,
        pinned=current.pinned,
        pinned_fields=sorted(current.pinned_fields),
        wrapper=current.version.wrapper.to_plain(),
        memory=store.memory(id_).to_plain() if with_memory else None,
        guard=store.guard_state(id_) if with_memory else {},
    )


def write_entries(entries: Iterable[Entry]) -> str:
    return json.dumps(msgspec.to_builtins(_File(FORMAT, list(entries))), indent=2) + "\n"


def read_entries(content: bytes) -> list[Entry]:
    """Check the whole file, so that a bad one is refused before any of it is stored."""
    try:
        data = json.loads(content)
        check_format(msgspec.convert(data, Marked).format)
        # Encoding it again refuses what JSON can spell and no store can hold: a lone surrogate.
        entries = msgspec.json.decode(msgspec.json.encode(data), type=_File).wrappers
    except (ValueError, msgspec.MsgspecError, RecursionError) as error:
        raise FormatError(str(error)) from error
    for entry in entries:
        try:
            _check(entry)
        except FormatError as error:
            raise FormatError(f"{entry.id}: {error}", domain=entry.domain) from error
    return entries


def store_entry(store: Store, entry: Entry) -> Outcome:
    """Store it as a new version, unless it is the active one already."""
    wrapper = Wrapper.from_plain(entry.wrapper)
    outcome = store.add_version(entry.id, wrapper, Cause.IMPORTED, fingerprint=entry.fingerprint)
    if outcome.reason:
        return outcome
    if entry.memory is not None:
        store.save_memory(entry.id, Memory.from_plain(entry.memory), outcome.current.version.number)
    if entry.guard:
        store.save_guard_state(entry.id, entry.guard)
    current = outcome.current
    for field in [*entry.pinned_fields, *([None] if entry.pinned else [])]:
        current = store.pin(entry.id, field=field)
    return Outcome(current, outcome.version)


def _check(entry: Entry) -> None:
    if not (entry.domain and entry.name):
        raise FormatError("its domain and name must not be empty")
    wrapper = Wrapper.from_plain(entry.wrapper)
    if unknown := set(entry.pinned_fields) - wrapper.fields.keys():
        raise FormatError(f"it pins fields that it does not have: {', '.join(sorted(unknown))}")
    if entry.memory is not None:
        Memory.from_plain(entry.memory)
