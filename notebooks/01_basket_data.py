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
# # 01 · What is in the baskets?
#
# Every later result rests on one table, with a row for each shopping trip and a column for each
# product. Here we build that table from receipts, and draw the sample that Gaur, Kaynar and Zhu
# describe. We also meet the main hazard of basket data: nearly everything is correlated with
# everything else.

# %% tags=["parameters"]
seed = 0
profile = "full"  # or "quick"
output_dir = "runs/notebooks"
theme = "pasta"  # the theme that we look at closely

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import basketlab as bl
from basketlab import plots
from basketlab.baskets.journey import THEMES
from basketlab.baskets.sample import controls, top_per_category
from basketlab.lab.prose import count, listing, say, tally
from basketlab.network.skeleton import fisher_p

lab = bl.Lab("01", seed=seed, profile=profile, output_dir=output_dir, theme=theme)

# %% [markdown]
# ## Three receipts by hand
#
# A till writes one line for each item. We want $x_{tj} = 1$ if basket $t$ holds product $j$, and
# 0 if not. In these made-up receipts, milk is scanned twice on the first, and the third has a
# return. Neither should add a purchase.

# %%
lines = [(1, "milk", 1), (1, "pasta", 2), (1, "milk", 1), (2, "pasta", 1), (2, "sauce", 1)]
lines += [(3, "milk", 1), (3, "sauce", -1)]
receipts = pd.DataFrame(lines, columns=["receipt", "item", "quantity"])
tiny = bl.read_baskets(receipts, basket="receipt", product="item")
tiny.wide().astype(int).set_axis(pd.Index([1, 2, 3], name="receipt"))

# %% [markdown]
# ## A year of receipts
#
# The paper's panel, from Numerator, is private. We use Complete Journey in its place. One of its
# publishers describes the households as real and another as simulated (see `data/README.md`), so
# it serves to demonstrate methods and no more. The audit says what happened to its lines.

# %%
journey = bl.complete_journey()
journey.audit

# %% [markdown]
# A bar code is too fine a unit: the best-selling dairy codes are mostly sizes of the same milk.
# So a *product* is a type of good from one manufacturer. Manufacturers are anonymous. "Milk" is
# the best-selling milk, and "Milk (2)" is the next maker's.
#
# ## Themes and their products
#
# A *theme* is a group of related categories. The paper studies five, with fifty products in each:
# as a rule, the ten most bought of each of five categories. Its restaurant theme has no
# counterpart at a grocer, so *snacks* stands in for it. The quick profile loads only `theme`.

# %%
themes = {name: bl.load_theme(name) for name in lab.scale([theme], list(THEMES))}


def best_sellers(baskets):
    category = baskets.categories[top_per_category(baskets, 10)]
    return category.groupby(category).apply(lambda members: ", ".join(members.index))


# %%
def product_lists(day=None):
    on_day = {n: b.take(b.trips["day"] == day) if day else b for n, b in themes.items()}
    lists = {name: best_sellers(baskets) for name, baskets in on_day.items()}
    return pd.concat(lists, names=["theme", "category"]).to_frame("products")


lab.table("gaur_table_7", product_lists()).loc[theme]

# %% [markdown]
# The paper's Tables 8 and 9 list the best sellers in shops and online. Complete Journey has no
# online sales, so wherever the paper splits by channel we split by weekday and weekend, as a
# demonstration.

# %%
lab.table("gaur_table_8", product_lists("weekday"))
lab.table("gaur_table_9", product_lists("weekend"))
baskets = themes[theme]
on = {day: baskets.take(baskets.trips["day"] == day) for day in ["weekday", "weekend"]}
weekday, weekend = (set(top_per_category(part, 10)) for part in on.values())
say(
    f"In the {theme} theme, the weekend's best sellers include "
    f"{tally([name in weekend for name in weekday], 'weekday best seller')}. "
    f"The weekend adds {listing(sorted(weekend - weekday), 'nothing')}."
)


# %% [markdown]
# ## The paper's sample
#
# A customer is *eligible* if one of her baskets holds products from three of the theme's
# categories. The sample is 500 eligible customers, and those of their baskets that hold one of
# the fifty products. (The paper does not state that last rule, but no basket in its Table 3 is
# empty.) As in that table, we count the units of theme products in each basket, and give their
# mean, standard deviation (`sd`) and quartiles.

# %%
def describe(baskets):
    units = bl.paper_sample(baskets, seed=seed).wide(quantities=True).sum(axis=1)
    return units.describe().rename({"count": "baskets", "std": "sd"})


table_3 = pd.DataFrame({name: describe(baskets) for name, baskets in themes.items()}).T
lab.table("gaur_table_3a", table_3.rename_axis("theme"))

