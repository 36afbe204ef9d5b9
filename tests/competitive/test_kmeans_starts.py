import numpy as np
import pytest
from scipy import sparse
from sklearn import cluster

import fastpr
from fastpr import KMeans, OnlineKMeans

from ..cases import blobs

X = blobs()[0]
each_kind = pytest.mark.parametrize("kind", [KMeans, OnlineKMeans])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_a_callable_start_ends_where_scikit_learns_does(form):
    def init(rows, n_clusters, random_state):
        assert sparse.issparse(rows) == (form is not np.asarray)
        assert isinstance(random_state, np.random.RandomState)
        return sparse.csr_array(rows[:n_clusters]).toarray()

    ours, theirs = (m.KMeans(4, init=init, n_init=1, tol=0).fit(form(X)) for m in (fastpr, cluster))
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)


@pytest.mark.parametrize(("kind", "n_auto"), [(KMeans, 10), (OnlineKMeans, 3)])
def test_the_best_of_several_starts_is_kept(kind, n_auto):
    rows = np.array([[0.0], [1], [10], [11], [30], [31]])
    good, draws = [[0], [10], [30]], []

    def init(X, n_clusters, random_state):
        draws.append(random_state.rand())
        return good if len(draws) == 2 else [[5], [30], [31]]

    assert kind(3, init=init, random_state=0).fit(rows).inertia_ == pytest.approx(1.5)
    assert len(set(draws)) == n_auto


@each_kind
def test_a_callable_start_is_checked_and_cannot_change_the_rows(kind):
    with pytest.raises(ValueError, match="the result of init has 2 rows"):
        kind(3, init=lambda X, k, random_state: X[:2]).fit(X)
    with pytest.raises(ValueError, match="read-only"):
        kind(3, init=lambda X, k, random_state: random_state.shuffle(X)).fit(X)


@each_kind
def test_weights_may_be_given_by_position(kind):
    weights = np.arange(len(X)) % 3
    model = kind(4, random_state=0).fit(X, sample_weight=weights)
    expected = model.labels_, model.transform(X)
    found = model.fit_predict(X, None, weights), model.fit_transform(X, None, weights)
    np.testing.assert_equal(found, expected)


@pytest.mark.parametrize(("init_size", "n_shown"), [(2, 4), (50, 50), (10**6, len(X))])
def test_init_size_bounds_the_rows_of_a_start(init_size, n_shown):
    shown = []

    def init(X, n_clusters, random_state):
        shown.append(len(X))
        return X[:n_clusters]

    OnlineKMeans(4, init=init, n_init=1, init_size=init_size, random_state=0).fit(X)
    assert shown == [n_shown]


def test_a_stream_without_labels_has_the_same_centres_and_is_saved(tmp_path):
    usual, bare = (OnlineKMeans(4, compute_labels=flag, random_state=0) for flag in (True, False))
    fastpr.save(bare.fit(X).partial_fit(X[:50]), tmp_path / "model")
    bare = fastpr.load(tmp_path / "model")
    assert not hasattr(bare, "labels_")
    np.testing.assert_array_equal(
        bare.cluster_centers_, usual.fit(X).partial_fit(X[:50]).cluster_centers_
    )
