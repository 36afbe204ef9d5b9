"""Products with Z, the rows less their mean, which is never formed: dense, sparse or in chunks."""

import operator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import blas

from ..core.arrays import dense_rows
from ..core.blas import serial_blas
from ..core.blocks import map_blocks
from ..core.checks import FLOAT64, Array, all_finite, is_sparse, refuse_non_finite
from ..core.chunks import Chunk, Chunks
from ..core.matmul import linear_scores
from ..core.moments import SQUARES_OVERFLOW, Moments
from ..core.tuning import BLOCK_VALUES, CACHE_VALUES
from .hebbian import hebbian_sums

# A difference of squares this far below them has lost too many digits.
MIN_REMAINDER = 1e-6


def subtract_far_means(X: Any, mean: Array, variance: Array | float) -> tuple[Any, Array]:
    """Return a CSR array less the means whose squares exceed `variance`, and the other means.

    Those others can be taken off a product instead, and little cancels. A mean beyond its own
    feature's deviation needs half the rows to store that feature, so X stays about as sparse.
    """
    is_far = np.abs(mean) > np.sqrt(variance)
    if not is_far.any():
        return X, mean
    row = sparse.csr_array(np.where(is_far, mean, 0)[None])
    return X - row[np.zeros(X.shape[0], np.intp)], np.where(is_far, 0, mean)


class SparseRows:
    """Z for a CSR array. A copy by columns lets both products read, and never scatter."""

    def __init__(self, X: Any, moments: Moments) -> None:
        self._rows, self._mean = subtract_far_means(
            X, moments.mean, moments.scatter / moments.weight
        )
        self._columns = self._rows.T.tocsr()

    def times_z_transposed(self, vectors: Array) -> Array:
        """Return ``vectors @ Z.T``, by columns."""
        return linear_scores(self._rows, vectors, -(vectors @ self._mean)).T

    def times_z(self, vectors: Array) -> Array:
        """Return ``vectors @ Z``, by columns."""
        product = linear_scores(self._columns, vectors, None)
        # In place, since the product may be as large as the model.
        return blas.dger(-1.0, vectors.sum(axis=1), self._mean, a=product.T, overwrite_a=True)

    def times_gram(self, vectors: Array) -> Array:
        """Return ``vectors @ Z @ Z.T``, if these are all the rows that gave the moments."""
        # The rows of Z add up to 0, so it is enough to centre the shorter vectors.
        axes = linear_scores(self._columns, vectors - vectors.mean(axis=1, keepdims=True), None)
        product = np.ascontiguousarray(linear_scores(self._rows, axes.T, None).T)
        product -= product.mean(axis=1, keepdims=True)
        return product


def times_scatter(
    chunks: Chunks, moments: Moments, total: float, single_precision: bool, vectors: Array
) -> Array:
    """Return ``vectors @ Z.T @ Z / total``, in one pass over the chunks."""
    # Dask may still hold the arguments when the caller overwrites them.
    product = chunks.reduce(_chunk_product, operator.add, vectors.copy(), moments, single_precision)
    product /= total
    return product


def _chunk_product(chunk: Chunk, vectors: Array, moments: Moments, single_precision: bool) -> Array:
    if not is_sparse(chunk.X):
        return hebbian_sums(chunk.X, vectors, mean=moments.mean, single_precision=single_precision)
    rows = chunk.cache.take() or SparseRows(chunk.X, moments)
    with serial_blas():
        product = np.ascontiguousarray(rows.times_z(rows.times_z_transposed(vectors)))
    chunk.cache.put(rows)
    return product


def sparse_projections(X: Any, components: Array, mean: Array, variance: float) -> Array:
    """Return ``(X - mean) @ components.T`` for a CSR array, given the largest output's variance."""
    is_far = np.abs(mean) > np.sqrt(variance)
    weights, offsets = np.asfortranarray(components), np.where(is_far, 0, mean)
    with serial_blas():
        intercept = -(weights @ offsets)
    if not is_far.any():
        return linear_scores(X, weights, intercept)
    return map_blocks(
        lambda rows: linear_scores(
            subtract_far_means(X[rows], mean, variance)[0], weights, intercept
        ),
        X.shape[0],
        BLOCK_VALUES // int(np.count_nonzero(is_far)),
    )


def reconstruction_errors(X: Any, components: Array, mean: Array, variance: float) -> Array:
    """Return each row's squared distance from the span of orthonormal components about `mean`."""
    with serial_blas():
        if is_sparse(X):
            errors = _sparse_errors(X, components, mean, variance)
        else:
            errors = _dense_errors(X, components, mean)
    if not all_finite(errors):
        refuse_non_finite(X.data if is_sparse(X) else X, SQUARES_OVERFLOW)
    return errors


def _dense_errors(X: Any, components: Array, mean: Array) -> Array:
    @np.errstate(all="ignore")
    def measure(rows: slice) -> Array:
        residuals = np.subtract(dense_rows(X, rows), mean, dtype=FLOAT64)
        residuals -= (residuals @ components.T) @ components
        return np.einsum("ij,ij->i", residuals, residuals)

    return map_blocks(measure, X.shape[0], max(CACHE_VALUES // len(mean), len(components)))


def _sparse_errors(X: Any, components: Array, mean: Array, variance: float) -> Array:
    """Go by Pythagoras, but for the rows where that cancels."""
    weights = np.asfortranarray(components)
    n_far = int(np.count_nonzero(np.abs(mean) > np.sqrt(variance)))

    @np.errstate(all="ignore")
    def measure(rows: slice) -> Array:
        block, rest = subtract_far_means(X[rows].astype(FLOAT64), mean, variance)
        scores = linear_scores(block, weights, -(weights @ rest))
        squares = block.power(2).sum(axis=1) + rest @ rest
        errors = squares - 2 * (block @ rest) - np.einsum("ij,ij->i", scores, scores)
        if len(unsure := np.flatnonzero(errors < MIN_REMAINDER * squares)):
            errors[unsure] = _dense_errors(X[rows][unsure], components, mean)
        return errors

    return map_blocks(measure, X.shape[0], BLOCK_VALUES // (n_far + len(components)))
