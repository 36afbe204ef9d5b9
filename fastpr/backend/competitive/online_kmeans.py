"""A pass of online k-means, for dense or sparse rows that have been checked."""

from typing import Any

import numpy as np

from ..._kernels.competitive.single_winner import LVQ1, MEANS
from ..._kernels.competitive.sparse_means import sparse_pass
from ..core.arrays import csr_parts
from ..core.blocks import slice_schedule, split_steps
from ..core.checks import FLOAT64, Array, is_sparse, readonly
from ..core.layout import DOUBLE_LANES, padded
from .lvq import ONE, winner_epoch
from .nearest import OUT_OF_RANGE
from .som import competitive_epoch


def move_centres(
    X: Any,
    order: Array,
    weights: Array,
    rate: float | None,
    cosine: bool,
    centres: Array,
    counts: Array,
) -> tuple[Array, Array]:
    """Move each row's winner by `rate`, or else to its running mean. Return centres and counts.

    A mean needs the Euclidean winner, so `cosine` applies only with a rate.
    """
    if rate is None:
        rates = readonly(np.empty(0))
    else:
        # A weight counts as if the row came that many times.
        rates = readonly(1 - (1 - rate) ** weights[order] if len(weights) else np.array([rate]))
    by_angle, ones = cosine and rate is not None, np.ones(len(centres))
    if is_sparse(X):
        return _move_sparsely(X, order, weights, rates, by_angle, centres, counts)
    if by_angle:
        rates = np.resize(rates, len(order))
        return competitive_epoch(
            X, centres, order=order, learning_rate=rates, metric="cosine"
        ), counts
    if rate is None:
        return winner_epoch(
            MEANS, X, weights if len(weights) else ONE, order, ONE, centres, ones, counts
        )
    return winner_epoch(LVQ1, X, ONE, order, rates, centres, ones, counts)  # with a single class


def _move_sparsely(
    X: Any,
    order: Array,
    weights: Array,
    rates: Array,
    by_angle: bool,
    centres: Array,
    counts: Array,
) -> tuple[Array, Array]:
    n_rows, n_features = X.shape
    origin, first = np.zeros(n_features), slice(X.indptr[1])
    if not by_angle:
        # Only a column without zeros can lie so far out that the products would cancel.
        origin[X.indices[first]] = X.data[first]
        origin[np.bincount(X.indices, minlength=n_features) < n_rows] = 0
    start, counts = centres - origin, counts.astype(FLOAT64)
    columns = padded(start.T, DOUBLE_LANES, FLOAT64)
    squares = padded(np.einsum("ij,ij->i", start, start), DOUBLE_LANES, FLOAT64, np.inf)
    scales, products = np.ones((2, len(squares)))
    # At a rate near 1, most steps rescale a whole column.
    step_work = len(squares) * (X.nnz // n_rows + 1) + 8 * n_features
    for steps in split_steps(len(order), step_work):
        lesson = order[steps], weights, slice_schedule(rates, steps)
        state = columns, scales, squares
        if not sparse_pass(by_angle, csr_parts(X), origin, *lesson, state, counts, products):
            raise ValueError(OUT_OF_RANGE)
    return np.add((columns * scales).T[: len(start)], origin, order="C"), counts
