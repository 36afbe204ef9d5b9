"""The four types of covariance, and the update of Gaussian emissions under each."""

import math
from typing import Any

import numpy as np

from ..core.checks import FLOAT64, Array, as_array, check_choice, check_finite, check_number
from .chain import check_prior
from .gaussian import ALL_COLUMNS, serial_lapack, try_cholesky

# The range of the axes (states, features, features) that each type keeps.
KEPT_AXES = {"diag": (0, 2), "full": (0, 3), "spherical": (0, 1), "tied": (1, 3)}
# Correlation matrices with smaller eigenvalues have no reliable Cholesky factor.
MIN_CORRELATION_EIGENVALUE = 1e-12
# Matrices times cubed features in one call of LAPACK, which Ctrl-C cannot end.
MAX_EIGH_WORK = 2**24
# An eigenvalue that was raised to a floor may exceed it by this share, through rounding.
FLOOR_ROUNDING = 1e-6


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
    if try_cholesky(scaled - np.eye(len(diagonal))) is not None:
        return matrices
    with serial_lapack(matrices):
        values, vectors = np.linalg.eigh(scaled)
        lift = scale * vectors * np.sqrt(np.maximum(1 - values, 0))[..., None, :]
        added = lift @ lift.mT
    matrices += (added + added.mT) / 2
    matrices[..., diagonal, diagonal] = np.maximum(matrices[..., diagonal, diagonal], floor)
    return matrices


def _part(prior: Array, shape: tuple[int, ...], index: Any) -> Array:
    return np.broadcast_to(prior, shape)[index] if prior.ndim else prior


class MeanUpdate:
    """The `shift` of the means that fits `GaussianMoments` best: zero if they are `frozen`.

    The moments and the shift are those of the features in `columns`.
    """

    def __init__(
        self,
        moments: tuple[Array, ...],
        means: Array,
        columns: Array | slice,
        prior: Any,
        prior_weight: Any,
        frozen: bool,
    ) -> None:
        self.weights, self._sums, self._squares = moments
        shape, cells = means.shape, (slice(None), columns)
        prior_weight = _part(check_prior("means_weight", prior_weight, shape), shape, cells)
        target = (check_prior("means_prior", prior, shape, -math.inf) - means)[cells]
        self.shift, total = np.zeros(target.shape), self.weights + prior_weight
        if not frozen:
            np.divide(self._sums + prior_weight * target, total, out=self.shift, where=total > 0)
        self._from_prior = np.sqrt(prior_weight) * (self.shift - target)

    def scatter(self, as_matrices: bool, about_new: bool = True) -> Array:
        """Return each state's scatter about its new mean, or about the old as the moments are."""
        sums, squares, shift, diff = self._sums, self._squares, self.shift, self._from_prior
        if as_matrices:
            lower = np.tri(squares.shape[1], dtype=bool)
            scatter = np.where(lower, squares, squares.mT) + _outer(diff, diff)
        else:
            scatter = squares[:, :, 0] + diff * diff
        if about_new:
            rest = sums - self.weights * shift
            scatter -= (
                _outer(sums, shift) + _outer(shift, rest) if as_matrices else shift * (sums + rest)
            )
        check_finite("the scatter of X around means_", scatter)
        return scatter


