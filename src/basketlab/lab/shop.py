"""The report on a shop's own baskets: which products it covers, their names, and its files."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from basketlab.baskets.core import DEFAULT_TOP, Baskets
from basketlab.demand.model import OBJECTIVES, DemandModel, Plan
from basketlab.errors import InputError, unknown
from basketlab.exports import printable, write_csv, write_graphml
from basketlab.lab.prose import count, listing, plain
from basketlab.network.graph import Network

_CHARGES = (
    r"(?i)(\w+ )?(postage|shipping|carriage|delivery)( (charge|cost|fee)s?)?"
    r"|discount|manual|bank charges|(\w+ )?fees?|tips?|vat|tax|(sub)?total"
)


def product_labels(baskets: Baskets) -> pd.Series:
    """Each product's name, or else its id. The id is added where a name could mislead."""
    ids = baskets.products.to_series()
    names = baskets.catalogue.get("name", ids).fillna(ids)
    studied = ids.isin(baskets.focus or ids)
    shared = names.duplicated(keep=False) & (~studied | names.where(studied).duplicated(keep=False))
    return names.mask(shared, names + " (" + ids + ")").map(printable)


def product_ids(baskets: Baskets, typed: Iterable[str] | None) -> list[str]:
    """The ids of products that were given by id, or by name in any letter case."""
    ids, labels = [], product_labels(baskets)
    for text in typed or ():
        found = [text] if text in labels else labels.index[labels.str.lower() == text.lower()]
        if len(found) != 1:
            raise unknown("product", text, dict.fromkeys([*labels, *labels.index]))
        ids.append(found[0])
    return ids


def products_to_model(
    baskets: Baskets, top: int | None, keep: Iterable[str] = ()
) -> tuple[list[str], list[str]]:
    """The best sellers and those to keep; and the charges, such as postage, passed over."""
    if baskets.sizes.max() < 2:
        raise InputError(
            "No basket holds two products, so nothing links them. "
            "Check that --basket names the receipt, and not the line."
        )
    ranked = baskets.counts().index
    is_charge = baskets.catalogue.get("name", baskets.products.to_series()).str.fullmatch(_CHARGES)
    charges, top = is_charge[ranked].to_numpy(bool), top or DEFAULT_TOP
    chosen = dict.fromkeys([*ranked[~charges][:top], *keep])
    return list(chosen), list(ranked[:top][charges[:top]])


def usual_covariates(baskets: Baskets) -> list[str]:
    """The month and the store, where they vary and have enough baskets each to learn from."""
    levels = baskets.trips.filter(["month", "store"]).nunique()
    return list(levels.index[levels.between(2, len(baskets) / 50)])


def versus(value: float, other: float) -> str:
    """As in "4.3% more than"."""
    if abs(value - other) <= 0.0005 * abs(other):
        return "about the same as"
    share = f"{abs(value / other - 1):.1%} " if other > 0 else ""
    return f"{share}{'more' if value > other else 'less'} than"


def hubs(links: pd.DataFrame, most: int) -> dict[str, pd.DataFrame]:
    """The best-linked products that are not each other's neighbours, each with its links."""
    ends = links[["source", "target"]]
    degree = ends.stack().value_counts().sort_index().sort_values(ascending=False, kind="stable")
    found: dict[str, pd.DataFrame] = {}
    for hub in degree.index[degree > 1]:
        own = (ends == hub).any(axis=1)
        if not ends[own].isin(list(found)).any(axis=None):
            found[hub] = links[own]
        if len(found) == most:
            break
    return found


def pair_table(edges: pd.DataFrame, model: DemandModel, labels: pd.Series) -> pd.DataFrame:
    """Edges as a manager reads them, in percentage points."""
    points = edges[["effect", "low", "high"]].map(lambda x: f"{100 * x:+.1f}".replace("-", "−"))
    usual = edges["target"].map(model.catalogue["observed"])
    columns = {
        "With": edges["source"].map(labels),
        "the chance of": edges["target"].map(labels),
        "changes by (points)": points["effect"],
        "95% interval": points["low"] + " to " + points["high"],
        "Its share of baskets": usual.map("{:.1%}".format),
        "Direction": edges["directed"].map({True: "this way", False: "unknown"}),
    }
    return pd.DataFrame(columns).set_axis(range(1, len(edges) + 1))


