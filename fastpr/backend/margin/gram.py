"""A support vector machine's kernel matrix, a few rows at a time."""

import functools
import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from ..._kernels.core.sparse import CSR
from ..._kernels.margin import gram as kernels
from ..._kernels.margin.gram import LINEAR, POLY, PRECOMPUTED, RBF, SIGMOID, KernelFunction
from ..._kernels.margin.predict import decision_values
from ..._kernels.simd.tiles import GROUP_SIZE, MAX_LANES, PANEL_BYTES
from ..core.arrays import csr_parts, dense_if_cheap
from ..core.blocks import split_rows
from ..core.checks import (
    FLOAT32,
    FLOAT64,
    Array,
    check_cells,
    check_choice,
    check_integer,
    check_number,
    is_sparse,
    readonly,
)
from ..core.layout import WIDEST_PANEL, aligned_empty, ceil_div, padded, round_up
from ..core.moments import Moments
from ..core.threads import map_threads
from ..core.tuning import BLOCK_VALUES, BLOCK_WORK, CACHE_VALUES
from .centring import median_centre, shifted, squared_reach, weighted_moments

Kernel = Literal["linear", "poly", "rbf", "sigmoid", "precomputed"]
KERNELS = {
    "linear": LINEAR,
    "poly": POLY,
    "rbf": RBF,
    "sigmoid": SIGMOID,
    "precomputed": PRECOMPUTED,
}

# Values that are worth a thread where they are transposed, which is slower than reading them.
TRANSPOSED_VALUES = BLOCK_VALUES // 4
# The kernel function takes as long as this many features do.
FUNCTION_WORK = 24
# Smaller kernel matrices take no time in float64 either.
MIN_FLOAT32_GRAM_ROWS = 500
# The whole matrix is computed this many rows at a time, so that their copy stays small.
WHOLE_GRAM_ROWS = 256
# Sparse rows that are at least this full are faster dense. Past a modest size, they
# are made so only if that takes little more memory than storing them by column would.
MIN_DENSE_SHARE, MAX_MODEST_VALUES = 0.08, 2**24


def check_kernel(kernel: object, gamma: object, coef0: object, degree: object) -> KernelFunction:
    """Return a kernel function as the compiled code takes it."""
    return KernelFunction(
        check_choice("kernel", kernel, KERNELS),
        check_number("gamma", gamma, 0),
        check_number("coef0", coef0),
        check_integer("degree", degree, 0),
    )


def dense_if_faster(X: Any) -> Any:
    """Return checked rows, made dense if they are sparse only in name."""
    if not is_sparse(X):
        return X
    return dense_if_cheap(X, max(min(X.nnz / MIN_DENSE_SHARE, MAX_MODEST_VALUES), 3 * X.nnz))


def prepare_X(X: Any, kernel: object, weights: Array) -> tuple[Any, Moments]:
    """Return checked rows as `KernelMatrix` wants them, and their moments. NaN is refused."""
    if kernel == "precomputed" and is_sparse(X):
        check_cells("the rows and columns of a precomputed kernel", math.prod(X.shape))
        X = readonly(X.toarray())
    X = dense_if_faster(X)
    return X, weighted_moments(X, weights)


@np.errstate(over="ignore")
def by_column(X: Any) -> kernels.SparseColumns:
    """Return a CSR array as the second argument of a sparse kernel."""
    columns = csr_parts(X.tocsc())
    squares = np.bincount(columns.indices, np.square(columns.data, dtype=FLOAT64), X.shape[0])
    return kernels.SparseColumns(columns, csr_parts(X), readonly(squares, FLOAT64))


def column_work(n_rows: int, n_features: int) -> int:
    """Return the multiply-adds of a column of kernel values. Loading it counts as a group."""
    return (n_rows + GROUP_SIZE) * (n_features + FUNCTION_WORK)


