"""The papers' published figures beside the values that the notebooks measured."""

from pathlib import Path

import pandas as pd

from basketlab.resources import DATA, FIGURES


def published() -> pd.DataFrame:
    """Every claim in ``data/published``. A file's name starts with its paper."""
    files = sorted((DATA / "published").glob("*.csv"))
    tables = [
        pd.read_csv(f, dtype={"notebook": str}).assign(paper=f.stem.split("_")[0]) for f in files
    ]
    return pd.concat(tables, ignore_index=True)


def beside_ours(run: Path) -> pd.DataFrame:
    """One row for each claim and each measurement of it, in the order of the exhibits.

    ``rerun`` is false where the notebook has no results in this run, and the committed ones stand.
    """
    own = {path.name: path for path in (run / "figures").glob("measured_*.csv")}
    files = {path.name: path for path in FIGURES.glob("measured_*.csv")} | own
    tables = [pd.read_csv(files[name]).assign(rerun=name in own) for name in sorted(files)]
    ours = pd.concat(tables).rename(columns={"value": "reproduced"})
    claims = published().merge(ours, on="key", how="left")
    place = claims["exhibit"].str.extract(r"(?P<form>\D+)(?P<number>\d*)")
    place = place.assign(paper=claims["paper"], number=pd.to_numeric(place["number"]))
    order = place.sort_values(["paper", "form", "number"], ascending=[True, False, True]).index
    return claims.loc[order].reset_index(drop=True)
