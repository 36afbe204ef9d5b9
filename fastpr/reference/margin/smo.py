"""The soft-margin support vector machine, by sequential minimal optimisation."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.lists import Vector, as_lists, dot, one_each


class SVMSolution(NamedTuple):
    """The multipliers, the bias, the dual's value, and how the search ended."""

    alpha: Any
    bias: float
    objective: float
    n_iter: int
    converged: bool


def kernel_value(
    a: Vector, b: Vector, kernel: str, gamma: float, coef0: float, degree: int
) -> float:
    """Return K(a, b)."""
    if kernel == "linear":
        return dot(a, b)
    if kernel == "poly":
        return (gamma * dot(a, b) + coef0) ** degree
    if kernel == "rbf":
        return math.exp(-gamma * math.dist(a, b) ** 2)
    return math.tanh(gamma * dot(a, b) + coef0)


def solve_svm(
    X: Any,
    y: Any,
    C: Any = 1.0,
    *,
    kernel: str = "linear",
    gamma: float = 1.0,
    coef0: float = 0.0,
    degree: int = 3,
    alpha: Any = None,
    tol: float = 1e-3,
    max_iter: int | None = None,
    cache_size: float = 200,
) -> SVMSolution:
    """Maximise Σα - ½ ΣΣ α_i α_j y_i y_j K_ij, with 0 ≤ α ≤ C and Σ α y = 0.

    Each step moves the multiplier that violates optimality most, and the partner
    with which it gains most. The whole kernel matrix is kept,
    whatever `cache_size` is.

    Examples
    --------
    >>> from fastpr.reference import solve_svm
    >>> solution = solve_svm([[0.0], [1.0], [3.0], [4.0]], [-1, -1, 1, 1])
    >>> solution.alpha.round(3), round(solution.bias, 2)
    (array([0. , 0.5, 0.5, 0. ]), -2.0)
    """
    K = X = as_lists(X)
    if kernel != "precomputed":
        K = [[kernel_value(a, b, kernel, gamma, coef0, degree) for b in X] for a in X]
    signs = as_lists(y)
    rows = range(len(signs))
    costs, start = one_each(C, len(rows)), one_each(0 if alpha is None else alpha, len(rows))

    # In β = α y, one step raises one β and lowers another by as much.
    beta = [start[i] * signs[i] for i in rows]
    lower = [min(0.0, costs[i] * signs[i]) for i in rows]
    upper = [max(0.0, costs[i] * signs[i]) for i in rows]
    gradient = [signs[i] - dot(K[i], beta) for i in rows]
    max_iter = max(100 * len(rows), 5_000_000) if max_iter is None else max_iter

    def curvature(i: int, j: int) -> float:
        return max(K[i][i] + K[j][j] - 2 * K[i][j], 1e-14 * abs(K[i][i] + K[j][j]) + 1e-280)

    def select_j(i: int) -> int:
        partners = (k for k in rows if beta[k] > lower[k] and gradient[k] < gradient[i])
        return max(partners, key=lambda k: (gradient[i] - gradient[k]) ** 2 / curvature(i, k))

    n_iter = 0
    while True:
        i = max((k for k in rows if beta[k] < upper[k]), key=lambda k: gradient[k], default=None)
        j = min((k for k in rows if beta[k] > lower[k]), key=lambda k: gradient[k], default=None)
        converged = i is None or j is None or gradient[i] - gradient[j] < tol
        if i is None or j is None or converged or n_iter == max_iter:
            break
        j = select_j(i)
        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        delta = min((gradient[i] - gradient[j]) / curvature(i, j), room_i, room_j)
        beta[i] = upper[i] if math.isclose(delta, room_i, rel_tol=1e-13) else beta[i] + delta
        beta[j] = lower[j] if math.isclose(delta, room_j, rel_tol=1e-13) else beta[j] - delta
        gradient = [gradient[k] - delta * (K[i][k] - K[j][k]) for k in rows]
        n_iter += 1

    # A row strictly inside its bounds lies on the margin, which fixes the bias.
    free = [k for k in rows if lower[k] < beta[k] < upper[k]]
    witnesses = free or [k for k in (i, j) if k is not None]
    bias = sum(gradient[k] for k in witnesses) / max(len(witnesses), 1)
    objective = sum(beta[k] * (signs[k] + gradient[k]) for k in rows) / 2
    return SVMSolution(np.array([abs(b) for b in beta]), bias, objective, n_iter, converged)
