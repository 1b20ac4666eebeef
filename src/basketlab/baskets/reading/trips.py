"""What is known of each basket: its customer, channel, store, month and covariates."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from basketlab.baskets.reading.lines import Lines, merge_case, refine
from basketlab.cells import MISSING, Column
from basketlab.errors import InputError
from basketlab.files import Table

_NOBODY = (*MISSING, "guest", "anonymous", "unknown", "walk-in")
_RESTARTS = "If receipt numbers restart, add the store or day with --basket"


def _per_basket(basket: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each basket's highest code, and whether its lines disagree. The last entry is a spare."""
    highest = np.full(basket.max(initial=0) + 2, -1, np.int32)
    np.maximum.at(highest, basket, codes)
    mixed = np.zeros(len(highest), bool)
    mixed[basket[(highest[basket] != codes) & (codes >= 0)]] = True
    mixed[-1] = False
    return highest, mixed


def _by_line(lines: Lines, column: Column) -> Column:
    return column if lines.row is None else column.take(lines.row)


def _labels(column: Column, codes: np.ndarray) -> pd.Categorical:
    return pd.Categorical.from_codes(codes[:-1], pd.Index(column.values))


def _customers(lines: Lines, column: Column) -> pd.Categorical:
    """Each basket's customer, once any basket with two of them is split."""
    counts = column.counts()
    # Web shops and tills book every guest to one number.
    guests = column.values.str.fullmatch("0+|-1|9{4,}") & (counts * len(counts) > 5 * counts.sum())
    column = column.renamed(column.values.mask(guests | column.values.str.lower().isin(_NOBODY)))
    codes, mixed = _per_basket(lines.basket, column.codes)
    if mixed.any():
        lines.basket = refine(lines.basket, np.where(mixed[lines.basket], column.codes, 0))
        codes = _per_basket(lines.basket, column.codes)[0]
    detail = f"Split by customer. {_RESTARTS}"
    lines.findings.append(("Baskets with two customers", int(mixed.sum()), detail))
    return _labels(column, codes)


def _months(days: pd.Series) -> pd.Series | None:
    """Each day's month, unless these are no dates, or day and month could be swapped."""
    if days.str.fullmatch(r"[345]\d{4}(\.\d+)?").all():  # a spreadsheet's count of days
        return pd.to_datetime(days.astype(float), unit="D", origin="1899-12-30").dt.strftime(
            "%Y-%m"
        )
    parts = days.str.extract(r"^(\d\d?)[/.-](\d\d?)[/.-]\d+$").astype(float)
    day_first, month_first = (parts > 12).any()
    if parts.notna().any(axis=None) and day_first == month_first:
        return None
    dated = days.where(days.str.len() > 5)
    dates = pd.to_datetime(dated, format="mixed", dayfirst=bool(day_first), errors="coerce")
    return dates.dt.strftime("%Y-%m") if dates.notna().mean() > 0.9 else None


def read_trips(
    table: Table,
    lines: Lines,
    roles: Mapping[str, str],
    covariates: Sequence[str],
    key_is_chosen: bool,
) -> pd.DataFrame:
    """One row for each basket number of the lines."""
    trips: dict[str, pd.Categorical | np.ndarray] = {}
    if "customer" in roles:
        trips["customer"] = _customers(lines, _by_line(lines, table.ids(roles["customer"])))
    headings = {role: roles[role] for role in ("channel", "store", "till", "date") if role in roles}
    for name in covariates:
        if name in ("customer", "channel") and roles.get(name) != name:
            raise InputError(f"A covariate cannot be called {name!r}. Rename the column.")
    headings |= {name: name for name in covariates if name != "customer"}
    varying = []
    for name, heading in headings.items():
        column = _by_line(lines, merge_case(table.days(heading)))
        codes, mixed = _per_basket(lines.basket, column.codes)
        finding = f"Baskets with two values of {heading}"
        lines.findings.append((finding, int(mixed.sum()), f"The last is used. {_RESTARTS}"))
        if name in ("store", "till", "date") and mixed.mean() > 0.01:
            varying.append(heading)
        if name in covariates or name in ("channel", "store"):
            trips[name] = _labels(column, codes)
        if name in covariates and name != "channel":
            with suppress(InputError):  # labels stay labels
                trips[name] = np.append(table.numbers(column), np.nan)[codes[:-1]]
        if name == "date" and len(column.values):
            if (months := _months(column.values)) is None:
                detail = f"The month of {heading!r} is unclear. Write it like 2024-03-31"
                lines.findings.append(("Dates not understood", len(column.values), detail))
            else:
                column = replace(column, codes=codes).renamed(months)
                trips["month"] = _labels(column, column.codes)
    # Receipt numbers that recur in other stores or on other days would merge strangers' baskets.
    if varying and not key_is_chosen:
        flags = " ".join(f"--basket {heading!r}" for heading in [*varying, roles["basket"]])
        raise InputError(
            f"{table.name}: values of {roles['basket']!r} recur with another "
            f"{' or '.join(map(repr, varying))}. If the numbers restart, add {flags}. "
            f"If not, add --basket {roles['basket']!r}."
        )
    return pd.DataFrame(trips, index=pd.RangeIndex(lines.basket.max(initial=0) + 1))
