"""The inner loop of PC: among a node's neighbours, the set that best separates it from another.

The search is a branch and bound over subsets. Each candidate is taken in, and then left out.
Taking it in adds a row to a Cholesky factor of the covariance, which all subsets with that prefix
share. Leaving it out is the same step on the inverse. Two bounds skip subtrees that hold no
separating set, so the answer is that of plain enumeration; docs/search.md derives them.

In a neighbourhood's matrices the node has position 0 and its partner has position ``other``.
"""

import numpy as np
from numba import njit

OPEN, PROVEN, SEPARATED, OUT_OF_WORK = range(4)
# A variance below this means that a column is a linear function of the conditioning set.
_NO_VARIANCE = 1e-10
# The bound needs an accurate inverse, and must clear the threshold by more than rounding error.
_LARGEST_INVERSE = 1e6
_MARGIN = 1e-8
# Once an edge is known to go, the search for its best separator gets this many more steps.
_STEPS_TO_IMPROVE = 400
# The layers of a factor: its Cholesky rows, the pair's two rows of the matrix, and its diagonal.
_CHOLESKY, _FIRST, _SECOND, _DIAGONAL = range(4)

_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
_inlined = njit(inline="always")


@_inlined
def _start(factor: np.ndarray, matrix: np.ndarray, other: int) -> None:
    for k in range(len(matrix)):
        factor[0, _FIRST, k] = matrix[0, k]
        factor[0, _SECOND, k] = matrix[other, k]
        factor[0, _DIAGONAL, k] = matrix[k, k]


@_inlined
def _eliminate(factor: np.ndarray, matrix: np.ndarray, done: int, pivot: int) -> None:
    """Add the pivot's Cholesky row to the ``done`` rows before it, and update the other layers."""
    width = len(matrix)
    for k in range(width):
        factor[done, _CHOLESKY, k] = matrix[pivot, k]
    for row in range(done):
        weight = factor[row, _CHOLESKY, pivot]
        for k in range(width):
            factor[done, _CHOLESKY, k] -= weight * factor[row, _CHOLESKY, k]
    scale = 1 / np.sqrt(factor[done, _DIAGONAL, pivot])
    first, second = factor[done, _FIRST, pivot] * scale, factor[done, _SECOND, pivot] * scale
    for k in range(width):
        entry = factor[done, _CHOLESKY, k] * scale
        factor[done, _CHOLESKY, k] = entry
        factor[done + 1, _FIRST, k] = factor[done, _FIRST, k] - first * entry
        factor[done + 1, _SECOND, k] = factor[done, _SECOND, k] - second * entry
        factor[done + 1, _DIAGONAL, k] = factor[done, _DIAGONAL, k] - entry * entry


@_inlined
def _pair(factor: np.ndarray, done: int, other: int) -> tuple[float, float, float]:
    """The two variances and the covariance of the pair."""
    return factor[done, _FIRST, 0], factor[done, _SECOND, other], factor[done, _FIRST, other]


@_inlined
def _no_subset_separates(
    given_prefix: tuple[float, float, float], given_all: tuple[float, float, float], limit: float
) -> bool:
    """Whether every covariance between the two given has a correlation above the limit."""
    (m_ii, m_jj, m_ij), (w_ii, w_jj, w_ij) = given_prefix, given_all
    sign, balance = np.sign(m_ij), np.sqrt(m_jj / m_ii)
    top = sign * m_ij - limit * (balance * m_ii + m_jj / balance) / 2
    bottom = sign * w_ij - limit * (balance * w_ii + w_jj / balance) / 2
    room = max((m_ii - w_ii) * (m_jj - w_jj) - (m_ij - w_ij) ** 2, 0.0)
    return top + bottom - np.sqrt((top - bottom) ** 2 + (1 - limit * limit) * room) > _MARGIN


@_compiled
def _invert(matrix: np.ndarray, inverse: np.ndarray, weights: np.ndarray) -> bool:
    """Fill in the inverse and a diagonal that dominates it. False if it is nearly singular."""
    width = len(matrix)
    for row in range(width):
        for k in range(width):
            inverse[row, k] = matrix[row, k]
    for pivot in range(width):
        if inverse[pivot, pivot] * _LARGEST_INVERSE < 1:
            return False
        scale, inverse[pivot, pivot] = 1 / inverse[pivot, pivot], 1.0
        for k in range(width):
            weights[k] = inverse[pivot, k] * scale
        for row in range(width):
            weight, inverse[row, pivot] = inverse[row, pivot], 0.0
            for k in range(width):
                inverse[row, k] -= weight * weights[k]
        for k in range(width):
            inverse[pivot, k] = weights[k]
    scaled = np.empty((width, width))
    for row in range(width):
        if inverse[row, row] > _LARGEST_INVERSE:
            return False
        for k in range(width):
            scaled[row, k] = inverse[row, k] / np.sqrt(inverse[row, row] * inverse[k, k])
    largest = np.linalg.eigvalsh(scaled)[-1]
    for k in range(width):
        weights[k] = largest * inverse[k, k]
    return True


