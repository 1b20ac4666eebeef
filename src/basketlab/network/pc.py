"""The PC algorithm (Spirtes, Glymour and Scheines), in Colombo and Maathuis's stable form."""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from basketlab.baskets.core import audit_table
from basketlab.errors import InputError, unknown
from basketlab.network.columns import Screened, numeric_columns, scatter
from basketlab.network.graph import Network
from basketlab.network.knowledge import Knowledge
from basketlab.network.orientation import edge_table, orient
from basketlab.network.skeleton import DEFAULT_BUDGET, Skeleton, find_skeleton

CAUSAL_LEARN_TESTS = ("fisherz", "chisq", "gsq", "kci")


def check_level(name: str, value: float) -> None:
    if not 0 < value < 1:
        raise InputError(f"{name} must lie between 0 and 1, not {value}.")


def _causal_learn_skeleton(
    values: np.ndarray, screened: Screened, alpha: float, max_depth: int | None, test: str
) -> Skeleton:
    from causallearn.utils.cit import CIT
    from causallearn.utils.PCUtils.SkeletonDiscovery import skeleton_discovery

    nodes = values.shape[1]
    kept = np.setdiff1d(np.arange(nodes), np.array([*screened.constant, *screened.twins], int))
    skeleton = Skeleton(np.zeros((nodes, nodes), bool))
    if len(kept) < 2:
        return skeleton
    p_value = CIT(values[:, kept], test)
    found = skeleton_discovery(
        values[:, kept], alpha, p_value, show_progress=False, max_k=max_depth
    )
    skeleton.adjacent[np.ix_(kept, kept)] = found.G.graph != 0
    for i, j in combinations(range(len(kept)), 2):
        if not found.G.graph[i, j]:
            given = sorted({int(k) for separator in found.sepset[i, j] for k in separator})
            skeleton.remove(kept[[[i, j]]], kept[given][None], np.array([p_value(i, j, given)]))
    return skeleton


def arrows(
    skeleton: Skeleton, screened: Screened, required: np.ndarray, forbidden: np.ndarray
) -> list[tuple[int, int, bool]]:
    """A skeleton's oriented edges, with the required ones, and each twin joined to its twin."""
    banned = forbidden & forbidden.T
    skeleton.adjacent[:] = (skeleton.adjacent | required | required.T) & ~banned
    pattern = orient(skeleton, required, forbidden)
    for twin, first in screened.twins.items():
        if not banned[twin, first]:
            pattern.join(twin, first)
    pattern.impose(required, forbidden)
    # A forbidden arrow can remain only where its reverse would close a cycle.
    return [row for row in pattern.rows() if not forbidden[row[0], row[1]]]


def budget_findings(unfinished: np.ndarray, names: Sequence[str]) -> list[tuple[str, int, str]]:
    """The audit row of a search that ran out of work, if it did."""
    pairs = np.argwhere(np.triu(unfinished))
    if not len(pairs):
        return []
    example = " and ".join(names[k] for k in pairs[0])
    detail = f"pairs not searched to the end, such as {example}; raise budget to finish them"
    return [("work budget reached", len(pairs), detail)]


def pc(
    wide: pd.DataFrame,
    alpha: float = 0.05,
    max_depth: int | None = None,
    *,
    knowledge: Knowledge | None = None,
    budget: int = DEFAULT_BUDGET,
    engine: Literal["basketlab", "causal-learn"] = "basketlab",
    test: str = "fisherz",
) -> Network:
    """One run of PC-stable on a numeric frame with one column a product.

    The result has no cycle, and does not depend on the order of the rows or columns. An edge's
    ``complete`` is false if the budget ran out before every set had been ruled out.

    Args:
        alpha: the level of each independence test.
        max_depth: the largest conditioning set; by default there is no cap.
        budget: the most work to do. The default is about a minute of one core.
        engine: ``causal-learn`` is much slower, and has the tests ``chisq``, ``gsq`` and ``kci``.
    """
    check_level("alpha", alpha)
    if max_depth is not None and max_depth < 0:
        raise InputError(f"max_depth must be 0 or more, or None for no cap, not {max_depth}.")
    if engine not in ("basketlab", "causal-learn"):
        raise unknown("engine", engine, ["basketlab", "causal-learn"])
    if test not in CAUSAL_LEARN_TESTS:
        raise unknown("test", test, CAUSAL_LEARN_TESTS)
    if test != "fisherz" and engine != "causal-learn":
        raise InputError(f"The test {test!r} needs engine='causal-learn'.")
    names, values = numeric_columns(wide)
    screened = Screened.of(scatter(values))
    required = forbidden = np.zeros(screened.correlation.shape, bool)
    if knowledge is not None:
        required, forbidden = knowledge.matrices(names)

    if engine == "causal-learn":
        skeleton = _causal_learn_skeleton(values, screened, alpha, max_depth, test)
    else:
        skeleton = find_skeleton(
            screened.correlation,
            len(values),
            alpha,
            max_depth,
            required=required,
            budget=int(budget),
        )
    rows = arrows(skeleton, screened, required, forbidden)
    edges = edge_table(rows, names, required=required, complete=~skeleton.unfinished)
    audit = audit_table(screened.findings(names) + budget_findings(skeleton.unfinished, names))
    settings = {"alpha": alpha, "max_depth": max_depth, "test": test}
    return Network(tuple(names), edges, "pc", settings, audit=audit)
