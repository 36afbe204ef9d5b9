"""The generalised Hebbian algorithm."""

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.features import hebbian as kernels
from ..._kernels.simd.vector_type import REGISTER_BYTES
from ..core.arrays import check_array
from ..core.blocks import slice_schedule, split_rows, split_steps
from ..core.checks import (
    FLOAT64,
    Array,
    all_finite,
    check_order,
    check_parameters,
    check_schedule,
    check_vector,
    refuse_non_finite,
)
from ..core.layout import DOUBLE_LANES, aligned_empty, padded, round_up
from ..core.moments import SQUARES_OVERFLOW
from ..core.threads import map_threads, thread_count

# Weights times rows in a block: a millisecond or two.
BLOCK_WORK = 30_000_000
# Blocks' sums that may wait to be added, counted in numbers, if threads need no more.
WAITING_SUMS = 400_000


def hebbian_epoch(
    X: ArrayLike,
    weights: ArrayLike,
    *,
    learning_rate: ArrayLike,
    order: ArrayLike | None = None,
    mean: ArrayLike | None = None,
) -> Array:
    """Make one pass of Sanger's rule, which is Oja's rule if there is one unit.

    For each row x, with outputs y = W x, unit j moves by
    ``learning_rate * y[j] * (x - sum(y[k] * W[k] for k <= j))``. The rows of W
    tend to the leading eigenvectors of the covariance, in order.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        The rows.
    weights : array_like of shape (n_units, n_features)
        The start, usually small and random; it is not changed. If it is float32,
        so is the arithmetic after the mean is subtracted.
    learning_rate : float or array_like of shape (n_steps,)
        One value, or one for each step. A stable rate is well below one over the
        largest squared length of a centred row.
    order : array_like of int, shape (n_steps,), optional
        The rows to visit, in turn. By default, all of them.
    mean : array_like of shape (n_features,), optional
        Subtracted from each row. By default X is taken to be centred.

    Returns
    -------
    ndarray of shape (n_units, n_features)
        The weights after the pass.

    Raises
    ------
    ValueError
        If the weights diverge.

    Examples
    --------
    >>> from fastpr.backend import hebbian_epoch
    >>> X = [[3.0, 4.0], [-3.0, -4.0]] * 50
    >>> hebbian_epoch(X, [[0.1, 0.0]], learning_rate=0.01).round(3)
    array([[0.6, 0.8]])
    """
    rows = check_array("X", X)
    start = check_parameters("weights", weights, rows.shape[1])
    n_units, n_features = start.shape
    visits = check_order(order, len(rows))
    rates = check_schedule("learning_rate", learning_rate, len(visits))
    centre = _check_mean(mean, n_features)

    lanes = REGISTER_BYTES // start.itemsize
    centre = padded(centre, lanes, FLOAT64)
    working = padded(
        np.zeros((round_up(n_units, kernels.UNITS_AT_ONCE), n_features), start.dtype),
        lanes,
        start.dtype,
    )
    trained = working[:n_units, :n_features]
    trained[:] = start
    for steps in split_steps(len(visits), working.size):
        staged = padded(np.zeros((2, n_features)), lanes, start.dtype)
        outputs = np.zeros(len(working))
        kernels.hebbian_pass(
            rows, visits[steps], slice_schedule(rates, steps), centre, working, staged, outputs
        )
        if not all_finite(trained):
            refuse_non_finite(
                rows, "the weights diverged: learning_rate is too large for the scale of X"
            )
    return trained.copy()


def _check_mean(mean: ArrayLike | None, n_features: int) -> Array:
    return np.zeros(n_features) if mean is None else check_vector("mean", mean, n_features)


def hebbian_sums(X: ArrayLike, weights: ArrayLike, *, mean: ArrayLike | None = None) -> Array:
    """Add up Hebb's term, output times input, over all rows with the weights held still.

    The result is the weights times the scatter matrix of X, which is never formed.
    The arithmetic is float64.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        The rows.
    weights : array_like of shape (n_units, n_features)
        The units' weights W.
    mean : array_like of shape (n_features,), optional
        Subtracted from each row. By default X is taken to be centred.

    Returns
    -------
    ndarray of float64, shape (n_units, n_features)
        The sum of ``outer(W @ x, x)`` over the centred rows x.

    Examples
    --------
    >>> from fastpr.backend import hebbian_sums
    >>> hebbian_sums([[3.0, 4.0], [-3.0, -4.0]], [[1.0, 0.0]])
    array([[18., 24.]])
    """
    rows = check_array("X", X)
    units = check_parameters("weights", weights, rows.shape[1])
    n_units, n_features = units.shape
    centre = padded(_check_mean(mean, n_features), kernels.TILE_DEPTH * DOUBLE_LANES, FLOAT64)

    def zeros() -> Array:
        array = aligned_empty((whole_tiles(n_units), len(centre)), FLOAT64)
        array[:] = 0
        return array

    def block_sums(block: slice) -> Array:
        sums, outputs = zeros(), np.empty((kernels.ROWS_AT_ONCE, len(working)))
        kernels.add_hebbian_sums(rows[block], centre, working, outputs, sums)
        return sums[:n_units, :n_features]

    working = zeros()
    working[:n_units, :n_features] = units
    blocks = split_rows(len(rows), max(BLOCK_WORK // working.size, 128))
    at_once = max(thread_count(), WAITING_SUMS // working.size)
    total = np.zeros(units.shape)
    with np.errstate(all="ignore"):
        for first in range(0, len(blocks), at_once):
            parts = map_threads(block_sums, blocks[first : first + at_once])
            while parts:
                total += parts.pop(0)
    if not all_finite(total):
        refuse_non_finite(rows, SQUARES_OVERFLOW)
    return total


def whole_tiles(n_units: int) -> int:
    """Return the most units that `hebbian_sums` handles in the time of `n_units`."""
    return round_up(n_units, kernels.TILE_UNITS)
