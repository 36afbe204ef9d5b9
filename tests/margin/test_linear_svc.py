import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastpr
from fastpr import STM, SVC, LinearSVC, threads
from fastpr.backend import solve_linear_svm

from ..helpers import peak_bytes

MODES = {
    "squared": {},
    "hinge": {"loss": "hinge"},
    "l1": {"penalty": "l1"},
    "joint": {"multi_class": "crammer_singer"},
}


def digits(n_classes):
    X, y = load_digits(return_X_y=True)
    return X[:400] / 32, y[:400] % n_classes


def words(n_classes, n_features=3000):
    rng = np.random.default_rng(0)
    X = sparse.random_array((500, n_features), density=0.005, rng=rng, format="csr")
    return X, (X @ rng.normal(size=(n_features, n_classes))).argmax(axis=1)


def objective(model, X, y):
    """That of a two-class model whose C is 1."""
    weights = np.append(model.coef_, model.intercept_)
    slacks = np.maximum(1 - (2 * y - 1) * model.decision_function(X), 0)
    penalty = np.abs(weights).sum() if model.penalty == "l1" else weights @ weights / 2
    return penalty + (slacks.sum() if model.loss == "hinge" else slacks @ slacks)


def duality_gap(X, y, C, coef, bias, alpha):
    """That of the hinge with a free bias, as a share of the objective."""
    assert ((alpha >= 0) & (alpha <= C)).all()
    assert abs(alpha @ y) < 1e-12 * alpha.sum()
    primal = coef @ coef / 2 + C * np.maximum(1 - y * (X @ coef + bias), 0).sum()
    return 1 - (alpha.sum() - np.square((alpha * y) @ X).sum() / 2) / primal


@pytest.mark.filterwarnings("ignore:Can't check dok sparse matrix")
@parametrize_with_checks([LinearSVC()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_has_scikit_learns_interface():
    ours, theirs = (make().fit(*digits(3)) for make in (LinearSVC, svm.LinearSVC))
    assert ours.get_params() == theirs.get_params()
    assert {name for name in dir(theirs) if name[0] != "_"} <= set(dir(ours))


@pytest.mark.parametrize("n_classes", [2, 10])
@pytest.mark.parametrize("data", [digits, words])
@pytest.mark.parametrize("mode", MODES)
def test_agrees_with_liblinear(mode, data, n_classes):
    X, y = data(n_classes)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(y))
    settings = {"C": 0.7, "class_weight": {1: 2.0}, "intercept_scaling": 0.5, "random_state": 0}
    ours, theirs = (
        make(**MODES[mode], **settings, tol=1e-6, max_iter=10**5).fit(X, y, weights)
        for make in (LinearSVC, svm.LinearSVC)
    )
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=2e-3)
    if mode == "l1":
        assert ((ours.coef_ == 0) == (theirs.coef_ == 0)).mean() > 0.995


@pytest.mark.filterwarnings("ignore:Liblinear failed to converge")
@pytest.mark.parametrize(
    ("form", "fit_intercept"), [("dense", True), ("dense", False), ("sparse", True)]
)
@pytest.mark.parametrize("mode", ["squared", "hinge", "l1"])
def test_unscaled_features_cost_no_part_of_the_answer(mode, form, fit_intercept):
    X, y = load_breast_cancer(return_X_y=True)
    if form == "sparse":  # and too wide to factor
        X, y = sparse.hstack([words(2)[0][:150], X[:150]], format="csr"), y[:150]
    ours, theirs = (
        make(**MODES[mode], fit_intercept=fit_intercept, random_state=0).fit(X, y)
        for make in (LinearSVC, svm.LinearSVC)
    )
    assert ours.converged_
    assert objective(ours, X, y) <= objective(theirs, X, y)


@pytest.mark.parametrize("mode", ["squared", "hinge", "l1"])
@pytest.mark.parametrize("column", ["constant", "timestamps", "wild"])
def test_a_huge_column_spoils_nothing(mode, column):
    X, y = digits(2)
    values = {
        "constant": np.full(len(y), 1.7e15),
        "timestamps": np.random.default_rng(0).uniform(1.6e9, 1.7e9, (len(y), 2)),
        "wild": 1e12 * (np.arange(len(y)) == 7),
    }
    wider = np.c_[X, values[column]]
    plain, ours = (LinearSVC(**MODES[mode]).fit(rows, y) for rows in (X, wider))
    assert objective(ours, wider, y) <= objective(plain, X, y) * (1 + 1e-4)


