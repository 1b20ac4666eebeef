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
# # 11 · Which edges survive a placebo?
#
# A large trip holds more of everything, and a household that likes pasta tends to like tomatoes.
# Both make products go together when neither leads to the other. So we give each method a
# *placebo*: baskets with Complete Journey's households and trips, and no effects at all. We learn
# how many edges each method invents, how to stop it, how far to trust an arrow, and whether
# promotions bear the edges out. None of this is in the two papers.
#
# Two methods matter most. The *published protocol* runs PC on subsamples of households and keeps
# the frequent arrows (notebook [04](04_hypothesis_1_networks.ipynb)). The *adjusted method* is the
# default of `bl.discover`, and is explained here.

# %% tags=["parameters"]
seed = 0
profile = "full"  # or "quick"
output_dir = "runs/notebooks"
theme = "pasta"  # shown in detail; the full profile also runs the other four
fdr = 0.05  # share of false edges that the adjusted method tolerates
repeats = None  # placebos of each theme: 3, or 1 if quick

# %%
from dataclasses import replace
from functools import partial
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

import basketlab as bl
from basketlab import plots
from basketlab.baskets.journey import THEMES
from basketlab.baskets.placebo import placebo
from basketlab.baskets.promotions import excess_purchases, promotion_shares
from basketlab.baskets.simulate import random_world
from basketlab.lab.prose import bullets, count, listing, say, tally
from basketlab.lab.rivals import fci, ges

lab = bl.Lab(
    "11", seed=seed, profile=profile, output_dir=output_dir, theme=theme, fdr=fdr, repeats=repeats
)
repeats = repeats or lab.scale(1, 3)
themes = {name: bl.load_theme(name) for name in lab.scale([theme], THEMES)}

# %% [markdown]
# ## An edge from nothing
#
# Two made-up households make 100 trips each. The keen one buys pasta on 80% of its trips, and
# sauce on 80%. The cool one buys each on 20%. For both, one purchase says nothing about the other:
# the first buys the two together on 0.8 × 0.8 of its trips, and the second on 0.2 × 0.2. The table
# counts each household's baskets of each kind.

# %%
kinds = pd.DataFrame({"pasta": [1, 1, 0, 0], "sauce": [1, 0, 1, 0]})
trips = {"keen": [64, 16, 16, 4], "cool": [4, 16, 16, 64]}
wide = pd.concat([kinds.loc[kinds.index.repeat(counts)] for counts in trips.values()])
toy = bl.Baskets.from_wide(wide, customer=np.repeat(list(trips), 100))
kinds.assign(**trips).set_index(["pasta", "sauce"])

# %%
sauce = wide.groupby("pasta")["sauce"].mean()
say(
    f"Pooled, sauce is in {sauce[1]:.0%} of the baskets with pasta and {sauce[0]:.0%} of the rest. "
    f"So PC finds {count(len(bl.pc(wide).edges), 'edge')}. The adjusted method, which compares "
    f"each household with itself, finds {count(len(bl.discover(toy).edges), 'edge')}."
)

# %% [markdown]
# ## The adjustment
#
# As before, $x_{tj}$ is 1 if basket $t$ holds product $j$. A logistic regression gives it a
# *baseline* chance $\mu_{tj}$. It has a term $a_{hj}$ for the taste of the household $h$, and a
# curve $f_j$ in the number $n_t$ of other, unmodelled products in the basket. The *residual*
# $r_{tj}$ is what they leave unexplained:
#
# $$\log \frac{\mu_{tj}}{1 - \mu_{tj}} = a_{hj} + f_j(n_t), \qquad r_{tj} = x_{tj} - \mu_{tj}.$$
#
# If $i$ and $j$ are unrelated, then $S_{ij} = \sum_t r_{ti} r_{tj}$ is near zero, with variance
# $V_{ij} = \sum_t \mu_{ti}(1 - \mu_{ti})\,\mu_{tj}(1 - \mu_{tj})$. We can check that on the two
# households. The keen one has $\mu = 0.8$, so its residuals are $0.2$ and $-0.8$, and its part of
# $S$ is $64 \times 0.04 - 32 \times 0.16 + 4 \times 0.64 = 0$. The cool one's part is 0 too.
#
# For a related pair, $S_{ij} / V_{ij}$ is about the log of the factor by which one purchase
# multiplies the odds of the other. Four steps lead from there to a network.
#
# 1. The count $n_t$ is only a rough measure of a trip. What it misses raises $S$ for all pairs
#    together, so we estimate that common part and subtract it.
# 2. If unrelated pairs still scatter more than chance allows, we raise the bar to match.
# 3. An *order search* on the residuals, described below, proposes each product's parents.
# 4. We test each proposed edge, allowing for one household's baskets being alike. The bar is set
#    so that we expect at most a share `fdr` of the edges to be false: the *false discovery rate*.
#
# An edge's effect $\beta_{ij}$ is the slope of $r_j$ on $r_i$, with $j$'s other parents fixed.
# Here are the firmest edges of one theme, up to eight.
#
# | Column | Meaning |
# |---|---|
# | `directed` | False where the data do not say which way the edge points |
# | `low`, `high` | The ends of the effect's 95% interval |
# | `q` | The lowest false discovery rate at which the edge would pass its test |
# | `stability` | The share of resamples of the households that keep the edge |

