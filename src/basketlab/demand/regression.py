"""Least squares on sparse columns, in time that grows with the purchases and not the zeros."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from basketlab.network.association import equations


@dataclass(frozen=True, eq=False)
class Moments:
    """All that least squares needs of a table: its rows, means and covariance (over n)."""

    rows: float
    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, table: sparse.sparray, weights: np.ndarray | None = None) -> Self:
        weighted = table if weights is None else sparse.diags_array(weights) @ table
        rows = table.shape[0] if weights is None else weights.sum()
        mean = weighted.sum(axis=0) / rows
        return cls(rows, mean, (table.T @ weighted).toarray() / rows - np.outer(mean, mean))

    def inverse(self, columns: np.ndarray) -> np.ndarray:
        """The inverse covariance of some columns. Identical columns share an effect evenly."""
        return np.linalg.pinv(self.covariance[np.ix_(columns, columns)], 1e-11, hermitian=True)

    def slopes(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """One slope an edge, from regressing each target on its sources and a constant."""
        slopes = np.zeros(len(sources))
        for target, edges in equations(targets).items():
            slopes[edges] = self.inverse(sources[edges]) @ self.covariance[sources[edges], target]
        return slopes


class Clustered:
    """How far each customer moves the slopes, from which clustered standard errors follow."""

    def __init__(self, table: sparse.sparray, moments: Moments, customers: np.ndarray) -> None:
        self.table, self.moments = sparse.csc_array(table), moments
        # One customer gives nothing to compare, so the baskets then stand as their own clusters.
        self.customers = customers if customers.any() else np.arange(len(customers))
        self.trips = np.bincount(self.customers).astype(float)
        self._squared_trips = self.trips @ self.trips

    def _influence(self, parents: np.ndarray, target: int) -> tuple[np.ndarray, ...]:
        """The customers who bought any of an equation's products, and their pull on its slopes.

        Every other customer's pull is their number of trips times the third result.
        """
        moments, columns = self.moments, np.append(parents, target)
        inverse = moments.inverse(parents)
        signs = np.append(-inverse @ moments.covariance[parents, target], 1)
        intercept = signs @ moments.mean[columns]

        entries = self.table[:, columns].tocoo()
        basket, _ = pd.factorize(entries.row)
        buyer, buyers = pd.factorize(self.customers[entries.row])
        terms = entries.data * signs[entries.col]
        residuals = np.bincount(basket, terms)[basket] - intercept
        totals = np.bincount(buyer, terms) - intercept * self.trips[buyers]
        shape = (len(buyers), len(columns))
        scores = sparse.coo_array((entries.data * residuals, (buyer, entries.col)), shape).toarray()
        centred = scores[:, :-1] - np.outer(totals, moments.mean[parents])

        rows, clusters = moments.rows, len(self.trips)
        correction = clusters / (clusters - 1) * (rows - 1) / max(rows - len(columns), 1)
        bread = inverse * np.sqrt(correction) / rows
        return buyers, centred @ bread, intercept * moments.mean[parents] @ bread

    def errors(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """One standard error an edge, with statsmodels' small-sample correction."""
        variances = np.zeros(len(sources))
        for target, edges in equations(targets).items():
            buyers, pulls, per_trip = self._influence(sources[edges], target)
            others = self._squared_trips - self.trips[buyers] @ self.trips[buyers]
            variances[edges] = (pulls**2).sum(axis=0) + others * per_trip**2
        return np.sqrt(variances)

    def influence(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Customers by edges. Its cross-product is the covariance of all equations' slopes."""
        influence = np.zeros((len(self.trips), len(sources)))
        for target, edges in equations(targets).items():
            buyers, pulls, per_trip = self._influence(sources[edges], target)
            influence[:, edges] = np.outer(self.trips, per_trip)
            influence[np.ix_(buyers, edges)] = pulls
        return influence
