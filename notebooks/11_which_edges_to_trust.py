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
# placebo: baskets with real households and trips, and no effects at all. We learn how many edges
# each method invents, how to stop it, how far to trust an arrow, and whether promotions bear the
# edges out. None of this is in the two papers.

# %% tags=["parameters"]
seed = 0
profile = "full"  # or "quick"
output_dir = "runs/notebooks"
theme = "pasta"  # the theme that is shown in detail
fdr = 0.05  # share of false edges that the adjusted method tolerates
repeats = None  # placebos of each theme: 3 in the full profile

# %%
import warnings
from contextlib import redirect_stdout
from dataclasses import replace
from io import StringIO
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
from basketlab.lab.prose import listing, say

lab = bl.Lab(
    "11", seed=seed, profile=profile, output_dir=output_dir, theme=theme, fdr=fdr, repeats=repeats
)
repeats = repeats or lab.scale(1, 3)
themes = {name: bl.load_theme(name) for name in lab.scale([theme], THEMES)}

# %% [markdown]
# ## An edge from nothing
#
# Two households make 100 trips each. Ann buys pasta on 80% of hers and sauce on 80%. Bob buys each
# on 20%. For both, one purchase says nothing about the other: Ann buys the two together on
# 0.8 × 0.8 of her trips, and Bob on 0.2 × 0.2.

# %%
kinds = pd.DataFrame({"pasta": [1, 1, 0, 0], "sauce": [1, 0, 1, 0]})
trips = {"Ann": [64, 16, 16, 4], "Bob": [4, 16, 16, 64]}
wide = pd.concat([kinds.loc[kinds.index.repeat(counts)] for counts in trips.values()])
toy = bl.Baskets.from_wide(wide, customer=np.repeat(list(trips), 100))
kinds.assign(**trips)

# %%
sauce = wide.groupby("pasta")["sauce"].mean()
say(
    f"Pooled, sauce is in {sauce[1]:.0%} of the baskets with pasta and {sauce[0]:.0%} of the rest. "
    f"Edges found by PC: {len(bl.pc(wide).edges)}. Edges found by the adjusted method, which "
    f"compares each household with itself: {len(bl.discover(toy).edges)}."
)

# %% [markdown]
# ## The adjustment
#
# Each product $j$ gets a baseline chance in basket $t$. It has a term for the customer $h$, and
# one for the number $n_t$ of other, unmodelled products in the basket:
#
# $$\operatorname{logit} \mu_{tj} = a_{hj} + f_j(n_t), \qquad r_{tj} = x_{tj} - \mu_{tj}.$$
#
# If $i$ and $j$ are unrelated, then $S_{ij} = \sum_t r_{ti} r_{tj}$ is near zero, with variance
# $V_{ij} = \sum_t \mu_{ti}(1 - \mu_{ti})\,\mu_{tj}(1 - \mu_{tj})$. The ratio $S_{ij} / V_{ij}$ is
# about their log odds ratio. Four steps lead from there to a network.
#
# 1. The count $n_t$ is only a rough measure of a trip. What it misses lifts all pairs together, so
#    we estimate that common lift and subtract it.
# 2. If unrelated pairs still scatter more than chance allows, we raise the bar to match.
# 3. An order search on the residuals proposes each product's parents.
# 4. We test each proposed edge, with a variance clustered by customer, and control the false
#    discovery rate. Its effect $\beta_{ij}$ is the slope of $r_j$ on $r_i$, other parents fixed.
#
# Here are the firmest edges of one theme. `stability` is the share of resamples of the households
# that keep the edge. Where `directed` is false, the data do not say which way it points.

# %%
adjusted = {name: bl.discover(baskets, seed=seed, fdr=fdr) for name, baskets in themes.items()}
edges = lab.table("11_adjusted_edges", adjusted[theme].edges.sort_values("q", ignore_index=True))
edges.drop(columns="required").head(8)


# %% [markdown]
# ## The placebo
#
# `placebo` keeps every real trip, with its household and its other purchases. It draws the
# theme's products afresh, each on its own, from the household's taste and the trip's true size.
# Any edge found in these simulated baskets is false. A method that finds nothing would pass, so we
# also plant 40 effects of 0.08 to 0.25, and count how many come back.
#
# The published protocol draws on 500 households, so we run the adjusted method on 500 as well as
# on all. Association rules are the baseline that analysts know. A rule's *lift* is how many times
# more often a pair meets than independence predicts. We keep pairs with a lift of 2 or more that
# are in at least one basket in a thousand.

