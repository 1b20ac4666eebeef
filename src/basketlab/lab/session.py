"""One notebook's run: its checked parameters, its exhibits and its shared fits."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

import joblib
import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from basketlab import plots
from basketlab.exports import write_csv
from basketlab.lab.parameters import validate
from basketlab.resources import code_version

Value = TypeVar("Value")
Function = TypeVar("Function", bound=Callable[..., Any])


def _number(value: float) -> str:
    if abs(value) >= 100 or value % 1 == 0:
        return f"{value:z,.0f}"
    return f"{value:.2f}" if abs(value) >= 1 else f"{value:#.3g}"


class Lab:
    """Made in a notebook's second cell, from its number and all of its parameters."""

    def __init__(self, notebook: str, **parameters: Any) -> None:
        self.notebook = notebook
        self.parameters = validate(parameters)
        self.folder = Path(self.parameters.output_dir)
        self._measured: dict[tuple[str, str], float | None] = {}
        plots.use_style()
        pd.set_option("display.float_format", _number, "display.html.use_mathjax", False)
        pd.set_option("display.max_colwidth", None, "display.max_columns", None)

    def scale(self, quick: Value, full: Value) -> Value:
        """The value for this run's profile."""
        return quick if self.parameters.profile == "quick" else full

    def _exhibit(self, name: str) -> Path:
        (self.folder / "figures").mkdir(parents=True, exist_ok=True)
        return self.folder / "figures" / name

    def table(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """Save a table as ``figures/<name>.csv``, with its index if that is named; return it."""
        flat = table.copy()
        if isinstance(flat.columns, pd.MultiIndex):
            flat.columns = [" / ".join(map(str, levels)) for levels in flat.columns]
        write_csv(flat.reset_index(drop=not any(flat.index.names)), self._exhibit(f"{name}.csv"))
        return table

    def figure(self, name: str, figure: Figure | None = None) -> None:
        """Save a figure, by default the current one, as ``figures/<name>.svg``, and show it."""
        figure = figure or plt.gcf()
        plots.save(figure, self._exhibit(f"{name}.svg"))
        display(figure)
        plt.close(figure)

    def measure(self, values: Mapping[str, float | None], *, data: str) -> None:
        """Record our values for the ledger, by the claims' keys in ``data/published``.

        A value of None or NaN could not be measured, and its claim is not testable.
        """
        self._measured |= {(key, data): value for key, value in values.items()}
        rows = [(key, data, value) for (key, data), value in self._measured.items()]
        table = pd.DataFrame(rows, columns=["key", "data", "value"]).astype({"value": float})
        self.table(f"measured_{self.notebook}", table)

    def cached(self, function: Function) -> Function:
        """A package function whose results this folder's notebooks share.

        The key is the data, the arguments and the package's source. A notebook's own function is
        refused, since it may read variables that the key would miss.
        """
        if not function.__module__.startswith("basketlab."):
            raise TypeError(f"Only basketlab's functions can be cached, not {function.__name__}.")
        memory = joblib.Memory(self.folder / ".cache" / code_version(), verbose=0)
        return cast(Function, memory.cache(function))
