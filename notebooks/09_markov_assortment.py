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
# # 09 · Does cross-selling change the assortment?
#
# Dropping a product can pay, if its customers move to a dearer one. With two categories there is
# more to weigh, since each pasta also sparks sales of sauce.
#
# Liu (2020) finds the best assortment with a linear programme, and reports about 1 to 5% more
# revenue than from treating the categories apart. We write that programme and its dual, see where
# it stops being exact, and rerun the paper's Table 1. All customers in this notebook are
# simulated.

# %% tags=["parameters"]
seed = 0
profile = "full"  # or "quick"
output_dir = "runs/notebooks"
repeats = None  # markets for each column of Table 1; None follows the profile

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pulp
from scipy.special import stdtrit

import basketlab as bl
from basketlab import plots
from basketlab.choice.category import Category
from basketlab.choice.surplus import Market
from basketlab.lab import ledger
from basketlab.lab.prose import listing, say
from basketlab.parallel import parallel_map
from basketlab.solver import InfeasibleError, solve

lab = bl.Lab("09", seed=seed, profile=profile, output_dir=output_dir, repeats=repeats)
repeats = lab.parameters.repeats or lab.scale(2, 20)

# %% [markdown]
# ## Two pastas and two sauces
#
# The notation is that of notebook [08](08_markov_chain_em.ipynb), with prices $r$ for pasta and
# $s$ for sauce. Ravioli is the dearer pasta, but its buyers seldom want sauce. Spaghetti's do.
# Every array starts with no purchase, and then has ravioli and spaghetti, or pesto and tomato.

# %%
r, s = np.array([0, 10, 6]), np.array([0, 12, 5])
arrival = np.array([0.1, 0.4, 0.5])
P = np.array([[1, 0, 0], [0.1, 0, 0.9], [0.1, 0.9, 0]])
spark = np.array([[0.7, 0.2, 0.1], [0.9, 0, 0.1], [0.1, 0.8, 0.1]])
Q = np.array([[[1, 0, 0], [0.5, 0, 0.5], [0.4, 0.6, 0]]] * 3)
pasta = Category("pasta", arrival, P, products=("ravioli", "spaghetti"))
sauce = Category("sauce", spark, Q, parent="pasta", products=("pesto", "tomato"))
shop, prices = bl.ChoiceModel([pasta, sauce]), {"pasta": r, "sauce": s}

# %% [markdown]
# With so few products we can try every pair of offers. Each cell is revenue per customer.
#
# Try spaghetti and pesto by hand. Spaghetti sells to $0.5 + 0.4 \times 0.9 = 0.86$ of the
# customers. Of those, $0.8 + 0.1 \times 0.6$ take pesto, and of the others $0.2 + 0.1 \times 0.6$.
# Multiply by the prices, 6 and 12.

# %%
pastas = {"ravioli": ["ravioli"], "spaghetti": ["spaghetti"], "both": pasta.products}
sauces = {"pesto": ["pesto"], "tomato": ["tomato"], "both": sauce.products}
tried = {
    column: {row: shop.revenue(prices, {"pasta": p, "sauce": q}) for row, p in pastas.items()}
    for column, q in sauces.items()
}
pd.DataFrame(tried).rename_axis(index="pasta", columns="sauce")

# %% [markdown]
# ## The linear programme
#
# A customer's *worth* is the revenue that we can expect from her. Let $g_m$ be the worth of a
# customer who now wants pasta $m$. Let $h_{mj}$ be the worth of one who chose $m$ and now wants
# sauce $j$. At each product the shop either sells or passes her on, and her worth is the greater
# of the two:
#
# $$\begin{aligned} \min\ \sum_m \lambda_m g_m \quad\text{with}\quad
# g_m &\ge r_m + \sum_j \sigma_{mj} h_{mj}, & g_m &\ge \sum_k P_{mk}\, g_k, \\
# h_{mj} &\ge s_j, & h_{mj} &\ge \sum_k Q_{m,jk}\, h_{mk}. \end{aligned}$$
#
# The outcome “no purchase” has only the left-hand constraint. It still sparks sales of sauce, so
# $g_0$ is not zero. The paper's programme (4) drops the $m$ from some of these terms, and we put
# it back.

