import networkx as nx
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config

import basketlab as bl
from basketlab.baskets.simulate import random_world
from basketlab.network.published import _draw_rows, _vote, edge_frequencies

WORLD = random_world(3, "sparse", sizes=[5, 5, 5], density=0.12)
WIDE = WORLD.draw(12_000)
BASKETS = bl.Baskets.from_wide(
    WIDE, WORLD.catalogue["category"][WIDE.columns], customer=np.arange(12_000) // 20
)


@pytest.mark.parametrize(
    "baskets", [BASKETS, bl.Baskets.from_wide(WIDE)], ids=["named", "anonymous"]
)
def test_a_known_network_is_recovered(baskets):
    network = bl.discover(baskets, "published")
    recovery = network.recovery(WORLD.effects)
    assert recovery["found"] == recovery["true"] > 5 and recovery["false"] <= 2
    assert (network.edges["frequency"] > 0.3).all()


def test_frequencies_count_the_arrows_of_pc_on_each_subsample():
    counts, _ = edge_frequencies(BASKETS, list(WIDE), subsamples=4, seed=2)
    expected = pd.DataFrame(0, WIDE.columns, WIDE.columns)
    for rows in _draw_rows(BASKETS, 4, 100, 2):
        assert len(rows) == 100 * 20
        for edge in bl.pc(WIDE.iloc[rows]).edges.itertuples():
            expected.loc[edge.source, edge.target] += 1
            expected.loc[edge.target, edge.source] += not edge.directed
    pd.testing.assert_frame_equal(counts, expected)


def test_the_least_frequent_arrow_of_a_cycle_is_dropped():
    frequency = np.array([[0, 0.9, 0, 0.3], [0.4, 0, 0.8, 0], [0.5, 0, 0, 0], [0, 0, 0, 0]])
    assert _vote(frequency, 0.3, np.zeros((4, 4))) == ([(0, 1, False), (1, 2, True)], 1)


def test_one_worker_and_two_agree():
    with parallel_config(backend="sequential"):
        alone = bl.discover(BASKETS, "published", subsamples=8)
    pd.testing.assert_frame_equal(
        alone.edges, bl.discover(BASKETS, "published", subsamples=8).edges
    )


def test_knowledge_is_honoured():
    source, target = WORLD.effects.iloc[0, :2]
    knowledge = bl.Knowledge(required=[(target, source)])
    edges = bl.discover(BASKETS, "published", subsamples=5, knowledge=knowledge).edges
    assert edges[edges["required"]].iloc[:, :3].to_numpy().tolist() == [[target, source, True]]


def test_a_theme_is_searched_to_the_end_without_a_cycle():
    network = bl.discover(bl.load_theme("pasta"), "published")
    assert len(network.products) == 50 and len(network.edges) > 20
    assert "work budget reached" not in set(network.audit["finding"])
    assert nx.is_directed_acyclic_graph(network.graph())


@pytest.mark.parametrize(
    ("baskets", "options", "message"),
    [
        (BASKETS.take(np.arange(3)), {}, "Too few baskets"),
        (BASKETS, {"alhpa": 0.1}, "Did you mean 'alpha'"),
        (BASKETS, {"threshold": 30}, "threshold"),
        (WIDE, {}, "read_baskets"),
    ],
)
def test_bad_input_is_refused(baskets, options, message):
    with pytest.raises(bl.InputError, match=message):
        bl.discover(baskets, "published", **options)
