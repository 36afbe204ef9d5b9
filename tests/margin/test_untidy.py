"""Offsets, wild values, odd units and weights of 0."""

import numpy as np
import pytest
import xarray as xr
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_wine
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

import fastpr
from fastpr import STM, SVC, LinearSVC
from fastpr.backend import solve_linear_svm

from ..cases import blobs


def far_column(n_zeros):
    y = np.arange(600) % 3
    X = (np.random.default_rng(0).random((600, 400)) < 0.02) * 1.0
    X[np.arange(600), y], X[n_zeros:, -1] = 3, 1.7e9
    return X, y


@pytest.mark.parametrize("n_zeros", [1, 250, 500])
def test_zeros_in_a_far_sparse_column_give_the_dense_model(n_zeros):
    X, y = far_column(n_zeros)
    thin, dense = (
        SVC(gamma=0.05, tol=1e-8).fit(rows, y).decision_function(rows)
        for rows in (sparse.csr_array(X), X)
    )
    np.testing.assert_allclose(thin, dense, atol=1e-6)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("model", [SVC(), SVC(kernel="linear"), STM()], ids=repr)
def test_one_zero_in_a_far_column_spoils_no_other_row(model, form):
    X, y = far_column(1)
    assert model.fit(form(X), y).score(form(X), y) > 0.99


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("weight", [0, 1])
def test_a_wild_row_does_not_set_gamma(weight, kernel):
    X = np.array([[0.0], [1], [2], [10], [11], [9999]])
    model = SVC(kernel=kernel).fit(X, list("aaabbb"), [1] * 5 + [weight])
    assert model.gamma_ == pytest.approx(1 / X[:5].var())
    assert "".join(model.predict(X[:5])) == "aaabb"


def test_the_default_gamma_is_one_over_the_summed_weighted_variances():
    X, y = blobs()
    weights = np.arange(len(X)) % 3
    repeated = X.repeat(weights, axis=0)
    assert SVC().fit(X, y, weights).gamma_ == pytest.approx(1 / repeated.var(axis=0).sum())
    assert SVC().fit(scale(X), y).gamma_ == 1 / X.shape[1]


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_scale_is_scikit_learns_whatever_the_weights(kernel):
    X, y = blobs()
    weights = np.arange(len(X)) % 3
    ours, theirs = (
        make(kernel=kernel, gamma="scale").fit(X, y, weights) for make in (SVC, svm.SVC)
    )
    assert ours.gamma_ == pytest.approx(theirs._gamma)


@pytest.mark.parametrize("repeats", [1, 5])
@pytest.mark.parametrize("unit", [2.0**-200, 2.0**-33, 2.0**40])
@pytest.mark.parametrize("model", [SVC(kernel="linear"), STM(smoothing=0)], ids=repr)
def test_other_units_with_their_cost_are_the_same_problem(model, unit, repeats):
    X, y = load_wine(return_X_y=True)
    X, y = np.tile(scale(X), (repeats, 1)), np.tile(y, repeats)
    usual, other = (
        model.set_params(C=size**-2).fit(X * size, y).decision_function(X * size)
        for size in (1.0, unit)
    )
    np.testing.assert_allclose(other, usual, atol=1e-6)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("unit", [2.0**-100, 2.0**40])
def test_the_linear_solver_takes_any_units(form, unit):
    X, y = far_column(600)
    X, y = form(X) if form is sparse.csr_array else X[:, :20], np.where(y, 1, -1)
    usual, other = (solve_linear_svm(X * size, y, size**-2) for size in (1.0, unit))
    assert other.converged
    np.testing.assert_allclose(other.coef * unit, usual.coef, atol=1e-3)


@pytest.mark.parametrize("n_zeros", [1, 250])
@pytest.mark.parametrize("model", [SVC(kernel="linear"), LinearSVC(random_state=0)], ids=repr)
def test_the_linear_solver_takes_zeros_in_a_far_sparse_column(model, n_zeros):
    X, y = far_column(n_zeros)
    X = sparse.hstack([X, sparse.csr_array((len(X), 2000))], format="csr")
    assert model.fit(X, y > 0).score(X, y > 0) == 1


@pytest.mark.parametrize("model", [SVC(), STM(), LinearSVC()], ids=repr)
def test_nan_is_refused_in_a_row_of_weight_zero(model):
    with pytest.raises(ValueError, match="NaN"):
        model.fit([[0], [1], [np.nan]], [0, 1, 1], [1, 1, 0])


def test_too_many_weights_are_refused_and_one_against_the_rest_has_fewer():
    y = np.arange(80) % 40
    X = sparse.csr_array((np.ones(80), (np.arange(80), y * 9000)), (80, 2**19))
    for model in (SVC(kernel="linear"), STM()):
        with pytest.raises(ValueError, match="780 pairs of classes by 524,288 features"):
            model.fit(X, y)
    assert SVC(kernel="linear", multiclass="ovr").fit(X, y).score(X, y) == 1


def test_tensors_may_be_an_xarray():
    X, y = blobs(n_features=6)
    tensors = X.reshape(-1, 2, 3)
    ours, expected = (STM().fit(given, y).coef_ for given in (xr.DataArray(tensors), tensors))
    np.testing.assert_array_equal(ours, expected)


def test_what_no_method_reads_cannot_be_edited():
    svc, stm = SVC().fit(*blobs()), STM().fit(*blobs())
    for array in (svc.support_vectors_, svc.dual_coef_, svc.class_count_, stm.factors_[0][0]):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    with pytest.raises(AttributeError, match="read-only"):
        stm.factors_ = []


def test_a_model_of_a_function_is_not_saved_as_another_kernels(tmp_path):
    model = SVC(kernel=rbf_kernel).fit(*blobs()).set_params(kernel="rbf")
    with pytest.raises(TypeError, match="function"):
        fastpr.save(model, tmp_path / "model")
