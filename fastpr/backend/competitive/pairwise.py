"""Distances from every row to every prototype, a block at a time."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.competitive import pairwise as kernels
from ..._kernels.competitive.distances import COSINE, EUCLIDEAN, MANHATTAN
from ..._kernels.competitive.sparse_rows import sparse_distances
from ..._kernels.simd.tiles import MAX_LANES
from ..core.arrays import check_array, csr_parts, stored_values
from ..core.blocks import split_rows
from ..core.checks import (
    FLOAT64,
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
from .nearest import METRICS, OUT_OF_RANGE, Metric, unit_rows

Result = TypeVar("Result")

# Entries in one block's table, which should stay in the second-level cache.
TABLE_ENTRIES = 60_000
# Multiply-adds in a block of sparse rows that is worth a thread.
SPARSE_BLOCK_WORK = 1_000_000
# An offset of this many spreads costs the products two digits.
FAR = 10
NO_TABLE = np.empty((0, 0))


def distances(
    X: Any, prototypes: ArrayLike, *, metric: Metric = "euclidean", ignore_nan: bool = False
) -> Array:
    """Return the distance from every row to every prototype, by float64 differences.

    Parameters
    ----------
    X : array_like or sparse array of shape (n_rows, n_features)
        The rows. Sparse ones use products instead, and have no Manhattan distance.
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
    code = check_choice("metric", metric, METRICS)
    rows = check_array("X", X, sparse=True)
    exact = check_parameters("prototypes", prototypes, rows.shape[1], FLOAT64)
    return all_distances(code, rows, exact, FLOAT64, check_flag("ignore_nan", ignore_nan))


def all_distances(
    metric: int, X: Any, prototypes: Array, dtype: np.dtype, has_gaps: bool = False
) -> Array:
    """Return `distances` for checked arguments, in a given dtype."""
    out = np.empty((X.shape[0], len(prototypes)), dtype)

    def write(rows: slice, table: Array) -> None:
        out[rows] = (np.sqrt(table, out=table) if metric == EUCLIDEAN else table).T

    map_tables(write, metric, X, prototypes, has_gaps)
    return out


