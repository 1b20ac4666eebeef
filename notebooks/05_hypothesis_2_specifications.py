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
# # 05 · Product-level or category-level effects?
#
# Does every pasta lead to every sauce by the same amount? If so, a shop could reason about
# categories and forget the products. Hypothesis 2 of Gaur, Kaynar and Zhu says that it cannot:
# each edge needs an effect of its own.
#
# We fit their four specifications and compare them by AIC, as published. Three of them *tie*
# effects together, that is, restrict them to be equal. So we also test those *restrictions*
# directly, and check on simulated baskets that the tests can be trusted.

# %% tags=["parameters"]
seed = 0
profile = "full"  # or "quick"
output_dir = "runs/notebooks"
theme = None  # all five themes (one if quick), or pasta, snacks, bakery, prepared, unprepared
alpha = 0.05  # level of each independence test, and of the tests of the restrictions
subsamples = None  # 50, or 5 if quick
threshold = 0.3  # an arrow must appear in more than this share of the subsamples
file = None  # your own baskets, in place of the themes, read as in notebook 13
products = None  # a file of their names and categories; here or in `file`, categories are needed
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
)
from basketlab.lab.prose import bullets, listing, say, tally

lab = bl.Lab(
    "05", seed=seed, profile=profile, output_dir=output_dir, theme=theme, alpha=alpha,
    subsamples=subsamples, threshold=threshold, file=file, products=products,
    basket=basket, product=product, customer=customer, category=category, quantity=quantity,
    channel=channel,
)  # fmt: skip

# %% [markdown]
# ## Four specifications
#
# All four keep the causal network's edges and the equations of notebook
# [04](04_hypothesis_1_networks.ipynb). They differ in what the effect $\beta_{ij}$ of product $i$
# on product $j$ may depend on. Write $c(i)$ for the category of $i$.
#
# | Specification | Effect | The paper's equation |
# |---|---|---|
# | (c) product to product | $\beta_{ij}$ | 6 |
# | (d) category to category | $\beta_{c(i)\,c(j)}$ | 7 |
# | (e) product to category | $\beta_{i\,c(j)}$ | 8 |
# | (f) category to product | $\beta_{c(i)\,j}$ | 9 |

# %%
ENDS = {
    "(c) product to product": ("product", "product"),
    "(d) category to category": ("category", "category"),
    "(e) product to category": ("product", "category"),
    "(f) category to product": ("category", "product"),
}
FREE, *RESTRICTED = ENDS

# %% [markdown]
# ## Three edges, by hand
#
# In a made-up shop, spaghetti leads to both sauces, and penne to one. Under (d) all three edges
# share one effect. Under (e) the two edges that leave spaghetti share one, and under (f) the two
# that reach pesto do.

# %%
categories = {"spaghetti": "pasta", "penne": "pasta", "pesto": "sauces", "ragu": "sauces"}
rates = pd.DataFrame({"category": categories, "base": 0.3})
edges = [("spaghetti", "pesto", 0.1), ("spaghetti", "ragu", 0.5), ("penne", "pesto", 0.3)]
arrows = pd.DataFrame(edges, columns=["source", "target", "effect"])
shop = Study(World(rates, arrows).baskets(20_000, seed), bl.Network.from_edges(arrows))
example = arrows.set_index(["source", "target"]).rename(columns={"effect": "true effect"})
for spec, ends in ENDS.items():
    example[spec] = shop.fit(arrows, shop.ties(arrows, *ends)).slopes.stack()
example

# %% [markdown]
# A shared effect is close to the average of the effects that it replaces. It may appear in
# several equations, so they must be fitted together. We maximise the likelihood by minimising
#
# $$\sum_j \frac{1}{s_j^2} \sum_t \Big(x_{tj} - a_j - \sum_{i \to j} \beta_{ij}\, x_{ti}\Big)^2,$$
#
# then updating each residual variance $s_j^2$, until nothing moves. Slopes on the control
# variables stay free, and a product without a category is tied to no other.
#
# ## The comparison as published
#
# The samples and networks are those of notebook 04, and each AIC counts every equation. Unless
# you gave a file, these are results on the Complete Journey data, not findings about shoppers.

# %%
panels = load_panels(lab)
studies = {name: Study(p.sample, published_network(lab, p.sample)) for name, p in panels.items()}


