"""From a table to a correlation matrix, setting aside the columns that no test can handle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from basketlab.errors import InputError

MOST_COLUMNS = 2_500


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table on which Fisher's z cannot be computed for every conditioning set."""
    if columns < 2:
        raise InputError(f"A network needs at least 2 products, and there are {columns}.")
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{columns:,} products is past the limit of {MOST_COLUMNS:,}. Model fewer."
        )
    if rows < (least := max(columns + 2, 10)):
        raise InputError(
            f"Too few baskets: {columns} variables need at least {least}, and there are {rows}. "
            "Add baskets or model fewer products."
        )


def numeric_columns(wide: pd.DataFrame) -> tuple[list[str], np.ndarray]:
    """A frame's names and values, in name order, so that no search depends on column order."""
    wide = pd.DataFrame(wide)
    check_shape(*wide.shape)
    names = [str(name) for name in wide.columns]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"Two columns are named {twice!r}. Give each its own name.")
    columns = {str(name): column for name, column in wide.items()}
    names.sort()
    values = np.empty(wide.shape, order="F")
    for place, name in enumerate(names):
        if not pd.api.types.is_numeric_dtype(columns[name]):
            raise InputError(f"Column {name!r} is not numeric. Convert it or leave it out.")
        values[:, place] = columns[name].to_numpy()
    if not (finite := np.isfinite(values.sum(axis=0))).all():
        name = names[finite.argmin()]
        raise InputError(
            f"Column {name!r} has a missing or infinite value. Fill it or drop the row."
        )
    return names, values


def scatter(values: np.ndarray) -> np.ndarray:
    """The covariance matrix, up to a factor. For counts it is exact, whatever the rows' order."""
    lowest = values.min(axis=0)
    shifted = values - lowest if lowest.any() else values
    totals = shifted.sum(axis=0)
    return len(values) * (shifted.T @ shifted) - np.outer(totals, totals)


def find_twins(correlation: np.ndarray, rounding: float) -> dict[int, int]:
    """Each column that copies or mirrors an earlier one, and the first such column."""
    same = np.triu(np.abs(correlation) > 1 - rounding, 1)
    return {k: int(same[:, k].argmax()) for k in np.flatnonzero(same.any(axis=0)).tolist()}


def twin_findings(twins: Mapping[int, int], names: Sequence[str]) -> list[tuple[str, int, str]]:
    details = [f"{names[k]} always goes with {names[first]}" for k, first in twins.items()]
    return [("product joined to its twin only", 1, detail) for detail in details]


@dataclass(frozen=True, eq=False)
class Screened:
    """A correlation matrix in which the columns set aside are uncorrelated with all others.

    Attributes:
        constant: columns that never vary.
        twins: each column that copies an earlier one, and the column that stands for both.
    """

    correlation: np.ndarray
    constant: list[int]
    twins: dict[int, int]

    @classmethod
    def of(cls, covariance: np.ndarray) -> Self:
        aside = np.diag(covariance) <= 0
        constant = np.flatnonzero(aside).tolist()
        spread = np.sqrt(np.where(aside, np.inf, np.diag(covariance)))
        correlation = covariance / np.outer(spread, spread)
        twins = find_twins(correlation, 1e-12)
        aside[list(twins)] = True
        correlation[aside] = correlation[:, aside] = 0
        np.fill_diagonal(correlation, 1)
        return cls(correlation, constant, twins)

    def findings(self, names: Sequence[str]) -> list[tuple[str, int, str]]:
        """Rows for a network's audit."""
        details = [f"{names[k]} is in every basket or in none" for k in self.constant]
        idle = [("product left without edges", 1, detail) for detail in details]
        return idle + twin_findings(self.twins, names)
