"""Ridge regression of each class against the rest, in its dual form, for few and wide rows."""

import numpy as np

from ..core.blas import serial_blas
from ..core.blocks import split_rows
from ..core.checks import FLOAT64, Array
from ..core.threads import map_threads

PRODUCT_ROWS = 128
# A class of n rows gets about n / (n + this) of the score that endless rows would give it.
HALF_SCORE_ROWS = 25
# Making up for all of that would let the noise of a very small class outscore the others.
PRIOR_ROWS = 2


def inner_products(A: Array, B: Array) -> Array:
    """Return ``A @ B.T``. If A is B, half the work is spared."""
    out = np.empty((len(A), len(B)), np.result_type(A, B))

    def fill(rows: slice) -> None:
        if A is not B:
            out[rows] = A[rows] @ B.T
            return
        out[rows, rows] = A[rows] @ A[rows].T
        out[rows, : rows.start] = A[rows] @ A[: rows.start].T
        out[: rows.start, rows] = out[rows, : rows.start].T

    with serial_blas():
        map_threads(fill, split_rows(len(A), PRODUCT_ROWS)[::-1])
    return out


def row_weights(labels: Array, sizes: Array) -> Array:
    """Return weights by size, which add up to nearly 1 for any class of many rows.

    The mean of a few rows is mostly noise, which full weight would put into every score.
    """
    return sizes / (np.bincount(labels, sizes)[labels] + HALF_SCORE_ROWS)


def ridge_duals(gram: Array, labels: Array, sizes: Array, penalty: float) -> tuple[Array, Array]:
    """Return each row's coefficient in each class's weights, and each class's intercept.

    Scores are scaled to mean about the same for any number of classes, and of rows in a class.
    """
    weights = row_weights(labels, sizes)
    weights /= weights.sum()
    n_rows = np.bincount(labels, sizes)
    gains = (n_rows + PRIOR_ROWS) / (n_rows + PRIOR_ROWS + HALF_SCORE_ROWS)
    targets = (labels[:, None] == np.arange(len(gains))) - np.bincount(labels, weights)
    targets *= np.sqrt(gains.mean() / (1 - 1 / len(gains))) / gains
    # A class of less than one row would claim other short texts.
    targets *= np.sqrt(np.minimum(n_rows, 1))
    with serial_blas():
        system = gram.astype(FLOAT64)
        means = system @ weights
        system -= means
        system -= (means - means @ weights)[:, None]
        system[np.diag_indices(len(system))] += penalty / (weights * len(weights))
        duals = np.linalg.solve(system, targets)
        duals -= np.outer(weights, duals.sum(axis=0))
        return duals, -means @ duals
