import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from demand.shops import definition, random_shop

from basketlab import DemandModel, InputError
from basketlab.demand.storage import Refits

SAVED = Path(__file__).with_name("model-version-1.json")


@pytest.fixture
def shop():
    catalogue = pd.DataFrame(
        {"base": [0.2, 0.1, 0.05, 0.3], "category": ["pasta", "pasta", "sauce", None]},
        ["penne", "fusilli", "pesto", "milk"],
    )
    edges = [("penne", "pesto", 0.5), ("fusilli", "pesto", 0.2)]
    effects = pd.DataFrame(edges, columns=["source", "target", "effect"])
    return DemandModel.from_base_rates(catalogue, effects)


def test_what_if_by_hand(shop):
    table = shop.what_if(drop=["penne"], recapture=0.5)
    assert list(table.index) == ["penne", "pesto", "fusilli"]
    expected = {"own": -0.2, "knock_on": -0.1, "recaptured": 0.1 + 0.02, "change": -0.18}
    assert table.sum().to_dict() == pytest.approx(expected)
    assert shop.what_if("milk", recapture=1).sum()["change"] == pytest.approx(-0.3)
    with pytest.raises(InputError, match="not in the assortment"):
        shop.what_if("milk", assortment=["penne"])


@pytest.mark.parametrize("seed", range(5))
def test_changes_add_up_to_the_difference_in_value(seed):
    model, options = random_shop(seed), {"objective": "margin", "recapture": 0.4}
    value, stocked = definition(model, "margin", 0.4), set(model.products[1:])
    costs = model.drop_costs(stocked, **options)
    for product in stocked:
        totals = model.what_if(product, assortment=stocked, **options).sum()
        assert totals["change"] == pytest.approx(value(stocked - {product}) - value(stocked))
        assert totals["change"] == pytest.approx(totals.drop("change").sum())
        np.testing.assert_allclose(costs.loc[product], totals, atol=1e-12)


def test_stability_counts_the_plans_that_hold_each_pick(shop):
    observed = np.tile(shop.catalogue["observed"], (4, 1))
    observed[0, 3] = 0.01
    model = DemandModel(shop.catalogue, shop.effects, Refits(observed, np.tile([0.5, 0.2], (4, 1))))
    table = model.stability(2, recaptures=[0, 1])
    assert set(table.index[table["picked"]]) == {"milk", "penne"}
    assert table["across_refits"].to_dict() == {"penne": 1, "milk": 0.75, "pesto": 0.25}
    assert list(table.index[table["holds"]]) == ["penne"]
    bare = DemandModel(shop.catalogue.drop(columns="category"), shop.effects)
    assert list(bare.stability(2)) == ["picked", "holds"]


def test_a_cycle_is_refused(shop):
    back = pd.DataFrame([("pesto", "penne", 0.1)], columns=shop.effects.columns)
    with pytest.raises(InputError, match="cycle"):
        DemandModel(shop.catalogue, pd.concat([shop.effects, back]))


@pytest.mark.parametrize("parents", [0, 2])
def test_saving_loses_nothing(tmp_path, parents):
    shop = random_shop(0, parents=parents)
    names = ["007", "7", "NA", "1e5", "=1+1", '$5 "deal"', "a\\b", "crème <b>"]
    rename = dict(zip(shop.products, names, strict=True))
    refits = Refits(np.full((2, 8), 0.1), np.full((2, len(shop.effects)), 1 / 3))
    model = DemandModel(shop.catalogue.rename(index=rename), shop.effects.replace(rename), refits)
    model.save(tmp_path / "model.json")
    loaded = DemandModel.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(
        loaded.catalogue, model.catalogue, check_like=True, rtol=0, atol=0
    )
    pd.testing.assert_series_equal(loaded.sales(names[2:]), model.sales(names[2:]))
    np.testing.assert_array_equal(loaded.refits.effects, refits.effects)
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]


def test_a_version_2_file_opens_and_saves_unchanged(tmp_path):
    path = SAVED.with_name("model-version-2.json")
    model = DemandModel.load(path)
    assert model.sales(["milk"])["milk"] == pytest.approx((0.3 + 0.4) / 2)
    assert model.sales(["tea"])["tea"] == pytest.approx((0.2 + 0.1) / 2)
    assert model.stability(1)["across_refits"].to_dict() == {"milk": 0.5, "tea": 0.5}
    model.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(path.read_text())


def test_a_version_1_file_still_opens():
    model = DemandModel.load(SAVED)
    assert model.sales(["007", "pesto"]).to_dict() == pytest.approx(
        {"007": 0.2, "pesto": 0.15, "milk": 0}
    )
    assert model.value(["007"], objective="revenue") == pytest.approx(0.2 * 1.5 * 2)
    assert model.stability(1)["across_refits"].to_dict() == {"milk": 0.5, "007": 0.5}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "version 3 model. Upgrade"),
        ({"format": "other"}, "not a demand model"),
        ({"products": [{"product": "a"}]}, "observed"),
        ({"products": [], "effects": [], "refits": []}, "at least one product"),
        ({"refits": [{"observed": [1], "effects": []}]}, "one number for each"),
        ({"effects": [{"source": "x", "target": "milk", "effect": 1}]}, "Unknown product 'x'"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, change, message):
    path = tmp_path / "model.json"
    path.write_text(json.dumps(json.loads(SAVED.read_text()) | change))
    with pytest.raises(InputError, match=message):
        DemandModel.load(path)


def test_bad_paths_get_a_message(tmp_path, shop):
    (tmp_path / "binary").write_bytes(bytes(range(256)))
    for name in ("binary", "absent"):
        with pytest.raises(InputError, match=name):
            DemandModel.load(tmp_path / name)
    with pytest.raises(InputError, match="Cannot write"):
        shop.save(tmp_path / "absent" / "model.json")
