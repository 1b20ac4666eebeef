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
# # 04 · Causal, correlation or complete network?
#
# Hypothesis 1 of Gaur, Kaynar and Zhu says that a causal network describes baskets better than
# two simpler ones: the network that joins every pair of products, and the one that joins every
# correlated pair. Their evidence is each network's Akaike information criterion (AIC), a score of
# fit with a charge for every coefficient.
#
# We make that comparison as published. Then we see why it cannot settle the question, make a
# fairer one, and try both on simulated baskets where we know the answer.

# %% tags=["parameters"]
seed = 0
profile = "full"  # or "quick"
output_dir = "runs/notebooks"
theme = None  # all five themes (one if quick), or pasta, snacks, bakery, prepared, unprepared
alpha = 0.05  # level of each independence and correlation test
subsamples = None  # 50, or 5 if quick
threshold = 0.3  # an arrow must appear in more than this share of the subsamples
file = None  # your own baskets, in place of the themes, read as in notebook 13
products = None  # a file of their names and categories
basket = None  # this and the next five name the file's columns, if their headings are unusual
product = None
customer = None
category = None
quantity = None
channel = None

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import basketlab as bl
from basketlab.baskets.simulate import World, random_world
from basketlab.demand.comparison import Study
from basketlab.lab.panels import (
    compare_in_channels,
    load_panels,
    measure_in_channels,
    published_network,
    source,
    tally,
)
from basketlab.lab.prose import bullets, listing, say

lab = bl.Lab(
    "04", seed=seed, profile=profile, output_dir=output_dir, theme=theme, alpha=alpha,
    subsamples=subsamples, threshold=threshold, file=file, products=products,
    basket=basket, product=product, customer=customer, category=category, quantity=quantity,
    channel=channel,
)  # fmt: skip


# %% [markdown]
# ## Three networks, one kind of equation
#
# Let $x_{tj}$ be 1 if basket $t$ holds product $j$. A network says which products enter the
# equation of $j$:
#
# $$x_{tj} = a_j + \sum_{i \to j} \beta_{ij}\, x_{ti} + \varepsilon_{tj}.$$
#
# With $n$ baskets, residual variance $s_j^2$ and $k$ coefficients in all, the score is
#
# $$\text{AIC} = \sum_j n \big(\log 2\pi s_j^2 + 1\big) + 2k,$$
#
# and lower is better. The Bayesian criterion, BIC, charges $\log n$ for each coefficient instead
# of 2. The paper does not print its formula, so “as published” below means this usual one, summed
# over its equations. The tables' `parameters` count slopes only, as the paper's do.
#
# A `Study` holds some baskets and their causal network, and fits any other network to them. The
# correlation network joins each pair whose correlation is significant at the level α.

# %%
def networks(study):
    return {
        "(a) complete": study.complete(),
        "(b) correlation": study.correlated(alpha),
        "(c) causal": study.causal(),
    }


# %% [markdown]
# ## Two products, by hand
#
# Suppose that spaghetti leads to sauce, and nothing else happens. The causal network has one
# slope. The complete network has two, because it also explains spaghetti by sauce. If their
# correlation is $r$, that second equation lowers the AIC by $-n \log(1 - r^2) - 2$.

# %%
rates = pd.DataFrame({"base": [0.4, 0.1], "category": ["pasta", "sauces"]}, ["spaghetti", "sauce"])
arrow = pd.DataFrame({"source": ["spaghetti"], "target": ["sauce"], "effect": [0.5]})
pair = Study(World(rates, arrow).baskets(1000, seed), bl.Network.from_edges(arrow))
r = pair.baskets.wide().corr().iloc[0, 1]
say(
    f"In 1,000 simulated baskets, $r$ = {r:.3f}, so the formula gives "
    f"{-1000 * np.log(1 - r**2) - 2:.1f}. Fitting both networks gives "
    f"{pair.fit(pair.causal()).aic - pair.fit(pair.complete()).aic:.1f}."
)

# %% [markdown]
# So the true network loses, because its rival counts one link twice. We shall come back to this.
#
# ## The comparison as published
#
# The sample follows the paper: up to 500 customers, and their baskets that hold a modelled
# product. Control variables count their other purchases (notebook [01](01_basket_data.ipynb)).
# Then comes the *published protocol*. PC runs on subsamples of 100 customers, and the causal
# network keeps the arrows that appear in more than a share `threshold` of the runs. An undirected
# edge enters the equations at both of its ends.
#
# The paper's panel is private. Unless you gave a file, these are results on the Complete Journey
# data, and not findings about shoppers.

# %%
panels = load_panels(lab)
studies = {name: Study(p.sample, published_network(lab, p.sample)) for name, p in panels.items()}


# %%
def as_published(studies):
    rows = {}
    for name, study in studies.items():
        for network, edges in networks(study).items():
            fit = study.fit(edges)
            rows[name, network] = {"parameters": fit.parameters, "AIC": fit.aic, "BIC": fit.bic}
    return pd.DataFrame.from_dict(rows, "index").rename_axis(["data", "network"])


