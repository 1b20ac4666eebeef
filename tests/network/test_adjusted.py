from dataclasses import replace
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from benchmarks.calibration import probit, rare, shop, summary, whole_shop
from scipy.stats import norm, poisson
from statsmodels.stats.multitest import multipletests

import basketlab as bl
from basketlab.baskets.simulate import random_world
from basketlab.network.adjusted import COLUMNS, _q_values, adjusted_effects
from basketlab.network.association import associate, skewed_z


def refitted(baskets, network, draws):
    model = bl.fit_demand(baskets, replace(network, method="adjusted"), draws=draws)
    return model.effects, model.refits.effects


def linked(network):
    return {frozenset(pair) for pair in network.edges[["source", "target"]].to_numpy()}


@pytest.mark.parametrize(
    "design",
    [
        {"world": probit, "households": 500},
        {"world": rare, "households": 1000},
        {"world": whole_shop, "households": 400},
        {"world": partial(whole_shop, shelf=50), "households": 200},
        {"world": partial(whole_shop, visits=1.5), "households": 12_000},
        {"world": whole_shop, "households": 500, "customers": False},
    ],
    ids=["probit", "rare", "whole shop", "all modelled", "one-time", "no customers"],
)
def test_calibration_on_shoppers_from_other_models(design):
    figures = summary(range(3), **design)
    assert figures["false, none planted"] <= 1
    assert figures["found %"] >= 85 and figures["false %"] <= 10
    assert figures["covered %"] >= 90


def test_cross_products_equal_those_of_a_dense_logit():
    rng = np.random.default_rng(0)
    customer, week = rng.integers(12, size=900), rng.integers(3, size=900)
    chances = rng.uniform(0.2, 0.5, (12, 3))[customer] + 0.1 * week[:, None]
    wide = pd.DataFrame(rng.random((900, 3)) < chances, columns=list("abc")) * 1
    dummies = np.column_stack([np.eye(12)[customer], np.eye(3)[week][:, 1:]])
    errors = np.array([sm.Logit(wide[p], dummies).fit(disp=0).resid_response for p in wide])
    baskets = bl.Baskets.from_wide(wide, customer=customer, week=week)
    assert associate(baskets, list(wide), ["week"]).cross == pytest.approx(
        errors @ errors.T, abs=0.05
    )


def test_effects_and_errors_equal_clustered_least_squares():
    rng = np.random.default_rng(0)
    customer = np.repeat(np.arange(300), 40)
    a, b = rng.random((2, len(customer))) < 0.4
    c = rng.random(len(customer)) < 0.3 + rng.uniform(-0.2, 0.5, 300)[customer] * a + 0.1 * b
    wide = pd.DataFrame({"a": a, "b": b, "c": c}) * 1.0
    within = wide - wide.groupby(customer).transform("mean")
    fit = sm.OLS(within["c"], within[["a", "b"]])
    fit = fit.fit(cov_type="cluster", cov_kwds={"groups": customer})
    baskets = bl.Baskets.from_wide(wide, customer=customer)
    network = bl.Network.from_edges([("b", "c"), ("a", "c")])
    table, refits = refitted(baskets, network, 200)
    assert table["effect"].to_numpy() == pytest.approx(fit.params[["b", "a"]], abs=1e-4)
    assert table["se"][1] == pytest.approx(fit.bse["a"], rel=0.01)
    assert table["se"][0] == pytest.approx(fit.bse["b"], rel=0.1)
    assert refits.std(axis=0) == pytest.approx(table["se"], rel=0.3)


def test_the_z_score_of_a_rare_meeting_follows_the_poisson_tail():
    z = skewed_z(np.array(5 - 0.5), np.array(0.5), np.array(0.5))
    assert poisson.sf(5, 0.5) < norm.sf(z) < poisson.sf(4, 0.5)


def test_q_values_are_benjamini_and_hochbergs():
    z = np.random.default_rng(0).normal(0, 3, 20)
    expected = multipletests(np.r_[2 * norm.sf(abs(z)), np.ones(30)], method="fdr_bh")[1]
    assert _q_values(z, 50) == pytest.approx(expected[:20])


