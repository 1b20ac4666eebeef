"""Edges that taste, trip size and chance do not explain. See docs/discovery.md."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from basketlab.baskets.core import Baskets, audit_table
from basketlab.errors import InputError
from basketlab.network.association import FEWEST_FOR_A_COMMON_CAUSE, Association, associate, slopes
from basketlab.network.columns import check_shape, find_twins, twin_findings
from basketlab.network.graph import Network, positions
from basketlab.network.knowledge import Knowledge
from basketlab.network.order import OrderSearch, compelled, shortlist
from basketlab.network.orientation import edge_table
from basketlab.network.pc import check_level
from basketlab.parallel import parallel_map

# The effects along each of some tables of edges: in the baskets, or in a resample with this seed.
Refit = Callable[[Sequence[pd.DataFrame], Sequence[int] | None], np.ndarray]

COLUMNS = ["source", "target", "directed", "effect", "low", "high", "q", "stability", "required"]
# An arrow needs the data to be e times as likely under it as under the nearest alternative.
ARROW_MARGIN = 2.0
# The arrows that are drawn are turned round in at most this share of the reruns, on average.
MOST_REVERSED = 0.1
_RERUNS = 12
_HEAD_START = 10.0  # in BIC for each product: about the price of one edge
_SINGLE_PRECISION = 1e-5  # the rounding error of the cross-products
_SCREEN = -ndtri(0.025)


def _correlation(cross: np.ndarray) -> np.ndarray:
    scale = np.sqrt(cross.diagonal())
    return cross / np.outer(scale, scale)


def _inflation(association: Association) -> np.ndarray:
    """How far least squares, which assumes equal and normal errors, overstates each pair's z²."""
    naive = association.rows * _correlation(association.cross) ** 2
    return np.maximum(naive / (association.z**2 + 1e-9), 0.5)


def _search(
    association: Association, fdr: float, required: np.ndarray, allowed: np.ndarray
) -> OrderSearch:
    """An order search whose bar is what the false discovery rate sets at one edge a product."""
    bar = -ndtri(fdr / max(len(allowed) - 1, 2))
    correlation = _correlation(association.cross)
    candidates = shortlist(correlation, allowed & (abs(association.z) > min(_SCREEN, bar)))
    penalty = np.where(candidates, bar**2 * _inflation(association), np.inf)
    return OrderSearch(correlation, association.rows, np.where(required, 0, penalty))


def _bic(search: OrderSearch, rank: np.ndarray, net: np.ndarray, observed: np.ndarray) -> float:
    """BIC of an order's network for ``net``, plus the common cause that makes up ``observed``."""
    arrows = search.arrows(rank)[1]
    sources, targets = np.nonzero(arrows)
    equations = np.eye(len(net))
    equations[targets, sources] = -slopes(net, sources, targets)
    noise, paths = ((equations @ net) * equations).sum(axis=1), np.linalg.inv(equations)
    # Without the ridge, the rounding error between two identical products would decide.
    observed = observed * (1 + 1e-3 * np.eye(len(net)))
    implied = (paths * noise) @ paths.T + observed - net
    sign, volume = np.linalg.slogdet(implied)
    misfit = volume + np.trace(np.linalg.solve(implied, observed)) if sign > 0 else np.inf
    return search.rows * misfit + search.penalty[arrows].sum()


def _settle_common_cause(
    plain: Association, search_in: Callable[[Association], OrderSearch]
) -> tuple[Association, np.ndarray]:
    """Keep the common cause unless edges alone explain the baskets better.

    A dense network also lifts every pair. But where the products are one part of a larger shop,
    an unseen part of trip size is the rule, and edges must win by a head start.
    """
    shifted, cost = plain.with_common_cause()
    if plain.unmodelled > 0.25 and plain.varies.sum() >= 10:
        cost -= _HEAD_START * plain.varies.sum()
    with_it, without = search_in(shifted), search_in(plain)
    rank = with_it.climb()
    other = without.climb(rank)
    cost += _bic(with_it, rank, shifted.cross, plain.cross)
    better = cost < _bic(without, other, plain.cross, plain.cross)
    return (shifted, rank) if better else (plain, other)


def _stability(
    association: Association, search: OrderSearch, rank: np.ndarray, seeds: list[tuple[int, int]]
) -> np.ndarray:
    """The share of resamples in which each product, in this order, picks each parent."""

    def refit(seed: tuple[int, int]) -> np.ndarray:
        correlation = _correlation(association.resampled(seed))
        return replace(search, correlation=correlation).arrows(rank)[1]

    return np.mean(parallel_map(refit, seeds) or [np.full(search.penalty.shape, np.nan)], axis=0)


