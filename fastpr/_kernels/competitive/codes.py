"""Rows as short integers, each with a bound on how far its code lies from it.

A row is centred and scaled, after being brought to length 1 for a cosine. A code is a step times
a vector of integers. If two codes lie within e and f of their rows, then by the triangle
inequality the rows' distance is within e + f of the codes'.

The *fine* code has 16 bits for each feature. The *coarse* one has 8 bits, either for each feature
or for each of some leading axes and for the length that those leave. That map brings no two rows
farther apart, so a coarse code still bounds their distance from below.
"""

import math
from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.integers import BYTE_LEVELS
from ..simd.tiles import GROUP_SIZE, PANEL_REGISTERS, PRODUCT, accumulate_tile
from .metrics import COSINE, DISTANCE_EPS, MAX_SQUARED_NORM, MIN_SQUARED_NORM

# Of the coarse code and then the fine one: the step, the squared length, the error, and the
# sum of the integers.
CODE_STEP, CODE_SQUARE, CODE_ERROR, CODE_SUM, FINE_CODE = range(5)
# A fine code is this long but for rounding, so the product of two fits in int32.
FINE_LENGTH = 32_000
# Coarse distances are taken in float32, where their squares are off by under 2**-20 of the squared
# sum of the two lengths. So they are off by under this share of that sum.
COARSE_ROUNDING = 2.0**-10
# Covers the rounding of a row to float32, and of the float64 distances that define the winner.
FINE_ROUNDING = 2.0**-20
# Shorter rows count as this long, and longer ones get no code, so that float32 holds every square.
MIN_CODE_LENGTH, MAX_CODE_LENGTH = 1e-12, 1e15
# The error of a row without a code, which puts all its distances in doubt.
NO_CODE_ERROR = 1e18
# Adding and subtracting this rounds a float32 to an integer.
FLOAT32_ROUNDER = 1.5 * 2.0**23


class Encoding(NamedTuple):
    """How rows become codes: as (x - centre) * scale, and perhaps along some axes."""

    centre: Array  # (padded features,)
    scale: float
    axes: Array  # (n_panels, padded features, lanes): orthonormal, but the last is 0; or empty
    typical_rest: float  # taken from the length that the axes leave, to keep that small


class Codes(NamedTuple):
    """Some rows' codes."""

    coarse: Array  # (n_rows, padded axes or features): int8, or viewed as int32
    fine: Array  # (n_rows, padded features): int16, or viewed as int32
    sizes: Array  # (n_rows, 2 * FINE_CODE)


class EncodeWorkspace(NamedTuple):
    """One thread's scratch space, which starts as zeros."""

    rows: Array  # (GROUP_SIZE, padded features)
    as_group: Array  # (1, padded features, GROUP_SIZE): a view of `rows`
    projected: Array  # (GROUP_SIZE, padded axes)
    lengths: Array  # (GROUP_SIZE,)


@inline
def centre_row(metric: int, x: Array, centre: Array, scale: float, out: Array) -> float:
    """Write a row as float32 and return its length, or zeros and -1 if it is out of range."""
    squares = like = simd.zeros(np.float64, 2)
    factor = 1.0
    if metric == COSINE:
        for at in range(0, len(x), simd.lanes(like)):
            values = simd.load(x, at, like, len(x) - at)
            squares = simd.fma(values, values, squares)
        square, squares = simd.total(squares), like
        factor = 1 / math.sqrt(square) if MIN_SQUARED_NORM < square < MAX_SQUARED_NORM else np.nan
    for at in range(0, len(x), simd.lanes(like)):
        values = simd.load(x, at, like, len(x) - at) * factor
        values = (values - simd.load(centre, at, like)) * scale
        simd.store(out, at, values)
        squares = simd.fma(values, values, squares)
    length = math.sqrt(simd.total(squares))
    if length < MAX_CODE_LENGTH:
        return length
    for at in range(len(out)):
        out[at] = 0
    return -1.0


