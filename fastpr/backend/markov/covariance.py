"""The four types of covariance, and the update of Gaussian emissions under each."""

import math
from typing import Any

import numpy as np

from ..core.checks import FLOAT64, Array, as_array, check_choice, check_finite, check_number
from .chain import check_prior
from .gaussian import serial_lapack

# The range of the axes (states, features, features) that each type keeps.
KEPT_AXES = {"diag": (0, 2), "full": (0, 3), "spherical": (0, 1), "tied": (1, 3)}
# Correlation matrices with smaller eigenvalues have no reliable Cholesky factor.
MIN_CORRELATION_EIGENVALUE = 1e-12
# Matrices times cubed features in one call of LAPACK, which Ctrl-C cannot end.
MAX_EIGH_WORK = 2**24


def _as_matrices(covars: Array) -> Array:
    return covars[:, :, None] * np.eye(covars.shape[1]) if covars.ndim == 2 else covars.copy()


def _outer(left: Array, right: Array) -> Array:
    return left[:, :, None] * right[:, None, :]


def _raise_eigenvalues(matrices: Array, floor: Array) -> Array:
    """Return the likeliest matrices that exceed diag(floor) in every direction."""
    diagonal = np.arange(matrices.shape[-1])
    # LAPACK reads one triangle, and cancellation may have left the other unlike it.
    matrices = (matrices + matrices.mT) / 2
    # Both floors can be met without the eigenvalues of a badly scaled matrix.
    floor = np.maximum(floor, MIN_CORRELATION_EIGENVALUE * matrices[..., diagonal, diagonal])
    scale = np.sqrt(floor)[..., None]
    scaled = matrices / scale / scale.mT
    with serial_lapack(matrices):
        values, vectors = np.linalg.eigh(scaled)
        lift = scale * vectors * np.sqrt(np.maximum(1 - values, 0))[..., None, :]
        added = lift @ lift.mT
    matrices += (added + added.mT) / 2
    matrices[..., diagonal, diagonal] = np.maximum(matrices[..., diagonal, diagonal], floor)
    return matrices


class MeanUpdate:
    """The `shift` of the means that fits `GaussianMoments` best: zero if they are `frozen`."""

    def __init__(
        self, moments: tuple[Array, ...], means: Array, prior: Any, prior_weight: Any, frozen: bool
    ) -> None:
        self.weights, self._sums, self._squares = moments
        prior_weight = check_prior("means_weight", prior_weight, means.shape)
        target = check_prior("means_prior", prior, means.shape, -math.inf) - means
        self.shift, total = np.zeros(means.shape), self.weights + prior_weight
        if not frozen:
            np.divide(self._sums + prior_weight * target, total, out=self.shift, where=total > 0)
        self._from_prior = np.sqrt(prior_weight) * (self.shift - target)

    def scatter(self, as_matrices: bool) -> Array:
        """Return each state's scatter about its new mean. The moments are about the old."""
        sums, squares, shift, diff = self._sums, self._squares, self.shift, self._from_prior
        rest = sums - self.weights * shift
        if as_matrices:
            scatter = np.tril(squares) + np.tril(squares, -1).mT + _outer(diff, diff)
            scatter -= _outer(sums, shift) + _outer(shift, rest)
        else:
            scatter = squares[:, :, 0] + diff * diff - shift * (sums + rest)
        check_finite("the scatter of X around means_", scatter)
        return scatter


class CovarianceType:
    """How a model keeps its covariances: *compact*, in the shape that hmmlearn takes."""

    def __init__(self, name: str, n_states: int, n_features: int) -> None:
        first, stop = check_choice("covariance_type", name, KEPT_AXES)
        self.name, self._n_states, self._n_features = name, n_states, n_features
        self.shape = (n_states, n_features, n_features)[first:stop]
        self.is_matrix = name in ("full", "tied")

    def n_parameters(self) -> int:
        """Return the number of free values."""
        size = math.prod(self.shape)
        return size // self._n_features * (self._n_features + 1) // 2 if self.is_matrix else size

    def expand(self, value: Any) -> Array:
        """Return variances or a matrix for each state, from compact ones or from `matrices`."""
        covars = np.asarray(as_array("covars", value, None), FLOAT64)
        if covars.shape == self.shape:
            if self.name == "spherical":
                return np.repeat(covars[:, None], self._n_features, axis=1)
            return np.repeat(covars[None], self._n_states, 0) if self.name == "tied" else covars
        full = self._n_states, self._n_features, self._n_features
        if covars.shape == full or (self.name == "spherical" and covars.shape == full[:2]):
            matrices = _as_matrices(covars)
            each = matrices if self.is_matrix else matrices.diagonal(0, 1, 2)
            each = self.expand(self.compact(each))
            if np.array_equal(_as_matrices(each), matrices):
                return each
        raise ValueError(
            f"covars must have shape {self.shape} for covariance_type={self.name!r}, "
            f"not {covars.shape}"
        )

    def matrices(self, value: Any) -> Array:
        """Return a new matrix for each state."""
        return _as_matrices(self.expand(value))

    def compact(self, covars: Array) -> Array:
        """Undo `expand`."""
        if self.name == "spherical":
            return covars[:, 0]
        return covars[0] if self.name == "tied" else covars

    def from_variances(self, variances: Array) -> Array:
        """Return compact covariances that give every state these variances of the features."""
        own = variances.mean() if self.name == "spherical" else variances
        each = np.tile(own, (self._n_states, 1))
        return self.compact(_as_matrices(each) if self.is_matrix else each)

    def floored(self, covars: Array, floor: Array) -> Array:
        """Return compact covariances that are no smaller than the features' floors."""
        if self.name == "tied":
            return _raise_eigenvalues(covars, floor)
        if self.name == "full":
            size = max(MAX_EIGH_WORK // len(floor) ** 3, 1)
            batches = (covars[first : first + size] for first in range(0, len(covars), size))
            return np.concatenate([_raise_eigenvalues(batch, floor) for batch in batches])
        return np.maximum(covars, floor.min() if self.name == "spherical" else floor)

    def estimate(self, update: MeanUpdate, prior: Any, prior_weight: Any, old: Array) -> Array:
        """Return compact covariances about the new means. A state with no weight stays `old`."""
        scatter, weights = update.scatter(self.is_matrix), update.weights
        prior = check_prior("covars_prior", prior, old.shape, -math.inf if self.is_matrix else 0)
        prior_weight = check_number("covars_weight", prior_weight, 0)
        extra = max(prior_weight - (self._n_features if self.is_matrix else 1), 0)
        if self.is_matrix:
            weights = weights[:, :1, None]
        if self.name == "tied":
            scatter, weights = scatter.sum(axis=0), weights.sum(axis=0)
        elif self.name == "spherical":
            scatter, weights = scatter.mean(axis=1), weights.mean(axis=1)
        return np.divide(prior + scatter, weights + extra, out=old.copy(), where=weights > 0)
