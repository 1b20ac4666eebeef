"""Fitting one equation a product: its purchases on those of its parents."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse, special

from basketlab.baskets.core import Baskets
from basketlab.baskets.sample import controls
from basketlab.demand.model import DemandModel, Refits
from basketlab.demand.regression import Clustered, Moments
from basketlab.errors import InputError, unknown
from basketlab.network.adjusted import adjusted_effects
from basketlab.network.graph import Network
from basketlab.parallel import parallel_map

FEWEST_BASKETS = 4


def variables(
    baskets: Baskets, network: Network, *, with_controls: bool
) -> tuple[sparse.csr_array, pd.Index]:
    """The network's products and then its control variables, as sparse columns with names."""
    quantities = bool(network.settings.get("quantities"))
    table = baskets.matrix(network.products, quantities=quantities)
    if not with_controls:
        return table, pd.Index(network.products)
    others = controls(baskets, network.products, quantities=quantities)
    table = sparse.hstack([table, sparse.csr_array(others.to_numpy())], format="csr")
    return table, pd.Index([*network.products, *others.columns])


def positions(names: pd.Index, *edges: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The column of each edge's source, and of its target."""
    column = dict(zip(names.tolist(), range(len(names)), strict=True))
    try:
        sources, targets = (
            np.array([column[name] for table in edges for name in table[end].tolist()], int)
            for end in ("source", "target")
        )
    except KeyError as error:
        raise unknown("product or control variable", error.args[0], names) from None
    return sources, targets


def _resampled(customers: np.ndarray, seed: Sequence[int]) -> np.ndarray:
    """How often each basket appears when the customers are drawn again with replacement."""
    count = customers.max() + 1
    drawn = np.random.default_rng(seed).integers(count, size=count)
    return np.bincount(drawn, minlength=count).astype(float)[customers]


def _mean(table: sparse.csr_array, customers: np.ndarray, seed: Sequence[int]) -> np.ndarray:
    weights = _resampled(customers, seed)
    return weights @ table / weights.sum()


def _least_squares(
    baskets: Baskets, network: Network, seeds: list[tuple[int, int]]
) -> tuple[pd.DataFrame, np.ndarray]:
    table, names = variables(baskets, network, with_controls=len(network.control_edges) > 0)
    edges = positions(names, network.edges, network.control_edges)
    moments, customers = Moments.of(table), baskets.customer_codes()
    clustered = Clustered(table, moments, customers)
    count = len(network.edges)
    effect, error = moments.slopes(*edges)[:count], clustered.errors(*edges)[:count]
    margin = special.stdtrit(len(clustered.trips) - 1, 0.975) * error
    estimates = {"effect": effect, "se": error, "low": effect - margin, "high": effect + margin}

    def refit(seed: Sequence[int]) -> np.ndarray:
        return Moments.of(table, _resampled(customers, seed)).slopes(*edges)[:count]

    return pd.DataFrame(estimates), np.reshape(parallel_map(refit, seeds), (len(seeds), count))


def fit_demand(baskets: Baskets, network: Network, *, draws: int = 0, seed: int = 0) -> DemandModel:
    """Estimate the effect along each edge, with a 95% interval clustered by customer.

    An adjusted network gets the adjustment of its search. Any other gets least squares, with
    its control variables held at their means. An undirected edge is fitted the way its row is
    written. The intercepts are such that the full range sells what was observed.

    Args:
        draws: refits on customers drawn with replacement, for ``DemandModel.stability``.
    """
    if len(baskets) < FEWEST_BASKETS:
        raise InputError(f"Demand needs at least {FEWEST_BASKETS} baskets, not {len(baskets)}.")
    if draws < 0:
        raise InputError(f"draws must be 0 or more, not {draws}.")
    seeds = [(seed, draw) for draw in range(draws)]
    if network.method == "adjusted":
        estimates, refitted = adjusted_effects(baskets, network, draws=draws, seed=seed)
    else:
        estimates, refitted = _least_squares(baskets, network, seeds)
    columns = {name: estimates[name].to_numpy(float) for name in ("effect", "se", "low", "high")}
    edges = network.edges.reset_index(drop=True)
    effects = edges[["source", "target"]].assign(**columns, directed=edges["directed"])

    table, products = variables(baskets, network, with_controls=False)
    sold = table.sum(axis=0)
    units = baskets.matrix(network.products, quantities=True).sum(axis=0)
    catalogue = baskets.catalogue.loc[products].assign(
        observed=sold / len(baskets),
        units_per_sale=np.divide(units, sold, out=np.ones(len(sold)), where=sold > 0),
    )
    refits = None
    if draws:
        means = parallel_map(partial(_mean, table, baskets.customer_codes()), seeds)
        refits = Refits(np.array(means), np.asarray(refitted))
    return DemandModel(catalogue, effects, refits)
