from functools import partial

import numpy as np
from sklearn.feature_extraction import text as sklearn_text

import fastpr
from fastpr import AuthorshipAttributor, NgramVectorizer

from .margin_peers import AttributorOnSklearn
from .race import OURS, Race, as_test
from .workloads import texts, title


def authored():
    """Return known texts, their authors, test texts and theirs. Each tenth has one author."""
    found = texts()
    half = len(found) // 2
    authors = np.arange(half) * 10 // half
    return found[:half], authors, found[half : 2 * half], authors


def count(vectorizer, analyzer, sizes, data):
    return fit_transform(vectorizer(analyzer=analyzer, ngram_range=sizes), data)


def fit_transform(model, data):
    return lambda: model.fit_transform(data), lambda X: f"{X.sum():,.0f} in {X.shape[1]:,} columns"


def attribute(attributor, data):
    known, authors, test, test_authors = data
    return (
        lambda: attributor().fit(known, authors).predict(test),
        lambda predicted: f"{np.mean(predicted == test_authors):.1%}",
    )


test_ngrams = as_test(
    *(
        Race(
            f"`NgramVectorizer` {title('c10')}, {name}",
            target,
            texts,
            {
                OURS: partial(count, NgramVectorizer, analyzer, sizes),
                "CountVectorizer": partial(count, sklearn_text.CountVectorizer, analyzer, sizes),
            },
        )
        for name, analyzer, sizes, target in (
            ("3-grams", "char", (3, 3), 40),
            ("words", "word", (1, 1), 8),
            ("words and pairs", "word", (1, 2), 8),
        )
    ),
    *(
        Race(
            f"`{kind}` {title('c10')}, {name}",
            2,
            texts,
            {
                OURS: partial(fit_transform, getattr(fastpr, kind)(**settings)),
                "sklearn": partial(fit_transform, getattr(sklearn_text, kind)(**settings)),
            },
        )
        for kind, name, settings in (
            ("CountVectorizer", "defaults", {}),
            ("TfidfVectorizer", "defaults", {}),
            (
                "TfidfVectorizer",
                "5,000 words and pairs, no stop words",
                {"ngram_range": (1, 2), "stop_words": "english", "max_features": 5000},
            ),
            (
                "TfidfVectorizer",
                "2- to 4-grams in words",
                {"analyzer": "char_wb", "ngram_range": (2, 4)},
            ),
        )
    ),
    Race(
        f"`AuthorshipAttributor` {title('c10')}, fit and test",
        5,
        authored,
        {
            OURS: partial(attribute, AuthorshipAttributor),
            "sklearn": partial(attribute, AttributorOnSklearn),
        },
    ),
)
