"""Emissions of every kind: their likelihoods, and what Baum-Welch sums of them."""

import math
from typing import Any

import numpy as np

from ..core.lists import Matrix, Vector, add_up, as_lists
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
    return _moments(X, gamma, means, covars)


def _moments(X: Any, gamma: Any, means: Any, covars: Any) -> Any:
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


def expected_mixture_moments(
    X: Any, startprob: Any, transmat: Any, weights: Any, means: Any, covars: Any
) -> Any:
    """Return the score under b_i(x) = Σ_m w_im N_im(x), and each component's Σ γ and moments.

    A component's γ is its state's, times its share of b_i(x).

    Examples
    --------
    >>> from fastpr.reference.markov import expected_mixture_moments
    >>> expected_mixture_moments([[0]], [1], [[1]], [[0.2, 0.8]], [[1], [-1]], [[1], [1]])[1]
    array([0.2, 0.8])
    """
    n_states, n_mix = np.shape(weights)
    log_n = gaussian_log_density(X, means, covars)
    log_b, shares = np.zeros((len(X), n_states)), np.zeros((len(X), n_states, n_mix))
    for t in range(len(X)):
        for i in range(n_states):
            logs = [log_of(weights[i][m]) + log_n[t, i * n_mix + m] for m in range(n_mix)]
            log_b[t, i] = max(logs) + math.log(add_up(math.exp(v - max(logs)) for v in logs))
            shares[t, i] = [math.exp(v - log_b[t, i]) for v in logs]
    score, posteriors, _ = hmm_posteriors(log_b, startprob, transmat)
    gamma = (posteriors[:, :, None] * shares).reshape(len(X), -1)
    return score, gamma.sum(axis=0), *_moments(X, gamma, means, covars)


def _log_probability(x: Vector, rates: Vector, multinomial: bool) -> float:
    seen = [(k, rate) for k, rate in zip(x, rates, strict=True) if not math.isnan(k)]
    total, chance = add_up(k for k, _ in seen), add_up(rate for _, rate in seen)
    terms = add_up(k * log_of(rate) - math.lgamma(k + 1) for k, rate in seen if k)
    if not multinomial:
        return terms - chance
    return terms + math.lgamma(total + 1) - total * math.log(chance) if total else 0.0


def expected_counts(X: Any, startprob: Any, transmat: Any, rates: Any, multinomial: bool) -> Any:
    """Return the score, Σ_t γ_t(i) x_t, and for Poisson counts Σ γ_t(i) where each is seen.

    Multinomial counts that are seen share out their own total, and a missing one is expected
    to be in proportion.

    Examples
    --------
    >>> from fastpr.reference.markov import expected_counts
    >>> [found.item() for found in expected_counts([[0], [1]], [1], [[1]], [[1]], False)]
    [-2.0, 1.0, 2.0]
    """
    rows, B = as_lists(X), as_lists(rates)
    log_b = [[_log_probability(x, own, multinomial) for own in B] for x in rows]
    score, posteriors, _ = hmm_posteriors(log_b, startprob, transmat)
    sums, exposures = np.zeros(np.shape(B)), np.zeros(np.shape(B))
    for x, gamma in zip(rows, posteriors, strict=True):
        seen = [f for f, k in enumerate(x) if not math.isnan(k)]
        for i, own in enumerate(B):
            trials = add_up(x[f] for f in seen) / (add_up(own[f] for f in seen) or 1)
            for f in range(len(x)):
                if f in seen:
                    sums[i, f] += gamma[i] * x[f]
                    exposures[i, f] += gamma[i]
                elif multinomial:
                    sums[i, f] += gamma[i] * trials * own[f]
    return (score, sums) if multinomial else (score, sums, exposures)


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
