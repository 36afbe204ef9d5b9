"""The winner search, and learning by moving the winner and its neighbours."""

import math
from typing import Any

import numpy as np

from ..core.lists import Matrix, Vector, add_up, as_lists, dot, one_each, precision_of, visits


def dissimilarity(x: Vector, w: Vector, metric: str) -> float:
    """Return the distance, but leave a Euclidean one squared. NaN in x is missing."""
    if any(math.isnan(a) for a in x):
        w = [b for a, b in zip(x, w, strict=True) if not math.isnan(a)]
        x = [a for a in x if not math.isnan(a)]
    if metric == "euclidean":
        return add_up((a - b) * (a - b) for a, b in zip(x, w, strict=True))
    if metric == "manhattan":
        return add_up(abs(a - b) for a, b in zip(x, w, strict=True))
    lengths = math.sqrt(dot(x, x)) * math.sqrt(dot(w, w))
    return 1 - dot(x, w) / lengths if lengths else 1.0


def distance(x: Vector, w: Vector, metric: str) -> float:
    """Return the distance as it is reported."""
    found = dissimilarity(x, w, metric)
    return math.sqrt(found) if metric == "euclidean" else max(found, 0.0)


def winner(x: Vector, prototypes: Matrix, metric: str) -> int:
    """Return the nearest prototype: the first, if several are as near."""
    return min(range(len(prototypes)), key=lambda k: dissimilarity(x, prototypes[k], metric))


def nearest(X: Any, prototypes: Any, *, metric: str = "euclidean") -> tuple[Any, Any]:
    """Return each row's nearest prototype, and its distance.

    Examples
    --------
    >>> from fastpr.reference import nearest
    >>> nearest([[3.0, 4.0], [9.0, 9.0]], [[0.0, 0.0], [9.0, 8.0]])
    (array([0, 1]), array([5., 1.]))
    """
    W = as_lists(prototypes)
    rows = as_lists(X)
    winners = [winner(x, W, metric) for x in rows]
    least = [distance(x, W[k], metric) for x, k in zip(rows, winners, strict=True)]
    return np.array(winners, np.intp), np.array(least, float)


def distances(
    X: Any, prototypes: Any, *, metric: str = "euclidean", ignore_nan: bool = False
) -> Any:
    """Return the distance from every row to every prototype.

    Examples
    --------
    >>> from fastpr.reference import distances
    >>> distances([[3.0, 4.0]], [[0.0, 0.0], [3.0, 5.0]])
    array([[5., 1.]])
    """
    W = as_lists(prototypes)
    table = [[distance(x, w, metric) for w in W] for x in as_lists(X)]
    return np.array(table, float).reshape(-1, len(W))


def influence(a: Vector, b: Vector, period: Vector, radius: float, neighborhood: str) -> float:
    """Return h, the share of an update that a unit at b takes from a winner at a."""
    gaps = [min(abs(p - q), length - abs(p - q)) for p, q, length in zip(a, b, period, strict=True)]
    r = max(gaps) if neighborhood == "square" else math.hypot(*gaps)
    reach = 6 * radius if neighborhood == "gaussian" else radius
    if r * r > reach * reach * (1 + 1e-5):  # the slack keeps a hexagon's six neighbours in
        return 0.0
    return math.exp(-r * r / (2 * radius * radius)) if neighborhood == "gaussian" and r else 1.0


def competitive_epoch(
    X: Any,
    prototypes: Any,
    *,
    learning_rate: Any = 0.1,
    order: Any = None,
    metric: str = "euclidean",
    positions: Any = None,
    radius: Any = 1.0,
    neighborhood: str = "gaussian",
    period: Any = None,
    ignore_nan: bool = False,
) -> Any:
    """Make one pass of w += η h (x - w), for each row x and every prototype w.

    Examples
    --------
    >>> from fastpr.reference import competitive_epoch
    >>> competitive_epoch([[-2.0]], [[0.0], [1.0]], learning_rate=0.5).ravel()
    array([-1.,  1.])
    """
    rows, W = as_lists(X), as_lists(prototypes)
    steps = visits(order, len(rows))
    rates, radii = one_each(learning_rate, len(steps)), one_each(radius, len(steps))
    grid = [] if positions is None else as_lists(positions)
    periods = one_each(math.inf if period is None else period, len(grid[0])) if grid else []
    for row, rate, size in zip(steps, rates, radii, strict=True):
        x = rows[row]
        m = winner(x, W, metric)
        for k in range(len(W)):
            h = influence(grid[m], grid[k], periods, size, neighborhood) if grid else k == m
            if h:
                W[k] = [
                    w if math.isnan(v) else w + rate * h * (v - w)
                    for w, v in zip(W[k], x, strict=True)
                ]
    return np.array(W, precision_of(prototypes))
