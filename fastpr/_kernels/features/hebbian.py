"""Hebbian learning: Sanger's rule row by row, and Hebb's term summed over rows."""

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.vector_math import ceil_div, rows_ahead, scheduled
from ..simd.vector_type import REGISTER_COUNT

# Units that share one trip of the residual to memory and back.
SANGER_UNITS = 4
# A tile of sums fills three quarters of the registers: units by rows, or by vectors.
HEBBIAN_UNITS = 6
HEBBIAN_DEPTH = REGISTER_COUNT // 8
HEBBIAN_TILE = HEBBIAN_UNITS * HEBBIAN_DEPTH
# Rows that share one trip of the Hebbian sums to memory and back.
HEBBIAN_ROWS = 32


@inline
def _update_units(
    weights: Array, first: int, rate: float, outputs: Array, residual: Array, x_next: Array
) -> None:
    """Deflate `residual` by a group of units, move them, and set their `outputs` for `x_next`."""
    zero = simd.zeros(weights, 1)
    negated, gains = simd.registers(SANGER_UNITS, zero), simd.registers(SANGER_UNITS, zero)
    sums = simd.registers(SANGER_UNITS, zero)
    for unit in range(SANGER_UNITS):
        negated[unit] = simd.splat(-outputs[first + unit], zero)
        gains[unit] = simd.splat(rate * outputs[first + unit], zero)
        sums[unit] = zero
    for at in range(0, weights.shape[1], simd.lanes(zero)):
        r, x = simd.load(residual, at, zero), simd.load(x_next, at, zero)
        for unit in range(SANGER_UNITS):
            w = simd.load(weights, (first + unit, at), zero)
            r = simd.fma(negated[unit], w, r)
            w = simd.fma(gains[unit], r, w)
            simd.store(weights, (first + unit, at), w)
            sums[unit] = simd.fma(w, x, sums[unit])
        simd.store(residual, at, r)
    for unit in range(SANGER_UNITS):
        outputs[first + unit] = simd.total(sums[unit])


@jit
def hebbian_pass(
    X: Array, order: Array, rates: Array, mean: Array, weights: Array, x_pair: Array, outputs: Array
) -> None:
    """Apply Sanger's rule to rows in turn. One's update and the next one's outputs share a pass.

    Zeros pad the features to `width`, whole vectors, and the units to groups of SANGER_UNITS.

    X : (n_rows, n_features)
    order : (n_steps,), the rows to visit
    rates : (n_steps,) or (1,)
    mean : (width,)
    weights : (n_units, width), updated
    x_pair : (2, width), scratch that starts as zeros: the residual and the next row, by turns
    outputs : (n_units,), scratch that starts as zeros
    """
    like = simd.convert(simd.zeros(weights, 1), np.float64)
    n_features, last, ahead = X.shape[1], len(order) - 1, rows_ahead(X)
    for step in range(len(order) + 1):
        residual, x_next = x_pair[1 - step % 2], x_pair[step % 2]
        row, later = order[min(step, last)], order[min(step + ahead, last)]
        for at in range(0, n_features, simd.lanes(like)):
            simd.prefetch(X, (later, at))
            simd.prefetch(X, (later, at + simd.lanes(like) // 2))
            x = simd.load(X, (row, at), like, n_features - at)
            simd.store(x_next, at, x - simd.load(mean, at, like))
        rate = scheduled(rates, max(step - 1, 0))
        for first in range(0, len(weights), SANGER_UNITS):
            _update_units(weights, first, rate, outputs, residual, x_next)


@inline
def _tile_outputs(
    X: Array, first: int, mean: Array, weights: Array, outputs: Array, ahead: int, stride: int
) -> int:
    """Set `outputs` for a tile of rows. Rows past the end repeat the last.

    Return `ahead`, the flat index into X to prefetch, which advances by `stride` on each load.
    """
    zero = simd.zeros(weights, 1)
    sums, x = simd.registers(HEBBIAN_TILE, zero), simd.registers(HEBBIAN_DEPTH, zero)
    n_rows, n_features = X.shape
    for group in range(0, len(weights), HEBBIAN_UNITS):
        for cell in range(HEBBIAN_TILE):
            sums[cell] = zero
        for at in range(0, n_features, simd.lanes(zero)):
            simd.prefetch(X, (0, ahead))
            ahead += stride
            centre = simd.load(mean, at, zero)
            for row in range(HEBBIAN_DEPTH):
                where = (min(first + row, n_rows - 1), at)
                x[row] = simd.load(X, where, zero, n_features - at) - centre
            for unit in range(HEBBIAN_UNITS):
                w = simd.load(weights, (group + unit, at), zero)
                for row in range(HEBBIAN_DEPTH):
                    cell = row * HEBBIAN_UNITS + unit
                    sums[cell] = simd.fma(x[row], w, sums[cell])
        for cell in range(HEBBIAN_TILE):
            outputs[cell // HEBBIAN_UNITS, group + cell % HEBBIAN_UNITS] = simd.total(sums[cell])
    return ahead


@jit
def add_hebbian_sums(
    X: Array, mean: Array, weights: Array, offsets: Array, outputs: Array, out: Array, totals: Array
) -> None:
    """Add y xᵀ to `out` and y to `totals` for each centred row x, where y = W x - offsets.

    Zeros pad the features to `width`, and the units, to whole tiles. The arithmetic has the
    dtype of `weights`.

    X : (n_rows, n_features)
    mean : (width,)
    weights : (n_units, width)
    offsets : (n_units,)
    outputs : (HEBBIAN_ROWS, n_units), scratch
    out : (n_units, width), added to
    totals : (n_units,), added to
    """
    like = simd.zeros(weights, HEBBIAN_DEPTH)
    sums = simd.registers(HEBBIAN_UNITS, like)
    n_rows, n_features = X.shape
    # The next rows are fetched evenly through both loops, so that memory never idles.
    stride = ceil_div(simd.lanes(like) * HEBBIAN_UNITS, 2 * len(weights))
    for first in range(0, n_rows, HEBBIAN_ROWS):
        count, ahead = min(HEBBIAN_ROWS, n_rows - first), (first + HEBBIAN_ROWS) * n_features
        for row in range(0, count, HEBBIAN_DEPTH):
            ahead = _tile_outputs(X, first + row, mean, weights, outputs[row:], ahead, stride)
        for row in range(count):
            for unit in range(len(weights)):
                outputs[row, unit] -= offsets[unit]
                totals[unit] += outputs[row, unit]
        for at in range(0, n_features, simd.lanes(like)):
            centre = simd.load(mean, at, like)
            for group in range(0, len(weights), HEBBIAN_UNITS):
                for unit in range(HEBBIAN_UNITS):
                    sums[unit] = simd.load(out, (group + unit, at), like)
                for row in range(count):
                    simd.prefetch(X, (0, ahead))
                    ahead += stride
                    x = simd.load(X, (first + row, at), like, n_features - at) - centre
                    y = outputs[row, group:]
                    for unit in range(HEBBIAN_UNITS):
                        sums[unit] = simd.fma(x, y[unit], sums[unit])
                for unit in range(HEBBIAN_UNITS):
                    simd.store(out, (group + unit, at), sums[unit])
