"""What an assortment must respect, checked before anything is solved."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd

from basketlab.errors import InputError, unknown

Names = str | Iterable[str]
# Widths such as 0.1 + 0.2 must still fit on a shelf of 0.3.
_ROUNDING = 1e-9


def mask(products: pd.Index, names: Names | None) -> np.ndarray:
    """True for each named product."""
    listed = [] if names is None else [names] if isinstance(names, str) else list(names)
    found = products.get_indexer(listed)
    if (found < 0).any():
        raise unknown("modelled product", listed[int(found.argmin())], products)
    return np.bincount(found, minlength=len(products)) > 0


def required(catalogue: pd.DataFrame, column: str, purpose: str, rows: np.ndarray) -> np.ndarray:
    """A numeric column that the products in ``rows`` must have. The others get 0."""
    values = catalogue.reindex(columns=[column])[column].to_numpy(float)
    if len(lacking := catalogue.index[~np.isfinite(values) & rows]):
        others = f" and {len(lacking) - 1} more" if len(lacking) > 1 else ""
        raise InputError(
            f"{purpose} needs each product's {column}, which is missing for {lacking[0]!r}{others}."
            f" Give a {column} column, or exclude those products."
        )
    return np.where(rows, values, 0)


def _amount(name: str, value: object, *, least: int = 0, whole: bool = True) -> float:
    number = float(value) if isinstance(value, Real) else np.nan
    if not (least <= number < np.inf and (number.is_integer() or not whole)):
        kind = "a whole number" if whole else "a number"
        raise InputError(f"{name} must be {kind} of at least {least}, not {value!r}.")
    return number


@dataclass(frozen=True, eq=False)
class Rules:
    """Products to keep, products allowed, and limits of the form ``usage @ stocked <= room``."""

    keep: np.ndarray
    allowed: np.ndarray
    usage: np.ndarray
    room: np.ndarray

    @classmethod
    def of(
        cls,
        catalogue: pd.DataFrame,
        size: int | None,
        keep: Names | None = None,
        exclude: Names | None = None,
        category_limits: Mapping[str, int] | None = None,
        shelf_space: float | None = None,
    ) -> Self:
        """The rules for these options, or an error that names the two that conflict."""
        products = catalogue.index
        kept, allowed = mask(products, keep), ~mask(products, exclude)
        if len(both := products[kept & ~allowed]):
            raise InputError(f"{both[0]!r} is in both keep and exclude. Remove it from one.")
        most = len(products) if size is None else _amount("size", size, least=1)
        limits = {"size": (np.ones(len(products)), most)}
        categories = catalogue["category"]
        if category_limits and categories.isna().all():
            raise InputError("category_limits needs categories. Give a category column.")
        for category, limit in (category_limits or {}).items():
            if not (inside := categories == category).any():
                raise unknown("category", category, categories.dropna().unique())
            name = f"the limit on {category!r}"
            limits[name] = (inside.to_numpy(float), _amount(f"The limit on {category!r}", limit))
        if shelf_space is not None:
            space = required(catalogue, "space", "shelf_space", allowed)
            if (space < 0).any():
                raise InputError(f"{products[space.argmin()]!r} has a negative space. Correct it.")
            limits["shelf_space"] = (space, _amount("shelf_space", shelf_space, whole=False))
        for name, (usage, room) in limits.items():
            if usage @ kept > room + _ROUNDING:
                names = ", ".join(map(repr, products[kept & (usage > 0)]))
                raise InputError(
                    f"The products to keep ({names}) need {usage @ kept:g}, but {name} is "
                    f"{room:g}. Keep fewer, or raise {name}."
                )
        return cls(kept, allowed, *map(np.array, zip(*limits.values(), strict=True)))

    def fill(self, scores: np.ndarray) -> np.ndarray:
        """The products to keep, then each of positive score that still fits, best first."""
        stocked, left = self.keep.copy(), self.room - self.usage @ self.keep + _ROUNDING
        ranked = np.argsort(-scores, kind="stable")
        for product in ranked[(self.allowed & ~self.keep & (scores > 0))[ranked]]:
            if (self.usage[:, product] <= left).all():
                stocked[product] = True
                left -= self.usage[:, product]
        return stocked
