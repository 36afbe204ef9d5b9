from functools import partial

import numpy as np
import pytest

from fastpr import backend

from .race import OURS, Race, as_test
from .workloads import DTYPES, table, title, uniform


def with_prototypes(rows, n_prototypes):
    X = rows()
    return X, X[np.random.default_rng(1).choice(len(X), n_prototypes, replace=False)]


def exactness(data):
    """Count the rows whose winner is farther, in float64, than ours. Tests prove ours."""
    X, prototypes = data

    def quality(winners):
        exact = backend.nearest(X, prototypes)[0]
        differ = np.flatnonzero(winners != exact)
        found, least = (
            np.square(X[differ].astype(float) - prototypes[index[differ]]).sum(axis=1)
            for index in (winners, exact)
        )
        return f"{(found > least).sum()} wrong"

    return quality


def ours(data):
    return lambda: backend.nearest(*data)[0], exactness(data)


def k_means_predict(module, data):
    X, prototypes = data
    model = pytest.importorskip(module).KMeans(len(prototypes), init=prototypes, max_iter=1)
    # Every centre is the mean of its own copies, and so stays where it is.
    model.fit(np.tile(prototypes, (4, 1)))
    return lambda: model.predict(X), exactness(data)


def faiss(data):
    knn = pytest.importorskip("faiss").knn
    return lambda: knn(*data, 1)[1][:, 0], exactness(data)


ENTRANTS = {
    OURS: ours,
    "sklearn": partial(k_means_predict, "sklearn.cluster"),
    "sklearnex": partial(k_means_predict, "sklearnex.cluster"),
    "faiss": faiss,
}


def races(dtype):
    wide_target = 1.1 if dtype == "float32" else 2
    for name, rows, n_prototypes, target in [
        ("1M×3", partial(uniform, 1_000_000, 3, dtype), 64, 5),
        ("500k×16", partial(uniform, 500_000, 16, dtype), 256, 2),
        ("50k×128", partial(uniform, 50_000, 128, dtype), 1024, wide_target),
        (title("fashion"), lambda: table("fashion", dtype)[0], 100, wide_target),
    ]:
        data = partial(with_prototypes, rows, n_prototypes)
        yield Race(f"`nearest` {name}, {n_prototypes} prototypes, {dtype}", target, data, ENTRANTS)


test_nearest = as_test(*(race for dtype in DTYPES for race in races(dtype)))
