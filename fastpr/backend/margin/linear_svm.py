"""Linear support vector machines, in time about linear in the rows.

Coordinate descent on the dual is quickest where rows are sparse or long, and so nearly
orthogonal. Newton's method takes the other tables, and whatever descent is slow to finish.
"""

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import check_array, stored_values
from ..core.blas import serial_blas
from ..core.checks import (
    REAL,
    Array,
    all_finite,
    check_choice,
    check_finite,
    check_integer,
    check_number,
    is_sparse,
)
from .centring import median_centre, shifted
from .coordinate_descent import Descent, DualDescent, PrimalDescent
from .decomposition import Problem, Progress
from .design import Design
from .gram import dense_if_faster
from .hessian import MAX_FACTORED_COLUMNS, PRODUCTS_OVERFLOW
from .newton import Newton, Objective
from .smo import check_problem

Loss = Literal["hinge", "squared_hinge"]
Penalty = Literal["l1", "l2"]

# Dense tables with so many rows for each column, or so few columns, go to Newton's method at once.
MIN_ROWS_PER_COLUMN, MIN_DESCENT_COLUMNS = 4, 100
# The passes after which descent hands over to it: soon if it can factor the Hessian.
FEW_PASSES, MANY_PASSES = 50, 300
# From this many columns on, the first steps are taken on every sixth row. That saves a third.
MIN_SAMPLED_COLUMNS, SAMPLE_STRIDE, SAMPLE_STEPS = 200, 6, 3
# Passes and steps, where the user has set no limit.
MAX_LINEAR_STEPS = 2000


class LinearSVMSolution(NamedTuple):
    """What `solve_linear_svm` returns. A row x scores ``coef @ x + bias``.

    Attributes
    ----------
    coef : ndarray of float64, shape (n_features,)
        The weights.
    bias : float
        The constant term of the score.
    alpha : ndarray of float64, shape (n_rows,)
        The multipliers. Support vectors have positive ones.
    n_iter : int
        The passes of coordinate descent, plus the steps of Newton's method.
    converged : bool
        False if `max_iter` ended the search.

    Examples
    --------
    >>> from fastpr.backend import solve_linear_svm
    >>> solve_linear_svm([[-1.0], [1.0]], [-1, 1], 10, tol=1e-9).alpha.round(6)
    array([0.5, 0.5])
    """

    coef: Array
    bias: float
    alpha: Array
    n_iter: int
    converged: bool


class Limits(NamedTuple):
    """When the search ends, what orders its rows, and who is told of it."""

    tol: float
    max_iter: int = MAX_LINEAR_STEPS
    seed: int = 0
    progress: Progress | None = None


FREE_HINGE = Objective(is_squared=False, is_l1=False, intercept_scaling=math.inf)


def solve_linear_svm(
    X: Any,
    y: ArrayLike,
    C: ArrayLike = 1.0,
    *,
    loss: Loss = "hinge",
    penalty: Penalty = "l2",
    intercept_scaling: float = math.inf,
    tol: float = 1e-4,
    max_iter: int = 1000,
    seed: int = 0,
) -> LinearSVMSolution:
    """Train a two-class linear SVM, in time about linear in the rows.

    Minimise ``penalty(coef, bias / intercept_scaling) + sum(C * loss(y * (X @ coef + bias)))``,
    in float64. The defaults give the problem of `solve_svm`.

    Parameters
    ----------
    X : array_like or sparse array of shape (n_rows, n_features)
        The rows.
    y : array_like of shape (n_rows,)
        Each row's class, -1 or +1. Both must occur.
    C : float or array_like of shape (n_rows,), default=1.0
        The cost of a margin error, for all rows or for each. 0 leaves a row out.
    loss : {"hinge", "squared_hinge"}, default="hinge"
        max(0, 1 - margin), or its square.
    penalty : {"l2", "l1"}, default="l2"
        Half the sum of squares, or the sum of magnitudes. "l1" needs the squared hinge.
    intercept_scaling : float, default=inf
        Infinity leaves the bias free, and 0 holds it at 0. LIBLINEAR calls it B.
    tol : float, default=1e-4
        The largest violation of optimality to accept.
    max_iter : int, default=1000
        The most passes and steps.
    seed : int, default=0
        Orders the rows for coordinate descent.

    Returns
    -------
    LinearSVMSolution
        `coef`, `bias`, `alpha`, `n_iter` and `converged`.

    Examples
    --------
    >>> from fastpr.backend import solve_linear_svm
    >>> solution = solve_linear_svm([[0.0], [1.0], [3.0], [4.0]], [-1, -1, 1, 1])
    >>> solution.coef.round(3), round(solution.bias, 3)
    (array([1.]), -2.0)
    """
    X = finite_rows(X)
    _, signs, costs = check_problem(y, C, X.shape[0])
    objective = check_objective(loss, penalty, intercept_scaling)
    limits = check_limits(tol, max_iter, seed)
    rows = np.flatnonzero(costs)
    if len(np.unique(signs[rows])) < 2:
        raise ValueError("y must hold both -1 and +1, in rows whose C is above 0")
    centre = median_centre(X, costs) if objective.is_bias_free else np.zeros(X.shape[1])
    X, problem = shifted(X, centre) if is_sparse(X) else X, Problem(rows, signs[rows], costs[rows])
    with serial_blas():
        solution = solve_machine(X, centre, problem, objective, limits)
        bias = solution.bias - float(solution.coef @ centre)
    return solution._replace(bias=bias, alpha=np.bincount(rows, solution.alpha, len(signs)))


