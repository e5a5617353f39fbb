"""Every speed target in one table, as ratios of processor time and of memory within one run.

Run it from the top of the repository: python -m benchmarks
"""

from __future__ import annotations

from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks.measuring import cached_bytecode, print_table

# Each table, with its options in a quick run.
TABLES = {
    "library:rows": {"runs": 1},
    "crawls:rows": {"pages": 200, "runs": 1},
    "guarding:rows": {"pages": 200, "runs": 1},
    "scaling:rows": {"size": 8, "runs": 2},
    "commands:version_rows": {"runs": 7},
}


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__.splitlines()[0])
    parser.add_argument(
        "--quick",
        action="store_true",
        help="small inputs and few runs: rough figures, on which fixed costs weigh more",
    )
    is_quick = parser.parse_args().quick
    # A process for each table: on Linux, a crawl's peak memory is never below its parent's.
    with (
        cached_bytecode(),
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        for function, options in TABLES.items():
            pool.submit(print_table, function, options if is_quick else {}).result()


if __name__ == "__main__":
    main()
