"""Lanczos's iteration: a few leading eigenvectors of a large matrix, without reducing all of it."""

import numpy as np
from scipy.linalg import blas, eigh_tridiagonal, lapack

from ..core.checks import Array

EPSILON = float(np.finfo(np.float64).eps)
# Steps as a fraction of the matrix's rows. These cost about half of what LAPACK's reduction does.
MAX_LANCZOS_FRACTION = 0.2
# It is worth a try if that allows this many steps, and these for each eigenvector.
MIN_LANCZOS_STEPS, STEPS_PER_EIGENVECTOR = 100, 3
# Each test of convergence solves a tridiagonal eigenproblem.
LANCZOS_TEST_INTERVAL = 10


def lanczos(matrix: Array, count: int) -> tuple[Array, Array] | None:
    """Return a scatter matrix's `count` largest eigenvalues, rising, and vectors as columns.

    They are as accurate as LAPACK's. None means that the iteration would be no quicker,
    or that it may have missed one.
    """
    n, trace = len(matrix), float(matrix.trace())
    n_steps = int(MAX_LANCZOS_FRACTION * n)
    if n_steps < MIN_LANCZOS_STEPS + STEPS_PER_EIGENVECTOR * count or trace == 0:
        return None
    # In this basis, matrix / trace is tridiagonal, with alpha on the diagonal and beta beside it.
    basis, alpha, beta = np.empty((n_steps, n)), np.empty(n_steps), np.empty(n_steps)
    vector = np.random.default_rng(0).standard_normal(n)
    norm = np.linalg.norm(vector)
    for step in range(n_steps):
        basis[step], krylov = vector / norm, basis[: step + 1]
        vector = blas.dsymv(1.0, matrix.T, basis[step]) / trace
        alpha[step] = vector @ basis[step]
        # The second orthogonalisation removes the rounding errors of the first.
        for _ in range(2):
            vector -= (krylov @ vector) @ krylov
        beta[step] = norm = np.linalg.norm(vector)
        if norm <= EPSILON * alpha[0]:
            return None
        if step > count and step % LANCZOS_TEST_INTERVAL == 0:
            pairs = _converged_ritz_pairs(alpha[: step + 1], beta[: step + 1], count)
            if pairs is not None:
                values, vectors = pairs[0] * trace, krylov.T @ pairs[1]
                return (values, vectors) if _are_largest(matrix, values, vectors) else None
    return None


def _converged_ritz_pairs(alpha: Array, beta: Array, count: int) -> tuple[Array, Array] | None:
    """Return the tridiagonal matrix's leading pairs, if their residuals are mere rounding."""
    first, limit = len(alpha) - count, EPSILON * alpha.max() / beta[-1]
    # The smallest of them converges last, so it is tested first and alone.
    for last in (first, first + count - 1):
        values, vectors = eigh_tridiagonal(alpha, beta[:-1], select="i", select_range=(first, last))
        if np.abs(vectors[-1]).max() > limit:
            return None
    return values, vectors


def _are_largest(matrix: Array, values: Array, vectors: Array) -> bool:
    """The iteration can overlook a repeated eigenvalue. A Cholesky factor proves it has not."""
    if values[0] <= 0:
        return False
    # The least of the values times I, less the deflated matrix.
    margin = blas.dsyrk(1.0, vectors * np.sqrt(values), beta=-1.0, c=matrix.T, lower=True)
    margin[np.diag_indices(len(margin))] += values[0]
    return lapack.dpotrf(margin, lower=True, clean=False, overwrite_a=True)[1] == 0