# %%
adjusted = {name: bl.discover(baskets, seed=seed, fdr=fdr) for name, baskets in themes.items()}
edges = adjusted[theme].edges.sort_values(["q", "source", "target"], ignore_index=True)
lab.table("11_adjusted_edges", edges)
say(f"In the {theme} theme, the adjusted method finds {count(len(edges), 'edge')}.")
edges.drop(columns="required").head(8)


# %% [markdown]
# ## The placebo
#
# `placebo` keeps every trip, with its household and its other purchases. It draws the theme's
# products afresh, each on its own, from the household's taste and the trip's recorded size. Any
# edge found in these simulated baskets is false. A method that finds nothing would pass, so we
# also plant 40 effects of 0.08 to 0.25, and count how many come back.
#
# Association rules are the rival that analysts know. A pair's *support* is the share of baskets
# that hold both, and its *lift* is how many times larger that is than independence predicts. We
# keep the pairs with a lift of 2 or more that are in at least one basket in a thousand.

# %%
def lift_rules(baskets, least_lift=2, least_support=0.001):
    names = np.array(baskets.modelled(), object)
    x = baskets.matrix(names)
    support = (x.T @ x).toarray() / len(baskets)
    lift = support / np.outer(support.diagonal(), support.diagonal())
    i, j = np.nonzero(np.triu((lift >= least_lift) & (support >= least_support), 1))
    rules = pd.DataFrame({"source": names[i], "target": names[j], "directed": False})
    return bl.Network(tuple(names), rules)


# %% [markdown]
# The published protocol draws on 500 households, so we run the adjusted method on 500 as well as
# on all. Here it skips the resamples that give `stability`. The quick profile gives the published
# protocol 5 subsamples in place of 50, and so few let more chance edges through.

# %%
adjust = partial(bl.discover, fdr=fdr, resamples=0)
share_of_500 = 500 / themes[theme].trips["customer"].nunique()
methods = {
    "lift rules": lift_rules,
    "published": partial(bl.discover, method="published", seed=seed, subsamples=lab.scale(5, 50)),
    "adjusted, 500": lambda baskets: adjust(baskets.split(share_of_500, seed)[0]),
    "adjusted, all": adjust,
}

# %%
rows = []
for name, planted, repeat in product(themes, [0, 40], range(repeats)):
    fake, truth = placebo(themes[name], planted=planted, seed=seed * repeats + repeat)
    for method, search in methods.items():
        counts = search(fake).recovery(truth)[["found", "false"]].to_dict()
        rows.append({"theme": name, "planted": planted, "method": method, **counts})
trials = lab.table("11_placebo_trials", pd.DataFrame(rows))
none, some = (trials[trials["planted"] == planted] for planted in (0, 40))
views = {
    "False edges, none planted": (none, "false"),
    "False edges, 40 planted": (some, "false"),
    "Planted edges found, of 40": (some, "found"),
}

# %% [markdown]
# Each dot below is one simulated data set. False edges are on a scale that is logarithmic above 1.

# %%
_, axes = plt.subplots(1, 3, figsize=(9.5, 3.2), sharey=True, gridspec_kw={"wspace": 0.08})
for ax, (label, (data, column)) in zip(axes, views.items(), strict=True):
    dots = {"hue": "theme", "dodge": True, "jitter": False, "legend": ax is axes[2]}
    sns.stripplot(data, x=column, y="method", ax=ax, **dots).set(xlabel=label, ylabel="")
