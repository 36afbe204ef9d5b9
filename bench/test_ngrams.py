from functools import partial

from sklearn.feature_extraction.text import CountVectorizer

from fastpr import backend

from .race import OURS, Race, as_test
from .workloads import texts, title


def quality(counts):
    return f"{counts.sum():,} in {counts.shape[1]:,} columns"


def ours(analyzer, n, data):
    return lambda: backend.count_ngrams(data, (n, n), analyzer=analyzer)[0], quality


def count_vectorizer(analyzer, n, data):
    peer = CountVectorizer(analyzer=analyzer, ngram_range=(n, n), lowercase=False)
    return lambda: peer.fit_transform(data), quality


test_ngrams = as_test(
    *(
        Race(
            f"`count_ngrams` {title('c10')}, {name}",
            target,
            texts,
            {
                OURS: partial(ours, analyzer, n),
                "CountVectorizer": partial(count_vectorizer, analyzer, n),
            },
        )
        for name, analyzer, n, target in (("3-grams", "char", 3, 40), ("words", "word", 1, 8))
    )
)
