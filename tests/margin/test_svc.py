import _thread
import contextlib
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastpr import SVC, threads
from fastpr._kernels.margin import decomposition, smo
from fastpr.backend.margin import vote
from fastpr.backend.margin.decomposition import Solver

from ..datasets import load_table
from ..helpers import peak_bytes
from ..kernel_calls import calls_to, spy_on

KERNELS = ["linear", "poly", "rbf", "sigmoid"]


def column(values):
    return np.array(values, float)[:, None]


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    return X[:900] / 16, y[:900], X[900:] / 16


def thin(n_rows=300, n_features=2000):
    rng = np.random.default_rng(0)
    X = sparse.random_array((n_rows, n_features), density=0.02, rng=rng, format="csr")
    return X, (X @ rng.normal(size=(n_features, 3))).argmax(axis=1)


def expected_failures(model):
    reason = "the check asks for more digits than tol gives"
    checks = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
    failures = dict.fromkeys(checks, reason) if model.tol == 1e-3 else {}
    if model.kernel == "precomputed":
        failures["check_estimators_nan_inf"] = (
            "its X also has the wrong shape, which is named first"
        )
    return failures


@pytest.mark.filterwarnings("ignore:Can't check dok sparse matrix")
@parametrize_with_checks(
    [
        SVC(),
        SVC(tol=1e-11, multiclass="ovr"),
        SVC(kernel="linear", tol=1e-11),
        SVC(kernel="precomputed"),
        SVC(probability=True),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_classes", [2, 10])
@pytest.mark.parametrize("kernel", KERNELS)
def test_agrees_with_libsvm(digits, kernel, n_classes):
    X, y, X_new = digits
    y, weights = y % n_classes, np.random.default_rng(0).uniform(0.5, 2, len(y))
    settings = {"kernel": kernel, "tol": 1e-7, "coef0": 0.2, "class_weight": {1: 3.0}}
    settings |= {
        "decision_function_shape": "ovo",
        "gamma": 0.004 if kernel == "sigmoid" else "scale",
    }
    ours, theirs = (make(**settings).fit(X, y, weights) for make in (SVC, svm.SVC))
    for rows in (X_new, X_new[:1], X_new[:5]):
        np.testing.assert_allclose(
            ours.decision_function(rows), theirs.decision_function(rows), atol=2e-3
        )
    if kernel == "linear":
        np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=2e-3)
    elif kernel == "rbf":
        np.testing.assert_array_equal(ours.support_, theirs.support_)
        np.testing.assert_array_equal(ours.n_support_, theirs.n_support_)
        np.testing.assert_array_equal(ours.support_vectors_, theirs.support_vectors_)
        np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-4)
        np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("offset", [0, 1e5])
def test_float32_kernel_values_keep_the_tolerance(digits, dtype, offset):
    X, X_new = ((rows + offset).astype(dtype) for rows in digits[::2])
    y = digits[1] % 2
    ours = SVC(C=10, gamma=0.1).fit(X, y)
    exact = svm.SVC(C=10, gamma=0.1, tol=1e-8).fit(digits[0], y)
    beta = exact.dual_coef_[0]
    objective = np.abs(beta).sum() - beta @ rbf_kernel(exact.support_vectors_, gamma=0.1) @ beta / 2
    assert len(ours._model.centre)
    assert ours.objective_[0] == pytest.approx(objective, rel=1e-5)
    np.testing.assert_allclose(
        ours.decision_function(X_new), exact.decision_function(digits[2]), atol=3e-3
    )


def test_distant_clusters_are_not_rounded_to_float32(digits):
    X, y = digits[0] + 1e9 * (np.arange(900) % 50 == 0)[:, None], digits[1] % 2
    exact = SVC(gamma=0.1, tol=1e-9).fit(X, y)
    assert SVC(gamma=0.1).fit(X, y).objective_ == pytest.approx(exact.objective_, rel=1e-5)


