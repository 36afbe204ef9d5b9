"""Distances from every row to every prototype, a block at a time."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.competitive import pairwise as kernels
from ..._kernels.competitive.metrics import COSINE, EUCLIDEAN, MANHATTAN
from ..._kernels.simd.tiles import MAX_LANES
from ..core.arrays import check_array, csr_parts, float_block, stored_values
from ..core.blocks import split_rows
from ..core.checks import (
    FLOAT64,
    MIN_SCALE,
    Array,
    check_choice,
    check_flag,
    check_parameters,
    is_sparse,
    readonly,
    refuse_non_finite,
)
from ..core.layout import DOUBLE_LANES, WIDEST_PANEL, empty_panel, in_groups, padded
from ..core.threads import map_threads
from ..core.tuning import CACHE_VALUES
from .metrics import DISTANCES_OUT_OF_RANGE, METRICS, Metric, inverse_power_of_two, unit_rows


def distances(
    X: Any, prototypes: ArrayLike, *, metric: Metric = "euclidean", ignore_nan: bool = False
) -> Array:
    """Return the distance from every row to every prototype, by float64 differences.

    Parameters
    ----------
    X : array_like or sparse array of shape (n_rows, n_features)
        The rows. Sparse ones use products where those lose at most three digits, and have
        no Manhattan distance.
    prototypes : array_like of shape (n_prototypes, n_features)
        At least one prototype.
    metric : {"euclidean", "cosine", "manhattan"}, default="euclidean"
        As for `nearest`.
    ignore_nan : bool, default=False
        Take NaN in a dense X as missing, and compare a row on its other features.

    Returns
    -------
    ndarray of float64, shape (n_rows, n_prototypes)
        The distances, not squared.

    Examples
    --------
    >>> from fastpr.backend import distances
    >>> distances([[3.0, 4.0]], [[0.0, 0.0], [3.0, 5.0]])
    array([[5., 1.]])
    """
    rows = check_array("X", X, sparse=True)
    return distance_matrix(rows, prototypes, metric, FLOAT64, check_flag("ignore_nan", ignore_nan))


def distance_matrix(
    X: Any, prototypes: ArrayLike, metric: str, dtype: np.dtype, ignore_nan: bool = False
) -> Array:
    """Return `distances` for checked rows, in a given dtype."""
    code = check_choice("metric", metric, METRICS)
    exact = check_parameters("prototypes", prototypes, X.shape[1], FLOAT64)
    out = np.empty((X.shape[0], len(exact)), dtype)

    def write(rows: slice, matrix: Array) -> None:
        out[rows] = (np.sqrt(matrix, out=matrix) if code == EUCLIDEAN else matrix).T

    map_distances(write, X, exact, code, ignore_nan=ignore_nan)
    return out


def map_distances(
    function: Callable[[slice, Array], object],
    X: Any,
    prototypes: Array,
    metric: int,
    *,
    ignore_nan: bool = False,
) -> None:
    """Call `function` on blocks of rows and their distances, as (prototypes, rows).

    Euclidean distances are left squared.
    """
    measure = (
        _sparse_measure(X, prototypes, metric)
        if is_sparse(X)
        else _dense_measure(X, prototypes, metric, ignore_nan)
    )

    def visit(rows: slice) -> None:
        matrix = measure(rows)
        if not np.isfinite(matrix.max(initial=0)):
            values = stored_values(X[rows])
            refuse_non_finite(
                values[~np.isnan(values)] if ignore_nan else values, DISTANCES_OUT_OF_RANGE
            )
        function(rows, matrix)

    map_threads(visit, split_rows(X.shape[0], CACHE_VALUES // len(prototypes)))


def group_prototypes(
    prototypes: Array, metric: int, centre: Array, scale: float, dtype: np.dtype
) -> kernels.GroupedPrototypes:
    """Lay prototypes out to measure dense rows, as (x - centre) * scale, in a given dtype."""
    weights = unit_rows(prototypes) if metric == COSINE else (prototypes - centre) * scale
    return kernels.GroupedPrototypes(
        in_groups(weights, dtype), padded(centre, MAX_LANES, centre.dtype), scale
    )


def fill_distances(
    rows: slice,
    X: Array,
    prototypes: kernels.GroupedPrototypes,
    metric: int,
    out: Array,
    ignore_nan: bool = False,
) -> None:
    """Write some columns of `out`, which is (prototypes, rows) and at least a panel wide."""
    if len(X) < WIDEST_PANEL:
        X, rows = readonly(np.resize(X, (WIDEST_PANEL, X.shape[1]))), slice(0, WIDEST_PANEL)
    panel = empty_panel(X.shape[1], prototypes.groups.dtype)
    kernels.dense_distances(metric, ignore_nan, X, rows.start, rows.stop, prototypes, panel, out)


def _dense_measure(
    X: Array, prototypes: Array, metric: int, ignore_nan: bool
) -> Callable[[slice], Array]:
    size = np.abs(prototypes).max()
    if metric == EUCLIDEAN and 0 < size < MIN_SCALE:
        raise ValueError(DISTANCES_OUT_OF_RANGE)
    scale = inverse_power_of_two(size) if metric == COSINE else 1.0
    grouped = group_prototypes(prototypes, metric, np.zeros(X.shape[1]), scale, FLOAT64)

    def measure(rows: slice) -> Array:
        block = float_block(X[rows])
        matrix = np.empty((len(prototypes), max(len(block), WIDEST_PANEL)))
        fill_distances(slice(0, len(block)), block, grouped, metric, matrix, ignore_nan)
        return matrix[:, : len(block)]

    return measure


def _sparse_measure(X: Any, prototypes: Array, metric: int) -> Callable[[slice], Array]:
    if metric == MANHATTAN:
        raise ValueError("metric='manhattan' needs a dense X")
    weights = unit_rows(prototypes) if metric == COSINE else prototypes
    squares = np.einsum("ij,ij->i", weights, weights) * (metric == EUCLIDEAN)
    columns = padded(weights.T, DOUBLE_LANES, FLOAT64)
    laid_out = kernels.ColumnPrototypes(
        columns, padded(squares, DOUBLE_LANES, FLOAT64), columns[:0]
    )
    lock = threading.Lock()

    def measure(rows: slice) -> Array:
        nonlocal laid_out
        matrix = np.empty((rows.stop - rows.start, columns.shape[1]))
        while not kernels.sparse_distances(metric, csr_parts(X), rows.start, laid_out, matrix):
            with lock:
                if len(laid_out.tree) == 0:
                    with_tree = laid_out._replace(tree=np.empty_like(columns))
                    kernels.fill_tree(with_tree)
                    laid_out = with_tree
        return matrix.T[: len(prototypes)]

    return measure
