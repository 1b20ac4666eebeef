"""Simulated baskets from a known network: Algorithm 3 of Gaur, Kaynar and Zhu."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from basketlab.baskets.core import Baskets
from basketlab.errors import unknown

Seed = int | Sequence[int] | np.random.Generator
Regime = Literal["printed", "sparse"]
# The paper's Table 2 counts this share of the edges that its Algorithm 3 makes.
SPARSE_SHARE = 0.31


@dataclass(frozen=True, eq=False)
class World:
    """A known truth: a product is bought with its base rate plus its bought parents' effects.

    Attributes:
        catalogue: ``category`` and ``base`` by product, parents before their children.
        effects: one row an edge, with ``source``, ``target`` and ``effect``.
    """

    catalogue: pd.DataFrame
    effects: pd.DataFrame

    def draw(self, baskets: int, seed: Seed = 0, taste: np.ndarray | float = 1.0) -> pd.DataFrame:
        """0/1 baskets, with the columns in name order so that they hide the arrows.

        ``taste`` multiplies the base rates, and may have one row a basket and one column a product.
        """
        rng = np.random.default_rng(seed)
        products = self.catalogue.index
        source, target = (products.get_indexer(self.effects[end]) for end in ("source", "target"))
        effect = self.effects["effect"].to_numpy(float)
        bought = np.zeros((len(products), baskets))
        for product, base in enumerate((self.catalogue["base"].to_numpy() * taste).T):
            into = target == product
            bought[product] = rng.random(baskets) < base + effect[into] @ bought[source[into]]
        return pd.DataFrame(bought.T, columns=products).sort_index(axis=1)

    def baskets(self, count: int, seed: Seed = 0) -> Baskets:
        """The same draw as ``Baskets``, with categories and every product modelled."""
        wide = self.draw(count, seed)
        categories = self.catalogue["category"][wide.columns]
        return Baskets.from_wide(wide, categories).with_focus(wide.columns)


def _parent_effects(
    rng: np.random.Generator, parents: int, room: float, regime: Regime
) -> np.ndarray:
    if regime == "printed":
        # Redrawing U(0, 1) effects until their sum fits gives a uniform point of this simplex.
        return room * rng.dirichlet(np.ones(parents + 1))[:parents]
    effects = rng.uniform(0.3, 1.0, parents)
    return effects * room / max(effects.sum(), room)


def random_world(
    seed: Seed = 0,
    regime: Regime = "printed",
    *,
    sizes: list[int] | None = None,
    density: float | None = None,
) -> World:
    """A random network of 3 to 5 categories, each of 5 to 10 products.

    ``printed`` follows the paper's text. ``sparse`` has fewer and stronger edges, and was chosen
    to resemble the counts in its Table 2. ``sizes`` fixes the products in each category, and
    ``density`` the chance of each edge.
    """
    if regime not in ("printed", "sparse"):
        raise unknown("regime", regime, ["printed", "sparse"])
    rng = np.random.default_rng(seed)
    sizes = sizes or rng.integers(5, 11, size=rng.integers(3, 6)).tolist()
    if density is None:
        density = rng.uniform(0.1, 0.5) * (SPARSE_SHARE if regime == "sparse" else 1)
    names = {f"c{c + 1}p{p + 1:02}": f"c{c + 1}" for c, n in enumerate(sizes) for p in range(n)}
    order = rng.permutation(list(names)).tolist()
    base = rng.uniform(0, 0.5, len(order))
    rows = []
    for place, target in enumerate(order):
        parents = np.flatnonzero(rng.random(place) < density)
        effects = _parent_effects(rng, len(parents), 1 - base[place], regime)
        rows += [(order[p], target, effect) for p, effect in zip(parents, effects, strict=True)]
    catalogue = pd.DataFrame({"category": [names[name] for name in order], "base": base}, order)
    return World(catalogue, pd.DataFrame(rows, columns=["source", "target", "effect"]))


def two_channel_panel(
    seed: Seed = 0,
    *,
    edges_kept: float = 1.0,
    trips: tuple[float, float] = (20, 10),
    customers: int = 500,
    sizes: Sequence[int] = (14,) * 5,
) -> Baskets:
    """Customers with lasting tastes who shop in a ``store`` and ``online``.

    A product has one parent on average. Online, a share ``edges_kept`` of the store's edges is
    at work; at 1 the channels differ in nothing but ``trips``, a customer's mean baskets in each.
    """
    rng = np.random.default_rng(seed)
    drawn = random_world(rng, "sparse", sizes=list(sizes), density=2 / sum(sizes))
    # Real products are bought far less often than Algorithm 3's.
    catalogue = drawn.catalogue.assign(base=0.02 + drawn.catalogue["base"] / 5)
    store = drawn.effects.assign(effect=drawn.effects["effect"] / 2)
    online = store.sample(frac=edges_kept, random_state=rng)
    taste = rng.gamma(2, 1 / 2, (customers, len(catalogue)))
    who = [np.repeat(np.arange(customers), rng.poisson(mean, customers)) for mean in trips]
    wide = pd.concat(
        World(catalogue, effects).draw(len(rows), rng, taste[rows])
        for effects, rows in zip([store, online], who, strict=True)
    )
    channel = np.repeat(["store", "online"], list(map(len, who)))
    categories = catalogue["category"][wide.columns]
    return Baskets.from_wide(wide, categories, customer=np.concatenate(who), channel=channel)
