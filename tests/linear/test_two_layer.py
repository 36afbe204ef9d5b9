import itertools
import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_iris, make_circles, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastpr import Perceptron, TwoLayerPerceptron, threads
from fastpr.backend.linear import dual_coordinate_descent
from fastpr.backend.linear.working_set import hard_margin_svms

XOR = [0, 1, 1, 0]


def corners(n_bits):
    return np.array(list(itertools.product([0.0, 1.0], repeat=n_bits)))


def learn(X, y, **settings):
    model = TwoLayerPerceptron(**settings).fit(X, y)
    assert model.converged_
    np.testing.assert_array_equal(model.predict(X), y)
    return model


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([TwoLayerPerceptron()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("offset", "scale"), [(0, 1), (1e12, 1), (1, 2.0**-48), (0, 1e-300), (0, 1e300)]
)
def test_xor_takes_two_units(offset, scale):
    for order in map(list, itertools.permutations(range(4))):
        assert learn(offset + scale * corners(2)[order], np.array(XOR)[order]).n_hidden_ == 2


@pytest.mark.parametrize("n_bits", range(1, 11))
def test_parity_takes_a_unit_for_each_bit(n_bits):
    X = np.random.default_rng(0).permutation(corners(n_bits))
    assert learn(X, X.sum(axis=1) % 2).n_hidden_ == n_bits


def test_learns_every_function_of_three_bits():
    for y in corners(8)[1:-1]:
        assert learn(corners(3), y).n_hidden_ <= 4


@pytest.mark.parametrize(("n_rows", "n_features"), [(2000, 2), (500, 5), (2000, 20), (50, 500)])
def test_separable_data_takes_one_unit(n_rows, n_features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features))
    y = X @ rng.normal(size=n_features) > 0.3
    assert learn(X * 10.0 ** rng.integers(-6, 7, n_features), y).n_hidden_ == 1


@pytest.mark.parametrize("seed", range(30))
def test_separable_data_with_heavy_tails_takes_one_unit(seed):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(size=(3000, rng.choice([2, 10])))
    scores = X @ rng.normal(size=X.shape[1])
    assert learn(X, scores > np.median(scores)).n_hidden_ == 1


AWKWARD = {
    "scattered": lambda rng, shape: rng.normal(size=shape),
    "float32": lambda rng, shape: rng.normal(3e4, 0.01, shape).astype(np.float32),
    "grid": lambda rng, shape: rng.integers(4, size=shape),
    "collinear": lambda rng, shape: rng.normal(size=(shape[0], 1)) * rng.normal(size=shape[1]),
    "last bits": lambda rng, shape: rng.choice([1, 1.5], shape) + rng.choice(3, shape) * 2.0**-52,
    "denormal": lambda rng, shape: rng.choice([0, 5e-324, 1e-323, 1], shape),
    "all scales": lambda rng, shape: (
        rng.choice([-1, 1], shape) * 10 ** rng.uniform(-300, 300, shape)
    ),
    "few scales": lambda rng, shape: rng.choice([-1e300, -1, 0, 1e-300, 1e-17, 1, 1e300], shape),
    "sphere": lambda rng, shape: (X := rng.normal(size=shape)) / np.linalg.norm(X, axis=1)[:, None],
}


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("seed", range(8))
def test_learns_any_consistent_set(kind, seed):
    rng = np.random.default_rng(seed)
    X = np.unique(AWKWARD[kind](rng, (60, rng.choice([1, 2, 3, 9]))), axis=0)
    y = rng.permutation(len(X)) % rng.choice([2, 5])
    repeats = np.concatenate([rng.permutation(len(X)), rng.integers(len(X), size=20)])
    model = learn(X[repeats], y[repeats], max_hidden=len(X) - 1)
    assert [model.predict(row[None])[0] for row in X] == y.tolist()


@pytest.mark.parametrize(
    ("data", "accuracy"),
    [
        (make_moons(1000, noise=0.1, random_state=0), 0.97),
        (make_circles(1000, noise=0.05, factor=0.5, random_state=0), 0.97),
        (load_iris(return_X_y=True), 0.9),
        (load_digits(return_X_y=True), 0.85),
    ],
)
def test_generalises_with_few_units(data, accuracy):
    X, y = data
    model = learn(X[::2], y[::2])
    assert model.n_hidden_ <= 15
    assert model.score(X[1::2], y[1::2]) >= accuracy


