# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 12 · Which model's assortment earns most, and when?
#
# The two papers tell different stories. In one, a purchase leads to more purchases. In the other,
# a shopper who misses a product moves on to the next. Each model wins when it keeps the score.
#
# Here the shoppers are simulated, so the truth keeps the score. We make four kinds of shopper, fit
# every model to each, and see how much revenue each model's assortment gives away.

# %% tags=["parameters"]
seed = 0
profile = "full"  # or "quick"
output_dir = "runs/notebooks"
repeats = None  # worlds of each kind: 20, or 1 if quick

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

import basketlab as bl
from basketlab.lab.prose import bullets, count, listing, say
from basketlab.lab.worlds import KINDS, logit_model, random_shoppers
from basketlab.parallel import parallel_map

lab = bl.Lab("12", seed=seed, profile=profile, output_dir=output_dir, repeats=repeats)

# %% [markdown]
# ## Regret, by hand
#
# If $R(S)$ is the true revenue of assortment $S$, and $S^*$ is the best one, then
#
# $$\text{regret}(S) = 1 - \frac{R(S)}{R(S^*)}.$$
#
# Take a shelf with room for one of two coffees. Half of the shoppers buy the plain one at 3, and a
# tenth buy the fine one at 8. Plain coffee is the best seller, with $1.5$ a shopper against $0.8$.
# But suppose that a share of its buyers would switch. With half switching, fine coffee alone earns
# $8 \times (0.1 + 0.25) = 2.8$, and plain coffee alone $3 \times (0.5 + 0.05) = 1.65$.

# %%
coffees = pd.DataFrame({"observed": [0.5, 0.1], "price": [3, 8]}, ["plain", "fine"])
no_effects = pd.DataFrame(columns=["source", "target", "effect"])
shelf = bl.DemandModel(coffees.assign(category="coffee"), no_effects)
rows = {}
for share in (0, 0.5):
    earns = {
        name: shelf.value(name, objective="revenue", recapture=share) for name in coffees.index
    }
    rows[f"{share:.0%}"] = earns | {"regret of plain": 1 - earns["plain"] / max(earns.values())}
pd.DataFrame(rows).T.rename_axis("switching")

# %% [markdown]
# With both coffees always on the shelf, the receipts of these two worlds are identical. Only a gap
# on the shelf can tell them apart. So the choice of model is partly a choice of data.
#
# ## Four worlds
#
# Each kind of world has two categories of six products, and room for three of each. MNL is the
# multinomial logit of notebook [07](07_network_assortment.ipynb), and the Markov chain is that of
# notebook [08](08_markov_chain_em.ipynb).
#
# | World | Its shoppers |
# |---|---|
# | Network | buy any number of products; a purchase makes others more likely; nobody switches |
# | MNL | choose one product or none in each category; switchers spread in proportion to sales |
# | Markov chain | go from a missing product to the next; one category's choice shapes the other's |
# | Maximum surplus | buy what is furthest below the most they would pay; no model here is true |
#
# ## Seven ways to choose
#
# Four need only *receipts* from a shop that stocks everything. Three need *choice records*, which
# say what each shopper was offered, from a shop whose range varies at random. Every method sees
# the same number of shoppers.
#
# *Half recaptured* is the network with one guess added: half of those who miss a product try
# another of its category. The MNL is fitted to each kind of data. *Separate* and *linked chains*
# are Models 1 and 2 of notebook [09](09_markov_assortment.ipynb), fitted with the defaults, which
# pull a chain towards the MNL where data are thin. A record holds one choice a category, so in
# the network world it keeps one of the purchases at random.

# %%
LIMIT = 3
RULES = {"objective": "revenue", "category_limits": {"primary": LIMIT, "secondary": LIMIT}}


def from_receipts(world, baskets):
    model = bl.fit_demand(baskets, bl.discover(baskets, resamples=0))
    sold = baskets.wide(baskets.products).sum().groupby(baskets.categories)
    counts = [np.append(max(len(baskets) - each.sum(), 0), each) for _, each in sold]
    return {
        "best sellers": model.best_sellers(None, **RULES).products,
        "network": model.best_assortment(None, **RULES).products,
        "network, half recaptured": model.best_assortment(None, recapture=0.5, **RULES).products,
        "MNL": world.plan(logit_model(counts), LIMIT),
    }


# %%
def from_records(world, records):
    models = {
        "MNL": bl.fit_choice(records, method="logit"),
        "separate chains": bl.fit_choice(records, seed=seed),
        "linked chains": bl.fit_choice(records, {"secondary": "primary"}, seed=seed),
    }
    return {name: world.plan(model, LIMIT) for name, model in models.items()}


# %% [markdown]
# ## The experiment
#
# We draw a world, let its shoppers shop, fit each model and stock what it advises. The world then
# tells us what that assortment really earns, and what the best one would.

# %%
def trial(case):
    kind, shoppers, number = case
    world = random_shoppers(kind, number)
    plans = {
        "receipts": from_receipts(world, world.receipts(shoppers, number)),
        "records": from_records(world, world.records(shoppers, number)),
    }
    best = world.best_revenue(LIMIT)
    return [
        (*case, data, model, 100 * max(1 - world.revenue(plan) / best, 0))
        for data in plans
        for model, plan in plans[data].items()
    ]


