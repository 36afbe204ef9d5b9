"""Rows of a support vector machine's kernel matrix."""

import math

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd import Vector
from ..simd.tiles import (
    GROUP_SIZE,
    PANEL_REGISTERS,
    PRODUCT,
    SQUARED_DIFFERENCE,
    accumulate_tile,
    add_term,
    pack_panel,
)
from ..simd.vector_math import LOG2_E, exp

LINEAR, POLYNOMIAL, GAUSSIAN, SIGMOID = range(4)

# The kind, gamma, coef0 and degree.
KernelFunction = tuple[int, float, float, int]
# The data, indices and index pointers of a compressed sparse matrix.
Compressed = tuple[Array, Array, Array]

# tanh is 1 in float64 from here on.
TANH_SATURATES = 20.0
# The groups that meet every panel in turn stay in the second-level cache.
CHUNK_BYTES = 256 * 1024

# The constants of `vector_math.exp`, for float32 and powers of two.
SINGLE_ROUNDER = 1.5 * 2.0**23 + 127
SINGLE_LOWEST_POWER = -100.0
SINGLE_SERIES = np.array(
    [math.log(2) ** power / math.factorial(power) for power in range(7, -1, -1)], np.float32
)
SINGLE_TERMS = len(SINGLE_SERIES)


@inline
def _single_gaussian(squares: Vector) -> Vector:
    """Return exp(-squares) for float32 lanes."""
    power = simd.maximum(squares * -LOG2_E, SINGLE_LOWEST_POWER)
    rounded = power + SINGLE_ROUNDER
    rest = power - (rounded - SINGLE_ROUNDER)
    series = simd.splat(SINGLE_SERIES[0], rest)
    for term in range(1, SINGLE_TERMS):
        series = simd.fma(series, rest, SINGLE_SERIES[term])
    return series * simd.shift_into_exponent(rounded)


@inline
def _apply(function: KernelFunction, sums: Vector) -> Vector:
    """Turn float64 products, or squared distances, into the kernel's values."""
    kind, gamma, coef0, degree = function
    if kind == LINEAR:
        return sums
    if kind == GAUSSIAN:
        return exp(sums * -gamma)
    base = simd.fma(sums, gamma, coef0)
    if kind == SIGMOID:
        return 1.0 - 2.0 / (exp(2.0 * simd.minimum(TANH_SATURATES, base)) + 1.0)
    power = simd.splat(1.0, sums)
    while degree:
        if degree & 1:
            power *= base
        base *= base
        degree >>= 1
    return power


@inline
def _apply_in_place(function: KernelFunction, values: Array, size: int) -> None:
    like = simd.zeros(values, PANEL_REGISTERS)
    for at in range(0, size, simd.lanes(like)):
        simd.store(values, at, _apply(function, simd.load(values, at, like, size - at)), size - at)


@jit
def pack_rows(X: Array, centre: Array, scale: float, panels: Array) -> None:
    """Fill `panels` with (X - centre) * scale. X has a row for every lane."""
    for panel in range(len(panels)):
        pack_panel(X, panel * panels.shape[2], centre, scale, panels[panel])


@jit
def gather_groups(X: Array, rows: Array, centre: Array, scale: float, groups: Array) -> None:
    """Fill `groups` with (X[rows] - centre) * scale, repeating the last row in any gaps."""
    for member in range(len(groups) * GROUP_SIZE):
        x, group = X[rows[min(member, len(rows) - 1)]], groups[member // GROUP_SIZE]
        for feature in range(len(x)):
            group[feature, member % GROUP_SIZE] = (x[feature] - centre[feature]) * scale


@jit
def gram_rows(
    function: KernelFunction, panels: Array, groups: Array, slots: Array, out: Array, first: int
) -> None:
    """Write K(member m of `groups`, each lane of `panels`) from out[slots[m], first] on.

    Gaussian kernels use direct differences, which do not cancel. Float32 panels
    mean a Gaussian kernel with gamma 1.
    """
    zero = simd.zeros(panels, PANEL_REGISTERS)
    is_single = simd.lanes(zero) > simd.lanes(simd.zeros(np.float64, PANEL_REGISTERS))
    sums = simd.registers(GROUP_SIZE, zero)
    finished = simd.registers(GROUP_SIZE, zero)
    chunk = CHUNK_BYTES // groups.strides[0] + 1
    for start in range(0, len(groups), chunk):
        for panel in range(len(panels)):
            for group in range(start, min(start + chunk, len(groups))):
                for member in range(GROUP_SIZE):
                    sums[member] = zero
                if is_single or function[0] == GAUSSIAN:
                    accumulate_tile(SQUARED_DIFFERENCE, panels[panel], groups, group, sums)
                else:
                    accumulate_tile(PRODUCT, panels[panel], groups, group, sums)
                # The loop below has no constant length, and would keep `sums` in memory.
                for member in range(GROUP_SIZE):
                    finished[member] = sums[member]
                for member in range(min(GROUP_SIZE, len(slots) - group * GROUP_SIZE)):
                    total = finished[member]
                    simd.store(
                        out,
                        (slots[group * GROUP_SIZE + member], first + panel * simd.lanes(zero)),
                        _single_gaussian(total) if is_single else _apply(function, total),
                    )


@jit
def lone_row(function: KernelFunction, x: Array, X: Array, out: Array) -> bool:
    """Set out[j] to K(x, X[j]) if x is finite, and tell whether it is."""
    for value in x:
        if not math.isfinite(value):
            return False
    zero = simd.zeros(out, PANEL_REGISTERS)
    term = SQUARED_DIFFERENCE if function[0] == GAUSSIAN else PRODUCT
    for row in range(len(X)):
        sums = zero
        for at in range(0, len(x), simd.lanes(zero)):
            left = len(x) - at
            theirs = simd.load(X, (row, at), zero, left)
            sums = add_term(term, simd.load(x, at, zero, left), theirs, sums)
        out[row] = simd.total(sums)
    _apply_in_place(function, out, len(X))
    return True


@jit
def sparse_rows(
    function: KernelFunction,
    by_row: Compressed,
    rows: Array,
    by_column: Compressed,
    squares: Array,
    slots: Array,
    out: Array,
) -> None:
    """Write K(rows[m] of one matrix, each row of another) to out[slots[m]].

    The second matrix is stored by column, and its rows have the squared lengths `squares`.
    """
    values, features, row_starts = by_row
    others, owners, column_starts = by_column
    for member in range(len(rows)):
        sums, square = out[slots[member]], 0.0
        for j in range(len(squares)):
            sums[j] = 0.0
        for entry in range(row_starts[rows[member]], row_starts[rows[member] + 1]):
            value, feature = np.float64(values[entry]), features[entry]
            square += value * value
            for at in range(np.uintp(column_starts[feature]), np.uintp(column_starts[feature + 1])):
                sums[np.uintp(owners[at])] += value * others[at]
        if function[0] == GAUSSIAN:
            for j in range(len(squares)):
                sums[j] = abs(square + squares[j] - 2.0 * sums[j])
        _apply_in_place(function, sums, len(squares))


@jit
def stored_rows(K: Array, columns: Array, rows: Array, slots: Array, out: Array) -> None:
    """Copy rows of the submatrix K[columns][:, columns] to out[slots]."""
    for member in range(len(rows)):
        source, target = K[columns[rows[member]]], out[slots[member]]
        for j in range(len(columns)):
            target[j] = source[np.uintp(columns[j])]
