from functools import partial

import numpy as np
import pytest
from sklearn import linear_model

from fastpr import Perceptron

from .race import OURS, Race, as_test
from .workloads import DTYPES, table, title, uniform


def two_noisy_classes(dtype):
    X, rng = uniform(110_000, 200, dtype), np.random.default_rng(1)
    y = ((X - 0.5) @ rng.normal(size=200) + rng.normal(size=len(X)) > 0).astype(int)
    return X[:100_000], y[:100_000], X[100_000:], y[100_000:]


def fitting(model, data):
    X, y, X_test, y_test = data
    return lambda: model.fit(X, y), lambda fitted: f"{fitted.score(X_test, y_test):.1%}"


def both(**settings):
    return {
        OURS: partial(fitting, Perceptron(**settings)),
        "sklearn": partial(fitting, linear_model.Perceptron(**settings)),
    }


def mlpack(data):
    perceptron = pytest.importorskip("mlpack").perceptron
    X, y, X_test, y_test = data

    def quality(result):
        guess = perceptron(input_model=result["output_model"], test=X_test)["predictions"]
        return f"{np.mean(guess == y_test):.1%}"

    return lambda: perceptron(training=X, labels=y, max_iterations=10), quality


def races(dtype):
    noisy, ten = partial(two_noisy_classes, dtype), {"max_iter": 10, "tol": None}
    yield Race(f"`Perceptron` 100k×200, 10 epochs, {dtype}", 3, noisy, both(**ten))
    yield Race(f"`Perceptron` the same unshuffled, {dtype}", 3, noisy, both(**ten, shuffle=False))
    # mlpack cannot shuffle.
    entrants = both(**ten, shuffle=False) | {"mlpack": mlpack}
    yield Race(
        f"`Perceptron` {title('fashion')}, 10 epochs, {dtype}",
        2.5,
        partial(table, "fashion", dtype),
        entrants,
    )


test_epochs = as_test(*(race for dtype in DTYPES for race in races(dtype)))
test_options = as_test(
    *(
        Race(
            f"`Perceptron` {title(name)}, `{option}={value!r}`, 10 epochs",
            1,
            partial(table, name),
            both(**{option: value}, max_iter=10, tol=None),
        )
        for name in ("letter", "fashion")
        for option, value in (("penalty", "l2"), ("penalty", "l1"), ("early_stopping", True))
    )
)
test_defaults = as_test(
    *(
        Race(f"`Perceptron` defaults, {title(name)}", 1, partial(table, name), both())
        for name in ("letter", "satellite")
    )
)
