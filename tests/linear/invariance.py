import fastpr

from ..cases import TABLES, Case, blobs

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
    "eta0": 0.1,
    "penalty": "l2",
    "alpha": 0.1,
    "l1_ratio": 0.9,
    "fit_intercept": False,
    "class_weight": "balanced",
    "early_stopping": True,
    "validation_fraction": 0.5,
    "warm_start": True,
    "n_jobs": 2,
}
ORIGIN = dict.fromkeys(("constant column", "offset"), "this rule sees where the origin is")
STREAMS = ("stream", "sorted stream")


def perceptron(data=blobs, exempt=None, containers=TABLES, **parameters):
    model = fastpr.Perceptron(**parameters)
    return Case(
        model, data, containers, fit_parameters=PERCEPTRON, reports=("t_",), exempt=exempt or {}
    )


def two_classes(*args, **keywords):
    X, y = blobs(*args, **keywords)
    return X, y % 2


CASES = {
    "Perceptron": perceptron(),
    "Perceptron, two classes": perceptron(two_classes),
    "Perceptron, batch": perceptron(
        rule="batch",
        init="bisector",
        max_iter=30,
        exempt={"relative weights": "the batch rule's weights are counts of rows"}
        | dict.fromkeys(STREAMS, "the batch rule makes one step a call, however many rows it has"),
    ),
    "Perceptron, no intercept": perceptron(fit_intercept=False, exempt=ORIGIN),
    "Perceptron, early stopping": perceptron(early_stopping=True),
    "Perceptron, penalty": perceptron(
        penalty="elasticnet",
        # Sparse rows have steps of their own, as in scikit-learn.
        containers={
            name: form
            for name, form in TABLES.items()
            if name not in ("csr", "coo matrix", "pandas sparse")
        },
        exempt=ORIGIN
        | {"relative weights": "weights multiply the corrections, but not the penalty"}
        | dict.fromkeys(STREAMS, "the last weights follow the latest few errors"),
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
