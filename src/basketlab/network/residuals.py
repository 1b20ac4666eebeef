"""Sums over the residuals, purchase minus baseline chance, taken a few baskets at a time."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from basketlab.baskets.baseline import LONGEST_RUN, Cells, kernel
from basketlab.parallel import parallel_map

_TASKS = 8
_BLOCKS_A_TASK = 6


class Residuals(NamedTuple):
    """The cells and every product's fitted logit, as the plain arrays that numba takes."""

    first_row: np.ndarray
    first_cell: np.ndarray
    bounds: np.ndarray  # by run: its first basket
    levels: np.ndarray
    first_item: np.ndarray  # by basket, into ``items``: the products bought
    items: np.ndarray
    owner: np.ndarray  # by run: its customer
    first_taste: np.ndarray  # by customer, into ``liked`` and ``tastes``: products and odds
    liked: np.ndarray
    tastes: np.ndarray
    factors: np.ndarray  # by level and product
    weight: np.ndarray  # by customer: restores the variance that fitting used up
    pool: int  # the customer who stands for those seen once, or -1
    pooled: float  # their share of the baskets


def fit_residuals(cells: Cells) -> Residuals:
    def fit(product: int) -> tuple[np.ndarray, ...]:
        _, _, buyers, tastes, factors = cells.fit(product)
        return buyers.astype(np.int32), tastes.astype(np.float32), factors

    fits = parallel_map(fit, range(cells.bought.shape[1]), local=True)
    buyers, tastes, factors = zip(*fits, strict=True)
    trips = np.diff(cells.first_row[cells.first_cell[cells.first_run]])
    entries = (np.concatenate(tastes), np.concatenate(buyers), np.cumsum([0, *map(len, buyers)]))
    taste = sparse.csc_array(entries, shape=(len(trips), len(buyers))).tocsr()
    shared = len(factors[0]) if cells.promoted is None else cells.levels[-1].min() + 2
    return Residuals(
        cells.first_row,
        cells.first_cell,
        cells.first_row[cells.first_cell],
        cells.levels,
        cells.bought.indptr.astype(np.int64),
        cells.bought.indices.astype(np.int32, copy=False),
        np.repeat(np.arange(len(trips)), np.diff(cells.first_run)),
        taste.indptr.astype(np.int64),
        taste.indices.astype(np.int32, copy=False),
        taste.data,
        np.ascontiguousarray(np.transpose(factors), np.float32),
        trips / np.maximum(trips - 1, 1) / max(1 - (shared - 1) / trips.sum(), 0.5),
        len(trips) - 1 if cells.pooled else -1,
        float(cells.pooled * trips[-1] / trips.sum()),
    )


@kernel
def _chances(data: Residuals, run: int) -> tuple[np.ndarray, np.ndarray]:
    """The products that a run's customer ever bought, and their chances in each of its cells."""
    first, stop = data.first_taste[data.owner[run]], data.first_taste[data.owner[run] + 1]
    liked, tastes = data.liked[first:stop], data.tastes[first:stop]
    chances = np.empty((data.first_cell[run + 1] - data.first_cell[run], len(liked)), np.float32)
    for cell in range(len(chances)):
        odds = chances[cell]
        for a in range(len(liked)):
            odds[a] = tastes[a]
        for term in range(len(data.levels)):
            factors = data.factors[data.levels[term, data.first_cell[run] + cell]]
            for a in range(len(liked)):
                odds[a] *= factors[np.uint32(liked[a])]
        for a in range(len(liked)):
            odds[a] /= np.float32(1) + odds[a]
    return liked, chances