def range_table(
    model: DemandModel, plan: Plan, others: Mapping[str, list[str]], labels: pd.Series
) -> pd.DataFrame:
    """The plan's products and then those of the other ranges, with a flag for each range."""
    ranges = {"recommended": plan.products, **others}
    ids = pd.Index([p for products in ranges.values() for p in products], name="product").unique()
    facts = model.catalogue.loc[ids]
    table = facts[["category"]].dropna(axis=1, how="all")
    table.insert(0, "name", labels[ids])
    flags = {name: ids.isin(products) for name, products in ranges.items()}
    return table.assign(**flags, observed=facts["observed"]).join(plan.table[["sales", "value"]])


def range_sheet(ranges: pd.DataFrame, titles: Mapping[str, str]) -> pd.DataFrame:
    """Rows of ``range_table`` as a manager reads them, with a "yes" under each range's title."""
    sheet = ranges.filter(["name", "category"]).fillna("")
    sheet = sheet.rename(columns={"name": "Product", "category": "Category"})
    sheet["Share of baskets"] = ranges["observed"].map("{:.1%}".format)
    flags = ranges.filter(titles).rename(columns=titles).map(lambda flag: "yes" if flag else "")
    return sheet.join(flags).set_axis(range(1, len(ranges) + 1))


def write_results(
    folder: Path, baskets: Baskets, network: Network, model: DemandModel, ranges: pd.DataFrame
) -> None:
    """Write the files that go with the report. None of them says anything about a customer."""
    labels = product_labels(baskets)
    edges = network.edges.assign(**model.effects[["effect", "low", "high"]])
    edges = edges.sort_values("effect", key=abs, ascending=False, kind="stable")
    edges = edges.assign(**{f"{end}_name": edges[end].map(labels) for end in ("source", "target")})
    nodes = model.catalogue.filter(["category", "price", "observed"]).assign(label=labels)
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(edges, folder / "edges.csv")
    write_csv(
        ranges[ranges["recommended"]].drop(columns="recommended").reset_index(),
        folder / "assortment.csv",
    )
    write_csv(pd.concat([baskets.audit, network.audit]), folder / "audit.csv")
    write_graphml(nodes, edges, folder / "network.graphml")
    model.save(folder / "model.json")


def write_by_product(path: Path, table: pd.DataFrame, labels: pd.Series) -> None:
    """Write a table that is indexed by product, with the products' names."""
    write_csv(labels[table.index].to_frame("name").join(table).reset_index(), path)


def with_values(model: DemandModel, objective: str) -> DemandModel:
    """The model without any product that lacks the price or margin that the objective needs."""
    if (column := OBJECTIVES[objective]) is None:
        return model
    catalogue = model.catalogue.dropna(subset=column)
    inside = model.effects[["source", "target"]].isin(list(catalogue.index)).all(axis=1)
    turned = None if model.turned is None else model.turned[inside]
    return DemandModel(catalogue, model.effects[inside], turned=turned)


def pull_table(model: DemandModel) -> pd.DataFrame:
    """Per basket: a product's ``own`` purchases, and those of others that it brings.

    ``total`` follows every edge, and ``sure`` only those whose direction is known.
    """
    costs = -model.drop_costs()
    arrows = DemandModel(model.catalogue, model.effects[model.effects["directed"]])
    sure = -arrows.drop_costs()["knock_on"]
    return pd.DataFrame({"own": costs["own"], "total": costs["knock_on"], "sure": sure})


def strongest_links(links: pd.DataFrame, most_products: int, most_links: int) -> pd.DataFrame:
    """As many of the first links as one drawing can hold."""
    ends = pd.Series(links[["source", "target"]].to_numpy().ravel())
    products = (~ends.duplicated()).cumsum().to_numpy()[1::2]
    return links[products <= most_products].head(most_links)


def rules_in_words(
    size: int | None, rules: Mapping[str, Any], recapture: float, labels: pd.Series
) -> str:
    """The assortment's rules and its assumption about lost sales, as Markdown."""
    limits = rules["category_limits"] or {}
    parts = [f"at most {count(size, 'product')}"] if size else []
    parts += [f"at most {most} in {plain(category)}" for category, most in limits.items()]
    parts += [f"a shelf space of {rules['shelf_space']:g}"] if rules["shelf_space"] else []
    for rule, word in {"keep": "with", "exclude": "without"}.items():
        parts += [f"{word} {listing(labels[rules[rule]])}"] if rules[rule] else []
    lost = "buys nothing in its place, except along a link"
    if recapture:
        lost = f"tries another of its category {recapture:.0%} of the time"
    return f"The rules: {'; '.join(parts)}. We assume that a shopper who misses a product {lost}."
