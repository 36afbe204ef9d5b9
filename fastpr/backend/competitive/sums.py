"""Sums of the rows that each prototype wins: the statistics of the batch map."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.competitive import sums as kernels
from ..core.arrays import check_array, csr_parts
from ..core.checks import Array, check_sample_weight, is_sparse
from ..core.chunks import UNWEIGHTED
from ..core.layout import ceil_div
from ..core.moments import column_moments
from ..core.threads import map_threads, thread_count
from ..core.tuning import BLOCK_VALUES
from .metrics import Metric
from .nearest import find_winners


class WinnerSums(NamedTuple):
    """What `winner_sums` returns. Those of separate blocks of rows add up.

    Attributes
    ----------
    sums : ndarray of float64, shape (n_prototypes, n_features)
        The weighted sum of each prototype's rows.
    weights : ndarray of float64, shape (n_prototypes,)
        Their total weight.

    Examples
    --------
    >>> from fastpr.backend import winner_sums
    >>> winner_sums([[1.0], [2.0], [9.0]], [[0.0], [10.0]]).weights
    array([2., 1.])
    """

    sums: Array
    weights: Array

    def merge(self, other: "WinnerSums") -> "WinnerSums":
        """Return the sums of both blocks of rows."""
        return WinnerSums(self.sums + other.sums, self.weights + other.weights)


def winner_sums(
    X: Any,
    prototypes: ArrayLike,
    *,
    metric: Metric = "euclidean",
    sample_weight: ArrayLike | None = None,
) -> WinnerSums:
    """Add up the rows that each prototype wins. Their means are a step of Lloyd's k-means.

    Parameters
    ----------
    X : array_like or sparse array of shape (n_rows, n_features)
        The rows.
    prototypes : array_like of shape (n_prototypes, n_features)
        At least one prototype.
    metric : {"euclidean", "cosine", "manhattan"}, default="euclidean"
        As for `nearest`.
    sample_weight : array_like of shape (n_rows,), optional
        Each row's weight.

    Returns
    -------
    WinnerSums
        The `sums` and `weights` of each prototype's rows.

    Examples
    --------
    >>> from fastpr.backend import winner_sums
    >>> sums, weights = winner_sums([[1.0], [2.0], [9.0]], [[0.0], [10.0]])
    >>> sums / weights[:, None]
    array([[1.5],
           [9. ]])
    """
    rows = check_array("X", X, sparse=True)
    weights = check_sample_weight(sample_weight, rows.shape[0])
    if rows.shape[0]:
        column_moments(rows, weights)  # refuses NaN and infinity
    labels = find_winners(rows, prototypes, metric).winner
    sums, totals = sum_by_label(rows, labels, np.shape(prototypes)[0], weights)
    return WinnerSums(sums, totals[:, 0])


def sum_by_label(
    X: Any, labels: Array, n_labels: int, weights: Array = UNWEIGHTED, has_missing: bool = False
) -> WinnerSums:
    """Add up checked rows. The weights come as a column or, if `has_missing`, for each feature."""
    totals = WinnerSums(
        np.zeros((n_labels, X.shape[1])), np.zeros((n_labels, X.shape[1] if has_missing else 1))
    )
    if is_sparse(X):
        kernels.sparse_sums(csr_parts(X), weights, labels, *totals)
    else:
        map_threads(kernels.dense_sums, label_spans(X, n_labels), X, weights, labels, *totals)
    return totals


def label_spans(X: Array, n_labels: int) -> list[tuple[int, int]]:
    """Share the labels among threads. Each label's rows are then added in order, by one thread."""
    step = ceil_div(n_labels, thread_count() if X.size > BLOCK_VALUES else 1)
    return [(first, min(first + step, n_labels)) for first in range(0, n_labels, step)]
