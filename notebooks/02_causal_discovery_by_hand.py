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
# # 02 · How does PC find arrows, and when does it fail?
#
# Receipts say what was bought together. They do not say what led to what. Yet a pattern of
# correlations can sometimes come from only one set of arrows, and the PC algorithm, named after
# Peter Spirtes and Clark Glymour, finds them.
#
# The paper of Gaur, Kaynar and Zhu rests on PC. We work it by hand on four products, check it
# against the library, and then break it. All the baskets here are simulated, so we know the
# truth.

# %% tags=["parameters"]
seed = 0
profile = "full"  # or "quick"
output_dir = "runs/notebooks"
alpha = 0.01  # level of each independence test

# %%
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtr

import basketlab as bl
from basketlab.baskets.simulate import World
from basketlab.lab.prose import bullets, count, listing, say, tally
from basketlab.lab.sketches import side_by_side

lab = bl.Lab("02", seed=seed, profile=profile, output_dir=output_dir, alpha=alpha)

# %% [markdown]
# ## Three stories about breakfast
#
# A *causal product network* has an arrow $i \to j$ if buying $i$ directly changes the chance of
# buying $j$. We then call $i$ a *parent* of $j$, and $j$ its *child*. An *edge* is any link,
# whether or not we know its direction. The same four products could be linked in many ways, and
# each way asks for a different shelf. In the first story below, fruit is the product to protect.
# In the second it is yogurt. In the third the two pairs can be planned apart.

# %%
PLACES = {"fruit": (0, 1), "granola": (1, 1), "yogurt": (0, 0), "almond milk": (1, 0)}


def edges(*pairs, **columns):
    return pd.DataFrame(pairs, columns=["source", "target"]).assign(**columns)


stories = {
    "Fruit leads": edges(("fruit", "yogurt"), ("fruit", "granola"), ("granola", "almond milk")),
    "Yogurt leads": edges(("yogurt", "fruit"), ("yogurt", "granola"), ("almond milk", "granola")),
    "Two pairs": edges(("yogurt", "fruit"), ("almond milk", "granola")),
}
lab.figure("gaur_figure_1", side_by_side(stories, PLACES))

# %% [markdown]
# ## A world that we know
#
# In our world fruit and yogurt each lead to granola, and granola leads to almond milk. A product
# is bought with its base rate, plus the effect of each parent that is in the basket:
#
# $$\Pr(x_{tj} = 1) = a_j + \sum_i \beta_{ij}\, x_{ti}.$$
#
# The effects form a matrix $\beta$, with a zero wherever there is no arrow.

# %%
base = pd.DataFrame({"base": [0.4, 0.4, 0.1, 0.1]}, ["fruit", "yogurt", "granola", "almond milk"])
truth = edges(("fruit", "granola"), ("yogurt", "granola"), ("granola", "almond milk"))
truth["effect"] = [0.3, 0.4, 0.5]
world = World(base, truth)
beta = truth.pivot(index="source", columns="target", values="effect")
beta = beta.reindex(index=base.index.rename("source"), columns=base.index).fillna(0)
lab.table("gaur_figure_3", beta)

# %% [markdown]
# We draw 5,000 baskets. From here on we use only them, and begin with their correlations.

# %%
x = world.draw(5000, seed)
x.corr()


# %% [markdown]
# In this world fruit is correlated with almond milk, though neither leads to the other directly.
# The link runs through granola, so it should vanish once granola is held fixed.
#
# ## One test
#
# To hold a set $S$ of products fixed, regress both products on $S$ and correlate what is left.
# This is the *partial correlation* $r$. If it is truly zero, then with $n$ baskets Fisher's
#
# $$z = \sqrt{n - |S| - 3}\; \operatorname{artanh} r$$
#
# is close to standard normal. We call the pair independent given $S$ if the p-value is above the
# test level α. PC takes that to mean that there is no edge, so it assumes that effects never
# cancel exactly (*faithfulness*).

# %%
def p_value(x, i, j, given=()):
    held = np.column_stack([np.ones(len(x)), x[list(given)]])
    left = x[[i, j]] - held @ np.linalg.lstsq(held, x[[i, j]])[0]
    z = np.sqrt(len(x) - len(given) - 3) * np.arctanh(left[i].corr(left[j]))
    return 2 * ndtr(-abs(z))


alone, fixed = (p_value(x, "fruit", "almond milk", given) for given in ([], ["granola"]))
say(f"For fruit and almond milk, p is {alone:.2g} alone and {fixed:.2g} given granola.")


