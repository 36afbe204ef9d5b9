"""Wolfe's algorithm for the point of least norm in a convex hull."""

import numpy as np

from ..._kernels.linear import wolfe as kernels
from ..core.checks import Array, readonly

# Ctrl-C waits for the products of so many columns.
MAX_GRAM_COLUMNS = 8192


def gram_matrix(Z: Array) -> Array:
    """Return ``Z @ Z.T``."""
    block = Z[:, :MAX_GRAM_COLUMNS]
    gram = block.dot(block.T)
    for first in range(MAX_GRAM_COLUMNS, Z.shape[1], MAX_GRAM_COLUMNS):
        block = Z[:, first : first + MAX_GRAM_COLUMNS]
        gram += block @ block.T
    return gram


def min_norm_point(
    gram: Array, ids: Array, start: Array, max_support: int, min_norm: float, max_dropped: int
) -> tuple[Array, Array, bool]:
    """Return weights in proportion to which some points have their shortest mean.

    While that is shorter than `min_norm`, the heaviest point whose id is not negative is
    dropped, with all others of that id. Also return which were dropped, and whether it
    ended above `min_norm`, within `max_dropped` ids and `max_support` weighted points.
    `start` holds the weights that the first points had in an earlier result.
    """
    n, size = len(gram), max_support + 1
    alpha, dropped = np.zeros(n), np.zeros(n, bool)
    alpha[: len(start)] = start
    scratch = np.empty(size, np.intp), np.empty((size, size)), np.empty(n)
    converged = kernels.min_norm_point(
        readonly(gram), readonly(ids), len(start), min_norm, max_dropped, *scratch, alpha, dropped
    )
    return alpha, dropped, converged
