"""A seed draws the training rows. The tables are as they come, unscaled."""

from functools import cache, partial

from sklearn import datasets, svm
from sklearn.model_selection import train_test_split

import fastpr
from tests.datasets import has_data, load_table

from . import Job

BUNDLED = ("iris", "wine", "breast_cancer", "digits")
REAL = ("letter", "satellite", "svmguide1", "fashion") if has_data() else ()
MAX_ROWS = 1500


@cache
def table(name):
    if name in BUNDLED:
        return getattr(datasets, f"load_{name}")(return_X_y=True)
    return load_table(name, scaled=False)[:2]


def accuracy(make, name, seed):
    X, y = table(name)
    size = min(len(X) // 2, MAX_ROWS)
    X, X_test, y, y_test = train_test_split(
        X, y, train_size=size, test_size=size, stratify=y, random_state=seed
    )
    return make().fit(X, y).score(X_test, y_test)


JOBS = [
    Job(
        f"`{kind}` {name}",
        "accuracy",
        partial(accuracy, getattr(fastpr, kind), name),
        "scikit-learn",
        partial(accuracy, getattr(svm, kind), name),
        n_seeds=3 if name == "fashion" else 10,
    )
    for kind in ("SVC", "LinearSVC")
    for name in BUNDLED + REAL
]
