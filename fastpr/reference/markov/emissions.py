"""Gaussian and categorical emissions: their likelihoods, and what Baum-Welch sums of them."""

import math
from typing import Any

import numpy as np

from ..core.lists import Matrix, Vector, as_lists
from .chain import log_of
from .hmm import hmm_posteriors


def _log_density(x: Vector, mean: Vector, covariance: Matrix) -> float:
    """Multiply the densities of the features, each given the observed ones before it."""
    mean, covariance, total = list(mean), [list(row) for row in covariance], 0.0
    for f, value in enumerate(x):
        if math.isnan(value):
            continue
        variance, deviation = covariance[f][f], value - mean[f]
        total -= (math.log(2 * math.pi * variance) + deviation * deviation / variance) / 2
        for g in range(f + 1, len(x)):
            slope = covariance[g][f] / variance
            mean[g] += slope * deviation
            for h in range(f + 1, len(x)):
                covariance[g][h] -= slope * covariance[f][h]
    return total


def gaussian_log_density(X: Any, means: Any, covars: Any) -> Any:
    """Return log N(x; μ, Σ) of each row's observed features, for each μ and Σ.

    Examples
    --------
    >>> from fastpr.reference import gaussian_log_density
    >>> gaussian_log_density([[0.0]], [[0.0], [2.0]], [[1.0], [1.0]]).round(3)
    array([[-0.919, -2.919]])
    """
    matrices = [as_lists(np.diag(c) if np.ndim(c) == 1 else c) for c in covars]
    gaussians = list(zip(as_lists(means), matrices, strict=True))
    logs = [[_log_density(x, *gaussian) for gaussian in gaussians] for x in as_lists(X)]
    return np.array(logs).reshape(len(logs), len(gaussians))


def expected_moments(X: Any, startprob: Any, transmat: Any, means: Any, covars: Any) -> Any:
    """Return Σ_t γ_t(i) times 1, x_t - μ_i, and its squares or lower triangle of products.

    Only under diagonal covariances may values be missing.

    Examples
    --------
    >>> from fastpr.reference.markov import expected_moments
    >>> [m.item() for m in expected_moments([[1], [3]], [1], [[1]], [[0]], [[1]])]
    [2.0, 4.0, 10.0]
    """
    gamma = hmm_posteriors(gaussian_log_density(X, means, covars), startprob, transmat)[1]
    weights, sums = np.zeros(np.shape(means)), np.zeros(np.shape(means))
    squares = np.zeros(np.atleast_3d(covars).shape)
    for x, posteriors in zip(as_lists(X), gamma, strict=True):
        for i, mean in enumerate(as_lists(means)):
            diff = [value - mu for value, mu in zip(x, mean, strict=True)]
            for f in (f for f, value in enumerate(x) if not math.isnan(value)):
                weights[i, f] += posteriors[i]
                sums[i, f] += posteriors[i] * diff[f]
                for g, other in enumerate(diff[: f + 1] if np.ndim(covars) == 3 else [diff[f]]):
                    squares[i, f, g] += posteriors[i] * diff[f] * other
    return weights, sums, squares


def expected_symbol_counts(symbols: Any, startprob: Any, transmat: Any, emissionprob: Any) -> Any:
    """Return Σ γ_t(i) over the steps t that show each symbol. NaN is a missing one.

    Examples
    --------
    >>> from fastpr.reference.markov import expected_symbol_counts
    >>> expected_symbol_counts([1, 0, 1], [1], [[1]], [[0.5, 0.5]])
    array([[1., 2.]])
    """
    observed, B = as_lists(symbols), as_lists(emissionprob)
    log_b = [[0.0 if math.isnan(o) else log_of(row[int(o)]) for row in B] for o in observed]
    counts = np.zeros(np.shape(B))
    for o, gamma in zip(observed, hmm_posteriors(log_b, startprob, transmat)[1], strict=True):
        if not math.isnan(o):
            counts[:, int(o)] += gamma
    return counts
