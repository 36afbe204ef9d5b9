import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, make_classification
from sklearn.ensemble import AdaBoostClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastpr import SVC, AdaBoost, NaiveBayes, reference, threads
from fastpr.backend.boosting import sorting, stumps

from ..datasets import load_table


def column(values):
    return np.array(values, float)[:, None]


def blobs(n_classes, n_rows=300):
    return make_classification(n_rows, 8, n_informative=5, n_classes=n_classes, random_state=0)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore:Can't check dok sparse matrix")
@parametrize_with_checks([AdaBoost(), AdaBoost(LogisticRegression(), n_estimators=3)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_two_classes_follow_the_textbook():
    X, y = blobs(2, 40)
    model = AdaBoost(n_estimators=8).fit(X, y)
    D, signs, scores = np.full(len(X), 1 / len(X)), 2 * y - 1, 0
    for found, vote, staged in zip(
        model.estimators_, model.estimator_weights_, model.staged_predict(X), strict=True
    ):
        stump = reference.best_stump(X, y, D)
        h = 2 * np.where(X[:, stump.feature] <= stump.threshold, stump.left, stump.right) - 1
        error = D[h != signs].sum()
        alpha = math.log((1 - error) / error) / 2
        D *= np.exp(-alpha * signs * h)
        D /= D.sum()
        scores += alpha * h
        assert found == stump
        assert vote == pytest.approx(2 * alpha)
        np.testing.assert_array_equal(staged, scores > 0)


def test_ten_point_worked_example():
    X, y = column(range(10)), [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]
    model = AdaBoost(n_estimators=3).fit(X, y)
    assert [stump.threshold for stump in model.estimators_] == [2.5, 8.5, 5.5]
    np.testing.assert_allclose(model.estimator_errors_, [3 / 10, 3 / 14, 2 / 11])
    assert list(model.staged_score(X, y)) == [0.7, 0.7, 1.0]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("estimator", [None, GaussianNB(), DecisionTreeClassifier(max_depth=2)])
def test_agrees_with_scikit_learn(estimator, n_classes):
    X, y = blobs(n_classes)
    X, weights = X.astype(np.float32), np.random.default_rng(0).random(len(X))
    settings = {"n_estimators": 12, "learning_rate": 0.7}
    ours = AdaBoost(estimator, criterion="gini", **settings).fit(X, y, weights)
    theirs = AdaBoostClassifier(estimator, random_state=0, **settings).fit(X, y, weights)
    for name in ("estimator_weights_", "estimator_errors_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name)[: ours.n_iter_], 1e-5)
    for name in ("predict", "decision_function", "predict_proba", "predict_log_proba"):
        np.testing.assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), atol=1e-5)
    for name in ("staged_predict", "staged_decision_function", "staged_predict_proba"):
        stages = [list(getattr(model, name)(X)) for model in (ours, theirs)]
        np.testing.assert_allclose(*stages, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "two_classes"),
    [("letter", True), ("satellite", True), ("satellite", False), ("svmguide1", False)],
)
def test_within_a_point_of_scikit_learn(name, two_classes):
    X, y, X_test, y_test = load_table(name)
    if two_classes:
        y, y_test = (np.isin(labels, np.unique(y)[::2]) for labels in (y, y_test))
    ours, theirs = (
        model.fit(X, y).score(X_test, y_test)
        for model in (AdaBoost(), AdaBoostClassifier(random_state=0))
    )
    assert ours >= theirs - 0.01


