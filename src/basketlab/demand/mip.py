"""The assortment problem as a mixed-integer programme: as published, and in a tight form."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pulp

from basketlab.demand.rules import Rules
from basketlab.demand.system import Readings, System
from basketlab.errors import unknown
from basketlab.solver import TimeLimitError, solve

Variables = list[pulp.LpVariable]
Gains = dict[int, pulp.LpAffineExpression]
FORMS = ("tight", "printed")
_TANGENTS = 24
# Up to this many undecided products, plain branching beats the solver's heuristics.
_SMALL = 250


def _dot(weights: np.ndarray, variables: Variables) -> pulp.LpAffineExpression:
    return pulp.LpAffineExpression([(variables[i], weights[i]) for i in np.flatnonzero(weights)])


def _parents(system: System, product: int) -> Iterator[tuple[int, float]]:
    row = slice(*system.effects.indptr[product : product + 2])
    return zip(system.effects.indices[row].tolist(), system.effects.data[row].tolist(), strict=True)


def _printed(
    problem: pulp.LpProblem, system: System, rules: Rules, y: Variables, tag: str, alone: bool
) -> Variables:
    """Constraints (10b) to (10f) of Gaur, Kaynar and Zhu, and the d >= 0 that they leave out."""
    big = 100 * np.abs(system.bounds(rules.keep, rules.allowed)).max()
    d = [problem.add_variable(f"d{j}{tag}", 0) for j in range(len(y))]
    for j, base in enumerate(system.base):
        z = problem.add_variable(f"z{j}{tag}", cat="Binary")
        rate = base * y[j] + pulp.lpSum(effect * d[i] for i, effect in _parents(system, j))
        problem += d[j] <= rate + big * (1 - z), f"demand_{j}{tag}"
        problem += rate <= big * z, f"positive_{j}{tag}"
        problem += rate >= -big * (1 - z), f"negative_{j}{tag}"
        problem += y[j] <= z if alone else d[j] <= big * z, f"worth_stocking_{j}{tag}"
        problem += d[j] <= big * y[j], f"stocked_{j}{tag}"
    return d


def _times(
    problem: pulp.LpProblem, name: str, amount: pulp.LpVariable, switch: pulp.LpVariable
) -> pulp.LpVariable:
    """A variable equal to an amount, between 0 and its upper bound, times a binary switch."""
    product = problem.add_variable(name, 0, amount.upBound)
    problem += product <= amount.upBound * switch
    problem += product <= amount
    problem += product >= amount - amount.upBound * (1 - switch)
    return product


def _recaptured(problem: pulp.LpProblem, system: System, rules: Rules, y: Variables) -> Gains:
    """The sales that each stocked product gains from the gaps in its category."""
    gains: Gains = {}
    for category, row in enumerate(system.members.toarray()):
        if not (total := system.spill @ row):
            continue
        members = np.flatnonzero(row * rules.allowed).tolist()
        shares = row * rules.allowed * system.spill / total
        missing = problem.add_variable(f"u{category}", 0, 1)
        problem += missing == 1 - _dot(shares, y), f"missing_{category}"
        met = {j: _times(problem, f"r{j}", missing, y[j]) for j in members}
        gains |= {j: system.recapture * total * system.observed[j] * met[j] for j in members}
        # This sum is missing * (1 - missing), so it lies under that parabola's tangents.
        overlap = pulp.lpSum(shares[j] * met[j] for j in members)
        for point in np.linspace(0, 1, _TANGENTS):
            problem += overlap <= (1 - 2 * point) * missing + point**2
    return gains


def _tight(
    problem: pulp.LpProblem,
    system: System,
    rules: Rules,
    y: Variables,
    tag: str,
    alone: bool,
    gains: Gains,
) -> Variables:
    """d_j = a_j y_j + sum of β_ij w_ij, where w_ij = d_i y_j. Each d has its own bound, not M."""
    low, high = system.bounds(rules.keep, rules.allowed)
    most = rules.allowed * np.maximum(high, 0)
    d = [problem.add_variable(f"d{j}{tag}", 0, most[j]) for j in range(len(y))]

    def sold_beside(i: int, j: int, raises: bool) -> pulp.LpAffineExpression:
        if rules.keep[j]:
            return d[i]
        if rules.keep[i] and low[i] == high[i]:
            return most[i] * y[j]
        w = _times(problem, f"w{i}_{j}{tag}", d[i], y[j])
        if low[i] > 0:
            # A stocked parent sells at least low[i]. Saying so cuts off fractional solutions.
            problem.addConstraint(
                w <= d[i] - low[i] * (y[i] - y[j]) if raises else w >= low[i] * (y[i] + y[j] - 1)
            )
        return w

    for j in np.flatnonzero(rules.allowed).tolist():
        rate = y[j] * system.base[j] + gains.get(j, 0)
        for i, effect in _parents(system, j):
            if most[i] > 0:
                rate += sold_beside(i, j, effect > 0) * effect
        # A product whose equation is negative sells nothing. That is the same as not stocking
        # it, unless it must be kept, its absence would send shoppers to its neighbours, or it
        # sells in another reading.
        if low[j] < 0 and (rules.keep[j] or j in gains or not alone):
            idle = problem.add_variable(f"z{j}{tag}", cat="Binary")
            problem += d[j] >= rate, f"floor_{j}{tag}"
            problem += d[j] <= rate - low[j] * idle, f"demand_{j}{tag}"
            problem += d[j] <= most[j] * (y[j] - idle), f"idle_{j}{tag}"
        else:
            problem += d[j] == rate, f"demand_{j}{tag}"
    return d


def _narrowed(readings: Readings, values: np.ndarray, rules: Rules) -> Rules:
    """The rules, with every product kept or excluded whose fate can be proved in advance.

    A product is out if the shelf can be filled with others whose least gain exceeds its most,
    since a swap would then pay. The like holds for in. Each verdict tightens the other bounds.
    """
    # Under a limit other than the size, a swap may not fit.
    while len(rules.room) == 1:
        free, places = rules.allowed & ~rules.keep, int(rules.room[0]) - rules.keep.sum()
        if not places:
            return replace(rules, allowed=rules.keep)
        gains = readings.gains(values, rules.keep, rules.allowed)
        # An empty place is a rival too, with no gain.
        rivals = -np.sort(-np.pad(np.maximum(gains[:, free], 0), [(0, 0), (0, places + 1)]))
        inside, outside = (
            free & (gains[0] > rivals[1, places]),
            free & (gains[1] < rivals[0, places - 1]),
        )
        if not (inside | outside).any():
            break
        rules = replace(rules, keep=rules.keep | inside, allowed=rules.allowed & ~outside)
    return rules


def _demands(
    problem: pulp.LpProblem, readings: Readings, rules: Rules, y: Variables, form: str
) -> Iterator[Variables]:
    """Each reading's sales. They share the assortment, and so what is recaptured."""
    gains = _recaptured(problem, readings[0], rules, y) if readings[0].recapture else {}
    equations = _printed if form == "printed" else partial(_tight, gains=gains)
    for tag, system in zip(("", "_turned"), readings, strict=False):
        yield equations(problem, system, rules, y, tag, len(readings) == 1)