# %% [markdown]
# ## Step 1: remove edges
#
# Start with every pair joined. At depth 0, test each pair alone. At depth 1, test each remaining
# pair given each one of its neighbours; at depth 2, given each two; and so on. An edge goes as
# soon as some set *separates* its ends. We remove edges only at the end of a depth, so that the
# order of the columns cannot matter. This form is called PC-stable.

# %%
def neighbours(node, links):
    return {other for link in links if node in link for other in link} - {node}


# %%
links, separator = list(combinations(x.columns, 2)), {}
stages = {"Start": edges(*links, directed=False)}
for depth in range(len(x.columns) - 1):
    for i, j in links:
        around = [sorted(neighbours(end, links) - {i, j}) for end in (i, j)]
        sets = [given for side in around for given in combinations(side, depth)]
        p, given = max(((p_value(x, i, j, given), given) for given in sets), default=(0, ()))
        if p > alpha:
            separator[i, j] = given
    links = [link for link in links if link not in separator]
    stages[f"After depth {depth}"] = edges(*links, directed=False)

# %%
removed = [f"{i} and {j}, given {listing(held, 'nothing')}" for (i, j), held in separator.items()]
true_links = {tuple(sorted(pair)) for pair in zip(truth["source"], truth["target"], strict=True)}
say(f"The tests separate {count(len(removed), 'pair')}.")
bullets(*removed)
say(
    f"That leaves {tally([link in links for link in true_links], 'true edge')}, and "
    f"{count(len(set(links) - true_links), 'false edge')}. A test can err either way: a strict α "
    "tends to lose true edges, and a loose one to keep false ones."
)

# %% [markdown]
# ## Step 2: find colliders
#
# Take $i - k - j$, where $i$ and $j$ are not joined. If $k$ is a step on a chain, or a cause of
# both, we must hold it fixed to separate them. If $k$ is a *collider*, $i \to k \leftarrow j$, the
# opposite holds. Among granola buyers, one who skipped the fruit probably came for the yogurt:
# holding a common effect fixed *creates* a link.
#
# So $k$ is a collider exactly when it is not in the set that separated $i$ from $j$. (The paper's
# Algorithm 2 tests $i$ and $j$ given $k$ alone. That also flags a $k$ that lies on one of two
# chains between them, so we follow its Theorem 1.)

# %%
arrows = set()
for (i, j), given in separator.items():
    for k in (neighbours(i, links) & neighbours(j, links)) - set(given):
        arrows |= {(i, k), (j, k)}


def pattern():
    loose = [(i, j) for i, j in links if (i, j) not in arrows and (j, i) not in arrows]
    return pd.concat([edges(*sorted(arrows), directed=True), edges(*loose, directed=False)])


stages["Colliders"] = pattern()


# %% [markdown]
# ## Step 3: follow the consequences
#
# If the tests were right, we have now found every collider of that kind. A causal network also has
# no cycle. Meek's four rules point each edge whose other direction would make a new collider or a
# cycle. In every panel below, the edge between $a$ and $b$ must be $a \to b$.

# %%
def rule(directed, undirected):
    return pd.concat([edges(*directed, directed=True), edges(*undirected, directed=False)])


rules = {
    "Rule 1": rule([("c", "a")], [("a", "b")]),
    "Rule 2": rule([("a", "c"), ("c", "b")], [("a", "b")]),
    "Rule 3": rule([("c", "b"), ("d", "b")], [("a", "b"), ("a", "c"), ("a", "d")]),
    "Rule 4": rule([("d", "c"), ("c", "b")], [("a", "b"), ("a", "c"), ("a", "d")]),
}
corners = {"a": (0, 1), "b": (1, 0), "c": (1, 1), "d": (0, 0)}
lab.figure("gaur_figure_9", side_by_side(rules, corners, linked_only=True))

# %% [markdown]
# Our world needs only the first. If $c \to a$, and $c$ is not joined to $b$, then $b \to a$ would
# make a collider that step 2 did not find.

# %%
for c, a in sorted(arrows):
    for b in neighbours(a, links) - neighbours(c, links) - {c}:
        if (b, a) not in arrows:
            arrows.add((a, b))
stages["Meek's rules"] = pattern()
lab.figure("gaur_figure_2", side_by_side(stages, PLACES))

# %% [markdown]
# ## The library call
#
# `bl.pc` takes the same steps. It is fast on many products because it can prove that whole
# families of sets cannot separate a pair, and skip them.

# %%
network = bl.pc(x, alpha)
network.edges[["source", "target", "directed"]]

# %% [markdown]
# The paper's first hypothesis compares this network with two simpler ones, which join all pairs
# or all correlated pairs.

