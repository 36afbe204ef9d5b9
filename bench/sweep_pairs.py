"""Each estimator beside its peer, with default parameters, for `bench.sweep`."""

import dataclasses
from collections.abc import Callable

import numpy as np
from hmmlearn import hmm
from minisom import MiniSom
from sklearn import (
    cluster,
    decomposition,
    discriminant_analysis,
    ensemble,
    feature_selection,
    linear_model,
    naive_bayes,
    neighbors,
    neural_network,
    svm,
)
from sklearn.feature_extraction.text import CountVectorizer

import fastpr

CLASSIFY = "fit predict decision_function score"


@dataclasses.dataclass
class Pair:
    """`usual` is the usual number of rows at up to 30 features; wider tables have a tenth."""

    ours: Callable
    peer: Callable
    methods: str
    usual: int = 10_000
    sparse: bool = False
    kind: str = "table"


class MiniSomPeer:
    """MiniSom under our names, with its documented map size and one epoch."""

    def fit(self, X, y=None):
        side = round((5 * len(X) ** 0.5) ** 0.5)
        self.som = MiniSom(side, side, X.shape[1], random_seed=0)
        self.som.random_weights_init(np.asarray(X))
        return self.partial_fit(X)

    def partial_fit(self, X, y=None):
        if not hasattr(self, "som"):
            return self.fit(X)
        self.som.train(np.asarray(X), len(X), random_order=True)
        return self

    def predict(self, X):
        return self.som._distance_from_weights(np.asarray(X)).argmin(axis=1)

    def quantization_error(self, X):
        return self.som.quantization_error(np.asarray(X))

    def topographic_error(self, X):
        return self.som.topographic_error(np.asarray(X))

    def hits(self, X):
        return self.som.activation_response(np.asarray(X))


PAIRS = {
    "Perceptron": Pair(
        fastpr.Perceptron, linear_model.Perceptron, f"{CLASSIFY} partial_fit", sparse=True
    ),
    "TwoLayerPerceptron": Pair(
        fastpr.TwoLayerPerceptron,
        lambda: neural_network.MLPClassifier(max_iter=20),
        "fit predict",
        1000,
    ),
    "MinimumDistance": Pair(
        fastpr.MinimumDistanceClassifier, neighbors.NearestCentroid, "fit predict score"
    ),
    "KMeans": Pair(
        lambda: fastpr.KMeans(random_state=0),
        lambda: cluster.KMeans(random_state=0),
        "fit predict transform score",
        sparse=True,
    ),
    "OnlineKMeans": Pair(
        lambda: fastpr.OnlineKMeans(random_state=0),
        lambda: cluster.MiniBatchKMeans(random_state=0),
        "fit partial_fit predict",
        sparse=True,
    ),
    # No LVQ runs on current scikit-learn. Predicting is a search of as many neighbours.
    "LVQ": Pair(lambda: fastpr.LVQ(1), neighbors.NearestCentroid, "predict"),
    "SOM": Pair(
        fastpr.SOM,
        MiniSomPeer,
        "fit partial_fit predict quantization_error topographic_error hits",
        500,
    ),
    "FeatureSelector": Pair(
        fastpr.FeatureSelector,
        lambda: feature_selection.SelectPercentile(percentile=50),
        "fit transform",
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
        f"{CLASSIFY} predict_proba transform",
        3000,
    ),
    "NaiveBayes": Pair(
        fastpr.NaiveBayes, naive_bayes.GaussianNB, "fit partial_fit predict predict_proba"
    ),
    "AdaBoost": Pair(
        fastpr.AdaBoost, ensemble.AdaBoostClassifier, "fit predict predict_proba", 300
    ),
    "SVC": Pair(fastpr.SVC, svm.SVC, CLASSIFY, 600, sparse=True),
    "GaussianHMM": Pair(
        lambda: fastpr.GaussianHMM(4, n_iter=10, random_state=0),
        lambda: hmm.GaussianHMM(4, random_state=0, implementation="scaling"),
        "fit predict predict_proba score",
        1000,
        kind="series",
    ),
    "CategoricalHMM": Pair(
        lambda: fastpr.CategoricalHMM(4, n_iter=10, random_state=0),
        lambda: hmm.CategoricalHMM(4, random_state=0, implementation="scaling"),
        "fit predict predict_proba score",
        kind="symbols",
    ),
    "NgramVectorizer": Pair(
        fastpr.NgramVectorizer,
        lambda: CountVectorizer(analyzer="char"),
        "fit transform fit_transform",
        1000,
        kind="texts",
    ),
}
