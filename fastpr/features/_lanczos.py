"""A few leading eigenvectors of a large matrix, without reducing all of it."""

import numpy as np
from scipy.linalg import blas, eigh_tridiagonal, lapack

from ..backend.core import Array

EPSILON = float(np.finfo(np.float64).eps)
# Steps as a share of the side. These cost about half of what LAPACK's reduction does.
MAX_STEPS = 0.2
# It is worth a try if that allows this many steps, and these for each eigenvector.
FIRST_STEPS, STEPS_EACH = 100, 3
STEPS_BETWEEN_TESTS = 10


def lanczos_pairs(matrix: Array, count: int) -> tuple[Array, Array] | None:
    """Return a scatter matrix's `count` largest eigenvalues, rising, and vectors as columns.

    They are as accurate as LAPACK's. None means that Lanczos's iteration would be
    no quicker, or that it may have missed one.
    """
    side, trace = len(matrix), float(matrix.trace())
    n_steps = int(MAX_STEPS * side)
    if n_steps < FIRST_STEPS + STEPS_EACH * count or trace == 0:
        return None
    basis, diagonal, beside = np.empty((n_steps, side)), np.empty(n_steps), np.empty(n_steps)
    vector = np.random.default_rng(0).standard_normal(side)
    length = np.linalg.norm(vector)
    for step in range(n_steps):
        basis[step], known = vector / length, basis[: step + 1]
        vector = blas.dsymv(1.0, matrix.T, basis[step]) / trace
        diagonal[step] = vector @ basis[step]
        # The second round removes the rounding errors of the first.
        for _ in range(2):
            vector -= (known @ vector) @ known
        beside[step] = length = np.linalg.norm(vector)
        if length <= EPSILON * diagonal[0]:
            return None
        if step > count and step % STEPS_BETWEEN_TESTS == 0:
            pairs = _settled_pairs(diagonal[: step + 1], beside[: step + 1], count)
            if pairs is not None:
                values, vectors = pairs[0] * trace, known.T @ pairs[1]
                return (values, vectors) if _are_largest(matrix, values, vectors) else None
    return None


def _settled_pairs(diagonal: Array, beside: Array, count: int) -> tuple[Array, Array] | None:
    """Return a tridiagonal matrix's leading pairs, if their residuals are mere rounding."""
    first, limit = len(diagonal) - count, EPSILON * diagonal.max() / beside[-1]
    # The smallest of them settles last, so it is tested first and alone.
    for last in (first, first + count - 1):
        values, mixes = eigh_tridiagonal(
            diagonal, beside[:-1], select="i", select_range=(first, last)
        )
        if np.abs(mixes[-1]).max() > limit:
            return None
    return values, mixes


def _are_largest(matrix: Array, values: Array, vectors: Array) -> bool:
    """The iteration can overlook a repeated eigenvalue. A Cholesky factor proves it has not."""
    if values[0] <= 0:
        return False
    margin = blas.dsyrk(1.0, vectors * np.sqrt(values), beta=-1.0, c=matrix.T, lower=True)
    margin[np.diag_indices(len(margin))] += values[0]
    return lapack.dpotrf(margin, lower=True, clean=False, overwrite_a=True)[1] == 0
