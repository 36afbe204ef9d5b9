import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from fastpr import LVQ, backend

from ..datasets import load_table
from .test_kmeans import expected_failures

RULES = ["glvq", "gmlvq", "lgmlvq", "lvq1", "olvq1", "lvq3"]


def digits():
    X, y = load_digits(return_X_y=True)
    return X[::2], y[::2], X[1::2], y[1::2]


def wine():
    X, y = load_wine(return_X_y=True)
    return StandardScaler().fit_transform(X), y


@pytest.mark.filterwarnings("ignore:LVQ ignores n_components")
@parametrize_with_checks(
    [LVQ(rule=rule, n_epochs=10) for rule in RULES], expected_failed_checks=expected_failures
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_worked_example():
    start = [[0, 0, 0], [1, 1, 1], [-1, -1, -1]]
    for settings in ({"prototype_labels": [1, 2, 2]}, {"prototypes_per_class": [1, 2]}):
        model = LVQ(rule="lvq1", init=start, n_epochs=0, **settings).fit(start, [1, 2, 2])
        assert model.predict([[0.2, 0.1, -0.3], [1.2, 0.9, 0.7]]).tolist() == [1, 2]


@pytest.mark.filterwarnings("ignore:self.within_class_std_dev_")
@pytest.mark.parametrize("name", ["letter", "satellite", "digits"])
@pytest.mark.parametrize(
    ("rule", "gain"), list(zip(RULES, (0.05, 0.05, 0.05, 0.02, 0.02, 0.02), strict=True))
)
def test_defaults_beat_the_nearest_class_mean(name, rule, gain):
    X, y, X_test, y_test = digits() if name == "digits" else load_table(name)
    baseline = NearestCentroid().fit(X, y).score(X_test, y_test)
    assert LVQ(rule=rule, random_state=0).fit(X, y).score(X_test, y_test) > baseline + gain


def test_glvq_and_gmlvq_steps_are_the_gradient_of_their_cost():
    rng = np.random.default_rng(0)
    x, W, omega = rng.normal(size=3), rng.normal(size=(2, 3)), rng.normal(size=(2, 3))
    omega /= np.linalg.norm(omega)

    def cost(W, omega):
        near, far = np.square((x - W) @ omega.T).sum(axis=1)
        return 4 / 3 / (1 + np.exp(-3 * (near - far) / (near + far)))

    steps = np.eye(6).reshape(6, 2, 3) * 1e-6
    by_w = [(cost(W + step, omega) - cost(W - step, omega)) / 2e-6 for step in steps]
    by_omega = [(cost(W, omega + step) - cost(W, omega - step)) / 2e-6 for step in steps]
    rates = {"learning_rate": 1e-7, "relevance_rate": 1e-7}
    after = backend.lvq_epoch([x], [0], W, [0, 1], rule="gmlvq", steepness=3, state=omega, **rates)
    np.testing.assert_allclose((W - after.prototypes).ravel() / 1e-7, by_w, atol=1e-5)
    np.testing.assert_allclose((omega - after.state).ravel() / 1e-7, by_omega, atol=1e-5)


def test_lgmlvq_steps_are_the_gradient_of_its_cost_on_the_known_features():
    rng = np.random.default_rng(0)
    x, W, omega = (
        np.r_[rng.normal(size=2), np.nan],
        rng.normal(size=(2, 3)),
        rng.normal(size=(2, 2, 3)),
    )

    def cost(values):
        W, omega = values[:6].reshape(2, 3), values[6:].reshape(2, 2, 3)
        near, far = np.square(omega[..., :2] @ (x - W)[:, :2, None]).sum(axis=(1, 2))
        return (near - far) / (near + far)

    def normalised(omega):
        return omega / np.linalg.norm(omega, axis=(1, 2), keepdims=True)

    omega = normalised(omega)
    step = 1e-3 * approx_fprime(np.append(W, omega), cost)
    settings = {"learning_rate": 1e-3, "relevance_rate": 1e-3, "ignore_nan": True}
    after = backend.lvq_epoch([x], [0], W, [0, 1], rule="lgmlvq", state=omega, **settings)
    np.testing.assert_allclose(after.prototypes, W - step[:6].reshape(2, 3), atol=1e-9, rtol=0)
    expected = normalised(omega - step[6:].reshape(2, 2, 3))
    np.testing.assert_allclose(after.state, expected, atol=1e-9, rtol=0)


@pytest.mark.parametrize(
    ("x", "labels", "expected"),
    [
        (4.5, [0, 1, 1], [2.25, 12.75]),
        (4.5, [1, 0, 1], [-2.25, 7.25]),
        (3.5, [1, 0, 1], [0, 10]),  # outside the window
        (2, [0, 0, 1], [0.1, 9.6]),
        (4.5, [1, 1, 0], [0, 10]),
    ],
)
def test_lvq3_worked_example(x, labels, expected):
    after = backend.lvq_epoch([[x]], [0], [[0], [10], [50]], labels, rule="lvq3", learning_rate=0.5)
    np.testing.assert_allclose(after.prototypes.ravel(), [*expected, 50])


def test_lgmlvq_finds_each_classs_own_feature():
    y = np.arange(900) % 3
    X = np.random.default_rng(0).normal(size=(900, 3)) * np.where(np.eye(3)[y], 0.05, 1)
    model = LVQ(1, rule="lgmlvq", random_state=0).fit(X, y)
    assert model.score(X, y) > 0.9
    assert (model.relevances_.diagonal() > 0.9).all()
    np.testing.assert_allclose(model.relevances_, model.relevance_matrix_.diagonal(0, 1, 2))
    np.testing.assert_allclose(model.relevances_.sum(axis=1), 1)
    own = [model.project(X, prototype=k) - model.project(None, prototype=k)[k] for k in range(3)]
    np.testing.assert_array_equal(np.linalg.norm(own, axis=2).argmin(axis=0), model.predict(X))


@pytest.mark.parametrize(
    ("settings", "ignored"),
    [
        ({"window": 0.1, "n_components": 2}, "n_components and window with rule='glvq'"),
        ({"rule": "lvq3", "steepness": (1, 2), "epsilon": 0.2}, "steepness with rule='lvq3'"),
        ({"prototype_labels": [0, 1, 2]}, "prototype_labels with init='kmeans'"),
    ],
)
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_an_ignored_parameter_is_named(settings, ignored, method):
    with pytest.warns(UserWarning, match=f"LVQ ignores {ignored}") as caught:
        getattr(LVQ(**settings), method)(*wine())
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("rule", ["glvq", "gmlvq"])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.uint8])
def test_scores_are_relative_distances(rule, form):
    X, y, X_test, _ = digits()
    model = LVQ(rule=rule, random_state=0).partial_fit(X[y != 4], y[y != 4], classes=range(10))
    omega = getattr(model, "omega_", np.eye(64))
    table = cdist(X_test @ omega.T, model.prototypes_ @ omega.T, "sqeuclidean")
    scores = model.decision_function(form(X_test))
    for label in set(model.prototype_labels_):
        own = model.prototype_labels_ == label
        near, far = table[:, own].min(axis=1), table[:, ~own].min(axis=1)
        np.testing.assert_allclose(scores[:, label], (far - near) / (far + near), atol=1e-12)
    assert (scores[:, 4] == -1).all()
    assert not model.predict_proba(X_test)[:, 4].any()
    np.testing.assert_array_equal(model.predict(form(X_test)), scores.argmax(axis=1))


