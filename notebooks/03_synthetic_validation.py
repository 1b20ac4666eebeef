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
# # 03 · Does PC recover a network that we know?
#
# With real baskets nobody knows the true network. So Gaur, Kaynar and Zhu first make up a hundred
# networks, simulate baskets from each, and see what PC gives back. We repeat their experiment. We
# learn how often PC finds an edge, how often it points it the right way, and what that depends on.
# Everything here is simulated.

# %% tags=["parameters"]
seed = 0
profile = "full"  # or "quick"
output_dir = "runs/notebooks"
alpha = 0.05  # level of each independence test
repeats = None  # networks of each kind: 100 in the full profile

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy import sparse

import basketlab as bl
from basketlab.baskets.simulate import SPARSE_SHARE, random_world
from basketlab.demand.regression import Moments
from basketlab.lab.ledger import published
from basketlab.lab.prose import say
from basketlab.lab.sketches import side_by_side

lab = bl.Lab("03", seed=seed, profile=profile, output_dir=output_dir, alpha=alpha, repeats=repeats)
repeats = repeats or lab.scale(4, 100)
paper = published().set_index("key")["published"]

# %% [markdown]
# ## One small network
#
# The paper's Algorithm 3 draws a random network without cycles. It gives each product a base rate
# $a_j \sim U(0, 0.5)$ and each edge an effect $\beta_{ij} \sim U(0, 1)$, such that
# $a_j + \sum_i \beta_{ij} \le 1$. A basket then holds $j$ with chance
# $a_j + \sum_i \beta_{ij} x_{ti}$. ($U$ is the uniform distribution.)
#
# Here is a network of six products, and what PC makes of 2,000 baskets. A thicker arrow is a
# larger effect. Each *true* edge is *missed* or *found*, and a found one is pointed *right*,
# *reversed* or left *undirected*. A *false* edge joins one of the pairs whose edge is *absent*.
# You can check the counts against the drawing.

# %%
world = random_world(seed, sizes=[3, 3], density=0.5)
found = bl.pc(world.draw(2000, seed), alpha)
angles = np.linspace(0, 2 * np.pi, 6, endpoint=False)
places = dict(zip(found.products, zip(np.cos(angles), np.sin(angles), strict=True), strict=True))
letters = dict(zip(found.products, "ABCDEF", strict=True))
graphs = {"Truth": world.effects, "PC": found.edges}
lab.figure("03_one_network", side_by_side(graphs, places, labels=letters, height=3))
found.recovery(world.effects).to_frame("edges").T

# %% [markdown]
# ## Two readings of Algorithm 3
#
# **As printed**, a network has 15 to 50 products, and each pair is joined with a chance between
# 0.1 and 0.5. But the paper's Table 2 lets us count the edges that its own run had.

# %%
printed = [random_world([seed, graph]) for graph in range(100)]
say(
    f"A hundred networks drawn as printed have {sum(len(w.effects) for w in printed):,} edges. "
    f"The paper estimated {paper['table2_effects']:,.0f} effects while finding "
    f"{paper['table1_found']:.0f}% of the edges. So we also run a **sparse** regime, with "
    f"{SPARSE_SHARE} times the chance of an edge and effects from U(0.3, 1), scaled down to fit."
)


# %% [markdown]
# The sparse regime was chosen to resemble the paper's tables. If it matches them, that shows how
# such figures can arise. It is not an independent reproduction.
#
# ## The experiment
#
# For each network we draw 1,000 to 10,000 baskets and run PC. We then regress each product on its
# parents, counting an undirected edge at both ends, as the paper does. Its benchmark regresses
# each product on all those correlated with it, which is PC stopped at depth 0.
#
# An estimate's error is (estimate − truth) / truth, over the true edges that enter a regression.
# So PC's missed and reversed edges are left out, and the two networks are scored on different
# sets of edges (`n` in Table 2). The paper prints the opposite sign, but says that a missed edge
# scores −1, which implies this one.

# %%
def errors(world, x, links):
    """The relative errors of the base rates and of the effects, fitted along these links."""
    moments = Moments.of(sparse.csr_array(x))
    source, target = (x.columns.get_indexer(links[end]) for end in ("source", "target"))
    slopes = moments.slopes(source, target)
    base = moments.mean - np.bincount(target, slopes * moments.mean[source], x.shape[1])
    both = world.effects.merge(links[["source", "target"]].assign(estimate=slopes))
    true_base = world.catalogue["base"][x.columns].to_numpy()
    return {"base rate": base / true_base - 1, "effect": both["estimate"] / both["effect"] - 1}


# %%
def both_ways(edges):
    flipped = edges.rename(columns={"source": "target", "target": "source"})
    return pd.concat([edges, flipped[~edges["directed"]]])