@pytest.mark.parametrize("customers", [True, False])
def test_the_order_of_rows_and_columns_does_not_matter(customers):
    baskets, _ = shop(whole_shop, 100, 40, 0, customers)
    rng = np.random.default_rng(0)
    columns = rng.permutation(len(baskets.products))
    shuffled = replace(
        baskets.take(rng.permutation(len(baskets))).with_focus(baskets.focus[::-1]),
        catalogue=baskets.catalogue.iloc[columns],
    )
    shuffled = replace(shuffled, quantities=shuffled.quantities[:, columns])
    edges = bl.discover(baskets).edges
    assert len(edges) > 10
    pd.testing.assert_frame_equal(edges, bl.discover(shuffled).edges, rtol=1e-3)


def test_the_seed_moves_only_the_stability_and_demand_repeats_the_effects():
    baskets, _ = shop(whole_shop, 100, 40, 1)
    one, other = (bl.discover(baskets, seed=seed) for seed in (0, 1))
    assert one.edges.drop(columns="stability").equals(other.edges.drop(columns="stability"))
    assert not one.edges["stability"].equals(other.edges["stability"])
    assert one.edges["stability"].corr(one.edges["q"], method="spearman") < -0.5
    shared = ["source", "target", "effect", "low", "high"]
    pd.testing.assert_frame_equal(bl.fit_demand(baskets, one).effects[shared], one.edges[shared])


def test_small_samples_never_give_a_cycle():
    for seed in range(20):
        baskets = random_world(seed, sizes=[6, 6], density=0.5).baskets(200, seed)
        assert nx.is_directed_acyclic_graph(bl.discover(baskets, resamples=2).graph())


def test_degenerate_products_are_named_and_lose_no_edges():
    wide = random_world(1, sizes=[6], density=0.6).draw(3000)
    odd = wide.assign(always=1, never=0, twin=wide["c1p02"])
    before, after = (bl.discover(bl.Baskets.from_wide(table)) for table in (wide, odd))
    assert any("c1p02" in pair for pair in linked(before))
    assert linked(after) == linked(before) | {frozenset(["c1p02", "twin"])}
    twin = after.edges.query("target == 'twin'").iloc[0]
    assert not twin["directed"] and twin["effect"] == pytest.approx(1, abs=1e-3)
    details = " ".join(after.audit["detail"])
    assert all(text in details for text in ["always is in every", "never is in no", "twin always"])


def test_a_required_edge_from_an_unsold_product_has_no_effect_and_the_widest_interval():
    baskets = bl.Baskets.from_wide(random_world(1, sizes=[3]).draw(300).assign(never=0))
    edges = bl.discover(baskets, knowledge=bl.Knowledge([("never", "c1p01")])).edges
    assert edges.query("required")[["effect", "low", "high"]].to_numpy().tolist() == [[0, -1, 1]]


@pytest.mark.parametrize("value", [0, 1])
def test_no_edges_is_a_normal_result(value):
    baskets = bl.Baskets.from_wide(pd.DataFrame(value, range(50), list("abcde")))
    network = bl.discover(baskets)
    assert network.edges.empty and list(network.edges) == COLUMNS
    assert refitted(baskets, network, 3)[1].shape == (3, 0)


def test_missing_empty_baskets_make_no_substitutes():
    bought = np.random.default_rng(0).random((20_000, 8)) < 0.15
    wide = pd.DataFrame(bought[bought.any(axis=1)] * 1)
    assert len(bl.pc(wide).edges) > 20
    assert bl.discover(bl.Baskets.from_wide(wide)).edges.empty


@pytest.fixture
def promoted():
    """a and b sell more in the same weeks, and have no effect on each other."""
    rng = np.random.default_rng(0)
    week = rng.integers(20, size=8000)
    chances = 0.2 + 0.3 * np.outer(week < 8, [1, 1, 0])
    wide = pd.DataFrame(rng.random((8000, 3)) < chances, columns=list("abc")) * 1
    heat = week + rng.random(8000)
    return bl.Baskets.from_wide(wide, week=week, heat=heat, receipt=np.arange(8000))


