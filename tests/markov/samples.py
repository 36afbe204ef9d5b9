"""Sequences with a known structure. The benchmark of quality uses them too."""

import re

import numpy as np

from fastpr import GMMHMM, CategoricalHMM, MultinomialHMM, PoissonHMM

from ..datasets import data_path


def _chain(moves):
    even = np.full(len(moves), 1 / len(moves))
    return even, 0.93 * moves + 0.07 * even


def _model(moves, n_symbols):
    emissionprob = np.random.default_rng(0).dirichlet(np.ones(n_symbols), len(moves))
    return CategoricalHMM.from_parameters(*_chain(moves), emissionprob)


def sticky(n_states, n_symbols=10):
    return _model(np.eye(n_states), n_symbols)


def alternating(n_states, n_symbols=10):
    return _model(np.roll(np.eye(n_states), 1, axis=1), n_symbols)


def interleaved(n_states, n_mix, n_features=2):
    """Each state's Gaussians lie among those of the others."""
    means = np.random.default_rng(0).normal(0, 6, (n_states, n_mix, n_features))
    weights = np.full((n_states, n_mix), 1 / n_mix)
    return GMMHMM.from_parameters(*_chain(np.eye(n_states)), weights, means, np.ones(means.shape))


def spikes(n_states, n_neurons):
    """Most counts are zero."""
    lambdas = np.random.default_rng(0).exponential(0.3, (n_states, n_neurons))
    return PoissonHMM.from_parameters(*_chain(np.eye(n_states)), lambdas)


def topics(n_states, n_words, n_trials):
    shares = np.random.default_rng(0).exponential(size=(n_states, n_words)) / range(1, n_words + 1)
    shares /= shares.sum(axis=1, keepdims=True)
    return MultinomialHMM.from_parameters(*_chain(np.eye(n_states)), shares, n_trials=n_trials)


def letters(paper=49):
    """The first 5,000 letters and spaces of a Federalist paper."""
    text = data_path(f"federalist/disputed/fp{paper}.txt").read_text("utf-8").lower()
    return np.unique(list(" ".join(re.findall("[a-z]+", text))[:5000]), return_inverse=True)[1]
