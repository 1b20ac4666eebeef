"""From a till export to ``Baskets``, with an audit of what was read, dropped and merged.

A file in any layout (``receipts``, ``wide`` or ``lists``) first becomes ``lines``. Those give the
``trips`` and the ``catalogue``, and ``assembly`` puts the three together.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from basketlab.baskets.core import Baskets, audit_table
from basketlab.baskets.reading import lists, wide
from basketlab.baskets.reading.assembly import assemble
from basketlab.baskets.reading.catalogue import from_lines
from basketlab.baskets.reading.headings import (
    HEADER_MARKS,
    LISTS,
    TRIP_ROLES,
    candidates,
    recognise,
    some,
)
from basketlab.baskets.reading.lines import join_rows, merge_case
from basketlab.baskets.reading.product_file import with_product_file
from basketlab.baskets.reading.receipts import item_lines, settle_price
from basketlab.baskets.reading.trips import read_trips
from basketlab.errors import InputError, unknown
from basketlab.files import Table, heading_key
from basketlab.formats import Source

LAYOUTS = {
    "lines": "one line per item",
    "wide": "one column per product",
    "list": "one basket a line",
}


def _guess_layout(table: Table, product: str | None, keys: Sequence[str]) -> str:
    heading = lists.items_heading(table, product)
    if not product and heading_key(heading or "items") in LISTS.split() and wide.looks_wide(table):
        return "wide"
    if heading:
        return "list" if lists.holds_lists(table, heading, keys) else "lines"
    if lists.looks_listed(table):
        return "list"
    raise InputError(
        f"{table.name}: cannot tell the layout from the columns {some(table.headings)}. "
        "Add --basket COLUMN --product COLUMN if a line is one item, --layout wide if a column "
        "is one product, or --layout list if a line lists one basket. The first two need a header."
    )


def _names(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def read_baskets(
    source: Source | pd.Series | list[Any],
    *,
    basket: str | Sequence[str] | None = None,
    product: str | None = None,
    customer: str | None = None,
    category: str | None = None,
    quantity: str | None = None,
    price: str | None = None,
    channel: str | None = None,
    name: str | None = None,
    covariates: str | Sequence[str] | None = None,
    layout: str | None = None,
    products: Source | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Baskets:
    """Read a CSV, TSV, xlsx or Parquet file, a frame, or a list of baskets. Ids stay text.

    Usual headings are recognised. The keywords from ``basket`` to ``name`` name the columns that
    are not, and ``"none"`` ignores one that is. The order of the file's rows does not matter.

    Args:
        basket: the column, or the columns, that identify a basket.
        covariates: further columns to keep in ``trips``, for ``discover(covariates=...)``.
            A recognised store is kept as ``store``, and a date as ``month``.
        layout: ``lines`` (one per item), ``wide`` (one column per product) or ``list`` (one
            basket a line). By default it is told from the file.
        products: a file or frame with a row per product, and any of ``name``, ``category``,
            ``price``, ``margin``, ``space`` and ``current``.
    """
    if layout is not None and layout not in LAYOUTS:
        raise unknown("layout", layout, LAYOUTS)
    if isinstance(source, list | pd.Series):
        source = pd.DataFrame({"items": list(source)})
    keys, kept = _names(basket), _names(covariates)
    of_item = {"product": product, "quantity": quantity, "price": price}
    of_item |= {"name": name, "category": category}
    known = HEADER_MARKS | {heading_key(h) for h in [*keys, product, customer, quantity] if h}
    opened = partial(Table, encoding=encoding, decimal=decimal)
    table = opened(source, known=known.__contains__, separator=separator, sheet=sheet)
    known |= {"name", "category"}
    listed = None if products is None else opened(products, known=known.__contains__)
    layout = layout or _guess_layout(table, product, keys)

    keys = [table.header[table.find(key)] for key in keys]
    # Shopify calls its order number Name.
    shopify = "Name" if {"Name", "Lineitem name"} <= set(table.headings) else None
    first_key = [*candidates(keys, "basket"), *keys, shopify][0]
    given = dict.fromkeys(TRIP_ROLES) | {"basket": first_key, "customer": customer}
    given["channel"] = channel
    if layout == "lines":
        # A column that the user names may be in the product file alone.
        elsewhere = set(listed.headings) - set(table.headings) if listed else set()
        given |= {k: None if v in elsewhere and k != "product" else v for k, v in of_item.items()}
        roles = recognise(table, given | {"takings": None, "status": None})
        lines = item_lines(table, roles, keys)
        roles = settle_price(table, roles, lines)
    elif layout == "wide":
        roles = recognise(table, given, fits=partial(wide.may_describe, table))
        lines = wide.wide_lines(table, [*roles.values(), *keys, *kept])
    else:
        roles = recognise(table, given) if lists.has_header(table, product) else {}
        lines = lists.list_lines(table, product, [*roles.values(), *keys, *kept])
    if layout != "lines" and "basket" in roles:
        join_rows(lines, table, roles["basket"], keys)
    spellings = len(lines.product.values)
    lines.product = merge_case(lines.product)
    merged = spellings - len(lines.product.values)
    lines.findings.append(("Spellings of products", merged, "Merged: only case or spacing differs"))

    trips = read_trips(table, lines, roles, kept, key_is_chosen=bool(keys))
    catalogue = from_lines(table, roles, lines, chosen=bool(product))
    baskets = assemble(lines, catalogue, trips, layout == "wide")
    if not baskets.quantities.nnz:
        raise InputError(
            f"{table.name} holds no purchases. It needs rows with a basket, a product and, "
            "if there is such a column, a positive quantity."
        )
    catalogue, findings = baskets.catalogue, lines.findings
    if listed:
        of_item["product"] = roles.get("product")
        catalogue = with_product_file(catalogue, listed, of_item, findings)
    roles |= {"basket": " + ".join(keys)} if keys else {}
    columns = "".join(f"; {role}: {heading}" for role, heading in roles.items())
    findings += [
        ("Baskets", len(baskets), f"From {LAYOUTS[layout]}{columns}"),
        ("Products", len(catalogue), f"{baskets.quantities.nnz:,} purchases in all"),
    ]
    audit = audit_table(finding for finding in dict.fromkeys(findings) if finding[1])
    return replace(baskets, catalogue=catalogue, audit=audit)
