"""Reading exports, and a simulated panel of any size to read.

``python tests/benchmarks/reading.py panel.parquet 8000000`` writes the largest panel.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import basketlab as bl

# Pairs of popularity ranks: buying the first adds the second with this chance.
PLANTED = {(rank, rank + 7): 0.1 + 0.02 * (rank // 10 % 10) for rank in range(2, 400, 10)}
_CHUNK = 250_000


def write_panel(path, baskets, products=50_000, seed=0):
    """About 7.5 lines a basket, from customers with their own trip sizes and favourite aisles."""
    rng = np.random.default_rng(seed)
    customers, aisles = max(baskets // 40, 2), 50
    appetite = rng.lognormal(1.76, 0.45, customers)
    favourites = rng.integers(aisles, size=(customers, 4))
    popularity = np.cumsum(1 / np.arange(1, products // aisles + 1) ** 0.9)
    ids = pa.array([f"P{rank:05}" for rank in range(products)])
    categories = pa.array([f"Aisle {aisle + 1}" for aisle in range(aisles)])
    prices = rng.lognormal(1, 0.6, products).round(2)
    chance = np.zeros(products + 400)
    chance[[source for source, _ in PLANTED]] = list(PLANTED.values())
    writer = None
    for start in range(0, baskets, _CHUNK):
        count = min(_CHUNK, baskets - start)
        customer = rng.integers(customers, size=count)
        basket = np.repeat(
            np.arange(count), 1 + rng.poisson(appetite[customer] * rng.gamma(3, 1 / 3, count))
        )
        lines = len(basket)
        liked = favourites[customer[basket], rng.integers(4, size=lines)]
        aisle = np.where(rng.random(lines) < 0.4, liked, rng.integers(aisles, size=lines))
        product = aisle + aisles * np.searchsorted(popularity, rng.random(lines) * popularity[-1])
        pulls = rng.random(lines) < chance[product]
        basket, product = np.r_[basket, basket[pulls]], np.r_[product, product[pulls] + 7]
        order = np.argsort(basket, kind="stable")
        basket, product = basket[order], product[order]
        table = pa.table(
            {
                "basket_id": 10**9 + start + basket,
                "customer_id": customer[basket],
                "product_id": ids.take(product),
                "category": categories.take(product % aisles),
                "quantity": rng.geometric(0.75, len(basket)).astype(np.int32),
                "unit_price": prices[product],
                "channel": pa.array(["store", "online"]).take((customer[basket] % 5 == 0) * 1),
            }
        )
        writer = writer or pq.ParquetWriter(path, table.schema)
        writer.write_table(table)
    writer.close()
    return Path(path)


def cases(scale: int) -> dict[str, Callable[[], object]]:
    folder = TemporaryDirectory()
    path = Path(folder.name)
    write_panel(path / "large.parquet", 80_000 * scale, seed=1)
    lines = pd.read_parquet(write_panel(path / "small.parquet", 20_000 * scale, 5_000, seed=2))
    lines.to_csv(path / "lines.csv", sep=";", decimal=",", index=False)
    baskets = lines.groupby("basket_id")["product_id"].agg(",".join)
    (path / "list.csv").write_text("\n".join(baskets))
    common = lines[lines["product_id"] < "P00200"]
    wide = common.groupby(["basket_id", "product_id"]).size().unstack(fill_value=0)
    wide.to_csv(path / "wide.csv")
    rng = np.random.default_rng(3)
    ends = rng.choice(common["product_id"].unique()[: 10 * scale], (14 * scale, 2))
    edges = pd.DataFrame(np.sort(ends), columns=["source", "target"]).drop_duplicates()
    edges = edges[edges["source"] != edges["target"]]

    def read(name):
        return lambda: bl.read_baskets(Path(folder.name) / name)

    def draw():
        import matplotlib.pyplot as plt

        figure = bl.plots.draw_network(edges)
        bl.plots.save(figure, path / "network.svg")
        plt.close(figure)

    return {
        f"read Parquet, {80_000 * scale:,} baskets": read("large.parquet"),
        f"read CSV lines, {20_000 * scale:,} baskets": read("lines.csv"),
        f"read CSV lists, {20_000 * scale:,} baskets": read("list.csv"),
        f"read wide CSV, {len(wide):,} baskets of 200 products": read("wide.csv"),
        f"draw a network, {len(edges)} edges": draw,
    }


if __name__ == "__main__":
    write_panel(sys.argv[1], int(sys.argv[2]))
