"""How products go together once taste, trip size and covariates are accounted for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg.lapack import dpotrf
from scipy.special import ndtri, xlogy

from basketlab.baskets.baseline import make_cells
from basketlab.baskets.core import Baskets
from basketlab.network.residuals import Residuals, cross_products, edge_sums, fit_residuals

FEWEST_FOR_A_COMMON_CAUSE = 4
_LOADING_VARIANCE = 0.4**2
_WIDEST_SPREAD = 0.3
_TASTE_ALLOWANCE = 0.75
_TINY = 1e-9


def skewed_z(total: np.ndarray, variance: np.ndarray, skew: np.ndarray) -> np.ndarray:
    """The z-score of a sum with these moments, from a Poisson tail and not a normal one.

    Two rare products meet a handful of times, and the normal curve makes too much of one more.
    """
    variance = variance + _TINY
    excess = np.maximum(total * skew / variance**2, -1)
    excess = np.where(abs(excess) < 1e-4, 1e-4, excess)
    deviance = 2 * (xlogy(1 + excess, 1 + excess) - excess)
    return total / np.sqrt(variance) * np.sqrt(deviance) / abs(excess)


@dataclass(frozen=True, eq=False)
class Association:
    """The residuals' cross-products, and what chance alone would make of them.

    ``cross / variance`` is about a pair's log odds ratio, with a variance of ``1 / variance``.

    Attributes:
        blocks: the cross-products in each block of customers, for resampling.
        variance: each cross-product's variance if the two were independent, and ``skew`` its
            third moment.
        varies: the products whose purchases the baseline leaves in some doubt.
        unmodelled: the share of all purchases that are of other products.
        common: the log odds ratio that each pair owes to a cause shared by all.
        spread: the standard deviation of log odds ratios among pairs without an edge.
    """

    residuals: Residuals
    blocks: np.ndarray
    variance: np.ndarray
    skew: np.ndarray
    varies: np.ndarray
    findings: list[tuple[str, int, str]]
    unmodelled: float
    common: np.ndarray
    spread: float = 0.0

    @property
    def rows(self) -> int:
        return int(self.residuals.first_row[-1])

    @property
    def pairs(self) -> np.ndarray:
        return np.outer(self.varies, self.varies) & ~np.eye(len(self.varies), dtype=bool)

    def _net(self, cross: np.ndarray) -> np.ndarray:
        """Cross-products less the common cause, with idle products set apart."""
        cross = np.where(self.pairs, cross, np.diag(cross.diagonal().clip(1e-3)))
        net, scale = cross - self.common * self.variance, np.sqrt(cross.diagonal())
        # What is subtracted is an estimate, and must not leave a negative variance.
        if self.common.any() and dpotrf(net)[1]:
            values, vectors = np.linalg.eigh(net / np.outer(scale, scale))
            vectors *= scale[:, None]
            net = (vectors * np.maximum(abs(values), _TINY)) @ vectors.T
        return net

    @cached_property
    def cross(self) -> np.ndarray:
        return self._net(self.blocks.sum(axis=0, dtype=float))

    def resampled(self, seed: Sequence[int]) -> np.ndarray:
        """``cross`` with the blocks of customers weighted at random, as a bootstrap does."""
        weights = np.random.default_rng(seed).exponential(size=len(self.blocks))
        weights = (weights / weights.mean()).astype(np.float32)
        return self._net(np.tensordot(weights, self.blocks, 1).astype(float))

    def _z(
        self, total: np.ndarray, variance: np.ndarray, skew: np.ndarray, common: np.ndarray
    ) -> np.ndarray:
        """With ``spread``, a count of meetings is negative binomial and not Poisson."""
        lift, extra = 1 + np.maximum(common, 0), self.spread**2 * variance
        return skewed_z(total, variance * (lift + extra), skew * (lift + 3 * extra + 2 * extra**2))

    @cached_property
    def z(self) -> np.ndarray:
        """Each pair's z-score, with no other product held fixed."""
        return np.where(self.pairs, self._z(self.cross, self.variance, self.skew, self.common), 0)

    def with_common_cause(self) -> tuple[Self, float]:
        """Allow for the part of a trip's size that its other purchases do not show.

        It gives every pair a log odds ratio of κ g_i g_j, with each g near 1. The fit gives
        little weight to outlying pairs, which are the edges. Also returns the fit's BIC cost.
        """
        if self.varies.sum() < FEWEST_FOR_A_COMMON_CAUSE:
            return self, 0.0
        information = self.variance * self.pairs + _TINY
        ratios, prior = self.cross * self.pairs / information, 1 / _LOADING_VARIANCE
        kappa = np.quantile(ratios, 0.5, weights=information**0.5, method="inverted_cdf")
        g = np.ones(len(ratios))
        for _ in range(30):
            common = kappa * np.outer(g, g)
            noise = (1 + np.maximum(common, 0)) / information + (0.1 * common) ** 2
            weights = 1 / noise / (1 + (ratios - common) ** 2 / noise / 8) ** 2
            pull, precision = (weights * ratios) @ g, weights @ g**2
            kappa = pull @ g / (precision @ g**2)
            g = (g + (kappa * pull + prior) / (kappa**2 * precision + prior)) / 2
        cost = 2 + np.sum(prior * (g - 1) ** 2 + np.log1p(kappa**2 * precision / prior))
        g *= self.varies
        return replace(self, common=kappa * np.outer(g, g)), float(cost)

    def with_spread(self, categories: pd.Series) -> Self:
        """Widen the null until negative pairs are no more common than chance allows.

        Tastes that the baseline misses push pairs both ways, while real effects between categories
        are nearly all positive. So the negative ones measure what is missed (an empirical null).
        """
        codes = pd.factorize(categories)[0]
        apart = (codes[:, None] != codes) | (codes < 0) | (codes.max(initial=0) == 0)
        judged = np.triu(self.pairs & apart & (self.variance > 3))
        moments = [m[judged] for m in (self.cross, self.variance, self.skew, self.common)]
        # Known customers get the benefit of the doubt. Without them, some taste is surely missed.
        expected = 0.05 * judged.sum()
        allowed = expected + 2 + np.sqrt(expected) * (1 - self.residuals.pooled)
        for spread in np.linspace(0, _WIDEST_SPREAD, 61):
            wider = replace(self, spread=float(spread))
            if (wider._z(*moments) < ndtri(0.05)).sum() <= allowed:
                break
        # Unseen tastes have a long positive tail, which the negative pairs understate.
        spread = round(wider.spread * (1 + _TASTE_ALLOWANCE * self.residuals.pooled), 3)
        detail = f"unrelated pairs differ by about {spread:.0%} in odds; an edge must stand out"
        findings = [*self.findings, ("pairs held to a higher bar", self.pairs.sum() // 2, detail)]
        return replace(self, spread=spread, findings=findings) if spread else self

    def regress(self, sources: np.ndarray, targets: np.ndarray) -> pd.DataFrame:
        """Each edge's effect given its target's other parents, its standard error and z-score.

        The z-score uses the variance that the edge's absence implies, multiplied by the ratio of
        the variance by customer to that by basket. A sandwich variance alone would count a rare
        pair's signal as noise.
        """
        if not len(sources):
            return pd.DataFrame(columns=["effect", "se", "z"], dtype=float)
        effect, size = slopes(self.cross, sources, targets), np.empty(len(sources))
        order = np.argsort(targets, kind="stable")
        parents, weights, fitted = [], [], []
        for into in equations(targets).values():
            inverse = np.linalg.inv(_block(self.cross, sources[into]))
            size[into] = 1 / inverse.diagonal()
            parents += [sources[into]] * len(into)
            weights += list(inverse * size[into, None])
            fitted += [effect[into]] * len(into)
        starts = np.cumsum([0, *map(len, parents)])
        contrasts = sparse.csr_array((np.concatenate(weights), np.concatenate(parents), starts))
        sums = edge_sums(
            self.residuals, targets[order], effect[order], contrasts, np.concatenate(fitted)
        )
        by_basket, variance, skew, squares, mixed, nulls = sums[:, np.argsort(order)]
        common = self.common[sources, targets]
        by_customer = squares - 2 * common * mixed + common**2 * nulls
        # Where the source all but determines the target, the scores vanish and give no ratio.
        design = np.maximum(by_customer / (np.maximum(by_basket, variance / 100) + _TINY), 1)
        z = self._z(effect * size, variance, skew, common) / np.sqrt(design)
        noise = np.maximum(by_basket, variance) * design + (self.spread * variance) ** 2
        idle = ~self.pairs[sources, targets]
        se = np.where(idle, np.inf, np.sqrt(noise) / size)
        return pd.DataFrame({"effect": effect * ~idle, "se": se, "z": z * ~idle})


def equations(targets: np.ndarray) -> dict[int, np.ndarray]:
    """The positions of the edges into each target that has any, in the order of the targets."""
    order = np.argsort(targets, kind="stable")
    found, starts = np.unique(targets[order], return_index=True)
    return dict(zip(found.tolist(), np.split(order, starts)[1:], strict=True))


def _block(cross: np.ndarray, members: np.ndarray) -> np.ndarray:
    return cross[np.ix_(members, members)] * (1 + 1e-7 * np.eye(len(members)))


def slopes(cross: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Least squares of each target on its parents: one slope an edge."""
    effect = np.empty(len(sources))
    for target, into in equations(targets).items():
        parents = sources[into]
        effect[into] = np.linalg.solve(_block(cross, parents), cross[parents, target])
    return effect


def _informative(baskets: Baskets, others: np.ndarray) -> tuple[np.ndarray, list]:
    """The baskets to use. Two kinds mislead, and are left out unless there are too many of them."""
    keep, findings = np.ones(len(baskets), bool), []

    def leave_out(rows: np.ndarray, most: float, reason: str) -> None:
        count = int((rows & keep).sum())
        if 0 < count <= most * keep.sum() and keep.sum() - count >= 1000:
            keep[rows] = False
            findings.append(("baskets left out", count, reason))

    # A receipt is never empty. With nothing else on it, no milk means bananas.
    leave_out(others == 0, 1 / 3, "nothing but modelled products, so one stands in for another")
    codes = baskets.customer_codes()
    once = np.bincount(codes, keep)[codes] == 1
    leave_out(once, 1 / 2, "no customer, or a customer seen once: no taste can be learnt")
    if pooled := int((once & keep).sum()):
        reason = "kept, but a taste for two products can then look like an edge"
        findings.append(("baskets of unknown or one-time customers", pooled, reason))
    return keep, findings


def associate(
    baskets: Baskets,
    products: Sequence[str],
    covariates: Sequence[str] = (),
    promotions: pd.DataFrame | None = None,
) -> Association:
    """Fit the baselines and sum the residuals.

    A trip's size counts only the products that are not modelled. A count that held the pair under
    test would be their common effect, and holding it fixed would create an edge.
    """
    others = baskets.sizes_without(products)
    keep, findings = _informative(baskets, others)
    cells = make_cells(
        baskets, products, others, keep=keep, covariates=covariates, promotions=promotions
    )
    residuals = fit_residuals(cells)
    blocks, variance, skew = cross_products(residuals)
    sold = cells.totals.sum(axis=0, dtype=float)
    varies = np.einsum("bii->i", blocks, dtype=float) > 0.2 + 1e-5 * sold
    for product in np.flatnonzero(~varies).tolist():
        reason = {0: "is in no basket used", keep.sum(): "is in every basket used"}.get(
            sold[product], "is bought by each customer always or never"
        )
        findings.append(("product left without edges", 1, f"{products[product]} {reason}"))
    unmodelled, common = others.sum() / max(baskets.quantities.nnz, 1), np.zeros_like(skew)
    return Association(residuals, blocks, variance, skew, varies, findings, unmodelled, common)
