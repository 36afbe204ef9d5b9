"""Memory maps and Dask arrays give the model that the same rows give in memory."""

import os
import threading

import dask.array as da
import dask.bag as db
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone
from sklearn.datasets import make_blobs

import fastpr
from fastpr.backend.core import chunks
from fastpr.competitive import _centres, _kmeans

from ..helpers import peak_bytes

X, Y = make_blobs(6000, 8, centers=5, cluster_std=4, random_state=0)
WEIGHTS = np.random.default_rng(0).integers(3, size=len(X)).astype(float)
MODELS = [
    fastpr.KMeans(12, random_state=0),
    fastpr.KMeans(6, init="random", n_init=2, metric="cosine", random_state=0),
    fastpr.KMeans(3, init=np.vstack([X[:2], X[2] + 1e4])),
    fastpr.SOM((4, 5), n_epochs=4, random_state=0),
    fastpr.PCA(3),
    fastpr.LDA(),
    fastpr.NaiveBayes(),
    fastpr.MinimumDistanceClassifier(),
]
METHODS = ("predict", "transform", "predict_proba", "decision_function")
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {
        "host": "127.0.0.1",
        # Without a dashboard, the scheduler still listens on port 8787 unless given another.
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
        "local_directory": tmp_path_factory.mktemp("dask"),
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def assert_same_model(ours, expected, rows, lazy=False):
    for method in METHODS:
        if hasattr(expected, method):
            result, wanted = getattr(ours, method)(rows), getattr(expected, method)(np.array(rows))
            assert isinstance(result, da.Array) == lazy
            assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype)
            np.testing.assert_allclose(result, wanted, atol=1e-4 if wanted.dtype == "f" else 1e-8)
    if hasattr(expected, "labels_"):
        np.testing.assert_array_equal(ours.labels_, expected.labels_)
        assert (ours.inertia_, ours.n_iter_) == (pytest.approx(expected.inertia_), expected.n_iter_)


@each_model
@pytest.mark.parametrize("dtype", ["int16", ">f8", "float32"])
def test_memory_map(model, dtype, tmp_path, monkeypatch):
    (10 * X).astype(dtype).tofile(tmp_path / "rows")
    mapped = np.memmap(tmp_path / "rows", dtype, "r", shape=X.shape)
    expected = clone(model).fit(np.array(mapped), Y)
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 1000)
    monkeypatch.setattr(chunks, "MAX_CACHED_ROWS", 1000)
    assert_same_model(clone(model).fit(mapped, Y), expected, mapped)


@each_model
def test_a_memory_map_is_never_loaded(model, tmp_path, monkeypatch):
    for module, name in [
        (chunks, "CHUNK_ROWS"),
        (chunks, "MAX_CACHED_ROWS"),
        (_centres, "MAX_SEEDING_ROWS"),
        (_kmeans, "MAX_WIDE_LABELS"),
    ]:
        monkeypatch.setattr(module, name, 10_000)
    np.tile((10 * X).astype(np.int32), (100, 1)).tofile(tmp_path / "rows")
    mapped, y = (
        np.memmap(tmp_path / "rows", np.int32, "r").reshape(-1, 8),
        np.tile(Y, 100).astype(np.int8),
    )
    model = clone(model).set_params(**({"max_iter": 3} if hasattr(model, "max_iter") else {}))
    _, peak = peak_bytes(lambda: model.fit(mapped, y))
    assert peak < mapped.nbytes / 4


@each_model
def test_dask_array_on_a_cluster(model, client, tmp_path):
    rows = da.from_array(X, ((2500, 0, 7, 3493), (5, 3)))
    with client.as_current():
        fitted = clone(model).fit(rows, da.from_array(Y, 1000))
        assert_same_model(fitted, clone(model).fit(X, Y), rows, lazy=True)
        fastpr.save(fitted, tmp_path / "model")
    assert_same_model(fastpr.load(tmp_path / "model"), clone(model).fit(X, Y), X)


@pytest.mark.parametrize("model", [MODELS[0], MODELS[1], *MODELS[5:]], ids=repr)
@pytest.mark.parametrize("as_given", [np.asarray, lambda values: da.from_array(values, 700)])
def test_weights_and_many_blocks_of_unknown_length(model, as_given):
    rows = da.from_array(X, (300, 8))
    rows = rows[rows[:, 0] < np.inf]
    fitted = clone(model).fit(rows, as_given(Y), sample_weight=as_given(WEIGHTS))
    assert np.isnan(rows.shape[0])
    assert_same_model(fitted, clone(model).fit(X, Y, sample_weight=WEIGHTS), X)