# %%
M, N = range(len(r)), range(len(s))
primal = pulp.LpProblem("worth", pulp.LpMinimize)
g = [primal.add_variable(f"g{m}") for m in M]
h = [[primal.add_variable(f"h{m}_{j}") for j in N] for m in M]
primal += pulp.lpDot(arrival, g)
for m in M:
    primal += g[m] >= r[m] + pulp.lpDot(spark[m], h[m])
    if m:
        primal += g[m] >= pulp.lpDot(P[m], g)
    for j in N:
        primal += h[m][j] >= s[j]
        if j:
            primal += h[m][j] >= pulp.lpDot(Q[m, j], h[m])
worth = solve(primal).value

# %% [markdown]
# A product is stocked where selling it, with the sauce that it sparks, is worth at least as much
# as passing the customer on.

# %%
sell = r + (spark * [[v.value() for v in row] for row in h]).sum(axis=1)
values = pd.DataFrame({"price": r, "sell": sell, "pass on": P @ [v.value() for v in g]})
values["stock"] = values["sell"] >= values["pass on"]
values.set_axis(pasta.outcomes).iloc[1:]


# %% [markdown]
# ## Its dual, and what the multipliers mean
#
# Each constraint has a multiplier, and each multiplier is a flow of customers. At pasta $m$,
# $w_m$ buy and $x_m$ are passed on. At sauce $j$ after $m$, $y_{mj}$ buy and $z_{mj}$ are passed
# on. (These letters are the paper's. They are not the $x$ and $y$ of the network notebooks.) What
# leaves a product equals what enters it:
#
# $$\begin{aligned} \max\ \sum_m r_m w_m + \sum_{m,j} s_j y_{mj} \quad\text{with}\quad
# w_m + x_m &= \lambda_m + \sum_k P_{km}\, x_k, \\
# y_{mj} + z_{mj} &= \sigma_{mj} w_m + \sum_k Q_{m,kj}\, z_{mk}. \end{aligned}$$
#
# All flows are at least zero, and nobody is passed on from no purchase.

# %%
def flows(spark_sign=1):
    dual = pulp.LpProblem("flows", pulp.LpMaximize)
    w = [dual.add_variable(f"w{m}", 0) for m in M]
    x = [dual.add_variable(f"x{m}", 0, None if m else 0) for m in M]
    y = [[dual.add_variable(f"y{m}_{j}", 0) for j in N] for m in M]
    z = [[dual.add_variable(f"z{m}_{j}", 0, None if j else 0) for j in N] for m in M]
    dual += pulp.lpDot(r, w) + pulp.lpSum(pulp.lpDot(s, y[m]) for m in M)
    for m in M:
        dual += w[m] + x[m] == arrival[m] + pulp.lpDot(P[:, m], x)
        for j in N:
            sparked = spark_sign * spark[m, j] * w[m]
            dual += y[m][j] + z[m][j] == sparked + pulp.lpDot(Q[m, :, j], z[m])
    return solve(dual).value, pd.DataFrame({"buy, w": w, "passed on, x": x}).map(pulp.value)


revenue, flow = flows()
flow.set_axis(pasta.outcomes).abs()

# %% [markdown]
# The paper's dual (5) has the spark term on the wrong side. We can try that too.

# %%
try:
    printed = f"gives {flows(spark_sign=-1)[0]:.3f}"
except InfeasibleError:
    printed = "has no feasible solution"
plan = shop.best_assortment(prices)
say(
    f"The primal gives {worth:.3f}, the dual {revenue:.3f}, and the package {plan.value:.3f} with "
    f"{listing(plan.products['pasta'] + plan.products['sauce'])}. With the printed sign, the dual "
    f"{printed}."
)

