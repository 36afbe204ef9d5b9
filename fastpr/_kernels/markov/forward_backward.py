"""Forward and backward recursions in plain floats, with a state in each lane.

They see emissions only as a `table` of likelihoods: step t has row `index[t]`.
Each call takes one block of steps, in which piece p of a sequence spans `edges[p]`
to `edges[p + 1]`. States are padded to whole vectors, with likelihood zero.

Underflow loses at most 1e-308 of a state's weight. That cannot matter while every
state's predicted weight is far greater, so `forward` checks just that, and hands
over to `hmm_extended` if it fails.
"""

import math

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd import Vector
from ..simd.vector_math import exp
from .state_vector import Width, doubles, element, known, state_value

# Rescaling at every step would put a division into the chain of dependent steps.
RESCALE_BELOW = 1e-40
# A loss of 1e-308, rescaled by 1 / MIN_TOTAL, is nothing beside MIN_PREDICTION.
MIN_TOTAL = 1e-110
MIN_PREDICTION = 1e-170
# Independent sums that hide the latency of a multiply-add. Widths are multiples of it.
UNROLL = 4
# Steps whose rows stay in the first-level cache while they are counted.
TILE_STEPS = 32
# With few states, the processor counts so few steps while it waits for the recursion.
NARROW_TILE_STEPS = 4


@inline
def row_maximum(rows: Array, row: int, like: Vector) -> float:
    """Return the largest of a row of logarithms, or 0 if all are -inf."""
    highest = simd.splat(-np.inf, like)
    for at in range(0, rows.shape[1], simd.lanes(like)):
        highest = simd.maximum(simd.load(rows, (row, at), like), highest)
    top = simd.largest(highest)
    return top if top > -np.inf else 0.0


@jit
def exponentiate(width: Width, logs: Array, table: Array, offsets: Array) -> None:
    """Set `offsets` to each row's maximum, and `table` to exp(logs - offsets)."""
    like = doubles(width)
    for row in range(len(logs)):
        offsets[row] = top = row_maximum(logs, row, like)
        for at in range(0, known(width, logs.shape[1]), len(width)):
            simd.store(table, (row, at), exp(simd.load(logs, (row, at), like) - top))


@inline
def _times_matrix(
    width: Width, rows: Array, row: int, held: Vector, matrix: Array, at: int
) -> Vector:
    """Return one vector of rows[row] @ matrix. `held` is as for `state_value`."""
    sums = simd.registers(UNROLL, held)
    for k in range(UNROLL):
        sums[k] = simd.load(matrix, (k, at), held) * state_value(width, rows, row, held, k)
    for group in range(1, known(width, len(matrix)) // UNROLL):
        for k in range(UNROLL):
            i = group * UNROLL + k
            value = state_value(width, rows, row, held, i)
            sums[k] = simd.fma(simd.load(matrix, (i, at), held), value, sums[k])
    return (sums[0] + sums[1]) + (sums[2] + sums[3])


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
    scales: Array,
    scores: Array,
    following: Array,
) -> bool:
    """Run each piece from `prior`. Return False if underflow might matter.

    `weights[t]` becomes proportional to the filtered probabilities, having been
    multiplied by `scales[t]`. `scores` gets each piece's log-likelihood, and
    `following` the prediction for the step after the last. Padding in `transmat` is 1.
    """
    zero = doubles(width)
    n_lanes = known(width, weights.shape[1])
    lowest, weight = zero + 1.0, zero
    for piece in range(len(edges) - 1):
        first, last = edges[piece], edges[piece + 1] - 1
        score = 0.0
        for t in range(first, last + 1):
            row, sums = element(index, t), zero
            for at in range(0, n_lanes, len(width)):
                if t == first:
                    predicted = simd.load(prior, at, zero)
                else:
                    predicted = _times_matrix(width, weights, t - 1, weight, transmat, at)
                    lowest = simd.minimum(predicted, lowest)
                weight = predicted * simd.load(table, (row, at), zero)
                simd.store(weights, (t, at), weight)
                sums = sums + weight if at else weight
            score += element(offsets, row)
            scale = 1.0
            if t == last or simd.count_true(sums > RESCALE_BELOW) == 0:
                total = simd.total(sums)
                if total < MIN_TOTAL or simd.count_true(lowest < MIN_PREDICTION):
                    return False
                scale = 1 / total
                for at in range(0, n_lanes, len(width)):
                    weight = simd.load(weights, (t, at), zero) * scale
                    simd.store(weights, (t, at), weight)
                score += math.log(total)
            scales[np.uintp(t)] = scale
        scores[piece] = score
    for at in range(0, n_lanes, len(width)):
        predicted = _times_matrix(width, weights, len(index) - 1, weight, transmat, at)
        simd.store(following, at, predicted)
        lowest = simd.minimum(predicted, lowest)
    return simd.count_true(lowest < MIN_PREDICTION) == 0


