import numpy as np
import pytest
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from fastpr import NaiveBayes

from ..cases import blobs

X, Y = blobs()
CODES = np.c_[X[:, 0] > 1, np.digitize(X[:, 1], [-1, 0, 2, 4]), np.digitize(X[:, 2], [0, 3])]
PRIORS = [0.1, 0.2, 0.3, 0.4]


@pytest.mark.parametrize(
    "settings",
    [{"alpha": 1}, {"alpha": 0.1, "fit_prior": False}, {"alpha": 30, "class_prior": PRIORS}],
)
@pytest.mark.parametrize("lookup_size", [0, 10**6], ids=["searched", "tabled"])
def test_alpha_gives_categorical_nb(settings, lookup_size, monkeypatch):
    monkeypatch.setattr("fastpr.backend.bayes.naive_bayes.MAX_LOOKUP_SCORES", lookup_size)
    weights = 1 + np.arange(len(Y)) % 3
    ours = NaiveBayes(categorical="all", **settings)
    for rows in np.array_split(np.arange(len(Y)), 3):
        ours.partial_fit(CODES[rows], Y[rows], classes=range(4), sample_weight=weights[rows])
    expected = CategoricalNB(**settings).fit(CODES, Y, weights).predict_proba(CODES)
    np.testing.assert_allclose(ours.predict_proba(CODES), expected)
    alone = CategoricalNB(**settings).fit(CODES[:, [1]], Y, weights).predict_proba([[2]])
    np.testing.assert_allclose(list(ours.table(1)[2].values()), alone[0])


def test_priors_give_gaussian_nb():
    ours, theirs = (m(priors=PRIORS, var_smoothing=0).fit(X, Y) for m in (NaiveBayes, GaussianNB))
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"priors": [1, 1]}, "priors must have length 4"),
        ({"class_prior": [0, 0, 0, 0]}, "class_prior must be above 0"),
        ({"priors": PRIORS, "class_prior": PRIORS}, "give only one"),
        ({"alpha": -1}, "alpha must be at least 0"),
    ],
)
def test_bad_parameters_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        NaiveBayes(**settings).fit(X, Y)
