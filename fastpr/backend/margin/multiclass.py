"""Many two-class machines as one classifier: their problems, their training and their vote."""

import itertools
from typing import NamedTuple

import numpy as np

from ..._kernels.margin import multiclass as kernels
from ..._kernels.margin import small_smo
from ..core.checks import FLOAT64, Array, all_finite, is_sparse, readonly
from ..core.layout import DOUBLE_LANES
from .gram import KernelMatrix
from .smo import SMALL_PROBLEM, Budget, side_by_side
from .svm import Problem, solve

# Half a million pairs.
MAX_PAIRED_CLASSES = 1000
# Small problems are solved in batches of about this many kernel values, in these steps a row.
BATCH_WORK, QUICK_STEPS = 1_000_000, 200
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
        elif n_classes <= MAX_PAIRED_CLASSES:
            self.sides = list(itertools.combinations(range(n_classes), 2))
        else:
            raise ValueError(
                f"y has {n_classes:,} classes, but one against one takes at most "
                f"{MAX_PAIRED_CLASSES:,}"
            )

    def problem(self, positive: int, negative: int) -> Problem:
        """Return the problem of two sides."""
        rows = self._rows
        if negative != REST:
            rows = np.sort(np.concatenate((self.members[positive], self.members[negative])))
        return Problem(rows, np.where(self._labels[rows] == positive, 1.0, -1.0), self.costs[rows])


class Machines(NamedTuple):
    """Trained machines. Machine m has the entries from starts[m] on of `rows` and `beta`."""

    rows: Array  # the support vectors
    beta: Array  # their alpha * y
    starts: Array
    bias: Array
    objective: Array
    n_iter: Array
    converged: Array


class _Trained(NamedTuple):
    """The same for some consecutive machines, with a row of `reports` for each."""

    rows: Array
    beta: Array
    sizes: Array
    reports: Array


def train_machines(
    matrix: KernelMatrix, contests: Contests, tol: float, most_steps: int | None, cache_bytes: float
) -> Machines:
    """Solve every problem, within one cache."""
    (n_rows, n_features), size, sides = matrix.X.shape, contests.most_rows, contests.sides
    is_small = size <= SMALL_PROBLEM and 16 * size**2 <= cache_bytes / 4
    is_shared = is_sparse(matrix.X) or n_features > n_rows or not contests.paired
    if is_small or (is_shared and len(sides) > 1):
        matrix.keep_whole(cache_bytes / 2)

    def train_one(pair: tuple[int, int], budget: Budget) -> _Trained:
        problem = contests.problem(*pair)
        if len(problem.rows) == 0:
            return _Trained(
                problem.rows, np.empty(0), np.zeros(1, np.intp), np.array([[0, 0, 0, 1]])
            )
        alpha, *report = solve(matrix, problem, tol, most_steps, budget)
        support = np.flatnonzero(alpha)
        beta = (alpha * problem.signs)[support]
        return _Trained(problem.rows[support], beta, np.array([len(support)]), np.array([report]))

    def train_batch(batch: slice, budget: Budget) -> _Trained:
        budget.check()
        trained = _train_small(matrix, contests, sides[batch], tol, most_steps)
        return trained or _joined([train_one(pair, budget) for pair in sides[batch]])

    room = (size, cache_bytes - matrix.n_bytes)
    if is_small and matrix.whole is not None and contests.paired:
        step = BATCH_WORK // (size + 32) ** 2 + 1
        batches = [slice(first, first + step) for first in range(0, len(sides), step)]
        parts = side_by_side(train_batch, batches, *room, 8 * len(sides) * size**2)
    else:
        work = len(sides) * size**2 * (8 if matrix.whole is not None else n_features + 32)
        parts = side_by_side(train_one, sides, *room, work)
    rows, beta, sizes, reports = _joined(parts)
    bias, objective, n_iter, converged = reports.T.astype(FLOAT64, order="C")
    starts = np.concatenate(([0], np.cumsum(sizes)))
    return Machines(rows, beta, starts, bias, objective, n_iter.astype(np.int64), converged > 0)


def _joined(parts: list[_Trained]) -> _Trained:
    return parts[0] if len(parts) == 1 else _Trained(*map(np.concatenate, zip(*parts, strict=True)))


def _train_small(
    matrix: KernelMatrix,
    contests: Contests,
    pairs: list[tuple[int, int]],
    tol: float,
    most_steps: int | None,
) -> _Trained | None:
    """Train pairs in one short call. Return None if any needs longer, or overflows."""
    groups = [contests.members[side] for pair in pairs for side in pair]
    lengths, rows = np.fromiter(map(len, groups), np.intp), np.concatenate(groups)
    signs = np.repeat(np.tile([1.0, -1.0], len(pairs)), lengths)
    starts = np.concatenate(([0], np.cumsum(lengths)[1::2]))
    size = contests.most_rows + 2 * DOUBLE_LANES
    subproblem = (np.zeros((5, size)), np.zeros((size, size)), np.empty(size, bool))
    slots = np.arange(matrix.X.shape[0])
    steps = QUICK_STEPS * contests.most_rows
    beta, reports = np.empty(len(rows)), np.empty((len(pairs), 4))
    are_solved = small_smo.solve_many(
        (matrix.whole, slots, slots, slots),  # type: ignore[arg-type]
        (rows, signs, contests.costs[rows]),
        starts,
        subproblem,
        tol,
        steps if most_steps is None else min(steps, most_steps),
        beta,
        reports,
    )
    if not (are_solved and all_finite(reports)):
        return None
    support = np.flatnonzero(beta)
    return _Trained(rows[support], beta[support], np.diff(support.searchsorted(starts)), reports)


def vote(scores: Array, class_sizes: Array, *, by_size: bool = True) -> Array:
    """Return a score for each class from one for each pair. The highest is the winner.

    Among classes with equal votes that is the smallest or, if not `by_size`, the one
    with the widest margins.
    """
    n_classes = len(class_sizes)
    if scores.shape[1] != n_classes * (n_classes - 1) // 2:
        raise ValueError(f"{scores.shape[1]} machines cannot pair off {n_classes} classes")
    tallies, out = np.empty((n_classes, 2, DOUBLE_LANES)), np.empty((n_classes, len(scores)))
    kernels.vote(readonly(scores.T), readonly(class_sizes, FLOAT64), by_size, tallies, out)
    return out.T
