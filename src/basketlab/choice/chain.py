"""One Markov chain on many offer sets: its likelihood, and two ways to maximise it.

A chain is one square matrix of ``rows``. Outcome 0 is no purchase, which nobody leaves, so row 0
is free to hold the arrivals λ. Row i holds the transitions out of product i.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

# Every row keeps this much of a fixed row, so that no loop closes and no choice is impossible.
LEAK = 1e-8
# A climb has converged when this many steps together gain less than the tolerance.
PATIENCE = 5
MEMORY = 20

_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


class Objective(NamedTuple):
    """The log-likelihood of ``counts`` under ``offers``, plus a ``prior`` of pseudo-counts."""

    offers: np.ndarray
    counts: np.ndarray
    prior: np.ndarray
    leak: np.ndarray


# The best rows, the objective at each step, and whether it converged.
Climb = tuple[np.ndarray, np.ndarray, bool]


@_compiled
def sweep(
    rows: np.ndarray, offers: np.ndarray, counts: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The log-likelihood, its gradient in ``rows``, and the chance of each outcome of each offer.

    ``rows * gradient`` is the E-step: the expected arrivals and transitions. I − P on the missing
    products is factorised one product at a time, so sorted offers share most of that work.
    """
    size = len(rows)
    total, gradient, chances = 0.0, np.zeros((size, size)), np.empty(offers.shape)
    lower, upper = np.zeros((size, size)), np.zeros((size, size))  # upper is held transposed
    missing = np.zeros(size, np.uint64)
    inverse, forward = np.zeros(size), np.zeros(size)
    visits, onward, worth = np.zeros(size), np.zeros(size), np.zeros(size)
    known = 0
    for group in range(len(offers)):
        # Factorise, from the first missing product that the last offer did not share.
        depth = 0
        for product in range(1, size):
            if offers[group, product]:
                continue
            if depth >= known or missing[depth] != product:
                missing[depth], known = product, depth + 1
                pivot, arriving = 1.0 - rows[product, product], rows[0, product]
                for a in range(depth):
                    across, down = -rows[product, missing[a]], -rows[missing[a], product]
                    for b in range(a):
                        across -= lower[depth, b] * upper[a, b]
                        down -= lower[a, b] * upper[depth, b]
                    across *= inverse[a]
                    lower[depth, a], upper[depth, a] = across, down
                    pivot -= across * down
                    arriving -= down * forward[a]
                inverse[depth] = 1.0 / pivot
                forward[depth] = arriving * inverse[depth]
            depth += 1

        # Solve Aᵀ v = λ for the visits, which on offer are the chances of a sale.
        for j in range(size):
            worth[j] = rows[0, j]
        for a in range(depth):
            visits[a] = forward[a]
        for a in range(depth - 1, -1, -1):
            visit, i = visits[a], missing[a]
            for b in range(a):
                visits[b] -= lower[a, b] * visit
            for j in range(size):
                worth[j] += visit * rows[i, j]
        for j in range(size):
            chance, count = worth[j], counts[group, j]
            chances[group, j] = chance * offers[group, j]
            worth[j] = 0.0
            if count > 0:
                total += count * np.log(chance)
                worth[j] = count / chance

        # Solve A u = counts / v, for how well a customer at each product explains the choices.
        for a in range(depth):
            ahead, i = 0.0, missing[a]
            for j in range(size):
                ahead += rows[i, j] * worth[j]
            for b in range(a):
                ahead -= lower[a, b] * onward[b]
            onward[a] = ahead
        for a in range(depth - 1, -1, -1):
            ahead = onward[a] * inverse[a]
            worth[missing[a]] = ahead
            for b in range(a):
                onward[b] -= upper[a, b] * ahead
        for j in range(size):
            gradient[0, j] += worth[j]
        for a in range(depth):
            visit, i = visits[a], missing[a]
            for j in range(size):
                gradient[i, j] += visit * worth[j]
    return total, gradient, chances


def purchase_chances(rows: np.ndarray, offers: np.ndarray) -> np.ndarray:
    """The chance of each outcome under each offer."""
    chances = sweep(rows, offers, np.zeros(offers.shape))[2]
    chances[~offers[:, 1:].any(axis=1)] = np.eye(len(rows))[0]
    return chances


