from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from basketlab.choice.surplus import Market

FLAGS = [np.array([True, *bits]) for bits in product([False, True], repeat=3)]


def spend(market, first, second):
    """Revenue from the segments one by one. ``second`` has a row for each primary outcome."""

    def pick(reservation, price, offer):
        affordable = [j for j in np.flatnonzero(offer)[1:] if reservation[j - 1] >= price[j]]
        appeal = price if market.rule == "dearest" else np.append(0, reservation) - price
        return max(affordable, key=lambda j: appeal[j], default=0)

    r, s, total = market.prices["primary"], market.prices["secondary"], np.zeros(4)
    for k, weight in enumerate(market.weights):
        m = pick(market.primary[k], r, first)
        total[m] += weight * (r[m] + s[pick(market.secondary[m, k], s, second)])
    return total


@pytest.mark.parametrize("rule", ["surplus", "dearest"])
@pytest.mark.parametrize("family", ["normal", "gamma"])
def test_the_optimum_is_the_best_of_every_offer(rule, family):
    market = replace(Market.random(3, 20, family=family, seed=3), rule=rule)
    by_outcome = np.array([[spend(market, first, second) for second in FLAGS] for first in FLAGS])
    assert market.best_revenue("offline") == pytest.approx(by_outcome.sum(axis=2).max())
    assert market.best_revenue("online") == pytest.approx(by_outcome.max(axis=1).sum(axis=1).max())
    assert market.revenue() == pytest.approx(by_outcome[-1, -1].sum())
    tailored = {"primary": FLAGS[5], "secondary": np.array(FLAGS[2:6])}
    assert market.revenue(tailored) == pytest.approx(by_outcome[5, 2:6].trace())


def test_simulated_sales_match_the_true_chances():
    market = Market.random(4, seed=1)
    records = market.simulate(400_000, assortments=30, seed=5)
    expected = market.chances(market.random_offers(30, seed=5))["secondary"].mean(axis=0)
    sales = np.bincount(records.categories["secondary"].choice, records.count)
    assert sales / 400_000 == pytest.approx(expected, abs=0.003)
