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
# # 08 · How is substitution learned?
#
# A customer wants penne and finds none. She may take spaghetti, or leave. The till shows what she
# bought, but never what she first wanted. Can we recover those hidden steps?
#
# Liu (2020) treats them as a Markov chain, and fits it by expectation-maximisation (EM). We work
# a chain of three products by hand, write one EM step in plain numpy, and then ask how many
# customers, and which offers, the method needs. All customers in this notebook are simulated.

# %% tags=["parameters"]
seed = 0
profile = "full"  # or "quick"
output_dir = "runs/notebooks"
repeats = None  # samples of each size; None follows the profile

# %%
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

import basketlab as bl
from basketlab.choice.category import Category
from basketlab.choice.chain import purchase_chances
from basketlab.lab.prose import listing, say

lab = bl.Lab("08", seed=seed, profile=profile, output_dir=output_dir, repeats=repeats)
repeats = lab.parameters.repeats or lab.scale(2, 20)

# %% [markdown]
# ## A chain of three products
#
# A customer arrives wanting product $j$ with chance $\lambda_j$. If it is on offer, she buys it.
# If not, she turns to $k$ with chance $P_{jk}$, and tries again. Outcome 0 is no purchase. It is
# always on offer.

# %%
pastas = ("penne", "fusilli", "spaghetti")
arrival = np.array([0.1, 0.4, 0.3, 0.2])
moves = np.array([[1, 0, 0, 0], [0.2, 0, 0.5, 0.3], [0.3, 0.4, 0, 0.3], [0.5, 0.25, 0.25, 0]])
shop = bl.ChoiceModel([Category("pasta", arrival, moves, products=pastas)])
shop.table("pasta")

# %% [markdown]
# Let $v_j$ be the expected number of a customer's visits to $j$. She comes either from the door
# or from a missing product. With $D$ the diagonal matrix that marks the missing products,
#
# $$v_j = \lambda_j + \sum_{i \text{ missing}} v_i P_{ij}, \qquad\text{or}\qquad
# A^\top v = \lambda \quad\text{with}\quad A = I - DP .$$
#
# Offer only spaghetti, so that penne (1) and fusilli (2) are missing. Then $v_1 = 0.4 + 0.4\,v_2$
# and $v_2 = 0.3 + 0.5\,v_1$, which you can solve by hand. For a product on offer, a visit is a
# sale.

# %%
missing = np.array([False, True, True, False])
visits = np.linalg.solve((np.eye(4) - missing[:, None] * moves).T, arrival)
bought = shop.probabilities({"pasta": ["spaghetti"]})["pasta"]
pd.DataFrame({"visits, by hand": visits, "sales, from the package": bought})


# %% [markdown]
# ## One step of EM
#
# If we saw every path, we would estimate $\lambda$ and $P$ by counting. EM counts the paths that
# it expects under its present guess (the *E-step*), and makes those counts' shares its next guess
# (the *M-step*).
#
# Customers who saw the same offer can be handled together. Say that $c_j$ of them chose $j$.
# Solve $A u = c / v$, with zero on the right for a missing product. Then $u_j$ weighs a customer
# now at $j$ by how well she would explain those choices. The expected first choices and moves are
#
# $$F_j = \lambda_j u_j, \qquad G_{ij} = D_{ii}\, v_i\, P_{ij}\, u_j .$$
#
# The paper prints $G$ without $D_{ii}$. That would count moves away from products that were bought.

# %%
def em_step(arrival, moves, offers, counts):
    """The next λ and P, and the log-likelihood of the present ones."""
    first, moved, score = 0, 0, 0
    for offer, c in zip(offers, counts, strict=True):
        A = np.eye(len(offer)) - ~offer[:, None] * moves
        v = np.linalg.solve(A.T, arrival)
        u = np.linalg.solve(A, c / v)
        first += arrival * u
        moved += np.outer(~offer * v, u) * moves
        score += c @ np.log(v)
    left = moved.sum(axis=1, keepdims=True)  # a row that nobody left keeps its guess
    return first / first.sum(), np.divide(moved, left, out=moves.copy(), where=left > 0), score


# %% [markdown]
# We simulate our shop under random offers, and start from a guess that knows nothing. The last row
# scores the truth. As in a regression, a fit can beat the truth on its own sample.

# %%
offers, counts = shop.simulate(20_000, seed=seed).groups("pasta")[0]
wants, turns = np.full(4, 1 / 4), np.vstack([moves[0], (1 - np.eye(4)[1:]) / 3])
trace = {}
for step in range(101):
    next_wants, next_turns, score = em_step(wants, turns, offers, counts)
    trace[step] = [score, wants[1], turns[1, 2]]
    wants, turns = next_wants, next_turns

# %%
trace["truth"] = [em_step(arrival, moves, offers, counts)[2], arrival[1], moves[1, 2]]
columns = ["log-likelihood", "wants penne", "penne → fusilli"]
pd.DataFrame(trace, columns).T.loc[[0, 1, 2, 10, 30, 100, "truth"]].rename_axis("step")

