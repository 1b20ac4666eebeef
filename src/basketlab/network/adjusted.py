"""Edges that taste, trip size and chance do not explain. See docs/discovery.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from basketlab.baskets.core import Baskets, audit_table
from basketlab.errors import InputError
from basketlab.network.association import Association, associate, slopes
from basketlab.network.graph import Network
from basketlab.network.knowledge import Knowledge
from basketlab.network.order import OrderSearch, compelled, shortlist
from basketlab.network.orientation import edge_table
from basketlab.parallel import parallel_map

# An arrow is drawn if the data are e times as likely under it as under the nearest alternative.
ARROW_MARGIN = 2.0
_SCREEN = -ndtri(0.025)


def _correlation(cross: np.ndarray) -> np.ndarray:
    scale = np.sqrt(cross.diagonal())
    return cross / np.outer(scale, scale)


@dataclass(frozen=True, eq=False)
class _Proposal:
    """The order search's network, before its edges are tested."""

    association: Association
    search: OrderSearch
    inflation: np.ndarray
    rank: np.ndarray
    arrows: np.ndarray

    @classmethod
    def of(
        cls, association: Association, level: float, required: np.ndarray, allowed: np.ndarray
    ) -> Self:
        correlation, z = _correlation(association.cross), association.z
        # BIC assumes equal, normal errors. Each pair pays by how far that overstates its z².
        inflation = np.maximum(association.rows * correlation**2 / (z**2 + 1e-9), 0.5)
        inflation = np.where(abs(correlation) > 0.5, np.minimum(inflation, 30), inflation)
        candidates = shortlist(correlation, allowed & (abs(z) > min(_SCREEN, -ndtri(level / 2))))
        penalty = np.where(candidates, ndtri(level / 2) ** 2 * inflation, np.inf)
        search = OrderSearch(correlation, association.rows, np.where(required, 0, penalty))
        rank = search.best_order()
        return cls(association, search, inflation, rank, search.arrows(rank)[1])

    def loss(self, observed: np.ndarray) -> float:
        """BIC of the network and the common cause together, on the observed cross-products."""
        cross, (sources, targets) = self.association.cross, np.nonzero(self.arrows)
        equations = np.eye(len(cross))
        equations[targets, sources] = -slopes(cross, sources, targets)
        noise = ((equations @ cross) * equations).sum(axis=1)
        paths = np.linalg.inv(equations)
        implied = (paths * noise) @ paths.T + observed - cross
        sign, volume = np.linalg.slogdet(implied)
        misfit = volume + np.trace(np.linalg.solve(implied, observed)) if sign > 0 else np.inf
        return self.association.rows * misfit + self.search.penalty[self.arrows].sum()

    def stability(self, resamples: int, seed: int) -> np.ndarray:
        """The share of resamples in which each product, in this order, picks each parent."""

        def refit(draw: int) -> np.ndarray:
            correlation = _correlation(self.association.resampled((seed, draw)))
            search = OrderSearch(correlation, self.search.rows, self.search.penalty)
            return search.arrows(self.rank)[1]

        return np.mean(parallel_map(refit, range(resamples)), axis=0)


def _twins(association: Association) -> np.ndarray:
    """``[first, other]`` for products that are always bought together, or never."""
    same = np.triu(abs(_correlation(association.cross)) > 1 - 1e-5, 1)
    return same & ~same.any(axis=0)[:, None]


def _q_values(z: np.ndarray, tests: int) -> np.ndarray:
    """Benjamini and Hochberg's adjustment, with p = 1 for the pairs that were not proposed."""
    order = np.argsort(-abs(z))
    scaled = 2 * ndtr(-abs(z[order])) * tests / np.arange(1, len(z) + 1)
    return np.minimum.accumulate(scaled[::-1])[::-1].clip(max=1)[np.argsort(order)]


