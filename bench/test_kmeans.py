from functools import cache, partial

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from fastpr import backend
from tests.datasets import data_path

from .race import OURS, Race, as_test
from .workloads import DTYPES, embeddings, pixels, table, title

N_ITER = 30


@cache
def problem(name, n_clusters, dtype):
    X = pixels(dtype) if name == "china.jpg" else table(name, dtype)[0]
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


def fitting(module, data, **settings):
    X, n_clusters = data
    model = pytest.importorskip(module).KMeans(n_clusters, random_state=0, **settings)
    return lambda: model.fit(X), lambda model: f"inertia {model.inertia_:.5g}"


def our_hierarchy(data):
    return lambda: backend.hierarchical_kmeans(*data), inertia(data[0])


def superkmeans(data, hierarchical=False):
    (X, n_clusters), kind = data, pytest.importorskip("superkmeans").SuperKMeans
    settings = {"hierarchical": hierarchical, "iters": 20, "sampling_fraction": 1.0}
    return lambda: kind(n_clusters, X.shape[1], **settings).train(X), inertia(X)


def sentences():
    with np.load(data_path("sentences.npz")) as arrays:
        parts = tuple(arrays[f"{part}_train"] for part in ("data", "indices", "indptr"))
        counts = sparse.csr_matrix(parts, (len(parts[2]) - 1, int(arrays["n_features"])), float)
    return TfidfTransformer().fit_transform(counts), 200


def large_races():
    twenty = partial(fitting, init="random", n_init=1, max_iter=20, tol=0)
    for name, rows, n_clusters in (
        ("embeddings", embeddings, 1024),
        ("embeddings", embeddings, 4096),
        ("fashion", lambda: table("fashion", "float32")[0], 1024),
    ):
        for job, target, ours, theirs in (
            ("`KMeans` 20 iterations", 3, partial(twenty, "fastpr"), superkmeans),
            ("`KMeans` defaults", 1.5, partial(fitting, "fastpr"), superkmeans),
            ("`hierarchical_kmeans`", 1.5, our_hierarchy, partial(superkmeans, hierarchical=True)),
        ):
            yield Race(
                f"{job}, {title(name)}, k = {n_clusters:,}",
                target,
                lambda rows=rows, n_clusters=n_clusters: (rows(), n_clusters),
                {OURS: ours, "SuperKMeans": theirs},
            )
    both = {OURS: partial(twenty, "fastpr"), "sklearn": partial(twenty, "sklearn.cluster")}
    yield Race("`KMeans` 20 iterations, sparse sentences, k = 200", 10, sentences, both)
    bits = (np.random.default_rng(0).random((3000, 180)) < 0.25).astype(np.float32)
    yield Race(
        "`KMeans` 30 iterations, 3,000×180 bits, k = 60", 2.5, lambda: (bits, bits[:60]), ITERATING
    )


test_kmeans = as_test(*(race for dtype in DTYPES for race in races(dtype)), *large_races())
