"""The soft-margin support vector machine, by sequential minimal optimisation."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.lists import Matrix, Vector, as_lists, dot, one_each


class SVMSolution(NamedTuple):
    """The multipliers, the bias, the dual's value, and how the search ended."""

    alpha: Any
    bias: float
    objective: float
    n_iter: int
    converged: bool


def kernel_matrix(rows: Matrix, kernel: str, gamma: float, coef0: float, degree: int) -> Matrix:
    """Return K(a, b) for every pair of rows."""

    def similarity(a: Vector, b: Vector) -> float:
        if kernel == "linear":
            return dot(a, b)
        if kernel == "poly":
            return (gamma * dot(a, b) + coef0) ** degree
        if kernel == "rbf":
            return math.exp(-gamma * math.dist(a, b) ** 2)
        return math.tanh(gamma * dot(a, b) + coef0)

    return rows if kernel == "precomputed" else [[similarity(a, b) for b in rows] for a in rows]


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
    K = kernel_matrix(as_lists(X), kernel, gamma, coef0, degree)
    signs = as_lists(y)
    rows = range(len(signs))
    costs, start = one_each(C, len(rows)), one_each(0 if alpha is None else alpha, len(rows))

    # In β = α y, one step raises one β and lowers another by as much.
    beta = [start[i] * signs[i] for i in rows]
    lower = [min(0.0, costs[i] * signs[i]) for i in rows]
    upper = [max(0.0, costs[i] * signs[i]) for i in rows]
    slope = [signs[i] - dot(K[i], beta) for i in rows]
    most_steps = max(100 * len(rows), 5_000_000) if max_iter is None else max_iter

    def curvature(i: int, j: int) -> float:
        return max(K[i][i] + K[j][j] - 2 * K[i][j], 1e-12)

    def best_partner(i: int) -> int:
        partners = (k for k in rows if beta[k] > lower[k] and slope[k] < slope[i])
        return max(partners, key=lambda k: (slope[i] - slope[k]) ** 2 / curvature(i, k))

    n_steps = 0
    while True:
        i = max((k for k in rows if beta[k] < upper[k]), key=lambda k: slope[k], default=None)
        j = min((k for k in rows if beta[k] > lower[k]), key=lambda k: slope[k], default=None)
        converged = i is None or j is None or slope[i] - slope[j] < tol
        if i is None or j is None or converged or n_steps == most_steps:
            break
        j = best_partner(i)
        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        move = min((slope[i] - slope[j]) / curvature(i, j), room_i, room_j)
        beta[i] = upper[i] if math.isclose(move, room_i, rel_tol=1e-13) else beta[i] + move
        beta[j] = lower[j] if math.isclose(move, room_j, rel_tol=1e-13) else beta[j] - move
        slope = [slope[k] - move * (K[i][k] - K[j][k]) for k in rows]
        n_steps += 1

    # A row strictly inside its bounds lies on the margin, which fixes the bias.
    free = [k for k in rows if lower[k] < beta[k] < upper[k]]
    witnesses = free or [k for k in (i, j) if k is not None]
    bias = sum(slope[k] for k in witnesses) / max(len(witnesses), 1)
    objective = sum(beta[k] * (signs[k] + slope[k]) for k in rows) / 2
    return SVMSolution(np.array([abs(b) for b in beta]), bias, objective, n_steps, converged)