# %%
counts, misses = {}, []
for regime in ["printed", "sparse"]:
    for graph in range(repeats):
        rng = np.random.default_rng([seed, graph])
        world = random_world(rng, regime)
        x = world.draw(rng.integers(1000, 10_001), rng)
        network, correlated = bl.pc(x, alpha), bl.pc(x, alpha, max_depth=0)
        counts[regime, graph] = network.recovery(world.effects)
        fitted_on = {"PC": network.edges, "correlation": correlated.edges.assign(directed=False)}
        for name, edges in fitted_on.items():
            for kind, error in errors(world, x, both_ways(edges)).items():
                misses += [(regime, kind, name, 100 * value) for value in error]
counts = pd.DataFrame(counts).T.rename_axis(["regime", "graph"])
misses = pd.DataFrame(misses, columns=["regime", "estimate", "network", "error"])

# %% [markdown]
# ## Table 1: edges and arrows
#
# The first five rows are percentages of the true edges, and the rest are percentages of the pairs
# without one. `±` is a 95% margin, from the spread between networks.

# %%
OUT_OF = dict.fromkeys(["found", "right", "reversed", "undirected", "missed"], "true")
OUT_OF |= dict.fromkeys(["false", "false directed", "false undirected"], "absent")


def percentages(counts):
    part, whole = counts[list(OUT_OF)], counts[list(OUT_OF.values())].to_numpy()
    share = part.sum() / whole.sum(axis=0)
    margin = 1.96 * (part - whole * share.to_numpy()).std() / whole.mean(axis=0) / len(part) ** 0.5
    return 100 * pd.DataFrame({"%": share, "±": margin})


# %%
table_1 = pd.concat(
    {regime: percentages(rows) for regime, rows in counts.groupby("regime")}, axis=1
)
table_1["paper", "%"] = [paper.get(f"table1_{row}") for row in table_1.index]
lab.table("gaur_table_1", table_1.rename_axis("edges")).astype(object).fillna("")


# %% [markdown]
# ## Table 2: the size of the effects
#
# A true base rate near zero makes a huge relative error. So the paper also reports each figure
# without the errors that lie more than three standard deviations from their mean. Errors are in
# per cent, and RMSE is their root mean square. Skewness and kurtosis measure lopsidedness and
# heavy tails; both are 0 for a normal distribution.

# %%
def summary(misses):
    error = misses.groupby(["regime", "estimate", "network"])["error"]
    rmse = error.apply(lambda e: np.sqrt(np.mean(e**2)))
    shape = {"skewness": error.skew(), "kurtosis": error.kurt(), "n": error.size()}
    return pd.DataFrame({"mean": error.mean(), "RMSE": rmse} | shape)


grouped = misses.groupby(["regime", "estimate", "network"])["error"]
usual = misses[(misses["error"] - grouped.transform("mean")).abs() <= 3 * grouped.transform("std")]
table_2 = pd.concat({"all": summary(misses), "without outliers": summary(usual)}, axis=1)
lab.table("gaur_table_2", table_2)

# %% [markdown]
# Figures 4 and 5 show the errors themselves, with the far tails cut off. The correlation network
# regresses a product on its children as well as its parents. The children take some of the
# credit, which tends to pull the estimates down.

# %%
for number, kind, reach in [(4, "base rate", 250), (5, "effect", 100)]:
    _, axes = plt.subplots(1, 2, figsize=(8.5, 3), sharex=True)
    for ax, (regime, rows) in zip(axes, misses.groupby("regime"), strict=True):
        bars = {"bins": 50, "binrange": (-reach, reach), "element": "step", "legend": ax is axes[1]}
        sns.histplot(rows[rows["estimate"] == kind], x="error", hue="network", ax=ax, **bars)
        ax.set(title=f"{regime.capitalize()} regime", xlabel=f"Error of the {kind} (%)")
        ax.set(ylabel="Estimates")
    sns.move_legend(axes[1], "center left", bbox_to_anchor=(1, 0.5))
    lab.figure(f"gaur_figure_{number}")

# %% [markdown]
# ## What recovery depends on
#
# We fix 30 products, keep the printed rule for effects, and vary the chance of an edge and the
# number of baskets. In a dense network each product's effects must share a total of at most 1, so
# each is weak. The bands are 95% intervals over networks.

# %%
sweep = []
for density in [0.05, 0.15, 0.3, 0.5]:
    for graph in range(lab.scale(2, 15)):
        world = random_world([seed, graph], sizes=[10, 10, 10], density=density)
        x = world.draw(lab.scale(3000, 30_000), [seed, graph, 1])
        for rows in lab.scale([300, 3000], [300, 1000, 3000, 10_000, 30_000]):
            got = bl.pc(x[:rows], alpha).recovery(world.effects)
            sweep.append((str(density), rows, *(100 * got[["found", "right"]] / got["true"])))
