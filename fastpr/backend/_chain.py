"""Checks and random draws for Markov chains, hidden or not."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._kernels.hmm_paths import draw_columns
from .._kernels.hmm_tables import first_improper, normalize_rows
from ._checks import FLOAT64, Array, as_array, check_finite, frozen
from ._steps import split_steps

# Probabilities rounded to float32 or to six digits pass.
SUM_TOLERANCE = 1e-5
FEW_NUMBERS = 1024


def check_distributions(name: str, value: ArrayLike, shape: tuple[int | None, ...]) -> Array:
    """Return float64 probabilities that sum to one along the last axis.

    That axis may have any length if `shape` gives None for it.
    """
    array = frozen(as_array(name, value, len(shape)), FLOAT64)
    found = array.shape
    wanted = shape if shape[-1] else (*shape[:-1], found[-1] or 1)
    if found != wanted:
        raise ValueError(f"{name} must have shape {wanted}, not {found}")
    if (row := first_improper(array.ravel(), found[-1], SUM_TOLERANCE)) < 0:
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
    if len(lengths) and least(lengths) < 1:
        raise ValueError(
            f"lengths must be at least 1, but sequence {lengths.argmin()} has {lengths.min()} steps"
        )
    edges = np.zeros(len(lengths) + 1, np.intp)
    np.add.accumulate(lengths, 0, np.intp, edges[1:])
    # Huge lengths may have wrapped around.
    if edges.item(-1) != n_steps or greatest(lengths) > n_steps:
        raise ValueError(f"lengths add up to {sum(lengths.tolist())}, but X has {n_steps} steps")
    return edges


def least(values: Array) -> float:
    """Return the lowest value, or NaN if there is one. On a few values `min` takes 5x as long."""
    return values.item(values.argmin())


def greatest(values: Array) -> float:
    """Return the highest value, like `least`."""
    return values.item(values.argmax())


def log_of(probabilities: Array) -> Array:
    """Return logarithms, with -inf for zero."""
    # Counting floats is slow, but starts sooner than `errstate` does.
    if probabilities.size <= FEW_NUMBERS and np.count_nonzero(probabilities) == probabilities.size:
        return np.log(probabilities)
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def normalized(counts: Array, otherwise: Any) -> Array:
    """Scale each row to sum to one. A row with no counts is taken from `otherwise`."""
    rows = counts.astype(FLOAT64, "C")
    if normalize_rows(rows.ravel(), rows.shape[-1]):
        np.copyto(rows, otherwise, where=~rows.any(axis=-1, keepdims=True))
    return rows


def _draw(distributions: Array, rows: Array, uniforms: Array, out: Array) -> None:
    cumulative = np.cumsum(distributions, axis=1)
    # Each row then ends at exactly 1, so no draw can reach an outcome of probability zero.
    cumulative /= cumulative[:, -1:].copy()
    for part in split_steps(len(uniforms), 1):
        draw_columns(cumulative, rows[part], uniforms[part], out[part])


def draw_outcomes(distributions: Array, rows: Array, rng: np.random.Generator) -> Array:
    """Return a draw from each of the given `rows` of checked distributions."""
    out = np.empty_like(rows)
    _draw(distributions, rows, rng.random(len(rows)), out)
    return out


def draw_walk(startprob: Array, transmat: Array, n_steps: int, rng: np.random.Generator) -> Array:
    """Return the states of a random walk on a checked chain."""
    states = np.empty(n_steps, np.intp)
    states[:1] = draw_outcomes(startprob[None], np.zeros(1, np.intp), rng)
    if n_steps > 1:
        _draw(transmat, states[:-1], rng.random(n_steps - 1), states[1:])
    return states


def count_moves(states: Array, edges: Array, n_states: int) -> tuple[Array, Array]:
    """Return how often sequences of known states start in each, and move between each pair."""
    moves = states[:-1] * n_states + states[1:]
    counts = np.bincount(moves, minlength=n_states**2)
    np.subtract.at(counts, moves[edges[1:-1] - 1], 1)
    return np.bincount(states[edges[:-1]], minlength=n_states), counts.reshape(n_states, n_states)