class Packer:
    """Lays dense rows out for the register tile, as (x - centre) * scale.

    Float32 is for RBF kernels, and its scale stands in for gamma.
    """

    def __init__(self, function: KernelFunction, centre: Array, dtype: np.dtype) -> None:
        self.centre, self.dtype = padded(centre, MAX_LANES, FLOAT64), dtype
        self.scale = math.sqrt(function.gamma) if dtype == FLOAT32 else 1.0
        self.lanes = PANEL_BYTES // dtype.itemsize

    def empty_panels(self, n_rows: int) -> Array:
        """Return room for some rows, across the lanes."""
        shape = (ceil_div(n_rows, self.lanes), len(self.centre), self.lanes)
        return aligned_empty(shape, self.dtype)

    def panels(self, X: Array, rows: Array, out: Array | None = None) -> Array:
        """Return X[rows] across the lanes, with the last of them in any that are spare."""
        lanes, n_panels = self.lanes, ceil_div(len(rows), self.lanes)
        panels = self.empty_panels(len(rows)) if out is None else out[:n_panels]
        rows = rows.take(np.arange(n_panels * lanes), mode="clip")
        step = CACHE_VALUES // (lanes * X.shape[1]) + 1
        for first in range(0, n_panels, step):
            block = X.take(rows[first * lanes : (first + step) * lanes], axis=0)
            kernels.pack_rows(block, self.centre, self.scale, panels[first : first + step])
        return panels

    def groups(self, X: Array, rows: Array) -> Array:
        """Return X[rows] as the side of a tile that is broadcast."""
        groups = np.empty((ceil_div(len(rows), GROUP_SIZE), X.shape[1], GROUP_SIZE), self.dtype)
        step = TRANSPOSED_VALUES // (GROUP_SIZE * X.shape[1]) + 1

        def gather(first: int) -> None:
            members = rows[first * GROUP_SIZE : (first + step) * GROUP_SIZE]
            kernels.gather_groups(X, members, self.centre, self.scale, groups[first : first + step])

        map_threads(gather, range(0, len(groups), step))
        return groups


class Gram(NamedTuple):
    """Some columns of a kernel matrix."""

    # fill(rows, slots, out) writes any rows to out[slots], which is whole panels wide.
    fill: Callable[[Array, Array, Array], None]
    dtype: np.dtype = FLOAT64
    n_bytes: int = 0  # of the memory that it holds


