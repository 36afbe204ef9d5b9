"""Checks and conversions of a chain's tables, on which NumPy takes longer than a short path."""

import math

import numpy as np

from .. import simd
from ..compiler.jit import Array, jit
from .state_vector import element

# Probabilities rounded to float32 or to six digits pass.
SUM_TOLERANCE = 1e-5


@jit
def first_improper(probabilities: Array) -> int:
    """Return the first row of a table that is no distribution, or -1."""
    row_length = probabilities.shape[1]
    for row in range(len(probabilities)):
        total = lowest = simd.zeros(np.float64, 1)
        for at in range(0, row_length, simd.lanes(total)):
            values = simd.load(probabilities, (row, at), total, row_length - at)
            total, lowest = total + values, simd.minimum(values, lowest)
        if simd.smallest(lowest) < 0 or not abs(simd.total(total) - 1) <= SUM_TOLERANCE:
            return row
    return -1


@jit
def normalize_rows(counts: Array, row_length: int) -> bool:
    """Scale the rows of a flattened table to sum to one. Return whether any is all zeros."""
    any_empty = False
    for row in range(len(counts) // row_length):
        first, sums = row * row_length, simd.zeros(np.float64, 1)
        for at in range(0, row_length, simd.lanes(sums)):
            sums += simd.load(counts, first + at, sums, row_length - at)
        total = simd.total(sums)
        any_empty |= total == 0
        for at in range(0, row_length if total else 0, simd.lanes(sums)):
            shares = simd.load(counts, first + at, sums, row_length - at) / total
            simd.store(counts, first + at, shares, row_length - at)
    return any_empty


@jit
def all_finite_above(table: Array, bound: float) -> bool:
    """Tell whether all values of a table are finite, and above `bound`."""
    n_proper = 0
    for row in range(len(table)):
        for column in range(table.shape[1]):
            n_proper += (table[row, column] > bound) & (table[row, column] < np.inf)
    return n_proper == table.size


@jit
def all_below(indices: Array, stop: int) -> bool:
    """Tell whether all `indices` lie from 0 up to but not including `stop`."""
    outside = 0
    for t in range(len(indices)):
        # A negative index, or a high one, sets the sign bit.
        outside |= indices[t] | (stop - 1 - indices[t])
    return outside >= 0


@jit
def add_up_lengths(lengths: Array, n_steps: int, edges: Array) -> bool:
    """Set the `edges` between sequences. Tell whether each has steps, and all have `n_steps`."""
    edges[0] = 0
    for piece in range(len(lengths)):
        if not 0 < lengths[piece] <= n_steps - edges[piece]:
            return False
        edges[piece + 1] = edges[piece] + lengths[piece]
    return edges[len(lengths)] == n_steps


@jit
def pad(values: Array, transposed: bool, logs: bool, fill: float, out: Array) -> None:
    """Put `values`, or their transpose or `logs`, at the top left of `out`, and `fill` the rest."""
    n_rows = values.shape[1] if transposed else len(values)
    n_columns = len(values) if transposed else values.shape[1]
    for row in range(len(out)):
        for column in range(out.shape[1]):
            value = fill
            if row < n_rows and column < n_columns:
                value = element(values, (column, row) if transposed else (row, column))
                value = math.log(value) if logs else value
            out[row, column] = value
