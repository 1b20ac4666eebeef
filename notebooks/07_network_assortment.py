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
# # 07 · What should be stocked?
#
# Gaur, Kaynar and Zhu choose $K$ products with their network, and $K$ with a multinomial logit
# (MNL) for each category. They report that the network's choice sells 20 to 42% more.
#
# Nobody stocked these assortments, so some model must say what they would sell. We solve both
# problems, and see how much the answer depends on which model is the judge.

# %% tags=["parameters"]
seed = 0
profile = "full"  # or "quick"
output_dir = "runs/notebooks"
theme = "prepared"  # or pasta, snacks, bakery, unprepared
alpha = 0.05  # level of each independence test
subsamples = None  # 50, or 5 if quick
threshold = 0.3  # an arrow must appear in more than this share of the subsamples
file = None  # your own baskets, in place of the theme, read as in notebook 13
products = None  # a file of their names and categories
basket = None  # this and the next five name the file's columns, if their headings are unusual
product = None
customer = None
category = None
quantity = None
channel = None

# %%
from itertools import combinations

import matplotlib.pyplot as plt
import pandas as pd

import basketlab as bl
from basketlab.demand.logit import CategoryLogit
from basketlab.lab.panels import load_panels, published_network, source
from basketlab.lab.prose import bullets, count, listing, plain, say, tally
from basketlab.lab.shop import product_labels

lab = bl.Lab(
    "07", seed=seed, profile=profile, output_dir=output_dir, theme=theme, alpha=alpha,
    subsamples=subsamples, threshold=threshold, file=file, products=products,
    basket=basket, product=product, customer=customer, category=category, quantity=quantity,
    channel=channel,
)  # fmt: skip

# %% [markdown]
# ## Four products, by hand
#
# With $y_j = 1$ if product $j$ is stocked, its sales per basket are
#
# $$d_j = y_j \max\Big(0,\; a_j + \sum_i \beta_{ij}\, d_i\Big).$$
#
# In this made-up shop, crisps sell $0.2$ and lead to dip, which then sells
# $0.05 + 0.8 \times 0.2 = 0.21$. Cola sells $0.25$ and takes sales from lemonade, which then
# sells $0.28 - 0.3 \times 0.25 = 0.205$. There is room for two products, so we can try every
# pair.

# %%
rates = pd.DataFrame({"base": [0.25, 0.28, 0.2, 0.05]}, ["cola", "lemonade", "crisps", "dip"])
edges = [("crisps", "dip", 0.8), ("cola", "lemonade", -0.3)]
effects = pd.DataFrame(edges, columns=["source", "target", "effect"])
shop = bl.DemandModel.from_base_rates(rates, effects)
pairs = {" + ".join(pair): shop.value(pair) for pair in combinations(shop.products, 2)}
pd.Series(pairs).sort_values(ascending=False).to_frame("sales per basket")

# %% [markdown]
# ## The integer programme
#
# Fifty products give about $5 \times 10^{13}$ assortments of twenty, so we need a solver. The
# paper's programme (10), the *printed* form, maximises $\sum_j d_j$ subject to
# $\sum_j y_j \le K$. Write $r_j = a_j y_j + \sum_i \beta_{ij} d_i$ for sales before they are cut
# off at zero. With a switch $z_j$ that is 1 if $r_j$ is positive and 0 if negative, and a large
# number $M$, it asks that
#
# $$d_j \le r_j + M(1 - z_j), \qquad -M(1 - z_j) \le r_j \le M z_j,$$
#
# $$y_j \le z_j, \qquad d_j \le M y_j.$$
#
# We add $d_j \ge 0$, which the text intends. A large $M$ makes the solver slow, and it is not
# needed. Walking down the network gives each product a bound $U_i$ on its own sales. Then
# $w_{ij} = d_i\, y_j$ can be written exactly, which gives the *tight* form:
#
# $$d_j = a_j y_j + \sum_i \beta_{ij} w_{ij} \ge 0,$$
#
# $$\max\big(0,\; d_i - U_i (1 - y_j)\big) \le w_{ij} \le \min(d_i,\; U_i\, y_j).$$
#
# The same bounds settle most products before the solver starts. If $K$ others are each sure to
# gain more than a product possibly can, that product is out.

# %%
for form in ("printed", "tight"):
    plan = shop.best_assortment(size=2, form=form)
    say(f"The {form} form stocks {listing(plan.products)}, and sells {plan.value:.2f}.")
sellers = shop.best_sellers(size=2)
say(
    f"The best sellers are {listing(sellers.products)}. On their own they sell {sellers.value:.2f}."
)