@pytest.mark.parametrize(
    ("scaled", "C", "gamma", "percent"),
    [(False, 1, 0.25, 66.925), (True, 1, 0.25, 96.15), (True, 2, 2, 96.875)],
)
def test_published_svmguide1_figures(scaled, C, gamma, percent):
    X, y, X_test, y_test = load_table("svmguide1", scaled=scaled)
    if scaled:
        X, X_test = 2 * X - 1, 2 * X_test - 1
    assert 100 * SVC(C=C, gamma=gamma).fit(X, y).score(X_test, y_test) == pytest.approx(percent)


@pytest.mark.parametrize("cache_size", [200, 0.1])
@pytest.mark.parametrize("kernel", KERNELS)
def test_sparse_rows_give_the_dense_model(kernel, cache_size):
    X, y = thin()
    settings = {"kernel": kernel, "tol": 1e-9, "gamma": 0.05, "cache_size": cache_size}
    models = [SVC(**settings).fit(rows, y) for rows in (X.toarray(), X)]
    expected = models[0].decision_function(X.toarray())
    for model in models:
        for rows in (X, X.toarray(), X[:1]):
            scores = model.decision_function(rows)
            np.testing.assert_allclose(scores, expected[: len(scores)], atol=1e-6)
    assert (models[1].support_vectors_ != X[models[1].support_]).nnz == 0


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_sparse_column_far_from_zero_does_not_cancel(kernel):
    X, y = thin()
    near, far = (sparse.hstack([X, column(y + shift)], format="csr") for shift in (0, 1e8))
    scores = [
        SVC(kernel=kernel, gamma=0.05, tol=1e-8).fit(rows, y).decision_function(rows)
        for rows in (near, far)
    ]
    np.testing.assert_allclose(*scores, atol=1e-5)


def test_malformed_sparse_rows():
    duplicated = sparse.csr_array(([1.0, 2, 5], [0, 0, 0], [0, 2, 3]), (2, 1))
    assert SVC().fit(duplicated, [0, 1]).support_vectors_.data.tolist() == [3, 5]
    duplicated.indices[2] = 7
    with pytest.raises(ValueError, match="malformed"):
        SVC().fit(duplicated, [0, 1])


def test_precomputed_and_callable_kernels(digits):
    X, y, X_new = digits
    expected = SVC(gamma=1 / 64, tol=1e-8).fit(X, y).decision_function(X_new)
    given = SVC(kernel="precomputed", tol=1e-8).fit(rbf_kernel(X), y)
    np.testing.assert_allclose(given.decision_function(rbf_kernel(X_new, X)), expected, atol=1e-5)
    with pytest.raises(ValueError, match="NaN"):
        given.predict(np.full((1, len(X)), np.nan))
    called = SVC(kernel=rbf_kernel, tol=1e-8).fit(X, y)
    np.testing.assert_allclose(called.decision_function(X_new), expected, atol=1e-5)


def test_a_kernel_of_texts():
    def shared_letters(texts, others):
        return [[len(set(text) & set(other)) for other in others] for text in texts]

    texts, y, new = ["tree", "street", "moon", "noon", "tremor"], [0, 0, 1, 1, 0], ["nom", "rest"]
    ours = SVC().fit(np.eye(5), y).set_params(kernel=shared_letters, tol=1e-9).fit(texts, y)
    theirs = svm.SVC(kernel=shared_letters, tol=1e-9).fit(texts, y)
    np.testing.assert_allclose(ours.decision_function(new), theirs.decision_function(new), 1e-6)
    assert ours.shape_fit_ == theirs.shape_fit_
    assert not hasattr(ours, "n_features_in_")


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_infinite_cost_gives_the_hard_margin(kernel, n_classes):
    X, y = thin(500)
    weights = np.arange(500) > 0
    ours, theirs = (
        make(kernel=kernel, C=C, gamma=0.01, tol=1e-6).fit(X, y % n_classes, weights)
        for make, C in ((SVC, np.inf), (svm.SVC, 1e9))
    )
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_hard_margin_that_does_not_exist_is_no_convergence(kernel):
    with pytest.warns(ConvergenceWarning, match="lower C"):
        SVC(kernel=kernel, C=np.inf, max_iter=10_000).fit(column([1, 2, 2, 3]), [0, 0, 1, 1])


