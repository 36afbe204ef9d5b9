"""Frames, labels and constant columns, beyond what tests/test_invariance.py asks of all."""

import pickle

import dask
import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import fastpr
from fastpr.core._frames import frame_values
from fastpr.core._labels import encode_labels

from ..cases import TABLES, blobs
from ..helpers import peak_bytes

X, Y = blobs()


@pytest.mark.parametrize("library", [pd.DataFrame.convert_dtypes, pl.from_pandas])
def test_missing_values_of_any_type_become_nan(library):
    columns = {"a": pd.array([1, None]), "b": pd.array([None, True]), "c": [0.5, None]}
    values = frame_values(library(pd.DataFrame(columns)), sparse=False)
    assert_array_equal(values, [[1, np.nan, 0.5], [np.nan, 1, np.nan]])


def test_dates_are_refused_by_name():
    with pytest.raises(ValueError, match="'when' must hold numbers"):
        fastpr.PCA().fit(pd.DataFrame({"x": [1, 2], "when": pd.date_range("2020", periods=2)}))


def test_a_sparse_frame_stays_sparse_beside_dense_columns():
    codes = pd.Series(np.random.default_rng(0).integers(1000, size=10_000))
    frame = pd.get_dummies(codes, prefix="c", sparse=True).assign(x=codes / 2)
    values, peak = peak_bytes(lambda: frame_values(frame, sparse=True))
    assert peak < 3e6
    assert_array_equal(values.toarray(), frame.to_numpy(float))


def test_an_arrays_error_gives_the_column():
    with pytest.raises(ValueError, match="NaN or infinity, in column 3"):
        fastpr.KMeans().fit(np.where(np.arange(5) == 3, np.nan, X))


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series])
def test_one_long_label_widens_no_other(container):
    labels = container(["x" * 5000] + ["a", "b"] * 10_000)
    (classes, numbers), peak = peak_bytes(lambda: encode_labels(labels, len(labels)))
    assert peak < 5e6
    assert classes[numbers].tolist() == list(labels)


@pytest.mark.parametrize("other", [np.nan, None, 1])
def test_a_list_of_strings_hides_no_other_label(other):
    with pytest.raises(ValueError, match="mixes strings"):
        encode_labels(["a", "b", other], 3)


@pytest.mark.parametrize("form", ["float32", "sparse", "memory map", "dask"])
def test_rounding_in_a_large_constant_is_removed_from_any_table(form, tmp_path):
    dtype = np.float32 if form == "float32" else np.float64
    column = np.where(Y % 2, dtype(1e20), np.nextafter(dtype(1e20), dtype(0)))
    wider = np.c_[X[::-1].astype(dtype), column]
    before = wider.copy()
    np.save(tmp_path / "rows.npy", wider)
    given = {
        "sparse": sparse.csr_array(wider),
        "memory map": np.load(tmp_path / "rows.npy", "r"),
        "dask": da.from_array(wider, (70, 6)),
    }.get(form, wider)
    ours, expected = (fastpr.KMeans(4, random_state=0).fit(rows) for rows in (given, wider[:, :5]))
    assert_array_equal(ours.labels_, expected.labels_)
    assert_array_equal(wider, before)


def test_a_stream_forgets_the_columns_that_come_to_vary():
    model = fastpr.MinimumDistanceClassifier()
    for row in range(30):
        model.partial_fit(X[row : row + 1], Y[row : row + 1])
    assert X[0, 0].tobytes() not in pickle.dumps(vars(model).get("_constant_columns"))


def test_two_models_never_share_a_dask_key():
    rows, models = da.from_array(X, (50, 5)), [fastpr.KMeans(k, random_state=0) for k in (2, 5)]
    with dask.config.set(delayed_pure=True, scheduler="sync"):
        labels = dask.compute(*(model.fit(rows).predict(rows) for model in models))
    assert_array_equal(labels, [model.fit(X).labels_ for model in models])


def test_an_unseeded_fit_follows_numpys_global_seed():
    def inertia(seed):
        np.random.seed(seed)  # noqa: NPY002
        return fastpr.KMeans(20).fit(X).inertia_

    assert inertia(0) == inertia(0) != inertia(1)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_columns_in_another_order_are_refused(library):
    model = fastpr.PCA(2).fit(TABLES[library](X))
    assert model.feature_names_in_.tolist() == ["x0", "x1", "x2", "x3", "x4"]
    with pytest.raises(ValueError, match="feature names should match"):
        model.transform(pl.from_pandas(TABLES["pandas"](X).iloc[:, ::-1]))
