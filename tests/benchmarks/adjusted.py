"""Adjusted discovery, its effects, the placebo and order search."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

import basketlab as bl
from basketlab.baskets.placebo import placebo
from basketlab.baskets.simulate import random_world


def repeated(baskets, times):
    """The same trips, made by that many times the customers."""
    trips = pd.concat([baskets.trips] * times, ignore_index=True)
    codes = baskets.customer_codes()
    trips["customer"] = np.concatenate([codes * times + copy for copy in range(times)])
    quantities = sparse.vstack([baskets.quantities] * times, format="csr")
    return replace(baskets, quantities=quantities, trips=trips)


def cases(scale):
    theme, _ = placebo(repeated(bl.load_theme("bakery"), scale), planted=40)
    shop, _ = placebo(theme, replace(theme, focus=None).modelled(500), planted=400)
    anonymous = replace(theme, trips=theme.trips.drop(columns="customer"))
    network, size = bl.discover(theme, resamples=0), f"{len(theme):,} baskets"
    wide = random_world(7, sizes=[50 * scale], density=0.1 / scale).draw(10_000)
    return {
        f"adjusted discovery, 50 products, {size}": lambda: bl.discover(theme),
        f"adjusted discovery, 500 products, {size}": lambda: bl.discover(shop),
        f"adjusted discovery, no customers, {size}": lambda: bl.discover(anonymous),
        f"adjusted discovery, store and week, {size}": lambda: bl.discover(
            theme, covariates=["store", "week"]
        ),
        f"adjusted effects, 100 refits, {size}": lambda: bl.fit_demand(theme, network, draws=100),
        f"placebo, 50 products, {size}": lambda: placebo(theme, planted=40),
        f"order search, {wide.shape[1]} products, 10,000 baskets": lambda: bl.order_search(wide),
    }
