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
# # 06 · Is one channel's network sparser than another's?
#
# The third hypothesis of Gaur, Kaynar and Zhu is that online baskets have fewer causal links than
# baskets filled in a shop. We run their test, see what else can make it reject, and set a second
# test beside it.
#
# A *panel* is the baskets of a fixed group of customers, and we know of no public one with both
# channels. So we use **simulated** panels, where we know the answer, and Complete Journey's
# weekday and weekend trips as a **demonstration**. Neither says anything about online shoppers.
# With `file`, your own channels take the demonstration's place.

# %% tags=["parameters"]
seed = 0
profile = "full"  # or "quick"
output_dir = "runs/notebooks"
theme = None  # all five themes (one if quick), or pasta, snacks, bakery, prepared, unprepared
alpha = 0.05  # level of each independence test
subsamples = None  # 50, or 5 if quick
threshold = 0.3  # an arrow must appear in more than this share of the subsamples
repeats = None  # panels in each study of size and power: 100, or 4 if quick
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
from IPython.display import display
from scipy import stats

import basketlab as bl
from basketlab import plots
from basketlab.baskets.sample import top_per_category
from basketlab.baskets.simulate import two_channel_panel
from basketlab.lab.panels import NO_CHANNELS, by_channel, load_receipts
from basketlab.lab.prose import bullets, plain, say, tally
from basketlab.network.channels import compare_channels
from basketlab.network.published import edge_frequencies
from basketlab.parallel import parallel_map

lab = bl.Lab(
    "06", seed=seed, profile=profile, output_dir=output_dir, theme=theme, alpha=alpha,
    subsamples=subsamples, threshold=threshold, repeats=repeats, file=file, products=products,
    basket=basket, product=product, customer=customer, category=category, quantity=quantity,
    channel=channel,
)  # fmt: skip
subsamples, repeats = subsamples or lab.scale(5, 50), repeats or lab.scale(4, 100)


# %% [markdown]
# ## More baskets, more edges
#
# PC keeps an edge when a correlation is too large to be chance: when
# $|r| > \tanh\big(z_{1-\alpha/2} / \sqrt{n - 3}\big)$ in $n$ baskets, where $z$ is the normal
# quantile. At the 5% level that is roughly $2/\sqrt{n}$. A link with $r = 0.04$ then clears the
# bar in 4,000 baskets (0.031) and falls short in 2,000 (0.044).
# So of two channels with the *same* network, the one with fewer baskets tends to show fewer
# edges. In nine of the paper's ten comparisons, the online sample is the smaller (its Table 3).
#
# ## The paper's test
#
# In each channel, run PC on subsamples of 100 customers, and count how often each arrow appears.
# Pair each arrow's two counts, leave out arrows that never appear, and take a paired t-test:
#
# $$t = \frac{\bar D}{s_D / \sqrt{m}}, \qquad D = \text{first count} - \text{second count},$$
#
# over the $m$ arrows, where $s_D$ is the standard deviation of $D$. The paper does not say whether
# its test is one-sided. Ours is, as the hypothesis is. The test treats the arrows as independent
# draws, although they all come from the same customers. It has no p-value unless $D$ varies.

# %%
def arrow_counts(baskets, name, seed):
    modelled = baskets.modelled()
    sample = bl.paper_sample(baskets.take(baskets.trips["channel"] == name), seed=seed)
    table, _ = edge_frequencies(sample, modelled, seed=seed, alpha=alpha, subsamples=subsamples)
    return table.loc[modelled, modelled].stack()


# %%
def paired_t_test(baskets, channels, seed):
    counts = pd.concat([arrow_counts(baskets, name, seed) for name in channels], axis=1)
    first, second = (column for _, column in counts[counts.any(axis=1)].items())
    varies = (first - second).nunique() > 1
    p = stats.ttest_rel(first, second, alternative="greater").pvalue if varies else np.nan
    kept = (counts > threshold * subsamples).sum()
    row = {"first": first.mean(), "second": second.mean(), "arrows": len(first)}
    return row | {"kept, first": kept[0], "kept, second": kept[1], "p": p}


