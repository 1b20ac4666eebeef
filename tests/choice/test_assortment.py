from functools import cache
from itertools import combinations, permutations, product

import numpy as np
import pytest

import basketlab as bl
from basketlab.choice.category import Category
from basketlab.choice.surplus import Market

TREES = [{"b": "a"}, {"b": "a"}, {"b": "a", "c": "a"}, {"b": "a", "c": "b"}, {"c": "a"}]


def small_model(seed):
    """A tree with sparse rows, so that some states are never reached and others are revisited."""
    random = np.random.default_rng(seed)
    parents = TREES[seed % len(TREES)]
    names = "abc" if "c" in parents else "ab"
    sizes = {name: int(random.integers(1, 4 if "c" in names else 5)) for name in names}
    categories = []
    for c in bl.ChoiceModel.random(sizes, parents, seed=seed).categories.values():
        rows = c.rows**2 * (random.random(c.rows.shape) < 0.75)
        rows[:, :, 0] += 0.002
        rows /= rows.sum(axis=2, keepdims=True)
        categories.append(Category.from_rows(c.name, rows, c.parent))
    prices = {name: np.append(0, random.uniform(-1, 10, n)) for name, n in sizes.items()}
    return bl.ChoiceModel(categories), prices


def subsets(category, size):
    most = size or len(category.products)
    return [s for k in range(most + 1) for s in combinations(category.products, k)]


def corners(lower, upper):
    """Every vertex of a box cut with the simplex."""
    found = []
    for order in permutations(range(len(lower))):
        row = lower.copy()
        for j in order:
            row[j] += min(upper[j] - lower[j], max(0, 1 - row.sum()))
        found.append(row)
    return np.unique(np.round(found, 14), axis=0)


def brute_force(model, prices, setting, size=None, robust=False):
    """Every offer in turn, valued without the package's solvers."""

    @cache
    def vertices(name, j):
        rows = model[name].transitions[:, j]
        return corners(rows.min(axis=0), rows.max(axis=0))

    @cache
    def value(name, m, offer, reward):
        category, reward = model[name], np.array(reward)
        missing = [j for j in category.products if j not in offer]
        stop = np.where(np.isin(np.arange(len(reward)), missing), 0, reward)
        moves, previous = np.zeros((len(reward),) * 2), np.inf
        moves[missing] = category.transitions[m, missing]
        while True:
            worth = np.linalg.inv(np.eye(len(reward)) - moves) @ stop
            if not (robust and category.parent) or np.abs(worth - previous).max() < 1e-11:
                return category.arrival[m] @ worth
            for j in missing:
                moves[j] = vertices(name, j)[(vertices(name, j) @ worth).argmin()]
            previous = worth

    def below(parent, m, options):
        total = 0
        for name, category in model.categories.items():
            if category.parent == parent:
                reward = tuple(r + below(name, j, options) for j, r in enumerate(prices[name]))
                total += max(value(name, m, offer, reward) for offer in options[name])
        return total

    options = {name: subsets(category, size) for name, category in model.categories.items()}
    if setting == "online":
        return below(None, 0, options)
    return max(
        below(None, 0, {name: [offer] for name, offer in zip(options, offers, strict=True)})
        for offers in product(*options.values())
    )