# %% [markdown]
# ## The benchmark
#
# The MNL gives each product a weight $v_j$, and buying nothing a weight of 1. A category that
# stocks the set $S$ makes a sale with chance
#
# $$\frac{\sum_{j \in S} v_j}{1 + \sum_{j \in S} v_j}.$$
#
# We count each purchase as one choice, and a basket without the category as a choice of nothing.
# A category's sales are that chance times its choices per basket. A product without a category
# stands alone, with nothing to switch to.
#
# The paper's Algorithm 4 adds the product that gains most, $K$ times. Each product added to a
# category gains less than the one before, so this greedy rule is exact.
#
# With everything stocked, both models give the observed sales. They differ when a product goes.
# In the MNL some of its buyers move to its neighbours. In the network its complements lose, and
# only its linked substitutes gain. The paper's programme needs one direction for every edge, so
# here an undirected edge is taken the way its row is written. By default the package would
# average over both.

# %%
def fitted(baskets):
    network = published_network(lab, baskets)
    model = bl.fit_demand(baskets, network, both_ways=False)
    return model, CategoryLogit.fit(baskets, network.products)


panel, *_ = load_panels(lab).values()
samples = {"all baskets": panel.sample} | panel.contexts()
models = {name: fitted(baskets) for name, baskets in samples.items()}
network_model, _ = models["all baskets"]

# %%
caveat = (
    "These are results on Complete Journey, not findings about shoppers. Weekdays and weekends "
    "stand in for the paper's two channels, as a demonstration."
)
say(
    f"We model {len(network_model.products)} products in {len(panel.sample):,} baskets, with the "
    "sample and the published protocol of notebook [04](04_hypothesis_1_networks.ipynb). The "
    f"network has {count(len(network_model.effects), 'edge')}. {'' if file else caveat}"
)

# %% [markdown]
# ## The assortments
#
# Beside the two models we put the simplest rule of all: stock the $K$ best sellers.

# %%
SIZES = lab.scale([10], [5, 10, 15, 20])
picks = {
    (name, size): {
        "network": model.best_assortment(size).products,
        "MNL": mnl.greedy(size),
        "best sellers": model.best_sellers(size).products,
    }
    for name, (model, mnl) in models.items()
    for size in SIZES
}

# %%
printed = {size: network_model.best_assortment(size, form="printed") for size in SIZES}
agree = [
    abs(plan.value - network_model.value(picks["all baskets", size]["network"])) < 1e-9
    for size, plan in printed.items()
]
say(
    f"The printed and tight forms sell the same at {tally(agree, 'size')} that we try. "
    "These are the picks on all baskets at $K = 10$."
)

# %%
catalogue = network_model.catalogue
ten = {rule: pd.Series("✓", products) for rule, products in picks["all baskets", 10].items()}
ten = catalogue.filter(["name", "category", "observed"]).join(pd.DataFrame(ten), how="inner")
ten = ten.dropna(axis=1, how="all").sort_values("observed", ascending=False).fillna("")
lab.table("07_ten_products", ten.rename(columns={"observed": "sales per basket"}))

# %% [markdown]
# The paper's Figure 8 counts the picks in each category.

# %%
kind = catalogue["category"].astype("str").fillna("no category")
picked = {(*key, by): kind[picks[key][by]] for key in picks for by in ("network", "MNL")}
counts = pd.concat(picked, names=["baskets", "K", "model"]).groupby(level=[0, 1, 2]).value_counts()
counts = lab.table("gaur_figure_8", counts.unstack(fill_value=0))

# %%
grid = {"sharex": True, "sharey": True, "squeeze": False}
height = 0.9 + len(samples) * (0.4 + 0.28 * counts.shape[1])
figure, axes = plt.subplots(len(samples), len(SIZES), figsize=(8.5, height), **grid)
for ax, (name, size) in zip(axes.flat, picks, strict=True):
    bars = counts.loc[(name, size), :].T.reindex(columns=["network", "MNL"])
    bars.plot.barh(ax=ax, title=f"{name}, K = {size}", ylabel="", legend=False, width=0.8)
    ax.locator_params(axis="x", integer=True, nbins=4)
ax.invert_yaxis()
figure.supxlabel("Products stocked", fontsize="medium")
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2)
lab.figure("gaur_figure_8")


# %% [markdown]
# ## Who keeps the score?
#
# Table 6 of the paper gives the percentage by which the network's assortment outsells the MNL's.
# Its note divides the expected sales “from” one model by those “from” the other, but does not say
# whether one model scores both assortments or each scores its own. So we try each reading.

# %%
def leads(plans, model, mnl):
    """The lead of the network's assortment, in per cent."""
    ours = model.value(plans["network"])
    ratios = {
        "over MNL, network scores both": ours / model.value(plans["MNL"]),
        "over MNL, MNL scores both": mnl.value(plans["network"]) / mnl.value(plans["MNL"]),
        "over MNL, each scores its own": ours / mnl.value(plans["MNL"]),
        "over best sellers, network scores both": ours / model.value(plans["best sellers"]),
    }
    return 100 * (pd.Series(ratios) - 1)


