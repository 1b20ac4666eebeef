import numpy as np
import pandas as pd
import pytest
from benchmarks.choice import commuters, held_out_scores, numpy_e_step

import basketlab as bl
from basketlab.choice import chain
from basketlab.choice.counts import Observed, Records, random_offers
from basketlab.choice.shrinkage import RULES
from basketlab.choice.surplus import Market

PARENTS = {"secondary": "primary"}


def shelf(*rows):
    return pd.DataFrame(rows, columns=["shelf_offered", "shelf_choice", "count"])


def test_em_step_case(case):
    given, expected = case(6)
    rows = np.array([given["lambda"], *given["P_primary"][1:]])
    offers = np.array([np.isin(range(4), [0, *group["offer"]]) for group in given["data"]])
    counts = np.array([group["counts"] for group in given["data"]], float)
    total, gradient, _ = chain.sweep(rows, offers, counts)
    assert total == pytest.approx(expected["log_likelihood"])
    assert rows * gradient == pytest.approx(np.array([expected["F"], *expected["G"][1:]]))
    aim = chain.Objective(offers, counts, 0 * rows, chain.leak(rows))
    stepped, _, _ = chain.plain_em(rows, aim, 0.0, 1)
    after = np.array([expected["next_lambda"], *expected["next_P"][1:]])
    assert stepped == pytest.approx(after, abs=1e-7)


@pytest.mark.parametrize("seed", range(10))
def test_shared_factorisation_equals_separate_solves(seed):
    model = bl.ChoiceModel.random({"a": 2 + seed}, seed=seed)
    (groups,) = model.simulate(3000, seed=seed).groups("a")
    rows = model["a"].rows[0]
    total, gradient, _ = chain.sweep(rows, *groups)
    expected_total, expected = numpy_e_step(rows, *groups)
    assert total == pytest.approx(expected_total)
    assert rows * gradient == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(20))
def test_plain_em_never_falls_and_500_customers_give_no_nan(seed):
    market = Market.random(seed=seed)
    records = market.simulate(500, seed=seed)
    plain = bl.fit_choice(records, PARENTS, shrinkage="none", method="em", max_steps=150)
    assert np.diff(plain.report.history).min() > -1e-7
    other = bl.fit_choice(records, PARENTS, shrinkage=list(RULES)[seed % len(RULES)])
    unseen = market.simulate(500, seed=seed + 100)
    for model in (plain, other):
        assert np.isfinite(model.log_likelihood(unseen))
        assert np.isfinite(model.best_assortment(market.prices).value)


def test_acceleration_reaches_plain_ems_likelihood_in_fewer_steps():
    records = Market.random(5).simulate(50_000)
    plain = bl.fit_choice(records, PARENTS, shrinkage="none", method="em")
    quick = bl.fit_choice(records, PARENTS, shrinkage="none")
    assert quick.report.converged
    assert quick.log_likelihood(records) > plain.log_likelihood(records) - 0.01
    assert quick.report.chains.steps.sum() < plain.report.chains.steps.sum() / 3
    assert quick.report.chains.log_likelihood.sum() == pytest.approx(quick.log_likelihood(records))
    assert not bl.fit_choice(records, max_steps=2).report.converged


def test_a_known_tree_is_recovered():
    truth = bl.ChoiceModel.random(dict.fromkeys("abc", 3), {"b": "a", "c": "b"}, seed=1)
    fitted = bl.fit_choice(truth.simulate(20_000_000), truth.parents)
    for name in "abc":
        assert np.abs(fitted[name].rows - truth[name].rows).mean() < 0.01
    assert fitted.report.unidentified.empty


def test_the_default_prior_predicts_thin_data_better_than_no_prior_or_no_parent():
    market = Market.random(seed=4)
    seen, unseen = market.simulate(3000), market.simulate(20_000, seed=1)
    default = bl.fit_choice(seen, PARENTS).log_likelihood(unseen)
    assert default > bl.fit_choice(seen, PARENTS, shrinkage="none").log_likelihood(unseen)
    assert default > bl.fit_choice(seen).log_likelihood(unseen)


def test_weighted_rules():
    records = Market.random(4).simulate(1500)
    fits = {rule: bl.fit_choice(records, PARENTS, shrinkage=rule) for rule in RULES}
    pooled = bl.fit_choice(records, shrinkage="none")["secondary"].transitions
    weights = {rule: fit.report.chains.weight.to_numpy()[1:] for rule, fit in fits.items()}
    sales = fits["none"].report.chains.customers.to_numpy()[1:]
    assert weights["proportional"] == pytest.approx(4 * sales / (4 * sales + sales.sum()))
    assert weights["greedy-held-out"].mean() < weights["greedy"].mean()
    for rule in ("proportional", "greedy", "greedy-held-out"):
        own = weights[rule][:, None, None]
        blend = own * fits["none"]["secondary"].transitions + (1 - own) * pooled
        assert fits[rule]["secondary"].transitions == pytest.approx(blend)