def optimise(
    readings: Readings,
    values: np.ndarray,
    rules: Rules,
    form: str,
    time_limit: float | None,
    gap: float,
) -> tuple[np.ndarray, float]:
    """The best assortment found, and a bound on the value of any that meets the rules."""
    if form not in FORMS:
        raise unknown("form", form, FORMS)
    if form == "tight":
        rules = _narrowed(readings, values, rules)
    if not (undecided := int((rules.allowed & ~rules.keep).sum())):
        return rules.keep, values @ readings.sales(rules.keep)
    ceilings = np.sort(readings.most(rules.keep, rules.allowed) * np.maximum(values, 0))
    bound = ceilings[::-1][: int(rules.room[0])].sum()
    observed = readings[0].observed
    fallback = rules.fill(values * observed)

    # The solver's tolerances are absolute, so sales and values are brought near 1.
    unit, worth = observed.mean() or 1, np.abs(values).mean() or 1
    problem = pulp.LpProblem("assortment", pulp.LpMaximize)
    ranges = enumerate(zip(rules.keep.tolist(), rules.allowed.tolist(), strict=True))
    y = [problem.add_variable(f"y{j}", int(a), int(b), "Integer") for j, (a, b) in ranges]
    demands = _demands(problem, readings.changed(observed=observed / unit), rules, y, form)
    weights = rules.allowed * values / worth / len(readings)
    problem.setObjective(pulp.lpSum(_dot(weights, d) for d in demands))
    for limit, (usage, room) in enumerate(zip(rules.usage, rules.room, strict=True)):
        problem += _dot(rules.allowed * usage, y) <= room, f"limit_{limit}"
    try:
        solution = solve(problem, time_limit=time_limit, gap=gap, heuristics=undecided > _SMALL)
    except TimeLimitError:
        return fallback, bound
    found = np.array([(variable.value() or 0) > 0.5 for variable in y])
    selling = found & (rules.keep | (readings.sales(found) > 0))
    best = max(selling, found, fallback, key=lambda stocked: values @ readings.sales(stocked))
    return best, min(bound, solution.bound * unit * worth)
