"""Telling the three layouts apart, and turning the wide and list ones into lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketlab.baskets.headings import HEADER_MARKS, LISTS, candidates, some
from basketlab.cells import MISSING, NO, TOTAL, YES, Column, cell_text, listed
from basketlab.errors import InputError
from basketlab.files import Table, heading_key

Findings = list[tuple[str, int, str]]
_ID_HEADINGS = ("id", "index", "row", "unnamed0", "rowlabels")
_ITEM_HEADING = re.compile(r"(item|product|sku|v|column)\d+")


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


def _is_amount(cell: str) -> bool:
    return _is_count(cell) or bool(re.fullmatch(r"\W?[\d.,]+\W*[a-z]*", cell))


def _is_tick(cell: str) -> bool:
    return _is_zero(cell) or cell in ("1", "1.0") or cell.lower() in YES


def _has_gap(row: Sequence[str]) -> bool:
    return not all(row[: sum(map(bool, row))])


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


def may_describe(table: Table, role: str, heading: str) -> bool:
    """In a wide file, "Card", "Date" or "Ticket" over noughts and ones is a product."""
    cells = table.sample(heading)
    ticks = sum(map(_is_tick, cells))
    return role in ("channel", "store") or len(table.grid.head) < 12 or 3 * ticks <= len(cells)


def _is_caption(row: Sequence[str]) -> bool:
    """Whether a row under a wide file's header holds units or names, and no quantities."""
    words = [cell for cell in row if cell and cell.lower() not in MISSING]
    return any(word in row[1:] for word in words) and not any(map(_is_amount, words))


def _looks_wide(table: Table) -> bool:
    """Most columns hold only counts or ticks, and many cells say "not bought"."""
    rows = [row for row in table.grid.head[table.start :] if any(row)]
    rows = rows[_is_caption(rows[0]) :] if rows else rows
    counted = [
        k
        for k in range(len(table.header))
        if all(_is_count(row[k]) for row in rows if k < len(row) and row != table.header)
    ]
    if len(counted) < max(2, len(table.header) / 2) or len(set(table.headings)) < len(counted) / 2:
        return False
    cells = [[row[k] for k in counted if k < len(row)] for row in rows]
    unbought = [row for row in cells if _has_gap(row) or any(map(_is_zero, row))]
    said = [cell for row in cells for cell in row if cell]
    blanks = sum(row.count("") for row in unbought)
    return 10 * len(unbought) > len(rows) and 2 * sum(map(_is_tick, said)) + blanks > len(said)


def _looks_listed(table: Table) -> bool:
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
    gapless = 10 * sum(_has_gap(row[:end]) for row in rows) <= len(rows)
    ragged &= gapless
    if 2 * sum(map(_is_count, moving)) < len(moving):
        return ragged or any(cell in moving for cell in rows[0])
    return ragged and len(set(lengths)) > 2 and lengths[0] < max(lengths)


def _holds_lists(table: Table, heading: str, keys: Sequence[str]) -> bool:
    """Whether a cell of the product column is a whole basket."""
    plural = heading_key(heading) in LISTS.split()
    if not plural and sum(bool(re.search("[|;,]", cell)) for cell in table.sample(heading)) < 10:
        return False
    ids = keys or candidates(table.headings, "basket")
    if len(ids) != 1:
        return plural
    lines = table.column(ids[0]).counts()
    return lines.sum() <= 1.05 * len(lines)


def guess_layout(table: Table, product: str | None, keys: Sequence[str]) -> str:
    heading = items_heading(table, product)
    if not product and heading_key(heading or "items") in LISTS.split() and _looks_wide(table):
        return "wide"
    if heading:
        return "list" if _holds_lists(table, heading, keys) else "lines"
    if _looks_listed(table):
        return "list"
    raise InputError(
        f"{table.name}: cannot tell the layout from the columns {some(table.headings)}. "
        "Add --basket COLUMN --product COLUMN if a line is one item, --layout wide if a column "
        "is one product, or --layout list if a line lists one basket. The first two need a header."
    )


def ticks_as_numbers(column: Column) -> Column:
    """Yes and no, however they are typed, as 1 and 0."""
    lower = column.values.str.lower()
    return column.renamed(column.values.mask(lower.isin(YES), "1").mask(lower.isin(NO), "0"))


def _rows_read(table: Table, count: int) -> tuple[str, int, str]:
    return "Rows read", count, f"{table.name}, as {table.grid.reading}"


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
        _rows_read(table, len(totals)),
        ("Rows of totals or captions", int(totals.sum()), "Dropped"),
        ("Columns not read as products", len(ignored), some(ignored)),
    ]
    return Lines(row.copy(), product, np.concatenate(units), row, findings=findings)


def _is_heading(row: Sequence[str]) -> bool:
    """Whether a row holds only usual headings, or column numbers, or nothing."""
    cells = [cell for cell in row if cell]
    usual = all(k in HEADER_MARKS or k == "id" for k in map(heading_key, cells))
    return usual or cells == [str(k) for k in range(len(cells))]


def _list_start(table: Table) -> int:
    """The rows above the first basket, whose words never recur: titles and a header."""
    head = table.grid.head
    for end in range(min(8, len(head) // 4), 0, -1):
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


def _item_lists(
    table: Table, product: str | None, described: Sequence[str], findings: Findings
) -> Iterator[list[str]]:
    """The products in each row, without any header, id or other column."""
    items, heading = _item_columns(table), items_heading(table, product)
    if heading and (product or not items):
        items = [table.find(heading)]
    if table.grid.headings and not items:
        items = sorted({*range(len(table.header))} - {*map(table.find, described)})
    start = table.start if items else _list_start(table)
    rows = islice(table.grid.rows(), start, None)
    head = [row for row in table.grid.head[start:] if any(row)]
    findings.append(("Rows above the first basket", start, "Skipped"))
    if len(items) == 1 or not any(any(row[1:]) for row in head):
        [k] = items[:1] or [0]
        sample = "".join(cell for row in head for cell in row[k : k + 1])
        mark = next((mark for mark in "|;" if mark in sample), ",")
        for row in rows:
            cell = row[k] if k < len(row) else ""
            is_list = isinstance(cell, list | tuple | set | frozenset | np.ndarray)
            yield list(map(cell_text, cell)) if is_list else listed(cell_text(cell), mark)
        return
    first, end = (0, None) if items else (_id_columns(head), _remarks(head))
    others = [*range(1, first + 1), *([end + 1] if end else [])]
    findings.append(("Columns not read as products", len(others), f"Number {some(others)}"))
    for row in rows:
        cells = [row[k] for k in items if k < len(row)] if items else list(row[first:end])
        yield cells if table.grid.separator else list(map(cell_text, cells))


def list_lines(table: Table, items: str | None, described: Sequence[str]) -> Lines:
    """Each row lists the products of one basket."""
    findings: Findings = []
    lists, batches = _item_lists(table, items, described, findings), []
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
