"""The means of rows by label, for k-means.

Each label adds up its rows' differences from one of them, its *origin*. A column that is
constant in a cluster then has that mean exactly, and a far offset costs no digits.
"""

from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..core.sparse import CSR
from ..simd.vector_math import prefetch_row, rows_ahead

# A label's count of rows, their weight and their squares about the origin; all the weight and
# all the squares that came or went; and whether its mean is out of date.
TALLY_COUNT, TALLY_WEIGHT, TALLY_SQUARES, WEIGHT_TURNOVER, SQUARES_TURNOVER, TALLY_DUE = range(6)
# A label is added up afresh once this many times its weight or scatter has passed through it.
MAX_TURNOVER = 1e8


class Totals(NamedTuple):
    """Running sums. A label's tallies fill a cache line, so that threads do not share one."""

    origins: Array  # (n_labels, padded features)
    sums: Array  # (n_labels, padded features)
    tallies: Array  # (n_labels, 8)
    means: Array  # (n_labels, n_features): written anew by each update
    inaccurate: Array  # (n_labels,): those that were emptied, to be added up afresh
    centred: bool  # if not, all origins are 0


@inline
def _add_row(totals: Totals, label: int, x: Array, weight: float) -> None:
    origins, sums, tallies = totals.origins, totals.sums, totals.tallies
    squares = like = simd.zeros(sums, 1)
    if tallies[label, TALLY_COUNT] == 0 and totals.centred:
        for at in range(0, len(x), simd.lanes(like)):
            simd.store(origins, (label, at), simd.load(x, at, like, len(x) - at))
    for at in range(0, len(x), simd.lanes(like)):
        step = simd.load(x, at, like, len(x) - at) - simd.load(origins, (label, at), like)
        simd.store(sums, (label, at), simd.load(sums, (label, at), like) + step * weight)
        squares = simd.fma(step, step, squares)
    square = simd.total(squares) * weight
    tallies[label, TALLY_COUNT] += 1.0 if weight > 0 else -1.0
    tallies[label, TALLY_WEIGHT] += weight
    tallies[label, TALLY_SQUARES] += square
    tallies[label, WEIGHT_TURNOVER] += abs(weight)
    tallies[label, SQUARES_TURNOVER] += abs(square)
    tallies[label, TALLY_DUE] = 1
    if tallies[label, TALLY_COUNT] == 0:
        _empty(totals, label)


@inline
def _empty(totals: Totals, label: int) -> None:
    for tally in range(totals.tallies.shape[1]):
        totals.tallies[label, tally] = 0
    for feature in range(totals.sums.shape[1]):
        totals.sums[label, feature] = 0


@inline
def _write_mean(totals: Totals, label: int) -> bool:
    """Write a label's mean, and tell whether it is accurate."""
    tallies, n_features = totals.tallies[label], totals.means.shape[1]
    squares = like = simd.zeros(totals.sums, 1)
    weight = tallies[TALLY_WEIGHT] or 1.0
    for at in range(0, n_features, simd.lanes(like)):
        step = simd.load(totals.sums, (label, at), like) / weight
        mean = simd.load(totals.origins, (label, at), like) + step
        simd.store(totals.means, (label, at), mean, n_features - at)
        squares = simd.fma(step, step, squares)
    scatter = tallies[TALLY_SQUARES] - weight * simd.total(squares) * totals.centred
    tallies[TALLY_DUE] = 0
    return (
        tallies[SQUARES_TURNOVER] <= MAX_TURNOVER * scatter
        and tallies[WEIGHT_TURNOVER] <= MAX_TURNOVER * weight
    )


@jit
def update_means(
    span: tuple[int, int],
    X: Array,
    sample_weight: Array,
    before: Array,
    labels: Array,
    totals: Totals,
    afresh: bool,
    queue: Array,
) -> None:
    """Move rows whose label has changed between the `totals`, for one span of labels.

    X is (n_rows, n_features). `before` (-1 for none), `labels`
    and, unless empty, `sample_weight` are (n_rows,). `queue` is scratch space of whole vectors.
    Totals that were added up `afresh` are as accurate as they can be.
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
                _add_row(totals, np.intp(before[row]), X[row], -weight)
            if weight > 0 and lowest <= labels[row] < stop:
                _add_row(totals, np.intp(labels[row]), X[row], weight)
    for label in range(lowest, stop):
        is_due = totals.tallies[label, TALLY_DUE] > 0
        totals.inaccurate[label] = not _write_mean(totals, label) and is_due and not afresh
        if totals.inaccurate[label]:
            _empty(totals, label)


@jit
def sparse_means(
    X: CSR,
    sample_weight: Array,
    rows_by_label: tuple[Array, Array],
    centred: bool,
    means: CSR,
    weights: Array,
    places: Array,
    columns: Array,
) -> None:
    """Write the `means`, with unsorted indices, and the `weights` of each label's rows.

    `rows_by_label` is the rows in order of label, and where each label's begin. `places`
    (n_features,) holds -1, and with `columns` (n_features, 3) is scratch space.
    """
    (order, starts), n_stored = rows_by_label, 0
    means.indptr[0] = 0
    for label in range(len(weights)):
        first, total = n_stored, 0.0
        for row in order[starts[label] : starts[label + 1]]:
            weight = sample_weight[row] if len(sample_weight) else 1.0
            total += weight
            for at in range(X.indptr[row], X.indptr[row + 1] if weight > 0 else 0):
                feature, x = np.uintp(X.indices[np.uintp(at)]), X.data[np.uintp(at)]
                if places[feature] < first:
                    places[feature], means.indices[n_stored] = n_stored, feature
                    new = columns[n_stored - first]
                    new[0], new[1], new[2] = x * centred, 0.0, 0.0
                    n_stored += 1
                column = columns[np.uintp(places[feature] - first)]
                column[1] += weight * (x - column[0])
                column[2] += weight
        for at in range(first, n_stored):
            column = columns[at - first]
            means.data[at] = column[0] * (column[2] / total) + column[1] / total
        weights[label], means.indptr[label + 1] = total, n_stored
