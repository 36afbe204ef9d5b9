from functools import partial

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from fastpr import backend

from .race import OURS, Race, as_test
from .workloads import DTYPES, table, title

C = 10


def two_classes(name, dtype, n_rows):
    X, y, X_test, y_test = table(name, dtype, n_rows)
    signs, test_signs = (np.where(labels <= y.max() // 2, -1, 1) for labels in (y, y_test))
    return X, signs, X_test, test_signs, float(1 / (X.shape[1] * X.var()))


def ours(data):
    X, y, X_test, y_test, gamma = data

    def quality(solution):
        support = solution.alpha > 0
        scores = rbf_kernel(X_test, X[support], gamma) @ (solution.alpha * y)[support]
        return f"{np.mean(np.sign(scores + solution.bias) == y_test):.1%}"

    return lambda: backend.solve_svm(X, y, C, kernel="rbf", gamma=gamma), quality


def svc(module, data):
    X, y, X_test, y_test, gamma = data
    model = pytest.importorskip(module).SVC(C=C, gamma=gamma)
    return lambda: model.fit(X, y), lambda fitted: f"{fitted.score(X_test, y_test):.1%}"


test_solver = as_test(
    *(
        Race(
            f"`solve_svm` {part}{title(name)}, two classes, {dtype}",
            4,
            partial(two_classes, name, dtype, n_rows),
            {OURS: ours, "LIBSVM": partial(svc, "sklearn.svm")},
        )
        for part, name, n_rows in (("", "letter", None), ("8k of ", "fashion", 8000))
        for dtype in DTYPES
    )
)
