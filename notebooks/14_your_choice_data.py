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
from contextlib import suppress

import numpy as np
import pandas as pd
from IPython.display import display

import basketlab as bl
from basketlab import plots
from basketlab.choice import report
from basketlab.choice.records import read_prices
from basketlab.exports import write_csv
from basketlab.lab.prose import count, listing, plain, say
from basketlab.parallel import parallel_map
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
# ## A café, by hand
#
# A record says what a customer was offered and what she chose. Here are 200 customers of a café.
# The first 100 could have tea or coffee. The others came when the tea had run out. An empty choice
# is no purchase.

# %% tags=["notebook-only"]
cafe = pd.DataFrame(
    {
        "drink_offered": ["tea|coffee"] * 3 + ["coffee"] * 2,
        "drink_choice": ["tea", "coffee", "", "coffee", ""],
        "count": [40, 50, 10, 80, 20],
    }
)
cafe

# %% [markdown] tags=["notebook-only"]
# The model has a chance $\lambda_j$ that a customer first wants $j$, and a chance $P_{jk}$ that she
# turns to $k$ if $j$ is missing. With both on offer, 40 in 100 take tea. With tea missing, coffee
# rises from 50 to 80, and so gains 30 of those 40:
#
# $$\lambda_\text{tea} = \frac{40}{100}, \qquad P_\text{tea, coffee} = \frac{80 - 50}{40}.$$
#
# The fit agrees. Notebook [08](08_markov_chain_em.ipynb) explains the general case.

# %% tags=["notebook-only"]
drinks = bl.fit_choice(cafe, shrinkage="none")
drinks.table("drink").loc[["first choice", "tea"]].round(3)

# %% [markdown] tags=["notebook-only"]
# Say that tea sells at 2 and coffee at 3. With both, a customer brings
# $0.4 \times 2 + 0.5 \times 3$. With coffee alone, she brings $0.8 \times 3$.

# %% tags=["notebook-only"]
menu = {"tea": 2, "coffee": 3}
best = drinks.best_assortment(menu)
say(
    f"The full menu earns {drinks.revenue(menu):.2f} per customer. The best menu has only "
    f"{listing(best.products['drink'])}, and earns {best.value:.2f}."
)

# %% [markdown] tags=["notebook-only"]
# ## The same steps on a file
#
# **Read** the records and the prices. Customers who saw and did the same are counted together.

# %%
source, price_file, tree = given.file, given.prices, given.parents
if source is None:
    source, price_file = DATA / "example_choices.csv", price_file or DATA / "example_prices.csv"
    tree = {"sauce": "pasta"} if tree is None else tree

text = {"encoding": given.encoding, "decimal": given.decimal}
records = bl.read_records(source, separator=given.separator, sheet=given.sheet, **text)
tags = read_prices(price_file, records, **text) if price_file else report.unit_prices(records)
records

# %% [markdown] tags=["notebook-only"]
# **Fit** the chains. A category with a *parent* gets one for each outcome of that parent, so that
# the pasta in the basket can change the choice of sauce.

# %%
model = bl.fit_choice(records, tree, seed=given.seed)
lab.folder.mkdir(parents=True, exist_ok=True)
model.save(lab.folder / "model.json")
model

# %% [markdown] tags=["notebook-only"]
# **Plan** the offer that earns most. If nobody was seen to leave a category, we cannot tell what
# dropping a product would lose, and we give no advice there. We compare the plan with the usual
# offer: the full range or, under a limit on size, the products most often chosen when on offer.

# %%
advised = [name for name in model.categories if name not in model.forced]
options = {"setting": given.setting or "offline", "size": given.size, "robust": bool(given.robust)}
plan = model.best_assortment(tags, **options) if advised else None
usual = report.best_sellers(records, given.size)
write_csv(report.assortment_table(model, tags, plan), lab.folder / "assortment.csv")

# %% [markdown] tags=["notebook-only"]
# **Check** it. A model flatters its own plan, since the plan leans on the model's errors. So we
# split the customers into halves, plan on one half, and score that plan with a model of the other.
# The same halves show whether a simpler model would predict as well.

# %%
rivals = {"Multinomial logit": {"method": "logit"}, "Markov chain": {}}
if tree:
    rivals = {f"{name}, categories apart": rival for name, rival in rivals.items()}
    rivals["Markov chain, categories linked"] = {"parents": tree}
ours = list(rivals)[-1]


# %%
def fit_half(halves):
    """Our model of one half, and how well each rival predicts the other."""
    seen, unseen = halves
    fits = {name: bl.fit_choice(seen, seed=given.seed, **rival) for name, rival in rivals.items()}
    return fits[ours], {name: f.log_likelihood(unseen) / len(unseen) for name, f in fits.items()}


def trial(planner, judge):
    """The gain over the usual offer, if one half plans and the other judges."""
    return report.lift(judge, tags, planner.best_assortment(tags, **options, time_limit=10), usual)


