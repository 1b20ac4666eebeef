# ---
# jupyter:
#   jupytext:
#     text_representation:
#       extension: .py
#       format_name: percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 13 · What sells together, and what to stock

# %% [markdown] tags=["notebook-only"]
# Which of your products lead to one another, and what should you stock? Set `file` below and run
# every cell, or run `basketlab analyze FILE --out DIR` for the same findings as a page without
# code. With no file we use a small made-up shop. The page `docs/your-data.md` describes the inputs.

# %% tags=["parameters"]
seed = 0
profile = "full"  # or "quick"
output_dir = "runs/notebooks"
file = None  # your export: CSV, TSV, xlsx or Parquet
products = None  # a file of names, categories, prices, margins, space and the current range
layout = None  # "lines", "wide" or "list"; None, here and below, is told from the file
basket = None  # a column, or a list of columns
product = None
customer = None
category = None
quantity = None
price = None
channel = None
name = None
covariates = None  # columns to adjust for, besides any month and store
encoding = None
separator = None
decimal = None
sheet = None
top = 50  # best sellers to model
fdr = 0.05  # share of false links to tolerate
size = None  # products to stock; None is what the shelf holds, the current number, or 10
objective = "units"  # or "revenue" or "margin"
keep = None  # products that must be stocked, by id or name
exclude = None
category_limits = None  # such as {"Snacks": 2}
shelf_space = None
recapture = 0.0  # chance that a shopper who misses a product tries another of its category
time_limit = 60  # seconds for the solver

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display

import basketlab as bl
from basketlab import plots
from basketlab.baskets.placebo import placebo
from basketlab.lab import shop
from basketlab.lab.prose import bullets, count, listing, plain, say
from basketlab.network.channels import compare_channels
from basketlab.resources import DATA

lab = bl.Lab(
    "13", seed=seed, profile=profile, output_dir=output_dir, file=file, products=products,
    layout=layout, basket=basket, product=product, customer=customer, category=category,
    quantity=quantity, price=price, channel=channel, name=name, covariates=covariates,
    encoding=encoding, separator=separator, decimal=decimal, sheet=sheet, top=top, fdr=fdr,
    size=size, objective=objective, keep=keep, exclude=exclude, category_limits=category_limits,
    shelf_space=shelf_space, recapture=recapture, time_limit=time_limit,
)  # fmt: skip
given = lab.parameters
plots.show_any_script()

# %% [markdown] tags=["notebook-only"]
# ## A kiosk, by hand
#
# A till writes one line per item. We keep only whether basket $t$ holds product $j$, written
# $x_{tj}$. Here are seven receipts. The first has tea on two lines, which is one purchase. The
# last is a return, which is none.

# %% tags=["notebook-only"]
receipts = ["tea tea milk", "tea milk", "jam", "jam", "jam milk", "bun"]
lines = [(k, item, 1) for k, items in enumerate(receipts, start=1) for item in items.split()]
kiosk = bl.read_baskets(pd.DataFrame([*lines, (7, "tea", -1)], columns=["Receipt", "Item", "Qty"]))
kiosk.wide()

# %% [markdown] tags=["notebook-only"]
# Suppose we know that tea leads to milk. Milk is in both baskets with tea, and in one of the four
# without. So its base rate is $a = 1/4$, and tea's *effect* on it is $\beta = 1 - 1/4$. With
# $y_j = 1$ if $j$ is stocked, the sales per basket are
#
# $$d_j = y_j \max\Big(0,\; a_j + \sum_i \beta_{ij}\, d_i\Big).$$
#
# Jam and milk are the best sellers, at $1/2$ each. But with no tea on the shelf, milk falls to
# $1/4$. Tea and milk together sell $1/3 + 1/2$, which is more than $1/2 + 1/4$.

# %% tags=["notebook-only"]
toy = bl.fit_demand(kiosk, bl.Network.from_edges([("tea", "milk")], kiosk.products))
pd.DataFrame({pair: toy.sales(pair.split(" and ")) for pair in ["jam and milk", "tea and milk"]})