def test_importances_are_shares_of_the_vote():
    X = np.random.default_rng(0).normal(size=(500, 5))
    y = 3 * X[:, 1] + X[:, 3] > 0
    for estimator in (None, DecisionTreeClassifier(max_depth=1)):
        importances = AdaBoost(estimator, n_estimators=20).fit(X, y).feature_importances_
        assert importances.sum() == pytest.approx(1)
        assert importances.argsort()[-2:].tolist() == [3, 1]
    assert not hasattr(AdaBoost(GaussianNB()).fit(X, y), "feature_importances_")


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([0, 1, np.nan, np.nan], [0, 0, 1, 1]),
        ([0, np.nan, 2, 3], [0, 0, 1, 1]),
        ([0, 1, np.nan, 3], [0, 0, 1, 1]),
        ([0, 1, np.nextafter(1, 2)], [0, 0, 1]),
        ([0, np.nextafter(1, 0), 1], [0, 0, 1]),
        ([1.6e308, 1.7e308], [0, 1]),
        ([0, 5e-324], [0, 1]),
    ],
)
def test_a_first_stump_without_error_ends_boosting(x, y):
    model = AdaBoost().fit(column(x), y)
    assert model.estimator_weights_.tolist() == [1.0]
    assert model.predict(column(x)).tolist() == y


def test_nan_first_met_in_prediction_goes_to_the_heavier_side():
    assert AdaBoost().fit(column([0, 1, 2]), [0, 1, 1]).predict([[np.nan]]) == 1
    assert AdaBoost().fit(column([0, 1, 2]), [0, 0, 1]).predict([[np.nan]]) == 0


@pytest.mark.parametrize("rate", [8, 1e6])
@pytest.mark.parametrize("estimator", [None, DecisionTreeClassifier(max_depth=1)])
def test_weights_do_not_run_away(estimator, rate):
    X = column(range(6))
    model = AdaBoost(estimator, n_estimators=30, learning_rate=rate).fit(X, [0, 0, 1, 0, 1, 1])
    assert np.isfinite(model.estimator_weights_).all()
    assert np.isfinite(model.predict_log_proba(X)).all()
    assert model.estimator_errors_.min() > 0


@pytest.mark.parametrize("X", [[[0, 0], [0, 1], [1, 0], [1, 1]], np.ones((4, 2))])
def test_warns_when_nothing_beats_chance(X):
    with pytest.warns(ConvergenceWarning, match="no better than chance"):
        model = AdaBoost().fit(X, [0, 1, 1, 0])
    np.testing.assert_array_equal(model.predict_proba(X), 0.5)
    np.testing.assert_array_equal(model.feature_importances_, 0)


def test_zero_weights_leave_rows_out():
    X = column([0, 1, 5, 6, 10, 11])
    model = AdaBoost().fit(X, list("aabbcc"), [0, 0, 1e308, 1e308, 1e308, 1e308])
    assert model.predict(X).tolist() == list("bbbbcc")


def test_blocks_and_threads_change_nothing(monkeypatch):
    X, y = load_digits(return_X_y=True)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    whole = AdaBoost().fit(X, y)
    monkeypatch.setattr(stumps, "SPLIT_BLOCK_VALUES", 9000)
    monkeypatch.setattr(stumps, "BLOCK_VOTES", 9000)
    for n in (1, 2):
        with threads(n):
            in_blocks = AdaBoost().fit(X.astype(np.float32), y)
            assert in_blocks.estimators_ == whole.estimators_
            np.testing.assert_array_equal(in_blocks.predict_proba(X), whole.predict_proba(X))


def test_copies_are_seeded_and_take_sparse_rows_and_string_labels():
    X, y = load_iris(return_X_y=True)
    X, y = sparse.csr_array(X), np.array(list("abc"))[y]
    tree = ExtraTreeClassifier(max_depth=2, class_weight={"a": 1, "b": 2, "c": 1})
    first, second = (AdaBoost(tree, n_estimators=15).fit(X, y) for _ in range(2))
    np.testing.assert_array_equal(first.estimator_weights_, second.estimator_weights_)
    assert len({tree.random_state for tree in first.estimators_}) == first.n_iter_
    assert first.score(X, y) > 0.9