def test_one_against_the_rest(digits):
    X, y, X_new = digits
    ours = SVC(gamma="scale", multiclass="ovr", tol=1e-6).fit(X, y)
    theirs = OneVsRestClassifier(svm.SVC(tol=1e-6)).fit(X, y)
    scores = ours.decision_function(X_new)
    np.testing.assert_allclose(scores, theirs.decision_function(X_new), atol=1e-4)
    K = rbf_kernel(X_new, ours.support_vectors_, gamma=ours.gamma_)
    np.testing.assert_allclose(K @ ours.dual_coef_.T + ours.intercept_, scores, atol=1e-10)


def test_balanced_classes_and_wide_margin_ties_are_scikit_learns(digits):
    X, y, X_new = digits
    settings = {"class_weight": "balanced", "break_ties": True, "tol": 1e-8, "gamma": "scale"}
    ours, theirs = (make(**settings).fit(X, np.minimum(y, 5)) for make in (SVC, svm.SVC))
    np.testing.assert_allclose(ours.class_weight_, theirs.class_weight_)
    np.testing.assert_allclose(
        ours.decision_function(X_new), theirs.decision_function(X_new), atol=1e-4
    )


@pytest.mark.parametrize(("sizes", "winner"), [((9, 8, 7), 2), ((9, 3, 7), 1), ((5, 5, 5), 0)])
def test_a_cycle_of_votes_goes_to_the_smallest_class(sizes, winner):
    assert vote(np.array([[1.0, -5.0, 9.0]]), np.array(sizes)).argmax() == winner


def test_predictions_follow_the_tie_rule_and_the_scores():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(90, 8)), np.repeat(range(5), [20, 16, 19, 17, 18])
    X_new = rng.normal(size=(3000, 8))
    model = SVC(kernel="linear").fit(X, y)
    predicted, scores = model.predict(X_new), model.decision_function(X_new)
    pairs = model.set_params(decision_function_shape="ovo").decision_function(X_new)
    votes = np.array(
        [np.bincount(np.where(row > 0, *np.triu_indices(5, 1)), None, 5) for row in pairs]
    )
    assert ((votes == votes.max(axis=1, keepdims=True)).sum(axis=1) > 1).sum() > 100
    np.testing.assert_array_equal(predicted, (100 * votes - np.bincount(y)).argmax(axis=1))
    np.testing.assert_array_equal(predicted, scores.argmax(axis=1))
    np.testing.assert_array_equal(scores.round(), votes)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_cancellation_far_from_the_origin(dtype):
    X = (1e6 + column([0, 1, 3, 4])).astype(dtype)
    scores = SVC(kernel="linear").fit(X, [0, 0, 1, 1]).decision_function(X)
    np.testing.assert_allclose(scores, [-2, -1, 1, 2], atol=1e-6)


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("absent", ["aa", "az"])
def test_classes_without_weight_never_win(kernel, multiclass, absent):
    X = column([0, 1, 5, 6, 10, 11])
    model = SVC(kernel=kernel, multiclass=multiclass, class_weight="balanced")
    model.fit(X, [*absent, *"bbcc"], [0, 0, 1, 1, 1, 1])
    assert "".join(model.predict(X)) == "bbbbcc"


@pytest.mark.parametrize("weights", [{"1": 3}, {"0": 1, "1": 3, "absent": 2}])
def test_class_weights_of_labels_that_look_like_numbers(weights):
    model = SVC(class_weight=weights).fit(column([0, 1, 3, 4]), list("0011"))
    assert model.class_weight_.tolist() == [1, 3]


def test_constant_rows_give_finite_scores():
    assert np.isfinite(SVC().fit(np.ones((4, 2)), [0, 0, 1, 1]).decision_function([[1, 2]])).all()


def hopeless(n_classes):
    rng = np.random.default_rng(0)
    return rng.normal(1e6, 1e6, (50 * n_classes, 3)), rng.integers(n_classes, size=50 * n_classes)


