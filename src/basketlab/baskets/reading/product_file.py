"""The optional file of products, with their prices, margins and space."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from basketlab.baskets.reading.headings import recognise, some
from basketlab.baskets.reading.lines import Findings, merge_case
from basketlab.baskets.reading.wide import ticks_as_numbers
from basketlab.cells import Column
from basketlab.errors import InputError
from basketlab.files import Table, heading_key

ROLES = ("product", "name", "category", "price", "margin", "cost", "space", "current")


def _margins(table: Table, column: Column, price: pd.Series) -> np.ndarray:
    """Money per unit, from money or from a percentage of the price."""
    percent = column.values.str.endswith("%").any() or re.search("(?i)%|pct|percent", column.name)
    column = column.renamed(column.values.str.removesuffix("%"))
    margin = pd.Series(column.spread(table.numbers(column), np.nan))
    if percent:
        return (margin / (1 if margin.max() < 1 else 100) * price.to_numpy()).to_numpy()
    like_share = margin.max() < 1 and price.median() > 4
    if "unit" not in column.name.lower() and (like_share or margin.median() > price.median()):
        raise InputError(
            f"{table.name}: {column.name!r} could be money or a share of the price. "
            "Call the column 'unit margin' or 'margin %'."
        )
    return margin.to_numpy()


def with_product_file(
    catalogue: pd.DataFrame, table: Table, given: Mapping[str, str | None], findings: Findings
) -> pd.DataFrame:
    """The catalogue with the product file's facts, which take precedence."""
    by_key = {heading_key(heading): heading for heading in table.headings}
    wanted = {role: by_key.get(heading_key(given.get(role) or role)) for role in ROLES}
    if not wanted["product"] or wanted["product"] != given.get("product"):
        wanted["product"] = None
    roles = recognise(table, wanted, "Rename the one that is not")
    key = roles.pop("product", None) or by_key.get("id") or roles.get("name")
    if key is None:
        raise InputError(
            f"{table.name} has no product column among {some(table.headings)}. Call it 'product'."
        )
    column = table.column(key)
    ids = column.text()
    spelling = pd.Series(catalogue.index, catalogue.index.str.lower())
    ids = ids.where(
        ids.isin(catalogue.index), ids.str.lower().map(spelling.groupby(level=0).first())
    )
    if ids.isna().all():
        raise InputError(
            f"{table.name}: no id in {key!r} ({some(column.values, 3)}) is a product in the "
            f"baskets ({some(catalogue.index, 3)}). Use the same ids in both files."
        )
    facts = pd.DataFrame(index=ids.index)
    for role, heading in roles.items():
        cells = table.column(heading)
        if role in ("name", "category"):
            facts[role] = (merge_case(cells) if role == "category" else cells).text()
        elif role == "current":
            cells = ticks_as_numbers(cells)
            facts[role] = cells.spread(table.numbers(cells), 0) > 0
        elif role != "margin":
            facts[role] = cells.spread(table.numbers(cells), np.nan)
            if (negative := facts[role] < 0).any():
                row = table.rows[negative.idxmax()]
                raise InputError(f"{table.name}, row {row}: {heading!r} is negative. Correct it.")
    listed, paid = (frame.reindex(columns=["price"])["price"] for frame in (facts, catalogue))
    price = listed.fillna(ids.map(paid))
    if "margin" in roles:
        facts["margin"] = _margins(table, table.column(roles["margin"]), price)
    elif "cost" in roles:
        facts["margin"] = price - facts["cost"]
    facts = facts.drop(columns="cost", errors="ignore").assign(product=ids)
    facts = facts[ids.notna()].drop_duplicates()
    if (twice := facts["product"].duplicated()).any():
        raise InputError(
            f"{table.name}, row {table.rows[twice.idxmax()]}: {facts['product'][twice.idxmax()]!r} "
            "is listed twice, with different details. Keep one row."
        )
    facts = facts.set_index("product")
    unsold = sorted(set(column.text()[ids.isna()].dropna()) - {key})
    unlisted = catalogue.index.difference(facts.index)
    findings += [
        ("Products described", len(facts), f"{table.name}: {some(facts.columns)}"),
        ("Listed products in no basket", len(unsold), some(unsold)),
        ("Products missing from the product file", len(unlisted), some(unlisted)),
    ]
    merged = facts.reindex(catalogue.index).combine_first(catalogue)
    if "current" in merged:
        merged["current"] = merged["current"].eq(True)
    return merged
