"""GMMHMM, PoissonHMM and MultinomialHMM against hmmlearn, SciPy and known models."""

import numpy as np
import pytest
from hmmlearn import hmm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone
from sklearn.mixture import GaussianMixture

import fastpr
from fastpr import GMMHMM, HMMClassifier, MultinomialHMM, PoissonHMM, backend
from fastpr.backend.core import serial_blas

from . import test_hmm
from .samples import interleaved, spikes, topics
from .test_hmm import draw


@pytest.fixture(autouse=True)
def _one_blas_thread():
    """More make hmmlearn's many small solves slow."""
    with serial_blas():
        yield


MIXTURES = ["diag", "full", "spherical", "tied"]
each_kind = pytest.mark.parametrize("kind", [*MIXTURES, "poisson", "multinomial"])
ATTRIBUTES = [
    "startprob_",
    "transmat_",
    "weights_",
    "means_",
    "covars_",
    "lambdas_",
    "emissionprob_",
]


def build(library, kind, n_states=3, seed=0, left_right=False, **settings):
    """Three features, and two Gaussians in a mixture."""
    rng, given = (
        np.random.default_rng(seed),
        test_hmm.parameters("categorical", n_states, seed, left_right),
    )
    del given["emissionprob"]
    settings = {"n_components": n_states, "init_params": ""} | settings
    if kind == "poisson":
        model, given["lambdas"] = library.PoissonHMM(**settings), rng.gamma(2, 3, (n_states, 3))
    elif kind == "multinomial":
        model = library.MultinomialHMM(**{"n_trials": 8} | settings)
        given["emissionprob"] = rng.dirichlet(np.ones(3), n_states)
    else:
        if library is hmm and kind == "spherical":
            # Its default is flat only if there are as many Gaussians as features.
            settings.setdefault("covars_prior", -2.5)
        model = library.GMMHMM(n_mix=2, covariance_type=kind, **settings)
        own = test_hmm.parameters(kind.replace("tied", "full"), 2 * n_states, seed)
        covars = own["covars"].reshape(n_states, 2, *own["covars"].shape[1:])
        given["weights"] = rng.dirichlet([5, 5], n_states)
        given["means"] = own["means"].reshape(n_states, 2, 3)
        given["covars"] = covars[:, 0] if kind == "tied" else covars
    for name, value in given.items():
        setattr(model, f"{name}_", value.copy())
    return model


def assert_same_parameters(model, other, rtol=1e-8):
    for name in filter(vars(model).__contains__, ATTRIBUTES):
        assert_allclose(getattr(model, name), getattr(other, name), rtol, rtol / 100, err_msg=name)


def with_gaps(X, share=0.2):
    return np.where(np.random.default_rng(0).random(X.shape) < share, np.nan, X)


@pytest.mark.parametrize(("n_states", "left_right"), [(3, False), (3, True), (9, False)])
@each_kind
def test_agrees_with_hmmlearn(kind, n_states, left_right, request):
    if kind not in ("spherical", "tied") and n_states == 3:
        request.getfixturevalue("small_blocks")
    model, peer = (build(lib, kind, n_states, 1, left_right, n_iter=2) for lib in (fastpr, hmm))
    X = draw(model, lengths := [1, 7, 333, 32])
    assert model.score(X, lengths) == pytest.approx(peer.score(X, lengths), rel=1e-12)
    assert_allclose(model.predict_proba(X, lengths), peer.predict_proba(X, lengths), atol=1e-10)
    assert_array_equal(model.predict(X, lengths), peer.predict(X, lengths))
    # hmmlearn counts the weights of one state only.
    uncounted = (n_states - 1) * (kind in MIXTURES)
    assert model.aic(X, lengths) == pytest.approx(peer.aic(X, lengths) + 2 * uncounted)
    assert_same_parameters(model.fit(X, lengths), peer.fit(X, lengths))
    assert_allclose(model.monitor_.history, peer.monitor_.history)


@pytest.mark.parametrize("params", ["stmcwl", "ml", "c", "w"])
@pytest.mark.parametrize("kind", [*MIXTURES, "poisson"])
def test_priors_and_frozen_parameters_mean_what_they_do_in_hmmlearn(kind, params):
    each = np.arange(1.0, 7).reshape(3, 2)
    priors = {
        "diag": {"covars_prior": each[:, :, None], "covars_weight": [1, 2, 3]},
        "spherical": {"covars_prior": each, "covars_weight": 3},
        "full": {"covars_prior": np.eye(3), "covars_weight": each},
        "tied": {"covars_prior": np.eye(3), "covars_weight": each[:, 0]},
        "poisson": {"lambdas_prior": each[:, :1], "lambdas_weight": 20},
    }[kind]
    params = "".join(set(params) & set("stmcw" if kind in MIXTURES else "stl"))
    if kind in MIXTURES:
        priors |= {"weights_prior": each, "means_prior": [1, 2, 3], "means_weight": each}
    model, peer = (build(lib, kind, params=params, n_iter=1, **priors) for lib in (fastpr, hmm))
    X = draw(model, [100])
    assert_same_parameters(model.fit(X), peer.fit(X))


