"""Forward and backward recursions in which nothing can underflow.

Each number is a mantissa and an exponent of its own, both floats, and zero has the
exponent -inf. That has the range of logarithms with no exp or log in the loop. The
first axis of an array tells the two apart; the rest is as in `forward_backward`.
"""

import math
from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd import Vector
from ..simd.vector_math import LOG2_E, ROUNDER, exp
from .forward_backward import row_maximum
from .state_vector import EXPONENT_BIAS, Width, doubles, element, known, split_exponent

MANTISSA, EXPONENT = range(2)
LOG_OF_2 = math.log(2)
# Beyond this a float has no fraction left to round away.
MAX_FRACTIONAL = 2.0**50
# Exponents are brought back to zero long before their sums would round.
MIN_ALPHA_EXPONENT = -(2.0**20)


class Lattice(NamedTuple):
    """As `forward_backward.Lattice`, with predictions in place of scales."""

    likelihoods: Array  # (2, n_rows, n_lanes)
    log_maxima: Array  # (n_rows,)
    rows: Array  # (n_steps,)
    offsets: Array  # (n_sequences + 1,)
    alpha: Array  # (2, n_steps + 1, n_lanes)
    predictions: Array  # (2, n_steps + 1, n_lanes): alpha before each step's emission


@inline
def _power_of_two(exponent: Vector) -> Vector:
    """Return 2**exponent for whole numbers up to 1023, and 0 for NaN or too low a one."""
    return simd.shift_into_exponent(simd.maximum(exponent, -EXPONENT_BIAS) + ROUNDER)


@jit
def exponentiate(width: Width, logs: Array, likelihoods: Array, log_maxima: Array) -> None:
    """Set the two fields of a `Lattice` from log-likelihoods (n_rows, n_lanes)."""
    like = doubles(width)
    for row in range(len(logs)):
        log_maxima[row] = top = row_maximum(logs, row, like)
        for at in range(0, logs.shape[1], len(width)):
            bits = (simd.load(logs, (row, at), like) - top) * LOG2_E
            has_fraction = bits > -MAX_FRACTIONAL
            whole = simd.where(has_fraction, (bits + ROUNDER) - ROUNDER, bits)
            fraction = simd.where(has_fraction, bits - whole, 0.0)
            simd.store(likelihoods, (MANTISSA, row, at), exp(fraction * LOG_OF_2))
            simd.store(likelihoods, (EXPONENT, row, at), whole)


@inline
def _predict(alpha: Array, t: int, transmat: Array, at: int, zero: Vector) -> Vector:
    """Return the mantissas and exponents of one vector of alpha[t] @ transmat."""
    top, total = zero - np.inf, zero
    for i in range(transmat.shape[1]):
        exponent = simd.load(transmat, (EXPONENT, i, at), zero) + element(alpha, (EXPONENT, t, i))
        top = simd.maximum(exponent, top)
    for i in range(transmat.shape[1]):
        exponent = simd.load(transmat, (EXPONENT, i, at), zero) + element(alpha, (EXPONENT, t, i))
        mantissa = simd.load(transmat, (MANTISSA, i, at), zero) * element(alpha, (MANTISSA, t, i))
        total = simd.fma(mantissa, _power_of_two(exponent - top), total)
    return total, top


