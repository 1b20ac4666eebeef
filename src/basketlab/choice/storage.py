"""The saved form of a choice model. A change to it needs a new version, and must read the old."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from basketlab.choice.category import Category, Label
from basketlab.saved import read_document, write_document


class _Category(BaseModel):
    name: str
    parent: str | None = None
    products: tuple[Label, ...]
    never_missing: tuple[Label, ...] = ()
    arrival: list[list[float]]
    transitions: list[list[list[float]]]


class _Document(BaseModel):
    format: Literal["basketlab.choice"]
    version: Literal[1]
    categories: list[_Category]
    buyers_only: bool = False


def write(path: Path, categories: Iterable[Category], buyers_only: bool) -> None:
    saved = [
        _Category(
            **asdict(c) | {"arrival": c.arrival.tolist(), "transitions": c.transitions.tolist()}
        )
        for c in categories
    ]
    document = _Document(
        format="basketlab.choice", version=1, categories=saved, buyers_only=buyers_only
    )
    write_document(path, document, indent=None)


def read(path: Path) -> tuple[list[Category], bool]:
    document = read_document(path, _Document, "choice")
    return [Category(**dict(category)) for category in document.categories], document.buyers_only
