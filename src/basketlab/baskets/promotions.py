"""Complete Journey's displays and mailers, and how far purchases stray from their baseline."""

from collections.abc import Sequence

import duckdb
import numpy as np
import pandas as pd

from basketlab.baskets.baseline import make_cells
from basketlab.baskets.core import Baskets
from basketlab.baskets.journey import product_table, table_path
from basketlab.errors import unknown

_SHARES = """
    WITH weights AS (
        SELECT product_id, product, count(*) / sum(count(*)) OVER (PARTITION BY product) AS weight
        FROM read_parquet($transactions) JOIN items USING (product_id) GROUP BY product_id, product
    ), flags AS (
        SELECT DISTINCT product_id, store_id AS store, week FROM read_parquet($promotions)
        WHERE product_id IN (SELECT product_id FROM items)
            AND (display_location NOT IN ('0', 'A') OR mailer_location <> '0')
    )
    SELECT product, store, week, round(sum(weight), 6) AS share
    FROM flags JOIN weights USING (product_id) GROUP BY ALL ORDER BY ALL
"""


def promotion_shares(products: Sequence[str]) -> pd.DataFrame:
    """The share of a product that was on display or in the mailer, by ``store`` and ``week``.

    A product pools several items, each weighted by its sales over the year. Display A is the usual
    shelf, and does not count. Rows with no share are left out, as are stores without records.
    """
    items = product_table().reset_index()
    if missing := set(products) - set(items["product"]):
        raise unknown("product", min(missing), items["product"].unique())
    with duckdb.connect() as database:
        database.register("items", items[items["product"].isin(products)])
        paths = {name: str(table_path(name)) for name in ("transactions", "promotions")}
        return database.execute(_SHARES, paths).df()


def excess_purchases(baskets: Baskets, by: Sequence[str]) -> pd.DataFrame:
    """Purchases of each modelled product beyond what taste and trip size predict, by group."""
    products = baskets.modelled()
    cells = make_cells(baskets, products, baskets.sizes_without(products))
    groups = baskets.trips.groupby(list(by), dropna=False)
    group, bought, excess = groups.ngroup().to_numpy()[cells.rows], cells.bought.tocsc(), {}
    for place, product in enumerate(products):
        fit, chances = cells.fit(place), np.zeros(len(cells.first_row) - 1)
        chances[fit.cells] = fit.chances
        errors = bought[:, place].toarray() - np.repeat(chances, np.diff(cells.first_row))
        excess[product] = np.bincount(group, errors)
    return pd.DataFrame(excess, groups.size().index)
