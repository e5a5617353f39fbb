"""Every speed target in one table, as ratios of processor time and of memory within one run.

Run it from the top of the repository: python -m benchmarks
"""

from __future__ import annotations

from argparse import ArgumentParser
from itertools import chain

from benchmarks import commands, crawls, library, scaling
from benchmarks.measuring import print_rows


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__.splitlines()[0])
    parser.add_argument(
        "--quick",
        action="store_true",
        help="small inputs and few runs: rough figures, on which fixed costs weigh more",
    )
    if parser.parse_args().quick:
        tables = (
            library.rows(runs=1),
            crawls.rows(pages=200, runs=1),
            scaling.rows(size=8, runs=2),
            commands.version_rows(runs=5),
        )
    else:
        tables = library.rows(), crawls.rows(), scaling.rows(), commands.version_rows()
    print_rows(chain(*tables))


if __name__ == "__main__":
    main()
