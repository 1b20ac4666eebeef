"""How well different sets of equations fit the same baskets, as Gaussian regressions."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse, special

from basketlab.baskets.core import Baskets
from basketlab.demand.equations import variables
from basketlab.demand.regression import Clustered, Moments
from basketlab.network.graph import Network, positions

# An equation that fits perfectly would otherwise have an infinite likelihood.
_LEAST_VARIANCE = 1e-10
_MOST_STEPS = 200
# Beyond this number, customers are pooled. Pools are still independent, and memory stays small.
_MOST_CLUSTERS = 5000


class Test(NamedTuple):
    statistic: float
    restrictions: int
    p: float


def _residual_variances(covariance: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    residuals = np.eye(*slopes.shape) - slopes
    return (residuals * (covariance @ residuals)).sum(axis=0)


@dataclass(frozen=True, eq=False)
class Fit:
    """One equation a product, each with its own intercept and variance.

    Attributes:
        slopes: inputs by products.
        parameters: the number of different slopes. Intercepts are not counted, as in the paper.
        has_parent: which products have another product in their equation.
    """

    moments: Moments
    slopes: pd.DataFrame
    parameters: int
    has_parent: np.ndarray

    @cached_property
    def variances(self) -> np.ndarray:
        variances = _residual_variances(self.moments.covariance, self.slopes.to_numpy())
        return np.maximum(variances, _LEAST_VARIANCE)

    @property
    def deviances(self) -> np.ndarray:
        """Minus twice each equation's log-likelihood."""
        return self.moments.rows * (np.log(2 * np.pi * self.variances) + 1)

    def _criterion(self, penalty: float) -> float:
        return float(self.deviances.sum() + penalty * (self.parameters + len(self.variances)))

    @property
    def aic(self) -> float:
        return self._criterion(2)

    @property
    def bic(self) -> float:
        return self._criterion(np.log(self.moments.rows))

    def aic_with_parents(self, *, standardised: bool = False) -> float:
        """The AIC when the equations of products without parents are left out.

        ``standardised`` first gives each product a variance of one. That moves the full AIC of
        every network alike, but not this one.
        """
        scales = np.maximum(self.moments.covariance.diagonal(), _LEAST_VARIANCE)
        shifts = standardised * self.moments.rows * np.log(scales[: len(self.variances)])
        dropped = np.count_nonzero(self.slopes.loc[:, ~self.has_parent])
        kept = (self.deviances - shifts + 2)[self.has_parent]
        return float(kept.sum() + 2 * (self.parameters - dropped))

    def explained(self, other: Moments) -> float:
        """The share of squared error in other baskets that the slopes remove, over all products."""
        shift = other.mean - self.moments.mean
        spread, slopes = other.covariance + np.outer(shift, shift), self.slopes.to_numpy()
        before, after = (_residual_variances(spread, used).sum() for used in (0 * slopes, slopes))
        return float(1 - after / before)


