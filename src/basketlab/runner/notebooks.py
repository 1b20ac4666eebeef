"""Finding the notebooks, and checking the parameters that are meant for them."""

import ast
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jupytext
from nbformat import NotebookNode
from pydantic import TypeAdapter

from basketlab.errors import InputError, unknown
from basketlab.lab.parameters import FILES, Parameters, from_json, validate
from basketlab.resources import NOTEBOOKS

LEDGER = "15_claims"


def tagged(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


@dataclass(frozen=True)
class Notebook:
    """A numbered notebook, known by its script."""

    script: Path

    @property
    def name(self) -> str:
        return self.script.stem

    def read(self) -> NotebookNode:
        return jupytext.read(self.script)

    def defaults(self) -> dict[str, Any]:
        """What the ``parameters`` cell declares. It is parsed, not run."""
        try:
            [cell] = [cell for cell in self.read().cells if tagged(cell, "parameters")]
            lines: list[Any] = ast.parse(cell.source).body
            names = [getattr(line, "target", None) or line.targets[0] for line in lines]
            values = [ast.literal_eval(line.value) for line in lines]
            return {name.id: value for name, value in zip(names, values, strict=True)}
        except (ValueError, SyntaxError, AttributeError):
            remedy = "one cell tagged 'parameters' that holds only lines such as seed = 0"
            raise InputError(f"{self.script.name} needs {remedy}.") from None


def find(folder: Path = NOTEBOOKS, only: Sequence[str] = ()) -> list[Notebook]:
    """A folder's notebooks in order, or those that ``only`` gives by number or name."""
    scripts = {script.stem: script for script in sorted(folder.glob("[0-9][0-9]_*.py"))}
    if not scripts:
        raise InputError(f"No notebooks in {folder}. `basketlab init DIR` copies them out.")
    chosen = set()
    for word in only:
        matches = {name for name in scripts if Path(word).stem.zfill(2) in (name, name[:2])}
        if not matches:
            raise unknown("notebook", word, scripts)
        chosen |= matches
    return [Notebook(script) for name, script in scripts.items() if name in chosen or not only]


def _typed_like(default: object, name: str, value: object) -> object:
    """A parameter outside the common vocabulary takes the type of its default."""
    if default is None or isinstance(default, str):
        return value
    kind = list if isinstance(default, tuple) else type(default)
    try:
        return TypeAdapter(kind).validate_python(from_json(value))
    except ValueError:
        raise InputError(f"Parameter {name} = {value!r}: give a value like {default!r}.") from None


def assign(notebooks: Sequence[Notebook], given: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """For each notebook, the given values that it declares, checked and in their proper types."""
    declared = {notebook.name: notebook.defaults() for notebook in notebooks}
    known = {name for defaults in declared.values() for name in defaults}
    for name in given:
        if name == "output_dir":
            raise InputError("The run sets output_dir. Choose the folder with --out.")
        if name not in known and name in Parameters.model_fields:
            raise InputError(f"No selected notebook has the parameter {name!r}. Leave it out.")
        if name not in known:
            raise unknown("parameter", name, sorted(known))
    checked = validate(given).model_dump(exclude_unset=True)
    for name in FILES:
        if checked.get(name):
            checked[name] = str(Path(checked[name]).expanduser())
            if not Path(checked[name]).is_file():
                raise InputError(f"There is no file {given[name]}. Check the path.")
    return {
        notebook: {
            name: value
            if name in Parameters.model_fields
            else _typed_like(defaults[name], name, value)
            for name, value in checked.items()
            if name in defaults
        }
        for notebook, defaults in declared.items()
    }


def copy_out(folder: Path) -> int:
    """Copy the notebooks to a folder and count them. A file that differs is never replaced."""
    # Scripts come last: jupytext will not open a notebook that is newer than its script.
    sources = [path for kind in ("toml", "ipynb", "py") for path in NOTEBOOKS.glob(f"*.{kind}")]
    for source in sources:
        target = folder / source.name
        if target.exists() and target.read_bytes() != source.read_bytes():
            raise InputError(f"{target} exists and differs. Move it, or choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for source in sources:
        shutil.copyfile(source, folder / source.name)
    return len(find(folder))
