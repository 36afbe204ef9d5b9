import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.covariance import oas
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from fastpr import LDA

from ..cases import blobs
from ..datasets import load_table


def gaussians(n_rows, n_features, n_classes=3):
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % n_classes
    means = rng.normal(size=(n_classes, n_features)) / 3
    return rng.normal(size=(n_rows, n_features)) + rng.normal(size=(n_rows, 1)) + means[y], y


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, load_digits])
def test_agrees_with_scikit_learn(load):
    X, y = load(return_X_y=True)
    ours, theirs = LDA().fit(X, y), LinearDiscriminantAnalysis(solver="lsqr").fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    assert_allclose(np.exp(ours.predict_log_proba(X)), ours.predict_proba(X))
    theirs = LinearDiscriminantAnalysis().fit(X, y)
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_, atol=1e-8)
    Z, expected = ours.transform(X), theirs.transform(X)
    # Older versions of scikit-learn divide the scatter by n less the number of classes.
    assert_allclose(Z, expected * (Z[0] / expected[0]), atol=1e-5)
    residuals = Z - ours.transform(ours.means_)[y]
    assert_allclose(residuals.T @ residuals / len(X), np.eye(Z.shape[1]), atol=1e-7)


@pytest.mark.parametrize("shrinkage", [0.01, 0.5, 1])
@pytest.mark.parametrize("shape", [(90, 5), (90, 2, 9), (30, 150), (30, 150, 2)])
def test_shrinkage_agrees_with_scikit_learn(shape, shrinkage):
    X, y = gaussians(*shape)
    theirs = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=shrinkage).fit(X, y)
    ours = LDA(shrinkage=shrinkage).fit(X, y)
    assert_allclose(ours.predict_proba(X / 9), theirs.predict_proba(X / 9), atol=1e-6)


@pytest.mark.parametrize("shape", [(300, 40), (60, 200)])
def test_automatic_shrinkage_is_oas_and_ignores_units(shape):
    X, y = gaussians(*shape)
    model = LDA(shrinkage="auto").fit(X, y)
    residuals = X - model.means_[y]
    assert model.shrinkage_ == pytest.approx(oas(residuals / residuals.std(axis=0))[1], rel=0.06)
    units = np.geomspace(1e-6, 1e6, shape[1])
    rescaled = LDA(shrinkage="auto").fit(X * units, y)
    assert_allclose(rescaled.decision_function(X * units), model.decision_function(X), atol=1e-7)


def test_priors_shift_the_scores():
    X, y = load_iris(return_X_y=True)
    theirs = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y).predict_proba(X) * [1, 1, 8]
    ours = LDA(priors=[0.1, 0.1, 0.8]).fit(X, y).predict_proba(X)
    assert_allclose(ours, theirs / theirs.sum(axis=1, keepdims=True), atol=1e-8)
    assert 1 not in LDA(priors=[1, 0, 1]).fit(X, y).predict(X)


def test_constant_and_repeated_columns_change_nothing():
    X, y = load_wine(return_X_y=True)
    padded = np.column_stack([X, np.full(len(X), 0.1), X[:, 0], X[:, 1] - X[:, 2]])
    plain, model = LDA().fit(X, y), LDA().fit(padded, y)
    assert_allclose(model.predict_proba(padded), plain.predict_proba(X), atol=1e-7)
    assert_allclose(abs(model.transform(padded)), abs(plain.transform(X)), atol=1e-6)


def test_uses_a_feature_that_varies_only_between_classes():
    y = np.arange(60) % 3
    X = np.column_stack([np.random.default_rng(0).normal(size=60), y])
    assert LDA().fit(X, y).score(X, y) == 1
    assert LDA().fit([[0], [1]], [5, 7]).predict([[0.4], [0.6]]).tolist() == [5, 7]


def test_no_information_gives_the_priors():
    model = LDA().fit(np.full((4, 2), 0.3), [0, 1, 1, 1])
    assert_allclose(model.predict_proba([[9, 9]]), [[0.25, 0.75]])
    assert model.transform([[9, 9]]).tolist() == [[0]]


