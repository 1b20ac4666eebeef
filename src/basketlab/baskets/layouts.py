"""Telling the three layouts apart, and turning the wide and list ones into lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketlab.baskets.headings import candidates, some
from basketlab.cells import MISSING, Column, cell_text
from basketlab.errors import InputError
from basketlab.files import Table, heading_key

Findings = list[tuple[str, int, str]]
YES = ("true", "t", "yes", "y", "x", "ja", "wahr", "oui", "vrai", "✓")
NO = ("false", "f", "no", "n", "nein", "falsch", "non", "faux")
_ID_HEADINGS = ("id", "index", "row", "unnamed0")
_ITEM_HEADING = re.compile(r"(item|product|sku|v|column)\d+|items|products|skus|itemlist")


@dataclass
class Lines:
    """One entry an item. ``basket`` counts from 0, and is -1 for a line that is not used.

    ``row`` gives each line's row in the table, if a row holds several lines. ``ordered`` says
    whether the baskets are numbered by their ids, and not by their place in the file.
    """

    basket: np.ndarray
    product: Column
    quantity: np.ndarray
    row: np.ndarray | None = None
    ordered: bool = False
    findings: Findings = field(default_factory=list)

    def drop(self, lines: np.ndarray, finding: str, detail: str) -> None:
        lines = lines & (self.basket >= 0)
        self.findings.append((finding, int(lines.sum()), detail))
        self.basket[lines] = -1


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?", cell))


@lru_cache(1024)
def _is_count(cell: str) -> bool:
    return _is_number(cell) or cell.lower() in ("", *YES, *NO, *MISSING)


@lru_cache(1024)
def _is_zero(cell: str) -> bool:
    return cell.lower() in (*NO, *MISSING) or bool(re.fullmatch(r"0([.,]0*)?", cell))


def _has_gap(row: Sequence[str]) -> bool:
    return not all(row[: sum(map(bool, row))])


def item_columns(table: Table) -> list[int]:
    """The columns headed like "Item 1", or the one headed "Items"."""
    return [k for k, h in enumerate(table.header) if _ITEM_HEADING.fullmatch(heading_key(h))]


def _looks_wide(table: Table) -> bool:
    """Most columns hold only counts or ticks, and many cells say "not bought"."""
    rows = [row for row in table.grid.head[table.start :] if any(row)]
    counted = [
        k
        for k in range(len(table.header))
        if all(_is_count(row[k]) for row in rows if k < len(row) and row != table.header)
    ]
    if len(counted) < max(2, len(table.header) / 2) or len(set(table.headings)) < len(counted) / 2:
        return False
    cells = [[row[k] for k in counted if k < len(row)] for row in rows]
    ticks = sum(_is_zero(c) or c == "1" or c.lower() in YES for row in cells for c in row)
    unbought = sum(_has_gap(row) or any(map(_is_zero, row)) for row in cells)
    return 10 * unbought > len(rows) and 2 * ticks > sum(bool(c) for row in cells for c in row)


def _looks_listed(table: Table) -> bool:
    """The same names turn up in different places along rows that differ in length."""
    if item_columns(table):
        return True
    rows = [row for row in table.grid.head if any(row)]
    places: dict[str, set[int]] = {}
    for row in rows:
        for k, cell in enumerate(row):
            places.setdefault(cell, set()).add(k)
    lengths = [sum(map(bool, row)) for row in rows]
    moving = [cell for cell, seen in places.items() if cell and len(seen) > 1]
    ragged = max(lengths.count(length) for length in lengths) < 0.9 * len(rows)
    ragged &= 10 * sum(map(_has_gap, rows)) <= len(rows)
    if not all(map(_is_count, moving)):
        return ragged or any(cell in moving for cell in rows[0])
    return ragged and len(set(lengths)) > 2 and lengths[0] < max(lengths)


def guess_layout(table: Table, product: str | None) -> str:
    if product or candidates(table.headings, "product"):
        return "lines"
    if _looks_wide(table):
        return "wide"
    if _looks_listed(table):
        return "list"
    raise InputError(
        f"{table.name}: cannot tell the layout from the columns {some(table.headings)}. "
        "Add --basket COLUMN --product COLUMN if a line is one item, --layout wide if a column "
        "is one product, or --layout list if a line lists one basket."
    )


def ticks_as_numbers(column: Column) -> Column:
    """Yes and no, however they are typed, as 1 and 0."""
    lower = column.values.str.lower()
    return column.renamed(column.values.mask(lower.isin(YES), "1").mask(lower.isin(NO), "0"))


def _rows_read(table: Table, count: int) -> tuple[str, int, str]:
    return "Rows read", count, f"{table.name}, as {table.grid.reading}"


def wide_lines(table: Table, described: Sequence[str]) -> Lines:
    """Every column that has no other role is a product, and holds its quantities."""
    taken = {table.find(heading) for heading in described}
    rows: list[np.ndarray] = []
    units: list[np.ndarray] = []
    names, ignored = [], []
    meanings: dict[tuple[str, ...], np.ndarray] = {}
    first = table.column(0)
    totals = first.spread(first.values.str.fullmatch("(?i)(grand )?totals?:?|sum"), False)
    seen = np.zeros(len(totals), bool)
    for position, heading in enumerate(table.header):
        if not heading or position in taken:
            continue
        column = table.column(position)
        is_id = position == 0 and len(column.values) > max(20, 0.95 * len(column.codes))
        key = tuple(column.values)
        is_note = bool(key) and not any(_is_count(cell) or cell[0].isdigit() for cell in key)
        if is_id or is_note or heading_key(heading) in (*_ID_HEADINGS, "total"):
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
        rows.append(np.flatnonzero((np.abs(quantity) > 0) & ~totals).astype(np.int32))
        units.append(quantity[rows[-1]])
        names.append(heading)
        seen |= column.codes >= 0
    if not names:
        raise InputError(f"{table.name} has no column of quantities. Check --layout.")
    idle = seen & ~totals
    idle[np.concatenate(rows)] = False
    # A row of zeros is a trip that bought other things. A line of no units stands for it.
    rows[-1] = np.concatenate([rows[-1], np.flatnonzero(idle)], dtype=np.int32)
    units[-1] = np.pad(units[-1], (0, idle.sum()))
    products = Column.of("product", pa.array(names))
    product = products.take(np.repeat(np.arange(len(names)), [len(part) for part in rows]))
    row = np.concatenate(rows)
    findings = [
        _rows_read(table, len(totals)),
        ("Rows of totals", int(totals.sum()), "Dropped"),
        ("Columns not read as products", len(ignored), some(ignored)),
    ]
    return Lines(row.copy(), product, np.concatenate(units), row, findings=findings)


def _list_start(table: Table) -> int:
    """The rows above the first basket: titles that end in an empty row, whose words never recur."""
    head = table.grid.head
    for end in range(min(8, len(head) // 4), 0, -1):
        above = {cell for row in head[:end] for cell in row if cell}
        if not any(head[end]) and not any(above.intersection(row) for row in head[end:]):
            return end
    return next((k for k, row in enumerate(head) if not "".join(row).startswith(("# ", "sep="))), 0)


def _starts_with_ids(table: Table, start: int) -> bool:
    """Whether every row begins with something, such as a receipt number, that is no product."""
    rows = [row for row in table.grid.head[start:] if any(row)]
    firsts = {row[0] for row in rows}
    if len(firsts) < 10 or not all(any(row[1:]) for row in rows):
        return False
    counted = len(firsts) == len(rows) > 20 and all(map(str.isdigit, firsts))
    return counted or not any(firsts.intersection(row[1:]) for row in rows)


def _item_lists(table: Table, described: Sequence[str], findings: Findings) -> Iterator[list[str]]:
    """The products in each row, without any header, id or other column."""
    items = item_columns(table)
    if table.grid.headings and not items:
        items = sorted({*range(len(table.header))} - {*map(table.find, described)})
    start = table.start if items else _list_start(table)
    rows = islice(table.grid.rows(), start, None)
    findings.append(("Rows above the first basket", start, "Skipped"))
    if len(items) == 1:
        for row in rows:
            text = cell_text(row[items[0]]) if items[0] < len(row) else ""
            cells = text.strip("[]{}").split(next((m for m in "|;" if m in text), ","))
            yield [cell.strip(" '") for cell in cells] if text.startswith("[") else cells
        return
    has_ids = not items and _starts_with_ids(table, start)
    findings.append(("Columns not read as products", int(has_ids), "The first, which holds ids"))
    for row in rows:
        cells = [row[k] for k in items if k < len(row)] if items else list(row[has_ids:])
        yield cells if table.grid.separator else list(map(cell_text, cells))


def list_lines(table: Table, described: Sequence[str]) -> Lines:
    """Each row lists the products of one basket."""
    findings: Findings = []
    lists, batches = _item_lists(table, described, findings), []
    while batch := list(islice(lists, 50_000)):
        batches.append(pa.array(batch, pa.list_(pa.string())))
    baskets = pa.chunked_array(batches, pa.list_(pa.string()))
    product = Column.of("product", pc.list_flatten(baskets))
    lengths = pc.list_value_length(baskets).to_numpy()
    filled = product.codes >= 0
    row = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)[filled]
    findings.insert(0, _rows_read(table, len(lengths)))
    units = np.ones(len(row), np.float32)
    return Lines(row.copy(), product.take(filled), units, row, findings=findings)
