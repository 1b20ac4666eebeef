"""What is known about the arrows before the data are seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from basketlab.errors import InputError, unknown
from basketlab.network.graph import Network

Pairs = Sequence[tuple[str, str]]


def _pairs(kind: str, pairs: Pairs) -> Pairs:
    pairs = list(pairs)
    for pair in pairs:
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
            raise InputError(f"Each {kind} edge must be a (source, target) pair, not {pair!r}.")
    return tuple((source, target) for source, target in pairs)


@dataclass(frozen=True)
class Knowledge:
    """Background knowledge, which every search honours.

    Attributes:
        required: ``(source, target)`` arrows that the network must have.
        forbidden: arrows that it must not have. Forbid both directions to forbid the edge.
        tiers: lists of categories or products, causes first. No arrow points to an earlier tier.
            A product named on its own leaves its category's tier; one in no tier is free.
    """

    required: Pairs = ()
    forbidden: Pairs = ()
    tiers: Sequence[Sequence[str]] = ()

    def __post_init__(self) -> None:
        tiers = tuple((tier,) if isinstance(tier, str) else tuple(tier) for tier in self.tiers)
        object.__setattr__(self, "tiers", tiers)
        object.__setattr__(self, "required", _pairs("required", self.required))
        object.__setattr__(self, "forbidden", _pairs("forbidden", self.forbidden))
        Network.from_edges(self.required)  # refuses a cycle, and names it
        if both := set(self.required) & set(self.forbidden):
            source, target = min(both)
            raise InputError(f"{source} → {target} is both required and forbidden. Drop one.")
        names = pd.Index([name for tier in tiers for name in dict.fromkeys(tier)])
        if not names.is_unique:
            raise InputError(f"{names[names.duplicated()][0]!r} is in two tiers. Keep it in one.")

    def matrices(
        self, products: Sequence[str], categories: pd.Series | Sequence[str] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The required and the forbidden arrows, as boolean matrices ``[source, target]``.

        ``categories`` is a series indexed by product, or a list in the order of ``products``.
        """
        index = pd.Index(products)
        required, forbidden = _matrix(self.required, index), _matrix(self.forbidden, index)
        tier = self._tier_of(pd.Series(categories, index, dtype=object))
        forbidden |= tier[:, None] > tier[None, :]
        for source, target in np.argwhere(required & forbidden):
            arrow = f"{index[source]} → {index[target]}"
            raise InputError(f"The required edge {arrow} points to an earlier tier. Change either.")
        return required, forbidden

    def _tier_of(self, categories: pd.Series) -> np.ndarray:
        """Each product's tier. It is NaN, which compares false, where there is none."""
        tier = {name: place for place, names in enumerate(self.tiers) for name in names}
        known = dict.fromkeys([*categories.dropna(), *categories.index])
        for name in tier:
            if name not in known:
                raise unknown("modelled category or product", name, known)
        return np.array([tier.get(p, tier.get(c, np.nan)) for p, c in categories.items()])


def _matrix(pairs: Pairs, products: pd.Index) -> np.ndarray:
    matrix = np.zeros((len(products), len(products)), bool)
    for pair in pairs:
        for name in pair:
            if name not in products:
                raise unknown("modelled product", name, products)
        matrix[products.get_loc(pair[0]), products.get_loc(pair[1])] = True
    return matrix