# %% [markdown]
# ## Two categories
#
# Now the pasta leads to a sauce. After pasta outcome $m$, which may be no purchase, the customer
# wants sauce $j$ with chance $\sigma_{mj}$. The paper calls $\sigma$ the *spark* matrix. She then
# moves among the sauces by a matrix $Q_m$.
#
# We see $m$, so the likelihood splits into separate chains: one for pasta, and one for sauce
# after each $m$. The step above fits each of them. Here are five rows of simulated records. An
# empty choice is no purchase, and `count` is the number of such customers.

# %%
shelves = {
    "pasta": ["penne", "fusilli", "spaghetti", "orzo", "ravioli"],
    "sauce": ["tomato", "pesto", "ragu", "cheese", "garlic"],
}
parents = {"sauce": "pasta"}
truth = bl.ChoiceModel.random(shelves, parents, seed=seed)
records = truth.simulate(200_000, seed=seed)
records.to_frame().sample(5, random_state=np.random.default_rng(seed), ignore_index=True)

# %% [markdown]
# EM never lowers the likelihood, but it crawls near the top. The E-step also gives the gradient
# of the log-likelihood $\ell$, since $G_{ij} = P_{ij}\,\partial \ell / \partial P_{ij}$. So the
# package feeds it to a quasi-Newton method, which learns the curvature as it climbs. Its first step
# is close to EM's own.

# %%
fits = {
    "plain EM": bl.fit_choice(records, parents, shrinkage="none", method="em", tolerance=1e-9),
    "accelerated": bl.fit_choice(records, parents, shrinkage="none", tolerance=1e-9),
}
top = max(fit.report.history[-1] for fit in fits.values())
shortfalls = {name: (top - fit.report.history) / len(records) for name, fit in fits.items()}

# %%
for name, shortfall in shortfalls.items():
    plt.semilogy(shortfall[shortfall > 1e-8], label=name)
plt.gca().set(xlabel="Step", ylabel="Log-likelihood still to gain, per customer")
plt.gca().yaxis.set_major_formatter("{x:.0e}")
plt.legend()
lab.figure("08_likelihood")

# %% [markdown]
# Here are two of the true chains beside their fits. The top row of each holds the first choices. A
# row is hard to learn if few customers ever want its product.

# %%
style = {"vmin": 0, "vmax": 0.8, "cmap": "Greens", "annot": True, "fmt": ".2f", "cbar": False}
figure, axes = plt.subplots(2, 2, figsize=(8.5, 7), sharey="row", layout="none")
for row, (name, after) in zip(axes, [("pasta", None), ("sauce", "penne")], strict=True):
    for ax, label, model in zip(row, ["True", "Fitted"], [truth, fits["accelerated"]], strict=True):
        table = model.table(name, after)
        sns.heatmap(table, ax=ax, xticklabels=True, yticklabels=True, **style)
        ax.set_title(f"{label}: {name}" + (f" after {after}" if after else ""))
        ax.set(xlabel="To", ylabel="From" if label == "True" else "")
        plt.setp(ax.get_xticklabels(), rotation=35, ha="right")
        ax.tick_params(axis="y", rotation=0)
figure.set_layout_engine("constrained")  # only now, since seaborn redraws for each heat map
lab.figure("08_matrices")


# %% [markdown]
# ## How many customers?
#
# We draw fresh samples of each size, and measure the mean absolute error of each part of the model.

# %%
def errors(customers, draw):
    sample = truth.simulate(customers, seed=seed * 10_000 + draw)
    fit = bl.fit_choice(sample, parents, shrinkage="none")
    pasta, sauce = (np.abs(fit[name].rows - truth[name].rows) for name in shelves)
    return {
        "λ, first pasta": pasta[:, 0].mean(),
        "P, among pastas": pasta[:, 1:].mean(),
        "σ, first sauce": sauce[:, 0].mean(),
        "Q, among sauces": sauce[:, 1:].mean(),
    }


# %%
sizes = [1_000, 10_000, 100_000, 1_000_000]
runs = pd.DataFrame({(n, draw): errors(n, draw) for n in sizes for draw in range(repeats)}).T
runs = runs.rename_axis(["customers", "draw"])
recovery = lab.table("08_recovery", runs.groupby("customers").mean())
recovery.rename("{:,}".format)

# %%
sns.lineplot(runs.droplevel("draw"), errorbar=("pi", 80), markers=True, dashes=False)
plt.gca().set(xscale="log", yscale="log", xlabel="Customers", ylabel="Mean absolute error")
plt.xticks(sizes, [f"{n:,}" for n in sizes])
plt.gca().yaxis.set(major_formatter="{x:g}", minor_formatter="")
plt.title("Bands hold the middle 80% of the samples")
lab.figure("08_recovery")


# %% [markdown]
# ## Which offers?
#
# More customers cannot make up for offers that hide a parameter. An offer of $k$ products yields
# $k$ numbers, its sales shares. A chain of $n$ products has $n^2$ free parameters: $n$ in
# $\lambda$, and $n - 1$ in each product's row of $P$. To count how many of them a design pins
# down, we nudge each parameter and take the rank of the changes in the shares. It is the same check
# as for collinear columns in a regression.