for ax in axes[:2]:
    ax.set_xscale("symlog", linthresh=1)
    ax.set(xticks=[0, 1, 10, 100, 1000], xlim=(-0.3, 1500))
    ax.xaxis.set_major_formatter("{x:,.0f}")
axes[2].set_xlim(-2, 42)
sns.move_legend(axes[2], "center left", bbox_to_anchor=(1, 0.5))
lab.figure("11_placebo")

# %% [markdown]
# The table sets the means beside the number of edges that each method reports on the *real*
# baskets, that is, Complete Journey's as recorded.

# %%
real = {(n, m): search(themes[n]) for n in themes for m, search in methods.items()}
means = {label: data.groupby(["theme", "method"])[x].mean() for label, (data, x) in views.items()}
summary = pd.DataFrame({"Edges, real baskets": {key: len(n.edges) for key, n in real.items()}})
summary = summary.rename_axis(["theme", "method"]).join(pd.DataFrame(means))
lab.table("11_placebo", summary.round(1)).map("{:g}".format)


# %%
def pairs(network):
    return {frozenset(pair) for pair in network.edges[["source", "target"]].to_numpy()}


kept = {name: pairs(network) for name, network in adjusted.items()}
upheld = tally([pair in kept[n] for n in themes for pair in pairs(real[n, "published"])], "edge")
say(f"On the real baskets, the adjusted method upholds {upheld} of the published protocol.")

# %% [markdown]
# The placebo is drawn from a logistic model like the adjusted method's own, which favours that
# method. The page `docs/discovery.md` repeats the test on shoppers from other models.

# %% [markdown]
# ## Which way does the arrow point?
#
# PC reads arrows from one test at a time, and a single mistake spreads. An *order search* scores
# whole networks. Given an order of the products, each takes its parents from those before it, to
# minimise
#
# $$\text{BIC} = n \sum_j \log \hat\sigma_j^2 + (\text{number of edges}) \log n,$$
#
# where $\hat\sigma_j^2$ is the variance that $j$'s parents leave in $n$ baskets. The search moves
# one product at a time to its best place.
#
# We add two well-known searches from causal-learn. *Greedy equivalence search* (GES) uses the same
# score, but adds and removes edges. *Fast causal inference* (FCI) is PC with an allowance for
# hidden causes. All run on simulated baskets from the first paper's Algorithm 3, in the *printed*
# and *sparse* regimes of notebook [03](03_synthetic_validation.ipynb). FCI slows sharply with
# size, so these networks have 12 products.

# %%
searches = {
    "PC": bl.pc,
    "FCI": fci,
    "GES": ges,
    "order search": bl.order_search,
    "adjusted": lambda x: adjust(bl.Baskets.from_wide(x)),
}

# %%
graphs, counts = lab.scale(1, 40), {}
for regime, graph in product(["printed", "sparse"], range(graphs)):
    rng = np.random.default_rng([seed, graph])
    world = random_world(rng, regime, sizes=[4, 4, 4])
    x = world.draw(10_000, rng)
    for name, search in searches.items():
        counts[regime, name, graph] = search(x).recovery(world.effects)
totals = pd.DataFrame(counts).T.groupby(level=[0, 1], sort=False).sum()
fates = ["right", "undirected", "reversed", "missed"]
shares = 100 * totals[[*fates, "false"]].div(totals["true"].replace(0, np.nan), axis=0)
shares = lab.table("11_searches", shares.rename_axis(["regime", "search"]).round(1))

# %%
_, axes = plt.subplots(1, 2, figsize=(9, 2.8), sharey=True, gridspec_kw={"wspace": 0.08})
colours = [plots.PALETTE[k] for k in (0, 5, 4, 3)]
for ax, regime in zip(axes, ["printed", "sparse"], strict=True):
    shares.loc[regime, fates][::-1].plot.barh(stacked=True, color=colours, legend=False, ax=ax)
    ax.set(title=f"Algorithm 3, {regime}", xlabel="% of the true edges", ylabel="", xlim=(0, 100))
axes[1].legend(loc="center left", bbox_to_anchor=(1, 0.5))
lab.figure("11_searches")
shares.dropna().map("{:.1f}".format)