@kernel
def _add_products(data: Residuals, runs: np.ndarray, half: np.ndarray, null: np.ndarray) -> None:
    """Add to ``half``, where half + half' = Σ r r', and to the upper triangle of ``null``."""
    place = np.empty(len(half), np.int64)
    for run in runs:
        liked, chances = _chances(data, run)
        if not len(liked):
            continue
        for a in range(len(liked)):
            place[liked[a]] = a
        left, second = np.empty(chances.shape, np.float32), np.empty(chances.shape, np.float32)
        third = np.empty(chances.shape, np.float32)
        for cell in range(len(chances)):
            first = data.first_row[data.first_cell[run] + cell]
            stop = data.first_row[data.first_cell[run] + cell + 1]
            root = np.sqrt((stop - first) * data.weight[data.owner[run]])
            for a in range(len(liked)):
                chance = chances[cell, a]
                left[cell, a] = (stop - first) * chance / 2
                second[cell, a] = root * chance * (1 - chance)
                third[cell, a] = second[cell, a] * (1 - 2 * chance)
            for row in range(first, stop):
                for one in range(data.first_item[row], data.first_item[row + 1]):
                    i = data.items[one]
                    left[cell, place[i]] -= 1
                    half[i, i] += 0.5
                    for other in range(one + 1, data.first_item[row + 1]):
                        half[i, data.items[other]] += 1
        cross, variance, skew = left.T @ chances, second.T @ second, third.T @ third
        for a in range(len(liked)):
            to_half, to_null = half[liked[a]], null[liked[a]]
            for b in range(len(liked)):
                to_half[np.uint32(liked[b])] += cross[a, b]
            for b in range(a, len(liked)):
                to_null[np.uint32(liked[b]), 0] += variance[a, b]
                to_null[np.uint32(liked[b]), 1] += skew[a, b]


