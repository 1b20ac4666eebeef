"""The sample of Gaur, Kaynar and Zhu: top products, eligible customers and control variables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from basketlab.baskets.core import Baskets

CATEGORIES_TO_BE_ELIGIBLE = 3


def top_per_category(baskets: Baskets, count: int = 10) -> list[str]:
    """The best sellers of each category, category by category."""
    ranked = baskets.categories[baskets.counts().index].dropna()
    return list(ranked.groupby(ranked).head(count).sort_values(kind="stable").index)


def _totals(matrix: sparse.csr_array, groups: np.ndarray, count: int) -> np.ndarray:
    """Each row's sum over each group of columns. Group -1 is left out."""
    member = np.flatnonzero(groups >= 0)
    entries = (np.ones(len(member)), (member, groups[member]))
    return (matrix @ sparse.csr_array(entries, shape=(len(groups), count))).toarray()


def paper_sample(baskets: Baskets, customers: int | None = 500, seed: int = 0) -> Baskets:
    """The baskets that hold a modelled product, of randomly drawn eligible customers.

    A customer is eligible who once bought modelled products of three categories together (or of
    all the categories, where there are fewer). Without a customer column every basket is eligible.
    """
    products = baskets.modelled()
    bought = baskets.matrix(products)
    keep = np.diff(bought.indptr) > 0
    if "customer" in baskets.trips:
        groups, names = pd.factorize(baskets.categories[products], use_na_sentinel=False)
        spread = (_totals(bought, groups, len(names)) > 0).sum(axis=1)
        codes = baskets.customer_codes()
        eligible = np.unique(codes[spread >= min(CATEGORIES_TO_BE_ELIGIBLE, len(names))])
        drawn = np.random.default_rng(seed).permutation(eligible)[:customers]
        keep &= np.isin(codes, drawn)
    return baskets.take(keep).with_focus(products)


def controls(
    baskets: Baskets, products: Sequence[str], *, quantities: bool = False
) -> pd.DataFrame:
    """Each basket's other purchases: in each category of ``products``, and outside them all.

    A control that would count no product is left out.
    """
    inside = pd.Index(sorted(baskets.categories[list(products)].dropna().unique()))
    groups = inside.get_indexer(baskets.categories)
    groups[groups < 0] = len(inside)
    groups[baskets.products.isin(products)] = -1
    bought = baskets.quantities if quantities else baskets.quantities > 0
    names = [f"[other {category}]" for category in inside] + ["[everything else]"]
    totals = pd.DataFrame(_totals(bought, groups, len(names)), columns=names)
    return totals.iloc[:, np.unique(groups[groups >= 0])]
