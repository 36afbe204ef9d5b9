"""The support tensor machine: a linear SVM for each mode of a tensor in turn."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.margin import stm as kernels
from ..._kernels.margin.gram import Compressed
from ..core.arrays import check_array, csr_parts
from ..core.checks import (
    FLOAT64,
    Array,
    as_array,
    check_finite,
    check_integer,
    check_number,
    check_schedule,
    is_sparse,
    readonly,
)
from ..core.layout import aligned_empty
from ..core.threads import serial_blas
from .gram import BLOCK_ELEMENTS
from .smo import CALL_WORK, SMALL_PROBLEM, Budget, Solver, default_steps, new_table
from .svm import Problem, check_signs
from .tensorize import check_shape

CACHE_BYTES = 200 * 2**20
SOLVES_AT_ONCE = 64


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
    signs = check_signs(y, len(rows))
    costs = np.broadcast_to(check_schedule("C", C, len(rows)), len(rows))
    if len(np.unique(signs[costs > 0])) < 2:
        raise ValueError("y must hold both -1 and +1, in rows whose C is above 0")
    problem, budget = Problem(np.arange(len(rows)), signs, costs), Budget(CACHE_BYTES, CACHE_BYTES)
    limits = check_number("tol", tol, 0), check_integer("max_iter", max_iter, 1)
    with serial_blas():
        cells = np.arange(rows.shape[1], dtype=np.int32)
        return Alternation(rows, problem, shape, cells, budget).run(*limits)


def class_means(X: Any, members: list[Array], weights: Array) -> Array:
    """Return the weighted mean of each group of rows, which is 0 for an empty one."""
    with serial_blas():
        return np.array(
            [_weighted_sum(X, rows, weights[rows] / weights[rows].sum()) for rows in members]
        )


def _weighted_sum(X: Any, rows: Array, weights: Array) -> Array:
    """Return ``weights @ X[rows]`` in float64, without a copy of X."""
    if is_sparse(X):
        return weights @ X[rows]
    step = BLOCK_ELEMENTS // X.shape[1] + 1
    blocks = (slice(first, first + step) for first in range(0, len(rows), step))
    return sum((weights[block] @ X[rows[block]] for block in blocks), np.zeros(X.shape[1]))


@functools.lru_cache(maxsize=1)
def _places_and_start(shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Return where each cell has its indices in the factors, laid end to end, and their start."""
    starts = np.cumsum([0, *shape[:-1]])[:, None]
    places = np.indices(shape).reshape(len(shape), -1) + starts
    return places.astype(np.int32), np.repeat(np.power(shape, -0.5), shape)


class _ColumnGram:
    """The linear kernel matrix of the columns of `vectors`."""

    dtype, n_bytes = FLOAT64, 0
    vectors: Array

    def fill(self, rows: Array, out: Array, slots: Array) -> None:
        out[slots] = self.vectors.T[rows] @ self.vectors


class Alternation:
    """The arrays of `_kernels.alternation`, and what it asks of Python.

    The rows are checked and finite, and their features lie in `cells` of `shape`.
    """

    def __init__(
        self, X: Any, problem: Problem, shape: tuple[int, ...], cells: Array, budget: Budget
    ) -> None:
        self._X, self._problem, self._shape, self._cells = X, problem, shape, cells
        self._table = new_table(problem.signs, problem.costs, FLOAT64)
        n_rows, width = len(problem.rows), self._table.shape[1]
        places, start = _places_and_start(shape)
        factors = start.copy()
        self._factors = [
            factors[first:][:size] for first, size in zip(places[:, 0], shape, strict=True)
        ]
        self._vectors = aligned_empty((max(shape), width), FLOAT64)
        self._progress = np.zeros(kernels.BEFORE + 1)
        self._progress[kernels.MAY_RESTART], self._progress[kernels.LOWEST :] = True, np.inf
        gram = aligned_empty((width if n_rows <= SMALL_PROBLEM else 0, width), FLOAT64)
        self._state = (
            (*_dense_and_sparse(X), readonly(problem.rows)),
            readonly(problem.signs),
            (places, cells, factors, np.empty(len(cells), np.intp), np.empty(len(cells))),
            (self._vectors, np.empty(max(shape))),
            (self._table, gram, np.ones(n_rows, bool)),
            self._progress,
        )
        self._budget, self._gram = budget, _ColumnGram()

    @functools.cached_property
    def _solver(self) -> Solver:
        return Solver(self._gram, self._table, self._problem.signs, self._budget)

    @np.errstate(all="ignore")
    def _solve_mode(self) -> None:
        progress, solver, n_rows = self._progress, self._solver, len(self._problem.rows)
        most_steps = kernels.REFINING_STEPS * n_rows
        if progress[kernels.SMO_TOL] == kernels.FIRST_TOL:
            mode = -1 - int(progress[kernels.N_SOLVES]) % len(self._shape)
            self._gram.vectors, most_steps = (
                self._vectors[: self._shape[mode]],
                default_steps(n_rows),
            )
            solver.forget_rows()
        is_solved = solver.run(progress[kernels.SMO_TOL], solver.n_steps + most_steps)
        progress[kernels.STAGE] = kernels.SOLVED if is_solved else kernels.GIVEN_UP

    @np.errstate(all="ignore")
    def _start_from_means(self) -> None:
        """Set the factors to leading singular vectors of the difference of the class means."""
        rows, signs, costs = self._problem
        shares = signs * costs / np.bincount(signs > 0, costs)[(signs > 0).astype(np.intp)]
        rest = np.zeros(math.prod(self._shape))
        rest[self._cells] = _weighted_sum(self._X, rows, shares)
        if not rest.any():
            return
        for mode, size in enumerate(self._shape):
            unfolded = rest.reshape(size, -1) / np.abs(rest).max()
            self._factors[mode][:] = np.linalg.svd(unfolded, full_matrices=False)[0][:, 0]
            rest = self._factors[mode] @ unfolded

    def run(self, tol: float, max_iter: int) -> STMSolution:
        """Sweep over the modes, from the last to the first, until the objective settles."""
        objectives: list[float] = []
        progress, latest, status = self._progress, np.empty(SOLVES_AT_ONCE), kernels.PAUSED
        while status not in (kernels.CONVERGED, kernels.UNCONVERGED):
            self._budget.check()
            status = kernels.advance(*self._state, latest, tol, max_iter, CALL_WORK)
            objectives += latest[: int(progress[kernels.N_SOLVES]) - len(objectives)].tolist()
            if status == kernels.NEEDS_SOLVER:
                self._solve_mode()
            elif status == kernels.NEEDS_RESTART:
                self._start_from_means()
            elif status == kernels.OVERFLOWED:
                raise ValueError("the products of X's values overflow: scale X, or lower C")
        factors = [factor.copy() for factor in self._factors]
        factors[0] *= progress[kernels.LENGTH]
        bias, n_iter = float(progress[kernels.BIAS]), -(-len(objectives) // len(factors))
        return STMSolution(factors, bias, np.array(objectives), n_iter, status == kernels.CONVERGED)


def _dense_and_sparse(X: Any) -> tuple[Array, Compressed]:
    """Return X in its own form and empty in the other, so that one kernel serves both."""
    dense, parts = _empty_forms(X.dtype)
    return (dense, csr_parts(X)) if is_sparse(X) else (X, parts)


@functools.cache
def _empty_forms(dtype: np.dtype) -> tuple[Array, Compressed]:
    indices = readonly(np.empty(0, np.int32))
    return readonly(np.empty((0, 0), dtype)), (readonly(np.empty(0, dtype)), indices, indices)
