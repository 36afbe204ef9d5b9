"""A support vector machine for each two-class problem of a classifier."""

from typing import Any

import numpy as np

from ..core.lists import as_lists
from .multiclass import binary_problems
from .smo import SVMSolution, solve_svm


def train_svc(
    X: Any,
    problems: Any,
    *,
    kernel: str,
    gamma: float,
    coef0: float,
    degree: int,
    tol: float,
    max_iter: int | None,
    cache_size: float,
    shrinking: bool = True,
    progress: Any = None,
) -> list[SVMSolution]:
    """Return each machine's own solution, for a `gamma` that is a number.

    Examples
    --------
    >>> from types import SimpleNamespace
    >>> from fastpr.reference.margin import train_svc
    >>> problems = SimpleNamespace(labels=[0, 1, 2], n_classes=3, C=[9] * 3, one_vs_one=True)
    >>> options = dict(gamma=0, coef0=0, degree=0, tol=1e-3, max_iter=None, cache_size=1)
    >>> [each.bias for each in train_svc([[0], [1], [2]], problems, kernel="linear", **options)]
    [1.0, 1.0, 3.0]
    """
    X, solutions = np.array(as_lists(X)), []
    options: Any = {"gamma": gamma, "coef0": coef0, "degree": degree, "max_iter": max_iter}
    for rows, y in binary_problems(problems):
        subset = X[rows][:, rows] if kernel == "precomputed" else X[rows]
        C = [problems.C[row] for row in rows]
        solutions.append(solve_svm(subset, y, C, kernel=kernel, tol=tol, **options))
    return solutions
