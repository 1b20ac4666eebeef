"""The benchmark: a multinomial logit for each category, and the greedy Algorithm 4."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from basketlab.baskets.core import Baskets
from basketlab.demand.rules import Names, mask


@dataclass(frozen=True, eq=False)
class CategoryLogit:
    """Each purchase is one choice in its category, and a basket without one is a choice to leave.

    Attributes:
        observed: each product's purchases per basket.
        category: a code for each product. A product without a category stands alone.
        leaving: for each category, the share of baskets that hold none of its products.
    """

    observed: pd.Series
    category: np.ndarray
    leaving: np.ndarray

    @classmethod
    def fit(cls, baskets: Baskets, products: Sequence[str]) -> Self:
        """Maximum likelihood. With everything on offer, the weights are the observed shares."""
        bought = baskets.matrix(products)
        codes, _ = pd.factorize(baskets.categories[list(products)])
        category, kinds = pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))
        buying = [np.diff(bought[:, category == code].indptr) > 0 for code in range(len(kinds))]
        observed = pd.Series(bought.mean(axis=0), pd.Index(products, name="product"))
        return cls(observed, category, 1 - np.mean(buying, axis=1))

    def _sold(self, weights: np.ndarray, category: np.ndarray) -> np.ndarray:
        """The sales of a category whose stocked products have this much weight in all."""
        choices = self.leaving + np.bincount(self.category, self.observed)
        return choices[category] * weights / np.maximum(self.leaving[category] + weights, 1e-300)

    def _weights(self, stocked: np.ndarray) -> np.ndarray:
        return np.bincount(self.category, self.observed * stocked)

    def value(self, assortment: Names) -> float:
        """Purchases per basket when these products are stocked."""
        weights = self._weights(mask(self.observed.index, assortment))
        return float(self._sold(weights, np.arange(len(weights))).sum())

    def greedy(self, size: int) -> list[str]:
        """Add the product that adds most sales, ``size`` times. Gains only fall, so it is exact."""
        stocked, order = np.zeros(len(self.observed), bool), []
        for _ in range(min(size, len(stocked))):
            now = self._weights(stocked)[self.category]
            after = self._sold(now + self.observed.to_numpy(), self.category)
            gains = np.where(stocked, -np.inf, after - self._sold(now, self.category))
            # In a category that nobody leaves, gains are equal. The better seller then goes first.
            best = np.lexsort([self.observed, gains.round(12)])[-1]
            stocked[best] = True
            order.append(self.observed.index[best])
        return order
