"""The best offers, by the quickest exact route that the setting allows."""

import heapq
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count

import numpy as np

from basketlab.choice import programs
from basketlab.choice.shelves import (
    Answer,
    Offers,
    Shelf,
    Values,
    best_values,
    fixed,
    leaves_to_root,
    revenue_of,
    traffic,
)
from basketlab.solver import TimeLimitError

EXACT = 1e-9


def _trimmed(shelves: Sequence[Shelf], offers: Offers) -> Offers:
    """Shared offers cut to size by dropping, one at a time, whatever is missed least."""
    offers = {name: offer.copy() for name, offer in offers.items()}
    for shelf in shelves:
        while not shelf.fits(offer := offers[shelf.name]):
            values = leaves_to_root([fixed(one, offers[one.name]) for one in shelves])[1]
            loss = (traffic(shelves, offers)[shelf.name] * values[shelf.name].edge).sum(axis=0)
            offer[np.where(offer & ~shelf.must, loss, np.inf).argmin()] = False
    return offers


def _relaxed(shelves: Sequence[Shelf]) -> tuple[float, Offers, tuple[float, int, int]]:
    """The online optimum, its nearest shared offers, and the product most in dispute."""
    bound, values = leaves_to_root(shelves)
    seen = traffic(shelves, {name: chains.offer for name, chains in values.items()})
    shared, disputes = {}, []
    for c, shelf in enumerate(shelves):
        chains = values[shelf.name]
        stake = np.abs(seen[shelf.name] * chains.edge) + 1e-300
        pro, contra = (stake * chains.offer).sum(axis=0), (stake * ~chains.offer).sum(axis=0)
        shared[shelf.name], regret = pro >= contra, np.minimum(pro, contra)
        disputes.append((regret.max(), c, int(regret.argmax())))
    return bound, shared, max(disputes)


def _branch(shelves: Sequence[Shelf], deadline: float) -> Answer:
    """Branch on the products that chains disagree about. The online optimum bounds each branch."""
    ticket = count()
    waiting = [(-np.inf, next(ticket), list(shelves))]
    record = -np.inf
    best: Offers = {}
    while waiting and (not best or -waiting[0][0] > record + EXACT * abs(record)):
        if best and time.monotonic() > deadline:
            return best, -waiting[0][0]
        node = heapq.heappop(waiting)[2]
        bound, shared, (regret, c, j) = _relaxed(node)
        if bound > record and (revenue := revenue_of(shelves, shared)) > record:
            record, best = revenue, dict(shared)
        product = np.arange(len(node[c].price)) == j
        for side in ({"must": node[c].must | product}, {"may": node[c].may & ~product}):
            if regret > 0:
                child = [*node[:c], replace(node[c], **side), *node[c + 1 :]]
                heapq.heappush(waiting, (-bound, next(ticket), child))
    return best, record


def integer_program(shelves: Sequence[Shelf], deadline: float) -> Answer:
    """The MILP's answer, or a greedy one if that is better when time runs out."""
    bound, shared, _ = _relaxed(shelves)
    candidates = [_trimmed(shelves, shared)]
    seconds = max(deadline - time.monotonic(), 1e-3)
    with suppress(TimeLimitError):
        if any(shelf.box is not None for shelf in shelves):
            offers, proven = programs.worst_case(shelves, seconds)
        else:
            offers, proven = programs.dual(shelves, shared=True, time_limit=seconds)
        candidates.insert(0, offers)
        bound = min(bound, proven)
    return max(candidates, key=lambda offers: revenue_of(shelves, offers)), bound


def _one_tree(shelves: Sequence[Shelf], deadline: float) -> Answer:
    if all(shelf.fits(shelf.may) for shelf in shelves):
        return _branch(shelves, deadline)
    bound, shared, (regret, _, _) = _relaxed(shelves)
    if regret == 0 and all(shelf.fits(shared[shelf.name]) for shelf in shelves):
        return shared, bound
    return integer_program(shelves, deadline)


def offline(shelves: Sequence[Shelf], deadline: float) -> Answer:
    """One offer for each category. Unlinked trees are searched apart, and share the time."""
    tree_of: dict[str, list[Shelf]] = {}
    for shelf in shelves:
        tree_of[shelf.name] = tree_of[shelf.parent] if shelf.parent else []
        tree_of[shelf.name].append(shelf)
    waiting = sorted((tree_of[root.name] for root in shelves if not root.parent), key=len)
    offers: dict[str, np.ndarray] = {}
    bound = 0.0
    while waiting:
        share = (deadline - time.monotonic()) / len(waiting)
        found, most = _one_tree(waiting.pop(0), time.monotonic() + share)
        offers, bound = {**offers, **found}, bound + most
    return offers, bound


def online(shelves: Sequence[Shelf], deadline: float) -> Answer:
    """An offer for each category and each outcome of its parent. The chains are solved apart."""
    shortfall = 0.0

    def within_size(shelf: Shelf, reward: np.ndarray) -> Values:
        nonlocal shortfall
        offer, gaps = best_values(shelf, reward).offer, [0.0]
        for m in np.flatnonzero(~shelf.fits(offer)):
            arrival, moves = shelf.arrival[[m]], shelf.transitions[[m]]
            alone = [replace(shelf, parent=None, price=reward, arrival=arrival, transitions=moves)]
            offers, bound = integer_program(alone, deadline)
            offer[m] = offers[shelf.name]
            gaps.append(bound - revenue_of(alone, offers))
        shortfall += max(gaps)
        return best_values(fixed(shelf, offer), reward)

    revenue, values = leaves_to_root(shelves, within_size)
    return {name: chains.offer for name, chains in values.items()}, revenue + shortfall
