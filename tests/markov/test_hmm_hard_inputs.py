"""Inputs that break other libraries' hidden Markov models, and inputs that must be refused."""

import contextlib
import signal
import threading
import time
from concurrent.futures import CancelledError

import numpy as np
import pytest
from hmmlearn import hmm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.exceptions import NotFittedError

import fastpr
from fastpr import CategoricalHMM, GaussianHMM
from fastpr.backend.core.threads import check_cancelled
from fastpr.backend.markov.emissions import CategoricalEmissions
from fastpr.backend.markov.forward_backward import MAX_KEPT_VALUES
from fastpr.backend.markov.hmm import hmm_score

from ..helpers import peak_bytes
from .test_hmm import KINDS, assert_same_parameters, build, draw, ours

EVEN, UNIFORM = [0.5, 0.5], [[0.5, 0.5], [0.5, 0.5]]


def test_unseen_symbol():
    model = CategoricalHMM(2, random_state=0).fit([0, 2, 2, 0])
    assert model.score([0, 1]) == -np.inf
    assert_array_equal(np.isinf(model.score_sequences([[0], [0, 1], [0, 2]])), [0, 1, 0])
    score, states = model.decode([[0], [0, 1]])
    assert (score, states[1:].tolist()) == (-np.inf, [-1, -1])
    for method in (model.predict, model.predict_proba, model.filter):
        with pytest.raises(ValueError, match="sequence 1 is impossible"):
            method([[0], [0, 1]])
    for symbol, cause in [
        (3, "symbol 3"),
        (10**12, "symbol 1000"),
        (-1, "negative"),
        (0.5, "whole"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.score([0, symbol])


def test_state_never_left():
    model = CategoricalHMM.from_parameters([1, 0], UNIFORM, np.eye(2), n_iter=1).fit([0, 0, 0, 1])
    assert_allclose(model.transmat_, [[2 / 3, 1 / 3], EVEN])


@pytest.mark.parametrize("kind", KINDS[1:])
def test_collapsing_variance(kind):
    X = np.array([0] * 50 + [8, 12] * 25)
    with pytest.warns(UserWarning, match="min_covar=2.5"):
        assert GaussianHMM(2, kind, 2.5, random_state=0).fit(X).covars_.min() >= 2.5
    constant = np.column_stack([X, X, np.full(100, 7)])
    assert np.isfinite(GaussianHMM(5, kind, random_state=0).fit(constant).score(constant))
    assert np.isfinite(GaussianHMM(3, kind).fit([[1.0, 2.0]]).score([[1.0, 2.0]]))


@pytest.mark.parametrize(("scale", "offset"), [(1e-4, 0), (1e-100, 0), (1e100, 0), (1, 1e9)])
@pytest.mark.parametrize("kind", KINDS[1:])
def test_units_do_not_matter(kind, scale, offset):
    X = draw(ours(kind), [300])
    plain, moved = (
        GaussianHMM(3, kind, n_iter=5, random_state=0).fit(rows) for rows in (X, X * scale + offset)
    )
    assert_allclose(moved.covars_ / scale**2, plain.covars_, atol=1e-4)


@pytest.mark.parametrize("kind", ["diag", "full"])
def test_outlier_does_not_raise_the_floor(kind):
    X = np.random.default_rng(0).normal(size=(500, 2))
    X[100] = 1e9
    model = GaussianHMM(2, kind, random_state=0).fit(X)
    assert_allclose(model.covars_[model.predict(X)[0]], np.eye(2), atol=0.2)


@pytest.mark.parametrize("kind", ["tied", "full"])
def test_likelihood_never_falls_when_a_covariance_is_nearly_singular(kind):
    for seed in range(15):
        X = np.random.default_rng(seed).normal(size=(40, 3))
        X[20] *= 1e8
        model = GaussianHMM(3, kind, topology="left-right", n_iter=20, tol=None).fit(X)
        assert np.diff([*model.monitor_.history, model.score(X)]).min() > -1e-6


def test_underflow():
    model = GaussianHMM.from_parameters(EVEN, UNIFORM, [0, 1], [1, 1])
    assert model.score([100]) == pytest.approx(-4902.1121, abs=1e-4)
    assert model.predict([0, 1e12, 0, 1]).tolist() == [0, 1, 0, 1]
    model = GaussianHMM.from_parameters([1, 0], UNIFORM, [0, 100], [1, 1])
    assert model.score([100]) == pytest.approx(-5000.9189, abs=1e-4)
    assert model.predict_proba([100, 100]).tolist() == [[1, 0], [0, 1]]
    assert model.score([1e200]) == -np.inf


@pytest.mark.parametrize("leak", [0, 1e-320, 1e-200, 1e-150, 1e-100])
def test_state_that_underflows_and_later_wins(leak):
    given = {
        "startprob": np.array(EVEN),
        "transmat": np.array([[1, leak], [leak, 1]]),
        "means": np.array([[0.0], [3.0]]),
        "covars": np.ones((2, 1)),
    }
    X = np.random.default_rng(0).normal(np.repeat([0, 3, 0, 3], [300, 80, 50, 400]))[:, None]
    model, peer = (
        build(library, "diag", given, n_iter=1, params="st") for library in (fastpr, hmm)
    )
    assert model.score(X) == pytest.approx(peer.score(X), rel=1e-12)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-9)
    assert_allclose(model.fit(X).transmat_[1], peer.fit(X).transmat_[1], atol=1e-9)


@pytest.mark.parametrize("transmat", [UNIFORM, [[1, 0], [0, 1]]])
def test_ten_million_steps_in_little_memory(transmat):
    X = np.tile(np.array([0, 1], np.uint8), 5_000_000)
    given = EVEN, transmat, [[0.2, 0.8], [0.8, 0.2]]
    model = CategoricalHMM.from_parameters(*given, n_iter=1)
    # Compiling takes memory too.
    CategoricalHMM.from_parameters(*given, n_iter=1).fit(np.sort(X[:2000]))
    score, peak = peak_bytes(lambda: model.score(X))
    assert score == pytest.approx(len(X) * np.log(0.5 if transmat is UNIFORM else 0.4), rel=1e-11)
    assert peak < len(X) / 2
    # A float for each step and state would take 160 MB.
    assert peak_bytes(lambda: model.fit(X))[1] < 8 * MAX_KEPT_VALUES + len(X) / 2
    assert_allclose(model.emissionprob_.mean(axis=0), EVEN)


def test_long_float32_sums():
    X = np.random.default_rng(0).normal(1e4, 1, 2_000_000).astype(np.float32)
    model = GaussianHMM(n_iter=1).fit(X)
    exact = X.astype(float)
    score, peak = peak_bytes(lambda: model.score(X))
    assert score == pytest.approx(norm.logpdf(exact, exact.mean(), exact.std()).sum(), rel=1e-11)
    assert peak < X.nbytes / 2


def test_interrupt_stops_every_thread_and_keeps_the_model(monkeypatch):
    model, X = ours("categorical"), np.zeros(4_000_000, np.uint8)
    blocks, block = [], CategoricalEmissions.block

    def interrupting(self, steps):
        blocks.append(steps)
        if threading.current_thread() is threading.main_thread():
            signal.raise_signal(signal.SIGINT)
        # However late the main thread runs, this one goes on only after the interrupt.
        with contextlib.suppress(CancelledError):
            for _ in range(30_000):
                check_cancelled()
                time.sleep(0.001)
        return block(self, steps)

    monkeypatch.setattr(CategoricalEmissions, "block", interrupting)
    with fastpr.threads(2), pytest.raises(KeyboardInterrupt):
        model.fit(X, lengths=[1_000_000] * 4)
    assert len(blocks) < 100
    assert_same_parameters(model, ours("categorical"), rtol=0)


SYMBOLS = [0, 1, 1, 0, 1]
REFUSED = [
    (lambda: CategoricalHMM(2).fit(SYMBOLS, [2, 2]), "entry for each of the 5 steps.*add up to 4"),
    (lambda: GaussianHMM(2).fit(SYMBOLS, [2, 3], lengths=[2, 3]), "known already"),
    (lambda: ours("categorical").score(SYMBOLS, [2.5, 2.5]), "integers"),
    (lambda: CategoricalHMM(2).fit(SYMBOLS, lengths=[2, 2]), "add up to 4, but X has 5"),
    (lambda: CategoricalHMM(2).fit(SYMBOLS, lengths=[6, -1]), "at least 1"),
    (lambda: CategoricalHMM(2).fit(SYMBOLS, lengths=[2**62] * 4 + [5]), "add up to"),
    (lambda: ours("categorical").score(SYMBOLS, lengths=np.uint64([2**64 - 1, 6])), "add up"),
    (lambda: ours("categorical").filter([0], state=[np.nan, 0, 0]), "state must"),
    (lambda: CategoricalHMM(2).fit([[0, 1], []]), "sequence 1 has 0"),
    (lambda: CategoricalHMM(2).fit([]), "at least one step"),
    (lambda: CategoricalHMM(2).fit(np.eye(3)), "one column"),
    (lambda: CategoricalHMM(2).fit([0, -1]), "negative"),
    (lambda: CategoricalHMM(2).fit([0, np.inf]), "whole numbers"),
    (lambda: CategoricalHMM(2).fit([np.nan]), "missing"),
    (lambda: CategoricalHMM(2).fit([0, 10**12]), "limit"),
    (lambda: CategoricalHMM(2, n_features=10**12).fit([0]), "at most"),
    (lambda: CategoricalHMM(2, n_features=1).fit(SYMBOLS), "symbol 1"),
    (lambda: CategoricalHMM(10**6).fit(SYMBOLS), "at most 4,096"),
    (lambda: CategoricalHMM(2).fit(SYMBOLS, [0, 0, 0, 0, 2]), "between 0 and 1"),
    (lambda: CategoricalHMM(2, topology="left-right").fit(SYMBOLS, SYMBOLS), "forbids"),
    (lambda: CategoricalHMM(2, topology="ring").fit(SYMBOLS), "topology"),
    (lambda: CategoricalHMM(2, params="x").fit(SYMBOLS), "params"),
    (lambda: CategoricalHMM(2, transmat_prior=[1, 2, 3]).fit(SYMBOLS), "transmat_prior"),
    (lambda: CategoricalHMM(2, emissionprob_prior=1e308).fit(SYMBOLS), "at most 1e"),
    (lambda: ours("categorical", topology="left-right").fit(SYMBOLS), "leads back"),
    (lambda: ours("categorical").sample(10**12), "at most"),
    (lambda: ours("categorical").forecast([0], 10**12), "at most"),
    (lambda: ours("categorical").filter([0], state=[0.2, 0.3, 0.5]), "state must"),
    (lambda: ours("categorical").forecast([[0, 1], [1]]), "one sequence"),
    (lambda: CategoricalHMM.from_parameters(EVEN, [EVEN, [1, 1]], UNIFORM), "row 1 of transmat"),
    (lambda: CategoricalHMM.from_parameters([1.5, -0.5], UNIFORM, UNIFORM), "not be negative"),
    (lambda: CategoricalHMM.from_parameters(EVEN, UNIFORM, [EVEN]), "emissionprob must have"),
    (lambda: CategoricalHMM.from_parameters([np.nan], [[1]], [[1]]), "NaN"),
    (lambda: GaussianHMM.from_parameters([1], [[1]], [0], [0]), "positive"),
    (lambda: GaussianHMM.from_parameters([1], [[1]], [[0, 0]], [[[1, 2], [2, 1]]]), "definite"),
    (lambda: GaussianHMM.from_parameters([1], [[1]], [[0, 0]], [[1, 1, 1]]), "covars must have"),
    (lambda: GaussianHMM.from_parameters([1], [[1]], [[0, 0]], [[[1, 2], [0, 1]]]), "symmetric"),
    (lambda: GaussianHMM(2).fit([0, np.inf]), "infinity"),
    (lambda: GaussianHMM(2).fit([np.nan, np.nan]), "missing"),
    (lambda: GaussianHMM(2).fit([1e300, -1e300]), "too large"),
    (lambda: GaussianHMM(2).fit([1e-300, 2e-300]), "too small"),
    (lambda: GaussianHMM(2, "round").fit(SYMBOLS), "covariance_type"),
    (lambda: GaussianHMM(2, "full").fit(np.ones((2, 10**5))), "limit"),
    (lambda: GaussianHMM(2).fit([np.ones((2, 2)), np.ones((2, 3))]), "same features"),
    (lambda: ours("diag").score(np.ones((4, 2))), "column"),
    (lambda: hmm_score([[np.nan]], [1], [[1]]), "NaN"),
]


@pytest.mark.parametrize(("call", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_errors_name_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("kind", KINDS)
def test_parameters_changed_in_place_are_used_and_checked(kind, value):
    model = ours(kind)
    row = draw(model, [1])
    for state in range(3):
        model.startprob_[:] = np.eye(3)[state]
        assert model.predict(row) == state
    for name in model._attributes:
        values = getattr(model, name)
        before, values.flat[-1] = values.flat[-1], value
        with pytest.raises(ValueError, match=f"{name.strip('_')} contains NaN or infinity"):
            model.predict(row)
        values.flat[-1] = before


@pytest.mark.parametrize("model", [CategoricalHMM(), GaussianHMM()])
def test_unfitted(model):
    with pytest.raises(NotFittedError, match="transmat_"):
        model.predict([0])
