from functools import partial

import numpy as np
import pytest

from fastpr import backend
from fastpr._kernels.simd.integers import BYTE_FORM

from .race import OURS, Race, as_test
from .workloads import DTYPES, embeddings, pixels, table, title, uniform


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


def pykdtree(data):
    kind = pytest.importorskip("pykdtree.kdtree").KDTree
    return lambda: kind(data[1]).query(data[0])[1], exactness(data)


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


def large_races():
    screened = 3 if BYTE_FORM.speed == 4 else 2
    by_product = {OURS: ours, "faiss": faiss}
    by_tree = {OURS: ours, "pykdtree": pykdtree}
    for name, rows, n_prototypes, target, entrants in [
        (title("embeddings"), embeddings, 1024, screened, by_product),
        (title("embeddings"), embeddings, 4096, screened, by_product),
        (title("fashion"), lambda: table("fashion", "float32")[0], 1024, screened, by_product),
        ("china.jpg", partial(pixels, "float32"), 4096, 2, by_tree),
        ("1M×2", partial(uniform, 1_000_000, 2, "float32"), 10_000, 2, by_tree),
        ("800k×4", partial(uniform, 800_000, 4, "float32"), 50, 4, ENTRANTS),
        ("300k×19", partial(uniform, 300_000, 19, "float32"), 300, 2, ENTRANTS),
    ]:
        data = partial(with_prototypes, rows, n_prototypes)
        yield Race(
            f"`nearest` {name}, {n_prototypes:,} prototypes, float32", target, data, entrants
        )


test_nearest = as_test(*(race for dtype in DTYPES for race in races(dtype)), *large_races())
