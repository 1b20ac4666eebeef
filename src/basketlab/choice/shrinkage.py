"""Fitting a category's chains, and lending the thin ones strength from the pooled chain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from basketlab.choice import chain
from basketlab.choice.counts import Groups, Records
from basketlab.parallel import parallel_map

FOLDS = 5
ENOUGH_HELD_OUT = 20_000
# With fewer cells of counts than this, starting threads costs more than it saves.
WORTH_THREADS = 50_000
WEIGHTS = np.linspace(0, 1, 11)

# A prior's weight, in customers, on the arrivals and on each row of transitions.
Strength = tuple[float, float]
NO_PRIOR = (0.0, 0.0)


class Fitted(NamedTuple):
    """One chain's rows, its objective at each step, and its own share of a blend."""

    rows: np.ndarray
    history: np.ndarray
    converged: bool
    strength: Strength = NO_PRIOR
    weight: float = 1.0


def log_likelihood(rows: np.ndarray, groups: Groups) -> float:
    return chain.sweep(rows, *groups)[0]


def logit(groups: Groups, forced: bool) -> Fitted:
    """The multinomial logit, which is the chain whose every row is λ without its own product.

    Hunter's iteration fits it. Half a sale of each outcome keeps a never-chosen product in.
    """
    sales, offers = groups.counts.sum(axis=0) + 0.5, groups.offers.astype(float)
    sales[0] *= not forced
    customers, appeal = groups.counts.sum(axis=1), sales / sales.sum()
    for _ in range(1000):
        exposure = (customers / (offers @ appeal)) @ offers + 0.5 * np.count_nonzero(sales)
        previous, appeal = appeal, sales / exposure / (sales / exposure).sum()
        if converged := bool(np.abs(appeal - previous).max() < 1e-8):
            break
    rows = np.tile(appeal, (len(appeal), 1))
    # A forced choice of one product has nowhere else to go.
    if np.count_nonzero(appeal) > 1:
        np.fill_diagonal(rows[1:, 1:], 0)
    rows /= rows.sum(axis=1, keepdims=True)
    return Fitted(rows, np.array([log_likelihood(rows, groups)]), converged)


@dataclass(frozen=True)
class Estimator:
    """One category's data, and how hard to climb. ``tolerance`` is a gain per customer."""

    records: Records
    name: str
    parent: str | None
    forced: bool
    climb: Callable[..., chain.Climb]
    tolerance: float
    max_steps: int
    seed: int

    @cached_property
    def chains(self) -> list[Groups]:
        return self.records.groups(self.name, self.parent)

    @cached_property
    def pooled(self) -> Self:
        """One chain for all customers, whatever they did in the parent category."""
        return replace(self, parent=None) if self.parent else self

    @cached_property
    def logit(self) -> np.ndarray:
        return self.pooled.logit if self.parent else logit(self.chains[0], self.forced).rows

    @cached_property
    def folds(self) -> list[tuple[Self, Self]]:
        """Training and test parts. With many customers, fewer folds settle the choice."""
        needed = int(np.ceil(FOLDS * ENOUGH_HELD_OUT / len(self.records)))
        rough = replace(self, tolerance=max(self.tolerance, 1e-4))
        return [
            (replace(rough, records=train), replace(rough, records=test))
            for train, test in self.records.folds(FOLDS, self.seed)[:needed]
        ]

    def fit(
        self, target: np.ndarray, strength: Strength = NO_PRIOR, starts: Sequence[Fitted] = ()
    ) -> list[Fitted]:
        """Fit each chain under a Dirichlet prior towards ``target``."""
        prior = target * np.r_[strength[0], np.full(len(target) - 1, strength[1])][:, None]
        # An entry that starts near zero hardly moves, so each start has a little of the logit.
        inside = self.logit

        def fit_one(m: int) -> Fitted:
            offers, counts = self.chains[m]
            start = 0.95 * (starts[m].rows if starts else target) + 0.05 * inside
            aim = chain.Objective(offers, counts, prior, chain.leak(start))
            tolerance = self.tolerance * max(counts.sum(), 1)
            rows, history, done = self.climb(start, aim, tolerance, self.max_steps)
            unvisited = np.append(not len(offers), offers[:, 1:].all(axis=0))
            rows[unvisited] = target[unvisited]
            return Fitted(rows, history, done, strength)

        if sum(groups.counts.size for groups in self.chains) > WORTH_THREADS:
            return parallel_map(fit_one, range(len(self.chains)))
        return [fit_one(m) for m in range(len(self.chains))]


