import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import nnls
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer, load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastpr import Perceptron
from fastpr.backend.linear import PerceptronTrainer, Scaling
from fastpr.backend.linear.stopping import lacks_margin, shortest_mean
from fastpr.linear import _trace

from ..datasets import load_table
from ..helpers import peak_bytes


def column(values):
    return np.array(values, float)[:, None]


def noisy(n_rows=600, n_features=5, n_classes=3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features))
    return X, (X[:, :n_classes] + rng.normal(size=(n_rows, n_classes))).argmax(axis=1)


def expected_failures(model):
    reason = "online, one correction of double size is not two corrections at different times"
    checks = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
    return dict.fromkeys(checks, reason) if model.rule == "online" else {}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore:Can't check dok sparse matrix")
@parametrize_with_checks(
    [Perceptron(), Perceptron(rule="batch"), Perceptron(penalty="l2")],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("rule", ["online", "batch"])
@pytest.mark.parametrize(
    ("offset", "scale"), [(10, 1), (1000, 1), (1e12, 1), (0, 1e-9), (0, 1e-200), (-1e201, 1e200)]
)
def test_separates_whatever_the_offset_and_scale(rule, offset, scale):
    X, y = offset + scale * column([0, 1, 2, 3]), [0, 0, 1, 1]
    model = Perceptron(rule=rule).fit(X, y)
    assert model.converged_
    assert model.predict(X).tolist() == y


@pytest.mark.parametrize("init", ["zeros", "bisector"])
@pytest.mark.parametrize("seed", range(12))
def test_separates_data_with_a_clear_margin(seed, init):
    rng = np.random.default_rng(seed)
    n_features, n_classes = rng.choice([1, 2, 7, 30]), rng.choice([2, 2, 5])
    X = rng.normal(size=(1000, n_features))
    directions = rng.normal(size=(n_features, n_classes)) / np.sqrt(n_features)
    scores = X @ directions + rng.normal(0, 0.1, n_classes)
    clear = np.diff(np.sort(scores)[:, -2:])[:, 0] > 0.2
    X = (X[clear] + rng.normal(0, 1e4, n_features)) * 10 ** rng.uniform(-8, 8, n_features)
    y = scores[clear].argmax(axis=1)
    model = Perceptron(init=init).fit(X, y)
    assert model.converged_
    assert model.score(X, y) == 1


@pytest.mark.parametrize("load", [load_iris, load_breast_cancer])
def test_gives_up_early_on_nearly_separable_data(load):
    X, y = load(return_X_y=True)
    model = Perceptron().fit(X, y)
    assert not model.converged_
    assert model.n_iter_ < 40
    assert model.score(X, y) >= 0.97


@pytest.mark.parametrize("n_copies", [1, 30])
@pytest.mark.parametrize("seed", range(8))
def test_the_search_leaves_thin_margins_in_few_dimensions_to_the_rule(seed, n_copies, monkeypatch):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2000, 2))
    X, y = np.tile(X, n_copies), X @ rng.normal(size=2) > 0.2
    model = Perceptron(max_iter=10**4).fit(X, y)
    monkeypatch.setattr("fastpr.backend.linear.stopping.MAX_PROOF_WEIGHTS", 0)
    assert model.n_iter_ == Perceptron(max_iter=10**4).fit(X, y).n_iter_


@pytest.mark.parametrize("as_input", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_search_rules_out_a_margin_only_when_there_is_none(n_classes, as_input):
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(500, 6)), rng.normal(size=(n_classes, 6))
    scores = X @ truth.T / np.linalg.norm(truth)
    rows, y = np.flatnonzero(np.diff(np.sort(scores)[:, -2:]) > 0.01), scores.argmax(axis=1)
    start = rng.normal(size=(1 if n_classes == 2 else n_classes, 7))
    trainer = PerceptronTrainer(as_input(X), y, np.empty(0), Scaling.identity(6), 1.0, "online")
    assert not lacks_margin(trainer, rows, start, 0.005)
    y[rows[:5]] = (y[rows[:5]] + 1) % n_classes
    assert lacks_margin(trainer, rows, start, 0.005)


@pytest.mark.parametrize("seed", range(30))
def test_shortest_mean_agrees_with_non_negative_least_squares(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 80), rng.integers(1, 40)
    points = rng.integers(-2, 4, shape) if seed % 2 else rng.normal(rng.random(), 1, shape)
    points = np.vstack([points, np.ones(shape[1])])
    theirs, _ = nnls(np.vstack([points.T, np.ones(len(points))]), np.eye(shape[1] + 1)[-1])
    shortest, shares = np.linalg.norm(theirs @ points) / theirs.sum(), shortest_mean(points)
    assert shares.min() >= 0
    assert shortest - 1e-9 <= np.linalg.norm(shares @ points) <= shortest / 0.95 + 1e-5


def test_separates_a_class_that_lies_between_two_others():
    X, y = column([0, 1, 5, 6, 10, 11]), list("aabbcc")
    assert Perceptron().fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize(("name", "floor"), [("letter", 0.75), ("satellite", 0.83)])
