"""Products of weights with some dense or sparse rows, for the linear solver."""

from typing import Any, NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..core.sparse import CSR
from ..simd.vector_type import REGISTER_BYTES

# The registers of a cache line, which holds a feature's weights in several machines.
LINE_REGISTERS = simd.CACHE_LINE_BYTES // REGISTER_BYTES


class Rows(NamedTuple):
    """A table in either form, so that one compiled kernel serves both. The other is empty."""

    dense: Array  # (n_rows, n_features)
    sparse: CSR
    centre: Array  # (n_features,), which is taken off dense rows


@inline
def _stored(X: Rows, row: int) -> tuple[Any, Any]:
    return np.uintp(X.sparse.indptr[np.uintp(row)]), np.uintp(X.sparse.indptr[np.uintp(row + 1)])


@inline
def _centred(X: Rows, row: int, at: int, like: simd.Vector) -> simd.Vector:
    left = len(X.centre) - at
    return simd.load(X.dense, (row, at), like, left) - simd.load(X.centre, at, like, left)


@inline
def prefetch_row(X: Rows, row: int) -> None:
    """Start to bring a sparse row into the cache. The CPU sees a long dense one coming."""
    if not len(X.dense):
        first, stop = _stored(X, row)
        for at in range(np.intp(first), np.intp(stop), simd.line_length(X.sparse.data)):
            simd.prefetch(X.sparse.data, at)
            simd.prefetch(X.sparse.indices, at)


@inline
def prefetch_lanes(X: Rows, row: int, weights: Array, stride: int) -> None:
    """Start to bring into the cache the weights that `dot_lanes` needs for a sparse row."""
    if not len(X.dense):
        first, stop = _stored(X, row)
        for at in range(first, stop):
            simd.prefetch(weights, X.sparse.indices[at] * stride)


@inline
def dot_row(X: Rows, row: int, weights: Array) -> float:
    """Return X[row] · weights."""
    if len(X.dense):
        sums, size = simd.zeros(weights, 2), len(X.centre)
        for at in range(0, size, simd.lanes(sums)):
            sums = simd.fma(
                _centred(X, row, at, sums), simd.load(weights, at, sums, size - at), sums
            )
        return simd.total(sums)
    (data, indices, _), (first, stop) = X.sparse, _stored(X, row)
    total = 0.0
    for at in range(first, stop):
        total += data[at] * weights[np.uintp(indices[at])]
    return total


@inline
def add_row(X: Rows, row: int, factor: float, weights: Array) -> None:
    """Add factor * X[row] to the weights."""
    if len(X.dense):
        like, size = simd.zeros(weights, 2), len(X.centre)
        for at in range(0, size, simd.lanes(like)):
            old = simd.load(weights, at, like, size - at)
            simd.store(weights, at, simd.fma(_centred(X, row, at, like), factor, old), size - at)
        return
    (data, indices, _), (first, stop) = X.sparse, _stored(X, row)
    for at in range(first, stop):
        weights[np.uintp(indices[at])] += factor * data[at]


@inline
def dot_lanes(X: Rows, row: int, weights: Array, stride: int) -> simd.Vector:
    """Return `dot_row` for a cache line of machines. A feature's weights are `stride` apart."""
    sums = simd.zeros(weights, LINE_REGISTERS)
    if len(X.dense):
        for feature in range(len(X.centre)):
            value = X.dense[row, feature] - X.centre[feature]
            sums = simd.fma(simd.load(weights, feature * stride, sums), value, sums)
        return sums
    (data, indices, _), (first, stop) = X.sparse, _stored(X, row)
    for at in range(first, stop):
        sums = simd.fma(simd.load(weights, indices[at] * stride, sums), data[at], sums)
    return sums


@inline
def add_lanes(X: Rows, row: int, factors: simd.Vector, weights: Array, stride: int) -> None:
    """Do `add_row` for the machines of `dot_lanes`."""
    if len(X.dense):
        for feature in range(len(X.centre)):
            value, place = X.dense[row, feature] - X.centre[feature], feature * stride
            simd.store(weights, place, simd.fma(factors, value, simd.load(weights, place, factors)))
        return
    (data, indices, _), (first, stop) = X.sparse, _stored(X, row)
    for at in range(first, stop):
        place = indices[at] * stride
        simd.store(weights, place, simd.fma(factors, data[at], simd.load(weights, place, factors)))


@jit
def multiply_rows(X: Rows, rows: Array, weights: Array, out: Array) -> None:
    """Set `out` to X[rows] @ weights."""
    for i in range(len(rows)):
        out[i] = dot_row(X, rows[i], weights)


@jit
def add_rows(X: Rows, rows: Array, factors: Array, out: Array) -> None:
    """Add factors @ X[rows] to `out`."""
    for i in range(len(rows)):
        if factors[i] != 0:
            add_row(X, rows[i], factors[i], out)


@jit
def add_squares(X: Rows, rows: Array, factors: Array, by_row: Array, by_column: Array) -> None:
    """Set `by_row` to the rows' squared lengths, and add factors @ X[rows] ** 2 to `by_column`.

    `by_column` may be empty.
    """
    for i in range(len(rows)):
        total, is_dense = 0.0, len(X.dense) > 0
        first, stop = (np.uintp(0), np.uintp(len(X.centre))) if is_dense else _stored(X, rows[i])
        for at in range(first, stop):
            value = X.dense[rows[i], at] - X.centre[at] if is_dense else X.sparse.data[at]
            total += value * value
            if len(by_column):
                by_column[at if is_dense else np.uintp(X.sparse.indices[at])] += (
                    factors[i] * value * value
                )
        by_row[i] = total
