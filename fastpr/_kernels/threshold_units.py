"""Threshold units that measure each row from an origin of their own."""

import numpy as np

from . import simd
from .jit import Array, inline, jit


@inline
def _score(X: Array, row: int, origin: Array, weights: Array) -> float:
    """Return weights · (x - origin), with the same bits in training and in prediction."""
    total = like = simd.zeros(np.float64, 1)
    for at in range(0, X.shape[1], simd.lanes(like)):
        left = X.shape[1] - at
        x = simd.load(X, (row, at), like, left) - simd.load(origin, at, like, left)
        total = simd.fma(x, simd.load(weights, at, like, left), total)
    return simd.total(total)


@jit
def unit_scores(X: Array, rows: Array, origin: Array, weights: Array, out: Array) -> None:
    """Write one unit's score for each of some rows."""
    for at in range(len(rows)):
        out[at] = _score(X, rows[at], origin, weights)


@jit
def first_firing(X: Array, weights: Array, origins: Array, thresholds: Array, out: Array) -> None:
    """Write each row's first unit to score above its threshold, or -1 on meeting NaN."""
    for row in range(len(X)):
        out[row] = len(weights)
        for unit in range(len(weights)):
            score = _score(X, row, origins[unit], weights[unit])
            if not score <= thresholds[unit]:
                out[row] = -1 if np.isnan(score) else unit
                break