def _effects(association: Association, sources: np.ndarray, targets: np.ndarray) -> pd.DataFrame:
    table = association.regress(sources, targets)
    margin = ndtri(0.975) * table["se"]
    low, high = (table["effect"] - margin).clip(lower=-1), (table["effect"] + margin).clip(upper=1)
    return table.assign(low=np.minimum(low, table["effect"]), high=np.maximum(high, table["effect"]))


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
    if not 0 < fdr < 1:
        raise InputError(f"fdr must lie between 0 and 1, not {fdr}.")
    if resamples < 0:
        raise InputError(f"resamples must be 0 or more, not {resamples}.")
    covariates = [covariates] if isinstance(covariates, str) else list(covariates)
    names = sorted(set(products))
    if not names:
        raise InputError("There are no products to model. A network needs at least one.")
    plain = associate(baskets, names, covariates, promotions)
    categories = baskets.categories[names]
    required, forbidden = (knowledge or Knowledge()).matrices(names, categories)
    twins = _twins(plain) & ~(required | required.T | forbidden)
    copies = twins.any(axis=0)
    allowed = plain.pairs & ~forbidden & ~copies & ~copies[:, None] | twins

    # The search's level is what the false discovery rate allows at one edge a product.
    level = fdr * min(2 / max(len(names) - 1, 1), 1)
    shifted, cost = plain.with_common_cause()
    options = [plain, shifted] if shifted.common.any() else [plain]
    proposals = parallel_map(
        lambda option: _Proposal.of(option.with_spread(categories), level, required, allowed),
        options,
    )
    best = proposals[-1]
    if len(proposals) > 1 and proposals[0].loss(plain.cross) <= best.loss(plain.cross) + cost:
        best = proposals[0]
    association = best.association

    # An edge must hold both on its own and given the target's other parents.
    sources, targets = np.nonzero(best.arrows)
    table = _effects(association, sources, targets)
    z = np.minimum(abs(table["z"].to_numpy()), abs(association.z[sources, targets]))
    q = _q_values(z, max(int(plain.pairs.sum()) // 2, len(z)))
    kept = (q <= fdr) | required[sources, targets]
    if not kept.all():
        sources, targets, q = sources[kept], targets[kept], q[kept]
        table = _effects(association, sources, targets)

    clear = best.search.margins(best.rank) > ARROW_MARGIN * best.inflation
    directed = compelled(best.arrows, required, forbidden) & clear & ~twins | required | forbidden.T
    stability = best.stability(resamples, seed)[sources, targets] if resamples else np.nan
    rows = np.column_stack([sources, targets, directed[sources, targets]])
    edges = edge_table(rows.tolist(), names).join(table[["effect", "low", "high"]])
    edges = edges.assign(q=q, stability=stability, required=required[sources, targets])

    findings = list(plain.findings)
    for first, other in np.argwhere(twins):
        detail = f"{names[other]} follows {names[first]} exactly, which carries the edges of both"
        findings.append(("products tied together", 2, detail))
    settings = {
        "fdr": fdr,
        "covariates": covariates,
        "common_cause": bool(association.common.any()),
        "spread": association.spread,
        "resamples": resamples,
        "seed": seed,
    } | ({} if promotions is None else {"promotions": promotions})
    return Network(tuple(products), edges, "adjusted", settings, audit=audit_table(findings))


def adjusted_effects(
    baskets: Baskets, network: Network, *, draws: int = 0, seed: int = 0
) -> tuple[pd.DataFrame, np.ndarray]:
    """The change in the target's chance that each edge brings, adjusted as the search was.

    Returns a table with one row an edge (``source``, ``target``, ``effect``, ``se`` and a 95%
    interval, ``low`` to ``high``), and the effects in ``draws`` resamples of the customers.
    """
    settings, names = network.settings, pd.Index(sorted(network.products))
    association = associate(
        baskets, list(names), settings.get("covariates", ()), settings.get("promotions")
    )
    if settings.get("common_cause", True):
        association = association.with_common_cause()[0]
    association = association.with_spread(baskets.categories[names])
    ends = network.edges[["source", "target"]].reset_index(drop=True)
    sources, targets = (names.get_indexer(ends[end]) for end in ends)
    table = ends.join(_effects(association, sources, targets).drop(columns="z"))
    refits = parallel_map(
        lambda draw: slopes(association.resampled((seed, draw)), sources, targets), range(draws)
    )
    return table, np.reshape(refits, (draws, len(table)))