published = as_published(studies)
lab.table("gaur_table_4_networks", published)


# %%
def causal_wins(scores):
    """Whether the causal network alone has the lowest score, in each data set."""
    wide = scores.unstack("network")
    return wide.pop("(c) causal") < wide.min(axis=1)


def where(scores):
    return tally(causal_wins(scores))


say(
    f"The causal network has the lowest AIC in {where(published['AIC'])}, and the lowest BIC in "
    f"{where(published['BIC'])}. In the paper it has the lowest AIC in all five themes."
)

# %% [markdown]
# ## A margin that is too wide
#
# Each causal equation is a complete one with some slopes set to zero, so it cannot fit better.
# Its AIC can be lower only by twice the number of slopes saved. We can hold the paper's Table 4
# to that limit. We take its row for pasta.

# %%
paper = pd.DataFrame({"AIC": [669_880, 315_548], "slopes": [2_750, 56]}, ["complete", "causal"])
saved = paper.loc["complete"] - paper.loc["causal"]
say(
    f"The causal network has {saved['slopes']:,} fewer slopes, so its AIC can be lower by at most "
    f"{2 * saved['slopes']:,}. In the table it is lower by {saved['AIC']:,}."
)

# %% [markdown]
# So the two published scores cannot both be maximum-likelihood fits to the same variables. One
# possible cause is that products without parents were left out of the causal sum. We cannot
# confirm that, but we can see what it would do.
#
# An equation's term is negative when its variance is below $1/2\pi e \approx 0.06$, as it is for
# a rare product, and positive otherwise. The paper's totals are positive. So we take the count
# twice: on 0/1 purchases, and with every product scaled to a variance of one.

# %%
rows = {}
for name, study in studies.items():
    for network, edges in networks(study).items():
        fit = study.fit(edges)
        rows[name, network] = {
            "equations with parents": fit.has_parent.sum(),
            "their AIC": fit.aic_with_parents(),
            "their AIC, scaled": fit.aic_with_parents(standardised=True),
        }
partial = pd.DataFrame.from_dict(rows, "index").rename_axis(["data", "network"])
lab.table("gaur_table_4_parentless", partial)

# %%
say(
    f"Counted this way, the causal network wins in {where(partial['their AIC'])} on 0/1 "
    f"purchases, and in {where(partial['their AIC, scaled'])} after scaling. "
    "A change of units cannot alter the ranking when every equation is counted."
)


# %% [markdown]
# ## A fairer comparison
#
# Now back to the link that was counted twice. Equations that explain each product by the others
# do not multiply to the probability of a basket. There are two ways to level the field.
#
# - **One direction for all.** Put the products in the causal network's order, and let every
#   network explain a product only by earlier ones. Each is then a joint Gaussian model of the
#   basket, and their likelihoods can be compared.
# - **Both directions for all.** Let the causal network predict a product from its *Markov
#   blanket*: its parents, its children and their other parents.
#
# In both, every equation gets every control variable, so that only the links between products
# differ. We decided this after seeing Complete Journey's scores when each network keeps just its
# own controls, so one column shows those too.
#
# Our test of the hypothesis is the *joint BIC*, the BIC with one direction for all, since BIC
# tends to pick the true model as the sample grows. `two-way AIC` uses both directions. We also
# score each fit on *held-out* customers, who are outside the sample, by the share of squared
# error that it removes.

# %%
def fair_scores(study, edges, both, held_out):
    joint = study.fit(study.with_controls(study.one_way(edges)))
    two_way = study.fit(study.with_controls(both))
    return {
        "joint AIC": joint.aic,
        "joint BIC": joint.bic,
        "joint BIC, own controls": study.fit(study.one_way(edges)).bic,
        "two-way AIC": two_way.aic,
        "as published": 100 * study.fit(edges).explained(held_out),
        "one direction": 100 * joint.explained(held_out),
        "both directions": 100 * two_way.explained(held_out),
    }


# %%
rows = {}
for name, study in studies.items():
    held_out = study.moments_of(panels[name].held_out)
    for network, edges in networks(study).items():
        both = study.blanket() if network == "(c) causal" else edges
        rows[name, network] = fair_scores(study, edges, both, held_out)
fair = pd.DataFrame.from_dict(rows, "index").rename_axis(["data", "network"])
lab.table("04_joint_fit", fair.iloc[:, :4])

# %%
explained = lab.table("04_held_out", fair.iloc[:, 4:])
figure, axes = plt.subplots(1, 3, sharex=True, sharey=True, figsize=(8, 1.6 + 0.45 * len(panels)))
for ax, reading in zip(axes, explained, strict=True):
    bars = explained[reading].unstack("network").loc[list(panels)]
    bars.plot.barh(ax=ax, title=reading.capitalize(), ylabel="", legend=False, width=0.8, rot=0)
axes[0].invert_yaxis()
axes[1].set_xlabel("Squared error removed among held-out customers (%)")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
lab.figure("04_held_out")

