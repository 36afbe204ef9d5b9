"""STM and an authorship recipe, which no other library has, built from scikit-learn's parts."""

import itertools
import math

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVC
from sklearn.utils import check_array

# The analyzer, the range of n and the number of n-grams of each half of the attributor.
STYLE_VIEWS = (("char", (2, 5), 10_000), ("word", (1, 2), 2_500))


def alternate(matrices, is_first, C):
    """Return the weights, bias and objective of STM's algorithm and stopping rule, on LIBSVM."""
    signs, before = np.where(is_first, 1, -1), np.inf
    free = np.ones(matrices.shape[1], matrices.dtype)
    while True:
        for oriented in (matrices, matrices.transpose(0, 2, 1)):
            fixed = free / np.linalg.norm(free)
            rows = fixed @ oriented
            # Unscaled bytes would keep LIBSVM busy for minutes. The cap only favours it.
            model = SVC(kernel="linear", C=C, max_iter=20_000).fit(rows, signs)
            free = model.coef_[0].astype(matrices.dtype)
        loss = np.maximum(1 - signs * (rows @ free + model.intercept_), 0).sum()
        objective = free @ free / 2 + C * loss
        if before - objective <= 1e-3 * objective:
            return np.outer(free, fixed), model.intercept_[0], objective
        before = objective


class STMOnLibsvm(ClassifierMixin):
    """The vertical layout, and a vote over pairs of classes."""

    def __init__(self, C=1.0):
        self.C = C

    def fit(self, X, y):
        X = check_array(X.toarray() if sparse.issparse(X) else X, dtype=(np.float64, np.float32))
        self.classes_, y = np.unique(y, return_inverse=True)
        n_features = X.shape[1]
        n_columns = math.isqrt(n_features - 1) + 1
        means = [X[y == label].mean(axis=0) - X.min(axis=0) for label in range(len(self.classes_))]
        self.pairs_ = np.array(list(itertools.combinations(range(len(means)), 2)))
        self.coef_ = np.empty((len(self.pairs_), n_features))
        self.intercept_, self.objective_ = np.empty(len(self.pairs_)), 0
        for pair, (first, second) in enumerate(self.pairs_):
            rows, f, g = (y == first) | (y == second), means[first], means[second]
            order = np.argsort((g - f) / (np.abs(f) + np.abs(g) + 1))
            cells = X[rows].take(order, axis=1)
            if n_empty := -n_features % n_columns:
                cells = np.pad(cells, ((0, 0), (0, n_empty)))
            matrices = cells.reshape(len(cells), n_columns, -1).transpose(0, 2, 1)
            weights, self.intercept_[pair], objective = alternate(
                matrices, y[rows] == first, self.C
            )
            self.coef_[pair, order] = weights.ravel("F")[:n_features]
            self.objective_ += objective
        return self

    def decision_function(self, X):
        scores = check_array(X, accept_sparse="csr") @ self.coef_.T + self.intercept_
        firsts, seconds = np.eye(len(self.classes_))[self.pairs_.T]
        margins = scores @ (firsts - seconds)
        votes = (scores > 0) @ (firsts - seconds) + seconds.sum(axis=0)
        return votes + margins / (3 * (np.abs(margins) + 1))

    def predict(self, X):
        return self.classes_[self.decision_function(X).argmax(axis=1)]


class AttributorOnSklearn(ClassifierMixin):
    """A plainer recipe than ours: a quarter of the n-grams, no cleaning and no calibration."""

    def fit(self, texts, authors):
        self.counters_ = [
            CountVectorizer(
                analyzer=analyzer,
                ngram_range=sizes,
                max_features=limit,
                lowercase=False,
                **({"token_pattern": r"\w+"} if analyzer == "word" else {}),
            )
            for analyzer, sizes, limit in STYLE_VIEWS
        ]
        views = [_roots(counter.fit_transform(texts)) for counter in self.counters_]
        self.scalers_ = [StandardScaler().fit(view) for view in views]
        X = self._joined(views)
        # One kernel matrix for all authors is scikit-learn's fastest way.
        model = OneVsRestClassifier(SVC(kernel="precomputed", C=3)).fit(X @ X.T, authors)
        self.classes_ = model.classes_
        self.coef_ = normalize([one.dual_coef_[0] @ X[one.support_] for one in model.estimators_])
        return self

    def _joined(self, views):
        scaled = [
            normalize((view - scaler.mean_) / np.sqrt(scaler.scale_))
            for view, scaler in zip(views, self.scalers_, strict=True)
        ]
        return np.hstack(scaled) / np.sqrt(2)

    def decision_function(self, texts):
        views = [_roots(counter.transform(texts)) for counter in self.counters_]
        return self._joined(views) @ self.coef_.T

    def predict(self, texts):
        return self.classes_[self.decision_function(texts).argmax(axis=1)]


def _roots(counts):
    return normalize(counts.astype(np.float32), "l1").sqrt().toarray()