def log_likelihood(model, state, x):
    """That of a row's observed part, by SciPy."""
    if not (seen := ~np.isnan(x)).any():
        return 0
    if isinstance(model, PoissonHMM):
        return stats.poisson.logpmf(x[seen], model.lambdas_[state, seen]).sum()
    if isinstance(model, MultinomialHMM):
        shares = model.emissionprob_[state, seen]
        return stats.multinomial.logpmf(x[seen], x[seen].sum(), shares / shares.sum())
    gaussians = zip(model.means_[state], model.covars_[state], strict=True)
    pdf = stats.multivariate_normal.pdf
    densities = [pdf(x[seen], mean[seen], cov[seen][:, seen]) for mean, cov in gaussians]
    return np.log(model.weights_[state] @ densities)


@pytest.mark.parametrize("kind", ["full", "poisson", "multinomial"])
def test_a_row_is_scored_on_what_it_has(kind):
    model = build(fastpr, kind)
    X = with_gaps(draw(model, [20]), 0.4)
    X[3] = np.nan
    logs = [[log_likelihood(model, state, x) for state in range(3)] for x in X]
    chain = model.startprob_, model.transmat_
    assert model.score(X) == pytest.approx(backend.hmm_score(logs, *chain).item())
    state = model.filter(X[:9], return_state=True)[1]
    assert_allclose(
        model.filter(X[9:], state=state), backend.hmm_filter(logs, *chain)[9:], atol=1e-12
    )


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("topology", ["ergodic", "left-right"])
@each_kind
def test_likelihood_never_falls(kind, topology, missing):
    X = with_gaps(draw(build(fastpr, kind), lengths := [40, 25, 60]), missing)
    model = clone(build(fastpr, kind, topology=topology, n_iter=12, tol=None, random_state=0))
    history = model.fit(X, lengths).monitor_.history
    assert np.diff([*history, model.score(X, lengths)]).min() > -1e-7
    assert (model.n_iter_, model.converged_) == (12, False)
    assert topology == "ergodic" or not np.tril(model.transmat_, -1).any()


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("truth", [interleaved(3, 3), spikes(4, 15), topics(4, 40, 10)], ids=type)
def test_default_fit_predicts_as_well_as_the_truth(truth, missing):
    X, fresh = with_gaps(truth.sample(1500, 0)[0], missing), truth.sample(1000, 1)[0]
    model = clone(truth).set_params(random_state=0).fit(X)
    assert model.score(fresh) > 1.02 * truth.score(fresh)


@each_kind
def test_sample_and_labelled_states_recover_the_parameters(kind):
    truth = build(fastpr, kind)
    if kind in MIXTURES:
        truth.means_ += [[0], [20]]
    model = clone(truth).set_params(random_state=0).fit(*truth.sample(10_000, 0))
    fresh = truth.sample(1000, 1)[0]
    assert model.converged_
    assert_allclose(model.transmat_, truth.transmat_, atol=0.04)
    assert model.score(fresh) == pytest.approx(truth.score(fresh), rel=2e-3)


def test_known_states_leave_a_mixture_to_fit():
    X = np.random.default_rng(0).normal(np.repeat([0, 3], [400, 200]))[:, None]
    model = GMMHMM(1, 2, tol=1e-6, n_iter=1000, random_state=0).fit(X, np.zeros(600, int))
    peer = GaussianMixture(2, tol=1e-9, max_iter=1000, random_state=0).fit(X)
    assert model.score(X) / len(X) == pytest.approx(peer.score(X))


@pytest.mark.parametrize("kind", MIXTURES)
def test_a_component_that_loses_its_rows_keeps_its_parameters(kind):
    model = build(fastpr, kind, n_iter=4)
    X = draw(model, [200])
    model.means_[0, 1] = model.means_[2] = 1e6
    model.fit(X)
    assert all(np.isfinite(vars(model).get(name, 0)).all() for name in ATTRIBUTES)
    assert_array_equal(model.weights_[0], [1, 0])
    assert_array_equal(model.means_[0, 1], 1e6)
    assert np.isfinite(model.score(X))
    assert model.sample(50, 0)[0].max() < 100
    assert model.score(X * 1e200) == -np.inf


@pytest.mark.parametrize(
    "X", [[[1, 2]], [[0, 0]] * 9, [[1, 2], [3, 1]] * 2, [[1, None], [2, None]]]
)
@each_kind
def test_more_parameters_than_rows(kind, X):
    model = type(build(fastpr, kind))(3, n_iter=30, random_state=0)
    model.set_params(**{"n_mix": 4, "covariance_type": kind} if kind in MIXTURES else {})
    assert np.isfinite(model.fit(X).score(X))


