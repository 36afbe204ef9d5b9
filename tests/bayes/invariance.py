import numpy as np

import fastpr

from ..cases import TABLES, Case, blobs

PARAMETERS = {"m": 50, "categorical": [1], "forgetting": 0.5, "var_smoothing": 3, "alpha": 9}
PARAMETERS |= {"priors": [1, 1, 1, 9], "class_prior": [9, 1, 1, 1], "fit_prior": False}
COUNTS = {"relative weights": "weights of mean 1 or more are counts, to which m rows are added"}
# A categorical column is no column of numbers here.
NUMBERS = {name: form for name, form in TABLES.items() if name != "pandas categorical"}


def one_column_of_codes(*args, **keywords):
    X, y = blobs(*args, **keywords)
    X[:, 1] = np.round(X[:, 1])
    return X, y


CASES = {
    "NaiveBayes": Case(
        fastpr.NaiveBayes(), containers=NUMBERS, fit_parameters=PARAMETERS, exempt=COUNTS
    ),
    "NaiveBayes, categories": Case(
        fastpr.NaiveBayes(categorical=[1]),
        one_column_of_codes,
        fit_parameters=PARAMETERS | {"categorical": "all"},
        exempt=COUNTS,
    ),
    "NaiveBayes, Laplace": Case(
        fastpr.NaiveBayes(alpha=1, categorical=[1]),
        one_column_of_codes,
        fit_parameters=PARAMETERS,
        exempt=COUNTS,
    ),
    "NaiveBayes, frequencies": Case(
        fastpr.NaiveBayes(m=0, categorical=[1]), one_column_of_codes, fit_parameters=PARAMETERS
    ),
}
