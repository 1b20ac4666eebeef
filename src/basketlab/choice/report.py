"""A model and a plan as tables that a category manager can read."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from basketlab.choice.category import NO_PURCHASE, spelt
from basketlab.choice.counts import Records
from basketlab.choice.model import ChoiceModel, ChoicePlan


def unit_prices(records: Records) -> dict[str, dict[Any, float]]:
    """Prices under which revenue counts purchases."""
    return {name: dict.fromkeys(seen.products, 1.0) for name, seen in records.categories.items()}


def best_sellers(records: Records, size: int | Mapping[str, int] | None) -> dict[str, list[Any]]:
    """The products most often chosen when on offer, up to each category's size."""
    given = size if isinstance(size, Mapping) else dict.fromkeys(records.categories, size)
    limits = {spelt(name, records.categories): limit for name, limit in given.items()}
    rates = (records.shares.chosen / records.shares.offered).drop(NO_PURCHASE, level="product")
    rates = rates.sort_values(ascending=False, kind="stable")
    return {name: list(rates.xs(name).index[: limits.get(name)]) for name in records.categories}


def lift(model: ChoiceModel, prices: Any, offer: Any, benchmark: Any) -> float:
    """How much more one offer earns than another, as a share."""
    base = model.revenue(prices, benchmark)
    return (model.revenue(prices, offer) - base) / max(abs(base), 1e-12)


def assortment_table(model: ChoiceModel, prices: Any, plan: ChoicePlan | None) -> pd.DataFrame:
    """A row for each product, and online for each outcome of its parent. Empty with no plan."""
    rows, online = [], False
    for name, category in model.categories.items():
        if plan is None:
            break
        chosen, price = plan.products[name], category.price_vector(prices[name])
        full, planned = model.joint(name), model.joint(name, plan)
        if isinstance(chosen, dict):
            online = True
        else:
            chosen, full, planned = (
                {"": chosen},
                full.sum().to_frame().T,
                planned.sum().to_frame().T,
            )
        for m, (after, offer) in enumerate(chosen.items()):
            for j, product in enumerate(category.products, 1):
                sales = 100 * full.iloc[m, j], 100 * planned.iloc[m, j]
                rows.append((name, after, product, product in offer, price[j], *sales))
    columns = ["category", "after", "product", "stocked", "price", "sales_full", "sales_plan"]
    return pd.DataFrame(rows, columns=columns).drop(columns=[] if online else "after")


def _by_demand(model: ChoiceModel, name: str) -> list[Any]:
    """No purchase unless the choice is forced, and then the products from the most wanted down."""
    category, demand = model[name], model.joint(name).sum().to_numpy()
    order = [0] * (not category.forced) + list(1 + np.argsort(-demand[1:], kind="stable"))
    return [category.outcomes[j] for j in order]


def diversions(model: ChoiceModel, name: str) -> pd.DataFrame:
    """Where each product's customers go if it alone is missing, for products ever seen missing."""
    category, order = model[name], _by_demand(model, name)
    leaving = model.joint(name).to_numpy()[:, 1:, None] * category.transitions[:, 1:]
    table = pd.DataFrame(leaving.sum(axis=0), category.products, category.outcomes)
    table = table.mask(np.eye(len(category.outcomes), dtype=bool)[1:])
    seen = [p for p in order if p in category.products and p not in category.never_missing]
    return table.div(table.sum(axis=1), axis=0).loc[seen, order]


def switches(model: ChoiceModel) -> pd.DataFrame:
    """For each product ever seen missing, its main substitute and the share that leaves."""
    rows = []
    for name, category in model.categories.items():
        for product, shares in diversions(model, name).iterrows():
            others = shares.drop(category.outcomes[0], errors="ignore").dropna()
            substitute = (others.idxmax(), others.max()) if len(others) else ("", 0.0)
            rows.append((name, product, *substitute, shares.get(category.outcomes[0], 0.0)))
    return pd.DataFrame(rows, columns=["category", "product", "substitute", "switch", "leave"])


def follow_ups(model: ChoiceModel, name: str) -> pd.DataFrame:
    """With everything on offer, the choices in a category after each outcome of its parent."""
    category = model[name]
    table = pd.DataFrame(category.arrival, model[model.parents[name]].outcomes, category.outcomes)
    return table.loc[_by_demand(model, model.parents[name]), _by_demand(model, name)]
