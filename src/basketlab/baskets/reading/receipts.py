"""The layout with one line per item: which lines count, and which basket each belongs to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from basketlab.baskets.reading.headings import PER_UNIT, some
from basketlab.baskets.reading.lines import Findings, Lines, by_keys
from basketlab.cells import Column
from basketlab.errors import InputError
from basketlab.files import Table, heading_key

_CANCELLED = r"(?i)cancell?ed|void(ed)?|refunded|returned|failed|storniert|annulée?"


def _products(table: Table, roles: Mapping[str, str], findings: Findings) -> Column:
    """Each line's product id or, as many shops give only some products one, its name."""
    product = table.ids(roles["product"])
    if "name" not in roles or product.codes.min(initial=0) >= 0:
        return product
    name = table.column(roles["name"])
    named = (product.codes < 0) & (name.codes >= 0)
    findings.append(("Lines with a name but no id", int(named.sum()), "The name is the id"))
    codes = np.where(named, name.codes + len(product.values), product.codes)
    both = replace(product, codes=codes, values=pd.concat([product.values, name.values]))
    return both.renamed(both.values.where(both.counts() > 0))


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
    findings: Findings = []
    product, first = _products(table, roles, findings), table.ids(roles["basket"])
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
        *findings,
    ]
    lines.drop(product.codes < 0, "Lines without a product", "Dropped")
    # Many tills mark a credit note by a C before its number.
    numbered = first.values.str.isdigit().mean() > 0.5
    credit = first.spread(first.values.str.fullmatch(r"[Cc]\d+") & numbered, False)
    del first, blank, orphans
    lines.basket = by_keys(lines.basket, table, roles["basket"], keys)
    if "status" in roles:
        status = table.column(roles["status"])
        cancelled = status.spread(status.values.str.fullmatch(_CANCELLED), False)
        # Shopify writes an order's status on its first line only. A column that is empty for
        # every sound line marks single lines instead.
        if (status.codes[~cancelled] >= 0).any():
            cancelled |= (status.codes < 0) & np.isin(lines.basket, lines.basket[cancelled])
        lines.drop(cancelled, "Lines of cancelled orders", f"Dropped: see {status.name!r}")
    if "quantity" in roles:
        column = table.column(roles["quantity"])
        lines.quantity = column.spread(table.numbers(column).clip(-1e9, 1e9).astype("f"), np.nan)
        lines.drop(np.isnan(lines.quantity), "Lines without a quantity", "Dropped")
        lines.drop(lines.quantity == 0, "Lines with a zero quantity", "Dropped")
    lines.quantity[credit] = -np.abs(lines.quantity[credit])
    detail = "Read as returns: the number starts with C"
    lines.findings.append(("Lines of cancelled invoices", int(credit.sum()), detail))
    if "price" in roles and (negative := lines.quantity < 0).any():
        column = table.column(roles["price"])
        free = column.spread(table.numbers(column) == 0, False)
        lines.drop(negative & free, "Write-offs", "Dropped: a negative quantity at a price of 0")
    return lines


def settle_price(table: Table, roles: dict[str, str], lines: Lines) -> dict[str, str]:
    """The roles, with the price as the line's takings if it rises in step with the quantity."""
    if not {"price", "quantity"} <= roles.keys() or heading_key(roles["price"]) in PER_UNIT:
        return roles
    column, sample = table.column(roles["price"]), slice(None, None, 1 + len(lines.basket) // 10**6)
    money = column.take(sample).spread(table.numbers(column), np.nan)
    sold = pd.DataFrame({"money": money, "units": lines.quantity[sample]})
    used = (lines.basket[sample] >= 0) & (sold > 0).all(axis=1)
    logs = np.log(sold[used])
    logs["each"] = logs["money"] - logs["units"]
    scatter = (logs - logs.groupby(lines.product.codes[sample][used]).transform("median")).abs()
    # Under discounts for bulk, a unit price falls with the quantity, and never comes near this.
    if not scatter["each"].sum() < 0.75 * scatter["money"].sum():
        return roles
    detail = f"{column.name!r} rises with the quantity, so it is divided by it"
    lines.findings.append(("Prices read as line totals", int((lines.basket >= 0).sum()), detail))
    return {k: v for k, v in roles.items() if k != "price"} | {"takings": column.name}
