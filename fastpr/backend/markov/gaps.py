"""Chains whose states are seen, but not at every step.

A *bridge* leads to a step that is seen, over any number that are missing, from the last step that
was seen or from before the sequence. `moves` is the transition matrix, with the start
probabilities as one more row.
"""

import itertools
import math

import numpy as np

from ..core.blas import serial_blas
from ..core.checks import FLOAT64, Array
from .chain import (
    MAX_PSEUDOCOUNT,
    MIN_CHANCE,
    chain_scores,
    count_transitions,
    estimate_chain,
    log_of,
    normalized,
)

# A product of two larger transition matrices would keep Ctrl-C waiting.
MAX_GAP_STATES = 2048
# Training takes a longer gap as this long, or as what so many numbers can hold of it.
MAX_BRIDGED_STEPS, MAX_BRIDGE_VALUES = 1000, 2**27
# EM ends when an iteration gains less log-likelihood than this for each step that is seen.
GAP_TOLERANCE, MAX_GAP_ITERATIONS = 1e-7, 500


def advance(rows: Array, transmat: Array, n_steps: int) -> Array:
    """Return distributions over the states, some steps later."""
    with serial_blas(), np.errstate(under="ignore"):
        if n_steps > len(transmat):
            # Rounding in the rows' sums would grow with the power.
            return rows @ np.linalg.matrix_power(normalized(transmat.copy(), 0), n_steps)
        for _ in range(n_steps):
            rows = rows @ transmat
    return rows


class Bridges:
    """The stretches without a gap of sequences of checked `states`, and the bridge to each.

    `seen` has the place of each of the states among the steps that `offsets` count.
    """

    def __init__(self, states: Array, seen: Array, offsets: Array, n_states: int) -> None:
        if n_states > MAX_GAP_STATES:
            raise ValueError(
                f"X has gaps, which a chain of {n_states:,} states cannot bridge: the limit is "
                f"{MAX_GAP_STATES:,}; cut the sequences at their gaps"
            )
        sequences = offsets.searchsorted(seen, "right") - 1
        is_first = np.diff(sequences, prepend=-1) > 0
        missing = np.where(is_first, seen - offsets[sequences], np.diff(seen, prepend=0) - 1)
        firsts = np.flatnonzero(is_first | (missing > 0))
        self.offsets, self.sequences = np.append(firsts, len(states)), sequences[firsts]
        self.sources = np.where(is_first[firsts], n_states, states[firsts - 1])
        self.missing, self.targets = missing[firsts], states[firsts]


def _by_length(sources: Array, missing: Array) -> tuple[Array, Array, Array]:
    """Return the distinct sources, the longest gap first, their gaps, and each bridge's row."""
    distinct, rows = np.unique(sources, return_inverse=True)
    longest = np.zeros(len(distinct), np.intp)
    np.maximum.at(longest, rows, missing)
    order = np.argsort(-longest, kind="stable")
    return distinct[order], longest[order], np.argsort(order)[rows]


def gap_scores(
    states: Array, seen: Array, offsets: Array, startprob: Array, transmat: Array
) -> Array:
    """Return each sequence's log-probability, summed over all that its gaps might hold."""
    bridges = Bridges(states, seen, offsets, len(transmat))
    scores = chain_scores(states, bridges.offsets, np.ones(len(transmat)), transmat)
    sources, longest, rows = _by_length(bridges.sources, bridges.missing)
    reached, done = np.vstack([transmat, startprob])[sources], 0
    order = np.argsort(bridges.missing)
    lengths, firsts = np.unique(bridges.missing[order], return_index=True)
    for length, alike in zip(lengths.tolist(), np.split(order, firsts)[1:], strict=True):
        reached = advance(reached[: np.count_nonzero(longest >= length)], transmat, length - done)
        scores[alike] += log_of(reached[rows[alike], bridges.targets[alike]])
        done = length
    return np.bincount(bridges.sequences, scores, len(offsets) - 1).astype(FLOAT64)


@np.errstate(under="ignore")
def _expected_moves(
    moves: Array, sources: Array, levels: list[tuple[int, Array, Array, Array]]
) -> tuple[float, Array]:
    """Run forward and backward over all bridges at once. Return their score, and the counts.

    Level k has the number of `sources` with a gap of k steps or more, and the rows, targets and
    numbers of the bridges over k steps exactly.
    """
    transmat, alphas = moves[:-1], [moves[sources]]
    for n_rows, *_ in levels[1:]:
        alphas.append(alphas[-1][:n_rows] @ transmat)
    score, ratios, beta = 0.0, np.zeros(moves.shape), transmat[:0]
    for alpha, (_, rows, targets, numbers) in zip(alphas[::-1], levels[::-1], strict=True):
        ratios[:-1] += alpha[: len(beta)].T @ beta
        later, beta = beta @ transmat.T, np.zeros(alpha.shape)
        beta[: len(later)] = later
        chances = np.maximum(alpha[rows, targets], MIN_CHANCE)
        beta[rows, targets] += numbers / chances
        score += float(numbers @ np.log(chances))
    ratios[sources] += beta
    return score, ratios * moves


def fit_gaps(
    states: Array, seen: Array, offsets: Array, n_states: int, smoothing: float
) -> tuple[Array, Array]:
    """Do as `fit_chain`, by EM: each iteration counts what the gaps are expected to hold."""
    bridges = Bridges(states, seen, offsets, n_states)
    missing = np.minimum(bridges.missing, min(MAX_BRIDGED_STEPS, MAX_BRIDGE_VALUES // n_states**2))
    sources, longest, rows = _by_length(bridges.sources, missing)
    shape = int(longest[0]) + 1, len(sources), n_states
    keys = np.ravel_multi_index((missing, rows, bridges.targets), shape)
    distinct, numbers = np.unique(keys, return_counts=True)
    lengths, *columns = np.unravel_index(distinct, shape)
    cuts = itertools.pairwise(lengths.searchsorted(np.arange(shape[0] + 1)))
    levels = [
        (int(np.count_nonzero(longest >= k)), columns[0][a:b], columns[1][a:b], numbers[a:b])
        for k, (a, b) in enumerate(cuts)
    ]
    known = np.zeros((n_states + 1, n_states))
    known[:-1] = count_transitions(states, bridges.offsets, n_states)[1]
    # The start allows every move, and leans toward where the bridges lead.
    expected = np.zeros(known.shape)
    np.add.at(expected, (bridges.sources, bridges.targets), 1 / (missing + 1))
    expected += (known + expected).any(axis=1, keepdims=True) / n_states
    is_lone, before = bridges.sequences[0] == bridges.sequences[-1], -math.inf
    weights = known + min(smoothing, MAX_PSEUDOCOUNT)
    with serial_blas():
        for _ in range(MAX_GAP_ITERATIONS):
            counts = known + expected
            startprob, transmat = estimate_chain(counts[-1], counts[:-1], smoothing, is_lone)
            moves = np.vstack([transmat, startprob])
            score, expected = _expected_moves(moves, sources, levels)
            score += float(weights[weights > 0] @ log_of(moves[weights > 0]))
            if not score - before > GAP_TOLERANCE * len(states):
                break
            before = score
    return startprob, transmat
