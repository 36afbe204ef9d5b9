"""Support vector machines on tables that take seconds."""

import functools
import os
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale

import fastpr
from tests.datasets import data_path

from .race import OURS, Race, as_test
from .test_svm import LIBRARIES, fit
from .workloads import table, title

SHIRT, LAST_OF_FIRST_AUTHORS = 6, 25


@functools.cache
def authors():
    with np.load(data_path("sentences.npz")) as arrays:
        y, y_test = arrays["y_train"], arrays["y_test"]
        counts, test_counts = (
            sparse.csr_array(
                tuple(arrays[f"{name}_{part}"] for name in ("data", "indices", "indptr")),
                (len(labels), int(arrays["n_features"])),
                dtype=float,
            )
            for part, labels in (("train", y), ("test", y_test))
        )
    weigh = TfidfTransformer().fit(counts).transform
    return weigh(counts).sorted_indices(), y, weigh(test_counts), y_test


def sentences():
    X, y, X_test, y_test = authors()
    return X, 1 * (y > LAST_OF_FIRST_AUTHORS), X_test, 1 * (y_test > LAST_OF_FIRST_AUTHORS)


def shirts():
    X, y, X_test, y_test = table("fashion")
    return X, 1 * (y == SHIRT), X_test, 1 * (y_test == SHIRT)


@functools.cache
def generated(n_rows, n_features, flip_y=0.01):
    X, y = make_classification(
        n_rows + 5000, n_features, n_informative=n_features // 2, flip_y=flip_y, random_state=0
    )
    X = np.ascontiguousarray(scale(X))
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def describe(data, coef, bias, is_squared):
    """The hinge's objective is SVC's, which leaves the bias free."""
    X, y, X_test, y_test = data
    coef = coef.toarray() if sparse.issparse(coef) else coef
    signs = np.where(y[:, None] == (np.arange(len(bias)) if len(bias) > 1 else 1), 1, -1)
    slacks = np.maximum(1 - signs * (X @ coef.T + bias), 0)
    rest = np.square(slacks).sum() + bias @ bias / 2 if is_squared else slacks.sum()
    scores = X_test @ coef.T + bias
    labels = scores.argmax(axis=1) if len(bias) > 1 else scores[:, 0] > 0
    return f"{np.square(coef).sum() / 2 + rest:,.1f}, {np.mean(labels == y_test):.1%}"


def ours(model, data):
    is_squared = isinstance(model, fastpr.LinearSVC)
    return (
        lambda: model.fit(*data[:2]),
        lambda fitted: describe(data, fitted.coef_, fitted.intercept_, is_squared),
    )


def liblinear(solver, data):
    """Its time leaves out the conversion of X to its own format."""
    library = pytest.importorskip("liblinear.liblinearutil")
    problem = library.problem(data[1], sparse.csr_matrix(data[0]))
    options = f"-s {solver} -B 1 -m {os.cpu_count()} -q"

    def quality(model):
        order = np.argsort(model.get_labels())
        machines = [model.get_decfun(k) for k in (order if len(order) > 2 else order[1:])]
        return describe(data, *map(np.array, zip(*machines, strict=True)), solver != 3)

    return lambda: library.train(problem, options), quality


TWO_CLASSES = {
    "sentences": sentences,
    f"{title('fashion')}, shirts": shirts,
    "50,000×50": partial(generated, 50_000, 50),
}
LINEAR_SVC, SVC = fastpr.LinearSVC(random_state=0), fastpr.SVC(kernel="linear")
LINEAR_JOBS = [
    *((f"`LinearSVC` {name}", 2, data, LINEAR_SVC, 2) for name, data in TWO_CLASSES.items()),
    ("`LinearSVC` sentences, 50 classes", 5, authors, LINEAR_SVC, 1),
    *((f"linear `SVC` {name}", 0.5, data, SVC, 3) for name, data in TWO_CLASSES.items()),
]
test_linear = as_test(
    *(
        Race(
            name,
            target,
            data,
            {OURS: partial(ours, model), f"LIBLINEAR -s {solver}": partial(liblinear, solver)},
        )
        for name, target, data, model, solver in LINEAR_JOBS
    )
)


def stm(n_parts, data):
    """Fit the images in equal parts. In linear time, their number would not matter."""
    parts = list(zip(*(np.split(whole, n_parts) for whole in data), strict=True))
    return lambda: [fastpr.STM().fit(*part) for part in parts], lambda _: ""


def images():
    X, y, _, _ = table("fashion")
    return X.reshape(-1, 28, 28), y > 4


test_stm = as_test(
    Race(
        f"`STM` all of {title('fashion')}, two classes",
        0.83,
        images,
        {OURS: partial(stm, 1), "itself, on each tenth": partial(stm, 10)},
    )
)

# scikit-learn's own would take many minutes.
test_gaussian = as_test(
    *(
        Race(name, target, data, {key: partial(fit, LIBRARIES[key]) for key in (OURS, "sklearnex")})
        for name, target, data in (
            (
                "Gaussian `SVC` 100,000×30, 3% wrong labels",
                4,
                partial(generated, 100_000, 30, 0.06),
            ),
            (f"Gaussian `SVC` all of {title('fashion')}", 6, partial(table, "fashion")),
        )
    )
)
