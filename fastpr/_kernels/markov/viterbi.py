"""The likeliest path through a hidden chain (Viterbi, 1967)."""

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd import Vector
from .forward_backward import row_maximum
from .state_vector import Width, doubles, element, known, state_value

# Scores this low would start to round away the differences between paths.
MIN_PATH_SCORE = -(2.0**30)
# Stretches of a long path that are traced side by side, to hide the latency of a load.
TRACED_STRETCHES = 8
MIN_STRETCH_STEPS = 32
# The rows of `delta` after the two that steps take turns at: the scores before a step's
# emission, and what recentring has taken out of them.
BEFORE_EMISSION, TAKEN_OUT, DELTA_ROWS = 2, 3, 4


@inline
def _best_transition(
    width: Width, delta: Array, row: int, held: Vector, log_transmat: Array, at: int
) -> tuple[Vector, Vector]:
    """Return one vector of the best scores one step after delta[row], and their backpointers.

    The lower and the upper states are searched apart, which halves the chain of comparisons.
    """
    half, state = known(width, len(log_transmat)) // 2, doubles(width)
    tops, backpointers = simd.registers(2, held), simd.registers(2, held)
    for k in range(2):
        value = state_value(width, delta, row, held, k * half)
        tops[k], backpointers[k] = simd.load(log_transmat, (k * half, at), held) + value, state
    for i in range(1, half):
        state += 1.0
        for k in range(2):
            path = simd.load(log_transmat, (k * half + i, at), held)
            path += state_value(width, delta, row, held, k * half + i)
            backpointers[k] = simd.where(path >= tops[k], state, backpointers[k])
            tops[k] = simd.maximum(path, tops[k])
    origin = simd.where(tops[1] >= tops[0], backpointers[1] + float(half), backpointers[0])
    return simd.maximum(tops[1], tops[0]), origin


@jit
def best_paths(
    width: Width,
    log_transmat: Array,
    logs: Array,
    index: Array,
    offsets: Array,
    log_start: Array,
    continues: bool,
    delta: Array,
    backpointers: Array,
    scores: Array,
    states: Array,
) -> None:
    """Extend the best path into each state through a block, laid out as a `Lattice` is.

    `log_start` is (1, n_lanes). Writes `backpointers` (n_steps, n_lanes), the state before
    each, where a tie goes to the highest; `scores` (n_sequences,); and each sequence's last
    entry of `states` (n_steps,). `delta` (DELTA_ROWS, n_lanes) is scratch, and carries the
    paths' scores to a block that `continues` the sequence.
    """
    zero = doubles(width)
    n_lanes, held = known(width, delta.shape[1]), simd.load(delta, (0, 0), zero)
    for sequence in range(len(offsets) - 1):
        first, last = offsets[sequence], offsets[sequence + 1] - 1
        now, taken_out = 0, delta[TAKEN_OUT, 0] if continues else 0.0
        for t in range(first, last + 1):
            before, now = now, 1 - now
            row, highest = element(index, t), zero - np.inf
            for at in range(0, n_lanes, len(width)):
                if t == first and not continues:
                    top = simd.load(log_start, (0, at), zero)
                else:
                    top, origin = _best_transition(width, delta, before, held, log_transmat, at)
                    simd.store(backpointers, (t, at), simd.convert(origin, np.int32))
                simd.store(delta, (BEFORE_EMISSION, at), top)
                held = top + simd.load(logs, (row, at), zero)
                simd.store(delta, (now, at), held)
                highest = simd.maximum(held, highest)
            if simd.count_true(highest > MIN_PATH_SCORE) == 0:
                row_top = row_maximum(logs, row, zero)
                for at in range(0, n_lanes, len(width)):
                    relative = simd.load(logs, (row, at), zero) - row_top
                    simd.store(
                        delta, (now, at), simd.load(delta, (BEFORE_EMISSION, at), zero) + relative
                    )
                shift = row_maximum(delta, now, zero)
                for at in range(0, n_lanes, len(width)):
                    held = simd.load(delta, (now, at), zero) - shift
                    simd.store(delta, (now, at), held)
                taken_out += row_top + shift
        winner = 0
        for j in range(n_lanes):
            delta[0, j] = delta[now, j]
            if delta[0, j] > delta[0, winner]:
                winner = j
        states[last], scores[sequence] = winner, taken_out + delta[0, winner]
        delta[TAKEN_OUT, 0] = taken_out


@jit
def trace_back(backpointers: Array, offsets: Array, scores: Array, states: Array) -> None:
    """Fill in each sequence's `states`, backward from its last, or with -1 if it is impossible.

    The arguments are as `best_paths` left them, for whole sequences.
    A long path is first guessed, in stretches that each start from state 0. Paths that
    meet stay together, so the true one leaves a stretch as soon as it meets the guess.
    """
    guesses = simd.registers(TRACED_STRETCHES, np.intp(0))
    for sequence in range(len(offsets) - 1):
        first, t = offsets[sequence], offsets[sequence + 1] - 1
        if scores[sequence] == -np.inf:
            for step in range(first, t + 1):
                states[step] = -1
            continue
        length = (
            (t - first) // TRACED_STRETCHES
            if t - first >= TRACED_STRETCHES * MIN_STRETCH_STEPS
            else 0
        )
        for k in range(TRACED_STRETCHES):
            guesses[k] = 0
        for step in range(first + length, first, -1):
            for k in range(TRACED_STRETCHES):
                guesses[k] = element(backpointers, (step + k * length, guesses[k]))
                states[np.uintp(step + k * length - 1)] = guesses[k]
        state, guessed = states[t], first + TRACED_STRETCHES * length
        while t > first:
            state = element(backpointers, (t, state))
            t -= 1
            if t < guessed and element(states, t) == state:
                t -= (t - first) % length
                state = states[t]
            states[np.uintp(t)] = state
