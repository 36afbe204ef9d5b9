"""The generalised Hebbian algorithm."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..._kernels.features import hebbian as kernels
from ..._kernels.simd.vector_type import REGISTER_BYTES
from ..core.arrays import check_array, float_block
from ..core.blocks import fold_blocks, slice_schedule, split_rows, split_steps
from ..core.checks import (
    FLOAT32,
    FLOAT64,
    Array,
    all_finite,
    check_flag,
    check_order,
    check_parameters,
    check_schedule,
    check_vector,
    refuse_non_finite,
)
from ..core.layout import aligned_empty, padded, round_up
from ..core.moments import SQUARES_OVERFLOW, Moments

# Weights times rows in a block, and its fewest rows: each block has sums to clear and to add up.
HEBBIAN_BLOCK_WORK, MIN_HEBBIAN_BLOCK_ROWS = 30_000_000, 512
WEIGHTS_DIVERGED = "the weights diverged: learning_rate is too large for the scale of X"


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
    X = check_array("X", X)
    start = check_parameters("weights", weights, X.shape[1])
    n_units, n_features = start.shape
    order = check_order(order, len(X))
    rates = check_schedule("learning_rate", learning_rate, len(order))
    lanes = REGISTER_BYTES // start.itemsize
    centre = _padded_mean(mean, n_features, lanes)

    W = _aligned_zeros(round_up(n_units, kernels.SANGER_UNITS), len(centre), start.dtype)
    trained = W[:n_units, :n_features]
    trained[:] = start
    for steps in split_steps(len(order), W.size):
        x_pair, outputs = _aligned_zeros(2, len(centre), start.dtype), np.zeros(len(W))
        step_rates = slice_schedule(rates, steps)
        kernels.hebbian_pass(X, order[steps], step_rates, centre, W, x_pair, outputs)
        if not all_finite(trained):
            refuse_non_finite(X, WEIGHTS_DIVERGED)
    return trained.copy()


def hebbian_sums(
    X: ArrayLike,
    weights: ArrayLike,
    *,
    mean: ArrayLike | None = None,
    single_precision: bool = False,
) -> Array:
    """Add up Hebb's term, output times input, over all rows with the weights held still.

    The result is the weights times the scatter matrix of X, which is never formed.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        The rows.
    weights : array_like of shape (n_units, n_features)
        The units' weights W.
    mean : array_like of shape (n_features,), optional
        Subtracted from each row. By default X is taken to be centred.
    single_precision : bool, default=False
        Allow a float32 X to be multiplied in float32, twice as fast. Otherwise the
        arithmetic is float64.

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
    table = check_array("X", X, convert=False)
    weights = check_parameters("weights", weights, table.shape[1])
    n_units, n_features = weights.shape
    single = check_flag("single_precision", single_precision) and table.dtype.char == "f"
    dtype = FLOAT32 if single else FLOAT64
    lanes = kernels.HEBBIAN_DEPTH * REGISTER_BYTES // dtype.itemsize
    exact = _padded_mean(mean, n_features, lanes)
    centre, W = (
        padded(exact, lanes, dtype),
        _aligned_zeros(padded_units(n_units), len(exact), dtype),
    )
    W[:n_units, :n_features] = weights
    # Rounding the mean to float32 leaves this much of it in each row.
    shift = exact - centre
    offsets = np.einsum("uj,j->u", W, shift).astype(dtype) if single else np.zeros(len(W))

    def block_sums(rows: slice) -> tuple[Array, Array]:
        sums, totals = _aligned_zeros(len(W), len(centre), dtype), np.zeros(len(W))
        outputs = np.empty((kernels.HEBBIAN_ROWS, len(W)), dtype)
        kernels.add_hebbian_sums(
            float_block(table[rows]), centre, W, offsets, outputs, sums, totals
        )
        return sums if rows.start else sums.astype(FLOAT64, copy=False), totals

    fewest = min(MIN_HEBBIAN_BLOCK_ROWS, max(len(table) // 8, 128))
    blocks = split_rows(len(table), max(HEBBIAN_BLOCK_WORK // W.size, fewest))
    sums, totals = fold_blocks(block_sums, blocks, _add)
    if not all_finite(sums):
        refuse_non_finite(table, SQUARES_OVERFLOW)
    if single:
        sums -= np.outer(totals, shift)
    return np.ascontiguousarray(sums[:n_units, :n_features])


def suits_float32(moments: Moments) -> bool:
    """Tell whether float32 has the range for the Hebbian sums of these rows."""
    return 1e-10 < float((moments.highest - moments.lowest).max()) < 1e10


def padded_units(n_units: int) -> int:
    """Return the most units that `hebbian_sums` handles in the time of `n_units`."""
    return round_up(n_units, kernels.HEBBIAN_UNITS)


@np.errstate(all="ignore")
def _add(earlier: tuple[Array, Array], later: tuple[Array, Array]) -> tuple[Array, Array]:
    return np.add(earlier[0], later[0], out=earlier[0]), earlier[1] + later[1]


def _padded_mean(mean: ArrayLike | None, n_features: int, multiple: int) -> Array:
    mean = np.zeros(n_features) if mean is None else check_vector("mean", mean, n_features)
    return padded(mean, multiple, FLOAT64)


def _aligned_zeros(n_rows: int, width: int, dtype: DTypeLike) -> Array:
    array = aligned_empty((n_rows, width), dtype)
    array[:] = 0
    return array