# %% [markdown]
# ## Online is not offline
#
# The programme chooses a sauce offer for each $m$. A web shop can do that: it sees the pasta in
# the basket first. A supermarket has one sauce shelf for everybody. The paper reports both
# settings, but gives only this programme. Here is a small case where one shelf cannot earn what
# it promises.
#
# Half the customers buy the only pasta, at 1. All want the cheap sauce, at 4. If it is missing,
# those with pasta take the dear sauce, at 10, and the others leave. A web shop hides the cheap
# sauce from the first half only, and earns $\frac12 (1 + 10) + \frac12 \cdot 4$. One shelf must
# give up either the 10 or the 4.

# %%
leave, trade_up = [[1, 0, 0], [1, 0, 0], [1, 0, 0]], [[1, 0, 0], [1, 0, 0], [0, 1, 0]]
tiny = bl.ChoiceModel(
    [
        Category("pasta", [0.5, 0.5], [[1, 0], [1, 0]], products=("penne",)),
        Category("sauce", [[0, 0, 1]] * 2, [leave, trade_up], "pasta", ("dear", "cheap")),
    ]
)
tags = {"pasta": [0, 1], "sauce": [0, 10, 4]}
web = tiny.best_assortment(tags, setting="online", method="dual")
store = tiny.best_assortment(tags, setting="offline", method="milp")
say(
    f"Online, the linear programme earns {web.value:g} per customer. Offline, the best shelf "
    f"holds the {listing(store.products['sauce'])} sauce, and earns {store.value:g}."
)

# %% [markdown]
# The offline problem needs a binary $b_j$ for each sauce, shared by every $m$. Added to the dual,
#
# $$y_{mj} \le \bar y_{mj}\, b_j, \qquad z_{mj} \le \bar z_{mj}\,(1 - b_j),$$
#
# and likewise for pasta. The bounds are the flows when nothing else is on offer. They can exceed
# 1, since a customer can come back to a missing product. A limit on size is then
# $\sum_j b_j \le K$. With no such limit the package takes a quicker exact route: it solves the
# online problem, and branches on the products that the chains disagree about.
#
# ## The paper's Table 1
#
# The customers in this experiment follow no Markov chain. Each belongs to a segment, with a
# *reservation price* for each product: the most that she would pay. She buys whatever leaves the
# greatest *surplus*, the reservation price less the price. Her choice of a primary product shifts
# her reservation prices for the secondary ones. If she would pay 110 for a product at 100 and 95
# for one at 80, she takes the second. Drop it, and she takes the first.
#
# The paper gives each column's size, and says whether its prices are normal or gamma, but not
# with what parameters. These are ours:
#
# | Quantity | Normal columns (mean, s.d.) | Gamma columns (same mean) |
# |---|---|---|
# | Primary and secondary prices | (100, 20) and (50, 10) | shape 4 |
# | Primary reservation price, over the price | (0.9, 0.2) | shape 16 |
# | Secondary reservation price, over the price | (0.8, 0.2) | shape 16 |
# | Shift in that ratio after each primary product | (0.1, 0.2) | as on the left |
#
# Each category has ten products, and an assortment holds each of them with chance one half. The
# last two columns have the same design in the paper, so here they differ only by chance. The full
# profile has the paper's sizes. The quick one scales them down.

# %%
design = pd.DataFrame(
    {
        "setting": ["offline", "online", "online", "offline", "offline"],
        "customers": np.array([1, 1, 2, 2, 2]) * lab.scale(50_000, 1_000_000),
        "assortments": np.array([5, 5, 5, 4, 4]) * lab.scale(100, 1000),
        "segments": np.array([1, 1, 5, 10, 10]) * lab.scale(20, 100),
        "family": ["normal", "normal", "normal", "gamma", "gamma"],
    },
    pd.Index(["Offline 1", "Online 2", "Online 3", "Offline 4", "Offline 5"], name="column"),
)
design.map(lambda cell: cell if isinstance(cell, str) else f"{cell:,}")


# %% [markdown]
# Model 1 fits the categories apart, and Model 2 links them. Both use the paper's plain
# maximum-likelihood fit (`shrinkage="none"`). The paper describes accuracy only in words, and we
# take it to be $1 - \sum |\text{predicted} - \text{actual}| / \sum \text{actual}$, over each
# product's sales in fresh assortments with as many customers each as before. Revenue is the true
# market's, worked out exactly. So is the true optimum, by trying every offer.

