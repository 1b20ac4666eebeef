"""How often discovery is right, on simulated shoppers whose true effects are known.

Run ``python tests/benchmarks/calibration.py [SEEDS]``. None of the generators uses the package's
baseline or its placebo, and none is a logit in the trip's size.
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr, ndtri

import basketlab as bl
from basketlab.baskets.journey import THEMES
from basketlab.baskets.simulate import random_world
from basketlab.network.adjusted import adjusted_effects
from basketlab.parallel import parallel_map

MODELLED = 50


def real_trips(rng, households):
    """Some real households' trips: customers, sizes, and purchases of the pasta theme."""
    real = bl.load_theme("pasta")
    codes = real.customer_codes()
    real = real.take(np.isin(codes, rng.choice(codes.max() + 1, households, replace=False)))
    return real.customer_codes(), np.maximum(real.sizes, 1), real.wide().to_numpy()


def power_law(rng, households):
    """Real tastes times a power of the real size, which is seen with 30% noise."""
    customer, size, bought = real_trips(rng, households)
    pull = size[:, None] ** rng.uniform(0.6, 1.2, MODELLED)
    by_customer = [pd.DataFrame(values).groupby(customer).sum() for values in (bought, pull)]
    taste = (by_customer[0] / by_customer[1]).to_numpy()
    others = np.round(size * rng.lognormal(0, 0.3, len(size)))
    return customer, np.minimum(taste[customer] * pull, 0.95), others


def probit(rng, households):
    """A probit, with tastes from three latent traits and a Poisson count of other purchases."""
    customer, size, bought = real_trips(rng, households)
    traits = rng.normal(size=(households, 3)) @ rng.normal(0, 0.2, (3, MODELLED))
    taste = traits + rng.normal(0, 0.35, traits.shape)
    index = taste[customer] + np.log(size / size.mean())[:, None] * rng.uniform(0.25, 0.6, MODELLED)
    index += ndtri(bought.mean(axis=0) + 1e-4) * np.sqrt(1 + index.var(axis=0)) - index.mean(axis=0)
    return customer, ndtr(index), rng.poisson(size)


def whole_shop(rng, households, shelf=600, visits=63, tastes=True):
    """Each trip has a hidden length, which its customer's tastes spread over the whole shelf."""
    customer = np.repeat(np.arange(households), rng.geometric(1 / visits, households))
    liking = np.tile((np.arange(shelf) + 5.0) ** -0.9, (households, 1))
    if tastes:
        segments = rng.lognormal(0, 0.5, (6, shelf))
        liking *= segments[rng.integers(6, size=households)] * rng.gamma(0.7, size=liking.shape)
    liking /= liking.sum(axis=1, keepdims=True)
    length = rng.lognormal(1.9, 0.4, households)[customer] * rng.gamma(1.5, 1 / 1.5, len(customer))
    chances = -np.expm1(-length[:, None] * liking[customer, :MODELLED])
    return customer, chances, rng.poisson(length * liking[:, MODELLED:].sum(axis=1)[customer])


def rare(rng, households):
    """The probit world, with every product in 0.2 to 0.5% of the baskets."""
    customer, chances, others = probit(rng, households)
    scale = rng.uniform(0.002, 0.005, MODELLED) / chances.mean(axis=0)
    return customer, np.minimum(chances * scale, 0.95), others


def added(chances, effect):
    return np.minimum(chances + effect, 1)


def multiplied(chances, effect):
    """Effects that are not linear: each multiplies the odds by 2.2 to 12."""
    raised = chances * np.exp(10 * effect)
    return raised / (raised + 1 - chances)


def shop(world, households, planted, seed, customers=True, combine=added):
    """A world's baskets with effects planted, and each effect's mean where its source is bought.

    Empty baskets leave no receipt.
    """
    rng = np.random.default_rng([seed, households, planted])
    customer, chances, others = world(rng, households)
    order = rng.permutation(MODELLED)
    pairs = np.transpose(np.triu_indices(MODELLED, 1))
    effects = np.zeros((MODELLED, MODELLED))
    sources, targets = order[rng.choice(pairs, planted, replace=False)].T
    effects[sources, targets] = rng.uniform(0.08, 0.25, planted)
    names, truth = [f"p{k:02}" for k in range(MODELLED)], []
    bought = np.zeros(chances.shape, bool, order="F")
    for j in order:
        parents = np.flatnonzero(effects[:, j])
        push = bought[:, parents] @ effects[parents, j]
        bought[:, j] = rng.random(len(push)) < combine(chances[:, j], push)
        for i in parents:
            base, held = chances[bought[:, i], j], push[bought[:, i]]
            gain = combine(base, held) - combine(base, held - effects[i, j])
            truth.append((names[i], names[j], gain.mean()))

    others = np.minimum(others, 300).astype(int)
    starts = np.cumsum([0, *others])
    places = np.arange(starts[-1]) - np.repeat(starts[:-1], others)
    filler = sparse.csr_array((np.ones(starts[-1]), places, starts), (len(others), 300))
    quantities = sparse.hstack([sparse.csr_array(bought), filler], format="csr", dtype=np.float32)
    catalogue = pd.DataFrame(index=names + [f"other {k}" for k in range(300)])
    trips = pd.DataFrame({"customer": customer} if customers else {}, range(len(customer)))
    baskets = bl.Baskets(quantities, catalogue, trips, tuple(names))
    truth = pd.DataFrame(truth, columns=["source", "target", "effect"])
    return baskets.take(baskets.sizes > 0), truth


