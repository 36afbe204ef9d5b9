"""k-means on far columns, wild cells and rows that count for nothing."""

import dask.array as da
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from fastpr import ImageQuantizer, KMeans, backend

STAMP = 1700000123456789.0
FORMS = {"dense": np.asarray, "sparse": sparse.csr_array, "dask": lambda X: da.from_array(X, 400)}


def topics(far):
    """Three clusters of mostly zeros, too many to be made dense, and a constant last column."""
    y = np.arange(1500) % 3
    X = (np.random.default_rng(0).random((1500, 120)) < 0.02) * 1.0
    X[np.arange(1500), y], X[:, -1] = 3, far
    return X, y


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("far", [0.3, STAMP, -1e30])
def test_centres_hold_a_constant_column_exactly(form, far):
    X, y = topics(far)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(X))
    model = KMeans(3, n_init=2, random_state=0).fit(form(X), sample_weight=weights)
    assert (model.cluster_centers_[:, -1] == far).all()
    assert adjusted_rand_score(y, np.asarray(model.labels_)) == 1


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("row", [0, 1499])
def test_one_zero_in_a_far_column_takes_one_centre_and_spares_the_others(form, row):
    X, y = topics(STAMP)
    X[row, -1] = 0
    model = KMeans(4, n_init=3, random_state=0).fit(form(X))
    assert sorted(model.cluster_centers_[:, -1]) == [0, STAMP, STAMP, STAMP]
    assert adjusted_rand_score(*np.delete([y, np.asarray(model.labels_)], row, axis=1)) == 1


@pytest.mark.parametrize("far", [1e3, 1.7e9, 1e30])
def test_sparse_distances_lose_nothing_to_far_columns(far):
    X, _ = topics(far)
    X[::2, 50], X[::7, -1] = far / 3, 0
    prototypes = X[:21] + (np.random.default_rng(1).random((21, 120)) < 0.1) / 7
    found = backend.distances(sparse.csr_array(X), prototypes)
    np.testing.assert_allclose(found, cdist(X, prototypes), rtol=1e-11)


def test_one_wild_cell_does_not_end_the_fit_early():
    X = np.random.default_rng(0).normal(size=(3000, 2))
    X[0, 0] = 1e9
    model, settled = (KMeans(9, init=X[:9], tol=tol).fit(X) for tol in (1e-4, 0))
    assert model.inertia_ < 1.03 * settled.inertia_


def test_too_many_centres_are_refused_at_once():
    count = 2**24 + 1
    with pytest.raises(ValueError, match="n_clusters must be at most 16,777,216"):
        KMeans(count).fit(np.zeros((count, 1), np.float32))
    with pytest.raises(ValueError, match="n_codes must be at most 16,777,216"):
        ImageQuantizer(count, block=1).fit(np.zeros((count, 1), np.uint8))
    with pytest.raises(ValueError, match="n_clusters=300 and 1,048,576 features"):
        KMeans(300).fit(sparse.eye_array(300, 2**20))
