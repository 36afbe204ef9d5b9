"""Many two-class machines as one classifier: their problems, their training and their vote."""

import itertools
from typing import NamedTuple

import numpy as np

from .._kernels import machines as kernels
from ._checks import FLOAT64, Array, frozen, is_sparse
from ._gram import KernelMatrix
from ._solver import Budget, side_by_side
from ._svm import Problem, solve

# Half a million pairs.
MOST_PAIRED_CLASSES = 1000
# With so few rows, each pair would spend more on setting up than on kernel values.
FEW_ROWS = 600
REST = -1


class Contests:
    """The two-class problems of a labelling. Rows that cost nothing are left out.

    Each has a positive class, and a negative one or the REST.
    """

    def __init__(self, labels: Array, n_classes: int, costs: Array, *, paired: bool) -> None:
        self._labels, self.costs, self.paired = labels, costs, paired or n_classes == 2
        self._rows = np.flatnonzero(costs)
        sizes = np.bincount(labels[self._rows], minlength=n_classes)
        in_order = self._rows[np.argsort(labels[self._rows], kind="stable")]
        self.members = np.split(in_order, np.cumsum(sizes)[:-1])
        self.most_rows = int(np.sort(sizes)[-2:].sum() if paired else sizes.sum())
        if n_classes == 2:
            self.sides = [(1, 0)]
        elif not paired:
            self.sides = [(positive, REST) for positive in range(n_classes)]
        elif n_classes <= MOST_PAIRED_CLASSES:
            self.sides = list(itertools.combinations(range(n_classes), 2))
        else:
            raise ValueError(
                f"y has {n_classes:,} classes, but one against one takes at most "
                f"{MOST_PAIRED_CLASSES:,}"
            )

    def problem(self, positive: int, negative: int) -> Problem:
        """Return the problem of two sides."""
        rows = self._rows
        if negative != REST:
            rows = np.sort(np.concatenate((self.members[positive], self.members[negative])))
        return Problem(rows, np.where(self._labels[rows] == positive, 1.0, -1.0), self.costs[rows])


class Machine(NamedTuple):
    """A trained machine's support vectors, their alpha * y, and how its training ended."""

    support: Array
    beta: Array
    bias: float
    objective: float
    n_iter: int
    converged: bool


def train_machines(
    matrix: KernelMatrix, contests: Contests, tol: float, most_steps: int | None, cache_bytes: float
) -> list[Machine]:
    """Solve every problem, within one cache."""
    n_rows, n_features = matrix.X.shape
    is_dear = is_sparse(matrix.X) or n_features > n_rows or n_rows <= FEW_ROWS
    if len(contests.sides) > 1 and (is_dear or not contests.paired):
        matrix.keep_whole(cache_bytes / 2)

    def train(sides: tuple[int, int], budget: Budget) -> Machine:
        problem = contests.problem(*sides)
        if len(problem.rows) == 0:
            return Machine(problem.rows, np.empty(0), 0.0, 0.0, 0, True)
        alpha, *ending = solve(matrix, problem, tol, most_steps, budget)
        support = np.flatnonzero(alpha)
        return Machine(problem.rows[support], (alpha * problem.signs)[support], *ending)  # type: ignore[arg-type]

    work = len(contests.sides) * contests.most_rows**2 * (0 if matrix.n_bytes else n_features + 24)
    work += len(contests.sides) * contests.most_rows**2 * 8
    return side_by_side(
        train, contests.sides, contests.most_rows, cache_bytes - matrix.n_bytes, work
    )


def vote(scores: Array, class_sizes: Array, *, by_size: bool = True) -> Array:
    """Return a score for each class from one for each pair. The highest is the winner.

    Among classes with equal votes that is the smallest or, if not `by_size`, the one
    with the widest margins.
    """
    n_classes = len(class_sizes)
    if scores.shape[1] != n_classes * (n_classes - 1) // 2:
        raise ValueError(f"{scores.shape[1]} machines cannot pair off {n_classes} classes")
    out = np.empty((len(scores), n_classes))
    kernels.vote(frozen(scores), frozen(class_sizes, FLOAT64), by_size, np.empty(n_classes), out)
    return out
