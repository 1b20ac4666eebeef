"""The value of an offer, and the best offer when nothing ties one chain to another."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from basketlab.choice.category import Category

# For each category, a flag for each outcome: one row, or one for each outcome of the parent.
Offers = Mapping[str, np.ndarray]
# Offers, and a revenue that no allowed offers can beat.
Answer = tuple[Offers, float]


@dataclass(frozen=True, eq=False)
class Shelf:
    """A category as the optimisers see it. Lists of shelves have parents first."""

    name: str
    parent: str | None
    arrival: np.ndarray
    transitions: np.ndarray
    price: np.ndarray
    must: np.ndarray
    may: np.ndarray
    size: int
    # Entrywise bounds on the transitions, within which each row is taken at its worst.
    box: tuple[np.ndarray, np.ndarray] | None = None

    def fits(self, offer: np.ndarray) -> np.ndarray:
        """Whether each row of an offer is within the size limit."""
        return offer[..., 1:].sum(axis=-1) <= self.size


@dataclass(frozen=True, eq=False)
class Values:
    """By parent outcome and product: the offer, h, and what selling gains over passing on."""

    offer: np.ndarray
    worth: np.ndarray
    edge: np.ndarray


def _stopped(transitions: np.ndarray, offer: np.ndarray) -> np.ndarray:
    """I − D P, where D marks the missing products."""
    return np.eye(offer.shape[-1]) - transitions * ~offer[..., None]


def _worst_rows(box: tuple[np.ndarray, np.ndarray], worth: np.ndarray) -> np.ndarray:
    """Start at the lower bounds, and give the rest to the least valuable outcomes first."""
    lower, upper = box
    order = np.argsort(worth, kind="stable")
    room = (upper - lower)[:, order]
    spare = 1 - lower.sum(axis=1, keepdims=True)
    rows = lower.copy()
    rows[:, order] += np.clip(spare - (room.cumsum(axis=1) - room), 0, room)
    return rows


def best_values(shelf: Shelf, reward: np.ndarray) -> Values:
    """Policy iteration: offer all, then drop each product whose customers are worth more unsold."""
    moves = shelf.transitions.copy()
    offer = np.broadcast_to(shelf.may, shelf.arrival.shape).copy()
    tie = 1e-10 * np.abs(reward).max()
    while True:
        worth = np.linalg.solve(_stopped(moves, offer), (reward * offer)[..., None])[..., 0]
        passed_on = (moves @ worth[..., None])[..., 0]
        if shelf.box is not None:
            worst = np.array([_worst_rows(shelf.box, row) for row in worth])
            worse = (worst @ worth[..., None])[..., 0] < passed_on - tie
            if worse.any():
                moves[worse] = worst[worse]
                continue
        drop = offer & ~shelf.must & (passed_on > reward + tie)
        if not drop.any():
            return Values(offer, worth, reward - passed_on)
        offer &= ~drop


def leaves_to_root(
    shelves: Sequence[Shelf], solve: Callable[[Shelf, np.ndarray], Values] = best_values
) -> tuple[float, dict[str, Values]]:
    """Revenue per customer, where a sale earns its price and whatever it sparks below."""
    rewards = {shelf.name: shelf.price.copy() for shelf in shelves}
    revenue, values = 0.0, {}
    for shelf in reversed(shelves):
        values[shelf.name] = solve(shelf, rewards[shelf.name])
        sparked = (shelf.arrival * values[shelf.name].worth).sum(axis=1)
        if shelf.parent is None:
            revenue += float(sparked[0])
        else:
            rewards[shelf.parent] += sparked
    return revenue, values


def fixed(shelf: Shelf, offer: np.ndarray) -> Shelf:
    """The shelf with no decision left to take."""
    return replace(shelf, must=offer, may=offer)


def revenue_of(shelves: Sequence[Shelf], offers: Offers) -> float:
    """Revenue per customer under these offers."""
    return leaves_to_root([fixed(shelf, offers[shelf.name]) for shelf in shelves])[0]


def traffic(shelves: Iterable[Shelf | Category], offers: Offers) -> dict[str, np.ndarray]:
    """Visits per customer, by parent outcome and product. On offer, a visit is a sale."""
    visits: dict[str, np.ndarray] = {}
    for shelf in shelves:
        entering = shelf.arrival
        if shelf.parent is not None:
            entering = entering * (visits[shelf.parent] * offers[shelf.parent]).sum(axis=0)[:, None]
        stopped = _stopped(shelf.transitions, offers[shelf.name])
        visits[shelf.name] = np.linalg.solve(stopped.mT, entering[..., None])[..., 0]
    return visits