def test_gmlvq_finds_the_relevant_features():
    X = np.random.default_rng(0).normal(size=(1000, 8))
    y = X[:, 0] + X[:, 1] > 0
    model = LVQ(1, rule="gmlvq", random_state=0).fit(X, y)
    relevances = model.relevance_matrix_.diagonal()
    assert relevances.sum() == pytest.approx(1)
    assert relevances[:2].min() > relevances[2:].max()
    projected = cdist(model.project(X), model.project(model.prototypes_))
    np.testing.assert_array_equal(
        model.prototype_labels_[projected.argmin(axis=1)], model.predict(X)
    )
    assert LVQ(rule="gmlvq", n_components=2).fit(X, y).omega_.shape == (2, 8)
    assert not hasattr(LVQ().fit(X, y), "relevance_matrix_")


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("offset", "scale"), [(1e6, 1), (0, 2.0**-40), (0, 2.0**40)])
def test_offset_and_scale_do_not_matter(rule, offset, scale):
    X, y = load_iris(return_X_y=True)
    plain = LVQ(rule=rule, n_epochs=3, random_state=0).fit(X, y)
    moved = LVQ(rule=rule, n_epochs=3, random_state=0).fit(X * scale + offset, y)
    np.testing.assert_allclose((moved.prototypes_ - offset) / scale, plain.prototypes_, atol=1e-5)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("X", [[[1], [1], [5]], [[1], [1], [1]]])
