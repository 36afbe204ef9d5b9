"""Sparse centres for k-means, and the winners of sparse rows among them."""

from typing import Any

import numpy as np

from ..._kernels.competitive import sparse_kmeans as kernels
from ..._kernels.core.sparse import CSR
from ..core.arrays import csr_parts
from ..core.blocks import split_rows
from ..core.checks import FLOAT64, Array, is_sparse, readonly
from ..core.layout import DOUBLE_LANES, aligned_empty, round_up
from ..core.threads import map_threads
from ..core.tuning import BLOCK_WORK
from .metrics import METRICS
from .nearest import find_winners


def as_csr(centres: Any) -> Any:
    """Return dense or sparse centres as a float64 CSR array."""
    from scipy import sparse

    if is_sparse(centres):
        return centres.tocsr().astype(FLOAT64, copy=False)
    # Several times as fast as SciPy's own conversion.
    rows, columns = np.divmod(np.flatnonzero(centres != 0), centres.shape[1])
    starts = rows.searchsorted(np.arange(len(centres) + 1))
    return sparse.csr_array(
        (centres[rows, columns].astype(FLOAT64), columns, starts), centres.shape
    )


def _parts(centres: Any) -> CSR:
    indices = (readonly(part, np.intp) for part in (centres.indices, centres.indptr))
    return CSR(readonly(centres.data), *indices)


def sparse_moves(before: Any, after: Any) -> Array:
    """Return the squared distance of each pair of sparse centres."""
    moves = np.empty(before.shape[0])
    kernels.squared_moves(_parts(before), _parts(after), np.zeros(before.shape[1]), moves)
    return moves


def sparse_unit_rows(centres: Any) -> Any:
    """Return sparse centres scaled to length 1. Rows of zeros stay so."""
    counts, scaled = np.diff(centres.indptr), centres.copy()
    squares = np.bincount(np.repeat(np.arange(len(counts)), counts), centres.data**2, len(counts))
    scaled.data /= np.repeat(np.sqrt(np.where(squares > 0, squares, 1)), counts)
    return scaled


class SparseTracker:
    """`Tracker` for sparse rows and centres."""

    def __init__(self, n_rows: int, metric: str) -> None:
        self._metric = metric
        self._centres: Any = None
        self.labels, self._gaps = np.zeros(n_rows, np.int32), np.zeros(n_rows)
        self._costs = np.empty(n_rows)

    def update(self, X: Any, centres: Any) -> None:
        """Find the `labels`. The centres must not change afterwards."""
        before, n_centres = self._centres, centres.shape[0]
        self._centres = after = sparse_unit_rows(centres) if self._metric == "cosine" else centres
        moves = np.zeros(n_centres) if before is None else sparse_moves(before, after)
        if before is None or moves.any():
            self._search(X, np.sqrt(moves) * (1 + kernels.SPARSE_ROUNDING))

    def costs(self, X: Any) -> Array:
        """Return each row's distance from its centre, squared if Euclidean."""
        if (skipped := np.isnan(self._costs)).any():
            self._gaps[skipped] = 0
            known = self._costs.copy()
            self._search(X, np.zeros(self._centres.shape[0]))
            self._costs = np.where(np.isnan(self._costs), known, self._costs)
        return self._costs.copy()

    def _search(self, X: Any, drifts: Array) -> None:
        centres, code = self._centres, METRICS[self._metric]
        width = round_up(len(drifts), 4 * DOUBLE_LANES)
        n_dense = min(centres.nnz * kernels.DENSE_FEATURE_SHARE // width, X.shape[1])
        index = kernels.InvertedIndex(
            spans=np.zeros((X.shape[1], 2), np.int32),
            centres=np.empty(centres.nnz, np.int32),
            values=np.empty(centres.nnz),
            dense=aligned_empty((n_dense, width), FLOAT64),
            squares=np.full(width, np.inf),
        )
        kernels.fill_index(code, _parts(centres), index)
        longest, row_work = np.diff(X.indptr).max(), 16 * width * (X.nnz // X.shape[0] + 1)
        map_threads(
            kernels.assign_sparse,
            [
                (rows.start, rows.stop)
                for rows in split_rows(X.shape[0], 4 * BLOCK_WORK // row_work)
            ],
            *(code, csr_parts(X), index, (drifts, drifts.max())),
            (self.labels, self._gaps, self._costs),
            workspace=lambda: (
                aligned_empty((width,), FLOAT64),
                np.empty((2, longest + 1), np.intp),
            ),
        )
        if len(cancelled := np.flatnonzero(self._costs < 0)):
            found = find_winners(*_in_own_columns(X[cancelled], centres), self._metric)
            self.labels[cancelled], self._costs[cancelled] = found.winner, found.distance**2


def _in_own_columns(X: Any, centres: Any) -> tuple[Any, Array]:
    """Return rows and dense centres in the rows' columns, and one more for all the rest."""
    used, columns = np.unique(X.indices, return_inverse=True)
    places = np.full(X.shape[1], len(used))
    places[used] = np.arange(len(used))
    places, n_centres = places[centres.indices], centres.shape[0]
    owners = np.repeat(np.arange(n_centres), np.diff(centres.indptr))
    dense = np.zeros((n_centres, len(used) + 1))
    dense[owners, places] = centres.data
    dense[:, -1] = np.sqrt(np.bincount(owners, centres.data**2 * (places == len(used)), n_centres))
    return type(X)((X.data, columns, X.indptr), (X.shape[0], len(used) + 1)), dense
