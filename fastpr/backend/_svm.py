"""The soft-margin support vector machine."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import smo
from ._checks import (
    FLOAT64,
    Array,
    check_finite,
    check_integer,
    check_number,
    check_rows,
    check_schedule,
    check_vector,
)
from ._gram import Gram, Kernel, check_kernel
from ._layout import aligned_empty, round_up
from ._threads import WIDEST_PANEL

# Buckets come in whole vectors on any CPU, and each offers two rows a round.
FEWEST_BUCKETS, MOST_BUCKETS = 8, 64
# Kernel values that one call of the solver may read: some hundredths of a second.
CALL_WORK = 50_000_000


class SVMSolution(NamedTuple):
    """What `solve_svm` returns. A row x scores ``sum(alpha * y * K(X, x)) + bias``.

    Attributes
    ----------
    alpha : ndarray of float64, shape (n_rows,)
        The multipliers. Support vectors have positive ones.
    bias : float
        The constant term of the score.
    objective : float
        The value of the dual, which is maximised.
    n_iter : int
        The number of SMO steps.
    converged : bool
        False if `max_iter` ended the search.

    Examples
    --------
    >>> from fastpr.backend import solve_svm
    >>> solve_svm([[-1.0], [1.0]], [-1, 1]).objective
    0.5
    """

    alpha: Array
    bias: float
    objective: float
    n_iter: int
    converged: bool


def solve_svm(
    X: ArrayLike,
    y: ArrayLike,
    C: ArrayLike = 1.0,
    *,
    kernel: Kernel = "linear",
    gamma: float = 1.0,
    coef0: float = 0.0,
    degree: int = 3,
    alpha: ArrayLike | None = None,
    tol: float = 1e-3,
    max_iter: int | None = None,
    cache_size: float = 200,
) -> SVMSolution:
    """Solve the dual of a two-class soft-margin SVM with a bias, by SMO.

    Maximise ``sum(alpha) - sum_ij(alpha_i alpha_j y_i y_j K_ij) / 2`` subject to
    ``0 <= alpha <= C`` and ``sum(alpha * y) = 0``. The arithmetic is float64.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        The rows, or the symmetric kernel matrix if that is precomputed.
    y : array_like of shape (n_rows,)
        Each row's class, -1 or +1.
    C : float or array_like of shape (n_rows,), default=1.0
        The cost of a margin error, for all rows or for each. 0 leaves a row out.
    kernel : {"linear", "poly", "rbf", "sigmoid", "precomputed"}, default="linear"
        a·b, (gamma a·b + coef0)^degree, exp(-gamma |a - b|²) or tanh(gamma a·b + coef0).
    gamma, coef0 : float, default=1.0 and 0.0
        Parameters of the kernel.
    degree : int, default=3
        The degree of a polynomial kernel.
    alpha : array_like of shape (n_rows,), optional
        A warm start that meets the constraints, such as an earlier solution
        times the ratio of the new C to the old. It is not changed.
    tol : float, default=1e-3
        The largest violation of optimality to accept, as in LIBSVM.
    max_iter : int, optional
        The most steps. By default 100 for each row, and at least five million.
    cache_size : float, default=200
        Mebibytes for kernel rows. At least 32 rows are kept in any case.

    Returns
    -------
    SVMSolution
        `alpha`, `bias`, `objective`, `n_iter` and `converged`.

    Examples
    --------
    >>> from fastpr.backend import solve_svm
    >>> solution = solve_svm([[0.0], [1.0], [3.0], [4.0]], [-1, -1, 1, 1])
    >>> solution.alpha, solution.bias
    (array([0. , 0.5, 0.5, 0. ]), -2.0)
    """
    rows = check_rows("X", X)
    check_finite("X", rows)
    signs = check_vector("y", y, len(rows))
    if (np.abs(signs) != 1).any():
        raise ValueError("y must hold only -1 and +1")
    costs = check_schedule("C", C, len(rows))
    function = check_kernel(kernel, gamma, coef0, degree)
    tol = check_number("tol", tol, 0, strict=True)
    most_steps = (
        max(100 * len(rows), 5_000_000)
        if max_iter is None
        else check_integer("max_iter", max_iter, 0)
    )
    cache_bytes = check_number("cache_size", cache_size, 0, strict=True) * 2**20
    start = None if alpha is None else _check_start(alpha, signs, costs)
    if len(rows) == 0:
        return SVMSolution(np.empty(0), 0.0, 0.0, 0, True)

    solver = Solver(Gram(rows, function), signs, costs, cache_bytes)
    if start is not None:
        solver.start_from(start * signs)
    return solver.solve(tol, most_steps)


def _check_start(alpha: ArrayLike, signs: Array, costs: Array) -> Array:
    start = check_vector("alpha", alpha, len(signs), lowest=0)
    # A solution that was rescaled, or stored as float32, is off by its rounding.
    slack = 1e-6
    if (start > costs * (1 + slack)).any():
        raise ValueError("alpha must not exceed C")
    start = np.where(start > costs * (1 - 1e-12), costs, start)
    positive, negative = start[signs > 0].sum(), start[signs < 0].sum()
    if abs(positive - negative) > slack * (positive + negative):
        raise ValueError(
            f"alpha must satisfy sum(alpha * y) = 0, but the sum is {positive - negative:g}"
        )
    if abs(positive - negative) > 1e-14 * (positive + negative):
        start[signs * (positive - negative) > 0] *= min(positive, negative) / max(
            positive, negative
        )
    return start


class Solver:
    """The arrays of `_kernels.smo`, and the loop that feeds it kernel rows."""

    def __init__(self, gram: Gram, signs: Array, costs: Array, cache_bytes: float) -> None:
        self._gram, self._signs = gram, signs
        n_rows = len(signs)
        # An odd number of cache lines keeps the rows out of each other's cache sets.
        width = round_up(max(n_rows, WIDEST_PANEL), 16) + 8
        self._table = aligned_empty((smo.DIAGONAL, width), FLOAT64)
        self._table[:] = 0
        self._table[smo.GRADIENT, :n_rows] = signs
        self._table[smo.LOWER, :n_rows] = np.minimum(signs * costs, 0)
        self._table[smo.UPPER, :n_rows] = np.maximum(signs * costs, 0)

        affordable = int(min(cache_bytes / (8 * width), n_rows + 4 * MOST_BUCKETS))
        n_buckets = min(round_up(int(n_rows**0.5) // 2 + 1, 8), MOST_BUCKETS, affordable // 32 * 8)
        n_buckets = max(n_buckets, FEWEST_BUCKETS)
        size = 4 * n_buckets
        n_slots = min(max(affordable, size), n_rows)
        self._rows = aligned_empty((n_slots, width), FLOAT64)
        self._slot_of = np.full(n_rows, -1)
        self._cache = (self._rows, self._slot_of, np.full(n_slots, -1), np.zeros(n_slots, np.int64))
        self._counters = np.zeros(5, np.int64)
        self._lists = (np.empty(size, np.intp), np.empty(size, np.intp), np.empty(size, np.intp))
        self._subproblem = (
            aligned_empty((5, size), FLOAT64),
            np.zeros((size, size)),
            np.empty(size, bool),
        )
        self._leaders = np.empty((4, n_buckets))

    def _compute_absent(self, n_absent: int) -> None:
        absent = self._lists[2][:n_absent]
        slots = self._slot_of[absent]
        self._rows[slots, len(self._signs) :] = 0
        self._gram.fill(absent, self._rows, slots)

    def start_from(self, beta: Array) -> None:
        """Move to a feasible point, given as alpha * y."""
        self._table[smo.BETA, : len(beta)] = beta
        support, absent = np.flatnonzero(beta), self._lists[2]
        for first in range(0, len(support), len(absent)):
            rows = support[first : first + len(absent)]
            self._compute_absent(smo.reserve_slots(self._cache, self._counters, rows, absent))
            smo.apply_changes(self._table, self._cache, rows, beta[rows])

    @np.errstate(all="ignore")
    def solve(self, tol: float, most_steps: int) -> SVMSolution:
        """Run to the optimum, or for `most_steps`."""
        table, counters, n_rows = self._table, self._counters, len(self._signs)
        chosen_in = np.zeros(table.shape[1], np.int64)
        size = len(self._lists[0])
        most_rounds = CALL_WORK // (size * (n_rows + smo.STEPS_PER_MEMBER * size)) + 1
        state = (
            table,
            self._cache,
            counters,
            self._lists,
            self._subproblem,
            self._leaders,
            chosen_in,
        )
        while (status := smo.advance(*state, tol, most_steps, most_rounds)) != smo.CONVERGED:
            if status != smo.PAUSED:
                self._compute_absent(status)
            elif counters[smo.N_STEPS] >= most_steps:
                break

        beta, gradient, lower, upper = table[:, :n_rows]
        objective = float(beta @ (self._signs + gradient)) / 2
        bias = _bias(beta, gradient, lower, upper) - self._gram.shift_of_bias(beta)
        if not np.isfinite(objective + bias):
            raise ValueError("the kernel's values overflow: scale X, or lower gamma, degree or C")
        return SVMSolution(
            np.abs(beta), bias, objective, int(counters[smo.N_STEPS]), status == smo.CONVERGED
        )


def _bias(beta: Array, gradient: Array, lower: Array, upper: Array) -> float:
    """Put the free rows on the margin or, if there are none, the bias midway in its range."""
    can_rise, can_fall = beta < upper, beta > lower
    if (free := can_rise & can_fall).any():
        return float(gradient[free].mean())
    ends = [
        pick(gradient[rows])
        for pick, rows in ((np.max, can_rise), (np.min, can_fall))
        if rows.any()
    ]
    return float(sum(ends) / max(len(ends), 1))
