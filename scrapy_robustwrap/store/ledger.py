"""The rules of a wrapper's history: which version is active, and what may replace it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct, structs

from scrapy_robustwrap.errors import FormatError, StoreError
from scrapy_robustwrap.store.documents import Folder
from scrapy_robustwrap.store.model import (
    Cause,
    Current,
    Evidence,
    Moment,
    Outcome,
    Sample,
    State,
    Version,
    new_token,
    now,
)
from scrapy_robustwrap.wrapper import Locator, Wrapper

MAX_VERSIONS = 100
MAX_SAVED_MEMORIES = 3
MEMORY = "memory"
HEAD = "head"

_BY_HAND = {Cause.INDUCED, Cause.IMPORTED, Cause.PINNED}


class Head(Struct):
    """All that changes about the versions. It is small, since workers poll it."""

    revision: str = ""
    states: dict[int, State] = {}
    pinned: bool = False
    pinned_fields: set[str] = set()
    distrusted_fields: set[str] = set()
    rejected_fingerprints: set[str] = set()
    saved_memories: list[int] = []

    def numbers(self, state: State) -> list[int]:
        return sorted(number for number, its_state in self.states.items() if its_state is state)


class Note(Struct, frozen=True):
    """How a version came to be."""

    cause: Cause
    time: Moment
    parent: int | None
    fingerprint: str
    evidence: dict[str, Evidence]
    samples: tuple[Sample, ...]


def changed_fields(before: Wrapper, after: Wrapper) -> set[str]:
    """The fields that are read in another way. A change that is no one field's is all of theirs."""
    names = {*before.fields, *after.fields}
    changed = {name for name in {"", *names} if _locators(before, name) != _locators(after, name)}
    return names if "" in changed or (not changed and before != after) else changed


def _locators(wrapper: Wrapper, name: str) -> set[Locator]:
    """Those of a field in every layout; for ``""``, those of the records."""
    shapes = (shape for layout in wrapper.layouts for shape in layout.shapes)
    return {one for s in shapes for one in (s.fields.get(name, ()) if name else s.records)}