def _firm_arrows(
    association: Association,
    search: OrderSearch,
    proposed: np.ndarray,
    pattern: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """The proposed arrows, without those that whole searches on resamples most often reverse.

    Where a shared plan ties several products together, many orders fit about equally well. One
    search then ends on arrows that look certain, and that other customers would not give again.
    """

    def rerun(seed: int) -> np.ndarray:
        again = replace(search, correlation=_correlation(association.resampled((seed, _RERUNS))))
        return pattern(again.arrows(again.climb(seed=seed))[1]).T

    if not proposed.any():
        return proposed
    reversed_in = np.sum(parallel_map(rerun, range(_RERUNS), local=True), axis=0)
    firm = proposed.copy()
    while firm.any() and reversed_in[firm].mean() > MOST_REVERSED * _RERUNS:
        firm &= reversed_in < reversed_in[firm].max()
    return firm


def _only_buyers(baskets: Baskets, products: Sequence[str]) -> bool:
    """Whether many baskets are on record only because they hold one of these products."""
    return bool(baskets.sizes.min() > 0 and np.mean(baskets.sizes_without(products) == 0) > 1 / 3)


def _q_values(z: np.ndarray, tests: int) -> np.ndarray:
    """Benjamini and Hochberg's adjustment, with p = 1 for the pairs that were not proposed."""
    order = np.argsort(-abs(z))
    scaled = 2 * ndtr(-abs(z[order])) * tests / np.arange(1, len(z) + 1)
    return np.minimum.accumulate(scaled[::-1])[::-1].clip(max=1)[np.argsort(order)]


def _effects(association: Association, sources: np.ndarray, targets: np.ndarray) -> pd.DataFrame:
    table = association.regress(sources, targets)
    margin = ndtri(0.975) * table["se"]
    low, high = (table["effect"] - margin).clip(lower=-1), (table["effect"] + margin).clip(upper=1)
    return table.assign(
        low=np.minimum(low, table["effect"]), high=np.maximum(high, table["effect"])
    )


def discover_adjusted(
    baskets: Baskets,
    products: Sequence[str],
    *,
    seed: int = 0,
    fdr: float = 0.05,
    covariates: Sequence[str] = (),
    promotions: pd.DataFrame | None = None,
    knowledge: Knowledge | None = None,
    resamples: int = 50,
) -> Network:
    """Find the edges that remain once taste, trip size and covariates are accounted for.

    Args:
        seed: of the resamples. The edges, their effects and their q-values do not depend on it.
        fdr: the share of false edges to tolerate.
        covariates: columns of ``baskets.trips``, such as ``store`` and ``week``.
        promotions: one row a promoted ``product``, with the trip columns that say where and when.
        resamples: of the customers, for ``stability``. With 0 that column is empty.
    """
    check_level("fdr", fdr)
    if resamples < 0:
        raise InputError(f"resamples must be 0 or more, not {resamples}.")
    covariates = [covariates] if isinstance(covariates, str) else list(covariates)
    names = sorted(set(products))
    check_shape(len(baskets), len(names))
    categories = baskets.categories.reindex(names)
    required, forbidden = (knowledge or Knowledge()).matrices(names, categories)

    plain = associate(baskets, names, covariates, promotions)
    tied = find_twins(_correlation(plain.cross), _SINGLE_PRECISION)
    known = required | required.T | forbidden
    tied = {other: first for other, first in tied.items() if not known[first, other]}
    twins = np.zeros_like(known)
    twins[list(tied.values()), list(tied)] = True
    copies = twins.any(axis=0)
    allowed = plain.pairs & ~forbidden & ~copies & ~copies[:, None] | twins
    if plain.varies.sum() < FEWEST_FOR_A_COMMON_CAUSE and _only_buyers(baskets, names):
        allowed &= plain.z > 0
        reason = "no basket is empty, so among so few products any two look like substitutes"
        plain.findings.append(("substitutes not sought", int(plain.varies.sum()), reason))
    search_in = partial(_search, fdr=fdr, required=required, allowed=allowed)
    association, rank = _settle_common_cause(plain, search_in)
    association = association.with_spread(categories)
    search = search_in(association)
    rank = search.best_order(rank)
    arrows = search.arrows(rank)[1]

    # An edge must hold both on its own and given the target's other parents.
    sources, targets = np.nonzero(arrows)
    table = _effects(association, sources, targets)
    z = np.minimum(abs(table["z"].to_numpy()), abs(association.z[sources, targets]))
    q = _q_values(z, max(int(plain.pairs.sum()) // 2, len(z)))
    kept = (q <= fdr) | (required | twins)[sources, targets]
    if not kept.all():
        sources, targets, q = sources[kept], targets[kept], q[kept]
        table = _effects(association, sources, targets)

    pattern = partial(compelled, required=required, forbidden=forbidden)
    clear = search.margins(rank) > ARROW_MARGIN * _inflation(association)
    proposed = np.zeros_like(arrows)
    proposed[sources, targets] = (pattern(arrows) & clear & ~twins)[sources, targets]
    told = required | forbidden.T
    directed = _firm_arrows(association, search, proposed & ~told, pattern) | told
    stability = _stability(association, search, rank, [(seed, k) for k in range(resamples)])
    rows = np.column_stack([sources, targets, directed[sources, targets]]).tolist()
    edges = edge_table(rows, names, stability=stability, required=required)
    edges = edges.join(table).assign(q=q)[COLUMNS]

    findings = association.findings + twin_findings(tied, names)
    settings = {
        "fdr": fdr,
        "covariates": covariates,
        "common_cause": bool(association.common.any()),
        "spread": association.spread,
        "resamples": resamples,
        "seed": seed,
    } | ({} if promotions is None else {"promotions": promotions})
    return Network(tuple(products), edges, "adjusted", settings, audit=audit_table(findings))


def adjusted_effects(baskets: Baskets, network: Network) -> tuple[pd.DataFrame, Refit]:
    """The change in the target's chance that each edge brings, adjusted as the search was.

    The table has one row an edge: ``effect``, ``se`` and a 95% interval, ``low`` to ``high``.
    """
    settings, names = network.settings, pd.Index(sorted(network.products))
    check_shape(len(baskets), len(names))
    association = associate(
        baskets, list(names), settings.get("covariates", ()), settings.get("promotions")
    )
    if settings.get("common_cause", True):
        association = association.with_common_cause()[0]
    association = association.with_spread(baskets.categories[names])

    def refit(tables: Sequence[pd.DataFrame], seed: Sequence[int] | None) -> np.ndarray:
        cross = association.cross if seed is None else association.resampled(seed)
        return np.array([slopes(cross, *positions(names, edges)) for edges in tables])

    return _effects(association, *positions(names, network.edges)).drop(columns="z"), refit
