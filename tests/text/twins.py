import numpy as np

from fastpr import reference

from ..draws import pick, size

ALPHABETS = ("ab ", "ab_1, \n\t\0", "aü\xa0ÿ ²", "aαβu\u0308 \u2003", "a😀\ud800中 \U0010ffff")


def draw_ngrams(rng, dtype):
    texts = []
    for _ in range(pick(rng, 0, 1, 2, 7)):
        alphabet = pick(rng, *ALPHABETS)
        length = size(rng, 0, 0, 500, 4097, 4100)
        texts.append("".join(alphabet[i] for i in rng.integers(len(alphabet), size=length)))
    least = pick(rng, 1, 2, 3, 7, 8)
    arguments = {
        "texts": texts,
        "ngram_range": (least, least + pick(rng, 0, 0, 1, 3)),
        "analyzer": pick(rng, "char", "char_wb", "word"),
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
    for part in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(ours[0], part), getattr(theirs[0], part))


TWINS = {"count_ngrams": (draw_ngrams, compare_ngrams)}
