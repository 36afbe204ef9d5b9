"""Online k-means: only the winner moves."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.competitive.lvq import LVQ1, RUNNING_MEANS
from ..._kernels.competitive.online_kmeans import ScaledCentres, sparse_pass
from ..core.arrays import check_array, csr_parts
from ..core.blocks import slice_schedule, split_rows, split_steps
from ..core.checks import (
    FLOAT64,
    Array,
    check_order,
    check_parameters,
    check_sample_weight,
    check_vector,
    is_sparse,
    readonly,
)
from ..core.layout import DOUBLE_LANES, padded
from ..core.tuning import BLOCK_VALUES
from .lvq import make_codebook, winner_epoch
from .metrics import DISTANCES_OUT_OF_RANGE, unit_rows
from .som import competitive_epoch

# At a rate near 1, most sparse steps rescale a column, at this cost for each strided value.
RESCALING_WORK = 8
# A sparse feature is far from zero if it reaches this many times what most features do.
FAR_FEATURE_RATIO, MAX_FAR_FEATURES = 1000, 64

_ONE = readonly(np.ones(1))


def running_means_epoch(
    X: ArrayLike,
    centres: ArrayLike,
    counts: ArrayLike,
    *,
    order: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """Make one pass of MacQueen's k-means: each centre is the mean of the rows it has won.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        The rows.
    centres : array_like of shape (n_centres, n_features)
        The start; it is not changed.
    counts : array_like of shape (n_centres,)
        The weight of the rows that each centre stands for so far.
    order : array_like of int, optional
        The rows to visit, in turn. By default, all of them.
    sample_weight : array_like of shape (n_rows,), optional
        Each row's weight.

    Returns
    -------
    centres, counts : ndarray of float64
        Both after the pass.

    Examples
    --------
    >>> from fastpr.backend import running_means_epoch
    >>> running_means_epoch([[1.0], [2.0], [6.0]], [[0.0]], [0])
    (array([[3.]]), array([3.]))
    """
    rows = check_array("X", X)
    start = check_parameters("centres", centres, rows.shape[1])
    weights = check_sample_weight(sample_weight, len(rows))
    counts = check_vector("counts", counts, len(start), lowest=0)
    return _dense_epoch(rows, start, counts, check_order(order, len(rows)), weights, None, False)


def online_kmeans_epoch(
    X: Any,
    centres: Array,
    counts: Array,
    order: Array,
    weights: Array,
    rate: float | None,
    metric: str,
) -> tuple[Array, Array]:
    """Move each row's winner by `rate`, or else to its running mean. Return centres and counts.

    The arguments have been checked, and empty `weights` are all ones. With the cosine, rows are
    scaled to unit length; a running mean still takes the Euclidean winner.
    """
    order, weights = readonly(order), readonly(weights)
    cosine = metric == "cosine" and rate is not None
    if is_sparse(X):
        rows = _sparse_unit_rows(X) if metric == "cosine" else X
        return _sparse_epoch(rows, centres, counts, order, weights, rate, cosine)
    if metric != "cosine":
        return _dense_epoch(readonly(X), centres, counts, order, weights, rate, cosine)
    for steps in split_rows(len(order), BLOCK_VALUES // X.shape[1]):
        rows = readonly(unit_rows(X[order[steps]]))
        own_weights = readonly(weights[order[steps]]) if len(weights) else weights
        in_turn = check_order(None, len(rows))
        centres, counts = _dense_epoch(rows, centres, counts, in_turn, own_weights, rate, cosine)
    return centres, counts


def _step_rates(rate: float, weights: Array, order: Array) -> Array:
    """Return rates by which a weight counts as if its row came that many times."""
    return readonly(1 - (1 - rate) ** weights[order] if len(weights) else np.array([rate]))


def _dense_epoch(
    X: Array,
    centres: Array,
    counts: Array,
    order: Array,
    weights: Array,
    rate: float | None,
    cosine: bool,
) -> tuple[Array, Array]:
    rates = _ONE if rate is None else _step_rates(rate, weights, order)
    if cosine:
        rates = np.resize(rates, len(order))
        return competitive_epoch(
            X, centres, order=order, learning_rate=rates, metric="cosine"
        ), counts
    codebook, counts = make_codebook(centres, np.ones(len(centres))), counts.astype(FLOAT64)
    # A constant rate is LVQ1 with a single class.
    rule, y = (RUNNING_MEANS, weights if len(weights) else _ONE) if rate is None else (LVQ1, _ONE)
    winner_epoch(rule, X, y, order, rates, codebook, counts)
    return codebook.prototypes[: len(centres), : X.shape[1]].copy(), counts


def _sparse_unit_rows(X: Any) -> Any:
    X = X.astype(FLOAT64)
    row_of = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    lengths = np.sqrt(np.bincount(row_of, np.square(X.data)))
    X.data /= np.where(lengths > 0, lengths, 1)[row_of]
    return X


def _sparse_epoch(
    X: Any,
    centres: Array,
    counts: Array,
    order: Array,
    weights: Array,
    rate: float | None,
    cosine: bool,
) -> tuple[Array, Array]:
    n_rows, n_features = X.shape
    rates = _ONE[:0] if rate is None else _step_rates(rate, weights, order)
    far = np.empty(0, np.intp) if cosine else _far_features(X)
    places, start = np.full(n_features, -1, np.int32), centres.astype(FLOAT64)
    places[far], start[:, far] = np.arange(len(far)), 0
    columns = padded(start.T, DOUBLE_LANES, FLOAT64)
    squares = padded(np.einsum("ij,ij->i", start, start), DOUBLE_LANES, FLOAT64, np.inf)
    scales, products = np.ones((2, len(squares)))
    far_columns = padded(centres[:, far].T, DOUBLE_LANES, FLOAT64)
    state = ScaledCentres(columns, scales, squares, far_columns, places, counts.astype(FLOAT64))
    step_work = len(squares) * (X.nnz // n_rows + len(far) + 1) + RESCALING_WORK * n_features
    for steps in split_steps(len(order), step_work):
        data = csr_parts(X), order[steps], weights, slice_schedule(rates, steps)
        if not sparse_pass(cosine, *data, state, products, np.empty(len(far))):
            raise ValueError(DISTANCES_OUT_OF_RANGE)
    columns *= scales
    columns[far] = far_columns
    return columns.T[: len(start)].copy(), state.counts


def _far_features(X: Any) -> Array:
    """Return the features that most rows store, and the few with much the largest values."""
    sizes = np.zeros(X.shape[1], X.dtype)
    np.maximum.at(sizes, X.indices, np.abs(X.data))
    large = np.flatnonzero(sizes)
    if len(large):
        large = large[sizes[large] / FAR_FEATURE_RATIO > np.median(sizes[large])]
    common = np.flatnonzero(2 * np.bincount(X.indices) > X.shape[0])
    return np.union1d(common, large[np.argsort(sizes[large], kind="stable")[-MAX_FAR_FEATURES:]])
