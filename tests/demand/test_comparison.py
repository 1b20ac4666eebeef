import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import basketlab as bl
from basketlab.baskets.simulate import World, random_world
from basketlab.demand.comparison import Study

TIES = [("category", "category"), ("product", "category"), ("category", "product")]


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    world = random_world(0, "sparse", sizes=[3, 3], density=0.8)
    wide = world.draw(600, 0).assign(spare=rng.integers(2, size=600))
    categories = ["c1"] * 3 + ["c2"] * 3 + ["c1"]
    baskets = bl.Baskets.from_wide(wide, categories, customer=rng.integers(80, size=600))
    return Study(baskets, bl.Network.from_edges(world.effects, wide.columns[:6]))


def frame(study):
    return pd.DataFrame(study.table.toarray(), columns=study.inputs).assign(const=1.0)


def stacked(study, edges, ties):
    """Every equation's rows one under another, with a column a shared slope and an intercept."""
    data, blocks = frame(study), []
    for target in study.products:
        block = np.zeros((len(data), ties.max() + 1 + len(study.products)))
        block[:, ties.max() + 1 + study.products.get_loc(target)] = 1
        for (source, into), tie in zip(edges.to_numpy(), ties, strict=True):
            block[:, tie] += data[source] * (into == target)
        blocks.append(block)
    return data[study.products].to_numpy().ravel("F"), np.vstack(blocks)


@pytest.mark.parametrize("network", ["complete", "correlated", "causal", "blanket"])
def test_criteria_equal_statsmodels(study, network):
    data, edges = frame(study), getattr(study, network)()
    fit, parents = study.fit(edges), edges.groupby("target")["source"].agg(list)
    fits = {j: sm.OLS(data[j], data[[*parents.get(j, []), "const"]]).fit() for j in study.products}
    assert fit.aic == pytest.approx(sum(each.aic for each in fits.values()))
    assert fit.bic == pytest.approx(sum(each.bic for each in fits.values()))
    for j, each in fits.items():
        slopes = each.params.reindex(study.inputs, fill_value=0)
        np.testing.assert_allclose(fit.slopes[j], slopes, atol=1e-10)
    kept = set(edges["target"][edges["source"].isin(study.products)])
    assert fit.aic_with_parents() == pytest.approx(sum(fits[j].aic for j in kept))
    scaled = [sm.OLS(data[j] / data[j].std(ddof=0), fits[j].model.exog).fit().aic for j in kept]
    assert fit.aic_with_parents(standardised=True) == pytest.approx(sum(scaled))


@pytest.mark.parametrize("ends", TIES)
def test_tied_models_equal_statsmodels(study, ends):
    edges = study.with_controls(study.causal())
    category = study.baskets.categories.to_dict()
    level = {"product": str, "category": category.get}
    keys = [
        (level[ends[0]](i), level[ends[1]](j)) if i in study.products else (i, j)
        for i, j in edges.to_numpy()
    ]
    expected_ties = pd.factorize(pd.Series(keys))[0]
    y, x = stacked(study, edges, expected_ties)
    weights = np.ones(len(y))
    for _ in range(30):
        expected = sm.WLS(y, x, weights).fit()
        weights = np.repeat(1 / (expected.resid.reshape(6, -1) ** 2).mean(axis=1), 600)

    fit = study.fit(edges, study.ties(edges, *ends))
    assert fit.parameters == expected_ties.max() + 1 < len(edges)
    assert fit.aic == pytest.approx(expected.aic)
    slopes = [fit.slopes.loc[i, j] for i, j in edges.to_numpy()]
    np.testing.assert_allclose(slopes, expected.params[expected_ties], atol=1e-8)


