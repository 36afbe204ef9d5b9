"""Markov chains whose states are seen."""

import itertools
import math
from typing import Any

import numpy as np

from ..core.lists import add_up, as_lists


def log_of(probability: float) -> float:
    """Return the logarithm, which is -inf for zero."""
    return math.log(probability) if probability > 0 else -math.inf


def count_transitions(states: Any, offsets: Any, n_states: int) -> Any:
    """Count each sequence's first state, and each pair of consecutive states.

    Examples
    --------
    >>> from fastpr.reference.markov import count_transitions
    >>> count_transitions([0, 1, 1], [0, 3], 2)[1].tolist()
    [[0.0, 1.0], [0.0, 1.0]]
    """
    starts, transitions = np.zeros(n_states), np.zeros((n_states, n_states))
    for first, stop in itertools.pairwise(offsets):
        starts[states[first]] += 1
        for i, j in itertools.pairwise(states[first:stop]):
            transitions[i, j] += 1
    return starts, transitions


def chain_scores(states: Any, offsets: Any, startprob: Any, transmat: Any) -> Any:
    """Return each sequence's log π(q_1) + Σ_t log a(q_t, q_{t+1}).

    Examples
    --------
    >>> from fastpr.reference.markov import chain_scores
    >>> chain_scores([0, 1, 1], [0, 2, 3], [1, 0], [[0, 1], [1, 0]]).tolist()
    [0.0, -inf]
    """
    scores = []
    for first, stop in itertools.pairwise(offsets):
        steps = [transmat[i][j] for i, j in itertools.pairwise(states[first:stop])]
        scores.append(add_up(map(log_of, [startprob[states[first]], *steps])))
    return np.array(scores)


def _outcome(probabilities: Any, uniform: float) -> int:
    cdf = list(itertools.accumulate(as_lists(probabilities)))
    return next(k for k, total in enumerate(cdf) if total / cdf[-1] > uniform)


def sample_outcomes(distributions: Any, rows: Any, uniforms: Any) -> Any:
    """Return for each row the first outcome whose cumulative probability is above a uniform.

    Examples
    --------
    >>> from fastpr.reference.markov import sample_outcomes
    >>> sample_outcomes([[0.3, 0.7]], [0, 0], [0.2, 0.4])
    array([0, 1])
    """
    draws = zip(rows, uniforms, strict=True)
    return np.array([_outcome(distributions[row], uniform) for row, uniform in draws], np.intp)


def sample_chain(startprob: Any, transmat: Any, uniforms: Any) -> Any:
    """Draw the first state from π, and each later one from the row of the state before.

    Examples
    --------
    >>> from fastpr.reference.markov import sample_chain
    >>> sample_chain([1, 0], [[0, 1], [1, 0]], [0.5, 0.5, 0.5])
    array([0, 1, 0])
    """
    states: list[int] = []
    for uniform in uniforms:
        states.append(_outcome(transmat[states[-1]] if states else startprob, uniform))
    return np.array(states, np.intp)
