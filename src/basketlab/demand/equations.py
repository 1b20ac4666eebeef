"""Fitting one equation a product: its purchases on those of its parents."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse, special

from basketlab.baskets.core import Baskets
from basketlab.baskets.sample import controls
from basketlab.demand.model import DemandModel
from basketlab.demand.regression import Clustered, Moments
from basketlab.demand.storage import Refits
from basketlab.errors import InputError
from basketlab.network.adjusted import Refit, adjusted_effects
from basketlab.network.graph import Network, positions
from basketlab.network.orientation import turned_round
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


def _resampled(customers: np.ndarray, seed: Sequence[int]) -> np.ndarray:
    """How often each basket appears when the customers are drawn again with replacement."""
    count = customers.max() + 1
    drawn = np.random.default_rng(seed).integers(count, size=count)
    return np.bincount(drawn, minlength=count).astype(float)[customers]


def _mean(table: sparse.csr_array, customers: np.ndarray, seed: Sequence[int]) -> np.ndarray:
    weights = _resampled(customers, seed)
    return weights @ table / weights.sum()


def _least_squares(baskets: Baskets, network: Network) -> tuple[pd.DataFrame, Refit]:
    table, names = variables(baskets, network, with_controls=len(network.control_edges) > 0)
    moments, customers = Moments.of(table), baskets.customer_codes()
    count = len(network.edges)

    def refit(tables: Sequence[pd.DataFrame], seed: Sequence[int] | None) -> np.ndarray:
        drawn = moments if seed is None else Moments.of(table, _resampled(customers, seed))
        ends = (positions(names, edges, network.control_edges) for edges in tables)
        return np.array([drawn.slopes(*each)[:count] for each in ends])

    clustered = Clustered(table, moments, customers)
    [effect] = refit([network.edges], None)
    error = clustered.errors(*positions(names, network.edges, network.control_edges))[:count]
    margin = special.stdtrit(len(clustered.trips) - 1, 0.975) * error
    estimates = {"effect": effect, "se": error, "low": effect - margin, "high": effect + margin}
    return pd.DataFrame(estimates), refit


def fit_demand(
    baskets: Baskets, network: Network, *, draws: int = 0, seed: int = 0, both_ways: bool = True
) -> DemandModel:
    """Estimate the effect along each edge, with a 95% interval clustered by customer.

    An adjusted network gets the adjustment of its search. Any other gets least squares, with
    its control variables held at their means. The intercepts are such that the full range sells
    what was observed.

    Args:
        draws: refits on customers drawn with replacement, for ``DemandModel.stability``.
        both_ways: also fit the network with its undirected edges turned round, so that no
            prediction rests on the way that a row happens to be written.
    """
    if len(baskets) < FEWEST_BASKETS:
        raise InputError(f"Demand needs at least {FEWEST_BASKETS} baskets, not {len(baskets)}.")
    if draws < 0:
        raise InputError(f"draws must be 0 or more, not {draws}.")
    estimate = adjusted_effects if network.method == "adjusted" else _least_squares
    estimates, refit = estimate(baskets, network)
    edges = network.edges.reset_index(drop=True)
    effects = edges[["source", "target"]].join(estimates).assign(directed=edges["directed"])
    readings, turned = [edges], None
    if both_ways and not edges["directed"].all():
        readings.append(turned_round(edges))
        turned = readings[1].assign(effect=refit(readings[1:], None)[0])

    table, products = variables(baskets, network, with_controls=False)
    sold = table.sum(axis=0)
    units = baskets.matrix(network.products, quantities=True).sum(axis=0)
    catalogue = baskets.catalogue.loc[products].assign(
        observed=sold / len(baskets),
        units_per_sale=np.divide(units, sold, out=np.ones(len(sold)), where=sold > 0),
    )
    refits = None
    if seeds := [(seed, draw) for draw in range(draws)]:
        means = parallel_map(partial(_mean, table, baskets.customer_codes()), seeds)
        slopes = np.stack(parallel_map(partial(refit, readings), seeds), axis=1)
        refits = Refits(np.array(means), *slopes)
    return DemandModel(catalogue, effects, refits, turned)
