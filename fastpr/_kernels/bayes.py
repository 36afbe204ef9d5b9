"""Counting categories, and adding up naive Bayes scores with classes across the lanes.

Column j of X holds the whole numbers from lowest[j] on, which stand for sizes[j]
rows of a table. The tables of all columns lie end to end. Any other value is missing.
"""

import numpy as np

from . import simd
from .jit import Array, inline, jit

MEAN, SHARPNESS, LOG_HEIGHT = range(3)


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
def gaussian_scores(X: Array, bells: Array, scores: Array) -> None:
    """Sum LOG_HEIGHT - ((x - MEAN) * SHARPNESS)² over the values that are not NaN.

    `bells` has the shape (n_features, 3, n_classes).
    """
    like = simd.zeros(np.float64, 1)
    n_classes = scores.shape[1]
    for row in range(len(X)):
        for at in range(0, n_classes, simd.lanes(like)):
            total, left = like, n_classes - at
            for column in range(X.shape[1]):
                x = np.float64(X[row, column])
                if x == x:
                    z = x - simd.load(bells, (column, MEAN, at), like, left)
                    z *= simd.load(bells, (column, SHARPNESS, at), like, left)
                    total += simd.load(bells, (column, LOG_HEIGHT, at), like, left) - z * z
            simd.store(scores, (row, at), total, left)
