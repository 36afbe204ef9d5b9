"""``fastpr compile``: fill the compile cache, by running a small job of every kind."""

import time
import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import get_tags

import fastpr

from ..backend.core import Array, cache_folder, count_stored
from ..backend.markov import STATE_WIDTHS
from ..features._pca import MIN_FLOAT32_PCA_WORK
from . import InputError, printable

DTYPES = (np.float32, np.float64)
QUESTIONS = ("predict", "predict_proba", "decision_function", "transform")


def _tables(dtype: type, *, with_sparse: bool) -> list[Any]:
    """Return rows on both sides of the sizes at which the backend changes kernels."""
    rng = np.random.default_rng(0)
    X: Array = rng.random((1500, 40)).astype(dtype)
    tables = [X[:60, :4], X]
    if with_sparse:
        # Fuller rows would be made dense.
        rows = sparse.random_array((600, 400), density=0.02, format="csr", random_state=rng)
        tables += [rows[:60].astype(dtype), rows.astype(dtype)]
    return tables


def _exercise(*models: Any) -> None:
    """Fit each model on each kind of table, and ask it about one row and about many."""
    for model in models:
        for dtype in DTYPES:
            for X in _tables(dtype, with_sparse=get_tags(model).input_tags.sparse):
                for n_classes in (2, 3):
                    y = np.arange(X.shape[0]) % n_classes
                    _ask(model.fit(X, y), X)
                    if hasattr(model, "partial_fit"):
                        model.partial_fit(X, y)


def _ask(model: Any, X: Any) -> None:
    for method in (getattr(model, name) for name in QUESTIONS if hasattr(model, name)):
        for dtype in DTYPES:
            method(X[:1].astype(dtype))
            method(X.astype(dtype))


def _linear() -> None:
    _exercise(
        fastpr.Perceptron(max_iter=2),
        fastpr.Perceptron(max_iter=2, rule="batch"),
        fastpr.Perceptron(max_iter=2, penalty="l1"),
        fastpr.TwoLayerPerceptron(max_hidden=2),
        fastpr.MinimumDistanceClassifier(),
    )


def _competitive() -> None:
    for metric in ("euclidean", "cosine"):
        _exercise(
            fastpr.KMeans(20, max_iter=3, metric=metric),
            fastpr.OnlineKMeans(20, max_iter=1, metric=metric),
            fastpr.OnlineKMeans(20, max_iter=1, metric=metric, learning_rate=0.1),
        )
    _exercise(
        *(fastpr.LVQ(n_epochs=1, rule=rule) for rule in ("glvq", "gmlvq", "lgmlvq", "lvq3")),
        fastpr.SOM((5, 5), n_epochs=1, algorithm="online"),
        fastpr.SOMClassifier((5, 5), n_epochs=2),
        fastpr.SOMClusterer((5, 5), n_epochs=2, standardize=True),
    )
    fastpr.OnlineKMeans(2).partial_fit(np.eye(3))
    for dtype in DTYPES:
        # Enough rows and centres for the k-d tree, and for the integer screen.
        rows = np.random.default_rng(0).random((20_000, 64)).astype(dtype)
        for X, n_clusters in ((rows[:, :2], 2500), (rows, 500)):
            fastpr.KMeans(n_clusters, max_iter=1).fit(X)
        for X in _tables(dtype, with_sparse=True):
            fastpr.SOM((5, 5)).partial_fit(X).partial_fit(X)
        for X in _tables(dtype, with_sparse=False):
            som = fastpr.SOM((5, 5), n_epochs=2).fit(X)
            for rows in (X, np.where(X < 0.1, np.nan, X)):
                som.fit(rows).impute(rows)
                som.topographic_error(rows)
                for model in (fastpr.LVQ(n_epochs=1), fastpr.LVQ(n_epochs=1, rule="gmlvq")):
                    model.fit(rows, np.arange(len(X)) % 2)
            som.u_matrix()
            fastpr.ImageQuantizer(4, block=2, max_iter=2).fit(X).psnr(X)


