"""The two-layer perceptron's hidden units, of which the first to fire decides."""

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.linear import two_layer as kernels
from ..core.arrays import check_array
from ..core.blocks import split_rows
from ..core.checks import FLOAT64, Array, check_finite, check_parameters, check_vector, readonly
from ..core.layout import DOUBLE_LANES, round_up
from ..core.threads import map_threads
from .perceptron import DOT_BLOCK_WORK

# A batch of rows, which meets one unit after another, stays in the first-level cache.
FIRING_BATCH_VALUES = 4_000


def first_firing(
    X: ArrayLike, weights: ArrayLike, origins: ArrayLike, thresholds: ArrayLike
) -> Array:
    """Find each row's first unit j with ``weights[j] @ (x - origins[j]) > thresholds[j]``.

    Subtracting first keeps apart rows near a unit's origin that differ only in their
    last bits. The arithmetic is float64.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        The rows.
    weights, origins : array_like of shape (n_units, n_features)
        Each unit's weights, and the point from which it measures.
    thresholds : array_like of shape (n_units,)
        The scores above which they fire.

    Returns
    -------
    ndarray of int, shape (n_rows,)
        The unit's index, or `n_units` if none fires.

    Examples
    --------
    >>> from fastpr.backend import first_firing
    >>> first_firing([[0.0], [1.0], [2.0]], [[1.0], [1.0]], [[0.0], [0.0]], [1.5, 0.5])
    array([2, 1, 0])
    """
    rows = check_array("X", X)
    check_finite("X", rows)
    units = check_parameters("weights", weights, rows.shape[1], FLOAT64)
    points = check_parameters("origins", origins, rows.shape[1], FLOAT64)
    if len(points) != len(units):
        raise ValueError(f"origins must have {len(units)} row(s) like weights, not {len(points)}")
    limits = check_vector("thresholds", thresholds, len(units))
    first = np.empty(len(rows), np.intp)
    batch_rows = round_up(FIRING_BATCH_VALUES // (rows.shape[1] + DOUBLE_LANES) + 1, DOUBLE_LANES)

    def decide(block: slice) -> None:
        waiting = np.empty(batch_rows, np.intp)
        kernels.first_firing(rows[block], units, points, limits, waiting, first[block])

    map_threads(decide, split_rows(len(rows), DOT_BLOCK_WORK // units.size))
    if len(first) and first.min() < 0:
        raise ValueError("X has values too large to score in float64")
    return first


def unit_scores(X: Array, rows: Array, origin: Array, weights: Array) -> Array:
    """Return one unit's scores, as `first_firing` computes them, for some checked rows."""
    X, rows, origin, weights = readonly(X), readonly(rows), readonly(origin), readonly(weights)
    scores = np.empty(len(rows))
    map_threads(
        lambda block: kernels.unit_scores(X, rows[block], origin, weights, scores[block]),
        split_rows(len(rows), DOT_BLOCK_WORK // X.shape[1]),
    )
    return scores
