"""Categorical columns: counts that add up over blocks of rows, and scores by look-up."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.bayes.categories import CodeRanges, code_scores, count_codes
from ..core.blocks import fold_blocks, map_blocks, split_rows
from ..core.checks import (
    FLOAT64,
    MAX_SCALE,
    Array,
    as_array,
    check_cells,
    check_class_numbers,
    check_sample_weight,
    readonly,
)
from ..core.tuning import BLOCK_VALUES
from .columns import Category, Columns

# Whole numbers up to here are their own codes, if they lie close together.
MAX_CODE = 2**31
# Close enough: a column may always have this many slots, or this many for each category.
FREE_SLOTS, MAX_SLOTS_PER_CATEGORY = 256, 4
# Enough rows to pay for the Python that each column of a block costs.
MIN_CATEGORY_ROWS = 4096
# A row's label, weight and scores cost as much as this many more columns.
ROW_OVERHEAD_COLUMNS = 8
# Each merge reads every category again, so blocks' counts wait until there are so many.
MAX_PENDING_BLOCKS, MAX_PENDING_COUNTS = 16, 4_000_000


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
        return sum(table.size for table in self.counts)

    def merge(self, other: "CategoryCounts") -> "CategoryCounts":
        """Return the counts of both sets of rows."""
        return _merge([self, other])


def _merge(blocks: list[CategoryCounts]) -> CategoryCounts:
    merged = CategoryCounts([], [])
    for column in zip(*(zip(*block, strict=True) for block in blocks), strict=True):
        lists, tables = zip(*column, strict=True)
        if all(values == lists[0] for values in lists[1:]):
            categories, counts = lists[0], functools.reduce(np.add, tables)
        else:
            categories, counts = _sort_categories(
                list(itertools.chain(*lists)), np.concatenate(tables)
            )
        merged.categories.append(categories)
        merged.counts.append(counts)
    check_cells("the categories and classes", merged.size)
    return merged


def _sort_categories(values: list[Any], counts: Array) -> tuple[list[Category], Array]:
    """Sort values, add up equal ones, and drop those that are missing or weightless."""
    numbers: list[int] = []
    texts: list[int] = []
    for row in np.flatnonzero(counts.any(axis=1)).tolist():
        if values[row] is not None:
            (texts if isinstance(values[row], str) else numbers).append(row)
    rows = sorted(numbers, key=values.__getitem__) + sorted(texts, key=values.__getitem__)
    order, is_first = np.array(rows, np.intp), np.ones(len(rows), bool)
    ranked = np.array(values, object)[order]
    is_first[1:] = ranked[1:] != ranked[:-1]
    return ranked[is_first].tolist(), np.add.reduceat(counts[order], np.flatnonzero(is_first))


def block_rows(n_columns: int) -> int:
    """Return how many rows with categorical columns to take at once."""
    return max(BLOCK_VALUES // (n_columns + ROW_OVERHEAD_COLUMNS), MIN_CATEGORY_ROWS)


def _as_codes(block: Array) -> Array:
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
    columns = Columns.of(X)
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
    block = _as_codes(columns.numbers(slice(None)))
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
    counts, ranges = _zero_counts(sizes, n_classes), CodeRanges(np.zeros_like(sizes), sizes)
    count_codes(readonly(np.array(codes, np.int32).T), ranges, labels, weights, counts)
    pairs = list(map(_sort_categories, values, np.split(counts, sizes.cumsum()[:-1])))
    return CategoryCounts([pair[0] for pair in pairs], [pair[1] for pair in pairs])


class CategoryLookup:
    """The scores of several columns' categories, laid out for the kernel.

    `scores` has a row for each category of each column in turn.
    """

    def __init__(self, categories: Sequence[Sequence[Any]], scores: Array) -> None:
        lengths = np.array([len(values) for values in categories], np.intp)
        values = list(itertools.chain.from_iterable(categories))
        self.ranges, self._slot_scores = CodeRanges(np.zeros_like(lengths), lengths), scores
        if lengths.all() and all(map(_is_code, values)):
            codes, starts = np.array(values, np.intp), np.cumsum(lengths) - lengths
            lowest = np.minimum.reduceat(codes, starts)
            sizes = np.maximum.reduceat(codes, starts) - lowest + 1
            if sizes.sum() <= MAX_SLOTS_PER_CATEGORY * len(values) + FREE_SLOTS * len(lengths):
                slots = codes + np.repeat(np.cumsum(sizes) - sizes - lowest, lengths)
                self.ranges = CodeRanges(lowest, sizes)
                self._slot_scores = np.zeros((sizes.sum(), scores.shape[1]))
                self._slot_scores[slots] = scores
                categories = [range(a, a + n) for a, n in zip(lowest, sizes, strict=True)]
        self._values_are_codes = self._slot_scores is not scores
        self._places = [dict(zip(values, itertools.count())) for values in categories]

    def scores(self, columns: Columns, rows: slice) -> Array:
        """Return the sum of the scores of each row's values."""
        ranges, slot_scores = self.ranges, readonly(self._slot_scores, FLOAT64)
        sizes = ranges.sizes.tolist()
        if len(sizes) != columns.shape[1] or min(sizes) < 0 or sum(sizes) != len(slot_scores):
            raise ValueError("the tables of categories do not fit together")
        if self._values_are_codes and columns.is_numeric:
            block = _as_codes(columns.numbers(rows))
            if block.dtype.kind == "f" and np.isinf(block).any():
                raise ValueError("X contains infinity")
        else:
            found = []
            for index, places in zip(columns.which, self._places, strict=True):
                codes, values = columns.factorize(index, rows)
                # The last entry serves the code -1.
                found.append(
                    np.array([places.get(v, -1) for v in [*values, None]], np.int32)[codes]
                )
            block = readonly(np.array(found).T)
            ranges = CodeRanges(np.zeros_like(ranges.sizes), ranges.sizes)
        scores = np.empty((len(block), slot_scores.shape[1]))
        code_scores(block, ranges, slot_scores, scores)
        return scores


