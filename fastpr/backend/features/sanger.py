"""Sanger's rule as the textbook has it: row by row, at a fixed rate."""

from collections.abc import Iterator

import numpy as np

from ..core.checks import Array
from ..core.moments import Moments
from .hebbian import WEIGHTS_DIVERGED, hebbian_epoch, hebbian_sums
from .units import Units, random_weights, row_norms, total_scatter, unconverged, update_moments

SANGER_START_NORM = 0.1
# At a stable rate, weights stay near unit length.
MAX_SANGER_WEIGHT = 10.0


def sanger_start(n_components: int, varying: Array, rng: np.random.Generator) -> Units:
    """Return small random weights."""
    weights = random_weights(n_components, varying, rng)
    weights *= (SANGER_START_NORM / row_norms(weights))[:, None]
    return Units(weights, np.zeros(n_components))


def sanger_epochs(
    weights: Array, X: Array, moments: Moments, rate: float, tol: float, seed: int
) -> Iterator[tuple[Units, bool]]:
    """Yield the units after each shuffled pass, and whether they have converged."""
    rng, total = np.random.default_rng([seed, 1]), total_scatter(moments)
    while True:
        order = rng.permutation(len(X))
        weights, ratio, residuals = _epoch(weights, X, moments.mean, total, rate, order)
        # Units that have not yet grown to unit length may still share an eigenvector.
        orthonormal = np.abs(weights @ weights.T - np.eye(len(weights))).max() <= tol
        converged = orthonormal and not unconverged(ratio, residuals, 0, tol).any()
        yield Units(weights, ratio), bool(converged and (np.diff(ratio) <= tol * ratio[1:]).all())


def sanger_update(
    units: Units, moments: Moments | None, X: Array, rate: float
) -> tuple[Units, Moments]:
    """Make one pass over a batch, in order, about the running mean."""
    moments, centre = update_moments(moments, X)
    weights, ratio, _ = _epoch(units.weights, X, centre, total_scatter(moments), rate, None)
    # Later batches count for more, since the early weights say little about the variances.
    decay = (1 - len(X) / moments.weight) ** 2
    gain = (1 - decay) * moments.weight / len(X)
    return Units(weights, decay * units.variance_ratio + gain * ratio), moments


def _epoch(
    weights: Array, X: Array, centre: Array, total: float, rate: float, order: Array | None
) -> tuple[Array, Array, Array]:
    """Return the weights after a pass, and over `total` their scatter and residuals on X."""
    weights = hebbian_epoch(X, weights, learning_rate=rate, order=order, mean=centre)
    if np.abs(weights).max() > MAX_SANGER_WEIGHT:
        raise ValueError(WEIGHTS_DIVERGED)
    axes = weights / row_norms(weights)[:, None]
    sums = hebbian_sums(X, axes, mean=centre) / total
    ratio = (sums * axes).sum(axis=1)
    return weights, ratio, row_norms(sums - ratio[:, None] * axes)
