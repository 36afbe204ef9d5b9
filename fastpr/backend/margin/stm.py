"""The support tensor machine: a linear SVM for each mode of a tensor in turn."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.margin import smo
from ..._kernels.margin import stm as kernels
from ..core.arrays import check_array
from ..core.blas import serial_blas
from ..core.checks import (
    FLOAT64,
    Array,
    as_array,
    check_finite,
    check_integer,
    check_number,
    is_sparse,
    readonly,
)
from ..core.layout import aligned_empty, ceil_div
from ..core.threads import check_cancelled, map_threads
from .centring import median_centre, shifted
from .decomposition import SMO_CALL_WORK, Budget, Problem, Solver, new_dual
from .design import either_form
from .gram import Gram
from .linear_svm import FREE_HINGE, Limits, LinearSVMSolution, solve_machine
from .multiclass import MIN_POOL_WORK, BinaryProblems
from .smo import MAX_SMALL_PROBLEM, check_problem
from .tensorize import check_shape, weighted_sum

# Up to this many rows SMO goes before the linear solver, and may keep all of the kernel matrix.
MAX_STM_SMO_ROWS = 2500
SMO_BUDGET = Budget(*[16 * MAX_STM_SMO_ROWS**2] * 2)
# One call of the kernel reports the objectives of this many solves, which is usually all.
SOLVES_PER_CALL = 64
# For estimates of work.
TYPICAL_SOLVES = 10


class STMSolution(NamedTuple):
    """What `solve_stm` returns. A tensor scores its contraction with `factors`, plus `bias`.

    Attributes
    ----------
    factors : list of ndarray
        A vector for each mode. All but the first have length 1.
    bias : float
        The constant term of the score.
    objectives : ndarray
        The primal objective after each solve. It never rises.
    n_iter : int
        The number of sweeps over the modes.
    converged : bool
        False if `max_iter` ended the search, or a solve found no optimum.

    Examples
    --------
    >>> from fastpr.backend import solve_stm
    >>> solve_stm([[[-1.0]], [[1.0]]], [-1, 1]).objectives[-1].item()
    0.5
    """

    factors: list[Array]
    bias: float
    objectives: Array
    n_iter: int
    converged: bool


def solve_stm(
    X: ArrayLike, y: ArrayLike, C: ArrayLike = 1.0, *, tol: float = 1e-3, max_iter: int = 100
) -> STMSolution:
    """Train a two-class support tensor machine, by warm-started alternation.

    Minimise ``|W|² / 2 + sum(C * max(0, 1 - y * (<W, X> + bias)))`` over the outer products
    W of one vector for each mode. They start as all ones, and the last is solved first.

    Parameters
    ----------
    X : array_like of shape (n_rows, n1, ..., nk)
        The tensors.
    y : array_like of shape (n_rows,)
        Each one's class, -1 or +1. Both must occur.
    C : float or array_like of shape (n_rows,), default=1.0
        The cost of a margin error, for all rows or for each.
    tol : float, default=1e-3
        Stop after a sweep over the modes that lowers the objective by less than this share.
    max_iter : int, default=100
        The most sweeps.

    Returns
    -------
    STMSolution
        `factors`, `bias`, `objectives`, `n_iter` and `converged`.

    Examples
    --------
    >>> import numpy as np
    >>> from fastpr.backend import solve_stm
    >>> solution = solve_stm([[[1, 1], [0, 0]], [[0, 0], [1, 1]]], [1, -1])
    >>> np.outer(*solution.factors).round(3)
    array([[ 0.5,  0.5],
           [-0.5, -0.5]])
    """
    tensors = as_array("X", X, None)
    if tensors.ndim < 2:
        raise ValueError(f"X must have at least 2 dimensions, but has shape {tensors.shape}")
    rows = check_array("X", tensors.reshape(len(tensors), math.prod(tensors.shape[1:])))
    check_finite("X", rows)
    shape = check_shape(tensors.shape[1:], rows.shape[1])
    problem = check_problem(y, C, len(rows))
    if len(np.unique(problem.y[problem.C > 0])) < 2:
        raise ValueError("y must hold both -1 and +1, in rows whose C is above 0")
    limits = check_number("tol", tol, 0), check_integer("max_iter", max_iter, 1)
    cells = np.arange(rows.shape[1])
    with serial_blas():
        centre = median_centre(rows, problem.C)
        return STMSolver(rows, centre, problem, shape, cells).run(*limits)[0]


def train_stm(
    X: Any,
    problems: BinaryProblems,
    shape: tuple[int, ...],
    cells: Array,
    tol: float,
    max_iter: int,
) -> tuple[list[STMSolution], Array]:
    """Return each problem's machine, and the weights (n_machines, n_features) that they amount to.

    The rows are finite. For machine m, their features lie in cells[m] of a tensor of `shape`.
    Those of cell -1 are left out.
    """
    X = check_array("X", X, sparse=True)
    centre = median_centre(X, problems.C)
    X = shifted(X, centre) if is_sparse(X) else X
    limits = check_number("tol", tol, 0), check_integer("max_iter", max_iter, 1)
    coef, size = np.zeros(cells.shape, order="F"), problems.max_rows

    def train(machine: int) -> STMSolution:
        problem = problems[machine]
        if len(problem.rows) == 0:
            return STMSolution(list(map(np.zeros, shape)), 0.0, np.zeros(1), 0, True)
        solver = STMSolver(X, centre, problem, shape, cells[machine])
        solution, coef[machine] = solver.run(*limits)
        return solution

    work = TYPICAL_SOLVES * len(problems) * size * (X.shape[1] + size)
    map_problems: Any = map if work < MIN_POOL_WORK else map_threads
    with serial_blas():
        return list(map_problems(train, range(len(problems)))), coef


@functools.lru_cache(maxsize=1)
def _places_and_start(shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Return where each cell has its indices in the factors, laid end to end, and their start."""
    starts = np.cumsum([0, *shape[:-1]])[:, None]
    places = np.indices(shape).reshape(len(shape), -1) + starts
    return places.astype(np.int32), np.repeat(np.power(shape, -0.5), shape)


