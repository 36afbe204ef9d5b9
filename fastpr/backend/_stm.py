"""The support tensor machine: a linear SVM for each mode of a tensor in turn."""

import functools
import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import tensor as kernels
from ._checks import (
    FLOAT64,
    Array,
    as_array,
    check_finite,
    check_integer,
    check_number,
    check_rows,
    check_schedule,
    frozen,
    is_sparse,
)
from ._folding import check_shape
from ._gram import BLOCK_ELEMENTS
from ._layout import aligned_empty
from ._mode_solver import ModeSolver
from ._solver import Budget, row_width
from ._sparse import csr_parts
from ._svm import Problem, check_signs
from ._threads import serial_blas

CACHE_BYTES = 200 * 2**20
# A factor has vanished if it moves no score by this much. The margin is 1.
VANISHED = 0.01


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
    rows = check_rows("X", tensors.reshape(len(tensors), math.prod(tensors.shape[1:])))
    check_finite("X", rows)
    shape = check_shape(tensors.shape[1:], rows.shape[1])
    signs = check_signs(y, len(rows))
    costs = np.broadcast_to(check_schedule("C", C, len(rows)), len(rows))
    if len(np.unique(signs[costs > 0])) < 2:
        raise ValueError("y must hold both -1 and +1, in rows whose C is above 0")
    problem, budget = Problem(np.arange(len(rows)), signs, costs), Budget(CACHE_BYTES, CACHE_BYTES)
    limits = check_number("tol", tol, 0), check_integer("max_iter", max_iter, 1)
    with serial_blas():
        return Alternation(rows, problem, shape, np.arange(rows.shape[1]), budget).run(*limits)


def weighted_sums(X: Any, rows: Array, weights: Array) -> Array:
    """Return ``weights @ X[rows]`` in float64, without a copy of X."""
    if is_sparse(X):
        return weights @ X[rows]
    step = BLOCK_ELEMENTS // X.shape[1] + 1
    blocks = (slice(first, first + step) for first in range(0, len(rows), step))
    return sum((weights[block] @ X[rows[block]] for block in blocks), np.zeros(X.shape[1]))


@functools.lru_cache(maxsize=1)
def _places_of_cells(shape: tuple[int, ...]) -> Array:
    """Return where each cell has its indices in the factors, when these are laid end to end."""
    starts = np.cumsum([0, *shape[:-1]])[:, None]
    return (np.indices(shape).reshape(len(shape), -1) + starts).astype(np.int32)


class Alternation:
    """One two-class problem on checked, finite rows, whose features lie in `cells` of `shape`.

    The factors that are held fixed have length 1. The box is then the same in every
    solve, so that each starts from the last one's multipliers as they are.
    """

    def __init__(
        self, X: Any, problem: Problem, shape: tuple[int, ...], cells: Array, budget: Budget
    ) -> None:
        self._X, self._problem, self._shape, self._cells = X, problem, shape, cells
        self._starts = [0, *itertools.accumulate(shape)]
        self._places = _places_of_cells(shape).take(cells, axis=1)
        self._factors = np.repeat(np.power(shape, -0.5), shape)
        self._contract = kernels.contract_sparse if is_sparse(X) else kernels.contract_dense
        self._source: Any = csr_parts(X) if is_sparse(X) else X
        self._rows, self._weights = frozen(problem.rows), np.empty(len(cells))
        self._room = aligned_empty((max(shape), row_width(len(problem.rows), FLOAT64)), FLOAT64)
        self._solver = ModeSolver(problem, budget)
        self._is_solved = True

    def _factor(self, mode: int) -> Array:
        return self._factors[self._starts[mode] : self._starts[mode + 1]]

    def _solve_mode(self, mode: int, tol: float) -> tuple[Array, float, float]:
        """Return the best factor for a mode, its bias, and the objective."""
        Z = self._room[: self._shape[mode]]
        folding = (self._places, self._factors, mode, self._starts[mode], self._weights)
        self._contract(self._source, self._rows, *folding, Z)
        factor, bias, objective, self._is_solved = self._solver.solve(Z, tol)
        return factor, bias, objective

    def _has_vanished(self, factor: Array) -> bool:
        return np.abs(factor @ self._room[: len(factor), : len(self._rows)]).max() < VANISHED

    def _start_from_means(self) -> None:
        """Set the factors to leading singular vectors of the difference of the class means."""
        rows, signs, costs = self._problem
        shares = signs * costs / np.bincount(signs > 0, costs)[(signs > 0).astype(np.intp)]
        rest = np.zeros(math.prod(self._shape))
        rest[self._cells] = weighted_sums(self._X, rows, shares)
        if not rest.any():
            return
        for mode, size in enumerate(self._shape):
            unfolded = rest.reshape(size, -1) / np.abs(rest).max()
            self._factor(mode)[:] = np.linalg.svd(unfolded, full_matrices=False)[0][:, 0]
            rest = self._factor(mode) @ unfolded

    @np.errstate(all="ignore")
    def run(self, tol: float, max_iter: int) -> STMSolution:
        """Sweep over the modes, from the last to the first, until the objective settles."""
        objectives: list[float] = []
        length, bias, lowest, n_iter, has_settled = 0.0, 0.0, math.inf, 0, False
        while n_iter < max_iter and self._is_solved and not has_settled:
            before = lowest
            for mode in reversed(range(len(self._shape))):
                factor, new_bias, objective = self._solve_mode(mode, tol)
                if not objectives and self._has_vanished(factor):
                    self._start_from_means()
                    factor, new_bias, objective = self._solve_mode(mode, tol)
                # A solve ends near its optimum, so it can be worse than its start.
                if objective <= lowest:
                    length, bias, lowest = math.sqrt(factor @ factor), new_bias, objective
                    if length > 0:
                        self._factor(mode)[:] = factor / length
                objectives.append(lowest)
                if not self._is_solved:
                    break
            n_iter += 1
            has_settled = before - lowest <= tol * lowest
        factors = [self._factor(mode).copy() for mode in range(len(self._shape))]
        factors[0] *= length
        converged = has_settled and self._is_solved
        return STMSolution(factors, bias, np.array(objectives), n_iter, converged)