# %% [markdown]
# ## Does the test work?
#
# A test should accept a true hypothesis and reject a false one. We simulate both cases, with 15
# products and 10,000 baskets. In one world a tenth of the pairs are linked. In the other every
# pair is, so the complete network is the truth. PC has to find the causal network each time.

# %%
worlds = {
    "few links: hypothesis true": ("sparse", 0.1),
    "all linked: hypothesis false": ("printed", 1.0),
}
repeats, rows = lab.scale(4, 100), {}
for truth, (regime, density) in worlds.items():
    for repeat in range(repeats):
        rng = np.random.default_rng([seed, repeat])
        baskets = random_world(rng, regime, sizes=[5, 5, 5], density=density).baskets(10_000, rng)
        study = Study(baskets, bl.pc(baskets.wide(), alpha=alpha))
        for network, edges in networks(study).items():
            scores = study.fit(edges).aic, study.fit(study.one_way(edges)).bic
            rows[truth, repeat, network] = scores

# %%
scores = pd.DataFrame(rows.values(), rows.keys(), ["AIC as published", "joint BIC"])
wins = scores.rename_axis(["world", "repeat", "network"]).apply(causal_wins)
accepted = 100 * wins.groupby("world").mean().loc[list(worlds)]
lab.table("04_known_answer", accepted.add_suffix(": accepts (%)"))

# %% [markdown]
# ## One channel at a time
#
# The paper's Tables 10 and 11 repeat the comparison for shop and online baskets. We split a file
# by its `channel` column. Complete Journey has none, so there we split weekdays from weekends.
# That demonstrates the method, and says nothing about channels.

# %%
in_channels = compare_in_channels(lab, panels, as_published, "networks")

# %% [markdown]
# ## What we found

# %%
true, false = accepted.to_dict("records")
apart = listing(f"in {where(table['AIC'])} for {name}" for name, table in in_channels.items())
bullets(
    f"**As published**, Hypothesis 1 holds in {where(published['AIC'])}."
    + f" One channel at a time, it holds {apart}." * bool(in_channels),
    f"**By the joint BIC** it holds in {where(fair['joint BIC'])}. If each network keeps only its "
    f"own controls, it holds in {where(fair['joint BIC, own controls'])}. By the joint AIC, which "
    f"charges less for a slope, it holds in {where(fair['joint AIC'])}.",
    "**Among held-out customers** the causal network, with its whole Markov blanket, predicts "
    f"best in {where(-fair['both directions'])}.",
    f"**In {repeats} simulations of each world**, the published test accepts a true hypothesis "
    f"{true['AIC as published']:.0f}% of the time, and the joint BIC {true['joint BIC']:.0f}%. "
    f"They accept a false one {false['AIC as published']:.0f}% and {false['joint BIC']:.0f}% of "
    "the time.",
)

# %% [markdown]
# A tie does not count as a win. These verdicts take the correlation network at one test level,
# which Exercise 2 varies. And none of the scores shows that an arrow is a cause. Habits and large
# trips link many products weakly, and a dense network is rewarded for picking that up.

# %%
# Our values for the ledger of notebook 15.
aic, slopes = (published[column].unstack("network") for column in ("AIC", "parameters"))
measured = {
    "table4_causal_best": 100 * causal_wins(published["AIC"]).mean(),
    "table4_aic_saved": (aic["(a) complete"] - aic["(c) causal"]).mean(),
    "table4_causal_parameters": slopes["(c) causal"].mean(),
    "table4_correlation_parameters": slopes["(b) correlation"].mean(),
}
lab.measure(measured, data=source(lab))
measure_in_channels(lab, "causal_best", {c: causal_wins(t["AIC"]) for c, t in in_channels.items()})

# %% [markdown]
# ## Exercises
#
# **1.** Fit the two-product example with its arrow reversed. Can the joint likelihood tell which
# way the arrow points?

# %% tags=["solution"]
reversed_arrow = arrow.rename(columns={"source": "target", "target": "source"})
difference = pair.fit(reversed_arrow).aic - pair.fit(arrow).aic
say(f"No. Both arrows imply the same covariances, and the AICs differ by {abs(difference):.3f}.")

# %% [markdown]
# **2.** The correlation network depends on its test level. Does a stricter level help or harm its
# joint BIC on the first data set? Can it beat the causal network?

# %% tags=["solution"]
study = next(iter(studies.values()))
found = {level: study.with_controls(study.correlated(level)) for level in (0.05, 1e-3, 1e-6)}
bic = pd.Series({level: study.fit(study.one_way(edges)).bic for level, edges in found.items()})
causal = study.fit(study.with_controls(study.one_way(study.causal()))).bic
say(
    f"Its joint BIC is {listing(f'{score:,.0f} at {level:g}' for level, score in bic.items())}. "
    f"No level does better than {bic.idxmin():g}, where it "
    f"{'beats' if bic.min() < causal else 'does not beat'} the causal network's {causal:,.0f}."
)

# %% [markdown]
# Next: [05](05_hypothesis_2_specifications.ipynb) asks whether the effects belong to products or
# to whole categories.
