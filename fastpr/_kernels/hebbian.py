"""Sanger's rule. The update for one row and the outputs for the next share one pass."""

import numpy as np

from . import simd
from .jit import Array, inline, jit
from .vector_math import rows_ahead, scheduled

# Units that share one trip of the residual to memory and back.
UNITS_AT_ONCE = 4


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
