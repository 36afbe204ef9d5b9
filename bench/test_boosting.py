from functools import partial

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import AdaBoostClassifier

from fastpr import AdaBoost

from .race import OURS, Race, as_test
from .test_perceptron import fitting
from .workloads import DTYPES, table, title

N_STUMPS = 100
MODELS = {OURS: AdaBoost, "sklearn": AdaBoostClassifier}
FITS = {name: partial(fitting, kind(n_estimators=N_STUMPS)) for name, kind in MODELS.items()}


def two_classes(dtype):
    X, y, X_test, y_test = table("letter", dtype)
    return X, y // 13, X_test, y_test // 13


def continuous():
    X, y = make_classification(24_000, 20, n_informative=10, random_state=0)
    return X[:20_000], y[:20_000], X[20_000:], y[20_000:]


def mlpack(data):
    package = pytest.importorskip("mlpack")
    X, y, X_test, y_test = data

    def quality(result):
        predicted = package.adaboost_classify(input_model=result["output_model"], test=X_test)
        return f"{np.mean(predicted['predictions'] == y_test):.1%}"

    return lambda: package.adaboost_train(training=X, labels=y, iterations=N_STUMPS), quality


def predicting(kind, data):
    X, y, X_test, y_test = data
    model = kind(n_estimators=N_STUMPS).fit(X, y)
    return lambda: model.predict(X_test), lambda predicted: f"{np.mean(predicted == y_test):.1%}"


def races(dtype):
    name, two = f"`AdaBoost` {title('letter')}, 100 stumps, {dtype}", partial(two_classes, dtype)
    yield Race(f"{name}, two classes", 20, two, FITS | {"mlpack": mlpack})
    yield Race(f"{name}, 26 classes", 20, partial(table, "letter", dtype), FITS)
    yield Race(f"{name}, predict", 1, two, {n: partial(predicting, k) for n, k in MODELS.items()})


test_boosting = as_test(
    *(race for dtype in DTYPES for race in races(dtype)),
    Race("`AdaBoost` 20,000×20 continuous, 100 stumps, two classes", 20, continuous, FITS),
)
