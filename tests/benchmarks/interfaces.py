"""Whole jobs on a user's file, as a notebook under plain papermill and as a command."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import pandas as pd
from reading import write_panel

import basketlab as bl
from basketlab.resources import NOTEBOOKS

BIN = Path(sys.executable).parent
SCRATCH = TemporaryDirectory()


def _run(*command):
    subprocess.run(
        list(map(str, command)), check=True, capture_output=True, cwd=mkdtemp(dir=SCRATCH.name)
    )


def notebook(number, **parameters):
    flags = [part for name, value in parameters.items() for part in ("-p", name, value)]
    return partial(
        _run, BIN / "papermill", *NOTEBOOKS.glob(f"{number}_*.ipynb"), "out.ipynb", *flags
    )


def command(*arguments):
    return partial(_run, BIN / "basketlab", *arguments, "--out", "out")


def _choice_files(customers):
    model = bl.ChoiceModel.random({"main": 10, "side": 10}, {"side": "main"}, seed=5)
    records, prices = (Path(SCRATCH.name, name) for name in ("choices.csv", "prices.csv"))
    frame = model.simulate(customers, assortments=2000).to_frame()
    frame.loc[frame.index.repeat(frame.pop("count"))].to_csv(records, index=False)
    rows = [
        (name, p, 2 + k) for name in ("main", "side") for k, p in enumerate(model[name].products)
    ]
    pd.DataFrame(rows, columns=["category", "product", "price"]).to_csv(prices, index=False)
    return records, prices


def cases(scale):
    count = 50_000 * scale
    baskets = write_panel(Path(SCRATCH.name, "baskets.parquet"), count, 5_000, seed=4)
    records, prices = _choice_files(count)
    found = {
        f"notebook 13: {count:,} baskets": notebook("13", file=baskets),
        f"`analyze`, with its report: {count:,} baskets": command("analyze", baskets),
        f"notebook 14: {count:,} customers": notebook(
            "14", file=records, prices=prices, parents='{"side": "main"}'
        ),
        f"`choice`, with its report: {count:,} customers": command(
            "choice", records, "--prices", prices, "--parent", "side=main"
        ),
    }
    for number in ("04", "05", "07"):
        found[f"notebook {number}: {count:,} baskets"] = notebook(number, file=baskets)
    found[f"`reproduce --only 04 05 07`, with its site: {count:,} baskets"] = command(
        "reproduce", "--only", "04", "05", "07", "-p", "file", baskets
    )
    if scale == 1:
        found["`basketlab --help`"] = partial(_run, BIN / "basketlab", "--help")
        found["`import basketlab`"] = partial(_run, sys.executable, "-c", "import basketlab")
    return found


def whole_panel(scale):
    count = 800_000 * scale
    panel = write_panel(Path(SCRATCH.name, "panel.parquet"), count, seed=6)
    name = f"`analyze --top 500`: {count:,} baskets of 50,000 products"
    return {name: command("analyze", panel, "--top", 500, "--size", 100)}
