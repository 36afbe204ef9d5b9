"""Fits to interrupt. `size` is about 1 for the tests, and 50 for the benchmark."""

import gc
import os
import signal
import threading
import time

import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from sklearn.base import clone

import fastpr

from .zoo import quietly


def table(size, n_features=60):
    rng = np.random.default_rng(0)
    return rng.random((int(20_000 * size), n_features), np.float32), rng.integers(
        2, size=int(20_000 * size)
    )


def texts(size):
    letters = np.random.default_rng(0).integers(97, 110, (4, int(300_000 * size)), np.uint8)
    letters[:, ::6] = 32
    return [row.tobytes().decode() for row in letters], list("abab")


def counts(size):
    return (np.floor(4 * table(size, 20)[0]),)


def symbols(size):
    return (np.random.default_rng(0).integers(30, size=(int(100_000 * size), 1)),)


LONG_FITS = {
    "Perceptron": (fastpr.Perceptron(max_iter=10**6, tol=None), table),
    "TwoLayerPerceptron": (fastpr.TwoLayerPerceptron(max_hidden=10**4), table),
    "MinimumDistanceClassifier": (fastpr.MinimumDistanceClassifier(), table),
    "KMeans": (fastpr.KMeans(150, tol=0, n_init=1000), table),
    "OnlineKMeans": (fastpr.OnlineKMeans(150, tol=0, max_iter=10**6), table),
    "LVQ": (fastpr.LVQ(50, rule="gmlvq", n_epochs=10**6), table),
    "LVQ lgmlvq": (fastpr.LVQ(10, rule="lgmlvq", n_epochs=10**6), table),
    "SOM batch": (fastpr.SOM((50, 50), n_epochs=10**6), table),
    "SOMClusterer": (fastpr.SOMClusterer((50, 50), n_epochs=10**6, standardize=True), table),
    "SOM online": (fastpr.SOM((50, 50), algorithm="online", n_epochs=10**6), table),
    "FeatureSelector": (fastpr.FeatureSelector(), table),
    "PCA": (fastpr.PCA(), table),
    "LDA": (fastpr.LDA(), table),
    "HebbianPCA": (fastpr.HebbianPCA(9, learning_rate=0.01, n_epochs=10**6, tol=0), table),
    "NaiveBayes": (fastpr.NaiveBayes(), table),
    "AdaBoost": (fastpr.AdaBoost(n_estimators=10**6), table),
    "SVC": (fastpr.SVC(C=1e4), table),
    "LinearSVC": (fastpr.LinearSVC(loss="hinge", tol=1e-9), table),
    "STM": (fastpr.STM(C=100), table),
    "NgramVectorizer": (fastpr.NgramVectorizer(ngram_range=(1, 5)), texts),
    "CountVectorizer": (fastpr.CountVectorizer(ngram_range=(1, 3)), texts),
    "TfidfVectorizer": (fastpr.TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5)), texts),
    "AuthorshipAttributor": (fastpr.AuthorshipAttributor(), texts),
    "CategoricalHMM": (fastpr.CategoricalHMM(60, n_iter=10**6, tol=0), symbols),
    "GaussianHMM": (
        fastpr.GaussianHMM(20, covariance_type="full", n_iter=10**6, tol=0),
        lambda size: table(size, 20)[:1],
    ),
    "GMMHMM": (fastpr.GMMHMM(8, 8, n_iter=10**6, tol=None), lambda size: table(size, 20)[:1]),
    "PoissonHMM": (fastpr.PoissonHMM(20, n_iter=10**6, tol=None), counts),
    "MultinomialHMM": (fastpr.MultinomialHMM(20, n_iter=10**6, tol=None), counts),
}
GIVE_UP_SECONDS = 60


def interrupt(model, data, after):
    """Fit copies until Ctrl-C. Return the one it hit, and the seconds that it took to stop."""
    pressed = []

    def press():
        with global_compiler_lock:  # the subject is the fit, not Numba's compiler
            # Python ignores a Ctrl-C that lands in a callback of the compiler's garbage.
            time.sleep(0.1)
            gc.collect()
            pressed.append(time.perf_counter())
            os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer, copy = threading.Timer(after, press), clone(model)
    try:
        timer.start()
        while not pressed or time.perf_counter() - pressed[0] < GIVE_UP_SECONDS:
            quietly(copy.fit, *data)
            copy = clone(model)
        raise AssertionError("Ctrl-C was lost")
    except KeyboardInterrupt:
        return copy, time.perf_counter() - pressed[0]
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
