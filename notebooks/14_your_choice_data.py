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
# # 14 · What to offer, from your choice records

# %% [markdown] tags=["notebook-only"]
# Where do your customers go when a product is missing, and what should you offer? Set `file` below
# and run every cell, or run `basketlab choice FILE --prices FILE --out DIR` for the same findings
# as a page without code. With no file we use a small made-up shop. `docs/choice.md` describes the
# inputs.

# %% tags=["parameters"]
seed = 0
profile = "full"  # or "quick"
output_dir = "runs/notebooks"
file = None  # your records of offers and choices: CSV, TSV, xlsx or Parquet
prices = None  # a file of products and prices; without one, every sale counts as 1
parents = None  # the category that leads to each category, such as {"sauce": "pasta"}
setting = "offline"  # or "online", where an offer can follow the choice in the parent category
size = None  # the most products in every category, or by category, such as {"pasta": 3}
robust = False  # plan for the worst substitution that any group of customers shows
encoding = None  # None, here and below, is told from the file
separator = None
decimal = None
sheet = None

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import display

import basketlab as bl
from basketlab import plots
from basketlab.choice import report
from basketlab.choice.records import read_prices
from basketlab.exports import write_csv
from basketlab.lab.prose import listing, plain, say
from basketlab.resources import DATA

lab = bl.Lab(
    "14", seed=seed, profile=profile, output_dir=output_dir, file=file, prices=prices,
    parents=parents, setting=setting, size=size, robust=robust, encoding=encoding,
    separator=separator, decimal=decimal, sheet=sheet,
)  # fmt: skip
given = lab.parameters
plots.show_any_script()
pd.set_option("display.max_rows", 400)

# %% [markdown] tags=["notebook-only"]
# ## From records to a chain
#
# A record says what a customer was offered and what she chose. Here are 200 customers to check by
# hand. With both on offer, 40 in 100 want tea. With tea missing, coffee gains 30 of those 40. So
# $\lambda_\text{tea} = 40/100$ and $P_\text{tea, coffee} = 30/40$. Notebook
# [08](08_markov_chain_em.ipynb) explains the general case.

# %% tags=["notebook-only"]
cafe = pd.DataFrame(
    {
        "drink_offered": ["tea|coffee"] * 3 + ["coffee"] * 2,
        "drink_choice": ["tea", "coffee", "", "coffee", ""],
        "count": [40, 50, 10, 80, 20],
    }
)
bl.fit_choice(cafe, shrinkage="none").table("drink").loc[["first choice", "tea"]].round(3)

# %% [markdown] tags=["notebook-only"]
# Now we read the real file, fit the model, and find the best offer.

# %%
example = given.file is None
text = {"encoding": given.encoding, "decimal": given.decimal}
source = given.file or DATA / "example_choices.csv"
records = bl.read_records(source, separator=given.separator, sheet=given.sheet, **text)
price_file = given.prices or (DATA / "example_prices.csv" if example else None)
tags = read_prices(price_file, records, **text) if price_file else report.unit_prices(records)
tree = {"sauce": "pasta"} if example and given.parents is None else given.parents
model = bl.fit_choice(records, tree, seed=given.seed)
aim = "revenue" if price_file else "purchases"

# %%
options = {"setting": given.setting or "offline", "size": given.size, "robust": bool(given.robust)}
forced = model.forced
plan = None if len(forced) == len(model.categories) else model.best_assortment(tags, **options)
usual = report.best_sellers(records, given.size)
benchmark = "the best sellers" if given.size else "the full range"
assortment = report.assortment_table(model, tags, plan)

lab.folder.mkdir(parents=True, exist_ok=True)
write_csv(assortment, lab.folder / "assortment.csv")
model.save(lab.folder / "model.json")

# %% [markdown] tags=["notebook-only"]
# A model flatters its own plan. So we also split the customers into halves, plan on one half, and
# score that plan with a model of the other. The same halves test how well each model predicts.

# %%
rivals = {"Multinomial logit": {"method": "logit"}, "Markov chain": {"seed": given.seed}}
if tree:
    rivals = {f"{name}, categories apart": rival for name, rival in rivals.items()}
    rivals["Markov chain, categories linked"] = {"parents": tree, "seed": given.seed}
small = sum(len(category.products) for category in model.categories.values()) <= 25
rounds = lab.scale(1, 3) if small else 1
splits = [records.folds(2, given.seed + k) for k in range(rounds)]


def check(seen, unseen):
    """Fit every rival to one half. The last of them is our model."""
    fits = {name: bl.fit_choice(seen, **rival) for name, rival in rivals.items()}
    scores = {name: fit.log_likelihood(unseen) / len(unseen) for name, fit in fits.items()}
    return fits[list(rivals)[-1]], scores


