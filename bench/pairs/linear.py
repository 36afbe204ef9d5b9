"""Linear classifiers, beside their peers."""

from sklearn import linear_model, neighbors, neural_network

import fastpr

from .pair import CLASSIFY, Pair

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
}
