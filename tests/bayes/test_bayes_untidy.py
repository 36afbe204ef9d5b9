"""Naive Bayes on typed columns, odd weights, edited parameters and very many categories."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.naive_bayes import CategoricalNB, GaussianNB

import fastpr
from fastpr import NaiveBayes
from fastpr.backend.bayes import categories

from ..helpers import peak_bytes
from .test_bayes import codes


@pytest.fixture(params=["table", "search"])
def either_lookup(request, monkeypatch):
    if request.param == "search":
        monkeypatch.setattr("fastpr.backend.bayes.naive_bayes.MAX_LOOKUP_SCORES", 0)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table])
@pytest.mark.parametrize("gaps", [False, True])
def test_polars_and_pyarrow_columns_keep_their_types(convert, gaps):
    X, y = codes()
    frame = pd.DataFrame(
        {
            "id": pd.array(1234567890123456789 + X[:, 0], "Int64"),
            "flag": pd.array(X[:, 1] > 2, "boolean"),
            "name": pd.array(X[:, 2].astype(str), "string"),
            "level": pd.Categorical(X[:, 0].astype(str)),
            "day": pd.to_datetime(X[:, 1], unit="D"),
            "count": pd.array(X[:, 2], "Int64"),
            "size": X[:, 0] / 3,
        }
    )
    frame = frame.mask(gaps & (np.random.default_rng(0).random(frame.shape) < 0.1))
    expected, model = (
        NaiveBayes(categorical=["id", "day"]).fit(rows, y) for rows in (frame, convert(frame))
    )
    assert model.is_categorical_.tolist() == [True] * 5 + [False] * 2
    assert model.categories_ == expected.categories_
    assert len(model.categories_[0]) == 6
    assert_allclose(model.class_scores(convert(frame)), expected.class_scores(frame))
    with pytest.raises(TypeError, match="column 'day'"):
        NaiveBayes().fit(convert(frame), y)


def test_a_pyarrow_dictionary_of_numbers_holds_categories():
    table = pa.table({"zone": pa.array([5, 7, None]).dictionary_encode()})
    assert NaiveBayes().fit(table, [0, 1, 1]).categories_ == [[5, 7]]


@pytest.mark.parametrize(("dtype", "value"), [("f4", 0.3), ("f8", 0.3), ("f8", 1e300)])
def test_a_column_constant_but_for_rounding_is_ignored(dtype, value):
    X = np.column_stack([[0, 1, 2, 3, 10, 11, 12, 13], np.full(8, value)]).astype(dtype)
    X[1, 1], X[5, 1] = np.nextafter(X[1, 1], np.inf), np.nan
    y, queries = list("aaaabbbb"), [[1, 0.31], [12, 0.31], [1, 0.29], [12, 0.29]]
    streamed = NaiveBayes().partial_fit(X[:1], y[:1]).partial_fit(X[1:], y[1:])
    for model in (NaiveBayes().fit(X, y), streamed):
        assert "".join(model.predict(queries)) == "abab"


@pytest.mark.parametrize("total", [1, 1e-200])
def test_weights_of_a_mean_below_one_are_relative(total):
    X, y = codes()
    X[y == 0, 1] = 3
    weights = np.random.default_rng(0).lognormal(size=len(X))
    expected = NaiveBayes(categorical=[0]).fit(X, y, weights / weights.mean())
    weights *= total / weights.sum()
    model = NaiveBayes(categorical=[0]).partial_fit(X[:99], y[:99], sample_weight=weights[:99])
    model.partial_fit(X[99:], y[99:], sample_weight=weights[99:])
    assert_allclose(model.class_scores(X), expected.class_scores(X))


@pytest.mark.usefixtures("either_lookup")
@pytest.mark.parametrize(("first", "later"), [([1, 2], ["1", "2"]), (["1", "2"], [1.0, 2.0])])
def test_numbers_for_strings_and_the_reverse_are_refused(first, later):
    model = NaiveBayes(categorical="all").fit(pd.DataFrame({"zip": first}), [0, 1])
    for call in (model.predict, lambda X: model.partial_fit(X, [0, 1])):
        with pytest.raises(
            TypeError, match=r"'zip'.*(type str.*numbers|type (int|float).*strings)"
        ):
            call(pd.DataFrame({"zip": later}))
    assert model.predict(pd.DataFrame({"zip": [np.nan]})) == 0


@pytest.mark.usefixtures("either_lookup")
@pytest.mark.parametrize(
    "spellings",
    [
        (np.array(["é", "b"]), np.array(["é".encode(), b"b"])),
        (np.array([0.1, 0.7]), np.array([0.1, 0.7], np.float32)),
        [[kind(2020, 1, day) for day in (1, 2)] for kind in (datetime.date, datetime.datetime)],
    ],
)
def test_other_spellings_of_a_category_are_recognised(spellings):
    for first, later in (spellings, spellings[::-1]):
        model = NaiveBayes(categorical="all").fit(np.reshape(first, (2, 1)), [0, 1])
        assert_allclose(model.predict_proba(np.reshape(later, (2, 1))), (1 + np.eye(2)) / 3)


def test_assigned_gaussians_and_priors_act_as_in_scikit_learn():
    X, y = load_iris(return_X_y=True)
    ours, theirs = NaiveBayes().fit(X, y), GaussianNB().fit(X, y)
    for model in (ours, theirs):
        model.class_prior_ = np.array([0.1, 0.2, 0.7])
        model.theta_, model.var_ = X[[0, 50, 100]], X[[1, 51, 101]]
    assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-9)
    for name, bad in [("class_prior_", [1, 1, 1]), ("var_", -X[:3]), ("theta_", X[:2])]:
        with pytest.raises(ValueError, match=name):
            setattr(ours, name, bad)
    with pytest.raises(ValueError, match="read-only"):
        ours.theta_[0] = 0
    for name in ("class_count_", "category_count_", "categories_", "is_categorical_"):
        with pytest.raises(AttributeError, match=name):
            setattr(ours, name, getattr(ours, name))


@pytest.mark.usefixtures("either_lookup")
def test_an_assigned_prior_reweighs_the_categories():
    X, y = codes()
    model, prior = NaiveBayes(m=0, categorical="all").fit(X, y), [0.1, 0.2, 0.7]
    model.class_prior_ = prior
    theirs = CategoricalNB(alpha=1e-12, class_prior=prior).fit(X, y)
    assert_allclose(model.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
    alone = model.class_scores([[3, None, None]])[0]
    assert_allclose(list(model.table(0)[3].values()), alone)
    assert alone.sum() == pytest.approx(1)


@pytest.mark.parametrize("forgetting", [None, 0.999])
@pytest.mark.parametrize("max_dense_counts", [0, 10**6])
def test_a_stream_of_new_strings_is_merged_seldom(
    forgetting, max_dense_counts, monkeypatch, tmp_path
):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(8000, size=8000), np.arange(8000) % 5]).astype(str)
    y = 19 - np.arange(8000) // 400
    whole, sort, sizes = (
        NaiveBayes(forgetting=forgetting).fit(X, y),
        categories._sort_categories,
        [],
    )
    monkeypatch.setattr(categories, "FEW_CATEGORIES", 50)
    monkeypatch.setattr(categories, "MAX_DENSE_COUNTS", max_dense_counts)
    monkeypatch.setattr(
        categories, "_sort_categories", lambda *pair: sizes.append(len(pair[0])) or sort(*pair)
    )
    model = NaiveBayes(forgetting=forgetting)
    for rows in np.split(np.arange(8000), 80):
        model.partial_fit(X[rows], y[rows])
    assert sum(sizes) < 10 * len(X)
    assert model.categories_ == whole.categories_
    assert_allclose(model.category_count_[0], whole.category_count_[0])
    fastpr.save(model, tmp_path / "model")
    queries = [*X[::20].tolist(), ["new", None]]
    for same in (model, fastpr.load(tmp_path / "model")):
        assert_allclose(same.class_scores(queries), whole.class_scores(queries))


def test_many_categories_by_many_classes_take_little_room(monkeypatch):
    X, y = np.arange(50_000)[:, None], np.arange(50_000) % 1000
    model = NaiveBayes(categorical="all")
    predicted, peak = peak_bytes(lambda: model.fit(X, y).predict(X[::99]))
    assert_array_equal(predicted, y[::99])
    assert peak < 50e6
    monkeypatch.setattr("fastpr.backend.core.checks.MAX_CELLS", 49_000_000)
    with pytest.raises(ValueError, match="categories and classes"):
        model.fit(X, y)


def test_the_refusal_of_sparse_rows_names_the_way_on():
    with pytest.raises(TypeError, match=r"toarray.*PCA"):
        NaiveBayes().fit(sparse.eye_array(2), [0, 1])
