"""A program written for hmmlearn needs only another import."""

import inspect

import numpy as np
import pandas as pd
import pytest
from hmmlearn import base, hmm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import fastpr
from fastpr import CategoricalHMM, GaussianHMM

each_class = pytest.mark.parametrize("name", hmm.__all__)
BETTER_DEFAULTS = {"n_iter", "min_covar", "covars_prior"}
COUNTS = np.random.default_rng(0).poisson(np.repeat([[2, 9], [8, 3]], 30, axis=0))


def fitted(library, name, *arguments, **keywords):
    X = COUNTS[:, :1] if name == "CategoricalHMM" else COUNTS
    return getattr(library, name)(2, n_iter=3, random_state=0).fit(X, *arguments, **keywords), X


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_") and hasattr(thing, name)}


def described(function):
    return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]


@each_class
def test_takes_every_parameter_in_its_place(name):
    ours, theirs = (inspect.signature(getattr(lib, name)).parameters for lib in (fastpr, hmm))
    for place, (key, parameter) in enumerate(theirs.items()):
        assert ours[key].kind == parameter.kind
        assert parameter.kind == parameter.KEYWORD_ONLY or list(ours)[place] == key
        assert key in BETTER_DEFAULTS or ours[key].default == parameter.default


@each_class
def test_has_every_public_name(name):
    assert public(getattr(hmm, name)()) <= public(getattr(fastpr, name)())
    ours, theirs = fitted(fastpr, name)[0], fitted(hmm, name)[0]
    assert public(theirs) <= public(ours)
    assert public(theirs.monitor_) <= public(ours.monitor_)
    assert ours.n_features == theirs.n_features
    for key in public(theirs) - {"fit", "score"}:
        if inspect.ismethod(value := getattr(theirs, key)):
            assert described(getattr(ours, key)) == described(value), key
        elif key.endswith("_"):
            assert np.shape(getattr(ours, key)) == np.shape(value), key


@each_class
@pytest.mark.parametrize(
    "lengths", [[20, 40], pd.Series([1, 59]), np.array([[30], [30]]), 60, [1] * 60], ids=np.size
)
def test_lengths_may_come_second(name, lengths):
    (model, X), flat = fitted(fastpr, name, lengths), np.ravel(lengths)
    expected = fitted(fastpr, name, lengths=flat)[0]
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
