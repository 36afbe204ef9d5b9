"""The hidden layer of sequential learning (Marchand, Golea and Ruján, 1990)."""

from typing import Any

import numpy as np

from ..core.lists import as_lists, dot


def first_firing(X: Any, weights: Any, origins: Any, thresholds: Any) -> Any:
    """Find each row's first unit with w·(x - origin) > threshold, or the number of units.

    Examples
    --------
    >>> from fastpr.reference import first_firing
    >>> first_firing([[0.0], [1.0], [2.0]], [[1.0], [1.0]], [[0.0], [0.0]], [1.5, 0.5])
    array([2, 1, 0])
    """
    units = list(zip(as_lists(weights), as_lists(origins), as_lists(thresholds), strict=True))

    def first(x: list[float]) -> int:
        for j, (w, origin, threshold) in enumerate(units):
            if dot(w, [v - o for v, o in zip(x, origin, strict=True)]) > threshold:
                return j
        return len(units)

    return np.array([first(x) for x in as_lists(X)], np.intp)
