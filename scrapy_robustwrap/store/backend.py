"""The little that a database must do for the store."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol, TypeVar

T = TypeVar("T")

Reader = Callable[[str], bytes | None]
# Documents to write, by name. None deletes one.
Writes = dict[str, bytes | None]


class Backend(Protocol):
    """Named documents in named folders. It is thread-safe, and raises only ``StoreError``."""

    location: str  # without credentials, so fit for a log

    def folders(self) -> list[str]: ...

    def read(self, folder: str, look: Callable[[Reader], T]) -> T:
        """Call ``look`` on one consistent state of the folder. It may be called again."""

    def update(self, folder: str, change: Callable[[Reader, Writes], T]) -> T:
        """Like ``read``, and store all that ``change`` puts in its writes, or nothing."""

    def delete(self, folder: str) -> None: ...

    def clock(self) -> float:
        """Seconds on a clock that all users of this database share."""

    def close(self) -> None: ...
