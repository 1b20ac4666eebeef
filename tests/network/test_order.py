from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from benchmarks.calibration import arrows

import basketlab as bl
from basketlab.baskets.simulate import random_world
from basketlab.network.order import OrderSearch, compelled


def bic(wide, child, parents):
    design = np.column_stack([np.ones(len(wide)), wide[list(parents)]])
    squares = np.linalg.lstsq(design, wide[child])[1][0]
    return len(wide) * np.log(squares) + len(parents) * np.log(len(wide))


@pytest.mark.parametrize("seed", range(6))
def test_the_search_reaches_the_best_bic_of_all_networks(seed):
    wide = random_world(seed, sizes=[5], density=0.5).draw(2000, seed)
    scores = {
        (child, frozenset(parents)): bic(wide, child, parents)
        for child in wide
        for count in range(5)
        for parents in combinations(wide.columns.drop(child), count)
    }
    best = min(
        sum(
            min(s for (c, parents), s in scores.items() if c == child and parents <= {*order[:k]})
            for k, child in enumerate(order)
        )
        for order in permutations(wide)
    )
    found = bl.order_search(wide).graph().pred
    assert sum(scores[c, frozenset(p)] for c, p in found.items()) == pytest.approx(best, abs=0.01)


def stepwise(wide, child, candidates):
    """The parents that adding or dropping one at a time ends on, and how many it dropped."""
    parents, dropped = frozenset(), 0
    while True:
        options = [parents, *(parents ^ {other} for other in candidates)]
        best = min(options, key=lambda option: bic(wide, child, option))
        if best == parents:
            return parents, dropped
        parents, dropped = best, dropped + (best < parents)


def test_parents_are_those_of_plain_stepwise_regression():
    dropped = 0
    for seed in range(25):
        rng = np.random.default_rng(seed)
        weights = np.triu(rng.normal(size=(9, 9)) * (rng.random((9, 9)) < 0.5), 1)
        wide = pd.DataFrame(rng.normal(size=(300, 9)) @ np.linalg.inv(np.eye(9) - weights))
        penalty = np.where(np.eye(9), np.inf, np.log(300))
        rank = rng.permutation(9).astype(float)
        found = OrderSearch(np.corrcoef(wide.T), 300, penalty).arrows(rank)[1]
        for child in wide:
            parents, drops = stepwise(wide, child, np.flatnonzero(rank < rank[child]))
            assert set(np.flatnonzero(found[:, child])) == parents
            dropped += drops
    assert dropped > 1


@pytest.mark.parametrize("seed", range(10))
def test_compelled_arrows_are_those_that_all_equivalent_networks_share(seed):
    dag = np.triu(np.random.default_rng(seed).random((6, 6)) < 0.45, 1)
    adjacent = dag | dag.T

    def colliders(graph):
        pairs = [(i, j) for i, j in combinations(range(6), 2) if not adjacent[i, j]]
        return [(graph[i] & graph[j]).tolist() for i, j in pairs]

    orders = (adjacent & np.less.outer(rank, rank) for rank in permutations(range(6)))
    shared = np.all([other for other in orders if colliders(other) == colliders(dag)], axis=0)
    assert (compelled(dag, np.zeros_like(dag), np.zeros_like(dag)) == shared).all()


def test_it_reverses_half_as_many_arrows_as_pc():
    table = arrows(range(15), "printed")
    assert (table["reversed"].drop("pc") <= table.loc["pc", "reversed"] / 2).all()
    assert (table["false"] <= 10).all()


def test_rows_and_columns_in_another_order_give_the_same_network():
    wide = random_world(3, sizes=[6, 6]).draw(1000)
    shuffled = wide.sample(frac=1, random_state=0).iloc[:, ::-1]
    pd.testing.assert_frame_equal(bl.order_search(wide).edges, bl.order_search(shuffled).edges)


def test_a_wide_table_is_searched_on_a_shortlist():
    world = random_world(0, "sparse", sizes=[110], density=0.02)
    counts = bl.order_search(world.draw(4000), penalty=2).recovery(world.effects)
    assert counts["found"] >= 0.9 * counts["true"] and counts["false"] <= 0.1 * counts["true"]


def test_constant_twin_and_summed_columns_are_handled():
    wide = random_world(1, sizes=[5], density=0.7).draw(1000)
    network = bl.order_search(wide.assign(all=1, twin=wide["c1p02"]))
    twin = network.edges.query("target == 'twin'")
    assert twin[["source", "directed"]].to_numpy().tolist() == [["c1p02", False]]
    assert len(network.edges) == len(bl.order_search(wide).edges) + 1
    assert len(network.audit) == 2
    summed = bl.order_search(wide.assign(total=wide.sum(axis=1))).graph()
    assert nx.is_directed_acyclic_graph(summed) and summed.degree("total") > 0


def test_a_penalty_of_zero_is_refused():
    with pytest.raises(bl.InputError, match="penalty must be above 0"):
        bl.order_search(random_world(0).draw(100), penalty=0)