# %%
def by_size(name, judges):
    return pd.DataFrame({f"K = {size}": leads(picks[name, size], *judges) for size in SIZES})


table_6 = pd.concat({n: by_size(n, models[n]) for n in samples}, names=["baskets", "lead (%)"])
lab.table("gaur_table_6", table_6).map("{:+z.1f}".format)

# %% [markdown]
# When the network scores both, its lead cannot be negative: its assortment was chosen to maximise
# that very score. The MNL wins its own contest for the same reason. Neither is evidence that a
# model is right.
#
# ## Scored on other customers
#
# Part of a lead may be luck in the sample. So we keep the assortments, and score them with models
# made afresh from customers outside the sample, search included. Their luck is unrelated to
# the choice, but the judge's assumptions remain.

# %%
held_out = by_size("all baskets", fitted(panel.held_out)).rename_axis("lead (%)")
lab.table("gaur_table_6_held_out", held_out).map("{:+z.1f}".format)


# %% [markdown]
# ## What we found

# %%
def span(values):
    return " to ".join(dict.fromkeys(f"{end:+z.1f}%" for end in (values.min(), values.max())))


by_network, by_logit, by_own, over_sellers = table_6.loc["all baskets"].to_numpy()
shared = set(picks["all baskets", 10]["network"]) & set(picks["all baskets", 10]["best sellers"])
reached = (table_6.drop(index=table_6.index[3::4]) >= 20).to_numpy().ravel()
bullets(
    f"**The network's lead over the MNL**, on all baskets, is {span(by_network)} when the network "
    f"is the judge, {span(by_logit)} when the MNL is, and {span(by_own)} when each scores its own. "
    f"The paper's lowest figure, 20%, is reached by {tally(reached, 'lead')} over the MNL in our "
    "Table 6.",
    f"**Its lead over the best sellers** is {span(over_sellers)}, with the network as judge. "
    f"At $K = 10$ the two share {count(len(shared), 'product')}.",
    f"**On other customers**, with the network as judge, the lead is {span(held_out.iloc[0])} over "
    f"the MNL and {span(held_out.iloc[3])} over the best sellers.",
)

# %% [markdown]
# Receipts from an unchanging range cannot say which judge is right. Notebook
# [12](12_which_model_to_use.ipynb) uses simulated shoppers, whose response is known.

# %%
# Our values for the ledger of notebook 15.
for reading, lead in table_6.loc["all baskets"].head(3).iterrows():
    measured = {"table6_lead_10": lead["K = 10"], "table6_lead_mean": lead.mean()}
    lab.measure(measured, data=f"{source(lab)}, {reading.removeprefix('over MNL, ')}")
if "Beverages" in counts:
    drinks = counts.loc["all baskets", "Beverages"].unstack("model")
    more = 100 * (drinks["network"] > drinks["MNL"]).mean()
    lab.measure({"figure8_more_beverages": more}, data=source(lab))

# %% [markdown]
# ## Exercises
#
# **1.** Which product would take most sales of other products with it, if it were dropped from the
# full range? Where would the loss fall?

# %% tags=["solution"]
names, knock_on = product_labels(panel.sample), network_model.drop_costs()["knock_on"]
change = -1000 * network_model.what_if(drop=[knock_on.idxmin()])["knock_on"]
losers = [f"{names[other]} ({loss:.1f})" for other, loss in change[change > 0].head(3).items()]
say(
    f"{plain(names[knock_on.idxmin()])}, which takes a net {change.sum():.1f} other purchases per "
    f"1,000 baskets. The loss falls most on {listing(losers)}."
    if change.sum() > 0
    else "None: in this network, dropping a product never lowers the total sales of the rest."
)

# %% [markdown]
# **2.** The network moves few shoppers from a missing product to its neighbours. Suppose that a
# share of them try one other product of the category. Which of the ten picks hold as that
# `recapture` rate goes from 0 to 1, and when the customers are resampled? `stability` gives the
# share of rates, and of refits, at which each product is picked. A pick `holds` if it stays at
# every rate and in 90% of the refits. Without categories, only the refits apply.

# %% tags=["solution"]
network = published_network(lab, panel.sample)
refitted = bl.fit_demand(panel.sample, network, draws=lab.scale(3, 40), seed=seed, both_ways=False)
shares = lab.scale([0, 1], [0, 0.25, 0.5, 0.75, 1])
refitted.stability(size=10, recaptures=shares).rename(names)

# %% [markdown]
# Next: [08](08_markov_chain_em.ipynb) turns to the second paper, and learns substitution from
# offers that vary.
