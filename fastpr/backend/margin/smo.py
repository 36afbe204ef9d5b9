"""The two-class soft-margin support vector machine, by sequential minimal optimisation."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.core.sparse import CSR
from ..._kernels.margin import decomposition, smo
from ..core.arrays import check_array
from ..core.checks import (
    FLOAT64,
    Array,
    check_integer,
    check_number,
    check_schedule,
    check_vector,
    readonly,
)
from ..core.layout import CACHE_LINE_BYTES, WIDEST_PANEL, aligned_empty, round_up
from ..core.threads import check_cancelled
from ..core.tuning import CALL_WORK
from .gram import Gram, Kernel, KernelMatrix, check_kernel, prepare_X

# Kernel values that one call may read. Each takes as long as four multiply-adds of a tile.
SMO_CALL_WORK = CALL_WORK // 4
# A problem with so few rows would spend more on calls from Python than on its steps.
MAX_SMALL_PROBLEM = 400
# Buckets come in whole vectors on any CPU. Each offers two rows to a round, and
# as many again stay on from the last.
MIN_BUCKETS, MAX_BUCKETS, ROWS_PER_BUCKET = 8, 64, 4
# Bytes for each row in the solver's state, and in the arrays that describe its problem.
SOLVER_ROW_BYTES = 200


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
    X: Any,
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
    ``0 <= alpha <= C`` and ``sum(alpha * y) = 0``. The arithmetic is float64,
    except that an RBF kernel's values are float32 where that moves no score by `tol`.

    Parameters
    ----------
    X : array_like or sparse array of shape (n_rows, n_features)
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
    X = check_array("X", X, sparse=True)
    problem = check_problem(y, C, X.shape[0])
    function = check_kernel(kernel, gamma, coef0, degree)
    tol = check_number("tol", tol, 0, strict=True)
    max_iter = None if max_iter is None else check_integer("max_iter", max_iter, 0)
    cache_bytes = check_cache_size(cache_size)
    start = None if alpha is None else _check_start(alpha, problem)
    if len(problem.rows) == 0:
        return SVMSolution(np.empty(0), 0.0, 0.0, 0, True)

    X, moments = prepare_X(X, kernel, problem.C)
    matrix = KernelMatrix(X, function, moments, problem.C, tol)
    gram = matrix.submatrix(problem.rows, cache_bytes)
    solver = Solver(gram, problem, Budget(cache_bytes, cache_bytes))
    if start is not None:
        solver.start_from(start * problem.y)
    solution = solver.solution(solver.run(tol, max_iter))
    if kernel != "linear":
        return solution
    support = np.flatnonzero(solution.alpha)
    dual_coef = CSR((solution.alpha * problem.y)[support], support, np.array([0, len(support)]))
    _, bias = matrix.hyperplanes(dual_coef, np.array([solution.bias]))
    return solution._replace(bias=float(bias[0]))


class Problem(NamedTuple):
    """Some rows, in rising order, with their classes (-1 or +1) and costs."""

    rows: Array
    y: Array
    C: Array


class Budget(NamedTuple):
    """The memory of all solvers, and one's share.

    Only `total_bytes` affects the result, since `own_bytes` depends on the thread count.
    """

    total_bytes: float
    own_bytes: float


def check_problem(y: ArrayLike, C: ArrayLike, n_rows: int) -> Problem:
    """Return the problem of all rows."""
    y = check_vector("y", y, n_rows)
    if (np.abs(y) != 1).any():
        raise ValueError("y must hold only -1 and +1")
    return Problem(np.arange(n_rows), y, np.broadcast_to(check_schedule("C", C, n_rows), n_rows))


def check_cache_size(cache_size: object) -> float:
    """Return bytes for mebibytes."""
    return min(check_number("cache_size", cache_size, 0, strict=True), 2.0**40) * 2**20


def _check_start(alpha: ArrayLike, problem: Problem) -> Array:
    _, y, C = problem
    start = check_vector("alpha", alpha, len(y), lowest=0)
    # A solution that was rescaled, or stored as float32, is off by its rounding.
    rounding = 1e-6
    if (start > C * (1 + rounding)).any():
        raise ValueError("alpha must not exceed C")
    start = np.where(start > C * (1 - 1e-12), C, start)
    positive, negative = start[y > 0].sum(), start[y < 0].sum()
    excess = positive - negative
    if abs(excess) > rounding * (positive + negative):
        raise ValueError(f"alpha must satisfy sum(alpha * y) = 0, but the sum is {excess:g}")
    if abs(excess) > 1e-14 * (positive + negative):
        start[y * excess > 0] *= min(positive, negative) / max(positive, negative)
    return start


def new_dual(problem: Problem, dtype: np.dtype) -> smo.Dual:
    """Return a problem's variables with every alpha at 0, as wide as a cached row of `dtype`."""
    n_rows, bounds = len(problem.rows), problem.y * problem.C
    # An odd number of cache lines keeps the rows out of each other's cache sets.
    width = round_up(n_rows, WIDEST_PANEL) + CACHE_LINE_BYTES // dtype.itemsize
    values = aligned_empty((4, width), FLOAT64)
    values.fill(0)
    dual = smo.Dual(*values)
    dual.gradient[:n_rows] = problem.y
    dual.lower[:n_rows], dual.upper[:n_rows] = np.minimum(bounds, 0), np.maximum(bounds, 0)
    return dual