# %% [markdown] tags=["notebook-only"]
# ## The same steps on a file
#
# **Read** the lines. We model the best sellers, and any products that must be kept. The others
# still tell us how large each trip was.

# %%
options = given.reading()
if given.file is None:
    options["products"] = given.products or DATA / "example_products.csv"
baskets = bl.read_baskets(given.file or DATA / "example_baskets.csv", **options)
kept, barred = shop.product_ids(baskets, given.keep), shop.product_ids(baskets, given.exclude)
modelled, charges = shop.products_to_model(baskets, given.top, kept)
baskets = baskets.with_focus(modelled)
labels = shop.product_labels(baskets)
baskets

# %% [markdown] tags=["notebook-only"]
# **Search** for the links, and **fit** their effects. Now $\beta_{ij}$ compares baskets of the
# same customer, on trips of the same size. Notebook [11](11_which_edges_to_trust.ipynb) explains
# why. Where the data do not say which product leads, the model averages over both directions.

# %%
adjust_for = dict.fromkeys([*shop.usual_covariates(baskets), *(given.covariates or [])])
search = {"method": "adjusted", "fdr": given.fdr, "covariates": list(adjust_for)}
network = bl.discover(baskets, seed=given.seed, **search)
model = bl.fit_demand(baskets, network)
links = model.effects.sort_values("effect", key=abs, ascending=False, kind="stable")
kinds = {"complements": links[links["effect"] > 0], "substitutes": links[links["effect"] < 0]}
model

# %% [markdown] tags=["notebook-only"]
# **Check** the search with a *placebo*: the same trips, redrawn so that no product affects another.
# Each link that it finds there is false. A large file gets one draw.

# %%
draws = lab.scale(1, 3) if len(baskets) * len(modelled) < 5e6 else 1
redrawn = (placebo(baskets, modelled, seed=given.seed + draw)[0] for draw in range(draws))
false_links = [len(bl.discover(each, resamples=0, **search).edges) for each in redrawn]
false_links

# %% [markdown] tags=["notebook-only"]
# **Plan** the $K$ products whose sales are worth most, as in [07](07_network_assortment.ipynb).
# Unless you set `size` or `shelf_space`, $K$ is the size of your current range, or else up to
# ten.

