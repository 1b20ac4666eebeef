"""Offers and choices as arrays, with equal customers counted together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from basketlab.choice.category import Label
from basketlab.errors import InputError

MAX_PRODUCTS = 200
MAX_CELLS = 30_000_000


def check_size(name: str, offers: int, products: int) -> None:
    """Refuse a table of offers by products that is past the limits, before it is made."""
    if products > MAX_PRODUCTS:
        raise InputError(
            f"Category {name!r} has {products:,} products, and the limit is {MAX_PRODUCTS}. "
            "Split it, or merge its rare products."
        )
    if offers * products > MAX_CELLS:
        raise InputError(
            f"Category {name!r} has {offers:,} offer sets of {products} products, and the limit "
            f"is {MAX_CELLS // products:,}. Use a sample of the customers."
        )


def _distinct(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different rows in sorted order, and where each row went."""
    packed = np.ascontiguousarray(np.packbits(flags, axis=1))
    keys = packed.view(f"V{packed.shape[1]}")[:, 0]
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return flags[first], inverse


class Groups(NamedTuple):
    """The data of one chain: its offer sets, and how often each outcome followed."""

    offers: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True, eq=False)
class Observed:
    """One category. Row t saw ``offers[offer[t]]`` and chose ``choice[t]``; 0 is no purchase."""

    products: tuple[Label, ...]
    offers: np.ndarray
    offer: np.ndarray
    choice: np.ndarray

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, offer=self.offer[rows], choice=self.choice[rows])

    def among(self, products: Sequence[Label]) -> "Observed":
        """Numbered by another list of products, which has every one that a row was offered."""
        place = np.append(
            0, pd.Index(map(str, products)).get_indexer([*map(str, self.products)]) + 1
        )
        offers = np.zeros((len(self.offers), len(products) + 1), bool)
        offers[:, place] = self.offers
        offers[:, 0] = True
        return Observed(tuple(products), offers, self.offer, place[self.choice])


@dataclass(frozen=True, eq=False, repr=False)
class Records:
    """What customers were offered and what they chose. ``len`` counts the customers."""

    categories: Mapping[str, Observed]
    count: np.ndarray
    audit: pd.DataFrame = field(default_factory=pd.DataFrame)

    @classmethod
    def collect(cls, categories: Mapping[str, Observed], count: np.ndarray) -> Self:
        """Merge equal rows and sort them, so that no result depends on the order of the input."""
        tidy, key = {}, np.zeros(len(count), np.int64)
        for name in sorted(categories, key=str.casefold):
            seen = categories[name]
            offers, position = _distinct(seen.offers)
            tidy[name] = seen = replace(seen, offers=offers, offer=position[seen.offer])
            key = (key * len(offers) + seen.offer) * offers.shape[1] + seen.choice
            _, first, key = np.unique(key, return_index=True, return_inverse=True)
        merged = np.bincount(key, count).astype(np.int64)
        rows = first[merged > 0]
        return cls({name: tidy[name].take(rows) for name in categories}, merged[merged > 0])

    def __len__(self) -> int:
        return int(self.count.sum())

    def __repr__(self) -> str:
        sizes = (f"{name}: {len(seen.products)} products" for name, seen in self.categories.items())
        return f"Records({len(self):,} customers; {', '.join(sizes)})"

    @property
    def buyers_only(self) -> bool:
        """Whether those who bought nothing at all seem to be left out, as they are from receipts.

        Each category then has no-purchases, but giving up on one seems to cause a sale in another.
        """
        left = np.array([seen.choice == 0 for seen in self.categories.values()])
        expected = len(self) * np.prod(left @ self.count / len(self))
        return bool(expected >= 5 and not self.count @ left.all(axis=0))

    def folds(self, parts: int, seed: int = 0) -> list[tuple[Self, Self]]:
        """Deal the customers at random into parts. Each pair is the rest, and one part."""
        dealt = np.random.default_rng(seed).multinomial(self.count, [1 / parts] * parts).T
        return [(replace(self, count=self.count - n), replace(self, count=n)) for n in dealt]

    def groups(self, name: str, parent: str | None = None) -> list[Groups]:
        """A category's data after each outcome of its parent. Empty offers say nothing."""
        seen = self.categories[name]
        sets, size = seen.offers.shape
        rows = (self.count > 0) & (seen.offers.sum(axis=1) > 1)[seen.offer]
        above = self.categories[parent] if parent else None
        after = above.choice[rows] if above else 0
        keys, group = np.unique(after * sets + seen.offer[rows], return_inverse=True)
        check_size(name, len(keys), size - 1)
        counts = np.bincount(group * size + seen.choice[rows], self.count[rows], len(keys) * size)
        cuts = np.searchsorted(keys, sets * np.arange(1, above.offers.shape[1] if above else 1))
        tables = seen.offers[keys % sets], counts.reshape(-1, size).astype(float)
        return list(map(Groups, *(np.split(table, cuts) for table in tables)))

    def to_frame(self) -> pd.DataFrame:
        """The wide form that ``read_records`` reads, with a count column."""
        columns = {}
        for name, seen in self.categories.items():
            names = np.array(["", *map(str, seen.products)], dtype=object)
            offers = np.array(["|".join(names[row][1:]) for row in seen.offers], dtype=object)
            columns[f"{name}_offered"] = offers[seen.offer]
            columns[f"{name}_choice"] = names[seen.choice]
        return pd.DataFrame({**columns, "count": self.count})[self.count > 0]


def random_offers(
    products: int, sets: int, share: float, random: np.random.Generator
) -> np.ndarray:
    """Offer sets in which each product appears with chance ``share``."""
    offers = random.random((sets, products + 1)) < share
    offers[:, 0] = True
    return offers