# %% [markdown] tags=["notebook-only"]
# With few customers the luck of the split matters, so in the full profile we split a small
# file three times.

# %%
small = len(records.count) < 5000 and sum(map(len, tags.values())) <= 25  # distinct rows, products
splits = range(lab.scale(1, 3) if small else 1)
halves = [pair for k in splits for pair in records.folds(2, given.seed + k)]

# %%
scores, lifts = [], []
with suppress(bl.InputError):  # a half may have only one offer, or nobody who left
    if len(records) >= 100:
        fits, scores = zip(*parallel_map(fit_half, halves), strict=True)
        pairs = [*zip(fits[::2], fits[1::2], strict=True)] if plan else []
        lifts = [gain for a, b in pairs for gain in (trial(a, b), trial(b, a))]

# %% [markdown]
# ## What we found

# %% [markdown] tags=["notebook-only"]
# The cells from here on only put those results into words, tables and charts. Their outputs are the
# report that `basketlab choice` writes.

# %%
named = len(model.categories) > 1
ranges = [count(len(tags[name]), "product") + f" in {name}" * named for name in model.categories]
origin = "your file" if given.file else "the made-up example"
customers = count(len(records), "customer")
say(f"We read the choices of {customers} from {origin}, among {listing(ranges)}.")

# %%
if model.forced:
    where = "in at least one category" if model.buyers_only else "there"
    say(
        f"**No assortment is advised{f' for {listing(model.forced)}' * named}.** Everybody in "
        f"these records bought something{f' {where}' * named}, so we cannot tell what dropping a "
        "product would lose. Add the customers who bought nothing. Without them, the shares below "
        "overstate how many would switch."
    )


# %%
def few(products):
    return listing(products) if len(products) <= 8 else f"{len(products)} products, as listed below"


verbs = {"yes": "offer {}", "no": "drop {}", "sometimes": "after some choices only, show {}"}
shelf = report.by_product(model, tags, plan) if plan else None
for name in advised:
    groups = shelf.loc[name].groupby("stocked").groups
    steps = [verb.format(few(groups[key])) for key, verb in verbs.items() if key in groups]
    advice = "keep the full range" if list(groups) == ["yes"] else "; ".join(steps)
    say(f"**In {plain(name)}, {advice}.**" if named else f"**{advice[0].upper()}{advice[1:]}.**")

# %%
aim = "Revenue" if price_file else "With no prices, we count purchases. Their number"
gain = report.lift(model, tags, plan, usual) if plan else 0
if plan:
    full = all(len(usual[name]) == len(tags[name]) for name in tags)
    benchmark = "the full range" if full else "the best sellers"
    against = f"against {model.revenue(tags, usual):,.2f} with {benchmark}: **{gain:+.1%}**"
    versus = against if abs(gain) > 1e-9 else f"with {benchmark}"
    say(f"{aim} per customer should be {model.revenue(tags, plan):,.2f}, {versus}.")

# %%
if plan and given.robust:
    floor = model.revenue(tags, usual, robust=True)
    worst = f"In the worst case it is {plan.value:,.2f}, against {floor:,.2f} with {benchmark}."
    say(worst if tree else "We ignored `robust`, which needs a category with a parent.")
if plan and not plan.optimal:
    say(f"The search ran out of time. A plan up to {plan.gap:.1%} better may exist.")
if not model.report.converged:
    say("**The fit did not converge**, so every figure here is rough.")

# %%
if plan and not lifts:
    say("There are too few customers or offers to check this advice. Treat it as a guess.")
elif gain > 1e-9:
    verdict = "The gain holds up." if min(lifts) > 1e-9 else "**The gain is not certain.**"
    say(
        f"{verdict} In {len(lifts)} trials, we planned on half of the customers and judged on the "
        f"other half. The change was between {min(lifts):+z.1%} and {max(lifts):+z.1%}."
    )

# %%
switches = lab.table("14_switches", report.switches(model))
for row in switches.query("switch >= 0.01").sort_values("switch")[::-1][:3].itertuples():
    missing = f"When {plain(row.product)} is missing" + f" from {plain(row.category)}" * named
    lost = "" if row.category in model.forced else f", and {row.leave:.0%} buy nothing in its place"
    say(f"{missing}, {row.switch:.0%} of its customers take {plain(row.substitute)}{lost}.")

# %%
if constant := [p for name in advised for p in model[name].never_missing]:
    say(
        f"The records never show {listing(constant)} missing, so we cannot tell where those "
        "customers would go. We drop such a product only to meet a limit on size. We then assume "
        "that its customers spread over the other outcomes in proportion to demand."
    )

# %%
if plan:
    say("## The assortment\n\nThe last two columns are sales per 100 customers.")
    shown = shelf.set_axis(["stocked", "price", "full range", "this plan"], axis=1)
    with pd.option_context("display.float_format", "{:,.2f}".format):
        display(shown if price_file else shown.drop(columns="price"))
