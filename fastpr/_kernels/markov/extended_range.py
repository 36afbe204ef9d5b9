"""Forward and backward recursions in which nothing can underflow.

Each number is a mantissa and an exponent of its own, both floats, and zero has the
exponent -inf. That has the range of logarithms with no exp or log in the loop. The
first axis of an array tells the two apart; the rest is as in `hmm_scaled`.
"""

import math

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd import Vector
from ..simd.vector_math import LOG2_E, ROUNDER, exp
from .forward_backward import row_maximum
from .state_vector import EXPONENT_BIAS, Width, doubles, element, known, split_exponent

MANTISSA, EXPONENT = range(2)
LN2 = math.log(2)
# Beyond this a float has no fraction left to round away.
WHOLE_NUMBERS = 2.0**50
# Exponents are brought back to zero long before their sums would round.
RECENTRE_BELOW = -(2.0**20)


@inline
def _power_of_two(exponent: Vector) -> Vector:
    """Return 2**exponent for whole numbers up to 1023, and 0 for NaN or too low a one."""
    return simd.shift_into_exponent(simd.maximum(exponent, -EXPONENT_BIAS) + ROUNDER)


@jit
def exponentiate(width: Width, logs: Array, table: Array, offsets: Array) -> None:
    """Set `offsets` to each row's maximum, and `table` to exp(logs - offsets)."""
    like = doubles(width)
    for row in range(len(logs)):
        offsets[row] = top = row_maximum(logs, row, like)
        for at in range(0, logs.shape[1], len(width)):
            bits = (simd.load(logs, (row, at), like) - top) * LOG2_E
            has_fraction = bits > -WHOLE_NUMBERS
            whole = simd.where(has_fraction, (bits + ROUNDER) - ROUNDER, bits)
            fraction = simd.where(has_fraction, bits - whole, 0.0)
            simd.store(table, (MANTISSA, row, at), exp(fraction * LN2))
            simd.store(table, (EXPONENT, row, at), whole)


@inline
def _predict(weights: Array, t: int, transmat: Array, at: int, zero: Vector) -> Vector:
    """Return the mantissas and exponents of one vector of weights[t] @ transmat."""
    top, total = zero - np.inf, zero
    for i in range(transmat.shape[1]):
        exponent = simd.load(transmat, (EXPONENT, i, at), zero) + element(weights, (EXPONENT, t, i))
        top = simd.maximum(exponent, top)
    for i in range(transmat.shape[1]):
        exponent = simd.load(transmat, (EXPONENT, i, at), zero) + element(weights, (EXPONENT, t, i))
        mantissa = simd.load(transmat, (MANTISSA, i, at), zero) * element(weights, (MANTISSA, t, i))
        total = simd.fma(mantissa, _power_of_two(exponent - top), total)
    return total, top


@jit
def forward(
    width: Width,
    transmat: Array,
    table: Array,
    offsets: Array,
    index: Array,
    edges: Array,
    prior: Array,
    weights: Array,
    predictions: Array,
    scores: Array,
    following: Array,
) -> bool:
    """Like `hmm_scaled.forward`, but keep each step's `predictions`, and never fail."""
    zero = doubles(width)
    n_lanes = known(width, weights.shape[2])
    for piece in range(len(edges) - 1):
        first, last = edges[piece], edges[piece + 1] - 1
        score = 0.0
        for t in range(first, last + 1):
            row, highest = index[t], zero - np.inf
            for at in range(0, n_lanes, len(width)):
                if t == first:
                    mantissa = simd.load(prior, (MANTISSA, at), zero)
                    exponent = simd.load(prior, (EXPONENT, at), zero)
                else:
                    mantissa, exponent = _predict(weights, t - 1, transmat, at, zero)
                simd.store(predictions, (MANTISSA, t, at), mantissa)
                simd.store(predictions, (EXPONENT, t, at), exponent)
                mantissa *= simd.load(table, (MANTISSA, row, at), zero)
                mantissa, carried = split_exponent(mantissa)
                exponent = exponent + simd.load(table, (EXPONENT, row, at), zero) + carried
                simd.store(weights, (MANTISSA, t, at), mantissa)
                simd.store(weights, (EXPONENT, t, at), exponent)
                highest = simd.maximum(exponent, highest)
            score += offsets[row]
            if t == last or simd.count_true(highest > RECENTRE_BELOW) == 0:
                top, sums = simd.largest(highest), zero
                for at in range(0, n_lanes, len(width)):
                    # An impossible sequence keeps its -inf, in place of -inf + inf.
                    exponent = simd.load(weights, (EXPONENT, t, at), zero) - top
                    exponent = simd.maximum(exponent, -np.inf)
                    simd.store(weights, (EXPONENT, t, at), exponent)
                    sums += simd.load(weights, (MANTISSA, t, at), zero) * _power_of_two(exponent)
                score += top * LN2
                if t == last and top > -np.inf:
                    total = simd.total(sums)
                    score += math.log(total)
                    for at in range(0, n_lanes, len(width)):
                        mantissa = simd.load(weights, (MANTISSA, t, at), zero)
                        simd.store(weights, (MANTISSA, t, at), mantissa / total)
        scores[piece] = score
    for at in range(0, n_lanes, len(width)):
        mantissa, exponent = _predict(weights, len(index) - 1, transmat, at, zero)
        simd.store(following, (MANTISSA, at), mantissa)
        simd.store(following, (EXPONENT, at), exponent)
    return True


@jit
def backward(
    width: Width,
    transposed: Array,
    edges: Array,
    continues: bool,
    weights: Array,
    predictions: Array,
    posteriors: Array,
    counts: Array,
) -> None:
    """Set `posteriors`, and add the expected moves from i to j to counts[j, i].

    Each state's posterior is shared among the states before it, in proportion to
    what they gave to its prediction. If the block's sequence `continues`, the rows
    of `predictions` and `posteriors` after the last step are given.
    """
    zero = doubles(width)
    for piece in range(len(edges) - 1):
        first, last = edges[piece], edges[piece + 1] - 1
        for t in range(last, first - 1, -1):
            for at in range(0, known(width, posteriors.shape[1]), len(width)):
                mantissa = simd.load(weights, (MANTISSA, t, at), zero)
                exponent = simd.load(weights, (EXPONENT, t, at), zero)
                if t == last and not continues:
                    simd.store(posteriors, (t, at), mantissa * _power_of_two(exponent))
                    continue
                posterior = zero
                for j in range(transposed.shape[1]):
                    later = element(posteriors, (t + 1, j))
                    if later > 0:
                        gap = exponent + simd.load(transposed, (EXPONENT, j, at), zero)
                        gap -= element(predictions, (EXPONENT, t + 1, j))
                        share = mantissa * simd.load(transposed, (MANTISSA, j, at), zero)
                        share *= _power_of_two(gap) * (
                            1 / element(predictions, (MANTISSA, t + 1, j))
                        )
                        posterior = simd.fma(share, later, posterior)
                        count = simd.load(counts, (j, at), zero)
                        simd.store(counts, (j, at), simd.fma(share, later, count))
                simd.store(posteriors, (t, at), posterior)
