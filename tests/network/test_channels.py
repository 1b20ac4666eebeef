from dataclasses import replace

import numpy as np
import pytest

import basketlab as bl
from basketlab.baskets.simulate import two_channel_panel
from basketlab.network.channels import _matched_rows, compare_channels


def panel(seed, apart=False, **options):
    baskets = two_channel_panel(seed, customers=80, sizes=[4, 4], **options)
    if not apart:
        return baskets
    # Even customers shop only in the store, and odd ones only online.
    return baskets.take(
        (baskets.trips["customer"] % 2 == 0) == (baskets.trips["channel"] == "store")
    )


def p_value(baskets, seed):
    options = {"channels": ["store", "online"], "permutations": 19, "seed": seed}
    return compare_channels(baskets, **options).p_first_denser


@pytest.mark.parametrize(
    ("trips", "apart"), [((12, 12), False), ((16, 6), False), ((24, 10), True)]
)
def test_about_one_null_in_twenty_is_rejected(trips, apart):
    p_values = np.array([p_value(panel(s, apart, trips=trips), s) for s in range(120)])
    assert 1 <= np.sum(p_values <= 0.05) <= 13  # the central 99.5% of a binomial(120, 0.05)
    assert 0.43 < p_values.mean() < 0.62


def test_a_sparser_channel_is_detected_and_a_denser_one_is_not_called_sparser():
    for seed in range(4):
        baskets = two_channel_panel(seed, edges_kept=0.5, sizes=[10, 10, 10])
        result = compare_channels(baskets, permutations=39, seed=seed)
        assert result.edges["store"] > result.edges["online"] and result.p_first_denser <= 0.05
        reverse = compare_channels(baskets, channels=["online", "store"], permutations=39)
        assert reverse.p_first_denser > 0.9


def test_matches_pair_one_basket_of_each_channel_and_use_none_twice():
    rng = np.random.default_rng(0)
    customer = np.unique(rng.integers(200, size=600), return_inverse=True)[1]
    second = rng.random(600) < 0.3
    rows, match = _matched_rows(customer, second, rng)
    assert second[rows].mean(axis=0).tolist() == [0, 1]
    assert len(np.unique(rows)) == rows.size
    assert len(np.unique(np.column_stack([match, customer[rows]]), axis=0)) == match.max() + 1


def test_baskets_without_customers_are_matched_at_random():
    baskets = panel(0)
    anonymous = replace(baskets, trips=baskets.trips.drop(columns="customer"))
    assert compare_channels(anonymous, permutations=5).baskets == sum(
        baskets.trips["channel"] == "online"
    )


def test_one_channel_is_refused():
    baskets = panel(0)
    with pytest.raises(bl.InputError, match="has: store"):
        compare_channels(baskets.take(baskets.trips["channel"] == "store"))
