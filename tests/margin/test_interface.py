"""A class with a name from scikit-learn has the interface of that class."""

import inspect
import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model, svm

import fastpr

from ..cases import blobs, frame

# What scikit-learn's base classes leave on these, undocumented and without effect.
LEFT_OVER = {"C", "epsilon", "nu", "unused_param", "loss", "loss_functions", "power_t"}
OTHER_DEFAULTS = {"gamma", "probability"}
PEERS = [
    svm.SVC(),
    svm.SVC(kernel="linear", probability=True),
    svm.LinearSVC(),
    linear_model.Perceptron(),
]


def both_fitted(peer, X, y):
    ours = getattr(fastpr, type(peer).__name__)(**peer.get_params())
    return ours.fit(X, y), peer.fit(X, y)


@pytest.fixture(autouse=True)
def _ignore_deprecations():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(probability|prob[AB]_)", FutureWarning)
        yield


@pytest.mark.parametrize("peer", [svm.SVC, svm.LinearSVC, linear_model.Perceptron])
def test_parameters(peer):
    ours = inspect.signature(getattr(fastpr, peer.__name__)).parameters
    for name, theirs in inspect.signature(peer).parameters.items():
        assert ours[name].kind == theirs.kind
        assert ours[name].default == theirs.default or name in OTHER_DEFAULTS


@pytest.mark.parametrize("form", [frame, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("peer", PEERS, ids=repr)
def test_attributes_and_methods(peer, n_classes, form):
    X, y = blobs(60)
    ours, theirs = both_fitted(peer.set_params(random_state=0), form(X), y % n_classes)
    names = {name for name in dir(theirs) if not name.startswith("_") and hasattr(theirs, name)}
    for name in names - (LEFT_OVER - theirs.get_params().keys()):
        own, other = getattr(ours, name), getattr(theirs, name)
        if callable(other):
            assert [*inspect.signature(own).parameters] == [*inspect.signature(other).parameters]
        elif name.endswith("_"):
            assert (np.ndim(own), sparse.issparse(own)) == (np.ndim(other), sparse.issparse(other))
    assert hasattr(ours, "predict_proba") == hasattr(theirs, "predict_proba")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_attributes_of_an_svc_have_libsvms_values(n_classes, form):
    X, y = blobs(100)
    ours, theirs = both_fitted(svm.SVC(kernel="linear", tol=1e-9), form(X), y % n_classes)
    names = "support_ support_vectors_ n_support_ dual_coef_ coef_ intercept_ probA_ probB_"
    for name in [*names.split(), "shape_fit_", "fit_status_", "class_weight_"]:
        values = [getattr(model, name) for model in (ours, theirs)]
        dense = [value.toarray() if sparse.issparse(value) else value for value in values]
        np.testing.assert_allclose(*dense, atol=1e-3, err_msg=name)
