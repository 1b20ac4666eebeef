import networkx as nx
import numpy as np
import pandas as pd
import pytest

import basketlab as bl
from basketlab.baskets.simulate import World, random_world


def draw(edges, rows=5000, extra=()):
    names = list(dict.fromkeys([*(a for a, _ in edges), *(b for _, b in edges), *extra]))
    effects = pd.DataFrame(edges, columns=["source", "target"]).assign(effect=0.35)
    return World(pd.DataFrame({"base": 0.2}, names), effects).draw(rows, seed=1)


def rows(network):
    return set(network.edges[["source", "target", "directed"]].itertuples(index=False, name=None))


def pairs(network):
    return {"".join(sorted(row[:2])) for row in rows(network)}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"engine": "causal-learn"},
        *({"engine": "causal-learn", "test": t} for t in ("chisq", "gsq")),
    ],
)
def test_a_collider_and_its_child_are_oriented(options):
    network = bl.pc(draw([("A", "C"), ("B", "C"), ("C", "D")]), 0.01, **options)
    assert rows(network) == {("A", "C", True), ("B", "C", True), ("C", "D", True)}


@pytest.mark.parametrize("engine", ["basketlab", "causal-learn"])
def test_constant_products_are_left_alone_and_named(engine):
    network = bl.pc(draw([("A", "B")]).assign(always=1, never=0, tenth=0.1), engine=engine)
    assert pairs(network) == {"AB"}
    assert [d.split()[0] for d in network.audit["detail"]] == ["always", "never", "tenth"]
    assert "never" in network.products


@pytest.mark.parametrize("engine", ["basketlab", "causal-learn"])
def test_twins_get_one_undirected_edge_and_lose_no_other(engine):
    wide = draw([("A", "C"), ("B", "C"), ("C", "D")])
    network = bl.pc(wide.assign(T=wide["C"]), 0.01, engine=engine)
    assert rows(network) == rows(bl.pc(wide, 0.01)) | {("C", "T", False)}


def test_a_column_that_is_the_sum_of_others_breaks_nothing():
    wide = random_world(0, sizes=[10], density=0.5).draw(5000)
    network = bl.pc(wide.assign(total=wide.sum(axis=1), pair=wide.iloc[:, :2].sum(axis=1)))
    assert network.edges["complete"].all() and network.graph().degree("total") >= 5


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((20, 30), "at least 32"),
        ((3, 2), "at least 10"),
        ((0, 4), "there are 0"),
        ((0, 0), "2 products"),
    ],
)
def test_too_little_data_is_refused_with_the_least_needed(shape, message):
    with pytest.raises(bl.InputError, match=message):
        bl.pc(pd.DataFrame(np.random.default_rng(0).random(shape)))


@pytest.mark.parametrize("bad", [np.nan, np.inf, pd.NA, "x"])
def test_a_bad_value_is_refused_with_its_column(bad):
    wide = draw([("A", "B")], 50)
    wide["B"] = pd.Series([bad, *wide["B"][1:]], dtype="Float64" if bad is pd.NA else None)
    with pytest.raises(bl.InputError, match="'B'"):
        bl.pc(wide)


@pytest.mark.parametrize(
    "options", [{"alpha": 5}, {"max_depth": -1}, {"engine": "r"}, {"test": "gsq"}, {"test": "t"}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(bl.InputError, match=next(iter(options))):
        bl.pc(draw([("A", "B")], 50), **options)


@pytest.mark.parametrize("seed", range(20))
def test_the_order_of_rows_and_columns_does_not_matter(seed):
    wide = random_world(seed).draw(300 + 200 * seed, seed)
    shuffled = wide.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    pd.testing.assert_frame_equal(bl.pc(wide).edges, bl.pc(shuffled).edges)


def test_small_samples_never_give_a_cycle():
    for seed in range(200):
        wide = random_world(seed, "sparse", sizes=[12], density=0.4).draw(200, seed)
        assert nx.is_directed_acyclic_graph(bl.pc(wide, 0.2).graph()), seed


def test_a_spent_budget_shows_in_the_edges_and_the_audit():
    network = bl.pc(random_world(1, density=0.5).draw(10_000), budget=100)
    assert not network.edges["complete"].all()
    assert "work budget reached" in set(network.audit["finding"])


def test_a_required_edge_is_present_and_marked():
    knowledge = bl.Knowledge(required=[("Z", "A")])
    edges = bl.pc(draw([("A", "B")], extra="Z"), 0.01, knowledge=knowledge).edges
    assert edges[edges["required"]].iloc[:, :3].to_numpy().tolist() == [["Z", "A", True]]


@pytest.mark.parametrize("shortcut", [[], [("A", "C")]])
def test_a_forbidden_pair_makes_no_collider(shortcut):
    knowledge = bl.Knowledge(forbidden=[("A", "C"), ("C", "A")])
    network = bl.pc(draw([("A", "B"), ("B", "C"), *shortcut]), 0.01, knowledge=knowledge)
    assert pairs(network) == {"AB", "BC"} and not network.edges["directed"].any()


def test_tiers_orient_a_chain():
    knowledge = bl.Knowledge(tiers=[["C"], ["B"]])
    network = bl.pc(draw([("A", "B"), ("B", "C")]), 0.01, knowledge=knowledge)
    assert rows(network) == {("C", "B", True), ("B", "A", True)}
