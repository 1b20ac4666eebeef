"""Every notebook parameter's type, range and meaning, checked before anything runs."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from basketlab.errors import InputError


def _from_json(value: object) -> object:
    """A command line gives a list or a mapping as JSON text."""
    is_json = isinstance(value, str) and value.startswith(("[", "{"))
    return json.loads(str(value)) if is_json else value


Theme = Literal["pasta", "snacks", "bakery", "prepared", "unprepared"]
Names = Annotated[list[str], BeforeValidator(_from_json)]


class Parameters(BaseModel):
    """The vocabulary of all notebooks. Defaults stand in each notebook's ``parameters`` cell."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True, allow_inf_nan=False)

    seed: int = Field(0, ge=0, description="Seed of every random draw")
    profile: Literal["quick", "full"] = Field("full", description="A smoke run, or the full scale")
    output_dir: str = Field("", description="Folder that receives the figures and tables")
    theme: Theme | None = Field(None, description="Complete Journey theme")
    file: str | None = Field(None, description="Your own file, in place of the built-in data")
    alpha: float | None = Field(None, gt=0, lt=1, description="Level of each independence test")
    fdr: float | None = Field(None, gt=0, lt=1, description="False discovery rate of the edges")
    subsamples: int | None = Field(None, ge=1, le=10_000, description="Subsamples of customers")
    threshold: float | None = Field(None, ge=0, lt=1, description="Share that an edge must exceed")
    top: int | None = Field(None, ge=2, le=2_000, description="Best sellers to model")
    size: int | None = Field(None, ge=1, description="Products in the assortment")
    repeats: int | None = Field(None, ge=2, le=10_000, description="Simulated repetitions")
    keep: Names | None = Field(None, description="Products that must be stocked")
    exclude: Names | None = Field(None, description="Products that must not be stocked")


def validate(values: Mapping[str, Any]) -> Parameters:
    """The values in their proper types, or an error that names the first bad one."""
    try:
        return Parameters(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        raise InputError(f"Parameter {name} = {values[name]!r}: {problem['msg']}.") from None
