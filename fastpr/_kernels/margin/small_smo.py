"""Problems so small that one working set holds all their rows.

Their time would go to calls from Python, so each kernel here does a whole job.
"""

from .. import simd
from ..compiler.jit import Array, inline, jit
from .smo import BETA, DIAGONAL, GRADIENT, LOWER, UPPER, Cache, Subproblem, optimise, summary

# Rows of the report on each problem.
BIAS, OBJECTIVE, STEPS, IS_SOLVED = range(4)


@inline
def settle(
    subproblem: Subproblem, cache: Cache, members: Array, tol: float, most_steps: int
) -> tuple[int, bool]:
    """Run SMO, and return its steps and whether they reached the optimum."""
    n_steps = 0
    while n_steps < most_steps:
        taken = optimise(subproblem, cache, members, tol, most_steps - n_steps)
        if taken == 0:
            return n_steps, True
        n_steps += taken
    return n_steps, False


@jit
def solve_many(
    cache: Cache,
    problems: tuple[Array, Array, Array],
    starts: Array,
    subproblem: Subproblem,
    tol: float,
    most_steps: int,
    beta: Array,
    reports: Array,
) -> bool:
    """Solve problems whose rows, signs and costs lie end to end, on a whole kernel matrix.

    Return False as soon as one needs more steps.
    """
    rows, signs, costs = problems
    table, _, is_filled = subproblem
    for problem in range(len(starts) - 1):
        first, stop = starts[problem], starts[problem + 1]
        for i in range(stop - first + simd.lanes(simd.zeros(table, 1))):
            table[BETA, i] = table[LOWER, i] = table[UPPER, i] = 0.0
        for i in range(stop - first):
            row, sign = rows[first + i], signs[first + i]
            table[GRADIENT, i], table[DIAGONAL, i], is_filled[i] = sign, cache[0][row, row], False
            table[UPPER if sign > 0 else LOWER, i] = sign * costs[first + i]
        n_steps, is_solved = settle(subproblem, cache, rows[first:stop], tol, most_steps)
        if not is_solved:
            return False
        objective, _primal, bias = summary(table, signs[first:stop])
        reports[problem, BIAS], reports[problem, OBJECTIVE] = bias, objective
        reports[problem, STEPS], reports[problem, IS_SOLVED] = n_steps, 1.0
        for i in range(stop - first):
            beta[first + i] = table[BETA, i]
    return True
