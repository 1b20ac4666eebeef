"""The chance of each purchase if no product had any effect on another.

Each product has a logit with a term for the customer, one for the trip's size and one for each
covariate. Baskets that agree on all of these form a *cell* and share their chances, and a customer
has no chance of a product that they never bought. So nothing here is baskets by products.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numba import njit
from scipy import sparse

from basketlab.baskets.core import Baskets
from basketlab.errors import InputError, unknown

LONGEST_RUN = 1024
_FEWEST_RUNS = 10
_SIZE_RATIO = 1.25
_LEAST_IN_A_BAND = 30
_NUMERIC_BANDS = 10

# Kernels with the same options share their compiled helpers, which shortens the first run.
# For the same reason they use plain loops where numpy's shorthand is slow to compile.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc"},
    "no_cfunc_wrapper": True,
}
kernel = njit(cache=True, nogil=True, **_OPTIONS)


class Fit(NamedTuple):
    """One product's logit: its buyers' cells and chances, and the odds factors that make them."""

    cells: np.ndarray
    chances: np.ndarray
    buyers: np.ndarray
    tastes: np.ndarray
    factors: np.ndarray


@dataclass(frozen=True, eq=False)
class Cells:
    """Baskets in an order that does not depend on the file's: by customer, run and cell.

    A *run* is the unit of clustering and resampling: one customer's baskets. Customers seen once
    have no taste to learn, so they count as one customer, who is cut at random into many runs.
    So is a customer with very many baskets, such as a shared guest account.

    Attributes:
        rows: each sorted basket's place in the original.
        bought: the sorted baskets' purchases.
        totals: purchases by cell and product.
        first_row: where each cell starts among the baskets. ``first_cell`` is the same for each
            run among the cells, and ``first_run`` for each customer among the runs.
        levels: each term's level in each cell, numbered on from one term to the next.
        promoted: flags by level of the last term and by product, if there are promotions.
        pooled: whether the last customer is the pool of those seen once.
    """

    rows: np.ndarray
    bought: sparse.csr_array
    totals: sparse.csc_array
    first_row: np.ndarray
    first_cell: np.ndarray
    first_run: np.ndarray
    levels: np.ndarray
    promoted: np.ndarray | None
    pooled: bool

    def fit(self, product: int) -> Fit:
        """The maximum-likelihood logit of one product."""
        own = slice(*self.totals.indptr[product : product + 2])
        sold_in, sold = self.totals.indices[own], self.totals.data[own]
        starts = self.first_cell[self.first_run]
        buyers = pd.unique(np.searchsorted(starts, sold_in, side="right") - 1)
        # All the promoted levels share one factor, and all the others another.
        shared = np.arange(self.levels.max() + 1)
        if self.promoted is not None:
            first = self.levels[-1].min()
            shared[first:] = first + self.promoted[:, product]
        first, stop = starts[buyers], starts[buyers + 1]
        cells = np.empty((stop - first).sum(), np.int64)
        factors = np.ones(len(buyers) + len(shared) + 1)
        design = (first, stop, self.first_row, self.levels, len(buyers) + shared)
        odds = _logit(*design, sold_in.astype(np.int64), sold, cells, factors)
        tastes, others = factors[: len(buyers)], factors[len(buyers) + shared]
        return Fit(cells, odds / (1 + odds), buyers, tastes, others)


@kernel
def _logit(
    starts: np.ndarray,
    stops: np.ndarray,
    first_row: np.ndarray,
    levels: np.ndarray,
    shared: np.ndarray,
    sold_in: np.ndarray,
    sold: np.ndarray,
    cells: np.ndarray,
    factors: np.ndarray,
) -> np.ndarray:
    """Fill ``cells`` and ``factors`` and return the odds, by Newton's steps on each term in turn.

    Term 0 is the buyer.
    """
    terms, count, size = len(levels) + 1, len(cells), len(factors)
    baskets, odds, codes = np.empty(count), np.empty(count), np.empty((terms, count), np.uint32)
    observed, expected, spread, step = (
        np.empty(size),
        np.empty(size),
        np.empty(size),
        np.empty(size),
    )
    observed[:] = 0
    c = sale = 0
    for buyer in range(len(starts)):
        for cell in range(starts[buyer], stops[buyer]):
            cells[c], baskets[c] = cell, first_row[cell + 1] - first_row[cell]
            codes[0, c] = buyer
            for term in range(1, terms):
                codes[term, c] = shared[levels[term - 1, cell]]
            if sale < len(sold) and sold_in[sale] == cell:
                for term in range(terms):
                    observed[codes[term, c]] += sold[sale]
                sale += 1
            c += 1
        missed = first_row[stops[buyer]] - first_row[starts[buyer]] - observed[buyer]
        factors[buyer] = observed[buyer] / max(missed, 1e-6)
    for c in range(count):
        odds[c] = factors[codes[0, c]]
    for _ in range(30):
        worst = 0.0
        for term in range(terms - 1, -1, -1):
            code = codes[term]
            expected[:], spread[:] = 0, 0
            for c in range(count):
                miss = 1 / (1 + odds[c])
                mean = baskets[c] * (1 - miss)
                expected[code[c]] += mean
                spread[code[c]] += mean * miss
            # A weak prior keeps a thin level finite. Tastes need none, and must not be shrunk.
            prior = 0.05 if term else 0.0
            for level in range(size):
                if expected[level] > 0:
                    score = observed[level] - expected[level]
                    score -= prior * np.log(factors[level]) if term else 0.0
                    information = spread[level] + prior + 1e-3
                    worst = max(worst, score**2 / information)
                    step[level] = np.exp(min(max(score / information, -1.0), 1.0))
                    factors[level] *= step[level]
            for c in range(count):
                odds[c] *= step[code[c]]
        if worst < 0.01:
            break
    return odds


def _size_bands(sizes: np.ndarray) -> np.ndarray:
    """Each small size on its own, then ever wider bands. The thin top bands are merged."""
    bands = (np.log1p(sizes) / np.log(_SIZE_RATIO)).astype(int)
    place = max(len(bands) - _LEAST_IN_A_BAND, 0)
    return np.minimum(bands, np.partition(bands, place)[place])


def _column(trips: pd.DataFrame, name: str) -> pd.Series:
    if name not in trips:
        raise unknown("trip column", name, trips.columns)
    return trips[name]


def _covariate(trips: pd.DataFrame, name: str) -> np.ndarray:
    """A level for each value, or for each tenth of a measurement. Missing is a level too."""
    values = _column(trips, name)
    if pd.api.types.is_float_dtype(values) and (values.dropna() % 1).any():
        values = values.rank(pct=True, method="min").mul(_NUMERIC_BANDS).floordiv(1)
    codes, levels = pd.factorize(values, sort=True, use_na_sentinel=False)
    if len(levels) > len(trips) / 5:
        raise InputError(
            f"The covariate {name!r} has {len(levels):,} values in {len(trips):,} baskets, so it "
            "would explain every purchase. Group its values first."
        )
    return codes


def promotion_flags(
    trips: pd.DataFrame, products: Sequence[str], promotions: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """Each trip's occasion, such as a store and week, and flags by occasion and product.

    ``promotions`` has a ``product`` column and the trip columns that say where and when.
    """
    keys = [name for name in promotions if name != "product"]
    if "product" not in promotions or not keys:
        raise InputError("promotions needs a 'product' column and trip columns such as 'week'.")
    grouped = trips.groupby([_column(trips, key) for key in keys], dropna=False)
    occasions = pd.MultiIndex.from_frame(grouped.size().index.to_frame())
    rows = occasions.get_indexer(pd.MultiIndex.from_frame(promotions[keys]))
    columns = pd.Index(products).get_indexer(promotions["product"])
    known = (rows >= 0) & (columns >= 0)
    if not known.any():
        raise InputError("No promotion matches a trip and a modelled product. Check the names.")
    flags = np.zeros((len(occasions), len(products)), bool)
    flags[rows[known], columns[known]] = True
    return grouped.ngroup().to_numpy(), flags


def _dense_codes(values: np.ndarray) -> np.ndarray:
    return pd.factorize(values, sort=True)[0]


def _starts(sorted_values: np.ndarray) -> np.ndarray:
    """Where each stretch of equal values starts, and where the last one ends."""
    return np.flatnonzero(np.diff(sorted_values, prepend=-1, append=-1))


def _runs(
    owner: np.ndarray, once: np.ndarray, kind: np.ndarray, bought: sparse.csr_array
) -> np.ndarray:
    """Each basket's run. The cuts depend on what baskets hold, not on the order they came in."""
    rng = np.random.default_rng(0)
    trips = np.bincount(owner)[owner]
    cut = np.flatnonzero(once | (trips > min(LONGEST_RUN, len(owner) / _FEWEST_RUNS)))
    content = bought[cut] @ rng.random(bought.shape[1]) + kind[cut] * np.pi
    content += np.where(once, 0, 1 + owner)[cut] * np.e
    cut = rng.permutation(cut[np.argsort(content, kind="stable")])
    place = pd.Series(cut).groupby(owner[cut]).cumcount().to_numpy()
    piece = np.zeros(len(owner), int)
    piece[cut] = place // np.clip(trips[cut] // 240, 1, LONGEST_RUN)
    return _dense_codes(owner * (piece.max() + 1) + piece)