def test_zero_distances_stay_finite(rule, X):
    model = LVQ(rule=rule, init=[[1], [1]]).fit(X, list("abb"))
    assert np.isfinite(model.prototypes_).all()
    assert np.isfinite(model.decision_function(X)).all()


@pytest.mark.parametrize("rule", RULES)
def test_a_stream_sorted_by_class_is_learned(rule):
    X, y = load_iris(return_X_y=True)
    model = LVQ(rule=rule, random_state=0)
    for _ in range(10):
        for first in range(0, 150, 10):
            model.partial_fit(X[first : first + 10], y[first : first + 10], classes=[0, 1, 2])
            assert model.decision_function(X[:2]).shape == (2, 3)
    assert np.bincount(model.prototype_labels_).tolist() == [3, 3, 3]
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize("rule", ["lvq1", "olvq1", "gmlvq"])
def test_at_a_constant_rate_partial_fit_is_one_pass(rule):
    X, y, _, _ = digits()
    settings = {"rule": rule, "n_epochs": 3, "learning_rate": 0.05, "random_state": 0}
    streamed = LVQ(2, **settings)
    for _ in range(3):
        streamed.partial_fit(X, y)
    np.testing.assert_array_equal(streamed.prototypes_, LVQ(2, **settings).fit(X, y).prototypes_)


@pytest.mark.parametrize("rule", RULES)
def test_a_first_batch_is_fitted_whole(rule):
    X, y, _, _ = digits()
    model = LVQ(2, rule=rule, n_epochs=3, random_state=0)
    np.testing.assert_array_equal(model.partial_fit(X, y).prototypes_, model.fit(X, y).prototypes_)


def test_real_rows_sorted_by_class_end_near_one_fit():
    X, y, X_test, y_test = load_table("satellite")
    models = [LVQ(random_state=seed) for seed in range(3)]
    for rows in np.array_split(np.argsort(y, kind="stable"), 20):
        for model in models:
            model.partial_fit(X[rows], y[rows], classes=np.unique(y))
    streamed = sum(1 - model.score(X_test, y_test) for model in models)
    assert streamed < 1.15 * sum(1 - model.fit(X, y).score(X_test, y_test) for model in models)


@pytest.mark.parametrize(("before", "after"), [("glvq", "gmlvq"), ("gmlvq", "lgmlvq")])
def test_a_pass_cannot_change_to_another_metric(before, after):
    X, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match=f"rule='{after}' cannot go on"):
        LVQ(rule=before).fit(X, y).set_params(rule=after).partial_fit(X, y)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("wild", [999, -1e12])
def test_one_wild_value_changes_no_other_answer(rule, wild):
    X, y = np.c_[[0, 1, 2, 3, 4, wild, 10, 11, 12, 13, 14]], list("aaaaaabbbbb")
    model = LVQ(rule=rule, random_state=0).fit(X, y)
    assert "".join(model.predict(np.delete(X, 5, axis=0))) == "aaaaabbbbb"


@pytest.mark.parametrize(
    "settings", [*({"rule": rule} for rule in RULES), {"rule": "gmlvq", "n_components": 2}]
)
@pytest.mark.parametrize("n_batches", [0, 6])
def test_a_few_wild_values_cost_little(settings, n_batches):
    X, y = wine()
    rng, spoiled, model = np.random.default_rng(0), X.copy(), LVQ(random_state=0, **settings)
    spoiled[rng.choice(len(X), 6), rng.integers(13, size=6)] = -9999 + np.arange(6)
    for rows in np.array_split(rng.permutation(len(X)), n_batches) if n_batches else ():
        model.partial_fit(spoiled[rows], y[rows], classes=[0, 1, 2])
    assert (model if n_batches else model.fit(spoiled, y)).score(X, y) > 0.95


@pytest.mark.parametrize("rule", RULES)
def test_a_small_far_part_of_a_class_is_no_outlier(rule):
    X = np.random.default_rng(0).normal(np.repeat([0, 100, 10], [180, 20, 200]))[:, None]
    y = np.repeat([0, 1], 200)
    assert LVQ(rule=rule, random_state=0).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("init", ["kmeans", "random"])
