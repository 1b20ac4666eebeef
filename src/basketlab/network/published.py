"""The protocol of Gaur, Kaynar and Zhu: PC on subsamples of customers, and a vote on each arrow."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from basketlab.baskets.core import Baskets, audit_table
from basketlab.baskets.sample import controls, paper_sample
from basketlab.errors import InputError
from basketlab.network.columns import Screened, check_shape, scatter
from basketlab.network.graph import Network
from basketlab.network.knowledge import Knowledge
from basketlab.network.orientation import Pattern, edge_table
from basketlab.network.pc import arrows, budget_findings, check_level
from basketlab.network.skeleton import DEFAULT_BUDGET, find_skeleton
from basketlab.parallel import parallel_map

# In the paper's samples a customer has up to about this many baskets.
BASKETS_PER_CUSTOMER = 30
# Subsamples of a small file must still differ from each other.
LARGEST_SHARE = 0.8


def _draw_rows(baskets: Baskets, subsamples: int, customers: int, seed: int) -> list[np.ndarray]:
    """The rows of each subsample: all the baskets of some customers, drawn without repeats."""
    codes = baskets.customer_codes()
    everyone = codes.max(initial=-1) + 1
    wanted = customers if "customer" in baskets.trips else customers * BASKETS_PER_CUSTOMER
    drawn = min(wanted, int(np.ceil(LARGEST_SHARE * everyone)))
    rng = np.random.default_rng(seed)
    picks = (rng.choice(everyone, drawn, replace=False) for _ in range(subsamples))
    return [np.flatnonzero(np.isin(codes, pick)) for pick in picks]


def _one_subsample(
    rows: np.ndarray, values: np.ndarray, rules: np.ndarray, alpha: float, budget: int
) -> np.ndarray:
    """PC's arrows, an undirected edge as both of its arrows, and the pairs left unfinished."""
    screened = Screened.of(scatter(values[rows]))
    skeleton = find_skeleton(
        screened.correlation, len(rows), alpha, required=rules[0], budget=budget
    )
    found = np.zeros_like(skeleton.adjacent)
    for source, target, directed in arrows(skeleton, screened, *rules):
        found[source, target], found[target, source] = True, not directed
    return np.stack([found, skeleton.unfinished])


def edge_frequencies(
    baskets: Baskets,
    products: Sequence[str],
    *,
    seed: int = 0,
    alpha: float = 0.05,
    subsamples: int = 50,
    customers: int = 100,
    quantities: bool = False,
    knowledge: Knowledge | None = None,
    budget: int = DEFAULT_BUDGET,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """In how many subsamples PC draws each arrow, from a row to a column, and the audit.

    The products come first, in name order, and then the control variables. The subsamples
    share the budget equally.
    """
    check_level("alpha", alpha)
    if min(subsamples, customers) < 1:
        raise InputError("subsamples and customers must each be at least 1.")
    products = sorted(products)
    draws = _draw_rows(baskets, subsamples, customers, seed)
    used = np.unique(np.concatenate(draws))
    baskets, draws = baskets.take(used), [np.searchsorted(used, rows) for rows in draws]
    others = controls(baskets, products, quantities=quantities)
    names = [*products, *others.columns]
    check_shape(min(map(len, draws)), len(names))
    values = np.hstack([baskets.wide(products, quantities=quantities), others])
    rules = np.array((knowledge or Knowledge()).matrices(products, baskets.categories))
    rules = np.pad(rules, [(0, 0), (0, others.shape[1]), (0, others.shape[1])])

    run = partial(
        _one_subsample, values=values, rules=rules, alpha=alpha, budget=int(budget) // subsamples
    )
    counts, unfinished = np.sum(parallel_map(run, draws, label="PC on subsamples"), axis=0)
    degenerate = Screened.of(scatter(values[:, : len(products)])).findings(names)
    audit = audit_table(degenerate + budget_findings(unfinished > 0, names))
    return pd.DataFrame(counts, names, names), audit


def _vote(
    frequency: np.ndarray, threshold: float, required: np.ndarray
) -> tuple[list[tuple[int, int, bool]], int]:
    """The arrows above the threshold, most frequent first, and how many edges closed a cycle.

    An edge with both of its arrows above the threshold is undirected.
    """
    above = frequency > threshold
    pattern, rows = Pattern(above | above.T), []
    candidates = np.argwhere(above)
    first = np.argsort(-(frequency + required)[above], kind="stable")
    for source, target in candidates[first].tolist():
        if pattern.orient(source, target):
            rows.append((source, target, not above[target, source]))
    return rows, int(np.triu(above | above.T).sum()) - len(rows)


def discover_published(
    baskets: Baskets,
    products: Sequence[str],
    *,
    seed: int = 0,
    alpha: float = 0.05,
    subsamples: int = 50,
    threshold: float = 0.3,
    customers: int = 100,
    pool: int | None = 500,
    quantities: bool = False,
    knowledge: Knowledge | None = None,
    budget: int = DEFAULT_BUDGET,
) -> Network:
    """The network of the arrows that PC draws in more than ``threshold`` of the subsamples.

    Each subsample holds ``customers`` of a ``pool`` of eligible customers, with control variables
    for their other purchases. ``quantities`` uses units bought in place of 0/1 purchases.
    """
    if not 0 <= threshold < 1:
        raise InputError(f"threshold must be at least 0 and below 1, not {threshold}.")
    products = sorted(products)
    sample = paper_sample(baskets.with_focus(products), pool, seed)
    settings: dict[str, Any] = {
        "seed": seed,
        "alpha": alpha,
        "subsamples": subsamples,
        "customers": customers,
    }
    counts, audit = edge_frequencies(
        sample, products, quantities=quantities, knowledge=knowledge, budget=budget, **settings
    )
    frequency = counts / subsamples
    among = frequency.loc[products, products].to_numpy()
    required, _ = (knowledge or Knowledge()).matrices(products, baskets.categories)
    rows, dropped = _vote(among, threshold, required)
    if dropped:
        audit.loc[len(audit)] = ("edges dropped", dropped, "each would close a cycle")
    from_controls = frequency.drop(index=products)[products].stack()
    control_edges = from_controls[from_controls > threshold].rename_axis(["source", "target"])
    return Network(
        tuple(products),
        edge_table(rows, products, frequency=among, required=required),
        "published",
        settings | {"threshold": threshold, "pool": pool, "quantities": quantities},
        control_edges.reset_index(name="frequency"),
        audit,
    )
