"""Rows assigned to their winners, and summed: the statistics of k-means and batch maps."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.competitive import kmeans as kernels
from ..._kernels.competitive.distances import COSINE, EUCLIDEAN, MANHATTAN
from ..._kernels.competitive.nearest import measure
from ..._kernels.competitive.sparse_rows import sparse_sums
from ..._kernels.simd.tiles import GROUP_SIZE
from ..core.arrays import check_array, csr_parts
from ..core.blocks import split_rows
from ..core.checks import (
    FLOAT32,
    FLOAT64,
    Array,
    check_choice,
    check_parameters,
    check_sample_weight,
    is_sparse,
    readonly,
)
from ..core.layout import DOUBLE_LANES, aligned_empty, round_up
from ..core.moments import column_moments
from ..core.threads import map_threads, thread_count
from .nearest import (
    METRICS,
    Metric,
    is_small_search,
    prepare_screen,
    screen_scratch,
    search,
    search_blocks,
    unit_rows,
)
from .pairwise import search_tables
from .som import MAX_PROTOTYPES

# Slack takes at most an eighth of the memory of float32 rows, and never a table's worth.
FEATURES_PER_ZONE = 8
MAX_ZONES = 32
# Rivals repay their upkeep where a search is this many multiply-adds, over this many features.
N_RIVALS, RIVAL_WORK, RIVAL_FEATURES = 2, 5000, 100
# Values that are worth a second thread to add up.
SHARED_SUM_VALUES = 1_000_000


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
    code = check_choice("metric", metric, METRICS)
    rows = check_array("X", X, sparse=True)
    exact = check_parameters("prototypes", prototypes, rows.shape[1])
    weights = check_sample_weight(sample_weight, rows.shape[0])
    if rows.shape[0]:
        column_moments(rows, weights)  # refuses NaN and infinity
    return Assignment(code, rows.shape[0], exact.shape, bounded=False).update(rows, weights, exact)


class Assignment:
    """The winners of one block of finite rows, kept up to date as the prototypes move.

    If `bounded`, an update searches only the rows whose winner may have changed.
    The result is the same.
    """

    def __init__(self, metric: int, n_rows: int, shape: tuple[int, ...], *, bounded: bool) -> None:
        n_prototypes, n_features = shape
        if n_prototypes > MAX_PROTOTYPES:
            raise ValueError(f"there may be at most {MAX_PROTOTYPES:,} prototypes")
        self._metric = metric
        self.labels = np.zeros(n_rows, np.int32)
        self._summed_labels = np.full(n_rows, -1, np.int32)
        self._totals = (
            np.zeros((n_prototypes, round_up(n_features, DOUBLE_LANES))),
            np.zeros((n_prototypes, 4)),
        )
        n_groups = -(-n_prototypes // GROUP_SIZE)
        n_zones = min(max(n_features // FEATURES_PER_ZONE, 1), n_groups, MAX_ZONES)
        n_zones *= bounded and metric != MANHATTAN
        self._zone_starts = np.arange(n_zones) * n_groups // max(n_zones, 1) * GROUP_SIZE
        self._slack = np.zeros((n_zones, n_rows), FLOAT32)
        is_costly = n_features >= RIVAL_FEATURES and n_features * n_prototypes >= RIVAL_WORK
        n_rivals = N_RIVALS * (n_zones > 1 and is_costly)
        self._rivals = np.zeros((n_rows, n_rivals), np.int32), np.zeros((n_rows, n_rivals), FLOAT32)
        self._landmarks: Array | None = None
        self._labelled_for = b""
        self._unit = 0.0

    def update(self, X: Any, sample_weight: Array, prototypes: Array) -> WinnerSums:
        """Relabel the rows for new prototypes, and return their sums."""
        self.relabel(X, prototypes)
        return self.add_up(X, sample_weight)

    def relabel(self, X: Any, prototypes: Array) -> None:
        """Bring `labels` up to date."""
        exact = readonly(prototypes.astype(FLOAT64))
        if (key := exact.tobytes()) == self._labelled_for:
            return
        self._labelled_for = key
        if is_sparse(X):
            self.labels[:] = search_tables(self._metric, X, exact)[0]
            return
        if is_small_search(len(X), exact):
            self.labels[:] = search(self._metric, X, exact)[0]
            return
        screen = prepare_screen(self._metric, exact, X.dtype)
        bounds = self._charge_moves(exact, screen[3])

        def relabel_block(rows: slice) -> None:
            panel, minima = screen_scratch(screen)
            width = panel.shape[1]
            staged = X[:width].copy()  # its spare lanes must hold something finite
            queue = np.empty(kernels.RUN_ROWS + width, np.intp)
            scratch = (
                panel,
                minima,
                aligned_empty((screen[1].size * bool(self._rivals[0].size), width), FLOAT32),
                staged,
                np.empty(width, np.intp),
                np.zeros(kernels.RUN_ROWS, FLOAT32),
                queue,
            )
            kernels.reassign(
                self._metric, X, rows.start, rows.stop, exact, screen, bounds, scratch, self.labels
            )

        map_threads(relabel_block, search_blocks(len(X), exact))

    @np.errstate(all="ignore")
    def _charge_moves(self, prototypes: Array, scale: float) -> kernels.Bounds:
        """Return the bounds, with each prototype's move since the last call rounded up."""
        moves = np.zeros(len(prototypes), FLOAT32)
        self._unit = self._unit or scale
        if len(self._slack):
            landmarks = unit_rows(prototypes) if self._metric == COSINE else prototypes
            if self._landmarks is not None:
                steps = (landmarks - self._landmarks) * self._unit
                moves[:] = np.sqrt(np.einsum("ij,ij->i", steps, steps)) * kernels.GROW + 1e-30
            self._landmarks = landmarks
        zone_moves = np.maximum.reduceat(moves, self._zone_starts)
        return self._slack, moves, zone_moves, self._unit / scale, *self._rivals

    def add_up(self, X: Any, sample_weight: Array) -> WinnerSums:
        """Return the sums for the present labels, reading only the rows that changed."""
        sums, figures = self._totals
        if is_sparse(X):
            return _sparse_sums(X, sample_weight, self.labels, len(sums))
        if not self._transfer(X, sample_weight):
            sums[:], figures[:], self._summed_labels[:] = 0, 0, -1
            self._transfer(X, sample_weight)
        return WinnerSums(sums[:, : X.shape[1]].copy(), figures[:, kernels.WEIGHT].copy())

    def _transfer(self, X: Array, sample_weight: Array) -> bool:
        # Each prototype's rows are added in order by one thread, whichever that is.
        n_prototypes = len(self._totals[0])
        n_parts = min(thread_count(), n_prototypes) if X.size > SHARED_SUM_VALUES else 1
        edges = [part * n_prototypes // n_parts for part in range(n_parts + 1)]
        accurate = map_threads(
            lambda span: kernels.transfer(
                X,
                sample_weight,
                self._summed_labels,
                self.labels,
                span,
                self._totals,
                np.empty(4 * kernels.RUN_ROWS, np.intp),
            ),
            list(itertools.pairwise(edges)),
        )
        self._summed_labels[:] = self.labels
        return all(accurate)

    def costs(self, X: Any, prototypes: Array) -> Array:
        """Return each row's distance from its winner, squared if Euclidean."""
        exact = readonly(prototypes, FLOAT64)
        if is_sparse(X):
            distance = search_tables(self._metric, X, exact)[1]
        else:
            distance = np.empty(len(X))
            map_threads(
                lambda rows: measure(
                    self._metric, X[rows], exact, self.labels[rows].astype(np.intp), distance[rows]
                ),
                split_rows(len(X), SHARED_SUM_VALUES // (X.shape[1] + 4)),
            )
        return np.square(distance, out=distance) if self._metric == EUCLIDEAN else distance


def _sparse_sums(X: Any, sample_weight: Array, labels: Array, n_prototypes: int) -> WinnerSums:
    totals = WinnerSums(np.zeros((n_prototypes, X.shape[1])), np.zeros(n_prototypes))
    sparse_sums(csr_parts(X), sample_weight, labels, *totals)
    return totals
