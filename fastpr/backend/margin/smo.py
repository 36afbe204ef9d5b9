"""Driving the SMO kernel: its arrays, its cache, and several solvers side by side."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import NamedTuple, TypeVar

import numpy as np

from ..._kernels.margin import smo
from ..core.checks import FLOAT64, Array, check_number, readonly
from ..core.layout import CACHE_LINE_BYTES, WIDEST_PANEL, aligned_empty, round_up
from ..core.threads import Result, map_threads, thread_count, threads
from .gram import Gram

Item = TypeVar("Item")

# Buckets come in whole vectors on any CPU, and each offers two rows a round.
MIN_BUCKETS, MAX_BUCKETS = 8, 64
# Kernel values that one call of the solver may read: some hundredths of a second.
CALL_WORK = 50_000_000
# Bytes for each row in the solver's tables, and in the arrays that describe its problem.
ROW_BYTES = 200
# Solvers work side by side only while each can cache this many rows.
AMPLE_ROWS = 1024
# A problem with so few rows would spend more on calls from Python than on its steps.
SMALL_PROBLEM = 400


class Budget(NamedTuple):
    """What one solver may use.

    Only `total_bytes` affects the result, since `own_bytes` depends on the thread count.
    """

    total_bytes: float
    own_bytes: float
    stop: threading.Event | None = None

    def check(self) -> None:
        """Give up if another thread has failed or was interrupted."""
        if self.stop is not None and self.stop.is_set():
            raise CancelledError


def check_cache_size(cache_size: object) -> float:
    """Return bytes for mebibytes."""
    return min(check_number("cache_size", cache_size, 0, strict=True), 2.0**40) * 2**20


def default_steps(n_rows: int) -> int:
    """Return the number of SMO steps after which a problem counts as hopeless."""
    return max(100 * n_rows, 5_000_000)


def new_table(signs: Array, costs: Array, dtype: np.dtype) -> Array:
    """Return the kernel's table of a problem, with every multiplier at 0.

    It is as wide as a cached row of `dtype`.
    """
    # An odd number of cache lines keeps the rows out of each other's cache sets.
    width = round_up(len(signs), WIDEST_PANEL) + CACHE_LINE_BYTES // dtype.itemsize
    table = aligned_empty((smo.DIAGONAL + 1, width), FLOAT64)
    table[:] = 0
    table[smo.GRADIENT, : len(signs)] = signs
    table[smo.LOWER, : len(signs)] = np.minimum(signs * costs, 0)
    table[smo.UPPER, : len(signs)] = np.maximum(signs * costs, 0)
    return table


def side_by_side(
    solve: Callable[[Item, Budget], Result],
    problems: Sequence[Item],
    n_rows: int,
    cache_bytes: float,
    work: float,
) -> list[Result]:
    """Solve problems of up to `n_rows` rows, which share the threads and the cache.

    `work` estimates the multiply-adds of them all.
    """
    ample_bytes = 8 * n_rows * min(n_rows, AMPLE_ROWS)
    n_solvers = int(min(thread_count(), len(problems), cache_bytes // ample_bytes))
    if n_solvers <= 1 or work < CALL_WORK / 5:
        return [solve(problem, Budget(cache_bytes, cache_bytes)) for problem in problems]
    stop = threading.Event()
    budget = Budget(cache_bytes, cache_bytes / n_solvers, stop)
    failures: list[BaseException] = []

    def solve_or_stop_all(problem: Item) -> Result:
        try:
            return solve(problem, budget)
        except BaseException as error:
            failures.append(error)
            stop.set()
            raise

    try:
        with threads(n_solvers):
            return map_threads(solve_or_stop_all, problems)
    except CancelledError:
        raise failures[0] from None
    finally:
        stop.set()


class Solver:
    """The arrays of `_kernels.smo`, and the loop that feeds it kernel rows."""

    def __init__(self, gram: Gram, table: Array, signs: Array, budget: Budget) -> None:
        self._gram, self._budget, self._signs = gram, budget, readonly(signs)
        self._table, n_rows, width = table, len(signs), table.shape[1]
        self.beta = self._table[smo.BETA, :n_rows]

        affordable = int(budget.total_bytes / (8 * width))
        n_buckets = min(round_up(int(n_rows**0.5) // 2 + 1, 8), MAX_BUCKETS, affordable // 64 * 8)
        n_buckets = max(n_buckets, MIN_BUCKETS)
        size = 4 * n_buckets
        # A twentieth is left for the blocks that rows pass through.
        spare_bytes = 0.95 * budget.own_bytes - gram.n_bytes - ROW_BYTES * n_rows - 8 * size**2
        n_slots = min(max(int(spare_bytes / (gram.dtype.itemsize * width)), size), n_rows)
        self._rows = aligned_empty((n_slots, width), gram.dtype)
        self._slot_of, self._owner = np.full(n_rows, -1), np.full(n_slots, -1)
        self._cache = (self._rows, self._slot_of, self._owner, np.zeros(n_slots, np.int64))
        self._counters = np.zeros(5, np.int64)
        self._chosen_in = np.zeros(width, np.int64)
        lists = (np.empty(size, np.intp), np.empty(size, np.intp), np.empty(size, np.intp))
        self._absent = lists[2]
        self._state = (
            self._table,
            self._cache,
            self._counters,
            lists,
            (aligned_empty((5, size), FLOAT64), np.zeros((size, size)), np.empty(size, bool)),
            np.empty((4, n_buckets)),
            self._chosen_in,
        )
        self._most_rounds = CALL_WORK // (size * (n_rows + smo.STEPS_PER_MEMBER * size)) + 1

    @property
    def n_steps(self) -> int:
        """The SMO steps taken so far."""
        return int(self._counters[smo.N_STEPS])

    def _compute_absent(self, n_absent: int) -> None:
        absent = self._absent[:n_absent]
        slots = self._slot_of[absent]
        self._rows[slots, len(self._signs) :] = 0
        self._gram.fill(absent, self._rows, slots)

    def forget_rows(self) -> None:
        """Empty the cache, since the kernel matrix has changed."""
        self._slot_of[:] = self._owner[:] = -1

    def start_from(self, beta: Array) -> None:
        """Move from zero to a feasible point, given as alpha * y."""
        self.beta[:] = beta
        support, absent = np.flatnonzero(beta), self._absent
        for first in range(0, len(support), len(absent)):
            rows = support[first : first + len(absent)]
            self._compute_absent(smo.reserve_slots(self._cache, self._counters, rows, absent))
            smo.apply_changes(self._table, self._cache, rows, beta[rows])

    def run(self, tol: float, most_steps: int) -> bool:
        """Go on until `n_steps` is `most_steps`, and tell whether the optimum came first."""
        while True:
            self._budget.check()
            status = smo.advance(*self._state, tol, most_steps, self._most_rounds)
            if status == smo.CONVERGED:
                return True
            if status != smo.PAUSED:
                self._compute_absent(status)
            elif self.n_steps >= most_steps:
                self._chosen_in[:] = 0
                return False

    def summary(self) -> tuple[float, float]:
        """Return the dual's value and the bias."""
        dual, _, bias = smo.summarise(self._table, self._signs)
        if not math.isfinite(dual + bias):
            raise ValueError("the kernel's values overflow: scale X, or lower gamma, degree or C")
        return dual, bias
