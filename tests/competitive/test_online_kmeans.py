"""Online k-means on untidy rows."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from fastpr import OnlineKMeans


def topics(n_rows=1500):
    y = np.arange(n_rows) % 3
    X = (np.random.default_rng(0).random((n_rows, 400)) < 0.02) * 1.0
    X[np.arange(n_rows), y] = 5
    return X, y


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_light_row_takes_no_centre(method):
    model = OnlineKMeans(2, init=[[0], [10]], shuffle=False)
    getattr(model, method)(np.c_[[100, 0, 0, 10, 10]], sample_weight=[1] + [1000] * 4)
    np.testing.assert_allclose(model.cluster_centers_.ravel(), [0, 20100 / 2001], atol=1e-3)


def test_a_light_first_batch_takes_no_centre():
    model = OnlineKMeans(2, random_state=0).partial_fit([[100]], sample_weight=[1])
    model.partial_fit(np.c_[[0, 0, 10, 10]], sample_weight=[1000] * 4)
    np.testing.assert_allclose(np.sort(model.cluster_centers_.ravel()), [0, 10], atol=0.1)


@pytest.mark.parametrize("n_batches", [3, 9])
def test_a_sorted_stream_loses_no_cluster(n_batches):
    model = OnlineKMeans(3, random_state=0)
    for batch in np.split(np.c_[[0, 1, 2, 100, 101, 102, 200, 201, 202]], n_batches):
        model.partial_fit(batch)
    np.testing.assert_allclose(np.sort(model.cluster_centers_.ravel()), [1, 101, 201])
    assert model.counts_.tolist() == [3, 3, 3]


def test_digits_sorted_by_class_end_near_scikit_learns_batch_fit():
    X, y = load_digits(return_X_y=True)
    model = OnlineKMeans(10, random_state=0)
    for batch in np.array_split(X[np.argsort(y, kind="stable")], 30):
        model.partial_fit(batch)
    assert -model.score(X) < 1.05 * KMeans(10, n_init=3, random_state=0).fit(X).inertia_


@pytest.mark.parametrize(("metric", "constant"), [("euclidean", 1.7e15), ("cosine", 0)])
def test_a_sorted_sparse_stream_loses_no_cluster(metric, constant):
    X, y = topics()
    X[:, -1], model = constant, OnlineKMeans(3, metric=metric, random_state=0)
    for rows in np.split(np.argsort(y, kind="stable"), 5):
        model.partial_fit(sparse.csr_array(X[rows]))
    assert adjusted_rand_score(y, model.predict(X)) == 1


def test_clusters_keep_their_numbers_along_a_stream():
    X, y = topics()
    model = OnlineKMeans(3, random_state=0).partial_fit(X[:60])
    first = model.predict(X[:3])
    for batch in np.split(X[60:], 12):
        np.testing.assert_array_equal(model.partial_fit(batch).predict(X), first[y])


@pytest.mark.parametrize("rate", ["auto", 0.05])
@pytest.mark.parametrize("n_zeros", [1, 1200])
def test_zeros_in_a_far_sparse_column_change_nothing(rate, n_zeros):
    X, _ = topics()
    X[n_zeros:, -1] = 1.7e9
    start = X[[*range(min(n_zeros, 3)), -1, -2, -3]]
    dense, packed = (
        OnlineKMeans(len(start), init=start, learning_rate=rate, max_iter=1, random_state=0).fit(
            rows
        )
        for rows in (X, sparse.csr_array(X))
    )
    np.testing.assert_allclose(packed.cluster_centers_, dense.cluster_centers_, atol=1e-12)


@pytest.mark.parametrize(
    ("n_clusters", "n_features", "message"), [(2**24 + 1, 1, "at most"), (2**20, 1000, "limit")]
)
def test_too_many_clusters_are_refused_at_once(n_clusters, n_features, message):
    with pytest.raises(ValueError, match=f"n_clusters.*{message}"):
        OnlineKMeans(n_clusters).partial_fit(np.ones((2, n_features)))