@inline
def _add_pairs(
    width: Width, first: int, stop: int, weights: Array, ratios: Array, pairs: Array
) -> None:
    """Add weights[t, i] * ratios[t + 1, j] to pairs[i, j], over some steps."""
    zero, sums = doubles(width), simd.registers(UNROLL, doubles(width))
    for at in range(0, known(width, pairs.shape[1]), len(width)):
        for i in range(0, known(width, len(pairs)), UNROLL):
            for k in range(UNROLL):
                sums[k] = simd.load(pairs, (i + k, at), zero)
            for t in range(first, stop):
                ratio = simd.load(ratios, (t + 1, at), zero)
                for k in range(UNROLL):
                    sums[k] = simd.fma(ratio, element(weights, (t, i + k)), sums[k])
            for k in range(UNROLL):
                simd.store(pairs, (i + k, at), sums[k])


@jit
def backward(
    width: Width,
    transposed: Array,
    table: Array,
    index: Array,
    edges: Array,
    continues: bool,
    weights: Array,
    scales: Array,
    ratios: Array,
    posteriors: Array,
    pairs: Array,
) -> None:
    """Set `posteriors`, and `ratios` to their quotient by the predicted weights.

    Unless it is empty, pairs[i, j] gains the expected moves from i to j, over their probability.
    If the block's sequence `continues`, the row of `ratios` after the last step is
    given. A piece's first row is left zero, unless it is the block's first.
    """
    zero = doubles(width)
    tile = NARROW_TILE_STEPS if len(width) <= 8 else TILE_STEPS
    ratio = simd.load(ratios, (len(index), 0), zero)
    for piece in range(len(edges) - 2, -1, -1):
        first, last = edges[piece], edges[piece + 1] - 1
        for t in range(last, first - 1, -1):
            row, scale = element(index, t), element(scales, t)
            for at in range(0, known(width, weights.shape[1]), len(width)):
                if t == last and not continues:
                    future = zero + 1.0
                    simd.store(ratios, (t + 1, at), zero)
                else:
                    future = _times_matrix(width, ratios, t + 1, ratio, transposed, at)
                ratio = simd.load(table, (row, at), zero) * scale * future
                simd.store(ratios, (t, at), ratio)
                simd.store(posteriors, (t, at), simd.load(weights, (t, at), zero) * future)
            if t % tile == 0 and len(pairs):
                _add_pairs(width, t, min(t + tile, len(index)), weights, ratios, pairs)


@jit
def add_rows(width: Width, posteriors: Array, index: Array, counts: Array) -> None:
    """Add posteriors[t] to counts[index[t]], over all steps."""
    like = doubles(width)
    for t in range(len(index)):
        for at in range(0, known(width, counts.shape[1]), len(width)):
            count = simd.load(counts, (index[t], at), like)
            simd.store(counts, (index[t], at), count + simd.load(posteriors, (t, at), like))
