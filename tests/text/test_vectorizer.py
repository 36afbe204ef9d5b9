import functools
import pickle
import re
import unicodedata

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from fastpr import SVC, NgramVectorizer, save, threads
from fastpr.backend.text import NgramCounts

from .test_ngrams import generated_texts

TEXTS = [" ".join(text[:3000].split()) for text in generated_texts()[:30]]
TEXTS += ["", "Ünï cödé 😀😀 Ωμέγα ΟΔΟΣ", "x"]


def counts_by_ngram(vectorizer, texts):
    counts = vectorizer.fit_transform(texts).toarray().T.tolist()
    return dict(zip(vectorizer.get_feature_names_out(), counts, strict=True))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"ngram_range": (2, 4), "lowercase": False, "min_df": 2},
        {"ngram_range": (3, 3), "min_df": 0.1, "max_df": 0.5, "dtype": np.float32},
        {"ngram_range": (9, 10), "max_df": 1},
        {"ngram_range": (2, 2), "binary": True, "strip_accents": "unicode"},
        {"ngram_range": (2, 2), "vocabulary": ["th", "😀😀", "zq"], "min_df": 5},
        {"preprocessor": str.upper, "token_pattern": None},
        {"analyzer": "word", "tokenizer": re.compile('"').split, "token_pattern": None},
        {"analyzer": "char_wb", "ngram_range": (2, 5)},
        {"analyzer": "word", "ngram_range": (1, 3)},
        {"analyzer": "word", "ngram_range": (1, 2), "stop_words": "english"},
        {"analyzer": "word", "token_pattern": r"(?u)\b\w+\b"},
        {"analyzer": "word", "ngram_range": (2, 2), "token_pattern": r"\w+ \w+|[.,]"},
        {"analyzer": "word", "tokenizer": str.split, "token_pattern": None, "stop_words": ["="]},
    ],
    ids=lambda settings: "-".join(settings),
)
def test_equals_count_vectorizer(settings):
    ours, theirs = NgramVectorizer(**settings), CountVectorizer(**{"analyzer": "char"} | settings)
    known, new = TEXTS[5:], TEXTS[:5]
    for counts, expected in (
        (ours.fit_transform(iter(known)), theirs.fit_transform(known)),
        (ours.transform(iter(new)), theirs.transform(new)),
        (clone(ours).fit(iter(known)).transform(new), theirs.transform(new)),
    ):
        assert (counts.shape, counts.dtype) == (expected.shape, expected.dtype)
        assert (counts != expected).nnz == 0
    assert ours.vocabulary_ == theirs.vocabulary_
    np.testing.assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    for one, other in zip(*(v.inverse_transform(expected) for v in (ours, theirs)), strict=True):
        assert sorted(one) == sorted(other)


@pytest.mark.parametrize("limit", [1, 50, 1000, 10**6])
def test_max_features_keeps_the_commonest_then_the_first(limit):
    whole = counts_by_ngram(NgramVectorizer(ngram_range=(3, 3)), TEXTS)
    kept = sorted(whole, key=lambda ngram: (-sum(whole[ngram]), ngram))[:limit]
    limited = counts_by_ngram(NgramVectorizer(ngram_range=(3, 3), max_features=limit), TEXTS)
    assert list(limited.items()) == [(ngram, whole[ngram]) for ngram in sorted(kept)]


@pytest.mark.parametrize("texts", [["xy", "pq"], ["pq", "xy"]])
def test_order_decides_no_tie(texts):
    assert NgramVectorizer(ngram_range=(2, 2), max_features=1).fit(texts).vocabulary_ == {"pq": 0}


def test_every_run_of_white_space_collapses():
    rng = np.random.default_rng(0)
    for alphabet in ("ab \n\t\r\xa0\x1c", "aβ \u2003\u2028", "😀 \u3000", "a" + " " * 3000):
        lengths = (1, 4095, 4096, 4097, 8193, 30_000)
        texts = ["".join(rng.choice(list(alphabet), length)) for length in lengths]
        by_hand = [re.sub(r"\s+", " ", text) for text in texts]
        expected = counts_by_ngram(NgramVectorizer(ngram_range=(1, 4), whitespace="keep"), by_hand)
        assert counts_by_ngram(NgramVectorizer(ngram_range=(1, 4)), texts) == expected