# %%
def specifications(studies):
    rows = {}
    for name, study in studies.items():
        edges = study.causal()
        fits = {spec: study.fit(edges, study.ties(edges, *ends)) for spec, ends in ENDS.items()}
        for spec, fit in fits.items():
            rows[name, spec] = (fit.parameters, fit.aic, fit.aic - fits[FREE].aic)
    table = pd.DataFrame(rows.values(), rows.keys(), ["parameters", "AIC", "AIC above (c)"])
    return table.rename_axis(["data", "specification"])


published = specifications(studies)
lab.table("gaur_table_4_specifications", published)


# %% [markdown]
# ## Testing the restrictions
#
# The paper also suggests a likelihood-ratio test. If $q$ restrictions are true, twice the loss in
# log-likelihood is about $\chi^2_q$. That assumes independent baskets and errors of constant
# variance. But customers come back, and a 0/1 purchase varies more when it is more likely.
#
# A clustered Wald test allows for both. It takes the differences $g$ between effects that ought
# to be equal, and their covariance $V$, which lets one customer's baskets be correlated, and asks
# whether $g^\top V^{-1} g$ is too large. For both tests an undirected edge enters one equation
# only. A p-value is missing where nothing is tied, or where there are too few customers.

# %%
def tests(study, edges):
    rows = {}
    for spec in RESTRICTED:
        ties = study.ties(edges, *ENDS[spec])
        ratio, wald = study.likelihood_ratio(edges, ties), study.wald(edges, ties)
        rows[spec] = (ratio.restrictions, ratio.statistic, ratio.p, wald.statistic, wald.p)
    columns = ["restrictions", "likelihood ratio", "likelihood ratio p", "Wald", "Wald p"]
    return pd.DataFrame(rows.values(), pd.Index(rows, name="specification"), columns)


# %%
tested = {name: tests(study, study.one_way(study.causal())) for name, study in studies.items()}
tested = lab.table("05_tests", pd.concat(tested, names=["data"]))
p_values = tested.filter(like=" p").map("{:.3f}".format, na_action="ignore")
p_values = p_values.replace("0.000", "< 0.001")
tested.assign(**p_values).astype(object).fillna("–")


# %% [markdown]
# ## Do the tests work?
#
# We simulate a world for each specification, with 15 products and a known network. Purchases are
# fairly rare, as in real baskets. In world (d) all three restrictions are true. In (e) and (f)
# only that one is, and in (c) none is. A sound test rejects a true restriction in a share α of
# the runs (its *size*), and a false one in most (its *power*). We say that AIC rejects a
# restriction when it prefers (c).

# %%
def simulated(ends, rng):
    world = random_world(rng, sizes=[5, 5, 5], density=0.2)
    level = {"product": lambda name: name, "category": world.catalogue["category"]}
    sides = zip(["source", "target"], ends, strict=True)
    keys = [world.effects[end].map(level[by]) for end, by in sides]
    group = world.effects.groupby(keys).ngroup()
    effects = world.effects.assign(effect=rng.uniform(0.02, 0.2, len(group))[group])
    baskets = World(world.catalogue.assign(base=0.05), effects).baskets(5_000, rng)
    return Study(baskets, bl.Network.from_edges(effects, baskets.products))


# %%
repeats, runs = lab.scale(3, 100), {}
for number, (truth, ends) in enumerate(ENDS.items()):
    for repeat in range(repeats):
        study = simulated(ends, np.random.default_rng([seed, number, repeat]))
        runs[truth, repeat] = tests(study, study.causal())
runs = pd.concat(runs, names=["world", "repeat"])
rejects = {test: runs[f"{test} p"] < alpha for test in ("likelihood ratio", "Wald")}
rejects["AIC"] = runs["likelihood ratio"] > 2 * runs["restrictions"]
rejected = 100 * pd.DataFrame(rejects).groupby(["world", "specification"]).mean()
is_true = np.array([world in (spec, RESTRICTED[0]) for world, spec in rejected.index])
verdicts = np.where(is_true, "true", "false")
lab.table("05_known_answer", rejected.add_suffix(" rejects (%)").assign(restriction=verdicts))

