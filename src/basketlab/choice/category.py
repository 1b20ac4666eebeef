"""One category of a choice model: its products, and a chain for each outcome of its parent."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import PlainSerializer, PlainValidator

from basketlab.errors import InputError, unknown

NO_PURCHASE = "no purchase"

Label = str | int
Chances = Annotated[np.ndarray, PlainValidator(np.array), PlainSerializer(np.ndarray.tolist)]


def spelt(name: object, names: Collection[str], kind: str = "category") -> str:
    """The one of ``names`` that is meant, in whatever letter case."""
    alike = [other for other in names if other.casefold() == str(name).casefold()]
    if name in names or len(alike) == 1:
        return str(name) if name in names else alike[0]
    raise unknown(kind, name, names)


def by_category(values: Mapping[str, Any], names: Collection[str], what: str) -> dict[str, Any]:
    """A value for every category, and for nothing else."""
    if not isinstance(values, Mapping):
        raise InputError(f"Give the {what} as a mapping by category: {', '.join(names)}.")
    found = {spelt(name, names): value for name, value in values.items()}
    if absent := [name for name in names if name not in found]:
        raise InputError(f"Category {absent[0]!r} is missing from the {what}. Add it.")
    return found


def parents_first(names: Sequence[str], parents: Mapping[str, str]) -> list[str]:
    """The categories, each after its parent."""
    if absent := [parent for parent in parents.values() if parent not in names]:
        raise unknown("category", absent[0], names)
    tree = {name: [parents[name]] if name in parents else [] for name in names}
    try:
        return list(TopologicalSorter(tree).static_order())
    except CycleError as error:
        cycle = " → ".join(error.args[1])
        raise InputError(f"The parents form a cycle: {cycle}. Remove one of them.") from None


@dataclass(frozen=True, eq=False)
class Category:
    """``arrival[m]`` and ``transitions[m]`` apply after outcome m of the parent.

    Index 0 is no purchase. A category with no parent has one chain, and may leave out that axis.
    One matrix of transitions may serve every m. Unnamed products are numbered from 1.
    The fields are also the saved form, so a change to them needs a new version of it.
    """

    name: str
    arrival: Chances
    transitions: Chances
    parent: str | None = None
    products: tuple[Label, ...] = ()
    never_missing: tuple[Label, ...] = ()

    def __post_init__(self) -> None:
        try:
            arrival = np.array(self.arrival, dtype=float, ndmin=2)
            chains, size = arrival.shape
            moves = np.broadcast_to(np.array(self.transitions, dtype=float), (chains, size, size))
        except (TypeError, ValueError):
            raise InputError(
                f"In {self.name!r}, give each row of arrivals a square matrix of the same width."
            ) from None
        for rows in (arrival, moves):
            if not ((rows >= 0).all() and np.allclose(rows.sum(axis=-1), 1, rtol=0, atol=1e-6)):
                raise InputError(f"In {self.name!r}, each row must be chances that sum to 1.")
        if (moves[:, 0, 1:] > 0).any():
            raise InputError(f"In {self.name!r}, row 0 is no purchase and must be [1, 0, ...].")
        products = tuple(self.products) or tuple(range(1, size))
        if len(products) != size - 1 or len({*map(str, products), NO_PURCHASE}) != size:
            raise InputError(f"Category {self.name!r} needs {size - 1} different product names.")
        vars(self).update(arrival=arrival, transitions=moves.copy(), products=products)
        self._refuse_closed_loops()

    @classmethod
    def from_rows(cls, name: str, rows: np.ndarray, *others: Any) -> Self:
        """From chains that hold their arrivals in row 0, as ``rows`` gives them."""
        moves = rows.copy()
        moves[:, 0] = np.eye(rows.shape[1])[0]
        return cls(name, rows[:, 0], moves, *others)

    def _refuse_closed_loops(self) -> None:
        reach = (self.transitions > 0) + np.eye(len(self.outcomes))
        for _ in range(len(self.outcomes).bit_length()):
            reach = np.minimum(reach @ reach, 1)
        if not (reach[:, 1:, 1:] if self.forced else reach[:, :, 0]).all():
            raise InputError(
                f"In {self.name!r}, a customer could circle among missing products for ever. "
                "Give one of them a chance of no purchase."
            )

    @property
    def forced(self) -> bool:
        """Whether nobody ever leaves without a purchase."""
        return not (self.arrival[:, 0].any() or self.transitions[:, 1:, 0].any())

    @cached_property
    def outcomes(self) -> tuple[Label, ...]:
        """No purchase, which is 0 among numbered products, and then the products."""
        numbered = all(isinstance(product, int) for product in self.products)
        return (0 if numbered else NO_PURCHASE, *self.products)

    @cached_property
    def rows(self) -> np.ndarray:
        """Each chain as one matrix, with its arrivals in row 0."""
        return np.concatenate([self.arrival[:, None], self.transitions[:, 1:]], axis=1)

    def positions(self, outcomes: Iterable[object]) -> list[int]:
        """The index of each named outcome."""
        known = {str(outcome): index for index, outcome in enumerate(self.outcomes)}
        try:
            return [known[str(outcome)] for outcome in outcomes]
        except KeyError as error:
            raise unknown(f"product in {self.name!r}:", error.args[0], self.products) from None

    def mask(self, products: Iterable[object]) -> np.ndarray:
        """An offer as a flag for each outcome. No purchase is always on offer."""
        names = filter(None, products.split("|")) if isinstance(products, str) else products
        return np.isin(np.arange(len(self.outcomes)), [0, *self.positions(names)])

    def names(self, mask: np.ndarray) -> list[Label]:
        """The products that a mask offers."""
        return [self.outcomes[index] for index in np.flatnonzero(mask) if index]

    def price_vector(self, prices: Any) -> np.ndarray:
        """A price for each outcome, from prices by name or an array that starts with 0."""
        if isinstance(prices, Mapping | pd.Series):
            named = {str(product): price for product, price in prices.items()}
            if absent := [product for product in self.products if str(product) not in named]:
                raise InputError(f"{absent[0]!r} in {self.name!r} has no price. Add one.")
            prices = [0, *(named[str(product)] for product in self.products)]
        vector = pd.to_numeric(np.ravel(prices), errors="coerce").astype(float)
        if len(vector) != len(self.outcomes) or vector[0] != 0 or not np.isfinite(vector).all():
            raise InputError(
                f"The prices of {self.name!r} must be numbers by product name, or a list of "
                f"0 for no purchase and then {len(self.products)} numbers."
            )
        return vector
