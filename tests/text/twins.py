import re

import numpy as np
from scipy import sparse

from fastpr import reference
from fastpr.backend.text import Analyzer, FixedVocabulary, FrequencyLimits
from fastpr.backend.text.ngrams import BATCH_LENGTH

from ..draws import pick, size

ALPHABETS = (
    "ab ",
    "ab_1, \n\t\0",
    "aü\xa0ÿ ²",
    "aαβu\u0308 \u2003",
    "कि\u094d\u200d \uffff\0",
    "a😀\ud800中 \U0010ffff",
)


def draw_texts(rng):
    texts = []
    for _ in range(pick(rng, 0, 1, 2, 7)):
        alphabet = pick(rng, *ALPHABETS)
        length = size(rng, 0, 0, 500, 4097, 4100)
        texts.append("".join(alphabet[i] for i in rng.integers(len(alphabet), size=length)))
    return texts


def draw_ngrams(rng, dtype):
    texts = draw_texts(rng)
    min_n = pick(rng, 1, 2, 3, 7, 8)
    arguments = {
        "texts": texts,
        "ngram_range": (min_n, min_n + pick(rng, 0, 0, 1, 3)),
        "analyzer": pick(rng, "char", "char_wb", "word", "token"),
        "min_word_length": pick(rng, 1, 2, 3),
        "normalize": pick(rng, False, True),
        "dtype": pick(rng, dtype, np.int32, np.int64),
    }
    if pick(rng, False, False, True):
        known = [*reference.count_ngrams(**arguments)[1][::-2], "absent", ""]
        columns = {ngram: len(known) - 1 - place for place, ngram in enumerate(known)}
        arguments["vocabulary"] = pick(rng, known, set(known), columns)
    return arguments


def compare_ngrams(ours, theirs, _):
    assert ours[1] == theirs[1]
    assert (ours[0].shape, ours[0].dtype) == (theirs[0].shape, theirs[0].dtype)
    theirs[0].sort_indices()
    for name in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(ours[0], name), getattr(theirs[0], name))


def draw_vectorize(rng, dtype):
    # Each limit below leaves an n-gram of these two texts.
    texts = [*draw_texts(rng), "xx yy zz xy", "xx yy zz"]
    if rng.random() < 0.1:
        # Texts that fill a batch each, for several rounds and several threads' vocabularies.
        texts += [f"{'w' * 999} {k} " + " " * BATCH_LENGTH for k in range(10)]
    kind, min_n = pick(rng, "char", "char_wb", "word", "word", "token"), pick(rng, 1, 2, 3)
    tokenizer = pick(rng, None, str.split, re.compile(" ").split) if kind == "word" else None
    analyzer = Analyzer(
        kind,
        min_n,
        min_n + pick(rng, 0, 1, 2),
        min_word_length=pick(rng, 1, 2),
        preprocessors=pick(rng, [], [str.upper], [str.strip, str.title]),
        collapse_whitespace=pick(rng, False, True) or len(texts) > 9,
        tokenizer=tokenizer if len(texts) < 10 else None,
        unmasked=pick(rng, None, ("a", "ab", "xx", "中")[: 4 * (kind == "token")])
        if kind in ("char", "token")
        else None,
        splits_at_marks=pick(rng, False, True),
        stop_words=frozenset(pick(rng, (), ("", "ab", "aa", "AB", "xy", "üü")) * (kind == "word")),
    )
    arguments = {
        "texts": texts,
        "analyzer": analyzer,
        "dtype": np.dtype(pick(rng, dtype, np.int32, np.int64)),
        "container": pick(rng, sparse.csr_array, sparse.csr_matrix),
    }
    if pick(rng, False, False, True):
        known = [*reference.text.vectorize(**arguments)[1][::-2], "absent"]
        return arguments | {"vocabulary": FixedVocabulary(known)}
    min_df, max_df = pick(
        rng, (1, 1.0), (2, 1.0), (1, 2), (1.5 / len(texts), 0.99 if len(texts) > 2 else 1.0)
    )
    max_features = pick(rng, None, 1, 5, 100)
    limits = FrequencyLimits(min_df, max_df, max_features, pick(rng, False, True))
    return arguments | {"limits": limits}


def compare_vectorize(ours, theirs, arguments):
    compare_ngrams(ours, theirs, arguments)
    assert type(ours[0]) is arguments["container"]
    assert ours[2].tolist() == theirs[2]


TWINS = {
    "count_ngrams": (draw_ngrams, compare_ngrams),
    "vectorize": (draw_vectorize, compare_vectorize),
}