class CovarianceType:
    """How a model keeps its covariances: *compact*, in the shape that hmmlearn takes.

    If `columns` are given, only those features are estimated, floored and counted.
    """

    def __init__(
        self, name: str, n_states: int, n_features: int, columns: Array | None = None
    ) -> None:
        first, stop = check_choice("covariance_type", name, KEPT_AXES)
        self.name, self._n_states, self._n_features = name, n_states, n_features
        self.shape = (n_states, n_features, n_features)[first:stop]
        self.is_matrix = name in ("full", "tied")
        self.columns: Array | slice = ALL_COLUMNS
        self._cells: Any = ...
        self.n_columns = n_features
        if columns is not None:
            self.columns, self.n_columns = columns, len(columns)
            self._cells = np.ix_(*(np.arange(n_states), columns, columns)[first:stop])

    def n_parameters(self) -> int:
        """Return the number of free values."""
        n = self.n_columns
        each = n * (n + 1) // 2 if self.is_matrix else n if self.name == "diag" else 1
        return each if self.name == "tied" else each * self._n_states

    def _replaced(self, covars: Array, cells: Array) -> Array:
        if self._cells is ...:
            return cells
        covars = covars.copy()
        covars[self._cells] = cells
        return covars

    def expand(self, value: Any) -> Array:
        """Return variances or a matrix for each state, from compact ones or from `matrices`."""
        covars = np.asarray(as_array("covars", value, None), FLOAT64)
        if covars.shape == self.shape:
            if self.name == "spherical":
                return np.repeat(covars[:, None], self._n_features, axis=1)
            return np.repeat(covars[None], self._n_states, 0) if self.name == "tied" else covars
        full = self._n_states, self._n_features, self._n_features
        if covars.shape == full or (self.name == "spherical" and covars.shape == full[:2]):
            each = covars if self.is_matrix or covars.ndim == 2 else covars.diagonal(0, 1, 2)
            each = self.expand(self.compact(each))
            if np.array_equal(each if covars.ndim == 2 else _as_matrices(each), covars):
                return each
        raise ValueError(
            f"covars must have shape {self.shape} for covariance_type={self.name!r}, "
            f"not {covars.shape}"
        )

    def variances(self, value: Any) -> Array:
        """Return each state's variance of each feature."""
        each = self.expand(value)
        return each.diagonal(0, 1, 2) if self.is_matrix else each

    def matrices(self, value: Any) -> Array:
        """Return a new matrix for each state."""
        return _as_matrices(self.expand(value))

    def compact(self, covars: Array) -> Array:
        """Undo `expand`."""
        if self.name == "spherical":
            return covars[:, 0]
        return covars[0] if self.name == "tied" else covars

    def from_variances(self, variances: Array) -> Array:
        """Return compact covariances from variances of the features: for all, or for each state."""
        each = np.broadcast_to(variances, (self._n_states, self._n_features))
        if self.name == "spherical":
            return each[:, self.columns].mean(axis=1)
        return self.compact(_as_matrices(each) if self.is_matrix else each.copy())

    def floored(self, covars: Array, floor: Array) -> Array:
        """Return compact covariances that are no smaller than the features' floors."""
        cells, floor = covars[self._cells], floor[self.columns]
        if self.name == "tied":
            cells = _raise_eigenvalues(cells, floor)
        elif self.name == "full":
            size = max(MAX_EIGH_WORK // len(floor) ** 3, 1)
            batches = (cells[first : first + size] for first in range(0, len(cells), size))
            cells = np.concatenate([_raise_eigenvalues(batch, floor) for batch in batches])
        else:
            cells = np.maximum(cells, floor.min() if self.name == "spherical" else floor)
        return self._replaced(covars, cells)

    def is_at_floor(self, covars: Array, floor: float) -> bool:
        """Tell whether compact covariances have a variance at the floor, in any direction."""
        cells, bound = covars[self._cells], floor * (1 + FLOOR_ROUNDING)
        if not self.is_matrix:
            return bool(cells.min() <= bound)
        matrices, least = cells.reshape(-1, *cells.shape[-2:]), bound * np.eye(self.n_columns)
        return any(try_cholesky(matrix - least) is None for matrix in matrices)

    def estimate(self, update: MeanUpdate, prior: Any, prior_weight: Any, old: Array) -> Array:
        """Return compact covariances about the new means, under `GaussianHMM`'s priors."""
        if self.name == "spherical" and np.ndim(prior) == 2:
            prior = check_prior("covars_prior", prior, (len(old), self._n_features)).mean(axis=1)
        prior = check_prior("covars_prior", prior, old.shape, -math.inf if self.is_matrix else 0)
        prior_weight = check_number("covars_weight", prior_weight, 0)
        extra = np.array(max(prior_weight - (self.n_columns if self.is_matrix else 1), 0))
        return self.quotient(update.scatter(self.is_matrix), update.weights, prior, extra, old)

    def quotient(
        self, scatter: Array, weights: Array, added: Array, extra: Array, old: Array
    ) -> Array:
        """Return (scatter + added) / (weights + extra), compact. Without weight it stays `old`."""
        if self.is_matrix:
            weights = weights[:, :1, None]
        if self.name == "tied":
            scatter, weights = scatter.sum(axis=0), weights.sum(axis=0)
        elif self.name == "spherical":
            scatter, weights = scatter.mean(axis=1), weights.mean(axis=1)
        scatter, cells = _part(added, old.shape, self._cells) + scatter, old[self._cells].copy()
        total = weights + _part(extra, old.shape, self._cells)
        np.divide(scatter, total, cells, where=np.minimum(weights, total) > 0)
        return self._replaced(old, cells)