def test_duplicates_are_learned_from(rule, init):
    X = (np.random.default_rng(0).random((3000, 8)) < 0.05) * 1.0
    y = X[:, :3].any(axis=1) ^ (np.random.default_rng(1).random(3000) < 0.05)
    for seed in range(3):
        assert LVQ(rule=rule, init=init, random_state=seed).fit(X, y).score(X, y) > 0.93


def test_gmlvq_gives_noise_and_constants_little_relevance_on_a_small_table():
    X, y = wine()
    X = np.c_[X, np.random.default_rng(0).normal(size=X.shape), np.full(len(X), 7)]
    relevances = LVQ(rule="gmlvq", random_state=0).fit(X, y).relevance_matrix_.diagonal()
    assert relevances[13:].sum() < 0.1
    assert relevances[-1] == 0


@pytest.mark.parametrize(("rule", "rank"), [("gmlvq", None), ("gmlvq", 150), ("lgmlvq", 50)])
def test_a_metric_has_the_same_bits_on_any_number_of_blas_threads(rule, rank):
    X, results = np.random.default_rng(0).normal(size=(60, 400)), set()
    for n_threads in (1, 2):
        with threadpool_limits(n_threads):
            model = LVQ(rule=rule, n_components=rank, n_epochs=2, random_state=0)
            model.fit(X, np.arange(60) % 3)
            results.add(pickle.dumps([model, model.relevance_matrix_, model.project(X)]))
    assert len(results) == 1


def test_the_refusal_of_sparse_rows_names_the_way_on():
    X, y = load_iris(return_X_y=True)
    model = LVQ().fit(X, y)
    for call in (model.predict, model.decision_function, lambda rows: model.fit(rows, y)):
        with pytest.raises(TypeError, match=r"sparse.*PCA.*toarray"):
            call(sparse.csr_array(X))


def test_the_prototypes_classes_cannot_be_edited():
    model = LVQ().fit(*load_iris(return_X_y=True))
    with pytest.raises(AttributeError):
        model.prototype_labels_ = model.prototype_labels_[::-1]
    with pytest.raises(ValueError, match="read-only"):
        model.prototype_labels_[0] = 2


def test_in_a_pipeline_and_a_grid_search_on_a_data_frame():
    X, y = load_iris(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), LVQ(random_state=0))
    assert GridSearchCV(pipeline, {"lvq__rule": RULES}, cv=3).fit(X, y).best_score_ > 0.94


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prototypes_per_class": 0}, "prototypes_per_class"),
        ({"prototypes_per_class": [1, 2]}, "prototypes_per_class"),
        ({"prototypes_per_class": 10**12}, "prototypes_per_class"),
        ({"prototypes_per_class": 2**24 // 3 + 1}, "prototypes_per_class"),
        ({"init": np.zeros((4, 4))}, "init has 4 rows"),
        ({"init": np.zeros((3, 4)), "prototype_labels": [0, 1, 7]}, "prototype_labels"),
        ({"steepness": "steep"}, "steepness"),
        ({"rule": "gmlvq", "relevance_rate": "fast"}, "relevance_rate"),
        ({"rule": "lvq9"}, "rule"),
        ({"rule": "lvq3", "window": 2}, "window"),
        ({"rule": "lvq3", "epsilon": -1}, "epsilon"),
        ({"rule": "lgmlvq", "prototypes_per_class": 2**20}, "n_components"),
        ({"class_weight": "equal"}, "class_weight"),
        ({"class_weight": {7: 2}}, "class_weight"),
        ({"class_weight": {0: -1}}, "class_weight"),
        ({"class_weight": {0: 0, 1: 0}}, "2 classes"),
        ({"missing_values": "?"}, "missing_values"),
        ({"rule": "lvq1", "learning_rate": 2}, "learning_rate"),
        ({"rule": "gmlvq", "n_components": 9}, "n_components"),
    ],
)
def test_a_bad_parameter_is_named_and_changes_nothing(settings, message):
    model = LVQ().fit(*load_iris(return_X_y=True)).set_params(**settings)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.fit(*load_iris(return_X_y=True))
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(("per_class", "n_features"), [(2**21 + 1, 1), (2**15 + 1, 2**10)])
def test_too_many_prototypes_are_refused_at_once(per_class, n_features):
    with pytest.raises(ValueError, match=r"prototypes_per_class gives .* the limit is"):
        LVQ(per_class).fit(np.arange(2 * n_features).reshape(2, -1), [0, 1])
