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
from basketlab.lab.prose import listing, plain, say
from basketlab.lab.shop import count, versus
from basketlab.network.channels import compare_channels
from basketlab.resources import DATA

reading = {
    "products": products, "layout": layout, "basket": basket, "product": product,
    "customer": customer, "category": category, "quantity": quantity, "price": price,
    "channel": channel, "name": name, "covariates": covariates, "encoding": encoding,
    "separator": separator, "decimal": decimal, "sheet": sheet,
}  # fmt: skip
lab = bl.Lab(
    "13", seed=seed, profile=profile, output_dir=output_dir, file=file, **reading, top=top,
    fdr=fdr, size=size, objective=objective, keep=keep, exclude=exclude,
    category_limits=category_limits, shelf_space=shelf_space, recapture=recapture,
    time_limit=time_limit,
)  # fmt: skip
given = lab.parameters
plots.show_any_script()

# %% [markdown] tags=["notebook-only"]
# ## From lines to baskets
#
# A till writes one line per item. We keep only whether basket $t$ holds product $j$, written
# $x_{tj}$. Here are five lines to check by hand. Receipt 1 has tea twice, which is one purchase.
# Receipt 3 is a return, which is none.

# %% tags=["notebook-only"]
lines = pd.DataFrame(
    [(1, "tea", 1), (1, "tea", 2), (1, "milk", 1), (2, "milk", 1), (3, "tea", -1)],
    columns=["Receipt", "Item", "Qty"],
)
bl.read_baskets(lines).wide()

# %% [markdown] tags=["notebook-only"]
# Now the file itself. We model its best sellers. The other products still tell us how large each
# trip was.

# %%
options = {option: getattr(given, option) for option in reading}
if given.file is None:
    options["products"] = given.products or DATA / "example_products.csv"
baskets = bl.read_baskets(given.file or DATA / "example_baskets.csv", **options)
kept, barred = shop.product_ids(baskets, given.keep), shop.product_ids(baskets, given.exclude)
modelled, charges = shop.products_to_model(baskets, given.top, kept)
baskets = baskets.with_focus(modelled)
labels = shop.product_labels(baskets)
baskets

# %% [markdown] tags=["notebook-only"]
# ## The network, and a placebo
#
# The effect $\beta_{ij}$ is the change in the chance of $j$ when the basket holds $i$, for the same
# customer on a trip of the same size. [11](11_which_edges_to_trust.ipynb) explains the search. To
# see what it finds when there is nothing to find, we repeat it on baskets drawn with no effects.

# %%
adjust_for = dict.fromkeys([*shop.usual_covariates(baskets), *(given.covariates or [])])
search = {"method": "adjusted", "fdr": given.fdr, "covariates": list(adjust_for)}
network = bl.discover(baskets, seed=given.seed, **search)
model = bl.fit_demand(baskets, network)
links = model.effects.sort_values("effect", key=abs, ascending=False, kind="stable")
complements, substitutes = links[links["effect"] > 0], links[links["effect"] < 0]
model

# %%
false_links = []
for draw in range(lab.scale(1, 3) if len(baskets) * len(modelled) < 5e6 else 1):
    redrawn, _ = placebo(baskets, modelled, seed=given.seed + draw)
    false_links.append(len(bl.discover(redrawn, resamples=0, **search).edges))
del redrawn
false_links

# %% [markdown] tags=["notebook-only"]
# ## The assortment
#
# With $y_j = 1$ if $j$ is stocked, its sales per basket are
#
# $$d_j = y_j \max\Big(0,\; a_j + \sum_i \beta_{ij}\, d_i\Big).$$
#
# We choose the $K$ products whose sales are worth most, as in [07](07_network_assortment.ipynb),
# and score the best sellers and the current range with the same equations.

