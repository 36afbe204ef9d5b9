import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.svm import SVC

from fastpr.backend import solve_svm

from ..datasets import load_table
from ..helpers import peak_bytes


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    return X / 16, np.where(y % 2, 1, -1)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_agrees_with_libsvm(digits, kernel):
    X, y = digits
    costs = np.random.default_rng(0).uniform(0.5, 2, len(X))
    settings = {"gamma": 0.002 if kernel == "sigmoid" else 0.1, "coef0": 0.3, "degree": 2}
    ours = solve_svm(X, y, costs, kernel=kernel, tol=1e-6, **settings)
    theirs = SVC(kernel=kernel, tol=1e-6, **settings).fit(X, y, sample_weight=costs)
    K = pairwise_kernels(X, metric=kernel, filter_params=True, **settings)
    beta, support = theirs.dual_coef_[0], theirs.support_
    objective = np.abs(beta).sum() - beta @ K[np.ix_(support, support)] @ beta / 2
    assert ours.objective == pytest.approx(objective, rel=1e-7)
    np.testing.assert_allclose(
        K @ (ours.alpha * y) + ours.bias, theirs.decision_function(X), atol=5e-3
    )


@pytest.mark.parametrize(
    ("scaled", "C", "gamma", "percent"),
    [(False, 1, 0.25, 66.925), (True, 1, 0.25, 96.15), (True, 2, 2, 96.875)],
)
def test_published_svmguide1_figures(scaled, C, gamma, percent):
    X, y, X_test, y_test = load_table("svmguide1", scaled=scaled)
    if scaled:
        X, X_test = 2 * X - 1, 2 * X_test - 1
    signs = np.where(y == y.max(), 1, -1)
    solution = solve_svm(X, signs, C, kernel="rbf", gamma=gamma)
    scores = rbf_kernel(X_test, X, gamma) @ (solution.alpha * signs) + solution.bias
    assert 100 * np.mean((scores > 0) == (y_test == y.max())) == pytest.approx(percent)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_cancellation_far_from_the_origin(dtype):
    x, y = 1e6 + np.array([0, 1, 3, 4.0]), np.array([-1, -1, 1, 1])
    solution = solve_svm(x[:, None].astype(dtype), y)
    np.testing.assert_allclose(
        x * (solution.alpha * y @ x) + solution.bias, [-2, -1, 1, 2], atol=1e-6
    )


def test_warm_start_saves_steps(digits):
    first = solve_svm(*digits, 1.0, kernel="rbf", gamma=0.1)
    assert solve_svm(*digits, 1.0, kernel="rbf", gamma=0.1, alpha=first.alpha).n_iter == 0
    cold = solve_svm(*digits, 1.02, kernel="rbf", gamma=0.1)
    warm = solve_svm(*digits, 1.02, kernel="rbf", gamma=0.1, alpha=first.alpha * 1.02)
    assert warm.n_iter < cold.n_iter
    assert warm.objective == pytest.approx(cold.objective, rel=1e-6)


def test_rows_without_cost_are_left_out(digits):
    X, y = digits
    kept = np.arange(len(X)) % 3 > 0
    solution = solve_svm(X, y, kept * 1.0, tol=1e-6)
    assert not solution.alpha[~kept].any()
    assert solution.objective == pytest.approx(solve_svm(X[kept], y[kept], tol=1e-6).objective)


def test_a_small_cache_is_respected_and_gives_the_same_optimum(digits):
    roomy = solve_svm(*digits, kernel="rbf", gamma=0.5, tol=1e-5)
    tight, peak = peak_bytes(
        lambda: solve_svm(*digits, kernel="rbf", gamma=0.5, tol=1e-5, cache_size=1)
    )
    assert peak < 1.4 * 2**20
    assert tight.objective == pytest.approx(roomy.objective, rel=1e-8)


def test_a_hopeless_problem_ends_unconverged():
    rng = np.random.default_rng(0)
    solution = solve_svm(rng.normal(1e6, 1e6, (100, 3)), rng.choice([-1, 1], 100))
    assert not solution.converged
    assert solution.n_iter == 5_000_000


def test_overflow_is_an_error(digits):
    with pytest.raises(ValueError, match="overflow"):
        solve_svm(digits[0] * 1e200, digits[1])