# %% [markdown]
# All five columns are percentages of the true edges, so the first four sum to 100. `false` counts
# the edges that are not in the truth. Some true edges cannot be pointed by any method, as in
# Exercise 1 of notebook [02](02_causal_discovery_by_hand.ipynb). The adjusted method also
# withholds an arrow unless the other direction fits clearly worse, and searches on resamples
# seldom reverse it.
#
# ## Do promotions bear the edges out?
#
# An arrow $i \to j$ is a prediction. If a display or a mailer raises $i$'s chance by $\Delta_i$,
# and $j$ is not promoted, then $j$'s chance should rise by $\beta_{ij} \Delta_i$. Complete Journey
# records both kinds of promotion by store and week.
#
# We take the store-weeks in which the target $j$ is not promoted. Among them we compare those in
# which the source $i$ is promoted with those in which it is not. We compare residuals, so taste
# and trip size are allowed for, and we need 1,000 baskets on each side. A product pools several
# bar codes. It is promoted if codes that make up a quarter of its sales are, and not promoted
# below a twentieth. An undirected edge is taken the way its row is written.

# %%
def store_weeks(baskets):
    """For each store and week: its baskets, and each product's residuals and promoted share."""
    occasion = ["store", "week"]
    excess, trips = excess_purchases(baskets, occasion), baskets.trips.groupby(occasion).size()
    shares = lab.cached(promotion_shares)(baskets.focus)
    recorded = trips.index.isin(shares["store"].unique(), level="store")
    share = shares.pivot(index=occasion, columns="product", values="share")
    share = share.reindex(index=trips.index, columns=excess.columns).fillna(0)
    return trips[recorded], excess[recorded], share[recorded]


# %%
def promotion_effects(baskets, edges):
    """The predicted and the observed change in each target's chance."""
    trips, excess, share = store_weeks(baskets)
    for edge in edges.itertuples():
        quiet = share[edge.target] < 0.05
        on, off = quiet & (share[edge.source] >= 0.25), quiet & (share[edge.source] < 0.05)
        if min(trips[on].sum(), trips[off].sum()) >= 1000:
            ends = excess[[edge.source, edge.target]]
            source, target = ends[on].sum() / trips[on].sum() - ends[off].sum() / trips[off].sum()
            yield edge.source, edge.target, edge.directed, edge.effect * source, target


# %%
rows = [row for name in themes for row in promotion_effects(themes[name], adjusted[name].edges)]
moves = pd.DataFrame(rows, columns=["source", "target", "directed", "predicted", "observed"])
moves = lab.table("11_promotions", moves.drop_duplicates(["source", "target"], ignore_index=True))
moves["edge"] = np.where(moves["directed"], "arrow", "undirected")
points = moves.assign(predicted=100 * moves["predicted"], observed=100 * moves["observed"])
say(f"We can check {count(len(moves), 'edge')}. Changes are in percentage points, one dot an edge.")

# %%
ax = sns.scatterplot(points, x="predicted", y="observed", hue="edge", alpha=0.8)
ax.axline((0, 0), slope=1, color=plots.NEUTRAL, linestyle="--", label="as predicted")
ax.set(xlabel="Predicted change in the target's chance (points)", ylabel="Observed change (points)")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
lab.figure("11_promotions")


# %% [markdown]
# We fit a line through the origin. Its slope is 1 if the edges are causal and point the right way,
# and 0 if targets ignore their sources' promotions. Edges with one source share its promotions, so
# the 95% interval comes from reweighting the sources at random. That needs ten sources or more.
# Our test is the row `all`. The split by kind of edge is only a hint.

# %%
def slope(moves):
    terms = moves[["observed", "predicted"]].mul(moves["predicted"], axis=0)
    terms = terms.groupby(moves["source"]).sum().to_numpy()
    row = {"edges": len(moves), "sources": len(terms)}
    if len(terms) < 10:
        return row | dict.fromkeys(["slope", "low", "high"], np.nan)
    draws = np.random.default_rng(seed).exponential(size=(2000, len(terms))) @ terms
    low, high = np.percentile(draws[:, 0] / draws[:, 1], [2.5, 97.5])
    return row | {"slope": terms[:, 0].sum() / terms[:, 1].sum(), "low": low, "high": high}


