"""What guarding costs a hand-written spider, as ratios of processor time within one run.

Run it from the top of the repository: python -m benchmarks.guarding
"""

from __future__ import annotations

import os
import shutil
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import median

from benchmarks.crawls import Row, bench_of


@contextmanager
def _on_one_core() -> Iterator[None]:
    """Cores differ in speed from moment to moment, so the crawls take turns on one (on Linux)."""
    if sys.platform != "linux":
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def rows(pages: int = 2_000, runs: int = 3) -> Iterator[Row]:
    firsts, laters = [], []
    with _on_one_core(), bench_of(pages) as bench, ThreadPoolExecutor() as threads:
        bench.crawl("later", pages)
        for _ in range(runs):
            # Side by side, so that a change in the machine's load hits all alike.
            plain, first, later = threads.map(bench.crawl, ("plain", "first", "later"), [pages] * 3)
            shutil.rmtree(bench.folder / "first")
            firsts.append(plain.seconds / first.seconds)
            laters.append(plain.seconds / later.seconds)
        bench.crawl("later", pages, "modern")  # fails unless every item is filled in right
    yield Row("Throughput of a first guarded crawl / unguarded", median(firsts), ">= 0.75")
    yield Row("Throughput of a later guarded crawl / unguarded", median(laters), ">= 0.9")


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pages", type=int, default=2_000, help="of one crawl (default: 2000)")
    parser.add_argument("--runs", type=int, default=3, help="of each crawl (default: 3)")
    options = parser.parse_args()
    for row in rows(options.pages, options.runs):
        print(row, flush=True)


if __name__ == "__main__":
    main()
