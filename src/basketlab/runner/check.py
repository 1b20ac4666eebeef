"""Comparing a run's tables with the committed ones."""

import csv
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from basketlab.errors import InputError
from basketlab.runner.notebooks import Notebook

RELATIVE, ABSOLUTE = 1e-5, 1e-8
# A choice model's likelihood is flat near its top, so where a fit stops depends on rounding, and so
# on the processor. On thin data that can tip a plan. A table takes the first prefix that it has.
LOOSER = {("10_thin_data", "10_disappointment"): 0.03, ("08_", "09_", "10_", "14_", "liu_"): 1e-3}
INDEX = "exhibits.json"


def read_index(figures: Path) -> dict[str, list[str]]:
    """Which notebook made which of the committed files."""
    path = figures / INDEX
    return json.loads(path.read_bytes()) if path.exists() else {}


def require_comparable(
    notebooks: Sequence[Notebook], values: Mapping[str, Mapping[str, Any]], figures: Path
) -> None:
    """Refuse, before it starts, a run that is not a repeat of the committed one."""
    index = read_index(figures)
    for notebook in notebooks:
        defaults = notebook.defaults()
        for name, value in values[notebook.name].items():
            if value != defaults[name]:
                raise InputError(
                    f"--check needs the committed run's {name} = {defaults[name]!r}, "
                    f"not {value!r}. Leave out one or the other."
                )
        if notebook.name not in index:
            raise InputError(f"{notebook.name} has no committed results. Leave out --check.")


def _agree(ours: str, theirs: str, relative: float) -> bool:
    """Text, counts and ids must be equal; other numbers must be close."""
    if ours == theirs or (ours.lstrip("-").isdigit() and theirs.lstrip("-").isdigit()):
        return ours == theirs or {ours, theirs} == {"0", "-0"}
    try:
        return math.isclose(float(ours), float(theirs), rel_tol=relative, abs_tol=ABSOLUTE)
    except ValueError:
        return False


def _rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        return list(csv.reader(file))


def compare(run: Path, committed: Path) -> str | None:
    """The first difference between two tables, if there is one."""
    if not run.exists():
        return "the run did not make this table"
    if not committed.exists():
        return "there is no committed table to compare with"
    relative = next((v for k, v in LOOSER.items() if committed.name.startswith(k)), RELATIVE)
    ours, theirs = _rows(run), _rows(committed)
    if len(ours) != len(theirs):
        return f"{len(ours)} lines, but {len(theirs)} are committed"
    for line, (row, expected) in enumerate(zip(ours, theirs, strict=True), start=1):
        if len(row) != len(expected):
            return f"line {line} has {len(row)} columns, but {len(expected)} are committed"
        for column, value, wanted in zip(ours[0], row, expected, strict=True):
            if not _agree(value, wanted, relative):
                return f"line {line}, column {column!r} is {value!r}, but {wanted!r} is committed"
    return None


def exhibits(files: Sequence[str]) -> dict[str, str]:
    """Of a notebook's files, those that are committed: name in figures/, and path in a run."""
    return {Path(f).name: f for f in files if f.startswith("figures/") or f == "claims.csv"}


def differences(run: Path, made: Mapping[str, Sequence[str]], figures: Path) -> list[str]:
    """A line for each table, of the notebooks in ``made``, that is not as committed."""
    index = read_index(figures)
    ours = exhibits([file for files in made.values() for file in files])
    names = {*ours, *(name for notebook in made for name in index[notebook])}
    if made.keys() == index.keys():
        names |= {path.name for path in figures.glob("*.csv")}
    tables = sorted(name for name in names if name.endswith(".csv"))
    if not tables:
        return ["These notebooks make no tables, so nothing was compared."]
    found = {n: compare(run / ours.get(n, f"figures/{n}"), figures / n) for n in tables}
    return [f"{name}: {difference}" for name, difference in found.items() if difference]
