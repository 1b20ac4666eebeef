"""A model and a plan as tables that a category manager can read."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from basketlab.choice.category import spelt
from basketlab.choice.counts import Records
from basketlab.choice.model import ChoiceModel, ChoicePlan


def unit_prices(records: Records) -> dict[str, dict[Any, float]]:
    """Prices under which revenue counts purchases."""
    return {name: dict.fromkeys(seen.products, 1.0) for name, seen in records.categories.items()}


def best_sellers(records: Records, size: int | Mapping[str, int] | None) -> dict[str, list[Any]]:
    """The products most often chosen when on offer, up to each category's size."""
    given = size if isinstance(size, Mapping) else dict.fromkeys(records.categories, size)
    limits = {spelt(name, records.categories): limit for name, limit in given.items()}
    chosen = {}
    for name, seen in records.categories.items():
        ((offers, counts),) = records.groups(name)
        rate = counts.sum(axis=0) / np.maximum(counts.sum(axis=1) @ offers, 1)
        order = np.argsort(-rate[1:], kind="stable")
        chosen[name] = [seen.products[j] for j in order[: limits.get(name)]]
    return chosen


def lift(model: ChoiceModel, prices: Any, offer: Any, benchmark: Any) -> float:
    """How much more one offer earns than another, as a share."""
    base = model.revenue(prices, benchmark)
    return (model.revenue(prices, offer) - base) / max(abs(base), 1e-12)


def assortment_table(model: ChoiceModel, prices: Any, plan: ChoicePlan | None) -> pd.DataFrame:
    """A row for each product, and online for each outcome of its parent. Empty with no plan."""
    columns = ["category", "after", "product", "stocked", "price", "sales_full", "sales_plan"]
    rows, online = [], False
    full, planned = model.sales(), model.sales(plan)
    for name, chosen in plan.products.items() if plan else ():
        price = model[name].price_vector(prices[name])
        sales = 100 * np.array([full[name], planned[name]])
        if isinstance(chosen, dict):
            online = True
        else:
            chosen, sales = {"": chosen}, sales.sum(axis=1, keepdims=True)
        for m, (after, offer) in enumerate(chosen.items()):
            for j, product in enumerate(model[name].products, 1):
                rows.append((name, after, product, product in offer, price[j], *sales[:, m, j]))
    return pd.DataFrame(rows, columns=columns).drop(columns=[] if online else "after")


def offers_made(model: ChoiceModel, plan: ChoicePlan) -> pd.Series:
    """Each list of products that a customer can meet, by category and the outcome before it."""
    made, sales = {}, model.sales(plan)
    for name, chosen in plan.products.items():
        by_outcome = chosen if isinstance(chosen, dict) else {"": chosen}
        for (after, offer), row in zip(by_outcome.items(), sales[name], strict=False):
            if row.any() or len(by_outcome) == 1:
                made[name, after] = offer
    return pd.Series(made, name="offer").rename_axis(["category", "after"])


def by_product(model: ChoiceModel, prices: Any, plan: ChoicePlan) -> pd.DataFrame:
    """``assortment_table`` in a row a product. ``stocked`` is yes, no or sometimes."""
    totals = {"price": "first", "sales_full": "sum", "sales_plan": "sum"}
    table = assortment_table(model, prices, plan).groupby(["category", "product"], sort=False)
    shelf, made = table.agg(totals), offers_made(model, plan).groupby("category").agg(list)
    shown = [{product in offer for offer in made[name]} for name, product in shelf.index]
    words = ["sometimes" if len(ways) > 1 else "yes" if True in ways else "no" for ways in shown]
    shelf.insert(0, "stocked", words)
    return shelf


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
