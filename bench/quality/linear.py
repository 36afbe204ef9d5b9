from sklearn import linear_model
from sklearn.neighbors import NearestCentroid
from sklearn.neural_network import MLPClassifier

from fastpr import MinimumDistanceClassifier, Perceptron, TwoLayerPerceptron

from ._classifiers import BUNDLED, races

JOBS = [
    *races(Perceptron, linear_model.Perceptron),
    *races(TwoLayerPerceptron, MLPClassifier, BUNDLED, n_seeds=5),
    *races(MinimumDistanceClassifier, NearestCentroid, BUNDLED),
]
