"""``induce()`` and ``extract()`` as multiples of the time that parsel takes to parse the pages.

Both include their own parse. Every list and detail template is timed in a small and a large size.

Run it from the top of the repository: python -m benchmarks.library
"""

from __future__ import annotations

from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from statistics import geometric_mean

from parsel import Selector

from benchmarks.cases import Case
from benchmarks.crawls import Row
from benchmarks.measuring import NO_TARGET, print_rows, seconds
from benchmarks.sites import DETAILS, LISTS

SIZES = {"small": {"bulk": 8, "records": 12}, "large": {"bulk": 100, "records": 100}}
# The target of the geometric mean, and of the worst case.
TARGETS = {"induce(), 1 page": (50, 300), "induce(), 4 pages": (50, 300), "extract()": (1.5, 5)}


def ratios(case: Case, runs: int) -> dict[str, float]:
    def parse(pages: int) -> float:
        return seconds(lambda: [Selector(html) for html, _ in case.sources[:pages]], 2 * runs)

    case.extract()  # compiles the queries
    found = (
        seconds(lambda: case.learn(1), runs) / parse(1),
        seconds(lambda: case.learn(4), runs) / parse(4),
        seconds(case.extract, 2 * runs) / parse(case.pages),
    )
    return dict(zip(TARGETS, found, strict=True))


def rows(
    templates: Sequence[str] = LISTS + DETAILS, runs: int = 3, *, each: bool = False
) -> Iterator[Row]:
    results = []
    for size, options in SIZES.items():
        for template in templates:
            case = Case(template, seeds=2 if template in LISTS else 1, **options)
            results.append(ratios(case, runs))
            title = f"{size} {template}, {len(case.sources[0][0]) // 1000} KB"
            if each:
                yield from (Row(f"{title}: {job}", r, NO_TARGET) for job, r in results[-1].items())
    for job, (mean, worst) in TARGETS.items():
        column = [result[job] for result in results]
        yield Row(f"{job} / bare parse, geometric mean", geometric_mean(column), f"<= {mean}")
        yield Row(f"{job} / bare parse, worst case", max(column), f"<= {worst}")


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=3, help="the fastest counts (default: 3)")
    print_rows(rows(runs=parser.parse_args().runs, each=True))


if __name__ == "__main__":
    main()
