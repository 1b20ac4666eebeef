"""For maintainers (``make refresh``): renew the committed notebooks and figures from a full run."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from basketlab.resources import FIGURES, NOTEBOOKS
from basketlab.runner.check import INDEX, exhibits, read_index
from basketlab.runner.folder import copy
from basketlab.runner.notebooks import LEDGER, find
from basketlab.runner.runs import Machine, compendium


def refresh(only: Sequence[str] = (), source: Path = NOTEBOOKS, figures: Path = FIGURES) -> bool:
    """Store each notebook's results as it ends, so that one failure costs no other's time."""
    everything, chosen = find(source), find(source, only)
    notebooks = [book for book in everything if book in chosen or book.name == LEDGER]
    values: dict[str, dict] = {notebook.name: {} for notebook in notebooks}
    index, succeeded = read_index(figures), True

    def replace(notebook: str, files: dict[str, Path]) -> None:
        for name in index.pop(notebook, []):
            (figures / name).unlink(missing_ok=True)
        for name, path in files.items():
            copy(path, figures / name)

    for gone in index.keys() - {notebook.name for notebook in everything}:
        replace(gone, {})
    with TemporaryDirectory() as scratch:
        stage = Path(scratch)
        # The ledger reads the committed tables of the notebooks that are not run.
        for name in (name for book in index.keys() - values.keys() for name in index[book]):
            copy(figures / name, stage / "figures" / name)
        for job, files in compendium(notebooks, values, stage, Machine()):
            name = job.notebook.name
            print(f"{name:<36}{job.seconds:7.1f} s{job.peak_memory / 2**20:7.0f} MB", flush=True)
            if job.error:
                print(job.error, *getattr(job.error, "__notes__", []), file=sys.stderr)
                succeeded = False
            elif succeeded or name != LEDGER:
                copy(stage / files[0], job.notebook.script.with_suffix(".ipynb"))
                job.notebook.script.touch()  # jupytext wants the script to be the newer one
                replace(name, {name: stage / path for name, path in exhibits(files).items()})
                index[name] = sorted(exhibits(files))
                figures.mkdir(exist_ok=True)
                (figures / INDEX).write_text(json.dumps(index, indent=1, sort_keys=True) + "\n")
    return succeeded


if __name__ == "__main__":
    sys.exit(not refresh(sys.argv[1:]))
