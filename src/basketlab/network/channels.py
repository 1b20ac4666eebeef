"""Is one channel's network sparser than another's? A test that sample sizes cannot sway."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import comb

import numpy as np
import pandas as pd

from basketlab.baskets.core import DEFAULT_TOP, Baskets
from basketlab.baskets.sample import controls
from basketlab.errors import InputError, unknown
from basketlab.network.columns import Screened, check_shape, scatter
from basketlab.network.pc import check_level
from basketlab.network.skeleton import find_skeleton
from basketlab.parallel import parallel_map

# The test is valid for any statistic, so a shallow search serves.
_DEPTH = 2
_PERMUTATIONS_A_JOB = 25


@dataclass(frozen=True, eq=False)
class ChannelComparison:
    """The result of ``compare_channels``.

    Attributes:
        edges: by channel, the edges between products that PC finds in its matched baskets.
        baskets: the number of matched baskets in each channel.
        null: the first channel's edges less the second's, in each permutation.
        p_value: for the hypothesis that the channels do not differ.
        p_first_denser: the same, against the first being the denser only.
    """

    edges: pd.Series
    baskets: int
    null: np.ndarray
    p_value: float
    p_first_denser: float


def _matched_rows(
    customer: np.ndarray, second: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows, one from each channel, and the match of customers that each belongs to.

    A customer of both channels is matched with herself. The others are matched across channels
    by their rank in number of baskets. Each match keeps as many baskets on one side as the other.
    """
    counts = np.bincount(2 * customer + second, minlength=2 * customer.max() + 2).reshape(-1, 2)
    both = np.flatnonzero(counts.all(axis=1))
    alone = [rng.permutation(np.flatnonzero(counts[:, 1 - side] == 0)) for side in (0, 1)]
    fewer = min(map(len, alone))
    members = []
    for side, group in enumerate(alone):
        ranked = group[np.argsort(counts[group, side], kind="stable")]
        quantiles = ((np.arange(fewer) + 0.5) * len(group) / max(fewer, 1)).astype(int)
        members.append(2 * np.concatenate([both, ranked[quantiles]]) + side)
    blocks = np.column_stack(members)[rng.permutation(len(both) + fewer)]
    kept = counts.ravel()[blocks].min(axis=1)
    match = np.repeat(np.arange(len(blocks)), kept)
    within = np.arange(len(match)) - (np.cumsum(kept) - kept)[match]
    shuffled = np.argsort(2 * customer + second + rng.random(len(customer)) / 2)
    starts = np.cumsum(counts) - counts.ravel()
    return shuffled[starts[blocks[match]] + within[:, None]], match


def _densities(
    swaps: np.ndarray, values: np.ndarray, products: int, alpha: float
) -> list[list[float]]:
    """Each side's edges under each set of swaps, plus a fraction of an edge that breaks ties."""

    def density(side: np.ndarray) -> float:
        correlation = Screened.of(scatter(values[np.arange(len(side)), side])).correlation
        edges = find_skeleton(correlation, len(side), alpha, _DEPTH).adjacent[:products, :products]
        return edges.sum() / 2 + np.mean(correlation[:products, :products] ** 2) / 4

    return [[density(swap), density(1 - swap)] for swap in swaps]


def compare_channels(
    baskets: Baskets,
    products: Sequence[str] | None = None,
    *,
    column: str = "channel",
    channels: Sequence[str] | None = None,
    alpha: float = 0.05,
    permutations: int = 199,
    most_baskets: int = 5_000,
    seed: int = 0,
) -> ChannelComparison:
    """Compare two channels' numbers of edges at equal basket counts, by permuting customers.

    Args:
        products: by default the modelled ones, up to the 50 best sellers.
        channels: two values of the trips' ``column``; by default its two most frequent.
        alpha: the level of the edges' tests, over all pairs together.
        most_baskets: the most baskets to use from each channel.
    """
    check_level("alpha", alpha)
    if column not in baskets.trips:
        raise unknown("column of the trips", column, baskets.trips.columns)
    label = baskets.trips[column]
    sizes = label.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    channels = list(sizes.index[sizes > 0][:2] if channels is None else channels)
    if len(set(channels)) != 2 or not sizes.reindex(channels).gt(0).all():
        found = ", ".join(map(str, sizes.index[sizes > 0][:12]))
        raise InputError(f"A comparison needs two channels with baskets. {column!r} has: {found}.")
    products = sorted(baskets.modelled(DEFAULT_TOP) if products is None else products)

    rng = np.random.default_rng(seed)
    inside = np.flatnonzero(label.isin(channels))
    customer, _ = pd.factorize(baskets.customer_codes()[inside], sort=True)
    rows, match = _matched_rows(customer, label.isin(channels[1:]).to_numpy()[inside], rng)
    rows, match = inside[rows[:most_baskets]], match[:most_baskets]
    matched = baskets.take(rows.ravel())
    values = np.hstack([matched.wide(products), controls(matched, products)])
    check_shape(len(rows), values.shape[1])

    swaps = rng.integers(2, size=(permutations + 1, match[-1] + 1), dtype=np.int8)[:, match]
    swaps[0] = 0
    values = values.reshape(len(rows), 2, -1)
    # Chance edges would swamp the count, so the level is shared among the pairs.
    level = alpha / max(comb(len(products), 2), 1)
    run = partial(_densities, values=values, products=len(products), alpha=level)
    jobs = np.array_split(swaps, max(len(swaps) // _PERMUTATIONS_A_JOB, 1))
    densities = np.concatenate(parallel_map(run, jobs, label="Permutations"))
    edges, lead = densities.astype(int), densities[:, 0] - densities[:, 1]
    return ChannelComparison(
        edges=pd.Series(edges[0], pd.Index(channels, name=column), name="edges"),
        baskets=len(rows),
        null=edges[1:, 0] - edges[1:, 1],
        p_value=float(np.mean(np.abs(lead) >= abs(lead[0]))),
        p_first_denser=float(np.mean(lead >= lead[0])),
    )
