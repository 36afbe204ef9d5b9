"""Sanger's rule as the textbook has it: row by row, at a fixed rate."""

from collections.abc import Iterator

import numpy as np

from ..backend.core import Array, Moments
from ..backend.features import hebbian_epoch, hebbian_sums
from ._hebbian_steps import Units, lengths, take_in, total_scatter, unsettled

START_LENGTH = 0.1
# At a stable rate, weights stay near unit length.
RUNAWAY_LENGTH = 10.0


def small_units(n_components: int, n_features: int, rng: np.random.Generator) -> Units:
    """Return small random weights."""
    weights = rng.standard_normal((n_components, n_features))
    return Units(weights * (START_LENGTH / lengths(weights))[:, None], np.zeros(n_components))


def _train(
    weights: Array, X: Array, centre: Array, total: float, rate: float, order: Array | None
) -> tuple[Array, Array, Array]:
    """Return the weights after a pass, with their shares of `total` and their residuals on X."""
    weights = hebbian_epoch(X, weights, learning_rate=rate, order=order, mean=centre)
    if np.abs(weights).max() > RUNAWAY_LENGTH:
        raise ValueError("the weights diverged: learning_rate is too large for the scale of X")
    axes = weights / lengths(weights)[:, None]
    sums = hebbian_sums(X, axes, mean=centre) / total
    shares = (sums * axes).sum(axis=1)
    return weights, shares, lengths(sums - shares[:, None] * axes)


def learn_fixed(
    weights: Array, X: Array, moments: Moments, rate: float, tol: float, seed: int
) -> Iterator[tuple[Units, bool]]:
    """Yield the units after each shuffled pass, and whether they have converged."""
    rng, total = np.random.default_rng([seed, 1]), total_scatter(moments)
    while True:
        order = rng.permutation(len(X))
        weights, shares, residuals = _train(weights, X, moments.mean, total, rate, order)
        # Units that have not yet grown to unit length may still share an eigenvector.
        orthonormal = np.abs(weights @ weights.T - np.eye(len(weights))).max() <= tol
        settled = orthonormal and not unsettled(shares, residuals, 0, tol).any()
        yield Units(weights, shares), bool(settled and (np.diff(shares) <= tol * shares[1:]).all())


def stream_fixed(
    units: Units, moments: Moments | None, X: Array, rate: float
) -> tuple[Units, Moments]:
    """Make one pass over a batch, in order, about the running mean."""
    moments, centre, _ = take_in(moments, X)
    weights, shares, _ = _train(units.weights, X, centre, total_scatter(moments), rate, None)
    # Later batches count for more, since the early weights say little about the variances.
    fading = (1 - len(X) / moments.weight) ** 2
    weight = (1 - fading) * moments.weight / len(X)
    return Units(weights, fading * units.shares + weight * shares), moments
