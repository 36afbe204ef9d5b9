from functools import lru_cache, partial

import numpy as np
import pytest
from scipy import sparse
from sklearn import decomposition, naive_bayes
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import NearestCentroid

from fastpr import LDA, PCA, MinimumDistanceClassifier, NaiveBayes
from tests.datasets import data_path

from .race import OURS, Race, as_test
from .workloads import DTYPES, table, title


def categories():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=550_000)
    X = rng.integers(9, size=(len(y), 20)) + (rng.integers(3, size=(len(y), 20)) < y[:, None])
    return X[:500_000], y[:500_000], X[500_000:], y[500_000:]


@lru_cache(1)
def factors(n_rows, n_features):
    """200 factors of falling strength, plus unit noise."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_features), np.float32)
    scores = rng.standard_normal((n_rows, 200)) * np.geomspace(1, 0.05, 200)
    X += scores.astype(np.float32) @ rng.standard_normal((200, n_features), np.float32)
    return X, None, None, None


def sentences():
    with np.load(data_path("sentences.npz")) as arrays:
        parts = tuple(arrays[f"{part}_train"] for part in ("data", "indices", "indptr"))
        counts = sparse.csr_array(parts, (len(parts[2]) - 1, int(arrays["n_features"])), float)
    return TfidfTransformer().fit_transform(counts), None, None, None


def describe(model, X_test, y_test):
    if hasattr(model, "predict"):
        return f"{model.score(X_test, y_test):.1%}"
    return f"{model.explained_variance_ratio_.sum():.3%} of the variance"


def calling(method, make, data):
    X, y, *held_out = data
    model = make().fit(X, y)
    call = partial(model.fit, X, y) if method == "fit" else partial(getattr(model, method), X)
    return call, lambda _: describe(model, *held_out)


def intel_pca(n_components):
    return pytest.importorskip("sklearnex.decomposition").PCA(n_components)


def contests(name, data, targets, makers):
    for method, target in targets.items():
        entrants = {entrant: partial(calling, method, make) for entrant, make in makers.items()}
        yield Race(name.format(method), target, data, entrants)


def races(dtype):
    data, on = partial(table, "fashion", dtype), f"{title('fashion')}, {dtype}"
    for count in (16, None):
        makers = {OURS: PCA, "sklearn": decomposition.PCA, "sklearnex": intel_pca}
        makers = {entrant: partial(make, count) for entrant, make in makers.items()}
        name = f"`PCA` {{}}, {count or 'all'} components, {on}"
        yield from contests(name, data, {"fit": 1, "transform": 1}, makers)
    makers = {OURS: LDA, "sklearn": partial(LinearDiscriminantAnalysis, solver="eigen")}
    yield from contests(f"`LDA` {{}}, {on}", data, {"fit": 2, "predict": 1}, makers)
    makers = {OURS: MinimumDistanceClassifier, "sklearn": NearestCentroid}
    name = f"`MinimumDistanceClassifier` {{}}, {on}"
    yield from contests(name, data, {"fit": 1, "predict": 1}, makers)
    makers = {OURS: NaiveBayes, "sklearn": naive_bayes.GaussianNB}
    yield from contests(f"`NaiveBayes` {{}}, {on}", data, {"fit": 8, "predict": 4}, makers)


def large_pca(count, name, data):
    makers = {OURS: partial(PCA, count), "sklearn": partial(decomposition.PCA, count)}
    return next(contests(f"`PCA({count})` {{}}, {name}", data, {"fit": 2}, makers))


test_large_pca = as_test(
    *(
        large_pca(30, "{:,}×{:,}, float32".format(*shape), partial(factors, *shape))
        for shape in [(20_000, 4_000), (8_000, 8_000), (16_000, 16_000)]
    ),
    large_pca(50, "sentences, float64", sentences),
)
test_numbers = as_test(*(race for dtype in DTYPES for race in races(dtype)))
test_categories = as_test(
    *contests(
        "`NaiveBayes` {}, 500k×20 categories",
        categories,
        {"fit": 8, "predict": 4},
        {OURS: partial(NaiveBayes, categorical="all"), "sklearn": naive_bayes.CategoricalNB},
    )
)
