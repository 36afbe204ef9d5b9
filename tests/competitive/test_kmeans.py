import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import load_digits, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import (
    check_set_output_transform_pandas,
    check_transformer_get_feature_names_out,
    parametrize_with_checks,
)

import fastpr
from fastpr import KMeans, OnlineKMeans, backend
from fastpr._kernels.competitive.kmeans import assign_bounded
from fastpr.backend.competitive import lloyd_labels
from fastpr.backend.core import Chunks
from fastpr.competitive import _centres

from ..kernel_calls import calls_to


def blobs(n_rows=3000, n_features=6, dtype=float):
    return make_blobs(n_rows, n_features, centers=12, cluster_std=3, random_state=0)[0].astype(
        dtype
    )


def expected_failures(_):
    checks = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
    return dict.fromkeys(checks, "the random start depends on the number and order of the rows")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore:Can't check dok sparse matrix")
@parametrize_with_checks([KMeans(3), OnlineKMeans(3)], expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("model", [KMeans(3), OnlineKMeans(3), fastpr.SOM((2, 3))])
def test_feature_names_and_set_output(model):
    check_transformer_get_feature_names_out(type(model).__name__, model)
    check_set_output_transform_pandas(type(model).__name__, model)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n_features", "n_clusters"), [(2, 40), (6, 7), (50, 70)])
@pytest.mark.parametrize("tol", [0, 1e-4])
def test_agrees_with_scikit_learn(n_features, n_clusters, weighted, tol):
    X = blobs(n_features=n_features)
    weights = np.random.default_rng(0).random(len(X)) if weighted else None
    ours, theirs = (
        kind(n_clusters, init=X[:n_clusters], n_init=1, tol=tol).fit(X, sample_weight=weights)
        for kind in (KMeans, cluster.KMeans)
    )
    assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, True)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-5)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.score(X, sample_weight=weights) == pytest.approx(-theirs.inertia_)


@pytest.mark.parametrize("seed", range(16))
def test_bounds_never_change_lloyds_answer(seed):
    rng = np.random.default_rng(seed)
    metric, n_features = ("euclidean", "cosine")[seed % 2], rng.choice([2, 3, 9, 40])
    offset, scale = [(0, 1), (3e4, 1), (0, 1e-20), (5, 1e15)][seed // 2 % 4]
    X = rng.normal(offset if metric == "euclidean" else 1, 1, (2500, n_features)) * scale
    X = X.astype(rng.choice(["f", "d"]))
    X[:3] *= rng.choice([1, 1000])
    rows = X / np.linalg.norm(X.astype(float), axis=1, keepdims=True) if metric == "cosine" else X
    centres = start = np.unique(rows, axis=0)[:: rng.choice([50, 301])].astype(float)
    for _ in range(12):
        labels = cdist(X, centres, metric).argmin(axis=1)
        centres = np.array([rows[labels == k].mean(axis=0, dtype=float) for k in range(len(start))])
    if metric == "cosine":
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    model = KMeans(len(start), init=start, metric=metric, max_iter=12, tol=0).fit(X)
    np.testing.assert_allclose(
        model.cluster_centers_, centres, rtol=1e-7, atol=1e-12 * np.abs(centres).max()
    )
    np.testing.assert_array_equal(model.labels_, model.predict(X))


@pytest.mark.parametrize("dtype", ["f", "d"])
@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (3e4, 1), (0, 1e-20), (5, 1e15)])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_long_rows_follow_drifting_prototypes(metric, offset, scale, dtype):
    """Such rows keep bounds on several groups of centres. Two prototypes always tie."""
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(4, 130))
    X = ((rng.normal(size=(1500, 4)) @ directions + offset) * scale).astype(dtype)
    X[0] *= 1000
    prototypes = X[1:44].astype(float)
    chunks = Chunks(X)
    for step in rng.choice([0.1, 0.01, 0.001], 25):
        prototypes = prototypes + rng.normal(0, step, (43, 4)) @ directions * scale
        prototypes[30] = prototypes[7]
        labels = lloyd_labels(chunks, prototypes, metric, np.int32)
        expected, _ = fastpr.backend.nearest(X, prototypes, metric=metric)
        np.testing.assert_array_equal(labels, expected)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", [KMeans, OnlineKMeans])
def test_sparse_input_gives_the_same_clusters(kind, metric):
    X = blobs(2000, 100)
    X[np.random.default_rng(0).random(X.shape) < 0.8] = 0
    X[:, 0] = np.random.default_rng(1).normal(1e8 * (metric == "euclidean"), 1, len(X))
    dense, packed = (
        kind(6, init=X[:6], metric=metric, random_state=0).fit(rows)
        for rows in (X, sparse.csr_matrix(X))
    )
    np.testing.assert_array_equal(packed.labels_, dense.labels_)
    assert packed.inertia_ == pytest.approx(dense.inertia_)
    np.testing.assert_allclose(
        packed.transform(sparse.csr_array(X)), dense.transform(X), rtol=1e-6, atol=1e-14
    )


def test_no_cancellation_far_from_the_origin():
    X = np.array([[-30001], [-30000], [30000], [30001]], np.float32)
    model = KMeans(4, init=X).fit(X)
    assert (model.labels_.tolist(), model.inertia_) == ([0, 1, 2, 3], 0)


