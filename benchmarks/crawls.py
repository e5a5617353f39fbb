"""What the plugin costs a crawl, as ratios of processor time and of memory within one run.

Run it from the top of the repository: python -m benchmarks.crawls
"""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Thread
from typing import NamedTuple

from benchmarks.busy_shop import BusyShop, checksum
from example_project.shop.catalogue import catalogue
from example_project.shop.server import ShopServer

LONG_CRAWL = 10  # times the pages


class Figures(NamedTuple):
    seconds: float
    megabytes: float
    repairs: int


class Row(NamedTuple):
    measure: str
    value: float
    target: str

    def __str__(self) -> str:
        return f"{self.measure:58}{self.value:7.2f}   target {self.target}"


@dataclass
class Bench:
    shop: BusyShop
    url: str
    folder: Path

    def crawl(self, kind: str, pages: int, design: str = "classic") -> Figures:
        """Crawl with a copy of the store that the first crawl of this kind has left."""
        learned, store = self.folder / kind, self.folder / f"{kind}-copy"
        learned.mkdir(exist_ok=True)
        shutil.copytree(learned, store)
        self.shop.design = design
        command = [sys.executable, "-m", "benchmarks.crawl_worker", kind, self.url, str(pages)]
        figures = json.loads(
            subprocess.check_output([*command, store], cwd=Path(__file__).parents[1])
        )
        if figures.pop("checksum") != sum(checksum(b.record) for b in self.shop.books[:pages]):
            sys.exit(f"The {kind} crawl of the {design} shop gave wrong items.")
        if not any(learned.iterdir()):
            shutil.copytree(store, learned, dirs_exist_ok=True)
        shutil.rmtree(store)
        return Figures(**figures)

    def time_rows(self, pages: int, runs: int) -> Iterator[Row]:
        throughputs, repairs = [], []
        for _ in range(runs):  # in turns, so that a change in the machine's load hits all alike
            plain, healthy = self.crawl("plain", pages), self.crawl("seeded", pages)
            repairing = self.crawl("seeded", pages, "modern")
            assert (healthy.repairs, repairing.repairs) == (0, 1)
            throughputs.append(plain.seconds / healthy.seconds)
            repairs.append(repairing.seconds / healthy.seconds)
        yield Row("Throughput of a seeded crawl / hand-written", median(throughputs), ">= 0.9")
        yield Row("Time of the repairing crawl / a healthy one", median(repairs), "<= 1.25")

    def memory_rows(self, pages: int) -> Iterator[Row]:
        many = LONG_CRAWL * pages
        short, long = (self.crawl("seeded", size).megabytes for size in (pages, many))
        yield Row(f"Peak memory over {many:,} pages / over {pages:,}", long / short, "<= 1.1")
        extra = long - self.crawl("plain", many).megabytes
        yield Row(f"Peak memory over {many:,} pages, MB above hand-written", extra, "<= 60")


@contextmanager
def bench_of(pages: int) -> Iterator[Bench]:
    shop = BusyShop(catalogue(pages))
    with ShopServer(shop) as server, TemporaryDirectory() as folder:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield Bench(shop, server.url, Path(folder))
        finally:
            server.shutdown()


def rows(pages: int = 2_000, runs: int = 3, *, memory: bool = True) -> Iterator[Row]:
    with bench_of(LONG_CRAWL * pages) as bench:
        bench.crawl("seeded", min(pages, 100))
        yield from bench.time_rows(pages, runs)
        if memory:
            yield from bench.memory_rows(pages)


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pages", type=int, default=2_000, help="of one crawl (default: 2000)")
    parser.add_argument("--runs", type=int, default=3, help="of each timed crawl (default: 3)")
    parser.add_argument("--no-memory", action="store_true", help="leave out the long crawls")
    options = parser.parse_args()
    for row in rows(options.pages, options.runs, memory=not options.no_memory):
        print(row, flush=True)


if __name__ == "__main__":
    main()
