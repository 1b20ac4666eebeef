import pytest

import basketlab as bl
from basketlab.choice import report
from basketlab.choice.category import Category
from basketlab.choice.records import read_prices
from basketlab.resources import DATA


@pytest.fixture(scope="module")
def shop():
    records = bl.read_records(DATA / "example_choices.csv")
    prices = read_prices(DATA / "example_prices.csv", records)
    return records, bl.fit_choice(records, {"sauce": "pasta"}), prices


def test_diversions_are_the_change_in_sales_when_one_product_goes(shop):
    _, model, _ = shop
    rest = [product for product in model["sauce"].products if product != "Pesto"]
    change = model.probabilities({"sauce": rest})["sauce"] - model.probabilities()["sauce"]
    expected = (change / -change["Pesto"]).drop("Pesto")
    found = report.diversions(model, "sauce").loc["Pesto", expected.index]
    assert found.to_numpy() == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize("setting", ["offline", "online"])
def test_the_assortment_table_adds_up_to_the_plan(shop, setting):
    _, model, prices = shop
    plan = model.best_assortment(prices, setting=setting, size=3)
    table = report.assortment_table(model, prices, plan)
    assert table.price @ table.sales_plan / 100 == pytest.approx(plan.value)
    assert table.price @ table.sales_full / 100 == pytest.approx(model.revenue(prices))
    assert table.stocked[table.sales_plan > 0].all()


def test_best_sellers_go_by_sales_when_on_offer(shop):
    chosen = report.best_sellers(shop[0], {"Pasta": 1})
    assert chosen["pasta"] == ["Spaghetti"]
    assert len(chosen["sauce"]) == 5


def test_an_offer_that_nobody_meets_does_not_count():
    """Only buyers of the dropped pasta would be shown the cheap sauce."""
    leave, trade_up = [[1, 0, 0]] * 3, [[1, 0, 0], [1, 0, 0], [0, 1, 0]]
    pasta = Category("pasta", [0, 0.5, 0.5], trade_up, None, ("dear", "cheap"))
    moves = [leave, trade_up, leave]
    sauce = Category("sauce", [[0, 0, 1]] * 3, moves, "pasta", ("dear", "cheap"))
    model, prices = bl.ChoiceModel([pasta, sauce]), {"pasta": [0, 9, 1], "sauce": [0, 9, 1]}
    plan = model.best_assortment(prices, setting="online")
    assert "cheap" in plan.products["sauce"]["cheap"]
    assert report.offers_made(model, plan)["sauce"].to_dict() == {"dear": ["dear"]}
    assert report.by_product(model, prices, plan).stocked.tolist() == ["yes", "no"] * 2
