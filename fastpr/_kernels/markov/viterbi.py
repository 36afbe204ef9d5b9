"""The likeliest path through a hidden chain (Viterbi, 1967)."""

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd import Vector
from .forward_backward import row_maximum
from .state_vector import Width, doubles, element, known, state_value

# Scores this low would start to round away the differences between paths.
RECENTRE_BELOW = -(2.0**30)
# Stretches of a long path that are traced side by side, to hide the latency of a load.
STRETCHES = 8
MIN_STRETCH = 32


@inline
def _best_move(
    width: Width, best: Array, row: int, held: Vector, log_transmat: Array, at: int
) -> tuple[Vector, Vector]:
    """Return one vector of the best scores after a move from best[row], and their origins.

    The lower and the upper states are searched apart, which halves the chain of comparisons.
    """
    half, state = known(width, len(log_transmat)) // 2, doubles(width)
    tops, origins = simd.registers(2, held), simd.registers(2, held)
    for k in range(2):
        value = state_value(width, best, row, held, k * half)
        tops[k], origins[k] = simd.load(log_transmat, (k * half, at), held) + value, state
    for i in range(1, half):
        state += 1.0
        for k in range(2):
            path = simd.load(log_transmat, (k * half + i, at), held)
            path += state_value(width, best, row, held, k * half + i)
            origins[k] = simd.where(path >= tops[k], state, origins[k])
            tops[k] = simd.maximum(path, tops[k])
    origin = simd.where(tops[1] >= tops[0], origins[1] + float(half), origins[0])
    return simd.maximum(tops[1], tops[0]), origin


@jit
def best_paths(
    width: Width,
    log_transmat: Array,
    logs: Array,
    index: Array,
    edges: Array,
    log_start: Array,
    continues: bool,
    best: Array,
    origins: Array,
    scores: Array,
    states: Array,
) -> None:
    """Extend the best path into each state through a block, laid out as in `hmm_scaled`.

    `origins[t, j]` gets the state before j; a tie goes to the highest. A piece's best path
    ends in states[last], and scores scores[piece]. best[0] + best[3, 0] carries the paths'
    scores to a block that `continues` the sequence; the rest of `best` is scratch.
    """
    zero = doubles(width)
    n_lanes, held = known(width, best.shape[1]), simd.load(best, (0, 0), zero)
    for piece in range(len(edges) - 1):
        first, last = edges[piece], edges[piece + 1] - 1
        now, taken_out = 0, best[3, 0] if continues else 0.0
        for t in range(first, last + 1):
            before, now = now, 1 - now
            row, highest = element(index, t), zero - np.inf
            for at in range(0, n_lanes, len(width)):
                if t == first and not continues:
                    top = simd.load(log_start, (0, at), zero)
                else:
                    top, origin = _best_move(width, best, before, held, log_transmat, at)
                    simd.store(origins, (t, at), simd.convert(origin, np.int32))
                simd.store(best, (2, at), top)
                held = top + simd.load(logs, (row, at), zero)
                simd.store(best, (now, at), held)
                highest = simd.maximum(held, highest)
            if simd.count_true(highest > RECENTRE_BELOW) == 0:
                offset = row_maximum(logs, row, zero)
                for at in range(0, n_lanes, len(width)):
                    relative = simd.load(logs, (row, at), zero) - offset
                    simd.store(best, (now, at), simd.load(best, (2, at), zero) + relative)
                shift = row_maximum(best, now, zero)
                for at in range(0, n_lanes, len(width)):
                    held = simd.load(best, (now, at), zero) - shift
                    simd.store(best, (now, at), held)
                taken_out += offset + shift
        winner = 0
        for j in range(n_lanes):
            best[0, j] = best[now, j]
            if best[0, j] > best[0, winner]:
                winner = j
        states[last], scores[piece], best[3, 0] = winner, taken_out + best[0, winner], taken_out


@jit
def trace_back(origins: Array, edges: Array, scores: Array, states: Array) -> None:
    """Fill in each sequence's `states`, backward from its last, or with -1 if it is impossible.

    A long path is first guessed, in stretches that each start from state 0. Paths that
    meet stay together, so the true one leaves a stretch as soon as it meets the guess.
    """
    guesses = simd.registers(STRETCHES, np.intp(0))
    for piece in range(len(edges) - 1):
        first, t = edges[piece], edges[piece + 1] - 1
        if scores[piece] == -np.inf:
            for step in range(first, t + 1):
                states[step] = -1
            continue
        length = (t - first) // STRETCHES if t - first >= STRETCHES * MIN_STRETCH else 0
        for k in range(STRETCHES):
            guesses[k] = 0
        for step in range(first + length, first, -1):
            for k in range(STRETCHES):
                guesses[k] = element(origins, (step + k * length, guesses[k]))
                states[np.uintp(step + k * length - 1)] = guesses[k]
        state, guessed = states[t], first + STRETCHES * length
        while t > first:
            state = element(origins, (t, state))
            t -= 1
            if t < guessed and element(states, t) == state:
                t -= (t - first) % length
                state = states[t]
            states[np.uintp(t)] = state