sweep = pd.DataFrame(sweep, columns=["chance of an edge", "baskets", "found", "right"])

# %%
_, axes = plt.subplots(1, 2, figsize=(9.5, 3.3), sharey=True)
for ax, (y, title) in zip(axes, {"found": "Found", "right": "Pointed right"}.items(), strict=True):
    lines = {"hue": "chance of an edge", "errorbar": ("se", 1.96), "legend": ax is axes[1]}
    sns.lineplot(sweep, x="baskets", y=y, marker="o", ax=ax, **lines)
    ax.set(title=title, xscale="log", ylim=(0, 100), xlabel="Baskets", ylabel="True edges (%)")
    ax.set_xticks(ticks := sweep["baskets"].unique(), [f"{tick:,}" for tick in ticks])
sns.move_legend(axes[1], "center left", bbox_to_anchor=(1, 0.5))
lab.figure("03_recovery")

# %% [markdown]
# ## What we found

# %%
for regime, name in {"printed": "As printed", "sparse": "In the sparse regime"}.items():
    share, rmse = table_1[regime, "%"], table_2.loc[regime, ("without outliers", "RMSE")]
    on_pc, on_rival = (rmse.get(("effect", network)) for network in ("PC", "correlation"))
    text = f"**{name}**, PC finds {share['found']:.1f}% of the edges, points {share['right']:.1f}% "
    text += f"the right way and reverses {share['reversed']:.1f}%. "
    if pd.notna([on_pc, on_rival]).all():
        text += f"Without outliers, the effects' RMSE is {on_pc:.0f}% on its network and "
        text += f"{on_rival:.0f}% on the correlation network."
    say(text)
say(
    f"**The paper** reports {paper['table1_found']}% found, {paper['table1_right']}% right "
    f"and {paper['table1_reversed']}% reversed."
)

# %%
# Our values for the ledger of notebook 15.
labels = {"printed": "as printed", "sparse": "sparse regime, chosen to resemble the tables"}
for regime, label in labels.items():
    share, cell = table_1[regime, "%"], table_2.loc[regime].stack([0, 1]).get
    rmse = {n: cell(("effect", n, "without outliers", "RMSE"), np.nan) for n in fitted_on}
    measured = {f"table1_{row}": share[row] for row in OUT_OF if f"table1_{row}" in paper}
    measured |= {
        "table2_products": cell(("base rate", "PC", "all", "n")) * 100 / repeats,
        "table2_effects": cell(("effect", "PC", "all", "n"), 0) * 100 / repeats,
        "table2_rmse_causal": cell(("effect", "PC", "all", "RMSE")),
        "table2_rmse_correlation": cell(("effect", "correlation", "all", "RMSE")),
        "table2_rmse_gain": rmse["correlation"] - rmse["PC"],
        "figure4_bias": cell(("base rate", "correlation", "without outliers", "mean")),
        "figure5_bias": cell(("effect", "correlation", "without outliers", "mean")),
    }
    lab.measure(measured, data=f"simulated, {label}")

# %% [markdown]
# ## Exercises
#
# **1.** In the printed regime, which edges does PC miss? Group the true edges of a few networks
# by the size of their effect.

# %% tags=["solution"]
edges = []
for world in printed[: lab.scale(3, 10)]:
    graph = bl.pc(world.draw(5000, seed), alpha).graph().to_undirected()
    edges += [(e.effect, graph.has_edge(e.source, e.target)) for e in world.effects.itertuples()]
edges = pd.DataFrame(edges, columns=["effect", "share found"])
edges.groupby(pd.cut(edges["effect"], [0, 0.02, 0.05, 0.1, 0.2, 1]))[["share found"]].mean()

# %% [markdown]
# **2.** PC points arrows by single tests, and one wrong collider spreads. `bl.order_search`
# scores whole orders of the products instead. Compare the two on a few sparse networks.

# %% tags=["solution"]
worlds = [random_world([seed, graph], "sparse") for graph in range(lab.scale(2, 10))]
totals = {
    name: sum(search(world.draw(5000, seed)).recovery(world.effects) for world in worlds)
    for name, search in {"PC": lambda x: bl.pc(x, alpha), "order search": bl.order_search}.items()
}
pd.DataFrame(totals).T[["true", "right", "reversed", "undirected", "missed", "false"]]

# %% [markdown]
# Next: [04](04_hypothesis_1_networks.ipynb) asks whether PC's network fits baskets better than
# simpler ones.
