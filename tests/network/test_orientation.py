from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from causallearn.graph.Dag import Dag
from causallearn.graph.GraphNode import GraphNode
from causallearn.utils.DAG2CPDAG import dag2cpdag

from basketlab.network.order import compelled
from basketlab.network.orientation import Pattern, orient, turned_round
from basketlab.network.skeleton import Skeleton, find_skeleton


def random_dag(seed):
    rng = np.random.default_rng(seed)
    nodes = rng.integers(4, 10)
    shuffle = rng.permutation(nodes)
    return np.triu(rng.random((nodes, nodes)) < rng.uniform(0.2, 0.6), 1)[np.ix_(shuffle, shuffle)]


def true_cpdag(arrows):
    nodes = [GraphNode(str(k)) for k in range(len(arrows))]
    dag = Dag(nodes)
    for source, target in np.argwhere(arrows):
        dag.add_directed_edge(nodes[source], nodes[target])
    return dag2cpdag(dag).graph == -1


def as_matrix(pattern, undirected_both_ways=True):
    matrix = np.zeros((len(pattern.parents),) * 2, bool)
    for source, target, directed in pattern.rows():
        matrix[source, target], matrix[target, source] = True, undirected_both_ways and not directed
    return matrix


@pytest.mark.parametrize("seed", range(60))
def test_an_oracle_gives_the_true_cpdag(seed):
    arrows = random_dag(seed)
    graph, skeleton = nx.DiGraph(arrows), Skeleton(arrows | arrows.T)
    for i, j in combinations(graph, 2):
        if (given := nx.find_minimal_d_separator(graph, i, j)) is not None:
            skeleton.remove(np.array([[i, j]]), np.array([list(given)], int), np.ones(1))
    pattern = orient(skeleton)
    assert np.array_equal(as_matrix(pattern), true_cpdag(arrows))
    # The direction given to undirected edges stays within the equivalence class.
    assert np.array_equal(true_cpdag(as_matrix(pattern, False)), true_cpdag(arrows))


@pytest.mark.parametrize("seed", range(60))
def test_the_whole_search_on_a_population_gives_the_true_cpdag(seed):
    # In an exact Gaussian covariance, zero partial correlation is d-separation.
    arrows = random_dag(seed)
    effects = arrows * np.random.default_rng(seed).uniform(0.3, 0.9, arrows.shape)
    mixing = np.linalg.inv(np.eye(len(arrows)) - effects)
    mixing /= np.linalg.norm(mixing, axis=0)
    pattern = orient(find_skeleton(mixing.T @ mixing, rows=1e16))
    assert np.array_equal(as_matrix(pattern), true_cpdag(arrows))


def test_meeks_fourth_rule():
    a, b, c, d = range(4)
    adjacent = ~np.eye(4, dtype=bool)
    adjacent[b, d] = adjacent[d, b] = False
    pattern = Pattern(adjacent)
    pattern.orient(d, c), pattern.orient(c, b)
    pattern.apply_meek_rules()
    assert {row[:2] for row in pattern.rows() if row[2]} == {(d, c), (c, b), (a, b)}


@pytest.mark.parametrize("seed", range(20))
def test_turning_round_gives_another_equivalent_network(seed):
    dag = np.triu(np.random.default_rng(seed).random((8, 8)) < 0.3, 1)
    none = np.zeros_like(dag)
    source, target = np.nonzero(dag)
    fixed = compelled(dag, none, none)
    edges = pd.DataFrame({"source": source, "target": target, "directed": fixed[source, target]})
    other = none.copy()
    other[tuple(turned_round(edges).to_numpy().T)] = True
    assert nx.is_directed_acyclic_graph(nx.DiGraph(other))
    assert ((other | other.T) == (dag | dag.T)).all()
    assert (compelled(other, none, none) == fixed).all()
    assert (other != dag).any() == (not edges["directed"].all())
