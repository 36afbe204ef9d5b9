"""The assignment step of k-means for sparse rows, whose centres are sparse too.

An inverted index lists the centres that have each feature. A row keeps Hamerly's gap: a lower
bound on how much farther every other centre is than its own.
"""

import math
from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, jit
from ..core.sparse import CSR
from .metrics import COSINE
from .pairwise import MIN_PRODUCT_SHARE

# A feature that one centre in so many has gets a dense row.
DENSE_FEATURE_SHARE = 7
# Far above the rounding of a distance by products, as a share of it.
SPARSE_ROUNDING = 1e-7


class InvertedIndex(NamedTuple):
    """Centres by feature."""

    spans: Array  # (n_features, 2): in `centres` and `values`; or a row of `dense`, and -1
    centres: Array  # (n_stored,)
    values: Array  # (n_stored,)
    dense: Array  # (most dense features, padded centres)
    squares: Array  # (padded centres,): squared lengths, 0 for a cosine; infinite past the last


@jit
def fill_index(metric: int, centres: CSR, index: InvertedIndex) -> None:
    """Write the `index`, whose `spans` start as zeros."""
    spans, n_centres, n_listed, n_dense = index.spans, len(centres.indptr) - 1, 0, 0
    for feature in centres.indices:
        spans[np.uintp(feature), 1] += 1
    for feature in range(len(spans)):
        count = spans[feature, 1]
        if count * DENSE_FEATURE_SHARE >= len(index.squares):
            spans[feature, 0], spans[feature, 1] = n_dense, -1
            for centre in range(len(index.squares)):
                index.dense[n_dense, centre] = 0
            n_dense += 1
        else:
            spans[feature, 0] = spans[feature, 1] = n_listed
            n_listed += count
    for centre in range(n_centres):
        square = 0.0
        for at in range(centres.indptr[centre], centres.indptr[centre + 1]):
            span, value = spans[np.uintp(centres.indices[np.uintp(at)])], centres.data[np.uintp(at)]
            square += value * value
            if span[1] < 0:
                index.dense[np.uintp(span[0]), centre] = value
            else:
                index.centres[np.uintp(span[1])], index.values[np.uintp(span[1])] = centre, value
                span[1] += 1
        index.squares[centre] = 0.0 if metric == COSINE else square


@jit
def assign_sparse(
    span: tuple[int, int],
    metric: int,
    X: CSR,
    index: InvertedIndex,
    drifts: tuple[Array, float],
    rows: tuple[Array, Array, Array],
    workspace: tuple[Array, Array],
) -> None:
    """Bring the labels, gaps and costs of a span of `rows` up to date.

    `drifts` is each centre's, and the largest. A row that is skipped gets a cost of NaN. One so
    near its centre that the products cancel gets -1, and no label. `workspace` is room for the
    (padded centres,) and for the longest row's places, as (2, n_stored + 1).
    """
    (labels, gaps, costs), (products, places), spans = rows, workspace, index.spans
    like, wide = simd.zeros(products, 1), simd.zeros(products, 4)
    for row in range(span[0], span[1]):
        gaps[row] -= drifts[0][labels[row]] + drifts[1]
        costs[row] = np.nan
        if gaps[row] > 0:
            continue
        square, n_dense, n_listed = 0.0, 0, 0
        for at in range(X.indptr[row], X.indptr[row + 1]):
            feature, x = np.uintp(X.indices[np.uintp(at)]), np.float64(X.data[np.uintp(at)])
            simd.prefetch(spans, (X.indices[min(at + 32, len(X.indices) - 1)], 0))
            simd.prefetch(index.values, spans[feature, 0])
            simd.prefetch(index.centres, spans[feature, 0])
            places[0, np.uintp(n_dense)] = places[1, np.uintp(n_listed)] = at
            n_dense += spans[feature, 1] < 0
            n_listed += spans[feature, 1] >= 0
            square += x * x
        for first in range(0, len(products), simd.lanes(wide)):
            sums = wide
            for at in places[0, :n_dense]:
                place = spans[np.uintp(X.indices[np.uintp(at)]), 0]
                sums = simd.fma(
                    simd.load(index.dense, (place, first), wide), X.data[np.uintp(at)], sums
                )
            simd.store(products, first, sums)
        for at in places[1, :n_listed]:
            listed, x = spans[np.uintp(X.indices[np.uintp(at)])], np.float64(X.data[np.uintp(at)])
            for entry in range(listed[0], listed[1]):
                products[np.uintp(index.centres[np.uintp(entry)])] += (
                    x * index.values[np.uintp(entry)]
                )

        factor = -2.0 if metric != COSINE else -1 / math.sqrt(square) if square else 0.0
        base = 1.0 if metric == COSINE else square
        best = second = simd.splat(np.inf, like)
        winner = numbers = simd.lane_numbers(like)
        for first in range(0, len(products), simd.lanes(like)):
            offset = simd.load(index.squares, first, like) + base
            found = simd.fma(simd.load(products, first, like), factor, offset)
            winner = simd.where(found < best, numbers + first, winner)
            best, second = (
                simd.minimum(found, best),
                simd.minimum(second, simd.maximum(best, found)),
            )
        least = simd.smallest(best)
        label = simd.smallest(simd.where(best == least, winner, np.inf))
        other = simd.smallest(simd.where(winner == label, second, best))
        if not least >= 4 * MIN_PRODUCT_SHARE * base and (metric != COSINE or least != least):
            costs[row], gaps[row] = -1.0, 0.0
            continue
        labels[row], costs[row] = label, max(least, 0.0)
        if metric == COSINE:
            gaps[row] = other - least - SPARSE_ROUNDING
        else:
            gaps[row] = math.sqrt(other) * (1 - SPARSE_ROUNDING) - math.sqrt(least)


@jit
def squared_moves(before: CSR, after: CSR, scratch: Array, out: Array) -> None:
    """Write the squared distance of each pair of rows. `scratch` is (n_features,) zeros."""
    for row in range(len(out)):
        old = slice(before.indptr[row], before.indptr[row + 1])
        indices, data, total = before.indices[old], before.data[old], 0.0
        for at in range(len(data)):
            scratch[np.uintp(indices[at])] = data[at]
        for at in range(after.indptr[row], after.indptr[row + 1]):
            feature = np.uintp(after.indices[np.uintp(at)])
            total += (after.data[np.uintp(at)] - scratch[feature]) ** 2
            scratch[feature] = 0
        for feature in indices:
            total += scratch[np.uintp(feature)] ** 2
            scratch[np.uintp(feature)] = 0
        out[row] = total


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
    (n_features,) holds -1, and with `columns` (n_features, 3) is scratch space. As in `means.pyx`,
    a column is added up about its first value.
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