# %%
def lift_rules(baskets, least_lift=2, least_support=0.001):
    names = np.array(baskets.modelled(), object)
    x = baskets.matrix(names)
    support = (x.T @ x).toarray() / len(baskets)
    lift = support / np.outer(support.diagonal(), support.diagonal())
    i, j = np.nonzero(np.triu((lift >= least_lift) & (support >= least_support), 1))
    rules = pd.DataFrame({"source": names[i], "target": names[j], "directed": False})
    return bl.Network(tuple(names), rules)


def adjusted_on(baskets, households):
    some, _ = baskets.split(households / baskets.trips["customer"].nunique(), seed)
    return bl.discover(some, fdr=fdr, resamples=0)


subsamples = lab.scale(5, 50)
methods = {
    "lift rules": lift_rules,
    "published": lambda baskets: bl.discover(
        baskets, "published", seed=seed, subsamples=subsamples
    ),
    "adjusted, 500": lambda baskets: adjusted_on(baskets, 500),
    "adjusted, all": lambda baskets: bl.discover(baskets, fdr=fdr, resamples=0),
}

# %%
rows = []
for name, planted, repeat in product(themes, [0, 40], range(repeats)):
    fake, truth = placebo(themes[name], planted=planted, seed=seed * repeats + repeat)
    for method, search in methods.items():
        counts = search(fake).recovery(truth)[["found", "false"]].to_dict()
        rows.append({"theme": name, "planted": planted, "method": method, **counts})
trials = lab.table("11_placebo_trials", pd.DataFrame(rows))
none, some = (trials[trials["planted"] == count] for count in (0, 40))

# %%
panels = [
    (none, "false", "False edges, none planted"),
    (some, "false", "False edges, 40 planted"),
    (some, "found", "Planted edges found, of 40"),
]
_, axes = plt.subplots(1, 3, figsize=(9, 3), sharey=True)
for ax, (data, count, label) in zip(axes, panels, strict=True):
    sns.stripplot(data, x=count, y="method", hue="theme", dodge=True, jitter=False, ax=ax)
    ax.set(xlabel=label, ylabel="")
    ax.get_legend().set_visible(ax is axes[-1])
for ax in axes[:2]:
    ax.set_xscale("symlog", linthresh=3)
    ax.set(xticks=[0, 3, 10, 30, 300], xlim=(-0.5, 700))
    ax.xaxis.set_major_formatter("{x:.0f}")
axes[2].set_xlim(0, 42)
sns.move_legend(axes[-1], "center left", bbox_to_anchor=(1, 0.5))
lab.figure("11_placebo")

# %% [markdown]
# Each dot is one simulated data set; false edges are on a logarithmic scale. The table sets the
# means beside the number of edges that each method reports on the real baskets.

# %%
real = {(n, m): search(themes[n]) for n in themes for m, search in methods.items()}
columns = {label: data.groupby(["theme", "method"])[count].mean() for data, count, label in panels}
summary = pd.DataFrame({"Edges, real baskets": {key: len(n.edges) for key, n in real.items()}})
summary = summary.rename_axis(["theme", "method"]).join(pd.DataFrame(columns))
lab.table("11_placebo", summary.round(1)).reset_index()


# %%
def pairs(network):
    return {frozenset(pair) for pair in network.edges[["source", "target"]].to_numpy()}


published = sum(len(pairs(real[name, "published"])) for name in themes)
upheld = sum(len(pairs(real[name, "published"]) & pairs(adjusted[name])) for name in themes)
say(
    f"On the real baskets, the adjusted method upholds {upheld} of the published protocol's "
    f"{published} edges. The placebo is drawn from a logit like the adjusted method's own, which "
    "favours that method. `docs/discovery.md` repeats the test on shoppers from other models."
)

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
# one product at a time to its best place. GES uses the same score, but adds and removes edges.
# FCI is PC with an allowance for hidden causes. We take those two from causal-learn, and run all
# on networks from the paper's Algorithm 3. FCI slows sharply with size, so these have 12 products.

# %%
with warnings.catch_warnings():  # causal-learn asks for a progress widget that we do not use
    warnings.filterwarnings("ignore", "IProgress not found")
    from causallearn.search.ConstraintBased.FCI import fci
    from causallearn.search.ScoreBased.GES import ges


