"""A classifier's last steps: linear scores of sparse rows, and the best of each row's scores."""

import numpy as np

from .. import simd
from ..compiler.jit import Array, jit


@jit
def sparse_scores(
    X: tuple[Array, Array, Array], first: int, weights: Array, intercept: Array, out: Array
) -> bool:
    """Score the rows from `first` on, and tell whether the scores are finite.

    `weights` has the shape (n_features, n_scores).
    """
    data, indices, indptr = X
    faults = zero = simd.zeros(np.float64, 1)
    for row in range(len(out)):
        stored = range(indptr[np.uintp(first + row)], indptr[np.uintp(first + row + 1)])
        for unit in range(0, out.shape[1], simd.lanes(zero)):
            total, left = zero, out.shape[1] - unit
            for at in stored:
                column = simd.load(weights, (np.uintp(indices[np.uintp(at)]), unit), zero, left)
                total = simd.fma(column, data[np.uintp(at)], total)
            total += simd.load(intercept, unit, zero, left)
            faults += total - total
            simd.store(out, (row, unit), total, left)
    return simd.total(faults) == 0


@jit
def best_columns(scores: Array, out: Array) -> None:
    """Write the first column in which each row has its highest score."""
    for row in range(len(scores)):
        best, highest = 0, scores[row, 0]
        for column in range(1, scores.shape[1]):
            best += (column - best) * (scores[row, column] > highest)
            highest = max(highest, scores[row, column])
        out[row] = best
