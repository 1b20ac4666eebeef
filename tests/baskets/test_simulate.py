import numpy as np
import pytest
import statsmodels.api as sm

from basketlab.baskets.simulate import _parent_effects, random_world


@pytest.mark.parametrize("regime", ["printed", "sparse"])
def test_no_chance_can_exceed_one(regime):
    for seed in range(30):
        world = random_world(seed, regime)
        total = world.catalogue["base"].add(
            world.effects.groupby("target")["effect"].sum(), fill_value=0
        )
        assert 15 <= len(total) <= 50 and total.max() <= 1 + 1e-12


def test_printed_effects_are_uniform_draws_that_fit():
    rng = np.random.default_rng(0)
    redrawn = rng.random((200_000, 3))
    redrawn = redrawn[redrawn.sum(axis=1) <= 0.7]
    ours = np.array([_parent_effects(rng, 3, 0.7, "printed") for _ in range(5000)])
    levels = [0.1, 0.5, 0.9]
    assert np.quantile(ours, levels) == pytest.approx(np.quantile(redrawn, levels), abs=0.01)


def test_regression_on_the_true_parents_gives_back_the_effects():
    world = random_world(1, sizes=[6], density=0.6)
    wide = world.draw(100_000)
    assert len(world.effects) > 4
    for target, edges in world.effects.groupby("target"):
        fit = sm.OLS(wide[target], sm.add_constant(wide[list(edges["source"])])).fit()
        truth = [world.catalogue.loc[target, "base"], *edges["effect"]]
        assert fit.params.to_numpy() == pytest.approx(truth, abs=0.015)
