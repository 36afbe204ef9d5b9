"""Jobs that fit a classifier with no parameters on a real table."""

import functools

import numpy as np
from sklearn import datasets
from sklearn.model_selection import train_test_split

from tests.datasets import has_data, load_table

from . import Job

BUNDLED = ("wine", "breast_cancer", "digits")
TABLES = (*BUNDLED, *("letter", "satellite", "svmguide1") * has_data())


def split(name, seed):
    """Return unscaled X, X_test, y and y_test: 70% of the rows, at random, and the others."""
    if name in BUNDLED:
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    else:
        X, y, X_test, y_test = load_table(name, scaled=False)
        X, y = np.vstack([X, X_test]), np.append(y, y_test)
    return train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)


def accuracy(kind, name, seed):
    X, X_test, y, y_test = split(name, seed)
    return 100 * kind().fit(X, y).score(X_test, y_test)


def races(ours, theirs, names=TABLES, n_seeds=10):
    return [
        Job(
            f"`{ours.__name__}`, {name.replace('_', ' ')}",
            "accuracy, %",
            functools.partial(accuracy, ours, name),
            f"sklearn {theirs.__name__}",
            functools.partial(accuracy, theirs, name),
            n_seeds,
        )
        for name in names
    ]
