"""Linear SVMs on a working set."""

from typing import Any

import numpy as np

from ..core.lists import Matrix, Vector, add_up, as_lists, dot


def select_working_set(positives: Any, negatives: Any, scores: Any, n_buckets: int) -> Any:
    """Return the worst row of each side's buckets, and as many evenly spaced rows.

    Examples
    --------
    >>> select_working_set([0, 1, 2], [3], [5.0, 4.0, 6.0, 0.0], 1)
    array([1, 0, 3])
    """
    chosen = []
    for bucket in range(n_buckets):
        for side, worst in ((positives, min), (negatives, max)):
            if bucket < len(side):
                chosen.append(worst(side[bucket::n_buckets], key=lambda row: scores[row]))
            if len(side) > n_buckets:
                chosen.append(side[bucket * len(side) // n_buckets])
    return np.array(chosen, np.intp)


def signed_rows(X: Any, rows: Any, is_positive: Any, by_mean: bool = True) -> tuple[Any, Any]:
    """Return z = ±((x - centre) / range, 1/2) for some rows, and 2 / range.

    Examples
    --------
    >>> Z, scale = signed_rows([[0.0], [4.0]], [0, 1], [False, True])
    >>> Z.tolist(), scale.tolist()
    ([[0.5, -0.5], [0.5, 0.5]], [0.5])
    """
    columns, scale = [], []
    for column in zip(*as_lists([X[row] for row in rows]), strict=True):
        low, high = min(column), max(column)
        centre = add_up(column) / len(column) if by_mean else (low + high) / 2
        scale.append(2 / (high - low) if high > low else 0.0)
        columns.append([(value - centre) * scale[-1] / 2 for value in column])
    points = zip(is_positive, zip(*columns, strict=True), strict=True)
    Z = [[value if positive else -value for value in (*x, 0.5)] for positive, x in points]
    return np.array(Z), np.array(scale)


def box_minimum(Q: Matrix, upper: Vector, n_epochs: int) -> Vector:
    """Minimise αᵀQα / 2 - Σα over 0 ≤ α ≤ upper, one α at a time."""
    alpha = [0.0] * len(Q)
    for _ in range(n_epochs):
        for i, row in enumerate(Q):
            alpha[i] = min(max(alpha[i] + (1 - dot(row, alpha)) / row[i], 0.0), upper[i])
    return alpha


def dual_coordinate_descent(Z: Any, n_epochs: int) -> tuple[Any, Any]:
    """Return α and w = Σαz of the SVM with C = 1, whose dual has Q = ZZᵀ.

    Examples
    --------
    >>> dual_coordinate_descent([[2.0], [4.0]], 1)
    (array([0.25, 0.  ]), array([0.5]))
    """
    rows = as_lists(Z)
    alpha = box_minimum([[dot(a, b) for b in rows] for a in rows], [1.0] * len(rows), n_epochs)
    return np.array(alpha), np.array([dot(alpha, column) for column in as_lists(np.transpose(Z))])