@pytest.mark.parametrize("seed", range(200))
def test_every_route_equals_brute_force(seed):
    model, prices = small_model(seed)
    routes = [
        ({"setting": "online"}, ["auto", "primal", "dual"]),
        ({"setting": "offline"}, ["auto", "milp"]),
        ({"setting": "offline", "robust": True}, ["auto"]),
        (
            {"setting": ["offline", "online"][seed % 2], "size": 1 + seed % 3 // 2}
            | {"robust": seed % 4 > 1},
            ["auto"],
        ),
    ]
    for options, methods in routes:
        best = brute_force(model, prices, **options)
        for method in methods:
            plan = model.best_assortment(prices, method=method, **options)
            assert plan.value == pytest.approx(best, abs=1e-7), (options, method)
            assert plan.optimal, (options, method)
            robust = options.get("robust", False)
            assert model.revenue(prices, plan.products, robust=robust) == pytest.approx(best)


def is_listed(plan, answers):
    """The cases give secondary offers only after outcomes that can happen."""

    def agrees(ours, theirs):
        if isinstance(theirs, dict):
            return all(ours[int(m)] == offer for m, offer in theirs.items())
        return ours == theirs

    return any(all(agrees(plan.products[name], one[name]) for name in one) for one in answers)


@pytest.mark.parametrize("number", [2, 3, 4])
@pytest.mark.parametrize(
    ("setting", "method"),
    [("online", m) for m in ("auto", "primal", "dual")]
    + [("offline", m) for m in ("auto", "milp")],
)
def test_worked_cases(case, number, setting, method):
    model, prices, expected = case(number)
    plan = model.best_assortment(prices, setting=setting, method=method)
    assert plan.value == pytest.approx(expected[setting]["revenue"])
    assert is_listed(plan, expected[setting]["optimal"])


def test_size_limit_where_visits_exceed_one(case):
    model, prices, expected = case(4)
    plan = model.best_assortment(prices, size=1)
    assert plan.value == pytest.approx(expected["offline_at_most_1_and_1"]["revenue"])
    assert is_listed(plan, expected["offline_at_most_1_and_1"]["optimal"])
    one_limit = model.best_assortment(prices, size={"primary": 1})
    assert one_limit.products == {"primary": [1], "secondary": [1, 3]}
    assert model.best_assortment(prices, size={"primary": 0}).products["primary"] == []


@pytest.mark.parametrize("method", ["auto", "milp"])
def test_robust_case(case, method):
    model, prices, expected = case(5)
    plan = model.best_assortment(prices, robust=True, method=method)
    assert plan.value == pytest.approx(expected["worst_case_revenue"])
    assert is_listed(plan, expected["optimal"])
    assert is_listed(model.best_assortment(prices), expected["nominal_offline"]["optimal"])


@pytest.mark.parametrize("options", [{"size": 5}, {}, {"size": 5, "robust": True}])
def test_a_search_stopped_by_its_time_limit_reports_a_gap(options):
    model = bl.ChoiceModel.random({"a": 15, "b": 15}, {"b": "a"}, seed=1)
    prices = {name: np.linspace(0, 10, 16) for name in "ab"}
    plan = model.best_assortment(prices, time_limit=1e-6, **options)
    assert plan.gap > 0
    assert not plan.optimal
    assert len(plan.products["b"]) <= options.get("size", 15)
    assert plan.value == pytest.approx(model.revenue(prices, plan, robust="robust" in options))


def test_many_unlinked_categories_are_planned_apart_and_proven():
    model = bl.ChoiceModel.random({f"shelf {k}": 15 for k in range(20)}, seed=1)
    prices = {name: np.linspace(0, 10, 16) for name in model.categories}
    plan = model.best_assortment(prices, size=3)
    alone = [bl.ChoiceModel([c]) for c in model.categories.values()]
    values = [one.best_assortment(prices["shelf 0"], size=3, method="milp").value for one in alone]
    assert plan.optimal
    assert plan.value == pytest.approx(sum(values))


@pytest.mark.parametrize("seed", range(8))
def test_nearly_closed_loops_from_thin_data_do_not_mislead_the_solver(seed):
    market = Market.random(4, seed=seed)
    records = market.simulate(60, seed=seed)
    model = bl.fit_choice(records, {"secondary": "primary"}, shrinkage="none")
    plan = model.best_assortment(market.prices, size=2)
    assert plan.value == pytest.approx(brute_force(numbered(model), market.prices, "offline", 2))


def numbered(model):
    return bl.ChoiceModel(
        [Category(c.name, c.arrival, c.transitions, c.parent) for c in model.categories.values()]
    )


@pytest.mark.parametrize("unit", [1e-6, 1e7])
def test_the_unit_of_money_does_not_matter(case, unit):
    model, prices, expected = case(4)
    scaled = {name: np.multiply(price, unit) for name, price in prices.items()}
    assert is_listed(model.best_assortment(scaled, size=1), [{"primary": [1], "secondary": [3]}])
    plan = model.best_assortment(scaled, setting="online", method="primal")
    assert is_listed(plan, expected["online"]["optimal"])


def test_names_that_a_solver_would_confuse_stay_apart():
    model = bl.ChoiceModel.random({"shelf": ["A-B", "A B", "A_B"]})
    plan = model.best_assortment({"A-B": 1, "A B": 9, "A_B": 2}, size=1)
    assert plan.products == {"shelf": ["A B"]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"setting": "ofline"}, "Did you mean 'offline'"),
        ({"size": {"primry": 1}}, "Did you mean 'primary'"),
        ({"size": 1.5}, "whole number"),
        ({"method": "dual"}, "method for these options"),
        ({"prices": {"primary": [0, 1, 2]}}, "'secondary' is missing from the prices"),
        ({"prices": {"primary": [8, 5], "secondary": [0, 1, 2, 3]}}, "0 for no purchase"),
        ({"prices": {"primary": {1: 8}, "secondary": [0, 1, 2, 3]}}, "2 in 'primary' has no price"),
    ],
)
def test_bad_options(case, options, message):
    model, prices, _ = case(1)
    with pytest.raises(bl.InputError, match=message):
        model.best_assortment(**{"prices": prices} | options)