def _dense_gram(
    function: KernelFunction, X: Array, subset: Array, packer: Packer, spare_bytes: float
) -> Gram:
    """Keep the rows packed if `spare_bytes` allows, and pack them for each use if not."""
    n_rows, n_features, lanes = len(subset), X.shape[1], packer.lanes
    is_kept = n_rows * len(packer.centre) * packer.dtype.itemsize <= spare_bytes
    kept = packer.empty_panels(n_rows if is_kept else 0)
    # A block that is packed for each use exists twice in each of a few threads.
    max_rows = n_rows if is_kept else int(min(spare_bytes / 64, CACHE_VALUES)) // n_features

    def kept_panels(block: slice) -> Array:
        return kept[block.start // lanes : ceil_div(block.stop, lanes)]

    def fill(rows: Array, slots: Array, out: Array) -> None:
        groups = packer.groups(X, rows)

        def fill_columns(block: slice) -> None:
            panels = kept_panels(block) if is_kept else packer.panels(X, subset[block])
            kernels.gram_rows(function, panels, groups, slots, out, block.start)

        block_rows = min(BLOCK_WORK // column_work(len(rows), n_features), max_rows)
        map_threads(fill_columns, split_rows(n_rows, block_rows))

    if is_kept:
        blocks = split_rows(n_rows, BLOCK_VALUES // n_features)
        map_threads(lambda block: packer.panels(X, subset[block], kept_panels(block)), blocks)
    return Gram(fill, packer.dtype, kept.nbytes)


def _sparse_gram(function: KernelFunction, X: Any, subset: Array) -> Gram:
    """Multiply each wanted row with the columns in which it has entries."""
    parts, Y = csr_parts(X), by_column(X if len(subset) == X.shape[0] else X[subset])
    n_bytes = sum(
        part.nbytes
        for part in (*Y.columns, Y.squares, *(Y.rows if len(subset) < X.shape[0] else ()))
    )

    def fill(rows: Array, slots: Array, out: Array) -> None:
        def fill_rows(block: slice) -> None:
            kernels.sparse_rows(function, parts, rows[block], Y, slots[block], out)

        # A row reads at most all of Y. A few make a block even so, since most read far less.
        map_threads(fill_rows, split_rows(len(rows), BLOCK_WORK // n_bytes + 4, 1))

    return Gram(fill, FLOAT64, n_bytes)


class KernelMatrix:
    """The kernel matrix of what `prepare_X` returns, which hands out its submatrices.

    The dual does not notice a shift of a linear kernel's rows, as sum(beta) = 0, and an
    RBF kernel does not change. So rows are centred wherever products would cancel.
    The values are float32 if their rounding moves no score by `tol`, given the costs C.
    """

    def __init__(
        self, X: Any, function: KernelFunction, moments: Moments, C: Array, tol: float
    ) -> None:
        if function.kind == PRECOMPUTED and X.shape[0] != X.shape[1]:
            raise ValueError(f"X must be square for a precomputed kernel, but has shape {X.shape}")
        self.X, self.function, self.n_bytes = X, function, 0
        self.whole = X if function.kind == PRECOMPUTED else None
        is_centred = function.kind in (LINEAR, RBF)
        self.centre = median_centre(X, C) if is_centred else np.zeros(X.shape[1])
        is_float32 = (
            function.kind == RBF
            and not is_sparse(X)
            and np.count_nonzero(C) >= MIN_FLOAT32_GRAM_ROWS
            and _float32_error(function.gamma * squared_reach(moments, self.centre), C) <= tol
        )
        self.dtype = FLOAT32 if is_float32 else FLOAT64
        if is_sparse(X):
            self.X = shifted(X, self.centre)
        else:
            self.centre *= function.kind == LINEAR or is_float32
            self._packer = Packer(function, self.centre, self.dtype)

    def submatrix(self, subset: Array, cache_bytes: float) -> Gram:
        """Return some columns, given in rising order. They may take a third of a cache."""
        if self.whole is not None:
            return Gram(functools.partial(kernels.stored_rows, self.whole, subset))
        if is_sparse(self.X):
            return _sparse_gram(self.function, self.X, subset)
        return _dense_gram(self.function, self.X, subset, self._packer, cache_bytes / 3)

    def keep_whole(self, cache_bytes: float) -> None:
        """Compute every value once, if they all fit in half of the cache."""
        rows = np.arange(self.X.shape[0])
        shape = (len(rows), round_up(len(rows), WIDEST_PANEL))
        if self.whole is None and math.prod(shape) * self.dtype.itemsize <= cache_bytes / 2:
            gram, whole = self.submatrix(rows, cache_bytes), aligned_empty(shape, self.dtype)
            for block in split_rows(len(rows), WHOLE_GRAM_ROWS):
                gram.fill(rows[block], rows[block], whole)
            self.whole, self.n_bytes = readonly(whole), whole.nbytes

    @np.errstate(all="ignore")
    def add_hyperplanes(self, dual_coef: CSR, coef: Array, bias: Array) -> Array:
        """Add to `coef` the weights that `dual_coef` (n_machines, n_rows) gives.

        Return the machines' biases for rows as they were given.
        """
        (n_rows, n_features), (beta, rows, indptr) = self.X.shape, dual_coef
        if beta.any() and is_sparse(self.X):
            weights = (type(self.X)(tuple(dual_coef), (len(bias), n_rows)) @ self.X).tocoo()
            coef[weights.row, weights.col] += weights.data
        elif beta.any():
            support = np.flatnonzero(np.bincount(rows))
            compact = CSR(
                *map(readonly, (beta, support.searchsorted(rows).astype(np.int32), indptr))
            )
            for columns in split_rows(n_features, TRANSPOSED_VALUES // (len(support) + 1)):
                centred = self.X[support, columns] - self.centre[columns]
                block = np.empty((len(bias), centred.shape[1]))
                decision_values(centred, compact, readonly(np.zeros(len(bias))), block)
                coef[:, columns] += block
        return bias - np.einsum("mj,j->m", coef, self.centre)


@np.errstate(all="ignore")
def _float32_error(squared_widths: float, C: Array) -> float:
    """Return the typical error of a score, if an RBF kernel's values are float32.

    The sum and the exponential add a few roundings to those of the rows, which grow
    with their distance from the centre, measured in widths of the kernel. A score adds
    up the errors of its kernel values, each times at most its row's cost.
    """
    each = 2.0**-25 * (4 + math.sqrt(squared_widths))
    return each * math.sqrt(np.square(C).sum())
