"""Finding a row's cell by the header of its column, across row and column spans."""

from __future__ import annotations

from typing import Any

from scrapy_robustwrap.page.source import text_of

_WIDEST = 200


def _span(cell: Any, name: str) -> int:
    text = cell.get(name, "").strip()
    return max(int(text), 1) if text.isascii() and text.isdigit() and len(text) < 6 else 1


class Table:
    """The cells of a table by row and column. A cell stands in every place that it spans."""

    def __init__(self, table: Any) -> None:
        self.rows: dict[Any, list[Any]] = {}
        self.columns: dict[str, int] = {}
        spanned = table.xpath("boolean(.//@colspan | .//@rowspan)")
        carried: dict[int, tuple[Any, int]] = {}
        heads = []
        for row in table.xpath("tr | */tr"):
            cells = list(row.iterchildren("td", "th"))
            self.rows[row] = self._lay_out(cells, carried) if spanned else cells
            if len(self.rows) <= 3 and len(cells) > 1:
                is_first = not heads and row.getparent().tag == "thead"
                if is_first or all(cell.tag == "th" for cell in cells):
                    heads.append(self.rows[row])
        self._name_columns(heads)

    @staticmethod
    def _lay_out(cells: list[Any], carried: dict[int, tuple[Any, int]]) -> list[Any]:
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

    def _name_columns(self, heads: list[list[Any]]) -> None:
        for column in range(max(map(len, heads), default=0)):
            cells = dict.fromkeys(head[column] for head in heads if column < len(head))
            name = " / ".join(text for cell in cells if cell is not None and (text := text_of(cell)))
            if name:
                repeats = sum(known.split(" #")[0] == name for known in self.columns)
                self.columns[f"{name} #{repeats + 1}" if repeats else name] = column

    def cell(self, row: Any, header: str) -> Any:
        """The row's cell under the header, or ``None``."""
        cells, column = self.rows.get(row, ()), self.columns.get(header)
        if column is None or column >= len(cells):
            return None
        # A cell that began in an earlier column belongs to that one; one as wide as the table, to none.
        return None if cells[column - 1] is cells[column] else cells[column]

    def header(self, row: Any, cell: Any) -> str:
        return next((name for name in self.columns if self.cell(row, name) is cell), "")


class Tables:
    """The tables of one page, each laid out when it is first needed."""

    def __init__(self) -> None:
        self._by_parent: dict[Any, Table | None] = {}

    def around(self, row: Any) -> Table | None:
        parent = row.getparent()
        if parent not in self._by_parent:
            table = next(row.iterancestors("table"), None)
            if table not in self._by_parent:
                self._by_parent[table] = None if table is None else Table(table)
            self._by_parent[parent] = self._by_parent[table]
        return self._by_parent[parent]