def finite_rows(X: Any) -> Any:
    """Return checked rows in their faster form."""
    X = dense_if_faster(check_array("X", X, sparse=True))
    check_finite("X", stored_values(X))
    return X


def check_objective(loss: object, penalty: object, intercept_scaling: object) -> Objective:
    """Return the objective that these parameters of `solve_linear_svm` name."""
    is_squared = check_choice("loss", loss, {"hinge": False, "squared_hinge": True})
    is_l1 = check_choice("penalty", penalty, {"l1": True, "l2": False})
    if is_l1 and not is_squared:
        raise ValueError("penalty='l1' needs loss='squared_hinge'")
    is_free = isinstance(intercept_scaling, REAL) and intercept_scaling == math.inf
    scaling = math.inf if is_free else check_number("intercept_scaling", intercept_scaling, 0)
    return Objective(is_squared, is_l1, scaling)


def check_limits(tol: object, max_iter: object, seed: object) -> Limits:
    """Return the limits that these parameters of `solve_linear_svm` set."""
    return Limits(
        check_number("tol", tol, 0, strict=True),
        check_integer("max_iter", max_iter, 0),
        check_integer("seed", seed, 0),
    )


def suits_descent(design: Design) -> bool:
    """Tell whether coordinate descent goes first."""
    longest = min(len(design.rows) / MIN_ROWS_PER_COLUMN, MAX_FACTORED_COLUMNS)
    return is_sparse(design.X) or design.n_columns > max(longest, MIN_DESCENT_COLUMNS)


@np.errstate(all="ignore")
def solve_machines(
    design: Design, bounds: Array, objective: Objective, limits: Limits
) -> list[LinearSVMSolution]:
    """Solve a line of machines, or one with the L1 penalty. `bounds` is y * C for each."""
    tol, max_iter, seed, progress = limits
    if not suits_descent(design):
        return [
            refine(design, own, objective, limits, _first_guess(design, own, objective, limits))
            for own in bounds.T
        ]
    descent: Descent
    max_passes = FEW_PASSES if design.n_columns <= MAX_FACTORED_COLUMNS else MANY_PASSES
    if objective.is_l1:
        descent = PrimalDescent(design, bounds[:, 0], objective)
    else:
        descent = DualDescent(design, bounds, objective)
    ending = descent.run(tol, min(max_passes, max_iter), seed, progress)
    found = [
        LinearSVMSolution(coef, float(bias), np.abs(beta), *ending)
        for coef, bias, beta in zip(descent.coef, descent.bias, descent.beta, strict=True)
    ]
    return [
        start
        if start.converged or start.n_iter == max_iter
        else refine(design, own, objective, limits, start)
        for start, own in zip(found, bounds.T, strict=True)
    ]


def _first_guess(
    design: Design, bounds: Array, objective: Objective, limits: Limits
) -> LinearSVMSolution:
    """Return zero, or a sample's weights, which spare the first Hessians most of their rows."""
    zero = LinearSVMSolution(np.zeros(design.n_columns - 1), 0.0, np.zeros(len(bounds)), 0, False)
    sample = np.zeros(len(bounds))
    places = np.flatnonzero(bounds)[::SAMPLE_STRIDE]
    is_dear = MIN_SAMPLED_COLUMNS <= design.n_columns <= len(places) / MIN_ROWS_PER_COLUMN
    if not (is_dear and objective.is_squared):
        return zero
    sample[places] = bounds[places]
    return refine(
        design,
        sample,
        objective,
        limits._replace(max_iter=min(limits.max_iter, SAMPLE_STEPS)),
        zero,
    )


@np.errstate(all="ignore")
def refine(
    design: Design, bounds: Array, objective: Objective, limits: Limits, start: LinearSVMSolution
) -> LinearSVMSolution:
    """Go on from any `start` by Newton's method. `bounds` is y * C."""
    places, constant = np.flatnonzero(bounds), design.constant
    weights = np.append(start.coef, start.bias / constant if constant else 0)
    beta = np.copysign(start.alpha, bounds)[places]
    newton = Newton(design.subset(places), bounds[places], objective, weights, beta)
    n_iter, converged = newton.run(limits.tol, limits.max_iter - start.n_iter, limits.progress)
    weights, alpha = newton.weights, np.bincount(places, np.abs(newton.beta), len(bounds))
    if not all_finite(weights):
        raise ValueError(PRODUCTS_OVERFLOW)
    bias = float(constant * weights[-1])
    return LinearSVMSolution(weights[:-1].copy(), bias, alpha, start.n_iter + n_iter, converged)


def solve_machine(
    X: Any,
    centre: Array,
    problem: Problem,
    objective: Objective,
    limits: Limits,
    start: LinearSVMSolution | None = None,
) -> LinearSVMSolution:
    """Solve one problem on a `Design`'s X and centre. The bias is that of the centred rows.

    Only Newton's method has a use for a `start`.
    """
    design, bounds = Design(X, centre, problem.rows, objective.constant), problem.y * problem.C
    if start is None or suits_descent(design):
        (solution,) = solve_machines(design, bounds[:, None], objective, limits)
    else:
        solution = refine(design, bounds, objective, limits, start)
    return balanced(solution, problem) if objective.is_bias_free else solution


def balanced(solution: LinearSVMSolution, problem: Problem) -> LinearSVMSolution:
    """Take what is left of sum(alpha * y) off the free rows, or else off the heavier class."""
    alpha, (_, y, C) = solution.alpha, problem
    excess, room = float(alpha @ y), np.minimum(alpha, np.abs(C - alpha))
    room = room if room.sum() > abs(excess) else alpha * (y * excess > 0)
    return solution._replace(alpha=alpha - y * room * (excess / (room.sum() or 1)))
