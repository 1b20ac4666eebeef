"""The demand equations as arrays, solved parents first."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse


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

    def bounds(self, keep: np.ndarray, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least and most that each equation gives for a stocked product, before the floor."""
        low, high = self._own_rates(np.column_stack([allowed, keep])).T
        high -= self.recapture * self.observed * self.spill * ~keep
        raising, lowering = self.effects.maximum(0), self.effects.minimum(0)
        for layer in self.layers:
            least, most = keep * np.maximum(low, 0), allowed * np.maximum(high, 0)
            low[layer] += raising[layer] @ least + lowering[layer] @ most
            high[layer] += raising[layer] @ most + lowering[layer] @ least
        return low, high
