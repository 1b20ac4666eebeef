"""What the lines say of each product: its name, category and price."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from basketlab.baskets.reading.lines import Lines, merge_case
from basketlab.cells import Column
from basketlab.errors import InputError
from basketlab.files import Table


def _tally(lines: Lines, column: Column) -> pd.DataFrame:
    """How many used lines hold each pair of a product and a value."""
    pairs = pa.table({"product": lines.product.codes, "value": column.codes})
    pairs = pairs.append_column("used", pa.array(lines.basket >= 0))
    counts = pairs.group_by(["product", "value", "used"]).aggregate([([], "count_all")])
    return counts.to_pandas().query("used and value >= 0").rename(columns={"count_all": "lines"})


def from_lines(table: Table, roles: Mapping[str, str], lines: Lines, chosen: bool) -> pd.DataFrame:
    """Each product's commonest name and category, and its median price.

    ``chosen`` says whether the user named the product column.
    """
    catalogue = pd.DataFrame(index=lines.product.values.index)
    for role in (role for role in ("name", "category") if role in roles):
        column = merge_case(table.column(roles[role]))
        counts = _tally(lines, column).sort_values(["lines", "value"], ascending=[False, True])
        by_product = counts.groupby("product")["value"]
        agreeing = counts.groupby("product")["lines"].first().sum()
        if role == "name" and 2 * agreeing < counts["lines"].sum():
            if chosen:  # groups of products, which no member's name describes
                continue
            ids = roles["product"]
            raise InputError(
                f"{table.name}: each {ids!r} goes with many values of {column.name!r}, so it may "
                f"be a line number. Add --product {column.name!r}, or else --product {ids!r}."
            )
        catalogue[role] = by_product.first().map(column.values)
        several = int((by_product.size() > 1).sum())
        lines.findings.append(
            (f"Products with more than one {role}", several, "The commonest is used")
        )
    if "price" in roles:
        column = table.column(roles["price"])
        counts = _tally(lines, column)
        counts["price"] = table.numbers(column)[counts["value"]]
        counts = counts[counts["price"] > 0].sort_values("price")
        weights = counts.groupby("product")["lines"]
        upper_half = counts[2 * weights.cumsum() >= weights.transform("sum")]
        catalogue["price"] = upper_half.groupby("product")["price"].first()
    elif "takings" in roles:
        column = table.column(roles["takings"])
        money = column.spread(table.numbers(column), np.nan)
        sold = (lines.basket >= 0) & (lines.quantity > 0) & (money > 0)
        takings, units = (
            pd.Series(np.bincount(lines.product.codes[sold], weights[sold]))
            for weights in (money, lines.quantity)
        )
        catalogue["price"] = (takings / units).round(4)
    return catalogue.set_axis(pd.Index(lines.product.values, name="product"))
