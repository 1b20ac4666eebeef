"""What every layout is read into: one line an item, with the basket that it belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from basketlab.baskets.reading.headings import candidates
from basketlab.cells import Column
from basketlab.files import Table

Findings = list[tuple[str, int, str]]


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


def rows_read(table: Table, count: int) -> tuple[str, int, str]:
    return "Rows read", count, f"{table.name}, as {table.grid.reading}"


def refine(basket: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Baskets split by a further key, and numbered in the order of the two."""
    pairs = pc.dictionary_encode(basket * np.int64(codes.max() + 2) + codes + 1)
    ranks = pc.rank(pairs.dictionary).to_numpy().astype(np.int32) - 1
    return np.where(basket < 0, np.int32(-1), ranks[pairs.indices.to_numpy()])


def by_keys(basket: np.ndarray, table: Table, first: str, keys: Sequence[str]) -> np.ndarray:
    """Baskets split by each of the user's key columns but the first."""
    for key in keys:
        if key != first:
            # Beside a receipt number a timestamp stands for its day, as each scan may have its own.
            column = table.days(key) if candidates(keys, "basket") else table.column(key)
            basket = refine(basket, column.codes)
    return basket


def join_rows(lines: Lines, table: Table, first: str, keys: Sequence[str]) -> None:
    """Rows of one product each, as ``get_dummies`` makes them, are lines of their id's basket."""
    if np.bincount(lines.basket).max(initial=0) > 1:
        return
    ids = by_keys(table.ids(first).codes, table, first, keys)
    alone = ids.max(initial=0) + np.cumsum(ids < 0, dtype=np.int32)
    lines.basket = np.where(ids < 0, alone, ids)[lines.basket]


def merge_case(column: Column) -> Column:
    """Words that differ only in case or spacing, in their commonest spelling. Codes stay apart."""
    words = column.values[~column.values.str.contains(r"\d") & (column.values.str.len() > 2)]
    keys = words.str.normalize("NFKC").str.lower().str.replace("[\\s\u00a0]+", " ", regex=True)
    if keys.is_unique:
        return column
    ranked = words.iloc[np.argsort(-column.counts()[words.index], kind="stable")]
    return column.renamed(ranked.groupby(keys).transform("first").combine_first(column.values))