def _cross_validate(
    folds: Sequence[tuple[Estimator, Estimator]], targets: Sequence[np.ndarray], axes: Sequence[int]
) -> tuple[Strength, list[Sequence[Fitted]]]:
    """The strength that best predicts held-out customers, in steps of four, and its fits."""
    best: list[Sequence[Fitted]] = [()] * len(folds)

    def trial(strength: Strength) -> tuple[float, list[Sequence[Fitted]]]:
        score, fits = 0.0, []
        for (train, test), target, starts in zip(folds, targets, best, strict=True):
            fits.append(train.fit(target, strength, starts))
            score += sum(map(log_likelihood, (fit.rows for fit in fits[-1]), test.chains))
        return score, list(fits)

    strength = (16.0 if 0 in axes else 1.0, 256.0)
    record, best = trial(strength)
    for axis in axes:
        before = strength
        for factor in (0.25, 4.0):
            while 1 <= (step := strength[axis] * factor) <= 4**8:
                other = (strength[0], step) if axis else (step, strength[1])
                score, fits = trial(other)
                if score <= record:
                    break
                record, best, strength = score, fits, other
            if strength != before:
                break
    return strength, best


def dirichlet(data: Estimator) -> list[Fitted]:
    """Each chain leans on the pooled chain, and that on the logit, as far as held-out data ask."""
    folds = [(train.pooled, test.pooled) for train, test in data.folds]
    strength, pools = _cross_validate(folds, [train.logit for train, _ in folds], axes=[1])
    pooled = data.pooled.fit(data.logit, strength, pools[0])
    if data.parent is None:
        return pooled
    strength, fits = _cross_validate(data.folds, [pool.rows for (pool,) in pools], axes=[1, 0])
    return data.fit(pooled[0].rows, strength, fits[0])


def _unshrunk(data: Estimator) -> tuple[list[Fitted], np.ndarray]:
    """The maximum-likelihood chains, and the rows of the pooled one."""
    (pooled,) = data.pooled.fit(data.logit)
    return data.fit(pooled.rows) if data.parent else [pooled], pooled.rows


def _blend(fit: Fitted, pooled: np.ndarray, weight: float) -> Fitted:
    """The paper's weighted sum, which leaves the arrivals alone."""
    rows = np.vstack([fit.rows[:1], weight * fit.rows[1:] + (1 - weight) * pooled[1:]])
    return fit._replace(rows=rows, weight=float(weight))


def _closeness(rows: np.ndarray, groups: Groups) -> float:
    """Minus the absolute error in sales."""
    expected = chain.purchase_chances(rows, groups.offers) * groups.counts.sum(axis=1)[:, None]
    return -float(np.abs(groups.counts - expected).sum())


def _scores(score: Callable, fits: list[Fitted], pooled: np.ndarray, on: Estimator) -> np.ndarray:
    """A score for each chain under each of the weights."""
    pairs = zip(fits, on.chains, strict=True)
    return np.array([[score(_blend(f, pooled, w).rows, g) for w in WEIGHTS] for f, g in pairs])


def blended(rule: str, data: Estimator) -> list[Fitted]:
    """Each chain blended with the pooled one, by a weight that the rule picks."""
    fits, pooled = _unshrunk(data)
    if data.parent is None or rule == "none":
        return fits
    if rule == "proportional":
        customers = np.array([groups.counts.sum() for groups in data.chains])
        own = (len(customers) - 1) * customers
        weights = own / (own + customers.sum())
    elif rule == "greedy":
        weights = WEIGHTS[_scores(_closeness, fits, pooled, data).argmax(axis=1)]
    else:
        scores = [_scores(log_likelihood, *_unshrunk(train), test) for train, test in data.folds]
        weights = WEIGHTS[np.sum(scores, axis=0).argmax(axis=1)]
    return [_blend(fit, pooled, weight) for fit, weight in zip(fits, weights, strict=True)]


RULES: dict[str, Callable[[Estimator], list[Fitted]]] = {"dirichlet": dirichlet} | {
    rule: partial(blended, rule) for rule in ("none", "proportional", "greedy", "greedy-held-out")
}
