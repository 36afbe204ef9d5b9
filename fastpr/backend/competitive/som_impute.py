"""Filling the missing values of rows from their winners."""

import numpy as np

from ..core.blocks import split_rows
from ..core.checks import FLOAT64, Array, float_type
from ..core.chunks import CONVERTED_VALUES
from .nearest import winner_indices
from .som_scaling import Scaling


def imputed(X: Array, units: Array, metric: str, scaling: Scaling | None) -> Array:
    """Return a copy of checked, dense rows without NaN. The units are in the map's scale."""
    filled = np.array(X, float_type(X.dtype), order="C")
    for rows in split_rows(len(X), CONVERTED_VALUES // np.shape(units)[1]):
        chunk = filled[rows]
        if np.count_nonzero(np.isinf(chunk)):
            raise ValueError("X contains infinity")
        if not len(incomplete := np.flatnonzero(np.isnan(chunk).any(axis=1))):
            continue
        values = chunk[incomplete]
        scaled = values if scaling is None else scaling.rows(values)
        guesses = units[winner_indices(scaled, units, metric, ignore_nan=True)].astype(FLOAT64)
        if metric == "cosine":
            missing = np.isnan(scaled)
            fit, size = (
                np.where(missing, 0, guesses * side).sum(axis=1) for side in (scaled, guesses)
            )
            guesses *= np.divide(fit, size, out=np.ones(len(fit)), where=size > 0)[:, None]
        if scaling is not None:
            guesses = _without_indicators(scaling.undo(guesses), scaling.n_categories)
        chunk[incomplete] = np.where(np.isnan(values), guesses, values)
    return filled


def _without_indicators(points: Array, n_categories: Array) -> Array:
    """Replace the indicators of each feature by the number of the largest."""
    stops = np.maximum(n_categories, 1).cumsum()
    narrow = points[:, stops - 1]
    for feature in np.flatnonzero(n_categories):
        stop = stops[feature]
        narrow[:, feature] = points[:, stop - n_categories[feature] : stop].argmax(axis=1)
    return narrow
