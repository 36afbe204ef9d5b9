import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import NearestCentroid

from fastpr import MinimumDistanceClassifier

from ..helpers import peak_bytes


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_agrees_with_scikit_learn_and_with_its_linear_form(load):
    X, y = load(return_X_y=True)
    ours, theirs = MinimumDistanceClassifier().fit(X, y), NearestCentroid().fit(X, y)
    assert_allclose(ours.prototypes_, theirs.centroids_)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    centre = theirs.centroids_.mean(axis=0)
    scores = (cdist(X, [centre]) ** 2 - cdist(X, theirs.centroids_) ** 2) / 2
    expected = scores if scores.shape[1] > 2 else scores[:, 1] - scores[:, 0]
    assert_allclose(ours.decision_function(X), expected)
    assert_allclose((X @ ours.coef_.T + ours.intercept_).squeeze(), expected)


def test_given_prototypes():
    prototypes = np.array([[0.0, 0, 0], [1, 1, 1], [-1, -1, -1]])
    model = MinimumDistanceClassifier(prototypes).fit(np.eye(3), ["c", "b", "a"])
    assert model.predict([[-0.3, 0.1, -0.2], [1.2, 0.9, 0.7]]).tolist() == ["a", "b"]
    assert not np.shares_memory(model.prototypes_, prototypes)
    for bad in (prototypes[:2], prototypes[:, :2], prototypes * np.nan):
        with pytest.raises(ValueError, match="prototypes"):
            MinimumDistanceClassifier(bad).fit(np.eye(3), [0, 1, 2])


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 3e4), (np.float64, 1e10)])
def test_far_from_the_origin(dtype, offset):
    X, y = (offset + np.arange(4.0)[:, None]).astype(dtype), np.arange(4)
    model = MinimumDistanceClassifier().fit(X, y)
    assert_array_equal(model.predict(X), y)
    assert_array_equal(model.decision_function(X).argmax(axis=1), y)


def documents(n_rows, n_features, density):
    y = np.arange(n_rows) % 3
    words = sparse.random_array(
        (n_rows, n_features), density=density, random_state=np.random.default_rng(0)
    )
    return sparse.hstack([words, np.eye(3)[y] / 4], "csr"), y


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sparse_rows_give_the_dense_model(dtype):
    X, y = documents(600, 400, 0.05)
    X, weights = X.astype(dtype), np.random.default_rng(0).integers(3, size=600)
    dense = MinimumDistanceClassifier().fit(X.toarray(), y, weights)
    streamed = MinimumDistanceClassifier().partial_fit(X[:1], y[:1], [0, 1, 2], weights[:1])
    streamed.partial_fit(X[1:], y[1:], sample_weight=weights[1:])
    for model in (MinimumDistanceClassifier().fit(X, y, weights), streamed):
        assert_allclose(model.prototypes_, dense.prototypes_, atol=1e-12)
        assert_array_equal(model.predict(X), dense.predict(X.toarray()))
        assert_allclose(model.decision_function(X), dense.decision_function(X.toarray()), atol=1e-9)


def test_sparse_rows_are_not_made_dense():
    X, y = documents(5000, 20_000, 0.0005)
    predicted, peak = peak_bytes(lambda: MinimumDistanceClassifier().fit(X, y).predict(X))
    assert peak < 30e6
    centroids = np.array([X[y == k].mean(axis=0) for k in range(3)])
    assert_array_equal(predicted, pairwise_distances_argmin(X, centroids))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_row_that_lacks_a_far_constant_is_still_judged_by_the_rest(form):
    X, y = documents(600, 400, 0.05)
    far = np.column_stack([X.toarray(), np.full(600, 1.7e15)])
    model = MinimumDistanceClassifier().fit(form(far), y)
    far[::7, -1] = 0
    assert_array_equal(model.predict(form(far)), MinimumDistanceClassifier().fit(X, y).predict(X))
    far[0, -1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.predict(form(far))


def test_assigned_prototypes_decide_and_the_scores_follow():
    model = MinimumDistanceClassifier().fit([[0], [8]], ["a", "b"])
    model.prototypes_ = [[0], [2]]
    assert (model.predict([[3]]), model.decision_function([[3]])) == ("b", 4)
    for bad in ([[0]], [[0], [np.nan]], [[0], [1e200]]):
        with pytest.raises(ValueError, match="prototypes"):
            model.prototypes_ = bad
    assert model.prototypes_.tolist() == [[0], [2]]
    with pytest.raises(AttributeError, match="cannot be assigned"):
        model.coef_ = [[1]]
