"""Categorical columns: counts that add up over blocks of rows."""

import functools
import itertools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.bayes.categories import CodeRanges, count_codes
from ..core.arrays import dense_rows
from ..core.blocks import fold_blocks, split_rows
from ..core.checks import (
    FLOAT64,
    MAX_CELLS,
    Array,
    check_cells,
    check_class_numbers,
    check_sample_weight,
    is_sparse,
    readonly,
)
from ..core.moments import spread_out
from ..core.tuning import BLOCK_VALUES
from .columns import Category, Columns

# Whole numbers up to here are their own codes, if they lie close together.
MAX_CODE = 2**31
# Close enough: a column may always have this many slots.
FREE_SLOTS = 256
# Enough rows to pay for the Python that each column of a block costs.
MIN_CATEGORY_ROWS = 4096
# A row's label, weight and scores cost as much as this many more columns.
ROW_OVERHEAD_COLUMNS = 8
# Each merge reads every category again, so blocks' counts wait until there are so many.
MAX_PENDING_BLOCKS, MAX_PENDING_COUNTS = 16, 4_000_000
# With more classes and more counts than these, a column's table is mostly zeros, and is sparse.
MAX_DENSE_CLASSES, MAX_DENSE_COUNTS = 16, BLOCK_VALUES
# So few categories are merged with each new batch, which keeps their look-up quick.
FEW_CATEGORIES = 1000


class CategoryCounts(NamedTuple):
    """The result of `count_categories`.

    Attributes
    ----------
    categories : list of lists
        Each column's values that have any weight, sorted, numbers before strings.
    counts : list of ndarray of shape (n_categories, n_classes)
        The weight of the rows that have each value and class.

    Examples
    --------
    >>> from fastpr.backend import count_categories
    >>> count_categories([["b"]]).merge(count_categories([["a"]])).categories
    [['a', 'b']]
    """

    categories: list[list[Category]]
    counts: list[Array]

    @property
    def size(self) -> int:
        """The number of counts in all columns."""
        return sum(table.shape[0] * table.shape[1] for table in self.counts)

    def merge(self, other: "CategoryCounts") -> "CategoryCounts":
        """Return the counts of both sets of rows."""
        return as_dense(_merge([self, other]))


def as_dense(counts: CategoryCounts) -> CategoryCounts:
    """Return counts of which no table is sparse."""
    return counts._replace(counts=[dense_rows(table, slice(None)) for table in counts.counts])


class RunningCounts(NamedTuple):
    """A stream's counts, as a log-structured merge: a batch costs its own size, not the total.

    Each run is over twice as large as the next. Its tables may be sparse.
    """

    runs: tuple[CategoryCounts, ...]
    factors: tuple[float, ...] = (1.0,)  # what forgetting has left of each

    def merge(self, later: "RunningCounts", fading: float) -> "RunningCounts":
        """Return these counts, multiplied by `fading`, with the later ones."""
        runs = self.runs + later.runs
        factors = tuple(factor * fading for factor in self.factors) + later.factors
        sizes, first = [sum(map(len, run.categories)) for run in runs], len(runs) - 1
        while first and sizes[first - 1] <= max(2 * sum(sizes[first:]), FEW_CATEGORIES):
            first -= 1
        # Only a full merge can tell whether the limit is passed.
        first = 0 if sum(run.size for run in runs) > MAX_CELLS else first
        last = RunningCounts(runs[first:], factors[first:]).total()
        return RunningCounts((*runs[:first], last), (*factors[:first], 1.0))

    def total(self) -> CategoryCounts:
        """Return the counts as one run."""
        runs = [
            run if factor == 1 else run._replace(counts=[table * factor for table in run.counts])
            for run, factor in zip(self.runs, self.factors, strict=True)
        ]
        return runs[0] if len(runs) == 1 else _merge(runs)

    def relabelled(self, places: Array, n_classes: int) -> "RunningCounts":
        """Return the counts with class k at places[k] among more."""

        def move(table: Any) -> Any:
            if not (is_sparse(table) or _is_large(table.shape[0], n_classes)):
                return spread_out(table.T, 0, places, n_classes).T
            table = _csr(table)
            parts = table.data, places[table.indices], table.indptr
            return _csr(parts, (table.shape[0], n_classes))

        runs = (run._replace(counts=list(map(move, run.counts))) for run in self.runs)
        return self._replace(runs=tuple(runs))


