"""Gaussian observations, of which any feature may be missing."""

import contextlib
import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.core.gaussian import diagonal_log_densities
from ..._kernels.markov import gaussian as kernels
from ..core.arrays import check_array
from ..core.blas import serial_blas
from ..core.checks import (
    FLOAT64,
    Array,
    all_finite,
    as_array,
    check_finite,
    check_parameters,
    extremes,
    readonly,
)
from ..core.gaussian import diagonal_gaussians
from ..core.layout import DOUBLE_LANES
from ..core.threads import map_threads
from ..core.tuning import BLOCK_VALUES
from .emissions import OWN_ROWS, Emissions

ALL_COLUMNS = slice(None)
WHITENED_ROWS = kernels.GAUSSIAN_REGISTERS * DOUBLE_LANES
# Rows that share one sum across the lanes.
POSTERIOR_TILE_ROWS = 256
# Correlations rounded to float32 pass.
COVARIANCE_ASYMMETRY = 1e-6
# LAPACK keeps smaller matrices on one thread by itself.
MIN_THREADED_FEATURES = 32


def serial_lapack(matrices: Array) -> contextlib.AbstractContextManager[None]:
    """Return `serial_blas`, unless that would take longer than work on such matrices does."""
    return (
        serial_blas() if matrices.shape[-1] >= MIN_THREADED_FEATURES else contextlib.nullcontext()
    )


def try_cholesky(matrices: Array) -> Array | None:
    """Return the lower factors, or None if a matrix is not positive definite."""
    with serial_lapack(matrices), contextlib.suppress(np.linalg.LinAlgError):
        return np.linalg.cholesky(matrices)
    return None


def _cholesky(covars: Array) -> Array:
    """Check covariance matrices, and return their lower factors."""
    if (factors := try_cholesky(covars)) is None:
        check_finite("covars", covars)
        state = [try_cholesky(matrix) is None for matrix in covars].index(True)
        raise ValueError(f"covars must be positive definite, but state {state}'s is not")
    if np.count_nonzero(covars != covars.mT) or not all_finite(factors):
        check_finite("covars", covars)
        scale = np.sqrt(covars.diagonal(0, 1, 2))[:, None]
        if np.any(np.abs(covars - covars.mT) > COVARIANCE_ASYMMETRY * scale * scale.mT):
            raise ValueError("covars must be symmetric")
    return np.ascontiguousarray(factors)


def _refuse_infinity(X: Array) -> None:
    if np.isinf(X).any():
        raise ValueError("X contains infinity; mark a missing value with NaN")


