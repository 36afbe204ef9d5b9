"""The perceptron on wild values, hashed features and sorted streams."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fastpr
from fastpr import Perceptron

from ..cases import blobs
from ..datasets import load_table
from ..helpers import peak_bytes


def stream(X, y, batch_rows, model=None):
    model, classes = model or Perceptron(), np.unique(y)
    for first in range(0, len(y), batch_rows):
        model.partial_fit(X[first : first + batch_rows], y[first : first + batch_rows], classes)
    return model


def hashed(n_rows, n_features, n_classes):
    """Five words a row, of which the first is its class's own."""
    rng, y = np.random.default_rng(0), np.arange(n_rows) % n_classes
    words = np.column_stack([y, rng.integers(n_classes, 2000, size=(n_rows, 4))])
    columns = rng.choice(n_features, 2000, replace=False)[words].ravel()
    cells = np.arange(n_rows).repeat(5), columns
    return sparse.csr_array((np.ones(len(columns)), cells), (n_rows, n_features)), y


@pytest.mark.parametrize("wild", [-999, 1e9, 1e100])
@pytest.mark.parametrize("row", [0, 777])
def test_one_wild_value_costs_its_feature_nothing(wild, row):
    X, y = blobs(2000)
    fresh, spoiled = blobs(5000, seed=1), X.copy()
    spoiled[row, 1] = wild
    floor = Perceptron().fit(X, y).score(*fresh) - 0.01
    assert Perceptron().fit(spoiled, y).score(*fresh) > floor
    assert stream(spoiled, y, 50).score(*fresh) > floor


def test_a_wild_row_is_separated_too():
    X, y = np.array([[0.0], [1], [2], [3], [4], [10], [11], [12], [13], [1e9]]), np.arange(10) > 4
    model = Perceptron().fit(X, y)
    assert model.converged_
    assert model.score(X, y) == 1


@pytest.mark.parametrize("weight", [0, 1])
@pytest.mark.parametrize("signal", [0, 1])
def test_a_far_sparse_column_with_one_zero(signal, weight):
    rng, y = np.random.default_rng(0), np.arange(1500) % 3
    X = (rng.random((1500, 400)) < 0.02) * 1.0
    X[np.arange(1500), y] = 3 * (1 - signal)
    X[:, -1] = 1.7e9 + signal * (10 * y + rng.random(1500))
    X[-1, -1], weights = 0, np.append(np.ones(1499), weight)
    packed, dense = (
        Perceptron(max_iter=20, tol=None).fit(rows, y, weights) for rows in (sparse.csr_array(X), X)
    )
    assert packed.score(sparse.csr_array(X), y) > 0.99
    assert_allclose(packed.coef_, dense.coef_, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_an_epoch_in_short_calls_gives_the_same_bits(form, monkeypatch):
    X, y = blobs(1001, 200)
    X = form(np.where(np.abs(X) > 3, X, 0))
    whole = Perceptron(max_iter=2, tol=None).fit(X, y)
    expected = whole.predict(X)
    monkeypatch.setattr("fastpr.backend.core.blocks.CALL_WORK", 50_000)
    monkeypatch.setattr("fastpr.linear._base.MAX_SCORES", 400)
    assert_array_equal(Perceptron(max_iter=2, tol=None).fit(X, y).coef_, whole.coef_)
    assert_array_equal(whole.predict(X), expected)


def test_features_that_never_occur_take_no_room_in_training(tmp_path):
    X, y = hashed(900, 2**17, 30)
    used = np.unique(X.indices)
    model, peak = peak_bytes(lambda: Perceptron().fit(X, y))
    assert peak < 1.5 * model.coef_.nbytes
    assert_allclose(model.coef_[:, used], Perceptron().fit(X[:, used], y).coef_)
    assert model.score(X, y) == 1

    fastpr.save(Perceptron().partial_fit(X[:300], y[:300]), tmp_path / "model")
    resumed = fastpr.load(tmp_path / "model").partial_fit(X[300:], y[300:])
    narrow = Perceptron().partial_fit(X[:300, used], y[:300]).partial_fit(X[300:, used], y[300:])
    assert_allclose(resumed.coef_[:, used], narrow.coef_)
    assert resumed.partial_fit(X[:2].toarray(), y[:2]).score(X, y) > 0.95


@pytest.mark.parametrize(("n_classes", "standardize"), [(300, True), (40, False)])
def test_too_many_weights_are_refused_before_they_are_made(n_classes, standardize):
    def refuse():
        with pytest.raises(ValueError, match=f"{n_classes} classes .* 1,048,576 features"):
            Perceptron(standardize=standardize).fit(*hashed(600, 2**20, n_classes))

    assert peak_bytes(refuse)[1] < 200e6


def test_weights_are_relative_in_a_stream():
    X, y = blobs()
    weights, models = np.linspace(0.5, 2, len(X)), [Perceptron(), Perceptron()]
    for model, factor in zip(models, (1, 2.0**-30), strict=True):
        for rows in np.split(np.arange(len(X)), 3):
            model.partial_fit(X[rows], y[rows], sample_weight=factor * weights[rows])
    assert_allclose(models[0].coef_, models[1].coef_)


def test_partial_fit_goes_on_from_assigned_coefficients():
    X, y = np.array([[0.0], [1], [2], [3]]), np.array([0, 0, 1, 1])
    model = Perceptron().fit(X, y)
    model.coef_, model.intercept_ = np.array([[-4.0]]), np.array([6.0])
    model.partial_fit(X, 1 - y)
    assert_allclose([model.coef_.item(), model.intercept_.item()], [-4, 6])


@pytest.mark.parametrize("name", ["letter", "satellite"])
def test_real_data_sorted_by_class_ends_near_one_fit(name):
    X, y, *fresh = load_table(name)
    order = np.argsort(y, kind="stable")
    error = 1 - stream(X[order], y[order], 500).score(*fresh)
    assert error < 1.15 * (1 - Perceptron().fit(X, y).score(*fresh))


@pytest.mark.parametrize("n_features", [5, 100])
def test_a_sorted_stream_goes_on_after_loading(n_features, tmp_path):
    X, y = blobs(400, n_features)
    model = Perceptron().partial_fit(X[y < 3], y[y < 3], range(4))
    fastpr.save(model, tmp_path / "model")
    loaded = fastpr.load(tmp_path / "model").partial_fit(X[y == 3], y[y == 3])
    assert_array_equal(loaded.coef_, model.partial_fit(X[y == 3], y[y == 3]).coef_)
    assert model.score(X, y) > 0.9  # a tenth of the rows are of the last class


def test_replay_gives_no_weight_to_a_feature_that_is_always_zero():
    X, y = blobs(200)
    order = np.argsort(y)
    assert not stream(np.c_[X, 0 * y][order], y[order], 100).coef_[:, -1].any()


def test_sorted_batches_after_a_fit_do_not_replace_it():
    X, y = blobs(3000)
    model = Perceptron().fit(X, y)
    for label in (2, 3):
        model.partial_fit(X[y == label][:200], y[y == label][:200])
    assert model.score(X, y) > 0.95
