"""The store in one SQLite file."""

from __future__ import annotations

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from scrapy_robustwrap.errors import StoreError
from scrapy_robustwrap.store.backend import Reader, T, Writes

IN_MEMORY = ":memory:"

_APPLICATION_ID = int.from_bytes(b"rbwr")
_LOCK_WAIT_SECONDS = 10
_SCHEMA = """
    CREATE TABLE documents (
        folder TEXT NOT NULL, name TEXT NOT NULL, body BLOB NOT NULL, PRIMARY KEY (folder, name)
    )
"""


class SqliteBackend:
    """Nothing is created before the first write.

    It keeps SQLite's rollback journal: unlike a write-ahead log, that leaves a single file
    to copy, and can be read from a full disk or a read-only volume.
    """

    def __init__(self, location: str) -> None:
        self.location = location
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._found_intact = False

    def folders(self) -> list[str]:
        with self._reading() as connection:
            if connection is None:
                return []
            return [row[0] for row in connection.execute("SELECT DISTINCT folder FROM documents")]

    def read(self, folder: str, look: Callable[[Reader], T]) -> T:
        with self._reading() as connection:
            return look(partial(_document, connection, folder) if connection else lambda name: None)

    def update(self, folder: str, change: Callable[[Reader, Writes], T]) -> T:
        with self._writing() as connection:
            writes: Writes = {}
            result = change(partial(_document, connection, folder), writes)
            for name, body in writes.items():
                if body is None:
                    connection.execute(
                        "DELETE FROM documents WHERE folder = ? AND name = ?", (folder, name)
                    )
                else:
                    connection.execute(
                        "REPLACE INTO documents VALUES (?, ?, ?)", (folder, name, body)
                    )
            return result

    def delete(self, folder: str) -> None:
        with self._writing() as connection:
            connection.execute("DELETE FROM documents WHERE folder = ?", (folder,))

    def clock(self) -> float:
        return time.time()

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection | None]:
        """A transaction, or ``None`` while nothing has been stored."""
        with self._exclusively():
            if self._connection is None and not Path(self.location).exists():
                yield None
                return
            with self._connect() as connection:
                connection.execute("BEGIN")
                yield connection if self._has_schema(connection) else None

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._exclusively(), self._connect() as connection:
            self._refuse_damage(connection)
            connection.execute("BEGIN IMMEDIATE")
            if not self._has_schema(connection):
                connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                connection.execute(_SCHEMA)
            yield connection

    @contextmanager
    def _exclusively(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            raise StoreError(f"The store {self.location} cannot be used: {error}") from error

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            Path(self.location).parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                self.location,
                timeout=_LOCK_WAIT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
        return self._connection

    def _has_schema(self, connection: sqlite3.Connection) -> bool:
        if connection.execute("PRAGMA application_id").fetchone()[0] == _APPLICATION_ID:
            return True
        if connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise StoreError(f"{self.location} is another program's database, and is left alone")
        return False

    def _refuse_damage(self, connection: sqlite3.Connection) -> None:
        # SQLite would write on into a damaged file for as long as it met only sound pages.
        if not self._found_intact:
            (finding,) = connection.execute("PRAGMA quick_check(1)").fetchone()
            if finding != "ok":
                raise StoreError(
                    f"The store {self.location} is damaged, and is left as it is: "
                    + " ".join(finding.split())
                )
            self._found_intact = True


def _document(connection: sqlite3.Connection, folder: str, name: str) -> bytes | None:
    row = connection.execute(
        "SELECT CAST(body AS BLOB) FROM documents WHERE folder = ? AND name = ?", (folder, name)
    ).fetchone()
    return row[0] if row else None
