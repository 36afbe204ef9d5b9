import numpy as np
import pytest
from scipy import optimize, sparse, special
from sklearn import svm
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel

from fastpr import SVC, threads
from fastpr.backend.margin import probabilities
from fastpr.backend.margin.probability import fit_sigmoids

from ..cases import blobs

pytestmark = pytest.mark.filterwarnings("ignore:.*(probability|prob[AB]_):FutureWarning")
SEEDED = {"probability": True, "random_state": 0}


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_are_libsvms_but_for_the_folds(n_classes, kernel):
    (X, y), (X_new, y_new) = blobs(1000), blobs(1000, seed=1)
    y, y_new = np.minimum(y, n_classes - 1), np.minimum(y_new, n_classes - 1)
    settings = SEEDED | {"kernel": kernel, "gamma": "scale", "class_weight": {1: 5}}
    ours, theirs = (make(**settings).fit(X, y) for make in (SVC, svm.SVC))
    p, expected = ours.predict_proba(X_new), theirs.predict_proba(X_new)
    assert np.abs(p - expected).mean() < 0.005
    assert log_loss(y_new, p) < log_loss(y_new, expected) + 0.006  # as seeds differ in either
    np.testing.assert_allclose(ours.probA_, theirs.probA_, rtol=0.25)
    np.testing.assert_allclose(ours.probB_, theirs.probB_, atol=0.4)
    np.testing.assert_allclose(np.exp(ours.predict_log_proba(X_new)), p)

    # From the same sigmoids, only the tolerance of LIBSVM's coupling is left.
    vars(ours).update(probA_=theirs.probA_, probB_=theirs.probB_)
    np.testing.assert_allclose(ours.predict_proba(X_new), expected, atol=0.01)


def test_sigmoids_minimise_platts_loss():
    rng, machines = np.random.default_rng(0), []
    for n_rows, share, gap in [(2, 0.5, 9), (50, 0.5, 1), (3000, 0.002, 3), (400, 0.9, 50)]:
        is_positive = np.arange(n_rows) < share * n_rows
        machines.append((gap * is_positive + rng.normal(size=n_rows), is_positive))
    scores, signs = map(np.concatenate, zip(*machines, strict=True))
    sizes = np.array([len(f) for f, _ in machines])
    found = fit_sigmoids(scores, signs, sizes)
    for line, (f, is_positive) in zip(found, machines, strict=True):
        n = is_positive.sum()
        targets = np.where(is_positive, (n + 1) / (n + 2), 1 / (len(f) - n + 2))

        def loss(line, f=f, targets=targets):
            z = line[0] * f + line[1]
            return np.logaddexp(0, -z).sum() + targets @ z

        np.testing.assert_allclose(line, optimize.minimize(loss, [0, 0]).x, rtol=1e-3, atol=1e-4)
    np.testing.assert_allclose(fit_sigmoids(1e-9 * scores, signs, sizes), found * [1e9, 1], 1e-5)


def test_coupling_recovers_consistent_probabilities():
    p = np.random.default_rng(0).dirichlet(np.ones(7), 5000)
    first, second = np.triu_indices(7, 1)
    scores = special.logit(p[:, first] / (p[:, first] + p[:, second]))
    np.testing.assert_allclose(
        probabilities(scores, -1, 0, np.ones(7), one_vs_one=True), p, atol=1e-6
    )


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_tiny_and_absent_classes(multiclass):
    X, y = np.array([[0.0], [1], [5], [10], [11], [20]]), list("aabccd")
    model = SVC(C=10, multiclass=multiclass, **SEEDED).fit(X, y, [1, 1, 1, 1, 1, 0])
    p = model.predict_proba(X)
    assert "".join(model.classes_[p[:5].argmax(axis=1)]) == "aabcc"
    assert not p[:, 3].any()


def test_a_higher_score_is_never_less_likely():
    X, y = [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]  # each fold gets its row wrong
    np.testing.assert_allclose(SVC(**SEEDED).fit(X, y).predict_proba(X), 0.5)


def test_every_form_of_a_kernel_gives_the_same_probabilities():
    X, y = blobs(100, 2000)
    X *= np.abs(X) > 4
    settings, K = SEEDED | {"gamma": 1 / 2000, "tol": 1e-9}, rbf_kernel(X)
    expected = SVC(**settings).fit(X, y).predict_proba(X)
    for kernel, rows in [("rbf", sparse.csr_array(X)), (rbf_kernel, X), ("precomputed", K)]:
        p = SVC(kernel=kernel, **settings).fit(rows, y).predict_proba(rows)
        np.testing.assert_allclose(p, expected, atol=1e-6)


def test_only_the_seed_decides_and_the_machines_stay():
    X, y = blobs(600)
    y = y + 4 * (np.arange(600) % 6)

    def fit(n_threads, seed):
        with threads(n_threads):
            return SVC(probability=True, random_state=seed).fit(X, y).predict_proba(X).tolist()

    assert fit(1, 0) == fit(3, 0) != fit(3, 1)
    plain = SVC().fit(X, y)
    np.testing.assert_array_equal(SVC(**SEEDED).fit(X, y).dual_coef_, plain.dual_coef_)
    with pytest.raises(NotFittedError, match="probability=True"):
        plain.set_params(probability=True).predict_proba(X)