def _is_large(n_categories: int, n_classes: int) -> bool:
    return n_classes > MAX_DENSE_CLASSES and n_categories * n_classes > MAX_DENSE_COUNTS


def _csr(*arguments: Any) -> Any:
    from scipy.sparse import csr_array

    return csr_array(*arguments)


def _stack(tables: Sequence[Any]) -> Any:
    if not _is_large(sum(table.shape[0] for table in tables), tables[0].shape[1]):
        return np.concatenate([dense_rows(table, slice(None)) for table in tables])
    from scipy.sparse import vstack

    return vstack(list(map(_csr, tables)), "csr")


def _merge(blocks: list[CategoryCounts]) -> CategoryCounts:
    merged = CategoryCounts([], [])
    for column in zip(*(zip(*block, strict=True) for block in blocks), strict=True):
        lists, tables = zip(*column, strict=True)
        if all(values == lists[0] for values in lists[1:]):
            categories, counts = lists[0], functools.reduce(operator.add, tables)
        else:
            categories, counts = _sort_categories(list(itertools.chain(*lists)), _stack(tables))
        merged.categories.append(categories)
        merged.counts.append(counts)
    check_cells("the categories and classes", merged.size)
    return merged


def _sort_categories(values: list[Any], counts: Any) -> tuple[list[Category], Any]:
    """Sort values, add up equal ones, and drop those that are missing or weightless."""
    numbers: list[int] = []
    texts: list[int] = []
    for row in np.flatnonzero(counts.sum(axis=1)).tolist():
        if values[row] is not None:
            (texts if isinstance(values[row], str) else numbers).append(row)
    rows = sorted(numbers, key=values.__getitem__) + sorted(texts, key=values.__getitem__)
    order, is_first = np.array(rows, np.intp), np.ones(len(rows), bool)
    ranked = np.array(values, object)[order]
    is_first[1:] = ranked[1:] != ranked[:-1]
    starts = np.flatnonzero(is_first)
    if not is_sparse(counts):
        return ranked[is_first].tolist(), np.add.reduceat(counts[order], starts)
    members = np.ones(len(order)), order, np.append(starts, len(order))
    return ranked[is_first].tolist(), _csr(members, (len(starts), len(values))) @ counts


