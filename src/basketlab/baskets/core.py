"""Shopping baskets as a sparse table of quantities."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from basketlab.errors import InputError, unknown

DEFAULT_TOP = 50


def audit_table(rows: Iterable[tuple[str, int, str]] = ()) -> pd.DataFrame:
    """What was read, dropped or merged: one row a finding, with a count and the reason."""
    return pd.DataFrame(list(rows), columns=["finding", "count", "detail"])


@dataclass(frozen=True, eq=False, repr=False)
class Baskets:
    """One row a basket, one column a product.

    Attributes:
        quantities: units bought, all positive, baskets by products.
        catalogue: one row a product, indexed by its id. It may have the columns ``name``,
            ``category``, ``price``, ``margin`` and ``space``.
        trips: one row a basket. It may have ``customer``, ``channel`` and any covariates.
        focus: the products to model. The others still count towards a trip's size.
        audit: what the reader found.
    """

    quantities: sparse.csr_array
    catalogue: pd.DataFrame
    trips: pd.DataFrame
    focus: tuple[str, ...] | None = None
    audit: pd.DataFrame = field(default_factory=audit_table)

    def __post_init__(self) -> None:
        if self.quantities.shape != (len(self.trips), len(self.catalogue)):
            raise InputError("The quantities need one row a trip and one column a product.")
        if not self.products.is_unique:
            twice = self.products[self.products.duplicated()][0]
            raise InputError(f"The product {twice!r} is listed twice. Give each its own id.")

    @classmethod
    def from_wide(
        cls,
        wide: pd.DataFrame,
        categories: Sequence[str] | None = None,
        **trip_columns: ArrayLike,
    ) -> Self:
        """Baskets from a clean frame of quantities, with trip columns such as ``customer=``."""
        catalogue = pd.DataFrame(index=pd.Index(wide.columns.astype(str), name="product"))
        if categories is not None:
            catalogue["category"] = list(categories)
        columns = {name: np.asarray(values) for name, values in trip_columns.items()}
        trips = pd.DataFrame(columns, index=pd.RangeIndex(len(wide)))
        return cls(sparse.csr_array(wide.to_numpy(), dtype=np.float32), catalogue, trips)

    def __len__(self) -> int:
        return len(self.trips)

    def __repr__(self) -> str:
        text = f"{len(self):,} baskets, {len(self.products):,} products"
        if "customer" in self.trips:
            text += f", {self.trips['customer'].nunique():,} customers"
        return f"<Baskets: {text}>"

    @property
    def products(self) -> pd.Index:
        return self.catalogue.index

    @property
    def categories(self) -> pd.Series:
        """Each product's category; missing where it has none."""
        return self.catalogue.reindex(columns=["category"])["category"]

    @property
    def sizes(self) -> np.ndarray:
        """The number of different products in each basket."""
        return np.diff(self.quantities.indptr)

    def sizes_without(self, products: Sequence[str]) -> np.ndarray:
        """The number of other products in each basket."""
        return self.sizes - np.diff(self.matrix(products).indptr)

    def customer_codes(self) -> np.ndarray:
        """Each basket's customer as 0, 1, 2, ... A basket without one is its own customer."""
        if "customer" not in self.trips:
            return np.arange(len(self))
        codes, known = pd.factorize(self.trips["customer"], sort=True)
        anonymous = codes < 0
        codes[anonymous] = len(known) + np.arange(anonymous.sum())
        return codes

    def counts(self) -> pd.Series:
        """The number of baskets that hold each product, largest first and then by id."""
        counts = np.bincount(self.quantities.indices, minlength=len(self.products))
        ranked = pd.Series(counts, self.products, name="baskets").sort_index()
        return ranked.sort_values(ascending=False, kind="stable")

    def modelled(self, top: int | None = None) -> list[str]:
        """The products to model: the focus if there is one, or else the 50 best sellers.

        ``top`` keeps that many best sellers instead.
        """
        if top is not None and top < 1:
            raise InputError(f"top must be at least 1, not {top}.")
        if self.focus is None:
            return list(self.counts().index[: top or DEFAULT_TOP])
        if top is None:
            return list(self.focus)
        ranked = self.counts().index
        return list(ranked[ranked.isin(self.focus)][:top])

    def matrix(self, products: Sequence[str], *, quantities: bool = False) -> sparse.csr_array:
        """The products' columns, sparse: 0/1 purchases, or units bought."""
        columns = self.products.get_indexer(list(products))
        if (columns < 0).any():
            raise unknown("product", products[int(columns.argmin())], self.products)
        chosen = self.quantities[:, columns].astype(np.float64)
        if not quantities:
            chosen.data[:] = 1.0
        return chosen

    def wide(
        self, products: Sequence[str] | None = None, *, quantities: bool = False
    ) -> pd.DataFrame:
        """The same columns as a dense frame; by default the modelled products."""
        products = self.modelled() if products is None else products
        values = self.matrix(products, quantities=quantities).toarray()
        return pd.DataFrame(values, columns=list(products), copy=False)

    def take(self, rows: ArrayLike) -> Self:
        """The baskets that a mask or an array of positions picks."""
        rows = np.arange(len(self))[np.asarray(rows)]
        trips = self.trips.iloc[rows].reset_index(drop=True)
        return replace(self, quantities=self.quantities[rows], trips=trips)

    def split(self, share: float = 0.5, seed: int = 0) -> tuple[Self, Self]:
        """The baskets of a random share of the customers, and those of the others."""
        codes = self.customer_codes()
        ranks = np.random.default_rng(seed).permutation(codes.max() + 1)
        first = ranks[codes] < share * len(ranks)
        return self.take(first), self.take(~first)

    def with_focus(self, products: Iterable[str]) -> Self:
        """The same baskets, with these products as the ones to model."""
        return replace(self, focus=tuple(products))
