"""The benchmarks still run. Their figures mean nothing at these sizes."""

from pkgutil import resolve_name

from benchmarks import detection, library, noise, scaling
from benchmarks.__main__ import TABLES
from benchmarks.measuring import print_rows


def test_the_benchmarks_run(capsys):
    noise.main(["--samples", "1", "--first", "3"])
    detection.main(["--sites", "1", "--first", "7"])
    print_rows(library.rows(["blocks"], runs=1))
    print_rows(scaling.rows(size=1, runs=1))
    printed = capsys.readouterr().out
    for title in "N4 same query", "Recall", "extract() / bare parse", "Ten times the seeds":
        assert title in printed
    for function, options in TABLES.items():  # generators: this checks only names and options
        resolve_name(f"benchmarks.{function}")(**options).close()
