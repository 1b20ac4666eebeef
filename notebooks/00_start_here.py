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
# # 00 · What should a shop stock when one purchase leads to another?
#
# A shopper who picks up spaghetti often picks up sauce. If the shop drops the spaghetti, it loses
# some of the sauce too. So the best range is not always the list of best sellers.
#
# These notebooks work through two papers on that question, one by Gaur, Kaynar and Zhu and one by
# Liu. This one goes the whole way once: from a year of receipts to a network of products, to the
# size of each effect, to an assortment. The later ones slow down at each step.

# %% tags=["parameters"]
seed = 0
profile = "full"  # or "quick"
output_dir = "runs/notebooks"
theme = "pasta"  # or snacks, bakery, prepared, unprepared
size = 10  # products in the assortment

# %%
import matplotlib.pyplot as plt
import pandas as pd

import basketlab as bl
from basketlab import plots
from basketlab.lab.prose import count, listing, plain, say

lab = bl.Lab("00", seed=seed, profile=profile, output_dir=output_dir, theme=theme, size=size)

# %% [markdown]
# ## The idea, in three products
#
# Write $d_j$ for the sales of product $j$ per basket, and $y_j = 1$ if it is stocked. A stocked
# product sells at its base rate $a_j$, plus a share $\beta_{ij}$ of the sales of each product $i$
# that leads to it:
#
# $$d_j = y_j \max\Big(0,\; a_j + \sum_i \beta_{ij}\, d_i\Big).$$
#
# Take a made-up shop that sells spaghetti (0.2 a basket), milk (0.22) and sauce. The sauce has
# $a = 0.11$, and half of the spaghetti's buyers add it, so it sells $0.11 + 0.5 \times 0.2 = 0.21$.
# Now the shop has room for only two. The best sellers are milk and sauce. Are they the best pair?

# %%
rates = pd.DataFrame({"base": [0.2, 0.11, 0.22]}, index=["spaghetti", "sauce", "milk"])
effect = pd.DataFrame({"source": ["spaghetti"], "target": ["sauce"], "effect": [0.5]})
shop = bl.DemandModel.from_base_rates(rates, effect)
ranges = [["spaghetti", "sauce"], ["milk", "sauce"], ["milk", "spaghetti"]]
sales = pd.DataFrame([shop.sales(stocked) for stocked in ranges], map(" + ".join, ranges))
sales.assign(total=sales.sum(axis=1))

# %% [markdown]
# They are the worst pair, because much of the sauce's sales belong to the spaghetti. To use this
# in a real shop we must learn which products lead to which, and by how much.
#
# ## From receipts to a network
#
# We use the Complete Journey data, a year of one grocer's receipts. Its publishers disagree on
# whether the households are real, so read every result as a result on this data set, and not as a
# finding about shoppers. A *theme* is five related categories, and we model the ten best sellers
# of each. The quick profile keeps only three households in ten.

# %%
baskets = bl.load_theme(theme)
if profile == "quick":
    baskets, _ = baskets.split(0.3, seed)
categories = baskets.categories[baskets.modelled()].unique()
say(
    f"We have {len(baskets):,} baskets from {baskets.trips['customer'].nunique():,} households. "
    f"The categories are {listing(categories)}."
)

# %% [markdown]
# Two products can share baskets for three dull reasons: the same households like both, both turn
# up on large trips, or a third product leads to both. `discover` allows for all three, and draws
# a line, or *edge*, only where a link remains.

# %%
network = bl.discover(baskets, seed=seed)
model = bl.fit_demand(baskets, network)
effects = model.effects.sort_values("effect", key=abs, ascending=False, ignore_index=True)
lab.figure("00_network", plots.draw_network(effects.head(20)))

# %% [markdown]
# The drawing shows the strongest links, up to twenty. Blue joins *complements*, which are bought
# together, and orange joins *substitutes*, which are bought in place of each other. A line
# without a head is a link whose direction the data do not settle. "Milk (2)" is the second most
# popular maker's milk.
#
# ## How large are the effects?
#
# An effect of 0.1 means that buying the source adds ten points to the chance of buying the
# target. `low` and `high` are the ends of a 95% interval. Where `directed` is false, the row shows
# one of the two possible directions. The model fits the network again with such links turned
# round, and predicts the mean of the two fits. These are the largest effects.

# %%
lab.table("00_effects", effects.drop(columns="se")).head(10)

