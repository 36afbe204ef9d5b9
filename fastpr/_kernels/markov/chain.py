"""Walks on a chain whose states are seen. Sequence p spans `edges[p]` to `edges[p + 1]`."""

import math

import numpy as np

from .. import simd
from ..compiler.jit import Array, jit
from .state_vector import element

# The product of two larger numbers does not underflow.
MIN_FACTOR = 1e-150
# Comparing this many columns at once costs less than the wrong guesses of a binary search.
SCANNED_COLUMNS = 64


@jit
def add_moves(states: Array, edges: Array, starts: Array, moves: Array) -> None:
    """Count each sequence's first state in `starts`, and each move from i to j in moves[i, j]."""
    for piece in range(len(edges) - 1):
        starts[states[edges[piece]]] += 1
        for t in range(edges[piece] + 1, edges[piece + 1]):
            moves[np.uintp(element(states, t - 1)), np.uintp(element(states, t))] += 1


@jit
def score_walks(
    codes: Array, states: Array, edges: Array, startprob: Array, transmat: Array, scores: Array
) -> None:
    """Set each sequence's log-probability. Step t is in states[codes[t]]."""
    for piece in range(len(edges) - 1):
        state = states[codes[edges[piece]]]
        score, product = 0.0, startprob[state]
        for t in range(edges[piece] + 1, edges[piece + 1]):
            before, state = state, element(states, element(codes, t))
            chance = element(transmat, (before, state))
            if product < MIN_FACTOR or chance < MIN_FACTOR:
                score, product = score + math.log(product), 1.0
            product *= chance
        scores[piece] = score + math.log(product)


@jit
def draw_columns(
    distributions: Array, cumulative: Array, rows: Array, uniforms: Array, out: Array
) -> None:
    """Set out[t] to the first column of cumulative[rows[t]] that is above uniforms[t].

    `cumulative` starts as zeros, and each row is added up when it is first needed.
    If `out` is `rows` shifted by one, each draw picks the next row: a walk on a chain.
    """
    n_columns, like = cumulative.shape[1], simd.zeros(np.float64, 1)
    for t in range(len(uniforms)):
        row, low, count = rows[t], 0, n_columns
        if element(cumulative, (row, n_columns - 1)) == 0:
            total = 0.0
            for column in range(n_columns):
                total += distributions[row, column]
                cumulative[row, column] = total
            # The row then ends at exactly 1, so no draw reaches an outcome of probability zero.
            for column in range(n_columns):
                cumulative[row, column] /= total
        while count > SCANNED_COLUMNS:
            half = count // 2
            low += half * (element(cumulative, (row, low + half - 1)) <= uniforms[t])
            count -= half
        drawn = low + count
        for at in range(0, count, simd.lanes(like)):
            sums = simd.load(cumulative, (row, low + at), like, count - at)
            drawn -= simd.count_true(sums > uniforms[t])
        out[t] = drawn
