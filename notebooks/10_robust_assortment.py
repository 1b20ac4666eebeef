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
# # 10 · What if data are thin, or categories form a tree?
#
# Linking two categories is costly. With ten products in each, there are eleven secondary chains
# of a hundred parameters, and a slow seller's chain may rest on a dozen customers. An optimiser
# will seek out the most hopeful errors and build its plan on them.
#
# Liu (2020) sketches three remedies as work in progress, and suggests a tree of categories. None
# is tested there. We build them and measure them. All customers in this notebook are simulated.

# %% tags=["parameters"]
seed = 0
profile = "full"  # or "quick"
output_dir = "runs/notebooks"
repeats = None  # markets at each sample size; None follows the profile

# %%
from math import ceil

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

import basketlab as bl
from basketlab import plots
from basketlab.choice.category import Category
from basketlab.choice.report import offers_made
from basketlab.choice.surplus import Market
from basketlab.lab.prose import listing, say, tally
from basketlab.parallel import parallel_map

lab = bl.Lab("10", seed=seed, profile=profile, output_dir=output_dir, repeats=repeats)
repeats = lab.parameters.repeats or lab.scale(2, 30)
parents = {"secondary": "primary"}

# %% [markdown]
# ## Borrowing from the pooled chain
#
# One chain $\bar Q$, fitted to all customers, is steady but ignores the primary choice $m$.
# Pulling each $Q_m$ towards it is called *shrinkage*. The paper blends the two, as
# $\tilde Q_m = \omega_m Q_m + (1 - \omega_m) \bar Q$.
#
# - The **proportional** weight is $\omega_m = n T_m / (n T_m + T)$, where $T_m$ of the $T$
#   customers chose $m$ among $n$ products. It depends only on shares, so it does not near 1 as the
#   data grow.
# - The **greedy** weight has the least absolute error on the customers that $Q_m$ was fitted to.
#   We also try a fairer form, which has the greatest likelihood of **held-out** customers.
#
# The package's default is a **Dirichlet prior**. It adds $\kappa$ imagined customers, who follow
# the pooled chain, to each row of the expected counts $G$ of notebook
# [08](08_markov_chain_em.ipynb):
#
# $$Q_{m,ij} = \frac{G_{m,ij} + \kappa\, \bar Q_{ij}}{\sum_k G_{m,ik} + \kappa}.$$
#
# A well-trodden row keeps its own estimate, and a thin one leans on the pool. The spark matrix
# $\sigma$ gets the same treatment, and the pooled chain leans in turn on a multinomial logit.
# Cross-validation picks each $\kappa$. Here is one row with $\kappa = 8$, to check by hand.

# %%
pooled = pd.Series({"no purchase": 0.5, "pesto": 0.25, "ragu": 0.25})
moved = pd.DataFrame([[0, 2, 0], [0, 200, 0]], ["2 moves seen", "200 moves seen"], pooled.index)
(moved + 8 * pooled).div(moved.sum(axis=1) + 8, axis=0)

# %% [markdown]
# These are the weights $\omega_m$ in one market of notebook [09](09_markov_assortment.ipynb),
# with 2,000 customers.

# %%
market = Market.random(seed=seed)
records = market.simulate(2000, seed=seed)
weights = {}
for rule in ("proportional", "greedy", "greedy-held-out"):
    chains = bl.fit_choice(records, parents, shrinkage=rule).report.chains
    chains = chains[chains.category == "secondary"].set_index(["after", "customers"])
    weights[rule] = chains.weight
weights = pd.DataFrame(weights).rename_axis(["primary choice", "customers"])
lab.table("10_weights", weights.rename(lambda m: f"product {m}" if m else "no purchase", level=0))

