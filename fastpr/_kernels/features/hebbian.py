"""Hebbian learning: Sanger's rule row by row, and Hebb's term summed over rows."""

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.vector_math import rows_ahead, scheduled
from ..simd.vector_type import REGISTER_COUNT

# Units that share one trip of the residual to memory and back.
UNITS_AT_ONCE = 4
# A tile of sums fills three quarters of the registers: units by rows, or by vectors.
TILE_UNITS = 6
TILE_DEPTH = REGISTER_COUNT // 8
TILE_SUMS = TILE_UNITS * TILE_DEPTH
# Rows that share one trip of the Hebbian sums to memory and back.
ROWS_AT_ONCE = 32


@inline
def _update_units(
    weights: Array, first: int, rate: float, outputs: Array, residual: Array, coming: Array
) -> None:
    zero = simd.zeros(weights, 1)
    negated, gains = simd.registers(UNITS_AT_ONCE, zero), simd.registers(UNITS_AT_ONCE, zero)
    sums = simd.registers(UNITS_AT_ONCE, zero)
    for unit in range(UNITS_AT_ONCE):
        negated[unit] = simd.splat(-outputs[first + unit], zero)
        gains[unit] = simd.splat(rate * outputs[first + unit], zero)
        sums[unit] = zero
    for at in range(0, weights.shape[1], simd.lanes(zero)):
        rest, x = simd.load(residual, at, zero), simd.load(coming, at, zero)
        for unit in range(UNITS_AT_ONCE):
            w = simd.load(weights, (first + unit, at), zero)
            rest = simd.fma(negated[unit], w, rest)
            w = simd.fma(gains[unit], rest, w)
            simd.store(weights, (first + unit, at), w)
            sums[unit] = simd.fma(w, x, sums[unit])
        simd.store(residual, at, rest)
    for unit in range(UNITS_AT_ONCE):
        outputs[first + unit] = simd.total(sums[unit])


@jit
def hebbian_pass(
    X: Array, order: Array, rates: Array, mean: Array, weights: Array, staged: Array, outputs: Array
) -> None:
    """Train `weights`, padded with zeros to whole vectors and groups of units.

    The update for one row and the outputs for the next share one pass.
    `staged` has room for two rows. It and `outputs` start as zeros.
    """
    like = simd.convert(simd.zeros(weights, 1), np.float64)
    n_features, last, ahead = X.shape[1], len(order) - 1, rows_ahead(X)
    for step in range(len(order) + 1):
        residual, coming = staged[1 - step % 2], staged[step % 2]
        row, later = order[min(step, last)], order[min(step + ahead, last)]
        for at in range(0, n_features, simd.lanes(like)):
            simd.prefetch(X, (later, at))
            simd.prefetch(X, (later, at + simd.lanes(like) // 2))
            x = simd.load(X, (row, at), like, n_features - at)
            simd.store(coming, at, x - simd.load(mean, at, like))
        rate = scheduled(rates, max(step - 1, 0))
        for first in range(0, len(weights), UNITS_AT_ONCE):
            _update_units(weights, first, rate, outputs, residual, coming)


@inline
def _tile_outputs(
    X: Array, first: int, mean: Array, weights: Array, outputs: Array, fetched: int, pace: int
) -> int:
    """Set `outputs` for a tile of rows, and return `fetched`. Rows past the end repeat the last."""
    zero = simd.zeros(np.float64, 1)
    sums, x = simd.registers(TILE_SUMS, zero), simd.registers(TILE_DEPTH, zero)
    n_rows, n_features = X.shape
    for group in range(0, len(weights), TILE_UNITS):
        for cell in range(TILE_SUMS):
            sums[cell] = zero
        for at in range(0, n_features, simd.lanes(zero)):
            simd.prefetch(X, (0, fetched))
            fetched += pace
            centre = simd.load(mean, at, zero)
            for row in range(TILE_DEPTH):
                where = (min(first + row, n_rows - 1), at)
                x[row] = simd.load(X, where, zero, n_features - at) - centre
            for unit in range(TILE_UNITS):
                w = simd.load(weights, (group + unit, at), zero)
                for row in range(TILE_DEPTH):
                    cell = row * TILE_UNITS + unit
                    sums[cell] = simd.fma(x[row], w, sums[cell])
        for cell in range(TILE_SUMS):
            outputs[cell // TILE_UNITS, group + cell % TILE_UNITS] = simd.total(sums[cell])
    return fetched


@jit
def add_hebbian_sums(X: Array, mean: Array, weights: Array, outputs: Array, out: Array) -> None:
    """Add y xᵀ to `out` for each centred row x, where y = W x.

    `mean`, `weights` and `out` are padded with zeros to whole tiles. `outputs` has
    room for ROWS_AT_ONCE rows.
    """
    like = simd.zeros(np.float64, TILE_DEPTH)
    sums = simd.registers(TILE_UNITS, like)
    n_rows, n_features = X.shape
    # The next rows are fetched evenly through both loops, so that memory never idles.
    pace = -(-simd.lanes(like) * TILE_UNITS // (2 * len(weights)))
    for first in range(0, n_rows, ROWS_AT_ONCE):
        count, fetched = min(ROWS_AT_ONCE, n_rows - first), (first + ROWS_AT_ONCE) * n_features
        for row in range(0, count, TILE_DEPTH):
            fetched = _tile_outputs(X, first + row, mean, weights, outputs[row:], fetched, pace)
        for at in range(0, n_features, simd.lanes(like)):
            centre = simd.load(mean, at, like)
            for group in range(0, len(weights), TILE_UNITS):
                for unit in range(TILE_UNITS):
                    sums[unit] = simd.load(out, (group + unit, at), like)
                for row in range(count):
                    simd.prefetch(X, (0, fetched))
                    fetched += pace
                    x = simd.load(X, (first + row, at), like, n_features - at) - centre
                    y = outputs[row, group:]
                    for unit in range(TILE_UNITS):
                        sums[unit] = simd.fma(x, y[unit], sums[unit])
                for unit in range(TILE_UNITS):
                    simd.store(out, (group + unit, at), sums[unit])
