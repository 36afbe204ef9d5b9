from functools import cache, partial

import numpy as np
import pytest
from sklearn.datasets import load_sample_image

from fastpr import backend

from .race import OURS, Race, as_test
from .workloads import DTYPES, table, title

N_ITER = 30


@cache
def problem(name, n_clusters, dtype):
    if name == "china.jpg":
        X = (load_sample_image(name).reshape(-1, 3) / 255).astype(dtype)
    else:
        X = table(name, dtype)[0]
    distinct = np.unique(X[:: len(X) // 2000], axis=0)
    return X, distinct[np.random.default_rng(0).choice(len(distinct), n_clusters, replace=False)]


def inertia(X):
    return lambda centres: f"inertia {np.square(backend.nearest(X, centres)[1]).sum():.5g}"


def iterating(module, data):
    X, start = data
    model = pytest.importorskip(module).KMeans(len(start), init=start, max_iter=N_ITER, tol=0)
    return lambda: model.fit(X).cluster_centers_, inertia(X)


def faiss(data):
    X, start = data
    model = pytest.importorskip("faiss").Kmeans(
        X.shape[1], len(start), niter=N_ITER, max_points_per_centroid=len(X)
    )

    def train():
        model.train(X, init_centroids=start.astype(np.float32))
        return model.centroids

    return train, inertia(X)


def our_seeding(data):
    X, start = data
    return lambda: X[backend.kmeans_plus_plus(X, len(start))], inertia(X)


def sklearn_seeding(data):
    seed = pytest.importorskip("sklearn.cluster").kmeans_plusplus
    return lambda: seed(data[0], len(data[1]), random_state=0)[0], inertia(data[0])


def sklearnex_seeding(data):
    kind = pytest.importorskip("onedal.cluster").KMeansInit
    return lambda: kind(len(data[1]), seed=0).compute(data[0]), inertia(data[0])


ITERATING = {
    OURS: partial(iterating, "fastpr"),
    "sklearn": partial(iterating, "sklearn.cluster"),
    "sklearnex": partial(iterating, "sklearnex.cluster"),
    "faiss": faiss,
}
SEEDING = {OURS: our_seeding, "sklearn": sklearn_seeding, "sklearnex": sklearnex_seeding}


def races(dtype):
    for name, n_clusters, target in (
        ("china.jpg", 64, 4),
        ("letter", 100, 2.5),
        ("fashion", 100, 2.5),
    ):
        data = partial(problem, name, n_clusters, dtype)
        workload = f"{name if name == 'china.jpg' else title(name)}, k = {n_clusters}, {dtype}"
        yield Race(f"`KMeans` 30 iterations, {workload}", target, data, ITERATING)
        yield Race(f"k-means++ {workload}", 2.5, data, SEEDING)


test_kmeans = as_test(*(race for dtype in DTYPES for race in races(dtype)))
