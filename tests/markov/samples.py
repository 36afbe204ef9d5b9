"""Symbols with a known structure. The benchmark of quality uses them too."""

import re

import numpy as np

from fastpr import CategoricalHMM

from ..datasets import data_path


def _model(moves, n_symbols):
    n_states = len(moves)
    emissionprob = np.random.default_rng(0).dirichlet(np.ones(n_symbols), n_states)
    even = np.full(n_states, 1 / n_states)
    return CategoricalHMM.from_parameters(even, 0.93 * moves + 0.07 * even, emissionprob)


def sticky(n_states, n_symbols=10):
    return _model(np.eye(n_states), n_symbols)


def alternating(n_states, n_symbols=10):
    return _model(np.roll(np.eye(n_states), 1, axis=1), n_symbols)


def letters(paper=49):
    """The first 5,000 letters and spaces of a Federalist paper."""
    text = data_path(f"federalist/disputed/fp{paper}.txt").read_text("utf-8").lower()
    return np.unique(list(" ".join(re.findall("[a-z]+", text))[:5000]), return_inverse=True)[1]
