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
# # 15 · What did and did not reproduce?
#
# Here each table and result figure of the two papers stands beside our own value, with a verdict.
# The published values are in `data/published`. Ours come from the other notebooks. We state the
# rule first, and then apply it to every row alike.
#
# - **gaur**: Gaur, Kaynar and Zhu, *Causal Product Networks: A Data-driven Methodology for
#   Modeling Basket-Shopping Consumer Behavior*.
# - **liu**: Liu, *Assortment Optimization under Markov Chain Choice Model for Multi-Category
#   Products*.

# %% tags=["parameters"]
seed = 0
profile = "full"  # or "quick"
output_dir = "runs/notebooks"

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import basketlab as bl
from basketlab import plots
from basketlab.exports import write_csv
from basketlab.lab.ledger import beside_ours
from basketlab.lab.prose import count, listing, say

lab = bl.Lab("15", seed=seed, profile=profile, output_dir=output_dir)
pd.set_option("display.max_rows", None)


# %% [markdown]
# ## The rule
#
# Write $p$ for the published value and $r$ for ours. Each claim is of one of four kinds. An effect
# of the wrong sign is not reproduced.
#
# | Kind | What it is | Reproduced if | Otherwise |
# |---|---|---|---|
# | share | A percentage | $\lvert r - p \rvert \le \min(2, p/2)$ | not reproduced |
# | size | A count or a level | $\lvert r - p \rvert \le \lvert p \rvert / 4$ | not reproduced |
# | effect | A difference, where 0 means none | as for a size | same direction, if the signs agree |
# | private | A fact about the paper's own panel | never | not testable |
#
# One generator, notebook 03's *sparse regime*, was *tuned*: it was chosen to resemble the first
# paper's tables. Its agreement with them proves nothing, so where it would count as reproduced we
# call it not testable. Its other verdicts stand. We added this clause after seeing the first
# ledger, and it can only take a “reproduced” away.

# %%
def verdict(kind, published, reproduced, tuned=False, slack=1.0):
    if kind == "private" or np.isnan(reproduced):
        return "not testable"
    allowed = min(2, published / 2) if kind == "share" else abs(published) / 4
    if abs(reproduced - published) <= slack * allowed:
        return "not testable" if tuned else "reproduced"
    if kind == "effect" and reproduced * published > 0:
        return "same direction"
    return "not reproduced"


# %% [markdown]
# For a published gain of 20%, anything from 15 to 25 reproduces it.

# %%
examples = pd.Series({ours: verdict("effect", 20, ours) for ours in (24, 5, -3)})
examples.rename_axis("our gain (%)").to_frame("verdict")

# %% [markdown]
# A claim has several rows if we measured it on several data sets, or by both the published
# procedure and a sounder one. The first paper's panel is private, so a verdict on Complete
# Journey says whether the result carries over to that data set. It is no verdict on the authors'
# data.
#
# The second paper does not give its generator's parameters, so its rows rest on ours.

# %%
ledger = beside_ours(lab.folder)
ledger["tuned"] = ledger["data"].str.contains("chosen to resemble")
values = ledger[["kind", "published", "reproduced", "tuned"]].to_numpy()
ledger["verdict"] = [verdict(*row) for row in values]
ledger["data"] = ledger["data"].fillna("not measured")
columns = ["paper", "exhibit", "claim", "published", "reproduced", "data", "verdict", "notebook"]
lab.folder.mkdir(parents=True, exist_ok=True)
write_csv(ledger[columns], lab.folder / "claims.csv")

# %%
borrowed = sorted(set(ledger.loc[ledger["rerun"].eq(False), "notebook"]))
if borrowed:
    which = f"{count(len(borrowed), 'notebook')} ({listing(borrowed)})"
    say(f"This folder lacks the results of {which}, so the committed ones stand in those rows.")
if profile == "quick" and ledger["rerun"].eq(True).any():
    say("This is the quick profile. Its small samples check the code, and not the papers.")


# %%
def show(paper):
    rows = ledger[ledger["paper"] == paper].set_index(["exhibit", "claim", "published", "data"])
    rows = rows[["reproduced", "verdict", "notebook"]].rename(columns={"reproduced": "ours"})
    return rows.astype(object).fillna("")


# %% [markdown]
# ## Causal product networks

# %%
show("gaur")

# %% [markdown]
# ## The Markov chain choice model

# %%
show("liu")

# %% [markdown]
# ## What we found

# %%
VERDICTS = ["reproduced", "same direction", "not reproduced", "not testable"]
exhibit = ledger["paper"].str.capitalize() + ", " + ledger["exhibit"]
tally = pd.crosstab(exhibit, ledger["verdict"]).reindex(exhibit.unique(), columns=VERDICTS)
tally = tally.fillna(0)
colours = [plots.PALETTE[k] for k in (0, 5, 4, 3)]
tally[::-1].plot.barh(stacked=True, color=colours, width=0.75, figsize=(7.5, 5))
plt.gca().set(xlabel="Rows of the ledger", ylabel="Exhibit")
plt.gca().locator_params(axis="x", integer=True)
plt.legend(loc="center left", bbox_to_anchor=(1, 0.5))
lab.figure("15_verdicts")

# %%
for paper, rows in ledger.groupby("paper"):
    counts = rows["verdict"].value_counts().reindex(VERDICTS, fill_value=0)
    parts = [f"{number} {name}" for name, number in counts.items()]
    say(f"**{paper.capitalize()}**, {len(rows)} rows: {listing(parts)}.")

# %% [markdown]
# The rows are not equally important, so do not read the tally as a score. Each row's notebook
# shows how our value was made.
#
# ## Exercises
#
# **1.** Any rule draws its lines somewhere. How do the verdicts change if every tolerance is
# doubled?

# %% tags=["solution"]
lenient = pd.Series([verdict(*row, slack=2) for row in values], name="with twice the tolerance")
pd.crosstab(ledger["verdict"], lenient)

# %% [markdown]
# **2.** Which claims get different verdicts from different data or procedures?

# %% tags=["solution"]
verdicts = ledger.groupby(["paper", "exhibit", "claim"], sort=False)["verdict"].unique()
verdicts[verdicts.map(len) > 1].map(", ".join).to_frame()

# %% [markdown]
# Next: back to [00](00_start_here.ipynb), now with your own questions.
