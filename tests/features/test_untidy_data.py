"""Constant columns, containers, edits, streams and limits, beyond the shared rules."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from fastpr import LDA, PCA, FeatureSelector, HebbianPCA, separability, similarity, stability
from fastpr.backend.core import linear_scores

from ..cases import TABLES, blobs, frame
from ..helpers import peak_bytes


@pytest.mark.parametrize(
    "model",
    [
        LDA(),
        LDA(shrinkage=0.3),
        LDA(shrinkage="auto"),
        PCA(3),
        HebbianPCA(3),
        HebbianPCA(learning_rate=1e-4, n_epochs=3),
    ],
    ids=repr,
)
@pytest.mark.parametrize("shape", [(200, 6), (200, 50), (40, 130)])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_query_may_differ_in_a_constant_column(model, shape, method):
    X, y = blobs(*shape)
    X[:, 2] = np.where(y == 1, 0.1 + 0.2, 0.3)
    model = getattr(clone(model), method)(X, y)
    for question in ("transform", "predict_proba") if isinstance(model, LDA) else ("transform",):
        answer = getattr(model, question)
        for value in (0.31, 1.7e18):
            assert_array_equal(answer(np.where(np.arange(shape[1]) == 2, value, X)), answer(X))


@pytest.mark.parametrize("shape", [(200, 6), (40, 130)])
@pytest.mark.parametrize("shrinkage", [None, "auto"])
def test_weights_that_add_up_to_one_are_relative(shape, shrinkage):
    X, y = blobs(*shape)
    weighted = LDA(shrinkage=shrinkage).fit(X, y, sample_weight=np.full(len(y), 1 / len(y)))
    assert_allclose(weighted.coef_, clone(weighted).fit(X, y).coef_, atol=1e-9)


@pytest.mark.parametrize("name", ["priors_", "means_"])
def test_what_lda_does_not_heed_is_read_only(name):
    model = LDA().fit(*blobs())
    with pytest.raises(AttributeError):
        setattr(model, name, getattr(model, name) * 2)
    with pytest.raises(ValueError, match="read-only"):
        getattr(model, name)[0] = 1


def test_an_attribute_assigned_before_a_stream_is_decomposed_stays():
    model = LDA().partial_fit(*blobs())
    model.intercept_ = np.array([0, 0, 1e9, 0])
    assert set(model.predict(blobs()[0])) == {2}


@pytest.mark.parametrize("model", [PCA(2), LDA()], ids=repr)
@pytest.mark.parametrize("shape", [(300, 2000), (500, 400)])
def test_a_batch_costs_only_its_own_size(model, shape):
    X, y = blobs(*shape)
    model = clone(model).partial_fit(X[1:], y[1:])
    assert peak_bytes(lambda: model.partial_fit(X[:1], y[:1]))[1] < X.nbytes / 3


@pytest.mark.parametrize("shape", [(1, 20_000, 1), (1, 3000, 90), (20, 784, 50), (31, 500, 301)])
def test_few_rows_have_the_same_bits_on_any_number_of_blas_threads(shape):
    rng, results = np.random.default_rng(0), []
    X, coef = rng.normal(size=shape[:2]), rng.normal(size=shape[:0:-1])
    model = PCA(min(shape[2], 40)).fit(rng.normal(size=(41, shape[1])))
    for n in (1, 2):
        with threadpool_limits(n, "blas"):
            scores = linear_scores(X, coef, None)
            results.append([scores, model.transform(X), model.reconstruction_error(X)])
    np.testing.assert_equal(*results)
    assert_allclose(scores, X @ coef.T, atol=1e-10)


@pytest.mark.parametrize("function", [stability, separability, similarity])
def test_the_measures_take_any_container_and_see_no_rounding(function):
    X, y = blobs()
    X[:, 2], X[y == 0, 3] = 0.3, 1.7e15
    expected = function(X, y)
    X[::3, 2:4] = np.nextafter(X[::3, 2:4], X[::3, 2:4] * 2)
    odd_names = [
        lambda X, names=names: pd.DataFrame(X, columns=list(names))
        for names in ("aabbc", [0, *"abcd"])
    ]
    for container in [*TABLES.values(), *odd_names]:
        if not sparse.issparse(given := container(X)):
            assert_allclose(function(given, y), expected, rtol=1e-9, atol=1e-12)
    with pytest.raises(ValueError, match="x3"):
        function(frame(X).assign(x3=np.nan), y)


def test_the_selector_keeps_the_kind_of_its_input():
    X, y = blobs()
    X[:, 4] = 1
    model = FeatureSelector().fit(da.from_array(X, (70, 5)), da.from_array(y, 100))
    assert_array_equal(model.verdicts_, FeatureSelector().fit(X + 2**30, y).verdicts_)
    assert isinstance(model.transform(da.from_array(X)), da.Array)
    assert isinstance(model.transform(sparse.csr_matrix(X)), sparse.csr_matrix)
    assert model.transform(X.astype(np.int8)).dtype == np.int8
    mixed = frame(X).astype({"x1": "float32"})
    kept = FeatureSelector().set_output(transform="pandas").fit_transform(mixed, y)
    pd.testing.assert_frame_equal(kept, mixed.iloc[:, :4])


def test_lda_predicts_from_sparse_rows():
    X, y = blobs()
    model = LDA().fit(X, y)
    assert_allclose(model.predict_proba(sparse.csr_array(X)), model.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize(
    "fit", [LDA().fit, LDA().partial_fit, HebbianPCA().fit, FeatureSelector().fit, similarity]
)
def test_the_refusal_of_sparse_rows_names_the_way_on(fit):
    X, y = blobs()
    for rows in (sparse.csr_array(X), da.from_array(X).map_blocks(sparse.csr_array)):
        with pytest.raises(TypeError, match=r"sparse.*fastpr\.PCA"):
            fit(rows, y)


@pytest.mark.parametrize(
    "fit", [PCA().fit, PCA(9000).fit, PCA(2).partial_fit, LDA().fit, LDA().partial_fit]
)
@pytest.mark.parametrize("shape", [(40_000, 30_000), (10_000, 1_000_000)])
def test_too_large_a_dask_array_is_refused_unread(fit, shape):
    unreadable = da.ones(shape, chunks=(1000, -1)).map_blocks(pytest.fail, meta=np.empty((0, 0)))
    with pytest.raises(ValueError, match="too large"):
        fit(unreadable, np.arange(shape[0]) % 2)
