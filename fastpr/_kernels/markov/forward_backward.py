"""The scaled forward and backward recursions (Rabiner, 1989), with a state in each lane.

Each call takes one block of steps: some whole sequences, or a stretch of a long one.
States are padded to `n_lanes`, a whole number of vectors, with likelihood zero.

Underflow loses at most 1e-308 of a state's alpha. That cannot matter while every
state's predicted probability is far greater, so `forward` checks just that, and hands
over to `extended_range` if it fails.
"""

import math
from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd import Vector
from ..simd.vector_math import exp
from .state_vector import Width, doubles, element, known, state_value

# Rescaling at every step would put a division into the chain of dependent steps.
RESCALE_BELOW = 1e-40
# A loss of 1e-308, rescaled by 1 / MIN_ALPHA_SUM, is nothing beside MIN_PREDICTION.
MIN_ALPHA_SUM = 1e-110
MIN_PREDICTION = 1e-170
# Independent sums that hide the latency of a multiply-add. Widths are multiples of it.
STATE_UNROLL = 4
# Steps whose rows stay in the first-level cache while they are counted.
XI_TILE_STEPS = 32
# With few states, the processor counts so few steps while it waits for the recursion.
NARROW_XI_TILE_STEPS, MAX_NARROW_STATES = 4, 8


class Lattice(NamedTuple):
    """A block's emissions, and what `forward` leaves of it for `backward`."""

    likelihoods: Array  # (n_rows, n_lanes), each row divided by its maximum
    log_maxima: Array  # (n_rows,)
    rows: Array  # (n_steps,): the index of each step into those two
    offsets: Array  # (n_sequences + 1,): where each sequence starts, and the last one ends
    alpha: Array  # (n_steps + 1, n_lanes): proportional to the filtered probabilities
    scales: Array  # (n_steps + 1,): what each row of alpha was multiplied by


@inline
def row_maximum(rows: Array, row: int, like: Vector) -> float:
    """Return the largest of a row of logarithms, or 0 if all are -inf."""
    highest = simd.splat(-np.inf, like)
    for at in range(0, rows.shape[1], simd.lanes(like)):
        highest = simd.maximum(simd.load(rows, (row, at), like), highest)
    top = simd.largest(highest)
    return top if top > -np.inf else 0.0


@jit
def exponentiate(width: Width, logs: Array, likelihoods: Array, log_maxima: Array) -> None:
    """Set the two fields of a `Lattice` from log-likelihoods (n_rows, n_lanes)."""
    like = doubles(width)
    for row in range(len(logs)):
        log_maxima[row] = top = row_maximum(logs, row, like)
        for at in range(0, known(width, logs.shape[1]), len(width)):
            simd.store(likelihoods, (row, at), exp(simd.load(logs, (row, at), like) - top))


