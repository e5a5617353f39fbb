"""Finding a row's cell by the header of its column, across row and column spans."""

from __future__ import annotations

from typing import Any

from lxml import etree

from scrapy_robustwrap.page.source import text_of

_WIDEST = 200
_HEADER_ROWS = 3
_ROWS: Any = etree.XPath("tr | */tr")
_SPANNING_ROWS: Any = etree.XPath("(tr | */tr)[*/@colspan or */@rowspan]")


def _span(cell: Any, name: str) -> int:
    text = cell.get(name, "").strip()
    return max(int(text), 1) if text.isascii() and text.isdigit() and len(text) < 6 else 1


def _lay_out(cells: list[Any], carried: dict[int, tuple[Any, int]]) -> list[Any]:
    """A row's cells by column. ``carried`` are those that reach down from the rows above."""
    places: dict[int, Any] = {}
    for column, (cell, rows_left) in list(carried.items()):
        places[column] = cell
        carried[column] = cell, rows_left - 1
        if rows_left == 1:
            del carried[column]
    column = 0
    for cell in cells:
        while column in places:
            column += 1
        height = _span(cell, "rowspan")
        for place in range(column, min(column + _span(cell, "colspan"), _WIDEST)):
            places[place] = cell
            if height > 1:
                carried[place] = cell, height - 1
    return [places.get(place) for place in range(max(places, default=-1) + 1)]


class Table:
    """The cells of a table by row and column. A cell stands in every place that it spans."""

    def __init__(self, table: Any) -> None:
        self.rows: dict[Any, list[Any]] = {}
        self.columns: dict[str, int] = {}
        spanning = set(_SPANNING_ROWS(table))
        carried: dict[int, tuple[Any, int]] = {}
        heads: list[list[Any]] = []
        for number, row in enumerate(_ROWS(table)):
            cells = list(row.iterchildren("td", "th"))
            self.rows[row] = _lay_out(cells, carried) if carried or row in spanning else cells
            is_first = number == 0 and row.getparent().tag == "thead"
            if len(cells) > 1 and (is_first or cells[-1].tag == cells[0].tag == "th"):
                head = self.rows.pop(row)  # a header is no record, also where it is repeated
                heads += [head] * (number < _HEADER_ROWS)
        self._name_columns(heads)

    def _name_columns(self, heads: list[list[Any]]) -> None:
        repeats: dict[str, int] = {}
        for column in range(max(map(len, heads), default=0)):
            cells = dict.fromkeys(head[column] for head in heads if column < len(head))
            if name := " / ".join(filter(None, [text_of(c) for c in cells if c is not None])):
                count = repeats[name] = repeats.get(name, 0) + 1
                self.columns[f"{name} #{count}" if count > 1 else name] = column

    def cell(self, row: Any, header: str) -> Any:
        """The row's cell under the header, or ``None``."""
        cells, column = self.rows.get(row, ()), self.columns.get(header)
        if column is None or column >= len(cells):
            return None
        # A cell that began in an earlier column belongs to that one; one that spans all, to none.
        return None if cells[column - 1] is cells[column] else cells[column]

    def header(self, row: Any, cell: Any) -> str:
        return next((name for name in self.columns if self.cell(row, name) is cell), "")


class Tables:
    """The tables of one page, each laid out when it is first needed."""

    def __init__(self) -> None:
        self._by_row: dict[Any, Table | None] = {}

    def around(self, row: Any) -> Table | None:
        if row not in self._by_row:
            element = next(row.iterancestors("table"), None) if row.tag == "tr" else None
            table = self._by_row[row] = None if element is None else Table(element)
            self._by_row |= dict.fromkeys(_ROWS(element) if table else (), table)
        return self._by_row[row]

    def cells(self, rows: list[Any], header: str) -> list[Any]:
        return [(table := self.around(row)) and table.cell(row, header) for row in rows]
