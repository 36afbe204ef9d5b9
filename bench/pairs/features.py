"""Features, naive Bayes and boosting, beside their peers."""

from types import SimpleNamespace

import numpy as np
from sklearn import decomposition, discriminant_analysis, ensemble, feature_selection, naive_bayes

import fastpr

from .pair import CLASSIFY, Pair


class Projecting:
    """Gives the sweep, which passes only X, the calls that need labels or projected rows."""

    def __init__(self, model):
        self.model = model

    def fit(self, X, y):
        self.y, self.projected = y, np.asarray(self.model.fit(X, y).transform(X))
        return self

    def fit_transform(self, X):
        return self.model.fit_transform(X, self.y)

    def inverse_transform(self, X):
        return self.model.inverse_transform(self.projected[: len(X)])


def projecting(pair, methods):
    return Pair(
        lambda: Projecting(pair.ours()), lambda: Projecting(pair.peer()), methods, pair.usual
    )


def functions(ours, peer):
    return Pair(lambda: SimpleNamespace(fit=ours), lambda: SimpleNamespace(fit=peer), "fit")


def by_class(measure):
    return lambda X, y: np.array([measure(np.asarray(X)[y == k]) for k in np.unique(y)])


def numpy_separability(X, y):
    mean, variance = by_class(lambda rows: (rows.mean(0), rows.var(0)))(X, y).swapaxes(0, 1)
    return np.abs(mean - mean[:, None]) / np.sqrt(variance + variance[:, None])


def f_test():
    return feature_selection.SelectPercentile(percentile=50)


PAIRS = {
    "stability": functions(
        fastpr.stability, by_class(lambda rows: rows.std(0) / abs(rows.mean(0)))
    ),
    "separability": functions(fastpr.separability, numpy_separability),
    "similarity": functions(fastpr.similarity, by_class(lambda rows: np.corrcoef(rows.T))),
    "FeatureSelector": Pair(fastpr.FeatureSelector, f_test, "fit transform"),
    # Like the peer, this one does not compare features with each other.
    "FeatureSelector(max_similarity=None)": Pair(
        lambda: fastpr.FeatureSelector(max_similarity=None), f_test, "fit"
    ),
    "PCA": Pair(fastpr.PCA, decomposition.PCA, "fit transform"),
    "PCA(2)": Pair(
        lambda: fastpr.PCA(2), lambda: decomposition.IncrementalPCA(2), "partial_fit", 3000
    ),
    "HebbianPCA": Pair(
        fastpr.HebbianPCA,
        lambda: decomposition.IncrementalPCA(2),
        "fit partial_fit transform",
        3000,
    ),
    "LDA": Pair(
        fastpr.LDA,
        discriminant_analysis.LinearDiscriminantAnalysis,
        f"{CLASSIFY} predict_proba predict_log_proba transform",
        3000,
    ),
    "NaiveBayes": Pair(
        fastpr.NaiveBayes, naive_bayes.GaussianNB, "fit partial_fit predict predict_proba"
    ),
    "AdaBoost": Pair(
        fastpr.AdaBoost, ensemble.AdaBoostClassifier, "fit predict predict_proba", 300
    ),
}
PAIRS |= {
    f"fitted {name}": projecting(
        PAIRS[name], "fit_transform" + " inverse_transform" * (name != "LDA")
    )
    for name in ("FeatureSelector", "PCA", "HebbianPCA", "LDA")
}
