"""The decision values of support vector machines."""

import itertools
from typing import Any

import numpy as np

from ..core.lists import as_lists
from .smo import kernel_value


def decision_values(X: Any, model: Any, bias: Any, finish: Any, *, by_sign: bool = False) -> Any:
    """Return what `finish` makes of Σ α y K(vector, x) + bias, for each row and machine.

    Examples
    --------
    >>> from types import SimpleNamespace
    >>> from fastpr.reference.margin import decision_values
    >>> dual_coef = [-0.5, 0.5], [0, 1], [0, 2]
    >>> model = SimpleNamespace(kernel="precomputed", support=[1, 2], dual_coef=dual_coef)
    >>> decision_values([[9.0, 1.0, 3.0]], model, [0.25], lambda values: values)
    array([[1.25]])
    """
    (beta, vector, indptr), values = model.dual_coef, []
    for x in as_lists(X):
        if model.kernel == "precomputed":
            K = [x[column] for column in model.support]
        else:
            K = [
                kernel_value(v, x, model.kernel, *model.function[1:])
                for v in as_lists(model.vectors)
            ]
        machines = itertools.pairwise(indptr)
        values.append([sum(beta[t] * K[vector[t]] for t in range(*terms)) for terms in machines])
    return finish(np.array(values) + bias)
