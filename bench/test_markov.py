import functools
import logging
from functools import partial

import numpy as np
import pytest

from fastpr import GMMHMM, CategoricalHMM, GaussianHMM, MultinomialHMM, PoissonHMM

from .race import OURS, Race, as_test
from .workloads import DTYPES

N_SYMBOLS = 20
logging.getLogger("hmmlearn").setLevel(logging.ERROR)


def chain(rng, n_states, left_right=False):
    if left_right:
        transmat = 0.9 * np.eye(n_states) + 0.1 * np.eye(n_states, k=1)
        transmat[-1, -1] = 1
        return {"startprob": np.eye(n_states)[0], "transmat": transmat}
    transmat = 0.7 * np.eye(n_states) + 0.3 * rng.dirichlet(np.ones(n_states), n_states)
    return {"startprob": np.full(n_states, 1 / n_states), "transmat": transmat}


@functools.cache
def symbols(n_states, length, n_sequences=1, left_right=False):
    """Return X, lengths, and parameters that did not generate X."""
    rng = np.random.default_rng(0)
    truth, start = (
        chain(rng, n_states, left_right)
        | {"emissionprob": rng.dirichlet(np.ones(N_SYMBOLS), n_states)}
        for _ in range(2)
    )
    X, _ = CategoricalHMM.from_parameters(**truth).sample(length * n_sequences, 0)
    return X, np.full(n_sequences, length), start


@functools.cache
def vectors(kind, dtype, n_states=8, n_features=8, length=100_000):
    rng = np.random.default_rng(0)
    means, ones = rng.normal(size=(n_states, n_features)), np.ones((n_states, n_features))
    truth = GaussianHMM.from_parameters(**chain(rng, n_states), means=means, covars=ones)
    covars = 2 * (ones if kind == "diag" else ones[:, None] * np.eye(n_features))
    start = chain(rng, n_states) | {"means": means + rng.normal(0, 0.5, means.shape)}
    return truth.sample(length, 0)[0].astype(dtype), [length], start | {"covars": covars}


@functools.cache
def mixtures(kind, n_states, n_mix, n_features, length, n_sequences=1):
    rng = np.random.default_rng(0)
    means = rng.normal(0, 2, (n_states, n_mix, n_features))
    ones, weights = np.ones(means.shape), np.full((n_states, n_mix), 1 / n_mix)
    truth = GMMHMM.from_parameters(
        **chain(rng, n_states), weights=weights, means=means, covars=ones
    )
    start = chain(rng, n_states) | {
        "weights": weights,
        "means": means + rng.normal(0, 0.5, means.shape),
        "covars": 2 * (ones if kind == "diag" else ones[..., None] * np.eye(n_features)),
    }
    return truth.sample(length * n_sequences, 0)[0], [length] * n_sequences, start


@functools.cache
def counts(n_trials, n_states, n_features, length):
    """Without a number of trials, they are Poisson counts."""
    rng = np.random.default_rng(0)
    truth, start = (
        chain(rng, n_states)
        | (
            {"emissionprob": rng.dirichlet(np.ones(n_features), n_states)}
            if n_trials
            else {"lambdas": rng.gamma(2, 2, (n_states, n_features))}
        )
        for _ in range(2)
    )
    build = (
        partial(MultinomialHMM.from_parameters, n_trials=n_trials)
        if n_trials
        else PoissonHMM.from_parameters
    )
    return build(**truth).sample(length, 0)[0], [length], start


def estimator(module, method, n_iter, data):
    """Both libraries run the very same code."""
    library, (X, lengths, start) = pytest.importorskip(module), data
    settings = {"n_iter": n_iter, "tol": -np.inf, "init_params": "", "implementation": "scaling"}
    if "weights" in start:
        kind = "diag" if start["covars"].ndim == 3 else "full"
        model = library.GMMHMM(*start["weights"].shape, covariance_type=kind, **settings)
    elif "lambdas" in start:
        model = library.PoissonHMM(len(start["transmat"]), **settings)
    elif "means" in start:
        kind = "diag" if start["covars"].ndim == 2 else "full"
        model = library.GaussianHMM(len(start["means"]), kind, covars_prior=0, **settings)
    elif X.shape[1] > 1:
        model = library.MultinomialHMM(len(start["transmat"]), **settings)
    else:
        model = library.CategoricalHMM(len(start["transmat"]), **settings)

    def reset():
        for name, value in start.items():
            setattr(model, f"{name}_", value)
        return model

    reset()
    if method == "fit":
        return (
            lambda: reset().fit(X, lengths=lengths),
            lambda fitted: f"{fitted.score(X, lengths=lengths):.2f}",
        )
    return (
        lambda: getattr(model, method)(X, lengths=lengths),
        lambda result: f"{result[0] if isinstance(result, tuple) else np.sum(result):.2f}",
    )


def hundred_calls(entrant, data):
    """A single call is too short to time."""
    call, _ = entrant(data)
    return lambda: [call() for _ in range(100)], lambda _: ""