def _is_code(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) <= MAX_CODE and value == int(value)


def category_scores(
    X: Any, categories: Sequence[Sequence[Any]], tables: Sequence[ArrayLike]
) -> Array:
    """Sum, over the columns, the scores that each row's values have in some tables.

    Parameters
    ----------
    X : array_like or DataFrame of shape (n_rows, n_columns)
        Strings, booleans or numbers. A missing or unlisted value adds nothing.
    categories : list of lists
        The distinct values of each column.
    tables : list of array_like of shape (n_categories, n_classes)
        Their scores, such as logarithms of probabilities: finite, or minus infinity.

    Returns
    -------
    ndarray of shape (n_rows, n_classes)
        The sums.

    Examples
    --------
    >>> from fastpr.backend import category_scores
    >>> category_scores([["x", 7], ["z", 7]], [["x"], [7]], [[[1.0, 2.0]], [[10.0, 20.0]]])
    array([[11., 22.],
           [10., 20.]])
    """
    columns = Columns.of(X)
    arrays = [as_array("tables", table, 2) for table in tables]
    if not len(categories) == len(arrays) == columns.shape[1]:
        raise ValueError("categories and tables must have an entry for each column of X")
    for values, array in zip(categories, arrays, strict=True):
        if array.shape != (len(set(values)), arrays[0].shape[1]) or len(values) != len(array):
            raise ValueError("tables must have a row for each of the distinct categories")
    scores = np.concatenate(arrays, dtype=FLOAT64)
    if not (scores < MAX_SCALE**2 / len(arrays)).all():
        raise ValueError("tables contains NaN, infinity or values too large to add up")
    score = functools.partial(CategoryLookup(categories, scores).scores, columns)
    return map_blocks(score, columns.shape[0], block_rows(columns.shape[1]))
