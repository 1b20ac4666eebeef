import numpy as np
import pulp
import pytest

from basketlab.solver import InfeasibleError, TimeLimitError, solve


def market_split(sense):
    """Feasible at once, and out of reach of a proof."""
    weights = np.random.default_rng(0).integers(100, size=(6, 50))
    problem = pulp.LpProblem("split", sense)
    x = [problem.add_variable(f"x{j}", cat="Binary") for j in range(50)]
    for row in weights.tolist():
        problem += pulp.lpDot(row, x) <= sum(row) // 2
    problem.setObjective(-sense * pulp.lpDot(weights.sum(axis=0).tolist(), x))
    return problem


@pytest.mark.parametrize("sense", [pulp.LpMaximize, pulp.LpMinimize])
def test_a_time_limit_is_never_called_optimal(sense):
    solution = solve(market_split(sense), time_limit=0.5)
    assert not solution.optimal and solution.gap > 0
    assert sense * (solution.value - solution.bound) > 0


def test_no_solution_in_time_is_an_error():
    with pytest.raises(TimeLimitError):
        solve(market_split(pulp.LpMaximize), time_limit=1e-9)


@pytest.mark.parametrize(("kind", "best"), [("Continuous", 2.5), ("Integer", 2)])
def test_optimal_and_infeasible(kind, best):
    problem = pulp.LpProblem("small", pulp.LpMaximize)
    x = problem.add_variable("x", 0, cat=kind)
    problem.setObjective(x + 0)
    problem += 2 * x <= 5
    solution = solve(problem)
    assert (solution.value, solution.bound, solution.optimal) == (best, best, True)
    problem += x >= 3
    with pytest.raises(InfeasibleError):
        solve(problem)