# %%
groups = {"all": moves, **dict(list(moves.groupby("edge")))}
slopes = pd.DataFrame.from_dict({name: slope(rows) for name, rows in groups.items()}, "index")
lab.table("11_promotion_slopes", slopes.rename_axis("edge")).astype(object).fillna("–")

# %% [markdown]
# ## What we found

# %%
mean, arrows = summary.groupby("method").mean(), shares.loc["printed"]
false, found = mean["False edges, none planted"], mean["Planted edges found, of 40"]
right, wrong = arrows["right"], arrows["reversed"]
bullets(
    f"**With no effects at all**, lift rules report {false['lift rules']:.1f} edges on average, "
    f"and the published protocol {false['published']:.1f}, against its "
    f"{mean.loc['published', 'Edges, real baskets']:.1f} on the real baskets. The adjusted method "
    f"reports {false['adjusted, 500']:.1f} on 500 households and {false['adjusted, all']:.1f} on "
    "all.",
    f"**Of 40 planted effects**, the published protocol finds {found['published']:.1f}. The "
    f"adjusted method finds {found['adjusted, 500']:.1f} on 500 households and "
    f"{found['adjusted, all']:.1f} on all.",
    f"**On {count(graphs, 'network')} drawn as printed**, PC points {right['PC']:.1f}% of the true "
    f"edges the right way and reverses {wrong['PC']:.1f}%. The adjusted method points "
    f"{right['adjusted']:.1f}% the right way and reverses {wrong['adjusted']:.1f}%.",
)

# %%
check, typical = slopes.loc["all"], points[["predicted", "observed"]].abs().median()
verdict = {
    (True, True): "Targets move with their sources, and the predicted amount fits the data",
    (True, False): "Targets move with their sources, but not by the amount that the edges predict",
    (False, True): "The check cannot tell the predicted response from none",
    (False, False): "Targets do not move as the edges predict",
}[check["low"] > 0, check["low"] <= 1 <= check["high"]]
say(
    f"**Promotions**, in {count(len(themes), 'theme')}. {verdict}: the slope is "
    f"{check['slope']:.2f} (95% interval {check['low']:.2f} to {check['high']:.2f}). The median "
    f"size of a predicted change is {typical['predicted']:.2f} points, and of an observed one "
    f"{typical['observed']:.2f}."
    if check.notna().all()
    else "**Promotions.** Too few edges can be checked for a verdict."
)

# %% [markdown]
# These are results on this data set, not findings about shoppers. Promotions are not assigned at
# random: they follow the seasons, and so do their targets. And an edge from a method that passes
# the placebo may still be a shared plan, such as one recipe that calls for both products. Only a
# trial in the shop settles that.
#
# ## Exercises
#
# **1.** Hide a placebo's `customer` column, which names the household. How many edges does the
# adjusted method report, and what does its audit say that it did?

# %% tags=["solution"]
fake, _ = placebo(themes[theme], seed=seed)
hidden = replace(fake, trips=fake.trips.drop(columns="customer"))
network = adjust(hidden)
say(f"It reports {count(len(network.edges), 'edge')}. A placebo has no true ones.")
network.audit

# %% [markdown]
# **2.** Two products that are promoted together sell together. Add the week and the promotion flags
# to the baseline. How many of the theme's edges does the method keep?

# %% tags=["solution"]
flags = lab.cached(promotion_shares)(themes[theme].focus).query("share >= 0.25")
network = adjust(themes[theme], covariates=["week"], promotions=flags.drop(columns="share"))
say(f"It keeps {tally([pair in pairs(network) for pair in kept[theme]], 'edge')}.")

# %% [markdown]
# **3.** Suppose that shoppers choose the theme's first category before any other. Say so with
# `bl.Knowledge`. What becomes of the edges between that category and the others?

# %% tags=["solution"]
first, *later = THEMES[theme]
told = adjust(themes[theme], knowledge=bl.Knowledge(tiers=[[first], later])).edges
inside = themes[theme].categories == first
before, after = (
    found["directed"][found["source"].map(inside) != found["target"].map(inside)]
    for found in (edges, told)
)
say(
    f"Between {listing([first])} and the rest, the method now points {tally(after, 'edge')}. "
    f"Before, it pointed {tally(before, 'edge')}."
)

# %% [markdown]
# Next: [12](12_which_model_to_use.ipynb) asks which model's assortment earns most, and when.
