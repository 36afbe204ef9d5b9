"""The two-class soft-margin support vector machine, by sequential minimal optimisation."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.core.sparse import CSR
from ..core.arrays import check_array
from ..core.checks import (
    Array,
    check_integer,
    check_number,
    check_schedule,
    check_vector,
)
from .decomposition import Budget, Problem, Solver
from .gram import Kernel, KernelMatrix, check_kernel, prepare_X

# A problem with so few rows would spend more on calls from Python than on its steps.
MAX_SMALL_PROBLEM = 400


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
    solver = Solver(matrix, problem, Budget(cache_bytes, cache_bytes))
    if start is not None:
        solver.start_from(start * problem.y)
    converged = solver.run(tol, max_iter)
    solution = SVMSolution(*solver.solution(), converged)
    if kernel != "linear":
        return solution
    support = np.flatnonzero(solution.alpha)
    dual_coef = CSR((solution.alpha * problem.y)[support], support, np.array([0, len(support)]))
    bias = matrix.add_hyperplanes(dual_coef, np.zeros((1, X.shape[1])), np.array([solution.bias]))
    return solution._replace(bias=float(bias[0]))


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
