"""Counting categories, and adding up naive Bayes scores with classes across the lanes.

Column j of X holds the whole numbers from lowest[j] on, which stand for sizes[j]
rows of a table. The tables of all columns lie end to end. Any other value is missing.
"""

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit

MEAN, SHARPNESS, LOG_HEIGHT = range(3)
# Rows that share each load of a column's Gaussians, and whose sums need not wait for each other.
ROWS_AT_ONCE = 4


@inline
def _slot(value: float, lowest: int, size: int) -> int:
    x = np.float64(value)
    return int(x) - lowest if lowest <= x < lowest + size and int(x) == x else -1


@jit
def count_codes(
    X: Array, lowest: Array, sizes: Array, labels: Array, sample_weight: Array, counts: Array
) -> bool:
    """Add each row's weight to counts[slot, label]. Tell whether only NaN was left out."""
    complete = True
    for row in range(len(X)):
        weight = sample_weight[row] if len(sample_weight) else 1.0
        label, start = labels[row] if len(labels) else 0, 0
        for column in range(X.shape[1]):
            slot = _slot(X[row, column], lowest[column], sizes[column])
            if slot >= 0:
                counts[np.uintp(start + slot), np.uintp(label)] += weight
            elif X[row, column] == X[row, column]:
                complete = False
            start += sizes[column]
    return complete


@jit
def code_scores(X: Array, lowest: Array, sizes: Array, table: Array, scores: Array) -> None:
    """Sum for each row the rows of `table` that its values stand for."""
    like = simd.zeros(np.float64, 1)
    n_classes = scores.shape[1]
    for row in range(len(X)):
        for at in range(0, n_classes, simd.lanes(like)):
            total, start = like, 0
            for column in range(X.shape[1]):
                slot = _slot(X[row, column], lowest[column], sizes[column])
                if slot >= 0:
                    total += simd.load(table, (start + slot, at), like, n_classes - at)
                start += sizes[column]
            simd.store(scores, (row, at), total, n_classes - at)


@jit
def gaussian_scores(X: Array, bells: Array, base: Array, scores: Array) -> bool:
    """Add to `base` LOG_HEIGHT - ((x - MEAN) * SHARPNESS)² for each value that is not NaN.

    `bells` has the shape (n_features, 3, n_classes). Tells whether all the sums are finite.
    """
    faults = like = simd.zeros(np.float64, 1)
    n_classes, last, totals = scores.shape[1], len(X) - 1, simd.registers(ROWS_AT_ONCE, like)
    for first in range(0, len(X), ROWS_AT_ONCE):
        for at in range(0, n_classes, simd.lanes(like)):
            left = n_classes - at
            for slot in range(ROWS_AT_ONCE):
                totals[slot] = like
            for column in range(X.shape[1]):
                mean = simd.load(bells, (column, MEAN, at), like, left)
                sharpness = simd.load(bells, (column, SHARPNESS, at), like, left)
                height = simd.load(bells, (column, LOG_HEIGHT, at), like, left)
                for slot in range(ROWS_AT_ONCE):
                    x = simd.splat(X[np.uintp(min(first + slot, last)), column], like)
                    z = (x - mean) * sharpness
                    totals[slot] = simd.where(x == x, totals[slot] + (height - z * z), totals[slot])
            for slot in range(ROWS_AT_ONCE):
                faults += totals[slot] - totals[slot]
                total = totals[slot] + simd.load(base, at, like, left)
                simd.store(scores, (min(first + slot, last), at), total, left)
    return simd.total(faults) == 0
