"""Find the separator, the header and the rows of a CSV file."""

from __future__ import annotations

import ast
import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from scrapy_robustwrap.errors import SeedError
from scrapy_robustwrap.seeds.rows import Row

_SEPARATORS = ",;\t|"
_EXCEL_SEPARATOR = re.compile(r'"?sep=(.)"?(?=\n)').match
_MOST_TITLE_ROWS = 20
_COULD_BE_NAME = re.compile(r"#|(?!https?:|/|[\d\W]+\Z)[^,;\t|\n]{0,79}[^,;\t|\n:]").fullmatch
_IS_IDENTIFIER = re.compile(r"[a-z_][a-z0-9_]*(:[a-z]+)*").fullmatch


class _Line(NamedTuple):
    number: int
    cells: list[str]
    before_blank: bool = False

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def could_be_header(self) -> bool:
        return all(map(_COULD_BE_NAME, self.filled))

    @property
    def is_identifiers(self) -> bool:
        return all(map(_IS_IDENTIFIER, self.filled))


def table_rows(text: str, name: str) -> Iterator[Row]:
    """The rows below the header."""
    separators = _SEPARATORS
    if declared := _EXCEL_SEPARATOR(text):
        separators, text = declared[1], text[declared.end() :]
    try:
        tables = {separator: _without_titles(_lines(text, separator)) for separator in separators}
        separator = max(tables, key=lambda separator: _fit(tables[separator]))
    except csv.Error as error:
        raise SeedError(f"{name}: not readable as CSV: {error}") from error
    if not tables[separator]:
        return
    header, *lines = tables[separator]
    _check_header(header, lines, name)
    _check_quotes(text, separator, name)
    for line in lines:
        if line.cells != header.cells:  # `scrapy crawl -o` writes the header again as it appends.
            yield _row(header, line, separator, f"{name}, line {line.number}")


def _lines(text: str, separator: str) -> list[_Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    lines: list[_Line] = []
    number = 1
    for cells in reader:
        line = _Line(number, [cell.strip() for cell in cells])
        number = reader.line_num + 1
        if line.filled and not line.filled[0].startswith("```"):
            lines.append(line)
        elif lines:
            lines[-1] = lines[-1]._replace(before_blank=True)
    return lines


def _without_titles(lines: list[_Line]) -> list[_Line]:
    for index, line in enumerate(lines[:_MOST_TITLE_ROWS]):
        if not _is_title(line, lines[index + 1 :]):
            return lines[index:]
    return lines


def _is_title(line: _Line, below: list[_Line]) -> bool:
    width = len(line.filled)
    if len(below) < 2:
        return False
    if line.cells[0].startswith("# "):
        return True
    if line.is_identifiers and not below[0].is_identifiers:
        return False
    # A header and a row must both be wider: one wide row is a value with a stray separator.
    wider = [other for other in below if len(other.cells) > width]
    if len(wider) >= 2 and any(len(other.filled) > width for other in wider):
        return width == 1 or line.before_blank or not line.could_be_header
    header = next((other for other in below if other.could_be_header), line)
    set_apart = line.before_blank and not header.before_blank
    return set_apart and header.is_identifiers and not line.is_identifiers


def _fit(table: list[_Line]) -> tuple[bool, bool, int, int]:
    """How much the lines look like a table, for choosing the separator."""
    if not table:
        return False, False, 0, 0
    header, width = table[0], len(table[0].filled)
    regular = sum(len(line.cells) == len(header.cells) for line in table)
    return header.could_be_header, width > 1, regular if width > 1 else 0, width


def _check_header(header: _Line, lines: list[_Line], name: str) -> None:
    where = f"{name}, line {header.number}"
    if not header.could_be_header:
        cell = next(cell for cell in header.filled if not _COULD_BE_NAME(cell))
        raise SeedError(
            f"{where}: {cell!r} is no field name. Begin the file with a row of field names, "
            "such as title,price."
        )
    if lines and lines[0].is_identifiers and all(" " in cell for cell in header.filled):
        raise SeedError(
            f"{where}: {header.filled[0]!r} could be a field name, or a title above the header. "
            "Remove the title, or write field names without spaces."
        )


def _check_quotes(text: str, separator: str, name: str) -> None:
    """A quote that is never closed would silently swallow the rows after it."""
    # Read strictly, spaces after a closing quote would be a fault too.
    tidy = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', text, flags=re.MULTILINE)
    reader = csv.reader(io.StringIO(tidy), delimiter=separator, skipinitialspace=True, strict=True)
    last_good = 0
    try:
        for _ in reader:
            last_good = reader.line_num
    except csv.Error as error:
        raise SeedError(
            f"{name}, line {last_good + 1}: a quotation mark is not closed where its value ends. "
            'Put the whole value in quotes, and write a quote inside it as "".'
        ) from error


def _row(header: _Line, line: _Line, separator: str, where: str) -> Row:
    for column, cell in enumerate(line.cells):
        if cell and not any(header.cells[column : column + 1]):
            raise SeedError(
                f"{where}: {cell!r} is in column {column + 1}, which has no name in line "
                f"{header.number}. Name the column, or quote a value that has {separator!r} in it."
            )
    cells = zip(header.cells, line.cells, strict=False)
    return Row(where, [(name, _cell_value(cell)) for name, cell in cells if name])


def _cell_value(cell: str) -> str | list[str]:
    """pandas writes every list as Python prints it, and Scrapy a list of numbers."""
    if not re.fullmatch(r"""\[(['"].*['"]|[-\d.]+(, [-\d.]+)+)?\]""", cell):
        return cell
    try:
        return [str(value) for value in ast.literal_eval(cell)]
    except (SyntaxError, ValueError, TypeError):
        return cell
