import matplotlib.pyplot as plt
import pandas as pd
import pytest

import basketlab as bl
from basketlab.baskets.simulate import random_world
from basketlab.lab import session
from basketlab.lab.ledger import beside_ours, published


@pytest.fixture
def lab(tmp_path):
    return bl.Lab("03", seed=0, profile="quick", output_dir=str(tmp_path))


def test_a_cached_fit_is_keyed_by_data_arguments_and_code(lab, monkeypatch):
    baskets = random_world(0).baskets(500)
    arguments = {"method": "published", "subsamples": 2}
    first = lab.cached(bl.discover)(baskets, **arguments)
    assert first.edges.equals(bl.discover(baskets, **arguments).edges)
    stored = lab.cached(bl.discover).check_call_in_cache
    assert stored(baskets, **arguments)
    assert not stored(random_world(0).baskets(500, seed=1), **arguments)
    assert not stored(baskets, **arguments, alpha=0.01)
    monkeypatch.setattr(session, "code_version", lambda: "edited")
    assert not lab.cached(bl.discover).check_call_in_cache(baskets, **arguments)


def test_a_notebooks_own_function_is_not_cached(lab):
    with pytest.raises(TypeError, match="basketlab's functions"):
        lab.cached(lambda: 1)


def test_a_figure_is_saved_the_same_each_time_with_its_text_as_typed(lab):
    for name in "ab":
        plt.bar(["$5 and $6", "a\\b"], [1, 2])
        lab.figure(name)
    first, second = ((lab.folder / "figures" / f"{name}.svg").read_text() for name in "ab")
    assert first == second and "$5 and $6" in first


def test_a_table_keeps_a_named_index_only(lab):
    lab.table("named", pd.DataFrame({"x": [1]}, pd.Index(["a"], name="product")))
    lab.table("unnamed", pd.DataFrame({"x": [1]}))
    assert (lab.folder / "figures/named.csv").read_text() == "product,x\na,1\n"
    assert (lab.folder / "figures/unnamed.csv").read_text() == "x\n1\n"


def test_a_runs_own_measurements_replace_the_committed_ones(lab):
    lab.measure({"table1_found": 12.5}, data="made up")
    rows = beside_ours(lab.folder).query("key == 'table1_found'")
    assert rows[["published", "reproduced", "rerun"]].to_numpy().tolist() == [[97.37, 12.5, True]]


def test_a_value_that_could_not_be_measured_is_missing_in_the_ledger(lab):
    lab.measure({"table1_found": None, "table1_right": 3}, data="made up")
    ours = beside_ours(lab.folder).set_index("key")["reproduced"]
    assert pd.isna(ours["table1_found"]) and ours["table1_right"] == 3


def test_every_claim_has_its_own_key_and_a_known_kind():
    claims = published()
    assert claims["key"].is_unique and claims["published"].notna().all()
    assert set(claims["kind"]) <= {"share", "size", "effect", "private"}