# %%
scores, lifts = [], []
try:
    for split in splits if len(records) >= 100 else []:
        halves, held_out = zip(*(check(*parts) for parts in split), strict=True)
        scores += held_out
        for planner, judge in (halves, halves[::-1]) if plan else ():
            trial = planner.best_assortment(tags, **options, time_limit=10)
            lifts.append(report.lift(judge, tags, trial, usual))
except bl.InputError:  # a half has only one offer, or nobody in it left without a purchase
    scores, lifts = [], []


# %%
def advice(name):
    """One category's part of the plan, in a sentence."""
    rows = assortment[assortment.category == name]
    share = rows.groupby("product", sort=False).stocked.mean()
    kept, dropped = share.index[share == 1], share.index[share == 0]
    if share.min() == 1:
        return f"**In {plain(name)}, keep the full range.**"
    steps = [f"offer {listing(kept)}"] if 0 < len(kept) <= 8 else []
    steps += [f"drop {listing(dropped if len(dropped) <= 8 else ['the rest'])}"] * bool(
        len(dropped)
    )
    if len(kept) > 8 and len(dropped) > 8:
        steps = [f"offer {len(kept)} of the {len(share)} products, as listed below"]
    if len(some := share.index[(share > 0) & (share < 1)]):
        which = listing(some) if len(some) <= 8 else f"{len(some)} products"
        steps.append(f"show {which} only after some choices of {plain(model.parents[name])}")
    return f"**In {plain(name)}, {'; '.join(steps)}.**"


# %% [markdown]
# ## What we found

# %%
source = "the made-up example" if example else "your file"
named = len(model.categories) > 1
ranges = [
    f"{len(c.products)} products" + f" in {c.name}" * named for c in model.categories.values()
]
say(f"We read the choices of {len(records):,} customers from {source}, among {listing(ranges)}.")
if forced:
    say(
        f"**No assortment is advised for {listing(forced)}.** Everybody in these records bought "
        "something there, so they cannot show what dropping a product would lose. Add the "
        "customers who bought nothing."
    )

# %%
if plan:
    for name in [name for name in model.categories if name not in forced]:
        say(advice(name))
    gain = report.lift(model, tags, plan, usual)
    against = f", against {model.revenue(tags, usual):,.2f} from {benchmark}: **{gain:+.1%}**."
    say(
        f"The model expects {aim} of {model.revenue(tags, plan):,.2f} per customer"
        + (against if abs(gain) > 1e-9 else f", from {benchmark}.")
        + (f" In the worst case it expects {plan.value:,.2f}." if given.robust else "")
        + ("" if plan.optimal else f" A plan up to {plan.gap:.1%} better has not been ruled out.")
        + ("" if price_file else " With no prices file, every sale counts as 1.")
    )

# %%
if plan and not lifts:
    say("There are too few customers or offers to check this plan. Treat it as a guess.")
elif plan and np.any(np.abs(lifts) > 1e-9):
    verdict = "The gain holds up." if min(lifts) > 0 else "**A gain is not certain.**"
    say(
        f"{verdict} Plans made from half of the customers, and scored on the other half, changed "
        f"{aim} by {min(lifts):+.1%} to {max(lifts):+.1%} in {len(lifts)} trials."
    )

# %%
switches = report.switches(model)
for row in switches[switches.switch > 0].sort_values("switch", ascending=False)[:3].itertuples():
    say(
        f"When {plain(row.product)} is missing{f' from {plain(row.category)}' * named}, "
        f"{row.switch:.0%} of its customers take {plain(row.substitute)}"
        + ("." if row.category in forced else f", and {row.leave:.0%} buy nothing in its place.")
    )
if unseen := [product for c in model.categories.values() for product in c.never_missing]:
    say(
        f"The records never show {listing(unseen)} missing, so we cannot tell where those "
        "customers would go. Such products are never dropped, except to meet a limit on size. Then "
        "we assume that their customers spread over the rest in proportion to demand."
    )
if not model.report.converged:
    say("**The fit did not converge**, so every figure here is rough.")

# %%
if plan:
    say("## The assortment\n\nThe last two columns are sales per 100 customers.")
    totals = {"stocked": "mean", "price": "first", "sales_full": "sum", "sales_plan": "sum"}
    shown = assortment.groupby(["category", "product"], sort=False).agg(totals)
    shown["stocked"] = shown.stocked.map({1: "yes", 0: "no"}).fillna("sometimes")
    with pd.option_context("display.float_format", "{:,.2f}".format):
        display(shown.set_axis(["stocked", "price", "full range", "this plan"], axis=1))
