"""The soft-margin support vector machine."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import check_array
from ..core.checks import (
    Array,
    check_integer,
    check_number,
    check_sample_weight,
    check_schedule,
    check_vector,
    is_sparse,
    readonly,
)
from ..core.moments import Moments, column_moments
from .gram import (
    LINEAR,
    PRECOMPUTED,
    Kernel,
    KernelFunction,
    KernelMatrix,
    check_kernel,
    dense_if_faster,
)
from .smo import Budget, Solver, check_cache_size, default_steps, new_table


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
    except that a Gaussian kernel's values are float32 where that moves no score by `tol`.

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
    rows = check_array("X", X, sparse=True)
    signs = check_signs(y, rows.shape[0])
    costs = check_schedule("C", C, len(signs))
    function = check_kernel(kernel, gamma, coef0, degree)
    tol = check_number("tol", tol, 0, strict=True)
    most_steps = None if max_iter is None else check_integer("max_iter", max_iter, 0)
    cache_bytes = check_cache_size(cache_size)
    start = None if alpha is None else _check_start(alpha, signs, costs)
    if len(signs) == 0:
        return SVMSolution(np.empty(0), 0.0, 0.0, 0, True)

    rows, moments = survey_rows(rows, function[0] == PRECOMPUTED)
    problem = Problem(np.arange(len(signs)), signs, np.broadcast_to(costs, len(signs)))
    matrix = matrix_within_tol(rows, function, moments, problem.costs, tol)
    solution = solve(matrix, problem, tol, most_steps, Budget(cache_bytes, cache_bytes), start)
    if function[0] != LINEAR:
        return solution
    support = np.flatnonzero(solution.alpha)
    beta, starts = (solution.alpha * signs)[support], np.array([0, len(support)])
    _, bias = matrix.hyperplanes(support, beta, starts, np.array([solution.bias]))
    return solution._replace(bias=float(bias[0]))


class Problem(NamedTuple):
    """Some rows, in rising order, with their signs and costs."""

    rows: Array
    signs: Array
    costs: Array


def check_signs(y: ArrayLike, n_rows: int) -> Array:
    """Return a class, -1 or +1, for each row."""
    signs = check_vector("y", y, n_rows)
    if (np.abs(signs) != 1).any():
        raise ValueError("y must hold only -1 and +1")
    return signs


def survey_rows(X: Any, is_precomputed: bool) -> tuple[Any, Moments]:
    """Return checked rows as the solver wants them, and their moments. NaN is refused."""
    X = readonly(X.toarray()) if is_precomputed and is_sparse(X) else dense_if_faster(X)
    return X, column_moments(X, check_sample_weight(None, 0))


@np.errstate(all="ignore")
def matrix_within_tol(
    X: Any, function: KernelFunction, moments: Moments, costs: Array, tol: float
) -> KernelMatrix:
    """Return a matrix whose rounding moves no score by `tol`."""
    # A score adds up the errors of its kernel values, each times at most its row's cost.
    return KernelMatrix(X, function, moments, tol / np.sqrt(np.square(costs).sum()))


def solve(
    matrix: KernelMatrix,
    problem: Problem,
    tol: float,
    most_steps: int | None,
    budget: Budget,
    start: Array | None = None,
) -> SVMSolution:
    """Solve a checked problem. A linear kernel's bias is that of the centred rows."""
    gram = matrix.part(problem.rows, budget.own_bytes / 3)
    table = new_table(problem.signs, problem.costs, gram.dtype)
    solver = Solver(gram, table, problem.signs, budget)
    if start is not None:
        solver.start_from(start * problem.signs)
    converged = solver.run(
        tol, default_steps(len(problem.rows)) if most_steps is None else most_steps
    )
    objective, bias = solver.summary()
    return SVMSolution(np.abs(solver.beta), bias, objective, solver.n_steps, converged)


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
