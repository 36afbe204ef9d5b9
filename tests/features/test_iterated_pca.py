"""PCA of sparse rows, and by iteration, against NumPy's SVD."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import fastpr
from fastpr import PCA, HebbianPCA
from fastpr.backend.features import plan_iteration, truncated

from .. import test_invariance as rules
from ..cases import Case, blobs
from ..helpers import peak_bytes
from .test_pca import decaying


@pytest.fixture
def iterating(monkeypatch):
    """Treat every table as too large to decompose."""
    monkeypatch.setattr(truncated, "can_hold_scatter", lambda *_, **__: False)


def counts(n_rows, n_features, density=0.05):
    """Sparse rows whose features fall in scale."""
    rng = np.random.default_rng(0)
    X = sparse.random_array((n_rows, n_features), density=density, format="csr", rng=rng)
    X.data *= 1 / np.sqrt(1 + X.indices)
    return X


def assert_agrees_with_svd(model, X, tolerance=1e-6):
    X = X.toarray() if sparse.issparse(X) else X
    centred = X - X[0].astype(float)
    centred -= centred.mean(axis=0)
    _, singular, axes = np.linalg.svd(centred, full_matrices=False)
    count = model.n_components_
    assert_allclose(model.singular_values_, singular[:count], rtol=tolerance)
    assert_allclose(abs(model.components_ @ axes[:count].T), np.eye(count), atol=10 * tolerance)
    ratio = singular[:count] ** 2 / (singular**2).sum()
    assert_allclose(model.explained_variance_ratio_, ratio, rtol=2 * tolerance)


def was_iterated(model):
    return model._statistics.is_wide and model._statistics.factor is None


@pytest.mark.usefixtures("iterating")
@pytest.mark.parametrize("n_components", [1, 14, 0.9])
@pytest.mark.parametrize(
    "X", [decaying(400, 300), decaying(90, 500), counts(600, 200), counts(150, 900)], ids=np.shape
)
def test_iteration_agrees_with_the_decomposition(X, n_components):
    model = PCA(n_components).fit(X)
    assert was_iterated(model)
    assert_agrees_with_svd(model, X)
    whole = PCA(n_components).partial_fit(X)
    assert model.n_components_ == whole.n_components_
    assert model.noise_variance_ == pytest.approx(whole.noise_variance_)
    assert_allclose(model.transform(X), whole.transform(X), atol=1e-6)


@pytest.mark.usefixtures("iterating")
@pytest.mark.parametrize(("dtype", "tolerance"), [("d", 1e-8), ("f", 1e-5)])
def test_the_residuals_of_a_flat_spectrum_meet_the_tolerance(dtype, tolerance):
    X = np.random.default_rng(0).normal(1000, size=(700, 600)).astype(dtype)
    model = PCA(5).fit(X)
    Z, axes, values = X - model.mean_, model.components_, model.singular_values_**2
    residuals = np.linalg.norm(axes @ Z.T @ Z - values[:, None] * axes, axis=1)
    assert (residuals < 1.1 * tolerance * values).all()
    assert_allclose(values, np.linalg.eigvalsh(Z.T @ Z)[:-6:-1], rtol=tolerance)


@pytest.mark.usefixtures("iterating")
@pytest.mark.parametrize(("scale", "offset"), [(1, 2e4), (1e-25, 0), (1e25, 0)])
@pytest.mark.parametrize("lowest", [0.1, 1e-40])
def test_float32_is_accurate_however_it_is_conditioned(scale, offset, lowest):
    X = (decaying(300, 200, lowest) * scale + offset).astype(np.float32)
    assert_agrees_with_svd(PCA(12).fit(X), X, 1e-4)


@pytest.mark.usefixtures("iterating")
@pytest.mark.parametrize("shape", [(700, 200), (150, 900)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", ["constant", "far", "spread", "one zero"])
def test_a_column_of_timestamps(shape, form, kind):
    X = counts(*shape).toarray()
    X[:, 5] = 1.7e9 + np.arange(len(X)) * {"constant": 0, "far": 2**-10}.get(kind, 1e4)
    X[3, 5] *= kind != "one zero"
    model = PCA(6, whiten=True).fit(form(X))
    assert_agrees_with_svd(model, X, 1e-4)
    assert_allclose(model.transform(form(X)), model.transform(X), atol=1e-6)
    errors = [model.reconstruction_error(rows, per_row=True) for rows in (form(X), X)]
    assert_allclose(*errors, rtol=1e-6, atol=1e-12)


@pytest.mark.usefixtures("iterating")
@pytest.mark.parametrize("shape", [(700, 200), (150, 900)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("rank", [0, 3])
def test_directions_without_variance_whiten_to_zero(shape, form, rank):
    X = counts(rank + 1, shape[1]).toarray()[np.arange(shape[0]) % (rank + 1)]
    model = PCA(20, whiten=True).fit(form(X))
    assert_allclose(model.components_ @ model.components_.T, np.eye(20), atol=1e-10)
    assert_allclose(model.transform(form(X)).std(axis=0, ddof=1), np.arange(20) < rank, atol=1e-9)


@pytest.mark.usefixtures("iterating")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_an_eigenvalue_that_repeats_more_often_than_a_block_is_wide(form):
    values = np.append(np.full(30, 9.0), np.geomspace(8, 0.01, 400))
    X = np.kron([[1], [-1]], np.diag(np.sqrt(values / 2)))
    assert_allclose(PCA(35).fit(form(X)).singular_values_ ** 2, values[:35], rtol=1e-10)


@pytest.mark.usefixtures("iterating")
def test_iteration_keeps_the_shared_rules():
    case = Case(PCA(3), lambda: blobs(200, 60))
    rules.test_a_constant_column_changes_nothing(case, 1700000123456789, rounded=True)
    rules.test_an_offset_changes_nothing(case)
    rules.test_a_rows_answer_does_not_depend_on_the_other_rows(case)
    rules.test_the_container_does_not_matter(case)


@pytest.mark.usefixtures("iterating")
def test_memory_maps_and_sparse_dask_blocks(tmp_path):
    X = (counts(600, 200, 0.2).toarray() * 100).astype(np.int16)
    X.tofile(tmp_path / "rows")
    mapped = np.memmap(tmp_path / "rows", np.int16, "r", shape=X.shape)
    for rows in (mapped, da.from_array(X * 1.0, (250, 200)).map_blocks(sparse.csr_array)):
        model = PCA(4).fit(rows)
        assert_agrees_with_svd(model, X)
        assert_allclose(model.transform(rows), model.transform(X), atol=1e-10)
        assert model.reconstruction_error(rows) == pytest.approx(model.reconstruction_error(X))


@pytest.mark.usefixtures("iterating")
@pytest.mark.parametrize("X", [decaying(60, 9000).astype("f"), counts(9000, 9500, 0.002)], ids=type)
def test_same_bits_on_any_number_of_threads_and_from_a_file(X, tmp_path):
    with fastpr.threads(1):
        fastpr.save(PCA(3).fit(X), tmp_path / "model")
    with fastpr.threads(3):
        assert_array_equal(PCA(3).fit(X).transform(X), fastpr.load(tmp_path / "model").transform(X))


def test_too_flat_a_spectrum_falls_back_or_warns(monkeypatch):
    X = np.random.default_rng(0).normal(size=(500, 400))
    for name in ("MIN_DECOMPOSITION_WORK", "MAX_SIDE_NEVER_ITERATED", "MIN_GAIN"):
        monkeypatch.setattr(truncated, name, 0)
    monkeypatch.setattr(truncated, "BASIS_WORK", 100)  # so that a small table runs out of budget
    assert plan_iteration(X, 2, is_dask=False)
    assert_array_equal(PCA(2).fit(X).components_, PCA(2).partial_fit(X).components_)
    monkeypatch.setattr(truncated, "can_hold_scatter", lambda *_, **__: False)
    monkeypatch.setattr(truncated, "MAX_PASSES", 3)
    with pytest.warns(ConvergenceWarning, match="too flat"):
        PCA(2).fit(X)


@pytest.mark.parametrize(
    ("shape", "n_components", "iterates"),
    [
        ((30_000, 784), 2, False),
        ((300, 100_000), 2, False),
        ((20_000, 4000), 30, True),
        ((20_000, 4000), 1500, False),
        ((8000, 8000), None, False),
        ((40_000, 30_000), 500, True),
    ],
)
def test_the_choice_of_solver(shape, n_components, iterates):
    X = np.broadcast_to(np.float32(1), shape)
    assert bool(plan_iteration(X, n_components, is_dask=False)) == iterates


def test_a_sparse_table_past_the_limit_is_never_made_dense():
    X = counts(16_000, 40_000, 1e-4)
    model, peak = peak_bytes(lambda: PCA(2).fit(X))
    assert peak < 40e6
    assert_allclose(model.transform(X).var(axis=0, ddof=1), model.explained_variance_)
    with pytest.raises(ValueError, match="use partial_fit from the start"):
        model.partial_fit(X[:5])
    for refused in (PCA().fit, PCA(2).partial_fit):
        with pytest.raises(ValueError, match=r"too large.*fewer"):
            refused(X)


@pytest.mark.parametrize("shape", [(30_000, 150), (120, 1000)])
def test_all_components_of_sparse_rows(shape):
    X = counts(*shape)
    model, expected = PCA().fit(X), PCA().fit(X.toarray())
    assert_allclose(model.explained_variance_, expected.explained_variance_, atol=1e-14)


def test_hebbian_pca_reads_a_dask_array_by_blocks():
    X = decaying(300, 100)
    ours, expected = (HebbianPCA(3).fit(rows) for rows in (da.from_array(X, (70, 100)), X))
    assert_allclose(ours.components_, expected.components_, atol=1e-9)
