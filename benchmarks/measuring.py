"""Processor time, which a busy machine disturbs least, and rows printed beside their targets."""

from __future__ import annotations

import gc
import operator
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.crawls import Row

NO_TARGET = "none"
_COMPARISONS = {"<=": operator.le, ">=": operator.ge}


def seconds(job: Callable[[], object], runs: int) -> float:
    """The fastest of some runs."""
    times = []
    gc.collect()
    for _ in range(runs):
        started = time.process_time()
        job()
        times.append(time.process_time() - started)
    return min(times)


@contextmanager
def cached_bytecode() -> Iterator[None]:
    """Let child processes compile each module once. Compiling Scrapy would drown our own cost."""
    with (
        TemporaryDirectory() as cache,
        patch.dict(os.environ, PYTHONPYCACHEPREFIX=cache, PYTHONDONTWRITEBYTECODE=""),
    ):
        yield


def print_rows(rows: Iterable[Row]) -> None:
    for row in rows:
        remark = ""
        if row.target != NO_TARGET:
            sign, limit = row.target.split()
            is_met = _COMPARISONS[sign](row.value, float(limit))
            remark = f"   target {row.target}{'' if is_met else '   MISSED'}"
        print(f"{row.measure:66}{row.value:8.2f}{remark}", flush=True)


def print_table(function: str, options: dict[str, int]) -> None:
    """Print the rows of ``module:function``, importing it only now."""
    print_rows(resolve_name(f"benchmarks.{function}")(**options))
