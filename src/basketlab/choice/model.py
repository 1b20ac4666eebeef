"""The Markov chain choice model, for one category or any tree of them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import reduce
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from basketlab.choice import assortment, programs
from basketlab.choice.category import Category, by_category, parents_first, spelt
from basketlab.choice.chain import purchase_chances
from basketlab.choice.counts import Observed, Records, random_offers
from basketlab.choice.records import read_records
from basketlab.choice.shelves import Offers, Shelf, revenue_of, traffic
from basketlab.choice.shrinkage import log_likelihood
from basketlab.errors import InputError
from basketlab.formats import Source
from basketlab.saved import read_document, write_document

# The solver's own tolerances leave this much doubt about a proven optimum.
PROVEN = 1e-5


class _Saved(BaseModel):
    format: Literal["basketlab.choice"]
    version: Literal[1]
    categories: list[Category]
    buyers_only: bool = False


@dataclass(frozen=True, eq=False)
class FitReport:
    """How each chain's fit went, the rows that the offers cannot identify, and the climb."""

    chains: pd.DataFrame
    unidentified: pd.DataFrame
    history: np.ndarray

    @property
    def converged(self) -> bool:
        return bool(self.chains.converged.all())


@dataclass(frozen=True, eq=False)
class ChoicePlan:
    """An assortment. ``value`` is revenue per customer, and the worst case if the plan is robust.

    ``products`` has a list for each category. Online, a category with a parent has a list for
    each outcome of the parent. ``gap`` is how much better, as a share, the optimum could still be.
    """

    products: dict[str, Any]
    value: float
    gap: float
    offers: Offers = field(repr=False)

    @property
    def optimal(self) -> bool:
        return self.gap == 0


