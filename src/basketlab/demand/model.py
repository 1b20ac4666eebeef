"""A fitted demand model, and the questions that a shop can put to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from basketlab.demand import storage
from basketlab.demand.mip import optimise
from basketlab.demand.rules import Names, Rules, mask, required
from basketlab.demand.storage import Refits
from basketlab.demand.system import Readings, System
from basketlab.errors import InputError, unknown
from basketlab.parallel import parallel_map

OBJECTIVES = {"units": None, "revenue": "price", "margin": "margin"}
# Below this relative gap, the bound and the value differ only by the solver's rounding.
_PROVEN = 1e-5


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """An assortment.

    Attributes:
        table: one row a stocked product, most valuable first: its ``sales`` and ``value`` per
            basket, and its name and category where known.
        value: the objective per basket, computed from the equations.
        gap: the most by which any other assortment could beat it, as a share of its value.
        optimal: whether it is proven best.
    """

    table: pd.DataFrame
    value: float
    gap: float
    optimal: bool

    @property
    def products(self) -> list[str]:
        return list(self.table.index)

    def __repr__(self) -> str:
        proof = "" if np.isnan(self.gap) else f", within {self.gap:.2%} of the best"
        status = ", optimal" if self.optimal else proof
        return f"<Plan: {len(self.table)} products, {self.value:.4g} per basket{status}>"


class DemandModel:
    """Each product's sales per basket: a base rate plus the effects of its parents' sales.

    Wherever they are accepted, ``objective`` is ``"units"`` (the modelled sales), ``"revenue"``
    or ``"margin"``; and ``recapture`` is the chance, from 0 to 1, that a shopper who misses a
    product tries another of its category.

    Attributes:
        catalogue: one row a product. ``observed`` is its sales per basket with everything
            stocked. ``category``, ``price``, ``margin`` (money per unit), ``space`` and
            ``units_per_sale`` are optional.
        effects: one row an edge: ``source``, ``target``, ``effect`` and, once fitted, ``se``,
            ``low``, ``high`` and ``directed``.
        refits: the bootstrap refits of ``fit_demand(draws=...)``, if any.
        turned: the effects with the undirected edges turned round, if there are any. Every
            prediction is then the mean of the two readings.
    """

    def __init__(
        self,
        catalogue: pd.DataFrame,
        effects: pd.DataFrame,
        refits: Refits | None = None,
        turned: pd.DataFrame | None = None,
    ) -> None:
        defaults = {"category": None, "units_per_sale": 1.0}
        absent = {name: value for name, value in defaults.items() if name not in catalogue}
        self.catalogue = catalogue.assign(**absent).rename_axis("product")
        self.effects, self.refits, self.turned = effects, refits, turned
        tables = [effects] if turned is None else [effects, turned]
        observed = catalogue.reindex(columns=["observed"])["observed"].to_numpy(float)
        if not (len(observed) and self.products.is_unique):
            raise InputError("A demand model needs at least one product, and each only once.")
        numbers = np.concatenate([observed, *(each["effect"].to_numpy(float) for each in tables)])
        if not np.isfinite(numbers).all() or (observed < 0).any():
            raise InputError("Each effect must be a number, and each product's sales 0 or more.")
        self._fitted = Readings(System.of(self.catalogue, each) for each in tables)

    @classmethod
    def from_base_rates(cls, catalogue: pd.DataFrame, effects: pd.DataFrame) -> Self:
        """The model with these effects and the base rates in the catalogue's ``base`` column."""
        [system] = cls(catalogue.assign(observed=0.0), effects)._fitted
        observed = catalogue["base"].to_numpy(float, copy=True)
        for layer in system.layers:
            observed[layer] += system.effects[layer] @ observed
        return cls(catalogue.drop(columns="base").assign(observed=observed), effects)

    def __repr__(self) -> str:
        return f"<DemandModel: {len(self.products)} products, {len(self.effects)} effects>"

    @property
    def products(self) -> pd.Index:
        return self.catalogue.index

    @property
    def base(self) -> pd.Series:
        """Each equation's intercept: what the product sells when its parents sell nothing."""
        return pd.Series(self._fitted[0].base, self.products, name="base")

    def _system(self, recapture: float) -> Readings:
        if not 0 <= recapture <= 1:
            raise InputError(f"recapture must be between 0 and 1, not {recapture}.")
        if recapture and self.catalogue["category"].isna().all():
            raise InputError("recapture works within categories. Give a category column.")
        return self._fitted.changed(recapture=recapture) if recapture else self._fitted

    def _values(self, objective: str, stockable: np.ndarray) -> np.ndarray:
        """What one sale of each product is worth."""
        if objective not in OBJECTIVES:
            raise unknown("objective", objective, OBJECTIVES)
        if (column := OBJECTIVES[objective]) is None:
            return np.ones(len(self.products))
        per_unit = required(self.catalogue, column, f"The objective {objective!r}", stockable)
        return per_unit * self.catalogue["units_per_sale"].to_numpy(float)

    def _stocked(self, assortment: Names | None) -> np.ndarray:
        return mask(self.products, self.products if assortment is None else assortment)

    def sales(self, assortment: Names | None = None, *, recapture: float = 0.0) -> pd.Series:
        """Each product's sales per basket when these are stocked; by default, all of them."""
        sales = self._system(recapture).sales(self._stocked(assortment))
        return pd.Series(sales, self.products, name="sales")

    def value(
        self, assortment: Names | None = None, *, objective: str = "units", recapture: float = 0.0
    ) -> float:
        """The objective per basket when these products are stocked; by default, all of them."""
        stocked = self._stocked(assortment)
        return float(self._values(objective, stocked) @ self._system(recapture).sales(stocked))

    def _plan(
        self, stocked: np.ndarray, system: Readings, values: np.ndarray, bound: float
    ) -> Plan:
        sales = system.sales(stocked)
        value = float(values @ sales)
        labels = self.catalogue.filter(["name", "category"]).dropna(axis=1, how="all")
        table = labels.assign(sales=sales, value=values * sales)[stocked]
        gap = (bound - value) / max(abs(value), 1e-9)
        optimal = bool(gap < _PROVEN)
        table = table.sort_values("value", ascending=False, kind="stable")
        return Plan(table, value, 0.0 if optimal else float(gap), optimal)

    def best_assortment(
        self,
        size: int | None = 10,
        *,
        objective: str = "units",
        keep: Names | None = None,
        exclude: Names | None = None,
        category_limits: Mapping[str, int] | None = None,
        shelf_space: float | None = None,
        recapture: float = 0.0,
        time_limit: float | None = 60.0,
        gap: float = 0.0,
        form: str = "tight",
    ) -> Plan:
        """The most valuable assortment of at most ``size`` products (``None``: any number).

        Args:
            keep: products that must be stocked.
            exclude: products that must not be.
            category_limits: the most products to stock in each named category.
            shelf_space: the most that the stocked products' ``space`` may add up to.
            time_limit: seconds after which the best plan so far is returned, with its gap.
            gap: stop once no assortment can be better by more than this share.
            form: ``"printed"`` solves the paper's programme, which is slower.
        """
        if not (gap >= 0 and (time_limit is None or time_limit > 0)):
            raise InputError("time_limit must be above 0 seconds, and gap must be 0 or more.")
        if recapture and form == "printed":
            raise InputError("The printed form has no recapture. Use form='tight'.")
        rules = Rules.of(self.catalogue, size, keep, exclude, category_limits, shelf_space)
        system, values = self._system(recapture), self._values(objective, rules.allowed)
        stocked, bound = optimise(system, values, rules, form, time_limit, gap)
        return self._plan(stocked, system, values, bound)

    def best_sellers(
        self,
        size: int | None = 10,
        *,
        objective: str = "units",
        recapture: float = 0.0,
        **rules: Any,
    ) -> Plan:
        """The baseline: the products that earn most today, scored by this model.

        It takes the rules of ``best_assortment``: ``keep``, ``exclude``, ``category_limits`` and
        ``shelf_space``. Nothing is proven about it, so its gap is NaN.
        """
        checked = Rules.of(self.catalogue, size, **rules)
        system, values = self._system(recapture), self._values(objective, checked.allowed)
        return self._plan(checked.fill(values * system[0].observed), system, values, np.nan)

    def _changes(
        self, before: np.ndarray, after: np.ndarray, objective: str, recapture: float
    ) -> dict[str, np.ndarray]:
        """The change in each product's value, by cause, for each column of ``after``."""
        values, system = self._values(objective, before)[:, None], self._system(recapture)
        start = system.sales(before)[:, None]
        change = system.sales(after) - start
        unaided = self._fitted.sales(after) - self._fitted.sales(before)[:, None]
        parts = {"own": ~after * change, "knock_on": after * unaided}
        parts |= {"recaptured": after * (change - unaided), "change": change}
        return {name: values * part + 0.0 for name, part in parts.items()}

    def what_if(
        self,
        drop: Names,
        *,
        assortment: Names | None = None,
        objective: str = "units",
        recapture: float = 0.0,
    ) -> pd.DataFrame:
        """What changes per basket if products leave ``assortment`` (by default, the full range).

        One row for each product that is dropped or affected; ``.sum()`` gives the totals. A loss
        is negative. ``own`` is the dropped products' sales, ``knock_on`` what others lose or
        gain along the edges, ``recaptured`` what recapture adds, and ``change`` their sum.
        """
        before, dropped = self._stocked(assortment), mask(self.products, drop)
        if len(absent := self.products[dropped & ~before]):
            raise InputError(f"{absent[0]!r} is not in the assortment, so it cannot be dropped.")
        parts = self._changes(before, (before & ~dropped)[:, None], objective, recapture)
        table = pd.DataFrame({name: part[:, 0] for name, part in parts.items()}, self.products)
        return table[dropped | table.any(axis=1)].sort_values("change", kind="stable")

    def drop_costs(
        self, assortment: Names | None = None, *, objective: str = "units", recapture: float = 0.0
    ) -> pd.DataFrame:
        """The totals of ``what_if`` for dropping each product alone, the greatest loss first."""
        before = self._stocked(assortment)
        after = before[:, None] & ~np.eye(len(before), dtype=bool)[:, before]
        parts = self._changes(before, after, objective, recapture)
        totals = {name: part.sum(axis=0) for name, part in parts.items()}
        return pd.DataFrame(totals, self.products[before]).sort_values("change", kind="stable")

    def _refitted(self, refits: Refits, draw: int) -> Self:
        catalogue = self.catalogue.assign(observed=refits.observed[draw])
        turned = self.turned
        if turned is not None and refits.turned is not None:
            turned = turned.assign(effect=refits.turned[draw])
        return type(self)(catalogue, self.effects.assign(effect=refits.effects[draw]), None, turned)

    def stability(
        self,
        size: int | None = 10,
        *,
        recaptures: Sequence[float] = (0.0, 0.25, 0.5, 0.75, 1.0),
        **options: Any,
    ) -> pd.DataFrame:
        """Which picks hold when the recapture rate or the sample of customers changes.

        It takes the options of ``best_assortment``. There is one row for each product that is
        ever picked. ``picked`` marks the plan itself. ``across_recapture`` is the share of
        ``recaptures`` at which the product is picked (only with categories), and
        ``across_refits`` the share of bootstrap refits (only after ``fit_demand(draws=...)``).
        ``holds`` marks the picks that stay at every rate and in at least 90% of the refits.
        """
        cases: dict[str, list[tuple[DemandModel, dict[str, Any]]]] = {"picked": [(self, options)]}
        if self.catalogue["category"].notna().any() and len(recaptures):
            cases["across_recapture"] = [(self, options | {"recapture": r}) for r in recaptures]
        if self.refits is not None:
            draws = range(len(self.refits.observed))
            cases["across_refits"] = [(self._refitted(self.refits, k), options) for k in draws]

        def picks(case: tuple[DemandModel, dict[str, Any]]) -> np.ndarray:
            return self.products.isin(case[0].best_assortment(size, **case[1]).products)

        shares = {name: np.mean(parallel_map(picks, runs), axis=0) for name, runs in cases.items()}
        table = pd.DataFrame(shares, self.products)
        table = table[table.any(axis=1)].sort_values(list(table), ascending=False, kind="stable")
        needed = pd.Series({"picked": 1, "across_recapture": 1, "across_refits": 0.9})
        holds = (table >= needed[table.columns]).all(axis=1)
        return table.astype({"picked": bool}).assign(holds=holds)

    def save(self, path: str | Path) -> None:
        """Write the model as versioned JSON. It holds no baskets and no customers."""
        storage.write(Path(path), self.catalogue, self.effects, self.refits, self.turned)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a model that ``save`` wrote, in this release or an earlier one."""
        return cls(*storage.read(Path(path)))
