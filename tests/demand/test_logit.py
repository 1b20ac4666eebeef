import numpy as np
import pandas as pd
import pytest
from demand.shops import subsets

import basketlab as bl
from basketlab.baskets.simulate import random_world
from basketlab.demand.logit import CategoryLogit


@pytest.mark.parametrize("seed", range(10))
def test_algorithm_4_equals_enumeration(seed):
    baskets = random_world(seed, sizes=[3, 2, 3]).baskets(300, seed)
    logit = CategoryLogit.fit(baskets, baskets.products)
    assert logit.value(baskets.products) == pytest.approx(baskets.sizes.mean())
    values = [(len(chosen), logit.value(chosen)) for chosen in subsets(baskets.products, 6)]
    for size in range(1, 7):
        best = max(value for count, value in values if count <= size)
        assert logit.value(logit.greedy(size)) == pytest.approx(best)


def test_buyers_of_a_missing_product_spread_by_share():
    wide = pd.DataFrame(np.eye(3)[[0] * 5 + [1] * 3 + [2] * 2, 1:], columns=["a", "b"])
    logit = CategoryLogit.fit(bl.Baskets.from_wide(wide, ["tea"] * 2), ["a", "b"])
    assert logit.value(["a"]) == pytest.approx(3 / (5 + 3))
    assert logit.value([]) == 0 and logit.greedy(5) == ["a", "b"]


@pytest.mark.parametrize("categories", [None, ["tea"] * 3])
def test_with_nothing_to_learn_it_stocks_the_best_sellers(categories):
    wide = pd.DataFrame(np.eye(3)[[0] * 2 + [1] * 5 + [2] * 3], columns=list("abc"))
    logit = CategoryLogit.fit(bl.Baskets.from_wide(wide, categories), list("abc"))
    assert logit.greedy(2) == ["b", "c"]
