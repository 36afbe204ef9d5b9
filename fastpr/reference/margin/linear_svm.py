"""Linear support vector machines, one coordinate at a time."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.lists import Matrix, Vector, as_lists, dot, one_each
from .smo import solve_svm

# The reference's sweeps are far weaker than the backend's steps, so it takes this many for each.
SWEEPS_PER_STEP = 100


class LinearSVMSolution(NamedTuple):
    """The weights, the bias, the multipliers, and how the search ended."""

    coef: Any
    bias: float
    alpha: Any
    n_iter: int
    converged: bool


def dual_sweep(Q: Matrix, alpha: Vector, upper: Vector) -> float:
    """Move each α to its best value for Σα - ½ αᵀQα. Return the largest change of a margin."""
    largest = 0.0
    for i, row in enumerate(Q):
        best = alpha[i] + (1 - dot(row, alpha)) / row[i] if row[i] else upper[i]
        best = min(max(best, 0.0), upper[i])
        largest, alpha[i] = max(largest, abs(best - alpha[i]) * row[i]), best
    return largest


def primal_sweep(columns: Matrix, C: Vector, penalties: Vector, weights: Vector) -> float:
    """Lower Σ penalty |w| + Σ C ξ² in each weight. The columns have been multiplied by y."""
    slacks, largest = [1 - dot(list(row), weights) for row in zip(*columns, strict=True)], 0.0
    for j, column in enumerate(columns):
        curvature = 2 * sum(c * x * x for c, x in zip(C, column, strict=True)) or 1.0
        pull = 2 * sum(c * x * max(s, 0) for c, x, s in zip(C, column, slacks, strict=True))
        free = weights[j] + pull / curvature
        change = math.copysign(max(abs(free) - penalties[j] / curvature, 0), free) - weights[j]
        slacks = [s - change * x for s, x in zip(slacks, column, strict=True)]
        largest, weights[j] = max(largest, abs(change) * curvature), weights[j] + change
    return largest


def solve_linear_svm(
    X: Any,
    y: Any,
    C: Any = 1.0,
    *,
    loss: str = "hinge",
    penalty: str = "l2",
    intercept_scaling: float = math.inf,
    tol: float = 1e-4,
    max_iter: int = 1000,
    seed: int = 0,
) -> LinearSVMSolution:
    """Minimise the penalty on (w, b / intercept_scaling), plus Σ C ξ or Σ C ξ².

    Examples
    --------
    >>> from fastpr.reference import solve_linear_svm
    >>> solution = solve_linear_svm([[0.0], [1.0], [3.0], [4.0]], [-1, -1, 1, 1])
    >>> solution.coef.round(3), round(solution.bias, 3)
    (array([1.]), -2.0)
    """
    signs, is_free = as_lists(y), intercept_scaling == math.inf
    costs, constant = one_each(C, len(signs)), 1.0 if is_free else intercept_scaling
    rows = [
        [sign * x for x in [*row, constant]] for row, sign in zip(as_lists(X), signs, strict=True)
    ]
    columns = [list(column) for column in zip(*rows, strict=True)]
    n_iter, converged, max_sweeps = 0, False, SWEEPS_PER_STEP * max_iter

    if penalty == "l1":
        weights, penalties = [0.0] * len(columns), [1.0] * (len(columns) - 1) + [1.0 - is_free]
        while not converged and n_iter < max_sweeps:
            n_iter, converged = n_iter + 1, primal_sweep(columns, costs, penalties, weights) <= tol
        alpha = [2 * c * max(1 - dot(row, weights), 0) for c, row in zip(costs, rows, strict=True)]
        return LinearSVMSolution(
            np.array(weights[:-1]), constant * weights[-1], np.array(alpha), n_iter, converged
        )

    # The squared hinge is the hinge without a bound on α, and with 1 / 2C more on the diagonal.
    Q, upper = (
        [[dot(a[: len(a) - is_free], b[: len(b) - is_free]) for b in rows] for a in rows],
        costs,
    )
    if loss == "squared_hinge":
        upper = [math.inf if cost else 0.0 for cost in costs]
        for i, cost in enumerate(costs):
            Q[i][i] += 0.5 / cost if cost else 0.0
    if is_free:
        K = np.outer(signs, signs) * Q
        found, bias, _, n_iter, converged = solve_svm(
            K, signs, upper, kernel="precomputed", tol=tol
        )
        alpha = as_lists(found)
    else:
        alpha = [0.0] * len(rows)
        while not converged and n_iter < max_sweeps:
            n_iter, converged = n_iter + 1, dual_sweep(Q, alpha, upper) <= tol
        bias = constant * dot(alpha, columns[-1])
    coef = np.array([dot(alpha, column) for column in columns[:-1]])
    return LinearSVMSolution(coef, bias, np.array(alpha), n_iter, converged)


def train_linear_svc(X: Any, problems: Any, objective: Any, limits: Any) -> tuple[Any, Any]:
    """Return the weights and the bias of each class against the rest.

    Examples
    --------
    >>> from types import SimpleNamespace
    >>> from fastpr.reference.margin import train_linear_svc
    >>> problems = SimpleNamespace(labels=[0, 1], n_classes=2, C=[9, 9])
    >>> train_linear_svc([[-1], [1]], problems, (False, False, 0), (1e-9, 9))[0]
    array([[1.]])
    """
    (is_squared, is_l1, scaling), machines = objective, []
    options: Any = {"loss": "squared_hinge" if is_squared else "hinge", "tol": limits[0]}
    options |= {"penalty": "l1" if is_l1 else "l2", "intercept_scaling": scaling}
    for positive in range(problems.n_classes) if problems.n_classes > 2 else [1]:
        y = [1 if label == positive else -1 for label in problems.labels]
        C = [
            problems.C[i] if sign > 0 or problems.n_classes == 2 else problems.base_C[i]
            for i, sign in enumerate(y)
        ]
        machines.append(solve_linear_svm(X, y, C, **options))
    return np.array([each.coef for each in machines]), np.array([each.bias for each in machines])


def train_crammer_singer(
    X: Any, problems: Any, intercept_scaling: float, limits: Any
) -> tuple[Any, Any]:
    """Minimise ½ Σ |w|² + Σ C ξ, where a row's class must lead every other by 1 - ξ.

    Each step shifts a row's multiplier from one class to another.

    Examples
    --------
    >>> from types import SimpleNamespace
    >>> from fastpr.reference.margin import train_crammer_singer
    >>> problems = SimpleNamespace(labels=[0, 1], n_classes=2, C=[9, 9])
    >>> train_crammer_singer([[-1], [1]], problems, 0, (1e-9, 9))[0]
    array([[1.]])
    """
    rows, classes = [[*row, intercept_scaling] for row in as_lists(X)], range(problems.n_classes)
    K, beta = [[dot(a, b) for b in rows] for a in rows], [[0.0] * len(rows) for _ in classes]
    largest = math.inf
    while largest > limits[0]:
        largest = 0.0
        for i, label in enumerate(problems.labels):
            room = [problems.C[i] * (k == label) - beta[k][i] for k in classes]
            scores = [dot(beta[k], K[i]) + (k != label) for k in classes]
            if max(room) > 0 and K[i][i] > 0:
                up = min((k for k in classes if room[k] > 0), key=scores.__getitem__)
                down = max(classes, key=scores.__getitem__)
                step = min((scores[down] - scores[up]) / (2 * K[i][i]), room[up])
                beta[up][i] += step
                beta[down][i] -= step
                largest = max(largest, step * K[i][i])
    weights = np.array(
        [[dot(own, list(column)) for column in zip(*rows, strict=True)] for own in beta]
    )
    weights = weights[1:] - weights[:1] if len(classes) == 2 else weights
    return weights[:, :-1], intercept_scaling * weights[:, -1]
