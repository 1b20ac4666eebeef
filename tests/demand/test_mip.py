import numpy as np
import pandas as pd
import pytest
from demand.shops import definition, random_shop, subsets

from basketlab import DemandModel, InputError

COLUMNS = {"units": None, "revenue": "price", "margin": "margin"}


def test_equals_enumeration_with_negative_effects_and_prices():
    for seed in range(100):
        model, size = random_shop(seed), 1 + seed % 7
        value = definition(model, "price")
        plan = model.best_assortment(size, objective="revenue")
        assert plan.value == pytest.approx(max(map(value, subsets(model.products, size))))
        assert plan.value == pytest.approx(value(plan.products))
        assert plan.optimal and plan.gap == 0 and len(plan.products) <= size


RULES = {
    "keep": (["p6", "p7"], lambda chosen, _: {"p6", "p7"} <= chosen),
    "exclude": (["p0", "p3"], lambda chosen, _: not {"p0", "p3"} & chosen),
    "category_limits": (
        {"c0": 2, "c2": 2},
        lambda chosen, facts: all(
            sum(facts["category"][j] == name for j in chosen) <= 2 for name in ("c0", "c2")
        ),
    ),
    "shelf_space": (6.5, lambda chosen, facts: sum(facts["space"][j] for j in chosen) <= 6.5),
}


@pytest.mark.parametrize("names", [[], *([name] for name in RULES), list(RULES)], ids=str)
@pytest.mark.parametrize("recapture", [0, 0.6])
def test_each_rule_equals_enumeration(names, recapture):
    for seed in range(9):
        model, objective = random_shop(100 + seed), list(COLUMNS)[seed % 3]
        facts, value = model.catalogue.to_dict(), definition(model, COLUMNS[objective], recapture)
        allowed = [
            chosen
            for chosen in subsets(model.products, 5)
            if all(RULES[name][1](chosen, facts) for name in names)
        ]
        options = {name: RULES[name][0] for name in names}
        options |= {"objective": objective, "recapture": recapture}
        plan = model.best_assortment(5, **options)
        assert set(plan.products) in allowed
        assert plan.value == pytest.approx(max(map(value, allowed)))
        assert plan.optimal
        assert set(model.best_sellers(5, **options).products) in allowed


@pytest.mark.parametrize("recapture", [0, 0.6])
def test_two_readings_give_the_best_mean(recapture):
    for seed in range(25):
        first, size = random_shop(seed), 2 + seed % 5
        edges = random_shop(seed + 50).effects
        turned = edges.assign(source=edges["target"], target=edges["source"])
        second = DemandModel(first.catalogue[::-1], turned)
        one, other = (definition(each, "margin", recapture) for each in (first, second))
        model = DemandModel(first.catalogue, first.effects, turned=turned)
        plan = model.best_assortment(size, objective="margin", recapture=recapture, keep="p3")
        means = [(one(s) + other(s)) / 2 for s in subsets(model.products, size) if "p3" in s]
        assert plan.value == pytest.approx(max(means)) and plan.optimal


@pytest.mark.parametrize("form", ["tight", "printed"])
def test_a_product_that_sells_in_only_one_reading_can_be_stocked(form):
    catalogue = pd.DataFrame({"observed": [0.4, 0.35, 0.3, 0.1]}, list("abcd"))
    columns = ["source", "target", "effect"]
    effects = pd.DataFrame([("a", "b", 0.8), ("a", "c", 0.9)], columns=columns)
    turned = pd.DataFrame([("a", "b", 0.8), ("c", "a", 0.5)], columns=columns)
    model = DemandModel(catalogue.assign(category="all"), effects, turned=turned)
    # A second limit leaves the choice to the solver. Without a, c sells 0 or 0.3.
    limits = {"category_limits": {"all": 1}, "exclude": "a", "form": form}
    plan = model.best_assortment(1, **limits)
    assert plan.products == ["c"] and plan.value == pytest.approx(0.15) and plan.optimal


def test_gains_bound_every_addition():
    for seed in range(30):
        model, recapture = random_shop(seed, products=7), 0.7 * (seed % 2)
        value, names = definition(model, "margin", recapture), model.products
        state = np.random.default_rng(seed).choice(["in", "out", "free"], 7, p=[0.3, 0.2, 0.5])
        margins = model.catalogue["margin"].to_numpy()
        least, most = model._system(recapture).gains(margins, state == "in", state != "out")
        for chosen in subsets(names[state == "free"], 7):
            stocked = chosen | set(names[state == "in"])
            for j in np.flatnonzero((state == "free") & ~names.isin(chosen)):
                gain = value(stocked | {names[j]}) - value(stocked)
                assert least[j] - 1e-12 <= gain <= most[j] + 1e-12


