import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.neighbors import NearestCentroid

from fastpr import MinimumDistanceClassifier


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_agrees_with_scikit_learn_and_with_its_linear_form(load):
    X, y = load(return_X_y=True)
    ours, theirs = MinimumDistanceClassifier().fit(X, y), NearestCentroid().fit(X, y)
    assert_allclose(ours.prototypes_, theirs.centroids_)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    scores = X @ theirs.centroids_.T - (theirs.centroids_**2).sum(axis=1) / 2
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


def test_sparse_input_is_refused():
    with pytest.raises(TypeError, match="dense"):
        MinimumDistanceClassifier().fit(sparse.eye_array(2), [0, 1])