def test_beats_scikit_learn_on_real_data(name, floor):
    X, y, X_test, y_test = load_table(name)
    model = Perceptron().fit(X, y)
    assert not model.converged_
    assert model.n_iter_ < 40
    assert (
        model.score(X_test, y_test)
        > floor
        > linear_model.Perceptron().fit(X, y).score(X_test, y_test)
    )


@pytest.mark.parametrize("as_input", [np.asarray, sparse.csr_array])
def test_plain_rule_is_scikit_learns(as_input):
    X, y = noisy(n_classes=2)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(X))
    settings = {"max_iter": 7, "tol": None, "shuffle": False}
    ours = Perceptron(learning_rate=0.3, standardize=False, average=False, **settings)
    theirs = linear_model.Perceptron(eta0=0.3, **settings).fit(X, y, sample_weight=weights)
    ours.fit(as_input(X), y, weights)
    np.testing.assert_allclose(ours.coef_, theirs.coef_)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_)


def test_batch_rule_adds_all_errors_at_once():
    model = Perceptron(rule="batch", init=[0, 0], learning_rate=0.5, max_iter=1, tol=None)
    model.fit(column([1, 2, 7]), [0, 0, 1])
    assert (model.coef_.item(), model.intercept_.item()) == (2, -0.5)


def test_batch_rule_adds_the_errors_of_every_block():
    X, y = noisy(50_000, 100, 2)
    model = Perceptron(rule="batch", init=np.zeros(101), max_iter=1, tol=None).fit(X, y)
    np.testing.assert_allclose(model.coef_[0], (2 * y - 1) @ X)


def test_batch_rule_keeps_the_best_weights():
    X, y = noisy()
    scores = [
        Perceptron(rule="batch", max_iter=n, tol=None).fit(X, y).score(X, y) for n in range(2, 20)
    ]
    assert scores == sorted(scores)


def test_bisector_start():
    model = Perceptron(init="bisector", trace=True).fit([[1, 0], [3, 4]], [0, 1])
    assert model.trace_[0].weights.tolist() == [2, 4, -12]
    assert model.n_iter_ == 1


def test_iteration_cap_is_not_convergence():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model = Perceptron(max_iter=2).fit(*noisy())
    assert (model.converged_, model.n_iter_) == (False, 2)
    assert Perceptron(max_iter=300, tol=None).fit(*noisy()).n_iter_ == 300


def test_small_sparse_input_gives_the_same_bits():
    X, y = column([1, 2, 4, 5]), [0, 0, 1, 1]
    dense, packed = Perceptron().fit(X, y), Perceptron().fit(sparse.csr_matrix(X), y)
    assert (dense.coef_, dense.intercept_) == (packed.coef_, packed.intercept_)