@jit
def forward(
    width: Width, transmat: Array, lattice: Lattice, prior: Array, scores: Array, following: Array
) -> bool:
    """Do as `forward_backward.forward`, but write the lattice's `predictions`, and never fail.

    `transmat` is (2, n_states, n_lanes), and `prior` and `following` are (2, n_lanes).
    """
    likelihoods, log_maxima, index, offsets, alpha, predictions = lattice
    zero = doubles(width)
    n_lanes = known(width, alpha.shape[2])
    for sequence in range(len(offsets) - 1):
        first, last = offsets[sequence], offsets[sequence + 1] - 1
        score = 0.0
        for t in range(first, last + 1):
            row, highest = index[t], zero - np.inf
            for at in range(0, n_lanes, len(width)):
                if t == first:
                    mantissa = simd.load(prior, (MANTISSA, at), zero)
                    exponent = simd.load(prior, (EXPONENT, at), zero)
                else:
                    mantissa, exponent = _predict(alpha, t - 1, transmat, at, zero)
                simd.store(predictions, (MANTISSA, t, at), mantissa)
                simd.store(predictions, (EXPONENT, t, at), exponent)
                mantissa *= simd.load(likelihoods, (MANTISSA, row, at), zero)
                mantissa, carried = split_exponent(mantissa)
                exponent = exponent + simd.load(likelihoods, (EXPONENT, row, at), zero) + carried
                simd.store(alpha, (MANTISSA, t, at), mantissa)
                simd.store(alpha, (EXPONENT, t, at), exponent)
                highest = simd.maximum(exponent, highest)
            score += log_maxima[row]
            if t == last or simd.count_true(highest > MIN_ALPHA_EXPONENT) == 0:
                top, sums = simd.largest(highest), zero
                for at in range(0, n_lanes, len(width)):
                    # An impossible sequence keeps its -inf, in place of -inf + inf.
                    exponent = simd.load(alpha, (EXPONENT, t, at), zero) - top
                    exponent = simd.maximum(exponent, -np.inf)
                    simd.store(alpha, (EXPONENT, t, at), exponent)
                    sums += simd.load(alpha, (MANTISSA, t, at), zero) * _power_of_two(exponent)
                score += top * LOG_OF_2
                if t == last and top > -np.inf:
                    total = simd.total(sums)
                    score += math.log(total)
                    for at in range(0, n_lanes, len(width)):
                        mantissa = simd.load(alpha, (MANTISSA, t, at), zero)
                        simd.store(alpha, (MANTISSA, t, at), mantissa / total)
        scores[sequence] = score
    for at in range(0, n_lanes, len(width)):
        mantissa, exponent = _predict(alpha, len(index) - 1, transmat, at, zero)
        simd.store(following, (MANTISSA, at), mantissa)
        simd.store(following, (EXPONENT, at), exponent)
    return True


@jit
def backward(
    width: Width,
    transposed: Array,
    lattice: Lattice,
    continues: bool,
    posteriors: Array,
    counts: Array,
) -> None:
    """Set `posteriors` (n_steps + 1, n_lanes), and add to `counts` (n_states, n_lanes).

    counts[j, i] gains the expected transitions from i to j. Each state's posterior is shared
    among the states before it, in proportion to what they gave to its prediction. If the
    block's sequence `continues`, the rows of the predictions and of `posteriors` after the
    last step are given.
    """
    offsets, alpha, predictions = lattice.offsets, lattice.alpha, lattice.predictions
    zero = doubles(width)
    for sequence in range(len(offsets) - 1):
        first, last = offsets[sequence], offsets[sequence + 1] - 1
        for t in range(last, first - 1, -1):
            for at in range(0, known(width, posteriors.shape[1]), len(width)):
                mantissa = simd.load(alpha, (MANTISSA, t, at), zero)
                exponent = simd.load(alpha, (EXPONENT, t, at), zero)
                if t == last and not continues:
                    simd.store(posteriors, (t, at), mantissa * _power_of_two(exponent))
                    continue
                posterior = zero
                for j in range(transposed.shape[1]):
                    later = element(posteriors, (t + 1, j))
                    if later > 0:
                        shift = exponent + simd.load(transposed, (EXPONENT, j, at), zero)
                        shift -= element(predictions, (EXPONENT, t + 1, j))
                        share = mantissa * simd.load(transposed, (MANTISSA, j, at), zero)
                        share *= _power_of_two(shift) * (
                            1 / element(predictions, (MANTISSA, t + 1, j))
                        )
                        posterior = simd.fma(share, later, posterior)
                        count = simd.load(counts, (j, at), zero)
                        simd.store(counts, (j, at), simd.fma(share, later, count))
                simd.store(posteriors, (t, at), posterior)
