import itertools
import pickle

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_iris
from sklearn.decomposition import PCA, IncrementalPCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import estimator_checks

from fastpr import HebbianPCA, backend, reference, threads
from fastpr.features import _hebbian

from ..datasets import load_table
from ..helpers import peak_bytes


def with_spectrum(n_rows, variances):
    rng, n_features = np.random.default_rng(0), len(variances)
    rotation = np.linalg.qr(rng.normal(size=(n_features, n_features)))[0]
    return rng.normal(size=(n_rows, n_features)) * np.sqrt(variances) @ rotation


def agreement(model, X):
    """Return the least cosine with PCA's components, and the worst ratio of variances."""
    exact = PCA(model.n_components, svd_solver="full").fit(X.astype(float))
    cosines = np.abs((model.components_ * exact.components_).sum(axis=1))
    return cosines.min(), np.abs(model.explained_variance_ / exact.explained_variance_ - 1).max()


def stream(model, X, batch):
    for first in range(0, len(X), batch):
        model.partial_fit(X[first : first + batch])
    return model


FALLING = with_spectrum(150, 0.8 ** np.arange(50))
CLEAR = {
    "iris": (load_iris().data, 4),
    "unscaled": (load_breast_cancer().data, 15),
    "steep": (with_spectrum(500, 0.1 ** np.arange(60)), 10),
    "150 rows": (FALLING, 5),
    "small": (FALLING * 1e-6, 5),
    "large": (FALLING * 1e6, 5),
    "tiny": (FALLING * 1e-100, 5),
    "huge": (FALLING * 1e100, 5),
    "offset": (FALLING + 1e9, 5),
    "float32 offset": ((FALLING + 2e4).astype(np.float32), 5),
    "constant columns": (np.hstack([FALLING, np.full((150, 30), 7.0)]), 5),
    "features that start late": (np.kron(np.diag([1, 3]), np.vstack([FALLING, -FALLING])), 3),
}
HARD = {
    "flat": (with_spectrum(2000, np.linspace(1, 0.8, 100)), 5),
    "white": (with_spectrum(500, np.ones(300)), 3),
    "orthogonal rows": (np.kron([[1], [-1]], np.diag(np.arange(1.0, 200))), 3),
    "digits": (load_digits().data, 20),
}


@estimator_checks.parametrize_with_checks([HebbianPCA()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_dataframe_column_names_consistency,
    ],
)
def test_feature_names_and_set_output(check):
    check("HebbianPCA", HebbianPCA())


def test_worked_example():
    X = [[1, 0], [1, 1], [2, 0], [4, 3], [5, 2]]
    model = HebbianPCA().fit(X)
    np.testing.assert_allclose(model.mean_, [2.6, 1.2])
    np.testing.assert_allclose(model.explained_variance_ * 4 / 5, [3.6125, 0.3875], atol=1e-4)
    np.testing.assert_allclose(model.components_, [[0.84, 0.55], [-0.55, 0.84]], atol=0.005)
    np.testing.assert_allclose(model.transform(X), PCA().fit_transform(X))
    np.testing.assert_allclose(model.inverse_transform(model.transform(X)), X, atol=1e-12)


@pytest.mark.parametrize("name", CLEAR | HARD)
@pytest.mark.parametrize("seed", range(3))
def test_fit_finds_the_leading_eigenvectors_in_order(name, seed):
    X, n_components = (CLEAR | HARD)[name]
    model = HebbianPCA(n_components, random_state=seed).fit(X)
    cosine, variance_error = agreement(model, X)
    assert model.converged_
    assert cosine > 0.9995
    assert variance_error < 1e-3


