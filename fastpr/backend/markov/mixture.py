"""A mixture of Gaussians in each state."""

import math
from typing import Any

import numpy as np

from ..._kernels.markov.mixture import mix_components
from ..core.checks import Array
from .chain import check_prior, log_of, sample_outcomes
from .covariance import CovarianceType, MeanUpdate
from .emissions import Emissions
from .gaussian import ALL_COLUMNS, GaussianEmissions

NO_POSTERIORS = np.empty((0, 0))


def _regrouped(values: Array, n_groups: int) -> Array:
    """Reorder rows that come in groups, so that the first of every group come first."""
    return values.reshape(n_groups, -1, *values.shape[1:]).swapaxes(0, 1).reshape(values.shape)


class MixtureEmissions(Emissions):
    """Rows under checked `weights` (n_states, n_mix).

    The other arguments are those of `GaussianEmissions`, for one state's components after another.
    """

    def __init__(
        self,
        X: Array,
        weights: Array,
        means: Array,
        covars: Array,
        columns: Array | slice = ALL_COLUMNS,
    ) -> None:
        n_states = len(weights)
        super().__init__(len(X), n_states)
        self._weights, self._log_weights = weights, np.ascontiguousarray(log_of(weights).T)
        gaussians = _regrouped(means, n_states), _regrouped(covars, n_states)
        self._components = GaussianEmissions(X, *gaussians, columns)
        self.block_steps = min(self.block_steps, self._components.block_steps)

    def _mix(self, logs: Array, posteriors: Array) -> tuple[Array, Array]:
        maxima, totals = np.empty((2, len(logs), self.n_lanes))
        if self.n_lanes > self.n_states:
            maxima.fill(-np.inf)
            totals.fill(1)
        mix_components(logs, self._log_weights, posteriors, np.empty(logs.shape), maxima, totals)
        return maxima, totals

    def block(self, steps: slice) -> tuple[Array, Array]:
        """Return the log-density of each row's observed features."""
        logs, index = self._components.block(steps)
        maxima, totals = self._mix(logs, NO_POSTERIORS)
        maxima += np.log(totals, totals)
        return maxima, index

    def empty_statistics(self) -> tuple[Array, ...]:
        """Return room for each component's expected steps, and for its `GaussianMoments`."""
        return np.zeros(self._weights.size), *self._components.empty_statistics()

    def add_statistics(
        self, statistics: tuple[Array, ...], steps: slice, index: Array, posteriors: Array
    ) -> None:
        """Share out each state's posteriors. Densities kept for this would fill the cache."""
        counts, shares = statistics[0], self._components.block(steps)[0]
        self._mix(shares, posteriors)
        counts += np.einsum("tk->k", shares)[: len(counts)]
        self._components.add_statistics(statistics[1:], steps, index, shares)

    def draw(self, states: Array, rng: np.random.Generator) -> Array:
        """Return a random row from each of the given states."""
        components = sample_outcomes(self._weights, states, rng.random(len(states)))
        return self._components.draw(components * self.n_states + states, rng)


def mixture_moments(statistics: tuple[Array, ...], n_mix: int) -> tuple[Array, ...]:
    """Return the statistics of `MixtureEmissions`, for one state's components after another."""
    return tuple(_regrouped(values, n_mix) for values in statistics)


def flat_prior(
    name: str, value: Any, shape: tuple[int, ...], flat: tuple[int, ...], lowest: float = -math.inf
) -> Array:
    """Check a prior for a parameter of some `shape`, and return it in the shape `flat`."""
    prior = check_prior(name, value, shape, lowest)
    return np.broadcast_to(prior, shape).reshape(flat) if prior.ndim else prior


def mixture_covariances(
    kind: CovarianceType, update: MeanUpdate, old: Array, n_mix: int, prior: Any, weight: Any
) -> Array:
    """Return covariances in the shape of the `old` ones. A prior or weight of None adds nothing.

    As in hmmlearn, they are those about the old means, which raises the likelihood too.
    Matrices have an inverse-Wishart prior of scale `prior` and `weight` degrees of freedom,
    and variances an inverse-gamma prior of shape `prior` and scale `weight`.
    """
    scatter, weights, n = update.scatter(kind.is_matrix, False), update.weights, kind.n_columns
    if is_tied := kind.is_matrix and old.ndim == 3:
        scatter = scatter.reshape(len(old), n_mix, n, n).sum(axis=1)
        weights = weights.reshape(len(old), n_mix, n).sum(axis=1)
    added, extra = np.zeros(()), np.zeros(())
    if kind.is_matrix:
        if prior is not None:
            added = flat_prior("covars_prior", prior, old.shape, kind.shape)
        if weight is not None:
            degrees = flat_prior("covars_weight", weight, old.shape[:-2], (-1, 1, 1))
            extra = degrees + n + 1 + (n_mix if is_tied else 1)
    else:
        sharing = n if kind.name == "spherical" else 1
        if prior is not None:
            extra = 1 + 2 * (flat_prior("covars_prior", prior, old.shape, kind.shape) + 1) / sharing
        if weight is not None:
            added = 2 * flat_prior("covars_weight", weight, old.shape, kind.shape, 0) / sharing
    return kind.quotient(scatter, weights, added, extra, old.reshape(kind.shape))
