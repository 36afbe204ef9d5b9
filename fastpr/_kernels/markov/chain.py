"""Chains whose states are seen. Sequence s spans `offsets[s]` to `offsets[s + 1]`."""

import math

import numpy as np

from .. import simd
from ..compiler.jit import Array, jit
from .state_vector import element

# Probabilities rounded to float32 or to six digits pass.
PROBABILITY_SUM_TOLERANCE = 1e-5
# The product of two larger numbers does not underflow.
MIN_SAFE_FACTOR = 1e-150


@jit
def first_improper(probabilities: Array) -> int:
    """Return the first row of a matrix that is no distribution, or -1.

    Every prediction checks its parameters, and NumPy would take longer than a short one does.
    """
    row_length = probabilities.shape[1]
    for row in range(len(probabilities)):
        total = lowest = simd.zeros(np.float64, 1)
        for at in range(0, row_length, simd.lanes(total)):
            values = simd.load(probabilities, (row, at), total, row_length - at)
            total, lowest = total + values, simd.minimum(values, lowest)
        if simd.smallest(lowest) < 0 or not abs(simd.total(total) - 1) <= PROBABILITY_SUM_TOLERANCE:
            return row
    return -1


@jit
def count_transitions(
    states: Array, offsets: Array, start_counts: Array, transition_counts: Array
) -> None:
    """Add to `start_counts` (n_states,) and `transition_counts` (n_states, n_states)."""
    for sequence in range(len(offsets) - 1):
        start_counts[states[offsets[sequence]]] += 1
        for t in range(offsets[sequence] + 1, offsets[sequence + 1]):
            transition_counts[np.uintp(element(states, t - 1)), np.uintp(element(states, t))] += 1


@jit
def chain_scores(
    states: Array, offsets: Array, startprob: Array, transmat: Array, scores: Array
) -> None:
    """Set `scores` (n_sequences,) to the log-probability of each sequence of `states`."""
    for sequence in range(len(offsets) - 1):
        score, product = 0.0, startprob[states[offsets[sequence]]]
        for t in range(offsets[sequence] + 1, offsets[sequence + 1]):
            probability = element(transmat, (element(states, t - 1), element(states, t)))
            if product < MIN_SAFE_FACTOR or probability < MIN_SAFE_FACTOR:
                score, product = score + math.log(product), 1.0
            product *= probability
        scores[sequence] = score + math.log(product)


@jit
def invert_cdf(cdf: Array, rows: Array, uniforms: Array, out: Array) -> None:
    """Set out[t] to the first column of cdf[rows[t]] that is above uniforms[t].

    `cdf` is (n_distributions, n_outcomes), and the rest are (n_draws,). If `out` is `rows`
    shifted by one, each draw picks the next row: a walk on a chain.
    """
    for t in range(len(uniforms)):
        low, count = 0, cdf.shape[1]
        while count > 1:
            half = count // 2
            low += half * (element(cdf, (rows[t], low + half - 1)) <= uniforms[t])
            count -= half
        out[t] = low
