"""One line per item: which lines count, and which basket each belongs to."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow.compute as pc

from basketlab.baskets.headings import candidates, some
from basketlab.baskets.layouts import Lines
from basketlab.errors import InputError
from basketlab.files import Table

_CANCELLED = r"(?i)cancell?ed|void(ed)?|refunded|returned|failed"


def refine(basket: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Baskets split by a further key, and numbered in the order of the two."""
    pairs = pc.dictionary_encode(basket * np.int64(codes.max() + 2) + codes + 1)
    ranks = pc.rank(pairs.dictionary).to_numpy().astype(np.int32) - 1
    return np.where(basket < 0, np.int32(-1), ranks[pairs.indices.to_numpy()])


def item_lines(table: Table, roles: Mapping[str, str], keys: Sequence[str]) -> Lines:
    """The lines of a table that has one per item. ``keys`` are the user's basket columns."""
    if missing := [role for role in ("basket", "product") if role not in roles]:
        raise InputError(
            f"{table.name}: found no {' or '.join(missing)} column among {some(table.headings)}. "
            f"Add {' '.join(f'--{role} COLUMN' for role in missing)}."
            + " Repeat --basket if several columns identify a basket."
            * ("basket" in missing)
        )
    if roles["product"] in keys:
        raise InputError(f"{roles['product']!r} cannot be both the basket and the product.")
    product, first = table.column(roles["product"]), table.column(roles["basket"])
    lines = Lines(
        first.codes.copy(), product, np.ones(len(product.codes), np.float32), ordered=True
    )
    blank = (first.codes < 0) & (product.codes < 0)
    orphans = (first.codes < 0) & ~blank
    if orphans.sum() > max(10, 0.2 * len(orphans)):
        raise InputError(
            f"{table.name}, row {table.rows[int(orphans.argmax())]}: {first.name!r} is empty here "
            f"and on {orphans.sum() - 1:,} more lines. Fill it in on every line, or remove them."
        )
    lines.findings += [
        ("Lines read", int((~blank).sum()), f"{table.name}, as {table.grid.reading}"),
        ("Lines without a basket", int(orphans.sum()), "Dropped"),
    ]
    lines.drop(product.codes < 0, "Lines without a product", "Dropped")
    # Many tills mark a credit note by a C before its number.
    if first.values.str.isdigit().mean() > 0.5:
        credit = first.spread(first.values.str.fullmatch(r"[Cc]\d+"), False)
        lines.drop(credit, "Lines of cancelled invoices", "Dropped: the number starts with C")
    del first, blank, orphans
    if "status" in roles:
        status = table.column(roles["status"])
        cancelled = status.spread(status.values.str.fullmatch(_CANCELLED), False)
        lines.drop(cancelled, "Lines of cancelled orders", f"Dropped: see {status.name!r}")
    for key in keys:
        if key != roles["basket"]:
            # Beside a receipt number a timestamp stands for its day, as each scan may have its own.
            column = table.days(key) if candidates(keys, "basket") else table.column(key)
            lines.basket = refine(lines.basket, column.codes)
    if "quantity" in roles:
        column = table.column(roles["quantity"])
        lines.quantity = column.spread(table.numbers(column).clip(-1e9, 1e9).astype("f"), np.nan)
        lines.drop(np.isnan(lines.quantity), "Lines without a quantity", "Dropped")
        lines.drop(lines.quantity == 0, "Lines with a zero quantity", "Dropped")
    return lines
