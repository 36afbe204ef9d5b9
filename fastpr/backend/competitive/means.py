"""The mean of each cluster's rows: the statistics of k-means."""

from typing import Any, NamedTuple

import numpy as np

from ..._kernels.competitive import sparse_kmeans as kernels
from ..._kernels.competitive.means import update_means
from ..._kernels.core.sparse import CSR
from ..core.arrays import csr_parts
from ..core.checks import FLOAT64, Array, is_sparse
from ..core.layout import aligned_empty
from ..core.threads import map_threads
from .sums import label_spans


class Means(NamedTuple):
    """The weighted mean of each label's rows, which says nothing where their weight is 0."""

    means: Any  # (n_labels, n_features): sparse if the rows are
    weights: Array  # (n_labels,)

    def merge(self, other: "Means") -> "Means":
        """Return the means of both blocks of rows. Where they agree, nothing is rounded."""
        weights = self.weights + other.weights
        share = (other.weights / np.where(weights > 0, weights, 1))[:, None]
        means = self.means * (self.weights > 0)[:, None]
        means = means + (other.means - means) * share
        return Means(means.tocsr() if is_sparse(means) else means, weights)


class RunningMeans:
    """The means of fixed dense rows. An update reads only those whose label has changed."""

    def __init__(self, shape: tuple[int, ...], n_labels: int, centred: bool) -> None:
        self._labels, self._centred = np.full(shape[0], -1, np.int32), centred
        self._vectors = np.zeros((n_labels, 2, shape[1]))
        # A label's tallies fill a cache line, so that threads do not share one.
        self._tallies = aligned_empty((n_labels, 8), FLOAT64)
        self._tallies[:] = 0

    def update(self, X: Array, labels: Array, weights: Array) -> Means:
        """Return the means for these int32 labels."""
        n_labels, totals = len(self._vectors), (self._vectors, self._tallies, self._centred)
        found = Means(np.empty((n_labels, X.shape[1])), np.empty(n_labels))
        spans, inaccurate = label_spans(X, n_labels), np.zeros(n_labels, bool)
        arguments = X, weights, self._labels, labels, *totals, *found, inaccurate.view(np.uint8)
        for afresh in (False, True):
            map_threads(update_means, spans, *arguments, afresh)
            self._labels[:] = labels
            if not inaccurate.any():
                break
            self._labels[inaccurate[labels]] = -1
        return found


def sparse_means(X: Any, labels: Array, n_labels: int, weights: Array, centred: bool) -> Means:
    """Return the means of sparse rows, as a CSR array with unsorted indices."""
    from scipy import sparse

    order = np.argsort(labels.astype(np.min_scalar_type(n_labels)), kind="stable")
    starts = np.append(0, np.bincount(labels, minlength=n_labels).cumsum())
    means = CSR(np.empty(X.nnz), np.empty(X.nnz, np.intp), np.empty(n_labels + 1, np.intp))
    totals, scratch = np.empty(n_labels), (np.full(X.shape[1], -1), np.empty((X.shape[1], 3)))
    kernels.sparse_means(csr_parts(X), weights, (order, starts), centred, means, totals, *scratch)
    return Means(sparse.csr_array(tuple(means), (n_labels, X.shape[1])), totals)
