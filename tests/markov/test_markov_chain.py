"""The Markov chain."""

import itertools
import os

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from fastpr import CategoricalHMM, MarkovChain

from ..helpers import peak_bytes, run_python

WEATHER = np.array([[0.4, 0.3, 0.3], [0.2, 0.6, 0.2], [0.1, 0.1, 0.8]])


@pytest.fixture
def weather():
    return MarkovChain.from_parameters(WEATHER, [0, 0, 1], states=["rain", "cloud", "sun"])


def test_weather_example(weather):
    days = ["sun", "sun", "sun", "rain", "rain", "sun", "cloud", "sun"]
    assert np.exp(weather.score(days)) == pytest.approx(1.536e-4)
    assert_allclose(np.exp(weather.score_sequences([days, ["rain"], ["sun"]])), [1.536e-4, 0, 1])
    assert_allclose(weather.get_stationary_distribution(), np.array([2, 3, 6]) / 11)
    powers = [np.linalg.matrix_power(WEATHER, n)[0] for n in (1, 2, 3)]
    assert_allclose(weather.forecast(["sun", "rain"], 3), powers)


def test_fit_recovers_the_chain_that_drew_the_sample(weather):
    days = weather.sample(100_000, 0)
    assert_array_equal(days, weather.set_params(random_state=0).sample(100_000))
    order = np.argsort(weather.states_)
    assert_allclose(MarkovChain().fit(days).transmat_, WEATHER[np.ix_(order, order)], atol=0.01)


@pytest.mark.parametrize("labels", ["abc", (0, 1, 2), (-5, 7, 10**12), (0.5, 1.5, 2.5)])
def test_counts_stop_at_the_end_of_each_sequence(labels):
    a, b, c = labels
    chain = MarkovChain().fit([[a, a, b], [b, a, c], [a]])
    assert chain.states_.tolist() == list(labels)
    assert_allclose(chain.startprob_, [2 / 3, 1 / 3, 0])
    assert_allclose(chain.transmat_, [[1 / 3] * 3, [1, 0, 0], [0, 0, 1]])
    smooth = MarkovChain(smoothing=1).fit([a, a, b, b, a, c, a], lengths=[3, 3, 1])
    assert_allclose(smooth.startprob_, np.array([3, 2, 1]) / 6)
    assert_allclose(smooth.transmat_[1], [0.5, 0.25, 0.25])


@pytest.mark.parametrize("rare", [0.1, 1e-140, 1e-200, 1e-320])
def test_score_of_long_walks_with_rare_moves(rare):
    transmat = np.array([[1 - rare, rare], [0.3, 0.7]])
    chain = MarkovChain.from_parameters(transmat, [1 - rare, rare], states=[9, 4])
    walks = np.random.default_rng(0).integers(2, size=(6, 3000))
    expected = np.log(transmat[walks[:, :-1], walks[:, 1:]]).sum(axis=1)
    expected += np.log(chain.startprob_[walks[:, 0]])
    assert_allclose(chain.score_sequences(list(chain.states_[walks])), expected, rtol=1e-13)