def test_a_hopeless_fit_ends_and_says_to_scale():
    with pytest.warns(ConvergenceWarning, match="scale the features"):
        assert not SVC(kernel="poly", degree=1, gamma=1).fit(*hopeless(2)).converged_


def test_max_iter_is_no_convergence(digits):
    with pytest.warns(ConvergenceWarning):
        model = SVC(max_iter=3).fit(*digits[:2])
    assert (model.converged_, model.fit_status_, model.n_iter_.max()) == (False, 1, 3)


@pytest.mark.parametrize("n_classes", [2, 30])
def test_ctrl_c_ends_an_endless_fit_on_every_thread(n_classes):
    model = SVC(kernel="poly", degree=1, gamma=1, max_iter=10**15)
    model.fit(column([0, 1]), [0, 1])
    calls = itertools.count()

    def press_ctrl_c():
        if next(calls) == 5:
            _thread.interrupt_main()

    with spy_on(decomposition.advance, press_ctrl_c), pytest.raises(KeyboardInterrupt), threads(2):
        model.fit(*hopeless(n_classes))
    assert model.predict([[1]]) == [1]


@pytest.mark.parametrize("cache_size", [200, 1])
def test_threads_change_no_bit(digits, cache_size):
    def scores(n):
        with threads(n):
            return SVC(cache_size=cache_size).fit(*digits[:2]).decision_function(digits[2])

    np.testing.assert_array_equal(scores(1), scores(3))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_memory_stays_within_the_cache(n_classes):
    X = np.random.default_rng(0).random((12_000, 8))
    y = (X[:, 0] * n_classes).astype(int)
    _, peak = peak_bytes(lambda: SVC(cache_size=20).fit(X, y))
    assert peak < 20 * 2**20


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("is_cut_short", [False, True])
@pytest.mark.filterwarnings("ignore:SVC stopped unconverged")
def test_shrinking_ends_with_the_whole_gradient(monkeypatch, form, is_cut_short):
    monkeypatch.setattr("fastpr.backend.margin.gram.dense_if_faster", lambda X: X)
    rng, sizes = np.random.default_rng(0), []
    X = rng.normal(size=(1500, 6))
    y = (X[:, 0] * X[:, 1] > 0) ^ (rng.random(len(X)) < 0.03)
    activate = Solver._activate
    monkeypatch.setattr(
        Solver, "_activate", lambda *both: sizes.append(len(both[1])) or activate(*both)
    )
    model = SVC(C=30, gamma=0.5, cache_size=1).fit(form(X), y)
    if is_cut_short:
        sizes.clear()
        model.set_params(max_iter=model.n_iter_[0] * 3 // 4).fit(form(X), y)
    assert min(sizes) < len(X) / 2
    beta = sparse.csr_array(model.dual_coef_).toarray()[0]
    objective = np.abs(beta).sum() - beta @ rbf_kernel(X[model.support_], gamma=0.5) @ beta / 2
    assert model.objective_[0] == pytest.approx(objective, rel=1e-6)
    assert model.converged_ != is_cut_short
    if model.converged_:
        exact = svm.SVC(C=30, gamma=0.5, tol=1e-6).fit(X, y).decision_function(X)
        np.testing.assert_allclose(model.decision_function(X), exact, atol=1e-2)


def test_threads_change_no_bit_of_a_fit_that_shrinks():
    X = np.random.default_rng(0).normal(size=(13_000, 4))
    y = (X[:, 0] * X[:, 1] > 0) + 2 * (X[:, 2] > 2.5)

    def multipliers(n):
        with threads(n):
            return SVC(C=10, cache_size=20).fit(X, y).dual_coef_

    np.testing.assert_array_equal(multipliers(1), multipliers(3))


def test_inside_search_and_calibration():
    X, y = load_iris(return_X_y=True, as_frame=True)
    search = GridSearchCV(SVC(), {"C": [0.001, 10], "kernel": ["linear", "rbf"]}).fit(X, y)
    assert search.best_params_["C"] == 10
    assert (
        GridSearchCV(SVC(kernel="precomputed"), {"C": [1]}).fit(rbf_kernel(X), y).best_score_ > 0.9
    )
    chances = CalibratedClassifierCV(SVC()).fit(X, y).predict_proba(X)
    assert chances[np.arange(len(y)), y].mean() > 0.8
    with pytest.raises(ValueError, match="feature names"):
        search.predict(pd.DataFrame(X.to_numpy(), columns=list("abcd")))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"C": 0}, "C must be above 0"),
        ({"kernel": "cubic"}, "kernel must be one of"),
        ({"kernel": "precomputed"}, "square"),
        ({"kernel": lambda a, b: a}, "kernel must return"),
        ({"gamma": "wide"}, "gamma must be one of"),
        ({"gamma": -1}, "gamma must be at least"),
        ({"C": -np.inf}, "C must be finite"),
        ({"multiclass": "all"}, "multiclass"),
        ({"class_weight": "even"}, "class_weight"),
        ({"class_weight": {0: -1}}, "class_weight"),
        ({"class_weight": {"0": 2}}, r"names \['0'\], which y lacks"),
        ({"class_weight": {0: 0}}, "at least 2 classes"),
        ({"kernel": "poly", "degree": 500, "gamma": 9}, "overflow"),
    ],
)
def test_a_bad_setting_is_named_and_leaves_the_model(setting, message):
    X, y = column([0, 1, 3, 4]), [0, 0, 1, 1]
    model = SVC().fit(X, y)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.set_params(**setting).fit(X, y)
    assert pickle.dumps(model.set_params(**SVC().get_params())) == before


