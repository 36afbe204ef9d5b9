"""Linear scores of rows."""

from typing import Any

import numpy as np

from .lists import as_lists, dot, one_each

FLOAT64 = np.dtype(np.float64)


def linear_scores(
    X: Any,
    coef: Any,
    intercept: Any,
    *,
    centre: Any = None,
    scale: Any = None,
    dtype: Any = FLOAT64,
) -> Any:
    """Find scale · w·(x - centre) + b, for each row x and each row w of `coef`.

    Examples
    --------
    >>> linear_scores([[1.0, 2.0]], [[3.0, 4.0]], [0.5])
    array([[11.5]])
    """
    weights = as_lists(coef)
    origin = one_each(0 if centre is None else centre, len(weights[0]))
    factors = one_each(1 if scale is None else scale, len(weights))
    biases = one_each(0 if intercept is None else intercept, len(weights))
    scores = []
    for row in as_lists(X):
        x = [value - offset for value, offset in zip(row, origin, strict=True)]
        scores.append([s * dot(w, x) + b for s, w, b in zip(factors, weights, biases, strict=True)])
    return np.array(scores, dtype).reshape(-1, len(weights))
