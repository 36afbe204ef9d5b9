"""Linear classifiers, naive Bayes and boosting, beside their peers."""

from sklearn import ensemble, linear_model, naive_bayes, neighbors, neural_network

import fastpr

from .pair import CLASSIFY, Pair

PAIRS = {
    "Perceptron": Pair(
        fastpr.Perceptron, linear_model.Perceptron, f"{CLASSIFY} partial_fit", sparse=True
    ),
    "TwoLayerPerceptron": Pair(
        fastpr.TwoLayerPerceptron,
        lambda: neural_network.MLPClassifier(max_iter=20),
        "fit predict score",
        1000,
    ),
    "MinimumDistance": Pair(fastpr.MinimumDistanceClassifier, neighbors.NearestCentroid, CLASSIFY),
    # NearestCentroid has no partial_fit. This peer keeps the same means, and variances too.
    "MinimumDistance(stream)": Pair(
        fastpr.MinimumDistanceClassifier, naive_bayes.GaussianNB, "partial_fit"
    ),
    "NaiveBayes(scores)": Pair(
        fastpr.NaiveBayes, naive_bayes.GaussianNB, "predict_log_proba score"
    ),
    "AdaBoost(scores)": Pair(
        fastpr.AdaBoost,
        ensemble.AdaBoostClassifier,
        "decision_function predict_log_proba score",
        300,
    ),
}
