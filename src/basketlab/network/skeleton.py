"""PC-stable's first phase with Fisher's z: which pairs does no set of neighbours separate?"""

from functools import partial
from itertools import count

import numpy as np
from scipy.special import ndtr, ndtri

from basketlab.network.separators import OPEN, OUT_OF_WORK, SEPARATED, search_pairs
from basketlab.parallel import parallel_map

# Work is the steps of the search times the neighbours at each. This is about a minute on one core.
DEFAULT_BUDGET = 10**10
# A depth is spread over the cores once the depth before it took this much work.
_WORK_WORTH_SHARING = 5 * 10**6
_SHARES = 16


class Skeleton:
    """The edges that remain, and why the others went.

    Attributes:
        adjacent: the edges, as a symmetric boolean matrix.
        p_values: for a removed edge, the p-value of its separating set; otherwise NaN.
        unfinished: pairs whose search the budget cut short.
    """

    def __init__(self, adjacent: np.ndarray) -> None:
        self.adjacent = adjacent
        self.p_values = np.full(adjacent.shape, np.nan)
        self.unfinished = np.zeros(adjacent.shape, bool)
        self._batches: list[np.ndarray] = []
        self._batch, self._row = np.full((2, *adjacent.shape), -1, np.int32)

    def separator(self, i: int, j: int) -> list[int] | None:
        """The set that separated a pair, or None if no test removed their edge."""
        batch = self._batch[i, j]
        return None if batch < 0 else self._batches[batch][self._row[i, j]].tolist()

    def remove(self, pairs: np.ndarray, separators: np.ndarray, p_values: np.ndarray) -> None:
        """Remove edges. A pair that is listed twice keeps the set with the larger p-value."""
        i, j = pairs.T
        np.fmax.at(self.p_values, (i, j), p_values)
        np.fmax.at(self.p_values, (j, i), p_values)
        best = np.flatnonzero(p_values == self.p_values[i, j])
        for ends in (i[best], j[best]), (j[best], i[best]):
            self.adjacent[ends], self._batch[ends], self._row[ends] = (
                False,
                len(self._batches),
                best,
            )
        self._batches.append(separators)


def fisher_p(correlation: np.ndarray, rows: float, given: int) -> np.ndarray:
    """The two-sided p-value of a partial correlation given that many variables."""
    z = np.arctanh(np.minimum(np.abs(correlation), 1 - 1e-15)) * np.sqrt(rows - given - 3)
    return 2 * ndtr(-z)


def _search_depth(
    search: partial, pairs: np.ndarray, depth: int, budget: int, share: bool
) -> tuple[np.ndarray, np.ndarray, int]:
    """Search the pairs within the budget: equal parts first, and then what the easy ones left."""
    correlations, outcomes = np.empty(len(pairs)), np.empty((len(pairs), 2 + depth), np.int64)
    waiting, allowed, spent = np.arange(len(pairs)), -1, 0
    while len(waiting) and (part := max(budget - spent, 0) // len(waiting)) > 2 * allowed:
        allowed, run = part, partial(search, size=depth, work_allowed=part)
        shares = np.array_split(pairs[waiting], _SHARES) if share else []
        results = parallel_map(run, shares, local=True) if share else [run(pairs[waiting])]
        correlations[waiting], found = map(np.concatenate, zip(*results, strict=True))
        outcomes[waiting] = found
        spent += int(found[:, 1].sum())
        waiting = waiting[found[:, 0] == OUT_OF_WORK]
    return correlations, outcomes, spent


def find_skeleton(
    correlation: np.ndarray,
    rows: float,
    alpha: float = 0.05,
    max_depth: int | None = None,
    *,
    adjacent: np.ndarray | None = None,
    required: np.ndarray | None = None,
    budget: int = DEFAULT_BUDGET,
    bounds: bool = True,
) -> Skeleton:
    """PC-stable's skeleton from a correlation matrix of ``rows`` observations.

    Args:
        adjacent: the edges to start from; by default all of them.
        required: edges that are never tested.
        budget: the most work to do. It is counted, not timed, so that results repeat.
        bounds: False enumerates every subset, which gives the same edges slowly.
    """
    nodes = len(correlation)
    correlation = np.ascontiguousarray(correlation, dtype=np.float64)
    freedom = np.maximum(rows - np.arange(nodes) - 3, 1e-9)
    limits = np.tanh(-ndtri(alpha / 2) / np.sqrt(freedom))
    skeleton = Skeleton(~np.eye(nodes, dtype=bool) & (True if adjacent is None else adjacent))
    undecided = skeleton.adjacent & (True if required is None else ~(required | required.T))
    gone = np.triu(undecided & (np.abs(correlation) < limits[0]))
    pairs = np.argwhere(gone)
    skeleton.remove(pairs, pairs[:, :0], fisher_p(correlation[gone], rows, 0))

    spent = 0
    for depth in count(1):
        undecided = undecided & skeleton.adjacent & (skeleton.adjacent.sum(axis=1) > depth)[:, None]
        pairs = np.ascontiguousarray(np.argwhere(undecided))
        if not len(pairs) or (max_depth is not None and depth > max_depth):
            break
        search = partial(search_pairs, correlation, skeleton.adjacent, limits=limits, bounds=bounds)
        found, outcomes, spent = _search_depth(
            search, pairs, depth, budget, spent > _WORK_WORTH_SHARING
        )
        budget -= spent
        state = outcomes[:, 0]
        # A pair that is proven for every size of set is never searched again.
        undecided[tuple(pairs.T)] = state == OPEN
        for i, j in pairs[state == OUT_OF_WORK]:
            skeleton.unfinished[i, j] = skeleton.unfinished[j, i] = True
        cut = state == SEPARATED
        skeleton.remove(pairs[cut], outcomes[cut, 2:], fisher_p(found[cut], rows, depth))
    return skeleton
