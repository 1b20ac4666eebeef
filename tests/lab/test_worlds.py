import numpy as np
import pytest

from basketlab.lab.worlds import KINDS, random_shoppers


@pytest.mark.parametrize("kind", KINDS)
def test_receipts_earn_the_true_revenue(kind):
    world = random_shoppers(kind, 1)
    products, baskets = world.catalogue.index, world.receipts(40_000, 0)
    takings = baskets.wide(products) @ world.catalogue["price"]
    assert takings.mean() == pytest.approx(world.revenue(products), abs=4 * takings.sem())


@pytest.mark.parametrize("kind", KINDS)
def test_the_best_revenue_equals_enumeration(kind):
    world = random_shoppers(kind, 2)
    first, second = np.split(world.catalogue.index.to_numpy(), 2)
    best = max(world.revenue([a, b]) for a in first for b in second)
    assert world.best_revenue(1) == pytest.approx(best)


@pytest.mark.parametrize("kind", KINDS)
def test_records_choose_only_what_was_offered(kind):
    records = random_shoppers(kind, 3).records(2000, 0)
    assert len(records) == 2000
    for seen in records.categories.values():
        assert seen.offers[seen.offer, seen.choice].all() and not seen.offers.all()
        assert (seen.choice == 0).any() and (seen.choice > 0).any()
