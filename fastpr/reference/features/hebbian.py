"""The generalised Hebbian algorithm (Sanger, 1989)."""

from typing import Any

import numpy as np

from ..core.lists import as_lists, dot, one_each, precision_of, visits


def hebbian_epoch(
    X: Any, weights: Any, *, learning_rate: Any, order: Any = None, mean: Any = None
) -> Any:
    """Make one pass of Δw_j = γ y_j (x - Σ_{k≤j} y_k w_k), where y = W x.

    Examples
    --------
    >>> from fastpr.reference import hebbian_epoch
    >>> X = [[3.0, 4.0], [-3.0, -4.0]] * 50
    >>> hebbian_epoch(X, [[0.1, 0.0]], learning_rate=0.01).round(3)
    array([[0.6, 0.8]])
    """
    rows, W = as_lists(X), as_lists(weights)
    centre = one_each(0 if mean is None else mean, len(W[0]))
    steps = visits(order, len(rows))
    for row, rate in zip(steps, one_each(learning_rate, len(steps)), strict=True):
        x = [v - m for v, m in zip(rows[row], centre, strict=True)]
        y = [dot(w, x) for w in W]
        unexplained = x
        for j in range(len(W)):
            unexplained = [r - y[j] * w for r, w in zip(unexplained, W[j], strict=True)]
            W[j] = [w + rate * y[j] * r for w, r in zip(W[j], unexplained, strict=True)]
    return np.array(W, precision_of(weights))


def hebbian_sums(X: Any, weights: Any, *, mean: Any = None, single_precision: bool = False) -> Any:
    """Add up Hebb's term y_j x over the rows, where y = W x.

    Examples
    --------
    >>> from fastpr.reference import hebbian_sums
    >>> hebbian_sums([[3.0, 4.0], [-3.0, -4.0]], [[1.0, 0.0]])
    array([[18., 24.]])
    """
    W = as_lists(weights)
    centre = one_each(0 if mean is None else mean, len(W[0]))
    sums = [[0.0] * len(w) for w in W]
    for row in as_lists(X):
        x = [v - m for v, m in zip(row, centre, strict=True)]
        for j, w in enumerate(W):
            y = dot(w, x)
            sums[j] = [s + y * v for s, v in zip(sums[j], x, strict=True)]
    return np.array(sums)