class ColumnProducts:
    """The linear kernel matrix of all columns of Z, which may be replaced between solves."""

    dtype: np.dtype = FLOAT64
    Z: Array

    def submatrix(self, subset: Array, cache_bytes: float) -> Gram:
        """Return all of it."""

        def fill(rows: Array, slots: Array, out: Array) -> None:
            out[slots] = self.Z.T[rows] @ self.Z

        return Gram(fill)


class STMSolver:
    """The state of the alternating solves, and what their kernel asks of Python.

    The rows are checked and finite, and their features lie in `cells` of `shape`.
    Sparse ones have had the `centre` taken off.
    """

    def __init__(
        self,
        X: Any,
        centre: Array,
        problem: Problem,
        shape: tuple[int, ...],
        cells: Array,
    ) -> None:
        self._X, self._problem, self._shape = X, problem, shape
        dual, (places, start) = new_dual(problem, FLOAT64), _places_and_start(shape)
        n_rows, width, longest = len(problem.rows), len(dual.beta), max(shape)
        rows, cells = readonly(problem.rows), readonly(cells, np.int32)
        self._tensors = kernels.Tensors(either_form(X, centre), rows, cells, places)
        self._joined_factors = start.copy()
        self._factors = [
            self._joined_factors[first:][:size]
            for first, size in zip(places[:, 0], shape, strict=True)
        ]
        Z = aligned_empty((longest, width), FLOAT64)
        self._workspace = kernels.Workspace(
            Z,
            np.empty(longest),
            np.empty(longest),
            np.empty(len(cells), np.intp),
            np.empty(len(cells)),
        )
        K = aligned_empty((width if n_rows <= MAX_SMALL_PROBLEM else 0, width), FLOAT64)
        self._subproblem = smo.Subproblem(dual, np.zeros(width), K, np.ones(n_rows, bool))
        self._progress = np.zeros(1, kernels.STM_PROGRESS)[0]
        self._progress["objective"] = self._progress["previous"] = np.inf

    @functools.cached_property
    def _smo(self) -> tuple[ColumnProducts, Solver]:
        matrix, problem = (
            ColumnProducts(),
            self._problem._replace(rows=np.arange(len(self._problem.y))),
        )
        return matrix, Solver(matrix, problem, SMO_BUDGET, self._subproblem.dual)

    @np.errstate(all="ignore")
    def _solve_mode(self) -> None:
        """Solve for the factor whose turn it is, and leave the result for the kernel."""
        progress, n_rows = self._progress, len(self._problem.y)
        factor = self._factors[-1 - progress["n_solves"] % len(self._shape)]
        if n_rows <= MAX_STM_SMO_ROWS and not progress["is_hard"]:
            matrix, solver = self._smo
            if progress["smo_tol"] == kernels.MAX_SMO_TOL:
                matrix.Z = self._workspace.Z[: len(factor)]
                solver.forget_rows()
            if solver.run(progress["smo_tol"], kernels.MAX_SMO_STEPS * n_rows, shrinking=False):
                beta = self._subproblem.dual.beta[:n_rows]
                self._workspace.solution[: len(factor)] = matrix.Z[:, :n_rows] @ beta
                progress["stage"] = kernels.SOLVE_DONE
                return
            progress["is_hard"] = 1
        self._solve_linear(factor)

    def _solve_linear(self, factor: Array) -> None:
        """Run the linear solver from the best model so far."""
        progress, dual, (_, y, C) = self._progress, self._subproblem.dual, self._problem
        Z, size = readonly(self._workspace.Z[: len(factor), : len(y)].T), len(factor)
        coef, start = progress["norm"] * factor, None
        if progress["n_solves"]:
            bias = progress["bias"] + coef @ self._workspace.means[:size]
            start = LinearSVMSolution(coef, bias, np.abs(dual.beta[: len(y)]), 0, False)
        problem, limits = Problem(np.arange(len(y)), y, C), Limits(progress["smo_tol"] / 2)
        solution = solve_machine(Z, np.zeros(size), problem, FREE_HINGE, limits, start)
        dual.beta[: len(y)], dual.gradient[: len(y)] = solution.alpha * y, y - Z @ solution.coef
        self._workspace.solution[:size] = solution.coef
        progress["stage"] = kernels.SOLVE_DONE if solution.converged else kernels.SOLVE_FAILED

    @np.errstate(all="ignore")
    def _start_from_means(self) -> None:
        """Set the factors to leading singular vectors of the difference of the class means."""
        rows, y, C = self._problem
        shares = y * C / np.bincount(y > 0, C)[(y > 0).astype(np.intp)]
        rest = np.zeros(math.prod(self._shape) + 1)  # the last is cell -1
        rest[self._tensors.cells] = weighted_sum(self._X, rows, shares, self._tensors.X.centre)
        rest = rest[:-1]
        if not rest.any():
            return
        for mode, size in enumerate(self._shape):
            unfolded = rest.reshape(size, -1) / np.abs(rest).max()
            self._factors[mode][:] = np.linalg.svd(unfolded, full_matrices=False)[0][:, 0]
            rest = self._factors[mode] @ unfolded

    def run(self, tol: float, max_iter: int) -> tuple[STMSolution, Array]:
        """Sweep over the modes, from the last to the first, until the objective settles.

        Also return the weight of each feature.
        """
        objectives: list[float] = []
        progress, latest, status = self._progress, np.empty(SOLVES_PER_CALL), kernels.STM_PAUSED
        y = readonly(self._problem.y)
        state = (self._joined_factors, self._workspace, self._subproblem, progress, latest)
        while status not in (kernels.STM_CONVERGED, kernels.STM_STOPPED):
            check_cancelled()
            status = kernels.advance(self._tensors, y, *state, tol, max_iter, SMO_CALL_WORK)
            objectives += latest[: progress["n_solves"] - len(objectives)].tolist()
            if status == kernels.NEEDS_SOLVER:
                self._solve_mode()
            elif status == kernels.NEEDS_RESTART:
                self._start_from_means()
            elif status == kernels.STM_OVERFLOWED:
                raise ValueError("the products of X's values overflow: scale X, or lower C")
        factors = [factor.copy() for factor in self._factors]
        factors[0] *= progress["norm"]
        n_iter, converged = ceil_div(len(objectives), len(factors)), status == kernels.STM_CONVERGED
        cells = self._tensors.cells
        coef = functools.reduce(np.multiply.outer, factors).take(cells) * (cells >= 0)
        bias = float(progress["bias"] - coef @ self._tensors.X.centre)
        return STMSolution(factors, bias, np.array(objectives), n_iter, converged), coef
