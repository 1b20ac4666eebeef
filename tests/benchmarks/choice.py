"""Markov chain choice. Run this file for the gaps, the 100-product fit and the commuter data."""

import resource
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import basketlab as bl
from basketlab.choice.surplus import Market

PARENTS = {"secondary": "primary"}
COMMUTERS = Path(__file__).parents[3] / "shared" / "data" / "sf-work.csv"
SEED = 2020


def numpy_e_step(rows, offers, counts):
    """The log-likelihood and expected counts, by two batched solves over the offer sets."""
    matrices = np.eye(len(rows)) - ~offers[:, :, None] * rows
    arrival = np.broadcast_to(rows[0], offers.shape)
    visits = np.linalg.solve(matrices.mT, arrival[..., None])[..., 0]
    sold = np.where(counts > 0, visits, 1.0)
    worth = np.linalg.solve(matrices, (counts / sold)[..., None])[..., 0]
    leaving = visits * ~offers
    leaving[:, 0] = 1
    return np.sum(counts * np.log(sold)), rows * (leaving.T @ worth)


def numpy_em(groups, start, goal, max_steps=20_000):
    """Plain EM until it reaches a log-likelihood. Returns its steps, and whether it got there."""
    rows = start.copy()
    for step in range(max_steps):
        total, expected = numpy_e_step(rows, *groups)
        if total >= goal:
            return step, True
        visits = expected.sum(axis=1, keepdims=True)
        np.divide(expected, visits, out=rows, where=visits > 0)
    return max_steps, False


def seconds(function):
    start = time.process_time()
    result = function()
    return time.process_time() - start, result


def priced_model(products):
    model = bl.ChoiceModel.random({"primary": products, "secondary": products}, PARENTS, seed=SEED)
    random = np.random.default_rng(SEED)
    return model, {name: np.append(0, random.uniform(1, 10, products)) for name in model.categories}


def wide_records(products):
    return bl.ChoiceModel.random({"shelf": products}, seed=SEED).simulate(10**6, assortments=5000)


def commuters(path):
    """San Francisco work trips, turned into the long form."""
    trips = pd.read_csv(path).rename_axis("customer").reset_index()
    modes = trips.columns[2:]
    long = trips.melt(["customer", "Choice"], var_name="alternative", value_name="available")
    long["chosen"] = long.alternative == modes[long.pop("Choice") - 1]
    return bl.read_records(long)


def held_out_scores(records):
    """Log-likelihood per customer under five-fold cross-validation."""
    fits = {"markov": {}, "no prior": {"shrinkage": "none"}, "logit": {"method": "logit"}}
    folds = records.folds(5)
    return {
        name: sum(bl.fit_choice(seen, **options).log_likelihood(unseen) for seen, unseen in folds)
        / len(records)
        for name, options in fits.items()
    }


def cases(scale):
    market, customers = Market.random(seed=SEED), 200_000 * scale
    records = market.simulate(customers)
    frame = records.to_frame()
    lines = frame.loc[frame.index.repeat(frame.pop("count"))]
    products = 10 if scale == 1 else 100
    wide, online = wide_records(products), priced_model(products)
    offline = priced_model(10 if scale == 1 else 30)
    apart = bl.ChoiceModel.random({f"shelf {k}": 25 for k in range(2 * scale)}, seed=SEED)
    tags = dict.fromkeys(apart.categories, np.linspace(0, 10, 26))
    return {
        f"read choice records, {customers:,} rows": partial(bl.read_records, lines),
        f"fit choice, {customers:,} customers": partial(bl.fit_choice, records, PARENTS),
        f"fit choice, {products} products, 5,000 offer sets": partial(bl.fit_choice, wide),
        f"online assortment, {products} products a category": partial(
            online[0].best_assortment, online[1], setting="online"
        ),
        f"offline assortment, {len(offline[0]['primary'].products)} products a category": partial(
            offline[0].best_assortment, offline[1]
        ),
        f"4 of 25 products in each of {len(tags)} unlinked categories": partial(
            apart.best_assortment, tags, size=4
        ),
    }


def _against_plain_em():
    records = Market.random(seed=SEED).simulate(10**6)
    bl.fit_choice(Market.random(2).simulate(100))  # loads the compiled code
    ours, model = seconds(partial(bl.fit_choice, records, PARENTS, shrinkage="none"))
    chains = [*records.groups("primary"), *records.groups("secondary", "primary")]
    # Plain EM is given our starting points for nothing.
    logit, pooled = (
        bl.fit_choice(records, **o) for o in ({"method": "logit"}, {"shrinkage": "none"})
    )
    second = 0.95 * pooled["secondary"].rows[0] + 0.05 * logit["secondary"].rows[0]
    starts = [logit["primary"].rows[0], *[second] * (len(chains) - 1)]
    # Plain EM may stop a millionth per customer short of our likelihood, chain by chain.
    goals = model.report.chains.eval("log_likelihood - 1e-6 * customers")
    theirs, runs = seconds(lambda: list(map(numpy_em, chains, starts, goals)))
    steps, reached = np.sum(runs, axis=0)
    return {
        "workload": "choice fit, 1,000,000 customers, 5,000 assortments, 10 + 10 products",
        "ours_s": ours,
        "peer": "plain EM, batched numpy solves",
        "peer_s": theirs,
        "note": f"CPU seconds to the same likelihood, which EM reached in {reached} of "
        f"{len(runs)} chains; {model.report.chains.steps.sum():,} steps against {steps:,}",
    }


def _against_milp(products):
    model, prices = priced_model(products)
    best = partial(model.best_assortment, prices)
    (ours, plan), (theirs, milp) = seconds(best), seconds(partial(best, method="milp"))
    return {
        "workload": f"offline assortment, {products} products a category",
        "ours_s": ours,
        "peer": "the MILP in HiGHS, 60 s limit",
        "peer_s": theirs,
        "note": f"revenue {plan.value:.4f} against {milp.value:.4f}; "
        f"gap {plan.gap:.2%} against {milp.gap:.2%}",
    }


def comparisons():
    return [_against_plain_em(), *map(_against_milp, (10, 30, 50))]


if __name__ == "__main__":
    took, fitted = seconds(partial(bl.fit_choice, wide_records(100)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"100 products: {took:.1f} s, {peak:.0f} MB, converged: {fitted.report.converged}")
    if COMMUTERS.exists():
        print("Commuters, held-out log-likelihood:", held_out_scores(commuters(COMMUTERS)))
    for comparison in comparisons():
        print(comparison, flush=True)
    for count in (10, 30, 50):
        chooser, price_list = priced_model(count)
        took, found = seconds(partial(chooser.best_assortment, price_list, size=count // 5))
        print(f"{count} products, size {count // 5}: {took:.1f} s, gap {found.gap:.2%}", flush=True)
