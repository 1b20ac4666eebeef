import numpy as np
import pandas as pd
import pytest

import basketlab as bl
from basketlab.baskets.journey import product_table, table_path
from basketlab.baskets.promotions import excess_purchases, promotion_shares


def test_shares_equal_a_plain_join():
    product = bl.load_theme("pasta").focus[0]
    items = product_table().query("product == @product").index.tolist()
    only = [("product_id", "in", items)]
    sold = pd.read_parquet(table_path("transactions"), filters=only)["product_id"]
    flags = pd.read_parquet(table_path("promotions"), filters=only)
    flags = flags.query("display_location not in ['0', 'A'] or mailer_location != '0'")
    flags = flags.drop_duplicates(["product_id", "store_id", "week"])
    flags["share"] = flags["product_id"].map(sold.value_counts(normalize=True))
    expected = flags.groupby(["store_id", "week"])["share"].sum()
    assert promotion_shares([product])["share"].to_numpy() == pytest.approx(expected, abs=1e-6)


def test_an_unknown_product_is_named():
    with pytest.raises(bl.InputError, match="Did you mean 'Bananas'"):
        promotion_shares(["Banana"])


def test_excess_is_purchases_less_each_customers_habit():
    wide = pd.DataFrame({"a": [1, 0, 1, 0, 1, 1, 1, 0]})
    baskets = bl.Baskets.from_wide(wide, customer=np.repeat([0, 1], 4), week=[1, 2] * 4)
    excess = excess_purchases(baskets, ["week"])["a"]
    assert excess.to_numpy() == pytest.approx([1.5, -1.5], abs=0.01)
