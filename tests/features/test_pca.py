import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition
from sklearn.datasets import load_breast_cancer, load_digits, load_iris

from fastpr import PCA, load, save, threads
from fastpr.backend.features.eigen import lanczos_eigenpairs

from ..helpers import peak_bytes

POINTS = np.array([[1, 0], [1, 1], [2, 0], [4, 3], [5, 2]])


def decaying(n_rows, n_features, lowest=0.05):
    rng = np.random.default_rng(0)
    rank = min(n_rows, n_features)
    axes = np.linalg.qr(rng.normal(size=(n_features, rank)))[0].T
    return rng.normal(size=(n_rows, rank)) * np.geomspace(1, lowest, rank) @ axes + 3


def singular_values(X):
    return np.linalg.svd(X - X.mean(axis=0, dtype=float), compute_uv=False)


def test_worked_example():
    model = PCA().fit(POINTS)
    axes, eigenvalues = model.components_, model.explained_variance_ * 4 / 5
    assert_allclose(model.mean_, [2.6, 1.2])
    assert_allclose(eigenvalues, [3.6125, 0.3875], atol=1e-4)
    assert_allclose(axes, [[0.84, 0.55], [-0.55, 0.84]], atol=0.005)
    assert_allclose(axes.T * eigenvalues @ axes, [[2.64, 1.48], [1.48, 1.36]])
    assert PCA(1).fit(POINTS).reconstruction_error(POINTS) == pytest.approx(eigenvalues[1])


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("n_components", [1, 3, 0.5, 0.97])
@pytest.mark.parametrize(
    "X",
    [load_iris().data, load_digits().data, decaying(20, 50), decaying(45, 400), decaying(900, 200)],
    ids=np.shape,
)
def test_agrees_with_scikit_learn(X, n_components, whiten):
    ours = PCA(n_components, whiten=whiten).fit(X)
    theirs = decomposition.PCA(n_components, whiten=whiten, svd_solver="full").fit(X)
    for name in vars(theirs):
        if name.endswith("_"):
            assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-8, err_msg=name)
    Z = theirs.transform(X)
    restored = theirs.inverse_transform(Z)
    assert_allclose(ours.transform(X), Z, atol=1e-7)
    assert_allclose(ours.inverse_transform(Z), restored, atol=1e-7)
    errors = ((X - restored) ** 2).sum(axis=1)
    assert_allclose(ours.reconstruction_error(X, per_row=True), errors, atol=1e-7)


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 2e4), (np.float64, 1e9)])
@pytest.mark.parametrize("repeats", [10, 30_000])
def test_no_cancellation_far_from_the_origin(dtype, offset, repeats):
    near = np.tile([[3, 0], [-3, 0], [0, 1], [0, -1]], (repeats, 1))
    X = (near + offset).astype(dtype)
    for model in (PCA().fit(X), PCA().partial_fit(X[:7]).partial_fit(X[7:])):
        assert_allclose(model.explained_variance_ratio_, [0.9, 0.1], rtol=1e-7)
        assert_allclose(model.transform(X), near, atol=1e-6)


@pytest.mark.parametrize(("scale", "offset"), [(1, 2e4), (1e-25, 0), (1e25, 0)])
@pytest.mark.parametrize("lowest", [0.1, 1e-5])
def test_large_float32_input_is_accurate_however_it_is_conditioned(scale, offset, lowest):
    X = (decaying(21_000, 100, lowest) * scale + offset).astype(np.float32)
    model = PCA().fit(X)
    assert_allclose(model.singular_values_, singular_values(X), rtol=1e-5)
    expected = (X - model.mean_) @ model.components_.T
    assert_allclose(model.transform(X), expected, atol=1e-5 * scale)


@pytest.mark.parametrize("n_features", [1, 3, 8])
def test_many_short_rows(n_features):
    X = decaying(5003, n_features)
    assert_allclose(PCA().fit(X).singular_values_, singular_values(X), rtol=1e-11)


def test_sums_of_many_float32_rows_are_float64():
    X = np.tile(np.float32([[1], [3]]), (2**23 + 5, 1))
    model = PCA().fit(X)
    assert (model.mean_[0], model.n_samples_) == (2, len(X))
    assert model.singular_values_[0] ** 2 == pytest.approx(len(X), rel=1e-12)


def test_whitens_features_of_very_different_scales():
    mixed = np.random.default_rng(0).normal(size=(500, 40)) * np.tile([1e-4, 1e6, 1, 30], 10)
    many = np.random.default_rng(0).normal(size=(900, 420)) * np.tile([1e-4, 1e6, 1, 30], 105)
    for X in (mixed, many, load_breast_cancer().data):
        assert_allclose(np.cov(PCA(whiten=True).fit_transform(X).T), np.eye(X.shape[1]), atol=1e-5)


