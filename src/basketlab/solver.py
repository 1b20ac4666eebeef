"""The one place where a PuLP problem is solved and its status is read."""

from dataclasses import dataclass

import highspy
import pulp

from basketlab.errors import InputError

_HEURISTICS = (
    "mip_allow_restart",
    "mip_heuristic_run_feasibility_jump",
    "mip_heuristic_run_rens",
    "mip_heuristic_run_rins",
    "mip_heuristic_run_root_reduced_cost",
)


class InfeasibleError(InputError):
    """No solution meets every constraint."""


class TimeLimitError(InputError):
    """Time ran out before any solution was found."""


@dataclass(frozen=True)
class Solution:
    """The objective, its relative gap, whether it is proven best, and the solver's bound."""

    value: float
    gap: float
    optimal: bool
    bound: float


def solve(
    problem: pulp.LpProblem,
    *,
    time_limit: float | None = None,
    gap: float = 0.0,
    heuristics: bool = True,
) -> Solution:
    """Solve with HiGHS, to within a relative ``gap``. The variables then hold their values.

    Without ``heuristics`` HiGHS branches at once, which is faster on a small problem.
    """
    options = dict.fromkeys(_HEURISTICS, heuristics)
    problem.solve(
        pulp.HiGHS(msg=False, timeLimit=time_limit, gapRel=gap, gapAbs=0, threads=1, **options)
    )
    highs = problem.solverModel
    status, info = highs.getModelStatus(), highs.getInfo()
    if status == highspy.HighsModelStatus.kInfeasible:
        raise InfeasibleError("No solution meets every constraint. Relax one of them.")
    finished = status == highspy.HighsModelStatus.kOptimal
    has_incumbent = problem.isMIP() and info.primal_solution_status == 2
    if status == highspy.HighsModelStatus.kTimeLimit and not has_incumbent:
        raise TimeLimitError("The solver found no solution within the time limit. Raise it.")
    if not finished and not has_incumbent:
        reason = highs.modelStatusToString(status).lower()
        raise InputError(f"The solver stopped without a solution: {reason}.")
    value = pulp.value(problem.objective) or 0.0
    if not problem.isMIP():
        return Solution(value, 0.0, True, value)
    slack = abs(info.mip_dual_bound - info.objective_function_value)
    bound = value + slack if problem.sense == pulp.LpMaximize else value - slack
    return Solution(value, float(info.mip_gap), finished and info.mip_gap < 1e-6, bound)
