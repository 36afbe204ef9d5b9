import fastpr

from ..cases import Case

CASES = {
    "Perceptron": Case(fastpr.Perceptron()),
    "TwoLayerPerceptron": Case(fastpr.TwoLayerPerceptron()),
    "MinimumDistanceClassifier": Case(fastpr.MinimumDistanceClassifier()),
}