@_compiled
def _search(
    matrices: np.ndarray,
    weights: np.ndarray,
    bounded: bool,
    other: int,
    limit: float,
    widest_limit: float,
    steps_allowed: int,
    factors: np.ndarray,
    queue: np.ndarray,
    pull: np.ndarray,
    separator: np.ndarray,
) -> tuple[int, float, int]:
    """Search the subsets of ``len(separator)`` for one pair: its state, correlation and steps.

    Level ``s`` of the stack has taken ``s`` candidates. ``queue[s, at:]`` holds its undecided
    ones by falling ``pull``, a cap on the covariance that each can explain, where ``at`` is the
    number decided so far. ``queue[s, 0]`` keeps that number while deeper levels run.
    """
    matrix, inverse, taken, dropped = matrices[0], matrices[1], factors[0], factors[1]
    width, size = len(matrix), len(separator)
    _start(taken, matrix, other)
    _start(dropped, inverse, other)
    for k in range(2, width):
        queue[0, k] = 1 if k == other else k
    state, level, at, fresh, steps = PROVEN, 0, 2, True, 0
    while steps < steps_allowed:
        steps += 1
        given_prefix = m_ii, m_jj, m_ij = _pair(taken, level, other)
        needed = size - level
        alive = width - at >= needed and m_ii > _NO_VARIANCE and m_jj > _NO_VARIANCE
        ratio = 1.0
        if alive and bounded:
            p_ii, p_jj, p_ij = _pair(dropped, at - 2 - level, other)
            scale = 1 / (p_ii * p_jj - p_ij * p_ij)
            given_all = p_jj * scale, p_ii * scale, -p_ij * scale
            alive = not _no_subset_separates(given_prefix, given_all, widest_limit)
            ratio = np.sqrt((m_jj - given_all[1] + _MARGIN) / (m_ii - given_all[0] + _MARGIN))
        if alive and needed == 1:
            # Like the second bound, this looks at one size only: a larger set may yet separate.
            alive, state = False, OPEN if state == PROVEN else state
            for place in range(at, width):
                k = queue[level, place]
                a, b, own = (
                    taken[level, _FIRST, k],
                    taken[level, _SECOND, k],
                    taken[level, _DIAGONAL, k],
                )
                shared, first, second = m_ij * own - a * b, m_ii * own - a * a, m_jj * own - b * b
                if shared * shared < limit * limit * first * second and (
                    min(own, first / own, second / own) > _NO_VARIANCE
                ):
                    if state != SEPARATED:
                        state, steps_allowed = SEPARATED, steps + _STEPS_TO_IMPROVE
                    widest_limit = limit = abs(shared) / np.sqrt(first * second)
                    for above in range(level):
                        separator[above] = queue[above, queue[above, 0]]
                    separator[level] = k
        if alive and fresh:
            # An insertion sort, since the order is nearly that of the level above.
            sign = np.sign(m_ij)
            for place in range(at, width):
                k, slot = queue[level, place], place
                both = ratio * taken[level, _FIRST, k] + sign * taken[level, _SECOND, k]
                value = both * both * weights[k] / (4 * ratio)
                while slot > at and pull[level, slot - 1] < value:
                    pull[level, slot], queue[level, slot] = (
                        pull[level, slot - 1],
                        queue[level, slot - 1],
                    )
                    slot -= 1
                pull[level, slot], queue[level, slot] = value, k
        if alive and bounded:
            excess = abs(m_ij) - limit * np.sqrt(m_ii * m_jj)
            for place in range(at, at + needed):
                excess -= pull[level, place]
            if excess > _MARGIN:
                alive, state = False, OPEN if state == PROVEN else state
        if not alive:
            if level == 0:
                return state, limit, steps
            level -= 1
            at = queue[level, 0]
            if bounded:
                _eliminate(dropped, inverse, at - 2 - level, queue[level, at])
            at, fresh = at + 1, False
        elif taken[level, _DIAGONAL, queue[level, at]] < _NO_VARIANCE:
            at, fresh = at + 1, False  # It adds nothing to the prefix; only without the bounds.
        else:
            _eliminate(taken, matrix, level, queue[level, at])
            queue[level, 0] = at
            for place in range(at + 1, width):
                queue[level + 1, place] = queue[level, place]
            level, at, fresh = level + 1, at + 1, True
    return (SEPARATED if state == SEPARATED else OUT_OF_WORK), limit, steps


@_compiled
def search_pairs(
    correlation: np.ndarray,
    adjacent: np.ndarray,
    pairs: np.ndarray,
    size: int,
    limits: np.ndarray,
    work_allowed: int,
    bounds: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Search each (node, partner) pair among the node's neighbours; pairs are sorted by node.

    ``limits[k]`` is the largest correlation that counts as independence given k variables.
    Returns each pair's partial correlation, and a row of its state, its work and its separator.
    """
    correlations = np.empty(len(pairs))
    outcomes = np.zeros((len(pairs), 2 + size), np.int64)
    members, position = np.empty(len(adjacent), np.int64), np.empty(len(adjacent), np.int64)
    row = 0
    while row < len(pairs):
        node = members[0] = pairs[row, 0]
        width = 1
        for k in range(len(adjacent)):
            if adjacent[node, k]:
                members[width], position[k] = k, width
                width += 1
        matrices, weights = np.empty((2, width, width)), np.empty(width)
        for a in range(width):
            for b in range(width):
                matrices[0, a, b] = correlation[members[a], members[b]]
        # One pass over single candidates is cheaper than the inverse that could skip it.
        bounded = bounds and size > 1 and _invert(matrices[0], matrices[1], weights)
        if not bounded:
            weights[:] = 1.0
        factors = np.empty((2, width, 4, width))
        queue, pull = np.empty((size, width), np.int64), np.empty((size, width))
        while row < len(pairs) and pairs[row, 0] == node:
            outcomes[row, 0], correlations[row], steps = _search(
                matrices, weights, bounded, position[pairs[row, 1]], limits[size],
                limits[width - 2], work_allowed // width, factors, queue, pull, outcomes[row, 2:],
            )  # fmt: skip
            outcomes[row, 1] = steps * width
            for k in range(2, 2 + size):
                outcomes[row, k] = members[outcomes[row, k]]
            row += 1
    return correlations, outcomes
