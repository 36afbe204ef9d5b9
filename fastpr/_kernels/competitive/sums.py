"""Sums of rows by label."""

from typing import Any

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..core.sparse import CSR


@inline
def _add(matrix: Array, row: Any, at: int, terms: simd.Vector) -> None:
    left = matrix.shape[1] - at
    simd.store(matrix, (row, at), simd.load(matrix, (row, at), terms, left) + terms, left)


@jit
def dense_sums(
    span: tuple[int, int],
    X: Array,
    sample_weight: Array,
    labels: Array,
    sums: Array,
    weights: Array,
) -> None:
    """Add each row to `sums` (n_labels, n_features), for one span of labels. NaN adds nothing.

    Its weight goes to `weights`: (n_labels, 1), or like `sums` to count only known features.
    """
    (first, stop), like, later = span, simd.zeros(sums, 1), 0
    for row in range(len(X)):
        if not first <= labels[row] < stop:
            continue
        while later < len(X) - 1 and (later <= row or not first <= labels[later] < stop):
            later += 1
        label, weight = np.uintp(labels[row]), sample_weight[row] if len(sample_weight) else 1.0
        if weights.shape[1] < X.shape[1]:
            weights[label, 0] += weight
        for at in range(0, X.shape[1], simd.lanes(like)):
            simd.prefetch(X, (later, at))
            x = simd.load(X, (row, at), like, X.shape[1] - at)
            _add(sums, label, at, simd.where(x == x, x * weight, 0.0))
            if weights.shape[1] == X.shape[1]:
                _add(weights, label, at, simd.where(x == x, simd.splat(weight, x), 0.0))


@jit
def sparse_sums(X: CSR, sample_weight: Array, labels: Array, sums: Array, weights: Array) -> None:
    """Like `dense_sums`, for all labels. `weights` is (n_labels, 1)."""
    data, indices, indptr = X
    for row in range(len(labels)):
        label, weight = np.uintp(labels[row]), sample_weight[row] if len(sample_weight) else 1.0
        weights[label, 0] += weight
        for at in range(indptr[row], indptr[row + 1]):
            sums[label, np.uintp(indices[np.uintp(at)])] += weight * data[np.uintp(at)]
