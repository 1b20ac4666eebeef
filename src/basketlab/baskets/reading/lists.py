"""The layout in which a row lists the products of one basket."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketlab.baskets.reading.headings import HEADER_MARKS, LISTS, candidates, some
from basketlab.baskets.reading.lines import Findings, Lines, merge_case, rows_read
from basketlab.baskets.reading.wide import has_gap, is_count
from basketlab.cells import Column, cell_text, listed
from basketlab.files import Table, heading_key

_MOST_TITLES = 8
_RARE = 0.02
_ITEM_HEADING = re.compile(r"(item|product|sku|v|column)\d+")


def _item_columns(table: Table) -> list[int]:
    """The columns headed like "Item 1", unless those are the names of products."""
    found = {k: h for k, h in enumerate(table.header) if _ITEM_HEADING.fullmatch(heading_key(h))}
    below = [row for row in table.grid.head[table.start :] if row != table.header]
    names = set(found.values())
    return [] if not table.grid.headings and any(map(names.intersection, below)) else list(found)


def items_heading(table: Table, product: str | None) -> str | None:
    """The one column that names the products, if there is one."""
    if product:
        return table.header[table.find(product)]
    return min(candidates(table.headings, "product"), default=None)


def has_header(table: Table, product: str | None) -> bool:
    return bool(table.grid.headings or _item_columns(table) or items_heading(table, product))


def looks_listed(table: Table) -> bool:
    """The same names turn up in different places along rows that differ in length."""
    if _item_columns(table):
        return True
    rows = [row for row in table.grid.head if any(row)]
    places: dict[str, set[int]] = {}
    for row in rows:
        for k, cell in enumerate(row):
            places.setdefault(cell, set()).add(k)
    lengths = [sum(map(bool, row)) for row in rows]
    moving = [cell for cell, seen in places.items() if cell and len(seen) > 1]
    ragged = max(lengths.count(length) for length in lengths) < 0.9 * len(rows)
    end = _remarks(rows)
    gapless = 10 * sum(has_gap(row[:end]) for row in rows) <= len(rows)
    ragged &= gapless
    if 2 * sum(map(is_count, moving)) < len(moving):
        return ragged or any(cell in moving for cell in rows[0])
    return ragged and len(set(lengths)) > 2 and lengths[0] < max(lengths)


def holds_lists(table: Table, heading: str, keys: Sequence[str]) -> bool:
    """Whether a cell of the product column is a whole basket."""
    plural = heading_key(heading) in LISTS.split()
    if not plural and sum(bool(re.search("[|;,]", cell)) for cell in table.sample(heading)) < 10:
        return False
    ids = keys or candidates(table.headings, "basket")
    if len(ids) != 1:
        return plural
    lines = table.column(ids[0]).counts()
    return lines.sum() <= 1.05 * len(lines)


def _is_heading(row: Sequence[str]) -> bool:
    """Whether a row holds only usual headings, or column numbers, or nothing."""
    cells = [cell for cell in row if cell]
    usual = all(k in HEADER_MARKS or k == "id" for k in map(heading_key, cells))
    return usual or cells == [str(k) for k in range(len(cells))]


def _list_start(table: Table) -> int:
    """The rows above the first basket, whose words never recur: titles and a header."""
    head = table.grid.head
    for end in range(min(_MOST_TITLES, len(head) // 4), 0, -1):
        above = {cell for row in head[:end] for cell in row if cell}
        indexed = head[end - 1][:2] == ["", "0"]  # as pandas writes it
        below = (row[indexed:] for row in head[end:])
        if _is_heading(head[end - 1]) and not any(map(above.intersection, below)):
            return end
    return next((k for k, row in enumerate(head) if not "".join(row).startswith(("# ", "sep="))), 0)


def _is_apart(rows: Sequence[Sequence[str]], k: int) -> bool:
    """Whether nothing in a column turns up in another."""
    own = {cell for row in rows for cell in row[k : k + 1] if cell}
    return not any(own.intersection([*row[:k], *row[k + 1 :]]) for row in rows)


def _remarks(rows: Sequence[Sequence[str]]) -> int | None:
    """The column of notes, if one stands to the right of the lists, beyond empty cells."""
    last = max((k for row in rows for k, cell in enumerate(row) if cell), default=0)
    beyond = any(any(row[last:]) and any(row[:last]) and not row[last - 1] for row in rows)
    return last if beyond and _is_apart(rows, last) else None


def _id_columns(rows: Sequence[Sequence[str]]) -> int:
    """How many columns before the lists hold receipt numbers, dates or customers."""
    k = 0
    while k < 5 and len(rows) >= 10 and all(any(row[k + 1 :]) for row in rows):
        cells = {row[k] for row in rows}
        counted = k == 0 and len(cells) == len(rows) > 20 and all(map(str.isdigit, cells))
        if not counted and not ((k or len(cells) >= 10) and _is_apart(rows, k)):
            break
        k += 1
    return k


def _list_columns(table: Table, product: str | None, described: Sequence[str]) -> list[int]:
    """The columns that the header gives to the lists. Without a header there are none."""
    numbered, heading = _item_columns(table), items_heading(table, product)
    if heading and (product or not numbered):
        return [table.find(heading)]
    if table.grid.headings and not numbered:
        return sorted({*range(len(table.header))} - {*map(table.find, described)})
    return numbered


def _item_lists(
    table: Table, columns: list[int], start: int, findings: Findings
) -> Iterator[list[str]]:
    """The products in each row from ``start`` on, without any id or other column."""
    rows = islice(table.grid.rows(), start, None)
    head = [row for row in table.grid.head[start:] if any(row)]
    if len(columns) == 1 or not any(any(row[1:]) for row in head):
        [k] = columns[:1] or [0]
        sample = "".join(cell for row in head for cell in row[k : k + 1])
        mark = next((mark for mark in "|;" if mark in sample), ",")
        for row in rows:
            cell = row[k] if k < len(row) else ""
            is_list = isinstance(cell, list | tuple | set | frozenset | np.ndarray)
            yield list(map(cell_text, cell)) if is_list else listed(cell_text(cell), mark)
        return
    first, end = (0, None) if columns else (_id_columns(head), _remarks(head))
    others = [*range(1, first + 1), *([end + 1] if end else [])]
    findings.append(("Columns not read as products", len(others), f"Number {some(others)}"))
    for row in rows:
        cells = [row[k] for k in columns if k < len(row)] if columns else list(row[first:end])
        yield cells if table.grid.separator else list(map(cell_text, cells))


def _read(table: Table, columns: list[int], start: int) -> Lines:
    findings = [("Rows above the first basket", start, "Skipped")]
    lists, batches = _item_lists(table, columns, start, findings), []
    while batch := list(islice(lists, 50_000)):
        batches.append(pa.array(batch, pa.list_(pa.string())))
    baskets = pa.chunked_array(batches, pa.list_(pa.string()))
    product = Column.of("product", pc.list_flatten(baskets))
    lengths = pc.list_value_length(baskets).to_numpy()
    filled = product.codes >= 0
    row = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)[filled]
    findings.insert(0, rows_read(table, len(lengths)))
    units = np.ones(len(row), np.float32)
    return Lines(row.copy(), product.take(filled), units, row, findings=findings)


def _title_rows(lines: Lines) -> int:
    """The first rows, if their words are in no other row, and hardly any basket is like that."""
    codes, row = merge_case(lines.product).codes, lines.basket
    last = np.zeros(len(lines.product.values), row.dtype)
    np.maximum.at(last, codes, row)
    recurring = np.zeros(len(last), bool)
    recurring[codes[last[codes] != row]] = True
    filled = np.flatnonzero(np.bincount(row))
    strange = np.bincount(row, recurring[codes])[filled] == 0
    if strange.all() or not strange[0]:
        return 0
    first = int(strange.argmin())
    is_rare = strange[first:].sum() + 1 <= _RARE * len(filled)
    return int(filled[first]) if is_rare and first <= _MOST_TITLES else 0


def list_lines(table: Table, product: str | None, described: Sequence[str]) -> Lines:
    """Each row lists the products of one basket."""
    if columns := _list_columns(table, product, described):
        return _read(table, columns, table.start)
    lines = _read(table, [], start := _list_start(table))
    titles = _title_rows(lines)
    return _read(table, [], start + titles) if titles else lines
