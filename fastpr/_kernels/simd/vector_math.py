"""Small numerical building blocks on top of `simd`."""

import math

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline
from . import Vector

# Enough requests in flight to hide the latency of main memory.
PREFETCH_BYTES = 4096

LOG2_E = 1 / math.log(2)
# ln 2 in two parts, the first short enough that its multiples are exact.
LN2_HIGH = 6.93147180369123816490e-01
LN2_LOW = 1.90821492927058770002e-10
# Adding this rounds to an integer and leaves it, biased, in the lowest bits.
ROUNDER = 1.5 * 2.0**52 + 1023
# Below this the result would be denormal, and those are slow.
LOWEST_EXPONENT = -708.0
# 1/12!, ..., 1/0!: within 2e-16 for |x| <= ln(2) / 2.
EXP_SERIES = np.array([1 / math.factorial(power) for power in range(12, -1, -1)])
EXP_TERMS = len(EXP_SERIES)


@inline
def ceil_div(dividend: int, divisor: int) -> int:
    """Return the quotient rounded up. Python may call this one too."""
    return -(-dividend // divisor)


@inline
def exp(x: Vector) -> Vector:
    """Return e**x for float64 lanes of at most 709. Numba's own is scalar."""
    rounded = simd.fma(x, LOG2_E, ROUNDER)
    doublings = rounded - ROUNDER
    rest = simd.fma(doublings, -LN2_LOW, simd.fma(doublings, -LN2_HIGH, x))
    series = simd.splat(EXP_SERIES[0], x)
    for term in range(1, EXP_TERMS):
        series = simd.fma(series, rest, EXP_SERIES[term])
    return simd.where(x < LOWEST_EXPONENT, 0.0, series * simd.shift_into_exponent(rounded))


@inline
def rows_ahead(X: Array) -> int:
    """Return how many rows early a shuffled pass should call `prefetch_row`."""
    return 1 + min(PREFETCH_BYTES // (X.shape[1] * X.itemsize), 15)


@inline
def prefetch_row(X: Array, row: int) -> None:
    """Ask for a row that a shuffled pass will reach soon."""
    for feature in range(0, X.shape[1], simd.line_length(X)):
        simd.prefetch(X, (row, feature))
    simd.prefetch(X, (row, X.shape[1] - 1))


@inline
def position_of(target: float, values: Vector, positions: Vector) -> int:
    """Return the lowest of `positions` among the lanes where `values` is `target`."""
    return int(simd.smallest(simd.where(values == target, positions, np.inf)))


@inline
def scheduled(schedule: Array, step: int) -> float:
    """Return a step's value. The last entry holds for all later steps."""
    return schedule[min(step, len(schedule) - 1)]
