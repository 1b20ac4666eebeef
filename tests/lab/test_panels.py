import numpy as np
import pandas as pd
import pytest

import basketlab as bl
from basketlab.baskets.simulate import random_world
from basketlab.lab.panels import by_channel, load_panels, load_receipts
from basketlab.resources import DATA


@pytest.mark.parametrize("columns", [[], ["customer"], ["customer", "channel"]])
def test_a_file_is_split_by_customer_and_by_channel(tmp_path, columns):
    bought = random_world(0, sizes=[4, 4]).draw(1500).stack()
    lines = bought[bought > 0].index.to_frame(name=["basket", "product"])
    lines = lines.assign(customer=lines["basket"] % 90)
    lines["channel"] = np.where(lines["basket"] % 7 < 2, "web", "shop")
    lines[["basket", "product", *columns]].to_csv(tmp_path / "till.csv", index=False)
    lab = bl.Lab("04", output_dir=str(tmp_path), file=str(tmp_path / "till.csv"))

    (panel,) = load_panels(lab).values()
    assert len(panel.sample) + len(panel.held_out) == lines["basket"].nunique()
    assert list(by_channel(panel.sample)) == (["shop", "web"] if "channel" in columns else [])
    if columns:
        assert set(panel.sample.trips["customer"]).isdisjoint(panel.held_out.trips["customer"])


def test_columns_with_unusual_headings_can_be_named(tmp_path):
    usual, products = DATA / "example_baskets.csv", DATA / "example_products.csv"
    roles = ["basket", "customer", "channel", "product", "quantity"]
    headings = dict(zip(roles, ["Bon", "Wer", "Wo", "sku", "Wieviel"], strict=True))
    pd.read_csv(usual).set_axis(headings.values(), axis=1).to_csv(tmp_path / "a.csv", index=False)
    lab = bl.Lab("05", file=str(tmp_path / "a.csv"), products=str(products), **headings)

    (read,) = load_receipts(lab).values()
    expected = bl.read_baskets(usual, products=products)
    assert read.wide().equals(expected.wide()) and read.trips.equals(expected.trips)
    assert read.categories.notna().all() and read.categories.equals(expected.categories)


def test_a_themes_channels_are_its_weekdays_and_weekends():
    (baskets,) = load_receipts(bl.Lab("06", theme="bakery")).values()
    sizes = {name: len(part) for name, part in by_channel(baskets).items()}
    assert list(sizes) == ["weekday", "weekend"]
    assert sizes == baskets.trips["day"].value_counts().to_dict()
    assert "channel" not in bl.load_theme("bakery").trips


def test_a_channel_with_few_baskets_is_not_compared():
    wide = random_world(0, sizes=[3]).draw(1000)
    for rows, expected in [(199, []), (200, ["shop", "web"])]:
        channel = np.where(wide.index < rows, "web", "shop")
        assert list(by_channel(bl.Baskets.from_wide(wide, channel=channel))) == expected
