"""What ten times the page size, records, seeds or remembered records cost in time and memory.

Memory is the peak that Python allocates during the job, so without libxml2's trees.

Run it from the top of the repository: python -m benchmarks.scaling
"""

from __future__ import annotations

import gc
import tracemalloc
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from dataclasses import replace
from random import Random

from benchmarks.cases import Case, Source
from benchmarks.crawls import Row
from benchmarks.measuring import print_rows, seconds
from benchmarks.sites.designs import draw_design
from scrapy_robustwrap import Page
from scrapy_robustwrap.healing import Memory, judge, repair
from scrapy_robustwrap.healing.memory import MOST_RECORDS

FACTOR = 10
TARGET = "<= 12"

Jobs = dict[str, Callable[[], object]]


def _healing(case: Case, memory: Memory) -> Jobs:
    """Verdicts on the case's first pages, and their repair after a redesign."""
    new = draw_design(Random(0), "grid" if case.design.many else "blocks")
    old = case.design
    redesigned = case.rendered(replace(old, template=new.template, classes=new.classes, seed=0))

    def parsed(sources: list[Source]) -> list[Page]:
        return [Page(*source) for source in sources[:4]]

    def mend() -> None:
        assert repair(case.wrapper, memory.copy(), parsed(redesigned)).wrapper

    return {
        "verdicts": lambda: [judge(case.wrapper, memory, page) for page in parsed(case.sources)],
        "repair": mend,
    }


def _remembered(case: Case) -> Memory:
    """As a later crawl finds it in the store."""
    memory = Memory()
    for source in case.sources:
        one_crawl = Memory()
        one_crawl.observe(judge(case.wrapper, one_crawl, Page(*source)))
        memory.merge(one_crawl)
    return memory


def _every_job(case: Case) -> Jobs:
    return {"induce()": case.learn, "extract()": case.extract} | _healing(case, _remembered(case))


def page_size(size: int) -> Jobs:
    return _every_job(Case("fact table", bulk=size))


def records(size: int) -> Jobs:
    return _every_job(Case("cards", bulk=1, records=size))


def seeds(size: int, most: int) -> Jobs:
    listed = Case("table", records=most, pages=1, seeds=size)
    return {"one list": listed.learn, "a page each": Case("blocks", pages=size, seeds=size).learn}


def remembered_records(size: int) -> Jobs:
    case = Case("definitions", pages=size)
    memory = _remembered(case)
    assert len(memory) == size
    saving = {"save and load": lambda: Memory.from_plain(memory.to_plain())}
    return _healing(case, memory) | saving


def _peak(job: Callable[[], object]) -> int:
    gc.collect()  # also empties the free lists, whose reuse is not traced
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def rows(size: int = 40, runs: int = 3, *, each: bool = False) -> Iterator[Row]:
    """``size`` is the smaller count of records, seeds and units of a page's bulk."""
    dimensions = {
        "page size": page_size,
        "records": records,
        "seeds": lambda count: seeds(count, FACTOR * size),
        "remembered records": lambda count: remembered_records(min(count, MOST_RECORDS)),
    }
    for dimension, jobs_of in dimensions.items():
        small, large = jobs_of(size), jobs_of(FACTOR * size)
        times = {job: seconds(large[job], runs) / seconds(small[job], runs) for job in small}
        peaks = {job: _peak(large[job]) / _peak(small[job]) for job in small}
        for measure, ratios in ("time", times), ("memory", peaks):
            for job in ratios if each else [max(ratios, key=ratios.get)]:
                which = job if each else f"worst: {job}"
                yield Row(f"Ten times the {dimension}, {measure} ({which})", ratios[job], TARGET)


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=40, help="the smaller one (default: 40)")
    parser.add_argument("--runs", type=int, default=3, help="the fastest counts (default: 3)")
    options = parser.parse_args()
    print_rows(rows(options.size, options.runs, each=True))


if __name__ == "__main__":
    main()