# %% [markdown]
# ## Planning for the worst
#
# The third remedy lets each entry of $Q$ lie anywhere between its least and greatest value over
# the $\tilde Q_m$. It then seeks the offer with the best worst case.
#
# The paper's programme (6) fixes the flows of customers before the matrix is chosen. But the
# flows depend on the matrix. The sound form works row by row, with the worth $h$ and prices $s$
# of notebook 09. Let $U_j$ hold the rows that sum to 1 and lie in that *box* of bounds:
#
# $$h_j = \max\Big(s_j,\ \min_{p \in U_j} p \cdot h\Big).$$
#
# For the minimum, start at the lower bounds and give what is left to the least valuable outcomes.
# Say that tomato sauce sells at 4. If we drop it, 10 to 40% of its customers leave, 10 to 50%
# turn to a sauce at 3, and 20 to 70% to one at 10.

# %%
h = np.array([0, 3, 10])
lower, upper = np.array([0.1, 0.1, 0.2]), np.array([0.4, 0.5, 0.7])
worst = lower.copy()
for k in np.argsort(h):
    worst[k] += min(upper[k] - lower[k], 1 - worst.sum())
say(
    f"The worst row is {listing(f'{p:.1f}' for p in worst)}, which is worth {worst @ h:.1f}. So "
    f"the robust plan {'keeps' if worst @ h <= 4 else 'drops'} the tomato sauce."
)

# %% [markdown]
# ## Which remedy earns most?
#
# For each market and sample size, every rule fits the same customers and chooses an offline
# assortment. We score it in the true market, as a percentage of the true optimum. We also keep
# what each model promised, to see how far it fools itself. “Independent” is Model 1 of notebook
# 09, and “No shrinkage” is Model 2. “Robust” builds its box from the proportional blends.

# %%
rules = {
    "Independent": {"shrinkage": "none"},
    "No shrinkage": {"parents": parents, "shrinkage": "none"},
    "Proportional": {"parents": parents, "shrinkage": "proportional"},
    "Greedy": {"parents": parents, "shrinkage": "greedy"},
    "Greedy, held out": {"parents": parents, "shrinkage": "greedy-held-out"},
    "Dirichlet": {"parents": parents},
}
sizes = lab.scale([500, 10_000], [500, 2000, 10_000, 100_000])
products = lab.scale(6, 10)


# %%
def experiment(draw):
    market = Market.random(products, seed=draw)
    best, rows = market.best_revenue() / 100, []
    for customers in sizes:
        records = market.simulate(customers, assortments=1000, seed=draw)
        models = {rule: bl.fit_choice(records, **options) for rule, options in rules.items()}
        plans = {rule: model.best_assortment(market.prices) for rule, model in models.items()}
        plans["Robust"] = models["Proportional"].best_assortment(market.prices, robust=True)
        for rule, plan in plans.items():
            earned = market.revenue(plan.offers)
            rows.append((draw, customers, rule, earned / best, plan.value / best))
        rows.append((draw, customers, "Offer everything", market.revenue() / best, np.nan))
    return pd.DataFrame(rows, columns=["market", "customers", "rule", "earned", "promised"])


# %%
runs = pd.concat(parallel_map(experiment, range(10**5 * seed, 10**5 * seed + repeats)))

# %% [markdown]
# A mean can hide disasters, so we also show the worst decile: the mean of the worst tenth of the
# markets, or the worst one if there are ten or fewer.

# %%
earned = runs.groupby(["rule", "customers"], sort=False).earned
summary = pd.DataFrame(
    {
        "mean": earned.mean(),
        "standard error": earned.sem(),
        "worst decile": earned.agg(lambda scores: scores.nsmallest(ceil(repeats / 10)).mean()),
    }
)
lab.table("10_thin_data", summary)
summary.unstack(sort=False).map("{:.1f}".format)

