"""Linear maps of rows: the scores of a linear model, and projections."""

from typing import Any

import numpy as np

from ._blocks import even_blocks
from ._checks import FLOAT32, FLOAT64, Array, is_sparse, refuse_non_finite
from ._threads import map_threads

# A block of rows, once widened or centred, stays in the second-level cache.
BLOCK_ELEMENTS = 100_000
SHORT_ROW = 16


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

    X is of any real type, and may be sparse if there is no `centre`.
    """
    if is_sparse(X) or X.size <= BLOCK_ELEMENTS:
        scores = (X if centre is None else X - centre) @ coef.T.astype(FLOAT64, copy=False)
        if scale is not None:
            scores *= scale
        return _finish(X, scores.astype(dtype, copy=False), intercept)

    coef = coef if scale is None else coef * scale[:, None]
    weights = np.ascontiguousarray(coef.T, dtype)
    if centre is not None and dtype == FLOAT32:
        # Far from the origin, what rounding takes off the centre shows in the scores.
        rounded = centre.astype(FLOAT32)
        shift = np.einsum("kj,j->k", coef, rounded - centre)
        centre, intercept = rounded, shift if intercept is None else shift + intercept
    # BLAS copies the weights for each block, so many outputs need many rows.
    block_rows = max(BLOCK_ELEMENTS // max(coef.shape), min(2 * min(coef.shape), 1024))
    blocks = even_blocks(len(X), block_rows)
    longest = max(rows.stop - rows.start for rows in blocks)
    centres = None if centre is None else _repeated(centre, longest)
    offsets = None if intercept is None else _repeated(intercept.astype(dtype), longest)
    scores = np.empty((len(X), len(coef)), dtype)

    @np.errstate(all="ignore")
    def score(rows: slice) -> None:
        block = X[rows]
        centred = block if centres is None else block - centres[: len(block)]
        np.matmul(centred.astype(dtype, copy=False), weights, out=scores[rows])
        _finish(block, scores[rows], None if offsets is None else offsets[: len(block)])

    map_threads(score, blocks)
    return scores


def _repeated(row: Array, count: int) -> Array:
    """NumPy broadcasts a short row slowly, so that one is written out."""
    return np.tile(row, (count, 1)) if len(row) < SHORT_ROW else row[None]


def _finish(X: Any, scores: Array, intercept: Array | None) -> Array:
    if intercept is not None:
        scores += intercept
    if not np.isfinite(scores).all():
        values = X.data if is_sparse(X) else X
        refuse_non_finite(values, f"X has values too large to score in {scores.dtype}")
    return scores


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
