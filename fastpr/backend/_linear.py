"""The scores of a linear model."""

from typing import Any

import numpy as np

from ._checks import FLOAT64, Array, is_sparse, refuse_non_finite
from ._sparse import stored_values
from ._threads import map_threads, split_rows

# A block of float32 rows, once widened, stays in the second-level cache.
BLOCK_ELEMENTS = 100_000


@np.errstate(all="ignore")
def linear_scores(X: Any, coef: Array, intercept: Array) -> Array:
    """Return ``X @ coef.T + intercept`` in float64, without a widened copy of X."""
    weights = coef.T.astype(FLOAT64, copy=False)
    if is_sparse(X) or X.size <= BLOCK_ELEMENTS:
        scores = X @ weights
    else:
        scores = np.empty((len(X), len(coef)))
        blocks = split_rows(len(X), BLOCK_ELEMENTS // X.shape[1])
        multiply = np.errstate(all="ignore")(
            lambda rows: np.dot(X[rows], weights, out=scores[rows])
        )
        map_threads(multiply, blocks)
    scores += intercept
    if not np.isfinite(scores).all():
        refuse_non_finite(stored_values(X), "X has values too large to score in float64")
    return scores
