"""Checks, counts and random draws for Markov chains, hidden or not."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.markov import chain as walks
from ..._kernels.markov.tables import add_up_lengths, first_improper, normalize_rows
from ..core.blocks import split_steps
from ..core.checks import FLOAT64, Array, as_array, check_finite, readonly

FEW_NUMBERS = 1024


def check_distributions(name: str, value: ArrayLike, shape: tuple[int | None, ...]) -> Array:
    """Return float64 probabilities that sum to one along the last axis.

    That axis may have any length if `shape` gives None for it.
    """
    array = readonly(as_array(name, value, len(shape)), FLOAT64)
    found = array.shape
    wanted = shape if shape[-1] else (*shape[:-1], found[-1] or 1)
    if found != wanted:
        raise ValueError(f"{name} must have shape {wanted}, not {found}")
    if (row := first_improper(array if len(found) == 2 else array[None])) < 0:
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


def sequence_edges(lengths: ArrayLike | None, n_steps: int) -> Array:
    """Return where each sequence starts, and then where the last one ends."""
    if n_steps == 0:
        raise ValueError("X must hold at least one step")
    if lengths is None:
        return np.array([0, n_steps], np.intp)
    lengths = as_array("lengths", lengths, 1, "iu")
    edges = np.empty(len(lengths) + 1, np.intp)
    if add_up_lengths(lengths.astype(np.intp), n_steps, edges):
        return edges
    if lengths.min(initial=1) < 1:
        raise ValueError(
            f"lengths must be at least 1, but sequence {lengths.argmin()} has {lengths.min()} steps"
        )
    raise ValueError(f"lengths add up to {sum(lengths.tolist())}, but X has {n_steps} steps")


def log_of(probabilities: Array) -> Array:
    """Return logarithms, with -inf for zero."""
    # Counting floats is slow, but starts sooner than `errstate` does.
    if probabilities.size <= FEW_NUMBERS and np.count_nonzero(probabilities) == probabilities.size:
        return np.log(probabilities)
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def normalized(counts: Array, otherwise: Any) -> Array:
    """Scale each row to sum to one, in place if it can. One of zeros is taken from `otherwise`."""
    rows = np.ascontiguousarray(counts, FLOAT64)
    if normalize_rows(rows.ravel(), rows.shape[-1]):
        np.copyto(rows, otherwise, where=~rows.any(axis=-1, keepdims=True))
    return rows


def _draw(distributions: Array, rows: Array, uniforms: Array, out: Array) -> None:
    cumulative = np.zeros(distributions.shape)
    for part in split_steps(len(uniforms), 1):
        walks.draw_columns(distributions, cumulative, rows[part], uniforms[part], out[part])


def draw_outcomes(distributions: Array, rows: Array, rng: np.random.Generator) -> Array:
    """Return a draw from each of the given `rows` of checked distributions."""
    out = np.empty_like(rows)
    _draw(distributions, rows, rng.random(len(rows)), out)
    return out


def draw_walk(startprob: Array, transmat: Array, n_steps: int, rng: np.random.Generator) -> Array:
    """Return the states of a random walk on a checked chain."""
    states, uniforms = np.zeros(n_steps, np.intp), rng.random(n_steps)
    _draw(startprob[None], states[:1], uniforms[:1], states[:1])
    _draw(transmat, states[:-1], uniforms[1:], states[1:])
    return states


def count_moves(states: Array, edges: Array, n_states: int) -> tuple[Array, Array]:
    """Return how often sequences of checked states start in each, and move between each pair."""
    starts, moves = np.zeros(n_states), np.zeros((n_states, n_states))
    walks.add_moves(readonly(states), edges, starts, moves)
    return starts, moves


def score_walks(
    codes: Array, states: Array, edges: Array, startprob: Array, transmat: Array
) -> Array:
    """Return the log-probability of each sequence of checked ``states[codes]``."""
    scores = np.empty(len(edges) - 1)
    walks.score_walks(readonly(codes), states, edges, startprob, transmat, scores)
    return scores