# %%
def pinned(rows, offers):
    """The rank of the shares' derivative. A nudge takes its mass from no purchase."""
    changes = []
    for i, j in np.ndindex(rows.shape):
        if j not in (0, i):
            nudge = np.zeros_like(rows)
            nudge[i, [j, 0]] = 1e-5, -1e-5
            change = purchase_chances(rows + nudge, offers) - purchase_chances(rows - nudge, offers)
            changes.append(change.ravel() / 2e-5)
    return np.linalg.matrix_rank(changes, tol=1e-7)


# %%
pasta, n = truth["pasta"], len(shelves["pasta"])
leave_out = {k: [pasta.mask(s) for s in combinations(pasta.products, n - k)] for k in range(n)}
every = [offer for offers in leave_out.values() for offer in offers]
designs = {
    "always the full range": leave_out[0],
    "always one product missing": leave_out[1],
    "the full range, or one missing": leave_out[0] + leave_out[1],
    "every offer that has penne": [offer for offer in every if offer[1]],
    "every offer": every,
}
ranks = {name: [len(d), pinned(pasta.rows[0], np.array(d)), n**2] for name, d in designs.items()}
ranks = pd.DataFrame(ranks, ["offers", "pinned down", "parameters"]).T.rename_axis("design")
lab.table("08_designs", ranks)

# %% [markdown]
# A fit names the rows that its offers cannot identify. Here penne is never missing.

# %%
with_penne = {"pasta": np.array(designs["every offer that has penne"])}
sample = bl.ChoiceModel([pasta]).simulate(50_000, assortments=with_penne, seed=seed)
bl.fit_choice(sample).report.unidentified.drop(columns="after")


# %% [markdown]
# ## What we found

# %%
def pace(name):
    near = np.flatnonzero(shortfalls[name] <= 1e-6)
    return f"took {near[0]:,} steps" if len(near) else "stopped before it got there"


fell = np.diff(fits["plain EM"].report.history).min() < -1e-6
say(
    f"Plain EM's likelihood {'fell at least once' if fell else 'never fell'}. To come within a "
    f"millionth per customer of the top, it {pace('plain EM')}. The accelerated fit "
    f"{pace('accelerated')}."
)

# %%
slope = np.polyfit(np.log10(sizes), np.log10(recovery.mean(axis=1)), 1)[0]
hardest = recovery.loc[1000].idxmax()
say(
    f"Ten times the customers divide the error by about {10**-slope:.1f}, where a regression's "
    f"would shrink by √10 ≈ 3.2. With 1,000 customers the hardest part to learn is “{hardest}”, "
    f"with an error of {recovery.loc[1000, hardest]:.2f}. Notebook "
    "[10](10_robust_assortment.ipynb) asks what to do with so few."
)

# %%
complete = ranks[ranks["pinned down"] == ranks["parameters"]]
say(
    f"The smallest of our designs that pins down every parameter is “{complete.offers.idxmin()}”, "
    f"with {complete.offers.min()} offers. A shop that always offers its full range pins down "
    f"{ranks['pinned down'].iloc[0]} of {n**2}."
)

# %% [markdown]
# ## Exercises
#
# **1.** The paper calls $v_j$ the probability of considering $j$. Make penne and fusilli lead to
# each other nine times in ten, and offer only spaghetti. Is $v$ a probability?

# %% tags=["solution"]
loop = moves.copy()
loop[1:3] = [[0.05, 0, 0.9, 0.05], [0.05, 0.9, 0, 0.05]]
circling = np.linalg.solve((np.eye(4) - missing[:, None] * loop).T, arrival)
say(f"No. Penne gets {circling[1]:.1f} visits per customer. It is a count, as she can come back.")

# %% [markdown]
# **2.** The multinomial logit (MNL) of notebook [07](07_network_assortment.ipynb) is the chain
# with $P_{ij} = \lambda_j / (1 - \lambda_i)$. Fit it with `method="logit"`. On new customers, how
# does it compare with the full chain, when both have seen 300 customers, and when both have seen
# 100,000?

# %% tags=["solution"]
unseen = truth.simulate(50_000, seed=seed + 1)
options = {"logit": {"method": "logit"}, "chain": {"shrinkage": "none"}}
for customers in (300, 100_000):
    seen = truth.simulate(customers, seed=seed + 2)
    models = {name: bl.fit_choice(seen, parents, **chosen) for name, chosen in options.items()}
    scores = pd.Series({name: m.log_likelihood(unseen) / len(unseen) for name, m in models.items()})
    both = listing(f"{score:.3f} for the {name}" for name, score in scores.items())
    say(f"With {customers:,}, the {scores.idxmax()} wins. Log-likelihood per customer: {both}.")

# %% [markdown]
# Next: [09](09_markov_assortment.ipynb) uses the chain to choose what to stock.
