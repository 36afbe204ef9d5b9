"""LVQ with weights, missing values and codes for them."""

import pickle
from functools import partial

import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.metrics import recall_score
from sklearn.metrics.pairwise import nan_euclidean_distances
from sklearn.pipeline import make_pipeline

from fastpr import LVQ

from ..zoo import answers
from .test_lvq import RULES, digits, wine

# How a model learns: its parameters, and the number of batches.
WAYS = {"fit": ({}, 0), "stream": ({}, 8), "passes": ({"learning_rate": 0.02}, 8)}


def learned(way, X, y, weights=None, **settings):
    extra, n_batches = WAYS[way]
    model = LVQ(random_state=0, **extra, **settings)
    if not n_batches:
        return model.fit(X, y, weights)
    for rows in np.array_split(np.arange(len(X)), n_batches):
        model.partial_fit(
            X[rows], y[rows], np.unique(y), None if weights is None else weights[rows]
        )
    return model


def with_gaps(X, share=0.25):
    return np.where(np.random.default_rng(0).random(X.shape) < share, np.nan, X)


def with_codes(X, codes):
    rng, X = np.random.default_rng(0), X.copy()
    rows = np.arange(0, len(X), 3)
    X[rows, rng.integers(X.shape[1], size=len(rows))] = rng.choice(codes, len(rows))
    return X


def shifted(y, seed, distance=3.5):
    return np.random.default_rng(seed).normal(size=(len(y), 2)) + np.outer(y, [distance, 0]), y


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("way", WAYS)
def test_balanced_finds_a_class_of_one_row_in_a_thousand(rule, way):
    X, y = shifted((np.arange(24_000) % 1000 == 7) * 1, 0)
    X_test, y_test = shifted(np.arange(2000) % 2, 1)
    model = learned(way, X, y, rule=rule, n_epochs=3, class_weight="balanced")
    # A constant rate remembers only the last few rare rows.
    least = 0.7 if way == "passes" else 0.8
    assert recall_score(y_test, model.predict(X_test), average=None).min() > least


@pytest.mark.parametrize("way", WAYS)
def test_weights_decide_between_rows_that_disagree(way):
    X, y = shifted(np.arange(2000) % 2, 0)
    is_flipped = np.arange(2000) % 3 > 0
    model = learned(way, X, y ^ is_flipped, np.where(is_flipped, 1.0, 50), rule="lvq1")
    assert model.score(X, y) > 0.93


@pytest.mark.parametrize("way", WAYS)
def test_a_class_weight_is_a_weight_on_its_rows(way):
    X, y = shifted(np.arange(8000) % 2, 0, 1.5)
    by_class = learned(way, X, y.astype(str), class_weight={"1": 4})
    by_row = learned(way, X, y, 1.0 + 3 * y)
    shares = [
        model.predict_proba(X)[:, 1].mean() for model in (by_class, by_row, learned(way, X, y))
    ]
    assert shares[0] == pytest.approx(shares[1], abs=0.03)
    assert shares[0] > shares[2] + 0.05


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("weight", [1e308, 1e-320])
def test_weights_that_float64_cannot_sum_are_refused(way, weight):
    X, y = wine()
    with pytest.raises(ValueError, match="sample_weight or class_weight is too"):
        learned(way, X, y, np.full(len(X), weight))


def test_equal_weights_are_none_and_a_class_without_weight_is_never_predicted():
    X, y = wine()
    plain = learned("fit", X, y)
    np.testing.assert_array_equal(learned("fit", X, y, 0.3).prototypes_, plain.prototypes_)
    for model in (learned("fit", X, y, y > 0), learned("fit", X, y, class_weight={0: 0})):
        assert not model.predict_proba(X)[:, 0].any()


