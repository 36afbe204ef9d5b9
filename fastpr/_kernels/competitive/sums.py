"""Sums of rows by label, for k-means and the batch map."""

from typing import Any, NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..core.sparse import CSR
from ..simd.vector_math import prefetch_row, rows_ahead

# A label's count of rows, their weight, their summed magnitudes, and all that came or went.
TALLY_COUNT, TALLY_WEIGHT, TALLY_MASS, TALLY_TURNOVER = range(4)
# Running sums are added up afresh once this many times their size has passed through them.
MAX_TURNOVER = 1e4


class Totals(NamedTuple):
    """Running sums. A label's tallies share a row, so that threads seldom share a cache line."""

    sums: Array  # (n_labels, padded features)
    tallies: Array  # (n_labels, 4)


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


@inline
def _add_row(totals: Totals, label: int, x: Array, weight: float) -> None:
    sums, tallies = totals
    mass = like = simd.zeros(sums, 1)
    for at in range(0, len(x), simd.lanes(like)):
        term = simd.load(x, at, like, len(x) - at) * weight
        simd.store(sums, (label, at), simd.load(sums, (label, at), like) + term)
        mass += simd.absolute(term)
    sign, size = 1.0 if weight > 0 else -1.0, simd.total(mass)
    tallies[label, TALLY_COUNT] += sign
    tallies[label, TALLY_WEIGHT] += weight
    tallies[label, TALLY_MASS] += sign * size
    tallies[label, TALLY_TURNOVER] += size


@jit
def update_sums(
    span: tuple[int, int],
    X: Array,
    sample_weight: Array,
    before: Array,
    labels: Array,
    totals: Totals,
    queue: Array,
) -> bool:
    """Move rows whose label has changed between the `totals`, for one span of labels.

    X is (n_rows, n_features). `before` (-1 for none), `labels`
    and, unless empty, `sample_weight` are (n_rows,). `queue` is scratch space of whole vectors.
    Tell whether those totals are still accurate.
    """
    like = simd.zeros(np.float32, 1)
    (lowest, stop), ahead = span, rows_ahead(X)
    for run in range(0, len(X), len(queue)):
        n_queued = 0
        for first in range(run, min(run + len(queue), len(X)), simd.lanes(like)):
            count = min(simd.lanes(like), len(X) - first)
            old, new = simd.load(before, first, like, count), simd.load(labels, first, like, count)
            ours = ((old >= lowest) & (old < stop)) | ((new >= lowest) & (new < stop))
            changed = simd.bits(ours) & ~simd.bits(old == new)
            while changed:
                queue[n_queued] = first + simd.lowest_bit(changed)
                changed &= changed - 1
                n_queued += 1
        for turn in range(min(ahead, n_queued)):
            prefetch_row(X, queue[turn])
        for turn in range(n_queued):
            prefetch_row(X, queue[min(turn + ahead, n_queued - 1)])
            row = queue[turn]
            weight = sample_weight[row] if len(sample_weight) else 1.0
            if weight > 0 and lowest <= before[row] < stop:
                _add_row(totals, before[row], X[row], -weight)
            if weight > 0 and lowest <= labels[row] < stop:
                _add_row(totals, labels[row], X[row], weight)
    (sums, tallies), accurate = totals, True
    for label in range(lowest, stop):
        if tallies[label, TALLY_COUNT] == 0:
            tallies[label, TALLY_WEIGHT] = tallies[label, TALLY_MASS] = tallies[
                label, TALLY_TURNOVER
            ] = 0
            for feature in range(sums.shape[1]):
                sums[label, feature] = 0
        accurate &= not tallies[label, TALLY_TURNOVER] > MAX_TURNOVER * tallies[label, TALLY_MASS]
    return accurate


@jit
def sparse_sums(X: CSR, sample_weight: Array, labels: Array, sums: Array, weights: Array) -> None:
    """Like `dense_sums`, for all labels. `weights` is (n_labels, 1)."""
    data, indices, indptr = X
    for row in range(len(labels)):
        label, weight = np.uintp(labels[row]), sample_weight[row] if len(sample_weight) else 1.0
        weights[label, 0] += weight
        for at in range(indptr[row], indptr[row + 1]):
            sums[label, np.uintp(indices[np.uintp(at)])] += weight * data[np.uintp(at)]