@pytest.mark.parametrize("n_states", [1, 3, 8, 63, 65, 300])
def test_sample_inverts_the_cumulative_rows(n_states):
    rng = np.random.default_rng(n_states)
    rows = rng.random((n_states + 1, n_states)) * (rng.random((n_states + 1, n_states)) < 0.5)
    rows[:, n_states // 2] += 0.1
    rows /= rows.sum(axis=1, keepdims=True)
    walk = MarkovChain.from_parameters(rows[:-1], rows[-1]).sample(2000, 5)
    ends = rows.cumsum(axis=1)[[-1, *walk[:-1]]]
    assert_array_equal(walk, (ends <= np.random.default_rng(5).random((2000, 1))).sum(axis=1))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_unseeded_samples_follow_numpys_global_generator_even_in_a_forked_child():
    printed = run_python("""
        import os
        import numpy as np
        from fastpr import MarkovChain

        def show():
            print(*chain.sample(100), sep="", flush=True)

        chain = MarkovChain().fit("aabba")
        np.random.seed(0)
        show()
        if is_parent := os.fork():
            os.wait()
        show()
        np.random.seed(0 if is_parent else 1)
        show()
        os._exit(0)
    """)
    first, child, reseeded_child, parent, reseeded_parent = printed.split()
    assert (child, reseeded_parent) == (parent, first)
    assert len({first, child, reseeded_child}) == 3


def test_an_end_state_leads_only_to_itself():
    visits = [["home", "cart", "paid"], ["home", "left"], ["home", "cart", "left"]]
    chain = MarkovChain().fit(visits)
    assert chain.states_.tolist() == ["cart", "home", "left", "paid"]
    assert chain.forecast(["paid"]).tolist() == [[0, 0, 0, 1]]
    assert_allclose(chain.get_stationary_distribution(), [0, 0, 2 / 3, 1 / 3])


def test_a_lone_sequence_does_not_dictate_the_start():
    assert_allclose(MarkovChain().fit("abab").startprob_, [0.75, 0.25])


@pytest.mark.parametrize("days", ["??", "s?r", "??cs?", "r?c??s?", "s?????r"])
def test_a_gap_is_summed_over_all_that_it_might_hold(days):
    chain = MarkovChain.from_parameters(WEATHER, [0.5, 0.3, 0.2], states=list("rcs"))
    filled = list(itertools.product(*("rcs" if day == "?" else day for day in days)))
    chances = np.exp(chain.score_sequences([np.array(days) for days in filled]))
    X = [None if day == "?" else day for day in days]
    assert_allclose(
        np.exp(chain.score_sequences([X, ["c"], X])), [chances.sum(), 0.3, chances.sum()]
    )
    following = chances @ [chain.forecast(days[-1])[0] for days in filled] / chances.sum()
    assert_allclose(chain.forecast(X)[0], following)


def test_a_long_gap_forgets_the_past(weather):
    X = ["sun", *[None] * 100_000, "rain"]
    assert np.exp(weather.score(X)) == pytest.approx(2 / 11)
    assert np.isfinite(MarkovChain().fit(X).score(X))


@pytest.mark.parametrize("smoothing", [0, 2])
def test_gaps_are_fitted_as_a_hidden_model_that_shows_its_states(smoothing):
    x = MarkovChain.from_parameters(WEATHER).sample(1200, 0).astype(float)
    x[np.random.default_rng(1).random(len(x)) < 0.5] = np.nan
    even, priors = (
        np.full((3, 3), 1 / 3),
        dict.fromkeys(("startprob_prior", "transmat_prior"), 1 + smoothing),
    )
    hidden = CategoricalHMM.from_parameters(
        even[0], even, np.eye(3), params="st", tol=None, **priors
    )
    chain = MarkovChain(smoothing=smoothing).fit(x, [20] * 60)
    assert_allclose(chain.transmat_, hidden.fit(x, [20] * 60).transmat_, atol=2e-3)
    assert_allclose(chain.startprob_, hidden.startprob_, atol=5e-3)


def test_a_state_before_a_gap_is_no_end_state():
    chain = MarkovChain().fit([["a", "b", None, "d"], ["a", None, "c", "d"]])
    assert_allclose(chain.transmat_, np.eye(4)[[1, 2, 3, 3]], atol=0.01)


@pytest.mark.parametrize(
    "X",
    [
        [1, 2, None, 2, 1],
        [1, 2, np.nan, 2, 1],
        ["a", "b", np.nan, "b", "a"],
        np.ma.masked_equal([1, 2, 0, 2, 1], 0),
        np.ma.masked_equal(list("ab-ba"), "-"),
        pd.Series([1, 2, pd.NA, 2, 1], dtype=object),
        pd.Series(["a", "b", None, "b", "a"], dtype="category"),
        pl.Series(["a", "b", None, "b", "a"]),
        np.array([1, 2, "NaT", 2, 1], "m8[D]"),
    ],
)
def test_forms_of_a_gap_agree(X):
    expected = MarkovChain().fit([0, 1, np.nan, 1, 0])
    chain = MarkovChain().fit(X)
    assert chain.states_.dtype != object
    assert_array_equal(chain.transmat_, expected.transmat_)
    assert chain.score(X) == expected.score([0, 1, np.nan, 1, 0])


def halves(labels):
    return labels[:5000], labels[5000:]


@pytest.mark.parametrize(
    "form",
    [
        list,
        pd.Series,
        pl.Series,
        pa.array,
        lambda labels: pd.Series(labels, dtype=object),
        lambda labels: pd.Series(labels, dtype="category"),
        lambda labels: pl.Series(labels, dtype=pl.Categorical),
        lambda labels: pl.DataFrame({"page": labels}),
        lambda labels: np.array(labels, np.dtypes.StringDType()),
        lambda labels: [[label] for label in labels],
        lambda labels: [label.encode() for label in labels],
        halves,
        lambda labels: pa.array(halves(labels)),
        lambda labels: pl.Series(halves(labels)),
        lambda labels: [pl.Series(half) for half in halves(labels)],
        lambda labels: [np.array(labels[:9]), np.array(labels[9:])],
    ],
)
def test_one_long_label_does_not_widen_the_others(form):
    labels = ["a", "b"] * 5000
    labels[7] = "x" * 2000
    X = form(labels)
    MarkovChain().fit(X).score(X)
    chain, peak = peak_bytes(lambda: MarkovChain().fit(X))
    assert list(map(len, chain.states_)) == [1, 1, 2000]
    assert max(peak, peak_bytes(lambda: (chain.score(X), chain.sample(10_000)))[1]) < 3e6


def test_short_strings_keep_numpys_type_unless_it_would_merge_them():
    assert MarkovChain().fit(pd.Series(["a", "bc"])).states_.dtype == "U2"
    assert MarkovChain().fit(["a", "a\0"]).states_.tolist() == ["a", "a\0"]


def test_smoothing_cannot_overflow():
    assert_array_equal(MarkovChain(smoothing=1e308).fit("aab").transmat_, 0.5)


def test_text_and_booleans():
    assert MarkovChain().fit("abab").forecast("ab").tolist() == [[1, 0]]
    assert MarkovChain().fit([[True, False, True]] * 2).sample(3).tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("transmat", "startprob", "expected"),
    [
        ([[0, 1], [1, 0]], [1, 0], [0.5, 0.5]),
        (np.eye(2), [0.3, 0.7], [0.3, 0.7]),
        ([[1, 0, 0], [0.1, 0.6, 0.3], [0, 0, 1]], [0, 1, 0], [0.25, 0, 0.75]),
        ([[1, 1e-20], [3e-20, 1]], [0, 1], [0.75, 0.25]),
        ([[1]], [1], [1]),
        ([[0.5, 0.5, 1e-18], [0.5, 0.5, 0], [0, 0, 1]], [1, 0, 0], [0, 0, 1]),
        (
            [[0.5, 0.5, 1e-18, 0], [0.5, 0.5, 0, 0], [3e-18, 0, 0.5, 0.5], [0, 0, 0.5, 0.5]],
            [0, 0, 0, 1],
            [0.375, 0.375, 0.125, 0.125],
        ),
        ([[0, 0, 1], [1e-200, 0, 1], [0, 1e-200, 1]], [1, 0, 0], [0, 0, 1]),
    ],
)
def test_long_run_of_awkward_chains(transmat, startprob, expected):
    chain = MarkovChain.from_parameters(transmat, startprob)
    assert_allclose(chain.get_stationary_distribution(), expected, atol=1e-14)