class GaussianEmissions(Emissions):
    """Read-only rows, under means and float64 variances or matrices of shapes that match them.

    If `columns` are given, the other features are left out: of the statistics and draws too.
    """

    def __init__(
        self, X: Array, means: Array, covars: Array, columns: Array | slice = ALL_COLUMNS
    ) -> None:
        self._columns = columns
        if columns is not ALL_COLUMNS:
            means, covars = means[:, columns], covars[:, columns]
            covars = np.ascontiguousarray(covars[:, :, columns] if covars.ndim == 3 else covars)
        super().__init__(len(X), len(means), covars.size)
        # A copy has one type too, and of a few numbers it is quicker than `readonly`.
        self._X, self._means = X, means.astype(FLOAT64, "C")
        check_finite("means", self._means)
        self._correlated = covars.ndim == 3 and means.shape[1] > 1
        if covars.ndim == 3:
            self._factors = _cholesky(covars)
            self._log_diagonals = np.log(self._factors.diagonal(0, 1, 2).copy())
        if not self._correlated:
            self._variances = covars if covars.ndim == 2 else covars[:, 0]
            lowest, highest = extremes(self._variances)
            if not 0 < lowest <= highest < np.inf:
                check_finite("covars", covars)
                raise ValueError(f"covars must be positive, but holds {lowest:g}")
            self._diagonal = diagonal_gaussians(self._means, self._variances)

    @functools.cached_property
    def _whitening(self) -> Array:
        # Unlike NumPy's inverse, this one makes use of the triangle.
        from scipy.linalg.lapack import dtrtri

        with serial_lapack(self._factors):
            return np.array([dtrtri(factor, lower=True)[0] for factor in self._factors])

    def draw(self, states: Array, rng: np.random.Generator) -> Array:
        """Return a random row from each of the given states."""
        noise = rng.standard_normal((len(states), self._means.shape[1]))
        if not self._correlated:
            return self._means[states] + noise * np.sqrt(self._variances)[states]
        for state in np.flatnonzero(np.bincount(states)):
            rows = states == state
            noise[rows] = np.einsum("tg,fg->tf", noise[rows], self._factors[state])
        return self._means[states] + noise

    def _rows(self, steps: slice) -> Array:
        if self._columns is not ALL_COLUMNS:
            _refuse_infinity(self._X[steps])
            return readonly(self._X[steps, self._columns])
        return readonly(self._X[steps]) if steps.step == -1 else self._X[steps]

    def block(self, steps: slice) -> tuple[Array, Array]:
        """Return the log-density of each row's observed features."""
        X = self._rows(steps)
        logs = np.empty((len(X), self.n_lanes))
        if self.n_lanes > self.n_states:
            logs.fill(-np.inf)
        if self._correlated:
            panels = self.allocate((2, X.shape[1], WHITENED_ROWS), FLOAT64)
            parameters = self._means, self._factors, self._log_diagonals
            finite = kernels.full_log_densities(X, *parameters, panels, logs)
        else:
            finite = diagonal_log_densities(X, self._diagonal, logs)
        if not finite:
            _refuse_infinity(X)
        if not finite and self._correlated:
            with serial_lapack(self._factors):
                self._marginalise(X, logs[:, : self.n_states])
        return logs, OWN_ROWS[: len(X)]

    def empty_statistics(self) -> tuple[Array, ...]:
        """Return room for the weights, sums and lower triangle of products of X - means."""
        shape = self._means.shape
        squares = np.zeros((*shape, shape[1] if self._correlated else 1))
        return kernels.GaussianMoments(np.zeros(shape), np.zeros(shape), squares)

    def add_statistics(
        self, statistics: tuple[Array, ...], steps: slice, index: Array, posteriors: Array
    ) -> None:
        """Add the block's moments about each state's mean."""
        X = self._rows(steps)
        if self._correlated and math.isnan(X.min()):
            with serial_lapack(self._factors):
                self._add_expected_moments(X, posteriors[:, : self.n_states], *statistics)
            posteriors = np.where(np.isnan(X).any(axis=1, keepdims=True), 0, posteriors[: len(X)])
        panels = self.allocate((3, X.shape[1], POSTERIOR_TILE_ROWS), FLOAT64)
        gamma = self.allocate((self.n_states, POSTERIOR_TILE_ROWS), FLOAT64)
        moments = kernels.GaussianMoments(*statistics)
        kernels.add_moments(X, posteriors, self._means, panels, gamma, moments)

    def _completions(self, X: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
        """Yield batches of rows that lack equally many features, but not all.

        Each is the rows, their missing features, and for each state the deviations
        with their expected values filled in, and the covariance of what was filled in.
        """
        missing = np.isnan(X)
        n_missing, n_features = missing.sum(axis=1), X.shape[1]
        precisions = self._whitening.mT @ self._whitening
        for count in np.unique(n_missing[(n_missing > 0) & (n_missing < n_features)]):
            alike = np.flatnonzero(n_missing == count)
            numbers = len(alike) * self.n_states * (n_features + count**2)
            for rows in np.array_split(alike, min(numbers // BLOCK_VALUES + 1, len(alike))):
                absent = np.nonzero(missing[rows])[1].reshape(len(rows), count)
                deviations = np.where(missing[rows], 0, X[rows] - self._means[:, None])
                among = precisions[:, absent[:, :, None], absent[:, None, :]]
                covariance = np.linalg.inv(among)
                gradient = np.take_along_axis(deviations @ precisions, absent[None], 2)
                expected = -(covariance @ gradient[..., None])[..., 0]
                np.put_along_axis(deviations, absent[None], expected, 2)
                yield rows, absent, deviations, covariance

    @np.errstate(all="ignore")
    def _marginalise(self, X: Array, logs: Array) -> None:
        """Use p(observed) = p(observed, filled in) / p(filled in | observed)."""
        logs[np.isnan(X).all(axis=1)] = 0
        for rows, absent, deviations, covariance in self._completions(X):
            squares = np.square(deviations @ self._whitening.mT).sum(axis=2)
            n_observed = X.shape[1] - absent.shape[1]
            norms = -self._log_diagonals.sum(axis=1)[:, None] - n_observed * kernels.LOG_ROOT_2PI
            volumes = np.linalg.slogdet(covariance)[1]
            logs[rows] = np.fmax(norms + (volumes - squares) / 2, -np.inf).T

    @np.errstate(all="ignore")
    def _add_expected_moments(
        self, X: Array, posteriors: Array, weights: Array, sums: Array, squares: Array
    ) -> None:
        for rows, absent, deviations, covariance in self._completions(X):
            gamma = posteriors[rows].T[:, :, None]
            weights += gamma.sum(axis=1)
            sums += (gamma * deviations).sum(axis=1)
            squares += np.einsum("srf,srg->sfg", gamma * deviations, deviations)
            cells: Any = (slice(None), absent[:, :, None], absent[:, None, :])
            np.add.at(squares, cells, gamma[..., None] * covariance)


def gaussian_log_density(X: ArrayLike, means: ArrayLike, covars: ArrayLike) -> Array:
    """Return the log-density of each row under each of several Gaussians.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        NaN marks a missing value, and a row gets the density of its other features.
    means : array_like of shape (n_states, n_features)
        The centres.
    covars : array_like of shape (n_states, n_features) or (n_states, n_features, n_features)
        Variances, or covariance matrices.

    Returns
    -------
    ndarray of shape (n_rows, n_states)
        In float64.

    Examples
    --------
    >>> from fastpr.backend import gaussian_log_density
    >>> gaussian_log_density([[0.0]], [[0.0], [2.0]], [[1.0], [1.0]]).round(3)
    array([[-0.919, -2.919]])
    """
    rows = check_array("X", X)
    centres = check_parameters("means", means, rows.shape[1])
    covariances = np.asarray(as_array("covars", covars, None), FLOAT64)
    shapes = centres.shape, (*centres.shape, rows.shape[1])
    if covariances.shape not in shapes:
        raise ValueError(
            f"covars must have shape {shapes[0]} or {shapes[1]}, not {covariances.shape}"
        )
    emissions = GaussianEmissions(rows, centres, covariances)
    out = np.empty((emissions.n_steps, emissions.n_states))

    def fill(first: int) -> None:
        steps = slice(first, first + emissions.block_steps)
        out[steps] = emissions.block(steps)[0][:, : emissions.n_states]

    map_threads(fill, range(0, len(out), emissions.block_steps or 1))
    return out