@pytest.mark.parametrize(
    "options",
    [
        {"covariates": ["week"]},
        {"covariates": "heat"},
        {"promotions": pd.DataFrame({"product": [*"ab"] * 8, "week": np.arange(16) // 2})},
    ],
    ids=["week", "measurement", "promotion"],
)
def test_a_covariate_removes_the_edge_that_it_causes(promoted, options):
    confounded = bl.discover(promoted)
    assert linked(confounded) == {frozenset("ab")}
    network = bl.discover(promoted, **options)
    assert network.edges.empty
    effect = adjusted_effects(promoted, replace(network, edges=confounded.edges))[0].iloc[0]
    assert abs(effect["effect"]) < 3 * effect["se"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": ["weak"]}, "Did you mean 'week'"),
        ({"covariates": ["receipt"]}, "would explain every purchase"),
        ({"promotions": pd.DataFrame({"week": [1]})}, "needs a 'product' column"),
        ({"promotions": pd.DataFrame({"product": ["z"], "week": [1]})}, "No promotion matches"),
        ({"fdr": 5}, "between 0 and 1"),
        ({"resamples": -1}, "0 or more"),
    ],
)
def test_bad_options_are_named(promoted, options, message):
    with pytest.raises(bl.InputError, match=message):
        bl.discover(promoted, **options)


def test_three_baskets_are_too_few(promoted):
    with pytest.raises(bl.InputError, match="at least 10, and there are 3"):
        bl.discover(promoted.take([0, 1, 2]))


def test_one_customers_baskets_are_still_resampled():
    wide = random_world(1, sizes=[3], density=1).draw(900)
    baskets = bl.Baskets.from_wide(wide, customer=["guest"] * 900)
    table, refits = refitted(baskets, bl.discover(baskets), 100)
    assert len(table) and refits.std(axis=0) == pytest.approx(table["se"], rel=0.4)


def test_a_wholesalers_matching_teacups_are_joined(shared_data):
    columns = {"basket": "InvoiceNo", "product": "StockCode", "customer": "CustomerID"}
    network = bl.discover(bl.read_baskets(shared_data / "online-retail.parquet", **columns))
    assert frozenset(["22697", "22699"]) in linked(network)
    assert len(network.edges) < 150


@pytest.mark.parametrize("products", [2, 3])
def test_a_tiny_shop_without_empty_receipts_gets_no_false_substitutes(products):
    wide = pd.DataFrame(np.random.default_rng(0).random((6000, products)) < 0.25).astype(int)
    network = bl.discover(bl.Baskets.from_wide(wide[wide.any(axis=1)]))
    assert network.edges.empty and "substitutes not sought" in set(network.audit["finding"])


@pytest.mark.parametrize("seed", range(3))
def test_twins_keep_their_edge_when_customers_are_known(seed):
    rng = np.random.default_rng(seed)
    wide = pd.DataFrame(rng.random((4000, 8)) < 0.25, columns=list("abcdefgh"))
    wide = wide.assign(b=rng.random(4000) < np.where(wide["a"], 0.7, 0.15), twin=wide["a"])
    wide = wide[wide.any(axis=1)].astype(int)
    network = bl.discover(bl.Baskets.from_wide(wide, customer=np.arange(len(wide)) % 200))
    assert {frozenset("ab"), frozenset({"a", "twin"})} <= linked(network)
    edge = network.edges.set_index("target").loc["twin"]
    assert not edge["directed"] and edge["low"] > 0.8 and edge["q"] < 0.001


def test_shared_plans_get_few_arrows_and_a_collider_keeps_its_own():
    arrows = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        plans, loads = rng.gamma(0.5, size=(10_000, 4)), rng.gamma(0.5, size=(4, 12))
        chances = np.hstack([0.25 * plans @ loads / loads.sum(axis=0), np.full((10_000, 30), 0.1)])
        wide = pd.DataFrame(rng.random(chances.shape) < chances)
        wide["ham"], wide["cheese"] = rng.random((2, 10_000)) < 0.2
        wide["bread"] = rng.random(10_000) < 0.05 + 0.3 * wide["ham"] + 0.3 * wide["cheese"]
        edges = bl.discover(bl.Baskets.from_wide(wide), resamples=0).edges
        assert {*edges.query("directed and target == 'bread'")["source"]} >= {"ham", "cheese"}
        arrows += list(edges.query("target != 'bread'")["directed"])
    assert len(arrows) > 200 and np.mean(arrows) < 0.25
