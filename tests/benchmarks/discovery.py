"""The exact PC search against its peers, and on hard inputs; the published protocol."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import peers
from timing import fastest

import basketlab as bl
from basketlab.baskets.journey import table_path
from basketlab.baskets.simulate import random_world, two_channel_panel
from basketlab.network.channels import compare_channels

WORKLOADS = Path(__file__).parents[3] / "shared" / "data"


def product_types(types, households, seed=1):
    """The most bought product types in some Complete Journey households' baskets: a dense input."""
    lines = pd.read_parquet(
        table_path("transactions"), columns=["household_id", "basket_id", "product_id"]
    )
    lines = lines.merge(pd.read_parquet(table_path("products"))[["product_id", "product_type"]])
    lines = lines.dropna().drop_duplicates(["basket_id", "product_type"])
    top = lines["product_type"].value_counts().index[:types]
    drawn = np.random.default_rng(seed).choice(lines["household_id"].unique(), households, False)
    lines = lines[lines["household_id"].isin(drawn)]
    kept = lines["product_type"].where(lines["product_type"].isin(top), "other")
    return pd.crosstab(lines["basket_id"], kept).drop(columns="other")


def workloads(folder):
    """The three standard files if they lie beside the checkout; or else others of their kind."""
    makers = {
        "pc-sparse": lambda: random_world(0, sizes=[50], density=0.1).draw(10_000),
        "pc-dense": lambda: random_world(0, "sparse", sizes=[50], density=0.3).draw(10_000),
        "pc-baskets": lambda: product_types(56, 100).set_axis(range(56), axis=1).add_prefix("V"),
    }
    if WORKLOADS.is_dir():
        return {name: WORKLOADS / f"{name}.csv.gz" for name in makers}
    for name, make in makers.items():
        make().to_csv(folder / f"{name}-like.csv", index=False)
    return {name: folder / f"{name}-like.csv" for name in makers}


def comparisons():
    peers.install_tetrad()
    rows = []

    def compare(name, depth, peer, theirs):
        wide = pd.read_csv(paths[name], dtype=float)
        edges = len(bl.pc(wide, max_depth=depth).edges)
        rows.append(
            {
                "workload": f"PC, {paths[name].name.split('.')[0]}"
                + (f", depth {depth}" if depth else ""),
                "ours_s": fastest(lambda: bl.pc(wide, max_depth=depth)),
                "peer": peer,
                "peer_s": theirs[0],
                "note": f"{edges} edges; the peer has {theirs[1]}",
            }
        )

    with TemporaryDirectory() as folder:
        paths = workloads(Path(folder))
        compare(
            "pc-sparse", None, "causal-learn", peers.causal_learn(pd.read_csv(paths["pc-sparse"]))
        )
        for name in ("pc-sparse", "pc-dense"):
            compare(name, None, "tetrad-port", peers.tetrad(paths[name], None))
        capped = peers.tetrad(paths["pc-baskets"], 3)
        compare("pc-baskets", 3, "tetrad-port", capped)
        compare("pc-baskets", None, "tetrad-port, depth 3", capped)
    return rows


def first_use():
    """PC in a new interpreter with nothing compiled."""
    table = "numpy.random.default_rng(0).random((99, 9)).cumsum(1)"
    code = f"import basketlab, numpy; basketlab.pc({table})"
    with TemporaryDirectory() as empty:
        subprocess.run(
            [sys.executable, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": empty}, check=True
        )


def cases(scale):
    simulated = random_world(11, "sparse", sizes=[100], density=0.04).draw(10_000 * scale, 11)
    panel = two_channel_panel(11, customers=500 * scale)
    theme = bl.load_theme("bakery")
    published = partial(bl.discover, theme, "published", subsamples=50 * scale)
    found = {
        f"PC: 100 products, {len(simulated):,} baskets": partial(bl.pc, simulated),
        f"published protocol: a theme, {50 * scale} subsamples": published,
        f"channel test: {len(panel):,} baskets": partial(compare_channels, panel),
    }
    if scale == 1:
        for types, households in [(56, 500), (200, 100)]:
            name = f"dense PC, uncapped: {types} product types, {households} households"
            found[name] = partial(bl.pc, product_types(types, households))
        found["first PC call: a new interpreter, with compilation"] = first_use
    return found
