"""A program written for hmmlearn needs only another import."""

import numpy as np
import pandas as pd
import pytest
from hmmlearn import base, hmm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import fastpr
from fastpr import CategoricalHMM, GaussianHMM

each_class = pytest.mark.parametrize("name", hmm.__all__)
COUNTS = np.random.default_rng(0).poisson(np.repeat([[2, 9], [8, 3]], 30, axis=0))


def fitted(name, *arguments, **keywords):
    X = COUNTS[:, :1] if name == "CategoricalHMM" else COUNTS
    return getattr(fastpr, name)(2, n_iter=3, random_state=0).fit(X, *arguments, **keywords), X


@each_class
@pytest.mark.parametrize(
    "lengths", [[20, 40], pd.Series([1, 59]), np.array([[30], [30]]), 60, [1] * 60], ids=np.size
)
def test_lengths_may_come_second(name, lengths):
    (model, X), flat = fitted(name, lengths), np.ravel(lengths)
    expected = fitted(name, lengths=flat)[0]
    assert model.monitor_ == expected.monitor_
    assert model.score(X, lengths) == expected.score(X, lengths=flat)


def test_an_entry_for_each_step_is_a_state():
    model = CategoricalHMM(2).fit([0, 1, 1], [1, 1, 1], lengths=[3])
    assert_allclose(model.emissionprob_[1], [1 / 3, 2 / 3])
    assert model.score([0, 1, 1], [0, 1, 2]) == model.score([0, 1, 1])


def test_a_fit_tells_the_alphabet_without_fixing_it(tmp_path):
    fastpr.save(CategoricalHMM(2).fit([0, 1, 2]), tmp_path / "model")
    model = fastpr.load(tmp_path / "model")
    assert (model.n_features, clone(model).n_features) == (3, None)
    assert model.fit([0, 6]).n_features == 7


def test_an_assigned_number_of_features_is_checked(tmp_path):
    model = GaussianHMM()
    model.n_features = 3
    fastpr.save(model, tmp_path / "model")
    with pytest.raises(ValueError, match="n_features is 3"):
        fastpr.load(tmp_path / "model").fit(COUNTS)


class ThreeSteps(base.ConvergenceMonitor):
    @property
    def converged(self):
        return self.iter == 3


def test_an_assigned_monitor_ends_each_fit(tmp_path):
    model = GaussianHMM(2, tol=None, random_state=0)
    model.monitor_ = ThreeSteps(model.monitor_.tol, model.monitor_.n_iter, model.monitor_.verbose)
    fastpr.save(model, tmp_path / "unfitted")
    assert fastpr.load(tmp_path / "unfitted").monitor_.history == []
    assert [model.fit(COUNTS).n_iter_ for _ in range(2)] == [3, 3]
    fastpr.save(model, tmp_path / "model")
    assert fastpr.load(tmp_path / "model").monitor_.history == list(model.monitor_.history)
    with pytest.raises(TypeError, match="report"):
        model.monitor_ = None


def test_a_start_that_goes_unused_is_reported():
    model = GaussianHMM(2, init_params="stc")
    model.means_, model.transmat_ = [[2, 9], [8, 3]], np.eye(2)
    with pytest.warns(UserWarning, match="leave 't' out of init_params") as caught:
        model.fit(COUNTS).fit(COUNTS)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("kind", "shape"), [("diag", (2, 10**5)), ("spherical", (2, 10**5)), ("spherical", (2, 1, 1))]
)
def test_variances_of_many_features_can_be_read(kind, shape):
    model = GaussianHMM(2, kind)
    model.means_, model.covars_ = np.zeros((2, 10**5)), np.full(shape, 3)
    assert_array_equal(model.variances_, np.full((2, 10**5), 3))
    with pytest.raises(AttributeError, match="read variances_"):
        _ = model.covars_


def test_assigned_symbol_probabilities_may_be_lists():
    given = [[0.9, 0.1], [0.2, 0.8]]
    model, expected = (CategoricalHMM(2, init_params="st", random_state=0) for _ in range(2))
    model.emissionprob_, expected.emissionprob_ = given, np.array(given)
    assert model.fit(COUNTS[:, 0] > 4).monitor_ == expected.fit(COUNTS[:, 0] > 4).monitor_


@pytest.mark.parametrize("name", ["GaussianHMM", "GMMHMM", "PoissonHMM", "MultinomialHMM"])
@pytest.mark.parametrize("seed", range(3))
def test_an_assigned_left_right_chain_gets_its_states_in_order(name, seed):
    states = np.tile(np.repeat(range(5), [6, 9, 5, 8, 7]), 4)
    X = np.random.default_rng(0).poisson(5 + 60 * np.eye(5)[states])
    model = getattr(fastpr, name)(5, init_params="mcwle", random_state=seed)
    model.startprob_ = np.eye(5)[0]
    model.transmat_ = (np.diag([1, 1, 1, 1, 2]) + np.eye(5, k=1)) / 2
    assert_array_equal(model.fit(X, [35] * 4).predict(X, [35] * 4), states)