# %% [markdown]
# ## The assortment
#
# An *assortment* is the set of products stocked. We choose up to $K$ products (the parameter
# `size`) with the greatest $\sum_j d_j$, in purchases per basket. There are too many sets to try
# one by one, so a solver finds the best, and proves that no other is better. Notebook
# [07](07_network_assortment.ipynb) shows how.

# %%
plan = model.best_assortment(size=size)
lab.table("00_assortment", plan.table[["category", "sales"]])

# %% [markdown]
# The network also tells us what dropping a product costs: its own sales, and the knock-on sales
# of the products that it leads to. A bar to the left of zero is a net gain to its substitutes.
# These are the twelve greatest losses from the full range.

# %%
losses = -1000 * model.drop_costs().head(12)[["own", "knock_on"]]
losses = losses.assign(knock_on=losses["knock_on"].clip(0), gain=losses["knock_on"].clip(upper=0))
losses.columns = ["its own sales", "knock-on loss", "knock-on gain"]
colours = [plots.NEUTRAL, plots.COMPLEMENT, plots.SUBSTITUTE]
losses[::-1].plot.barh(stacked=True, color=colours, width=0.75)
plt.gca().set(xlabel="Purchases lost per 1,000 baskets", ylabel="Product dropped")
lab.figure("00_cost_of_dropping")

# %% [markdown]
# ## What we found

# %%
text = f"Among the {len(network.products)} products we found {count(len(effects), 'link')}. "
for top in effects.head(1).itertuples():
    text += f"The strongest joins {listing([top.source, top.target])} ({top.effect:+.2f}). "
text += f"The best assortment has {count(len(plan.products), 'product')}, and sells "
baseline = model.best_sellers(size)
added = [product for product in plan.products if product not in baseline.products]
gain = 100 * (plan.value / baseline.value - 1)
if gain > 1e-9:
    how = f"bringing in {listing(added)}" if added else "leaving some of them out"
    verdict = f"That is {float(f'{gain:.2g}'):g}% more than stocking the best sellers, by {how}."
else:
    verdict = "Stocking by sales alone does as well: here the effects add nothing to the choice."
say(f"{text}{plan.value:.3f} per basket. {verdict}")

# %% [markdown]
# These are estimates from observation, not from an experiment. Notebook
# [11](11_which_edges_to_trust.ipynb) tests how far they can be trusted.
#
# ## Where to go next
#
# - **How a network is found:** the [data](01_basket_data.ipynb),
#   [PC by hand](02_causal_discovery_by_hand.ipynb) and a
#   [test on known networks](03_synthetic_validation.ipynb).
# - **The network paper** (Gaur, Kaynar and Zhu): its hypotheses on
#   [networks](04_hypothesis_1_networks.ipynb), [categories](05_hypothesis_2_specifications.ipynb)
#   and [channels](06_hypothesis_3_channels.ipynb), and its
#   [assortments](07_network_assortment.ipynb).
# - **The Markov chain paper** (Liu): [learning substitution](08_markov_chain_em.ipynb),
#   [cross-selling](09_markov_assortment.ipynb) and [thin data](10_robust_assortment.ipynb).
# - **Beyond the papers:** [which edges to trust](11_which_edges_to_trust.ipynb) and
#   [which model to use](12_which_model_to_use.ipynb).
# - **Your own data:** [receipts](13_your_baskets.ipynb) or
#   [choice records](14_your_choice_data.ipynb).
# - **What did and did not reproduce:** the [ledger of claims](15_claims.ipynb).
#
# ## Exercises
#
# **1.** A shop cares about money more than purchases. Which products enter the assortment when it
# maximises revenue?

# %% tags=["solution"]
by_revenue = model.best_assortment(size=size, objective="revenue")
entering = sorted(set(by_revenue.products) - set(plan.products))
say(f"Revenue brings in {listing(entering, 'no new product')}.")

# %% [markdown]
# **2.** So far, a shopper who misses a product buys nothing in its place. Suppose that half of
# them try another product of the same category. What does dropping the top product cost now?

# %% tags=["solution"]
first = plan.products[0]
lost = [-1000 * model.what_if([first], recapture=rate)["change"].sum() for rate in (0, 0.5)]
say(
    f"Dropping {plain(first)} now costs {lost[1]:.0f} purchases per 1,000 baskets. With no "
    f"switching it cost {lost[0]:.0f}."
)

# %% [markdown]
# Next: [01](01_basket_data.ipynb) looks inside the baskets.