@pytest.mark.parametrize("seed", range(8))
def test_long_run_is_the_limit_of_a_lazy_chain(seed):
    rng = np.random.default_rng(seed)
    n_states = rng.choice([7, 64, 150])
    moves = rng.random((n_states, n_states))
    moves *= rng.random(moves.shape) < rng.choice([1.3, 3, 50]) / n_states
    moves += 0.3 * np.eye(n_states)
    transmat, start = moves / moves.sum(axis=1, keepdims=True), rng.dirichlet(np.ones(n_states))
    found = MarkovChain.from_parameters(transmat, start).get_stationary_distribution()
    assert_allclose(found, start @ np.linalg.matrix_power(transmat, 2**22), atol=1e-8)


def test_long_run_of_two_wells_with_a_barrier_beyond_a_float():
    toward_the_ends = np.diag([0.5] * 3 + [1e-150] * 3, -1)
    moves = toward_the_ends + toward_the_ends[::-1, ::-1]
    chain = MarkovChain.from_parameters(moves + np.diag(1 - moves.sum(axis=1)))
    assert_allclose(chain.get_stationary_distribution()[[0, -1]], 0.5)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: MarkovChain().fit("ab").score("ac"), r"not among states_: \['c'\]"),
        (lambda: MarkovChain().fit(["a", 1]), "mixes"),
        (lambda: MarkovChain().fit([np.array(["a", "1"]), np.arange(3)]), "another type"),
        (lambda: MarkovChain().fit([None, np.nan]), "no label that is not missing"),
        (lambda: MarkovChain().fit([np.nan, *range(3000)]), "limit is 2,048"),
        (lambda: MarkovChain().fit([]), "at least one"),
        (lambda: MarkovChain().fit("abab", [2, 1]), "add up to 3"),
        (lambda: MarkovChain().fit(np.arange(10**5)), "limit is 8,192"),
        (lambda: MarkovChain().fit(list(map(str, range(200_000)))), "at least 100,000 distinct"),
        (lambda: MarkovChain(smoothing=-1).fit("ab"), "smoothing"),
        (lambda: MarkovChain.from_parameters([[0.5, 0.4], [0, 1]]), "row 0 of transmat"),
        (lambda: MarkovChain.from_parameters(np.eye(2), states=["a", "a"]), "distinct"),
    ],
)
def test_errors_name_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_unfitted():
    with pytest.raises(NotFittedError):
        MarkovChain().score([0])


def test_no_state_is_named_as_a_gap():
    with pytest.raises(ValueError, match="none of them missing"):
        MarkovChain.from_parameters(np.eye(2), states=["a", None, "b"])
