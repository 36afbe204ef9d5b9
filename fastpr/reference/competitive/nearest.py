"""The winner search."""

import math
from typing import Any

import numpy as np

from ..core.lists import Matrix, Vector, add_up, as_lists, dot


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
    return find_winners(X, prototypes, metric)[:2]


def find_winners(
    X: Any,
    prototypes: Any,
    metric: str,
    *,
    ignore_nan: bool = False,
    runner_up: bool = False,
    summarise: Any = None,
    plan: Any = None,
) -> Any:
    """Return each row's nearest prototype, its distance and, if asked, the second nearest.

    Examples
    --------
    >>> from fastpr.reference.competitive import find_winners
    >>> find_winners([[3.0]], [[0.0], [9.0], [4.0]], "euclidean", runner_up=True)
    (array([2]), array([1.]), array([0]))
    """
    W = as_lists(prototypes)
    first, least, second = [], [], []
    for row in as_lists(X):
        is_blank = all(math.isnan(v) for v in row)
        x = [add_up(column) / len(W) for column in zip(*W, strict=True)] if is_blank else row
        ranks = sorted((dissimilarity(x, w, metric), k) for k, w in enumerate(W))
        first.append(ranks[0][1])
        least.append(math.nan if is_blank else distance(x, W[first[-1]], metric))
        second += [ranks[1][1]] if runner_up else []
    found = np.array(first, np.intp), np.array(least, float), np.array(second, np.intp)
    return summarise(X, found) if summarise else found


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
    matrix = [[distance(x, w, metric) for w in W] for x in as_lists(X)]
    return np.array(matrix, float).reshape(-1, len(W))