@pytest.mark.parametrize("name", CLEAR)
@pytest.mark.parametrize("batch", [1, 7, 1000])
def test_one_pass_of_batches_finds_them_too(name, batch):
    X, n_components = CLEAR[name]
    model = stream(HebbianPCA(n_components), X, batch)
    cosine, variance_error = agreement(model, X)
    assert cosine > 0.998
    assert variance_error < 0.01
    assert model.n_samples_seen_ == len(X)
    # While a column has varied only by rounding, its values count as its first one.
    near = np.abs(X - X[0]) <= 2 * np.finfo(X.dtype).eps * np.abs(X[0])
    seen = np.where(np.logical_and.accumulate(near) & (batch == 1), X[0], X)
    np.testing.assert_allclose(model.mean_, seen.mean(axis=0, dtype=float), 1e-12, 1e-12 * X.max())


def test_streaming_converges_on_a_flat_spectrum_where_incremental_pca_stalls():
    X = np.tile(with_spectrum(2000, np.linspace(2, 1, 37)), (5, 1))
    ours, theirs = (
        agreement(stream(kind(3), X, 50), X)[0] for kind in (HebbianPCA, IncrementalPCA)
    )
    assert ours > max(0.98, theirs)


def test_few_features_take_one_exact_step():
    X = with_spectrum(150, np.linspace(1, 0.9, 36))
    model = HebbianPCA().fit(X)
    assert model.n_iter_ == 1
    np.testing.assert_allclose(agreement(model, X), [1, 0], atol=1e-12)


def test_partial_fit_goes_on_from_fit_and_from_a_pickle():
    model = pickle.loads(pickle.dumps(HebbianPCA(3).fit(FALLING[:100])))
    assert agreement(model.partial_fit(FALLING[100:]), FALLING)[0] > 0.999


def test_100000_features_need_memory_only_for_the_weights():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((150, 100_000), np.float32)
    X[:, :3] *= [200, 120, 70]
    fitted, peak = peak_bytes(lambda: HebbianPCA(3).fit(X))
    assert peak < X.nbytes
    centred = X - X.mean(axis=0)
    axes = np.linalg.eigh(centred @ centred.T)[1].T[:-4:-1] @ centred
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    for model in (fitted, stream(HebbianPCA(3), X, 10)):
        assert np.abs((model.components_ * axes).sum(axis=1)).min() > 0.99


@pytest.mark.parametrize("n_epochs", [1, None])
def test_captures_the_variance_of_fashion(n_epochs):
    X = load_table("fashion")[0][:5000]
    captured = HebbianPCA(16, n_epochs=n_epochs).fit_transform(X).var(axis=0, ddof=1).sum()
    assert captured > 0.999 * PCA(16, svd_solver="covariance_eigh").fit(X).explained_variance_.sum()


@pytest.mark.parametrize(("offset", "dtype"), [(2e4, np.float32), (1e9, np.float64)])
def test_no_cancellation_far_from_the_origin(offset, dtype):
    X = (np.array([[3, 0], [-3, 0], [0, 1], [0, -1]] * 10) + offset).astype(dtype)
    for model in (HebbianPCA().fit(X), stream(HebbianPCA(), X, 1)):
        np.testing.assert_allclose(model.explained_variance_ratio_, [0.9, 0.1], 1e-6)
        np.testing.assert_allclose(np.abs(model.transform(X[:1])), [[3, 0]], atol=1e-5)


@pytest.mark.parametrize(
    ("X", "method"),
    [
        *itertools.product(
            [np.ones((1, 40)), np.full((30, 40), 0.1), FALLING[:3]], ["fit", "partial_fit"]
        ),
        (np.eye(40), "fit"),
    ],
)
def test_too_few_or_tied_directions_still_give_orthonormal_axes(X, method):
    model = getattr(HebbianPCA(5), method)(X)
    np.testing.assert_allclose(model.components_ @ model.components_.T, np.eye(5), atol=1e-12)
    exact = np.linalg.eigvalsh(np.cov(X.T, ddof=min(len(X) - 1, 1)))[:-6:-1]
    np.testing.assert_allclose(model.explained_variance_, exact, 1e-4, 1e-12)


