"""The paper's primal and dual in PuLP, corrected, and their integer forms, for any tree."""

from collections.abc import Sequence

import numpy as np
import pulp

from basketlab.choice.shelves import Answer, Offers, Shelf, leaves_to_root
from basketlab.solver import solve


def _variables(
    problem: pulp.LpProblem, name: str, shape: tuple[int, ...], low: float | None = 0
) -> np.ndarray:
    flat = [problem.add_variable(f"{name}_{i}", low) for i in range(int(np.prod(shape)))]
    return np.array(flat, dtype=object).reshape(shape)


def _dot(weights: np.ndarray, variables: np.ndarray) -> pulp.LpAffineExpression:
    pairs = zip(variables.ravel(), weights.ravel().tolist(), strict=True)
    return pulp.LpAffineExpression([pair for pair in pairs if pair[1]])


def _read(variables: np.ndarray) -> np.ndarray:
    return np.vectorize(lambda variable: variable.varValue or 0.0, otypes=[float])(variables)


def _switches(problem: pulp.LpProblem, name: str, shelf: Shelf) -> np.ndarray:
    """A binary for each outcome, which all of the shelf's chains share."""
    stocked = _variables(problem, name, shelf.price.shape)
    for switch, must in zip(stocked, shelf.must, strict=True):
        switch.lowBound, switch.upBound, switch.cat = int(must), 1, pulp.LpInteger
    problem += pulp.lpSum(stocked[1:]) <= shelf.size
    return stocked


def _stocked(shelves: Sequence[Shelf], switches: dict[str, np.ndarray]) -> Offers:
    return {shelf.name: shelf.must | (_read(switches[shelf.name]) > 0.5) for shelf in shelves}


def _sparked(
    shelves: Sequence[Shelf], worth: dict[str, np.ndarray], parent: str | None, outcome: int
) -> pulp.LpAffineExpression:
    """What an outcome is worth in the categories below it. Below None are the roots."""
    return pulp.lpSum(
        _dot(child.arrival[outcome], worth[child.name][outcome % len(worth[child.name])])
        for child in shelves
        if child.parent == parent
    )


def primal(shelves: Sequence[Shelf]) -> Answer:
    """The least values h that are no lower than selling, and no lower than passing on."""
    problem = pulp.LpProblem("values", pulp.LpMinimize)
    worth = {
        shelf.name: _variables(problem, f"h{c}", shelf.arrival.shape, None)
        for c, shelf in enumerate(shelves)
    }
    # Weighting by arrivals would leave the value of a state that nobody reaches undetermined.
    problem += pulp.lpSum(h for values in worth.values() for h in values.ravel())
    rewards = {}
    for shelf in shelves:
        reward = [_sparked(shelves, worth, shelf.name, j) + r for j, r in enumerate(shelf.price)]
        rewards[shelf.name] = reward
        for h, moves in zip(worth[shelf.name], shelf.transitions, strict=True):
            for j in range(len(h)):
                problem += h[j] >= reward[j]
                if not shelf.must[j]:
                    problem += h[j] >= _dot(moves[j], h)
    solve(problem)
    offers = {
        name: _read(worth[name]) <= np.array([r.value() for r in reward]) + 1e-9
        for name, reward in rewards.items()
    }
    return offers, _sparked(shelves, worth, None, 0).value()


def _flow_bounds(shelf: Shelf) -> tuple[np.ndarray, np.ndarray]:
    """The most that one customer of each chain can buy of a product, and can visit it in vain.

    Both peak when nothing else is on offer. A bound of 1 on visits would cut off true optima.
    """
    optional = shelf.transitions * ~shelf.must[:, None]
    returns = np.linalg.inv(np.eye(len(shelf.price)) - optional)
    most_visits = (shelf.arrival[:, None] @ returns)[:, 0]
    return most_visits / np.diagonal(returns, axis1=1, axis2=2), most_visits


def dual(shelves: Sequence[Shelf], shared: bool = False, time_limit: float | None = None) -> Answer:
    """The flows of customers that earn most. With ``shared``, one offer serves all of a shelf."""
    problem = pulp.LpProblem("flows", pulp.LpMaximize)
    sold, passed, stocked = {}, {}, {}
    most_sold: dict[str, np.ndarray] = {}
    for c, shelf in enumerate(shelves):
        y = sold[shelf.name] = _variables(problem, f"y{c}", shelf.arrival.shape)
        z = passed[shelf.name] = _variables(problem, f"z{c}", shelf.arrival.shape)
        for variable in z[:, shelf.must].ravel():
            variable.upBound = 0
        for m, moves in enumerate(shelf.transitions):
            entering = 1 if shelf.parent is None else pulp.lpSum(sold[shelf.parent][:, m])
            for j, net in enumerate(np.eye(len(moves)) - moves.T):
                problem += _dot(net, z[m]) + y[m, j] == float(shelf.arrival[m, j]) * entering
        if shared:
            b = stocked[shelf.name] = _switches(problem, f"b{c}", shelf)
            reach = np.ones((1, 1)) if shelf.parent is None else most_sold[shelf.parent][:, None]
            sales, visits = _flow_bounds(shelf)
            most_sold[shelf.name] = np.minimum(sales.max(axis=0), (reach * sales).sum(axis=0))
            for m, j in np.ndindex(y.shape):
                problem += y[m, j] <= float(reach[m, 0] * sales[m, j]) * b[j]
                problem += z[m, j] <= float(reach[m, 0] * visits[m, j]) * (1 - b[j])
    problem += pulp.lpSum(_dot(shelf.price, y) for shelf in shelves for y in sold[shelf.name])
    bound = solve(problem, time_limit=time_limit).bound
    if shared:
        return _stocked(shelves, stocked), bound
    return {name: _read(passed[name]) <= 1e-12 for name in passed}, bound


def worst_case(shelves: Sequence[Shelf], time_limit: float) -> Answer:
    """The shared offers with the greatest values h when each row is at its worst in its box.

    The least of p·h over a row's box is itself a small LP, and enters through its dual.
    """
    problem = pulp.LpProblem("worst_case", pulp.LpMaximize)
    best = leaves_to_root(shelves)[1]
    least = sum(shelf.price.min() for shelf in shelves)
    worth, stocked = {}, {}
    for c, shelf in reversed(list(enumerate(shelves))):
        worth[shelf.name] = _variables(problem, f"h{c}", (1, len(shelf.price)), least)
        h, most = worth[shelf.name][0], best[shelf.name].worth[0]
        b = stocked[shelf.name] = _switches(problem, f"b{c}", shelf)
        lower, upper = shelf.box or (shelf.transitions[0], shelf.transitions[0])
        for j, price in enumerate(shelf.price):
            h[j].upBound, slack = most[j], float(most[j] - least)
            problem += h[j] <= _sparked(shelves, worth, shelf.name, j) + price + slack * (1 - b[j])
            passed_on = _dot(lower[j], h)
            if len(free := np.flatnonzero(upper[j] > lower[j])):
                level = problem.add_variable(f"level{c}_{j}")
                below = _variables(problem, f"below{c}_{j}", free.shape)
                for shortfall, other in zip(below, h[free], strict=True):
                    problem += shortfall >= level - other
                spare = max(0.0, float(1 - lower[j].sum()))
                passed_on += spare * level - _dot((upper - lower)[j, free], below)
            problem += h[j] <= passed_on + slack * b[j]
    problem += _sparked(shelves, worth, None, 0)
    bound = solve(problem, time_limit=time_limit).bound
    return _stocked(shelves, stocked), bound