# %% [markdown]
# ## A permutation test
#
# `compare_channels` first makes the two samples alike. It matches each customer's baskets in one
# channel with as many of her baskets in the other. (A customer of only one channel is matched with
# one of the other, of like rank in number of trips.) It then counts PC's edges in up to 5,000
# baskets on each side. So that chance edges do not swamp the count, it divides α by the number of
# pairs. Where the counts tie, the side with the stronger correlations leads.
#
# If the channel makes no difference, we may swap the two sides of any match. So we swap at random
# $B$ times, and see how often the first channel leads by as much as it really does:
#
# $$p = \frac{1 + \#\{\text{swaps with at least that lead}\}}{1 + B}.$$
#
# So $p$ is never below $1 / (1 + B)$. $B$ is 99 in the tables and 39 in the study of size and
# power. In the quick profile it is 19.

# %%
def permutation_test(baskets, channels, seed, permutations):
    options = {"channels": channels, "alpha": alpha, "permutations": permutations, "seed": seed}
    result = compare_channels(baskets, baskets.modelled(), **options)
    first, second = result.edges
    return {"baskets": result.baskets, "first": first, "second": second, "p": result.p_first_denser}


def both_tests(baskets, channels, seed=seed, permutations=99):
    t_test = paired_t_test(baskets, channels, seed)
    permuted = permutation_test(baskets, channels, seed, lab.scale(19, permutations))
    return pd.concat({"paired t-test": pd.Series(t_test), "permutation test": pd.Series(permuted)})


# %% [markdown]
# ## Table 5, where we know the answer
#
# The paper has 20 data sets: five themes, each channel's best sellers, and each channel's
# baskets. We simulate five panels of 500 customers to stand for the themes. Each customer makes
# half as many trips online. In the first three panels the networks are **the same**. In the last
# two, **half the edges** are switched off online. (The quick profile runs only one of those two.)
#
# Each row compares two data sets, with the store `first` and online `second`. Under the t-test,
# those columns hold an arrow's mean count, `arrows` is $m$, and `kept` is the number of arrows
# above the threshold. Under the permutation test, they hold the edges found in that many matched
# `baskets`. Each `p` is for “the first channel is denser”.

# %%
def table_5(panels, channels, best_sellers=top_per_category):
    rows = {}
    for name, baskets in panels.items():
        for ranked_on in channels:
            focus = best_sellers(baskets.take(baskets.trips["channel"] == ranked_on))
            rows[name, ranked_on] = both_tests(baskets.with_focus(focus), channels)
    return pd.DataFrame(rows).T.rename_axis(["panel", "best sellers of"])


# %%
truths = {"same 1": 1, "same 2": 1, "same 3": 1, "half 1": 0.5, "half 2": 0.5}
panels = {
    name: two_channel_panel([seed, k], edges_kept=truths[name])
    for k, name in enumerate(lab.scale(["half 1"], truths))
}
simulated = lab.table("gaur_table_5_simulated", table_5(panels, ["store", "online"]))
simulated.astype(object).fillna("–")

# %% [markdown]
# Even a sound test sometimes rejects by chance, and a panel's two rows share their customers. To
# judge the tests we need many more panels.
#
# ## Size and power
#
# A test at the 5% level should reject 5% of the time when there is no difference (its *size*),
# and often when there is one (its *power*). We draw many small panels, of 15 products and 200
# customers, in four situations.

# %%
situations = {
    "Same network, equal trips": (1, (16, 16)),
    "Same network, half the trips online": (1, (16, 8)),
    "Half the edges online, equal trips": (0.5, (16, 16)),
    "Half the edges and trips online": (0.5, (16, 8)),
}


def trial(case):
    (kept, trips), draw = case
    rng = np.random.default_rng([seed, draw, 1])
    panel = two_channel_panel(rng, edges_kept=kept, trips=trips, customers=200, sizes=[5, 5, 5])
    return both_tests(panel, ["store", "online"], draw, permutations=39).xs("p", level=1) <= 0.05


