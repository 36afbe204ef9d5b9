"""What a hidden Markov model learns when only its number of states is given."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits

import fastpr
from fastpr import CategoricalHMM, GaussianHMM, HMMClassifier
from fastpr.backend.markov import floored_startprob, spread_stretches

from .samples import alternating, letters, sticky
from .test_hmm import KINDS, draw, ours


@pytest.mark.parametrize(("cycle", "n_states"), [([0, 1], 2), ([0, 1, 0, 2], 4)])
def test_finds_an_exact_cycle(cycle, n_states):
    x = np.tile(cycle, 100)
    assert min(CategoricalHMM(n_states, random_state=s).fit(x).score(x) for s in range(5)) > -1


@pytest.mark.parametrize("truth", [sticky(4), alternating(5)], ids=["sticky", "alternating"])
def test_does_as_well_as_a_start_at_the_truth(truth):
    x = truth.sample(1500, 0)[0]
    best = CategoricalHMM.from_parameters(truth.startprob_, truth.transmat_, truth.emissionprob_)
    scores = [CategoricalHMM(truth.n_components, random_state=s).fit(x).score(x) for s in range(5)]
    assert min(scores) > best.fit(x).score(x) - 2


def test_finds_structure_in_letters():
    x = letters()
    assert min(CategoricalHMM(2, random_state=s).fit(x).score(x) for s in range(5)) > -13_700


def test_starts_that_are_tried_on_a_sample_allow_for_the_rest():
    x = np.tile([0.0, 1.0], 30_000)
    x[[5, 700]] = np.nan, 2
    assert 2 not in spread_stretches(x, np.array([0, len(x)]), 2**14)[0]
    assert CategoricalHMM(2, random_state=0).fit(x).score(x) > -20


def test_stretches_end_where_sequences_do():
    steps, offsets = spread_stretches(np.arange(1000), np.arange(0, 1001, 10), 256)
    for stretch in np.split(steps, offsets[1:-1]):
        assert np.ptp(stretch) == len(stretch) - 1
        assert stretch[0] // 10 == stretch[-1] // 10


def test_screening_keeps_given_transitions():
    model = CategoricalHMM(2, init_params="se", params="se", random_state=0)
    model.transmat_ = [[0, 1], [1, 0]]
    assert model.fit([0, 1] * 20).transmat_.tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("n_sequences", [1, 4])
@pytest.mark.parametrize("kind", [CategoricalHMM, GaussianHMM])
def test_few_sequences_do_not_dictate_every_start(kind, n_sequences, labelled):
    y = np.tile(np.repeat([0, 1], 25), 4)
    x = y if kind is CategoricalHMM else np.random.default_rng(0).normal(10 * y)
    lengths = [200 // n_sequences] * n_sequences
    model = kind(2, random_state=0).fit(x, y if labelled else None, lengths=lengths)
    assert_array_equal(model.predict(x[30:33]), model.predict(x[:50])[30:33])
    assert model.startprob_.min() == pytest.approx(0.5 / (n_sequences + 1))


def test_floor_on_the_start_leaves_larger_shares_in_proportion():
    allowed = np.array([True, True, True, True, False])
    found = floored_startprob(np.array([6, 2.9, 0.1, 0, 0]), allowed)
    assert_allclose(found, [0.95 * 6 / 8.9, 0.95 * 2.9 / 8.9, 0.025, 0.025, 0])


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("kind", [CategoricalHMM, GaussianHMM])
def test_an_end_state_leads_only_to_itself(kind, labelled):
    y = [np.array([0, 0, 1, 1, 2]), np.array([0, 1, 0, 2]), np.array([0, 0, 0, 2])] * 5
    X = y if kind is CategoricalHMM else [np.random.default_rng(0).normal(20 * s) for s in y]
    model = kind(3, random_state=0).fit(X, y if labelled else None)
    end = model.predict(X[0])[-1]
    assert model.forecast(X[0])[0, end] == pytest.approx(1)


@pytest.mark.parametrize("kind", KINDS[1:])
def test_min_covar_warns_only_when_it_binds(kind):
    scales = np.tile(np.repeat([0.01, 0.03], 100), 3)
    X = np.c_[np.random.default_rng(0).normal(size=(600, 2)) * scales[:, None], np.ones(600)]
    GaussianHMM(2, kind, 1e-5, random_state=0).fit(X)
    with pytest.warns(UserWarning, match="min_covar=0.001") as caught:
        GaussianHMM(2, kind, 1e-3, random_state=0).fit(X)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("value", [0, 1700000123456789, np.nan])
@pytest.mark.parametrize("kind", KINDS[1:])
def test_a_constant_column_is_ignored_whatever_it_holds_later(kind, value, tmp_path):
    X = draw(ours(kind), [200])
    X[5, 1] = np.nan
    plain = GaussianHMM(3, kind, n_iter=5, means_weight=1, covars_prior=0.01, random_state=0)
    fastpr.save(clone(plain).fit(np.insert(X, 0, value, axis=1)), tmp_path / "model")
    model, later = fastpr.load(tmp_path / "model"), np.insert(X, 0, 1e18, axis=1)
    assert_allclose(model.predict_proba(later), plain.fit(X).predict_proba(X), atol=1e-9)
    assert model.bic(later) == pytest.approx(plain.bic(X))
    expected = np.insert(plain.sample(9)[0], 0, np.nan_to_num(value), axis=1)
    assert_allclose(model.sample(9)[0], expected)
    with pytest.raises(ValueError, match="infinity"):
        model.score([[np.inf, 0, 0, 0]])
    model.means_[0, 0] = -5
    assert model.score(later) < -1e20


def test_a_column_counts_again_in_a_fit_where_it_varies():
    X = np.random.default_rng(0).normal(size=(100, 2))
    model = GaussianHMM().fit(X * [0, 1]).set_params(init_params="").fit(X)
    assert_allclose(model.covars_[0].diagonal(), X.var(axis=0))


@pytest.mark.parametrize("kind", KINDS[1:])
def test_a_constant_column_changes_no_classifier(kind):
    y, rng = np.arange(12) % 2, np.random.default_rng(0)
    X = rng.normal(0.2 * y[:, None, None], size=(12, 10, 2))
    wider = np.insert(X, 1, rng.choice([0.3, 0.1 + 0.2], (12, 10)), axis=2)
    model, plain = (HMMClassifier(GaussianHMM(2, kind, n_iter=3)).fit(x, y) for x in (wider, X))
    assert_allclose(model.predict_proba(wider + np.array([0, 1e9, 0])), plain.predict_proba(X))


@pytest.mark.parametrize("kind", KINDS[1:])
def test_a_state_does_not_shrink_onto_one_value_of_a_count(kind):
    counts = np.random.default_rng(0).poisson(np.repeat([0.3, 9], 100))
    assert GaussianHMM(4, kind, random_state=0).fit(counts).covars_.min() >= 1 / 12


def test_digits_as_sequences_of_rows():
    X, y = load_digits(return_X_y=True)
    X = X.reshape(-1, 8, 8)
    # hmmlearn's defaults read a third.
    assert HMMClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.6


def test_regimes_are_found_among_columns_of_noise():
    y, rng = np.arange(2000) // 50 % 2, np.random.default_rng(0)
    X = np.c_[rng.normal(1.5 * y), rng.random((2000, 5))]
    for seed in range(3):
        means = GaussianHMM(2, random_state=seed).fit(X).means_[:, 0]
        assert_allclose(np.sort(means), [0, 1.5], atol=0.1)


@pytest.mark.parametrize("n_steps", [600, 30_000])
@pytest.mark.parametrize("wild", [999, 1e9])
def test_one_wild_value_takes_one_state_and_leaves_the_others(wild, n_steps):
    y = np.arange(n_steps) // 50 % 2
    X = np.random.default_rng(0).normal(np.c_[3 * y, 0 * y])
    X[77, 0] = wild
    for seed in range(3):
        means = GaussianHMM(3, n_iter=30, random_state=seed).fit(X).means_[:, 0]
        assert_allclose(np.sort(means)[:2], [0, 3], atol=0.2)


def test_rounding_within_one_class_is_no_scale():
    y, rng = np.arange(12) % 2, np.random.default_rng(0)
    X = np.where(y[:, None], rng.normal(size=(12, 10)), rng.choice([0.3, 0.1 + 0.2], (12, 10)))
    assert HMMClassifier().fit(X, y).predict(np.full((1, 10), 0.300001)) == 0


@pytest.mark.parametrize("kind", KINDS)
def test_a_sequences_answer_does_not_depend_on_the_others(kind):
    model = ours(kind)
    own = draw(model, [20])
    wild = own[::-1] * (1 if kind == "categorical" else 1e9)
    assert_allclose(model.predict_proba([wild, own, wild])[20:40], model.predict_proba(own))
    assert_array_equal(model.predict([wild, own, wild])[20:40], model.predict(own))


def test_unseeded_fits_follow_numpys_global_generator():
    x, fits = draw(ours("categorical"), [100]), []
    for seed in (0, 0, 1):
        np.random.seed(seed)  # noqa: NPY002
        fits.append(CategoricalHMM(3, n_iter=6).fit(x).score(x))
    assert fits[0] == fits[1] != fits[2]
