"""Linear SVMs on a working set: choosing its rows, normalising them, and coordinate descent."""

import numpy as np

from .. import simd
from ..compiler.jit import Array, jit
from .blas import axpy, dot

# The smallest range that is divided by.
MIN_RANGE = 1e-300
# The constant feature that stands for the bias is as large as the others.
INTERCEPT_SCALING = 0.5


@jit
def select_working_set(
    positives: Array, negatives: Array, scores: Array, n_buckets: int, out: Array
) -> int:
    """Write the chosen rows into `out` (4 * n_buckets,), and return their number.

    `positives` and `negatives` index `scores` (n_rows,).
    """
    size = 0
    for turn in range(2 * n_buckets):
        bucket, side, sign = turn // 2, negatives if turn % 2 else positives, turn % 2 * 2.0 - 1
        if bucket < len(side):
            worst, violation = side[bucket], -np.inf
            for at in range(bucket, len(side), n_buckets):
                row = side[np.uintp(at)]
                if sign * scores[np.uintp(row)] > violation:
                    worst, violation = row, sign * scores[np.uintp(row)]
            out[size], out[size + 1] = worst, side[bucket * len(side) // n_buckets]
            size += 1 + (len(side) > n_buckets)
    return size


@jit
def signed_rows(
    X: Array, rows: Array, is_positive: Array, by_mean: bool, Z: Array, scale: Array
) -> None:
    """Write Z (n, width) and `scale` (width,) for `rows` (n,), whose classes are `is_positive`.

    `width` is n_features + 1, padded to whole vectors.
    """
    like = simd.zeros(np.float64, 1)
    n_features, share = X.shape[1], 1 / len(rows)
    for at in range(0, n_features, simd.lanes(like)):
        lowest, highest, mean = like + np.inf, like - np.inf, like
        for i in range(len(rows)):
            # Halves can be subtracted without overflow.
            half = simd.load(X, (rows[i], at), like, n_features - at) * 0.5
            lowest, highest = simd.minimum(half, lowest), simd.maximum(half, highest)
            mean = simd.fma(half, share, mean)
            simd.store(Z, (i, at), half)
        span = highest - lowest
        factor = simd.where(span > 0, 1 / simd.maximum(span, MIN_RANGE), 0.0)
        centre = simd.maximum(simd.minimum(mean, highest), lowest) if by_mean else lowest + span / 2
        simd.store(scale, at, factor)
        for i in range(len(rows)):
            sign = 2.0 * is_positive[i] - 1
            simd.store(Z, (i, at), (simd.load(Z, (i, at), like) - centre) * factor * sign)
    for i in range(len(rows)):
        Z[i, n_features] = (2.0 * is_positive[i] - 1) * INTERCEPT_SCALING


@jit
def dual_coordinate_descent(Z: Array, n_epochs: int, alpha: Array, w: Array) -> None:
    """Update `alpha` (n,) and w = alpha @ Z (width,), for signed rows Z (n, width)."""
    width = len(w)
    for step in range(n_epochs * len(Z)):
        i = step % len(Z)
        gradient = 1 - dot(width, Z[i], w)
        if alpha[i] < 1 if gradient > 0 else alpha[i] > 0:
            moved = min(max(alpha[i] + gradient / dot(width, Z[i], Z[i]), 0.0), 1.0)
            axpy(width, moved - alpha[i], Z[i], w)
            alpha[i] = moved