def cross_products(data: Residuals) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Σ r r' in each random block of runs, and the total's variance and third moment by chance."""
    size, runs = data.factors.shape[1], np.random.default_rng(0).permutation(len(data.owner))
    blocks = np.array_split(runs, min(_TASKS * _BLOCKS_A_TASK, len(runs)))

    def add(task: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        crosses, null = np.empty((len(task), size, size), np.float32), np.zeros((size, size, 2))
        for cross, block in zip(crosses, task, strict=True):
            half = np.zeros((size, size))
            _add_products(data, np.sort(blocks[block]), half, null)
            cross[:] = half + half.T
        return crosses, null

    with threadpool_limits(1, "blas"):
        parts = parallel_map(add, np.array_split(np.arange(len(blocks)), _TASKS), local=True)
    null = reduce(np.add, (null for _, null in parts))
    variance, skew = (upper + np.triu(upper, 1).T for upper in np.moveaxis(null, 2, 0))
    return np.concatenate([crosses for crosses, _ in parts]), variance, skew


@kernel
def _fill(
    data: Residuals, first: int, stop: int, slot: np.ndarray, means: np.ndarray, errors: np.ndarray
) -> None:
    """The chances and residuals of some runs, products by baskets, for products with a slot."""
    top = data.bounds[first]
    means[:], errors[:] = 0, 0
    for run in range(first, stop):
        liked, chances = _chances(data, run)
        rows, start = data.first_row[data.first_cell[run] :], data.bounds[run] - top
        cell_of = np.empty(data.bounds[run + 1] - data.bounds[run], np.uint32)
        for cell in range(len(chances)):
            for t in range(rows[cell], rows[cell + 1]):
                cell_of[t - rows[0]] = cell
        for a in range(len(liked)):
            if slot[liked[a]] >= 0:
                mean, error = means[slot[liked[a]], start:], errors[slot[liked[a]], start:]
                for t in range(len(cell_of)):
                    mean[t] = chances[cell_of[t], a]
                    error[t] = -mean[t]
        for t in range(start, start + len(cell_of)):
            for item in range(data.first_item[top + t], data.first_item[top + t + 1]):
                if slot[data.items[item]] >= 0:
                    errors[slot[data.items[item]], t] += 1


@kernel
def _combine(errors: np.ndarray, rows: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    out[:] = 0
    for k in range(len(rows)):
        error, weight = errors[rows[k]], weights[k]
        for t in range(len(out)):
            out[t] += weight * error[t]


@kernel
def _edge_sums(
    data: Residuals,
    chunks: np.ndarray,
    slot: np.ndarray,
    targets: np.ndarray,
    effects: np.ndarray,
    starts: np.ndarray,
    parents: np.ndarray,
    slopes: np.ndarray,
    contrasts: np.ndarray,
    slots: int,
    sums: np.ndarray,
) -> None:
    zero, one = np.float32(0), np.float32(1)
    for chunk in range(len(chunks)):
        first, stop = chunks[chunk, 0], chunks[chunk, 1]
        bounds, top = data.bounds[first:], data.bounds[first]
        count = data.bounds[stop] - top
        means, errors = np.empty((slots, count), np.float32), np.empty((slots, count), np.float32)
        _fill(data, first, stop, slot, means, errors)
        fitted, own = np.empty(count, np.float32), np.empty(count, np.float32)
        scores, nulls = np.empty(count, np.float32), np.empty(count, np.float32)
        weights = np.empty(count, np.float32)
        for run in range(stop - first):
            for t in range(bounds[run] - top, bounds[run + 1] - top):
                weights[t] = data.weight[data.owner[first + run]]
        for edge in range(len(targets)):
            a, b = starts[edge], starts[edge + 1]
            if edge == 0 or targets[edge] != targets[edge - 1]:
                _combine(errors, parents[a:b], slopes[a:b], fitted)
            _combine(errors, parents[a:b], contrasts[a:b], own)
            mean, error, effect = means[targets[edge]], errors[targets[edge]], effects[edge]
            squares = variance = skew = zero
            for t in range(count):
                without = min(max(mean[t] + fitted[t] - effect * own[t], zero), one)
                scores[t] = own[t] * (error[t] - fitted[t])
                nulls[t] = weights[t] * own[t] * own[t] * without * (one - without)
                squares += weights[t] * scores[t] * scores[t]
                variance += nulls[t]
                skew += nulls[t] * own[t] * (one - without - without)
            total = sums[edge]
            total[0] += squares
            total[1] += variance
            total[2] += skew
            if data.owner[first] == data.pool:
                total[3] += squares
                continue
            for run in range(stop - first):
                score = null = zero
                for t in range(np.uint32(bounds[run] - top), np.uint32(bounds[run + 1] - top)):
                    score += scores[t]
                    null += nulls[t]
                total[3] += score * score
                total[4] += score * null
                total[5] += null * null


def edge_sums(
    data: Residuals,
    targets: np.ndarray,
    effects: np.ndarray,
    contrasts: sparse.csr_array,
    slopes: np.ndarray,
) -> np.ndarray:
    """For each edge, sums of its score u·e: u is the source's residual given the target's other
    parents, and e the target's given them all.

    The rows are: the scores' squares by basket; their variance and third moment if the edge had no
    effect; and, with S and N a customer's score and that variance, Σ S², Σ S N and Σ N².
    """
    used = np.union1d(targets, contrasts.indices)
    slot = np.full(data.factors.shape[1], -1)
    slot[used] = np.arange(len(used))
    # A chunk is a few whole runs, of customers or of the pool but not of both.
    kind = data.bounds[:-1] // LONGEST_RUN + (data.owner == data.pool)
    cuts = np.flatnonzero(np.diff(kind, prepend=-1, append=-1))
    chunks = np.column_stack([cuts[:-1], cuts[1:]])
    effects, slopes, weights = (v.astype(np.float32) for v in (effects, slopes, contrasts.data))
    starts, parents = contrasts.indptr.astype(np.int64), slot[contrasts.indices]
    edges = (slot, slot[targets], effects, starts, parents, slopes, weights, len(used))

    def add(task: np.ndarray) -> np.ndarray:
        _edge_sums(data, task, *edges, sums := np.zeros((len(targets), 6)))
        return sums

    return np.sum(parallel_map(add, np.array_split(chunks, _TASKS), local=True), axis=0).T