def test_a_huge_row_that_leaves_a_cluster_leaves_no_trace():
    X = np.array([[0.1], [0.2], [1e18]] + [[1.1e18]] * 9)
    model = KMeans(2, init=[[0], [2.1e18]], tol=0).fit(X)
    assert model.cluster_centers_[0, 0] == pytest.approx(0.15)


def test_long_float32_sums():
    X = np.full((2**24 + 1000, 1), 0.7, np.float32)
    assert KMeans(1, init=[[0]]).fit(X).cluster_centers_.item() == X[0, 0]


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_more_clusters_than_distinct_rows(init):
    X = np.repeat([[0.1, 0.7], [0.3, 0.3], [5.1, 1.1]], 77, axis=0)
    with pytest.warns(ConvergenceWarning, match="Only 3 of 6"):
        model = KMeans(6, init=init, tol=0, random_state=0).fit(X)
    assert model.converged_
    assert model.inertia_ == pytest.approx(0, abs=1e-20)


def test_empty_clusters_are_relocated_as_scikit_learn_does():
    X, start = blobs(), np.vstack([blobs()[:4], np.full((1, 6), 1e3)])
    ours, theirs = (kind(5, init=start, n_init=1).fit(X) for kind in (KMeans, cluster.KMeans))
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)


def test_iteration_cap_is_not_convergence():
    model = KMeans(20, max_iter=2, random_state=0).fit(blobs())
    assert (model.n_iter_, model.converged_) == (2, False)


def test_seeding_is_as_good_as_scikit_learns():
    X = load_digits().data

    def mean_cost(pick):
        return np.mean(
            [np.square(backend.nearest(X, X[pick(seed)])[1]).sum() for seed in range(20)]
        )

    ours = mean_cost(lambda seed: backend.kmeans_plus_plus(X, 30, seed=seed))
    assert ours == pytest.approx(
        mean_cost(lambda seed: cluster.kmeans_plusplus(X, 30, random_state=seed)[1]), rel=0.02
    )


def test_seeding_from_a_sample_and_restarts(monkeypatch):
    monkeypatch.setattr(_centres, "MAX_SEEDING_ROWS", 500)
    X, weights = blobs(), np.arange(3000) % 2
    one, many = (KMeans(12, n_init=n, random_state=0).fit(X, sample_weight=weights) for n in (1, 8))
    assert many.inertia_ <= one.inertia_
    assert many.inertia_ < 1.01 * cluster.KMeans(12, n_init=8, random_state=0).fit(X[1::2]).inertia_


def test_same_bits_on_any_number_of_threads():
    X, results = blobs(60_000, 20, np.float32), []
    for n in (1, 2, 5):
        with fastpr.threads(n):
            results.append(pickle.dumps(KMeans(30, max_iter=8, random_state=0).fit(X)))
    assert len(set(results)) == 1


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_online_comes_close_to_batch(metric):
    X = load_digits().data
    batch = KMeans(10, init=X[:10], metric=metric).fit(X)
    assert (
        OnlineKMeans(10, init=X[:10], metric=metric, random_state=0).fit(X).inertia_
        < 1.02 * batch.inertia_
    )


def test_online_rule_with_a_constant_rate():
    model = OnlineKMeans(2, init=[[0], [10]], learning_rate=0.5, shuffle=False)
    assert model.partial_fit([[4], [4], [8]]).cluster_centers_.tolist() == [[3], [9]]
    assert model.partial_fit([[1]], sample_weight=[2]).cluster_centers_.tolist() == [[1.5], [9]]


def test_a_stream_in_any_batches_gives_the_same_centres():
    X = blobs(500)
    whole = OnlineKMeans(5, init=X[:5], shuffle=False).partial_fit(X)
    streamed = OnlineKMeans(5, init=X[:5], shuffle=False)
    for batch in np.array_split(X, 77):
        streamed.partial_fit(batch)
    np.testing.assert_array_equal(streamed.cluster_centers_, whole.cluster_centers_)


@pytest.mark.parametrize("kind", [KMeans, OnlineKMeans])
@pytest.mark.parametrize(
    ("settings", "factor", "message"),
    [
        ({"n_clusters": 10**12}, 1, "n_samples=50"),
        ({"n_clusters": 0}, 1, "n_clusters"),
        ({"init": np.zeros((3, 6))}, 1, "init has 3 rows"),
        ({"init": "pca"}, 1, "init"),
        ({"metric": "manhattan"}, 1, "metric"),
        ({"tol": -1}, 1, "tol"),
        ({}, np.nan, "NaN"),
        ({}, 1e300, "rescale"),
        ({}, 1e-300, "rescale"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(kind, settings, factor, message):
    model = kind().fit(blobs(50)).set_params(**settings)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.fit(blobs(50) * factor)
    assert pickle.dumps(model) == before


def test_fit_reaches_its_kernel_in_five_calls():
    X = blobs(60_000, 20)
    calls = calls_to(assign_bounded, lambda: KMeans(30, max_iter=3, random_state=0).fit(X))
    assert "map_threads" in calls
    assert len(calls) <= 5, calls
