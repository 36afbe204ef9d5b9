"""Weighted sums and extremes of columns."""

import numpy as np

from . import simd
from .jit import Array, jit

# Rows that share one trip of the running figures to memory and back.
ROWS_AT_ONCE = 8


@jit
def dense_moments(X: Array, sample_weight: Array, origin: Array, out: Array) -> None:
    """Update `out`: the sums of w * (x - origin) and of its square, minima, maxima.

    `sample_weight` is empty for all ones. `origin` and `out` are padded to whole vectors.
    """
    like = simd.zeros(np.float64, 1)
    n_rows, n_features = X.shape
    for first in range(0, n_rows, ROWS_AT_ONCE):
        for at in range(0, n_features, simd.lanes(like)):
            centre = simd.load(origin, at, like)
            sums, squares = simd.load(out, (0, at), like), simd.load(out, (1, at), like)
            lowest, highest = simd.load(out, (2, at), like), simd.load(out, (3, at), like)
            for row in range(first, min(first + ROWS_AT_ONCE, n_rows)):
                simd.prefetch(X, (row + ROWS_AT_ONCE, at))
                weight = sample_weight[row] if len(sample_weight) else 1.0
                x = simd.load(X, (row, at), like, n_features - at)
                deviation = x - centre
                weighted = deviation * weight
                sums += weighted
                squares = simd.fma(weighted, deviation, squares)
                if weight > 0:
                    lowest, highest = simd.minimum(x, lowest), simd.maximum(x, highest)
            simd.store(out, (0, at), sums)
            simd.store(out, (1, at), squares)
            simd.store(out, (2, at), lowest)
            simd.store(out, (3, at), highest)


@jit
def sparse_moments(
    X: tuple[Array, Array, Array], sample_weight: Array, origin: Array, out: Array
) -> None:
    """Like `dense_moments` on stored values, with a row of `out` for each column.

    Two more figures follow the four: the weight and the number of those values.
    """
    data, indices, indptr = X
    for row in range(len(indptr) - 1):
        weight = sample_weight[row] if len(sample_weight) else 1.0
        for at in range(indptr[row], indptr[row + 1]):
            x, figures = np.float64(data[at]), out[indices[at]]
            deviation = x - origin[indices[at]]
            figures[0] += weight * deviation
            figures[1] += weight * deviation * deviation
            if weight > 0:
                figures[2], figures[3] = min(figures[2], x), max(figures[3], x)
                figures[4] += weight
                figures[5] += 1