def test_white_space_can_be_kept():
    assert counts_by_ngram(NgramVectorizer(whitespace="keep"), ["a\n  "]) == {
        "\n": [1],
        " ": [2],
        "a": [1],
    }


@pytest.mark.parametrize("vocabulary", [None, ["u\u0308"]])
def test_unicode_forms_are_one_feature(vocabulary):
    assert counts_by_ngram(NgramVectorizer(vocabulary=vocabulary), ["\xfc", "U\u0308"]) == {
        "\xfc": [1, 1]
    }


def test_a_learnt_vocabulary_can_be_given_back_when_accents_are_stripped():
    settings, texts = {"analyzer": "word", "strip_accents": "unicode"}, ["한국 café", "서울 cafe"]
    learnt = counts_by_ngram(NgramVectorizer(**settings), texts)
    assert counts_by_ngram(NgramVectorizer(**settings, vocabulary=list(learnt)), texts) == learnt


def test_results_share_nothing():
    vectorizer = NgramVectorizer().fit(["abc"])
    first = vectorizer.transform(["ab"])
    first.resize(3, 5)
    second = vectorizer.transform(["cc"])
    second.check_format()
    assert (first.sum(), second.toarray().tolist()) == (2, [[0, 0, 2]])


@pytest.mark.parametrize("analyzer", ["char", "char_wb", "word"])
def test_relative_frequencies_count_the_ngrams_left_out(analyzer):
    settings = {"analyzer": analyzer, "ngram_range": (2, 3)}
    counts = counts_by_ngram(NgramVectorizer(**settings), TEXTS)
    totals = np.maximum(np.sum(list(counts.values()), axis=0), 1)
    vectorizer = NgramVectorizer(**settings, norm="length", max_features=20)
    shares = counts_by_ngram(vectorizer, TEXTS)
    expected = np.array([counts[ngram] / totals for ngram in shares])
    np.testing.assert_array_equal(list(shares.values()), expected)
    np.testing.assert_array_equal(vectorizer.transform(TEXTS).toarray().T, expected)


@pytest.mark.parametrize("dtype", [np.int64, np.float64, np.int32])
@pytest.mark.parametrize("min_df", [1, 3])
def test_batches_change_nothing(monkeypatch, dtype, min_df):
    vectorizer = NgramVectorizer(ngram_range=(2, 3), dtype=dtype, min_df=min_df)
    expected = counts_by_ngram(vectorizer, TEXTS)
    monkeypatch.setattr("fastpr.backend.text.ngrams.BATCH_LENGTH", 1)
    assert counts_by_ngram(vectorizer, TEXTS) == expected
    assert vectorizer.transform(["", "", ""]).nnz == 0
    assert vectorizer.transform(TEXTS).toarray().T.tolist() == list(expected.values())


def test_frequencies_of_separate_blocks_add_up(monkeypatch):
    whole = NgramVectorizer(ngram_range=(2, 3), min_df=0.1, max_features=300)
    expected = whole.fit_transform(TEXTS)
    monkeypatch.setattr("fastpr.backend.text.ngrams.BATCH_LENGTH", 1)
    pieced = clone(whole)
    with threads(3):
        assert (clone(whole).fit_transform(TEXTS) != expected).nnz == 0
        blocks = [pieced._frequencies(block) for block in (TEXTS[:7], [], TEXTS[7:])]
    total = functools.reduce(NgramCounts.merge, pickle.loads(pickle.dumps(blocks)))
    assert total.ngrams(pieced._limits()) == whole.ngrams_


