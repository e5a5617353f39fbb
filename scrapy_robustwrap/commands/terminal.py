"""What the commands print. Text from pages is never taken for markup or escape codes."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import TextIOWrapper

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn
from rich.table import Column, Table
from rich.text import Text

# Controls other than the line feed, marks that reorder or split a line, and lone surrogates.
_UNPRINTABLE = re.compile("[\0-\t\v-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_UNLIMITED_WIDTH = 100_000


def printable(text: str) -> str:
    """Return the text with its control characters spelled out, as in ``\\x1b``."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def styled(text: object, style: str) -> Text:
    """A table cell in a Rich style, such as ``"bold red"``."""
    return Text(printable(str(text)).replace("\n", "\\n"), style)


def say(text: str = "", style: str = "") -> None:
    """Print to standard output, unwrapped, so that a query can be copied whole."""
    _console().print(Text(printable(text), style), soft_wrap=True)


def complain(text: str) -> None:
    _console(stderr=True).print(Text(printable(text), "red"), soft_wrap=True)


def print_json(data: object) -> None:
    """Print JSON in ASCII, which no terminal or locale can misread."""
    print(json.dumps(data, indent=2, default=str))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table that folds to fit a terminal, and has one line a row in a pipe."""
    columns = [Column(styled(header, ""), overflow="fold") for header in headers]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(_cell, row))
    console = _console()
    with console.capture() as padded:
        console.print(table)
    console.out("\n".join(map(str.rstrip, padded.get().splitlines())), highlight=False)


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Show a bar while standard error is a terminal. Yields the function that counts a step."""
    console = _console(stderr=True)
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
    )
    with Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(printable(description), total=total)
        yield lambda: bar.advance(task)


def _cell(value: object) -> Text:
    return value if isinstance(value, Text) else styled("" if value is None else value, "")


def _console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, TextIOWrapper):  # a pipe's encoding may lack a page's characters
        stream.reconfigure(errors="backslashreplace")
    return Console(stderr=stderr, width=None if stream.isatty() else _UNLIMITED_WIDTH)