# %%
rates_of = {"True restrictions": rejected[is_true], "False restrictions": rejected[~is_true]}
figure, axes = plt.subplots(1, 2, sharey=True, figsize=(8.5, 2.4))
for ax, (title, part) in zip(axes, rates_of.items(), strict=True):
    part.mean().plot.barh(ax=ax, title=title, xlabel="Rejected (% of simulations)", xlim=(0, 118))
    ax.bar_label(ax.containers[0], fmt="%.0f", padding=8)
axes[0].axvline(100 * alpha, color="black", linestyle=":", label="test level")
figure.legend(handles=axes[0].lines[-1:], loc="outside right center")
lab.figure("05_size_and_power")

# %% [markdown]
# ## One channel at a time
#
# Tables 10 and 11 of the paper repeat the comparison in each sales channel. A file's `channel`
# column is used if it has one. On Complete Journey, weekdays and weekends stand in, purely as a
# demonstration.

# %%
in_channels = compare_in_channels(lab, panels, specifications, "specifications")


# %% [markdown]
# ## What we found
#
# The hypothesis holds where (c) has a lower AIC than every specification that ties something.

# %%
def products_win(table):
    saved = table["parameters"].groupby("data").transform("max") - table["parameters"]
    return table["AIC above (c)"][saved > 0].groupby("data").min() > 0


wins = products_win(published)
fails = tested[["likelihood ratio p", "Wald p"]].dropna() < alpha
standing = [f"{spec[4:]} for {name}" for name, spec in fails.index[~fails["Wald p"]]]
size, power = (part.mean() for part in rates_of.values())

# %%
by_ratio, by_wald = (tally(fails[test], "restriction") for test in fails)
left = f" The Wald test does not reject {listing(standing)}." if standing else ""
bullets(
    f"**As published**, Hypothesis 2 holds in {tally(wins, 'data set')}."
    if len(wins)
    else "**Nothing can be tied**: that takes two edges between the same categories."
    + " A file's categories come from `category` or `products`." * bool(file),
    f"**Tested directly**, the likelihood ratio rejects {by_ratio}, and the clustered Wald test "
    f"{by_wald}.{left}" * bool(len(fails)),
    f"**In {repeats} simulations of each world**, at α = {alpha:g}, the likelihood ratio rejects "
    f"{size['likelihood ratio']:.0f}% of true restrictions, and the Wald test {size['Wald']:.0f}%. "
    f"They reject {power['likelihood ratio']:.0f}% and {power['Wald']:.0f}% of false ones.",
)

# %% [markdown]
# On receipts the same data also chose the edges, so the p-values there are only a guide.

# %%
# Our values for the ledger of notebook 15.
pooled = published.xs(RESTRICTED[0], level="specification").mean()
measured = {"table4_category_aic": pooled["AIC above (c)"]}
measured["table4_category_parameters"] = pooled["parameters"]
if len(wins):
    lab.measure(measured | {"table4_products_best": 100 * wins.mean()}, data=source(lab))
measure_in_channels(lab, "products_best", {c: products_win(t) for c, t in in_channels.items()})

# %% [markdown]
# ## Exercises
#
# **1.** A restriction can be false and still harmless. On the first data set, how much of the
# squared error among held-out customers does each specification remove?

# %% tags=["solution"]
name, study = next(iter(studies.items()))
edges, held_out = study.causal(), study.moments_of(panels[name].held_out)
fits = {spec: study.fit(edges, study.ties(edges, *ends)) for spec, ends in ENDS.items()}
removed = pd.Series({spec: 100 * fit.explained(held_out) for spec, fit in fits.items()})
removed.to_frame("squared error removed (%)")

# %% [markdown]
# **2.** Let every customer of the made-up shop repeat one basket five times. That adds no
# information. What happens to the two statistics?

# %% tags=["solution"]
wide = World(rates, arrows).draw(300, seed)
results = {}
for times in (1, 5):
    copies, who = pd.concat([wide] * times), np.tile(wide.index, times)
    baskets = bl.Baskets.from_wide(copies, rates["category"][wide.columns], customer=who)
    results[f"{times} of each"] = tests(Study(baskets, shop.network), arrows).iloc[0]
ratio, wald = (results["5 of each"] / results["1 of each"])[["likelihood ratio", "Wald"]]
say(f"The likelihood ratio is multiplied by {ratio:.1f}, and the Wald statistic by {wald:.1f}.")

# %% [markdown]
# Next: [06](06_hypothesis_3_channels.ipynb) asks whether one sales channel has a sparser network
# than another.