def test_a_fixed_rate_is_sangers_rule():
    X = FALLING[:20, :6]
    model = HebbianPCA(learning_rate=0.05).partial_fit(X[:1])
    start = model._units.weights
    model.partial_fit(X[1:2])
    # The second of two rows adds the scatter of its distance from the first, over root 2.
    expected = reference.hebbian_epoch([(X[1] - X[0]) / 2**0.5], start, learning_rate=0.05)
    np.testing.assert_allclose(model._units.weights, expected)


def test_sums_of_many_blocks_are_the_weights_times_the_scatter():
    X, rng = with_spectrum(20_000, np.ones(300)), np.random.default_rng(1)
    weights = rng.normal(size=(40, 300))
    np.testing.assert_allclose(backend.hebbian_sums(X, weights), weights @ (X.T @ X), atol=1e-7)
    # Each block's sums are finite, and only their total is not.
    with pytest.raises(ValueError, match="too large"):
        backend.hebbian_sums(X * 2e152, np.eye(300)[:40])


def test_a_fixed_rate_converges():
    X = with_spectrum(2000, [4, 2, 1, 0.5, 0.2]) + 100
    fitted = HebbianPCA(learning_rate=1e-4).fit(X)
    assert fitted.converged_
    for model in (fitted, stream(HebbianPCA(learning_rate=1e-3), np.tile(X, (10, 1)), 100)):
        cosine, variance_error = agreement(model, X)
        assert cosine > 0.99
        assert variance_error < 0.05


@pytest.mark.parametrize(
    ("rate", "batch", "message"),
    [
        (0.01, FALLING * 1e3, "diverged"),
        (0.01, FALLING[:1] * 1e3, "diverged"),
        (0.01, FALLING * np.nan, "NaN"),
        ("auto", np.vstack([FALLING, FALLING * np.nan]), "NaN"),
        ("auto", FALLING * 1e200, "too large"),
        ("auto", FALLING[:, :3], "features"),
    ],
)
def test_a_failed_batch_leaves_the_model_as_it_was(rate, batch, message):
    model = HebbianPCA(learning_rate=rate).partial_fit(FALLING)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(batch)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("settings", "scale", "message"),
    [
        ({"n_components": 51}, 1, "n_features=50"),
        ({"n_components": 0.9}, 1, "n_components"),
        ({"n_epochs": 0}, 1, "n_epochs"),
        ({"tol": -1}, 1, "tol"),
        ({"learning_rate": "fast"}, 1, "learning_rate"),
        ({"learning_rate": 10}, 1, "diverged"),
        ({}, 1e-200, "too small"),
        ({}, 1e200, "too large"),
    ],
)
@pytest.mark.parametrize("n_epochs", [1, None])
def test_errors_name_their_cause(settings, scale, message, n_epochs):
    with pytest.raises((ValueError, TypeError), match=message):
        HebbianPCA(**{"n_epochs": n_epochs} | settings).fit(FALLING * scale)


@pytest.mark.parametrize("change", [{"n_components": 3}, {"learning_rate": 0.01}])
def test_the_kind_of_model_cannot_change_between_batches(change):
    with pytest.raises(ValueError, match="cannot change"):
        HebbianPCA().partial_fit(FALLING).set_params(**change).partial_fit(FALLING)


def test_a_capped_fit_has_not_converged(monkeypatch):
    X = HARD["white"][0]
    model = HebbianPCA(n_epochs=2).fit(X)
    assert (model.n_iter_, model.converged_) == (2, False)
    monkeypatch.setattr(_hebbian, "MAX_HEBBIAN_EPOCHS", 6)
    with pytest.warns(ConvergenceWarning, match="6 epochs"):
        assert not HebbianPCA().fit(X).converged_


@pytest.mark.parametrize("n_epochs", [1, None])
def test_same_bits_on_any_number_of_threads(n_epochs):
    X, saved = with_spectrum(12_000, 0.9 ** np.arange(400)), set()
    for n in (1, 2):
        with threads(n):
            saved.add(pickle.dumps(HebbianPCA(16, n_epochs=n_epochs).fit(X)))
    assert len(saved) == 1
