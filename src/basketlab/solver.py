"""The one place where a PuLP problem is solved and its status is read."""

from dataclasses import dataclass

import highspy
import pulp

from basketlab.errors import InputError


class InfeasibleError(InputError):
    """No solution meets every constraint."""


@dataclass(frozen=True)
class Solution:
    """The objective, its relative distance from the solver's bound, and whether it is proven."""

    value: float
    gap: float
    optimal: bool


def solve(
    problem: pulp.LpProblem, *, time_limit: float | None = None, gap: float = 0.0
) -> Solution:
    """Solve with HiGHS, to within a relative ``gap``. The variables then hold their values."""
    problem.solve(pulp.HiGHS(msg=False, timeLimit=time_limit, gapRel=gap, gapAbs=0, threads=1))
    highs = problem.solverModel
    status, info = highs.getModelStatus(), highs.getInfo()
    if status == highspy.HighsModelStatus.kInfeasible:
        raise InfeasibleError("No solution meets every constraint. Relax one of them.")
    finished = status == highspy.HighsModelStatus.kOptimal
    has_incumbent = problem.isMIP() and info.primal_solution_status == 2
    if not finished and not has_incumbent:
        reason = highs.modelStatusToString(status).lower()
        raise InputError(f"The solver stopped without a solution: {reason}.")
    reached = float(info.mip_gap) if problem.isMIP() else 0.0
    return Solution(pulp.value(problem.objective) or 0.0, reached, finished and reached < 1e-6)
