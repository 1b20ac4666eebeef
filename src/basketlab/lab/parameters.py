"""Every notebook parameter's type, range and meaning, checked before anything runs."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from basketlab.errors import InputError


def from_json(value: object) -> object:
    """A command line gives a list or a mapping as JSON text."""
    is_json = isinstance(value, str) and value.startswith(("[", "{"))
    return json.loads(str(value)) if is_json else value


def _as_list(value: object) -> object:
    value = from_json(value)
    return [value] if isinstance(value, str | int) else value


Theme = Literal["pasta", "snacks", "bakery", "prepared", "unprepared"]
Names = Annotated[list[str], BeforeValidator(_as_list)]
Parents = Annotated[dict[str, str], BeforeValidator(from_json)]
Limits = Annotated[dict[str, Annotated[int, Field(ge=0)]], BeforeValidator(from_json)]
Size = Annotated[int, Field(ge=1)]
FILES = ("file", "products", "prices")
_READING = {
    *("products", "layout", "basket", "product", "customer", "category", "quantity", "price"),
    *("channel", "name", "covariates", "encoding", "separator", "decimal", "sheet"),
}


class Parameters(BaseModel):
    """The vocabulary of all notebooks. Defaults stand in each notebook's ``parameters`` cell."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True, allow_inf_nan=False)

    seed: int = Field(0, ge=0, description="Seed of every random draw")
    profile: Literal["quick", "full"] = Field("full", description="A smoke run, or the full scale")
    output_dir: str = Field("", description="Folder that receives the figures and tables")
    theme: Theme | None = Field(None, description="Complete Journey theme")
    repeats: int | None = Field(None, ge=2, le=10_000, description="Simulated repetitions")

    file: str | None = Field(None, description="Your own file, in place of the built-in data")
    products: str | None = Field(None, description="File of names, categories, prices and space")
    layout: Literal["lines", "wide", "list"] | None = Field(None, description="Shape of the file")
    basket: Names | None = Field(None, description="Columns that together identify a basket")
    product: str | None = Field(None, description="Column of product ids")
    customer: str | None = Field(None, description="Column of customer ids")
    category: str | None = Field(None, description="Column of categories")
    quantity: str | None = Field(None, description="Column of quantities")
    price: str | None = Field(None, description="Column of unit prices")
    channel: str | None = Field(None, description="Column of sales channels")
    name: str | None = Field(None, description="Column of product names")
    covariates: Names | None = Field(None, description="Columns to adjust for, such as the store")
    encoding: str | None = Field(None, description="Text encoding, such as cp1252")
    separator: str | None = Field(None, description="Character between fields")
    decimal: str | None = Field(None, description="Decimal mark")
    sheet: str | None = Field(None, description="Sheet of a workbook")

    alpha: float | None = Field(None, gt=0, lt=1, description="Level of each independence test")
    fdr: float | None = Field(None, gt=0, lt=1, description="False discovery rate of the edges")
    subsamples: int | None = Field(None, ge=1, le=10_000, description="Subsamples of customers")
    threshold: float | None = Field(None, ge=0, lt=1, description="Share that an edge must exceed")
    top: int | None = Field(None, ge=2, le=2_000, description="Best sellers to model")

    size: Size | Limits | None = Field(None, description="Products in the assortment")
    objective: Literal["units", "revenue", "margin"] | None = Field(None, description="The aim")
    keep: Names | None = Field(None, description="Products that must be stocked")
    exclude: Names | None = Field(None, description="Products that must not be stocked")
    category_limits: Limits | None = Field(None, description="Most products in a category")
    shelf_space: float | None = Field(None, gt=0, description="Space that the assortment may take")
    recapture: float | None = Field(None, ge=0, le=1, description="Share of lost demand that moves")
    time_limit: float | None = Field(None, gt=0, description="Seconds that the solver may take")

    prices: str | None = Field(None, description="File of prices for the choice records")
    parents: Parents | None = Field(None, description="The category that leads to each category")
    setting: Literal["offline", "online"] | None = Field(None, description="When offers are made")
    robust: bool | None = Field(None, description="Plan for the worst plausible model")

    def reading(self) -> dict[str, Any]:
        """How ``file`` is to be read, as keywords of ``read_baskets``."""
        return self.model_dump(include=_READING, exclude_none=True)


def validate(values: Mapping[str, Any]) -> Parameters:
    """The values in their proper types, or an error that names the first bad one."""
    try:
        return Parameters(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        raise InputError(f"Parameter {name} = {values[name]!r}: {problem['msg']}.") from None
