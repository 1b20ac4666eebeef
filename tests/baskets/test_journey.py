import pandas as pd
import pytest

import basketlab as bl
from basketlab.baskets.journey import THEMES, table_path


def test_every_line_is_accounted_for():
    baskets = bl.complete_journey()
    assert (len(baskets), baskets.trips["customer"].nunique()) == (155_848, 2_469)
    lines = baskets.audit.groupby("finding")["count"].sum()
    assert (
        lines["lines read"] - lines["lines dropped"] - lines["lines merged"]
        == baskets.quantities.nnz
    )


def test_a_products_baskets_and_price_match_the_raw_tables():
    raw = pd.read_parquet(table_path("transactions")).merge(pd.read_parquet(table_path("products")))
    bananas = raw[(raw["product_type"] == "BANANAS") & (raw["quantity"] > 0)]
    bananas = bananas[bananas["manufacturer_id"] == bananas["manufacturer_id"].mode()[0]]
    baskets = bl.complete_journey()
    assert baskets.counts()["Bananas"] == bananas["basket_id"].nunique()
    shelf = bananas[["sales_value", "retail_disc", "coupon_match_disc"]].sum().sum()
    assert baskets.catalogue.loc["Bananas", "price"] == pytest.approx(
        shelf / bananas["quantity"].sum()
    )
    # Five in the morning, UTC, is the shop's midnight or an hour past it.
    time = raw.drop_duplicates("basket_id")["transaction_timestamp"] - pd.Timedelta(hours=4.5)
    weekend = (baskets.trips["day"] == "weekend").mean()
    assert weekend == pytest.approx((time.dt.day_of_week >= 5).mean(), abs=0.001)


@pytest.mark.parametrize("theme", THEMES)
def test_a_theme_has_ten_products_in_each_category_and_a_sample_of_500(theme):
    baskets = bl.load_theme(theme)
    assert baskets.categories[baskets.modelled()].value_counts().to_dict() == dict.fromkeys(
        THEMES[theme], 10
    )
    sample = bl.paper_sample(baskets)
    assert sample.trips["customer"].nunique() == 500
    assert len(bl.paper_sample(sample, seed=1)) == len(sample)
