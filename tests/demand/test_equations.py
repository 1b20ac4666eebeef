from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import basketlab as bl
from basketlab.baskets.sample import controls
from basketlab.baskets.simulate import random_world


def panel(seed, *, customers=True):
    rng = np.random.default_rng(seed)
    world = random_world(seed, "sparse", sizes=[4, 4], density=0.4)
    wide = world.draw(900, seed) * rng.integers(1, 4, (900, 8)) * (rng.random((900, 1)) < 0.5)
    wide = wide.assign(spare=rng.poisson(1 + wide.sum(axis=1) / 4), outside=rng.poisson(1, 900))
    trips = {"customer": rng.zipf(1.3, 900) % 150} if customers else {}
    baskets = bl.Baskets.from_wide(wide, ["c1"] * 4 + ["c2"] * 4 + ["c1", None], **trips)
    return baskets, bl.Network.from_edges(world.effects, wide.columns[:8])


@pytest.mark.parametrize("quantities", [False, True])
@pytest.mark.parametrize("customers", [False, True])
def test_equals_statsmodels(customers, quantities):
    baskets, network = panel(1, customers=customers)
    others = controls(baskets, network.products, quantities=quantities)
    control_edges = pd.DataFrame({"source": others.columns, "target": network.edges["target"][0]})
    network = replace(network, control_edges=control_edges, settings={"quantities": quantities})
    wide = baskets.wide(network.products, quantities=quantities)
    model = bl.fit_demand(baskets, network)

    for target, edges in model.effects.groupby("target"):
        parents = list(edges["source"])
        held = list(control_edges["source"][control_edges["target"] == target])
        fit = sm.OLS(wide[target], sm.add_constant(wide.join(others)[parents + held])).fit(
            cov_type="cluster", cov_kwds={"groups": baskets.customer_codes()}, use_t=True
        )
        expected = pd.concat([fit.params, fit.bse, fit.conf_int()], axis=1).loc[parents]
        np.testing.assert_allclose(edges[["effect", "se", "low", "high"]], expected, atol=1e-10)
        folded = fit.params["const"] + fit.params[held] @ others[held].mean()
        assert model.base[target] == pytest.approx(folded)
    np.testing.assert_allclose(model.sales(), wide.mean())


def test_the_full_range_earns_the_observed_revenue():
    baskets, network = panel(2)
    baskets = replace(baskets, catalogue=baskets.catalogue.assign(price=np.arange(1.0, 11)))
    takings = baskets.wide(network.products, quantities=True) @ np.arange(1.0, 9)
    assert bl.fit_demand(baskets, network).value(objective="revenue") == pytest.approx(
        takings.mean()
    )


def test_refits_spread_as_the_standard_errors_say():
    world = random_world(3, "sparse", sizes=[3, 3], density=0.5)
    once = world.draw(500, 0)
    # Each customer repeats one basket, so a bootstrap of baskets would be half as wide.
    baskets = bl.Baskets.from_wide(pd.concat([once] * 4), customer=np.tile(np.arange(500), 4))
    model = bl.fit_demand(baskets, bl.Network.from_edges(world.effects, once.columns), draws=200)
    np.testing.assert_allclose(model.refits.effects.std(axis=0), model.effects["se"], rtol=0.2)
    np.testing.assert_allclose(model.refits.observed.std(axis=0), once.sem(), rtol=0.2)


def test_an_adjusted_network_gets_adjusted_effects():
    # Keen customers buy more of both products, which inflates a plain regression's slope.
    rng = np.random.default_rng(0)
    customer = np.repeat(np.arange(400), 50)
    taste = rng.choice([0.05, 0.5], 400)[customer]
    first = rng.random(len(taste)) < taste
    wide = pd.DataFrame({"a": first, "b": rng.random(len(taste)) < taste + 0.2 * first})
    baskets = bl.Baskets.from_wide(wide.astype(int), customer=customer)
    network = bl.discover(baskets, knowledge=bl.Knowledge(required=[("a", "b")]), resamples=0)
    model = bl.fit_demand(baskets, network, draws=5)
    plain = bl.fit_demand(baskets, bl.Network.from_edges(network.edges))
    assert model.effects["effect"].item() == pytest.approx(0.2, abs=0.04)
    assert plain.effects["effect"].item() > 0.4
    np.testing.assert_allclose(model.sales()[wide.columns], wide.mean())
    assert model.refits.effects.shape == (5, 1) and model.stability(1)["picked"].sum() == 1


def test_degenerate_columns_and_a_lone_customer_give_finite_effects():
    rng = np.random.default_rng(0)
    a = rng.random(400) < 0.4
    wide = pd.DataFrame({"a": a, "twin": a, "all": 1, "none": 0}).astype(int)
    wide["b"] = (rng.random(400) < 0.1 + 0.6 * a).astype(int)
    network = bl.Network.from_edges([(name, "b") for name in wide.columns[:4]])
    model = bl.fit_demand(bl.Baskets.from_wide(wide, customer=["one"] * 400), network)
    half = (wide["b"][a].mean() - wide["b"][~a].mean()) / 2
    np.testing.assert_allclose(model.effects["effect"], [half, half, 0, 0], atol=1e-9)
    assert np.isfinite(model.effects[["low", "high"]]).all(axis=None)


def test_no_edges_leaves_the_best_sellers():
    baskets, network = panel(0)
    model = bl.fit_demand(baskets, bl.Network.from_edges([], network.products), draws=2)
    assert model.effects.empty
    assert model.best_assortment(3).products == model.best_sellers(3).products


def test_too_few_baskets_are_refused():
    baskets, network = panel(0)
    with pytest.raises(bl.InputError, match="at least 4 baskets"):
        bl.fit_demand(baskets.take([0, 1, 2]), network)


@pytest.mark.parametrize("method", ["given", "adjusted"])
def test_an_undirected_edge_predicts_the_same_however_it_is_written(method):
    rng = np.random.default_rng(0)
    tea = rng.random(5000) < 0.2
    wide = pd.DataFrame({"tea": tea, "milk": rng.random(5000) < 0.3 + 0.5 * tea, "bag": True})
    baskets = bl.Baskets.from_wide(wide)

    def costs(pair, **options):
        edges = pd.DataFrame([(*pair, False)], columns=["source", "target", "directed"])
        model = bl.fit_demand(baskets, bl.Network(("tea", "milk"), edges, method), **options)
        return model.drop_costs()["knock_on"].sort_index()

    ways = [costs(pair, both_ways=False) for pair in (("tea", "milk"), ("milk", "tea"))]
    assert ways[0].to_dict() == pytest.approx({"milk": 0, "tea": -0.1}, abs=0.01)
    for pair in (("tea", "milk"), ("milk", "tea")):
        pd.testing.assert_series_equal(costs(pair), sum(ways) / 2)
