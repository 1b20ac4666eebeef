import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

import basketlab as bl
from basketlab.choice.category import Category
from basketlab.choice.shelves import traffic

SAVED = Path(__file__).parent / "model_v1.json"


def test_probabilities_case(case):
    model, prices, expected = case(1)
    offer = {"primary": expected["offer_primary"], "secondary": expected["offer_secondary"]}
    assert model.joint("secondary", offer).to_numpy() == pytest.approx(np.array(expected["joint"]))
    assert model.revenue(prices, offer) == pytest.approx(expected["revenue"])
    seen = traffic(
        model.categories.values(), {name: model[name].mask(offer[name]) for name in offer}
    )
    given_m1 = seen["secondary"][1] / sum(expected["joint"][1])
    assert given_m1 == pytest.approx(expected["secondary_visits_given_m1"])


def test_likelihood_is_the_log_of_the_joint_chances(case):
    model, _, expected = case(1)
    records = pd.DataFrame(
        {
            "primary_offered": [[1], [1]],
            "primary_choice": [1, None],
            "secondary_offered": "3",
            "secondary_choice": [3, None],
            "count": [2, 5],
        }
    )
    joint = np.log([expected["joint"][1][3], expected["joint"][0][0]])
    assert model.log_likelihood(records) == pytest.approx(joint @ [2, 5])
    with pytest.raises(bl.InputError, match="no product '9'"):
        model.log_likelihood(records.assign(secondary_offered="3|9"))


def test_simulated_customers_follow_the_model_down_a_tree():
    model = bl.ChoiceModel.random(dict.fromkeys("abc", 3), {"b": "a", "c": "b"}, seed=2)
    offer = {"a": [1, 3], "b": [2], "c": [1, 2]}
    flags = {name: model[name].mask(products)[None] for name, products in offer.items()}
    records = model.simulate(50_000, assortments=flags)
    chances = model.joint("c", offer).to_numpy().ravel()
    cell = records.categories["b"].choice * 4 + records.categories["c"].choice
    counts = np.bincount(cell, records.count, 16)
    assert counts.sum() == counts[chances > 0].sum() == 50_000
    assert chisquare(counts[chances > 0], 50_000 * chances[chances > 0]).pvalue > 0.001
    assert model.chances(flags)["c"][0] == pytest.approx(model.probabilities(offer)["c"].to_numpy())


def test_assortments_of_the_wrong_width_are_refused():
    with pytest.raises(bl.InputError, match="need a flag"):
        bl.ChoiceModel.random({"a": 3}).simulate(9, assortments={"a": np.ones((2, 3), bool)})


@pytest.mark.parametrize(
    ("arrival", "transitions", "message"),
    [
        ([0.5, 0.6], [[1, 0], [1, 0]], "sum to 1"),
        ([np.nan, 1], [[1, 0], [1, 0]], "sum to 1"),
        ([0.5, 0.5], np.eye(3), "square matrix"),
        ([0.5, 0.5], [[0, 1], [1, 0]], "row 0"),
        ([0.2, 0.4, 0.4], [[1, 0, 0], [0, 0, 1], [0, 1, 0]], "for ever"),
    ],
)
def test_bad_chains(arrival, transitions, message):
    with pytest.raises(bl.InputError, match=message):
        Category("pasta", arrival, transitions)


def test_a_spark_matrix_needs_a_row_for_no_purchase():
    with pytest.raises(bl.InputError, match="needs 2 rows"):
        bl.ChoiceModel.two_category([0, 1], [[1, 0], [1, 0]], [[0, 1]], [[1, 0], [1, 0]])


@pytest.mark.parametrize(
    "products", [3, np.arange(5, 8), ["007", "7", '$5 "deal"', "=1+1", "a\\b", "é"]]
)
def test_a_saved_model_is_the_same_model(tmp_path, products):
    model = bl.ChoiceModel.random({"a": products, "b": 2}, {"b": "a"})
    model.save(tmp_path / "model.json")
    loaded = bl.ChoiceModel.load(tmp_path / "model.json")
    assert loaded["a"].products == model["a"].products
    assert loaded.parents == {"b": "a"}
    assert np.array_equal(loaded["b"].rows, model["b"].rows)


def test_version_1_still_opens():
    model = bl.ChoiceModel.load(SAVED)
    prices = {"pasta": {"penne": 1}, "sauce": {"pesto": 10, "ragu": 4}}
    assert model.best_assortment(prices, setting="online").value == pytest.approx(7.5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "Upgrade"),
        ({"categories": [{"name": "a", "arrival": {}, "transitions": 1}]}, "square matrix"),
        ({"format": "basketlab.demand"}, "not a choice model"),
    ],
)
def test_other_files_are_refused(tmp_path, change, message):
    (tmp_path / "other.json").write_text(json.dumps(json.loads(SAVED.read_text()) | change))
    with pytest.raises(bl.InputError, match=message):
        bl.ChoiceModel.load(tmp_path / "other.json")
