import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from benchmarks.calibration import shop, whole_shop

import basketlab as bl
from basketlab.baskets.placebo import placebo


@pytest.fixture(scope="module")
def real():
    return shop(whole_shop, 300, 40, 0)[0]


def test_it_keeps_trips_tastes_and_other_purchases(real):
    fake, truth = placebo(real)
    assert truth.empty and fake.trips.equals(real.trips) and fake.focus == real.focus
    others = list(real.products.difference(real.focus))
    assert (fake.matrix(others) != real.matrix(others)).nnz == 0
    assert fake.wide().sum().to_numpy() == pytest.approx(real.wide().sum(), rel=0.15)
    tastes = [b.wide().groupby(b.trips["customer"]).sum().stack() for b in (real, fake)]
    assert tastes[0].corr(tastes[1]) > 0.9
    assert fake.wide().sum(axis=1).corr(pd.Series(real.sizes)) > 0.6


def test_it_removes_the_real_effects(real):
    assert len(bl.discover(real).edges) > 30
    assert len(bl.discover(placebo(real)[0]).edges) <= 1


def test_a_planted_effect_adds_to_the_chance():
    # A constant size leaves the two products independent, whatever they were.
    first = np.random.default_rng(0).random(40_000) < 0.5
    baskets = bl.Baskets.from_wide(pd.DataFrame({"a": first, "b": ~first}) * 1)
    fake, truth = placebo(baskets, planted=1)
    source, target, effect = truth.iloc[0]
    rates = fake.wide().groupby(source)[target].mean()
    assert rates.to_numpy() == pytest.approx([0.5, 0.5 + effect], abs=0.015)


def test_the_seed_fixes_the_draw(real):
    one, same, other = (placebo(real, planted=5, seed=seed)[0].wide() for seed in (0, 0, 1))
    assert one.equals(same) and not one.equals(other)


def test_constant_products_stay_constant():
    wide = pd.DataFrame({"all": 1, "none": 0, "some": [0, 1] * 50})
    fake = placebo(bl.Baskets.from_wide(wide))[0].wide()
    assert (fake["all"] == 1).all() and (fake["none"] == 0).all()


def test_more_effects_than_pairs_are_refused(real):
    with pytest.raises(bl.InputError, match="from 0 to 3"):
        placebo(real, real.focus[:3], planted=4)


def test_the_draw_does_not_depend_on_the_processors_way_of_sorting():
    code = (
        "import joblib; from basketlab.baskets.placebo import placebo;"
        "from basketlab.baskets.simulate import two_channel_panel;"
        "print(joblib.hash(placebo(two_channel_panel(sizes=[3, 3]))[0].wide().to_numpy()))"
    )
    plain = {"NPY_DISABLE_CPU_FEATURES": " ".join(np._core._multiarray_umath.__cpu_dispatch__)}
    first, second = (
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | extra)
        for extra in ({}, plain)
    )
    assert first == second