def test_wald_equals_statsmodels(study):
    edges = study.causal()
    ties = study.ties(edges, "category", "category")
    y, x = stacked(study, edges, np.arange(len(edges)))
    groups = {"groups": np.tile(study.baskets.customer_codes(), 6)}
    fit = sm.OLS(y, x).fit(cov_type="cluster", cov_kwds=groups)
    unit = np.eye(x.shape[1])
    rows = [np.diff(unit[np.flatnonzero(ties == tie)], axis=0) for tie in set(ties)]
    expected = fit.wald_test(np.vstack(rows), scalar=True, use_f=False)
    test = study.wald(edges, ties)
    # The small-sample corrections differ slightly: ours is by equation.
    assert test.statistic == pytest.approx(expected.statistic, rel=5e-3)
    assert test.restrictions == expected.df_denom


def test_correlation_network_equals_pearson_tests(study):
    data = frame(study)
    pairs = [(i, j) for i in study.inputs for j in study.products if i != j]
    expected = {(i, j) for i, j in pairs if stats.pearsonr(data[i], data[j]).pvalue < 0.05}
    assert set(map(tuple, study.correlated(0.05).to_numpy())) == expected != set(pairs)


def test_one_way_complete_network_is_the_joint_gaussian():
    baskets = random_world(1, sizes=[3, 3]).baskets(500)
    study, wide = Study(baskets, bl.pc(baskets.wide())), baskets.wide()
    joint = stats.multivariate_normal(wide.mean(), wide.cov(ddof=0)).logpdf(wide).sum()
    assert study.fit(study.one_way(study.complete())).deviances.sum() == pytest.approx(-2 * joint)


def test_blanket_and_undirected_edges():
    edges = pd.DataFrame([*zip("abc", "ccd", [True, True, False], strict=True)])
    network = bl.Network(tuple("abcd"), edges.set_axis(["source", "target", "directed"], axis=1))
    study = Study(bl.Baskets.from_wide(pd.DataFrame(np.eye(4), columns=list("abcd"))), network)
    assert set(study.causal().sum(axis=1)) == {"ac", "bc", "cd", "dc"}
    assert set(study.blanket().sum(axis=1)) == {"ac", "ca", "bc", "cb", "ab", "ba", "cd", "dc"}
    assert np.isnan(study.wald(study.causal(), study.ties(study.causal(), *TIES[0])).p)


def test_held_out_error_equals_predictions(study):
    first, second = (Study(part, study.network) for part in study.baskets.split())
    fit, seen, unseen = first.fit(first.causal()), frame(first), frame(second)
    centred = (unseen - seen.mean())[study.inputs]
    errors = centred[study.products] - centred @ fit.slopes
    expected = 1 - (errors**2).sum().sum() / (centred[study.products] ** 2).sum().sum()
    assert fit.explained(first.moments_of(second.baskets)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("regime", "density", "true"), [("sparse", 0.1, True), ("printed", 1, False)]
)
def test_hypothesis_1_is_judged_rightly_both_ways(regime, density, true):
    right = 0
    for seed in range(20):
        baskets = random_world(seed, regime, sizes=[5] * 3, density=density).baskets(10_000, seed)
        study = Study(baskets, bl.pc(baskets.wide()))
        networks = study.causal(), study.correlated(), study.complete()
        causal, *rivals = (study.fit(study.one_way(edges)).bic for edges in networks)
        right += (causal < min(rivals)) == true
    assert right >= 16


@pytest.mark.parametrize(("spread", "fewest", "most"), [(0, 0, 6), (0.1, 36, 40)])
def test_hypothesis_2_is_judged_rightly_both_ways(spread, fewest, most):
    rejected = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        world = random_world(rng, sizes=[4, 4], density=0.5)
        effects = world.effects.assign(effect=0.1 + spread * rng.uniform(-1, 1, len(world.effects)))
        baskets = World(world.catalogue.assign(base=0.1), effects).baskets(4000, rng)
        study = Study(baskets, bl.Network.from_edges(effects, baskets.products))
        rejected += study.wald(effects, study.ties(effects, "category", "category")).p < 0.05
    assert fewest <= rejected <= most