def make_cells(
    baskets: Baskets,
    products: Sequence[str],
    sizes: np.ndarray,
    *,
    keep: np.ndarray | None = None,
    covariates: Sequence[str] = (),
    promotions: pd.DataFrame | None = None,
) -> Cells:
    """Group the baskets, or those that the mask ``keep`` picks, by all that the logits use."""
    rows = np.arange(len(baskets)) if keep is None else np.flatnonzero(keep)
    terms = [_size_bands(sizes[rows])] + [_covariate(baskets.trips, c)[rows] for c in covariates]
    promoted = None
    if promotions is not None:
        occasion, flags = promotion_flags(baskets.trips, products, promotions)
        promoted = flags[np.unique(occasion[rows])]
        terms.append(occasion[rows])
    kind, levels = np.zeros(len(rows), int), [np.full(1, -1)]
    for term in map(_dense_codes, terms):
        kind = _dense_codes(kind * (term.max() + 1) + term)
        levels.append((term + levels[-1].max() + 1).astype(np.int32))

    customer = baskets.customer_codes()[rows]
    once = np.bincount(customer)[customer] == 1
    owner = np.where(once, len(baskets), customer)
    bought = baskets.matrix(products).astype(np.float32)[rows]
    bought.sort_indices()
    run = _runs(owner, once, kind, bought)
    cell = run * (kind.max() + 1) + kind
    order = np.argsort(cell, kind="stable")  # the default breaks ties by kind of processor
    bought, first_row = bought[order], _starts(cell[order])
    leaders = order[first_row[:-1]]
    first_cell = _starts(run[leaders])
    merged = (bought.data, bought.indices, bought.indptr[first_row])
    totals = sparse.csr_array(merged, shape=(len(leaders), len(products))).tocsc()
    totals.sum_duplicates()
    first_run = _starts(owner[leaders[first_cell[:-1]]])
    by_cell = np.array([term[leaders] for term in levels[1:]])
    return Cells(
        rows[order], bought, totals, first_row, first_cell, first_run, by_cell, promoted, once.any()
    )
