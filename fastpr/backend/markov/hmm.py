"""Inference in hidden Markov models, from the log-likelihoods of any kind of observation."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.checks import Array, readonly
from .chain import check_chain, sequence_offsets
from .counts import MultinomialEmissions, PoissonEmissions, by_state
from .emissions import CategoricalEmissions, Emissions, GivenEmissions, symbol_counts
from .gaussian import GaussianEmissions
from .mixture import MixtureEmissions, mixture_moments
from .trellis import Trellis


class HMMPosteriors(NamedTuple):
    """The result of `hmm_posteriors`.

    Examples
    --------
    >>> from fastpr.backend import hmm_posteriors
    >>> hmm_posteriors([[0.0], [0.0]], [1], [[1]]).transitions
    array([[1.]])
    """

    scores: Array
    posteriors: Array
    transitions: Array


def _trellis(
    emissions: Emissions, startprob: ArrayLike, transmat: ArrayLike, lengths: ArrayLike | None
) -> Trellis:
    startprob, transmat = check_chain(startprob, transmat, emissions.n_states)
    offsets = sequence_offsets(lengths, emissions.n_steps)
    return Trellis(emissions, startprob, transmat, offsets)


def hmm_score(
    log_emissions: ArrayLike,
    startprob: ArrayLike,
    transmat: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
) -> Array:
    """Return the log-likelihood of each sequence, by the forward algorithm.

    Parameters
    ----------
    log_emissions : array_like of shape (n_steps, n_states)
        The log-likelihood of each step's observation in each state. It may be
        -inf, and a row of zeros stands for a missing observation.
    startprob : array_like of shape (n_states,)
        The probabilities of the first state.
    transmat : array_like of shape (n_states, n_states)
        Row i has the probabilities of the state after i.
    lengths : array_like of shape (n_sequences,), optional
        The lengths of sequences laid end to end. By default there is one.

    Returns
    -------
    ndarray of shape (n_sequences,)
        In float64, with -inf for an impossible sequence.

    Examples
    --------
    >>> from fastpr.backend import hmm_score
    >>> hmm_score([[-1, -5], [-2, -2]], [1, 0], [[0.5, 0.5], [0, 1]]).round(6)
    array([-3.])
    """
    return _trellis(GivenEmissions(log_emissions), startprob, transmat, lengths).score()


def hmm_filter(
    log_emissions: ArrayLike,
    startprob: ArrayLike,
    transmat: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
) -> Array:
    """Return each step's state probabilities, given the observations up to it.

    Parameters
    ----------
    log_emissions, startprob, transmat, lengths : array_like
        As for `hmm_score`. An impossible sequence raises ValueError.

    Returns
    -------
    ndarray of shape (n_steps, n_states)
        Rows that sum to one.

    Examples
    --------
    >>> from fastpr.backend import hmm_filter
    >>> hmm_filter([[-1, -5], [-2, -2]], [1, 0], [[0.5, 0.5], [0, 1]])
    array([[1. , 0. ],
           [0.5, 0.5]])
    """
    trellis = _trellis(GivenEmissions(log_emissions), startprob, transmat, lengths)
    filtered = np.empty((trellis.emissions.n_steps, trellis.emissions.n_states))
    trellis.filter(filtered)
    return filtered


def hmm_posteriors(
    log_emissions: ArrayLike,
    startprob: ArrayLike,
    transmat: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
) -> HMMPosteriors:
    """Run the forward-backward algorithm: the expectation step of Baum-Welch.

    Parameters
    ----------
    log_emissions, startprob, transmat, lengths : array_like
        As for `hmm_score`. An impossible sequence raises ValueError.

    Returns
    -------
    scores : ndarray of shape (n_sequences,)
        The log-likelihoods.
    posteriors : ndarray of shape (n_steps, n_states)
        Each step's state probabilities, given its whole sequence.
    transitions : ndarray of shape (n_states, n_states)
        The expected number of transitions from each state to each, over all sequences.

    Examples
    --------
    >>> from fastpr.backend import hmm_posteriors
    >>> hmm_posteriors([[-1, -5], [-2, -2]], [1, 0], [[0.5, 0.5], [0, 1]]).transitions
    array([[0.5, 0.5],
           [0. , 0. ]])
    """
    trellis = _trellis(GivenEmissions(log_emissions), startprob, transmat, lengths)
    posteriors = np.empty((trellis.emissions.n_steps, trellis.emissions.n_states))
    scores, expectations = trellis.expect(posteriors)
    return HMMPosteriors(scores, posteriors, expectations.transition_counts)


def hmm_viterbi(
    log_emissions: ArrayLike,
    startprob: ArrayLike,
    transmat: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """Return the likeliest path of states through each sequence.

    Parameters
    ----------
    log_emissions, startprob, transmat, lengths : array_like
        As for `hmm_score`.

    Returns
    -------
    scores : ndarray of shape (n_sequences,)
        The joint log-probability of each path and its observations.
    states : ndarray of shape (n_steps,)
        The paths, with -1 throughout an impossible sequence. A tie goes to the lowest
        state at the last step, and to the highest before it, as in hmmlearn.

    Examples
    --------
    >>> from fastpr.backend import hmm_viterbi
    >>> hmm_viterbi([[-1, -5], [-3, -2]], [1, 0], [[0.5, 0.5], [0, 1]])[1]
    array([0, 1])
    """
    return _trellis(GivenEmissions(log_emissions), startprob, transmat, lengths).decode()


def expected_symbol_counts(
    symbols: Array, startprob: Array, transmat: Array, emissionprob: Array
) -> Array:
    """Return what an iteration of `CategoricalHMM` counts of one sequence's emissions."""
    trellis = _trellis(CategoricalEmissions(symbols, emissionprob), startprob, transmat, None)
    return symbol_counts(trellis.expect()[1].statistics, len(emissionprob))


def expected_moments(
    X: Array, startprob: Array, transmat: Array, means: Array, covars: Array
) -> tuple[Array, ...]:
    """Return the `GaussianMoments` that an iteration of `GaussianHMM` finds in one sequence."""
    trellis = _trellis(GaussianEmissions(readonly(X), means, covars), startprob, transmat, None)
    return trellis.expect()[1].statistics


def expected_mixture_moments(
    X: Array, startprob: Array, transmat: Array, weights: Array, means: Array, covars: Array
) -> tuple[Array, ...]:
    """Return one sequence's score under a `GMMHMM`, and its components' steps and moments."""
    emissions = MixtureEmissions(readonly(X), weights, means, covars)
    score, found = _trellis(emissions, startprob, transmat, None).expect()
    return score, *mixture_moments(found.statistics, weights.shape[1])


def expected_counts(
    X: Array, startprob: Array, transmat: Array, rates: Array, multinomial: bool
) -> tuple[Array, ...]:
    """Return one sequence's score under a `PoissonHMM` or `MultinomialHMM`, and its statistics."""
    emissions = (MultinomialEmissions if multinomial else PoissonEmissions)(X, rates)
    score, found = _trellis(emissions, startprob, transmat, None).expect()
    return score, *by_state(found.statistics, len(rates))