if plan and tree and given.setting == "online":
    say("Online, each offer can follow the choice before it.")
    offers = report.offers_made(model, plan).loc[list(model.parents)]
    display(offers.map(lambda offer: ", ".join(offer) or "nothing").to_frame())

# %% [markdown]
# ## Where customers go
#
# Each row takes one product off a full shelf, and follows the customers who would have bought it.
# A product that the records never show missing has no row.

# %%
shown = switches.set_index(["category", "product"])
shown[["switch", "leave"]] = shown[["switch", "leave"]].map("{:.0%}".format)
shown = shown.set_axis(["main substitute", "take it", "buy nothing"], axis=1)
if len(shown):
    display(shown if advised else shown.drop(columns="buy nothing"))

# %%
if any(len(c.outcomes) > 15 for c in model.categories.values()):
    say("Each chart stops at fifteen rows and columns, from the most wanted product down.")
for k, name in enumerate(model.categories, 1):
    if len(shares := report.diversions(model, name)):
        title = f"{plots.shortened(name)}: " * named + "% of a missing product's customers"
        plots.draw_shares(shares.iloc[:15, :15], title=title, xlabel="They take", ylabel="Missing")
        lab.figure(f"14_switches_{k}")

# %%
if tree:
    say("## What one choice leads to\n\nEach row shares out its customers, given a full range.")
elif named:
    say("We fitted the categories apart. To link two, use `parents` or `--parent CHILD=PARENT`.")
for k, (name, parent) in enumerate(model.parents.items(), 1):
    across, down = (f"Choice of {plots.shortened(each)}" for each in (name, parent))
    shares = report.follow_ups(model, name).iloc[:15, :15]
    lab.figure(f"14_spark_{k}", plots.draw_shares(shares, xlabel=f"{across} (%)", ylabel=down))

# %% [markdown]
# ## How far to trust this
#
# The model assumes that offers were not chosen to suit the customer, and that prices stood still.
# If products ran out on unusual days, it will mistake those days for substitution. Try a change in
# a few shops first.

# %%
fit = pd.DataFrame(scores).mean().rename_axis("model").rename("log-likelihood per customer")
if scores and np.isfinite(fit).all():
    close = "about as well" if fit.max() - fit[ours] < 0.002 else "better, so trust ours less"
    verdict = "It predicts best" if fit.idxmax() == ours else f"“{fit.idxmax()}” predicts {close}"
    say(
        "Each model below was fitted to half of the customers and scored on the others. Nearer "
        f"zero is better. Our findings come from the last. {verdict}."
    )
    display(lab.table("14_held_out", fit.to_frame()).map("{:.4f}".format))

# %%
if len(gaps := model.report.unidentified):
    some = ", at least after some choices" if (gaps["after"] != "").any() else ""
    say(
        f"The offers were too alike to settle where these products' customers go{some}. There the "
        "model borrows from other customers, or from overall demand."
    )
    display(gaps.groupby(["category", "product"]).reason.agg(lambda r: r.mode()[0]).to_frame())

# %% [markdown]
# ## What was read

# %%
lab.table("14_audit", records.audit).set_index("finding").rename_axis(None)

# %% [markdown] tags=["notebook-only"]
# ## Exercises
#
# **1.** Back in the café, coffee still sells at 3. From what price does tea earn its place on the
# menu? Work it out from $P$, and then check.

# %% tags=["solution", "notebook-only"]
worth = 3 * drinks.table("drink").loc["tea", "coffee"]
below, above = (drinks.best_assortment(menu | {"tea": worth + step}) for step in (-0.01, 0.01))
say(
    f"A customer who finds no tea is worth {worth:.2f} in coffee. Just below that price, the best "
    f"menu is {listing(below.products['drink'])}. Just above, it is "
    f"{listing(above.products['drink'])}."
)

# %% [markdown] tags=["notebook-only"]
# **2.** Load the saved model. What happens if only the best seller of each category is left?

# %% tags=["solution", "notebook-only"]
saved = bl.ChoiceModel.load(lab.folder / "model.json")
lone = report.best_sellers(records, dict.fromkeys(advised, 1))
left = listing(lone[name][0] + f" in {name}" * named for name in advised)
change = f"from {saved.revenue(tags):,.2f} to {saved.revenue(tags, lone):,.2f}, with only {left}"
say(f"{aim} per customer goes {change}." if plan else "These records cannot say who would leave.")

# %% [markdown] tags=["notebook-only"]
# **3.** With no limit on size, how much more could a web shop earn, by fitting each offer to the
# choice before it?

# %% tags=["solution", "notebook-only"]
if plan and tree:
    web, store = (model.best_assortment(tags, setting=way) for way in ("online", "offline"))
    extra = report.lift(model, tags, web, store)
    say(f"It would gain {extra:.2%}." if extra > 1e-9 else "Nothing. One offer suits every choice.")
else:
    say("Nothing, as no category has a parent." if plan else "These records cannot say.")

# %% [markdown] tags=["notebook-only"]
# Next: [15](15_claims.ipynb) sets each published figure beside ours.