# %%
_, axes = plt.subplots(1, 2, figsize=(9, 4), sharey=True)
dashes = [(2, 2) if rule in ("Greedy", "Offer everything") else "" for rule in runs.rule.unique()]
style = {"palette": [*plots.PALETTE, "black"], "markers": True, "dashes": dashes}
for ax, measure in zip(axes, ["mean", "worst decile"], strict=True):
    lines = summary[measure].unstack("rule", sort=False)
    sns.lineplot(lines, legend=ax is axes[1], ax=ax, **style)
    ax.set(xscale="log", xlabel="Customers", title=measure.capitalize())
    ax.set_xticks(sizes, [f"{customers:,}" for customers in sizes])
    ax.minorticks_off()
axes[0].set_ylabel("Revenue, % of the true optimum")
sns.move_legend(axes[1], "upper left", bbox_to_anchor=(1, 1), title=None)
lab.figure("10_thin_data")

# %% [markdown]
# The *disappointment* is what a model promised less what it earned, in points of the true optimum.
# Below zero, the plan did better than promised. Even the robust promise can be too high, since its
# box covers $Q$ and none of the other estimates.

# %%
runs["disappointment"] = runs.promised - runs.earned
overreach = runs.pivot_table("disappointment", "rule", "customers", sort=False)
lab.table("10_disappointment", overreach).map("{:+.1f}".format)

# %% [markdown]
# ## A tree of categories
#
# A console leads to games, and also to accessories. A game may lead on to a subscription. The
# same recursion covers any tree, from the leaves to the root. A sale is worth its price and all
# that it sparks in the categories $c$ just below, each with its own $\sigma$, $Q$ and $h$:
#
# $$R(j) = \text{price}_j + \sum_c V_c(j), \qquad
# h_{mj} = \max\Big(R(j), \sum_k Q_{m,jk}\, h_{mk}\Big), \qquad
# V_c(m) = \sum_j \sigma_{mj}\, h_{mj}.$$
#
# In this made-up shop the figures are margins. We draw the chains at random, but let few
# people want anything after no purchase in the category above.

# %%
margins = {
    "console": {"handheld": 25, "standard": 15, "pro": 20},
    "game": {"puzzle": 6, "racing": 18, "football": 24, "adventure": 30},
    "accessory": {"case": 5, "controller": 22, "headset": 35},
    "subscription": {"monthly": 8, "yearly": 45},
}
tree = {"game": "console", "accessory": "console", "subscription": "game"}
arrows = pd.DataFrame({"source": tree.values(), "target": tree.keys(), "directed": True})
lab.figure("10_tree", plots.draw_network(arrows))

# %%
drawn = bl.ChoiceModel.random({name: list(m) for name, m in margins.items()}, tree, seed=seed)
categories = []
for c in drawn.categories.values():
    arrival = c.arrival.copy()
    if c.parent:
        arrival[0] = 0.1 * arrival[0] + 0.9 * np.eye(len(c.outcomes))[0]
    categories.append(Category(c.name, arrival, c.transitions, c.parent, c.products))
truth = bl.ChoiceModel(categories)

# %% [markdown]
# We fit the tree to simulated customers, allow two products a category, and score each plan under
# the true model.

# %%
records = truth.simulate(50_000, seed=seed)
linked, apart = bl.fit_choice(records, tree), bl.fit_choice(records)
plans = {
    "Categories apart": apart.best_assortment(margins, size=2),
    "Tree, offline": linked.best_assortment(margins, size=2),
    "True model, offline": truth.best_assortment(margins, size=2),
}
online = linked.best_assortment(margins, size=2, setting="online")
stocked = pd.DataFrame({name: plan.products for name, plan in plans.items()}).T
stocked = stocked.map(", ".join)
stocked["margin per customer"] = [truth.revenue(margins, plan) for plan in plans.values()]
lab.table("10_tree_plans", stocked.rename_axis("plan"))

# %% [markdown]
# Online, each offer can follow the choice just above it.

# %%
offers_made(linked, online).loc[list(tree)].map(", ".join).to_frame()


# %% [markdown]
# ## What we found