class ChoiceModel:
    """Customers arrive wanting a product, and move on while what they want is missing.

    An *offer* is a plan, or a mapping like a plan's ``products``; a category that it leaves out
    offers everything. *Prices* map each category to prices by product name, or to an array that
    starts with 0 for no purchase.
    """

    def __init__(
        self,
        categories: Sequence[Category],
        report: FitReport | None = None,
        buyers_only: bool = False,
    ) -> None:
        named = {category.name: category for category in categories}
        if not named or len(named) < len(categories):
            raise InputError("A choice model needs categories with different names.")
        self.parents = {c.name: c.parent for c in categories if c.parent is not None}
        self.categories = {name: named[name] for name in parents_first(list(named), self.parents)}
        self.report, self.buyers_only = report, buyers_only
        for name, category in self.categories.items():
            if len(category.arrival) != (needed := len(self._afters(name))):
                raise InputError(
                    f"Category {name!r} needs {needed} rows of arrivals: one for each outcome of "
                    "its parent, no purchase included, or one if it has no parent."
                )

    @classmethod
    def two_category(
        cls, arrival: Any, transitions: Any, spark: Any, secondary_transitions: Any
    ) -> Self:
        """The paper's model from λ, P, σ and Q, with categories ``primary`` and ``secondary``."""
        primary = Category("primary", arrival, transitions)
        return cls([primary, Category("secondary", spark, secondary_transitions, "primary")])

    @classmethod
    def random(
        cls, products: Mapping[str, Any], parents: Mapping[str, str] | None = None, *, seed: int = 0
    ) -> Self:
        """A model with every row uniform on the simplex. Give each category's names, or a count."""
        random, tree, categories = np.random.default_rng(seed), parents or {}, []
        names = {c: range(1, n + 1) if np.ndim(n) == 0 else n for c, n in products.items()}
        for name in parents_first(list(names), tree):
            size, chains = len(names[name]) + 1, len(names[tree[name]]) + 1 if name in tree else 1
            rows = random.exponential(size=(chains, size, size)) * (1 - np.eye(size))
            rows[:, 1:] /= rows[:, 1:].sum(axis=2, keepdims=True)
            rows[:, 0] = random.dirichlet(np.ones(size), chains)
            categories.append(Category.from_rows(name, rows, tree.get(name), tuple(names[name])))
        return cls(categories)

    def __getitem__(self, name: str) -> Category:
        return self.categories[spelt(name, self.categories)]

    def __repr__(self) -> str:
        sizes = (
            f"{c.name}{f' after {c.parent}' if c.parent else ''}: {len(c.products)} products"
            for c in self.categories.values()
        )
        return f"ChoiceModel({'; '.join(sizes)})"

    @property
    def forced(self) -> list[str]:
        """The categories for which no assortment is advised, since nobody was seen to leave."""
        return [name for name, c in self.categories.items() if c.forced or self.buyers_only]

    def _afters(self, name: str) -> tuple[Any, ...]:
        return self[self.parents[name]].outcomes if name in self.parents else (None,)

    def table(self, name: str, after: Any = None) -> pd.DataFrame:
        """One chain with labels: the first choices, then where each missing product leads."""
        category = self[name]
        if (after is None) != (category.parent is None):
            raise InputError("Give after=, an outcome of the parent, just where there is a parent.")
        m = self[category.parent].positions([after])[0] if category.parent else 0
        rows = pd.Index(["first choice", *category.products], name="from")
        return pd.DataFrame(category.rows[m], rows, pd.Index(category.outcomes, name="to"))

    def _masks(self, offer: Any) -> Offers:
        """An offer as a row of flags for each chain."""
        chosen = offer.products if isinstance(offer, ChoicePlan) else offer or {}
        masks = {name: np.ones(c.arrival.shape, bool) for name, c in self.categories.items()}
        for name, products in chosen.items():
            category = self[name]
            mask = masks[category.name]
            if isinstance(products, Mapping) and category.parent:
                for after, shown in products.items():
                    mask[self[category.parent].positions([after])] = category.mask(shown)
            else:
                mask[:] = category.mask(products)
            if category.forced and not mask[:, 1:].any(axis=1).all():
                raise InputError(f"{name!r} is a forced choice, so its offer cannot be empty.")
        return masks

    def _flags(self, assortments: Offers) -> Offers:
        """Many assortments, each a row of flags in every category."""
        given = by_category(assortments, self.categories, "assortments")
        offers = {name: np.ascontiguousarray(flags, bool) for name, flags in given.items()}
        for name, flags in offers.items():
            if flags.shape[1:] != (len(self[name].outcomes),) or not flags[:, 0].all():
                raise InputError(f"Offers in {name!r} need a flag per outcome, the first true.")
        return offers

    def _shelves(self, prices: Any, robust: bool, limits: Mapping[str, int]) -> list[Shelf]:
        by_product = not isinstance(prices, Mapping) or all(map(np.isscalar, prices.values()))
        if by_product and len(self.categories) == 1:
            prices = dict.fromkeys(self.categories, prices)
        prices, shelves = by_category(prices, self.categories, "prices"), []
        for name, c in self.categories.items():
            price, moves = c.price_vector(prices[name]), c.transitions
            may, limit = np.ones(len(price), bool), limits.get(name, len(c.products))
            # Nothing shows where these customers would go, so only a size limit can move them.
            held = c.products if c.forced else c.never_missing
            must = c.mask(held if limit >= len(c.products) else ())
            box = (moves.min(axis=0), moves.max(axis=0)) if robust and c.parent else None
            shelves.append(Shelf(name, c.parent, c.arrival, moves, price, must, may, limit, box))
        return shelves

    def sales(self, offer: Any = None) -> dict[str, np.ndarray]:
        """For every category, the numbers of ``joint``."""
        masks = self._masks(offer)
        visits = traffic(self.categories.values(), masks)
        return {name: visits[name] * masks[name] for name in self.categories}

    def joint(self, name: str, offer: Any = None) -> pd.DataFrame:
        """The chance of each outcome of a category (columns) together with its parent's (rows)."""
        category = self[name]
        rows = pd.Index(self._afters(category.name), name=category.parent)
        columns = pd.Index(category.outcomes, name=category.name)
        return pd.DataFrame(self.sales(offer)[category.name], rows, columns)

    def probabilities(self, offer: Any = None) -> pd.Series:
        """The chance that a customer ends with each outcome of each category."""
        sales = self.sales(offer).items()
        chances = {name: pd.Series(joint.sum(axis=0), self[name].outcomes) for name, joint in sales}
        return pd.concat(chances, names=["category", "product"]).rename("probability")

    def chances(self, assortments: Offers) -> dict[str, np.ndarray]:
        """``probabilities`` for many assortments at once, given as rows of flags."""
        offers = self._flags(assortments)
        chances: dict[str, np.ndarray] = {}
        for name, category in self.categories.items():
            above = chances[category.parent].T[..., None] if category.parent else [1.0]
            after = (purchase_chances(rows, offers[name]) for rows in category.rows)
            chances[name] = reduce(np.add, map(np.multiply, above, after))
        return chances

    def revenue(self, prices: Any, offer: Any = None, *, robust: bool = False) -> float:
        """Expected revenue per customer, or with ``robust`` its worst case over the box."""
        return revenue_of(self._shelves(prices, robust, {}), self._masks(offer))

    def log_likelihood(self, records: Source | Records) -> float:
        """The log of the chance of all these customers' choices."""
        records = read_records(records)
        seen = by_category(records.categories, self.categories, "records")
        for name, category in self.categories.items():
            known = set(map(str, category.products))
            if new := [product for product in seen[name].products if str(product) not in known]:
                raise InputError(f"The model has no product {new[0]!r} in {name!r}. Fit it again.")
            seen[name] = seen[name].among(category.products)
        records = Records(seen, records.count)
        return sum(
            sum(map(log_likelihood, category.rows, records.groups(name, category.parent)))
            for name, category in self.categories.items()
        )

    def simulate(
        self,
        customers: int,
        *,
        assortments: int | Offers = 500,
        offered: float = 0.5,
        seed: int = 0,
    ) -> Records:
        """Customers spread at random over assortments: given as rows of flags, or a number of them
        in which each product is offered with chance ``offered``."""
        random = np.random.default_rng(seed)
        if isinstance(assortments, Mapping):
            offers = self._flags(assortments)
        else:
            offers = {
                name: random_offers(len(category.products), assortments, offered, random)
                for name, category in self.categories.items()
            }
        sets = len(next(iter(offers.values())))
        count = random.multinomial(customers, np.full(sets, 1 / sets))
        offer = np.flatnonzero(count)
        count = count[offer]
        observed: dict[str, Observed] = {}
        for name, category in self.categories.items():
            flags = offers[name]
            after = observed[category.parent].choice if category.parent else np.zeros(len(offer))
            chances = np.empty((len(offer), flags.shape[1]))
            for m, rows in enumerate(category.rows):
                chances[after == m] = purchase_chances(rows, flags[offer[after == m]])
            drawn = random.multinomial(count, chances / chances.sum(axis=1, keepdims=True))
            row, choice = np.nonzero(drawn)
            offer, count = offer[row], drawn[row, choice]
            observed = {other: seen.take(row) for other, seen in observed.items()}
            observed[name] = Observed(category.products, flags, offer, choice)
        return Records.collect(observed, count)

    def _limits(self, size: int | Mapping[str, int] | None) -> dict[str, int]:
        given = size if isinstance(size, Mapping) else dict.fromkeys(self.categories, size)
        limits = {self[name].name: limit for name, limit in given.items() if limit is not None}
        if any(not isinstance(limit, Integral) or limit < 0 for limit in limits.values()):
            raise InputError(f"The size must be a whole number, or one by category, not {size!r}.")
        cut = [name for name in self.forced if limits.get(name, np.inf) < len(self[name].products)]
        if cut or len(self.forced) == len(self.categories):
            raise InputError(
                f"Nobody left {' and '.join(cut or self.forced)} without a purchase, so the cost "
                "of dropping a product is unknown and no assortment is advised. Add customers who "
                "bought nothing."
            )
        return limits

    def best_assortment(
        self,
        prices: Any,
        *,
        setting: str = "offline",
        size: int | Mapping[str, int] | None = None,
        robust: bool = False,
        method: str = "auto",
        time_limit: float = 60,
    ) -> ChoicePlan:
        """The offers with the greatest expected revenue.

        Args:
            setting: ``offline`` has one offer for each category. ``online`` lets an offer depend
                on what the customer chose in the parent category.
            size: the most products in every category, or by category.
            robust: plan for the worst transitions between the least and the greatest that any
                outcome of the parent shows.
            method: ``auto``, or one of the paper's programs: ``primal`` and ``dual`` (online, no
                size, not robust) or ``milp`` (offline).
            time_limit: seconds after which the best plan so far is returned with its gap.
        """
        online = spelt(setting, ["offline", "online"], "setting") == "online"
        shelves = self._shelves(prices, robust, self._limits(size))
        deadline = time.monotonic() + time_limit
        search = assortment.online if online else assortment.offline
        routes = {"auto": lambda: search(shelves, deadline)}
        if not online:
            routes["milp"] = lambda: assortment.integer_program(shelves, deadline)
        elif size is None and not robust:
            routes["primal"] = lambda: programs.primal(shelves)
            routes["dual"] = lambda: programs.dual(shelves)
        offers, bound = routes[spelt(method, routes, "method for these options:")]()

        products: dict[str, Any] = {}
        for name, category in self.categories.items():
            lists = [category.names(offer) for offer in np.atleast_2d(offers[name])]
            by_parent = dict(zip(self._afters(name), lists, strict=False))
            products[name] = by_parent if online and category.parent else lists[0]
        value = revenue_of(shelves, offers)
        gap = (bound - value) / max(abs(bound), abs(value), 1e-12)
        return ChoicePlan(products, value, gap if gap > PROVEN else 0.0, offers)

    def save(self, path: str | Path) -> None:
        """Write the model as versioned JSON. It holds no records."""
        categories = [asdict(category) for category in self.categories.values()]
        content = {"format": "basketlab.choice", "version": 1, "categories": categories}
        document = _Saved.model_validate(content | {"buyers_only": self.buyers_only})
        write_document(Path(path), document, indent=None)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a model that ``save`` wrote, in this release or an earlier one."""
        saved = read_document(Path(path), _Saved, "choice")
        return cls(saved.categories, buyers_only=saved.buyers_only)
