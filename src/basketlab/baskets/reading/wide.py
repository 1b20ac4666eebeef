"""The layout with one column per product."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pyarrow as pa

from basketlab.baskets.reading.headings import TRIP_ROLES, candidates, some
from basketlab.baskets.reading.lines import Lines, rows_read
from basketlab.cells import MISSING, NO, TOTAL, YES, Column
from basketlab.errors import InputError
from basketlab.files import Table, heading_key

_ID_HEADINGS = ("id", "index", "row", "unnamed0", "rowlabels")


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?", cell))


@lru_cache(1024)
def is_count(cell: str) -> bool:
    return _is_number(cell) or cell.lower() in ("", *YES, *NO, *MISSING)


@lru_cache(1024)
def _is_zero(cell: str) -> bool:
    return cell.lower() in (*NO, *MISSING) or bool(re.fullmatch(r"0([.,]0*)?", cell))


def _is_amount(cell: str) -> bool:
    return is_count(cell) or bool(re.fullmatch(r"\W?[\d.,]+\W*[a-z]*", cell))


def _is_tick(cell: str) -> bool:
    return _is_zero(cell) or cell in ("1", "1.0") or cell.lower() in YES


def has_gap(row: Sequence[str]) -> bool:
    return not all(row[: sum(map(bool, row))])


def may_describe(table: Table, role: str, heading: str) -> bool:
    """In a wide file, "Card", "Date" or "Ticket" over noughts and ones is a product."""
    cells = table.sample(heading)
    ticks = sum(map(_is_tick, cells))
    return role in ("channel", "store") or len(table.grid.head) < 12 or 3 * ticks <= len(cells)


def _is_caption(row: Sequence[str]) -> bool:
    """Whether a row under a wide file's header holds units or names, and no quantities."""
    words = [cell for cell in row if cell and cell.lower() not in MISSING]
    return any(word in row[1:] for word in words) and not any(map(_is_amount, words))


def _outnumbered(table: Table, rows: Sequence[Sequence[str]], counted: Sequence[int]) -> bool:
    """Whether columns that could be products are no more than unknown ones that are never zero.

    Receipts, articles and quantities are never zero, so such a table may have a line per item.
    """
    products = unknown = 0
    for k in counted:
        cells = [row[k] if k < len(row) else "" for row in rows if row != table.header]
        heading = table.header[k]
        if any(not cell or _is_zero(cell) for cell in cells):
            products += 1
        elif not all(map(_is_tick, cells)) and not re.fullmatch(TOTAL, heading):
            is_id = heading_key(heading) in ("", *_ID_HEADINGS)
            unknown += not (is_id or any(candidates([heading], role) for role in TRIP_ROLES))
    return unknown >= max(products, 2)


def looks_wide(table: Table) -> bool:
    """Most columns hold only counts or ticks, and many cells say "not bought"."""
    rows = [row for row in table.grid.head[table.start :] if any(row)]
    rows = rows[_is_caption(rows[0]) :] if rows else rows
    counted = [
        k
        for k in range(len(table.header))
        if all(is_count(row[k]) for row in rows if k < len(row) and row != table.header)
    ]
    if len(counted) < max(2, len(table.header) / 2) or len(set(table.headings)) < len(counted) / 2:
        return False
    if _outnumbered(table, rows, counted):
        return False
    cells = [[row[k] for k in counted if k < len(row)] for row in rows]
    unbought = [row for row in cells if has_gap(row) or any(map(_is_zero, row))]
    said = [cell for row in cells for cell in row if cell]
    blanks = sum(row.count("") for row in unbought)
    return 10 * len(unbought) > len(rows) and 2 * sum(map(_is_tick, said)) + blanks > len(said)


def ticks_as_numbers(column: Column) -> Column:
    """Yes and no, however they are typed, as 1 and 0."""
    lower = column.values.str.lower()
    return column.renamed(column.values.mask(lower.isin(YES), "1").mask(lower.isin(NO), "0"))


def _holds_quantities(column: Column, trips: float) -> bool:
    """Ids, notes, times, amounts and totals are not products."""
    values, heading = column.values.tolist(), heading_key(column.name)
    if heading in _ID_HEADINGS or (values and not any(map(_is_amount, values))):
        return False
    is_total = re.fullmatch(TOTAL, column.name)
    if len(values) <= 10 and not is_total:
        return True
    bought = column.counts()[[not _is_zero(value) for value in values]].sum()
    return bought < (0.5 if is_total else 0.9) * trips


def wide_lines(table: Table, described: Sequence[str]) -> Lines:
    """Every column that has no other role is a product, and holds its quantities."""
    taken = {table.find(heading) for heading in described}
    rows: list[np.ndarray] = []
    units: list[np.ndarray] = []
    names, ignored = [], []
    meanings: dict[tuple[str, ...], np.ndarray] = {}
    first = table.column(0)
    totals = first.spread(first.values.str.fullmatch(f"{TOTAL}|price"), False)
    head = table.grid.head[table.start :]
    filled = [k for k, row in enumerate(head) if any(row)]
    totals[[k for k in filled[:1] if _is_caption(head[k])]] = True
    trips = len(totals) * len(filled) / max(len(head), 1) - totals.sum()
    idle = np.zeros(len(totals), bool)
    for position, heading in enumerate(table.header):
        if not heading or position in taken:
            continue
        column = table.column(position)
        if totals.any():
            column = replace(column, codes=np.where(totals, -1, column.codes))
            column = column.renamed(column.values.where(column.counts() > 0))
        key = tuple(column.values)
        if not _holds_quantities(column, trips):
            ignored.append(heading)
            continue
        if heading in names:
            table.find(heading)
        # Most columns hold the same few values.
        if key not in meanings:
            counted = ticks_as_numbers(column)
            meanings[key] = np.zeros(len(key) + 1, np.float32)
            meanings[key][column.codes] = counted.spread(table.numbers(counted), 0)
        quantity = meanings[key][column.codes]
        rows.append(np.flatnonzero(np.abs(quantity) > 0).astype(np.int32))
        units.append(quantity[rows[-1]])
        names.append(heading)
        idle |= column.codes >= 0
    if not names:
        raise InputError(f"{table.name} has no column of quantities. Check --layout.")
    idle[np.concatenate(rows)] = False
    # A row of zeros is a trip that bought other things. A line of no units stands for it.
    rows[-1] = np.concatenate([rows[-1], np.flatnonzero(idle)], dtype=np.int32)
    units[-1] = np.pad(units[-1], (0, idle.sum()))
    products = Column.of("product", pa.array(names))
    product = products.take(np.repeat(np.arange(len(names)), [len(part) for part in rows]))
    row = np.concatenate(rows)
    findings = [
        rows_read(table, len(totals)),
        ("Rows of totals or captions", int(totals.sum()), "Dropped"),
        ("Columns not read as products", len(ignored), some(ignored)),
    ]
    return Lines(row.copy(), product, np.concatenate(units), row, findings=findings)