@pytest.mark.parametrize("rule", ["online", "batch"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_large_sparse_input_gives_the_same_model(rule, dtype):
    X, y = noisy(2000, 80)
    rng = np.random.default_rng(1)
    X[rng.random(X.shape) < 0.9] = 0
    X[:, -1], X[:, -2] = rng.normal(1e6, 1, len(X)), 3
    X, weights = X.astype(dtype), rng.integers(3, size=len(X))
    dense, packed = (
        Perceptron(rule=rule, max_iter=8, tol=None).fit(rows, y, weights)
        for rows in (X, sparse.csr_array(X))
    )
    np.testing.assert_allclose(packed.coef_, dense.coef_, rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(packed.decision_function(X), dense.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_classes", [2, 3, 9, 20])
def test_sparse_rows_are_scored_as_scipy_would(n_classes, dtype):
    model = Perceptron(max_iter=2, tol=None).fit(*noisy(600, 30, n_classes))
    X = sparse.random_array((30_000, 30), density=0.1, format="csr", dtype=dtype, random_state=0)
    model.intercept_ = np.zeros_like(model.intercept_)  # so that empty rows tie
    model.intercept_[0] = -1
    expected = X @ model.coef_.T + model.intercept_
    np.testing.assert_allclose(model.decision_function(X), expected.squeeze(), atol=1e-12)
    best = expected.argmax(axis=1) if n_classes > 2 else expected[:, 0] > 0
    np.testing.assert_array_equal(model.predict(X), best)
    X.data[-1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.predict(X)


def test_duplicate_entries_are_summed_and_left_in_place():
    X = sparse.csr_array(([1.0, 2, 2, 2, 5], [0] * 5, [0, 1, 2, 4, 5]), shape=(4, 1))
    summed = Perceptron().fit(column([1, 2, 4, 5]), [0, 0, 1, 1])
    assert Perceptron().fit(X, [0, 0, 1, 1]).coef_ == summed.coef_
    assert X.data.tolist() == [1, 2, 2, 2, 5]
    X.indices[0] = 7
    with pytest.raises(ValueError, match="malformed"):
        summed.predict(X)


def test_rows_of_zero_weight_are_left_out():
    X, y = noisy()
    kept = np.arange(len(X)) % 3 > 0
    X[~kept] *= 1e9
    weighted = Perceptron().fit(X, y, kept)
    np.testing.assert_allclose(weighted.coef_, Perceptron().fit(X[kept], y[kept]).coef_)


def test_constant_columns_change_nothing():
    X, y = noisy()
    settings = {"max_iter": 5, "tol": None}
    model = Perceptron(**settings).fit(np.insert(X, 0, 0.1, axis=1), y)
    assert not model.coef_[:, 0].any()
    np.testing.assert_allclose(model.coef_[:, 1:], Perceptron(**settings).fit(X, y).coef_)


@pytest.mark.parametrize("batch", [1, 50])
def test_partial_fit_learns_a_stream_far_from_the_origin(batch):
    X, y = load_digits(return_X_y=True)
    X, model = X + 1e6, Perceptron()
    for first in range(0, 1200, batch):
        model.partial_fit(X[first : first + batch], y[first : first + batch], classes=range(10))
    peer = make_pipeline(StandardScaler(), linear_model.Perceptron(max_iter=1, tol=None))
    peer.fit(X[:1200], y[:1200])
    assert model.score(X[1200:], y[1200:]) >= peer.score(X[1200:], y[1200:])


def test_partial_fit_goes_on_where_fit_would():
    X, y = noisy()
    streamed = Perceptron(shuffle=False)
    for _ in range(3):
        streamed = pickle.loads(pickle.dumps(streamed.partial_fit(X, y)))
    np.testing.assert_allclose(
        streamed.coef_, Perceptron(shuffle=False, max_iter=3, tol=None).fit(X, y).coef_
    )


def test_partial_fit_converges_only_when_it_makes_no_error():
    X, y = column([10, 11, 12, 13, 20]), [0, 0, 1, 1, 1]
    model = Perceptron()
    assert any(model.partial_fit(X, y).converged_ for _ in range(200))
    assert model.score(X, y) == 1


@pytest.mark.parametrize(
    ("method", "X", "y", "message"),
    [
        ("fit", [[np.nan], [1]], [0, 1], "NaN"),
        ("fit", [[0], [1]], [1, 1], "2 classes"),
        ("fit", [[0], [1]], ["a", None], "missing"),
        ("fit", [[0], [1]], [0, 1, 1], "inconsistent"),
        ("partial_fit", [[0, 0, 0, np.inf]], [0], "infinity"),
        ("partial_fit", [[0, 0, 0, 0]], [7], "not in classes"),
        ("partial_fit", [[0, 0]], [0], "4 features"),
    ],
)
def test_a_failed_call_leaves_the_model_as_it_was(method, X, y, message):
    model = Perceptron().fit(*load_iris(return_X_y=True))
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        getattr(model, method)(X, y)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("learning_rate", 0),
        ("rule", "pocket"),
        ("init", "random"),
        ("init", [1, 2]),
        ("init", np.zeros(6)),
        ("max_iter", 0),
        ("tol", -1),
        ("n_iter_no_change", 0.5),
        ("shuffle", "no"),
        ("random_state", "seed"),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        Perceptron(**{name: value}).fit(*noisy())


def test_trace_of_many_classes_and_its_limit(monkeypatch):
    X, y = column([0, 1, 2]), list("abc")
    model = Perceptron(trace=True, shuffle=False).fit(X, y)
    assert len(model.trace_) == 3 * model.n_iter_
    assert [step.label for step in model.trace_[-3:]] == y
    np.testing.assert_array_equal(model.trace_[-1].weights[:, :1], model.coef_)
    assert not hasattr(model.set_params(trace=False).fit(X, y), "trace_")
    monkeypatch.setattr(_trace, "MAX_TRACE_VALUES", 100)
    with pytest.raises(ValueError, match="trace=True holds at most"):
        Perceptron(trace=True).fit(X, y)


def test_data_frames_in_a_grid_search():
    X, y = load_iris(return_X_y=True, as_frame=True)
    y = y.map(dict(enumerate("abc"))).astype("category")
    model = GridSearchCV(Perceptron(tol=None, max_iter=50), {"rule": ["online", "batch"]}).fit(X, y)
    assert model.best_score_ > 0.9
    assert model.feature_names_in_.tolist() == X.columns.tolist()
    with pytest.raises(ValueError, match="feature names"):
        model.predict(pd.DataFrame(X.to_numpy(), columns=X.columns[::-1]))


def test_seed_alone_decides_and_global_state_is_untouched():
    state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    coefs = [Perceptron(random_state=seed).fit(*noisy()).coef_.tolist() for seed in (1, 1, 2)]
    assert coefs[0] == coefs[1] != coefs[2]
    assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002


def test_float32_input_is_not_copied():
    X, y = noisy(50_000, 100, 2)
    X, model = X.astype(np.float32), Perceptron(max_iter=2, tol=None)
    _, peak = peak_bytes(lambda: model.fit(X, y))
    assert peak < X.nbytes / 5


def test_verbose_shows_a_bar(capsys):
    Perceptron(verbose=True).fit(*noisy())
    assert "Perceptron" in capsys.readouterr().err
