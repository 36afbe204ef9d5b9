import dask.array as da
import numpy as np
import pytest
from scipy import sparse, stats
from sklearn import decomposition
from sklearn.datasets import load_digits

from fastpr import PCA


def noisy(seed, n_rows=200, n_features=12, rank=4):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(n_rows, rank)) @ rng.normal(size=(rank, n_features))
    return signal + rng.normal(size=signal.shape) * rng.uniform(0.5, 2, n_features) + 3


@pytest.mark.parametrize(("n_rows", "count"), [(200, 0), (200, 3), (200, 12), (9, 3)])
@pytest.mark.parametrize("whiten", [False, True])
def test_the_gaussian_is_that_of_scikit_learn_without_whitening(n_rows, count, whiten):
    X, new = noisy(0, n_rows), noisy(1)
    ours, theirs = PCA(count, whiten=whiten).fit(X), decomposition.PCA(count).fit(X)
    np.testing.assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-10)
    np.testing.assert_allclose(ours.get_precision(), theirs.get_precision(), atol=1e-10)
    expected = stats.multivariate_normal(ours.mean_, ours.get_covariance()).logpdf(new)
    for form in (np.asarray, sparse.csr_array, lambda rows: da.from_array(rows, (70, 12))):
        np.testing.assert_allclose(ours.score_samples(form(new)), expected)
        assert ours.score(form(new)) == pytest.approx(theirs.score(new))
        assert ours.transform(form(new)).shape == (200, count)


def test_a_row_outside_a_singular_gaussian_is_finite_and_least_likely():
    X = load_digits().data  # whose first pixel is always 0
    model = PCA().fit(X)
    scores = model.score_samples(np.vstack([X[0] + np.eye(64)[0] / 100, X]))
    assert np.isfinite(scores).all()
    assert scores.argmin() == 0


@pytest.mark.parametrize("n_rows", [15, 40, 1000])
def test_mle_picks_scikit_learns_count_at_any_scale(n_rows):
    for seed in range(10):
        X = noisy(seed, n_rows, rank=seed)
        theirs = decomposition.PCA("mle").fit(X)
        for scale in (1, 1e-20):
            ours = PCA("mle").fit(np.c_[X * scale, np.ones(n_rows)])
            np.testing.assert_allclose(ours.singular_values_ / scale, theirs.singular_values_)


def test_mle_without_noise_with_ties_and_with_few_rows():
    X = noisy(0)[:, :5]
    assert PCA("mle").fit(np.c_[X, X[:, :2] * 3]).n_components_ == 5
    assert PCA("mle").fit(np.ones((5, 3))).n_components_ == 1
    assert 1 <= PCA("mle").fit(np.r_[np.eye(4), -np.eye(4)]).n_components_ < 4
    with pytest.raises(ValueError, match="as many rows as features"):
        PCA("mle").fit(X.T)


def test_the_solver_changes_nothing():
    X = noisy(0)
    chosen = PCA(3, svd_solver="randomized", iterated_power=0, random_state=1, copy=False).fit(X)
    np.testing.assert_array_equal(chosen.components_, PCA(3).fit(noisy(0)).components_)
    np.testing.assert_array_equal(X, noisy(0))
    with pytest.raises(ValueError, match="svd_solver must be"):
        PCA(svd_solver="quick").fit(X)


@pytest.mark.parametrize("shape", [(20, 5), (5, 20)])
def test_all_components_are_one_fewer_under_arpack(shape):
    X = np.random.default_rng(0).normal(size=shape)
    ours, theirs = (kind(svd_solver="arpack").fit(X) for kind in (PCA, decomposition.PCA))
    np.testing.assert_allclose(ours.components_, theirs.components_, atol=1e-9)