# %%
cases = [(setting, draw) for setting in situations.values() for draw in range(repeats)]
outcomes = parallel_map(trial, cases, prefer=lab.scale("threads", "processes"))
rejected = pd.DataFrame(outcomes, np.repeat(list(situations), repeats)).groupby(level=0, sort=False)
rates = lab.table("06_size_and_power", 100 * rejected.mean().rename_axis("situation"))

# %%
hits = rejected.sum().T.to_numpy(int)
exact = np.array([[stats.binomtest(k, repeats).proportion_ci() for k in row] for row in hits])
margins = 100 * np.abs(exact - hits[..., None] / repeats).swapaxes(1, 2)
ax = rates.plot.barh(xerr=margins, width=0.7, figsize=(8.5, 3.4), xlim=(0, 101), ylabel="")
ax.axvline(5, color=plots.NEUTRAL, linestyle="--", label="5%")
ax.set(xlabel="Panels in which online is declared sparser (%), with 95% intervals")
ax.invert_yaxis()
plt.legend(loc="center left", bbox_to_anchor=(1, 0.5))
lab.figure("06_size_and_power")

# %% [markdown]
# ## Table 5 on receipts
#
# Last comes the same table on receipts. The channel with more baskets goes first: on Complete
# Journey, the weekdays. In a file we model each channel's fifty best sellers, so if it has no more
# products than that, its two rows rest on the same baskets and products.

# %%
receipts = load_receipts(lab)
channels, real = list(by_channel(next(iter(receipts.values())))), simulated[:0]
if channels:
    real = table_5(receipts, channels, bl.Baskets.modelled if file else top_per_category)
    display(lab.table("gaur_table_5", real).astype(object).fillna("–"))
else:
    say(NO_CHANNELS)

# %% [markdown]
# ## What we found

# %%
found = [
    f"With no true difference, the **{test}** calls online sparser in {equal:.0f}% of {repeats} "
    f"panels at equal trips, and in {unequal:.0f}% if online has half the trips. It detects a "
    f"truly sparser network, at equal trips, in {sparser:.0f}%."
    for test, (equal, unequal, sparser, _) in rates.items()
]
if channels:
    by_t, by_swaps = (tally(real[test, "p"] <= 0.05, "comparison") for test in rates)
    found.append(
        f"**On the receipts**, at the 5% level, the t-test calls {plain(channels[1])} sparser than "
        f"{plain(channels[0])} in {by_t}, and the permutation test in {by_swaps}."
    )
bullets(*found)

# %%
# Our values for the ledger of notebook 15.
same = simulated[simulated.index.get_level_values("panel").str.startswith("same")]
stand_in = "your file" if file else "Complete Journey, weekend for online"
for data, table in {stand_in: real, "simulated, no true difference": same}.items():
    for test in table.columns.unique(0) if len(table) else []:
        rows = table[test]
        sparser, significant = rows["first"] > rows["second"], rows["p"] <= 0.05
        values = {"table5_sparser": sparser.mean(), "table5_significant": significant.mean()}
        lab.measure({key: 100 * value for key, value in values.items()}, data=f"{data}, {test}")

# %% [markdown]
# None of this shows that the hypothesis is false. It shows what a test must rule out before its
# verdict can be read as one about channels.
#
# ## Exercises
#
# **1.** How many baskets does PC need before a correlation of 0.02 clears the bar?

# %% tags=["solution"]
needed = 3 + (stats.norm.isf(alpha / 2) / np.arctanh(0.02)) ** 2
say(f"Solving the bar for $n$ gives {np.ceil(needed):,.0f} baskets at α = {alpha:g}.")

# %% [markdown]
# **2.** Take a panel with the same network in both channels, and give *online* twice the trips.
# What does each test say of the claim that the store is sparser? Change `seed` to see how much
# one panel can vary.

# %% tags=["solution"]
reverse = two_channel_panel(seed, trips=(8, 16), customers=200, sizes=[5, 5, 5])
for test, p in both_tests(reverse, ["online", "store"]).xs("p", level=1).items():
    verdict = "wrongly calls" if p <= 0.05 else "does not call"
    say(f"The {test} {verdict} the store sparser" + ("." if np.isnan(p) else f" (p = {p:.2g})."))

# %% [markdown]
# Next: [07](07_network_assortment.ipynb) turns a network into an assortment.