# %%
current = list(model.products[model.catalogue.get("current", slice(0))])
usual = max(len(current) or min(10, len(modelled) // 2), len(kept))
room = given.size or (None if given.shelf_space else usual)
aim = {"objective": given.objective, "recapture": given.recapture}
rules = {"keep": kept, "exclude": [j for j in barred if j in modelled]}
rules |= {"category_limits": given.category_limits, "shelf_space": given.shelf_space}
plan = model.best_assortment(room, time_limit=given.time_limit, **aim, **rules)
sellers = model.best_sellers(room, **aim, **rules)
if plan.value <= sellers.value + 1e-9:  # a tie is no reason to change
    plan = replace(plan, table=sellers.table)
plan

# %%
others = {"best_sellers": sellers.products} | ({"current": current} if current else {})
ranges = shop.range_table(model, plan, others, labels)
shop.write_results(lab.folder, baskets, network, model, ranges)

valued = shop.with_values(model, given.objective)
worth = {"units": "purchases", "revenue": "revenue", "margin": "margin"}[given.objective]
costs = -1000 * valued.drop_costs(**aim)
pull = shop.pull_table(model)


# %% [markdown]
# ## What we found

# %%
def pair(link):
    source, target = plain(labels[link.source]), plain(labels[link.target])
    return (
        f"with **{source}** in the basket, the chance of **{target}** is "
        f"{abs(100 * link.effect):.1f} points {'higher' if link.effect > 0 else 'lower'}"
    )


# %%
coverage = baskets.counts()[modelled].sum() / baskets.sizes.sum()
scope = "all of them"
if len(modelled) < len(labels):
    scope = f"the {len(modelled):,} best sellers{' and products to keep' * bool(kept)}"
    scope += f", which make up {coverage:.0%} of all purchases"
causes = ["customers' tastes"] * ("customer" in baskets.trips) + ["the size of the trip"]
explained = listing(causes + [f"the {column}" for column in adjust_for])
say(
    f"{'These are made-up baskets. ' * (given.file is None)}We read {len(baskets):,} baskets of "
    f"{len(labels):,} products, and studied {scope}. A *link* joins two products that sell "
    f"together more often (*complements*) or less often (*substitutes*) than we would expect from "
    f"{explained}."
)

# %%
if links.empty:
    found = [
        "**No link stands out from chance.** This is a normal result. It does not prove that the "
        "products are unrelated: a weak link needs many baskets. A longer period would help, and "
        "so would grouping similar products under one id."
    ]
else:
    found = [
        f"**{count(len(links), 'link')}:** {count(len(complements), 'pair')} of complements and "
        f"{count(len(substitutes), 'pair')} of substitutes. In baskets redrawn with no links, the "
        f"same search found {f'up to {max(false_links)}' if any(false_links) else 'none'}."
    ]
for kind, rows in {"complements": complements, "substitutes": substitutes}.items():
    found += [f"**Strongest {kind}:** {pair(link)}." for link in rows.head(1).itertuples()]

# %%
for leader in pull[pull["sure"] > 0].nlargest(1, "sure").itertuples():
    found.append(
        f"**Pulls most others in:** 100 purchases of **{plain(labels[leader.Index])}** bring about "
        f"{100 * leader.sure / leader.own:.0f} purchases of other products."
    )
swaps = ranges[ranges["recommended"] & ~ranges["best_sellers"]]
advice = f"no range of {len(plan.products)} was found that beats the best sellers."
if plan.value > sellers.value + 1e-9:
    advice = (
        f"the recommended range of {len(plan.products)} has {count(len(swaps), 'product')} that a "
        f"list of best sellers would miss. In {worth}, the model expects it to bring "
        f"{versus(plan.value, sellers.value)} the best sellers."
    )
if current:
    gain = versus(plan.value, valued.value(valued.products.intersection(current), **aim))
    advice += f" It should bring {gain} the {len(current)} studied products in your current range."
found.append(f"**What to stock:** {advice}")
say("\n".join(f"- {line}" for line in found))

# %%
cautions = ["Receipts show what sells together, not why. Try a change on a small scale first."]
if len(unsure := links[~links["directed"]]):
    cautions.append(
        f"For {count(len(unsure), 'link')} the data do not say which product leads. The "
        "advice on what to stock assumes one direction for each, which makes it less certain."
    )
if len(links) and (
    "customer" not in baskets.trips or baskets.trips["customer"].isna().mean() > 0.5
):
    cautions.append(
        "Most baskets have no customer, so a link may only mean that the same people like both."
    )
if len(links) and np.mean(false_links) > max(2, 2 * given.fdr * len(links)):
    cautions.append("**The placebo count is high, so trust only the strongest links.**")
say("> " + " ".join(cautions))

# %% [markdown]
# ## Complements and substitutes

# %%
for kind, rows in {"complements": complements, "substitutes": substitutes}.items():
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
        "and subtract what substitutes would gain. The grey part rests on links of unknown "
        "direction, and might belong to the product at the other end."
    )
    sure = leaders["sure"].clip(0, leaders["total"])
    parts = {"direction known": sure, "direction unknown": leaders["total"] - sure}
    figure = plots.draw_bars(pd.DataFrame(parts), labels, [plots.COMPLEMENT, "#BBBBBB"])
    plt.xlabel("Purchases of other products, per 1,000 baskets")
    lab.figure("13_pull", figure)

# %% [markdown]
# ## What to stock

# %%
names = {"recommended": "Recommended", "best_sellers": "Best sellers", "current": "Current range"}
stocked = {"recommended": plan.products} | others
scores = pd.DataFrame(
    [
        (len(each), 1000 * valued.value(valued.products.intersection(each), **aim))
        for each in stocked.values()
    ],
    pd.Index([names[key] for key in stocked], name="Range"),
    ["Products", f"Predicted {worth} per 1,000 baskets"],
)
proof = (
    "In the model, no other range of the studied products does better."
    if plan.optimal
    else f"The search ran out of time: the best range may be up to {plan.gap:.1%} better."
)
say(f"{proof} {shop.rules_in_words(room, rules, given.recapture, labels)}")
lab.table("13_ranges", scores.reset_index()).set_index("Range").rename_axis(None)

# %%
differs = ranges[list(stocked)].nunique(axis=1) > 1
shown = ranges
if len(ranges) > 30:
    shown = (ranges[differs] if differs.any() else ranges).groupby("recommended").head(15)
    say(
        f"The ranges differ on {count(differs.sum(), 'product')}. The table shows {len(shown)} "
        f"{'of them' if differs.any() else 'leading ones'}; `assortment.csv` has the whole range."
    )
table = shown.filter(["name", "category"]).fillna("").set_axis(range(1, len(shown) + 1))
table = table.rename(columns={"name": "Product", "category": "Category"})
table["Share of baskets"] = shown["observed"].map("{:.1%}".format).to_numpy()
for key in stocked:
    table[names[key]] = np.where(shown[key], "yes", "")
lab.table("13_assortment", table)

# %% [markdown]
# ## Sales against the size of the range

# %%
sizes = np.linspace(max(len(kept), 1), len(modelled), lab.scale(6, 10)).round().astype(int)
sizes = sorted({*sizes.tolist(), len(plan.products)} - {0})
free = rules | {"shelf_space": None}
curve = pd.DataFrame(index=pd.Index(sizes, name="size"))
quickly = {"time_limit": min(given.time_limit, 5), "gap": 0.001}
curve["Recommended"] = [model.best_assortment(k, **quickly, **aim, **free).value for k in sizes]
curve["Best sellers"] = [model.best_sellers(k, **aim, **free).value for k in sizes]
curve = lab.table("13_sizes", 1000 * curve)

# %%
best = curve["Recommended"]
enough = best.index[best >= 0.8 * best.max()].min() if best.max() > 0 else sizes[0]
say(
    f"{count(enough, 'product').capitalize()} can bring {best[enough] / best.max():.0%} of the "
    f"most that the {len(modelled)} studied can. Knowing the links adds at most "
    f"{(best / curve['Best sellers'] - 1).clip(lower=0).max():.1%} to a list of best sellers."
    f"{' The limit on shelf space is left out here.' * bool(given.shelf_space)}"
)
ax = curve.plot(style=["o-", "s--"], markersize=4, ylim=(0, None), xlim=(0, None))
ax.set(xlabel="Products stocked", ylabel=f"Predicted {worth} per 1,000 baskets")
ax.xaxis.get_major_locator().set_params(integer=True)
lab.figure("13_sizes")

# %% [markdown]
# ## The cost of dropping each product

# %%
say(
    f"The {worth} lost per 1,000 baskets if one product goes and all the others stay. A negative "
    "loss is a gain, as when a substitute sells more. Where a link's direction is unknown, "
    "its part of the loss might belong to the other product. `drop_costs.csv` has every product."
)
losses = costs.assign(others=costs["knock_on"] + costs["recaptured"])[["own", "others", "change"]]
losses.columns = ["Its own", "Of other products", "Total loss"]
shop.write_by_product(lab.folder / "drop_costs.csv", losses, labels)
ends = {"All the products, dearest to drop first": losses}
if len(losses) > 30:
    ends = {"Dearest to drop": losses.head(10), "Cheapest to drop": losses.tail(10)[::-1]}
for title, rows in ends.items():
    say(f"**{title}**")
    display(
        rows.map(lambda loss: f"{loss:z,.1f}".replace("-", "−"))
        .rename(index=labels)
        .rename_axis(None)
    )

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
# **2.** Load the saved model, which holds no baskets, and ask it for the best three products.

# %% tags=["solution", "notebook-only"]
saved = bl.DemandModel.load(lab.folder / "model.json")
saved.best_assortment(size=3).table

# %% [markdown] tags=["notebook-only"]
# If you also know what each customer was offered, go on to [14](14_your_choice_data.ipynb).