class Ledger:
    """One wrapper's versions during a transaction."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._contents: dict[int, tuple[Wrapper, Note]] = {}
        self.head = folder.get(HEAD, Head) or Head()
        if self.head.states and len(self.head.numbers(State.ACTIVE)) != 1:
            raise FormatError("its head does not name one active version")

    def current(self) -> Current:
        head = self.head
        return Current(
            self._active(),
            head.revision,
            head.pinned,
            frozenset(head.pinned_fields),
            frozenset(head.distrusted_fields),
            max(head.numbers(State.PROPOSED), default=None),
        )

    def version(self, number: int) -> Version:
        if number not in self.head.states:
            kept = ", ".join(map(str, sorted(self.head.states))) or "none"
            raise StoreError(f"There is no version {number}. Stored versions: {kept}")
        if number not in self._contents:
            plain = self._folder.get(f"wrapper/{number}", dict[str, Any])
            note = self._folder.get(f"note/{number}", Note)
            if plain is None or note is None:
                raise FormatError(f"version {number} is missing")
            self._contents[number] = Wrapper.from_plain(plain), note
        wrapper, note = self._contents[number]
        return Version(number, wrapper, self.head.states[number], **structs.asdict(note))

    def offer(
        self,
        wrapper: Wrapper,
        cause: Cause,
        parent: int | None,
        fingerprint: str | None,
        evidence: Mapping[str, Evidence],
        samples: Sequence[Sample],
        propose: bool,
    ) -> Outcome:
        active = self._active() if self.head.states else None
        if active and cause not in _BY_HAND and parent != active.number:
            return Outcome(self.current(), None, f"version {active.number} came first")
        if fingerprint is None:
            fingerprint = active.fingerprint if active else ""
        parent = active.number if active else None
        note = Note(cause, now(), parent, fingerprint, dict(evidence), tuple(samples))
        reason = ""
        if active:
            wrapper = self._with_pinned_fields(wrapper, active.wrapper)
            if (wrapper, fingerprint) == (active.wrapper, active.fingerprint):
                return Outcome(self.current(), active)
            reason = self._objection(wrapper, note, active, propose)
        if reason:
            number = self._propose(wrapper, note)
        else:
            number = self._append(wrapper, note)
            self._activate(number)
        self._save()
        return Outcome(self.current(), self.version(number), reason)

    def approve(self, number: int | None) -> Current:
        if number is None:
            number = self.current().proposal
        if number is None:
            raise StoreError("No version waits for approval")
        version = self.version(number)
        self._refuse_to_break_pins(version)
        self.head.distrusted_fields.clear()
        self.head.rejected_fingerprints.clear()
        self._activate(number)
        return self._save()

    def roll_back(self, number: int | None) -> Current:
        """Return to an earlier version, and distrust what was changed since."""
        head, active = self.head, self._active()
        if number is None:
            number = max(
                (n for n in head.numbers(State.RETIRED) if n < active.number), default=None
            )
        if number is None:
            raise StoreError(f"Nothing to undo: no earlier version than {active.number} was in use")
        if number >= active.number:
            raise StoreError(f"Only a version before the active one ({active.number}) will do")
        target = self.version(number)
        self._refuse_to_break_pins(target)
        head.distrusted_fields |= changed_fields(target.wrapper, active.wrapper)
        head.rejected_fingerprints = {active.fingerprint}
        self._activate(number)
        for undone in head.numbers(State.RETIRED):
            if number < undone <= active.number:
                head.states[undone] = State.REJECTED
        # The memory has since been fed with what the rejected versions read.
        self._folder.copy(f"{MEMORY}/{number}", MEMORY)
        return self._save()

    def pin(self, number: int | None, field: str | None) -> Current:
        active = self._active()
        source = active if number is None else self.version(number)
        if field is None:
            self._activate(source.number)
            self.head.pinned = True
            return self._save()
        for version in (source, active):
            if field not in version.wrapper.fields:
                raise StoreError(
                    f"Version {version.number} has no field {field!r}. "
                    f"Its fields: {', '.join(version.wrapper.fields)}"
                )
        if source.number != active.number:
            wrapper = active.wrapper.with_field_from(source.wrapper, field)
            evidence = {field: Evidence(f"taken from version {source.number}")}
            note = Note(Cause.PINNED, now(), active.number, active.fingerprint, evidence, ())
            self._activate(self._append(wrapper, note))
        self.head.pinned_fields.add(field)
        return self._save()

    def unpin(self, field: str | None) -> Current:
        if field is None:
            self.head.pinned = False
            self.head.pinned_fields.clear()
        elif field in self.head.pinned_fields:
            self.head.pinned_fields.remove(field)
        else:
            raise StoreError(f"The field {field!r} is not pinned")
        return self._save()

    def _active(self) -> Version:
        if not self.head.states:
            raise StoreError("No version of this wrapper is stored")
        return self.version(self.head.numbers(State.ACTIVE)[0])

    def _with_pinned_fields(self, wrapper: Wrapper, active: Wrapper) -> Wrapper:
        for name in self._moved_pins(active, wrapper):
            if name in wrapper.fields:
                wrapper = wrapper.with_field_from(active, name)
        return wrapper

    def _moved_pins(self, before: Wrapper, after: Wrapper) -> list[str]:
        pinned = sorted(self.head.pinned_fields)
        return [name for name in pinned if _locators(before, name) != _locators(after, name)]

    def _objection(self, wrapper: Wrapper, note: Note, active: Version, propose: bool) -> str:
        """Why the wrapper needs a person's approval; empty if it does not."""
        head = self.head
        if head.pinned:
            return f"version {active.number} is pinned"
        if dropped := head.pinned_fields - wrapper.fields.keys():
            return f"it lacks the pinned {', '.join(sorted(dropped))}"
        new_seeds = note.fingerprint not in {active.fingerprint, *head.rejected_fingerprints}
        if note.cause in _BY_HAND or new_seeds:
            head.distrusted_fields.clear()
        if again := head.distrusted_fields & changed_fields(active.wrapper, wrapper):
            return f"an earlier change of {', '.join(sorted(again))} was rolled back"
        return "repairs are only proposed" if propose else ""

    def _refuse_to_break_pins(self, version: Version) -> None:
        active = self._active()
        if self.head.pinned:
            raise StoreError(f"Version {active.number} is pinned; release the pin first")
        if changed := self._moved_pins(active.wrapper, version.wrapper):
            raise StoreError(
                f"Version {version.number} changes the pinned {', '.join(changed)}; "
                "release the pin first"
            )

    def _propose(self, wrapper: Wrapper, note: Note) -> int:
        # Every crawl meets the same break again, and must not fill the history with it.
        for number in self.head.numbers(State.PROPOSED):
            waiting = self.version(number)
            if (waiting.wrapper, waiting.fingerprint) == (wrapper, note.fingerprint):
                return number
        return self._append(wrapper, note)

    def _append(self, wrapper: Wrapper, note: Note) -> int:
        number = max(self.head.states, default=0) + 1
        if self._folder.has(f"wrapper/{number}"):
            raise FormatError(f"its head does not list version {number}")
        self._folder.put(f"wrapper/{number}", wrapper.to_plain(), verbatim=True)
        self._folder.put(f"note/{number}", note)
        self._contents[number] = wrapper, note
        self._move(State.PROPOSED, State.SUPERSEDED)
        self.head.states[number] = State.PROPOSED
        return number

    def _activate(self, number: int) -> None:
        head = self.head
        if head.states[number] is State.ACTIVE:
            return
        for retiring in head.numbers(State.ACTIVE):
            self._folder.copy(MEMORY, f"{MEMORY}/{retiring}")
            head.saved_memories = [*(n for n in head.saved_memories if n != retiring), retiring]
        self._move(State.ACTIVE, State.RETIRED)
        self._move(State.PROPOSED, State.SUPERSEDED)
        head.states[number] = State.ACTIVE

    def _move(self, source: State, target: State) -> None:
        self.head.states.update(dict.fromkeys(self.head.numbers(source), target))

    def _save(self) -> Current:
        head = self.head
        while len(head.saved_memories) > MAX_SAVED_MEMORIES:
            self._folder.remove(f"{MEMORY}/{head.saved_memories.pop(0)}")
        if len(head.states) > MAX_VERSIONS:
            # The first version shows what the seeds meant, and the last holds the numbering.
            inner = [n for n in sorted(head.states)[1:-1] if head.states[n] is not State.ACTIVE]
            dropped = min(inner, key=lambda n: (head.states[n] is not State.SUPERSEDED, n))
            del head.states[dropped]
            self._folder.remove(f"wrapper/{dropped}")
            self._folder.remove(f"note/{dropped}")
        head.revision = new_token()
        self._folder.put(HEAD, head)
        return self.current()
