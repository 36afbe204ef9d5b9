"""The decomposition solver: its cache, and the rows that it sets aside."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ..._kernels.margin import decomposition, smo
from ..core.blocks import split_rows
from ..core.checks import FLOAT64, Array, readonly
from ..core.layout import CACHE_LINE_BYTES, WIDEST_PANEL, aligned_empty, padded, round_up
from ..core.threads import check_cancelled, map_threads
from ..core.tuning import CALL_WORK
from .gram import Gram

# Kernel values that one call may read. Each takes as long as four multiply-adds of a tile.
SMO_CALL_WORK = CALL_WORK // 4
# Buckets come in whole vectors on any CPU. Each offers two rows to a round, and
# as many again stay on from the last.
MIN_BUCKETS, MAX_BUCKETS, ROWS_PER_BUCKET = 8, 64, 4
# Bytes for each row in the solver's state, and in the arrays that describe its problem.
SOLVER_ROW_BYTES = 200
# The part of a gradient that a thread updates at a time stays in the first-level cache.
GRADIENT_BLOCK = 4096
# The steps between two looks for rows to set aside.
SHRINKING_STEPS = 2000
# A row is set aside if a bound holds it by this share of the gap,
SHRINKING_MARGIN = 0.25
# and if no more than this share of the rows is then left, since the cache starts again.
MAX_KEPT_SHARE = 0.75
# All rows return when the gap among the others has fallen to this share.
RETURN_SHARE = 0.03

# Is told of some more iterations, and of the violation of optimality that is left.
Progress = Callable[[int, float], None]


class Problem(NamedTuple):
    """Some rows, in rising order, with their classes (-1 or +1) and costs."""

    rows: Array
    y: Array
    C: Array


class Budget(NamedTuple):
    """The memory of all solvers, and one's share.

    Only `total_bytes` affects the result, since `own_bytes` depends on the thread count.
    """

    total_bytes: float
    own_bytes: float


def new_dual(problem: Problem, dtype: np.dtype) -> smo.Dual:
    """Return a problem's variables with every alpha at 0, as wide as a cached row of `dtype`."""
    n_rows, bounds = len(problem.rows), problem.y * problem.C
    # An odd number of cache lines keeps the rows out of each other's cache sets.
    width = round_up(n_rows, WIDEST_PANEL) + CACHE_LINE_BYTES // dtype.itemsize
    values = aligned_empty((4, width), FLOAT64)
    values.fill(0)
    dual = smo.Dual(*values)
    dual.gradient[:n_rows] = problem.y
    dual.lower[:n_rows], dual.upper[:n_rows] = np.minimum(bounds, 0), np.maximum(bounds, 0)
    return dual


def new_subproblem(width: int) -> smo.Subproblem:
    """Return room for a working set of up to `width` rows, a whole number of vectors."""
    values = aligned_empty((5 + width, width), FLOAT64)
    values.fill(0)
    return smo.Subproblem(smo.Dual(*values[:4]), values[4], values[5:], np.empty(width, bool))


class Matrix(Protocol):
    """What the solver needs of a `KernelMatrix`."""

    dtype: np.dtype

    def submatrix(self, subset: Array, cache_bytes: float) -> Gram:
        """Return some columns."""


class Aside(NamedTuple):
    """Rows whose gradient is no longer updated, and the point at which it last was."""

    places: Array  # in the problem
    others: Array  # the places that were still active,
    beta: Array  # and their alpha * y


