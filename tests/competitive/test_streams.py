"""The micro-clusters in which LVQ, online k-means and maps sum up a stream."""

import pickle

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris

import fastpr
from fastpr import LVQ, SOM, OnlineKMeans
from fastpr.backend.competitive import Summary
from fastpr.backend.core import Chunks

from ..cases import blobs

MODELS = {
    "lvq": lambda: LVQ(n_epochs=5, random_state=0),
    "kmeans": lambda: OnlineKMeans(4, random_state=0),
    "map": lambda: SOM((3, 3), random_state=0),
}
each_model = pytest.mark.parametrize("name", MODELS)


def streamed(model, X, y, batch_rows, classes=range(4)):
    keywords = {"classes": list(classes)} if isinstance(model, LVQ) else {}
    for first in range(0, len(X), batch_rows):
        model.partial_fit(X[first : first + batch_rows], y[first : first + batch_rows], **keywords)
    return model


def error(model, X, y):
    return 1 - model.score(X, y) if isinstance(model, LVQ) else -model.score(X)


def reloaded(model):
    return pickle.loads(pickle.dumps(model))


def assert_holds_no_rows(model, X, path):
    """Only a prototype may be a row, bit for bit or to within rounding."""
    fastpr.save(model, path)
    prototypes = getattr(model, "prototypes_", getattr(model, "cluster_centers_", None))
    X = X[~np.isclose(X[:, None], prototypes, 1e-13).all(axis=2).any(axis=1)]
    for content in (pickle.dumps(model), path.read_bytes()):
        assert not any(row.tobytes() in content for row in X)
    for copy in (reloaded(model), fastpr.load(path)):
        assert not np.isclose(X[:, None], copy._summary.points()[0], 1e-13).all(axis=2).any()


@pytest.mark.parametrize(("n_rows", "tolerance"), [(400, 1e-9), (20_000, 0.15)])
def test_a_summary_keeps_each_classes_weight_mean_and_variance(n_rows, tolerance):
    (X, y), rng = blobs(n_rows), np.random.default_rng(0)
    summary = Summary.empty(4, 5, scatter=True).with_room(2, 40)
    for rows in np.split(np.argsort(X[:, 0]), 10):
        ones = np.ones(len(rows))
        summary = summary.add(Chunks(X[rows]), ones, ones, rng, labels=y[rows])
    for label, (means, scatter, weights, *_) in enumerate(zip(*summary.clusters, strict=True)):
        own, mean = X[y == label], weights @ means / weights.sum()
        assert weights.sum() == pytest.approx(len(own), tolerance)
        np.testing.assert_allclose(mean, own.mean(axis=0), atol=tolerance)
        total = scatter.sum(axis=0) + weights @ np.square(means - mean)
        np.testing.assert_allclose(total / weights.sum(), own.var(axis=0), tolerance)


@each_model
@pytest.mark.parametrize("batch_rows", [1, 50])
@pytest.mark.parametrize("kind", ["wild", "heavy tails", "repeated", "offset"])
def test_a_stored_stream_holds_no_rows(name, batch_rows, kind, tmp_path):
    X, y = np.random.default_rng(0).standard_t(2, (150, 5)), np.arange(150) % 3
    if kind == "wild":
        X[[0, 20, 21, 70, 100, 149], [0, 1, 1, 2, 3, 4]] = 1e12, 1e4, 1e4, -9999, 1e7, 1e5
        y[70] = 3
    elif kind == "repeated":
        X, y = np.tile(X[:30], (5, 1)), np.tile(y[:30], 5)
    elif kind == "offset":
        X = np.sort(X, axis=0) + 1e7
    model = MODELS[name]()
    for rows in np.split(np.arange(150), [1, 2, 3, 71]):
        streamed(model, X[rows], y[rows], batch_rows)
        assert_holds_no_rows(model, X, tmp_path / "model")
        model = reloaded(model) if len(rows) > 1 else model


def test_a_row_that_outweighs_its_cluster_is_not_stored(tmp_path):
    X, weights = blobs(600)[0], np.where(np.arange(600) % 20, 1, 1e30)
    model = OnlineKMeans(4, random_state=0).partial_fit(X, sample_weight=weights)
    assert_holds_no_rows(model, X, tmp_path / "model")


@each_model
def test_storing_leaves_a_stream_as_it_was_and_its_copies_alike(name, tmp_path):
    X, y = blobs(2000)
    model, untouched = (streamed(MODELS[name](), X[:700], y[:700], 100) for _ in range(2))
    fastpr.save(model, tmp_path / "model")
    for pair in ((reloaded(model), fastpr.load(tmp_path / "model")), (model, untouched)):
        np.testing.assert_array_equal(*(streamed(one, X, y, 500).predict(X) for one in pair))


@each_model
def test_a_sorted_stream_that_is_stored_after_every_batch_ends_near_one_fit(name):
    (X, y), fresh, model = blobs(3000), blobs(20_000, seed=1), MODELS[name]()
    for rows in np.split(np.argsort(y, kind="stable"), 30):
        model = reloaded(streamed(model, X[rows], y[rows], 100))
    assert error(model, *fresh) < 1.15 * error(MODELS[name]().fit(X, y), *fresh)


@pytest.mark.parametrize("name", ["lvq", "map"])
def test_a_wild_row_spoils_no_stored_stream(name):
    (X, y), fresh = blobs(3000), blobs(20_000, seed=1)
    spoiled = X.copy()
    spoiled[707, 3] = 1e12
    model = reloaded(streamed(MODELS[name](), spoiled[:1000], y[:1000], 100))
    streamed(model, X[1000:], y[1000:], 100)
    assert error(model, *fresh) < 1.1 * error(MODELS[name]().fit(X, y), *fresh)


@pytest.mark.parametrize("batch_rows", [1000, 60_000])
def test_a_long_stream_keeps_a_centre_for_a_small_far_group(batch_rows):
    X, y = blobs(120_000)
    X[30_000:30_004] += 1e6
    model = streamed(MODELS["kmeans"](), X, y, batch_rows)
    assert error(model, X, y) < 1.1 * error(MODELS["kmeans"]().fit(X, y), X, y)


@pytest.mark.parametrize(("by_class", "bound"), [(False, 1.1), (True, 1.15)])
def test_lvq_streams_of_digits_end_near_one_fit(by_class, bound):
    (X, y), errors = load_digits(return_X_y=True), []
    for seed in range(4):
        rows = 2 * np.random.default_rng(seed).permutation(len(X) // 2)
        rows = rows[np.argsort(y[rows], kind="stable")] if by_class else rows
        stream = streamed(LVQ(random_state=seed), X[rows], y[rows], 50, range(10))
        whole = LVQ(random_state=seed).fit(X[rows], y[rows])
        errors.append([error(model, X[1::2], y[1::2]) for model in (stream, whole)])
    assert np.divide(*np.mean(errors, axis=0)) < bound


@pytest.mark.parametrize("batch_rows", [1, 7, 30])
def test_a_growing_map_of_iris_ends_near_one_fit(batch_rows):
    X, y = load_iris(return_X_y=True)
    X = np.random.default_rng(batch_rows).permutation(X)
    stream, whole = streamed(SOM(random_state=0), X, y, batch_rows), SOM(random_state=0).fit(X)
    assert error(stream, X, y) < 1.1 * error(whole, X, y)