@pytest.mark.parametrize("shape", [(200, 8), (6, 30), (12, 300), (450, 410)])
@pytest.mark.parametrize("rank", [0, 1, 3])
def test_directions_without_variance_are_orthonormal_and_whiten_to_zero(shape, rank):
    rng = np.random.default_rng(rank)
    X = rng.normal(size=(shape[0], rank)) @ rng.normal(size=(rank, shape[1])) + 0.1
    model = PCA(whiten=True).fit(X)
    assert_allclose(model.components_ @ model.components_.T, np.eye(min(shape)), atol=1e-10)
    Z = model.transform(X)
    assert_allclose(Z.std(axis=0, ddof=1), np.arange(min(shape)) < rank, atol=1e-9)
    assert_allclose(model.inverse_transform(Z), X, atol=1e-10)


def test_wide_data_keeps_its_weak_components():
    X = decaying(30, 200, 1e-9)
    assert_allclose(PCA(29).fit(X).singular_values_, singular_values(X)[:29], rtol=1e-5)


@pytest.mark.parametrize("n_components", [3, None])
@pytest.mark.parametrize("scale", [1, 1e-140, 1e140])
def test_many_features_agree_with_the_svd_on_any_number_of_threads(n_components, scale):
    X = decaying(700, 600, 1e-3)
    _, singular, axes = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    with threads(1):
        model = PCA(n_components).fit(X * scale)
    count = model.n_components_
    assert_allclose(model.singular_values_, singular[:count] * scale, rtol=1e-7)
    assert_allclose(abs(model.components_ @ axes[:count].T), np.eye(count), atol=1e-6)
    with threads(3):
        assert_array_equal(PCA(n_components).fit(X * scale).components_, model.components_)


@pytest.mark.parametrize(
    ("leading", "rest", "is_quick"),
    [([9, 8, 7], 1, True), ([9, 9, 9], 1, False), ([9, 8], 0, False), ([], 1, False)],
)
def test_lanczos_misses_no_eigenvalue(leading, rest, is_quick):
    values = np.append(leading, np.linspace(rest, 0, 600 - len(leading)))
    if is_quick:
        assert_allclose(lanczos_eigenpairs(np.diag(values), 3)[0][::-1], leading, rtol=1e-14)
    X = np.kron([[1], [-1]], np.diag(np.sqrt(values / 2)))
    assert_allclose(PCA(3).fit(X).singular_values_ ** 2, values[:3], atol=1e-12)


def test_equal_eigenvalues():
    model = PCA(5).fit(np.vstack([np.eye(90), -np.eye(90)]))
    assert_allclose(model.singular_values_**2, 2)
    assert_allclose(model.components_ @ model.components_.T, np.eye(5), atol=1e-12)


@pytest.mark.parametrize("shape", [(100, 50_000), (50_000, 100)])
def test_no_centred_copy(shape):
    X = np.random.default_rng(0).random(shape)
    _, peak = peak_bytes(lambda: PCA(2).fit(X).transform(X[:200]))
    assert peak < X.nbytes / 2


def test_wide_rows_are_copied_or_dropped_but_never_shared():
    X = decaying(20, 300)
    batch = X[:10].copy()
    model = PCA(3).partial_fit(batch)
    batch[:] = 0
    assert_allclose(model.partial_fit(X[10:]).singular_values_, singular_values(X)[:3])
    large = decaying(20, 10_000)
    with pytest.raises(ValueError, match="use partial_fit from the start"):
        PCA(3).fit(large).partial_fit(large)


@pytest.mark.parametrize("n_components", [-1, 3, 1.0, 0.0, np.nan, True, "auto"])
def test_bad_n_components(n_components):
    with pytest.raises((ValueError, TypeError), match="n_components"):
        PCA(n_components).fit(POINTS)


@pytest.mark.parametrize("route", ["read", "pickle", "file", "threads"])
def test_a_stream_is_decomposed_as_its_last_batch_asked(route, tmp_path):
    X = load_iris().data
    expected, model = PCA(3, whiten=True).fit(X), PCA(2).partial_fit(X[:50])
    assert model.components_.shape == (2, 4)
    model.set_params(n_components=3, whiten=True).partial_fit(X[50:])
    model.set_params(n_components=1)
    if route == "pickle":
        model = pickle.loads(pickle.dumps(model))
    elif route == "file":
        save(model, tmp_path / "model")
        model = load(tmp_path / "model")
    with ThreadPoolExecutor(8 if route == "threads" else 1) as callers:
        for scores in callers.map(model.transform, [X] * 8):
            assert_allclose(scores, expected.transform(X), atol=1e-12)
    assert vars(model).keys() == vars(expected).keys()


def test_other_errors():
    with pytest.raises(ValueError, match="2 columns for 1 component"):
        PCA(1).fit(POINTS).inverse_transform(POINTS)
    with pytest.raises(ValueError, match="NaN"):
        PCA(1).fit(POINTS).reconstruction_error([[np.nan, 1]])
    with pytest.raises(ValueError, match="limit"):
        PCA().fit(np.broadcast_to(1.0, (20_000, 20_000)))
