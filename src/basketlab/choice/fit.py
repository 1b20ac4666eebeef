"""Fitting a choice model to records."""

from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from basketlab.choice import chain
from basketlab.choice.category import Category, parents_first, spelt
from basketlab.choice.counts import Groups, Records
from basketlab.choice.model import ChoiceModel, FitReport
from basketlab.choice.records import read_records
from basketlab.choice.shrinkage import RULES, Estimator, Fitted, log_likelihood, logit
from basketlab.errors import InputError
from basketlab.formats import Source

MAX_PARAMETERS = 2_000_000
MAX_WORK = 2 * 10**10


def _check_limits(data: Estimator) -> None:
    size = data.pooled.chains[0].offers.shape[1]
    if (parameters := len(data.chains) * size**2) > MAX_PARAMETERS:
        raise InputError(
            f"{data.name!r} after {data.parent!r} needs {parameters:,} parameters, and the limit "
            f"is {MAX_PARAMETERS:,}. Merge rare products, or fit it with no parent."
        )
    work = sum(((~groups.offers).sum(axis=1) ** 3).sum() for groups in data.chains)
    if work > MAX_WORK:
        raise InputError(
            f"{data.name!r} has too many offer sets for its {size - 1} products: "
            f"{work / MAX_WORK:.1f} times the limit. Use a sample of the offer sets."
        )


def _unidentified(category: Category, groups: Groups) -> Iterator[tuple[Any, str]]:
    """Rows that fail a necessary condition. The first choices count as the row of no purchase."""
    offers = groups.offers[:, 1:].astype(float)
    together = (1 - offers).T @ offers + np.eye(offers.shape[1])
    equations = offers.sum() - category.forced * len(offers)
    varying = (offers == 0).any(axis=0)
    unknowns = (offers.shape[1] - category.forced) * (1 + varying.sum()) - varying.sum()
    for i, product in enumerate(category.products):
        if not len(offers):
            yield product, "no customers"
        elif not varying[i]:
            yield product, "never missing"
        elif not offers[:, i].any():
            yield product, "never offered"
        elif not together[i].all():
            other = category.products[together[i].argmin()]
            yield product, f"never missing while {other} is offered"
        elif equations < unknowns:
            yield product, "too few different offers"


def _category(data: Estimator, fits: list[Fitted]) -> Category:
    products = data.records.categories[data.name].products
    always = np.all(data.pooled.chains[0].offers[:, 1:], axis=0)
    rows = np.array([fit.rows for fit in fits])
    return Category.from_rows(
        data.name, rows, data.parent, products, (*compress(products, always),)
    )


def _summary(groups: Groups, fit: Fitted) -> dict[str, Any]:
    return {
        "customers": int(groups.counts.sum()),
        "offers": len(groups.offers),
        "steps": len(fit.history) - 1,
        "converged": fit.converged,
        "log_likelihood": log_likelihood(fit.rows, groups),
        "arrival_prior": fit.strength[0],
        "transition_prior": fit.strength[1],
        "weight": fit.weight,
    }


def fit_choice(
    records: Source | Records,
    parents: Mapping[str, str] | None = None,
    *,
    shrinkage: str = "dirichlet",
    method: str = "accelerated",
    tolerance: float = 1e-7,
    max_steps: int = 5000,
    seed: int = 0,
) -> ChoiceModel:
    """Fit a chain to each category, and to each outcome of its parent.

    Args:
        records: anything that ``read_records`` reads.
        parents: the category that leads to each category. With none, the chains are independent.
        shrinkage: ``dirichlet``, ``none``, ``proportional``, ``greedy`` or ``greedy-held-out``.
        method: ``accelerated``; ``em`` for the paper's plain steps; or ``logit`` for the
            multinomial logit, which is a special chain and takes no shrinkage.
        tolerance: a chain stops when five steps gain less log-likelihood per customer than this.
        max_steps: a chain that has not stopped by then is reported as not converged.
        seed: deals the customers into folds.
    """
    rule = RULES[spelt(shrinkage, RULES, "shrinkage")]
    method = spelt(method, ["accelerated", "em", "logit"], "method")
    if not (tolerance >= 0 and max_steps >= 1):
        raise InputError("The tolerance must be at least 0, and max_steps at least 1.")
    records = read_records(records)
    names = list(records.categories)
    tree = {spelt(child, names): spelt(parent, names) for child, parent in (parents or {}).items()}
    estimators = {}
    for name in parents_first(names, tree):
        forced = not records.groups(name)[0].counts[:, 0].any()
        climb = chain.plain_em if method == "em" else chain.accelerated_em
        data = Estimator(records, name, tree.get(name), forced, climb, tolerance, max_steps, seed)
        _check_limits(data)
        estimators[name] = data
    present = records.count > 0
    if all(len(np.unique(seen.offer[present])) < 2 for seen in records.categories.values()):
        raise InputError(
            "The offer never varies, so substitution cannot be learned from these records. "
            "Add customers who saw other offers, such as days with a product out of stock."
        )

    categories: dict[str, Category] = {}
    chains, gaps, histories = [], [], []
    for name, data in estimators.items():
        fits = [logit(g, data.forced) for g in data.chains] if method == "logit" else rule(data)
        category = categories[name] = _category(data, fits)
        afters = categories[data.parent].outcomes if data.parent else ("",)
        # No chain is needed after a no purchase that never happens.
        impossible = (
            afters[:1]
            if data.parent and records.categories[data.parent].choice[present].all()
            else ()
        )
        for after, groups, fit in zip(afters, data.chains, fits, strict=True):
            chains.append({"category": name, "after": after} | _summary(groups, fit))
            if after not in impossible:
                gaps += [(name, after, *gap) for gap in _unidentified(category, groups)]
            histories.append(fit.history)
    steps = max(map(len, histories))
    report = FitReport(
        pd.DataFrame(chains),
        pd.DataFrame(gaps, columns=["category", "after", "product", "reason"]),
        np.sum([np.pad(past, (0, steps - len(past)), "edge") for past in histories], axis=0),
    )
    return ChoiceModel(list(categories.values()), report, records.buyers_only)