def from_marks(marks, names):
    """In causal-learn's matrix, 1 at [j, i] is an arrowhead at j. Two heads give no direction."""
    heads = marks.T == 1
    one_way = heads & ~heads.T
    i, j = np.nonzero(one_way | np.triu((marks != 0) & ~one_way.T))
    rows = pd.DataFrame({"source": names[i], "target": names[j], "directed": one_way[i, j]})
    return bl.Network(tuple(names), rows)


def quiet_fci(values):
    with redirect_stdout(StringIO()):
        return fci(values, show_progress=False)[0]


searches = {
    "PC": bl.pc,
    "FCI": lambda x: from_marks(quiet_fci(x.to_numpy()).graph, x.columns),
    "GES": lambda x: from_marks(ges(x.to_numpy())["G"].graph, x.columns),
    "order search": bl.order_search,
    "adjusted": lambda x: bl.discover(bl.Baskets.from_wide(x), fdr=fdr, resamples=0),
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
shares = 100 * totals[[*fates, "false"]].div(totals["true"], axis=0)
shares = lab.table("11_searches", shares.rename_axis(["regime", "search"]).round(1))

# %%
_, axes = plt.subplots(1, 2, figsize=(9, 2.8), sharey=True)
colours = [plots.PALETTE[k] for k in (0, 5, 4, 3)]
for ax, regime in zip(axes, ["printed", "sparse"], strict=True):
    shares.loc[regime, fates][::-1].plot.barh(stacked=True, color=colours, legend=False, ax=ax)
    ax.set(title=f"Algorithm 3, {regime}", xlabel="% of the true edges", ylabel="", xlim=(0, 100))
axes[1].legend(loc="center left", bbox_to_anchor=(1, 0.5))
lab.figure("11_searches")
shares

# %% [markdown]
# All five columns are percentages of the true edges. The adjusted method draws an arrow only where
# the other direction fits clearly worse, so it gives up some right arrows to avoid wrong ones.
#
# ## Do promotions bear the edges out?
#
# An arrow $i \to j$ is a prediction. If a display or a mailer raises $i$'s chance by $\Delta_i$,
# and $j$ is not promoted, then $j$'s chance should rise by $\beta_{ij} \Delta_i$. Complete Journey
# records both kinds of promotion by store and week.
#
# We take the store-weeks in which the target is not promoted. Among them we compare those in which
# the source is promoted with those in which it is not, net of taste and trip size. A product pools
# several items: it is promoted if a quarter of it is, and not promoted below a twentieth.

# %%
promoted = lab.cached(promotion_shares)


def promotion_effects(baskets, edges, least=1000):
    """The change in each end's chance, for edges with enough baskets on both sides."""
    occasion = ["store", "week"]
    excess, trips = excess_purchases(baskets, occasion), baskets.trips.groupby(occasion).size()
    share = promoted(baskets.focus).pivot(index=occasion, columns="product", values="share")
    recorded = trips.index.isin(share.index.unique("store"), level="store")
    share = share.reindex(index=trips.index, columns=excess.columns).fillna(0)
    for edge in edges.itertuples():
        quiet = recorded & (share[edge.target] < 0.05)
        on, off = quiet & (share[edge.source] >= 0.25), quiet & (share[edge.source] < 0.05)
        if min(trips[on].sum(), trips[off].sum()) >= least:
            ends = excess[[edge.source, edge.target]]
            source, target = ends[on].sum() / trips[on].sum() - ends[off].sum() / trips[off].sum()
            yield edge.source, edge.target, edge.directed, edge.effect * source, target


# %%
rows = [row for name in themes for row in promotion_effects(themes[name], adjusted[name].edges)]
moves = pd.DataFrame(rows, columns=["source", "target", "directed", "predicted", "observed"])
moves = lab.table("11_promotions", moves.drop_duplicates(["source", "target"], ignore_index=True))
moves["edge"] = np.where(moves["directed"], "arrow", "undirected")
points = moves.assign(predicted=100 * moves["predicted"], observed=100 * moves["observed"])
ax = sns.scatterplot(points, x="predicted", y="observed", hue="edge", alpha=0.8)
ax.axline((0, 0), slope=1, color=plots.NEUTRAL, linestyle="--", label="as predicted")
ax.set(xlabel="Predicted change in the target's chance (points)", ylabel="Observed change (points)")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
lab.figure("11_promotions")


# %% [markdown]
# An undirected edge is taken the way its row is written.
# The slope of observed on predicted is 1 if the edges are causal and point the right way, and 0 if
# targets ignore their sources' promotions. Edges with one source share its promotions, so the
# interval comes from resampling the sources.

# %%
def slope(moves):
    terms = moves[["observed", "predicted"]].mul(moves["predicted"], axis=0)
    terms = terms.groupby(moves["source"]).sum().to_numpy()
    draws = np.random.default_rng(seed).exponential(size=(2000, len(terms))) @ terms
    low, high = np.percentile(draws[:, 0] / draws[:, 1], [2.5, 97.5])
    value = terms[:, 0].sum() / terms[:, 1].sum()
    return {"edges": len(moves), "sources": len(terms), "slope": value, "low": low, "high": high}


groups = {"all": moves, **dict(list(moves.groupby("edge")))}
slopes = pd.DataFrame.from_dict({name: slope(rows) for name, rows in groups.items()}, "index")
lab.table("11_promotion_slopes", slopes.rename_axis("edge"))

# %% [markdown]
# ## What we found

# %%
mean = summary.groupby("method").mean()
false, found = mean["False edges, none planted"], mean["Planted edges found, of 40"]
wrong, check = shares.loc["printed", "reversed"], slopes.loc["all"]
typical = points["predicted"].abs().median()
verdict = {
    (True, True): "Targets move with their sources, by about as much as the edges predict",
    (True, False): "Targets move with their sources, but not by the amount that the edges predict",
    (False, True): "The check cannot tell the predicted response from none",
    (False, False): "Targets do not move as the edges predict",
}[check["low"] > 0, check["low"] <= 1 <= check["high"]]
say(
    f"- **With no effects at all**, lift rules report {false['lift rules']:.0f} edges on average "
    f"and the published protocol {false['published']:.0f}, against its "
    f"{mean.loc['published', 'Edges, real baskets']:.0f} on the real baskets. The adjusted method "
    f"reports {false['adjusted, 500']:.1f} on 500 households and {false['adjusted, all']:.1f} on "
    f"all.\n- **Of 40 planted effects**, the published protocol finds {found['published']:.0f}. "
    f"The adjusted method finds {found['adjusted, 500']:.0f} on 500 households and "
    f"{found['adjusted, all']:.0f} on all.\n"
    f"- **Arrows** on Algorithm 3 as printed are reversed least often by this search: "
    f"{listing(wrong.index[wrong == wrong.min()])} ({wrong.min():.1f}% of the true edges). PC "
    f"reverses {wrong['PC']:.1f}%.\n"
    f"- **Promotions.** {verdict}: the slope is {check['slope']:.2f} (95% interval "
    f"{check['low']:.2f} to {check['high']:.2f}) over {check['edges']:.0f} edges. "
    f"The median predicted change is {typical:.2f} "
    "points."
)

# %% [markdown]
# These are results on this data set. Promotions are not assigned at random: they follow the
# seasons, and so do their targets. And an edge that survives the placebo may still be a shared
# plan, such as one recipe that calls for both products. Only a trial in the shop settles that.
#
# ## Exercises
#
# **1.** Hide the customer column of a placebo. How many edges does the adjusted method report, and
# what does its audit say that it did?

# %% tags=["solution"]
fake, _ = placebo(themes[theme], seed=seed)
hidden = replace(fake, trips=fake.trips.drop(columns="customer"))
network = bl.discover(hidden, fdr=fdr, resamples=0)
say(f"Edges reported: {len(network.edges)}.")
network.audit

# %% [markdown]
# **2.** Two products that are promoted together sell together. Add the week and the promotion flags
# to the baseline. How many of the theme's edges remain?

# %% tags=["solution"]
flags = promoted(themes[theme].focus).query("share >= 0.25").drop(columns="share")
network = bl.discover(themes[theme], fdr=fdr, covariates=["week"], promotions=flags, resamples=0)
say(f"{len(pairs(network) & pairs(adjusted[theme]))} of {len(edges)} remain.")

# %% [markdown]
# **3.** Suppose that shoppers choose the theme's first category before any other. Say so with
# `bl.Knowledge`. How many arrows does that settle?

# %% tags=["solution"]
first, *later = THEMES[theme]
network = bl.discover(themes[theme], fdr=fdr, knowledge=bl.Knowledge(tiers=[[first], later]))
say(
    f"With {listing([first])} first, {network.edges['directed'].sum()} of {len(network.edges)} "
    f"edges are arrows. Before, {edges['directed'].sum()} of {len(edges)} were."
)

# %% [markdown]
# Next: [12](12_which_model_to_use.ipynb) asks which model's assortment earns most, and when.