@pytest.mark.parametrize(
    ("n_classes", "max_iter", "kernel"),
    [
        (2, -1, decomposition.advance),
        (3, -1, decomposition.advance),
        (10, -1, smo.solve_batch),
        (10, 3, decomposition.advance),  # after a batch has given up
    ],
)
@pytest.mark.parametrize("n_solvers", [1, 2])
@pytest.mark.filterwarnings("ignore:SVC stopped unconverged")
def test_fit_is_at_most_five_calls_from_smo(
    monkeypatch, digits, n_solvers, n_classes, max_iter, kernel
):
    # The route of solvers side by side, but on the one thread whose stack starts at `fit`.
    monkeypatch.setattr("fastpr.backend.margin.multiclass.thread_count", lambda: n_solvers)
    monkeypatch.setattr("fastpr.backend.margin.multiclass.threads", contextlib.nullcontext)
    model = SVC(max_iter=max_iter)
    chain = calls_to(kernel, lambda: model.fit(digits[0], digits[1] % n_classes))
    assert len(chain) <= 5, chain
    assert ("map_threads" in chain) == (n_solvers > 1 and n_classes > 2)


def test_too_many_pairs_are_refused():
    with pytest.raises(ValueError, match="at most 1,000"):
        SVC().fit(np.ones((3000, 1)), np.arange(3000) // 2)


@pytest.mark.parametrize("name", ["indices", "indptr"])
def test_damaged_indices_reach_no_kernel(digits, name):
    model = SVC().fit(*digits[:2])
    getattr(model._model.dual_coef, name)[1] = -1
    with pytest.raises(ValueError, match="damaged"):
        model.predict(digits[2])


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("offset", [0, 1e5])
def test_float64_rows_a_hair_from_the_boundary_get_their_exact_class(digits, n_classes, offset):
    model = SVC().fit(digits[0] + offset, digits[1] % n_classes)
    assert len(model._model.centre)

    def exact(rows):
        scores = model.decision_function(rows)
        return scores.argmax(axis=1) if n_classes > 2 else (scores > 0) * 1

    rows = digits[2] + offset
    inside, outside, start = rows[:300], rows[300:600], exact(rows[:300])
    for _ in range(27):
        middle = (inside + outside) / 2
        is_inside = (exact(middle) == start)[:, None]
        inside, outside = np.where(is_inside, middle, inside), np.where(is_inside, outside, middle)
    rows = np.vstack([inside, outside, rows])
    np.testing.assert_array_equal(model.predict(rows), exact(rows))