def trial(seed, **design):
    """One shop's counts of found and false edges, and of intervals that cover the truth."""
    baskets, truth = shop(seed=seed, **design)
    network = bl.discover(baskets, resamples=0)
    counts = network.recovery(truth)[["true", "found", "false", "reversed"]].to_dict()
    if len(truth):
        fitted = adjusted_effects(baskets, replace(network, edges=truth))[0]
        found = network.edges.merge(truth, on=["source", "target"], suffixes=(" fitted", ""))
        counts["covered"] = truth["effect"].between(fitted["low"], fitted["high"]).sum()
        counts["rows"] = len(found)
        counts["rows covered"] = found["effect"].between(found["low"], found["high"]).sum()
    return counts


def summary(seeds, **design):
    null, planted = (
        pd.DataFrame(parallel_map(partial(trial, planted=count, **design), seeds))
        for count in (0, 40)
    )
    total = planted.sum()
    return {
        "false, none planted": null["false"].mean(),
        "most": null["false"].max(),
        "found %": 100 * total["found"] / total["true"],
        "false %": 100 * total["false"] / (total["found"] + total["false"]),
        "reversed %": 100 * total["reversed"] / total["true"],
        "covered %": 100 * total["covered"] / total["true"],
        "found rows covered %": 100 * total["rows covered"] / total["rows"],
    }


def arrows(seeds, regime, fewest=10_000):
    """Each search on Algorithm 3's data, as percentages of the true edges or of those reported."""

    def one(seed):
        world = random_world(seed, regime)
        baskets = world.baskets(np.random.default_rng([seed, 1]).integers(fewest, 10_001), seed)
        networks = {
            "pc": bl.pc(baskets.wide()),
            "order search": bl.order_search(baskets.wide()),
            "adjusted": bl.discover(baskets, resamples=0),
        }
        return pd.DataFrame({name: n.recovery(world.effects) for name, n in networks.items()}).T

    total = sum(parallel_map(one, seeds))
    shares = total[["found", "right", "reversed", "undirected"]].div(total["true"], axis=0)
    return 100 * shares.assign(false=total["false"] / (total["found"] + total["false"]))


def halves(baskets, splits):
    """Arrows found in two halves of the customers, and how many of the shared ones disagree."""
    counts = pd.Series(0, ["arrows a half", "in both", "opposite"])
    for seed in range(splits):
        found = (bl.discover(half, resamples=0).edges for half in baskets.split(seed=seed))
        first, second = ({*map(tuple, e[e["directed"]].to_numpy()[:, :2])} for e in found)
        opposite = len(first & {pair[::-1] for pair in second})
        counts += [len(first) + len(second), len(first & second) + opposite, opposite]
    return counts / [2 * splits, 1, 1]


def regret(baskets, truth):
    """The share of the best sales that assortments of 5, 10 and 15 miss under the true effects."""
    network = bl.discover(baskets, resamples=0)
    both, one = (bl.fit_demand(baskets, network, both_ways=way) for way in (True, False))
    true = bl.DemandModel(one.catalogue, truth)
    rules = {"both ways": both.best_assortment, "one way": one.best_assortment}
    rules["best sellers"] = one.best_sellers
    best = {size: true.best_assortment(size).value for size in (5, 10, 15)}
    return {
        name: 100 * np.mean([1 - true.value(rule(k).products) / best[k] for k in best])
        for name, rule in rules.items()
    }


def algorithm_3(regime, seed):
    world = random_world(seed, regime)
    return world.baskets(5000, seed), world.effects


SHOPS = {regime: partial(algorithm_3, regime) for regime in ("printed", "sparse")} | {
    world.__name__: partial(shop, world, 500, 40) for world in (power_law, whole_shop)
}
DESIGNS = {
    f"{world.__name__.replace('_', ' ')}, {households:,} households": {
        "world": world,
        "households": households,
    }
    for world in (power_law, probit, whole_shop)
    for households in (500, 2469)
} | {
    "effects on the odds": {"world": whole_shop, "households": 2469, "combine": multiplied},
    "rare products": {"world": rare, "households": 2469},
    "every product modelled": {"world": partial(whole_shop, shelf=MODELLED), "households": 500},
    "1.5 trips a customer": {"world": partial(whole_shop, visits=1.5), "households": 12_000},
    "1.2 trips a customer": {"world": partial(whole_shop, visits=1.2), "households": 20_000},
    "no customers: power law": {"world": power_law, "households": 500, "customers": False},
    "no customers: probit": {"world": probit, "households": 500, "customers": False},
    "no customers: whole shop": {"world": whole_shop, "households": 500, "customers": False},
    "no customers: probit, 2,469": {"world": probit, "households": 2469, "customers": False},
}

if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 20)
    bl.complete_journey()
    for name, design in DESIGNS.items():
        figures = summary(seeds, **design).items()
        print(f"{name}:", "; ".join(f"{key} {value:.3g}" for key, value in figures), flush=True)
    graphs = range(5 * len(seeds))
    regimes = {
        (regime, f"at least {fewest:,} baskets"): arrows(graphs, regime, fewest)
        for regime in ("printed", "sparse")
        for fewest in (1000, 10_000)
    }
    print(pd.concat(regimes).round(1).to_string())
    real = {theme: bl.load_theme(theme) for theme in THEMES}
    real["top 300"] = bl.complete_journey().with_focus(bl.complete_journey().modelled(300))
    table = pd.DataFrame({name: halves(baskets, 10) for name, baskets in real.items()})
    print(table.T.round(1).to_string())
    for name, make in SHOPS.items():
        table = pd.DataFrame(parallel_map(lambda seed, make=make: regret(*make(seed)), seeds))
        print(f"regret %, {name}:", table.agg(["mean", "sem"]).round(2).to_dict("list"))