@pytest.mark.parametrize("kind", [PoissonHMM, MultinomialHMM])
def test_a_count_that_training_never_saw_is_possible(kind):
    X = np.repeat([[9, 0, 0], [0, 9, 0]], 20, axis=0)
    model = kind(2, random_state=0).fit(X)
    assert np.isfinite(model.score([[1, 1, 1]]))
    # Given parameters are left to reach zero, as in hmmlearn.
    floored = model.score(X)
    assert floored < model.set_params(init_params="").fit(X).score(X) < floored + 2
    assert model.score([[1, 1, 1]]) == -np.inf


def test_rates_may_lie_far_apart():
    X = np.random.default_rng(0).poisson(np.repeat(rates := [5, 1e4, 1e11], 100))
    assert_allclose(np.sort(PoissonHMM(3, random_state=0).fit(X).lambdas_[:, 0]), rates, rtol=0.1)


def test_sample_takes_the_total_of_the_training_rows():
    assert MultinomialHMM().fit([[1, 4], [5, 0], [np.nan, 1]]).sample(3)[0].sum() == 15


@each_kind
def test_classifies_sequences_and_is_saved(kind, tmp_path):
    y = np.arange(40) % 2
    truths = [build(fastpr, kind, seed=seed, left_right=True) for seed in (3, 4)]
    X = [with_gaps(truths[label].sample(30, seed)[0], 0.1) for seed, label in enumerate(y)]
    model = HMMClassifier(clone(truths[0]).set_params(topology="left-right", n_iter=5))
    fastpr.save(model.fit(X[:20], y[:20]), tmp_path / "model")
    assert_array_equal(fastpr.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))
    assert model.score(X[20:], y[20:]) >= 0.9


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("kind", ["full", "poisson", "multinomial"])
def test_same_bits_on_any_number_of_threads(kind):
    X, fits = with_gaps(draw(build(fastpr, kind), [400]), 0.01), []
    for n_threads in (1, 3):
        with fastpr.threads(n_threads):
            fits.append(clone(build(fastpr, kind, n_iter=3, random_state=0)).fit(X, [20] * 20))
    assert_same_parameters(*fits, rtol=0)


REFUSED = [
    (lambda: PoissonHMM(2).fit([[1, 2], [1, -1]]), "has -1.0 in column 1"),
    (lambda: PoissonHMM(2).fit([1, 0.5]), "whole numbers"),
    (lambda: PoissonHMM(2).fit([1, np.inf]), "has inf"),
    (lambda: PoissonHMM(2).fit([1, 10**15]), r"to 1e\+12"),
    (lambda: PoissonHMM(2).fit([np.nan]), "missing"),
    (lambda: PoissonHMM(4096).fit(np.ones((2, 10**5))), "limit"),
    (lambda: PoissonHMM(lambdas_prior=-1).fit([1]), "lambdas_prior"),
    (lambda: PoissonHMM.from_parameters([1], [[1]], [-1]), "lambdas must lie"),
    (lambda: PoissonHMM.from_parameters([1], [[1]], [1, 2]), "lambdas must have shape"),
    (lambda: build(fastpr, "poisson").score([[1, 2]]), "2 column"),
    (lambda: build(fastpr, "multinomial").score([[1, 2, 0.5]]), "in column 2"),
    (lambda: MultinomialHMM(2).fit([[0], [2], [1]]), "use CategoricalHMM"),
    (lambda: MultinomialHMM(2, 3).fit([[1, 2], [2, 2]]), "row 1 of X adds up to 4"),
    (lambda: MultinomialHMM(2, [3] * 3).fit([[1, 2], [2, 1]]), "one for each of 2 steps"),
    (lambda: MultinomialHMM().fit([[1, 2], [2, 2]]).sample(), "set n_trials"),
    (lambda: GMMHMM(100, 100).fit([1]), "n_mix must be at most 40"),
    (lambda: GMMHMM(2, 2, covariance_type="tied").fit(np.ones((2, 10**5))), "4 Gaussians"),
    (lambda: GMMHMM(covariance_type="round").fit([1]), "covariance_type"),
    (lambda: GMMHMM(1, 2, means_weight=[1, 2, 3]).fit([1, 2]), "means_weight"),
    (lambda: build(fastpr, "diag").set_params(covariance_type="full").sample(), "covars must have"),
    (lambda: GMMHMM.from_parameters([1], [[1]], [[1, 1]], [[0, 1]], [[1, 1]]), "row 0 of weights"),
    (lambda: GMMHMM.from_parameters([1], [[1]], [[1, 0]], [[0, 1]], [[1, 0]]), "positive"),
    (lambda: GMMHMM.from_parameters([1], [[1]], [[1]], [[0, 1]], [[1]]), "means must have"),
]


@pytest.mark.parametrize(("call", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_errors_name_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
