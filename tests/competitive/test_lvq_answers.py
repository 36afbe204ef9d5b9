"""LVQ's probabilities and transforms."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit

from fastpr import LVQ

from .test_lvq import RULES, digits, wine


@pytest.mark.parametrize("rule", ["glvq", "gmlvq", "lgmlvq"])
def test_transform_gives_the_models_distances(rule):
    X, y = wine()
    model = LVQ(rule=rule, random_state=0).set_output(transform="pandas")
    found = model.fit_transform(X, y)
    assert found.columns[0] == "lvq0"
    if rule == "glvq":
        np.testing.assert_allclose(found, cdist(X, model.prototypes_))
    else:
        metric = model.relevance_matrix_.reshape(-1, 13, 13).mean(axis=0)
        np.testing.assert_allclose(cdist(found, found), cdist(X, X, "mahalanobis", VI=metric))


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("way", ["fit", "stream", "passes"])
def test_probabilities_are_calibrated_and_pick_out_the_doubtful_rows(rule, way):
    X, y, X_test, y_test = digits()
    model = LVQ(rule=rule, n_epochs=10, random_state=0)
    if way == "fit":
        model.fit(X, y)
    else:
        model.set_params(learning_rate=0.03 if way == "passes" else None)
        for rows in np.array_split(np.arange(len(X)), 3) * (5 if way == "passes" else 1):
            model.partial_fit(X[rows], y[rows])
    probabilities = model.predict_proba(X_test)
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == y_test
    np.testing.assert_array_equal(probabilities.argmax(axis=1), model.predict(X_test))
    assert confidence.mean() == pytest.approx(right.mean(), abs=0.03)
    assert right[confidence > np.quantile(confidence, 0.3)].mean() > 0.985


def test_probabilities_are_near_the_true_ones():
    y = np.arange(4000) % 2
    X = np.random.default_rng(0).normal(size=(4000, 10))
    X[:, 0] += 2 * y - 1
    found = LVQ(random_state=0).fit(X, y).predict_proba(X)[:, 1]
    assert np.abs(found - expit(2 * X[:, 0])).mean() < 0.07
