"""Hidden Markov models, given only their number of states."""

import functools
import logging
from functools import partial

import numpy as np
from hmmlearn import hmm
from sklearn.datasets import load_digits

import fastpr
from tests.datasets import data_path, has_data
from tests.markov.samples import alternating, interleaved, letters, spikes, sticky, topics

from . import Job

logging.getLogger("hmmlearn").setLevel(logging.ERROR)


def drawn(model):
    return model.sample(5000, 0)[0]


def volatility():
    """Regimes that differ only in spread, as those of daily returns do."""
    moves = [[0.98, 0.02], [0.05, 0.95]]
    return drawn(fastpr.GaussianHMM.from_parameters([1, 0], moves, [0, 0], [1e-4, 9e-4]))


def among_noise():
    """One column has the regimes, and five have none."""
    rng = np.random.default_rng(0)
    return np.c_[rng.normal(1.5 * (np.arange(5000) // 50 % 2)), 10 * rng.random((5000, 5))]


def satellite(part="X_train"):
    """The middle pixel's four bands. The rows are in the order of the scan."""
    return np.load(data_path("satellite.npz"))[part][:, 16:20].astype(float)


def likelihood(name, n_states, data, kind="CategoricalHMM"):
    data = functools.cache(data)

    def fit(library, seed):
        X = data().reshape(len(data()), -1)
        return getattr(library, kind)(n_states, random_state=seed).fit(X).score(X) / len(X)

    name, measure = f"`{kind}({n_states})` {name}", "log-likelihood of a step"
    return Job(name, measure, partial(fit, fastpr), "hmmlearn", partial(fit, hmm))


def held_out(name, data, kind, *sizes):
    """`data` gives steps to train on, and steps to score."""
    data = functools.cache(data)

    def fit(library, seed):
        X, X_test = data()
        return getattr(library, kind)(*sizes, random_state=seed).fit(X).score(X_test) / len(X_test)

    name, measure = (
        f"`{kind}({', '.join(map(str, sizes))})` {name}",
        "held-out log-likelihood of a step",
    )
    return Job(name, measure, partial(fit, fastpr), "hmmlearn", partial(fit, hmm))


def two_draws(model):
    return [model.sample(3000, seed)[0] for seed in range(2)]


def ink():
    """Each pixel of a digit counts the dots in a square."""
    return np.split(load_digits().data.reshape(-1, 8)[:4800].astype(int), 2)


@functools.cache
def scans():
    """Digits as sequences of pixel rows: half to train on, and half to test."""
    X, y = load_digits(return_X_y=True)
    X = X.reshape(-1, 8, 8)
    return X[::2], y[::2], X[1::2], y[1::2]


def our_accuracy(seed):
    X, y, *test = scans()
    return fastpr.HMMClassifier(random_state=seed).fit(X, y).score(*test)


def their_accuracy(seed):
    X, y, X_test, y_test = scans()
    models = [
        hmm.GaussianHMM(3, random_state=seed).fit(np.vstack(X[y == k]), [8] * sum(y == k))
        for k in range(10)
    ]
    return np.mean(np.argmax([[m.score(x) for m in models] for x in X_test], axis=1) == y_test)


JOBS = [
    likelihood("sticky states", 8, lambda: drawn(sticky(8))),
    likelihood("alternating states", 2, lambda: drawn(alternating(2))),
    likelihood("volatility", 2, volatility, "GaussianHMM"),
    likelihood("regimes among noise", 2, among_noise, "GaussianHMM"),
    Job("`HMMClassifier` digits by rows", "accuracy", our_accuracy, "hmmlearn", their_accuracy, 5),
    held_out("interleaved states", lambda: two_draws(interleaved(3, 3)), "GMMHMM", 3, 3),
    held_out("spikes", lambda: two_draws(spikes(5, 20)), "PoissonHMM", 5),
    held_out("rows of digits", ink, "PoissonHMM", 6),
    held_out("topics", lambda: two_draws(topics(5, 100, 10)), "MultinomialHMM", 5),
]
if has_data():
    JOBS += [
        likelihood("letters", 2, letters),
        likelihood("letters", 4, letters),
        likelihood("satellite", 6, satellite, "GaussianHMM"),
        held_out("satellite", lambda: (satellite(), satellite("X_test")), "GMMHMM", 4, 3),
        held_out(
            "letters", lambda: np.split(np.eye(27, dtype=int)[letters()], 2), "MultinomialHMM", 2
        ),
    ]
