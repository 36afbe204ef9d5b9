"""Maps of untidy, streamed and sparse rows, with few parameters set."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_iris
from sklearn.preprocessing import scale

import fastpr
from fastpr import SOM, SOMClassifier

from ..cases import blobs
from ..datasets import load_table
from ..helpers import peak_bytes

IRIS, (DIGITS, DIGIT) = load_iris().data, load_digits(return_X_y=True)
both_rules = pytest.mark.parametrize("algorithm", ["batch", "online"])


def streamed(som, X, batch_rows):
    for first in range(0, X.shape[0], batch_rows):
        som.partial_fit(X[first : first + batch_rows])
    return som


@both_rules
@pytest.mark.parametrize(
    ("name", "shape", "error", "disorder"),
    [
        ("iris", (1, 3), 0.863, 0.45),
        ("satellite", (3, 4), 2.11, 0.13),
        ("satellite", (10, 10), 1.49, 0.22),
    ],
)
def test_defaults_against_the_figures_of_r_kohonen(algorithm, name, shape, error, disorder):
    X = scale(IRIS if name == "iris" else load_table(name)[0])
    maps = [SOM(shape, algorithm=algorithm, random_state=seed).fit(X) for seed in range(5)]
    assert np.mean([som.quantization_error(X) for som in maps]) < 1.05 * error
    assert np.mean([som.topographic_error(X) for som in maps]) < 2 / 3 * disorder


def test_a_large_map_of_few_rows_is_smooth():
    som = SOM((20, 20), random_state=0).fit(IRIS)
    assert som.topographic_error(IRIS) < 0.03


@pytest.mark.parametrize(
    ("partial", "whole"),
    [((None, 0.7), (3, 0.7)), ((2, None), (2, 0.38)), ((None, None), None), ((0.1, None), 0.1)],
)
def test_either_end_of_the_radius_may_be_none(partial, whole):
    maps = [SOM((4, 6), radius=ends, random_state=0).fit(DIGITS) for ends in (partial, whole)]
    np.testing.assert_array_equal(*(som.prototypes_ for som in maps))


@both_rules
@pytest.mark.parametrize("kind", ["integers", "floats", "missing", "stream"])
def test_prototypes_hold_a_constant_exactly(algorithm, kind):
    X = np.c_[(blobs(900)[0] * 100).astype(int), np.full(900, 1700000123456789)]
    if kind != "integers":
        X = np.where(np.random.default_rng(0).random(X.shape) < 0.1 * (kind != "floats"), np.nan, X)
    som = SOM((4, 5), algorithm=algorithm, random_state=0)
    som = streamed(som, X, 7) if kind == "stream" else som.fit(X)
    assert set(som.prototypes_[:, -1]) == {1700000123456789}


@both_rules
def test_a_cosine_map_learns_directions(algorithm):
    angles = np.radians([0, 10, 40, 50, 80, 90])
    X = np.c_[np.cos(angles), np.sin(angles)] * np.c_[[1, 1, 100, 100, 1, 1]]
    som = SOM(3, metric="cosine", algorithm=algorithm, radius=(1.5, 0.3), random_state=0).fit(X)
    found = np.degrees(np.arctan2(*som.prototypes_.T[::-1]))
    np.testing.assert_allclose(np.sort(found), [5, 45, 85], atol=2)


@both_rules
@pytest.mark.parametrize(("metric", "blank"), [("euclidean", np.nan), ("cosine", 0)])
def test_empty_rows_change_nothing(algorithm, metric, blank):
    X = np.vstack([np.full((99, 4), blank), IRIS])
    som, expected = (
        SOM(metric=metric, algorithm=algorithm, random_state=0).fit(rows) for rows in (X, IRIS)
    )
    np.testing.assert_allclose(som.prototypes_, expected.prototypes_)
    np.testing.assert_array_equal(som.hits(X), expected.hits(IRIS))
    assert som.score(X) == pytest.approx(expected.score(IRIS))
    assert som.topographic_error(X) == expected.topographic_error(IRIS)


@both_rules
@pytest.mark.parametrize("batch_rows", [None, 100])
def test_one_wild_value_leaves_the_map_to_the_other_rows(algorithm, batch_rows):
    X = blobs(2000)[0]
    spoiled, som = X.copy(), SOM((4, 5), algorithm=algorithm, random_state=0)
    spoiled[707, 3] = 1e12
    som = streamed(som, spoiled, batch_rows) if batch_rows else som.fit(spoiled)
    assert som.quantization_error(X) < 1.1 * som.fit(X).quantization_error(X)


def test_a_small_far_cluster_gets_a_unit():
    X = blobs(2000)[0]
    X[:8] += 1e6
    about_their_mean = np.linalg.norm(X[:8] - X[:8].mean(axis=0), axis=1).mean()
    assert SOM((6, 6), random_state=0).fit(X).quantization_error(X[:8]) < 1.01 * about_their_mean


@pytest.mark.parametrize("shape", [None, (8, 8)])
@pytest.mark.parametrize("by_class", [False, True])
def test_a_stream_of_digits_ends_near_one_fit(shape, by_class):
    X = DIGITS[np.argsort(DIGIT, kind="stable")] if by_class else DIGITS
    som, whole = streamed(SOM(shape, random_state=0), X, 9), SOM(shape, random_state=0).fit(X)
    assert som.quantization_error(X) < 1.1 * whole.quantization_error(X)


def test_a_stream_may_begin_with_missing_values():
    X = np.vstack([np.full((2, 4), np.nan), [[5, 3, np.nan, np.nan]], IRIS])
    som = streamed(SOM((3, 3), random_state=0), X, 1)
    assert som.quantization_error(IRIS) < 1.15 * som.fit(IRIS).quantization_error(IRIS)


@both_rules
def test_more_rows_of_the_same_kind_leave_the_units_in_place(algorithm):
    X = blobs(6000)[0]
    som = SOM((4, 5), algorithm=algorithm, random_state=0).fit(X[:3000])
    before = som.transform(X)
    moves = np.linalg.norm(streamed(som, X[3000:], 100).transform(X) - before, axis=1)
    assert moves.mean() < 0.5


def test_a_saved_stream_goes_on_alike(tmp_path):
    som = streamed(SOM(random_state=0), DIGITS[:500], 10)
    fastpr.save(som, tmp_path / "map")
    maps = [
        streamed(one, DIGITS[500:800], 10)
        for one in (pickle.loads(pickle.dumps(som)), fastpr.load(tmp_path / "map"))
    ]
    np.testing.assert_array_equal(*(one.prototypes_ for one in maps))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sparse_rows_give_the_dense_map(metric, dtype):
    rng, y = np.random.default_rng(0), np.arange(600) % 3
    X = (rng.random((600, 300)) * (rng.random((600, 300)) < 0.05)).astype(dtype)
    X[np.arange(600), y], X[5] = 2, 0
    rows, settings = sparse.csr_array(X), {"metric": metric, "random_state": 0}
    som, dense = (SOM((3, 4), **settings).fit(given) for given in (rows, X))
    np.testing.assert_allclose(som.prototypes_, dense.prototypes_, atol=1e-6)
    for method in ("transform", "hits", "score", "topographic_error"):
        np.testing.assert_allclose(getattr(som, method)(rows), getattr(som, method)(X))
    np.testing.assert_array_equal(som.impute(rows).toarray(), X)
    assert SOMClassifier((3, 4), **settings).fit(rows, y).score(rows, y) > 0.99
    assert streamed(SOM((3, 4), **settings), rows, 400).score(rows) > 1.1 * som.score(rows)


def test_sparse_rows_are_not_made_dense():
    rng, n = np.random.default_rng(0), 20_000
    X = sparse.csr_array((np.ones(5 * n), rng.integers(n, size=(2, 5 * n))), (n, n))
    _, peak = peak_bytes(lambda: SOM((3, 3), metric="cosine", n_epochs=2).fit(X).hits(X))
    assert peak < 100e6


def test_what_sparse_rows_cannot_do_names_the_way_on():
    X = sparse.csr_array(np.eye(500))
    with pytest.raises(TypeError, match=r"algorithm='batch'.*PCA"):
        SOM(algorithm="online").fit(X)
    with pytest.raises(ValueError, match="dense X"):
        SOM(metric="manhattan").fit(X)
    with pytest.raises(ValueError, match="dense X"):
        SOM().fit(X * np.nan)