def new_subproblem(width: int) -> smo.Subproblem:
    """Return room for a working set of up to `width` rows, a whole number of vectors."""
    values = aligned_empty((5 + width, width), FLOAT64)
    values.fill(0)
    return smo.Subproblem(smo.Dual(*values[:4]), values[4], values[5:], np.empty(width, bool))


class Solver:
    """The state of the decomposition solver, and the loop that feeds it kernel rows.

    It starts from zero, or goes on with a given `dual`.
    """

    def __init__(
        self, gram: Gram, problem: Problem, budget: Budget, dual: smo.Dual | None = None
    ) -> None:
        self._gram, self._y = gram, readonly(problem.y)
        self._dual = dual or new_dual(problem, gram.dtype)
        n_rows, width = len(problem.rows), len(self._dual.beta)

        # A working set has about 2 √n rows, and takes at most half of the cache.
        affordable = int(budget.total_bytes / (8 * width)) // (2 * ROWS_PER_BUCKET)
        wanted = min(round_up(int(n_rows**0.5) // 2 + 1, MIN_BUCKETS), affordable, MAX_BUCKETS)
        n_buckets = max(wanted // MIN_BUCKETS, 1) * MIN_BUCKETS
        size = ROWS_PER_BUCKET * n_buckets
        # A twentieth is left for the blocks that rows pass through.
        spare = 0.95 * budget.own_bytes - gram.n_bytes - SOLVER_ROW_BYTES * n_rows - 8 * size**2
        n_slots = min(max(int(spare / (gram.dtype.itemsize * width)), size), n_rows)
        self._cache = decomposition.Cache(
            K=aligned_empty((n_slots, width), gram.dtype),
            slot_of=np.full(n_rows, -1),
            row_of=np.full(n_slots, -1),
            used_in=np.zeros(n_slots, np.int64),
            misses=np.empty(size, np.intp),
        )
        rows, slots, previous = np.empty((3, size), np.intp)
        self._working_set = decomposition.WorkingSet(
            rows, slots, previous, np.zeros(width, np.int64), *np.empty((2, 2, n_buckets))
        )
        self._state = decomposition.plain_state(
            self._dual, self._cache, self._working_set, new_subproblem(size)
        )
        self._counters = np.zeros(1, decomposition.COUNTERS)[0]
        round_work = size * (n_rows + decomposition.MAX_STEPS_PER_ROW * size)
        self._max_rounds = SMO_CALL_WORK // round_work + 1

    def _compute_misses(self, n_misses: int) -> None:
        rows = self._cache.misses[:n_misses]
        self._gram.fill(rows, self._cache.slot_of[rows], self._cache.K)

    def replace_gram(self, gram: Gram) -> None:
        """Go on with another kernel matrix, whose gradient the dual already has."""
        self._gram = gram
        self._cache.slot_of[:] = self._cache.row_of[:] = -1

    def start_from(self, beta: Array) -> None:
        """Move from zero to a feasible point, given as alpha * y."""
        self._dual.beta[: len(beta)] = beta
        cache, support, size = self._cache, np.flatnonzero(beta), len(self._cache.misses)
        for first in range(0, len(support), size):
            rows = support[first : first + size]
            self._compute_misses(decomposition.reserve_slots(cache, self._counters, rows))
            slots = cache.slot_of[rows]
            decomposition.update_gradient(self._dual.gradient, cache.K, slots, beta[rows])

    def run(self, tol: float, max_iter: int | None) -> bool:
        """Take up to `max_iter` more steps, and tell whether they reached the optimum.

        None stands for so many that the problem must be hopeless.
        """
        max_iter = max(100 * len(self._y), 5_000_000) if max_iter is None else max_iter
        limit = int(self._counters["n_iter"]) + max_iter
        while True:
            check_cancelled()
            status = decomposition.advance(
                self._state, self._counters, tol, limit, self._max_rounds
            )
            if status == decomposition.SMO_CONVERGED:
                return True
            if status != decomposition.SMO_PAUSED:
                self._compute_misses(status)
            elif self._counters["n_iter"] >= limit:
                self._working_set.selected_in[:] = 0
                return False

    def solution(self, converged: bool) -> SVMSolution:
        """Return the present point. A linear kernel's bias is that of the centred rows."""
        objective, _, bias = smo.evaluate(self._dual, self._y)
        if not math.isfinite(objective + bias):
            raise ValueError("the kernel's values overflow: scale X, or lower gamma, degree or C")
        alpha = np.abs(self._dual.beta[: len(self._y)])
        return SVMSolution(alpha, bias, objective, int(self._counters["n_iter"]), converged)
