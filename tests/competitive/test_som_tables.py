"""Maps of mixed tables, with weights on their rows and features."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.preprocessing import StandardScaler, scale

import fastpr
from fastpr import SOM, SOMClassifier, SOMClusterer
from fastpr.backend.competitive import som_scaling

from ..cases import blobs
from ..helpers import peak_bytes

X, Y = blobs()
UNITS = X * [1, 1000, 0.001, 5, 1] + [0, 5000, 0, 1e6, 0]
GAPPY = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, UNITS)
COUNTS = np.random.default_rng(1).integers(4, size=len(X))
both_rules = pytest.mark.parametrize("algorithm", ["batch", "online"])
every_metric = pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])


def small(kind=SOM, **settings):
    return kind((3, 4), **{"n_epochs": 4, "random_state": 0} | settings)


def customers():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=300)
    columns = {
        "income": (30_000 + 20_000 * group + 1000 * rng.normal(size=300)).astype(np.float32),
        "children": pd.array(2 * group, "UInt8"),
        "city": np.array(["Oslo", "Bern", "Rome"])[group],
        "member": pd.array(group == 2, "boolean"),
        "zip": pd.Categorical(np.array([90210, 10001, 60601])[group]),
        "band": pd.cut(group, 3),
    }
    return pd.DataFrame(columns, index=[f"row {row % 200}" for row in range(300)])


WHOLE = customers()
HOLES = WHOLE.mask(np.random.default_rng(1).random(WHOLE.shape) < 0.1)


@both_rules
@pytest.mark.parametrize("rows", [UNITS, GAPPY], ids=["whole", "missing"])
def test_standardising_is_a_scaler_before_and_after(algorithm, rows):
    scaler = StandardScaler().fit(rows)
    scaled = scaler.transform(rows)
    ours = small(algorithm=algorithm, standardize=True).fit(rows)
    plain = small(algorithm=algorithm).fit(scaled)
    np.testing.assert_allclose(ours.prototypes_, scaler.inverse_transform(plain.prototypes_), 1e-6)
    np.testing.assert_allclose(
        ours.impute(rows), scaler.inverse_transform(plain.impute(scaled)), 1e-6, 1e-12
    )
    np.testing.assert_allclose(ours.u_matrix(), plain.u_matrix())
    np.testing.assert_allclose(ours.history_, plain.history_)
    for method in ("distances", "score_samples", "hits", "score", "topographic_error"):
        np.testing.assert_allclose(getattr(ours, method)(rows), getattr(plain, method)(scaled))


def test_a_standardised_cosine_is_that_of_z_scores():
    ours = small(metric="cosine", standardize=True).fit(UNITS)
    np.testing.assert_allclose(
        ours.distances(UNITS), small(metric="cosine").fit(scale(X)).distances(scale(X)), atol=1e-8
    )
    with pytest.raises(ValueError, match="make it dense"):
        ours.fit(sparse.csr_array(X))


@both_rules
@every_metric
def test_a_feature_of_weight_two_counts_twice_and_one_of_zero_is_only_learned(algorithm, metric):
    columns, settings = [0, 0, 1, 3, 4], {"algorithm": algorithm, "metric": metric}
    rows = X + 9
    ours = small(feature_weights=[2, 1, 0, 1, 1], init=rows[:12], **settings).fit(rows)
    plain = small(init=rows[:12, columns], **settings).fit(rows[:, columns])
    np.testing.assert_allclose(ours.distances(rows), plain.distances(rows[:, columns]), atol=1e-9)
    np.testing.assert_allclose(ours.prototypes_[:, columns], plain.prototypes_)
    np.testing.assert_allclose(ours.prototypes_[:, 2].mean(), rows[:, 2].mean(), atol=0.5)


def test_a_feature_of_weight_zero_can_be_predicted():
    table = WHOLE[["income", "city"]]
    som = small(feature_weights={"city": 0}).fit(table)
    assert som.impute(table.assign(city=None)).city.tolist() == table.city.tolist()


def test_feature_weights_by_name_and_by_group():
    table = pd.DataFrame(X, columns=list("abcde"))
    expected = small(feature_weights=[2, 2, 1, 0.5, 1]).fit(X).prototypes_
    for rows, weights in (
        (table, {("a", "b"): 4, "d": 0.5}),
        (table, pd.Series({"d": 0.5, "b": 2, "a": 2})),
        (X, {(0, 1): 4, 3: 0.5}),
    ):
        np.testing.assert_array_equal(
            small(feature_weights=weights).fit(rows).prototypes_, expected
        )


@both_rules
@every_metric
@pytest.mark.parametrize("rows", [X, GAPPY], ids=["whole", "missing"])
def test_counts_are_repeated_rows(algorithm, metric, rows):
    som = SOMClusterer(
        algorithm=algorithm, metric=metric, standardize=True, n_epochs=3, random_state=0
    )
    repeated = rows.repeat(COUNTS, axis=0)
    ours, plain = clone(som).fit(rows, sample_weight=COUNTS), som.fit(repeated)
    for name in ("prototypes_", "history_", "hits_", "unit_labels_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(plain, name), 1e-6, 1e-9)
    for method in (ours.hits, ours.quantization_error, ours.topographic_error):
        np.testing.assert_allclose(method(rows, COUNTS), method(repeated))
    np.testing.assert_allclose(
        ours.profiles(rows, COUNTS).z_scores, ours.profiles(repeated).z_scores, atol=1e-6
    )


@pytest.mark.parametrize("form", ["sparse", "memory map", "dask"])
@pytest.mark.parametrize("kind", [SOMClusterer, SOMClassifier])
def test_every_kind_of_array_takes_all_the_weights(form, kind, tmp_path, monkeypatch):
    monkeypatch.setattr(som_scaling, "CONVERTED_VALUES", 50_000)
    rng, y = np.random.default_rng(0), np.arange(600) % 3
    dense = rng.random((600, 300)) * (rng.random((600, 300)) < 0.05)
    dense[np.arange(600), y], dense[:, -1] = 2, 1e6 + y
    np.save(tmp_path / "X", dense)
    rows = {
        "sparse": sparse.csr_array(dense),
        "memory map": np.load(tmp_path / "X.npy", mmap_mode="r"),
        "dask": da.from_array(dense, 250),
    }[form]
    own = {"label_weight": 1} if kind is SOMClassifier else {}
    som, w = small(kind, standardize=True, feature_weights={(0, 1, 2): 900}, **own), rng.random(600)
    ours, plain = clone(som).fit(rows, y, w), som.fit(dense, y, w)
    np.testing.assert_allclose(ours.prototypes_, plain.prototypes_, atol=1e-8)
    for method in ("predict", "distances", "score_samples"):
        np.testing.assert_allclose(getattr(ours, method)(rows), getattr(plain, method)(dense))
    np.testing.assert_allclose(ours.unit_means(rows, y, w), plain.unit_means(dense, y, w))
    np.testing.assert_allclose(ours.hits(rows, w), plain.hits(dense, w))
    if kind is SOMClusterer:
        np.testing.assert_allclose(ours.profiles(rows, w).means, plain.profiles(dense, w).means)


@both_rules
def test_a_memory_map_is_standardised_a_part_at_a_time(algorithm, tmp_path, monkeypatch):
    monkeypatch.setattr(som_scaling, "CONVERTED_VALUES", 200_000)
    np.save(tmp_path / "X", np.random.default_rng(0).random((100_000, 100)))
    rows, som = (
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        small(algorithm=algorithm, standardize=True, n_epochs=1),
    )
    assert peak_bytes(lambda: som.fit(rows).predict(rows))[1] < rows.nbytes / 2


def test_categories_are_indicators():
    table = WHOLE[["children", "city", "member", "zip"]]
    dummies = pd.get_dummies(table[["children", "city"]], prefix_sep="=").assign(
        member=table.member
    )
    dummies = pd.concat([dummies, pd.get_dummies(table[["zip"]], prefix_sep="=")], axis=1)
    ours = small().fit(table)
    assert ours.column_names_ == dummies.columns.tolist()
    np.testing.assert_allclose(ours.prototypes_, small().fit(dummies).prototypes_, atol=1e-6)


def test_a_standardised_column_of_categories_counts_as_one():
    som = SOM(1, standardize=True).fit(WHOLE)
    assert np.square(som.distances(WHOLE)).mean() == pytest.approx(WHOLE.shape[1])


def test_impute_returns_the_pandas_table():
    table = HOLES.assign(
        flag=HOLES.member.astype(object), size=(HOLES.children / 2).astype(float).astype("category")
    )
    before, som = table.copy(), SOM(standardize=True, random_state=0).fit(table)
    filled = som.impute(table)
    pd.testing.assert_frame_equal(table, before)
    pd.testing.assert_frame_equal(filled.mask(table.isna())[list(HOLES)], HOLES)
    pd.testing.assert_frame_equal(filled[list(WHOLE)], WHOLE, rtol=0.2)
    assert filled.flag.tolist() == WHOLE.member.tolist()
    assert filled["size"].tolist() == (WHOLE.children / 2).tolist()
    assert filled.dtypes.equals(table.dtypes)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table], ids=["polars", "pyarrow"])
def test_impute_returns_other_tables(convert):
    holes = HOLES.drop(columns=["band", "zip"]).reset_index(drop=True)
    holes["town"] = holes.city.astype("category")
    table, som = convert(holes), small(standardize=True)
    expected = convert(som.fit(holes).impute(holes))
    filled = som.fit(table).impute(table)
    assert (type(filled), filled.schema) == (type(table), table.schema)
    assert all(
        list(filled[name]) == list(expected[name]) for name in ("children", "city", "member")
    )
    assert list(map(str, filled["town"])) == list(map(str, expected["city"]))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("blank", [None, np.nan])
def test_impute_fills_a_column_that_has_no_type(library, blank):
    som = small(standardize=True).fit(WHOLE[["income", "city"]])
    filled = som.impute(library({"income": [30_000], "city": [blank]}))
    assert str(filled["city"][0]) == "Oslo"


def test_impute_keeps_an_xarray():
    rows = xr.DataArray(GAPPY, {"row": np.arange(300) * 2, "column": list("abcde")})
    som = small().fit(rows)
    xr.testing.assert_identical(som.impute(rows), rows.copy(data=som.impute(GAPPY)))


def test_an_unseen_category_counts_as_missing_and_stays():
    som, new = small(standardize=True).fit(WHOLE), HOLES.assign(city="Lima")
    np.testing.assert_array_equal(som.distances(new), som.distances(HOLES.assign(city=None)))
    assert set(som.impute(new).city) == {"Lima"}
    assert som.fit(WHOLE, sample_weight=WHOLE.city != "Bern").column_names_[2:5] == [
        "city=Oslo",
        "city=Rome",
        "member",
    ]


@both_rules
@pytest.mark.parametrize("batch_rows", [3, 70])
def test_a_sorted_stream_learns_its_scale_and_its_categories(algorithm, batch_rows):
    table = HOLES.assign(a=X[:, 0], b=1000 * X[:, 1]).sort_values("income")
    table.iloc[:5, 2] = None
    som = SOM((3, 4), algorithm=algorithm, standardize=True, random_state=0)
    whole = clone(som).fit(table)
    for first in range(0, len(table), batch_rows):
        som.partial_fit(table[first : first + batch_rows])
    assert sorted(som.column_names_) == sorted(whole.column_names_)
    assert som.quantization_error(table) == pytest.approx(whole.quantization_error(table), rel=0.15)


@both_rules
@pytest.mark.parametrize("factor", [1e-6, 1, 1e6])
@pytest.mark.parametrize("begin", ["fit", "partial_fit"])
def test_a_stream_heeds_its_weights(algorithm, factor, begin):
    rows, y = blobs(2000)
    weights, som = (
        factor * np.array([0, 0.05, 1, 7.5])[y],
        SOM((3, 4), algorithm=algorithm, random_state=0),
    )
    expected = clone(som).fit(rows, sample_weight=weights).quantization_error(rows, weights)
    getattr(som, begin)(rows[:400], sample_weight=weights[:400])
    for first in range(400, 2000, 200):
        som.partial_fit(rows[first : first + 200], sample_weight=weights[first : first + 200])
    assert som.quantization_error(rows, weights) < 1.1 * expected


def test_a_heavy_row_is_not_stored():
    som = SOM((6, 6), radius=1).fit(X[:20], sample_weight=np.full(20, 4))
    sums, weights = pickle.loads(pickle.dumps(som))._recent
    won = weights[:, 0] > 0
    assert cdist(sums[won] / weights[won], X[:20]).min() > 1e-3


def test_a_saved_table_map_goes_on_alike(tmp_path):
    som = small(standardize=True, feature_weights={("city", "zip"): 3}).fit(HOLES[:100])
    fastpr.save(som, tmp_path / "map")
    later = HOLES[100:].assign(city="Lima")
    ours, loaded = (one.partial_fit(later) for one in (som, fastpr.load(tmp_path / "map")))
    pd.testing.assert_frame_equal(loaded.impute(HOLES), ours.impute(HOLES))


@pytest.mark.parametrize(
    ("settings", "table", "message"),
    [
        ({"feature_weights": {"town": 1}}, WHOLE, "names 'town', but"),
        ({"feature_weights": {"city": 1, ("city", "zip"): 2}}, WHOLE, "'city' twice"),
        ({"feature_weights": {"city": -1}}, WHOLE, "feature_weights must be at least 0"),
        ({"feature_weights": [1, 2]}, WHOLE, "feature_weights must have length 6"),
        ({"feature_weights": [0] * 6}, WHOLE, "one weight above zero"),
        ({}, WHOLE.assign(name=list(map(str, range(300)))), "'name' of X has 300 different"),
        ({}, WHOLE.assign(city=WHOLE.city.mask(WHOLE.income > 0)), "only NaN in column 'city'"),
        ({}, WHOLE.assign(day=pd.Timestamp(0)), "'day' must hold numbers"),
    ],
)
def test_a_bad_table_is_named_and_changes_nothing(settings, table, message):
    som = small().fit(WHOLE).set_params(**settings)
    before = pickle.dumps(som)
    with pytest.raises(ValueError, match=message):
        som.fit(table)
    assert pickle.dumps(som) == before


def test_a_map_of_categories_needs_its_table():
    som = small().fit(WHOLE)
    with pytest.raises(TypeError, match="must be a DataFrame"):
        som.predict(np.zeros((1, 6)))
    with pytest.raises(ValueError, match="feature names should match"):
        som.predict(WHOLE.iloc[:, ::-1])


@every_metric
def test_distances_and_scores_leave_out_missing_values(metric):
    rows = np.vstack([np.where(np.isnan(GAPPY), np.nan, X), np.full(5, np.nan)])
    som, name = small(metric=metric).fit(rows), metric.replace("manhattan", "cityblock")
    expected = [cdist([x[x == x]], som.prototypes_[:, x == x], name)[0] for x in rows[:-1]]
    expected = np.vstack([expected, np.full(12, np.nan)])
    np.testing.assert_allclose(som.distances(rows), expected, atol=1e-12)
    np.testing.assert_allclose(som.score_samples(rows), -expected.min(axis=1), atol=1e-12)


def test_unit_means_are_those_of_a_group_by():
    som, values = SOM((9, 9), random_state=0).fit(X), HOLES[["income", "member"]]
    expected = values.astype(float).groupby(som.predict(X)).mean().reindex(range(81)).to_numpy()
    np.testing.assert_allclose(som.unit_means(X, values), expected.reshape(9, 9, 2))
    np.testing.assert_allclose(som.unit_means(X, values.member).ravel(), expected[:, 1])
    with pytest.raises(ValueError, match="values must have 300 rows"):
        som.unit_means(X, Y[1:])


@both_rules
@every_metric
@pytest.mark.parametrize("factor", [1, 1e9])
def test_the_history_of_a_map_that_stands_still_is_its_error(algorithm, metric, factor):
    rows = factor * np.where(np.isnan(GAPPY), np.nan, X)
    still = {"learning_rate": 0} if algorithm == "online" else {}
    som = small(algorithm=algorithm, metric=metric, init=factor * X[:12], **still).fit(rows)
    assert som.history_.shape == (4,)
    assert som.history_[0] == pytest.approx(
        clone(som).set_params(n_epochs=0).fit(rows).quantization_error(rows)
    )


def test_the_history_of_a_large_map_is_close():
    rows = load_digits().data
    som = SOM((20, 20), random_state=0).fit(rows)
    assert som.history_[-1] == pytest.approx(som.quantization_error(rows), rel=0.03)


@both_rules
@every_metric
def test_labels_help_to_order_the_map(algorithm, metric):
    rng, y = np.random.default_rng(0), np.arange(2000) % 2
    rows = np.c_[y - 0.5 + 0.15 * rng.normal(size=2000), 2 * rng.normal(size=(2000, 4))]
    som = SOMClassifier((3, 4), algorithm=algorithm, metric=metric, random_state=0)
    plain = som.fit(rows[:1000], y[:1000]).score(rows[1000:], y[1000:])
    som.set_params(label_weight=1).fit(rows[:1000], y[:1000])
    assert som.prototypes_.shape == (12, 5)
    assert som.score(rows[1000:], y[1000:]) > plain + 0.03


def test_a_batch_map_tells_that_it_ignores_the_learning_rate():
    with pytest.warns(UserWarning, match="SOM ignores learning_rate unless") as caught:
        SOM(learning_rate=0.1).fit(X)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("wild", [1e4, -1e12])
def test_a_wild_value_does_not_flatten_its_column(wild):
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=600)
    rows = rng.normal(size=(600, 3)) * [1, 100, 0.01] + np.outer(group, [10, 0, 0])
    rows[0, 0] = wild
    som = SOMClassifier((4, 4), standardize=True, random_state=0).fit(rows, group)
    assert som.score(rows[1:], group[1:]) > 0.98
    assert som.score_samples(rows).argmin() == 0


@both_rules
@pytest.mark.parametrize("weight", [None, 0.01])
def test_a_few_wild_rows_have_the_lowest_scores(algorithm, weight):
    rows = np.random.default_rng(0).normal(size=(2000, 5))
    rows[:3, 0], rows[3, 1] = -9999, 1e6
    som = SOM(algorithm=algorithm, random_state=0).fit(rows, sample_weight=weight)
    assert set(som.score_samples(rows).argsort()[:4]) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([2020, 2021], ["2020", "2021"]),
        (pd.MultiIndex.from_product([["age"], ["min", "max"]]), ["age min", "age max"]),
        ([0, 1], ["feature 0", "feature 1"]),
    ],
)
def test_columns_keep_labels_that_are_not_strings(labels, names, tmp_path):
    som = small().fit(pd.DataFrame(X[:, :2], columns=labels))
    fastpr.save(som, tmp_path / "map")
    assert som.column_names_ == fastpr.load(tmp_path / "map").column_names_ == names
    assert som.fit(X).column_names_[0] == "feature 0"
