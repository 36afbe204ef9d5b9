"""Maps and online learners, beside their peers."""

import numpy as np
from minisom import MiniSom
from sklearn import cluster, neighbors

import fastpr

from ..numpy_lvq import NumPyLVQ
from .pair import Pair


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

    def transform(self, X):
        return np.column_stack(np.unravel_index(self.predict(X), self.som.get_weights().shape[:2]))

    def score(self, X, y=None):
        return -self.quantization_error(X)

    def u_matrix(self, X):
        return self.som.distance_map("mean")

    def impute(self, X):
        """MiniSom takes no NaN. This is what it would need to fill any."""
        return self.som.quantization(np.asarray(X))


class MiniSomClassifier:
    """A map labelled by `labels_map`, as in MiniSom's example, but predicting all rows at once."""

    def fit(self, X, y):
        self.map = MiniSomPeer().fit(X)
        self.votes = np.ones((*self.map.som.get_weights().shape[:2], y.max() + 1)) * 1e-9
        for unit, counts in self.map.som.labels_map(np.asarray(X), y).items():
            self.votes[unit][list(counts)] = list(counts.values())
        self.shares = (self.votes / self.votes.sum(axis=2, keepdims=True)).reshape(-1, y.max() + 1)
        self.labels = self.shares.argmax(axis=1)
        return self

    def predict(self, X):
        return self.labels[self.map.predict(X)]

    def predict_proba(self, X):
        return self.shares[self.map.predict(X)]

    def score(self, X, y):
        return np.mean(self.predict(X) == y)


class SweptSOM(fastpr.SOM):
    """The sweep passes rows to every method."""

    def u_matrix(self, X):
        return super().u_matrix()


PAIRS = {
    "OnlineKMeans": Pair(
        lambda: fastpr.OnlineKMeans(random_state=0),
        lambda: cluster.MiniBatchKMeans(random_state=0),
        "fit partial_fit predict transform score",
        sparse=True,
    ),
    # No LVQ runs on current scikit-learn. Predicting is a search of as many neighbours.
    "LVQ": Pair(
        lambda: fastpr.LVQ(1), neighbors.NearestCentroid, "predict decision_function score"
    ),
    "LVQ training": Pair(lambda: fastpr.LVQ(random_state=0), NumPyLVQ, "fit partial_fit", 200),
    "SOM": Pair(
        SweptSOM,
        MiniSomPeer,
        "fit partial_fit predict transform score quantization_error topographic_error hits "
        "u_matrix impute",
        500,
    ),
    "SOMClassifier": Pair(
        fastpr.SOMClassifier, MiniSomClassifier, "fit predict predict_proba score", 500
    ),
}