@pytest.mark.parametrize("recapture", [0, 0.3])
def test_deciding_products_in_advance_loses_nothing(recapture):
    for seed in range(6):
        model = random_shop(seed, products=40, parents=0.8)
        options = {"size": 3 + 7 * seed, "objective": "margin", "recapture": recapture}
        # A second limit, though it never binds, leaves every product to the solver.
        expected = model.best_assortment(shelf_space=1000, **options)
        assert model.best_assortment(**options).value == pytest.approx(expected.value)


def test_both_forms_agree():
    for seed in range(15):
        strong = random_shop(seed, products=12)
        model = DemandModel(strong.catalogue, strong.effects.eval("effect = effect / 3"))
        tight, printed = (model.best_assortment(5, form=form) for form in ("tight", "printed"))
        assert printed.products == tight.products and printed.optimal


def test_printed_form_is_not_called_optimal_when_it_holds_back_sales():
    # (10b) is an inequality, so it may sell less of a kept product than its equation says.
    catalogue = pd.DataFrame(
        {"base": [0.5, 0.5, 0.2], "price": [1, 10, 10]}, ["cheap", "dear", "c"]
    )
    effects = pd.DataFrame([("cheap", "dear", -0.5)], columns=["source", "target", "effect"])
    model = DemandModel.from_base_rates(catalogue, effects)
    plan = model.best_assortment(2, objective="revenue", keep="cheap", form="printed")
    assert plan.value == pytest.approx(0.5 + 10 * 0.25) and not plan.optimal


@pytest.mark.parametrize("scale", [1e-6, 1e4])
def test_the_plan_does_not_depend_on_the_units(scale):
    model = random_shop(3, products=25)
    catalogue = model.catalogue.eval(f"observed = observed * {scale}\nprice = price * {scale}")
    plan = DemandModel(catalogue, model.effects).best_assortment(8, objective="revenue")
    assert plan.optimal and plan.products == model.best_assortment(8, objective="revenue").products


def test_names_that_a_solver_would_merge_stay_apart():
    catalogue = pd.DataFrame({"observed": [0.3, 0.1, 0.2]}, ["A-B", "A B", "A_B"])
    model = DemandModel(catalogue, pd.DataFrame(columns=["source", "target", "effect"]))
    assert model.best_assortment(2).products == ["A-B", "A_B"]


@pytest.mark.parametrize("time_limit", [1e-6, 0.3])
def test_a_stopped_solver_reports_its_gap(time_limit):
    model = random_shop(0, products=400, parents=6)
    plan = model.best_assortment(120, time_limit=time_limit, keep="p9")
    assert not plan.optimal and 0 < plan.gap < np.inf and "optimal" not in repr(plan)
    assert "p9" in plan.products and len(plan.products) <= 120
    assert plan.value == pytest.approx(model.value(plan.products))


def test_the_gap_bounds_the_true_optimum():
    for seed in range(5):
        model = random_shop(seed, products=30, parents=3)
        rough, best = model.best_assortment(10, gap=0.3), model.best_assortment(10)
        assert rough.value <= best.value + 1e-9 <= rough.value * (1 + rough.gap + 2e-5)


def test_nothing_to_stock_gives_an_empty_plan():
    model = random_shop(0)
    for options in ({"exclude": model.products}, {"shelf_space": 0}):
        plan = model.best_assortment(3, **options)
        assert plan.products == [] and plan.value == 0 and plan.optimal


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 1, "keep": ["p1", "p2"]}, r"keep \('p1', 'p2'\) need 2, but size is 1"),
        ({"keep": "p1", "exclude": "p1"}, "'p1' is in both keep and exclude"),
        ({"keep": ["p1"], "shelf_space": 0.1}, "shelf_space is 0.1"),
        ({"keep": "p1", "category_limits": {"c0": 0, "c1": 0, "c2": 0}}, "the limit on 'c"),
        ({"keep": ["p11"]}, "Did you mean 'p1'"),
        ({"category_limits": {"c9": 1}}, "Unknown category"),
        ({"category_limits": {"c0": -1}}, "whole number"),
        ({"size": 0}, "size must be"),
        ({"size": 2.5}, "size must be"),
        ({"objective": "revenu"}, "Did you mean 'revenue'"),
        ({"recapture": 40}, "between 0 and 1"),
        ({"recapture": 0.4, "form": "printed"}, "no recapture"),
        ({"time_limit": 0}, "time_limit"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        random_shop(0).best_assortment(**options)


def test_missing_facts_are_named_and_never_taken_as_zero():
    shop = random_shop(0)
    catalogue = shop.catalogue.drop(columns=["space", "category"])
    catalogue.loc["p2", "price"] = np.nan
    model = DemandModel(catalogue, shop.effects)
    for options, message in [
        ({"objective": "revenue"}, "price, which is missing for 'p2'"),
        ({"shelf_space": 3}, "space, which is missing"),
        ({"recapture": 0.5}, "category column"),
    ]:
        with pytest.raises(InputError, match=message):
            model.best_assortment(3, **options)
    assert model.best_assortment(3, objective="revenue", exclude="p2").optimal
