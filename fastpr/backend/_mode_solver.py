"""The linear SVMs of a support tensor machine, each started from the last one's multipliers."""

import math

import numpy as np

from .._kernels import tensor as kernels
from ._checks import FLOAT64, Array, frozen
from ._layout import aligned_empty
from ._solver import SMALL_PROBLEM, Budget, Solver, default_steps, new_table, row_width
from ._svm import Problem

# Stands in for a cache where every row is at hand.
NO_SLOTS = np.empty(0, np.intp)


class _ColumnGram:
    """The linear kernel matrix of the columns of `vectors`."""

    dtype, n_bytes = FLOAT64, 0
    vectors: Array

    def fill(self, rows: Array, out: Array, slots: Array) -> None:
        out[slots] = self.vectors.T[rows] @ self.vectors


class ModeSolver:
    """Solves one problem again and again, on new vectors for its rows.

    A small problem takes one call of a kernel, unless it proves hard. The general
    solver, which can be interrupted, then takes over.
    """

    def __init__(self, problem: Problem, budget: Budget) -> None:
        self._problem, self._budget, self._signs = problem, budget, frozen(problem.signs)
        self._gram = _ColumnGram()
        self._general: Solver | None = None
        n_rows = len(problem.rows)
        width = row_width(n_rows, FLOAT64)
        self._table = new_table(problem.signs, problem.costs, width)
        self._is_small = n_rows <= SMALL_PROBLEM
        if self._is_small:
            gram = aligned_empty((width, width), FLOAT64)
            subproblem = (self._table, gram, np.ones(n_rows, bool))
            self._state = (subproblem, (gram, NO_SLOTS, NO_SLOTS, NO_SLOTS), frozen(problem.rows))

    def solve(self, Z: Array, tol: float) -> tuple[Array, float, float, bool]:
        """Return the weights, bias and objective for Z's columns, and whether they are optimal.

        Z is left centred. The objective is within the share `tol` of its optimum.
        """
        self._budget.check()
        means, factor = np.empty(len(Z)), np.empty(len(Z))
        if not self._is_small:
            return self._solve_generally(Z, tol)
        objective, bias, is_solved = kernels.solve_small(
            Z, self._signs, *self._state, tol, means, factor
        )
        if is_solved and math.isfinite(objective + bias):
            return factor, bias, objective, True
        self._is_small = False
        factor, bias, objective, is_solved = self._solve_generally(Z, tol)
        return factor, bias - float(factor @ means), objective, is_solved

    def _solve_generally(self, Z: Array, tol: float) -> tuple[Array, float, float, bool]:
        n_rows, means, smo_tol = len(self._signs), np.empty(len(Z)), kernels.FIRST_TOL
        if self._general is None:
            self._general = Solver(self._gram, self._signs, self._problem.costs, self._budget)
        solver, self._gram.vectors = self._general, Z
        kernels.centre_and_restart(Z, self._signs, solver.table, means)
        solver.forget_rows()
        is_solved = can_refine = solver.run(smo_tol, solver.n_steps + default_steps(n_rows))
        dual, primal, bias = solver.summary()
        while can_refine and primal - dual > tol * primal and smo_tol > kernels.LAST_TOL:
            smo_tol /= 10
            can_refine = solver.run(smo_tol, solver.n_steps + kernels.REFINING_STEPS * n_rows)
            dual, primal, bias = solver.summary()
        factor = Z[:, :n_rows] @ solver.beta
        return factor, bias - float(factor @ means), primal, is_solved