# %%
def leaders(scores):
    """The fitted rules that share the best score, to the decimal that the table shows."""
    shown = scores.drop("Offer everything").round(1)
    best = shown.index[shown == shown.max()]
    return f"a tie of {len(best)} rules" if len(best) > 3 else listing(f"“{rule}”" for rule in best)


few, many = sizes[0], sizes[-1]
mean, tail = (summary[measure].unstack("rule") for measure in ("mean", "worst decile"))
paired = runs[runs.customers == few].pivot(index="market", columns="rule", values="earned")
gain = paired["Dirichlet"] - paired["No shrinkage"]
say(
    f"With {few:,} customers, the linked model with no shrinkage earned "
    f"{mean.loc[few, 'No shrinkage']:.1f}% of the optimum, and promised "
    f"{mean.loc[few, 'No shrinkage'] + overreach.loc['No shrinkage', few]:.1f}%. The Dirichlet "
    f"prior changed its earnings by {gain.mean():+z.1f} points (standard error {gain.sem():.1f}). "
    f"Among the fitted rules, first place went to {leaders(mean.loc[few])} on average, and to "
    f"{leaders(tail.loc[few])} in the worst decile."
)

# %%
say(
    f"With {many:,} customers, first place went to {leaders(mean.loc[many])}, at "
    f"{mean.loc[many].drop('Offer everything').max():.1f}%. The robust plan earned "
    f"{mean.loc[many, 'Robust']:.1f}%. Its box holds the real differences between the chains as "
    "well as their noise, so it does not close as the data grow."
)

# %%
everything = round(paired["Offer everything"].mean(), 1)
enough = [f"{n:,} customers" for n in sizes if round(mean.loc[n, "Dirichlet"], 1) > everything]
say(
    f"Offering everything needs no data, and earned {everything}%. The Dirichlet fit "
    f"{f'first beat that with {enough[0]}' if enough else 'never beat that in our samples'}. "
    "In our table of weights, the paper's greedy rule chose 1, which is no shrinkage, for "
    f"{tally(weights.greedy == 1, 'chain')}."
)

# %%
scores = stocked["margin per customer"]
say(
    f"In the tree, planning the categories apart earned {scores['Categories apart']:.2f} per "
    f"customer. The fitted tree earned {scores['Tree, offline']:.2f} offline and "
    f"{truth.revenue(margins, online):.2f} online."
)

# %% [markdown]
# ## Exercises
#
# **1.** A product has a tenth of the sales in a category of ten. What is its proportional weight
# with 500 customers, and with five million?

# %% tags=["solution"]
thin, thick = (10 * (total / 10) / (10 * (total / 10) + total) for total in (500, 5_000_000))
say(f"It is {thin:g} and then {thick:g}. However sure we are of that chain, we blend it as much.")

# %% [markdown]
# **2.** What does the insurance cost? In the tree, compare the usual and the robust plan, each by
# its expected margin and by its worst case.

# %% tags=["solution"]
usual, careful = (linked.best_assortment(margins, robust=robust) for robust in (False, True))
cost = usual.value - linked.revenue(margins, careful)
cover = careful.value - linked.revenue(margins, usual, robust=True)
trade = f"It costs {cost:z.2f} of the expected margin, and adds {cover:z.2f} to the worst case."
say("Nothing, as the two plans are the same." if usual.products == careful.products else trade)

# %% [markdown]
# **3.** Suppose that we wrongly hang the subscription under the console. Can held-out customers
# tell us so?

# %% tags=["solution"]
seen, unseen = records.folds(5, seed)[0]
trees = {"game": tree, "console": tree | {"subscription": "console"}}
held_out = pd.Series({k: bl.fit_choice(seen, t).log_likelihood(unseen) for k, t in trees.items()})
lead = np.ptp(held_out)
say(f"They favour the {held_out.idxmax()} as its parent, by {lead:,.0f} in log-likelihood.")

# %% [markdown]
# Next: [11](11_which_edges_to_trust.ipynb) returns to baskets, and asks which edges survive a
# placebo.