def test_refitting_pickling_and_pipelines():
    vectorizer = NgramVectorizer().fit(["ab"])
    assert vectorizer.transform([]).shape == (0, 2)
    assert vectorizer.fit(pd.Series(["xyz"])).transform(["azz"]).toarray().tolist() == [[0, 0, 2]]
    pipeline = make_pipeline(vectorizer, SVC()).fit(np.array(["aab", "bba"]), [0, 1])
    assert pickle.loads(pickle.dumps(pipeline)).predict(["abb"]) == [1]
    with pytest.raises(NotFittedError):
        NgramVectorizer().transform(["a"])


@pytest.mark.parametrize(
    ("settings", "texts", "message"),
    [
        ({}, "one text", "not one str"),
        ({}, ["a", None], r"raw_documents\[1\] must be a string"),
        ({}, ["", ""], "empty vocabulary"),
        ({}, [], "empty vocabulary"),
        ({"min_df": 2}, ["a", "b"], "no n-gram remains"),
        ({"min_df": 2, "max_df": 1}, ["a", "a"], "fewer than min_df"),
        ({"max_df": 1.5}, ["a"], "max_df must be"),
        ({"max_features": 0}, ["a"], "max_features"),
        ({"ngram_range": (1, 10**9)}, ["a"], "at most 64"),
        ({"norm": "l2"}, ["a"], "norm must be"),
        ({"whitespace": "fold"}, ["a"], "whitespace must be"),
        ({"vocabulary": []}, ["a"], "vocabulary is empty"),
        ({"stop_words": "english"}, ["a"], "need analyzer='word'"),
        ({"analyzer": "word", "token_pattern": "("}, ["a"], "token_pattern must be"),
        ({"preprocessor": len}, ["a"], "preprocessor"),
    ],
)
@pytest.mark.parametrize("method", ["fit", "fit_transform"])
def test_bad_input_is_named(settings, texts, message, method):
    vectorizer = NgramVectorizer(**settings)
    with pytest.raises((TypeError, ValueError), match=message):
        getattr(vectorizer, method)(texts)
    assert not hasattr(vectorizer, "vocabulary_")


@pytest.mark.parametrize("settings", [{}, {"stop_words": "english"}])
def test_combining_marks_and_joiners_stay_in_their_words(settings):
    words = ["किताब", "தமிழ்", "كَتَبَ", "שָׁלוֹם", "می\u200cروم", "İstanbul", "ẹ́kọ́", "𑀓𑀸𑀮"]
    vectorizer = NgramVectorizer(analyzer="word", **settings).fit([", \u0301".join(words)])
    assert vectorizer.ngrams_ == sorted(unicodedata.normalize("NFC", w).lower() for w in words)


def test_a_given_pattern_means_what_it_does_to_re():
    text = "किताब İstanbul"
    vectorizer = NgramVectorizer(analyzer="word", token_pattern=r"\w+").fit([text])
    assert vectorizer.ngrams_ == sorted(re.findall(r"\w+", text.lower()))


def test_a_token_may_hold_any_character():
    tokens = ["\0\1", "a\uffffb", "\uffff"]
    vectorizer = NgramVectorizer(analyzer="word", tokenizer=str.split)
    assert vectorizer.fit([" ".join(tokens), tokens[1]]).ngrams_ == tokens


def test_a_vectorizer_that_was_changed_since_its_fit_is_not_saved(tmp_path):
    vectorizer = NgramVectorizer().fit(["ab"]).set_params(ngram_range=[1, 1])
    save(vectorizer, tmp_path / "model")
    with pytest.raises(ValueError, match="lowercase has changed"):
        save(vectorizer.set_params(lowercase=False), tmp_path / "model")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"analyzer": "token"}, [*"a,", "well", "-", "known", "किताब", *"中文!!"]),
        ({"analyzer": "token", "unmasked": ["well"]}, [*"*,", "well", *"-****!!"]),
        ({"unmasked": []}, list("*, ****-***** ***** **!!")),
    ],
)
def test_tokens_and_masks(settings, expected):
    counts = counts_by_ngram(NgramVectorizer(**settings), ["A, well-known किताब 中文!!"])
    assert counts == {token: [expected.count(token)] for token in expected}
