"""LVQ beside sklvq, and online k-means beside scikit-learn's mini-batch k-means."""

from functools import cache, partial
from importlib import import_module

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale
from sklearn.utils.validation import check_array, validate_data

from fastpr import LVQ, OnlineKMeans
from tests.datasets import has_data, load_table

from . import Job

SMALL = {"wine": load_wine, "breast cancer": load_breast_cancer, "digits": load_digits}
LARGE = ["satellite", "svmguide1", "letter"] if has_data() else []


def sklvq(rule, random_state):
    """Return sklvq's model, with stand-ins for what scikit-learn has since removed."""
    base = import_module("sklvq.models._base")
    base.check_array = lambda X, **_: check_array(X)
    base.LVQBaseClass._validate_data = lambda self, X, y, **_: validate_data(self, X, y)
    return getattr(import_module("sklvq"), rule.upper())(random_state=random_state)


@cache
def small(name):
    X, y = SMALL[name](return_X_y=True)
    return scale(X), y


@cache
def held_out(make, name, rule, seed):
    """Return the probabilities of the test rows, and the columns of their classes."""
    if name in SMALL:
        X, X_test, y, y_test = train_test_split(*small(name), test_size=0.4, random_state=seed)
    else:
        X, y, X_test, y_test = load_table(name)
    model = make(rule=rule, random_state=seed).fit(X, y)
    return model.predict_proba(X_test), np.searchsorted(model.classes_, y_test)


def accuracy(*job, coverage=1):
    """Return the accuracy on the share of the rows that the model is surest of."""
    # sklvq's own `predict` fails with two classes.
    probabilities, y = held_out(*job)
    surest = np.argsort(-probabilities.max(axis=1))[: round(coverage * len(y))]
    return np.mean(probabilities[surest].argmax(axis=1) == y[surest])


def loss(*job):
    probabilities, y = held_out(*job)
    return log_loss(y, probabilities)


def calibration_error(*job):
    """Return the mean gap between confidence and accuracy, in ten equally full bins."""
    probabilities, y = held_out(*job)
    confidence = probabilities.max(axis=1)
    gaps = (confidence - (probabilities.argmax(axis=1) == y))[np.argsort(confidence)]
    return np.mean([abs(part.mean()) for part in np.array_split(gaps, 10)])


def beside_sklvq(name, rule, what, measure):
    return Job(
        f"`LVQ` {rule.upper()}, {name}",
        what,
        partial(measure, LVQ, name, rule),
        "sklvq's GLVQ" if rule == "lvq3" else "sklvq",
        partial(measure, sklvq, name, "glvq" if rule == "lvq3" else rule),
        {"wine": 10, "letter": 1}.get(name, 3),
    )


def noise_relevance(make, name, seed):
    X, y = small(name)
    noisy = np.c_[X, np.random.default_rng(seed).normal(size=X.shape)]
    omega = make(rule="gmlvq", random_state=seed).fit(noisy, y).omega_
    return np.square(omega[:, X.shape[1] :]).sum()


def sorted_inertia(kind, seed):
    X, y = small("digits")
    model = kind(random_state=seed)
    for batch in np.array_split(X[np.argsort(y, kind="stable")], 18):
        model.partial_fit(batch)
    return -model.score(X)


def inertia(kind, seed):
    X, _ = small("digits")
    return -kind(random_state=seed).fit(X).score(X)


JOBS = [
    *(
        beside_sklvq(name, rule, "accuracy", accuracy)
        for rule in ("glvq", "gmlvq", "lgmlvq", "lvq3")
        for name in (*SMALL, *LARGE)
    ),
    *(
        beside_sklvq(name, "gmlvq", what, measure)
        for name in ("breast cancer", "digits", *LARGE[:1])
        for what, measure in (
            ("log loss", loss),
            ("calibration error", calibration_error),
            ("accuracy on the surest 80%", partial(accuracy, coverage=0.8)),
        )
    ),
    *(
        Job(
            f"`LVQ` GMLVQ, {name} and as many columns of noise",
            "the noise's relevance",
            partial(noise_relevance, LVQ, name),
            "sklvq",
            partial(noise_relevance, sklvq, name),
            n_seeds,
        )
        for name, n_seeds in (("wine", 10), ("breast cancer", 3))
    ),
    *(
        Job(
            f"`OnlineKMeans`, {name}",
            "inertia",
            partial(measure, OnlineKMeans),
            "MiniBatchKMeans",
            partial(measure, MiniBatchKMeans),
        )
        for name, measure in (("digits", inertia), ("digits streamed by class", sorted_inertia))
    ),
]