def _features() -> None:
    _exercise(
        fastpr.FeatureSelector(),
        fastpr.PCA(2),
        fastpr.LDA(),
        fastpr.HebbianPCA(n_epochs=2),
        fastpr.HebbianPCA(n_epochs=1, learning_rate=0.001),
    )
    large = np.random.default_rng(0).random((MIN_FLOAT32_PCA_WORK // 200**2 + 1, 200), np.float32)
    fastpr.PCA(2).fit(large)
    fastpr.backend.hebbian_sums(large, large[:1], single_precision=True)


def _bayes_and_boosting() -> None:
    _exercise(fastpr.NaiveBayes(), fastpr.AdaBoost(n_estimators=2))
    for dtype in (*DTYPES, np.int32, np.int64, str):
        codes = np.eye(4, dtype=int).astype(dtype)
        fastpr.NaiveBayes(categorical="all").fit(codes, [0, 0, 1, 1]).predict(codes)


def _margin() -> None:
    _exercise(
        fastpr.SVC(max_iter=50),
        fastpr.SVC(max_iter=50, tol=1e-9),
        fastpr.SVC(max_iter=50, kernel="linear"),
        fastpr.STM(max_iter=1),
        fastpr.LinearSVC(),
        fastpr.LinearSVC(penalty="l1", max_iter=2),
        fastpr.LinearSVC(multi_class="crammer_singer", max_iter=1),
    )
    for dtype in DTYPES:
        for X in _tables(dtype, with_sparse=False):
            y, K = np.arange(len(X)) % 2, X @ X.T
            fastpr.SVC(max_iter=50, kernel="precomputed").fit(K, y).predict(K)
            # Machines that share a whole matrix, and a warm start.
            fastpr.SVC(max_iter=50, multiclass="ovr").fit(X, np.arange(len(X)) % 3)
            fastpr.backend.solve_svm(X, 2 * y - 1, kernel="rbf", alpha=np.ones(len(X)), max_iter=50)


def _text() -> None:
    texts = ["one two three", "two three four", "five six seven", "six seven eight"]
    for method in ("default", "svm", "stm"):
        fastpr.AuthorshipAttributor(method=method).fit(texts, [0, 0, 1, 1]).predict(texts)
    for vectorizer in (fastpr.CountVectorizer(), fastpr.TfidfVectorizer()):
        vectorizer.fit_transform(texts)


def _infer(model: Any, X: Array) -> None:
    model.fit(X).predict(X)
    model.predict_proba(X)
    model.filter(X)
    model.score(X)
    model.sample(2)


def _markov() -> None:
    symbols = np.arange(200) % 5
    chain = fastpr.MarkovChain().fit(symbols)
    chain.sample(2)
    chain.score(symbols, lengths=[100, 100])
    for n_states in STATE_WIDTHS:
        for topology in ("ergodic", "left-right"):
            options: dict[str, Any] = {"n_iter": 2, "topology": topology, "random_state": 0}
            _infer(fastpr.CategoricalHMM(n_states, **options), symbols)
            for dtype in DTYPES:
                X = _tables(dtype, with_sparse=False)[1][:200, :2]
                for kind in ("diag", "full"):
                    _infer(fastpr.GaussianHMM(n_states, covariance_type=kind, **options), X)
                _infer(fastpr.GMMHMM(n_states, 2, **options), X)
                _infer(fastpr.PoissonHMM(n_states, **options), np.abs(X).round())


FAMILIES = {
    "perceptrons, minimum distance": _linear,
    "k-means, LVQ, maps": _competitive,
    "feature analysis, PCA, LDA": _features,
    "naive Bayes, AdaBoost": _bayes_and_boosting,
    "SVC, LinearSVC, STM": _margin,
    "authorship": _text,
    "Markov models": _markov,
}


def run() -> None:
    """Compile each family's kernels, and say where they are kept."""
    try:
        folder = cache_folder()
        print("Compiling for float32, float64 and sparse input.", flush=True)
        for name, job in FAMILIES.items():
            start = time.perf_counter()
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                job()
            print(f"{name:<32}{time.perf_counter() - start:>6.1f} s", flush=True)
        print(f"{count_stored()} kernel variants are ready. The cache is {printable(folder)}")
    except OSError as error:
        raise InputError(f"{error}; set NUMBA_CACHE_DIR to a folder that can be written") from None
