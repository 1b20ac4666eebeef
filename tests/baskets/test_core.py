import numpy as np
import pandas as pd
import pytest

import basketlab as bl
from basketlab.baskets.sample import controls, top_per_category

WIDE = pd.DataFrame(
    [[2, 1, 1, 0, 0], [1, 0, 0, 3, 0], [0, 0, 0, 1, 4], [1, 1, 0, 0, 0], [0, 0, 1, 0, 1]],
    columns=["milk", "pasta", "beef", "yogurt", "soap"],
)
CATEGORIES = ["dairy", "dry", "meat", "dairy", None]
BASKETS = bl.Baskets.from_wide(WIDE, CATEGORIES, customer=["a", "a", "a", "b", None])


def test_purchases_are_zero_or_one_unless_quantities_are_asked_for():
    assert BASKETS.wide(["milk"])["milk"].tolist() == [1, 1, 0, 1, 0]
    assert BASKETS.wide(["milk"], quantities=True)["milk"].tolist() == [2, 1, 0, 1, 0]
    assert BASKETS.sizes.tolist() == [3, 2, 2, 2, 2]


def test_best_sellers_break_ties_by_name():
    assert BASKETS.modelled(3) == ["milk", "beef", "pasta"]
    assert BASKETS.with_focus(["soap", "milk"]).modelled(1) == ["milk"]
    assert top_per_category(BASKETS, 1) == ["milk", "pasta", "beef"]


def test_an_unknown_product_gets_the_nearest_name():
    with pytest.raises(bl.InputError, match="Did you mean 'milk'"):
        BASKETS.wide(["mlik"])


def test_a_split_keeps_each_customer_whole():
    assert BASKETS.customer_codes().tolist() == [0, 0, 0, 1, 2]
    for seed in range(5):
        first, second = BASKETS.split(seed=seed)
        assert len(first) + len(second) == 5
        assert (first.trips["customer"] == "a").sum() in (0, 3)


def test_the_sample_has_eligible_customers_baskets_with_a_modelled_product():
    sample = bl.paper_sample(BASKETS.with_focus(["milk", "pasta", "beef"]))
    assert np.array_equal(sample.quantities.toarray(), WIDE[:2])


def test_controls_count_the_other_products():
    table = controls(BASKETS, ["milk", "pasta"])
    assert table.to_dict("list") == {
        "[other dairy]": [0, 1, 1, 0, 0],
        "[everything else]": [1, 0, 1, 0, 2],
    }
    assert controls(BASKETS, ["milk"], quantities=True)["[other dairy]"].tolist() == [0, 3, 1, 0, 0]