class Study:
    """Baskets and a causal network, with the rival networks and restrictions to compare.

    A *network* here is a frame of ``source`` and ``target``: each row puts an input, a product
    or a control variable, into a product's equation.
    """

    def __init__(self, baskets: Baskets, network: Network) -> None:
        self.baskets, self.network = baskets, network
        self.table, self.inputs = variables(baskets, network, with_controls=True)
        self.products = self.inputs[: len(network.products)]
        self.moments = Moments.of(self.table)
        self._influences: dict[bytes, np.ndarray] = {}
        self._categories, _ = pd.factorize(baskets.categories.reindex(self.inputs))

    def moments_of(self, other: Baskets) -> Moments:
        """The same variables in other baskets, for ``Fit.explained``."""
        return Moments.of(variables(other, self.network, with_controls=True)[0])

    def _edges(self, linked: np.ndarray) -> pd.DataFrame:
        """A network from a boolean matrix over the inputs."""
        source, target = np.nonzero(
            (linked & ~np.eye(len(linked), dtype=bool))[:, : len(self.products)]
        )
        return pd.DataFrame({"source": self.inputs[source], "target": self.inputs[target]})

    def _matrix(self, *edges: pd.DataFrame) -> np.ndarray:
        linked = np.zeros((len(self.inputs),) * 2, bool)
        linked[positions(self.inputs, *edges)] = True
        return linked

    def complete(self) -> pd.DataFrame:
        """Every other input in every equation."""
        return self._edges(np.ones((len(self.inputs),) * 2, bool))

    def correlated(self, alpha: float = 0.05) -> pd.DataFrame:
        """The inputs whose Pearson correlation with the product is significant."""
        covariance, freedom = self.moments.covariance, self.moments.rows - 2
        t, variances = special.stdtrit(freedom, alpha / 2), covariance.diagonal()
        return self._edges(covariance**2 > t**2 / (t**2 + freedom) * np.outer(variances, variances))

    def causal(self) -> pd.DataFrame:
        """Each product's parents, with an undirected edge in both equations, as published."""
        edges = self.network.edges
        undirected = self._matrix(edges[~edges["directed"].astype(bool)])
        return self._edges(self._matrix(edges, self.network.control_edges) | undirected.T)

    def blanket(self) -> pd.DataFrame:
        """Each product's Markov blanket: its parents, its children and their other parents."""
        arrows = self._matrix(self.network.edges, self.network.control_edges)
        return self._edges(arrows | arrows.T | arrows @ arrows.T)

    def with_controls(self, edges: pd.DataFrame) -> pd.DataFrame:
        """The same edges, and every control variable in every equation."""
        linked = self._matrix(edges)
        linked[len(self.products) :] = True
        return self._edges(linked)

    def one_way(self, edges: pd.DataFrame) -> pd.DataFrame:
        """The edges that run forwards in the causal network's order, controls first.

        Without cycles, the equations' likelihoods multiply to that of a whole basket.
        """
        order = pd.Index([*nx.topological_sort(self.network.graph())])
        source, target = (order.get_indexer(edges[end]) for end in ("source", "target"))
        return edges[source < target].reset_index(drop=True)

    def ties(self, edges: pd.DataFrame, source: str, target: str) -> np.ndarray:
        """A number for each edge, shared by those whose effects must be equal.

        Each end is told apart by ``"product"`` or by ``"category"``. A product without a
        category stands alone, and a control variable's slope is never tied.
        """
        alone, categories = np.arange(len(self.inputs)), self._categories
        level = {"product": alone, "category": np.where(categories < 0, alone, -1 - categories)}
        i, j = positions(self.inputs, edges)
        ends = [level[source][i], np.where(i < len(self.products), level[target][j], j)]
        return np.unique(ends, axis=1, return_inverse=True)[1]

    def fit(self, edges: pd.DataFrame, ties: np.ndarray | None = None) -> Fit:
        """Maximum likelihood: least squares, reweighted across equations where slopes are tied."""
        i, j = positions(self.inputs, edges)
        covariance = self.moments.covariance
        has_parent = np.isin(np.arange(len(self.products)), j[i < len(self.products)])

        def fitted(values: np.ndarray, parameters: int) -> Fit:
            shape = (len(self.inputs), len(self.products))
            slopes = sparse.coo_array((values, (i, j)), shape).toarray()
            table = pd.DataFrame(slopes, self.inputs, self.products)
            return Fit(self.moments, table, parameters, has_parent)

        fit = fitted(self.moments.slopes(i, j), len(i))
        if ties is None or len(np.unique(ties)) == len(ties):
            return fit
        shares = np.equal.outer(np.arange(ties.max() + 1), ties).astype(float)
        gram = covariance[np.ix_(i, i)] * (j[:, None] == j)
        for _ in range(_MOST_STEPS):
            before, weighted = fit.variances, shares / fit.variances[j]
            normal = weighted @ gram @ shares.T
            # A tiny ridge picks the even split where two inputs are identical.
            normal += np.diag(1e-12 * normal.diagonal() + 1e-30)
            fit = fitted(np.linalg.solve(normal, weighted @ covariance[i, j])[ties], len(normal))
            if np.allclose(fit.variances, before, rtol=1e-10, atol=0):
                break
        return fit

    def likelihood_ratio(self, edges: pd.DataFrame, ties: np.ndarray) -> Test:
        """The test of the ties that takes every basket as independent, with Gaussian errors."""
        free, tied = self.fit(edges), self.fit(edges, ties)
        statistic = max(float((tied.deviances - free.deviances).sum()), 0)
        count = free.parameters - tied.parameters
        return Test(statistic, count, float(special.chdtrc(count, statistic)) if count else np.nan)

    def _influence(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """Kept for each set of edges, since several restrictions are tested on one."""
        if (key := i.tobytes() + j.tobytes()) not in self._influences:
            customers = self.baskets.customer_codes() % _MOST_CLUSTERS
            self._influences[key] = Clustered(self.table, self.moments, customers).influence(i, j)
        return self._influences[key]

    def wald(self, edges: pd.DataFrame, ties: np.ndarray) -> Test:
        """The test of the ties with a covariance clustered by customer, and Hotelling's F.

        Its p is NaN where nothing is tied, or the customers are too few for so many ties.
        """
        i, j = positions(self.inputs, edges)
        first = np.unique(ties, return_index=True)[1][ties]
        later = np.flatnonzero(first != np.arange(len(ties)))
        influence = self._influence(i, j)
        slopes, count, clusters = self.moments.slopes(i, j), len(later), len(influence)
        if not 0 < count < clusters:
            return Test(np.nan, count, np.nan)
        gaps, pulls = (x[..., later] - x[..., first[later]] for x in (slopes, influence))
        statistic = float(gaps @ np.linalg.pinv(pulls.T @ pulls, hermitian=True) @ gaps)
        ratio = statistic * (clusters - count) / (count * (clusters - 1))
        return Test(statistic, count, float(special.fdtrc(count, clusters - count, ratio)))