def deeptime(method, data):
    """Its own routines, without the model building and decoding that its `fit` adds."""
    hmm = pytest.importorskip("deeptime.markov.hmm")
    X, lengths, start = data
    startprob, transmat, emissionprob = start.values()
    sequences = np.split(X[:, 0].astype(np.int32), np.cumsum(lengths)[:-1])
    output = hmm.DiscreteOutputModel(emissionprob)
    routines = hmm._hmm_bindings.util

    def likelihoods():
        return map(output.to_state_probability_trajectory, sequences)

    def score():
        return sum(
            routines.forward(transmat, b, startprob, np.empty_like(b)) for b in likelihoods()
        )

    def decode():
        return np.concatenate([hmm.viterbi(transmat, b, startprob) for b in likelihoods()])

    def step():
        moves, counts, gammas = 0, np.zeros_like(transmat), []
        for b in likelihoods():
            alpha, beta, gamma = (np.empty_like(b) for _ in range(3))
            routines.forward_backward(transmat, b, startprob, alpha, beta, gamma, counts, len(b))
            moves, _ = moves + counts, gammas.append(gamma)
        fitted = hmm.DiscreteOutputModel(emissionprob.copy()).fit(sequences, gammas)
        first = np.mean([gamma[0] for gamma in gammas], axis=0)
        return first, moves / moves.sum(axis=1, keepdims=True), fitted.output_probabilities

    def path_score(path):
        moves = np.log(transmat[path[:-1], path[1:]]).sum()
        return np.log(startprob[path[0]]) + moves + np.log(emissionprob[path, X[:, 0]]).sum()

    def fitted_score(parameters):
        return CategoricalHMM.from_parameters(*parameters).score(X, lengths=lengths)

    call, quality = {
        "score": (score, float),
        "decode": (decode, path_score),
        "fit": (step, fitted_score),
    }[method]
    return call, lambda result: f"{quality(result):.2f}"


def race(name, target, data, method, n_iter=1, *, with_deeptime=False):
    entrants = {
        OURS: partial(estimator, "fastpr", method, n_iter),
        "hmmlearn": partial(estimator, "hmmlearn.hmm", method, n_iter),
    }
    if with_deeptime:
        entrants["deeptime"] = partial(deeptime, method)
    return Race(name, target, data, entrants)


def one_row_race(name, data):
    entrants = race(name, 5, data, "predict").entrants
    return Race(name, 5, data, {key: partial(hundred_calls, one) for key, one in entrants.items()})


def categorical_races():
    for n_states, length, target in ((4, 400_000, 6), (16, 200_000, 10), (64, 40_000, 12)):
        data, shape = partial(symbols, n_states, length), f"{n_states} states, {length // 1000}k"
        for job, method, goal in (
            ("EM step", "fit", target),
            ("score", "score", 5),
            ("Viterbi", "decode", 5),
        ):
            yield race(f"`CategoricalHMM` {job}, {shape}", goal, data, method, with_deeptime=True)
    short, name = partial(symbols, 8, 20, 10_000), "`CategoricalHMM` EM step, 10,000 × 20, 8 states"
    yield race(name, 25, short, "fit", with_deeptime=True)
    yield race(f"{name}, left-right", None, partial(short, True), "fit", with_deeptime=True)
    yield one_row_race("`CategoricalHMM` 100 one-row calls", partial(symbols, 4, 1))


def gaussian_races():
    for kind in ("diag", "full"):
        for dtype in DTYPES:
            data, shape = partial(vectors, kind, dtype), f"100k×8, 8 states, {kind}, {dtype}"
            yield race(f"`GaussianHMM` 10 steps, {shape}", 10, data, "fit", 10)
            yield race(f"`GaussianHMM` score, {shape}", 5, data, "score")
            yield race(f"`GaussianHMM` Viterbi, {shape}", 5, data, "decode")
        one_row = partial(vectors, kind, "float64", length=1)
        yield one_row_race(f"`GaussianHMM` 100 one-row calls, {kind}", one_row)


def other_races():
    for name, data in {
        "`GMMHMM` {}, 1k×2, 3 states of 2, diag": partial(mixtures, "diag", 3, 2, 2, 1000),
        "`GMMHMM` {}, 1k×2, 3 states of 2, full": partial(mixtures, "full", 3, 2, 2, 1000),
        "`GMMHMM` {}, 200 × 100×39, 5 states of 8, diag": partial(
            mixtures, "diag", 5, 8, 39, 100, 200
        ),
        "`GMMHMM` {}, 20k×8, 8 states of 4, full": partial(mixtures, "full", 8, 4, 8, 20_000),
        "`PoissonHMM` {}, 100×1, 3 states": partial(counts, None, 3, 1, 100),
        "`PoissonHMM` {}, 1k×4, 3 states": partial(counts, None, 3, 4, 1000),
        "`PoissonHMM` {}, 50k×30, 8 states": partial(counts, None, 8, 30, 50_000),
        "`MultinomialHMM` {}, 1k×6, 3 states": partial(counts, 10, 3, 6, 1000),
        "`MultinomialHMM` {}, 5k×500, 8 states": partial(counts, 100, 8, 500, 5000),
    }.items():
        yield race(name.format("10 steps"), 10, data, "fit", 10)


test_categorical = as_test(*categorical_races())
test_gaussian = as_test(*gaussian_races())
test_mixtures_and_counts = as_test(*other_races())
