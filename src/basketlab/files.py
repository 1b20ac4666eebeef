"""A user's file, or frame, as a table of text columns."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from statistics import median_high
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from basketlab.cells import Column
from basketlab.errors import InputError, unknown
from basketlab.formats import Source, open_grid


def heading_key(heading: str) -> str:
    """A heading without its letter case, accents, punctuation and any unit in brackets."""
    return re.sub(
        r"(?<=.)[(\[].*[)\]]|[\W_]", "", unicodedata.normalize("NFKD", heading).casefold()
    )


class Table:
    """The rows below a header. Columns are converted only when they are asked for.

    ``known`` says whether a ``heading_key`` is one that marks the header among title rows.
    """

    def __init__(
        self,
        source: Source,
        *,
        known: Callable[[str], object] = lambda _: False,
        decimal: str | None = None,
        **options: Any,
    ) -> None:
        if decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
        self.grid = grid = open_grid(source, **options)
        self.name, self.decimal = grid.name, decimal
        self.start = 0 if grid.headings else _header_row(grid.head, known) + 1
        self.header = grid.headings or grid.head[self.start - 1]

    @property
    def headings(self) -> list[str]:
        return [heading for heading in self.header if heading]

    def find(self, heading: str) -> int:
        """The position of a heading, however its case and punctuation are typed."""
        spellings: list[Callable[[str], str]] = [str.strip, str.casefold, heading_key]
        for spell in spellings:
            found = [k for k, h in enumerate(self.header) if h and spell(h) == spell(heading)]
            if len(found) > 1:
                raise InputError(f"{self.name} has two columns called {heading!r}. Rename one.")
            if found:
                return found[0]
        raise InputError(f"{self.name}: {unknown('column', heading, self.headings)}")

    @cached_property
    def _body(self) -> Callable[[int], Any]:
        return self.grid.body(self.start)

    def _raw_column(self, position: int) -> Column:
        return Column.of(self.header[position], self._body(position))

    @cached_property
    def _repeated_headers(self) -> np.ndarray:
        """The rows that repeat the header, as joined exports do. They are read as empty."""
        columns = map(self._raw_column, [k for k, heading in enumerate(self.header) if heading][:3])
        marks = [column.spread(column.values == column.name, False) for column in columns]
        return np.flatnonzero(np.logical_and.reduce(marks))

    def column(self, heading: str | int) -> Column:
        position = heading if isinstance(heading, int) else self.find(heading)
        column = self._raw_column(position)
        if (column.values == column.name).any() and len(self._repeated_headers):
            codes = column.codes.copy()
            codes[self._repeated_headers] = -1
            column = replace(column, codes=codes)
            column = column.renamed(column.values.where(column.counts() > 0))
        return replace(column, decimal=column.decimal or self.decimal)

    def ids(self, heading: str) -> Column:
        """A column of ids, unless a spreadsheet has rounded them so that they run together."""
        column = self.column(heading)
        if (rounded := column.values.str.fullmatch(r"\d[.,]\d{1,9}E\+1\d")).any():
            raise InputError(
                f"{self.name}, row {self.rows[int(column.spread(rounded, False).argmax())]}: a "
                f"spreadsheet has rounded the ids in {heading!r}, as in 4.00638E+12. Export the "
                "file again, and open it with that column as text or not at all."
            )
        return column

    def sample(self, heading: str) -> list[str]:
        """A column's first cells, without the empty ones."""
        k = self.header.index(heading)
        return [row[k] for row in self.grid.head[self.start :] if any(row[k : k + 1])]

    def days(self, heading: str) -> Column:
        """A column without any time of day in it."""
        cells = self._body(self.find(heading))
        if isinstance(cells, pa.ChunkedArray) and pa.types.is_timestamp(cells.type):
            return Column.of(heading, cells.cast(pa.date32()))
        del cells
        column = self.column(heading)
        return column.renamed(column.values.str.replace(r"[ T,]+\d{1,2}:\d\d.*$", "", regex=True))

    @property
    def rows(self) -> range:
        """Each row's number, as a spreadsheet would show it."""
        return range(self.start + 1, 2**40)

    def numbers(self, column: Column) -> np.ndarray:
        """The number that each of a column's values stands for."""
        return self.marked(column).numbers(self.rows, self.name)

    @cached_property
    def _decimal_comma(self) -> bool:
        cents = re.compile(r"-?\d+,\d\d?\D*").fullmatch
        return any(cents(cell) for row in self.grid.head for cell in row)

    def marked(self, column: Column) -> Column:
        """Where commas separate the cells, 1.250 is one and a quarter. Beside 2,50 so is 1,250."""
        mark, other = (".", ",") if self.grid.separator in (",", None) else (",", ".")
        settled = mark == "." or self._decimal_comma
        if column.decimal or not settled or column.values.str.contains(other, regex=False).any():
            return column
        return replace(column, decimal=mark)


def _header_row(head: list[list[str]], known: Callable[[str], object]) -> int:
    """The first row with the most known headings, or else the first as wide as the data."""
    hits = [len(set(filter(known, map(heading_key, row)))) for row in head]
    if max(hits) >= 2:
        return hits.index(max(hits))
    ends = [max((k + 1 for k, cell in enumerate(row) if cell), default=0) for row in head]
    usual = median_high([end for end in ends if end > 1] or [1])
    wide = [k for k, end in enumerate(ends) if end >= usual]
    return next((k for k in wide if 2 * sum(map(bool, head[k])) > usual), wide[0])


def read_table(source: Source, **options: Any) -> pd.DataFrame:
    """Every named column as trimmed text, with ``""`` for an empty cell.

    Title rows, empty rows and repeated headers are gone, and the index holds the file's row
    numbers. ``attrs["source"]`` names the file. The options are ``encoding``, ``separator``,
    ``decimal``, ``sheet`` and ``known``.
    """
    table = Table(source, **options)
    columns = [table.column(heading) for heading in table.headings]
    filled = np.logical_or.reduce([column.codes >= 0 for column in columns])
    frame = pd.DataFrame({column.name: column.text().fillna("") for column in columns})
    frame.index = pd.RangeIndex(table.rows[0], table.rows[len(frame)], name="row")
    frame = frame[filled]
    if frame.empty:
        raise InputError(f"{table.name} has no rows below its header.")
    marks = {column.name: table.marked(column).decimal for column in columns}
    frame.attrs = {"source": table.name, "decimal": marks}
    return frame


def numbers(column: pd.Series) -> pd.Series:
    """A column of ``read_table`` as numbers, missing where it is empty.

    Either decimal mark, thousands marks and currency signs are understood. Anything else, and a
    column that could be read in two ways, is an error that names the row.
    """
    cells = Column.of(str(column.name), column)
    decimal = cells.decimal or column.attrs.get("decimal", {}).get(column.name)
    source = column.attrs.get("source", "The table")
    values = replace(cells, decimal=decimal).numbers(column.index, source)
    return pd.Series(cells.spread(values, np.nan), column.index, name=column.name)