def test_data_frames_and_pickles():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    X = X.astype("Float64")
    X.iloc[::7, 0] = pd.NA
    model = pickle.loads(pickle.dumps(AdaBoost().fit(X, y)))
    assert model.feature_names_in_.tolist() == X.columns.tolist()
    assert model.score(X, y) > 0.99
    with pytest.raises(ValueError, match="feature names"):
        model.predict(X[X.columns[::-1]])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_estimators": 0}, "n_estimators"),
        ({"learning_rate": 0}, "learning_rate"),
        ({"learning_rate": 1e308}, "learning_rate"),
        ({"criterion": "entropy"}, "criterion"),
        ({"estimator": KNeighborsClassifier()}, "sample_weight"),
        ({"estimator": LinearRegression()}, "classifier"),
        ({"estimator": "stump"}, "classifier"),
    ],
)
def test_bad_settings_leave_the_model_as_it_was(settings, message):
    model = AdaBoost().fit(column([0, 1]), [0, 1])
    with pytest.raises((ValueError, TypeError), match=message):
        model.set_params(**settings).fit(*blobs(3))
    assert model.predict(column([0, 1])).tolist() == [0, 1]


def test_infinity_is_refused():
    model, X = AdaBoost().fit(column([0, 1]), [0, 1]), column([np.nan, -np.inf])
    for call in (
        model.predict,
        lambda X: list(model.staged_predict(X)),
        lambda X: model.fit(X, [0, 1]),
    ):
        with pytest.raises(ValueError, match="infinity"):
            call(X)


@pytest.mark.parametrize("field", ["feature", "left", "right"])
def test_indices_in_fitted_state_are_checked(field):
    model = AdaBoost().fit(column([0, 1]), [0, 1])
    model._estimators = model._estimators._replace(**{field: np.array([2])})
    for call in (model.predict, lambda X: list(model.staged_predict(X))):
        with pytest.raises(ValueError, match=field):
            call([[0.0]])


@pytest.mark.parametrize("estimator", [SVC(), LogisticRegression(), NaiveBayes()], ids=repr)
@pytest.mark.parametrize("weight", [None, 1 / 36])
def test_a_regularised_member_starts_as_it_would_alone(estimator, weight):
    y = np.repeat(np.arange(4), [12, 10, 8, 6])
    X = 6 * np.column_stack([y % 2, y // 2]) + np.random.default_rng(0).normal(size=(36, 2))
    model = AdaBoost(estimator).fit(X, y, weight)
    method = "predict_proba" if isinstance(estimator, NaiveBayes) else "decision_function"
    alone = getattr(clone(estimator).fit(X, y), method)(X)
    np.testing.assert_allclose(getattr(model.estimators_[0], method)(X), alone, atol=1e-6)
    assert model.score(X, y) > 0.95


def test_a_class_of_weight_zero_is_left_out():
    X, y = blobs(3)
    weighted, two = AdaBoost().fit(X, y, y < 2), AdaBoost().fit(X[y < 2], y[y < 2])
    np.testing.assert_allclose(weighted.estimator_weights_, two.estimator_weights_)
    np.testing.assert_array_equal(weighted.predict(X), two.predict(X))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_long_features_are_sorted_in_steps_to_the_same_stumps(n_classes, monkeypatch):
    X, y = blobs(n_classes, 2000)
    rng = np.random.default_rng(0)
    X[:, :3], X[:, 3], X[:, 4] = X[:, :3].round(), np.maximum(X[:, 3], 0), np.nan
    X[:, 1:6][rng.random((2000, 5)) < 0.1] = np.nan
    weights = rng.integers(3, size=2000)
    whole = AdaBoost(n_estimators=20).fit(X, y, weights)
    monkeypatch.setattr(stumps, "MAX_SHORT_ROWS", 100)
    monkeypatch.setattr(sorting, "STEP_ROWS", 300)
    assert AdaBoost(n_estimators=20).fit(X, y, weights).estimators_ == whole.estimators_


def test_the_refusal_of_sparse_rows_names_the_way_on():
    with pytest.raises(TypeError, match=r"toarray.*PCA.*DecisionTreeClassifier"):
        AdaBoost().fit(sparse.eye_array(2), [0, 1])
