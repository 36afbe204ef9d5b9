"""The weights of the rows, from one round of boosting to the next."""

import math
from typing import Any

import numpy as np

from ..core.checks import Array

# No row's weight falls to zero, so an error of zero always means that no row is wrong.
MIN_BOOSTED_WEIGHT = 1e-100


def normalize_weights(sample_weight: Array, n_rows: int) -> tuple[Any, Array]:
    """Return an index of the rows that have weight, and their weights, which add up to 1."""
    weights = sample_weight if len(sample_weight) else np.ones(n_rows)
    if not weights.any():
        raise ValueError("a stump needs at least one row with a weight above zero")
    weights = weights / weights.max()
    rows = slice(None) if weights.all() else np.flatnonzero(weights)
    return rows, weights[rows] / weights[rows].sum()


def reweight(weights: Array, error_weights: Array, vote: float) -> None:
    """Multiply the weights of the wrong rows by exp(vote), and normalise, in place.

    `error_weights` equals `weights` in the wrong rows, and is 0 in the others.
    """
    # Shrinking the right rows, unlike raising the wrong ones, cannot overflow.
    weights *= math.exp(-vote)
    np.maximum(weights, error_weights, out=weights)
    weights *= 1 / weights.sum()
    np.maximum(weights, MIN_BOOSTED_WEIGHT, out=weights)
