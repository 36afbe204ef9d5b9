"""A classifier's last steps: linear scores of sparse rows, and the best of each row's scores."""

from typing import Any

import numpy as np

from ..._kernels.core import sparse as kernels
from .checks import FLOAT64, Array, frozen, refuse_non_finite
from .sparse import csr_parts
from .threads import map_threads, split_rows

# Rows and stored values in a block.
BLOCK_ENTRIES = 50_000
# NumPy is slow to start on each row, but quick along long ones.
SHORT_ROW, FEW_ROWS = 16, 100


def sparse_scores(X: Any, coef: Array, intercept: Array) -> Array:
    """Return ``X @ coef.T + intercept`` for a checked CSR array."""
    n_rows, n_features = X.shape
    if coef.shape != (intercept.size, n_features):
        raise ValueError(f"X has {n_features} features, but the model does not")
    parts, model = csr_parts(X), (frozen(coef.T, FLOAT64), frozen(intercept.ravel(), FLOAT64))
    scores = np.empty((n_rows, len(coef)))
    blocks = split_rows(n_rows, BLOCK_ENTRIES * n_rows // (n_rows + len(X.data)))
    finite = map_threads(
        lambda rows: kernels.sparse_scores(parts, rows.start, *model, scores[rows]), blocks
    )
    if not all(finite):
        refuse_non_finite(X.data, "X has values too large to score in float64")
    return scores


def best_columns(scores: Array) -> Array:
    """Return ``scores.argmax(axis=1)`` for scores without NaN."""
    if len(scores) < FEW_ROWS or not 0 < scores.shape[1] <= SHORT_ROW:
        return scores.argmax(axis=1)
    best = np.empty(len(scores), np.intp)
    kernels.best_columns(frozen(scores, FLOAT64), best)
    return best
