"""A class with the name of one of scikit-learn's has its interface."""

import inspect

import pytest
from sklearn import cluster, decomposition
from sklearn.feature_extraction import text

import fastpr

from .zoo import FRAME, TEXTS

PEERS = [
    (cluster.KMeans, FRAME),
    (decomposition.PCA, FRAME),
    (text.CountVectorizer, TEXTS),
    (text.TfidfVectorizer, TEXTS),
]
each_peer = pytest.mark.parametrize(("peer", "X"), PEERS, ids=[peer.__name__ for peer, _ in PEERS])


def by_position(function):
    parameters = inspect.signature(function).parameters.values()
    return [one.name for one in parameters if one.kind is one.POSITIONAL_OR_KEYWORD]


@each_peer
def test_parameters_have_the_same_places_and_defaults(peer, X):
    ours = getattr(fastpr, peer.__name__)
    assert by_position(ours) == by_position(peer)
    assert ours().get_params().items() >= peer().get_params().items()


@each_peer
def test_every_public_name_is_there_and_methods_take_the_same_arguments(peer, X):
    ours, theirs = getattr(fastpr, peer.__name__)().fit(X), peer().fit(X)
    names = [name for name in dir(theirs) if not name.startswith("_") and hasattr(theirs, name)]
    assert [name for name in names if not hasattr(ours, name)] == []
    for name in names:
        if inspect.ismethod(method := getattr(theirs, name)):
            wanted = by_position(method)
            assert by_position(getattr(ours, name))[: len(wanted)] == wanted, name
