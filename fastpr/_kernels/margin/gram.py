"""Rows of a support vector machine's kernel matrix."""

import math
from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..core.sparse import CSR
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

LINEAR, POLY, RBF, SIGMOID, PRECOMPUTED = range(5)

# tanh is 1 in float64 from here on.
TANH_SATURATES = 20.0
# A squared distance below this share of the squared lengths has lost digits to their difference.
CANCELLED_SHARE = 1e-4
# The groups that meet every panel in turn stay in the second-level cache.
RESIDENT_GROUP_BYTES = 256 * 1024

# The constants of `vector_math.exp`, for float32 and powers of two.
EXP2_ROUNDER = 1.5 * 2.0**23 + 127
MIN_EXP2_POWER = -100.0
EXP2_SERIES = np.array(
    [math.log(2) ** power / math.factorial(power) for power in range(7, -1, -1)], np.float32
)
EXP2_TERMS = len(EXP2_SERIES)


class KernelFunction(NamedTuple):
    """LIBSVM's kernel parameters."""

    kind: int
    gamma: float
    coef0: float
    degree: int


class SparseColumns(NamedTuple):
    """Sparse rows, stored by column too."""

    columns: CSR  # (n_features, n_rows)
    rows: CSR  # (n_rows, n_features)
    squares: Array  # (n_rows,), the squared lengths


@inline
def _float32_rbf(squares: Vector) -> Vector:
    """Return exp(-squares) for float32 lanes."""
    power = simd.maximum(squares * -LOG2_E, MIN_EXP2_POWER)
    rounded = power + EXP2_ROUNDER
    rest = power - (rounded - EXP2_ROUNDER)
    series = simd.splat(EXP2_SERIES[0], rest)
    for term in range(1, EXP2_TERMS):
        series = simd.fma(series, rest, EXP2_SERIES[term])
    return series * simd.shift_into_exponent(rounded)


@inline
def _apply(function: KernelFunction, sums: Vector) -> Vector:
    """Turn float64 products, or squared distances, into the kernel's values."""
    kind, gamma, coef0, degree = function
    if kind == LINEAR:
        return sums
    if kind == RBF:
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
    """Write (X - centre) * scale to `panels` (n_panels, len(centre), lanes). X fills every lane."""
    for panel in range(len(panels)):
        pack_panel(X, panel * panels.shape[2], centre, scale, panels[panel])


@jit
def gather_groups(X: Array, rows: Array, centre: Array, scale: float, groups: Array) -> None:
    """Write (X[rows] - centre) * scale to `groups` (n_groups, n_features, GROUP_SIZE).

    The last row fills up the last group.
    """
    for member in range(len(groups) * GROUP_SIZE):
        x, group = X[rows[min(member, len(rows) - 1)]], groups[member // GROUP_SIZE]
        for feature in range(len(x)):
            group[feature, member % GROUP_SIZE] = (x[feature] - centre[feature]) * scale


@jit
def gram_rows(
    function: KernelFunction, panels: Array, groups: Array, slots: Array, out: Array, first: int
) -> None:
    """Write K(member m of `groups`, each lane of `panels`) from out[slots[m], first] on.

    `panels` and `groups` are those of `pack_rows` and `gather_groups`.
    RBF kernels use direct differences, which do not cancel. Float32 panels
    mean an RBF kernel with gamma 1.
    """
    zero = simd.zeros(panels, PANEL_REGISTERS)
    is_float32 = simd.lanes(zero) > simd.lanes(simd.zeros(np.float64, PANEL_REGISTERS))
    sums = simd.registers(GROUP_SIZE, zero)
    finished = simd.registers(GROUP_SIZE, zero)
    chunk = RESIDENT_GROUP_BYTES // groups.strides[0] + 1
    for start in range(0, len(groups), chunk):
        for panel in range(len(panels)):
            for group in range(start, min(start + chunk, len(groups))):
                for member in range(GROUP_SIZE):
                    sums[member] = zero
                if is_float32 or function.kind == RBF:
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
                        _float32_rbf(total) if is_float32 else _apply(function, total),
                    )


@jit
def unpacked_rows(function: KernelFunction, X: Array, Y: Array, out: Array) -> None:
    """Write K(X[i], Y[j]) to `out` (len(X), len(Y)), for rows too few to repay packing."""
    zero, n_features = simd.zeros(out, PANEL_REGISTERS), X.shape[1]
    term = SQUARED_DIFFERENCE if function.kind == RBF else PRODUCT
    for i in range(len(X)):
        for j in range(len(Y)):
            sums = zero
            for at in range(0, n_features, simd.lanes(zero)):
                x = simd.load(X, (i, at), zero, n_features - at)
                sums = add_term(term, x, simd.load(Y, (j, at), zero, n_features - at), sums)
            out[i, j] = simd.total(sums)
        _apply_in_place(function, out[i], len(Y))


@inline
def _squared_distance(X: CSR, i: int, Y: CSR, j: int) -> float:
    """Return |X[i] - Y[j]|² by direct differences. The indices of each row rise."""
    at, stop, total = np.int64(Y.indptr[j]), Y.indptr[j + 1], 0.0
    for entry in range(X.indptr[i], X.indptr[i + 1]):
        difference = np.float64(X.data[entry])
        while at < stop and Y.indices[at] <= X.indices[entry]:
            if Y.indices[at] == X.indices[entry]:
                difference -= Y.data[at]
            else:
                total += np.float64(Y.data[at]) * Y.data[at]
            at += 1
        total += difference * difference
    for rest in range(at, stop):
        total += np.float64(Y.data[rest]) * Y.data[rest]
    return total


@jit
def sparse_rows(
    function: KernelFunction, X: CSR, rows: Array, Y: SparseColumns, slots: Array, out: Array
) -> None:
    """Write K(X[rows[i]], each row of Y) to out[slots[i]]."""
    (data, indices, indptr), by_row, squares = Y
    for i in range(len(rows)):
        sums, square = out[slots[i]], 0.0
        for j in range(len(squares)):
            sums[j] = 0.0
        for entry in range(X.indptr[rows[i]], X.indptr[rows[i] + 1]):
            value, feature = np.float64(X.data[entry]), X.indices[entry]
            square += value * value
            for at in range(np.uintp(indptr[feature]), np.uintp(indptr[feature + 1])):
                sums[np.uintp(indices[at])] += value * data[at]
        if function.kind == RBF:
            for j in range(len(squares)):
                sums[j] = square + squares[j] - 2.0 * sums[j]
            for j in range(len(squares)):
                if sums[j] < CANCELLED_SHARE * square:
                    sums[j] = _squared_distance(X, rows[i], by_row, j)
        _apply_in_place(function, sums, len(squares))


@jit
def stored_rows(K: Array, subset: Array, rows: Array, slots: Array, out: Array) -> None:
    """Copy K[rows][:, subset] to out[slots]."""
    for i in range(len(rows)):
        source, target = K[rows[i]], out[slots[i]]
        for j in range(len(subset)):
            target[j] = source[np.uintp(subset[j])]