def test_hidden_outputs_are_linearly_separable_and_the_first_decides():
    X = corners(4)
    model = learn(X, y := X.sum(axis=1) % 2)
    outputs = model.hidden_outputs(X)
    assert Perceptron().fit(outputs, y).converged_
    first = np.column_stack([outputs, np.ones(len(X))]).argmax(axis=1)
    np.testing.assert_array_equal(model.output_classes_[first], y)


def test_stops_at_max_hidden_with_a_warning():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2000, 3)), rng.random(2000) < 0.7
    with pytest.warns(ConvergenceWarning, match="max_hidden=5"):
        model = TwoLayerPerceptron(max_hidden=5).fit(X, y)
    assert (model.n_hidden_, model.converged_) == (5, False)
    assert model.predict(X).mean() > 0.95


@pytest.mark.parametrize(
    ("x", "y", "learned"), [([0, -0.0, 0, 1], "abba", "bbba"), ([2, 2, 2], "abb", "bbb")]
)
def test_equal_rows_get_their_commonest_label(x, y, learned):
    X = np.array(x)[:, None]
    with pytest.warns(ConvergenceWarning, match="cannot learn 1 row"):
        model = TwoLayerPerceptron().fit(X, list(y))
    assert not model.converged_
    assert "".join(model.predict(X)) == learned


def test_same_bits_on_any_number_of_threads():
    X, y = load_digits(return_X_y=True)
    saved = set()
    for n in (1, 2):
        with threads(n):
            saved.add(pickle.dumps(learn(X, y % 3)))
    assert len(saved) == 1


@pytest.mark.parametrize(
    ("X", "message"), [([[np.nan], [0]], "NaN"), ([[1.7e308], [-1.7e308]], "too large")]
)
def test_bad_rows_leave_the_model_as_it_was(X, message):
    model = learn(corners(2), XOR)
    with pytest.raises(ValueError, match=message):
        model.fit(X, [0, 1])
    assert model.predict(corners(2)).tolist() == XOR


@pytest.mark.parametrize("seed", range(20))
def test_the_last_hard_margin_svm_has_the_widest_margin(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(400, rng.choice([1, 2, 9, 40])))
    own = X @ rng.normal(size=X.shape[1]) > 0
    X = (X - X.mean(axis=0)) / np.ptp(X, axis=0)
    sides = np.flatnonzero(own), np.flatnonzero(~own)
    svms = hard_margin_svms(X, np.arange(len(X)), *sides, np.zeros(len(X)), 0.0, 0)
    *_, ((_, weights), scores, _, n_wanted) = itertools.islice(svms, 24)
    peer = SVC(kernel="linear", C=1e9).fit(X, own)
    gap = (scores[own].min() - scores[~own].max()) / np.linalg.norm(weights)
    assert n_wanted == own.sum()
    assert gap > 0.75 * 2 / np.linalg.norm(peer.coef_)


def test_a_hard_margin_svm_drops_the_rows_in_its_way_or_ends():
    X = np.array([[0.0], [1], [2], [3], [7], [8], [9]])
    problem = np.arange(7), np.array([1, 4, 5, 6]), np.array([0, 2, 3]), np.zeros(7)
    _, scores, _, n_wanted = next(hard_margin_svms(X, *problem, 0.0, 1))
    assert n_wanted == 3
    assert scores[4:].min() > scores[:4].max()
    assert not list(hard_margin_svms(X, *problem, 0.0, 0))


def test_coordinate_descent_reaches_the_optimum_of_liblinear():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 5))
    signs = np.sign(X[:, 0] + rng.normal(size=60))
    peer = LinearSVC(loss="hinge", fit_intercept=False, tol=1e-8, max_iter=10**6, random_state=0)
    _, w = dual_coordinate_descent(X * signs[:, None], 10**4)
    np.testing.assert_allclose(w, peer.fit(X, signs).coef_[0], atol=1e-5)


def test_rows_wider_than_one_product():
    rng = np.random.default_rng(0)
    X, y = np.zeros((40, 9000)), np.arange(40) % 2
    X[:, -30:] = rng.normal(size=(40, 30))
    assert learn(X, y).n_hidden_ == 1


def test_overlapping_classes_are_learned_within_the_default_limit():
    assert learn(*make_moons(1000, noise=0.3, random_state=0)).n_hidden_ < 110


def test_rows_a_bit_apart_are_told_apart_among_far_ones():
    learn(np.array([[-50.0], [1], [np.nextafter(1, 2)], [70]]), np.array([0, 1, 0, 1]))


def test_the_refusal_of_sparse_rows_names_the_way_on():
    with pytest.raises(TypeError, match=r"toarray.*PCA"):
        TwoLayerPerceptron().fit(sparse.eye_array(2), [0, 1])
