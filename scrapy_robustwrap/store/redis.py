"""The store in Redis: one hash a folder, and one set that lists a project's folders."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import cast
from urllib.parse import quote, urlsplit

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.client import Pipeline
from redis.retry import Retry

from scrapy_robustwrap.errors import StoreError
from scrapy_robustwrap.store.backend import Reader, T, Writes

_TIMEOUT_SECONDS = 3
_BAD_URL = (
    "ROBUSTWRAP_STORE is not a valid Redis URL. Write redis://:password@host:6379/0, "
    "with any of / ? # @ in the password percent-encoded"
)


class RedisBackend:
    """It connects at first use, and again after Redis has been away."""

    def __init__(self, url: str, project: str) -> None:
        try:
            parts = urlsplit(url)
            self._client = Redis.from_url(
                url,
                socket_timeout=_TIMEOUT_SECONDS,
                socket_connect_timeout=_TIMEOUT_SECONDS,
                # Once, to replace a connection that a restart has closed.
                retry=Retry(NoBackoff(), 1),
            )
        except ValueError:
            raise StoreError(_BAD_URL) from None  # the cause may quote the password
        if "@" in parts.path + parts.query + parts.fragment:
            raise StoreError(_BAD_URL)  # a piece of the password was taken for the host
        self.location = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        self._index = f"robustwrap:{quote(project, safe='')}"

    def folders(self) -> list[str]:
        with self._translating_errors():
            members = cast("set[bytes]", self._client.smembers(self._index))
        return [member.decode(errors="replace") for member in members]

    def read(self, folder: str, look: Callable[[Reader], T]) -> T:
        return self.update(folder, lambda reader, writes: look(reader))

    def update(self, folder: str, change: Callable[[Reader, Writes], T]) -> T:
        key = self._key(folder)

        def attempt(pipeline: Pipeline) -> T:
            writes: Writes = {}
            try:
                result = change(lambda name: cast("bytes | None", pipeline.hget(key, name)), writes)
            except StoreError:
                pipeline.execute()  # tries again if it only saw another worker's change half done
                raise
            pipeline.multi()
            for name, body in writes.items():
                if body is None:
                    pipeline.hdel(key, name)
                else:
                    pipeline.hset(key, mapping={name: body})
            if any(writes.values()):
                pipeline.sadd(self._index, folder)
            return result

        with self._translating_errors():
            # redis-py's annotations do not allow for value_from_callable.
            return self._client.transaction(attempt, key, value_from_callable=True)  # type: ignore[arg-type,return-value]

    def delete(self, folder: str) -> None:
        with self._translating_errors():
            pipeline = self._client.pipeline()
            pipeline.delete(self._key(folder))
            pipeline.srem(self._index, folder)
            pipeline.execute()

    def clock(self) -> float:
        with self._translating_errors():
            seconds, microseconds = self._client.time()
        return seconds + microseconds / 1e6

    def close(self) -> None:
        self._client.close()

    def _key(self, folder: str) -> str:
        return f"{self._index}:{folder}"

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        # redis-py meets an unknown option of the URL only when it connects, with a TypeError.
        except (RedisError, TypeError) as error:
            message = str(error)
            # A server that does not know a command repeats its arguments.
            if password := self._client.get_connection_kwargs().get("password"):
                message = message.replace(password, "***")
            raise StoreError(f"The store {self.location} cannot be used: {message}") from None
