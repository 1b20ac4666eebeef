"""One line per item: which lines count, and which basket and customer each belongs to."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from basketlab.baskets.catalogue import merge_case
from basketlab.baskets.headings import candidates, some
from basketlab.baskets.layouts import Lines
from basketlab.cells import MISSING, Column
from basketlab.errors import InputError
from basketlab.files import Table

_NOBODY = (*MISSING, "guest", "anonymous", "unknown", "walk-in")
_CANCELLED = r"(?i)cancell?ed|void(ed)?|refunded|returned|failed"
_TIME_OF_DAY = r"[ T]+\d{1,2}:\d\d.*$"


def per_basket(basket: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each basket's highest code, and whether its lines disagree. The last entry is a spare."""
    highest = np.full(basket.max(initial=0) + 2, -1, np.int32)
    np.maximum.at(highest, basket, codes)
    mixed = np.zeros(len(highest), bool)
    mixed[basket[(highest[basket] != codes) & (codes >= 0)]] = True
    mixed[-1] = False
    return highest, mixed


def _refine(basket: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Baskets split by a further key, and numbered in the order of the two."""
    pairs = pc.dictionary_encode(basket * np.int64(codes.max() + 2) + codes + 1)
    ranks = pc.rank(pairs.dictionary).to_numpy().astype(np.int32) - 1
    return np.where(basket < 0, np.int32(-1), ranks[pairs.indices.to_numpy()])


def _day(column: Column) -> Column:
    return column.renamed(column.values.str.replace(_TIME_OF_DAY, "", regex=True))


def _check_restarts(table: Table, roles: Mapping[str, str], lines: Lines, chosen: bool) -> None:
    """Receipt numbers that recur in other stores or on other days would merge strangers."""
    varying, count = [], 0
    for heading in (roles[role] for role in ("store", "till", "date") if role in roles):
        mixed = per_basket(lines.basket, _day(table.column(heading)).codes)[1]
        count = max(count, int(mixed.sum()))
        varying += [heading] * bool(mixed.mean() > 0.01)
    if varying and not chosen:
        flags = " ".join(f"--basket {heading!r}" for heading in [*varying, roles["basket"]])
        raise InputError(
            f"{table.name}: {count:,} values of {roles['basket']!r} recur with another "
            f"{' or '.join(map(repr, varying))}. If the numbers restart, add {flags}. "
            f"If not, add --basket {roles['basket']!r}."
        )
    remedy = "Kept whole. If receipt numbers restart, add the store or day to the basket key"
    lines.findings.append(("Baskets with two stores, tills or days", count, remedy))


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
    lines.findings += [
        ("Lines read", int((~blank).sum()), f"{table.name}, as {table.grid.reading}"),
        ("Lines without a basket", int(((first.codes < 0) & ~blank).sum()), "Dropped"),
    ]
    lines.drop(product.codes < 0, "Lines without a product", "Dropped")
    # Many tills mark a credit note by a C before its number.
    if first.values.str.isdigit().mean() > 0.5:
        credit = first.spread(first.values.str.fullmatch(r"[Cc]\d+"), False)
        lines.drop(credit, "Lines of cancelled invoices", "Dropped: the number starts with C")
    del first, blank
    if "status" in roles:
        status = table.column(roles["status"])
        cancelled = status.spread(status.values.str.fullmatch(_CANCELLED), False)
        lines.drop(cancelled, "Lines of cancelled orders", f"Dropped: see {status.name!r}")
    for key in keys:
        if key != roles["basket"]:
            column = table.column(key)
            # Beside a receipt number a timestamp stands for its day, as each scan may have its own.
            column = _day(column) if candidates(keys, "basket") else column
            lines.basket = _refine(lines.basket, column.codes)
    _check_restarts(table, roles, lines, chosen=bool(keys))
    if "quantity" in roles:
        column = table.column(roles["quantity"])
        lines.quantity = column.spread(table.numbers(column).clip(-1e9, 1e9).astype("f"), np.nan)
        lines.drop(np.isnan(lines.quantity), "Lines without a quantity", "Dropped")
        lines.drop(lines.quantity == 0, "Lines with a zero quantity", "Dropped")
    return lines


def _covariate(table: Table, column: Column, codes: np.ndarray) -> np.ndarray | pd.Categorical:
    """Numbers where every value is one and the heading is not that of an id; otherwise labels."""
    labels = pd.Categorical.from_codes(codes, pd.Index(column.values))
    if candidates([column.name], "store") or candidates([column.name], "till"):
        return labels
    try:
        return np.append(table.numbers(column), np.nan)[codes]
    except InputError:
        return labels


def trips(table: Table, lines: Lines, headings: Mapping[str, str]) -> pd.DataFrame:
    """The customer, channel and covariates of each basket, by its number."""
    columns = {}
    for role, heading in headings.items():
        column = table.column(heading)
        column = column if lines.row is None else column.take(lines.row)
        if role == "customer":
            column = column.renamed(column.values.mask(column.values.str.lower().isin(_NOBODY)))
        elif role == "channel":
            column = merge_case(column)
        else:
            column = _day(column)
        codes, mixed = per_basket(lines.basket, column.codes)
        if role == "customer" and mixed.any():
            lines.basket = _refine(lines.basket, np.where(mixed[lines.basket], column.codes, 0))
            codes = per_basket(lines.basket, column.codes)[0]
            detail = (
                "Split by customer. If receipt numbers restart, add the store or day to the key"
            )
            lines.findings.append(("Baskets with two customers", int(mixed.sum()), detail))
        else:
            detail = "The last in alphabetical order is used"
            lines.findings.append((f"Baskets with two values of {role}", int(mixed.sum()), detail))
        if role in ("customer", "channel"):
            columns[role] = pd.Categorical.from_codes(codes[:-1], pd.Index(column.values))
        else:
            columns[role] = _covariate(table, column, codes[:-1])
    return pd.DataFrame(columns, index=pd.RangeIndex(lines.basket.max(initial=0) + 1))
