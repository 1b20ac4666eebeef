"""Arrows from the best order of the products (BOSS; Andrews and others, 2023).

Given an order, each product takes its parents from those before it, by BIC. The search moves one
product at a time to its best place, until no move helps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import networkx as nx
import numpy as np
import pandas as pd

from basketlab.baskets.core import audit_table
from basketlab.errors import InputError
from basketlab.network.columns import Screened, numeric_columns, scatter
from basketlab.network.graph import Network
from basketlab.network.knowledge import Knowledge
from basketlab.network.moves import Candidates, choose_all, move_each, places
from basketlab.network.orientation import Pattern, edge_table
from basketlab.parallel import parallel_map

SHORTLIST = 50
THOROUGH_UP_TO = 100
_STARTS = 4
_TIE = 1e-6


def shortlist(correlation: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The allowed pairs in which one is among the other's strongest, given all the rest."""
    if allowed.sum(axis=0).max(initial=0) <= SHORTLIST:
        return allowed
    precision = np.linalg.inv(correlation + 1e-3 * np.eye(len(correlation)))
    strength = np.where(allowed | allowed.T, precision**2 / precision.diagonal(), -1)
    strong = strength >= np.sort(strength, axis=1)[:, [-SHORTLIST]]
    return allowed & (strong | strong.T)


@dataclass(frozen=True, eq=False)
class OrderSearch:
    """Minimises ``rows × Σ log(residual variance) + Σ penalty[source, target]`` over orders.

    A penalty is infinite where the arrow is not allowed, and zero where it is required.
    """

    correlation: np.ndarray
    rows: float
    penalty: np.ndarray

    @cached_property
    def _near(self) -> Candidates:
        allowed = self.penalty < np.inf
        node, other = np.nonzero(allowed | allowed.T)
        first = np.searchsorted(node, np.arange(len(allowed) + 1))
        price = self.penalty[other, node] / self.rows
        return Candidates(first, np.ascontiguousarray(other), price, np.exp(price))

    def _work_space(self) -> tuple[np.ndarray, np.ndarray]:
        widest = np.diff(self._near.first).max() + 1
        return np.empty((3, widest), np.int64), np.empty((widest + 2, widest))

    def arrows(self, rank: np.ndarray) -> tuple[float, np.ndarray]:
        """An order's loss, and its arrows as a boolean matrix ``[source, target]``."""
        parents = np.zeros(self.penalty.shape, bool)
        loss = choose_all(self.correlation, self._near, rank, parents, *self._work_space())
        return loss * self.rows, parents.T

    def climb(self, rank: np.ndarray | None = None, seed: int = 0) -> np.ndarray:
        """Each node's place in an order that no single move improves, from this or a random one."""
        rng, size = np.random.default_rng(seed), len(self.penalty)
        if rank is None:
            needed = nx.DiGraph(np.argwhere(self.penalty == 0).tolist())
            needed.add_nodes_from(range(size))
            start = nx.lexicographical_topological_sort(needed, rng.random(size).__getitem__)
            rank = np.argsort(list(start))
        rank = rank.astype(float)
        patience, worthwhile = (2, 0.1) if size <= THOROUGH_UP_TO else (1, size / 10)
        losses = [np.inf] * patience + [self.arrows(rank)[0]]
        while losses[-1] < min(losses[:-patience]) - worthwhile:
            moves = rng.permutation(size), rng.uniform(0.01, 0.99, (size, 2)), _TIE / self.rows
            move_each(self.correlation, self._near, rank, *moves, *self._work_space())
            rank = rank.argsort().argsort().astype(float)
            losses.append(self.arrows(rank)[0])
        return rank

    def best_order(self, rank: np.ndarray | None = None) -> np.ndarray:
        """The best of a few climbs, whose starts are the same on every call."""
        seeds = range(_STARTS if len(self.penalty) <= THOROUGH_UP_TO else 1)
        climbs = parallel_map(lambda k: self.climb(None if k else rank, k), seeds, local=True)
        return min(climbs, key=lambda rank: round(self.arrows(rank)[0], 4))

    def margins(self, rank: np.ndarray) -> np.ndarray:
        """The least that the loss rises if one of a pair moves to the other side of the other."""
        margins, space = np.zeros(self.penalty.shape), self._work_space()
        for node in range(len(rank)):
            others, losses, _ = places(self.correlation, self._near, rank, node, *space)
            earlier = rank[others] < rank[node]
            changes = (losses - losses[earlier.sum()]) * self.rows
            ahead = np.minimum.accumulate(changes)[:-1]
            behind = np.minimum.accumulate(changes[::-1])[::-1][1:]
            margins[node, others] = np.where(earlier, ahead, behind)
        return np.minimum(margins, margins.T)


def compelled(arrows: np.ndarray, required: np.ndarray, forbidden: np.ndarray) -> np.ndarray:
    """The arrows that point the same way in every equivalent network that the knowledge allows."""
    adjacent = arrows | arrows.T
    pattern = Pattern(adjacent)
    pattern.impose(required, forbidden & adjacent)
    apart = (~adjacent & ~np.eye(len(arrows), dtype=bool)).astype(np.float32)
    for source, target in np.argwhere(arrows & (apart @ arrows > 0)).tolist():
        pattern.orient(source, target)
    pattern.apply_meek_rules()
    return pattern.arrows()


def twin_arrows(screened: Screened, required: np.ndarray, forbidden: np.ndarray) -> np.ndarray:
    """An arrow between each twin and the product that stands for it, as the knowledge allows."""
    arrows = np.zeros_like(required)
    for twin, first in screened.twins.items():
        ends = (twin, first) if forbidden[first, twin] else (first, twin)
        arrows[ends] = not (forbidden[ends] or required[twin].any() or required[:, twin].any())
    return arrows


def order_search(
    wide: pd.DataFrame,
    penalty: float = 1.0,
    *,
    knowledge: Knowledge | None = None,
    categories: pd.Series | Sequence[str] | None = None,
) -> Network:
    """The network with the best BIC that the search finds, on a frame with one column a product.

    An edge is ``directed`` if it points the same way in every equivalent network. The result does
    not depend on the order of the rows or columns.

    Args:
        penalty: an edge costs this many times log(rows). More gives fewer edges.
        categories: each column's category, for tiers that name categories.
    """
    if not 0 < penalty < np.inf:
        raise InputError(f"penalty must be above 0, not {penalty}.")
    names, values = numeric_columns(wide)
    if categories is not None:
        categories = pd.Series(categories, [str(name) for name in wide.columns])
    required, forbidden = (knowledge or Knowledge()).matrices(names, categories)
    screened = Screened.of(scatter(values))
    allowed = shortlist(screened.correlation, ~forbidden & ~np.eye(len(names), dtype=bool))
    prices = np.where(required, 0, np.where(allowed, penalty * np.log(len(values)), np.inf))
    search = OrderSearch(screened.correlation, len(values), prices)
    arrows = search.arrows(search.best_order())[1]
    directed = compelled(arrows, required, forbidden)
    arrows |= twin_arrows(screened, required, forbidden)
    rows = [(i, j, directed[i, j] or forbidden[j, i]) for i, j in np.argwhere(arrows)]
    edges, audit = edge_table(rows, names, required=required), audit_table(screened.findings(names))
    return Network(tuple(names), edges, "order search", {"penalty": penalty}, audit=audit)
