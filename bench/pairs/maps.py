"""Maps and online learners, beside their peers."""

import numpy as np
from minisom import MiniSom
from sklearn import cluster, neighbors

import fastpr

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


PAIRS = {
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
}