@pytest.mark.parametrize("C", [0.01, 1, 1000])
@pytest.mark.parametrize("data", [digits, words, lambda _: load_breast_cancer(return_X_y=True)])
def test_a_free_bias_reaches_the_optimum_that_its_multipliers_prove(data, C):
    X, y = data(2)
    solution = solve_linear_svm(X, 2 * y - 1, C, tol=1e-8)
    assert solution.converged
    assert duality_gap(X, 2 * y - 1, C, *solution[:3]) < 1e-4


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_large_linear_svc_agrees_with_libsvm(monkeypatch, form):
    monkeypatch.setattr("fastpr.backend.margin.svc.MAX_LINEAR_SMO_ROWS", 0)
    X, y = load_digits(return_X_y=True)
    X, y = form(X / 16), y % 2
    if form is sparse.csr_array:
        X, y = words(2)
    ours, theirs = (make(kernel="linear").fit(X, y) for make in (SVC, svm.SVC))
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=2e-2)
    assert abs(ours.dual_coef_ @ ours.support_vectors_ - ours.coef_).max() < 1e-3
    assert ours.n_iter_[0] < 200


@pytest.mark.parametrize("n_rows", [100, 569])
@pytest.mark.parametrize("model", [SVC(kernel="linear"), STM(shape=(31, 1))], ids=repr)
def test_a_column_of_timestamps_does_not_stop_a_free_bias(model, n_rows):
    X, y = (part[:n_rows] for part in load_breast_cancer(return_X_y=True))
    X = np.c_[X, np.random.default_rng(0).uniform(1.6e9, 1.7e9, n_rows)]
    assert model.fit(X, y).converged_
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize("data", [digits, words])
@pytest.mark.parametrize("mode", MODES)
def test_stopping_early_is_no_convergence(mode, data):
    model = LinearSVC(**MODES[mode], max_iter=int(mode != "joint"))
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model.fit(*data(3))
    assert (model.converged_, model.n_iter_) == (False, model.max_iter)


@pytest.mark.parametrize(("n_classes", "is_sparse"), [(2, False), (3, False), (20, True)])
def test_threads_change_no_bit(n_classes, is_sparse):
    rng = np.random.default_rng(0)
    X = words(2)[0] if is_sparse else rng.normal(size=(30_000, 30))
    y = rng.integers(n_classes, size=X.shape[0])

    def coef(n):
        with threads(n):
            return LinearSVC(random_state=0).fit(X, y).coef_

    np.testing.assert_array_equal(coef(1), coef(3))


def test_a_start_from_a_sample_ends_where_the_gradient_is_zero():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 200))
    y = np.sign(X[:, 0] + rng.normal(size=len(X)))
    coef = LinearSVC(fit_intercept=False).fit(X, y).coef_[0]
    np.testing.assert_allclose(coef, 2 * y * np.maximum(1 - y * (X @ coef), 0) @ X, atol=1e-8)


def test_no_copy_of_a_dense_table_is_made():
    X = np.random.default_rng(0).normal(size=(60_000, 100))
    with threads(1):
        _, peak = peak_bytes(lambda: LinearSVC().fit(X, X[:, 0] + X[:, 1] ** 3 > 0))
    assert peak < X.nbytes / 2


def test_sparse_weights_predict_and_are_saved(tmp_path):
    X, y = words(3)
    model = LinearSVC(penalty="l1").fit(X, y)
    expected = model.decision_function(X)
    fastpr.save(model.sparsify(), tmp_path / "model")
    loaded = fastpr.load(tmp_path / "model")
    assert sparse.issparse(loaded.coef_)
    np.testing.assert_array_equal(loaded.decision_function(X), expected)
    np.testing.assert_array_equal(loaded.densify().coef_, model.coef_.toarray())


@pytest.mark.parametrize("model", [LinearSVC(), SVC(), SVC(kernel="linear")], ids=repr)
def test_verbose_shows_progress(model, capsys):
    X, y = load_digits(return_X_y=True)
    clone(model).fit(X, y % 2)
    assert capsys.readouterr().err == ""
    clone(model).set_params(verbose=True).fit(X, y % 2)
    assert "violation" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"penalty": "l1", "loss": "hinge"}, "needs loss"),
        ({"penalty": "l0"}, "penalty must be one of"),
        ({"loss": "log"}, "loss must be one of"),
        ({"dual": "yes"}, "dual must be"),
        ({"multi_class": "ovo"}, "multi_class must be one of"),
        ({"intercept_scaling": 0}, "intercept_scaling must be above 0"),
        ({"tol": 0}, "tol must be above 0"),
        ({"max_iter": -1}, "max_iter must be at least 0"),
    ],
)
def test_a_bad_setting_is_named_and_leaves_the_model(setting, message):
    model = LinearSVC().fit(*digits(2))
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.set_params(**setting).fit(*digits(2))
    assert pickle.dumps(model.set_params(**LinearSVC().get_params())) == before
