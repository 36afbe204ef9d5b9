from functools import partial

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVC

from fastpr import AuthorshipAttributor, NgramVectorizer
from fastpr.text._attributor import STYLE_VIEWS

from .race import OURS, Race, as_test
from .workloads import texts, title


def authored():
    """Return known texts, their authors, test texts and theirs. Each tenth has one author."""
    found = texts()
    half = len(found) // 2
    authors = np.arange(half) * 10 // half
    return found[:half], authors, found[half : 2 * half], authors


def count(vectorizer, analyzer, sizes, data):
    model = vectorizer(analyzer=analyzer, ngram_range=sizes)
    return lambda: model.fit_transform(data), lambda X: f"{X.sum():,} in {X.shape[1]:,} columns"


def accuracy(authors):
    return lambda predicted: f"{np.mean(predicted == authors):.1%}"


def attributor(data):
    known, authors, test, test_authors = data
    return lambda: AuthorshipAttributor().fit(known, authors).predict(test), accuracy(test_authors)


def sklearn_pipeline(data):
    known, authors, test, test_authors = data

    def view(analyzer, sizes, limit):
        options = {"token_pattern": r"\w+"} if analyzer == "word" else {}
        counter = CountVectorizer(
            analyzer=analyzer, ngram_range=sizes, max_features=limit, lowercase=False, **options
        )
        counts = counter.fit_transform(known), counter.transform(test)
        roots = [normalize(X.astype(np.float32), "l1").sqrt().toarray() for X in counts]
        scaler = StandardScaler().fit(roots[0])
        return [normalize((X - scaler.mean_) / np.sqrt(scaler.scale_)) / np.sqrt(2) for X in roots]

    def run():
        X, X_test = map(np.hstack, zip(*(view(*one) for one in STYLE_VIEWS), strict=True))
        # One kernel matrix for all authors is scikit-learn's fastest way.
        model = OneVsRestClassifier(SVC(kernel="precomputed", C=3)).fit(X @ X.T, authors)
        weights = normalize([one.dual_coef_[0] @ X[one.support_] for one in model.estimators_])
        return (X_test @ weights.T).argmax(axis=1)

    return run, accuracy(test_authors)


test_ngrams = as_test(
    *(
        Race(
            f"`NgramVectorizer` {title('c10')}, {name}",
            target,
            texts,
            {
                OURS: partial(count, NgramVectorizer, analyzer, sizes),
                "CountVectorizer": partial(count, CountVectorizer, analyzer, sizes),
            },
        )
        for name, analyzer, sizes, target in (
            ("3-grams", "char", (3, 3), 40),
            ("words", "word", (1, 1), 8),
            ("words and pairs", "word", (1, 2), 8),
        )
    ),
    Race(
        f"`AuthorshipAttributor` {title('c10')}, fit and test",
        5,
        authored,
        {OURS: attributor, "sklearn": sklearn_pipeline},
    ),
)
