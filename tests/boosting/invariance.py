import fastpr

from ..cases import Case
from ..linear.invariance import two_classes

SETTINGS = {
    "fit_parameters": {
        "estimator": fastpr.Perceptron(),
        "n_estimators": 1,
        "learning_rate": 0.1,
        "criterion": "error",
    },
    "reports": ("estimator_errors_",),
}

CASES = {
    "AdaBoost": Case(fastpr.AdaBoost(), **SETTINGS),
    "AdaBoost, two classes": Case(fastpr.AdaBoost(), two_classes, **SETTINGS),
    "AdaBoost, members": Case(
        fastpr.AdaBoost(fastpr.MinimumDistanceClassifier(), n_estimators=5), **SETTINGS
    ),
}
