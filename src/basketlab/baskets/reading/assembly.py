"""From lines to the sparse table of baskets, net of returns."""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from basketlab.baskets.core import Baskets
from basketlab.baskets.reading.headings import some
from basketlab.baskets.reading.lines import Lines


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


def assemble(lines: Lines, catalogue: pd.DataFrame, trips: pd.DataFrame, wide: bool) -> Baskets:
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
