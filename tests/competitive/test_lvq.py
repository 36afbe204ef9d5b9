import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastpr import LVQ, backend

from ..datasets import load_table

RULES = ["glvq", "gmlvq", "lvq1", "olvq1"]


def digits():
    X, y = load_digits(return_X_y=True)
    return X[::2], y[::2], X[1::2], y[1::2]


@parametrize_with_checks([LVQ(rule=rule, n_epochs=10) for rule in RULES])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_worked_example():
    start = [[0, 0, 0], [1, 1, 1], [-1, -1, -1]]
    for settings in ({"prototype_labels": [1, 2, 2]}, {"prototypes_per_class": [1, 2]}):
        model = LVQ(rule="lvq1", init=start, n_epochs=0, **settings).fit(start, [1, 2, 2])
        assert model.predict([[0.2, 0.1, -0.3], [1.2, 0.9, 0.7]]).tolist() == [1, 2]


@pytest.mark.filterwarnings("ignore:self.within_class_std_dev_")
@pytest.mark.parametrize("name", ["letter", "satellite", "digits"])
@pytest.mark.parametrize(("rule", "gain"), list(zip(RULES, (0.05, 0.05, 0.02, 0.02), strict=True)))
def test_defaults_beat_the_nearest_class_mean(name, rule, gain):
    X, y, X_test, y_test = digits() if name == "digits" else load_table(name)
    baseline = NearestCentroid().fit(X, y).score(X_test, y_test)
    assert LVQ(rule=rule, random_state=0).fit(X, y).score(X_test, y_test) > baseline + gain


def test_glvq_and_gmlvq_steps_are_the_gradient_of_their_cost():
    rng = np.random.default_rng(0)
    x, W, omega = rng.normal(size=3), rng.normal(size=(2, 3)), rng.normal(size=(2, 3))
    omega /= np.linalg.norm(omega)

    def cost(W, omega):
        near, far = np.square((x - W) @ omega.T).sum(axis=1)
        return 4 / 3 / (1 + np.exp(-3 * (near - far) / (near + far)))

    steps = np.eye(6).reshape(6, 2, 3) * 1e-6
    by_w = [(cost(W + step, omega) - cost(W - step, omega)) / 2e-6 for step in steps]
    by_omega = [(cost(W, omega + step) - cost(W, omega - step)) / 2e-6 for step in steps]
    rates = {"learning_rate": 1e-7, "relevance_rate": 1e-7}
    after = backend.lvq_epoch([x], [0], W, [0, 1], rule="gmlvq", steepness=3, state=omega, **rates)
    np.testing.assert_allclose((W - after.prototypes).ravel() / 1e-7, by_w, atol=1e-5)
    np.testing.assert_allclose((omega - after.state).ravel() / 1e-7, by_omega, atol=1e-5)


@pytest.mark.parametrize("rule", ["glvq", "gmlvq"])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.uint8])
def test_scores_are_relative_distances(rule, form):
    X, y, X_test, _ = digits()
    model = LVQ(rule=rule, random_state=0).partial_fit(X[y != 4], y[y != 4], classes=range(10))
    omega = getattr(model, "omega_", np.eye(64))
    table = cdist(X_test @ omega.T, model.prototypes_ @ omega.T, "sqeuclidean")
    scores = model.decision_function(form(X_test))
    for label in set(model.prototype_labels_):
        own = model.prototype_labels_ == label
        near, far = table[:, own].min(axis=1), table[:, ~own].min(axis=1)
        np.testing.assert_allclose(scores[:, label], (far - near) / (far + near), atol=1e-12)
    assert (scores[:, 4] == -1).all()
    np.testing.assert_array_equal(model.predict(form(X_test)), scores.argmax(axis=1))


def test_gmlvq_finds_the_relevant_features():
    X = np.random.default_rng(0).normal(size=(1000, 8))
    y = X[:, 0] + X[:, 1] > 0
    model = LVQ(1, rule="gmlvq", random_state=0).fit(X, y)
    relevances = model.relevance_matrix_.diagonal()
    assert relevances.sum() == pytest.approx(1)
    assert relevances[:2].min() > relevances[2:].max()
    projected = cdist(model.project(X), model.project(model.prototypes_))
    np.testing.assert_array_equal(
        model.prototype_labels_[projected.argmin(axis=1)], model.predict(X)
    )
    assert LVQ(rule="gmlvq", n_components=2).fit(X, y).omega_.shape == (2, 8)
    assert not hasattr(LVQ().fit(X, y), "relevance_matrix_")


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("offset", "scale"), [(1e6, 1), (0, 2.0**-40), (0, 2.0**40)])
def test_offset_and_scale_do_not_matter(rule, offset, scale):
    X, y = load_iris(return_X_y=True)
    plain = LVQ(rule=rule, n_epochs=3, random_state=0).fit(X, y)
    moved = LVQ(rule=rule, n_epochs=3, random_state=0).fit(X * scale + offset, y)
    np.testing.assert_allclose((moved.prototypes_ - offset) / scale, plain.prototypes_, atol=1e-5)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("X", [[[1], [1], [5]], [[1], [1], [1]]])
def test_zero_distances_stay_finite(rule, X):
    model = LVQ(rule=rule, init=[[1], [1]]).fit(X, list("abb"))
    assert np.isfinite(model.prototypes_).all()
    assert np.isfinite(model.decision_function(X)).all()


@pytest.mark.parametrize("rule", RULES)
def test_a_stream_sorted_by_class_is_learned(rule):
    X, y = load_iris(return_X_y=True)
    model = LVQ(rule=rule, random_state=0)
    for _ in range(10):
        for first in range(0, 150, 10):
            model.partial_fit(X[first : first + 10], y[first : first + 10], classes=[0, 1, 2])
            assert model.decision_function(X[:2]).shape == (2, 3)
    assert np.bincount(model.prototype_labels_).tolist() == [3, 3, 3]
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize("rule", ["lvq1", "olvq1", "gmlvq"])
def test_partial_fit_goes_on_with_the_schedule(rule):
    X, y, _, _ = digits()
    streamed = LVQ(2, rule=rule, n_epochs=3, random_state=0)
    for _ in range(3):
        streamed.partial_fit(X, y)
    whole = LVQ(2, rule=rule, n_epochs=3, random_state=0).fit(X, y)
    np.testing.assert_array_equal(streamed.prototypes_, whole.prototypes_)


def test_in_a_pipeline_and_a_grid_search_on_a_data_frame():
    X, y = load_iris(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), LVQ(random_state=0))
    assert GridSearchCV(pipeline, {"lvq__rule": RULES}, cv=3).fit(X, y).best_score_ > 0.94


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prototypes_per_class": 0}, "prototypes_per_class"),
        ({"prototypes_per_class": [1, 2]}, "prototypes_per_class"),
        ({"prototypes_per_class": 10**12}, "prototypes_per_class"),
        ({"init": np.zeros((4, 4))}, "init has 4 rows"),
        ({"init": np.zeros((3, 4)), "prototype_labels": [0, 1, 7]}, "prototype_labels"),
        ({"rule": "lvq3"}, "rule"),
        ({"rule": "lvq1", "learning_rate": 2}, "learning_rate"),
        ({"rule": "gmlvq", "n_components": 9}, "n_components"),
    ],
)
def test_a_bad_parameter_is_named_and_changes_nothing(settings, message):
    model = LVQ().fit(*load_iris(return_X_y=True)).set_params(**settings)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.fit(*load_iris(return_X_y=True))
    assert pickle.dumps(model) == before
