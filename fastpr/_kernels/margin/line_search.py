"""The exact line search on a sum of convex terms, each quadratic in a band and linear outside."""

from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit

MAX_TRIALS = 60
# The search ends when the slope has fallen to this share of its first value.
SLOPE_REDUCTION = 1e-6


class Terms(NamedTuple):
    """A term's derivative, its *multiplier*, is clip(offset + curvature * value, lower, upper).

    Each array is (n_terms,).
    """

    value: Array
    offset: Array
    curvature: Array
    lower: Array
    upper: Array
    multiplier: Array
    side: Array  # -1 at the lower bound, 1 at the upper one, and 0 in the band between


@inline
def _derivatives(terms: Terms, direction: Array, step: float) -> tuple[float, float]:
    """Return by how much the sum's slope rises over a step, and its curvature there."""
    zero = simd.zeros(direction, 2)
    rise = bend = zero
    for at in range(0, len(direction), simd.lanes(zero)):
        left = len(direction) - at
        change = simd.load(direction, at, zero, left)
        curvature = simd.load(terms.curvature, at, zero, left)
        value = simd.fma(change, step, simd.load(terms.value, at, zero, left))
        free = simd.fma(curvature, value, simd.load(terms.offset, at, zero, left))
        multiplier = simd.minimum(
            simd.maximum(free, simd.load(terms.lower, at, zero, left)),
            simd.load(terms.upper, at, zero, left),
        )
        rise = simd.fma(multiplier - simd.load(terms.multiplier, at, zero, left), change, rise)
        bend = simd.fma(simd.where(multiplier == free, curvature, zero), change * change, bend)
    return simd.total(rise), simd.total(bend)


@jit
def line_minimum(terms: Terms, direction: Array, fall: float) -> float:
    """Return the step along `direction` to the least sum, whose slope at 0 is -`fall`."""
    short, long, step = 0.0, np.inf, 1.0
    for _ in range(MAX_TRIALS):
        rise, bend = _derivatives(terms, direction, step)
        if not abs(rise - fall) > SLOPE_REDUCTION * fall:
            break
        if rise < fall:
            short = step
        else:
            long = step
        step -= (rise - fall) / bend
        if not short < step < long:
            step = 2 * short if long == np.inf else (short + long) / 2 if short else long / 8
    return step


@jit
def move_terms(terms: Terms, direction: Array, step: float) -> int:
    """Take a step, update the multipliers and sides, and count the terms that changed sides."""
    value, offset, curvature, lower, upper, multiplier, side = terms
    zero, n_changed = simd.zeros(direction, 1), 0
    for at in range(0, len(direction), simd.lanes(zero)):
        left = len(direction) - at
        moved = simd.fma(
            simd.load(direction, at, zero, left), step, simd.load(value, at, zero, left)
        )
        free = simd.fma(
            simd.load(curvature, at, zero, left), moved, simd.load(offset, at, zero, left)
        )
        low, high = simd.load(lower, at, zero, left), simd.load(upper, at, zero, left)
        new_side = simd.where(free >= high, 1.0, zero) - simd.where(free <= low, 1.0, zero)
        n_changed += simd.count_true(simd.absolute(new_side - simd.load(side, at, zero, left)) > 0)
        simd.store(value, at, moved, left)
        simd.store(multiplier, at, simd.minimum(simd.maximum(free, low), high), left)
        simd.store(side, at, new_side, left)
    return n_changed