# %%
kinds = {"Complete": stages["Start"], "Correlation": stages["After depth 0"]}
lab.figure("gaur_figure_6", side_by_side(kinds | {"Causal": network.edges}, PLACES))

# %% [markdown]
# Its second asks whether effects belong to products or to whole categories. Suppose that fruit
# and yogurt are *chilled*, that the other two are *ambient*, and that each of the first leads to
# each of the second. Each column is one answer. Within it, edges with the same letter are forced
# to have the same effect.

# %%
across = edges(*[(i, j) for i in ("fruit", "yogurt") for j in ("granola", "almond milk")])
tied_by = {
    "product to product": across["source"] + across["target"],
    "category to category": pd.Series("all", across.index),
    "product to category": across["source"],
    "category to product": across["target"],
}
letters = {name: ["ABCD"[code] for code in key.factorize()[0]] for name, key in tied_by.items()}
lab.table("gaur_figure_7", across.assign(**letters))

# %% [markdown]
# ## When it fails: a hidden common cause
#
# PC assumes that every common cause is among the columns. Let warm weather lead to both ice cream
# and charcoal. Charcoal also follows burgers, and ice cream also follows wafers. No receipt
# records the weather.

# %%
names = ["warm day", "wafers", "burgers", "ice cream", "charcoal"]
causes = [("warm day", "ice cream"), ("warm day", "charcoal")]
summer = edges(*causes, ("wafers", "ice cream"), ("burgers", "charcoal"), effect=0.4)
seen = World(pd.DataFrame({"base": [0.5, 0.3, 0.3, 0.1, 0.1]}, names), summer).draw(5000, seed)
blind = bl.pc(seen.drop(columns="warm day"), alpha)
views = {"Truth": summer.drop(columns="effect"), "PC, weather recorded": bl.pc(seen, alpha).edges}
places = dict(zip(names, [(1, 1.5), (0, 0), (2, 0), (0, 1), (2, 1)], strict=True))
views["PC, weather hidden"] = blind.edges
lab.figure("02_hidden_cause", side_by_side(views, places, linked_only=True))

# %% [markdown]
# ## What we found

# %%
by_hand, by_library = (
    {(e.source, e.target) if e.directed else frozenset([e.source, e.target]) for e in rows}
    for rows in (pattern().itertuples(), network.edges.itertuples())
)
right = network.recovery(truth)["right"]
fooled = blind.graph().to_undirected().has_edge("ice cream", "charcoal")
differ = "differ from the library, which has all four rules and settles conflicts between tests"
say(
    f"PC pointed {tally(np.arange(len(truth)) < right, 'true arrow')} the right way. Our steps "
    f"{'agree with the library' if by_hand == by_library else differ}. With the weather hidden, PC "
    f"{'joined' if fooled else 'did not join'} ice cream and charcoal, which have no effect on "
    "each other."
)

# %%
# Our values for the ledger of notebook 15.
lab.measure({"figure2_arrows": right}, data="simulated")

# %% [markdown]
# More baskets only make a hidden cause's edge more significant. In real baskets the great hidden
# causes are the household's tastes and the size of the trip. Notebook
# [11](11_which_edges_to_trust.ipynb) deals with them.
#
# ## Exercises
#
# **1.** Simulate the story "Fruit leads". How many of its arrows can PC point, and why?

# %% tags=["solution"]
story = World(base, stories["Fruit leads"].assign(effect=0.4))
found = bl.pc(story.draw(5000, seed), alpha).edges
say(
    "None, unless a test errs. The story has no collider, so a chain that starts from any of the "
    "four products gives the same independences. In this sample PC finds "
    f"{count(len(found), 'edge')} and draws {count(found['directed'].sum(), 'arrowhead')}."
)


# %% [markdown]
# **2.** One sample proves little. In what share of samples does PC recover our world exactly,
# with 100, 300, 1,000 and 10,000 baskets? Why need it not reach 100%?

# %% tags=["solution"]
def exact(baskets, draw):
    recovery = bl.pc(world.draw(baskets, [seed, draw]), alpha).recovery(truth)
    return recovery["right"] == len(truth) and recovery["false"] == 0


draws = range(lab.scale(20, 200))
shares = [f"{np.mean([exact(n, draw) for draw in draws]):.0%}" for n in (100, 300, 1000, 10_000)]
say(
    f"In {listing(shares)} of {len(draws)} samples. More baskets help PC to keep the true edges. "
    "But at any size, a test of a true independence rejects it with a chance of about α."
)

# %% [markdown]
# Next: [03](03_synthetic_validation.ipynb) tries PC on a hundred larger networks.
