"""Unlike starts for a model of symbols.

Baum-Welch seldom turns states that persist into states that alternate, or the reverse,
and from nearly equal states it may not move at all.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ..core.checks import FLOAT64, Array
from .chain import normalized

# The steps that a state first takes its symbols from: in a row if it persists, and in a cycle.
PERSISTENT_STEPS, CYCLE_ROUNDS = 20, 3
# The share of each start that is drawn at random, so that nothing is impossible.
RANDOM_START_SHARE = 0.2
# More would give every start the same groups of symbols.
POWER_ITERATIONS = 5


def _pair_counts(rows: Array, columns: Array, shape: tuple[int, int]) -> Any:
    """Count the pairs in which neither is missing, in a sparse matrix."""
    rows, columns = np.broadcast_arrays(rows, columns)
    known = (rows == rows) & (columns == columns)
    cells = rows[known].astype(np.intp), columns[known].astype(np.intp)
    return csr_array((np.ones(len(cells[0]), FLOAT64), cells), shape)


def _groups_by_context(bigrams: Any, n_groups: int, rng: np.random.Generator) -> Array:
    """Return a group for each symbol, such that symbols with like neighbours share one.

    Random scores are drawn toward the leading axes of the bigrams' correspondence analysis.
    """
    counts = (bigrams.sum(axis=0) + bigrams.sum(axis=1) + 1e-9)[:, None]
    scores, backward = rng.normal(size=(len(counts), n_groups)), bigrams.T
    for _ in range(POWER_ITERATIONS):
        scores = bigrams @ (backward @ scores / counts) + backward @ (bigrams @ scores / counts)
        scores = scores / counts - scores.sum(axis=0) / counts.sum()
    scores -= scores.mean(axis=1, keepdims=True)
    lengths = np.sqrt((counts * scores * scores).sum(axis=0))
    return (scores / np.where(lengths > 0, lengths, 1)).argmax(axis=1)


def unlike_starts(
    symbols: Array, shares: Array, n_states: int, rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """Yield transition and emission probabilities without end, of three kinds in turn.

    The states persist, or form a cycle, or each emit a group of symbols that have like
    neighbours. `shares` says how common each symbol is.
    """
    states, same = np.arange(n_states)[:, None], np.eye(n_states)
    bigrams = _pair_counts(symbols[:-1], symbols[1:], (len(shares),) * 2)

    def seen_at(steps: Array) -> Array:
        found = symbols.take(steps, mode="wrap")
        return _pair_counts(states, found, (n_states, len(shares))).toarray()

    def blurred(counts: Array, usual: Array) -> Array:
        noise = normalized(usual * rng.exponential(size=counts.shape), usual)
        return (1 - RANDOM_START_SHARE) * normalized(counts, noise) + RANDOM_START_SHARE * noise

    even = np.full(n_states, 1 / n_states)
    while True:
        steps = rng.integers(len(symbols), size=(n_states, 1)) + np.arange(PERSISTENT_STEPS)
        yield blurred(same, even), blurred(seen_at(steps), shares)
        steps = rng.integers(len(symbols)) + states + n_states * np.arange(CYCLE_ROUNDS)
        yield blurred(np.roll(same, 1, axis=1), even), blurred(seen_at(steps), shares)
        members = _groups_by_context(bigrams, n_states, rng) == states
        yield blurred(np.ones(same.shape), even), blurred(members * shares, shares)
