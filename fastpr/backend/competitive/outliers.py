"""How far out an outlier lies."""

import numpy as np

from ..core.checks import Array

# An outlier lies this many times as far out as three quarters of the rows do.
OUTLIER_REACH = 5


def outlier_reach(distances: Array, factor: float = OUTLIER_REACH) -> float:
    """Return the distance past which a row is an outlier. Zeros and repeats show no spread."""
    positive = np.unique(distances[distances > 0])
    if len(positive) == 0:
        return np.inf
    return factor * float(positive[3 * (len(positive) - 1) // 4])


def known_medians(X: Array) -> Array:
    """Return a middle value of each column, or NaN if it has none."""
    middles = (np.maximum(np.count_nonzero(X == X, axis=0), 1) - 1) // 2
    return np.sort(X, axis=0)[middles, np.arange(X.shape[1])]
