"""The leading eigenpairs of a symmetric matrix."""

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from ..core.checks import Array
from .lanczos import EPSILON, Lanczos

# An eigenvalue this far below the largest cannot be told from rounding.
EIGENVALUE_ROUNDING = 16 * EPSILON
# One this far below has lost half its digits.
WEAK_EIGENVALUE = 1e-8
# Finding some eigenvectors beats finding all of them up to about this fraction.
MAX_SUBSET_FRACTION = 0.1
# Lanczos's vectors as a fraction of the matrix's rows. They cost about half of LAPACK's reduction.
MAX_LANCZOS_FRACTION = 0.2
# It is worth a try if that allows this many vectors, and these for each eigenvector.
MIN_LANCZOS_SIZE, VECTORS_PER_EIGENVECTOR = 100, 3
# The vectors of a block, and the factor by which the basis grows between tests of convergence.
LANCZOS_WIDTH, LANCZOS_TEST_GROWTH = 2, 1.2


def leading_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """Return `count` or more of the largest eigenvalues, falling, and their vectors as rows."""
    n = len(matrix)
    if count <= MAX_SUBSET_FRACTION * n:
        values, vectors = lanczos_eigenpairs(matrix, count) or linalg.eigh(
            matrix, subset_by_index=(n - count, n - 1), check_finite=False
        )
        # LAPACK can return too few of them from a cluster of equal eigenvalues.
        if len(values) == count and values[0] > WEAK_EIGENVALUE * values[-1]:
            return values[::-1], vectors.T[::-1]
    return all_eigenpairs(matrix)


def lanczos_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array] | None:
    """Return a scatter matrix's `count` largest eigenvalues, rising, and vectors as columns.

    They are as accurate as LAPACK's. None means that the iteration would be no quicker,
    or that it may have missed one.
    """
    n, trace = len(matrix), float(matrix.trace())
    max_size, next_test = int(MAX_LANCZOS_FRACTION * n), VECTORS_PER_EIGENVECTOR * count + 10.0
    if max_size < MIN_LANCZOS_SIZE + VECTORS_PER_EIGENVECTOR * count or trace == 0:
        return None
    start = np.random.default_rng(0).standard_normal((LANCZOS_WIDTH, n))

    def multiply(rows: Array) -> Array:
        return np.array([blas.dsymv(1.0, matrix.T, row) for row in rows]) / trace

    solver = Lanczos(multiply, start, count, max_size)
    while solver.size + LANCZOS_WIDTH <= max_size:
        solver.step()
        if solver.size >= min(next_test, max_size - LANCZOS_WIDTH + 1):
            next_test = LANCZOS_TEST_GROWTH * solver.size
            values, residuals = (part[:count] for part in solver.ritz_values())
            if residuals.max() <= EPSILON * values[0]:
                values, vectors = values[::-1] * trace, solver.ritz_vectors(count)[::-1].T
                return (values, vectors) if _are_largest(matrix, values, vectors) else None
    return None


def _are_largest(matrix: Array, values: Array, vectors: Array) -> bool:
    """The iteration can overlook a repeated eigenvalue. A Cholesky factor proves it has not."""
    if values[0] <= 0:
        return False
    # The least of the values times I, less the deflated matrix.
    margin = blas.dsyrk(1.0, vectors * np.sqrt(values), beta=-1.0, c=matrix.T, lower=True)
    margin[np.diag_indices(len(margin))] += values[0]
    return lapack.dpotrf(margin, lower=True, clean=False, overwrite_a=True)[1] == 0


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
