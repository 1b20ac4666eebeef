"""Delimited text, workbooks, Parquet and frames, each opened as a grid of cells."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import clevercsv
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from bs4 import UnicodeDammit
from pandas.api.types import union_categoricals
from python_calamine import CalamineError, CalamineWorkbook

from basketlab.cells import cell_text
from basketlab.errors import InputError, unknown

Source: TypeAlias = str | PathLike[str] | pd.DataFrame
MAX_BYTES = 2 * 10**9
MAX_ROWS = 200_000_000
MAX_COLUMNS = 20_000
HEAD_ROWS = 200
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}


@dataclass
class Grid:
    """Cells before anything is known about them.

    Attributes:
        rows: gives every row, each as long as it was written.
        body: given the number of rows to skip, a function from a column's position to its cells.
        headings: the column names, in formats that have them.
        reading: how the file was opened, for the audit.
    """

    name: str
    rows: Callable[[], Iterator[Sequence[Any]]]
    body: Callable[[int], Callable[[int], Any]]
    reading: str
    headings: list[str] = field(default_factory=list)
    separator: str | None = None

    def __post_init__(self) -> None:
        if (len(self.headings) or max(map(len, self.head), default=0)) > MAX_COLUMNS:
            raise InputError(
                f"{self.name} has over {MAX_COLUMNS:,} columns, the limit. "
                "Export one line per item."
            )
        if not any(self.headings) and not any(map(any, self.head)):
            raise InputError(f"{self.name} is empty. It needs a header and rows of data.")

    @cached_property
    def head(self) -> list[list[str]]:
        """The first rows, as text."""
        rows = islice(self.rows(), HEAD_ROWS)
        return [[cell_text(cell).strip() for cell in row[: MAX_COLUMNS + 1]] for row in rows]


@contextmanager
def _readable(name: str) -> Iterator[None]:
    """Turn a library's complaint about a file into one line."""
    try:
        yield
    except InputError:
        raise
    except (
        *(OSError, ValueError, LookupError, csv.Error),
        *(pa.ArrowException, zipfile.BadZipFile, CalamineError),
    ) as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())[:200].rstrip(".")
        raise InputError(f"Cannot read {name}: {cause}. Check it, or export it again.") from None


def _check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{name} holds over {MAX_BYTES / 1e9:g} GB of text, the limit. Save it as Parquet."
        )


def _frame(frame: pd.DataFrame) -> Grid:
    if frame.columns.nlevels > 1:  # a pivot table: the products are the last level
        frame = frame.set_axis(frame.columns.get_level_values(-1), axis=1)
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    return Grid(
        "The frame",
        lambda: frame.itertuples(index=False),
        lambda _: lambda position: frame.iloc[:, position],
        "a frame",
        [cell_text(heading).strip() for heading in frame.columns],
    )


def _parquet(path: Path) -> Grid:
    file = pq.ParquetFile(path)
    if (rows := file.metadata.num_rows) > MAX_ROWS:
        raise InputError(
            f"{path.name} has {rows:,} rows, and the limit is {MAX_ROWS:,}. "
            "Export a shorter period or a sample of customers."
        )
    names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]

    def cells(position: int) -> pa.ChunkedArray:
        with _readable(path.name):
            flat = [leaf.path for leaf in file.schema if leaf.path == names[position]]
            coded = pq.ParquetFile(path, metadata=file.metadata, read_dictionary=flat)
            return coded.read([names[position]], use_threads=False).column(0)

    def every_row() -> Iterator[Sequence[Any]]:
        for batch in file.iter_batches(1024, columns=names):
            yield from zip(*batch.to_pydict().values(), strict=True)

    return Grid(path.name, every_row, lambda _: cells, "Parquet", [n.strip() for n in names])