@pytest.mark.parametrize("rule", RULES)
def test_gaps_cost_less_than_imputing_means(rule):
    X, y, X_test, y_test = digits()
    X, X_test, model = with_gaps(X), with_gaps(X_test), LVQ(rule=rule, n_epochs=10, random_state=0)
    imputed = make_pipeline(SimpleImputer(), model).fit(X, y).score(X_test, y_test)
    assert model.fit(X, y).score(X_test, y_test) > imputed


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("way", WAYS)
def test_every_method_takes_gaps(rule, way):
    X, y = wine()
    order = np.random.default_rng(0).permutation(len(X))
    gappy = np.c_[with_gaps(X + 1000, 0.15), np.full(len(X), np.nan)]
    gappy[0] = np.nan
    model = pickle.loads(pickle.dumps(learned(way, gappy[order], y[order], rule=rule)))
    found = answers(model, gappy)
    assert all(np.isfinite(answer).all() for answer in found.values())
    np.testing.assert_array_equal(found["predict"], found["predict_proba"].argmax(axis=1))
    np.testing.assert_allclose(found["predict_proba"][0], 1 / 3)
    assert model.score(gappy, y) > 0.88


def test_a_row_is_compared_on_the_features_that_it_has():
    X, y = wine()
    model, gappy = LVQ(random_state=0).fit(X, y), with_gaps(X)
    share_known = np.mean(gappy == gappy, axis=1, keepdims=True)
    expected = nan_euclidean_distances(gappy, model.prototypes_) * np.sqrt(share_known)
    np.testing.assert_allclose(model.transform(gappy), expected)


def test_a_stream_learns_a_column_that_starts_late():
    X, y = shifted(np.arange(2000) % 2, 0)
    X += 1000
    late = X.copy()
    late[:1000, 0] = np.nan
    assert learned("stream", late, y).score(X, y) > 0.93


@pytest.mark.parametrize("rule", ["glvq", "gmlvq", "lgmlvq"])
def test_infinity_among_gaps_is_refused_by_its_column(rule):
    X, y = wine()
    model, X = LVQ(rule=rule).fit(X, y), with_gaps(X)
    X[5, 7] = np.inf
    for method in (model.predict, model.predict_proba, model.transform, partial(model.fit, y=y)):
        with pytest.raises(ValueError, match="infinity, in column 7"):
            method(X)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("codes", [[-9999.0], [-999.0, 9999.0]])
def test_codes_in_a_third_of_the_rows_are_found(rule, way, codes):
    X, y, X_test, y_test = digits()
    with pytest.warns(UserWarning, match="LVQ takes .* for missing values") as caught:
        model = learned(way, with_codes(X[:, 16:], codes), y, rule=rule, n_epochs=5)
    assert caught[0].filename == __file__
    assert model.missing_values_.tolist() == codes
    clean = learned(way, X[:, 16:], y, rule=rule, n_epochs=5).score(X_test[:, 16:], y_test)
    assert model.score(with_codes(X_test[:, 16:], codes), y_test) > clean - 0.03


def test_a_given_code_is_nan():
    X, y = wine()
    gappy = with_gaps(X)
    coded = np.nan_to_num(gappy, nan=-1)
    ours, expected = learned("fit", coded, y, missing_values=-1), learned("fit", gappy, y)
    np.testing.assert_equal(answers(ours, coded), answers(expected, gappy))


def test_what_is_no_code_is_left_alone():
    X, y = wine()
    for column in (np.where(y == 0, -9999, X[:, 0]), np.arange(len(X)) % 2 * 9999):
        assert LVQ().fit(np.c_[X, column], y).missing_values_.size == 0
    assert LVQ(missing_values=np.nan).fit(with_codes(X, [-9999]), y).missing_values_.size == 0


@pytest.mark.parametrize("timeout", [60, -60, 999])
@pytest.mark.parametrize("is_sorted_stream", [False, True])
def test_a_timeout_that_points_to_a_class_is_no_code(timeout, is_sorted_stream):
    rng, y = np.random.default_rng(0), np.arange(1800) // 300
    X, late = rng.normal(5, 1, (1800, 6)), np.flatnonzero(rng.random(1800) < 0.45)
    X[late, y[late]] = timeout
    model = learned("stream" if is_sorted_stream else "fit", X, y)
    assert model.missing_values_.size == 0
    assert model.score(X[late], y[late]) > 0.95


@pytest.mark.parametrize("code", [99, -99.9, -999.25, 8888, -32768, 1e20])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_usual_codes_are_found(code, dtype):
    X, y = wine()
    with pytest.warns(UserWarning, match="LVQ takes"):
        model = learned("fit", with_codes(X, [code]).astype(dtype), y, n_epochs=0)
    assert model.missing_values_.tolist() == [dtype(code)]
