"""Linear maps of rows: the scores of a linear model, and projections."""

from typing import Any

import numpy as np

from ..._kernels.core import matmul as kernels
from ..._kernels.simd.tiles import MAX_LANES, PANEL_BYTES
from .arrays import csr_parts, float_block
from .blas import serial_blas
from .blocks import split_rows
from .checks import FLOAT32, FLOAT64, Array, all_finite, is_sparse, readonly, refuse_non_finite
from .layout import WIDEST_PANEL, aligned_empty, ceil_div, padded
from .threads import map_threads
from .tuning import BLOCK_WORK, CACHE_VALUES

# Up to this many values of X and its scores, NumPy is done before the kernel is set up.
FEW_VALUES = 20_000
# OpenBLAS keeps a product of this many multiply-adds on one thread, and a dot product as long.
SERIAL_BLAS_WORK = 8_192
# Separate dot products cost less than `serial_blas`, if they are this long and this little work.
MIN_DOT_LENGTH, MAX_DOT_WORK = 128, 300_000
# Reading or writing a value takes as long as this many multiply-adds.
VALUE_WORK = 12
# Rows and stored values in a block of sparse rows, each of which is a cache miss.
SPARSE_BLOCK_VALUES = 50_000
# Rows that share one reading of weights that are too many for the second-level cache.
SHARED_ROWS = 256


@np.errstate(all="ignore")
def linear_scores(
    X: Any,
    coef: Array,
    intercept: Array | None,
    *,
    centre: Array | None = None,
    scale: Array | None = None,
    dtype: np.dtype[Any] = FLOAT64,
) -> Array:
    """Return ``(X - centre) @ coef.T * scale + intercept``, converting X a block at a time.

    X is of any real type. A sparse X takes none of the keyword arguments.
    """
    if is_sparse(X):
        return _sparse_scores(X, coef, np.zeros(len(coef)) if intercept is None else intercept)
    n_rows, n_features = X.shape
    if n_rows < WIDEST_PANEL or n_rows * (n_features + len(coef)) <= FEW_VALUES:
        scores = _multiply(X if centre is None else X - centre, coef.astype(FLOAT64, copy=False))
        if scale is not None:
            scores *= scale
        if intercept is not None:
            scores += intercept
        scores = scores.astype(dtype, copy=False)
        finite = all_finite(scores)
    else:
        scores = np.empty((n_rows, len(coef)), dtype)
        finite = _score_panels(
            X,
            coef if scale is None else coef * scale[:, None],
            np.zeros(1) if intercept is None else intercept,
            np.zeros(n_features) if centre is None else centre,
            scores,
        )
    if not finite:
        refuse_non_finite(X, f"X has values too large to score in {dtype}")
    return scores


def _multiply(X: Array, coef: Array) -> Array:
    """Return ``X @ coef.T`` for a few rows, with the same bits however many threads BLAS has."""
    work = len(X) * coef.size
    if work <= SERIAL_BLAS_WORK:
        return X @ coef.T
    long_enough = MIN_DOT_LENGTH <= X.shape[1] <= SERIAL_BLAS_WORK
    if work <= MAX_DOT_WORK and long_enough and coef.flags.c_contiguous:
        return np.vecdot(np.ascontiguousarray(X, FLOAT64)[:, None], coef)
    with serial_blas():
        return X @ coef.T


def _score_panels(X: Array, coef: Array, intercept: Array, centre: Array, out: Array) -> bool:
    """Fill `out`, in its own precision once X is centred, and tell whether it is finite."""
    n_outputs, n_features = coef.shape
    if not X.shape[1] == len(centre) == n_features:
        raise ValueError(f"X has {X.shape[1]} features, but the model does not")
    down, across = (1, n_outputs) if is_by_columns(coef) else (n_features, 1)
    weights = (readonly(coef.T if is_by_columns(coef) else coef, out.dtype).ravel(), down, across)
    offsets, origin = np.full(n_outputs, intercept, out.dtype), padded(centre, MAX_LANES, FLOAT64)
    lanes = PANEL_BYTES // out.itemsize
    shared_rows = min(SHARED_ROWS, len(X) // 2) if coef.size > CACHE_VALUES else 1
    n_panels = ceil_div(shared_rows, lanes)
    by_columns = is_by_columns(X)
    in_place = X.flags.f_contiguous and X.flags.aligned and X.dtype in (FLOAT32, FLOAT64)

    def score(rows: slice) -> bool:
        table, skipped = (X, rows.start) if in_place else (X[rows], 0)
        block = float_block(table.T if by_columns else table)
        panels = aligned_empty((n_panels, kernels.DEPTH + MAX_LANES, lanes), out.dtype)
        totals = aligned_empty((n_panels, n_outputs, lanes), out.dtype)
        return kernels.score_rows(
            block, by_columns, skipped, origin, weights, offsets, panels, totals, out[rows]
        )

    row_work = coef.size + VALUE_WORK * (n_features + n_outputs + MAX_LANES)
    # Float64 halves the lanes.
    block_rows = max(BLOCK_WORK // 2 // row_work, shared_rows)
    return all(map_threads(score, split_rows(len(X), block_rows)))


def _sparse_scores(X: Any, coef: Array, intercept: Array) -> Array:
    """Return ``X @ coef.T + intercept`` for a checked CSR array."""
    n_rows, n_features = X.shape
    if coef.shape != (intercept.size, n_features):
        raise ValueError(f"X has {n_features} features, but the model does not")
    parts, model = csr_parts(X), (readonly(coef.T, FLOAT64), readonly(intercept.ravel(), FLOAT64))
    scores = np.empty((n_rows, len(coef)))
    blocks = split_rows(n_rows, SPARSE_BLOCK_VALUES * n_rows // (n_rows + len(X.data)))
    finite = map_threads(
        lambda rows: kernels.sparse_scores(parts, rows.start, *model, scores[rows]), blocks
    )
    if not all(finite):
        refuse_non_finite(X.data, "X has values too large to score in float64")
    return scores


def is_by_columns(matrix: Array) -> bool:
    """Tell whether a column's values lie closer together in memory than a row's."""
    return abs(matrix.strides[0]) < abs(matrix.strides[1])


def softmax(scores: Array) -> Array:
    """Turn rows of log-scores, each with a finite maximum, into probabilities."""
    # NumPy reduces short rows slowly, and whole columns fast.
    columns = np.array(scores.T, order="C")
    columns -= columns.max(axis=0)
    np.exp(columns, out=columns)
    columns /= columns.sum(axis=0)
    return np.ascontiguousarray(columns.T)


def log_softmax(scores: Array) -> Array:
    """Return the logarithm of `softmax`, which stays finite where that underflows."""
    columns = np.array(scores.T, order="C")
    columns -= columns.max(axis=0)
    columns -= np.log(np.exp(columns).sum(axis=0))
    return np.ascontiguousarray(columns.T)
