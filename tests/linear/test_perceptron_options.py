"""The parameters that `Perceptron` has from scikit-learn, against its results."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model

import fastpr
from fastpr import Perceptron, threads

from ..cases import blobs
from .test_perceptron import noisy
from .test_perceptron_untidy import hashed

IN_ORDER = {"max_iter": 4, "tol": None, "shuffle": False}
PLAIN = {"standardize": False, "average": False}


def assert_same_model(ours, theirs):
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-9)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-9)
    assert ours.t_ == theirs.t_


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "settings",
    [
        {"penalty": "l2", "alpha": 0.05, "eta0": 0.5},
        {"penalty": "l2", "alpha": 2},
        {"penalty": "l1", "alpha": 0.01, "fit_intercept": False},
        {"penalty": "elasticnet", "alpha": 0.01, "l1_ratio": 0.4, "class_weight": "balanced"},
        {"penalty": "l1", "early_stopping": True, "tol": 1e-3, "max_iter": 99, "warm_start": True},
    ],
    ids=str,
)
def test_a_penalty_gives_scikit_learns_model(settings, n_classes, form):
    X, y = blobs(300, 19)
    X, y, weights = form(X), y % n_classes, np.linspace(0.5, 2, len(y))
    ours, theirs = (make(**IN_ORDER | settings) for make in (Perceptron, linear_model.Perceptron))
    for _ in range(2):
        assert_same_model(*(model.fit(X, y, sample_weight=weights) for model in (ours, theirs)))
    assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)
    if not (ours.early_stopping or ours.class_weight):
        assert_same_model(ours.partial_fit(X, y), theirs.partial_fit(X, y))


def test_with_a_penalty_each_class_ends_when_its_loss_stays():
    X, y = noisy()
    settings = {"penalty": "l2", "alpha": 0, "shuffle": False}
    assert_same_model(
        Perceptron(**settings).fit(X, y), linear_model.Perceptron(**settings).fit(X, y)
    )


def test_threads_and_short_calls_change_no_penalized_model(monkeypatch):
    X, y = blobs(3000, 100)
    model = Perceptron(penalty="l1", max_iter=2, tol=None)
    with threads(1):
        expected = model.fit(X, y).coef_
    monkeypatch.setattr("fastpr.backend.core.blocks.CALL_WORK", 50_000)
    with threads(3):
        assert_array_equal(model.fit(X, y).coef_, expected)


@pytest.mark.parametrize(
    ("settings", "start"),
    [
        ({"eta0": 0.3}, (np.arange(5.0), 2)),
        ({"fit_intercept": False}, ([np.arange(5.0)],)),
        ({"class_weight": {1: 3.5}}, ()),
        ({"class_weight": "balanced", "warm_start": True}, ()),
        ({"early_stopping": True, "validation_fraction": 0.3, "tol": 1e-3, "max_iter": 99}, ()),
    ],
    ids=str,
)
def test_the_plain_rule_gives_scikit_learns_model(settings, start):
    X, y = noisy(n_classes=2)
    ours = Perceptron(**IN_ORDER | PLAIN | settings)
    theirs = linear_model.Perceptron(**IN_ORDER | settings)
    for _ in range(2):
        assert_same_model(ours.fit(X, y, *start), theirs.fit(X, y, *map(np.copy, start)))


@pytest.mark.parametrize("settings", [{}, {"rule": "batch"}, {"init": "bisector"}], ids=str)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_without_an_intercept_a_constant_column_stands_in(form, settings):
    X, y = blobs(1000, 4)  # 208 features fill whole vectors
    X = form(np.c_[(X + 2) * [1e-6, 1, 1e6, 1], np.full(1000, 7), np.zeros((1000, 203))])
    model = Perceptron(fit_intercept=False, max_iter=50, tol=None, **settings).fit(X, y)
    assert model.score(X, y) > Perceptron().fit(X, y).score(X, y) - 0.03
    assert not model.partial_fit(X, y).intercept_.any()


def test_a_start_without_errors_is_kept():
    X, y = hashed(900, 2**16, 30)
    model = Perceptron(warm_start=True).fit(X, y)
    coef, intercept = model.coef_, model.intercept_
    # Most words are absent from these rows.
    for fitted in (model.sparsify().fit(X[:60], y[:60]), Perceptron().fit(X, y, coef, intercept)):
        assert fitted.n_iter_ == 1
        assert_allclose(fitted.coef_, coef, atol=1e-9)
        assert_allclose(fitted.intercept_, intercept)


def test_class_weights_move_the_default_rule():
    X, y = noisy(3000, n_classes=2)
    shares = [Perceptron(class_weight={1: w}).fit(X, y).predict(X).mean() for w in (0.1, 1, 10)]
    assert shares[0] + 0.1 < shares[1] < shares[2] - 0.1


@pytest.mark.parametrize("rule", ["online", "batch"])
def test_early_stopping_ends_a_noisy_fit_with_a_good_model(rule):
    X, y = noisy(3000)
    model = Perceptron(rule=rule, early_stopping=True).fit(X, y)
    assert 5 < model.n_iter_ < 20
    as_long = Perceptron(rule=rule, max_iter=model.n_iter_, tol=None).fit(X, y)
    assert model.score(X, y) > as_long.score(X, y) - 0.02


def test_a_sparse_coef_predicts_saves_and_goes_on(tmp_path):
    X, y = noisy()
    dense, thin = Perceptron().fit(X, y), Perceptron().fit(X, y).sparsify()
    fastpr.save(thin, tmp_path / "model")
    loaded = fastpr.load(tmp_path / "model")
    assert sparse.issparse(loaded.coef_)
    assert_allclose(loaded.decision_function(X), dense.decision_function(X))
    assert_array_equal(thin.densify().coef_, dense.coef_)
    assert_array_equal(loaded.partial_fit(X, y).coef_, dense.partial_fit(X, y).coef_)


@pytest.mark.parametrize(
    ("settings", "start", "message"),
    [
        ({"eta0": 0}, (), "eta0"),
        ({"penalty": "l3"}, (), "penalty"),
        ({"penalty": "l1", "alpha": -1}, (), "alpha"),
        ({"penalty": "elasticnet", "l1_ratio": 2}, (), "l1_ratio"),
        ({"penalty": "l2", "rule": "batch"}, (), "rule='online'"),
        ({"penalty": "l1", "eta0": 1e308}, (), "overflowed"),
        ({"class_weight": dict.fromkeys(range(3), 0)}, (), "class_weight"),
        ({"early_stopping": True, "validation_fraction": 1}, (), "validation_fraction"),
        ({"early_stopping": True, "validation_fraction": 0.001}, (), "too few rows"),
        ({}, (np.zeros(5),), "coef_init must have 3 row"),
        ({}, (None, [0]), "intercept_init"),
        ({"fit_intercept": False}, (None, [1, 1, 1]), "must start at 0"),
    ],
)
def test_a_bad_setting_is_named(settings, start, message):
    with pytest.raises(ValueError, match=message):
        Perceptron(**settings).fit(*noisy(), *start)


def test_a_stream_cannot_begin_with_balanced_classes():
    with pytest.raises(ValueError, match="class_weight"):
        Perceptron(class_weight="balanced").partial_fit(*noisy())


def test_weights_by_position_are_not_taken_for_coefficients():
    X, y, weights = np.eye(4), [0, 0, 1, 1], [1, 2, 3, 4]
    with pytest.raises(ValueError, match="X is square"):
        Perceptron().fit(X, y, weights)
    named = Perceptron().fit(X[:, 1:], y, sample_weight=weights)
    np.testing.assert_array_equal(Perceptron().fit(X[:, 1:], y, weights).coef_, named.coef_)
