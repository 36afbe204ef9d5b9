"""Training all the machines of `LinearSVC`."""

from typing import Any, NamedTuple

import numpy as np

from ..core.blas import serial_blas
from ..core.blocks import split_rows
from ..core.checks import Array, check_cells
from ..core.threads import map_threads
from .coordinate_descent import LINE_MACHINES, DualDescent
from .design import Design
from .linear_svm import Limits, finite_rows, solve_machines, suits_descent
from .multiclass import BinaryProblems
from .newton import Objective

# Weights are turned from rows into columns this many features at a time, within the cache.
TRANSPOSED_FEATURES = 2048
# No other method stands behind the joint machine's descent, so it has this many times the passes.
JOINT_PASSES = 100


class LinearSVCSolution(NamedTuple):
    """A row of weights and a bias for each class, or one for two classes."""

    coef: Array
    bias: Array
    n_iter: int
    converged: bool


def train_linear_svc(
    X: Any, problems: BinaryProblems, objective: Objective, limits: Limits
) -> LinearSVCSolution:
    """Train each class against the rest, whose rows have their `base_C` if they are several."""
    X = finite_rows(X)
    problems.check_linear(X.shape[1])
    rest_C = problems.C if len(problems) == 1 else problems.base_C
    rows, positives = np.flatnonzero(rest_C), np.array(problems.class_pairs)[:, 0]
    design = Design(X, np.zeros(X.shape[1]), rows, objective.constant)
    coef, bias = np.empty((len(problems), X.shape[1]), order="F"), np.empty(len(problems))
    step = LINE_MACHINES if suits_descent(design) and not objective.is_l1 else 1

    def train(first: int) -> tuple[int, bool]:
        machines = slice(first, first + step)
        is_positive = problems.labels[rows, None] == positives[machines]
        bounds = np.where(is_positive, problems.C[rows, None], -rest_C[rows, None])
        weights, bias[machines], _, n_iter, converged = zip(
            *solve_machines(design, bounds, objective, limits), strict=True
        )
        for features in split_rows(X.shape[1], TRANSPOSED_FEATURES * LINE_MACHINES // len(weights)):
            for machine, own in enumerate(weights, first):
                coef[machine, features] = own[features]
        return max(n_iter), all(converged)

    with serial_blas():
        n_iter, converged = zip(*map_threads(train, range(0, len(problems), step)), strict=True)
    return LinearSVCSolution(coef, bias, max(n_iter), all(converged))


@np.errstate(all="ignore")
def train_crammer_singer(
    X: Any, problems: BinaryProblems, intercept_scaling: float, limits: Limits
) -> LinearSVCSolution:
    """Train the joint machine of Crammer and Singer (2001)."""
    X, rows, n_classes = finite_rows(X), np.flatnonzero(problems.C), problems.n_classes
    check_cells(f"{n_classes:,} classes by X's rows and features", n_classes * sum(X.shape))
    design = Design(X, np.zeros(X.shape[1]), rows, intercept_scaling)
    bounds = (problems.labels[rows, None] == np.arange(n_classes)) * problems.C[rows, None]
    descent = DualDescent(design, bounds, Objective(False, False, intercept_scaling), is_joint=True)
    with serial_blas():
        ending = descent.run(*limits._replace(max_iter=JOINT_PASSES * limits.max_iter))
    coef, bias = descent.coef, descent.bias
    if n_classes == 2:
        coef, bias = np.diff(coef, axis=0), np.diff(bias)
    return LinearSVCSolution(np.array(coef, order="F"), bias.copy(), *ending)
