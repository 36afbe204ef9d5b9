"""The leading eigenpairs of a symmetric matrix."""

import numpy as np
from scipy import linalg

from ..core.checks import Array
from .lanczos import EPSILON, lanczos

# An eigenvalue this far below the largest cannot be told from rounding.
EIGENVALUE_ROUNDING = 16 * EPSILON
# One this far below has lost half its digits.
WEAK_EIGENVALUE = 1e-8
# Finding some eigenvectors beats finding all of them up to about this fraction.
MAX_SUBSET_FRACTION = 0.1


def leading_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """Return `count` or more of the largest eigenvalues, falling, and their vectors as rows."""
    n = len(matrix)
    if count <= MAX_SUBSET_FRACTION * n:
        values, vectors = lanczos(matrix, count) or linalg.eigh(
            matrix, subset_by_index=(n - count, n - 1), check_finite=False
        )
        # LAPACK can return too few of them from a cluster of equal eigenvalues.
        if len(values) == count and values[0] > WEAK_EIGENVALUE * values[-1]:
            return values[::-1], vectors.T[::-1]
    return all_eigenpairs(matrix)


def all_eigenpairs(matrix: Array) -> tuple[Array, Array]:
    """Return the eigenvalues, falling and at least 0, and their vectors as rows.

    Only the lower triangle is read.
    """
    values, vectors = np.linalg.eigh(matrix)
    return np.maximum(values[::-1], 0), vectors.T[::-1]


def flip_signs(axes: Array) -> Array:
    """Flip rows in place, so that the largest entry of each is positive."""
    axes *= np.where(axes.max(axis=1) >= -axes.min(axis=1), 1.0, -1.0)[:, None]
    return axes


def clear_constant_features(axes: Array, values: Array, varying: Array) -> None:
    """Make 0, in place, what the axes that have variance hold of features that have none.

    A later row may differ by any amount in such a feature, and would magnify the least trace.
    """
    if not varying.all():
        axes[np.ix_(values > 0, ~varying)] = 0


def root_or_infinity(variances: Array) -> Array:
    """Return a divisor that standardises, and that gives 0 where there is no variance."""
    return np.sqrt(np.where(variances > 0, variances, np.inf))
