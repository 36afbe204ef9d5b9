"""Checks, counts, estimates and random draws for Markov chains, hidden or not."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.markov import chain as kernels
from ..core.blocks import split_steps
from ..core.checks import FLOAT64, Array, as_array, check_finite, check_integer, extremes, readonly

# Numbers in a sample or a forecast: 8 GB.
MAX_SAMPLE_VALUES = 10**9
# This much, added to each count, drowns them all. More could overflow a row's sum.
MAX_PSEUDOCOUNT = 1e300
# Stands for a lower probability as a divisor, so that quotients stay finite.
MIN_CHANCE = 1e-250
# An end state is expected to be entered at least this often, and left at most this often.
MIN_END_ARRIVALS, MAX_END_DEPARTURES = 0.5, 1e-8


def check_distributions(name: str, value: ArrayLike, shape: tuple[int | None, ...]) -> Array:
    """Return float64 probabilities that sum to one along the last axis.

    That axis may have any length if `shape` gives None for it.
    """
    array = readonly(as_array(name, value, len(shape)), FLOAT64)
    found = array.shape
    wanted = shape if shape[-1] else (*shape[:-1], found[-1] or 1)
    if found != wanted:
        raise ValueError(f"{name} must have shape {wanted}, not {found}")
    if (row := kernels.first_improper(array if len(found) == 2 else array[None])) < 0:
        return array
    which, values = (name, array) if array.ndim == 1 else (f"row {row} of {name}", array[row])
    check_finite(which, values)
    if values.min() < 0:
        raise ValueError(f"{which} must not be negative, but holds {values.min():g}")
    raise ValueError(f"{which} must sum to 1, but sums to {sum(values.tolist()):.8g}")


def check_chain(startprob: ArrayLike, transmat: ArrayLike, n_states: int) -> tuple[Array, Array]:
    """Return the start and transition probabilities of one chain."""
    startprob = check_distributions("startprob", startprob, (n_states,))
    return startprob, check_distributions("transmat", transmat, (len(startprob),) * 2)


def sequence_offsets(lengths: ArrayLike | None, n_steps: int) -> Array:
    """Return where each sequence starts, and then where the last one ends."""
    if n_steps == 0:
        raise ValueError("X must hold at least one step")
    if lengths is None:
        return np.array([0, n_steps], np.intp)
    lengths = as_array("lengths", [lengths] if type(lengths) is int else lengths, 1, "iu")
    shortest, longest = extremes(lengths) if len(lengths) else (0, 0)
    # The bound on each length keeps their sum from overflowing.
    if shortest > 0 and longest <= n_steps:
        offsets = np.zeros(len(lengths) + 1, np.intp)
        np.add.accumulate(lengths, 0, np.intp, offsets[1:])
        if offsets.item(-1) == n_steps:
            return offsets
    if lengths.min(initial=1) < 1:
        raise ValueError(
            f"lengths must be at least 1, but sequence {lengths.argmin()} has {lengths.min()} steps"
        )
    raise ValueError(f"lengths add up to {sum(lengths.tolist())}, but X has {n_steps} steps")


def check_steps(name: str, value: object, values_each: int) -> int:
    """Return a number of steps whose result has a bounded size."""
    return check_integer(name, value, 1, MAX_SAMPLE_VALUES // values_each)


def check_prior(name: str, value: Any, shape: tuple[int, ...], lowest: float = 0) -> Array:
    """Return a prior: a number, or an array that broadcasts to `shape`."""
    if type(value) in (int, float) and math.isfinite(value) and value >= lowest:
        return np.array(value, FLOAT64)
    prior = np.asarray(as_array(name, value, None), FLOAT64)
    check_finite(name, prior)
    if (prior < lowest).any():
        raise ValueError(f"{name} must be at least {lowest:g}, but holds {prior.min():g}")
    if prior.ndim > len(shape) or any(
        given not in (1, size) for given, size in zip(prior.shape[::-1], shape[::-1], strict=False)
    ):
        raise ValueError(f"{name} must be a number or have shape {shape}, not {prior.shape}")
    return prior


@np.errstate(divide="ignore")
def log_of(probabilities: Array) -> Array:
    """Return logarithms, with -inf for zero."""
    return np.log(probabilities)


@np.errstate(under="ignore")
def normalized(counts: Array, otherwise: Any) -> Array:
    """Scale each row to sum to one, in place if it can. One of zeros is taken from `otherwise`."""
    rows = np.ascontiguousarray(counts, FLOAT64)
    totals = rows.sum(axis=-1, keepdims=True)
    if np.count_nonzero(totals) == totals.size:
        return np.divide(rows, totals, rows)
    rows /= np.where(totals > 0, totals, 1)
    np.copyto(rows, otherwise, where=totals == 0)
    return rows


def dirichlet_mode(name: str, prior: Any, counts: Array, old: Array, *, keep_zeros: bool) -> Array:
    """Return the mode of each row's Dirichlet posterior. A row without counts stays `old`.

    With `keep_zeros`, the prior adds nothing to a probability that is zero in `old`.
    """
    if type(prior) is float and prior == 1:
        return normalized(counts, old)
    extra = check_prior(name, prior, counts.shape) - 1
    if extra.max() > MAX_PSEUDOCOUNT:
        raise ValueError(f"{name} must be at most {MAX_PSEUDOCOUNT:g}, but holds {extra.max():g}")
    counts = np.maximum(counts + extra, 0)
    return normalized(counts * (old > 0) if keep_zeros else counts, old)


def count_transitions(states: Array, offsets: Array, n_states: int) -> tuple[Array, Array]:
    """Return how often sequences of checked states start in each, and go from each to each."""
    counts = np.zeros(n_states), np.zeros((n_states, n_states))
    kernels.count_transitions(readonly(states), readonly(offsets), *counts)
    return counts


@np.errstate(under="ignore")
def floored_shares(counts: Array, floor: Any) -> Array:
    """Return the likeliest probabilities along the last axis that are no lower than a `floor`.

    Unlike a prior, a floor leaves the likelihood rising at every iteration.
    """
    is_free = counts > 0
    while True:
        room = 1 - (floor * ~is_free).sum(axis=-1, keepdims=True)
        shares = counts * (room / (counts * is_free).sum(axis=-1, keepdims=True))
        if not (is_low := is_free & (shares < floor)).any():
            return np.where(is_free, shares, floor)
        is_free &= ~is_low


def floored_startprob(start_counts: Array, allowed: Array) -> Array:
    """Return start probabilities that give each `allowed` state a share of one more sequence."""
    n_shares = np.count_nonzero(allowed) * (round(start_counts.sum()) + 1)
    return floored_shares(start_counts, allowed / n_shares)


def absorb_end_states(transition_counts: Array, arrivals: Array) -> None:
    """Change the counts so that a state that is entered, but never left, leads only to itself."""
    is_never_left = transition_counts.sum(axis=1) <= MAX_END_DEPARTURES
    ends = np.flatnonzero(is_never_left & (arrivals >= MIN_END_ARRIVALS))
    transition_counts[ends] = 0
    transition_counts[ends, ends] = 1


def estimate_chain(
    start_counts: Array, transition_counts: Array, smoothing: float, is_lone: bool
) -> tuple[Array, Array]:
    """Turn counts into probabilities, in place, with `smoothing` added to every one."""
    if smoothing:
        start_counts += min(smoothing, MAX_PSEUDOCOUNT)
        transition_counts += min(smoothing, MAX_PSEUDOCOUNT)
    else:
        absorb_end_states(transition_counts, np.ones(len(start_counts)))
        if is_lone:
            # A lone sequence shows only where the recording happened to begin.
            start_counts = floored_startprob(start_counts, np.ones(len(start_counts), bool))
    return normalized(start_counts, 0), normalized(transition_counts, 0)


def fit_chain(
    states: Array, offsets: Array, n_states: int, smoothing: float
) -> tuple[Array, Array]:
    """Return the start and transition probabilities of sequences of checked states."""
    counts = count_transitions(states, offsets, n_states)
    return estimate_chain(*counts, smoothing, len(offsets) == 2)


def chain_scores(states: Array, offsets: Array, startprob: Array, transmat: Array) -> Array:
    """Return the log-probability of each sequence of checked states."""
    scores = np.empty(len(offsets) - 1)
    chain = readonly(startprob), readonly(transmat)
    kernels.chain_scores(readonly(states), readonly(offsets), *chain, scores)
    return scores


def propagate(first: Array, transmat: Array, n_steps: int) -> Array:
    """Return the state probabilities of `n_steps` steps, of which the first is given."""
    forecast = np.empty((check_steps("n_steps", n_steps, len(first)), len(first)))
    forecast[0] = first / first.sum()
    for step in range(1, len(forecast)):
        # BLAS's bits would depend on its threads.
        following = np.einsum("i,ij->j", forecast[step - 1], transmat)
        forecast[step] = following / following.sum()
    return forecast


@np.errstate(under="ignore")
def _draw(distributions: Array, rows: Array, uniforms: Array, out: Array) -> None:
    cdf = np.ascontiguousarray(distributions.cumsum(axis=1))
    # A row then ends at exactly 1, so no draw reaches an outcome of probability zero.
    cdf /= cdf[:, -1:].copy()
    for steps in split_steps(len(uniforms), 1):
        kernels.invert_cdf(cdf, readonly(rows[steps]), readonly(uniforms[steps]), out[steps])


def sample_outcomes(distributions: Array, rows: Array, uniforms: Array) -> Array:
    """Return a draw from each of the given `rows` of checked distributions."""
    outcomes = np.empty(len(rows), np.intp)
    _draw(distributions, rows, uniforms, outcomes)
    return outcomes


def sample_chain(startprob: Array, transmat: Array, uniforms: Array) -> Array:
    """Return the states of a random walk on a checked chain, a step for each of `uniforms`."""
    states = np.zeros(len(uniforms), np.intp)
    _draw(startprob[None], states[:1], uniforms[:1], states[:1])
    _draw(transmat, states[:-1], uniforms[1:], states[1:])
    return states