# %%
current = list(model.products[model.catalogue.get("current", slice(0))])
usual = max(len(current) or min(10, len(modelled) // 2), len(kept))
room = given.size or (None if given.shelf_space else usual)
aim = {"objective": given.objective, "recapture": given.recapture}
rules = {"keep": kept, "exclude": [j for j in barred if j in modelled]}
rules |= {"category_limits": given.category_limits, "shelf_space": given.shelf_space}
plan = model.best_assortment(room, time_limit=given.time_limit, **aim, **rules)
plan

# %% [markdown] tags=["notebook-only"]
# **Compare** it with the best sellers and the current range, by the same equations. A tie is no
# reason to change.

# %%
sellers = model.best_sellers(room, **aim, **rules)
if not (beats_sellers := plan.value > sellers.value + 1e-9):
    plan = replace(plan, table=sellers.table)
others = {"best_sellers": sellers.products} | ({"current": current} if current else {})
stocked = {"recommended": plan.products} | others
valued = shop.with_values(model, given.objective)
value = {key: valued.value(valued.products.intersection(s), **aim) for key, s in stocked.items()}

# %% [markdown] tags=["notebook-only"]
# Last, we solve again at other sizes, drop each product in turn, and save the results.

# %%
sizes = np.linspace(max(len(kept), 1), len(modelled), lab.scale(6, 10)).round().astype(int)
sizes = sorted({*sizes.tolist(), len(plan.products)} - {0})
free, quickly = rules | {"shelf_space": None}, {"time_limit": min(given.time_limit, 5), "gap": 1e-3}
curve = pd.DataFrame(index=pd.Index(sizes, name="size"))
curve["Recommended"] = [model.best_assortment(k, **quickly, **aim, **free).value for k in sizes]
curve["Best sellers"] = [model.best_sellers(k, **aim, **free).value for k in sizes]

# %%
costs, pull = -1000 * valued.drop_costs(**aim), shop.pull_table(model)
losses = costs.assign(others=costs["knock_on"] + costs["recaptured"])[["own", "others", "change"]]
losses.columns = ["Its own", "Of other products", "Total loss"]
ranges = shop.range_table(model, plan, others, labels)
shop.write_results(lab.folder, baskets, network, model, ranges)
shop.write_by_product(lab.folder / "drop_costs.csv", losses, labels)

# %% [markdown] tags=["notebook-only"]
# The rest is the report. Its code only puts these results into words, tables and figures.

# %% [markdown]
# ## What we found

# %%
scope = "all of them"
if len(modelled) < len(labels):
    added = len(modelled) > given.top
    coverage = baskets.counts()[modelled].sum() / baskets.sizes.sum()
    scope = f"the {len(modelled):,} best sellers{' and products to keep' * added}"
    scope += f", which make up {coverage:.0%} of all purchases"
causes = ["customers' tastes"] * ("customer" in baskets.trips) + ["the size of the trip"]
say(
    f"{'These are made-up baskets. ' * (given.file is None)}We read {len(baskets):,} baskets of "
    f"{len(labels):,} products, and studied {scope}. A *link* joins two products that sell "
    f"together more often (*complements*) or less often (*substitutes*) than we would expect from "
    f"{listing(causes + [f'the {column}' for column in adjust_for])}."
)

# %%
found = [
    "**No link stands out from chance.** This is a normal result. It does not prove that the "
    "products are unrelated: a weak link needs many baskets. A longer period would help, and "
    "so would grouping similar products under one id."
]
if len(links):
    pairs = listing(f"{count(len(rows), 'pair')} of {kind}" for kind, rows in kinds.items())
    found = [
        f"**{count(len(links), 'link')}:** {pairs}. In baskets redrawn with no links, the "
        f"same search found {f'up to {max(false_links)}' if any(false_links) else 'none'}."
    ]
for kind, rows in kinds.items():
    found += [
        f"**Strongest {kind}:** with **{plain(labels[link.source])}** in the basket, the chance of "
        f"**{plain(labels[link.target])}** is {abs(100 * link.effect):.1f} points "
        f"{'higher' if link.effect > 0 else 'lower'}."
        for link in rows.head(1).itertuples()
    ]
for leader in pull[pull["sure"] > 0.005 * pull["own"]].nlargest(1, "sure").itertuples():
    found.append(
        f"**Pulls most others in:** counting only links of known direction, 100 purchases of "
        f"**{plain(labels[leader.Index])}** bring about "
        f"{count(round(100 * leader.sure / leader.own), 'purchase')} of other products."
    )

worth = {"units": "purchases", "revenue": "revenue", "margin": "margin"}[given.objective]
advice = f"the best sellers. No other range of {len(plan.products)} was found that beats them."
if beats_sellers:
    how = f"leaves out {len(sellers.products) - len(plan.products)} of the best sellers"
    if swaps := len({*plan.products} - {*sellers.products}):
        how = f"has {count(swaps, 'product')} that a list of best sellers would miss"
    advice = (
        f"the recommended range of {len(plan.products)} {how}. In {worth}, the model expects it "
        f"to bring {shop.versus(plan.value, sellers.value)} the best sellers."
    )
if current:
    advice += f" That range should bring {shop.versus(plan.value, value['current'])} the "
    advice += f"{count(len(current), 'studied product')} in your current range."
bullets(*found, f"**What to stock:** {advice}")

# %%
cautions = ["Receipts show what sells together, not why. Try a change on a small scale first."]
if unsure := int((~links["directed"]).sum()):
    cautions.append(
        f"For {count(unsure, 'link')} the data do not say which product leads, so the advice "
        "averages over both directions."
    )
if len(links) and baskets.trips.reindex(columns=["customer"])["customer"].isna().mean() > 0.5:
    cautions.append(
        "Most baskets have no customer, so a link may only mean that the same people like both."
    )
if len(links) and np.mean(false_links) > max(2, 2 * given.fdr * len(links)):
    cautions.append("**The placebo count is high, so trust only the strongest links.**")
say("> " + " ".join(cautions))

# %% [markdown]
# ## Complements and substitutes

# %%
for kind, rows in kinds.items():
    if rows.empty:
        say(f"No {kind} stand out from chance.")
    else:
        strongest = rows.head(12)
        part = f": the 12 strongest of {len(rows):,} pairs" * (len(rows) > 12)
        say(f"**{kind.capitalize()}**{part}")
        display(lab.table(f"13_{kind}", shop.pair_table(strongest, model, labels)))
if len(links):
    say(
        "A change from 10% of baskets to 25% is 15 points. Where the direction is unknown, either "
        "product may be the one that leads. `edges.csv` has every link."
    )

# %% [markdown]
# ## The network

# %%
if links.empty:
    say("There are no links to draw.")
else:
    drawn = shop.strongest_links(links, most_products=45, most_links=50)
    part = "Every link" if len(drawn) == len(links) else f"The {len(drawn)} strongest links"
    say(f"{part}, thicker for a larger effect. `network.graphml` opens in Gephi or Cytoscape.")
    lab.figure("13_network", plots.draw_network(drawn, labels=labels))

# %%
for rank, (hub, own) in enumerate(shop.hubs(links, most=2).items(), start=1):
    part = "the 10 strongest of " * (len(own) > 10)
    say(f"Around **{plain(labels[hub])}**: {part}its {len(own)} links.")
    lab.figure(f"13_around_{rank}", plots.draw_network(own.head(10), labels=labels, around=hub))

# %% [markdown]
# ## Products that pull others in

# %%
leaders = 1000 * pull[pull["total"] > 0].nlargest(12, "total")
if leaders.empty:
    say("No product brings purchases of others.")
else:
    say(
        "These purchases of other products would go if the product did. We follow chains of links, "
        "and subtract what substitutes would gain. Any grey part rests on links of unknown "
        "direction, averaged over both."
    )
    sure = leaders["sure"].clip(0, leaders["total"])
    parts = {"direction known": sure, "direction unknown": leaders["total"] - sure}
    figure = plots.draw_bars(pd.DataFrame(parts), labels, [plots.COMPLEMENT, "#BBBBBB"])
    plt.xlabel("Purchases of other products, per 1,000 baskets")
    lab.figure("13_pull", figure)

# %% [markdown]
# ## What to stock

# %%
proof = "In the model, no other range of the studied products does better."
if not plan.optimal:
    proof = f"The search ran out of time: the best range may be up to {plan.gap:.1%} better."
say(f"{proof} {shop.rules_in_words(room, rules, given.recapture, labels)}")

# %%
titles = {"recommended": "Recommended", "best_sellers": "Best sellers", "current": "Current range"}
scores = pd.DataFrame(
    [(titles[key], len(stocked[key]), 1000 * value[key]) for key in stocked],
    columns=["Range", "Products", f"Predicted {worth} per 1,000 baskets"],
)
lab.table("13_ranges", scores).set_index("Range").rename_axis(None)

# %%
shown, differs = ranges, ranges[list(stocked)].nunique(axis=1) > 1
if len(ranges) > 30:
    shown = (ranges[differs] if differs.any() else ranges).groupby("recommended").head(15)
    say(
        f"The ranges differ on {count(differs.sum(), 'product')}. The table shows {len(shown)} "
        f"{'of them' if differs.any() else 'leading ones'}; `assortment.csv` has the whole range."
    )
lab.table("13_assortment", shop.range_sheet(shown, titles))

# %% [markdown]
# ## Sales against the size of the range

# %%
best = curve["Recommended"]
enough = best.index[best >= 0.8 * best.max()].min() if best.max() > 0 else sizes[0]
lead = (best / curve["Best sellers"] - 1).max()
say(
    f"{count(enough, 'product').capitalize()} can bring {best[enough] / best.max():.0%} of the "
    f"most that the {len(modelled)} studied can. At the sizes drawn, the recommended range adds "
    f"{f'up to {lead:.1%}' if lead >= 0.0005 else 'next to nothing'} to a list of best sellers."
    f"{' The limit on shelf space is left out here.' * bool(given.shelf_space)}"
)

# %%
per_1000 = lab.table("13_sizes", 1000 * curve)
ax = per_1000.plot(style=["o-", "s--"], markersize=4, ylim=(0, None), xlim=(0, None))
ax.set(xlabel="Products stocked", ylabel=f"Predicted {worth} per 1,000 baskets")
ax.xaxis.get_major_locator().set_params(integer=True)
lab.figure("13_sizes")

# %% [markdown]
# ## The cost of dropping each product

# %%
say(
    f"The {worth} lost per 1,000 baskets if one product goes and all the others stay. A negative "
    "loss is a gain, as when a substitute sells more. `drop_costs.csv` has every product."
)

# %%
ends = {"All the products, dearest to drop first": losses}
if len(losses) > 30:
    ends = {"Dearest to drop": losses.head(10), "Cheapest to drop": losses.tail(10)[::-1]}
for title, rows in ends.items():
    say(f"**{title}**")
    typeset = rows.map(lambda loss: f"{loss:z,.1f}".replace("-", "−"))
    display(typeset.rename(index=labels).rename_axis(None))

# %% [markdown]
# ## The placebo

# %%
say(
    "We kept this file's customers and trips, and drew every studied product afresh, so that none "
    "affects another. Any link found there is false. "
    f"In {count(len(false_links), 'such draw')} the search found {listing(false_links)}, against "
    f"{len(links):,} in the real baskets. The placebo cannot reveal a link that something else "
    "made, such as a joint promotion. If a column records such a thing, name it with `--covariate`."
)

# %%
if "channel" in baskets.trips:
    say("## Channels")
    try:
        result = compare_channels(baskets, permutations=lab.scale(39, 199), seed=given.seed)
    except bl.InputError as reason:
        say(f"The channels cannot be compared. {plain(reason)}")
    else:
        (first, many), (second, few) = result.edges.items()
        verdict = "is larger than" if result.p_value <= 0.05 else "is within what"
        say(
            f"More baskets reveal more links, so we took {result.baskets:,} from each of the two "
            f"largest channels. A quick, unadjusted search finds {count(many, 'link')} in "
            f"**{plain(first)}** and {few} in **{plain(second)}**. Compare these counts only with "
            f"each other. The difference {verdict} chance would give (p = {result.p_value:.2g})."
        )

# %% [markdown]
# ## What was read

# %%
if charges:
    say(f"These look like charges, so we did not study them: {listing(labels[charges])}.")
audit = pd.concat([baskets.audit, network.audit]).rename(columns=str.capitalize)
audit["Count"] = audit["Count"].map("{:,}".format)
audit.set_index("Finding").rename_axis(None).rename(index=str.capitalize)

# %% [markdown] tags=["notebook-only"]
# ## Exercises
#
# **1.** A supplier stops delivering the product that pulls most others in. Who else loses?

# %% tags=["solution", "notebook-only"]
(1000 * model.what_if(drop=pull["total"].idxmax())).rename(index=labels).head(10)

# %% [markdown] tags=["notebook-only"]
# **2.** Which of the picks would another sample of customers give again? Refit on resamples, and
# plan for each. `holds` marks the picks that stay in nine of ten.

# %% tags=["solution", "notebook-only"]
refitted = bl.fit_demand(baskets, network, draws=10, seed=given.seed)
refitted.stability(room, recaptures=[], **quickly, **aim, **rules).rename(index=labels).head(20)

# %% [markdown] tags=["notebook-only"]
# **3.** Load the saved model, which holds no baskets, and ask it for the best three products.

# %% tags=["solution", "notebook-only"]
saved = bl.DemandModel.load(lab.folder / "model.json")
saved.best_assortment(size=3).table

# %% [markdown] tags=["notebook-only"]
# If you also know what each customer was offered, go on to [14](14_your_choice_data.ipynb).