# %%
def accuracy(model, market, customers, draw):
    """In per cent, over 500 fresh assortments with ``customers`` each."""
    offers, random = market.random_offers(500, draw), np.random.default_rng(draw)
    predicted, true = model.chances(offers), market.chances(offers)
    actual = {name: random.multinomial(customers, true[name] * (1 - 1e-12)) for name in true}
    wrong = sum(np.abs(customers * predicted[name] - actual[name])[:, 1:].sum() for name in true)
    return 100 * (1 - wrong / sum(sales[:, 1:].sum() for sales in actual.values()))


# %%
def experiment(job):
    """One market of one column: draw it, fit both models, and score their plans in it."""
    (column, setting, customers, assortments, segments, family), draw = job
    market = Market.random(10, segments, family=family, seed=draw)
    records = market.simulate(customers, assortments=assortments, seed=draw)
    row = {"column": column}
    for name, parents in {"Model 1": None, "Model 2": {"secondary": "primary"}}.items():
        model = bl.fit_choice(records, parents, shrinkage="none")
        plan = model.best_assortment(market.prices, setting=setting)
        row[f"{name} accuracy (%)"] = accuracy(model, market, customers // assortments, draw + 1)
        row[f"{name} revenue"] = market.revenue(plan.offers)
    return row | {
        "Offer everything": market.revenue(),
        "True optimum": market.best_revenue(setting),
    }


# %%
columns = [column for column in design.itertuples(name=None) for _ in range(repeats)]
jobs = [(column, 10**6 * seed + 2 * k) for k, column in enumerate(columns)]
runs = pd.DataFrame(parallel_map(experiment, jobs)).set_index("column")
runs = runs[sorted(runs, key=lambda measure: "accuracy" not in measure)]
lifts = 100 * (runs.div(runs["Model 1 revenue"], axis=0) - 1)
runs["Lift of Model 2 (%)"] = lift = lifts["Model 2 revenue"]

# %%
by_column = runs.groupby("column", sort=False)
means, margins = by_column.mean(), stdtrit(repeats - 1, 0.975) * by_column.sem()
lab.table("liu_table_1", pd.concat({"mean": means, "95% margin": margins}, axis=1))
(means.map("{:.2f}".format) + margins.map(" ± {:.2f}".format)).T

# %% [markdown]
# Each cell is a mean over markets with its 95% interval, and revenue is per customer. The *lift*
# is Model 2's gain over Model 1. The paper reports one result a column, so the figure shows every
# one of our markets beside its result.

# %%
claims = ledger.published().set_index("key")["published"]
keys = design.index.str.lower().str.replace(" ", "_")
published = pd.Series(claims["lift_" + keys].to_numpy(), design.index)
mean, margin = means["Lift of Model 2 (%)"], margins["Lift of Model 2 (%)"]
ceiling = lifts["True optimum"].groupby("column", sort=False).mean()

# %%
place = np.arange(len(design))
spread = np.repeat(place, repeats) + np.tile(np.linspace(-0.3, -0.1, repeats), len(design))
plt.plot(spread, lift, ".", color=plots.PALETTE[3], label="One market")
plt.errorbar(place, mean, margin, fmt="o", capsize=4, label="Mean, with 95% interval")
plt.plot(place + 0.15, published, "D", label="Published")
plt.plot(place, ceiling, "_", markersize=24, markeredgewidth=2, label="True optimum, mean")
plt.axhline(0, color=plots.NEUTRAL, linewidth=0.8)
plt.xticks(place, design.index)
plt.gca().set(xlabel="Column of Table 1", ylabel="Revenue over Model 1 (%)")
plt.gcf().legend(loc="outside upper center", ncols=4)
lab.figure("liu_table_1_lifts")

# %% [markdown]
# The paper's text has customers take the *dearest* product that they can afford, which is not the
# greatest surplus. Taken literally, that leaves little to optimise: a wider range can only tempt
# a customer upwards. We try it once.

# %%
literal = replace(Market.random(seed=seed), rule="dearest")
say(
    f"Under the literal rule, offering everything earns "
    f"{literal.revenue() / literal.best_revenue():.2%} of the offline optimum."
)

# %% [markdown]
# ## What we found

# %%
measures = {
    "lift_": "Lift of Model 2 (%)",
    "accuracy_1_": "Model 1 accuracy (%)",
    "accuracy_2_": "Model 2 accuracy (%)",
}
for prefix, measure in measures.items():
    lab.measure(dict(zip(prefix + keys, means[measure], strict=True)), data="simulated")

# %%
extremes = by_column["Lift of Model 2 (%)"].agg(["min", "max"])
outside = design.index[~published.between(extremes["min"], extremes["max"])]
share = runs.div(runs["True optimum"], axis=0).mean()
say(
    f"Over {repeats} markets a column, linking the categories changed revenue by "
    f"{mean.min():+.2f} to {mean.max():+.2f}% on average. The paper reports {published.min():+.2f} "
    f"to {published.max():+.2f}%. Our interval lies above zero in "
    f"{listing(design.index[mean > margin], 'no column')}. Model 2 did worse than Model 1 in "
    f"{(lift < -1e-9).sum()} of the {len(lift)} markets. The published lift is outside the range "
    f"of our markets in {listing(outside, 'no column')}.\n\n"
    f"On average Model 2 earned {share['Model 2 revenue']:.1%} of the true optimum, Model 1 "
    f"{share['Model 1 revenue']:.1%}, and offering everything {share['Offer everything']:.1%}."
)

# %%
ours, theirs = means["Model 2 accuracy (%)"], claims["accuracy_2_" + keys]
our_gain = (ours - means["Model 1 accuracy (%)"]).mean()
their_gain = theirs.mean() - claims["accuracy_1_" + keys].mean()
say(
    f"Model 2's accuracy was {ours.min():.0f} to {ours.max():.0f}%, against the paper's "
    f"{theirs.min():.0f} to {theirs.max():.0f}%. Linking the categories changed it by "
    f"{our_gain:+.1f} points here on average, and by {their_gain:+.1f} there. All of these "
    "figures depend on parameters that the paper leaves out, so a difference does not show that it "
    "erred."
)

# %% [markdown]
# ## Exercises
#
# **1.** In our small shop, the pasta manager plans her shelf with no thought of sauce. What does
# she stock, and what does that cost the shop?

# %% tags=["solution"]
alone = bl.ChoiceModel([pasta]).best_assortment({"pasta": r}).products
earned = shop.revenue(prices, plan.products | alone)
say(f"She stocks {listing(alone['pasta'])}. The shop earns {earned:.2f}, not {plan.value:.2f}.")

# %% [markdown]
# **2.** Space is short. Fit both models to one market, and allow three products a category. What
# does each earn in the true market?

# %% tags=["solution"]
market = Market.random(lab.scale(6, 10), seed=seed)
records = market.simulate(100_000, seed=seed)
for name, parents in {"Model 1": None, "Model 2": {"secondary": "primary"}}.items():
    small = bl.fit_choice(records, parents, shrinkage="none").best_assortment(market.prices, size=3)
    true = market.revenue(small.offers)
    say(f"{name} expects {small.value:.1f} per customer, and earns {true:.1f}.")

# %% [markdown]
# **3.** In the online case above, give every customer the same matrix $Q$. Show that the web shop
# loses its advantage, and say why.

# %% tags=["solution"]
same = bl.ChoiceModel([tiny["pasta"], replace(tiny["sauce"], transitions=trade_up)])
both = [same.best_assortment(tags, setting=setting).value for setting in ("online", "offline")]
say(
    f"Online earns {both[0]:g} and offline {both[1]:g}. The constraints on $h$ involve $Q$ and "
    "$s$, but not $\\sigma$. So with one $Q$, the same offer is best after every pasta."
)

# %% [markdown]
# Next: [10](10_robust_assortment.ipynb) asks what to do with a few hundred customers in place of
# millions.
