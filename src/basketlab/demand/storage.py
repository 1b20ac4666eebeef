"""The saved form of a demand model. A change to it needs a new version, and must read the old."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, model_validator

from basketlab.saved import read_document, write_document

Arrays = tuple[np.ndarray, np.ndarray]


class _Product(BaseModel, coerce_numbers_to_str=True):
    product: str
    name: str | None = None
    category: str | None = None
    observed: float
    units_per_sale: float = 1.0
    price: float | None = None
    margin: float | None = None
    space: float | None = None


class _Effect(BaseModel, coerce_numbers_to_str=True):
    source: str
    target: str
    effect: float
    se: float | None = None
    low: float | None = None
    high: float | None = None
    directed: bool = True


class _Refit(BaseModel, allow_inf_nan=False):
    observed: list[float]
    effects: list[float]


class _Document(BaseModel):
    format: Literal["basketlab.demand"]
    version: Literal[1]
    products: list[_Product]
    effects: list[_Effect]
    refits: list[_Refit] = []

    @model_validator(mode="after")
    def _refits_fit(self) -> Self:
        shape = (len(self.products), len(self.effects))
        if any((len(refit.observed), len(refit.effects)) != shape for refit in self.refits):
            raise ValueError("a refit needs one number for each product and for each effect")
        return self


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _frame(records: list[Any], kind: type[BaseModel]) -> pd.DataFrame:
    rows = [record.model_dump(exclude_none=True) for record in records]
    return pd.DataFrame(rows, columns=list(kind.model_fields))


def write(
    path: Path, catalogue: pd.DataFrame, effects: pd.DataFrame, refits: Arrays | None
) -> None:
    draws = zip(*refits, strict=True) if refits else ()
    document = _Document.model_validate(
        {
            "format": "basketlab.demand",
            "version": 1,
            "products": _records(catalogue.reset_index()),
            "effects": _records(effects),
            "refits": [{"observed": m.tolist(), "effects": b.tolist()} for m, b in draws],
        }
    )
    write_document(path, document)


def read(path: Path) -> tuple[pd.DataFrame, pd.DataFrame, Arrays | None]:
    """The catalogue, effects and refits in a file."""
    document = read_document(path, _Document, "demand")
    catalogue = _frame(document.products, _Product).set_index("product")
    observed = np.array([refit.observed for refit in document.refits])
    effects = np.array([refit.effects for refit in document.refits])
    refits = (observed, effects) if document.refits else None
    return catalogue.dropna(axis=1, how="all"), _frame(document.effects, _Effect), refits
