"""Simulated shoppers of four kinds, behind one interface, so that any model can be tried on any.

Every world has two categories, and names its products ``primary 1``, ``secondary 1`` and so on.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from basketlab.baskets.core import Baskets
from basketlab.baskets.simulate import random_world
from basketlab.choice.category import Category
from basketlab.choice.counts import Groups, Observed, Records, random_offers
from basketlab.choice.model import ChoiceModel
from basketlab.choice.shelves import Offers
from basketlab.choice.shrinkage import logit
from basketlab.choice.surplus import NAMES, Market
from basketlab.demand.model import DemandModel
from basketlab.errors import unknown

KINDS = ("network", "MNL", "Markov chain", "maximum surplus")
PRODUCTS = 6
_OFFERS = 200
_CATEGORY = pd.Series({f"{name} {j + 1}": name for name in NAMES for j in range(PRODUCTS)})


def _offers(stocked: np.ndarray) -> Offers:
    """Rows of flags over all products, as each category's flags with no purchase first."""
    parts = np.hsplit(np.atleast_2d(stocked), len(NAMES))
    return {name: np.insert(part, 0, True, 1) for name, part in zip(NAMES, parts, strict=True)}


def logit_model(counts: Iterable[np.ndarray]) -> ChoiceModel:
    """Independent logits, from each category's count of each outcome under the full range."""
    categories = []
    for name, count in zip(NAMES, counts, strict=True):
        rows = logit(Groups(np.ones((1, len(count)), bool), count[None]), forced=False).rows
        categories.append(Category.from_rows(name, rows[None]))
    return ChoiceModel(categories)


class Shoppers(ABC):
    """A known truth, which gives data to fit and the true revenue of any assortment."""

    def __init__(self, prices: np.ndarray) -> None:
        self.catalogue = pd.DataFrame({"category": _CATEGORY, "price": prices})
        parts = zip(NAMES, np.split(prices, len(NAMES)), strict=True)
        self.prices = {name: np.append(0, part) for name, part in parts}

    @abstractmethod
    def _bought(self, shoppers: int, seed: int) -> np.ndarray:
        """Shoppers by products, with everything on offer."""

    @abstractmethod
    def records(self, shoppers: int, seed: int) -> Records:
        """What shoppers were offered and chose. Each product is there half of the time."""

    @abstractmethod
    def revenue(self, assortment: Iterable[str]) -> float:
        """True revenue per shopper."""

    @abstractmethod
    def best_revenue(self, limit: int) -> float:
        """The most that can be earned with at most ``limit`` products of each category."""

    def receipts(self, shoppers: int, seed: int) -> Baskets:
        """One basket a shopper, empty ones included, from a shop that stocks everything."""
        wide = pd.DataFrame(self._bought(shoppers, seed), columns=_CATEGORY.index)
        return replace(Baskets.from_wide(wide), catalogue=self.catalogue)

    def plan(self, model: ChoiceModel, limit: int) -> list[str]:
        """A choice model's best assortment, in this world's names."""
        chosen = model.best_assortment(self.prices, size=limit).products
        return [f"{name} {number}" for name in NAMES for number in chosen[name]]


