"""The linear algebra of PCA and LDA on a `Scatter`."""

import math
from collections.abc import Callable
from typing import Self

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from ..backend.core import BLOCK_VALUES, Array, map_threads, serial_blas, split_rows
from ..backend.features import Scatter
from ..core._streaming import BlockLearner
from ._lanczos import EPSILON, lanczos_pairs

ROUNDING = 16 * EPSILON
# An eigenvalue this far below the largest has lost half its digits.
WEAK = 1e-8
# Finding some eigenvectors beats finding all of them up to about this share.
FEW = 0.1
# Eigenvectors that one thread turns back from the tridiagonal form.
VECTORS_AT_ONCE = 400
# Among features of unit variance, a direction with less than this is taken to have none.
NULL_LIMIT = 1e-10


class ScatterLearner(BlockLearner):
    """A `BlockLearner` whose statistics are a `Scatter`."""

    def _learn(self, statistics: Scatter, *, restart: bool, streaming: bool) -> Self:
        if restart and streaming:
            statistics = statistics.detached(math.inf)
        with serial_blas():
            return super()._learn(statistics, restart=restart, streaming=streaming)

    def _retained(self, statistics: Scatter, streaming: bool) -> Scatter:
        # A stream's rows are already a copy: the first batch is detached, and later ones joined.
        return statistics if streaming else statistics.detached(BLOCK_VALUES // 10)


def orient(axes: Array) -> Array:
    """Flip rows in place, so that the largest entry of each is positive."""
    axes *= np.where(axes.max(axis=1) >= -axes.min(axis=1), 1.0, -1.0)[:, None]
    return axes


def leading_pairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """Return a symmetric matrix's `count` or more largest eigenvalues, and vectors as rows."""
    side = len(matrix)
    if count <= FEW * side:
        values, vectors = lanczos_pairs(matrix, count) or linalg.eigh(
            matrix, subset_by_index=(side - count, side - 1), check_finite=False
        )
        # LAPACK can return too few of them from a cluster of equal eigenvalues.
        if len(values) == count and values[0] > WEAK * values[-1]:
            return values[::-1], vectors.T[::-1]
    values, vectors = _all_pairs(matrix)
    return np.maximum(values[::-1], 0), vectors.T[::-1]


def _all_pairs(matrix: Array) -> tuple[Array, Array]:
    """Do as `eigh`, but on threads in its last step, where each vector is by itself."""
    side = len(matrix)
    if side <= VECTORS_AT_ONCE:
        return np.linalg.eigh(matrix)
    # With less workspace, LAPACK would go a column at a time.
    room = 128 * side
    packed, diagonal, beside, gains, _ = lapack.dsytrd(matrix.T, lower=True, lwork=room)
    values, vectors = linalg.eigh_tridiagonal(diagonal, beside, check_finite=False)
    reflectors = np.asfortranarray(packed[1:, :-1])

    def reflect(some: slice) -> None:
        vectors[1:, some] = lapack.dormqr("L", "N", reflectors, gains, vectors[1:, some], room)[0]

    map_threads(reflect, split_rows(side, VECTORS_AT_ONCE))
    return values, vectors


def principal_axes(
    scatter: Scatter, most: int, choose: Callable[[Array], int]
) -> tuple[Array, Array]:
    """Return the leading eigenvalues of a scatter, and unit eigenvectors as rows.

    Given `most` eigenvalues, `choose` says how many to keep. Those that cannot be
    told from rounding are exactly 0.
    """
    matrix = scatter.smaller_square()
    values, vectors = leading_pairs(matrix, most)
    values = np.append(values, np.zeros(max(most - len(values), 0)))
    count = choose(values[:most])
    n_strong = int(np.count_nonzero(values > WEAK * values[0]))
    if scatter.is_wide:
        values, axes = _wide_axes(scatter, values, vectors, count, n_strong)
    else:
        # Features of very different scales: look again without the large ones.
        settled = n_strong
        while settled < count:
            weak = np.ascontiguousarray(vectors[settled:])
            values[settled:], turn = leading_pairs(weak @ matrix @ weak.T, len(weak))
            vectors[settled:] = turn @ weak
            # What is left at the size of rounding needs no more turns.
            if values[settled] <= ROUNDING**2 * len(matrix) * values[0]:
                break
            settled += int(np.count_nonzero(values[settled:] > WEAK * values[settled]))
        values, axes = values[:count].copy(), vectors[:count].copy()
        if count > n_strong:
            noise = ROUNDING * (np.abs(axes) @ np.sqrt(matrix.diagonal())) ** 2
            values[values <= noise + ROUNDING**2 * len(matrix) * values[0]] = 0
    if count > n_strong:
        order = np.argsort(-values, kind="stable")
        if (order != np.arange(count)).any():
            values, axes = values[order], axes[order]
    return values, orient(axes)


def _wide_axes(
    scatter: Scatter, values: Array, vectors: Array, count: int, n_strong: int
) -> tuple[Array, Array]:
    """Turn eigenvectors of ZZᵀ into those of ZᵀZ."""
    if count <= n_strong:
        return values[:count], scatter.mix_rows(vectors[:count] / np.sqrt(values[:count, None]))
    n_rows = len(vectors)
    shares = np.zeros((max(count, n_rows), n_rows))
    shares[:n_rows] = vectors
    shares[:n_strong] /= np.sqrt(values[:n_strong, None])
    axes = scatter.mix_rows(shares)
    strong, weak = axes[:n_strong], axes[n_strong:]
    # What the strong axes leave of the rows, without squaring it.
    weak -= (weak @ strong.T) @ strong
    _, singular, weak[:] = np.linalg.svd(weak, full_matrices=False)
    is_null = singular <= ROUNDING * math.sqrt(n_rows * values[0])
    values[n_strong:] = np.where(is_null, 0, singular**2)
    # Any directions will do for no variance, if they are orthogonal to the others.
    weak[is_null] = np.random.default_rng(0).normal(size=(is_null.sum(), axes.shape[1]))
    for _ in range(2):
        weak -= (weak @ strong.T) @ strong
    weak[:] = np.linalg.qr(weak.T)[0].T
    return values[:count], axes if count == len(axes) else axes[:count].copy()


def solve_scatter(
    scatter: Scatter, scale: Array, factor: float, shift: float, null: float, vectors: Array
) -> Array:
    """Return ``vectors @ S @ inv(factor * S @ ZᵀZ @ S + shift * I) @ S``, with S = diag(scale).

    A direction in which Z does not vary has the eigenvalue `null` instead of `shift`.
    """
    values, axes = np.linalg.eigh(scatter.smaller_square(scale * math.sqrt(factor)))
    varies = values > max(NULL_LIMIT, ROUNDING * values[-1])
    gains = 1 / np.where(varies, values + shift, null)
    if not scatter.is_wide:
        return (((vectors * scale) @ axes * gains) @ axes.T) * scale
    # Treat all directions as null, then correct the few that the rows span.
    corrections = factor * (gains - 1 / null) / np.where(varies, values, 1)
    shares = (scatter.project_rows(vectors * scale * scale) @ axes * corrections) @ axes.T
    return (vectors / null + scatter.mix_rows(shares)) * scale * scale