def test_logit_equals_statsmodels():
    from statsmodels.discrete.conditional_models import ConditionalLogit

    records = bl.ChoiceModel.random({"a": 3}).simulate(400)
    seen = records.categories["a"]
    offer, choice = (np.repeat(column, records.count) for column in (seen.offer, seen.choice))
    customer, outcome = np.nonzero(seen.offers[offer] & (seen.offers[offer].sum(1) > 1)[:, None])
    oracle = ConditionalLogit(outcome == choice[customer], np.eye(4)[outcome, 1:], groups=customer)
    model = bl.fit_choice(records, method="logit")
    assert model.log_likelihood(records) == pytest.approx(oracle.fit().llf, abs=0.05)


def test_the_order_of_rows_and_columns_does_not_matter():
    frame = Market.random(3).simulate(400).to_frame()
    shuffled = frame.sample(frac=1, random_state=0).iloc[:, ::-1]
    first, second = (bl.fit_choice(one, PARENTS)["secondary"].rows for one in (frame, shuffled))
    assert np.array_equal(first, second)


def test_a_product_offered_and_never_chosen_is_kept():
    model = bl.fit_choice(shelf(("a|b", "a", 30), ("b", "", 20), ("a", "a", 9), ("a", "", 5)))
    assert model["shelf"].products == ("a", "b")
    assert 0 < model.probabilities()["shelf", "b"] < 0.05


def test_an_offer_that_never_varies_is_refused():
    with pytest.raises(bl.InputError, match="substitution cannot be learned"):
        bl.fit_choice(shelf(("a|b", "a", 30), ("b|a", "b", 20), ("a|b", "", 5)))


def test_without_no_purchase_the_choice_is_forced_and_no_assortment_is_advised():
    model = bl.fit_choice(shelf(("a|b|c", "a", 9), ("b|c", "b", 8), ("a|c", "c", 7), ("", "", 3)))
    assert model["shelf"].forced
    assert model.probabilities({"shelf": ["b"]})["shelf", "b"] == pytest.approx(1)
    with pytest.raises(bl.InputError, match="no assortment is advised"):
        model.best_assortment({"a": 1, "b": 9, "c": 1})


@pytest.mark.parametrize("consoles", [["x"], ["x", "y"]])
def test_a_forced_parent_keeps_its_range_while_its_child_is_planned(consoles):
    games = bl.ChoiceModel.random({"game": 3}).simulate(500).to_frame()
    frame = pd.concat([games.assign(console_choice=name) for name in consoles])
    model = bl.fit_choice(frame.assign(console_offered="|".join(consoles)), {"game": "console"})
    prices = {"console": {"x": 1, "y": 50}, "game": [0, 0.01, 9, 9]}
    assert "game" not in model.report.unidentified.category.values
    for size in (None, {"game": 2}):
        plan = model.best_assortment(prices, size=size)
        assert plan.products == {"console": consoles, "game": ["2", "3"]}
        assert plan.optimal


def test_receipts_lack_those_who_bought_nothing_so_no_assortment_is_advised(tmp_path):
    market = Market.random(3)
    frame = market.simulate(2000).to_frame()
    receipts = frame[(frame.primary_choice != "") | (frame.secondary_choice != "")]
    assert not bl.fit_choice(frame, PARENTS).forced
    bl.fit_choice(receipts, PARENTS).save(tmp_path / "model.json")
    with pytest.raises(bl.InputError, match="no assortment is advised"):
        bl.ChoiceModel.load(tmp_path / "model.json").best_assortment(market.prices)


def test_a_product_never_seen_missing_is_named_and_stays_unless_space_is_short():
    rows = [("a|b", "a", 40), ("a|b", "b", 40), ("a|b", "", 9), ("a", "a", 70), ("a", "", 20)]
    model = bl.fit_choice(shelf(*rows))
    assert model.report.unidentified[["product", "reason"]].values.tolist() == [
        ["a", "never missing"]
    ]
    assert model.best_assortment({"a": 1, "b": 100}).products == {"shelf": ["a", "b"]}
    assert model.best_assortment({"a": 1, "b": 100}, size=1).products == {"shelf": ["b"]}


def test_products_that_only_go_missing_together_are_named():
    rows = [("a|b|c", "a", 9), ("c", "c", 9), ("a|b", "b", 9), ("a|b", "", 9)]
    reasons = bl.fit_choice(shelf(*rows)).report.unidentified.set_index("product").reason
    assert reasons["a"] == "never missing while b is offered"


def test_bad_parents():
    records = Market.random(2).simulate(50)
    with pytest.raises(bl.InputError, match="Did you mean 'primary'"):
        bl.fit_choice(records, {"secondary": "primry"})
    with pytest.raises(bl.InputError, match="cycle"):
        bl.fit_choice(records, {"secondary": "primary", "primary": "secondary"})


@pytest.mark.parametrize(("parents", "message"), [({"b": "a"}, "parameters"), ({}, "offer sets")])
def test_fits_past_the_limits_are_refused(parents, message):
    offers = random_offers(200, 5000, 0.05, np.random.default_rng(0))
    seen = Observed(tuple(range(1, 201)), offers, np.arange(5000), np.zeros(5000, int))
    few = seen.take(np.zeros(5000, int))
    with pytest.raises(bl.InputError, match=message):
        bl.fit_choice(Records.collect({"a": few, "b": seen}, np.ones(5000)), parents)


def test_commuters_are_predicted_at_least_as_well_as_by_a_logit(shared_data):
    scores = held_out_scores(commuters(shared_data / "sf-work.csv"))
    assert scores["logit"] < scores["markov"] < 0
