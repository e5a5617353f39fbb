"""Processor time, which a busy machine disturbs least, and rows printed beside their targets."""

from __future__ import annotations

import gc
import operator
import time
from collections.abc import Callable, Iterable

from benchmarks.crawls import Row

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


def print_rows(rows: Iterable[Row]) -> None:
    for row in rows:
        remark = ""
        if row.target:
            sign, limit = row.target.split()
            is_met = _COMPARISONS[sign](row.value, float(limit))
            remark = f"   target {row.target}{'' if is_met else '   MISSED'}"
        print(f"{row.measure:66}{row.value:8.2f}{remark}", flush=True)