def block_rows(n_columns: int) -> int:
    """Return how many rows with categorical columns to take at once."""
    return max(BLOCK_VALUES // (n_columns + ROW_OVERHEAD_COLUMNS), MIN_CATEGORY_ROWS)


def as_codes(block: Array) -> Array:
    """Return a block of numbers in a type that the kernels take."""
    dtype = block.dtype
    return readonly(block, dtype if dtype.isnative and dtype.char not in "?eg" else FLOAT64)


def count_categories(
    X: Any,
    y: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    *,
    n_classes: int | None = None,
) -> CategoryCounts:
    """Count how often each value of each column occurs in each class.

    Parameters
    ----------
    X : array_like or DataFrame of shape (n_rows, n_columns)
        Strings, booleans or numbers. None and NaN are missing, and are not counted.
    y : array_like of int, shape (n_rows,), optional
        Each row's class, counted from 0. By default all are in class 0.
    sample_weight : array_like of shape (n_rows,), optional
        Non-negative weights.
    n_classes : int, optional
        By default, one more than the highest class.

    Returns
    -------
    CategoryCounts
        The counts. Those of separate blocks of rows combine with its `merge`.

    Examples
    --------
    >>> from fastpr.backend import count_categories
    >>> categories, counts = count_categories([["x"], ["y"], ["y"], [None]], [0, 0, 1, 1])
    >>> categories[0], counts[0].tolist()
    (['x', 'y'], [[1.0, 0.0], [1.0, 1.0]])
    """
    return as_dense(count_columns(Columns.of(X), y, sample_weight, n_classes))


def count_columns(
    columns: Columns, y: ArrayLike | None, sample_weight: ArrayLike | None, n_classes: int | None
) -> CategoryCounts:
    """Do as `count_categories`, but leave large tables sparse."""
    n_rows, n_columns = columns.shape
    labels, n_groups = check_class_numbers(y, n_rows, n_classes, n_columns)
    weights = check_sample_weight(sample_weight, n_rows)

    def summarise(rows: slice) -> list[CategoryCounts]:
        block = columns[rows], labels[rows], weights[rows], n_groups
        return [_count_whole_numbers(*block) or _count_any_values(*block)]

    return _merge(fold_blocks(summarise, split_rows(n_rows, block_rows(n_columns)), _merge_lazily))


def _merge_lazily(pending: list[CategoryCounts], new: list[CategoryCounts]) -> list[CategoryCounts]:
    """Merge once the later counts outweigh the first, lest ever new values take quadratic time."""
    pending += new
    size = sum(block.size for block in pending)
    is_due = len(pending) >= MAX_PENDING_BLOCKS or size >= MAX_PENDING_COUNTS
    return [_merge(pending)] if is_due and size >= 2 * pending[0].size else pending


def _zero_counts(sizes: Array, n_classes: int) -> Array:
    check_cells("the categories and classes", int(sizes.sum()) * n_classes)
    return np.zeros((sizes.sum(), n_classes))


def _count_whole_numbers(
    columns: Columns, labels: Array, weights: Array, n_classes: int
) -> CategoryCounts | None:
    """Count a block that holds only whole numbers of a narrow range, or return None."""
    n_rows, n_columns = columns.shape
    if not (columns.is_numeric and n_rows):
        return None
    block = as_codes(columns.numbers(slice(None)))
    lowest, highest = float(np.fmin.reduce(block, None)), float(np.fmax.reduce(block, None))
    if not -MAX_CODE <= lowest <= highest <= MAX_CODE:
        return None
    size = int(highest - lowest) + 1
    if size * n_classes > max(n_rows, FREE_SLOTS):
        return None
    ranges = CodeRanges(np.full(n_columns, int(lowest)), np.full(n_columns, size))
    counts = _zero_counts(ranges.sizes, n_classes)
    if not count_codes(block, ranges, labels, weights, counts):
        return None
    counts = counts.reshape(n_columns, size, n_classes)
    values, seen = np.arange(size) + int(lowest), np.asarray(counts.any(axis=2))
    return CategoryCounts(
        [values[kept].tolist() for kept in seen],
        [table[kept] for table, kept in zip(counts, seen, strict=True)],
    )


def _count_any_values(
    columns: Columns, labels: Array, weights: Array, n_classes: int
) -> CategoryCounts:
    codes, values = zip(*(columns.factorize(j, slice(None)) for j in columns.which), strict=True)
    sizes = np.array(list(map(len, values)))
    if len(labels) and _is_large(sizes.sum(), n_classes):
        amounts = weights if len(weights) else np.ones(len(labels))
        tables = [
            _csr((amounts[known], (rows[known], labels[known])), (size, n_classes))
            for rows, size, known in zip(codes, sizes, (c >= 0 for c in codes), strict=True)
        ]
    else:
        counts, ranges = _zero_counts(sizes, n_classes), CodeRanges(np.zeros_like(sizes), sizes)
        count_codes(readonly(np.array(codes, np.int32).T), ranges, labels, weights, counts)
        tables = np.split(counts, sizes.cumsum()[:-1])
    pairs = list(map(_sort_categories, values, tables))
    return CategoryCounts([pair[0] for pair in pairs], [pair[1] for pair in pairs])
