"""The saved form of a demand model. A change to it needs a new version, and must read the old."""

from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, model_validator

from basketlab.saved import read_document, write_document


class Refits(NamedTuple):
    """Bootstrap refits, one a row: observed sales by product, and effects by edge."""

    observed: np.ndarray
    effects: np.ndarray
    turned: np.ndarray | None = None


class _Product(BaseModel, coerce_numbers_to_str=True):
    product: str
    name: str | None = None
    category: str | None = None
    observed: float
    units_per_sale: float = 1.0
    price: float | None = None
    margin: float | None = None
    space: float | None = None


class _Turned(BaseModel, coerce_numbers_to_str=True):
    source: str
    target: str
    effect: float


class _Effect(_Turned):
    se: float | None = None
    low: float | None = None
    high: float | None = None
    directed: bool = True


class _Refit(BaseModel, allow_inf_nan=False):
    observed: list[float]
    effects: list[float]
    turned: list[float] | None = None


class _Document(BaseModel):
    format: Literal["basketlab.demand"]
    version: Literal[1, 2]  # version 1 has no ``turned``
    products: list[_Product]
    effects: list[_Effect]
    turned: list[_Turned] | None = None
    refits: list[_Refit] = []

    @model_validator(mode="after")
    def _refits_fit(self) -> Self:
        shape = [len(self.products), len(self.effects), len(self.turned or ())]
        if any([len(part or ()) for _, part in refit] != shape for refit in self.refits):
            raise ValueError("a refit needs one number for each product and for each effect")
        return self


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _frame(records: list[Any], kind: type[BaseModel]) -> pd.DataFrame:
    rows = [record.model_dump(exclude_none=True) for record in records]
    return pd.DataFrame(rows, columns=list(kind.model_fields))


def write(
    path: Path,
    catalogue: pd.DataFrame,
    effects: pd.DataFrame,
    refits: Refits | None,
    turned: pd.DataFrame | None,
) -> None:
    draws = zip(*(part.tolist() for part in refits or () if part is not None), strict=True)
    document = _Document.model_validate(
        {
            "format": "basketlab.demand",
            "version": 2,
            "products": _records(catalogue.reset_index()),
            "effects": _records(effects),
            "turned": None if turned is None else _records(turned),
            "refits": [dict(zip(Refits._fields, draw, strict=False)) for draw in draws],
        }
    )
    write_document(path, document)


def read(path: Path) -> tuple[pd.DataFrame, pd.DataFrame, Refits | None, pd.DataFrame | None]:
    """The catalogue, effects, refits and turned effects in a file."""
    document = read_document(path, _Document, "demand")
    catalogue = _frame(document.products, _Product).set_index("product").dropna(axis=1, how="all")
    turned = _frame(document.turned, _Turned) if document.turned else None
    parts = Refits._fields[: 2 if turned is None else 3]
    arrays = [np.array([getattr(refit, part) for refit in document.refits]) for part in parts]
    refits = Refits(*arrays) if document.refits else None
    return catalogue, _frame(document.effects, _Effect), refits, turned
