"""Rows as short integers, from which their distances are bounded.

A row is centred and scaled, after being brought to length 1 for a cosine. A code is a step times
a vector of integers. If two codes lie within e and f of their rows and D apart, then by the
triangle inequality the rows' distance is within e + f of D. The *fine* code, of 16 bits for each
feature, is used in just that way.

The *coarse* code has 8 bits for each feature, or for each of some leading axes. If those leave
the lengths r and s, the rows' squared distance is at least max(D - e - f, 0)² + (r - s)². For any
ε between 0 and 1, that is at least

    (1 - ε) D² - 2 (e² + f²) / ε + r² + s² - 2 r s,

in which all but the two products belongs to one row or the other: its *bias*.
"""

import math
from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.integers import BYTE_LEVELS
from ..simd.tiles import GROUP_SIZE, PANEL_REGISTERS, PRODUCT, accumulate_tile
from .metrics import COSINE, MAX_SQUARED_NORM, MIN_SQUARED_NORM

# Of the coarse code: the step times sqrt(1 - ε), the bias, an upper bound on the length that the
# axes leave, and the sum of the integers. Of the fine code: the step, square and error.
CODE_STEP, CODE_BIAS, CODE_REST, CODE_SUM, FINE_STEP, FINE_SQUARE, FINE_ERROR = range(7)
# A fine code is this long but for rounding, so the product of two fits in int32.
FINE_LENGTH = 32_000
# A share of a row's length that covers its rounding to float32, and that of the float64 distances
# that define the winner.
FINE_ROUNDING = 2.0**-20
# A share of its square that covers those in a coarse bound, and the bound's own float32 arithmetic.
COARSE_ROUNDING = 2.0**-16
# A projection adds up runs of this many features, which keeps the bound on its rounding small.
PROJECTED_RUN = 32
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
    axes: Array  # (n_panels, padded features, lanes): orthonormal; or empty
    epsilon: float
    floor: float  # an error of every row, whatever its length


class Codes(NamedTuple):
    """Some rows' codes."""

    coarse: Array  # (n_rows, padded axes or features): int8, or viewed as int32
    fine: Array  # (n_rows, padded features): int16, or viewed as int32
    sizes: Array  # (n_rows, 8)


class EncodeWorkspace(NamedTuple):
    """One thread's scratch space, which starts as zeros."""

    rows: Array  # (GROUP_SIZE, padded features)
    as_group: Array  # (n_runs, PROJECTED_RUN, GROUP_SIZE): a view of `rows`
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
def _round_row(values: Array, step: np.float32, code: Array) -> tuple[float, float, int]:
    """Write the code of some values. Return its squared length, its error and its sum."""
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
    # The hundredth covers the rounding of the sum of squares.
    error = 1.01 * math.sqrt(simd.total(residuals))
    return np.float64(step) * step * simd.total(squares), error, simd.total(sums)


@inline
def _project(axes: Array, workspace: EncodeWorkspace) -> None:
    zero, runs = simd.zeros(axes, PANEL_REGISTERS), workspace.as_group
    sums = simd.registers(GROUP_SIZE, zero)
    for panel in range(len(axes)):
        for run in range(len(runs)):
            for member in range(GROUP_SIZE):
                sums[member] = zero
            accumulate_tile(PRODUCT, axes[panel, run * PROJECTED_RUN :], runs, run, sums)
            for member in range(GROUP_SIZE):
                place = member, panel * simd.lanes(zero)
                earlier = simd.load(workspace.projected, place, zero) if run else zero
                simd.store(workspace.projected, place, earlier + sums[member])


@inline
def _write_coarse(
    values: Array, length: float, encoding: Encoding, code: Array, sizes: Array
) -> None:
    """Write the coarse code and sizes of a row of this length, or of its projection."""
    like = simd.zeros(values, 1)
    largest, squares = simd.splat(MIN_CODE_LENGTH, like), simd.convert(like, np.float64)
    for at in range(0, len(values), simd.lanes(like)):
        largest = simd.maximum(largest, simd.absolute(simd.load(values, at, like)))
    step = np.float32(simd.largest(largest) / BYTE_LEVELS)
    square, error, sizes[CODE_SUM] = _round_row(values, step, code)
    rest = doubt = 0.0
    if len(encoding.axes):
        for at in range(0, len(values), simd.lanes(like)):
            squares += simd.load(values, at, squares) * simd.load(values, at, squares)
        n_roundings = PROJECTED_RUN + len(encoding.centre) // PROJECTED_RUN + 4
        slip = n_roundings * 2.0**-24 * math.sqrt(len(values)) * length
        error, doubt = error + slip, 2.1 * slip * length
        rest = max(length * length - simd.total(squares), 0.0)
    kept = 1 - encoding.epsilon
    bias = kept * square - 2 * error * error / encoding.epsilon + rest - doubt
    sizes[CODE_STEP], sizes[CODE_REST] = step * math.sqrt(kept), math.sqrt(rest + doubt)
    sizes[CODE_BIAS] = bias - COARSE_ROUNDING * (length * length + square + abs(bias))


@jit
def encode_rows(
    metric: int, X: Array, encoding: Encoding, codes: Codes, workspace: EncodeWorkspace
) -> None:
    """Write the `codes` of X, which is (n_rows, n_features)."""
    rows, projected, lengths = workspace.rows, workspace.projected, workspace.lengths
    centre, scale = encoding.centre, encoding.scale
    for first in range(0, len(X), GROUP_SIZE):
        count = min(GROUP_SIZE, len(X) - first)
        for member in range(count):
            lengths[member] = centre_row(metric, X[first + member], centre, scale, rows[member])
        _project(encoding.axes, workspace)
        for member in range(count):
            row, length, sizes = (
                first + member,
                max(lengths[member], 0.0),
                codes.sizes[first + member],
            )
            for at in range(0, X.shape[1], simd.line_length(X)):
                simd.prefetch(X, (row + GROUP_SIZE, at))
            sizes[FINE_STEP] = step = np.float32(max(length, MIN_CODE_LENGTH) / FINE_LENGTH)
            sizes[FINE_SQUARE], error, _ = _round_row(rows[member], step, codes.fine[row])
            sizes[FINE_ERROR] = error + FINE_ROUNDING * length + encoding.floor
            values = projected[member] if len(encoding.axes) else rows[member]
            _write_coarse(values, length, encoding, codes.coarse[row], sizes)
            if lengths[member] < 0:
                sizes[FINE_ERROR], sizes[CODE_BIAS] = NO_CODE_ERROR, -(NO_CODE_ERROR**2)
