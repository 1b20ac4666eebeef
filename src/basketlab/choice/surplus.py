"""Simulated shoppers who buy whatever leaves them the greatest surplus.

They follow no Markov chain, so they test the model as real shoppers would. The design follows
Ghoniem, Maddah and Ibrahim (2016). The paper gives no distributions, and these are ours.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from basketlab.choice.category import spelt
from basketlab.choice.counts import Observed, Records, random_offers
from basketlab.choice.shelves import Offers
from basketlab.errors import InputError

MAX_PRODUCTS = 12
NAMES = ("primary", "secondary")


def _choices(appeal: np.ndarray) -> np.ndarray:
    """Each segment's choice from each subset, which is numbered by its bits."""
    best, choice = np.zeros((1, len(appeal)), np.float32), np.zeros((1, len(appeal)), np.int8)
    for product, column in enumerate(appeal.T.astype(np.float32), 1):
        choice = np.vstack([choice, np.where(column > best, np.int8(product), choice)])
        best = np.vstack([best, np.maximum(best, column)])
    return choice


def _subset(offer: np.ndarray) -> np.ndarray:
    return offer[..., 1:] @ (1 << np.arange(offer.shape[-1] - 1))


@dataclass(frozen=True, eq=False)
class Market:
    """Segments of customers, with reservation prices for two categories.

    ``primary[k, j]`` is what segment k would pay for product j + 1, and ``secondary[m, k, j]`` is
    the same after primary outcome m. Under the rule ``dearest``, a customer takes the dearest
    product below its reservation price, as the paper's text has it.
    """

    prices: dict[str, np.ndarray]
    weights: np.ndarray
    primary: np.ndarray
    secondary: np.ndarray
    rule: str = "surplus"

    def __post_init__(self) -> None:
        spelt(self.rule, ["surplus", "dearest"], "rule")
        if max(map(len, self.prices.values())) > MAX_PRODUCTS + 1:
            raise InputError(f"A market lists every offer, so use at most {MAX_PRODUCTS} products.")

    @classmethod
    def random(
        cls, products: int = 10, segments: int = 100, *, family: str = "normal", seed: int = 0
    ) -> Self:
        """A market whose prices and reservation prices are ``normal`` or ``gamma``."""
        normal = spelt(family, ["normal", "gamma"], "family") == "normal"
        random = np.random.default_rng(seed)

        def draw(mean: float, spread: float, shape: float, *size: int) -> np.ndarray:
            return (
                random.normal(mean, spread, size)
                if normal
                else random.gamma(shape, mean / shape, size)
            )

        r, s = (np.maximum(draw(mean, mean / 5, 4, products), mean / 5) for mean in (100, 50))
        weights = random.dirichlet(np.full(segments, 5.0))
        primary = r * draw(0.9, 0.2, 16, segments, products)
        spark = random.normal(0.1, 0.2, (products + 1, 1, products))
        spark[0] = 0
        secondary = s * (draw(0.8, 0.2, 16, segments, products) + spark)
        prices = {"primary": np.append(0, r), "secondary": np.append(0, s)}
        return cls(prices, weights, primary, secondary)

    def _table(self, name: str, reservation: np.ndarray) -> np.ndarray:
        price = self.prices[name][1:]
        dearest = self.rule == "dearest"
        return _choices(price * (reservation >= price) if dearest else reservation - price)

    @cached_property
    def _first(self) -> np.ndarray:
        return self._table("primary", self.primary)

    @cached_property
    def _second(self) -> np.ndarray:
        return np.array([self._table("secondary", after) for after in self.secondary])

    def random_offers(self, assortments: int, seed: int = 0) -> Offers:
        """Assortments in which each product is offered with chance one half."""
        random = np.random.default_rng([seed, 1])
        return {n: random_offers(len(self.prices[n]) - 1, assortments, 0.5, random) for n in NAMES}

    def _joint(self, offers: Offers) -> np.ndarray:
        """For each assortment, the share of customers with each pair of outcomes."""
        first = self._first[_subset(offers["primary"])].astype(np.intp)
        second = self._second[
            first, _subset(offers["secondary"])[:, None], np.arange(first.shape[1])
        ]
        shape = (len(first), *map(len, self.prices.values()))
        cell = (np.arange(len(first))[:, None] * shape[1] + first) * shape[2] + second
        weights = np.tile(self.weights, len(first))
        return np.bincount(cell.ravel(), weights, int(np.prod(shape))).reshape(shape)

    def chances(self, offers: Offers) -> dict[str, np.ndarray]:
        """The true chance of each outcome, for assortments given as rows of flags."""
        joint = self._joint(offers)
        return {"primary": joint.sum(axis=2), "secondary": joint.sum(axis=1)}

    def simulate(
        self, customers: int, *, assortments: int | Offers = 5000, seed: int = 0
    ) -> Records:
        """Customers spread at random over assortments: rows of flags, or so many random ones."""
        offers = (
            assortments
            if isinstance(assortments, Mapping)
            else self.random_offers(assortments, seed)
        )
        joint = self._joint(offers)
        cells = np.flatnonzero(joint)
        shares = joint.ravel()[cells] / joint.sum()
        count = np.random.default_rng([seed, 2]).multinomial(customers, shares)
        offer, *choices = np.unravel_index(cells[count > 0], joint.shape)
        observed = {
            name: Observed(tuple(range(1, len(self.prices[name]))), offers[name], offer, choice)
            for name, choice in zip(NAMES, choices, strict=True)
        }
        return Records.collect(observed, count[count > 0])

    def revenue(self, offers: Offers | None = None) -> float:
        """True revenue per customer under a plan's ``offers``, or with everything on offer."""
        offers = offers or {name: np.ones(len(price), bool) for name, price in self.prices.items()}
        first = self._first[_subset(offers["primary"]).item()]
        shown = np.broadcast_to(_subset(offers["secondary"]), len(self.secondary))[first]
        second = self._second[first, shown, np.arange(len(first))]
        return float(
            self.weights @ (self.prices["primary"][first] + self.prices["secondary"][second])
        )

    def best_revenue(self, setting: str = "offline") -> float:
        """The true optimum, over every pair of subsets."""
        online = spelt(setting, ["offline", "online"], "setting") == "online"
        total = (self.prices["primary"][self._first] @ self.weights)[:, None]
        total = total if online else np.tile(total, self._second.shape[1])
        for m, second in enumerate(self._second):
            buys = self._first == m
            subsets, segments = buys.any(axis=1), buys.any(axis=0)
            shares = buys[subsets][:, segments] * self.weights[segments]
            sparked = shares @ self.prices["secondary"][second[:, segments]].T
            total[subsets] += sparked.max(axis=1, keepdims=True) if online else sparked
        return float(total.max())