@pytest.mark.parametrize("shrinkage", [None, 0, "auto"])
def test_many_more_features_than_rows(shrinkage):
    X, y = gaussians(120, 20_000)
    assert LDA(shrinkage=shrinkage).fit(X[:60], y[:60]).score(X[60:], y[60:]) == 1


@pytest.mark.parametrize("n_rows", [100, 400])
def test_too_few_rows_do_no_worse_than_with_scikit_learn(n_rows):
    X, y, X_test, y_test = load_table("fashion")
    *ours, theirs = (
        model.fit(X[:n_rows], y[:n_rows]).score(X_test, y_test)
        for model in (LDA(), LDA(shrinkage=0), LinearDiscriminantAnalysis())
    )
    assert min(ours) >= theirs


@pytest.mark.filterwarnings("ignore:Only one sample available")
@pytest.mark.parametrize("n_rows", [25, 42, 60, 100])
def test_few_rows_come_within_two_points_of_ledoit_and_wolfs_shrinkage(n_rows):
    X, y, X_test, y_test = load_table("satellite")
    draws = [np.random.default_rng(seed).permutation(len(X))[:n_rows] for seed in range(10)]
    ours, theirs = (
        np.mean([model.fit(X[rows], y[rows]).score(X_test, y_test) for rows in draws])
        for model in (LDA(), LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"))
    )
    assert ours > theirs - 0.02


def test_as_many_rows_as_features_keep_a_faint_difference_between_classes():
    rng = np.random.default_rng(0)
    y = np.arange(1000) % 2
    X = rng.normal(size=(1000, 5)) @ rng.normal(size=(5, 100))
    X += 0.01 * rng.normal(size=X.shape) + 0.004 * y[:, None] * rng.normal(size=100)
    assert LDA().fit(X[:102], y[:102]).score(X[102:], y[102:]) > 0.85


@pytest.mark.parametrize("shape", [(60, 30), (60, 200)])
def test_the_default_leaves_five_rows_for_each_dimension_in_any_units(shape):
    X, y = gaussians(*shape)
    X *= np.geomspace(1e-3, 1e3, shape[1])
    model = LDA(store_covariance=True).fit(X, y)
    plain = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y).covariance_
    dimensions = (1 - model.shrinkage_) * np.trace(np.linalg.solve(model.covariance_, plain))
    assert dimensions == pytest.approx(2 + (len(X) - 3) / 5)


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 2e4), (np.float64, 1e9)])
def test_far_from_the_origin(dtype, offset):
    X, y = load_iris(return_X_y=True)
    near = (X * 10).round()
    far = (near + offset).astype(dtype)
    expected = LDA().fit(near, y).predict_proba(near)
    assert_allclose(LDA().fit(far, y).predict_proba(far), expected, atol=1e-5)


def test_real_data():
    X, y, X_test, _ = load_table("letter", scaled=False)
    theirs = LinearDiscriminantAnalysis().fit(X, y).predict(X_test)
    assert np.mean(LDA().fit(X, y).predict(X_test) == theirs) > 0.999


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("n_components", value) for value in (0, 3, 0.5)),
        *(("shrinkage", value) for value in (-0.1, 1.1, "some")),
        *(("priors", value) for value in ([1, 1], [0, 0, 0], [-1, 1, 1])),
    ],
)
def test_bad_parameters(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        LDA(**{name: value}).fit(*load_iris(return_X_y=True))


@pytest.mark.parametrize("shape", [(300, 5), (60, 120)])
@pytest.mark.parametrize("shrinkage", [0, 0.3])
def test_the_stored_covariance_is_scikit_learns(shape, shrinkage):
    X, y = blobs(*shape)
    settings = {"solver": "lsqr", "shrinkage": shrinkage, "store_covariance": True}
    ours, theirs = LDA(**settings).fit(X, y), LinearDiscriminantAnalysis(**settings).fit(X, y)
    np.testing.assert_allclose(ours.covariance_, theirs.covariance_, atol=1e-12)
    assert not hasattr(ours.set_params(store_covariance=False).fit(X, y), "covariance_")