# %%
FEW, MANY = 500, lab.scale(2_000, 20_000)
numbers = [10_000 * seed + repeat for repeat in range(repeats or lab.scale(1, 20))]
workers = lab.scale("threads", "processes")
cases = [(kind, shoppers, n) for kind in KINDS for shoppers in (FEW, MANY) for n in numbers]
rows = [row for rows in parallel_map(trial, cases, prefer=workers) for row in rows]
trials = pd.DataFrame(rows, columns=["world", "shoppers", "number", "data", "model", "regret"])

# %%
summary = trials.groupby(["shoppers", "data", "model", "world"], sort=False)["regret"]
summary = lab.table("12_regret", summary.agg(["mean", "sem", "max"]))
regret = {n: summary["mean"][n].unstack(sort=False) for n in (FEW, MANY)}
say(
    f"Mean regret in per cent over {count(len(numbers), 'world')} of each kind, with {MANY:,} "
    f"simulated shoppers in each{' (± its standard error)' * (len(numbers) > 1)}:"
)
cells = summary.loc[MANY].apply(lambda row: "{mean:.1f} ± {sem:.1f}".format(**row), axis=1)
cells.str.removesuffix(" ± nan").unstack(sort=False)

# %% [markdown]
# The same numbers as a picture, beside those from a much smaller sample. Darker is worse.

# %%
figure, axes = plt.subplots(1, 2, sharey=True, figsize=(9, 3.8))
for ax, (shoppers, table) in zip(axes, regret.items(), strict=True):
    table = table.set_axis([f"{data}: {model}" for data, model in table.index])
    table = table.rename(columns=lambda name: name.replace(" ", "\n"))
    shading = {"cmap": "Purples", "vmin": 0, "vmax": summary["mean"].max(), "cbar": False}
    sns.heatmap(table, annot=True, fmt=".1f", linewidths=1, ax=ax, **shading)
    ax.set(title=f"Mean regret (%), {shoppers:,} shoppers", xlabel="Simulated world")
lab.figure("12_regret")


# %% [markdown]
# ## What we found
#
# A shop seldom knows which world it is in. So we rank the methods by their mean regret over the
# worlds that it might be in, and note how each does in the worst of them.

# %%
def leader(table):
    """The method with the least mean regret, or all that tie for it."""
    mean = table.mean(axis=1)
    best = table[mean < mean.min() + 1e-9]
    worst = f"; {best.max(axis=None):.1f}% at worst" * (table.shape[1] > 1)
    return f"{' or '.join(f'**{name}**' for name in best.index)} ({mean.min():.1f}%{worst})"


# %%
many, few = regret[MANY], regret[FEW]
sellers, network = (many.loc["receipts", name] for name in ("best sellers", "network"))
bullets(
    f"Stocking the best sellers gives away {sellers.min():.1f}% to {sellers.max():.1f}% of the "
    "revenue, depending on the world.",
    f"The network gives away {network['network']:.1f}% in its own world, and up to "
    f"{network.drop('network').max():.1f}% in the others. Worlds where it beats the best sellers "
    f"on average: {listing(network.index[network < sellers - 1e-9])}.",
    f"With receipts alone, the least regret comes from {leader(many.loc['receipts'])}. With "
    f"choice records it comes from {leader(many.loc['records'])}.",
)

# %% [markdown]
# ### Which model suits which data
#
# Each entry names the method with the least mean regret. In brackets is that regret and, where
# several kinds of world are pooled, its mean in the worst of them.

# %%
SHOPPERS = {
    "buy several things together, and seldom switch": ["network"],
    "pick one of a kind, and switch if it is missing": list(KINDS[1:]),
    "could be either": list(KINDS),
}
lines = [f"| You have | Your shoppers | Best with {MANY:,} shoppers | Best with {FEW} |"]
lines.append("|---|---|---|---|")
for data, label in {"receipts": "receipts only", "records": "offers and choices"}.items():
    for habit, kinds in SHOPPERS.items():
        advice = " | ".join(leader(table.loc[data][kinds]) for table in (many, few))
        lines.append(f"| {label} | {habit} | {advice} |")
say("\n".join(lines))

# %% [markdown]
# This guide comes from small simulated shops with no returning customers, and offers that vary at
# random. Where two methods are within a couple of standard errors, take the simpler. If you have
# only receipts, see which picks hold across recapture rates with `model.stability()`. Then leave a
# few products off the shelf for a while, and watch what happens.
#
# ## Exercises
#
# **1.** In the coffee example, what share $r$ of shoppers must be willing to switch before the
# fine coffee is the better one to stock?

# %% tags=["solution"]
for share in np.arange(0, 1.01, 0.05):
    if shelf.best_assortment(1, objective="revenue", recapture=share).products == ["fine"]:
        break
say(f"On this grid, {share:.0%}. By hand, $0.8 + 4r > 1.5 + 0.3r$ when $r > {0.7 / 3.7:.3f}$.")

# %% [markdown]
# **2.** Means hide bad days. What is each method's worst regret, in per cent, over the draws of
# each kind of world?

# %% tags=["solution"]
summary["max"][MANY].unstack(sort=False).map("{:.1f}".format)

# %% [markdown]
# Next: [13](13_your_baskets.ipynb) runs the network on your own receipts.
