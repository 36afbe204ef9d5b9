"""Markov models, beside their peers."""

import functools

import numpy as np
from deeptime.markov import TransitionCountEstimator
from deeptime.markov.msm import MarkovStateModel
from hmmlearn import hmm
from sklearn.base import ClassifierMixin

import fastpr

from .pair import Pair

HIDDEN = "fit predict predict_proba decode score score_samples sample"
# hmmlearn factorises a matrix for each step that it draws, so wide samples are kept short.
SAMPLE_NUMBERS = 10**6


def sampling(kind):
    """Return a subclass whose `sample` takes X for its length, as the sweep passes it."""

    def sample(self, X):
        return kind.sample(self, min(len(X), SAMPLE_NUMBERS // X.shape[1] ** 2))

    return type(kind.__name__, (kind,), {"sample": sample})


class PeerGaussian(hmm.GaussianHMM):
    """hmmlearn in its faster arithmetic, until that underflows."""

    def fit(self, X, lengths=None):
        try:
            return super().fit(X, lengths)
        except ValueError:
            self.implementation = "log"
            return super().fit(X, lengths)


class PeerCategorical(hmm.CategoricalHMM):
    """hmmlearn from one start. Left alone it draws anew, and the best time is the luckiest."""

    seeded = np.random.RandomState(0).get_state()

    def fit(self, X):
        self.random_state.set_state(self.seeded)
        return super().fit(X)


class PeerChain:
    """deeptime's counts of moves, and its walk on the chain that they give."""

    def _count(self, X, n_states=None):
        return TransitionCountEstimator(1, "sliding", n_states).fit_fetch(X[:, 0]).count_matrix

    def fit(self, X):
        counts = self._count(X)
        counts[~counts.any(axis=1)] = 1
        self.transmat = counts / counts.sum(axis=1, keepdims=True)
        return self

    def score(self, X):
        counts = self._count(X, len(self.transmat))
        return counts[seen := counts.nonzero()] @ np.log(self.transmat[seen])

    @functools.cached_property
    def _chain(self):
        return MarkovStateModel(self.transmat)

    def sample(self, n_samples):
        return self._chain.simulate(n_samples, start=0)


class PeerClassifier(ClassifierMixin):
    """One hmmlearn model for each class. Each row of X is a sequence of one feature."""

    def __init__(self):
        self.models = [PeerGaussian(3, random_state=0, implementation="scaling") for _ in range(4)]

    def fit(self, X, y):
        for label, model in enumerate(self.models):
            own = np.asarray(X)[y == label]
            model.fit(own.reshape(-1, 1), np.full(len(own), own.shape[1]))
        self.log_priors = np.log(np.bincount(y) / len(y))
        return self

    def _joint(self, X):
        rows = np.asarray(X)[:, :, None]
        return [[model.score(row) for model in self.models] for row in rows] + self.log_priors

    def predict(self, X):
        return self._joint(X).argmax(axis=1)

    def predict_proba(self, X):
        joint = self._joint(X)
        return np.exp(joint - np.logaddexp.reduce(joint, axis=1, keepdims=True))


PAIRS = {
    "GaussianHMM": Pair(
        lambda: sampling(fastpr.GaussianHMM)(4, n_iter=10, random_state=0),
        lambda: sampling(PeerGaussian)(4, random_state=0, implementation="scaling"),
        HIDDEN,
        1000,
        kind="series",
    ),
    "CategoricalHMM": Pair(
        lambda: sampling(fastpr.CategoricalHMM)(4, n_iter=10, random_state=0),
        lambda: sampling(PeerCategorical)(
            4, random_state=np.random.RandomState(), implementation="scaling"
        ),
        HIDDEN,
        kind="symbols",
    ),
    "MarkovChain": Pair(
        sampling(fastpr.MarkovChain), sampling(PeerChain), "fit score sample", kind="symbols"
    ),
    "HMMClassifier": Pair(
        lambda: fastpr.HMMClassifier(fastpr.GaussianHMM(3, n_iter=10)),
        PeerClassifier,
        "fit predict predict_proba score",
        200,
    ),
}
