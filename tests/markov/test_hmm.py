"""Hidden Markov models against hmmlearn, brute force and known models."""

import itertools
import pickle

import numpy as np
import pytest
from hmmlearn import hmm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.base import clone

import fastpr
from fastpr import CategoricalHMM, GaussianHMM

KINDS = ["categorical", "diag", "full", "spherical", "tied"]
ATTRIBUTES = ["startprob_", "transmat_", "emissionprob_", "means_", "covars_"]


def parameters(kind, n_states, seed=0, left_right=False):
    rng = np.random.default_rng(seed)
    startprob, transmat = rng.dirichlet(np.ones(n_states)), rng.random((n_states, n_states))
    if left_right:
        startprob, transmat = np.eye(n_states)[0], np.triu(transmat) + 5 * np.eye(n_states)
    chain = {"startprob": startprob, "transmat": transmat / transmat.sum(axis=1, keepdims=True)}
    if kind == "categorical":
        return chain | {"emissionprob": rng.dirichlet(np.ones(5), n_states)}
    factors = rng.normal(size=(n_states, 3, 3))
    full = factors @ factors.mT + np.eye(3)
    covars = {"full": full, "tied": full[0], "diag": full.diagonal(0, 1, 2)}
    return chain | {
        "means": rng.normal(0, 2, (n_states, 3)),
        "covars": covars.get(kind, full[:, 0, 0]),
    }


def build(library, kind, given, **settings):
    """Make a model as hmmlearn's users do."""
    settings = {"n_components": len(given["startprob"]), "init_params": ""} | settings
    if kind == "categorical":
        model = library.CategoricalHMM(**settings)
    else:
        model = library.GaussianHMM(covariance_type=kind, **{"covars_prior": 0} | settings)
    for name, value in given.items():
        setattr(model, f"{name}_", value.copy())
    return model


def ours(kind, n_states=3, seed=0, left_right=False, **settings):
    return build(fastpr, kind, parameters(kind, n_states, seed, left_right), **settings)


def draw(model, lengths):
    return np.concatenate([model.sample(n, seed)[0] for seed, n in enumerate(lengths)])


def assert_same_parameters(model, other, rtol=1e-8):
    for name in ATTRIBUTES:
        if hasattr(model, name):
            mine, theirs = getattr(model, name), getattr(other, name)
            if len(theirs) != len(mine):  # hmmlearn repeats each fitted spherical covariance
                theirs = theirs[:: len(theirs) // len(mine)]
            assert_allclose(mine, theirs, rtol=rtol, atol=rtol / 100, err_msg=name)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("n_states", "left_right"), [(3, False), (3, True), (6, False), (11, True), (35, False)]
)
@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_hmmlearn(kind, n_states, left_right):
    given, lengths = parameters(kind, n_states, 1, left_right), [1, 7, 3, 333, 32, 2, 64, *[9] * 30]
    model, peer = (build(library, kind, given, n_iter=2) for library in (fastpr, hmm))
    X = draw(model, lengths)
    assert model.score(X, lengths=lengths) == pytest.approx(peer.score(X, lengths), rel=1e-12)
    assert_allclose(model.predict_proba(X, lengths), peer.predict_proba(X, lengths), atol=1e-10)
    for algorithm in ("viterbi", "map"):
        mine, theirs = (m.decode(X, lengths, algorithm) for m in (model, peer))
        assert mine[0] == pytest.approx(theirs[0], rel=1e-11)
        assert_array_equal(mine[1], theirs[1])
    assert model.aic(X, lengths) == pytest.approx(peer.aic(X, lengths))
    assert model.bic(X, lengths) == pytest.approx(peer.bic(X, lengths))
    assert_same_parameters(model.fit(X, lengths=lengths), peer.fit(X, lengths))
    assert_allclose(model.monitor_.history, peer.monitor_.history)


@pytest.mark.parametrize("params", ["stemc", "s", "te", "m", "c"])
@pytest.mark.parametrize("kind", KINDS)
def test_priors_and_frozen_parameters_mean_what_they_do_in_hmmlearn(kind, params):
    params = "".join(set(params) & set("ste" if kind == "categorical" else "stmc"))
    settings = {
        "startprob_prior": 2,
        "transmat_prior": 1 + np.eye(3),
        "params": params,
        "n_iter": 1,
    }
    if kind == "categorical":
        settings |= {"emissionprob_prior": 1.5}
    else:
        settings |= {"means_prior": 1, "means_weight": 2, "covars_prior": 0.01, "covars_weight": 6}
    model, peer = (build(lib, kind, parameters(kind, 3), **settings) for lib in (fastpr, hmm))
    X = draw(model, [200])
    if kind != "categorical" and params == "c":
        # hmmlearn gathers the sums that it needs for this only if the means are free too.
        peer.params, peer.means_weight, peer.means_prior = "mc", 1e13, peer.means_
        model.means_weight = 0
    assert_same_parameters(model.fit(X), peer.fit(X), rtol=1e-7)


