import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from fastpr import reference
from fastpr.backend import count_ngrams
from fastpr.backend.text import ngrams as _ngrams

from ..datasets import load_texts
from ..helpers import ROOT


def project_texts():
    paths = sorted((ROOT / "fastpr").rglob("*.py"))
    return [path.read_text(encoding="utf-8") for path in paths]


def test_worked_example():
    assert set(count_ngrams(["we win"])[1]) == {"we ", "e w", " wi", "win"}


@pytest.mark.parametrize("source", [project_texts, lambda: load_texts("c10/train")[0][::3]])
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
    monkeypatch.setattr(_ngrams, "MAX_INT32", 3)
    wide, _ = count_ngrams(["abcdef", "cdefg"])
    assert (narrow.indices.dtype, wide.indices.dtype, wide.indptr.dtype) == (
        np.int32,
        np.int64,
        np.int64,
    )
    assert (narrow != wide).nnz == 0


def test_batches_change_nothing(monkeypatch):
    texts = project_texts()
    whole, names = count_ngrams(texts, (2, 3))
    monkeypatch.setattr(_ngrams, "BATCH_LENGTH", 1)
    monkeypatch.setattr(_ngrams, "BATCHES_AT_ONCE", 5)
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
        gap.join(rng.choice(letters[:n_letters], length))
        for gap, n_letters in (("", 2), ("", 9), (" ", 9))
        for length in (1, 1021, 1022, 1023, 1024, 1025, 2050)
    ]
    counts, ngrams = count_ngrams(texts, ngram_range, analyzer=analyzer, min_word_length=1)
    expected, names = reference.count_ngrams(
        texts, ngram_range, analyzer=analyzer, min_word_length=1
    )
    assert ngrams == names
    assert (counts != expected).nnz == 0
