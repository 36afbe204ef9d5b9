"""What hidden and plain chains share: estimates, samples, forecasts and the long run."""

import functools
import os
from typing import Any

import numpy as np

from ..backend.core import (
    FLOAT64,
    Array,
    as_array,
    check_finite,
    check_integer,
    check_number,
    serial_blas,
)
from ..backend.markov import log_of, normalized
from ..core._estimator import Seed, draw_seed

# Numbers in a sample or a forecast: 8 GB.
MAX_NUMBERS = 10**9
# This much, added to each count, drowns them all. More could overflow a row's sum.
MAX_ADDED = 1e300
# States whose removal reaches the rest of the chain in one matrix product.
PANEL_STATES = 64

# Making a generator takes longer than a short sample does, so unseeded samples share one.
_unseeded = functools.cache(np.random.default_rng)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unseeded.cache_clear)


def sample_generator(given: Seed, own: Seed) -> np.random.Generator:
    """Return the generator of a sample, from the seed given for it or else the model's own."""
    seed = own if given is None else given
    return _unseeded() if seed is None else np.random.default_rng(draw_seed(seed))


def check_steps(name: str, value: object, numbers_each: int) -> int:
    """Return a number of steps whose result has a bounded size."""
    return check_integer(name, value, 1, MAX_NUMBERS // numbers_each)


def check_prior(name: str, value: Any, shape: tuple[int, ...], lowest: float = 0) -> Array:
    """Return a prior: a number, or an array that broadcasts to `shape`."""
    if type(value) in (int, float):
        return np.asarray(check_number(name, value, lowest))
    prior = np.asarray(as_array(name, value, None), FLOAT64)
    check_finite(name, prior)
    if (prior < lowest).any():
        raise ValueError(f"{name} must be at least {lowest:g}, but holds {prior.min():g}")
    if prior.ndim > len(shape) or any(
        given not in (1, size) for given, size in zip(prior.shape[::-1], shape[::-1], strict=False)
    ):
        raise ValueError(f"{name} must be a number or have shape {shape}, not {prior.shape}")
    return prior


def reestimate(name: str, prior: Any, counts: Array, old: Array, *, keep_zeros: bool) -> Array:
    """Return the mode of a Dirichlet posterior.

    With `keep_zeros`, the prior adds nothing to a probability that is zero in `old`.
    """
    if type(prior) is not float or prior != 1:
        extra = check_prior(name, prior, counts.shape) - 1
        if extra.max() > MAX_ADDED:
            raise ValueError(f"{name} must be at most {MAX_ADDED:g}, but holds {extra.max():g}")
        counts = np.maximum(counts + extra, 0)
        counts *= old > 0 if keep_zeros else 1
    return normalized(counts, old)


def propagate(first: Array, transmat: Array, n_steps: int) -> Array:
    """Return the state probabilities of `n_steps` steps, of which the first is given."""
    forecast = np.empty((check_steps("n_steps", n_steps, len(first)), len(first)))
    forecast[0] = first / first.sum()
    for step in range(1, len(forecast)):
        following = forecast[step - 1] @ transmat
        forecast[step] = following / following.sum()
    return forecast


def _remove_states(moves: Array, last_resorts: Array) -> Array:
    """Remove the first states in turn, passing the moves into each on to where it leads.

    Return each one's probability of leaving for a later state. This is the elimination
    of Grassmann, Taksar and Heyman: it never subtracts, so the rarest move still counts.
    If all ways out of a state underflow, it leads to its entry of `last_resorts`.
    """
    leaving = np.empty(len(last_resorts))
    for first in range(0, len(leaving), PANEL_STATES):
        stop = min(first + PANEL_STATES, len(leaving))
        for state in range(first, stop):
            done, later = slice(first, state), slice(state + 1, None)
            moves[state, later] += moves[state, done] @ moves[done, later]
            moves[later, state] += moves[later, done] @ moves[done, state]
            if not moves[state, later].any():
                moves[state, last_resorts[state]] = np.finfo(float).smallest_subnormal
            leaving[state] = moves[state, later].sum()
            moves[state, later] /= leaving[state]
        moves[stop:, stop:] += moves[stop:, first:stop] @ moves[first:stop, stop:]
    return leaving


@np.errstate(under="ignore")
def long_run(startprob: Array, transmat: Array) -> Array:
    """Return the stationary distribution that a chain reaches, on average, from its start."""
    from scipy.sparse.csgraph import connected_components

    n_states, possible = len(transmat), transmat > 0
    n_groups, group = connected_components(possible, connection="strong")
    passing = np.isin(group, group[(possible & (group[:, None] != group)).any(axis=1)])
    # Its last state stands for each group that is never left, and all others are removed.
    closed = np.flatnonzero(~passing)[::-1]
    kept = closed[np.unique(group[closed], return_index=True)[1]]
    removed = np.delete(np.arange(n_states), kept)
    order = np.concatenate([removed, kept])
    keeper = np.full(n_groups, n_states - 1)
    keeper[group[kept]] = np.arange(len(removed), n_states)
    # The start is one more row, which ends with the probability of reaching each group.
    moves = np.vstack([transmat[order], startprob]).take(order, axis=1)
    with serial_blas():
        leaving = _remove_states(moves, keeper[group[removed]])

    # Visits for each visit to the group's kept state, which may be beyond a float's range.
    log_visits = np.zeros(n_states)
    for state in reversed(range(len(removed))):
        log_entries = log_visits[state + 1 :] + log_of(moves[state + 1 : -1, state])
        log_visits[state] = np.logaddexp.reduce(log_entries) - np.log(leaving[state])
    log_visits = log_visits[order.argsort()[closed]]
    log_totals, shares = np.full(n_groups, -np.inf), np.zeros(n_states)
    np.logaddexp.at(log_totals, group[closed], log_visits)
    arrivals = moves[-1, keeper[group[closed]]]
    shares[closed] = arrivals * np.exp(log_visits - log_totals[group[closed]])
    return shares / shares.sum()
