import functools

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastpr import STM, plot, reference, threads
from fastpr.backend.margin import check_shape, layout_path, stm

LAYOUTS = ["vertical", "diagonal", "hilbert", "none"]


def noisy(shape, n_rows=60, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 2
    return rng.normal(size=(n_rows, *shape)) + np.multiply.outer(y, rng.normal(size=shape)) / 2, y


def filled(shape, layout):
    return (np.argsort(layout_path(shape, layout)) + 1).reshape(shape)


def expected_failures(model):
    checks = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
    return dict.fromkeys(checks, "the check asks for more digits than tol gives")


@pytest.mark.filterwarnings("ignore:Can't check dok sparse matrix")
@parametrize_with_checks([STM()], expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_weight_repeats_a_row():
    X, y = noisy((12,))
    weights = np.arange(len(y)) % 3
    weighted = STM(tol=1e-9).fit(X, y, weights)
    repeated = STM(tol=1e-9).fit(X.repeat(weights, axis=0), y.repeat(weights))
    np.testing.assert_allclose(weighted.coef_, repeated.coef_, atol=1e-4)


def test_the_worked_layouts():
    assert filled((3, 3), "vertical").tolist() == [[1, 4, 7], [2, 5, 8], [3, 6, 9]]
    assert filled((3, 3), "diagonal").tolist() == [[1, 3, 6], [2, 5, 8], [4, 7, 9]]


@pytest.mark.parametrize("side", [2, 4, 32])
def test_a_hilbert_curve_moves_to_a_neighbour_and_fills_quarters(side):
    cells = np.column_stack(np.divmod(layout_path((side, side), "hilbert"), side))
    assert (np.abs(np.diff(cells, axis=0)).sum(axis=1) == 1).all()
    assert (np.ptp(cells.reshape(4, -1, 2), axis=1) == side // 2 - 1).all()


def test_any_number_of_features_folds():
    for n in range(1, 300):
        n_rows, n_columns = shape = check_shape(None, n)
        assert (n_rows - 1) * n_columns < n <= n_rows * n_columns
        assert abs(n_rows - n_columns) <= 1
        for layout in LAYOUTS:
            assert sorted(layout_path(shape, layout)) == list(range(n_rows * n_columns))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_flat_rows_are_folded_by_relevance(layout):
    X, y = noisy((11,))
    first, second = (X[y == label].mean(axis=0) - X.min(axis=0) for label in (0, 1))
    order = np.argsort((second - first) / (first + second + 0.5))
    ordered = np.column_stack([X if layout == "none" else X[:, order], np.zeros(len(X))])
    matrices = ordered[:, filled((3, 4), layout) - 1]
    folded, given = STM(layout=layout, smoothing=0.5, tol=1e-9).fit(X, y), STM(tol=1e-9)
    np.testing.assert_allclose(
        folded.decision_function(X), given.fit(matrices, y).decision_function(matrices), atol=1e-3
    )


@pytest.mark.parametrize("C", [0.01, 1, 100])
@pytest.mark.parametrize("shape", [(6, 5), (3, 4, 2), (2, 2, 3, 2)])
def test_the_objective_never_rises_and_is_the_models(shape, C):
    for seed in range(5):
        X, y = noisy(shape, seed=seed)
        model = STM(C=C).fit(X, y)
        (history,) = model.objective_history_
        assert (np.diff(history) <= 0).all()
        assert history[-1] < history[0]
        W = functools.reduce(np.multiply.outer, model.factors_[0])
        scores = np.tensordot(X, W, len(shape)) + model.intercept_
        np.testing.assert_allclose(model.decision_function(X), scores, atol=1e-10)
        loss = np.maximum(1 - (2 * y - 1) * scores, 0).sum()
        assert history[-1] == pytest.approx(np.square(W).sum() / 2 + C * loss)


def test_agrees_with_the_reference():
    X, y = noisy((4, 3), 30)
    ours, theirs = STM(tol=1e-7).fit(X, y), reference.solve_stm(X, 2 * y - 1, tol=1e-7)
    np.testing.assert_allclose(np.outer(*ours.factors_[0]), np.outer(*theirs.factors), atol=1e-3)


@pytest.mark.parametrize("n_rows", [80, 700, stm.MAX_STM_SMO_ROWS + 1])
def test_agrees_with_the_papers_alternation_on_libsvm(n_rows):
    X, y = noisy((5, 4), n_rows)
    u = np.ones(5)
    for _ in range(2):
        v = svm.SVC(kernel="linear", C=0.1 / (u @ u), tol=1e-8).fit(u @ X, y).coef_[0]
        u = svm.SVC(kernel="linear", C=0.1 / (v @ v), tol=1e-8).fit(X @ v, y).coef_[0]
    with pytest.warns(ConvergenceWarning):
        model = STM(C=0.1, tol=1e-9, max_iter=2).fit(X, y)
    assert not model.converged_
    np.testing.assert_allclose(np.outer(*model.factors_[0]), np.outer(u, v), atol=1e-4)


@pytest.mark.parametrize("n_rows", [60, 500])
@pytest.mark.parametrize("limit", ["SMO_CALL_WORK", "SOLVES_PER_CALL"])
def test_pausing_changes_no_bit(monkeypatch, limit, n_rows):
    X, y = noisy((3, 4, 2), n_rows)
    whole = STM(tol=1e-5).fit(X, y)
    monkeypatch.setattr(stm, limit, 1)
    paused = STM(tol=1e-5).fit(X, y)
    assert len(whole.objective_history_[0]) == 3 * whole.n_iter_[0] > 3
    for name in ("coef_", "intercept_", "objective_history_", "n_iter_"):
        np.testing.assert_array_equal(getattr(paused, name), getattr(whole, name))


@pytest.mark.parametrize("repeats", [1, 100])
@pytest.mark.parametrize("rest", [(3,), (2, 2)])
def test_a_vanished_factor_restarts(rest, repeats):
    y = np.tile([0, 1, 0, 1, 1], repeats)
    X = np.multiply.outer(np.eye(2)[y], np.ones(rest))
    assert STM().fit(X, y).score(X, y) == 1


def test_huge_features_cost_only_time():
    X, y = noisy((2, 2), 100)
    huge, usual = STM().fit(X * 1e6, y), STM(C=100).fit(X, y)
    assert huge.objective_history_[0][-1] == pytest.approx(
        usual.objective_history_[0][-1] / 100, rel=0.01
    )


def test_overflow_is_an_error():
    X, y = noisy((2, 2))
    with pytest.raises(ValueError, match="overflow"):
        STM().fit(X * 1e200, y)


def test_identical_classes_give_finite_scores():
    assert np.isfinite(STM().fit(np.ones((4, 5)), [0, 1, 0, 1]).decision_function([[2] * 5])).all()


def test_no_cancellation_far_from_the_origin():
    X, y = noisy((3, 3))
    near, far = (STM(tol=1e-9).fit(X + shift, y).decision_function(X + shift) for shift in (0, 1e6))
    np.testing.assert_allclose(near, far, atol=1e-3)


def test_sparse_rows_give_the_dense_model():
    X = sparse.random_array((90, 3001), density=0.03, rng=0, format="csr")
    y = np.arange(90) % 3
    thin, dense = (STM(tol=1e-6).fit(rows, y) for rows in (X, X.toarray()))
    np.testing.assert_array_equal(thin.cells_, dense.cells_)
    np.testing.assert_allclose(thin.decision_function(X), dense.decision_function(X), atol=1e-3)


def test_classes_without_weight_never_win():
    X = np.array([[0.0], [1], [5], [6], [10], [11]])
    assert "".join(STM().fit(X, list("azbbcc"), [0, 0, 1, 1, 1, 1]).predict(X)) == "bbbbcc"


def test_digit_images_on_any_number_of_threads():
    digits = load_digits()
    X, y = digits.images / 16, digits.target
    with threads(1):
        alone = STM().fit(X[::2], y[::2])
    with threads(3):
        np.testing.assert_array_equal(STM().fit(X[::2], y[::2]).coef_, alone.coef_)
    assert alone.score(X[1::2], y[1::2]) > 0.93
    with pytest.raises(ValueError, match=r"shape \(4, 16\)"):
        alone.predict(X.reshape(-1, 4, 16))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"shape": (2, 2)}, "shape must have from 6"),
        ({"shape": (10**6, 10**6)}, "shape must have from 6"),
        ({"shape": (-2, -3)}, "at least 1"),
        ({"shape": (2, 2, 2), "layout": "hilbert"}, "hilbert layout needs"),
        ({"layout": "spiral"}, "layout must be one of"),
        ({"smoothing": -1}, "smoothing"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(ValueError, match=message):
        STM(**setting).fit(*noisy((6,)))


@pytest.mark.parametrize("labels", [["$a$", "b"], ["$a$", "b", "c"]])
def test_the_weights_plot_is_red_for_its_first_class(labels):
    X = np.eye(4).reshape(4, 2, 2)[: len(labels)]
    model = STM(C=100).fit(X, labels)
    for red, blue in ((0, 1), (len(labels) - 1, 0)):
        ax = plot.stm_weights(model, (labels[red], labels[blue]))
        assert (ax.images[0].get_array() * (X[red] - X[blue])).sum() > 1
        assert r"\$a\$" in ax.get_title()
    with pytest.raises(ValueError, match="two of the model's classes"):
        plot.stm_weights(model, ("b", "z"))


def test_a_large_layout_gets_a_colour_bar_for_its_numbers():
    ax = plot.stm_layout("hilbert", (50, 50))
    assert (len(ax.texts), len(ax.figure.axes)) == (0, 2)
