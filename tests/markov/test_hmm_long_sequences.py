"""A lone long sequence is worked from both ends, and its path is traced in stretches."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastpr
from fastpr import CategoricalHMM, reference
from fastpr.backend import hmm_posteriors, hmm_score, hmm_viterbi
from fastpr.backend.markov import emissions, forward_backward, trellis

from .test_hmm import KINDS, assert_same_parameters, draw, ours
from .twins import compare, distributions


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a few dozen steps long, with more blocks than are kept."""
    monkeypatch.setattr(emissions, "LATTICE_VALUES", 32)
    monkeypatch.setattr(forward_backward, "MAX_KEPT_VALUES", 500)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("seed", range(60))
def test_halves_agree_with_the_reference(seed):
    rng = np.random.default_rng(seed)
    n_states = rng.choice([1, 2, 4, 5])
    logs = rng.normal(size=(rng.integers(25, 90), n_states)) * rng.choice([1, 30, 500])
    logs[rng.random(logs.shape) < rng.choice([0, 0, 0.1])] = -np.inf
    given = logs, distributions(rng, 1, n_states)[0], distributions(rng, n_states, n_states)
    scores = reference.hmm_score(*given)
    assert_allclose(hmm_score(*given), scores, rtol=1e-11)
    if scores[0] > -np.inf:
        compare(hmm_posteriors(*given), reference.hmm_posteriors(*given), None)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("step", [0, 39, 40, 41, 79])
@pytest.mark.parametrize("transmat", [np.eye(2), np.full((2, 2), 0.5)])
def test_impossible_step_or_outlier_anywhere(step, transmat):
    logs = np.random.default_rng(0).normal(size=(80, 2))
    chain = [1, 0], transmat
    logs[step] = 0
    plain = hmm_posteriors(logs, *chain)
    logs[step] = -1e30
    assert_allclose(hmm_posteriors(logs, *chain).posteriors, plain.posteriors, atol=1e-12)
    logs[step] = -np.inf
    assert hmm_score(logs, *chain) == -np.inf
    with pytest.raises(ValueError, match="sequence 0 is impossible"):
        hmm_posteriors(logs, *chain)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("kind", KINDS)
def test_halves_train_as_the_whole_does_on_any_threads(kind, monkeypatch):
    X = draw(ours(kind), [201]).astype(float)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan

    def fitted(n_threads):
        with fastpr.threads(n_threads):
            return ours(kind, n_iter=2).fit(X)

    halved = fitted(2)
    assert_same_parameters(halved, fitted(1), rtol=0)
    monkeypatch.setattr(trellis, "MIN_TWO_ENDED_BLOCKS", np.inf)
    assert_same_parameters(halved, fitted(1), rtol=1e-9)


@pytest.mark.parametrize("n_steps", [256, 257, 258, 260, 700])
@pytest.mark.parametrize("n_states", [2, 4, 7])
@pytest.mark.parametrize("leaving", [0, 1e-9, 1])
def test_long_paths_keep_the_tie_rule(n_steps, n_states, leaving):
    logs = -np.random.default_rng(n_steps).integers(2, size=(n_steps, n_states)).astype(float)
    transmat = (1 - leaving) * np.eye(n_states) + leaving / n_states
    given = logs, np.full(n_states, 1 / n_states), transmat
    assert_array_equal(hmm_viterbi(*given)[1], reference.hmm_viterbi(*given)[1])


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.uint64])
def test_bad_symbol_in_the_later_half(dtype):
    X = np.zeros(100_000, np.int64)
    X[-5] = -1
    with pytest.raises(ValueError, match=r"negative|the model has only"):
        CategoricalHMM.from_parameters([1], [[1]], [[1]]).score(X.astype(dtype))
