"""From the value of ``ROBUSTWRAP_STORE`` to a store."""

from __future__ import annotations

import os
from pathlib import Path

from scrapy_robustwrap.errors import StoreError
from scrapy_robustwrap.store.backend import Backend
from scrapy_robustwrap.store.sqlite import IN_MEMORY, SqliteBackend
from scrapy_robustwrap.store.store import Store

FILE_NAME = "wrappers.sqlite3"


def open_store(location: str | Path, project: str) -> Store:
    """Return the store in a file or directory, at a Redis URL, or in ``":memory:"``.

    This only checks how the location is written; the store is reached at each use.
    ``project`` keeps apart the projects that share a Redis.
    """
    return Store(_backend_at(str(location), project))


def _backend_at(location: str, project: str) -> Backend:
    if location == IN_MEMORY:
        return SqliteBackend(location)
    if location.startswith(("redis://", "rediss://", "unix://")):
        try:
            from scrapy_robustwrap.store.redis import RedisBackend
        except ModuleNotFoundError as error:
            raise StoreError(
                "A Redis store needs the redis extra: pip install 'scrapy-robustwrap[redis]'"
            ) from error
        return RedisBackend(location, project)
    if "://" in location:
        raise StoreError(
            "ROBUSTWRAP_STORE must be a path, or a URL that starts with "
            "redis://, rediss:// or unix://"
        )
    path = Path(location).expanduser().absolute()
    if location.endswith("/") or os.path.isdir(path):  # noqa: PTH112 (never raises)
        path /= FILE_NAME
    return SqliteBackend(str(path))
