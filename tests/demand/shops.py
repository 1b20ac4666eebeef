"""Random demand models, and a slow reading of their definition that shares no code with them."""

from itertools import combinations

import numpy as np
import pandas as pd

from basketlab import DemandModel


def random_shop(seed, products=8, parents=1.5, categories=3):
    """A model with effects of both signs, strong enough to push some equations below zero."""
    rng = np.random.default_rng(seed)
    names = [f"p{j}" for j in range(products)]
    rows = [
        (names[i], names[j], rng.uniform(-0.9, 0.9))
        for j in range(products)
        for i in rng.permutation(j)[: rng.poisson(parents)]
    ]
    catalogue = pd.DataFrame(
        {
            "observed": rng.uniform(0.01, 0.4, products),
            "category": [f"c{j % categories}" for j in rng.permutation(products)],
            "price": rng.uniform(0.5, 9, products),
            "margin": rng.uniform(-1, 3, products),
            "space": rng.uniform(0.5, 3, products),
        },
        names,
    )
    return DemandModel(catalogue, pd.DataFrame(rows, columns=["source", "target", "effect"]))


def definition(model, column=None, recapture=0.0):
    """The value of a set of products. Parents come before their children in the catalogue."""
    seen, category = (model.catalogue[name].to_dict() for name in ("observed", "category"))
    worth = model.catalogue[column].to_dict() if column else dict.fromkeys(seen, 1)
    edges = model.effects[["source", "target", "effect"]].to_numpy().tolist()
    others = {i: [j for j in seen if j != i and category[j] == category[i]] for i in seen}

    def value(stocked):
        sales = dict.fromkeys(seen, 0.0)
        for j in filter(stocked.__contains__, seen):
            rate = seen[j] + sum(b * (sales[i] - seen[i]) for i, to, b in edges if to == j)
            for i in set(others[j]) - set(stocked):
                rate += recapture * seen[i] * seen[j] / sum(seen[k] for k in others[i])
            sales[j] = max(rate, 0)
        return sum(worth[j] * sales[j] for j in seen)

    return value


def subsets(products, size):
    return [set(chosen) for k in range(size + 1) for chosen in combinations(products, k)]
