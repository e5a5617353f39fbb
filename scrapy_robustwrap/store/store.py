"""The store's interface. Each method is one transaction on one wrapper's documents."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, unquote

from msgspec import Struct, structs

from scrapy_robustwrap.errors import FormatError, StoreError
from scrapy_robustwrap.healing import Memory
from scrapy_robustwrap.store.backend import Backend, T
from scrapy_robustwrap.store.documents import Folder
from scrapy_robustwrap.store.ledger import HEAD, MEMORY, Ledger
from scrapy_robustwrap.store.model import (
    Cause,
    Current,
    Evidence,
    Health,
    Outcome,
    Sample,
    State,
    Version,
    WrapperId,
    now,
)
from scrapy_robustwrap.wrapper import Wrapper

MAX_CRAWLS = 100
MAX_WITHHELD_URLS = 2_000  # over all crawls, the latest first

_HEALTH = "health"
_GUARD = "guard"
_LEASE = "lease"


class _Lease(Struct):
    holder: str
    expires: float


class Store:
    """It blocks, is thread-safe, and raises only ``StoreError``."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    @property
    def location(self) -> str:
        """The file's path, or the URL without its credentials."""
        return self._backend.location

    def close(self) -> None:
        self._backend.close()

    def wrapper_ids(self, spider: str | None = None) -> list[WrapperId]:
        """Every wrapper that has a version, or that a crawl has tried to learn; or one spider's."""
        folders = [folder.split("/") for folder in self._backend.folders()]
        ids = sorted(WrapperId(*map(unquote, parts)) for parts in folders if len(parts) == 3)
        ids = [id_ for id_ in ids if spider in (None, id_.spider)]
        return [id_ for id_ in ids if self._read(id_, lambda f: f.has(HEAD) or f.has(_HEALTH))]

    def forget(self, id_: WrapperId) -> None:
        """Delete all that is stored about a wrapper, even if it is damaged."""
        self._backend.delete(_folder_name(id_))

    def current(self, id_: WrapperId) -> Current | None:
        def look(folder: Folder) -> Current | None:
            ledger = Ledger(folder)
            return ledger.current() if ledger.head.states else None

        return self._read(id_, look)

    def revision(self, id_: WrapperId) -> str:
        """A cheap poll: while it equals ``Current.revision``, nothing there has changed."""
        return self._read(id_, lambda folder: Ledger(folder).head.revision)

    def version(self, id_: WrapperId, number: int) -> Version:
        return self._read(id_, lambda folder: Ledger(folder).version(number))

    def history(self, id_: WrapperId) -> list[Version]:
        """All versions, the oldest first."""

        def look(folder: Folder) -> list[Version]:
            ledger = Ledger(folder)
            return [ledger.version(number) for number in sorted(ledger.head.states)]

        return self._read(id_, look)

    def earlier(self, id_: WrapperId, limit: int = 5) -> list[Wrapper]:
        """What a repair may fall back on: retired versions of today's seeds, the latest first."""

        def look(folder: Folder) -> list[Wrapper]:
            ledger = Ledger(folder)
            retired = map(ledger.version, ledger.head.numbers(State.RETIRED)[::-1][:limit])
            return [
                version.wrapper
                for version in retired
                if version.fingerprint == ledger.current().version.fingerprint
            ]

        return self._read(id_, look)

    def add_version(
        self,
        id_: WrapperId,
        wrapper: Wrapper,
        cause: Cause,
        *,
        parent: int | None = None,
        fingerprint: str | None = None,
        evidence: Mapping[str, Evidence] | None = None,
        samples: Sequence[Sample] = (),
        propose: bool = False,
    ) -> Outcome:
        """Offer a wrapper as the next version.

        A crawl names as ``parent`` the version that it worked from, and stores nothing if
        another has become active since. The offer is only proposed if ``propose`` is set, if
        the active version is pinned, or if it changes a field whose repair was rolled back.
        Pinned fields keep their locators. ``fingerprint`` defaults to the active version's.
        """
        return self._update(
            id_,
            lambda folder: Ledger(folder).offer(
                wrapper, cause, parent, fingerprint, evidence or {}, samples, propose
            ),
        )

    def approve(self, id_: WrapperId, number: int | None = None) -> Current:
        """Activate the waiting proposal, or the given version."""
        return self._update(id_, lambda folder: Ledger(folder).approve(number))

    def roll_back(self, id_: WrapperId, number: int | None = None) -> Current:
        """Return to the previous version, or the given one, and to the memory of its time."""
        return self._update(id_, lambda folder: Ledger(folder).roll_back(number))

    def pin(self, id_: WrapperId, number: int | None = None, field: str | None = None) -> Current:
        """Freeze the active or the given version, or one field as that version reads it."""
        return self._update(id_, lambda folder: Ledger(folder).pin(number, field))

    def unpin(self, id_: WrapperId, field: str | None = None) -> Current:
        return self._update(id_, lambda folder: Ledger(folder).unpin(field))

    def memory(self, id_: WrapperId) -> Memory:
        return self._read(id_, _memory)

    def save_memory(
        self, id_: WrapperId, memory: Memory, version: int, *, replace: bool = False
    ) -> None:
        """Merge in what the given version has read, unless it has been rolled back since."""

        def change(folder: Folder) -> None:
            if Ledger(folder).head.states.get(version) is State.REJECTED:
                return
            merged = _memory(folder)
            merged.merge(memory)
            folder.put(MEMORY, (memory if replace else merged).to_plain())

        self._update(id_, change)

    def health(self, id_: WrapperId) -> list[Health]:
        """The last crawls, the oldest first."""
        return self._read(id_, _crawls)

    def save_health(self, id_: WrapperId, health: Health) -> None:
        """Add a crawl, or replace what was saved of it before."""

        def change(folder: Folder) -> None:
            crawls = {crawl.crawl: crawl for crawl in _crawls(folder)}
            crawls[health.crawl] = structs.replace(health, saved=now())
            kept: list[Health] = []
            room = MAX_WITHHELD_URLS
            for crawl in sorted(crawls.values(), key=lambda crawl: crawl.time)[::-1][:MAX_CRAWLS]:
                kept.append(structs.replace(crawl, withheld_urls=crawl.withheld_urls[:room]))
                room -= len(kept[-1].withheld_urls)
            folder.put(_HEALTH, kept[::-1])

        self._update(id_, change)

    def guard_state(self, id_: WrapperId) -> dict[str, Any]:
        return self._read(id_, _guard_state)

    def save_guard_state(self, id_: WrapperId, state: Mapping[str, Any]) -> None:
        def change(folder: Folder) -> None:
            _guard_state(folder)  # raises rather than let a damaged one be overwritten
            folder.put(_GUARD, dict(state))

        self._update(id_, change)

    def acquire_lease(self, id_: WrapperId, holder: str, seconds: float) -> bool:
        """Take or renew the sole right to learn or repair; false while another holds it."""
        clock = self._backend.clock()

        def change(folder: Folder) -> bool:
            lease = folder.get(_LEASE, _Lease)
            if lease and lease.holder != holder and lease.expires > clock:
                return False
            folder.put(_LEASE, _Lease(holder, clock + seconds))
            return True

        return self._update(id_, change)

    def release_lease(self, id_: WrapperId, holder: str) -> None:
        def change(folder: Folder) -> None:
            lease = folder.get(_LEASE, _Lease)
            if lease and lease.holder == holder:
                folder.remove(_LEASE)

        self._update(id_, change)

    def _read(self, id_: WrapperId, look: Callable[[Folder], T]) -> T:
        def checked(folder: Folder) -> T:
            with self._refusing_unreadable(id_):
                return look(folder)

        return self._backend.read(_folder_name(id_), lambda reader: checked(Folder(reader, {})))

    def _update(self, id_: WrapperId, change: Callable[[Folder], T]) -> T:
        def checked(folder: Folder) -> T:
            with self._refusing_unreadable(id_):
                Ledger(folder)  # nothing is written beside a damaged or newer head
                return change(folder)

        return self._backend.update(
            _folder_name(id_), lambda reader, writes: checked(Folder(reader, writes))
        )

    @contextmanager
    def _refusing_unreadable(self, id_: WrapperId) -> Iterator[None]:
        try:
            yield
        except FormatError as error:
            raise StoreError(
                f"{id_} in the store {self.location} cannot be read, and is left as it is: {error}",
                domain=id_.domain,
            ) from error


def _folder_name(id_: WrapperId) -> str:
    return "/".join(quote(part, safe=":") for part in structs.astuple(id_))


def _memory(folder: Folder) -> Memory:
    plain = folder.get(MEMORY, dict[str, Any])
    return Memory() if plain is None else Memory.from_plain(plain)


def _crawls(folder: Folder) -> list[Health]:
    return folder.get(_HEALTH, list[Health]) or []


def _guard_state(folder: Folder) -> dict[str, Any]:
    return folder.get(_GUARD, dict[str, Any]) or {}
