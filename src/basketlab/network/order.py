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

from basketlab.baskets.baseline import kernel
from basketlab.baskets.core import audit_table
from basketlab.errors import InputError
from basketlab.network.columns import Screened, numeric_columns, scatter
from basketlab.network.graph import Network
from basketlab.network.knowledge import Knowledge
from basketlab.network.orientation import Pattern, edge_table

SHORTLIST = 50
THOROUGH_UP_TO = 100
_STARTS = 4
_TIE = 1e-6
# Above the rounding error of the cross-products, so that an exact fit stays positive.
_RIDGE = 1e-6


@kernel
def _choose(
    correlation: np.ndarray, price: np.ndarray, rank: np.ndarray, node: int, parents: np.ndarray
) -> float:
    """A node's loss. Flags its ``parents``: add or drop the one that helps most, until none does.

    ``price[node, parent]`` is per row of data: infinite if forbidden, zero if required.
    """
    members, count = np.empty(len(rank), np.int64), 0
    parents[:] = False
    for other in range(len(rank)):
        if rank[other] < rank[node] and price[node, other] < np.inf:
            members[count] = other
            count += 1
        elif price[node, other] == 0:
            return np.inf
    members[count] = node
    block, factor, column = np.empty((count + 1, count + 1)), np.empty(count), np.empty(count + 1)
    for a in range(count + 1):
        for b in range(count + 1):
            block[a, b] = correlation[members[a], members[b]]
        block[a, a] += _RIDGE
    for a in range(count):
        factor[a] = np.exp(price[node, members[a]])
    paid = 0.0
    for _ in range(4 * count):
        pivot, best = -1, 1 - 1e-12
        for a in range(count):
            kept = 1 - block[a, count] ** 2 / (block[a, a] * block[count, count])
            change = kept / factor[a] if parents[members[a]] else kept * factor[a]
            if factor[a] == 1:
                change = 1.0 if parents[members[a]] else -1.0
            if change < best:
                pivot, best = a, change
        if pivot < 0:
            break
        paid += price[node, members[pivot]] * (-1 if parents[members[pivot]] else 1)
        parents[members[pivot]] = not parents[members[pivot]]
        # The sweep operator brings a regressor in, or takes it out again.
        head = block[pivot, pivot]
        for a in range(count + 1):
            column[a] = block[pivot, a]
        for a in range(count + 1):
            share = column[a] / head
            for b in range(count + 1):
                block[a, b] -= share * column[b]
        for a in range(count + 1):
            block[a, pivot] = block[pivot, a] = column[a] / abs(head)
        block[pivot, pivot] = -1 / head
    return np.log(max(block[count, count], _RIDGE)) + paid


@kernel
def _places(
    correlation: np.ndarray, price: np.ndarray, rank: np.ndarray, node: int, others: np.ndarray
) -> np.ndarray:
    """The loss with a node after none, one, two, ... of its possible neighbours, in their order."""
    losses, parents = np.empty(len(others) + 1), np.empty(len(rank), np.bool_)
    losses[:], rank[node] = 0, -1
    losses[0] = _choose(correlation, price, rank, node, parents)
    for place in range(len(others)):
        after = _choose(correlation, price, rank, others[place], parents)
        rank[node] = rank[others[place]] + 0.5
        unused = after < np.inf and not parents[node]
        before = after if unused else _choose(correlation, price, rank, others[place], parents)
        losses[place + 1] += _choose(correlation, price, rank, node, parents)
        for spot in range(len(losses)):
            losses[spot] += after if spot <= place else before
    return losses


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
    def _price(self) -> np.ndarray:
        return np.ascontiguousarray(self.penalty.T / self.rows)

    def arrows(self, rank: np.ndarray) -> tuple[float, np.ndarray]:
        """An order's loss, and its arrows as a boolean matrix ``[source, target]``."""
        parents = np.zeros(self.penalty.shape, bool)
        losses = [_choose(self.correlation, self._price, rank, *row) for row in enumerate(parents)]
        return sum(losses) * self.rows, parents.T

    def _moves(self, rank: np.ndarray, node: int) -> tuple[np.ndarray, np.ndarray]:
        """A node's possible neighbours in order, and the loss that each place among them adds."""
        others = np.flatnonzero(np.minimum(self.penalty[node], self.penalty[:, node]) < np.inf)
        others = others[np.argsort(rank[others])]
        losses = _places(self.correlation, self._price, rank.copy(), node, others) * self.rows
        return others, losses - losses[(rank[others] < rank[node]).sum()]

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
            for node in rng.permutation(size):
                others, changes = self._moves(rank, node)
                # Moving among equally good places lets the search cross a plateau.
                ties = np.flatnonzero(changes <= changes.min() + _TIE)
                place = ties[rng.integers(len(ties))]
                low, high = np.r_[-1, rank[others], size][place : place + 2]
                rank[node] = rng.integers(low, high) + 0.5
                rank = rank.argsort().argsort().astype(float)
            losses.append(self.arrows(rank)[0])
        return rank

    def best_order(self, rank: np.ndarray | None = None) -> np.ndarray:
        """The best of a few climbs, whose starts are the same on every call."""
        others = range(1, _STARTS if len(self.penalty) <= THOROUGH_UP_TO else 1)
        climbs = [self.climb(rank), *(self.climb(seed=seed) for seed in others)]
        return min(climbs, key=lambda rank: round(self.arrows(rank)[0], 4))

    def margins(self, rank: np.ndarray) -> np.ndarray:
        """The least that the loss rises if one of a pair moves to the other side of the other."""
        margins = np.zeros(self.penalty.shape)
        for node in range(len(rank)):
            others, changes = self._moves(rank, node)
            ahead = np.minimum.accumulate(changes)[:-1]
            behind = np.minimum.accumulate(changes[::-1])[::-1][1:]
            margins[node, others] = np.where(rank[others] < rank[node], ahead, behind)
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
    fixed = np.zeros_like(arrows)
    for source, target, directed in pattern.rows():
        fixed[source, target] = directed
    return fixed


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
