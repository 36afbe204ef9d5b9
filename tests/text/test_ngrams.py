import functools
import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from fastpr import reference, threads
from fastpr.backend import count_ngrams
from fastpr.backend.core.threads import check_cancelled, map_threads

from ..datasets import load_texts


@functools.cache
def generated_texts():
    """Return 80 texts, enough for several batches, whose words follow Zipf's law."""
    rng = np.random.default_rng(0)
    letters = list("eeettaaooinshrdlucmfwyTAI_19éüßжω中")
    words = ["the", "of", "and", "a", "=", "well-known", "it's", '"so"']
    words += ["".join(rng.choice(letters, rng.integers(1, 12))) for _ in range(3000)]
    odds = 1 / np.arange(1, len(words) + 1)
    separators = [" "] * 9 + [", ", ". ", "\n", "\t ", "  "]

    def text(n_words):
        chosen = rng.choice(words, n_words, p=odds / odds.sum())
        return "".join(map(str.__add__, chosen, rng.choice(separators, n_words)))

    return tuple(text(n_words) for n_words in rng.integers(1, 2000, 80))


def test_worked_example():
    assert set(count_ngrams(["we win"])[1]) == {"we ", "e w", " wi", "win"}


@pytest.mark.parametrize("source", [generated_texts, lambda: load_texts("c10/train")[0][::3]])
@pytest.mark.parametrize(
    ("analyzer", "ngram_range"),
    [("char", (3, 3)), ("char", (1, 4)), ("char_wb", (2, 6)), ("word", (1, 1)), ("word", (1, 3))],
)
def test_agrees_with_count_vectorizer(source, analyzer, ngram_range):
    texts = [" ".join(text.split()) for text in source()]
    peer = CountVectorizer(analyzer=analyzer, ngram_range=ngram_range, lowercase=False)
    expected = peer.fit_transform(texts)
    counts, ngrams = count_ngrams(iter(texts), ngram_range, analyzer=analyzer)
    assert ngrams == peer.get_feature_names_out().tolist()
    assert (counts != expected).nnz == 0


def test_unicode_forms_are_one_feature():
    counts, ngrams = count_ngrams(["\u00fc", "u\u0308"], (1, 1))
    assert (counts.toarray().tolist(), ngrams) == ([[1], [1]], ["\u00fc"])


@pytest.mark.parametrize("n", [2, 9])
def test_one_ngram_in_texts_of_every_width(n):
    shared = "abcdefghi"[:n]
    counts, ngrams = count_ngrams([shared, f"α{shared}", f"😀{shared}"], (n, n))
    assert counts[:, [ngrams.index(shared)]].toarray().tolist() == [[1], [1], [1]]


def test_many_counts_get_wide_indices(monkeypatch):
    narrow, _ = count_ngrams(["abcdef", "cdefg"])
    monkeypatch.setattr("fastpr.backend.text.csr.MAX_INT32", 3)
    wide, _ = count_ngrams(["abcdef", "cdefg"])
    assert (narrow.indices.dtype, wide.indices.dtype, wide.indptr.dtype) == (
        np.int32,
        np.int64,
        np.int64,
    )
    assert (narrow != wide).nnz == 0


def test_batches_change_nothing(monkeypatch):
    texts = generated_texts()
    whole, names = count_ngrams(texts, (2, 3))
    monkeypatch.setattr("fastpr.backend.text.ngrams.BATCH_LENGTH", 1)
    monkeypatch.setattr("fastpr.backend.text.ngrams.BATCHES_AT_ONCE", 5)
    pieces, same_names = count_ngrams(np.array(texts), (2, 3))
    assert names == same_names
    assert (whole != pieces).nnz == 0


def test_one_long_text():
    counts, ngrams = count_ngrams(["ab " * 3_000_000], (2, 2))
    assert (ngrams, counts.data.tolist()) == ([" a", "ab", "b "], [2_999_999, 3_000_000, 3_000_000])


@pytest.mark.parametrize("analyzer", ["char", "char_wb", "word"])
@pytest.mark.parametrize("ngram_range", [(1, 1), (1, 3), (7, 9), (64, 64)])
def test_units_of_every_width_around_the_end_of_a_chunk(analyzer, ngram_range):
    rng = np.random.default_rng(0)
    letters = np.array(list("az\xaaÿ\u07ca\u0800中\U00010000\U00020000"))
    texts = [
        separator.join(rng.choice(letters[:n_letters], length))
        for separator, n_letters in (("", 2), ("", 9), (" ", 9))
        for length in (1, 1021, 1022, 1023, 1024, 1025, 2050)
    ]
    counts, ngrams = count_ngrams(texts, ngram_range, analyzer=analyzer, min_word_length=1)
    expected, names = reference.count_ngrams(
        texts, ngram_range, analyzer=analyzer, min_word_length=1
    )
    assert ngrams == names
    assert (counts != expected).nnz == 0


def test_counting_gives_up_when_another_thread_fails():
    both, outcomes = threading.Barrier(2), []

    def job(fails):
        both.wait(60)
        if fails:
            raise KeyError
        with pytest.raises(CancelledError):  # noqa: PT012
            while True:
                check_cancelled()
        with pytest.raises(CancelledError):
            count_ngrams(["ab " * 1_000_000])
        outcomes.append("cancelled")

    with threads(2), pytest.raises(KeyError):
        map_threads(job, [False, True])
    assert outcomes == ["cancelled"]
