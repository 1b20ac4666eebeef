"""From a till export to ``Baskets``, with an audit of what was read, dropped and merged."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from basketlab.baskets import layouts
from basketlab.baskets.catalogue import from_lines, merge_case, with_product_file
from basketlab.baskets.core import Baskets, audit_table
from basketlab.baskets.headings import HEADER_MARKS, candidates, recognise, some
from basketlab.baskets.layouts import Lines
from basketlab.baskets.receipts import item_lines, join_rows
from basketlab.baskets.trips import read_trips
from basketlab.errors import InputError, unknown
from basketlab.files import Table, heading_key
from basketlab.formats import Source

LAYOUTS = {
    "lines": "one line per item",
    "wide": "one column per product",
    "list": "one basket a line",
}


def _take_back(matrix: sparse.csr_array, trips: pd.DataFrame) -> None:
    """Set returns against the units that the same customer bought on other receipts.

    The purchases themselves stay: they were in those baskets, and may have led to others.
    Baskets without a customer count as one customer's.
    """
    who = trips["customer"].cat.codes if "customer" in trips else np.zeros(len(trips))
    pairs = np.repeat(np.asarray(who, np.int64) * matrix.shape[1], np.diff(matrix.indptr))
    pairs += matrix.indices
    at = np.flatnonzero(pd.Index(pairs).isin(pairs[matrix.data < 0]))
    pair, units = pd.factorize(pairs[at])[0], matrix.data[at]
    net, bought = (np.bincount(pair, weights) for weights in (units, units.clip(0)))
    matrix.data[at] *= np.maximum(net / np.maximum(bought, 1e-9), 1e-9)[pair]


def _quantities(lines: Lines, trips: pd.DataFrame) -> sparse.csr_array:
    """Baskets by products. A negative line first takes back what the same basket holds."""
    used = lines.basket >= 0
    returns = int((used & (lines.quantity < 0)).sum())
    shape = (lines.basket.max(initial=0) + 1, len(lines.product.values))
    entries = lines.quantity[used], (lines.basket[used], lines.product.codes[used])
    matrix = sparse.csr_array(entries, shape=shape)
    merged = int(used.sum()) - matrix.nnz
    if returns:
        _take_back(matrix, trips)
    np.maximum(matrix.data, 0, out=matrix.data)
    matrix.eliminate_zeros()
    lines.findings += [
        ("Lines with a negative quantity", returns, "Returns: set against the units sold"),
        ("Repeated lines", merged, "Merged: a product counts once in a basket"),
    ]
    return matrix


def _order_by_content(matrix: sparse.csr_array, table: pd.DataFrame) -> np.ndarray:
    """An order for baskets without ids that depends on neither the file's order nor their size."""
    rng = np.random.default_rng(0)
    fingerprints = matrix @ rng.random(matrix.shape[1])
    others = [pd.factorize(table[column], sort=True)[0] for column in table]
    return np.lexsort([fingerprints, *others])[rng.permutation(len(table))]


def _assemble(lines: Lines, catalogue: pd.DataFrame, trips: pd.DataFrame, wide: bool) -> Baskets:
    """Without the baskets and products that have no purchase, unless a wide file spelt them out."""
    pa.default_memory_pool().release_unused()  # or Arrow's spare memory adds to the peak
    matrix = _quantities(lines, trips)
    is_trip = np.diff(matrix.indptr) > 0
    is_trip[lines.basket if wide else []] = True
    rows = np.flatnonzero(is_trip)
    if not lines.ordered:
        rows = rows[_order_by_content(matrix[rows], trips.iloc[rows])]
    if not lines.ordered or len(rows) < len(trips):
        matrix, trips = matrix[rows], trips.iloc[rows].reset_index(drop=True)
    for column in trips.select_dtypes("category"):
        trips[column] = trips[column].cat.remove_unused_categories()
    counts = np.bincount(matrix.indices, minlength=len(catalogue))
    unsold, everywhere = catalogue.index[counts == 0], catalogue.index[counts == len(rows)]
    if len(unsold) and not wide:
        matrix, catalogue = matrix[:, counts > 0], catalogue[counts > 0]
    anonymous = int(trips["customer"].isna().sum()) if "customer" in trips else 0
    cased = catalogue.index[catalogue.index.str.lower().duplicated()]
    lines.findings += [
        ("Baskets without a customer", anonymous, "Kept"),
        ("Ids that differ from another only in case", len(cased), f"Kept apart: {some(cased, 3)}"),
        ("Products in no basket", len(unsold), some(unsold)),
        ("Products in every basket", len(everywhere), some(everywhere)),
    ]
    return Baskets(matrix, catalogue, trips)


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
    layout = layout or layouts.guess_layout(table, product, keys)

    keys = [table.header[table.find(key)] for key in keys]
    # Shopify calls its order number Name.
    shopify = "Name" if {"Name", "Lineitem name"} <= set(table.headings) else None
    given = {"basket": [*candidates(keys, "basket"), *keys, shopify][0]}
    given |= {"customer": customer, "channel": channel, "store": None, "till": None, "date": None}
    if layout == "lines":
        # A column that the user names may be in the product file alone.
        elsewhere = set(listed.headings) - set(table.headings) if listed else set()
        given |= {k: None if v in elsewhere and k != "product" else v for k, v in of_item.items()}
        roles = recognise(table, given | {"takings": None, "status": None})
        lines = item_lines(table, roles, keys)
    elif layout == "wide":
        roles = recognise(table, given, fits=partial(layouts.may_describe, table))
        lines = layouts.wide_lines(table, [*roles.values(), *keys, *kept])
    else:
        roles = recognise(table, given) if layouts.has_header(table, product) else {}
        lines = layouts.list_lines(table, product, [*roles.values(), *keys, *kept])
    if layout != "lines" and "basket" in roles:
        join_rows(lines, table, roles["basket"], keys)
    spellings = len(lines.product.values)
    lines.product = merge_case(lines.product)
    merged = spellings - len(lines.product.values)
    lines.findings.append(("Spellings of products", merged, "Merged: only case or spacing differs"))

    trips = read_trips(table, lines, roles, kept, key_is_chosen=bool(keys))
    catalogue = from_lines(table, roles, lines, chosen=bool(product))
    baskets = _assemble(lines, catalogue, trips, layout == "wide")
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