class NetworkShoppers(Shoppers):
    """They buy any number of products, each making its children more likely, and never switch."""

    def __init__(self, prices: np.ndarray, rng: np.random.Generator) -> None:
        super().__init__(prices)
        world = random_world(rng, "sparse", sizes=[PRODUCTS] * len(NAMES), density=0.2)
        names = dict(zip(sorted(world.catalogue.index), _CATEGORY.index, strict=True))
        # A third of the usual base rates leaves about as many purchases as in the other worlds.
        self._base = world.catalogue["base"].rename(names) / 3
        self._truth = DemandModel.from_base_rates(
            self.catalogue.assign(base=self._base), world.effects.replace(names)
        )

    def _shop(self, stocked: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        bought, effects = pd.DataFrame(stocked, columns=_CATEGORY.index), self._truth.effects
        for name, base in self._base.items():
            into = effects[effects["target"] == name]
            chance = base + bought[into["source"]].to_numpy() @ into["effect"].to_numpy()
            bought[name] &= rng.random(len(bought)) < chance
        return bought.to_numpy()

    def _bought(self, shoppers: int, seed: int) -> np.ndarray:
        return self._shop(np.ones((shoppers, len(_CATEGORY)), bool), np.random.default_rng(seed))

    def records(self, shoppers: int, seed: int) -> Records:
        """A record has room for one choice a category, so it keeps one purchase at random."""
        rng = np.random.default_rng(seed)
        offers = {name: random_offers(PRODUCTS, _OFFERS, 0.5, rng) for name in NAMES}
        shown = rng.integers(_OFFERS, size=shoppers)
        bought = self._shop(np.hstack([flags[shown, 1:] for flags in offers.values()]), rng)
        observed = {}
        for name, flags in _offers(bought).items():
            lots = flags * rng.random(flags.shape) * (np.arange(PRODUCTS + 1) > 0)
            numbers = tuple(range(1, PRODUCTS + 1))
            observed[name] = Observed(numbers, offers[name], shown, lots.argmax(axis=1))
        return Records.collect(observed, np.ones(shoppers))

    def revenue(self, assortment: Iterable[str]) -> float:
        return self._truth.value(assortment, objective="revenue")

    def best_revenue(self, limit: int) -> float:
        limits = dict.fromkeys(NAMES, limit)
        return self._truth.best_assortment(None, objective="revenue", category_limits=limits).value


class ChoosingShoppers(Shoppers):
    """They buy at most one product of each category, and may switch when it is missing."""

    def __init__(self, prices: np.ndarray, truth: ChoiceModel | Market) -> None:
        super().__init__(prices)
        self._truth = truth

    def _bought(self, shoppers: int, seed: int) -> np.ndarray:
        everything = _offers(np.ones(len(_CATEGORY), bool))
        records = self._truth.simulate(shoppers, assortments=everything, seed=seed)
        bought = [np.eye(PRODUCTS + 1)[records.categories[name].choice, 1:] for name in NAMES]
        return np.random.default_rng(seed).permutation(np.hstack(bought).repeat(records.count, 0))

    def records(self, shoppers: int, seed: int) -> Records:
        return self._truth.simulate(shoppers, assortments=_OFFERS, seed=seed)

    def _revenues(self, stocked: np.ndarray) -> np.ndarray:
        chances: Mapping[str, np.ndarray] = self._truth.chances(_offers(stocked))
        return np.sum([chances[name] @ self.prices[name] for name in NAMES], axis=0)

    def revenue(self, assortment: Iterable[str]) -> float:
        return self._revenues(_CATEGORY.index.isin(assortment)).item()

    def best_revenue(self, limit: int) -> float:
        shelves = [
            flags for flags in product([False, True], repeat=PRODUCTS) if sum(flags) <= limit
        ]
        return float(self._revenues(np.array([a + b for a, b in product(shelves, shelves)])).max())


def random_shoppers(kind: str, seed: int) -> Shoppers:
    """A world of one of ``KINDS``. Prices run from 2 to 10, unless the market sets its own."""
    if kind not in KINDS:
        raise unknown("kind of world", kind, KINDS)
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    prices = rng.uniform(2, 10, len(_CATEGORY))
    if kind == "network":
        return NetworkShoppers(prices, rng)
    if kind == "MNL":
        shares = rng.dirichlet(np.ones(PRODUCTS + 1), len(NAMES))
        return ChoosingShoppers(prices, logit_model(1e6 * shares))
    if kind == "Markov chain":
        chains = ChoiceModel.random(dict.fromkeys(NAMES, PRODUCTS), {NAMES[1]: NAMES[0]}, seed=seed)
        return ChoosingShoppers(prices, chains)
    market = Market.random(PRODUCTS, seed=seed)
    return ChoosingShoppers(np.concatenate([market.prices[name][1:] for name in NAMES]), market)
