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

That loses in proportion to D. Prototypes that lie much nearer to the origin than to the rows, as on
a smooth map, are better bounded *by lengths*. If the codes are c and d, and no longer than K - e
and L - f, the rows' product is at most c·d + e L + K f + r s. By Cauchy and Schwarz that is at most
c·d + R S, where R² = r² + ε K² + e² / ε. So R replaces r, and the bias is the row's square.
"""

import math
from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.integers import BYTE_LENGTH, BYTE_LEVELS, BYTE_RUN_WORDS, SHORT_SUMS
from ..simd.tiles import GROUP_SIZE, PANEL_REGISTERS, PRODUCT, accumulate_tile
from .metrics import COSINE, MAX_SQUARED_NORM, MIN_SQUARED_NORM

# Of the coarse code: the step times sqrt(1 - ε) or 1, the bias, and an upper bound on r or R.
# Of the fine code: the step, square and error.
CODE_STEP, CODE_BIAS, CODE_REST, FINE_STEP, FINE_SQUARE, FINE_ERROR = range(6)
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
    by_lengths: bool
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
def _round_row(values: Array, step: np.float32, code: Array) -> tuple[float, float]:
    """Write the code of some values. Return its squared length and its error."""
    residuals = like = simd.zeros(values, 1)
    squares = simd.convert(like, np.int32)
    inverse = 1 / step
    for at in range(0, len(values), simd.lanes(like)):
        x = simd.load(values, at, like)
        rounded = simd.fma(x, inverse, FLOAT32_ROUNDER) - FLOAT32_ROUNDER
        integers, residual = simd.convert(rounded, np.int32), simd.fma(rounded, -step, x)
        simd.store(code, at, integers)
        squares += integers * integers
        residuals = simd.fma(residual, residual, residuals)
    # The hundredth covers the rounding of the sum of squares.
    error = 1.01 * math.sqrt(simd.total(residuals))
    return np.float64(step) * step * simd.total(squares), error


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
def _coarse_step(values: Array) -> np.float32:
    """Return the least step that keeps a code within the limits of the byte tile."""
    heaviest = like = simd.zeros(values, 1)
    largest = simd.splat(MIN_CODE_LENGTH, like)
    for first in range(0, len(values), 4 * BYTE_RUN_WORDS):
        squares = like
        for at in range(0, 4 * BYTE_RUN_WORDS, simd.lanes(like)):
            x = simd.load(values, first + at, like)
            largest, squares = simd.maximum(largest, simd.absolute(x)), simd.fma(x, x, squares)
        heaviest = simd.maximum(heaviest, squares)
    step = simd.largest(largest) / BYTE_LEVELS
    if SHORT_SUMS:
        # A sum takes half of the lanes. Rounding its 16 values may add 2 to their length.
        step = max(
            step, math.sqrt(simd.largest(heaviest) * simd.lanes(like) / 2) / (BYTE_LENGTH - 2.1)
        )
    return np.float32(step)


@inline
def _write_coarse(
    values: Array, length: float, encoding: Encoding, code: Array, sizes: Array
) -> None:
    """Write the coarse code and sizes of a row of this length, or of its projection."""
    like = simd.zeros(values, 1)
    squares, step = simd.convert(like, np.float64), _coarse_step(values)
    square, error = _round_row(values, step, code)
    rest = doubt = 0.0
    if len(encoding.axes):
        for at in range(0, len(values), simd.lanes(like)):
            squares += simd.load(values, at, squares) * simd.load(values, at, squares)
        n_roundings = PROJECTED_RUN + len(encoding.centre) // PROJECTED_RUN + 4
        slip = n_roundings * 2.0**-24 * math.sqrt(len(values)) * length
        error, doubt = error + slip, 2.1 * slip * length
        rest = max(length * length - simd.total(squares), 0.0)
    epsilon, rest_square = encoding.epsilon, rest + doubt
    if encoding.by_lengths:
        kept, bias, longest = 1.0, length * length, math.sqrt(square) + error
        rest_square += epsilon * longest * longest + error * error / epsilon
    else:
        kept = 1 - epsilon
        bias = kept * square - 2 * error * error / epsilon + rest - doubt
    sizes[CODE_STEP], sizes[CODE_REST] = step * math.sqrt(kept), math.sqrt(rest_square)
    sizes[CODE_BIAS] = bias - COARSE_ROUNDING * (length * length + square + rest_square + abs(bias))


@jit
def encode_rows(
    metric: int,
    X: tuple[Array, Array],
    encoding: Encoding,
    codes: Codes,
    workspace: EncodeWorkspace,
) -> None:
    """Write the `codes` of X: a float32 and a float64 (n_rows, n_features), of which one is empty.

    Float32 rows and their float64 prototypes then share one compilation.
    """
    (singles, doubles), n_rows = X, len(codes.sizes)
    rows, projected, lengths = workspace.rows, workspace.projected, workspace.lengths
    centre, scale = encoding.centre, encoding.scale
    for first in range(0, n_rows, GROUP_SIZE):
        count = min(GROUP_SIZE, n_rows - first)
        for member in range(count):
            if len(singles):
                length = centre_row(metric, singles[first + member], centre, scale, rows[member])
            else:
                length = centre_row(metric, doubles[first + member], centre, scale, rows[member])
            lengths[member] = length
        _project(encoding.axes, workspace)
        for member in range(count):
            row, length = first + member, max(lengths[member], 0.0)
            sizes = codes.sizes[row]
            for at in range(0, singles.shape[1], simd.line_length(singles)):
                simd.prefetch(singles, (row + GROUP_SIZE, at))
            for at in range(0, doubles.shape[1], simd.line_length(doubles)):
                simd.prefetch(doubles, (row + GROUP_SIZE, at))
            sizes[FINE_STEP] = step = np.float32(max(length, MIN_CODE_LENGTH) / FINE_LENGTH)
            sizes[FINE_SQUARE], error = _round_row(rows[member], step, codes.fine[row])
            sizes[FINE_ERROR] = error + FINE_ROUNDING * length + encoding.floor
            values = projected[member] if len(encoding.axes) else rows[member]
            _write_coarse(values, length, encoding, codes.coarse[row], sizes)
            if lengths[member] < 0:
                sizes[FINE_ERROR], sizes[CODE_BIAS] = NO_CODE_ERROR, -(NO_CODE_ERROR**2)