if "after" in assortment:
    say("Online, each offer follows the choice before it.")
    offers = assortment[(assortment.sales_plan > 0) & assortment.category.isin(model.parents)]
    display(offers.groupby(["category", "after"], sort=False)[["product"]].agg(", ".join))

# %% [markdown]
# ## Where customers go
#
# Each row takes one product off a full shelf, and follows the customers who would have bought it.
# A chart shows at most fifteen of a category's outcomes, from the most wanted down.

# %%
shown = lab.table("14_switches", switches).set_index(["category", "product"])
shown[["switch", "leave"]] = shown[["switch", "leave"]].map("{:.0%}".format)
shown.set_axis(["main substitute", "take it", "buy nothing"], axis=1)


# %%
def short(name):
    return name if len(name) <= 28 else f"{name[:16]}…{name[-11:]}"


def heat_map(table, name, **labels):
    """Shares in per cent, for at most the first fifteen rows and columns."""
    table = 100 * table.iloc[:15, :15].rename(index=short, columns=short)
    plt.figure(figsize=(3 + 0.6 * table.shape[1], 1.9 + 0.35 * len(table)))
    ax = sns.heatmap(table, vmin=0, cmap="Greens", annot=True, fmt=".0f", cbar=False)
    ax.set(**labels)
    ax.grid(False)
    plt.setp(ax.get_xticklabels(), rotation=35, ha="right")
    plt.setp(ax.get_yticklabels(), rotation=0)
    lab.figure(name)


# %%
for k, name in enumerate(model.categories, 1):
    if len(table := report.diversions(model, name)):
        title = f"{short(name)}: % of a missing product's customers"
        heat_map(table, f"14_switches_{k}", title=title, xlabel="They take", ylabel="Missing")

# %%
if tree:
    say("## What one choice leads to\n\nEach row shares out its customers, with a full range.")
elif len(model.categories) > 1:
    say("The categories were fitted apart. To link two of them, add `--parent CHILD=PARENT`.")
for k, (name, parent) in enumerate(model.parents.items(), 1):
    child, parent = short(name), short(parent)
    labels = {"xlabel": f"Choice of {child} (%)", "ylabel": f"Choice of {parent}"}
    heat_map(report.follow_ups(model, name), f"14_spark_{k}", **labels)

# %% [markdown]
# ## How far to trust this
#
# The model assumes that offers were not chosen to suit the customer, and that prices stood still.
# If products ran out on unusual days, it will mistake those days for substitution. Try a change in
# a few shops first.

# %%
if scores:
    fit = pd.DataFrame(scores).mean().rename_axis("model").to_frame("log-likelihood per customer")
    say(
        "Each model below was fitted to half of the customers and scored on the others. Nearer "
        f"zero is better. The best is “{fit.iloc[:, 0].idxmax()}”. This report uses the last."
    )
    display(lab.table("14_held_out", fit).map("{:.4f}".format))
if len(gaps := model.report.unidentified):
    say(
        "The offers were too alike to settle where these products' customers go, at least after "
        "some choices. There the model borrows from other customers, or from overall demand."
    )
    display(gaps.groupby(["category", "product"]).reason.agg(lambda r: r.mode()[0]).to_frame())

# %% [markdown]
# ## What was read

# %%
lab.table("14_audit", records.audit).set_index("finding").rename_axis(None)

# %% [markdown] tags=["notebook-only"]
# ## Exercises
#
# **1.** Load the saved model. What does each category's best seller earn, if it stands alone on
# the shelf?

# %% tags=["solution", "notebook-only"]
saved = bl.ChoiceModel.load(lab.folder / "model.json")
lone = report.best_sellers(records, 1)
say(
    f"With only {listing(name for names in lone.values() for name in names)}, we expect {aim} of "
    f"{saved.revenue(tags, lone):,.2f} per customer. A full range gives {saved.revenue(tags):,.2f}."
)

# %% [markdown] tags=["notebook-only"]
# **2.** With no limit on size, how much more could a web shop earn, by fitting each offer to the
# choice before it?

# %% tags=["solution", "notebook-only"]
if plan:
    web, store = (model.best_assortment(tags, setting=way) for way in ("online", "offline"))
    say(f"It would gain {report.lift(model, tags, web, store):.1%}.")
else:
    say("These records are a forced choice, so they cannot say.")

# %% [markdown] tags=["notebook-only"]
# Next: [15](15_claims.ipynb) sets each published figure beside ours.
