"""Counting categories, and adding up their scores with classes across the lanes."""

from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit


class CodeRanges(NamedTuple):
    """The whole numbers that stand for each column's categories. Any other value is missing.

    Each has a *slot*: a row of a matrix in which the columns' ranges lie end to end.
    """

    lowest: Array  # (n_columns,)
    sizes: Array  # (n_columns,)


@inline
def _slot(value: float, lowest: int, size: int) -> int:
    x = np.float64(value)
    return int(x) - lowest if lowest <= x < lowest + size and int(x) == x else -1


@jit
def count_codes(
    X: Array, ranges: CodeRanges, labels: Array, sample_weight: Array, counts: Array
) -> bool:
    """Add each row's weight to `counts` (n_slots, n_classes). Tell whether only NaN was left out.

    `labels` and `sample_weight` are (n_rows,), or empty for class 0 and weight 1.
    """
    lowest, sizes = ranges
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
def code_scores(X: Array, ranges: CodeRanges, slot_scores: Array, scores: Array) -> None:
    """Set `scores` (n_rows, n_classes) to sums of the `slot_scores` (n_slots, n_classes)."""
    lowest, sizes = ranges
    like = simd.zeros(np.float64, 1)
    n_classes = scores.shape[1]
    for row in range(len(X)):
        for at in range(0, n_classes, simd.lanes(like)):
            total, start = like, 0
            for column in range(X.shape[1]):
                slot = _slot(X[row, column], lowest[column], sizes[column])
                if slot >= 0:
                    total += simd.load(slot_scores, (start + slot, at), like, n_classes - at)
                start += sizes[column]
            simd.store(scores, (row, at), total, n_classes - at)
