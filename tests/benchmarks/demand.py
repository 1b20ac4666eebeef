"""The equations, the hypothesis tests and the assortment programme, on simulated shops."""

from collections.abc import Callable
from functools import partial
from time import process_time

import numpy as np
import pandas as pd
from scipy import sparse

import basketlab as bl
from basketlab.demand.comparison import Study
from basketlab.demand.logit import CategoryLogit

PEER_SECONDS = 20


def shop(products: int, parents: float = 1.5, seed: int = 2027) -> bl.DemandModel:
    """Long-tailed sales, categories of about 20, and effects of which a fifth are negative."""
    rng = np.random.default_rng(seed)
    names = [f"p{j}" for j in range(products)]
    pairs = [
        (names[i], names[j])
        for j in range(products)
        for i in rng.choice(j, min(j, rng.poisson(parents)), replace=False)
    ]
    effects = pd.DataFrame(pairs, columns=["source", "target"])
    raises = rng.random(len(pairs)) < 0.8
    effects["effect"] = rng.uniform(0.03, 0.3, len(pairs)) * np.where(raises, 1, -0.2)
    catalogue = {
        "base": 0.005 + rng.lognormal(-5, 0.8, products),
        "price": rng.lognormal(1, 0.5, products),
        "space": rng.uniform(0.5, 3, products),
        "category": rng.integers(products // 20, size=products).astype(str),
    }
    return bl.DemandModel.from_base_rates(pd.DataFrame(catalogue, names), effects)


def receipts(model: bl.DemandModel, count: int) -> bl.Baskets:
    """Sparse baskets at about the model's rates, with 40 for each customer."""
    rng = np.random.default_rng(1)
    rows = [rng.integers(count, size=int(rate * count)) for rate in model.catalogue["observed"]]
    columns = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    entries = (np.ones(len(columns), np.float32), (np.concatenate(rows), columns))
    trips = pd.DataFrame({"customer": rng.integers(count // 40, size=count)})
    return bl.Baskets(sparse.csr_array(entries, (count, len(rows))), model.catalogue, trips)


def hypothesis_1(baskets: bl.Baskets, network: bl.Network) -> list[float]:
    study = Study(baskets, network)
    networks = study.complete(), study.correlated(), study.causal()
    return [study.fit(study.one_way(edges)).bic for edges in networks]


def hypothesis_2(baskets: bl.Baskets, network: bl.Network) -> list[float]:
    study = Study(baskets, network)
    edges = study.causal()
    ties = study.ties(edges, "category", "category")
    return [test(edges, ties).p for test in (study.likelihood_ratio, study.wald)]


def cases(scale: int) -> dict[str, Callable[[], object]]:
    theme, count, products = shop(60), 150_000 * scale, 50 * scale
    baskets, network = receipts(theme, count), bl.Network.from_edges(theme.effects, theme.products)
    model, size = shop(products), products // 5
    sampled = receipts(model, 20_000)
    refitted = bl.fit_demand(sampled, bl.Network.from_edges(model.effects, model.products))
    rules = {"objective": "revenue", "shelf_space": 1.5 * size, "category_limits": {"0": 2}}
    data = f"{count:,} baskets"
    return {
        f"fit_demand, {data}": partial(bl.fit_demand, baskets, network),
        f"fit_demand with 20 refits, {data}": partial(bl.fit_demand, baskets, network, draws=20),
        f"hypothesis 1, {data}": partial(hypothesis_1, baskets, network),
        f"hypothesis 2, {data}": partial(hypothesis_2, baskets, network),
        f"MNL and Algorithm 4, {data}": lambda: CategoryLogit.fit(baskets, theme.products).greedy(
            20
        ),
        f"assortment, {size} of {products}": partial(model.best_assortment, size),
        f"assortment with rules, {size} of {products}": partial(
            model.best_assortment, size, **rules
        ),
        f"assortment with recapture, {size} of {products}": partial(
            model.best_assortment, size, recapture=0.5
        ),
        f"picks across recapture, 10 of {products}": partial(refitted.stability, 10),
        f"cost of dropping each of {products}": partial(model.drop_costs, recapture=0.5),
        f"assortment to a 0.1% gap, {100 * scale} of {500 * scale:,}": partial(
            shop(500 * scale).best_assortment, 100 * scale, gap=0.001
        ),
    }


def _both_forms(parents: float) -> dict:
    """The two forms on three shops in all, with one solver and one time limit."""
    seconds, stopped = {"tight": 0.0, "printed": 0.0}, []
    for seed in (11, 12, 13):
        model = shop(1000, parents, seed)
        for form in seconds:
            start = process_time()
            plan = model.best_assortment(200, form=form, time_limit=PEER_SECONDS)
            seconds[form] += process_time() - start
            stopped += [] if plan.optimal else [f"{form} stopped at a gap of {plan.gap:.2%}"]
    return {
        "workload": f"200 of 1,000 products, three shops, edges a product: {parents:g}",
        "ours_s": seconds["tight"],
        "peer": "printed form, HiGHS",
        "peer_s": seconds["printed"],
        "note": "; ".join(stopped) or "all proven optimal",
    }


def comparisons() -> list[dict]:
    return [_both_forms(parents) for parents in (1, 1.5, 2)]
