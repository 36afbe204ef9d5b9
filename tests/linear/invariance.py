import fastpr

from ..cases import Case, blobs

PERCEPTRON = {
    "learning_rate": 0.1,
    "rule": "batch",
    "init": "bisector",
    "max_iter": 1,
    "tol": 0.5,
    "n_iter_no_change": 1,
    "shuffle": False,
    "standardize": False,
    "average": False,
    "trace": True,
}


def two_classes(*args, **keywords):
    X, y = blobs(*args, **keywords)
    return X, y % 2


CASES = {
    "Perceptron": Case(fastpr.Perceptron(), fit_parameters=PERCEPTRON),
    "Perceptron, two classes": Case(fastpr.Perceptron(), two_classes, fit_parameters=PERCEPTRON),
    "Perceptron, batch": Case(
        fastpr.Perceptron(rule="batch", init="bisector", max_iter=30),
        fit_parameters=PERCEPTRON,
        exempt={
            "relative weights": "the batch rule's weights are counts of rows",
            "stream": "the batch rule makes one step a call, however many rows it has",
            "sorted stream": "the batch rule makes one step a call, however many rows it has",
        },
    ),
    "TwoLayerPerceptron": Case(fastpr.TwoLayerPerceptron(), fit_parameters={"max_hidden": 1}),
    "MinimumDistanceClassifier": Case(
        fastpr.MinimumDistanceClassifier(), fit_parameters={"prototypes": [[0] * 5] * 4}
    ),
    "MinimumDistanceClassifier, two classes": Case(
        fastpr.MinimumDistanceClassifier(),
        two_classes,
        fit_parameters={"prototypes": [[0] * 5] * 2},
    ),
}
