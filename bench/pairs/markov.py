"""Markov models, beside their peers."""

from hmmlearn import hmm

import fastpr

from .pair import Pair

PAIRS = {
    "GaussianHMM": Pair(
        lambda: fastpr.GaussianHMM(4, n_iter=10, random_state=0),
        lambda: hmm.GaussianHMM(4, random_state=0, implementation="scaling"),
        "fit predict predict_proba score",
        1000,
        kind="series",
    ),
    "CategoricalHMM": Pair(
        lambda: fastpr.CategoricalHMM(4, n_iter=10, random_state=0),
        lambda: hmm.CategoricalHMM(4, random_state=0, implementation="scaling"),
        "fit predict predict_proba score",
        kind="symbols",
    ),
}