@inline
def _round_row(values: Array, step: np.float32, error: float, code: Array, sizes: Array) -> None:
    """Write the code of some values, and its sizes. `error` is what they are off by already."""
    residuals = like = simd.zeros(values, 1)
    squares = sums = simd.convert(like, np.int32)
    inverse = 1 / step
    for at in range(0, len(values), simd.lanes(like)):
        x = simd.load(values, at, like)
        rounded = simd.fma(x, inverse, FLOAT32_ROUNDER) - FLOAT32_ROUNDER
        integers, residual = simd.convert(rounded, np.int32), simd.fma(rounded, -step, x)
        simd.store(code, at, integers)
        squares, sums = squares + integers * integers, sums + integers
        residuals = simd.fma(residual, residual, residuals)
    sizes[CODE_STEP], sizes[CODE_SUM] = step, simd.total(sums)
    sizes[CODE_SQUARE] = np.float64(step) * step * simd.total(squares)
    # The hundredth covers the rounding of the sum of squares.
    sizes[CODE_ERROR] = 1.01 * math.sqrt(simd.total(residuals)) + error


@inline
def _append_rest(projected: Array, length: float, n_features: int, typical: float) -> float:
    """Write last the length that the axes leave. Return a bound on the error of it all."""
    squares = like = simd.zeros(np.float64, 1)
    for at in range(0, len(projected), simd.lanes(like)):
        values = simd.load(projected, at, like)
        squares = simd.fma(values, values, squares)
    rest = math.sqrt(max(length * length - simd.total(squares), 0.0))
    projected[-1] = rest - typical
    # Each coordinate rounds once for each feature, and the axes were rounded too.
    error = 1.01 * (n_features + 4) * 2.0**-24 * math.sqrt(len(projected)) * length
    square_error = 3 * error * length
    return error + square_error / max(rest, math.sqrt(square_error), MIN_CODE_LENGTH)


@jit
def encode_rows(
    metric: int, X: Array, encoding: Encoding, codes: Codes, workspace: EncodeWorkspace
) -> None:
    """Write the `codes` of X, which is (n_rows, n_features)."""
    (centre, scale, axes, typical_rest), (rows, as_group, projected, lengths) = encoding, workspace
    zero, like = simd.zeros(rows, PANEL_REGISTERS), simd.zeros(rows, 1)
    sums, n_features = simd.registers(GROUP_SIZE, zero), X.shape[1]
    # A cosine's own rounding does not shrink with the distance.
    floor = math.sqrt(8 * (n_features + 4) * DISTANCE_EPS) * scale * (metric == COSINE)
    for first in range(0, len(X), GROUP_SIZE):
        count = min(GROUP_SIZE, len(X) - first)
        for member in range(count):
            lengths[member] = centre_row(metric, X[first + member], centre, scale, rows[member])
        for panel in range(len(axes)):
            for member in range(GROUP_SIZE):
                sums[member] = zero
            accumulate_tile(PRODUCT, axes[panel], as_group, 0, sums)
            for member in range(GROUP_SIZE):
                simd.store(projected, (member, panel * simd.lanes(zero)), sums[member])
        for member in range(count):
            row, length, values = first + member, lengths[member], rows[member]
            for at in range(0, n_features, simd.line_length(X)):
                simd.prefetch(X, (row + GROUP_SIZE, at))
            error = FINE_ROUNDING * length + floor + MIN_CODE_LENGTH
            error = error if length >= 0 else NO_CODE_ERROR
            step = np.float32(max(length, MIN_CODE_LENGTH) / FINE_LENGTH)
            _round_row(values, step, error, codes.fine[row], codes.sizes[row, FINE_CODE:])
            if len(axes):
                values = projected[member]
                error += _append_rest(values, max(length, 0.0), n_features, typical_rest)
            largest = simd.splat(MIN_CODE_LENGTH, like)
            for at in range(0, len(values), simd.lanes(like)):
                largest = simd.maximum(largest, simd.absolute(simd.load(values, at, like)))
            step, sizes = np.float32(simd.largest(largest) / BYTE_LEVELS), codes.sizes[row]
            _round_row(values, step, error, codes.coarse[row], sizes)
            sizes[CODE_ERROR] += COARSE_ROUNDING * math.sqrt(sizes[CODE_SQUARE])