@inline
def _times_matrix(
    width: Width, rows: Array, row: int, held: Vector, matrix: Array, at: int
) -> Vector:
    """Return one vector of rows[row] @ matrix. `held` is as for `state_value`."""
    sums = simd.registers(STATE_UNROLL, held)
    for k in range(STATE_UNROLL):
        sums[k] = simd.load(matrix, (k, at), held) * state_value(width, rows, row, held, k)
    for group in range(1, known(width, len(matrix)) // STATE_UNROLL):
        for k in range(STATE_UNROLL):
            i = group * STATE_UNROLL + k
            value = state_value(width, rows, row, held, i)
            sums[k] = simd.fma(simd.load(matrix, (i, at), held), value, sums[k])
    return (sums[0] + sums[1]) + (sums[2] + sums[3])


@jit
def forward(
    width: Width, transmat: Array, lattice: Lattice, prior: Array, scores: Array, following: Array
) -> bool:
    """Run each sequence from `prior` (n_lanes,). Return False if underflow might matter.

    `transmat` is (padded n_states, n_lanes), with padding 1. Writes the lattice's `alpha`
    and `scales`, the log-likelihoods `scores` (n_sequences,), and the prediction
    `following` (n_lanes,) for the step after the last.
    """
    likelihoods, log_maxima, index, offsets, alpha, scales = lattice
    zero = doubles(width)
    n_lanes = known(width, alpha.shape[1])
    lowest, weight = zero + 1.0, zero
    for sequence in range(len(offsets) - 1):
        first, last = offsets[sequence], offsets[sequence + 1] - 1
        score = 0.0
        for t in range(first, last + 1):
            row, sums = element(index, t), zero
            for at in range(0, n_lanes, len(width)):
                if t == first:
                    predicted = simd.load(prior, at, zero)
                else:
                    predicted = _times_matrix(width, alpha, t - 1, weight, transmat, at)
                    lowest = simd.minimum(predicted, lowest)
                weight = predicted * simd.load(likelihoods, (row, at), zero)
                simd.store(alpha, (t, at), weight)
                sums = sums + weight if at else weight
            score += element(log_maxima, row)
            scale = 1.0
            if t == last or simd.count_true(sums > RESCALE_BELOW) == 0:
                total = simd.total(sums)
                if total < MIN_ALPHA_SUM or simd.count_true(lowest < MIN_PREDICTION):
                    return False
                scale = 1 / total
                for at in range(0, n_lanes, len(width)):
                    weight = simd.load(alpha, (t, at), zero) * scale
                    simd.store(alpha, (t, at), weight)
                score += math.log(total)
            scales[np.uintp(t)] = scale
        scores[sequence] = score
    for at in range(0, n_lanes, len(width)):
        predicted = _times_matrix(width, alpha, len(index) - 1, weight, transmat, at)
        simd.store(following, at, predicted)
        lowest = simd.minimum(predicted, lowest)
    return simd.count_true(lowest < MIN_PREDICTION) == 0


@inline
def _add_xi(
    width: Width, first: int, stop: int, alpha: Array, ratios: Array, xi_sums: Array
) -> None:
    """Add alpha[t, i] * ratios[t + 1, j] to xi_sums[i, j], over some steps."""
    zero, sums = doubles(width), simd.registers(STATE_UNROLL, doubles(width))
    for at in range(0, known(width, xi_sums.shape[1]), len(width)):
        for i in range(0, known(width, len(xi_sums)), STATE_UNROLL):
            for k in range(STATE_UNROLL):
                sums[k] = simd.load(xi_sums, (i + k, at), zero)
            for t in range(first, stop):
                ratio = simd.load(ratios, (t + 1, at), zero)
                for k in range(STATE_UNROLL):
                    sums[k] = simd.fma(ratio, element(alpha, (t, i + k)), sums[k])
            for k in range(STATE_UNROLL):
                simd.store(xi_sums, (i + k, at), sums[k])


@jit
def backward(
    width: Width,
    transposed: Array,
    lattice: Lattice,
    continues: bool,
    ratios: Array,
    posteriors: Array,
    xi_sums: Array,
) -> None:
    """Set `posteriors`, and `ratios` to their quotient by the predictions: both shaped as alpha.

    xi_sums[i, j] gains the expected transitions from i to j, over their probability. It has
    the shape of the `transposed` transition matrix. If the block's sequence `continues`, the
    row of `ratios` after the last step is given. A sequence's first row is left zero, unless
    it is the block's first.
    """
    likelihoods, _, index, offsets, alpha, scales = lattice
    zero = doubles(width)
    tile = NARROW_XI_TILE_STEPS if len(width) <= MAX_NARROW_STATES else XI_TILE_STEPS
    ratio = simd.load(ratios, (len(index), 0), zero)
    for sequence in range(len(offsets) - 2, -1, -1):
        first, last = offsets[sequence], offsets[sequence + 1] - 1
        for t in range(last, first - 1, -1):
            row, scale = element(index, t), element(scales, t)
            for at in range(0, known(width, alpha.shape[1]), len(width)):
                if t == last and not continues:
                    beta = zero + 1.0
                    simd.store(ratios, (t + 1, at), zero)
                else:
                    beta = _times_matrix(width, ratios, t + 1, ratio, transposed, at)
                ratio = simd.load(likelihoods, (row, at), zero) * scale * beta
                simd.store(ratios, (t, at), ratio)
                simd.store(posteriors, (t, at), simd.load(alpha, (t, at), zero) * beta)
            if t % tile == 0:
                _add_xi(width, t, min(t + tile, len(index)), alpha, ratios, xi_sums)


@jit
def count_symbols(width: Width, posteriors: Array, index: Array, counts: Array) -> None:
    """Add each row of `posteriors` to row index[t] of `counts` (n_symbols + 1, n_lanes)."""
    like = doubles(width)
    for t in range(len(index)):
        for at in range(0, known(width, counts.shape[1]), len(width)):
            count = simd.load(counts, (index[t], at), like)
            simd.store(counts, (index[t], at), count + simd.load(posteriors, (t, at), like))
