"""The design matrix of a linear machine: some rows of X, and a last column for the bias."""

import functools
import operator
from typing import Any

import numpy as np

from ..._kernels.core.sparse import CSR
from ..._kernels.margin import rows as kernels
from ..core.arrays import csr_parts, dense_rows, stored_values
from ..core.blocks import fold_blocks, split_rows
from ..core.checks import FLOAT64, Array, is_sparse, readonly
from ..core.threads import check_cancelled, map_threads
from ..core.tuning import BLOCK_VALUES

# A stored value of a sparse row takes as long as this many of a dense one.
SPARSE_VALUE_WORK = 4
# Rows are multiplied out in blocks of at least this many, which pay for adding up their products.
MIN_PRODUCT_ROWS = 1024


@functools.cache
def _no_rows(dtype: np.dtype) -> tuple[Array, CSR]:
    indices = readonly(np.empty(0, np.int32))
    return readonly(np.empty((0, 0), dtype)), CSR(readonly(np.empty(0, dtype)), indices, indices)


def either_form(X: Any, centre: Array) -> kernels.Rows:
    """Return checked rows as kernels take them. Sparse ones have had the centre taken off."""
    dense, sparse = _no_rows(X.dtype)
    dense, sparse = (dense, csr_parts(X)) if is_sparse(X) else (readonly(X), sparse)
    return kernels.Rows(dense, sparse, readonly(centre))


class Design:
    """The matrix [X[rows] - centre, constant], which is never built.

    X is checked and finite. If sparse, it has had the centre taken off.
    """

    def __init__(self, X: Any, centre: Array, rows: Array, constant: float) -> None:
        self.X, self.table = X, either_form(X, centre)
        self.rows, self.constant, self.n_columns = readonly(rows), constant, X.shape[1] + 1
        row_values = stored_values(X).size // X.shape[0] + 1
        self.row_work = row_values * (SPARSE_VALUE_WORK if is_sparse(X) else 1) + 16

    def subset(self, places: Array) -> "Design":
        """Return the matrix of some of these rows."""
        return Design(self.X, self.table.centre, self.rows[places], self.constant)

    def _blocks(self) -> list[slice]:
        # A block may have a sum for each column to pay for.
        return split_rows(len(self.rows), max(BLOCK_VALUES, 16 * self.n_columns) // self.row_work)

    def times(self, weights: Array) -> Array:
        """Return the matrix times a vector."""
        out, weights = np.empty(len(self.rows)), readonly(weights)
        map_threads(
            lambda block: kernels.multiply_rows(self.table, self.rows[block], weights, out[block]),
            self._blocks(),
        )
        out += self.constant * weights[-1]
        return out

    def transposed_times(self, factors: Array) -> Array:
        """Return the sum of the rows, each times its factor."""

        def add(block: slice) -> Array:
            out = np.zeros(self.n_columns)
            kernels.add_rows(self.table, self.rows[block], readonly(factors[block]), out)
            return out

        total = fold_blocks(add, self._blocks(), operator.iadd)
        total[-1] = self.constant * factors.sum()
        return total

    @functools.cached_property
    def row_squares(self) -> Array:
        """The rows' squared lengths, without the constant."""
        out, nothing = np.empty(len(self.rows)), np.empty(0)

        def add(block: slice) -> None:
            kernels.add_squares(
                self.table, self.rows[block], readonly(nothing), out[block], nothing
            )

        map_threads(add, self._blocks())
        return out

    @functools.cached_property
    def columns(self) -> CSR:
        """A copy of the matrix, by column."""
        from scipy import sparse

        rows = self.X if len(self.rows) == self.X.shape[0] else self.X[self.rows]
        rows = rows if is_sparse(rows) else rows - self.table.centre
        last = sparse.csc_array(np.full((len(self.rows), 1), self.constant))
        return csr_parts(sparse.hstack([sparse.csc_array(rows), last], "csc", FLOAT64))

    def column_squares(self, factors: Array) -> Array:
        """Return the diagonal of `products`."""

        def add(block: slice) -> Array:
            rows, out = self.rows[block], np.zeros(self.n_columns)
            kernels.add_squares(
                self.table, rows, readonly(factors[block]), np.empty(len(rows)), out
            )
            return out

        total = fold_blocks(add, self._blocks(), operator.iadd)
        total[-1] = self.constant**2 * factors.sum()
        return total

    def product_blocks(self) -> list[slice]:
        """Return the blocks of rows in which to use `scaled`."""
        return split_rows(
            len(self.rows), max(BLOCK_VALUES // 8 // self.n_columns, MIN_PRODUCT_ROWS)
        )

    @np.errstate(all="ignore")
    def scaled(self, block: slice, factors: Array) -> Array:
        """Return a dense block of the rows, each times the root of its factor."""
        check_cancelled()
        rows = dense_rows(self.X, self.rows[block])
        out = np.empty((len(rows), self.n_columns))
        np.subtract(rows, 0.0 if is_sparse(self.X) else self.table.centre, out[:, :-1])
        out[:, -1] = self.constant
        out *= np.sqrt(factors[block, None])
        return out

    def products(self, factors: Array) -> Array:
        """Return the sum of the rows' outer products, each times its factor."""

        @np.errstate(all="ignore")
        def add(block: slice) -> Array:
            if not is_sparse(self.X):
                rows = self.scaled(block, factors)
                return rows.T @ rows
            rows, out = self.X[self.rows[block]].astype(FLOAT64), np.empty((self.n_columns,) * 2)
            out[:-1, :-1] = (rows.T @ rows.multiply(factors[block, None]).tocsr()).toarray()
            sums = self.subset(np.arange(block.start, block.stop)).transposed_times(factors[block])
            out[-1] = out[:, -1] = self.constant * sums
            return out

        blocks = self._blocks() if is_sparse(self.X) else self.product_blocks()
        return fold_blocks(add, blocks, operator.iadd)
