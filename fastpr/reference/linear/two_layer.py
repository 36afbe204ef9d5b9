"""The hidden layer of sequential learning (Marchand, Golea and Ruján, 1990)."""

from typing import Any

import numpy as np

from ..core.lists import as_lists, dot


def unit_scores(X: Any, rows: Any, origin: Any, weights: Any) -> Any:
    """Return w·(x - origin) for some rows.

    Examples
    --------
    >>> unit_scores([[0.0], [1.0], [2.0]], [2, 0], [1.0], [3.0])
    array([ 3., -3.])
    """
    points, w, centre = as_lists(X), as_lists(weights), as_lists(origin)
    return np.array([dot(w, [v - o for v, o in zip(points[i], centre, strict=True)]) for i in rows])


def first_firing(X: Any, weights: Any, origins: Any, thresholds: Any) -> Any:
    """Find each row's first unit with w·(x - origin) > threshold, or the number of units.

    Examples
    --------
    >>> from fastpr.reference import first_firing
    >>> first_firing([[0.0], [1.0], [2.0]], [[1.0], [1.0]], [[0.0], [0.0]], [1.5, 0.5])
    array([2, 1, 0])
    """
    first = [len(weights)] * len(X)
    for j in reversed(range(len(weights))):
        for i, score in enumerate(unit_scores(X, range(len(X)), origins[j], weights[j])):
            if score > thresholds[j]:
                first[i] = j
    return np.array(first, np.intp)
