"""The four kinds of covariance: their shapes, their floors and their estimates."""

from typing import Any

import numpy as np

from ..backend.core import FLOAT64, Array, as_array, check_choice
from ..backend.markov import cholesky_factors, serial_lapack

# The range of the axes (states, features, features) that each kind keeps.
KEPT_AXES = {"diag": (0, 2), "full": (0, 3), "spherical": (0, 1), "tied": (1, 3)}
# The default floor on a variance, as a share of its feature's own.
RELATIVE_FLOOR = 1e-6
# Correlation matrices with smaller eigenvalues have no reliable Cholesky factor.
MIN_EIGENVALUE = 1e-12
# Matrices times cubed features in one call of LAPACK, which Ctrl-C cannot end.
BATCH_WORK = 2**24


def compact_shape(kind: str, n_states: int, n_features: int) -> tuple[int, ...]:
    """Return the shape in which covariances of a kind are given and kept."""
    first, stop = check_choice("covariance_type", kind, KEPT_AXES)
    return (n_states, n_features, n_features)[first:stop]


def is_matrix(kind: str) -> bool:
    """Tell whether features may be correlated."""
    return kind in ("full", "tied")


def as_matrices(covars: Array) -> Array:
    """Return a matrix for each state, from `expand`'s result."""
    return covars[:, :, None] * np.eye(covars.shape[1]) if covars.ndim == 2 else covars.copy()


def expand(kind: str, value: Any, n_states: int, n_features: int) -> Array:
    """Return variances or a matrix for each state.

    Beside the compact shape, this takes the matrices that `covars_` gives.
    """
    covars = np.asarray(as_array("covars", value, None), FLOAT64)
    shape = compact_shape(kind, n_states, n_features)
    if covars.shape == shape:
        if kind == "spherical":
            return np.repeat(covars[:, None], n_features, axis=1)
        return np.repeat(covars[None], n_states, axis=0) if kind == "tied" else covars
    full = n_states, n_features, n_features
    if covars.shape == full or (kind == "spherical" and covars.shape == full[:2]):
        matrices = as_matrices(covars)
        each = matrices if is_matrix(kind) else matrices.diagonal(0, 1, 2)
        each = expand(kind, compact(kind, each), n_states, n_features)
        if np.array_equal(as_matrices(each), matrices):
            return each
    raise ValueError(
        f"covars must have shape {shape} for covariance_type={kind!r}, not {covars.shape}"
    )


def compact(kind: str, covars: Array) -> Array:
    """Undo `expand`."""
    return covars[0] if kind == "tied" else covars[:, 0] if kind == "spherical" else covars


def count_values(kind: str, n_states: int, n_features: int) -> int:
    """Return the number of free values in the covariances."""
    size = int(np.prod(compact_shape(kind, n_states, n_features)))
    return size // n_features * (n_features + 1) // 2 if is_matrix(kind) else size


def default_floor(sample: Array, variances: Array) -> Array:
    """Return each feature's least variance, given its variance and some of the rows.

    One outlier, or states far apart, inflate a variance. They hardly change the spread
    that the distinct values would have if all their gaps were the median one.
    """
    ordered = np.sort(sample, axis=0)
    gaps = np.full(sample.shape, np.inf)
    np.subtract(ordered[1:], ordered[:-1], out=gaps[1:], where=ordered[1:] > ordered[:-1])
    gaps.sort(axis=0)
    n_gaps = np.isfinite(gaps).sum(axis=0)
    spread = gaps[n_gaps // 2, np.arange(len(n_gaps))] * (n_gaps + 1)
    scale = np.where(variances > 0, np.minimum(spread * spread, variances), 1)
    return np.maximum(RELATIVE_FLOOR * scale, np.finfo(float).tiny)


def _raise_eigenvalues(matrices: Array, floor: Array) -> Array:
    """Return the likeliest matrices that exceed diag(floor) in every direction."""
    diagonal = np.arange(matrices.shape[-1])
    # LAPACK reads one triangle, and cancellation may have left the other unlike it.
    matrices = (matrices + matrices.mT) / 2
    # Both floors can be met without the eigenvalues of a badly scaled matrix.
    floor = np.maximum(floor, MIN_EIGENVALUE * matrices[..., diagonal, diagonal])
    scale = np.sqrt(floor)[..., None]
    scaled = matrices / scale / scale.mT
    # Most matrices are above the floor, which a factorisation shows in a fraction of the time.
    if cholesky_factors(scaled - np.eye(len(diagonal))) is None:
        with serial_lapack(matrices):
            values, vectors = np.linalg.eigh(scaled)
            lift = scale * vectors * np.sqrt(np.maximum(1 - values, 0))[..., None, :]
            added = lift @ lift.mT
        matrices += (added + added.mT) / 2
    matrices[..., diagonal, diagonal] = np.maximum(matrices[..., diagonal, diagonal], floor)
    return matrices


def floored(kind: str, covars: Array, floor: Array) -> Array:
    """Return compact covariances that are no smaller than the features' floors."""
    if kind == "tied":
        return _raise_eigenvalues(covars, floor)
    if kind == "full":
        size = max(BATCH_WORK // len(floor) ** 3, 1)
        batches = (covars[first : first + size] for first in range(0, len(covars), size))
        return np.concatenate([_raise_eigenvalues(batch, floor) for batch in batches])
    return np.maximum(covars, floor.min() if kind == "spherical" else floor)


def estimate(
    kind: str, scatter: Array, weights: Array, prior: Array, prior_weight: float, old: Array
) -> Array:
    """Return compact covariances from each state's scatter. One with no weight stays `old`."""
    if is_matrix(kind):
        weights, extra = weights[:, :1, None], max(prior_weight - weights.shape[1], 0)
        if kind == "tied":
            scatter, weights = scatter.sum(axis=0), weights.sum(axis=0)
    else:
        extra = max(prior_weight - 1, 0)
        if kind == "spherical":
            scatter, weights = scatter.mean(axis=1), weights.mean(axis=1)
    return np.divide(prior + scatter, weights + extra, out=old.copy(), where=weights > 0)