def test_measures_categories_and_missing_values_on_dask_arrays():
    incomplete = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)
    som, rows = clone(MODELS[3]), da.from_array(incomplete, (1000, 8))
    expected = clone(som).fit(incomplete)
    assert som.fit(rows).topographic_error(rows) == expected.topographic_error(incomplete)
    assert som.score(rows) == pytest.approx(expected.score(incomplete))
    np.testing.assert_allclose(som.impute(rows).compute(), expected.impute(incomplete))

    table, labels = np.where(X > 0, "high", "low").astype(object), np.array(list("abcde"))[Y]
    bayes = fastpr.NaiveBayes().fit(da.from_array(table, (1000, 8)), labels)
    np.testing.assert_array_equal(
        bayes.predict(da.from_array(table, (999, 8))),
        fastpr.NaiveBayes().fit(table, labels).predict(table),
    )


@pytest.mark.parametrize("settings", [{}, {"max_features": 40, "min_df": 3, "norm": "length"}])
def test_a_bag_of_texts_and_clusters_of_its_counts(settings, client):
    texts = [" ".join(map(str, row)) for row in X[:600].round().astype(int)]
    bag = db.from_sequence([*texts, None], npartitions=21).filter(bool)
    model = fastpr.NgramVectorizer(ngram_range=(2, 3), **settings)
    expected = clone(model).fit_transform(texts)
    with client.as_current():
        counts = model.fit_transform(bag)
        assert isinstance(counts, da.Array)
        assert (counts.compute() != expected).nnz == 0
        # Counts tie often, and a start between rows keeps rounding from deciding.
        start = np.random.default_rng(0).dirichlet(np.ones(9), 4) @ expected[:9]
        clusters = fastpr.KMeans(4, init=start).fit(counts)
        assert clusters.inertia_ == pytest.approx(clone(clusters).fit(expected).inertia_)
        np.testing.assert_array_equal(clusters.predict(counts), clusters.labels_)


def test_a_lazy_result_computes_nothing_and_ignores_a_later_fit():
    calls = []
    rows = da.from_array(X, (2000, 8)).map_blocks(
        lambda block: calls.append(1) or block, meta=X[:0]
    )
    model = fastpr.KMeans(3, random_state=0).fit(X)
    lazy, expected = model.predict(rows), model.predict(X)
    assert not calls
    model.set_params(n_clusters=9).fit(X)
    np.testing.assert_array_equal(lazy, expected)


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (fastpr.KMeans(), (da.ones(9),), "2 dimension"),
        (fastpr.KMeans(), (da.ones((0, 3)),), "empty"),
        (fastpr.PCA(), (da.full((9, 3), np.nan, chunks=4),), "NaN"),
        (fastpr.LDA(), (da.ones((9, 3)), da.arange(8)), "inconsistent"),
        (fastpr.SOM(algorithm="online"), (da.ones((9, 3)),), "algorithm='batch'"),
    ],
)
def test_bad_dask_input_is_named(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*arguments)
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize("model", [MODELS[0], MODELS[3]], ids=["KMeans", "SOM"])
def test_losing_a_worker_in_mid_fit_changes_nothing(model, client, monkeypatch):
    from fastpr.backend.core import dask

    client.wait_for_workers(2)
    victim, process = next(iter(client.run(os.getpid).items()))
    passes, merge_tree = [], dask.merge_tree

    def end_a_worker_during_the_third_pass(tasks, merge):
        passes.append(len(client.has_what()[victim]) if len(passes) < 3 else 0)
        if len(passes) == 3:
            threading.Timer(0.002, os.kill, (process, 9)).start()
        return merge_tree(tasks, merge)

    monkeypatch.setattr(dask, "merge_tree", end_a_worker_during_the_third_pass)
    with client.as_current():
        fitted = clone(model).fit(da.from_array(X, (500, 8)))
        assert len(passes) > 3
        assert passes[2] > 0, "the worker held no blocks"
        assert_same_model(fitted, clone(model).fit(X), X)
    assert process not in client.run(os.getpid).values()