def _check_archive(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could take all the memory."""
    with zipfile.ZipFile(path) as archive:
        _check_size(path.name, sum(part.file_size for part in archive.infolist()))
        for part in (name for name in archive.namelist() if "worksheets/" in name):
            far = rb'<c r="([A-Z]{3})\d+"[^>/]*>|<row r="(\d{5,})"[^>/]*>'
            ends = [set(end) for end in zip(*re.findall(far, archive.read(part)), strict=True)]
            if ends and all(map(any, ends)):
                raise InputError(
                    f"{path.name} has cells as far as column {max(ends[0]).decode()} and row "
                    "10,000, past the limit. Clear any stray cell, or save the sheet as CSV."
                )


def _workbook(path: Path, sheet: str | None) -> Grid:
    if zipfile.is_zipfile(path):
        _check_archive(path)
    with CalamineWorkbook.from_path(path) as book:
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{path.name}: {unknown('sheet', sheet, book.sheet_names)}")
        load = partial(book.get_sheet_by_name, load_merged_cells=path.suffix.lower() != ".ods")
        sheets = [load(name) for name in ([sheet] if sheet else book.sheet_names)]
    # A cover note is not a table.
    tables = [one for one in sheets if one.height > 3 and one.width > 1]
    if len(tables) > 1:
        names = ", ".join(repr(one.name) for one in tables)
        raise InputError(f"{path.name} has data on the sheets {names}. Choose one with --sheet.")
    chosen = tables[0] if tables else max(sheets, key=lambda one: one.height * one.width)
    rows = chosen.to_python(skip_empty_area=False)
    # A receipt number merged down its lines belongs to each of them.
    for (top, left), (bottom, right) in chosen.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1] if left == right < len(rows[0]) else ():
            row[left] = rows[top][left]

    def body(start: int) -> Callable[[int], pd.Series]:
        return lambda k: pd.Series([None if r[k] == "" else r[k] for r in rows[start:]], dtype="O")

    return Grid(path.name, lambda: iter(rows), body, f"the sheet {chosen.name!r}")


def _decoded(path: Path, encoding: str | None) -> tuple[bytes, str]:
    """The file's text as UTF-8, and the encoding that it was in."""
    size = 0
    with pa.input_stream(path) as stream:
        while block := stream.read_buffer(2**24):
            _check_size(path.name, size := size + len(block))
    with pa.input_stream(path) as stream:
        raw = stream.read(size)
    if encoding:
        text = raw.decode(encoding)
    else:
        guess = UnicodeDammit(raw or b"\n", user_encodings=["utf-8", "windows-1252"])
        text, encoding = guess.unicode_markup or "", guess.original_encoding or "utf-8"
        del guess
    del raw
    if "\0" in text:
        raise InputError(
            f"{path.name} is not text. Give a CSV, xlsx or Parquet file, or set --encoding."
        )
    return text.removeprefix("\ufeff").encode(), encoding


def _coded(cells: pd.Series) -> pd.Categorical:
    """Not ``read_csv``'s own categories, which turn a stretch of ids like 007 into numbers."""
    codes, values = pd.factorize(cells.to_numpy())
    return pd.Categorical.from_codes(codes, pd.Index(values, dtype=object), validate=False)


def _text(path: Path, encoding: str | None, separator: str | None) -> Grid:
    data, encoding = _decoded(path, encoding)

    def lines() -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")

    if separator is None:
        sample = "".join(line[:2000] for line in islice(lines(), HEAD_ROWS))
        dialect = clevercsv.Detector().detect(sample, list(",;\t|"), method="consistency")
        separator = (dialect and dialect.delimiter) or ","
    mark = _SEPARATOR_NAMES.get(separator.lower(), separator)
    if len(mark) != 1:
        raise InputError(f"The separator must be one character or 'tab', not {separator!r}.")

    def rows() -> Iterator[list[str]]:
        with _readable(path.name):
            yield from csv.reader(lines(), delimiter=mark, skipinitialspace=True)

    def body(start: int) -> Callable[[int], pd.Series]:
        width = max(map(len, grid.head)) + 1
        height = max(data.count(b"\n"), data.count(b"\r"))
        if height > MAX_ROWS or height * width > MAX_BYTES:
            raise InputError(
                f"{path.name} has {height:,} rows of {width - 1:,} columns. The limits are "
                f"{MAX_ROWS:,} rows and {MAX_BYTES:,} cells. Export fewer."
            )
        with _readable(path.name):
            # pandas' own chunks are so short that a wide file would take quadratic time.
            chunks = pd.read_csv(
                io.BytesIO(data),
                sep=mark,
                names=range(width),
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
                chunksize=max(10_000_000 // width, 4_000),
            )
            parts = zip(*([_coded(chunk[k]) for k in chunk] for chunk in chunks), strict=True)
        cells = pd.DataFrame(dict(enumerate(map(union_categoricals, parts)))).iloc[start:]
        beyond = (cells.iloc[:, len(grid.head[start - 1]) :] != "").any(axis=1)
        if beyond.any():
            raise InputError(
                f"{path.name}, row {beyond.idxmax() + 1} has more cells than the header. "
                f"Put quotes around any cell that holds {mark!r}, or set --separator."
            )
        return lambda position: cells[position]

    grid = Grid(path.name, rows, body, f"{encoding} text separated by {mark!r}", separator=mark)
    return grid


def open_grid(
    source: Source,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
) -> Grid:
    """Open a frame, or a file in the format that its name gives."""
    if isinstance(source, pd.DataFrame):
        return _frame(source)
    if not isinstance(source, str | PathLike):
        raise InputError(f"Give a path or a pandas DataFrame, not a {type(source).__name__}.")
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {str(source)!r}. Check the path.")
    with _readable(path.name):
        if path.suffix.lower() in (".parquet", ".pq"):
            return _parquet(path)
        if path.suffix.lower() in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            return _workbook(path, sheet)
        return _text(path, encoding, separator)
