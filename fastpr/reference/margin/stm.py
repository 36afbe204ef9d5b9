"""The support tensor machine, by alternating linear SVMs."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from ..core.lists import Matrix, Vector, as_lists, dot, one_each
from .multiclass import binary_problems
from .smo import solve_svm


class STMSolution(NamedTuple):
    """A vector for each mode, the bias, the objective after each solve, and how it ended."""

    factors: list[Any]
    bias: float
    objectives: Any
    n_iter: int
    converged: bool


def contract(tensor: Any, factors: Matrix, mode: int) -> Vector:
    """Multiply a tensor by every factor but that of one mode."""
    vector = [0.0] * tensor.shape[mode]
    for cell in itertools.product(*map(range, tensor.shape)):
        weight = math.prod(factors[k][i] for k, i in enumerate(cell) if k != mode)
        vector[cell[mode]] += weight * float(tensor[cell])
    return vector


def best_factor(rows: Matrix, signs: Vector, costs: Vector) -> tuple[Vector, float, float]:
    """Return a linear SVM's weights, bias and objective."""
    alpha, bias, objective, _, _ = solve_svm(rows, signs, costs, tol=1e-9, max_iter=50_000)
    beta = [a * sign for a, sign in zip(alpha, signs, strict=True)]
    return [dot(beta, list(column)) for column in zip(*rows, strict=True)], bias, objective


def singular_vectors(tensor: Any) -> Matrix:
    """Return the leading singular vector of the first mode, then those of what it leaves."""
    factors = []
    for size in tensor.shape:
        unfolded = tensor.reshape(size, -1)
        factors.append(as_lists(np.linalg.svd(unfolded)[0][:, 0]))
        tensor = factors[-1] @ unfolded
    return factors


def solve_stm(
    X: Any, y: Any, C: Any = 1.0, *, tol: float = 1e-3, max_iter: int = 100
) -> STMSolution:
    """Minimise ½ |u|² |v|² ... + Σ C ξ, for the score of X contracted with u, v, ...

    With all other factors fixed at length 1, that is a linear SVM in the one that is left.

    Examples
    --------
    >>> from fastpr.reference import solve_stm
    >>> solution = solve_stm([[[1, 1], [0, 0]], [[0, 0], [1, 1]]], [1, -1])
    >>> round(float(solution.objectives[-1]), 3)
    0.5
    """
    tensors, signs = np.asarray(X, float), as_lists(y)
    costs, shape = one_each(C, len(signs)), tensors.shape[1:]
    factors = [[1 / math.sqrt(size)] * size for size in shape]

    # If the first factor comes out as nothing, start from the classes' difference instead.
    rows = [contract(tensor, factors, len(shape) - 1) for tensor in tensors]
    weights = best_factor(rows, signs, costs)[0]
    scores = [dot(weights, row) for row in rows]
    if all(abs(score - sum(scores) / len(scores)) < 0.01 for score in scores):
        positive, negative = (
            np.average(tensors, 0, [c * (s == side) for c, s in zip(costs, signs, strict=True)])
            for side in (1, -1)
        )
        if (positive != negative).any():
            factors = singular_vectors(positive - negative)

    objectives: Vector = []
    n_iter, converged = 0, False
    while n_iter < max_iter and not converged:
        before = objectives[-1] if objectives else math.inf
        for mode in reversed(range(len(shape))):
            rows = [contract(tensor, factors, mode) for tensor in tensors]
            weights, bias, objective = best_factor(rows, signs, costs)
            length = math.hypot(*weights)
            if length > 0:
                factors[mode] = [weight / length for weight in weights]
            objectives.append(objective)
        n_iter += 1
        converged = before - objectives[-1] <= tol * objectives[-1]

    factors[0] = [length * weight for weight in factors[0]]
    return STMSolution(list(map(np.array, factors)), bias, np.array(objectives), n_iter, converged)


def train_stm(
    X: Any, problems: Any, shape: tuple[int, ...], cells: Any, tol: float, max_iter: int
) -> tuple[list[STMSolution], Any]:
    """Fold the rows into each machine's cells and solve. Also return each feature's weight.

    Examples
    --------
    >>> from types import SimpleNamespace
    >>> from fastpr.reference.margin import train_stm
    >>> problems = SimpleNamespace(labels=[0, 1], n_classes=2, C=[9, 9])
    >>> train_stm([[0, 0], [0, 2]], problems, (2, 2), [[0, 3]], 1e-6, 9)[1].round(3)
    array([[0., 1.]])
    """
    X, solutions, coef = np.array(as_lists(X)), [], []
    for (rows, y), own_cells in zip(binary_problems(problems), cells, strict=True):
        places, tensors = np.unravel_index(own_cells, shape), np.zeros((len(rows), *shape))
        tensors[:, *places] = X[rows]
        C = [problems.C[row] for row in rows]
        solutions.append(solve_stm(tensors, y, C, tol=tol, max_iter=max_iter))
        coef.append(math.prod(u[i] for u, i in zip(solutions[-1].factors, places, strict=True)))
    return solutions, np.array(coef)
