"""Baskets like the real ones, in which the only product effects are those that we plant."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from basketlab.baskets.baseline import Cells, Fit, make_cells
from basketlab.baskets.core import Baskets, audit_table
from basketlab.errors import InputError
from basketlab.parallel import parallel_map

PLANTED_EFFECTS = (0.08, 0.25)


def _draw(cells: Cells, fit: Fit, rng: np.random.Generator) -> np.ndarray:
    """The baskets that buy. Points fall at random on a line where each basket has its stretch."""
    first, stop = cells.first_row[fit.cells], cells.first_row[fit.cells + 1]
    stretch = -np.log1p(-np.minimum(fit.chances, 1 - 1e-6))
    ends = np.cumsum(stretch * (stop - first))
    length = ends.max(initial=0)
    hit = np.searchsorted(ends, np.sort(rng.uniform(0, length, rng.poisson(length))))
    return pd.unique(rng.integers(first[hit], stop[hit]))


def _plant(
    cells: Cells,
    fit: Fit,
    buyers: np.ndarray,
    parents: list[tuple[np.ndarray, float]],
    rng: np.random.Generator,
) -> np.ndarray:
    """The buyers, once the baskets that hold a parent are drawn again with its effect added."""
    rows, place = np.unique(np.concatenate([held for held, _ in parents]), return_inverse=True)
    added = np.concatenate([np.full(len(held), effect) for held, effect in parents])
    by_cell = np.zeros(len(cells.first_row))
    by_cell[fit.cells] = fit.chances
    chances = by_cell[np.searchsorted(cells.first_row, rows, side="right") - 1]
    chances += np.bincount(place, added, len(rows))
    return np.concatenate(
        [buyers[~np.isin(buyers, rows, kind="table")], rows[rng.random(len(rows)) < chances]]
    )


def _replace_columns(
    baskets: Baskets, names: np.ndarray, buyers: list[np.ndarray], rng: np.random.Generator
) -> sparse.csc_array:
    """The quantities with new buyers for these products, and units drawn from the real ones."""
    real = baskets.quantities.tocsc()
    columns = np.split(real.indices, real.indptr[1:-1])
    units = np.split(real.data, real.indptr[1:-1])
    for column, rows in zip(baskets.products.get_indexer(names), buyers, strict=True):
        columns[column] = rows
        units[column] = rng.choice(units[column] if len(units[column]) else [1], len(rows))
    starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
    entries = np.concatenate(units, dtype=real.dtype), np.concatenate(columns, dtype=np.int32)
    return sparse.csc_array((*entries, starts), shape=real.shape)


def placebo(
    baskets: Baskets, products: Sequence[str] | None = None, *, planted: int = 0, seed: int = 0
) -> tuple[Baskets, pd.DataFrame]:
    """The same trips with the products drawn afresh, and the planted edges.

    Each product is drawn on its own, from the customer's taste and the real trip's size. Other
    purchases stay as they were. A search sees only those, so its measure of size is blurred, as in
    real data. Each planted edge adds 0.08 to 0.25 to its target's chance, up to certainty.
    """
    products = baskets.modelled() if products is None else list(products)
    names = np.array(sorted(products), object)
    sources, targets = np.triu_indices(len(names), 1)
    if not len(baskets):
        raise InputError("There are no baskets to draw a placebo from.")
    if not 0 <= planted <= len(sources):
        raise InputError(f"planted must be from 0 to {len(sources):,}, the number of pairs.")
    rng = np.random.default_rng(seed)
    names = rng.permutation(names)
    pairs = np.sort(rng.choice(len(sources), planted, replace=False))
    sources, targets = sources[pairs], targets[pairs]
    effects = rng.uniform(*PLANTED_EFFECTS, planted)

    cells = make_cells(baskets, list(names), baskets.sizes)
    tasks = list(enumerate(rng.spawn(len(names))))
    buyers = parallel_map(lambda task: _draw(cells, cells.fit(task[0]), task[1]), tasks, local=True)
    for target in np.unique(targets):
        into = np.flatnonzero(targets == target)
        parents = [(buyers[sources[edge]], effects[edge]) for edge in into]
        buyers[target] = _plant(cells, cells.fit(target), buyers[target], parents, rng)

    buyers = [cells.rows[rows].astype(np.int32) for rows in buyers]
    quantities = _replace_columns(baskets, names, buyers, rng).tocsr()
    audit = audit_table([("products simulated", len(names), f"placebo, {planted} effects planted")])
    truth = pd.DataFrame({"source": names[sources], "target": names[targets], "effect": effects})
    return replace(baskets, quantities=quantities, focus=tuple(products), audit=audit), truth
