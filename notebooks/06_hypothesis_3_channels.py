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
theme = None  # one theme, or None for all five
alpha = 0.05  # level of each independence test
subsamples = None  # 50 in the full profile
threshold = 0.3  # share of subsamples that an edge must exceed
repeats = None  # panels in each study of size and power: 100 in the full profile
file = None  # your own baskets
channel = None  # the file's channel column, if its heading is not a usual one

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

import basketlab as bl
from basketlab import plots
from basketlab.baskets.journey import THEMES
from basketlab.baskets.sample import top_per_category
from basketlab.baskets.simulate import two_channel_panel
from basketlab.lab.prose import plain, say
from basketlab.network.channels import compare_channels
from basketlab.network.published import edge_frequencies
from basketlab.parallel import parallel_map

lab = bl.Lab(
    "06", seed=seed, profile=profile, output_dir=output_dir, theme=theme, alpha=alpha,
    subsamples=subsamples, threshold=threshold, repeats=repeats, file=file, channel=channel,
)  # fmt: skip
subsamples, repeats = subsamples or lab.scale(5, 50), repeats or lab.scale(4, 100)


# %% [markdown]
# ## More baskets, more edges
#
# PC keeps an edge when a correlation is too large to be chance: when
# $|r| > \tanh\big(z_{1-\alpha/2} / \sqrt{n - 3}\big)$, or roughly $2/\sqrt{n}$ at the 5% level. A
# link with $r = 0.04$ clears that bar in 4,000 baskets (0.031) and falls short in 2,000 (0.044).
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
# over the $m$ arrows. The paper does not say whether its test is one-sided. Ours is, as the
# hypothesis is. The test treats the arrows as independent draws, although they all come from the
# same customers.

# %%
def paired_t_test(baskets, channels, seed):
    counts, products = [], baskets.modelled()
    for name in channels:
        sample = bl.paper_sample(baskets.take(baskets.trips["channel"] == name), seed=seed)
        table, _ = edge_frequencies(sample, products, seed=seed, alpha=alpha, subsamples=subsamples)
        counts.append(table.loc[products, products].to_numpy().ravel())
    first, second = np.array(counts)[:, np.any(counts, axis=0)]
    test = stats.ttest_rel(first, second, alternative="greater")
    kept = [np.sum(count > threshold * subsamples) for count in (first, second)]
    row = {"first": first.mean(), "second": second.mean(), "arrows": len(first)}
    return row | {"kept, first": kept[0], "kept, second": kept[1], "p": test.pvalue}


# %% [markdown]
# ## A permutation test
#
# `compare_channels` first makes the two samples alike. It matches each customer's baskets in one
# channel with as many of her baskets in the other. (A customer of only one channel is matched with
# one of the other, of like rank in number of trips.) It then counts PC's edges on each side.
# So that chance edges do not swamp the count, it divides α by the number of pairs.
#
# If the channel makes no difference, we may swap the two sides of any match. So we swap at random
# $B$ times, and see how often the first channel leads by as much as it really does:
#
# $$p = \frac{1 + \#\{\text{swaps with at least that lead}\}}{1 + B}.$$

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
def table_5(panels, channels):
    rows = {}
    for name, baskets in panels.items():
        for ranked_on in channels:
            part = baskets.take(baskets.trips["channel"] == ranked_on)
            products = part.modelled() if name == "your file" else top_per_category(part, 10)
            rows[name, ranked_on] = both_tests(baskets.with_focus(products), channels)
    return pd.DataFrame(rows).T.rename_axis(["panel", "best sellers of"])


truths = {"same 1": 1, "same 2": 1, "same 3": 1, "half 1": 0.5, "half 2": 0.5}
panels = {
    name: two_channel_panel([seed, k], edges_kept=truths[name])
    for k, name in enumerate(lab.scale(["half 1"], truths))
}
simulated = lab.table("gaur_table_5_simulated", table_5(panels, ["store", "online"]))
simulated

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
# Journey, the weekdays.

# %%
if file:
    receipts = {"your file": bl.read_baskets(file, channel=channel)}
else:
    names = [theme] if theme else lab.scale(["pasta"], THEMES)
    receipts = {name: bl.load_theme(name) for name in names}
    for baskets in receipts.values():
        baskets.trips["channel"] = baskets.trips["day"]
counted = next(iter(receipts.values())).trips.get("channel", pd.Series()).value_counts()
channels = list(counted.index[:2])
if len(channels) == 2:
    real = lab.table("gaur_table_5", table_5(receipts, channels))
else:
    real = simulated[:0]
    say("The file has fewer than two channels. Name its channel column with `channel`.")
real

# %% [markdown]
# ## What we found

# %%
for test, (equal, unequal, sparser, _) in rates.items():
    say(
        f"With no true difference, the **{test}** calls online sparser in {equal:.0f}% of "
        f"{repeats} panels at equal trips, and in {unequal:.0f}% if online has half the trips. "
        f"It detects a truly sparser network, at equal trips, in {sparser:.0f}%."
    )
if len(real):
    by_t_test, by_permutation = (real.xs("p", axis=1, level=1) <= 0.05).sum()
    say(
        f"On the receipts, {plain(channels[1])} is called sparser than {plain(channels[0])} in "
        f"{by_t_test} of {len(real)} comparisons by the paired t-test, and in {by_permutation} "
        "by the permutation test, at the 5% level."
    )

# %%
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
say(f"Solving the bar for $n$ gives {np.ceil(needed):,.0f} baskets at α = {alpha}.")

# %% [markdown]
# **2.** Take a panel with the same network in both channels, and give *online* twice the trips.
# What does each test say of the claim that the store is sparser? Change `seed` to see how much
# one panel can vary.

# %% tags=["solution"]
reverse = two_channel_panel(seed, trips=(8, 16), customers=200, sizes=[5, 5, 5])
both_tests(reverse, ["online", "store"]).xs("p", level=1).to_frame("p")

# %% [markdown]
# Next: [07](07_network_assortment.ipynb) turns a network into an assortment.
