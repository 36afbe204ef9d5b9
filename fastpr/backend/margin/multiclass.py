"""Many two-class machines as one classifier: their problems, their threads and their vote."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..._kernels.margin import multiclass as kernels
from ..core.checks import FLOAT64, Array, check_cells, readonly
from ..core.layout import DOUBLE_LANES
from ..core.threads import map_threads, thread_count, threads
from .decomposition import Budget, Problem

# Half a million pairs.
MAX_OVO_CLASSES = 1000
# The negative class of one against the rest.
ALL_OTHERS = -1
# Solvers work side by side only while each can cache this many rows,
MIN_CACHED_ROWS = 1024
# and if their multiply-adds, all told, outweigh their waiting for the GIL.
MIN_POOL_WORK = 10_000_000


class BinaryProblems:
    """The two-class problems of rows with class numbers and costs. Rows of cost 0 are left out.

    `base_C` are the costs without their classes' factors. They weigh statistics of the rows.
    """

    def __init__(
        self,
        labels: Array,
        n_classes: int,
        C: Array,
        *,
        one_vs_one: bool,
        base_C: Array | None = None,
    ) -> None:
        self.base_C = C if base_C is None else base_C
        self.weights = np.where(C > 0, self.base_C, 0)
        self.labels, self.n_classes, self.C = labels, n_classes, C
        self.one_vs_one, self._rows = one_vs_one or n_classes == 2, np.flatnonzero(C)
        sizes = np.bincount(labels[self._rows], minlength=n_classes)
        in_order = self._rows[np.argsort(labels[self._rows], kind="stable")]
        self.class_rows = np.split(in_order, np.cumsum(sizes)[:-1])
        self.max_rows = int(np.sort(sizes)[-2:].sum() if one_vs_one else sizes.sum())
        # Each problem's positive class and its negative one.
        if n_classes == 2:
            self.class_pairs = [(1, 0)]
        elif not one_vs_one:
            self.class_pairs = [(positive, ALL_OTHERS) for positive in range(n_classes)]
        elif n_classes <= MAX_OVO_CLASSES:
            self.class_pairs = list(itertools.combinations(range(n_classes), 2))
        else:
            raise ValueError(
                f"y has {n_classes:,} classes, but one against one takes at most "
                f"{MAX_OVO_CLASSES:,}"
            )

    def check_linear(self, n_features: int) -> None:
        """Refuse linear machines whose weights would not fit in memory."""
        kind = "pairs of classes" if self.one_vs_one else "classes"
        check_cells(f"{len(self):,} {kind} by {n_features:,} features", len(self) * n_features)

    def __len__(self) -> int:
        return len(self.class_pairs)

    def __getitem__(self, machine: int) -> Problem:
        (positive, negative), rows = self.class_pairs[machine], self._rows
        if negative != ALL_OTHERS:
            rows = np.sort(np.concatenate((self.class_rows[positive], self.class_rows[negative])))
        return Problem(rows, np.where(self.labels[rows] == positive, 1.0, -1.0), self.C[rows])


@contextlib.contextmanager
def solver_pool(
    n_problems: int, n_rows: int, cache_bytes: float, work: float
) -> Iterator[tuple[Callable[..., Any], Budget]]:
    """Give a `map` for problems of up to `n_rows` rows that share a cache, and each one's budget.

    `work` estimates the multiply-adds of them all. Problems that are solved one after
    another have all threads for their kernel rows.
    """
    min_bytes = 8 * n_rows * min(n_rows, MIN_CACHED_ROWS)
    n_solvers = int(min(thread_count(), n_problems, cache_bytes // min_bytes))
    if n_solvers <= 1 or work < MIN_POOL_WORK:
        yield map, Budget(cache_bytes, cache_bytes)
    else:
        with threads(n_solvers):
            yield map_threads, Budget(cache_bytes, cache_bytes / n_solvers)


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
