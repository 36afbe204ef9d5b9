"""Rows of a support vector machine's kernel matrix, in float64."""

from . import simd
from .jit import Array, inline, jit
from .simd import Vector
from .tiles import (
    GROUP_SIZE,
    PANEL_REGISTERS,
    PRODUCT,
    SQUARED_DIFFERENCE,
    accumulate_tile,
    pack_panel,
)
from .vector_math import exp

LINEAR, POLYNOMIAL, GAUSSIAN, SIGMOID = range(4)

# The kind, gamma, coef0 and degree.
KernelFunction = tuple[int, float, float, int]

# tanh is 1 in float64 from here on.
TANH_SATURATES = 20.0


@inline
def _apply(function: KernelFunction, sums: Vector) -> Vector:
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


@jit
def gram_rows(
    function: KernelFunction,
    X: Array,
    start: int,
    stop: int,
    centre: Array,
    groups: Array,
    slots: Array,
    panel: Array,
    out: Array,
) -> None:
    """Set out[slots[m], start:stop] to K(member m of `groups`, X[start:stop] - centre).

    That range fills at least one panel. Gaussian kernels use direct differences,
    which do not cancel.
    """
    zero = simd.zeros(panel, PANEL_REGISTERS)
    sums = simd.registers(GROUP_SIZE, zero)
    finished = simd.registers(GROUP_SIZE, zero)
    for row in range(start, stop, simd.lanes(zero)):
        first = min(row, stop - simd.lanes(zero))
        pack_panel(X, first, centre, 1.0, panel)
        for group in range(len(groups)):
            for member in range(GROUP_SIZE):
                sums[member] = zero
            if function[0] == GAUSSIAN:
                accumulate_tile(SQUARED_DIFFERENCE, panel, groups, group, sums)
            else:
                accumulate_tile(PRODUCT, panel, groups, group, sums)
            # The loop below has no constant length, and would keep `sums` in memory.
            for member in range(GROUP_SIZE):
                finished[member] = sums[member]
            for member in range(min(GROUP_SIZE, len(slots) - group * GROUP_SIZE)):
                slot = slots[group * GROUP_SIZE + member]
                simd.store(out, (slot, first), _apply(function, finished[member]))


@jit
def gather_groups(X: Array, rows: Array, centre: Array, groups: Array) -> None:
    """Fill `groups` with X[rows] - centre, repeating the last row in any gaps."""
    for member in range(len(groups) * GROUP_SIZE):
        x = X[rows[min(member, len(rows) - 1)]]
        for feature in range(len(x)):
            groups[member // GROUP_SIZE, feature, member % GROUP_SIZE] = (
                x[feature] - centre[feature]
            )
