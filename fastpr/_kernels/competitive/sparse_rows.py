"""Loops over the rows of a CSR matrix, given as (data, indices, indptr)."""

import math

import numpy as np

from .. import simd
from ..compiler.jit import Array, jit
from ..simd.vector_math import position_of
from .distances import COSINE, EPSILON

Rows = tuple[Array, Array, Array]


@jit
def sparse_distances(
    metric: int,
    X: Rows,
    first: int,
    centre: Array,
    weights: Array,
    squares: Array,
    table: Array,
    winners: Array,
    least: Array,
) -> bool:
    """Find the winners of rows from `first` on. Tell whether their distances are finite.

    `weights` is (n_features, padded prototypes), less `centre` or of unit length, and
    `squares` is infinite for the padding. Unless `table` is empty, it gets all the
    distances, with Euclidean ones left squared.
    """
    data, indices, indptr = X
    zero, check = simd.zeros(weights, 1), 0.0
    for row in range(len(winners)):
        stored = range(indptr[first + row], indptr[first + row + 1])
        best, where, square = simd.splat(np.inf, zero), zero, 0.0
        for unit in range(0, len(squares), simd.lanes(zero)):
            # A loop of its own for the square would cost another mispredicted branch.
            products, square = zero, 0.0
            for at in stored:
                column = np.uintp(indices[np.uintp(at)])
                x = data[np.uintp(at)] - centre[column]
                products = simd.fma(simd.load(weights, (column, unit), zero), x, products)
                square += x * x
            factor = -2.0 if metric != COSINE else -1 / math.sqrt(square) if square else 0.0
            base = simd.load(squares, unit, zero) + (1.0 if metric == COSINE else square)
            found = simd.fma(products, factor, base)
            # A row that equals a prototype leaves only rounding, of either sign.
            found = simd.where(found < base * (8 * EPSILON), 0.0, found)
            if len(table):
                simd.store(table, (row, unit), found)
            where, best = simd.where(found < best, unit, where), simd.minimum(found, best)
        lowest = simd.smallest(best)
        least[row] = lowest if metric == COSINE else math.sqrt(lowest)
        winners[row] = position_of(lowest, best, where + simd.lane_numbers(zero))
        check += (lowest - lowest) + (square - square)
    return check == 0


@jit
def sparse_sums(X: Rows, sample_weight: Array, labels: Array, sums: Array, weights: Array) -> None:
    """Add each row, and its weight, to those of its label."""
    data, indices, indptr = X
    for row in range(len(labels)):
        label, weight = np.uintp(labels[row]), sample_weight[row] if len(sample_weight) else 1.0
        weights[label] += weight
        for at in range(indptr[row], indptr[row + 1]):
            sums[label, np.uintp(indices[np.uintp(at)])] += weight * data[np.uintp(at)]
