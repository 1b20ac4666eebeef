"""The inner loops of the order search: choosing a node's parents, and moving it to its best place.

An order is a ``rank`` for each node: any numbers that sort the nodes.
"""

from typing import NamedTuple

import numpy as np

from basketlab.baskets.baseline import kernel

# Above the rounding error of the cross-products, so that an exact fit stays positive.
_RIDGE = 1e-6


class Candidates(NamedTuple):
    """Each node's possible neighbours, and what each costs as its parent, per row of data."""

    first: np.ndarray  # by node, into the other arrays
    other: np.ndarray
    price: np.ndarray  # infinite if it may only be a child, and zero if it is required
    factor: np.ndarray  # exp(price)


@kernel
def _choose(
    correlation: np.ndarray,
    near: Candidates,
    rank: np.ndarray,
    node: int,
    parents: np.ndarray,
    whole: np.ndarray,
    real: np.ndarray,
) -> float:
    """A node's loss. Flags its ``parents``: add or drop the one that helps most, until none does.

    This is the sweep operator on the node and its candidates. Of the swept matrix it keeps only
    the diagonal, the node's row and the parents' rows. ``whole`` and ``real`` are work space.
    """
    members, entry, held = whole[0], whole[1], whole[2]
    diagonal, column, rows = real[0], real[1], real[2:]
    members[0], count = node, 1
    for k in range(near.first[node], near.first[node + 1]):
        parents[near.other[k]] = False
        if rank[near.other[k]] < rank[node] and near.price[k] < np.inf:
            members[count], entry[count] = near.other[k], k
            count += 1
        elif near.price[k] == 0:
            return np.inf
    for a in range(count):
        rows[0, a], diagonal[a] = correlation[node, members[a]], 1 + _RIDGE
    held[0], kept, paid = 0, 1, 0.0
    for _ in range(4 * (count - 1)):
        pivot, best = 0, 1 - 1e-12
        for a in range(1, count):
            factor, is_in = near.factor[entry[a]], parents[members[a]]
            left = 1 - rows[0, a] ** 2 / (diagonal[a] * diagonal[0])
            change = left / factor if is_in else left * factor
            if factor == 1:
                change = 1.0 if is_in else -1.0
            if change < best:
                pivot, best = a, change
        if not pivot:
            break
        # Find the pivot's row, or work it out from the regressions on the parents.
        slot, head = kept, diagonal[pivot]
        for a in range(count):
            column[a] = correlation[members[pivot], members[a]]
        for s in range(1, kept):
            weight = correlation[members[pivot], members[held[s]]]
            slot = s if held[s] == pivot else slot
            for a in range(count):
                column[a] -= weight * rows[s, a]
        for s in range(kept):
            column[held[s]] = rows[s, pivot]
        for a in range(count if slot < kept else 0):
            column[a] = rows[slot, a]
        for s in range(kept):
            share = column[held[s]] / head
            for a in range(count):
                rows[s, a] -= share * column[a]
            rows[s, pivot] = column[held[s]] / abs(head)
        parents[members[pivot]] = joins = slot == kept
        paid += near.price[entry[pivot]] * (1 if joins else -1)
        kept += 1 if joins else -1
        held[slot] = pivot if joins else held[kept]
        for a in range(count):
            diagonal[a] -= column[a] ** 2 / head
            rows[slot, a] = column[a] / head if joins else rows[kept, a]
        diagonal[pivot] = -1 / head
        if joins:
            rows[slot, pivot] = -1 / head
    return np.log(max(diagonal[0], _RIDGE)) + paid


@kernel
def choose_all(
    correlation: np.ndarray,
    near: Candidates,
    rank: np.ndarray,
    parents: np.ndarray,
    whole: np.ndarray,
    real: np.ndarray,
) -> float:
    """An order's loss per row of data. Flags ``parents[node, parent]``."""
    loss = 0.0
    for node in range(len(rank)):
        loss += _choose(correlation, near, rank, node, parents[node], whole, real)
    return loss


@kernel
def places(
    correlation: np.ndarray,
    near: Candidates,
    rank: np.ndarray,
    node: int,
    whole: np.ndarray,
    real: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A node's neighbours in order, and the loss with the node after none, one, two, ... of them.

    The third result holds the ranks that fence those places in.
    """
    count, start = near.first[node + 1] - near.first[node], rank[node]
    others, losses, fences = np.empty(count, np.int64), np.empty(count + 1), np.empty(count + 2)
    parents = np.empty(len(rank), np.bool_)
    fences[0], fences[count + 1] = -1, len(rank)
    for k in range(count):
        other, place = near.other[near.first[node] + k], k
        while place and fences[place] > rank[other]:
            others[place], fences[place + 1] = others[place - 1], fences[place]
            place -= 1
        others[place], fences[place + 1] = other, rank[other]
    losses[:], rank[node] = 0, -1
    losses[0] = _choose(correlation, near, rank, node, parents, whole, real)
    for place in range(count):
        after = before = _choose(correlation, near, rank, others[place], parents, whole, real)
        rank[node] = (fences[place + 1] + fences[place + 2]) / 2
        if after == np.inf or parents[node]:
            before = _choose(correlation, near, rank, others[place], parents, whole, real)
        losses[place + 1] += _choose(correlation, near, rank, node, parents, whole, real)
        for spot in range(count + 1):
            losses[spot] += after if spot <= place else before
    rank[node] = start
    return others, losses, fences


@kernel
def move_each(
    correlation: np.ndarray,
    near: Candidates,
    rank: np.ndarray,
    visits: np.ndarray,
    luck: np.ndarray,
    tie: float,
    whole: np.ndarray,
    real: np.ndarray,
) -> None:
    """Move each visited node to its best place. ``luck`` picks among those within ``tie`` of it."""
    for node in visits:
        _, losses, fences = places(correlation, near, rank, node, whole, real)
        least, best, count = np.inf, np.empty(len(losses), np.int64), 0
        for loss in losses:
            least = min(least, loss)
        # Moving among equally good places lets the search cross a plateau.
        for place in range(len(losses)):
            if not losses[place] > least + tie:  # so that even NaN leaves a place to pick
                best[count] = place
                count += 1
        place = best[int(luck[node, 0] * count)]
        rank[node] = fences[place] + luck[node, 1] * (fences[place + 1] - fences[place])
