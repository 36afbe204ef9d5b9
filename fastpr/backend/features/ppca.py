"""Probabilistic PCA (Tipping and Bishop): the components' Gaussian, with even noise around it."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ..core.blas import serial_blas
from ..core.checks import Array
from ..core.products import check_side
from .eigen import EIGENVALUE_ROUNDING


class Spectrum(NamedTuple):
    """The eigenvalues of the model's covariance."""

    variances: Array  # (n_components,): along the components
    noise: float  # in every other direction

    def regular(self) -> "Spectrum":
        """Return the spectrum with the size of rounding in place of 0, so that it has a density."""
        floor = EIGENVALUE_ROUNDING * (self.variances.max(initial=self.noise) or 1)
        return Spectrum(np.where(self.variances > 0, self.variances, floor), max(self.noise, floor))

    def inverse(self) -> "Spectrum":
        """Return the eigenvalues of the precision."""
        variances, noise = self.regular()
        return Spectrum(1 / variances, 1 / noise)

    def matrix(self, components: Array) -> Array:
        """Return the symmetric matrix that has these eigenvalues."""
        count, n_features = components.shape
        check_side(n_features)
        noise = self.noise if count < n_features else 0
        with serial_blas():
            matrix = (components.T * (self.variances - noise)) @ components
        matrix[np.diag_indices(n_features)] += noise
        return matrix

    def log_densities(self, projections: Array, errors: Array, n_features: int) -> Array:
        """Return each row's log-density, from its projections and its reconstruction error."""
        (variances, noise), n_left = self.regular(), n_features - len(self.variances)
        squares = np.einsum("ij,ij,j->i", projections, projections, 1 / variances)
        if n_left:
            squares += errors / noise
        log_determinant = np.log(variances).sum() + n_left * math.log(noise)
        return -(squares + log_determinant + n_features * math.log(2 * math.pi)) / 2


def likeliest_count(values: Array, n_rows: int) -> int:
    """Return the number of components of most evidence, given all eigenvalues in falling order.

    This is Laplace's approximation, from Minka's "Automatic choice of dimensionality for PCA".
    """
    d = len(values)
    if d < 2 or values[-1] == 0:  # with no noise at all, the evidence has no bound
        return max(int(np.count_nonzero(values)), 1)
    values, k = values / values[0], np.arange(1, d)
    logs, noise = np.log(values), np.cumsum(values[::-1])[-2::-1] / (d - k)

    def log_gaps(larger: Array | float, smaller: Array | float) -> float:
        """Add up log(1 - smaller / larger), with ties taken to differ by rounding."""
        return float(np.log(np.maximum(1 - smaller / larger, EIGENVALUE_ROUNDING)).sum())

    # The Hessian has a factor (λi - λj)(1 / μj - 1 / μi) for each i < j of which i is kept,
    # where μ is λ if that is kept, and otherwise the noise. Component i adds these logs.
    added = [
        log_gaps(values[i], values[i + 1 :]) + (d - i - 1) * logs[i]
        + log_gaps(values[:i], values[i]) - i * logs[i]
        for i in range(d - 1)
    ]  # fmt: skip
    with_noise = np.array([log_gaps(values[:count], noise[count - 1]) for count in k])
    log_hessian = np.cumsum(added) + (d - k) * (with_noise - k * np.log(noise))

    n_angles, halves = d * k - k * (k + 1) / 2, (d - k + 1) / 2
    log_prior = np.cumsum(gammaln(halves) - halves * math.log(math.pi) - math.log(2))
    log_likelihood = -n_rows / 2 * (np.cumsum(logs[:-1]) + (d - k) * np.log(noise))
    log_volume = ((n_angles + k) * math.log(2 * math.pi / n_rows) - log_hessian) / 2
    return int(k[np.argmax(log_prior + log_likelihood + log_volume)])