# %% [markdown]
# The table's second half crosses each channel's best sellers with each channel's baskets. We save
# it for each theme that we loaded, and show it for one.

# %%
crossed = {}
for name, whole in themes.items():
    parts = {day: whole.take(whole.trips["day"] == day) for day in on}
    for ranked_on, ranked in parts.items():
        for day, part in parts.items():
            crossed[name, ranked_on, day] = describe(part.with_focus(top_per_category(ranked, 10)))
crossed = pd.DataFrame(crossed).T.rename_axis(["theme", "best sellers of", "baskets of"])
lab.table("gaur_table_3b", crossed).loc[theme]

# %% [markdown]
# The rest of each basket is not thrown away. *Control variables* count its other products: one
# for each of the theme's categories, and one for everything else. Here are the first five
# baskets.

# %%
sample = bl.paper_sample(baskets, seed=seed)
controls(sample, sample.modelled()).head().astype(int)

# %% [markdown]
# ## Large trips hold more of everything
#
# Some trips are for a pint of milk and some are for the week. A large trip is more likely to hold
# any product, so any two products look like complements. The figure follows each category's best
# seller.

# %%
wide = baskets.wide()
shown = wide.mean().groupby(baskets.categories).idxmax()
bands = pd.cut(baskets.sizes, [-1, 1, 3, 6, 12, 24, 48, np.inf])
by_size = 100 * wide[shown].groupby(bands).mean()
by_size.index = ["0–1", "2–3", "4–6", "7–12", "13–24", "25–48", "49 or more"]
ax = by_size.where(by_size > 0).plot(marker="o", logy=True)
ax.set(xlabel="Products in the basket", ylabel="Baskets with the product (%, log scale)")
ax.yaxis.set_major_formatter("{x:g}")
lab.figure("01_trip_size")

# %% [markdown]
# We can see the damage by taking the correlation of every pair, first as it stands and then among
# trips of about the same size.

# %%
upper = np.triu_indices(wide.shape[1], 1)
raw = np.corrcoef(wide, rowvar=False)[upper]
alike = np.corrcoef(wide - wide.groupby(bands).transform("mean"), rowvar=False)[upper]
bins = np.linspace(-0.05, 0.15, 61)
for values, label in [(raw, "all trips together"), (alike, "among trips of like size")]:
    plt.hist(values.clip(bins[0], bins[-1]), bins, alpha=0.7, label=label)
plt.axvline(0, color=plots.NEUTRAL, linewidth=1)
plt.gca().set(
    xlabel="Correlation (the end bars hold all values beyond)", ylabel="Pairs of products"
)
plt.legend()
lab.figure("01_correlations")

# %% [markdown]
# ## What we found

# %%
related = np.mean((raw > 0) & (fisher_p(raw, len(wide), 0) < 0.05))
say(
    f"The {theme} sample has {len(sample):,} baskets, and its median basket holds "
    f"{count(round(table_3.loc[theme, '50%']), 'unit')} of theme products. Over all baskets, "
    f"{related:.0%} of the {len(raw):,} pairs of products are positively correlated at the 5% "
    f"level. The median correlation is {np.median(raw):z.3f}, and {np.median(alike):z.3f} among "
    "trips of like size."
)

# %%
# Our values for the ledger of notebook 15.
measured = {"table3_baskets": len(sample), "table3_mean": table_3.loc[theme, "mean"]}
measured |= {"table7_products": len(sample.modelled())}
measured |= {"table8_products": len(weekday), "table9_products": len(weekend)}
lab.measure(measured, data=f"Complete Journey, {theme}")

# %% [markdown]
# So a correlation alone does not show that one purchase leads to another. We need a method that
# asks what is left of it once other things are held fixed.
#
# ## Exercises
#
# **1.** Two products are independent on every trip. Each has a chance of 0.1 on a small trip and
# 0.5 on a large one, and half the trips are large. Find their correlation.

# %% tags=["solution"]
chance = np.array([0.1, 0.5])
each, both = chance.mean(), (chance**2).mean()
say(
    f"Each is in {each:.0%} of baskets and both are in {both:.0%}, so the correlation is "
    f"{(both - each**2) / (each * (1 - each)):.2f}, with no effect at all."
)

# %% [markdown]
# **2.** The sample drops baskets that hold no theme product. What does that do to the
# correlations? Think of a sampled basket that lacks the first 49 products.

# %% tags=["solution"]
kept = np.corrcoef(wide[wide.any(axis=1)], rowvar=False)[upper]
say(
    "Such a basket must hold the fiftieth, so the rule makes products look like substitutes. "
    f"It takes the share of negative correlations from {np.mean(raw < 0):.0%} to "
    f"{np.mean(kept < 0):.0%}."
)

# %% [markdown]
# Next: [02](02_causal_discovery_by_hand.ipynb) separates direct links from mere correlation.
