from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from causallearn.utils.cit import CIT
from causallearn.utils.PCUtils.SkeletonDiscovery import skeleton_discovery
from joblib import parallel_config

from basketlab.baskets.simulate import random_world
from basketlab.network import skeleton as module
from basketlab.network.skeleton import find_skeleton, fisher_p


def random_table(seed, most_columns):
    """Baskets, a Gaussian network with mixed signs, or columns that share hidden factors."""
    rng = np.random.default_rng(seed)
    columns, rows = rng.integers(4, most_columns + 1), rng.integers(60, 4000)
    if seed % 3 == 0:
        world = random_world(rng, sizes=[columns], density=rng.uniform(0.1, 0.7))
        table = world.draw(rows, rng).to_numpy()
        return table[:, table.std(axis=0) > 0]
    noise = rng.normal(size=(rows, columns))
    if seed % 3 == 1:
        effects = rng.normal(0, 0.5, (columns, columns)) * (rng.random((columns, columns)) < 0.4)
        return noise @ np.linalg.inv(np.eye(columns) - np.triu(effects, 1))
    return noise + rng.normal(size=(rows, 2)) @ rng.uniform(-0.2, 0.8, (2, columns))


def correlation_and_rows(table):
    return np.corrcoef(table, rowvar=False), len(table)


def test_the_skeleton_is_causal_learns():
    for seed in range(100):
        table, alpha = random_table(seed, 9), [0.05, 0.01, 0.2, 0.05][seed % 4]
        theirs = skeleton_discovery(table, alpha, CIT(table, "fisherz"), show_progress=False)
        ours = find_skeleton(*correlation_and_rows(table), alpha)
        assert np.array_equal(ours.adjacent, theirs.G.graph != 0), seed


def test_the_bounds_change_no_edge():
    deepest = 0
    for seed in range(240):
        correlation, rows = correlation_and_rows(random_table(seed, 22))
        plain = find_skeleton(correlation, rows, bounds=False)
        assert np.array_equal(find_skeleton(correlation, rows).adjacent, plain.adjacent), seed
        sizes = [len(plain.separator(i, j) or ()) for i, j in np.argwhere(~plain.adjacent)]
        deepest = max(deepest, *sizes)
    assert deepest >= 8


@pytest.mark.parametrize("seed", range(9))
def test_each_separator_separates_and_has_its_p_value(seed):
    correlation, rows = correlation_and_rows(random_table(seed, 20))
    skeleton = find_skeleton(correlation, rows)
    for i, j in combinations(range(len(correlation)), 2):
        given = skeleton.separator(i, j)
        assert (given is None) == skeleton.adjacent[i, j]
        if given is not None:
            inverse = np.linalg.inv(correlation[np.ix_([i, j, *given], [i, j, *given])])
            p = fisher_p(inverse[0, 1] / np.sqrt(inverse[0, 0] * inverse[1, 1]), rows, len(given))
            assert p == pytest.approx(skeleton.p_values[i, j]) and p > 0.05


def test_the_separator_with_the_larger_p_value_is_kept():
    # In the chain 0 - 1 - 3, column 2 is a near copy of 1: both separate 0 from 3, but 1 exactly.
    correlation = np.array(
        [[1, 0.3, 0.297, 0.09], [0.3, 1, 0.99, 0.3], [0.297, 0.99, 1, 0.297], [0.09, 0.3, 0.297, 1]]
    )
    assert find_skeleton(correlation, 2000).separator(0, 3) == [1]
    swapped = correlation[np.ix_([0, 2, 1, 3], [0, 2, 1, 3])]
    assert find_skeleton(swapped, 2000).separator(0, 3) == [2]


def hidden_factor(columns=22, rows=6000):
    rng = np.random.default_rng(0)
    return correlation_and_rows(rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1)) / 2)


def test_a_spent_budget_is_recorded_and_repeats():
    exact = find_skeleton(*hidden_factor())
    short, again = (find_skeleton(*hidden_factor(), budget=50_000) for _ in range(2))
    assert short.unfinished.any() and not exact.unfinished.any()
    assert short.adjacent.sum() > exact.adjacent.sum()
    assert np.array_equal(short.adjacent, again.adjacent)


def test_sharing_a_depth_among_cores_changes_nothing(monkeypatch):
    with parallel_config(backend="sequential"):
        alone = find_skeleton(*hidden_factor())
    monkeypatch.setattr(module, "_WORK_WORTH_SHARING", 0)
    assert np.array_equal(find_skeleton(*hidden_factor()).p_values, alone.p_values, equal_nan=True)


@pytest.mark.parametrize(
    ("name", "depths", "edges"),
    [
        ("pc-sparse", [None], [100]),
        ("pc-dense", [None], [239]),
        ("pc-baskets", [*range(1, 9), None], [1096, 935, 816, 706, 619, 569, 522, 486, 403]),
    ],
)
def test_edge_counts_on_the_workloads(shared_data, name, depths, edges):
    inputs = correlation_and_rows(pd.read_csv(shared_data / f"{name}.csv.gz").to_numpy())
    assert [find_skeleton(*inputs, max_depth=d).adjacent.sum() // 2 for d in depths] == edges