def likelihoods(model, X):
    """Each state's likelihood of each step's observed part, by SciPy."""
    table = np.ones((len(X), model.n_components))
    for t, x in enumerate(X):
        seen = ~np.isnan(x)
        if seen.any() and isinstance(model, CategoricalHMM):
            table[t] = model.emissionprob_[:, int(x[0])]
        elif seen.any():
            for state, (mean, cov) in enumerate(zip(model.means_, model.covars_, strict=True)):
                table[t, state] = multivariate_normal.pdf(x[seen], mean[seen], cov[seen][:, seen])
    return table


def all_paths(model, table):
    paths = np.array(list(itertools.product(range(model.n_components), repeat=len(table))))
    moves = model.transmat_[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    return paths, model.startprob_[paths[:, 0]] * moves * table[range(len(table)), paths].prod(
        axis=1
    )


@pytest.mark.parametrize("left_right", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_brute_force_when_values_are_missing(kind, left_right):
    model = ours(kind, left_right=left_right)
    X = draw(model, [5]).astype(float)
    X[1], X[3, 0], X[4, 1:] = np.nan, np.nan, np.nan
    table = likelihoods(model, X)

    def marginals(table):
        paths, joint = all_paths(model, table)
        return np.array([np.bincount(step, joint) for step in paths.T]) / joint.sum()

    paths, joint = all_paths(model, table)
    assert model.score(X) == pytest.approx(np.log(joint.sum()))
    assert model.decode(X)[0] == pytest.approx(np.log(joint.max()))
    assert_array_equal(model.predict(X), paths[joint.argmax()])
    assert_allclose(model.predict_proba(X), marginals(table), atol=1e-13)
    assert_allclose(model.filter(X), [marginals(table[:t])[-1] for t in range(1, 6)], atol=1e-13)
    assert_allclose(model.forecast(X, 2), marginals(np.vstack([table, np.ones((2, 3))]))[-2:])
    assert model.score(np.ma.masked_invalid(X)) == model.score(X)


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("topology", ["ergodic", "left-right"])
@pytest.mark.parametrize("kind", KINDS)
def test_likelihood_never_falls(kind, topology, missing):
    for seed, lengths in enumerate([[40, 25, 60], [6, 5]]):
        X = draw(ours(kind, seed=seed), lengths).astype(float)
        X[np.random.default_rng(seed).random(X.shape) < missing] = np.nan
        model = clone(ours(kind, 4, topology=topology, n_iter=25, tol=None, random_state=seed))
        history = model.fit(X, lengths=lengths).monitor_.history
        assert np.diff([*history, model.score(X, lengths=lengths)]).min() > -1e-7
        assert (model.n_iter_, model.converged_) == (25, False)
        if topology == "left-right":
            assert_array_equal(np.tril(np.triu(model.transmat_), 1), model.transmat_)


@pytest.mark.parametrize("kind", KINDS[1:])
def test_default_fit_finds_the_model_despite_missing_values(kind):
    truth = ours(kind, seed=2)
    truth.means_ *= 3
    X = draw(truth, [4000])
    X[np.random.default_rng(0).random(X.shape) < 0.15] = np.nan
    model = GaussianHMM(3, kind, random_state=0).fit(X)
    order = [np.abs(model.means_ - mean).sum(axis=1).argmin() for mean in truth.means_]
    assert model.converged_
    assert model.score(X) > truth.score(X)
    assert_allclose(model.transmat_[np.ix_(order, order)], truth.transmat_, atol=0.07)
    assert_allclose(model.covars_[order], truth.covars_, rtol=0.2, atol=0.5)


def test_sample_follows_the_parameters():
    model = ours("categorical", left_right=False)
    X, states = model.sample(100_000, 0)
    counted = CategoricalHMM(3).fit(X, states)
    assert_allclose(counted.transmat_, model.transmat_, atol=0.015)
    assert_allclose(counted.emissionprob_, model.emissionprob_, atol=0.015)
    assert_allclose(np.bincount(states) / len(X), model.get_stationary_distribution(), atol=0.01)
    assert [model.sample(1, currstate=state)[1][0] for state in range(3)] == [0, 1, 2]


def test_labelled_states_are_counted():
    X, y = [[0, 1, 1, 2], [2, 0]], [[0, 0, 1, 1], [1, 0]]
    model = CategoricalHMM(2).fit(X, y)
    assert_allclose(model.startprob_, [0.5, 0.5])
    assert_allclose(model.transmat_, [[0.5, 0.5], [0.5, 0.5]])
    assert_allclose(model.emissionprob_, np.array([[2, 1, 0], [0, 1, 2]]) / 3)

    X, y = ours("full").sample(300, 0)
    X += 1e7 * y[:, None]
    model = GaussianHMM(4, "full").fit(X, y)
    assert_allclose(model.means_[:3], [X[y == k].mean(axis=0) for k in range(3)])
    assert_allclose(model.covars_[:3], [np.cov(X[y == k].T, bias=True) for k in range(3)], 1e-6)
    assert np.isfinite(model.score(X))


def test_priors_leave_forbidden_moves_forbidden():
    model = CategoricalHMM(3, 5, 5, topology="left-right").fit([0, 0, 1, 1, 2, 2])
    assert_array_equal(model.startprob_, [1, 0, 0])
    assert_array_equal(model.transmat_ > 0, np.eye(3) + np.eye(3, k=1))


def test_restarts_keep_the_best():
    X = draw(ours("categorical"), [300])
    scores = [CategoricalHMM(4, n_init=n, random_state=1).fit(X).score(X) for n in (1, 3, 8)]
    assert scores[0] <= scores[1] <= scores[2]
    assert scores[0] < scores[2]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("left_right", [False, True])
def test_filter_resumes_on_a_stream(left_right):
    model = ours("diag", left_right=left_right)
    # The first state becomes far too unlikely for a float, and then wins.
    X = model.means_[np.repeat([0, 2, 0], [5, 2000, 6000])]
    parts, state = [], None
    for chunk in np.split(X, [1, 2, 2005, 2100]):
        before = state
        part, state = model.filter(chunk, state=state, return_state=True)
        parts.append(part)
    assert_allclose(np.concatenate(parts), model.filter(X), atol=1e-9)
    assert_allclose(model.forecast(chunk, 3, state=before), model.forecast(X, 3), atol=1e-9)
    assert parts[-1][-1].argmax() == 0


def test_forms_of_input_agree():
    pd = pytest.importorskip("pandas")
    model = ours("categorical")
    X = draw(model, [4, 4])
    flat, rows = X.ravel(), X.reshape(2, 4)
    expected = model.score(X, lengths=[4, 4])
    for form in (rows.tolist(), list(rows), rows[:, :, None], list(map(pd.Series, rows))):
        assert model.score(form) == expected
    for form in (flat, flat.tolist(), X.tolist(), X.astype(">u2"), X * 1.0, pd.DataFrame(X)):
        assert model.score(form, lengths=np.array([4, 4], np.uint8)) == expected
    assert model.score([0, None, 1]) == model.score([0, np.nan, 1])
    assert model.score(pd.Series([0, None, 1], dtype="Int64")) == model.score([0, np.nan, 1])

    X = draw(ours("diag"), [50])
    gaps = np.where(X > 2, np.nan, X)
    assert ours("diag").score(pd.DataFrame(gaps)) == ours("diag").score(gaps)
    frame = pd.DataFrame(X, columns=list("abc"))
    model = GaussianHMM(2, random_state=0).fit(X, lengths=[20, 30])
    named = clone(model).fit([frame[:20], frame[20:]])
    assert_same_parameters(named, model, rtol=0)
    assert_same_parameters(clone(model).fit([X[:20], X[20:]]), model, rtol=0)
    assert model.score(X.tolist()) == model.score(list(X)) == named.score(frame)
    with pytest.raises(ValueError, match="feature names"):
        named.score(frame[list("cba")])


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("kind", ["categorical", "full"])
def test_same_bits_on_any_number_of_threads(kind):
    lengths = [5] * 100 + [300, 200]
    X, fits, before = draw(ours(kind), lengths), [], np.random.get_state()[1].copy()  # noqa: NPY002
    for n_threads in (1, 2, 5):
        with fastpr.threads(n_threads):
            fits.append(clone(ours(kind, n_iter=3, random_state=0)).fit(X, lengths=lengths))
        assert_same_parameters(pickle.loads(pickle.dumps(fits[-1])), fits[0], rtol=0)
    assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


@pytest.mark.parametrize("kind", KINDS[1:])
def test_covariances_can_be_read_and_assigned_back(kind):
    model = GaussianHMM.from_parameters(**parameters(kind, 2), covariance_type=kind)
    X = draw(model, [10])
    score, model.covars_ = model.score(X), model.covars_
    assert model.score(X) == score


def test_criteria_count_only_free_parameters():
    X = draw(ours("categorical"), [30])
    model = CategoricalHMM(3, topology="left-right", n_features=5).fit(X)
    assert model.aic(X) == pytest.approx(2 * (2 + 12) - 2 * model.score(X))
    assert model.set_params(params="t").aic(X) == pytest.approx(2 * 2 - 2 * model.score(X))


def test_few_steps_of_a_large_alphabet():
    given = parameters("categorical", 3)
    given["emissionprob"] = np.random.default_rng(0).dirichlet(np.ones(500), 3)
    model, peer = (build(library, "categorical", given, n_iter=1) for library in (fastpr, hmm))
    X = draw(model, [40])
    assert model.score([*X.ravel(), np.nan]) == pytest.approx(peer.score(X))
    assert_same_parameters(model.fit(X), peer.fit(X))
