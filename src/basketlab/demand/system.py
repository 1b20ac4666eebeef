"""The demand equations as arrays, solved parents first."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

from basketlab.network.graph import Network, positions


@dataclass(frozen=True, eq=False)
class System:
    """A stocked product sells ``max(0, base + effects @ sales + recaptured)``; others nothing.

    A shopper who misses a product tries one other of its category with chance ``recapture``,
    and picks it in proportion to observed sales. If that one is missing too, the sale is lost.

    Attributes:
        observed: each product's sales when everything is stocked.
        effects: targets by sources.
        layers: the products in groups, each after all of its parents.
        category: a code for each product, or -1.
    """

    observed: np.ndarray
    effects: sparse.csr_array
    layers: list[np.ndarray]
    category: np.ndarray
    recapture: float = 0.0

    @classmethod
    def of(cls, catalogue: pd.DataFrame, effects: pd.DataFrame) -> Self:
        products = catalogue.index
        graph = Network.from_edges(effects, products).graph()
        layers = [products.get_indexer(layer) for layer in nx.topological_generations(graph)]
        entries = effects["effect"].to_numpy(float), positions(products, effects)[::-1]
        matrix = sparse.csr_array(entries, shape=(len(products),) * 2)
        categories, _ = pd.factorize(catalogue["category"])
        return cls(catalogue["observed"].to_numpy(float), matrix, layers, categories)

    @cached_property
    def base(self) -> np.ndarray:
        return self.observed - self.effects @ self.observed

    @cached_property
    def members(self) -> sparse.csr_array:
        """Categories by products: 1 where the product belongs."""
        known = np.flatnonzero(self.category >= 0)
        shape = (self.category.max() + 1, len(self.category))
        return sparse.csr_array((np.ones(len(known)), (self.category[known], known)), shape)

    @cached_property
    def spill(self) -> np.ndarray:
        """Each product's sales as a share of the rest of its category's."""
        rest = self.members.T @ (self.members @ self.observed) - self.observed
        return np.divide(self.observed, rest, out=np.zeros(len(rest)), where=rest > 1e-12)

    def _own_rates(self, stocked: np.ndarray) -> np.ndarray:
        """Base rates plus recaptured sales, for each column of ``stocked``."""
        missing = self.members @ (self.spill[:, None] * ~stocked)
        gained = self.recapture * self.observed[:, None] * (self.members.T @ missing)
        return self.base[:, None] + gained

    def sales(self, stocked: np.ndarray) -> np.ndarray:
        """Sales of each product, for one boolean assortment or for one in each column."""
        offers = stocked.reshape(len(stocked), -1)
        rates, sales = self._own_rates(offers), np.zeros(offers.shape)
        for layer in self.layers:
            sales[layer] = offers[layer] * np.maximum(rates[layer] + self.effects[layer] @ sales, 0)
        return sales.reshape(stocked.shape)

    @cached_property
    def _interval_effects(self) -> sparse.csr_array:
        """The effects as a map of intervals: lower ends first, then upper ends."""
        raising, lowering = self.effects.maximum(0), self.effects.minimum(0)
        return sparse.block_array([[raising, lowering], [lowering, raising]], format="csr")

    def bounds(self, keep: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """The least and most that each equation gives for a stocked product, before the floor."""
        own = self._own_rates(np.column_stack([allowed, keep])).T
        own[1] -= self.recapture * self.observed * self.spill * ~keep
        rates, counted = own.ravel(), np.concatenate([keep, allowed])
        # Each pass settles one more layer.
        for _ in self.layers:
            rates = own.ravel() + self._interval_effects @ (counted * np.maximum(rates, 0))
        return rates.reshape(2, -1)

    def gains(self, values: np.ndarray, keep: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """The least and most that adding each product can earn, whatever else is stocked."""
        rates, backwards = self.bounds(keep, allowed), self._interval_effects.T
        selling = keep & (rates[0] >= 0)
        # What a further sale is worth with all it leads to; and the same, if it may not happen.
        worth = passed = np.zeros(rates.shape)
        for _ in self.layers:
            worth = values + (backwards @ passed.ravel()).reshape(2, -1)
            perhaps = np.array([np.minimum(worth[0], 0), np.maximum(worth[1], 0)])
            passed = np.where(selling, worth, allowed * perhaps)
        corners = (np.maximum(rates, 0)[:, None] * worth).reshape(4, -1)
        # Stocking a product also ends what its neighbours recaptured from it.
        weighted = self.observed * passed
        ended = self.recapture * self.spill * (weighted @ self.members.T @ self.members - weighted)
        return np.array([corners.min(axis=0), corners.max(axis=0)]) - ended[::-1]


class Readings(tuple[System, ...]):
    """Systems that differ only in the direction of some edges. Each result is their mean."""

    def changed(self, **fields: Any) -> Self:
        return type(self)(replace(system, **fields) for system in self)

    def sales(self, stocked: np.ndarray) -> np.ndarray:
        return np.mean([system.sales(stocked) for system in self], axis=0)

    def gains(self, values: np.ndarray, keep: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        return np.mean([system.gains(values, keep, allowed) for system in self], axis=0)

    def most(self, keep: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """The most that each product can sell."""
        return allowed * np.mean([system.bounds(keep, allowed)[1].clip(0) for system in self], 0)