def map_tables(
    function: Callable[[slice, Array], Result],
    metric: int,
    X: Any,
    prototypes: Array,
    has_gaps: bool = False,
) -> list[Result]:
    """Call `function` on blocks of rows and their tables, of shape (prototypes, rows).

    Euclidean distances are left squared.
    """
    table_of = (
        SparseTables(metric, X, prototypes)
        if is_sparse(X)
        else _dense_tables(metric, X, prototypes, has_gaps)
    )

    def visit(rows: slice) -> Result:
        table = table_of(rows)
        if not np.isfinite(table.max(initial=0)):
            values = stored_values(X[rows])
            refuse_non_finite(values[~np.isnan(values)] if has_gaps else values, OUT_OF_RANGE)
        return function(rows, table)

    return map_threads(visit, split_rows(X.shape[0], TABLE_ENTRIES // len(prototypes)))


class DenseTables:
    """Prototypes laid out for `_kernels.pairwise`, to measure rows in a given dtype."""

    def __init__(
        self,
        metric: int,
        prototypes: Array,
        centre: Array,
        scale: float,
        dtype: np.dtype,
        has_gaps: bool = False,
    ) -> None:
        self._kind = (metric, has_gaps)
        weights = unit_rows(prototypes) if metric == COSINE else (prototypes - centre) * scale
        self._operands = (
            padded(centre, MAX_LANES, centre.dtype),
            scale,
            in_groups(weights, dtype),
        )
        self._dtype = dtype

    def fill(self, X: Array, rows: slice, out: Array) -> None:
        """Write some columns of `out`, which is at least a panel wide."""
        if len(X) < WIDEST_PANEL:
            X, rows = readonly(np.resize(X, (WIDEST_PANEL, X.shape[1]))), slice(0, WIDEST_PANEL)
        panel = empty_panel(X.shape[1], self._dtype)
        (metric, has_gaps), (centre, scale, groups) = self._kind, self._operands
        kernels.distance_table(
            metric, has_gaps, X, rows.start, rows.stop, centre, scale, groups, panel, out
        )


def _power_of_two(size: float) -> float:
    return 2.0 ** -min(max(int(np.frexp(size)[1]), -1000), 1000)


def _dense_tables(
    metric: int, X: Array, prototypes: Array, has_gaps: bool
) -> Callable[[slice], Array]:
    size = np.abs(prototypes).max()
    if metric == EUCLIDEAN and 0 < size < 1e-150:
        raise ValueError(OUT_OF_RANGE)
    scale = _power_of_two(size) if metric == COSINE else 1.0
    tables = DenseTables(metric, prototypes, np.zeros(X.shape[1]), scale, FLOAT64, has_gaps)

    def table_of(rows: slice) -> Array:
        block = check_array("X", X[rows])
        table = np.empty((len(prototypes), max(len(block), WIDEST_PANEL)))
        tables.fill(block, slice(0, len(block)), table)
        return table[:, : len(block)]

    return table_of


class SparseTables:
    """Prototypes laid out for `_kernels.sparse_rows`."""

    def __init__(self, metric: int, X: Any, prototypes: Array) -> None:
        if metric == MANHATTAN:
            raise ValueError("metric='manhattan' needs a dense X")
        centre = np.zeros(X.shape[1])
        # Only a column without zeros can lie far from the origin compared with its
        # spread. Centring those keeps the products from cancelling.
        if metric == EUCLIDEAN and X.shape[0]:
            stored = X.indices[: X.indptr[1]]
            far = stored[
                np.abs(prototypes[0, stored]) > FAR * np.ptp(prototypes[:, stored], axis=0)
            ]
            if len(far):
                far = far[np.bincount(X.indices)[far] == X.shape[0]]
                centre[far] = prototypes[0, far]
        weights = unit_rows(prototypes) if metric == COSINE else prototypes - centre
        squares = np.einsum("ij,ij->i", weights, weights) * (metric == EUCLIDEAN)
        self._X, self._metric, self._count = X, metric, len(prototypes)
        self._operands = (
            centre,
            padded(weights.T, DOUBLE_LANES, FLOAT64),
            padded(squares, DOUBLE_LANES, FLOAT64, np.inf),
        )

    def search(self, first: int, winners: Array, least: Array, table: Array = NO_TABLE) -> None:
        """Fill in the winners, and their distances, of some rows."""
        X, (centre, weights, squares) = self._X, self._operands
        if not sparse_distances(
            self._metric, csr_parts(X), first, centre, weights, squares, table, winners, least
        ):
            refuse_non_finite(X.data, OUT_OF_RANGE)

    def __call__(self, rows: slice) -> Array:
        """Return the table of some rows, of shape (prototypes, rows)."""
        count = rows.stop - rows.start
        table = np.empty((count, len(self._operands[2])))
        self.search(rows.start, np.empty(count, np.intp), np.empty(count), table)
        return table[:, : self._count].T


def search_tables(
    metric: int, X: Any, prototypes: Array, *, has_gaps: bool = False, runner_up: bool = False
) -> tuple[Array, Array, Array]:
    """Like `_nearest.search`, for rows that its screen cannot take: sparse, or with gaps."""
    index, distance = np.empty(X.shape[0], np.intp), np.empty(X.shape[0])
    second = np.empty(X.shape[0] * runner_up, np.intp)
    if is_sparse(X) and not runner_up:
        tables, row_work = (
            SparseTables(metric, X, prototypes),
            (X.nnz // max(len(index), 1) + 8) * len(prototypes),
        )
        blocks = split_rows(len(index), max(SPARSE_BLOCK_WORK // row_work, len(index) // 16))
        map_threads(lambda rows: tables.search(rows.start, index[rows], distance[rows]), blocks)
        return index, distance, second

    def rank(rows: slice, table: Array) -> None:
        index[rows] = table.argmin(axis=0)
        cells = index[rows], np.arange(table.shape[1])
        distance[rows] = np.sqrt(table[cells]) if metric == EUCLIDEAN else table[cells]
        if runner_up:
            table[cells] = np.inf
            second[rows] = table.argmin(axis=0)

    map_tables(rank, metric, X, prototypes, has_gaps)
    return index, distance, second