class Solver:
    """The state of the decomposition solver, and the loop that feeds it kernel rows.

    Once the support vectors outgrow the cache it *shrinks*: it goes on without the rows that
    a bound holds firmly. That makes kernel rows shorter, so more of them fit.
    It starts from zero, or goes on with a given `dual`.
    """

    def __init__(
        self, matrix: Matrix, problem: Problem, budget: Budget, dual: smo.Dual | None = None
    ) -> None:
        self._matrix, self._problem, self._budget = matrix, problem, budget
        self._counters = np.zeros(1, decomposition.COUNTERS)[0]
        self._whole = self._dual = dual or new_dual(problem, matrix.dtype)
        self._aside: list[Aside] = []
        self._activate(np.arange(len(problem.rows)))

    def _activate(self, places: Array) -> None:
        """Start an empty cache for the rows of the present dual."""
        self._release()
        budget, n_rows, width = self._budget, len(places), len(self._dual.beta)
        self._places, self._rows = places, self._problem.rows[places]
        gram = self._gram = self._matrix.submatrix(self._rows, budget.own_bytes)

        # A working set has about 2 √n rows, and takes at most half of the cache.
        affordable = int(budget.total_bytes / (8 * width)) // (2 * ROWS_PER_BUCKET)
        wanted = min(round_up(int(n_rows**0.5) // 2 + 1, MIN_BUCKETS), affordable, MAX_BUCKETS)
        n_buckets = max(wanted // MIN_BUCKETS, 1) * MIN_BUCKETS
        size = ROWS_PER_BUCKET * n_buckets
        # A twentieth is left for the blocks that rows pass through.
        state_bytes = SOLVER_ROW_BYTES * len(self._problem.rows) + 8 * size**2
        spare = 0.95 * budget.own_bytes - gram.n_bytes - state_bytes
        n_slots = min(max(int(spare / (gram.dtype.itemsize * width)), size), n_rows)
        self._cache = decomposition.Cache(
            K=aligned_empty((n_slots, width), gram.dtype),
            slot_of=np.full(n_rows, -1),
            row_of=np.full(n_slots, -1),
            used_in=np.zeros(n_slots, np.int64),
            misses=np.empty(size, np.intp),
        )
        rows, slots, previous = np.empty((3, size), np.intp)
        self._working_set = decomposition.WorkingSet(
            rows, slots, previous, np.zeros(width, np.int64), *np.empty((2, 2, n_buckets))
        )
        self._subproblem = new_subproblem(size)
        self._state = decomposition.plain_state(
            self._dual, self._cache, self._working_set, self._subproblem
        )
        self._counters["size"] = self._counters["clock_hand"] = 0
        round_work = size * (n_rows + decomposition.MAX_STEPS_PER_ROW * size)
        self._max_rounds = SMO_CALL_WORK // round_work + 1

    def _release(self) -> None:
        """Free the cache before anything takes its place."""
        for name in ("_gram", "_cache", "_state"):
            self.__dict__.pop(name, None)

    def _compute_misses(self, n_misses: int) -> None:
        misses = self._cache.misses[:n_misses]
        self._gram.fill(self._rows[misses], self._cache.slot_of[misses], self._cache.K)

    def _update_gradient(self) -> None:
        gradient, slots = self._dual.gradient, self._working_set.slots[: self._counters["size"]]
        K, changes = self._cache.K, self._subproblem.dual.gradient

        def update(block: slice) -> None:
            decomposition.update_gradient(gradient[block], K, block.start, slots, changes)

        map_threads(update, split_rows(len(gradient), GRADIENT_BLOCK))

    def _subtract_scores(self, places: Array, others: Array, changes: Array) -> None:
        """Bring the whole gradient at `places` up to date with changes of beta at `others`."""
        rows, gradient = self._problem.rows, self._whole.gradient
        moved, changes = rows[others[changes != 0]], changes[changes != 0]
        # Each of a few threads has a tile of kernel values.
        n_bytes = min(self._budget.own_bytes / 16, 2**21)
        side = int(math.sqrt(n_bytes / 8))

        def subtract(block: slice) -> None:
            gram = self._matrix.submatrix(rows[places[block]], 8 * n_bytes)
            values = padded(gradient[places[block]], WIDEST_PANEL, FLOAT64)
            K = aligned_empty((side + 1, len(values)), gram.dtype)
            K.fill(0)
            for first in range(0, len(moved), len(K)):
                check_cancelled()
                slots = np.arange(len(tile := moved[first : first + len(K)]))
                gram.fill(tile, slots, K)
                decomposition.update_gradient(values, K, 0, slots, changes[first:])
            gradient[places[block]] = values[: block.stop - block.start]

        map_threads(subtract, split_rows(len(places), 2 * side))

    def forget_rows(self) -> None:
        """Go on after a change of the kernel matrix, whose gradient the dual already has."""
        self._cache.slot_of[:] = self._cache.row_of[:] = -1

    def start_from(self, beta: Array) -> None:
        """Move from zero to a feasible point, given as alpha * y."""
        self._whole.beta[: len(beta)] = beta
        self._subtract_scores(self._places, self._places, beta)

    def _store(self) -> None:
        self._whole.beta[self._places] = self._dual.beta[: len(self._places)]
        self._whole.gradient[self._places] = self._dual.gradient[: len(self._places)]

    @np.errstate(all="ignore")
    def _look(self, min_gap: float) -> float:
        """Return the gap, and from `min_gap` on shrink if that pays on any number of threads."""
        beta, gradient, lower, upper = (part[: len(self._places)] for part in self._dual)
        up, low = (
            np.where(beta < upper, gradient, -np.inf),
            np.where(beta > lower, gradient, np.inf),
        )
        gap, middle = float(up.max() - low.min()), (up.max() + low.min()) / 2
        cached_bytes = np.count_nonzero(beta) * len(beta) * self._gram.dtype.itemsize
        if not (gap >= min_gap and cached_bytes > self._budget.total_bytes / 2):
            return gap
        is_kept = np.maximum(up - middle, middle - low) > -SHRINKING_MARGIN * gap
        if 0 < np.count_nonzero(is_kept) <= MAX_KEPT_SHARE * len(beta):
            self._store()
            places = self._places[is_kept]
            self._aside.append(Aside(self._places[~is_kept], places, beta[is_kept]))
            self._dual = new_dual(
                Problem(*(part[places] for part in self._problem)), self._gram.dtype
            )
            self._dual.beta[: len(places)] = beta[is_kept]
            self._dual.gradient[: len(places)] = gradient[is_kept]
            self._activate(places)
        return gap

    def _bring_back(self) -> None:
        self._store()
        self._release()
        for places, others, beta in self._aside:
            self._subtract_scores(places, others, self._whole.beta[others] - beta)
        self._aside, self._dual = [], self._whole
        self._activate(np.arange(len(self._problem.rows)))

    def run(
        self,
        tol: float,
        max_iter: int | None,
        shrinking: bool = True,
        progress: Progress | None = None,
    ) -> bool:
        """Take up to `max_iter` more steps, and tell whether they reached the optimum.

        None stands for so many that the problem must be hopeless.
        """
        max_iter = max(100 * len(self._places), 5_000_000) if max_iter is None else max_iter
        counters, looked_at, return_tol = self._counters, int(self._counters["n_iter"]), tol
        max_iter += looked_at
        while True:
            check_cancelled()
            limit = min(looked_at + SHRINKING_STEPS, max_iter)
            status = decomposition.advance(
                self._state, counters, return_tol if self._aside else tol, limit, self._max_rounds
            )
            if status == decomposition.NEEDS_UPDATE:
                self._update_gradient()
            elif status > 0:
                self._compute_misses(status)
            elif (converged := status == decomposition.SMO_CONVERGED) or counters[
                "n_iter"
            ] >= limit:
                n_iter, has_ended = int(counters["n_iter"]), converged or limit == max_iter
                self._working_set.selected_in[:] = 0
                if has_ended and not self._aside:
                    if progress:
                        progress(n_iter - looked_at, self._look(math.inf))
                    return converged
                if has_ended:
                    self._bring_back()
                was_whole = not self._aside
                gap = self._look(tol if shrinking and n_iter < max_iter else math.inf)
                return_tol = max(tol, RETURN_SHARE * gap) if was_whole else return_tol
                if progress:
                    progress(n_iter - looked_at, gap)
                looked_at = n_iter

    def solution(self) -> tuple[Array, float, float, int]:
        """Return alpha, the bias, the dual's value and the steps taken.

        A linear kernel's bias is that of the centred rows.
        """
        objective, _, bias = smo.evaluate(self._whole, readonly(self._problem.y))
        if not math.isfinite(objective + bias):
            raise ValueError("the kernel's values overflow: scale X, or lower gamma, degree or C")
        alpha = np.abs(self._whole.beta[: len(self._problem.y)])
        return alpha, bias, objective, int(self._counters["n_iter"])
