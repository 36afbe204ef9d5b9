"""A class with the name of one of scikit-learn's or hmmlearn's has its interface."""

import inspect

import numpy as np
import pytest
from hmmlearn import hmm
from scipy import sparse
from sklearn import cluster, decomposition, linear_model, svm
from sklearn.base import clone
from sklearn.feature_extraction import text

import fastpr

from .cases import blobs, frame
from .zoo import FRAME, TEXTS

pytestmark = pytest.mark.filterwarnings("ignore:.*(probability|prob[AB]_):FutureWarning")

BETTER_DEFAULTS = {"gamma", "probability", "n_iter", "min_covar", "covars_prior"}
# What scikit-learn's base classes leave on these, undocumented and without effect.
LEFT_OVER = {"C", "epsilon", "nu", "unused_param", "loss", "loss_functions", "power_t"}
X, Y = blobs(60)
COUNTS = np.random.default_rng(0).poisson(np.repeat([[2, 9], [8, 3]], 30, axis=0))
CLASSIFIERS = [
    svm.SVC(random_state=0),
    svm.SVC(kernel="linear", probability=True, random_state=0),
    svm.LinearSVC(random_state=0),
    linear_model.Perceptron(),
]
FITS = [
    (cluster.KMeans(random_state=0), [FRAME]),
    (decomposition.PCA(), [FRAME]),
    (text.CountVectorizer(), [TEXTS]),
    (text.TfidfVectorizer(), [TEXTS]),
    *(
        (peer, [form(X), Y % n_classes])
        for peer in CLASSIFIERS
        for form in (frame, sparse.csr_array)
        for n_classes in (2, 4)
    ),
    *(
        (
            kind(2, n_iter=3, random_state=0),
            [COUNTS[:, :1] if kind is hmm.CategoricalHMM else COUNTS],
        )
        for kind in (getattr(hmm, name) for name in hmm.__all__)
    ),
]


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_") and hasattr(thing, name)}


def assert_same_arguments(ours, theirs):
    """Ours may take more, after theirs."""
    own = inspect.signature(ours).parameters
    for place, (name, other) in enumerate(inspect.signature(theirs).parameters.items()):
        if other.kind == other.VAR_KEYWORD:
            continue
        assert own[name].kind == other.kind, (ours, name)
        assert other.kind == other.KEYWORD_ONLY or list(own)[place] == name, (ours, name)
        assert own[name].default == other.default or name in BETTER_DEFAULTS, (ours, name)


@pytest.mark.parametrize("peer", dict.fromkeys(type(peer) for peer, _ in FITS))
def test_parameters_have_the_same_places_and_defaults(peer):
    ours = getattr(fastpr, peer.__name__)
    assert_same_arguments(ours, peer)
    assert public(peer()) - LEFT_OVER <= public(ours())


@pytest.mark.parametrize(("peer", "data"), FITS, ids=[type(peer).__name__ for peer, _ in FITS])
def test_a_fitted_model_has_the_same_attributes_and_methods(peer, data):
    ours = getattr(fastpr, type(peer).__name__)(**peer.get_params()).fit(*data)
    theirs = clone(peer).fit(*data)
    is_hmm = type(peer).__name__ in hmm.__all__
    for name in public(theirs) - (LEFT_OVER - peer.get_params().keys()):
        own, other = getattr(ours, name), getattr(theirs, name)
        # The second argument of those two may be the states too, and is named y.
        if inspect.ismethod(other) and not (is_hmm and name in ("fit", "score")):
            assert_same_arguments(own, other)
        elif name == "monitor_":
            assert public(other) <= public(own)
        elif name == "n_features":
            assert own == other
        elif sparse.issparse(own) or sparse.issparse(other):
            assert type(own) is type(other), name
        elif name.endswith("_"):
            # The number of support vectors depends on the solver.
            size = np.ndim if isinstance(peer, svm.SVC) else np.shape
            assert size(own) == size(other), name
    assert hasattr(ours, "predict_proba") == hasattr(theirs, "predict_proba")