@_compiled
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@_compiled
def _add(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@_compiled
def _evaluate(
    roots: np.ndarray, aim: Objective
) -> tuple[np.ndarray, float, np.ndarray, np.ndarray]:
    """The rows z² / Σz², their objective, its slope in z, and the size of an EM step."""
    size, prior = len(aim.prior), aim.prior
    rows = np.empty((size, size))
    for i in range(size):
        row = roots[i * size : (i + 1) * size]
        scale = (1 - LEAK) / _dot(row, row)
        for j in range(size):
            rows[i, j] = row[j] ** 2 * scale + aim.leak[i, j]
    total, gradient, _ = sweep(rows, aim.offers, aim.counts)
    slope, reach = np.empty(size * size), np.empty(size * size)
    for i in range(size):
        row = roots[i * size : (i + 1) * size]
        norm, visits = _dot(row, row), 0.0
        for j in range(size):
            if prior[i, j] > 0:
                total += prior[i, j] * np.log(rows[i, j])
                gradient[i, j] += prior[i, j] / rows[i, j]
            visits += gradient[i, j] * row[j] ** 2 / norm
        for j in range(size):
            slope[i * size + j] = 2 * row[j] / norm * (gradient[i, j] - visits)
            reach[i * size + j] = norm / (4 * visits + 1)
    return rows, total, slope, reach


@_compiled
def accelerated_em(start: np.ndarray, aim: Objective, tolerance: float, max_steps: int) -> Climb:
    """L-BFGS with EM's step as its first guess. SciPy's costs more per step than a small sweep."""
    roots, history = np.sqrt(start).ravel(), np.empty(max_steps + 1)
    moves, bends = np.zeros((MEMORY, len(roots))), np.zeros((MEMORY, len(roots)))
    curves, shares = np.zeros(MEMORY), np.zeros(MEMORY)
    rows, value, slope, reach = _evaluate(roots, aim)
    history[0], stored, stretch = value, 0, 1.0
    for step in range(1, len(history)):
        direction, oldest = slope.copy(), max(0, stored - MEMORY)
        for past in range(stored - 1, oldest - 1, -1):
            k = past % MEMORY
            shares[k] = _dot(moves[k], direction) / curves[k]
            _add(direction, -shares[k], bends[k])
        for i in range(len(roots)):
            direction[i] *= stretch * reach[i]
        for past in range(oldest, stored):
            k = past % MEMORY
            _add(direction, shares[k] - _dot(bends[k], direction) / curves[k], moves[k])

        length, promise = 1.0, _dot(direction, slope)
        while True:
            trial = roots.copy()
            _add(trial, length, direction)
            new_rows, reached, new_slope, reach = _evaluate(trial, aim)
            if reached >= value + 1e-4 * length * promise:
                break
            length *= 0.3
            if length < 1e-9:  # only rounding error is left to gain
                return rows, history[:step].copy(), True

        _add(slope, -1.0, new_slope)
        curve, spread = length * _dot(direction, slope), 0.0
        if curve > 1e-12:
            k = stored % MEMORY
            for i in range(len(roots)):
                moves[k, i], bends[k, i] = length * direction[i], slope[i]
                spread += slope[i] ** 2 * reach[i]
            curves[k], stretch, stored = curve, curve / spread, stored + 1
        else:
            stored, stretch = 0, 2 * stretch * length
        roots, rows, slope, value = trial, new_rows, new_slope, reached
        history[step] = value
        if step >= PATIENCE and value - history[step - PATIENCE] < tolerance:
            return rows, history[: step + 1].copy(), True
    return rows, history, False


def plain_em(start: np.ndarray, aim: Objective, tolerance: float, max_steps: int) -> Climb:
    """The paper's own steps."""
    free, history = start.copy(), []
    while True:
        rows = (1 - LEAK) * free + aim.leak
        total, gradient, _ = sweep(rows, aim.offers, aim.counts)
        possible = np.where(aim.prior > 0, rows, 1.0)
        history.append(total + np.sum(aim.prior * np.log(possible)))
        done = len(history) > PATIENCE and history[-1] - history[-1 - PATIENCE] < tolerance
        if done or len(history) > max_steps:
            return rows, np.array(history), done
        expected = free * (gradient + aim.prior / possible)
        visits = expected.sum(axis=1, keepdims=True)
        np.divide(expected, visits, out=free, where=visits > 0)


def leak(start: np.ndarray) -> np.ndarray:
    """Mostly to no purchase, and never where ``start`` has a zero, which a climb keeps."""
    weights = (start > 0).astype(float)
    weights[:, 0] *= 10 * len(start)
    return LEAK * (weights / weights.sum(axis=1, keepdims=True))
