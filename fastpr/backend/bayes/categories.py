"""Categorical columns: counts that add up over blocks of rows, and scores by look-up."""

import bisect
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.bayes import naive_bayes as kernels
from ..core.blocks import fold_blocks, map_blocks, split_rows
from ..core.checks import (
    FLOAT64,
    Array,
    as_array,
    check_cells,
    check_class_numbers,
    check_sample_weight,
    readonly,
)
from ..core.tuning import BLOCK_VALUES
from .columns import Category, Columns

# Whole numbers up to here index a table directly, if they lie close together.
LARGEST_CODE = 2**31
# Enough rows to pay for the Python that each column of a block costs.
MIN_BLOCK_ROWS = 4096
# Each merge reads every category again, so blocks' counts wait until there are so many.
PILE_TABLES, PILE_CELLS = 16, 4_000_000
# A search of sorted categories costs as much as putting so many in a dictionary.
SEARCH_COST = 30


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


def _merge(parts: list[CategoryCounts]) -> CategoryCounts:
    merged = CategoryCounts([], [])
    for column in zip(*(zip(*part, strict=True) for part in parts), strict=True):
        lists, tables = zip(*column, strict=True)
        if all(values == lists[0] for values in lists[1:]):
            categories, counts = lists[0], functools.reduce(np.add, tables)
        else:
            categories, counts = _tidy(list(itertools.chain(*lists)), np.concatenate(tables))
        merged.categories.append(categories)
        merged.counts.append(counts)
    check_cells("the categories and classes", merged.size)
    return merged


def _tidy(values: list[Any], counts: Array) -> tuple[list[Category], Array]:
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
    """Return how many rows of a table with categories to take at once."""
    return max(BLOCK_VALUES // (n_columns + 8), MIN_BLOCK_ROWS)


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

    def summarise(rows: slice) -> CategoryCounts:
        def count(codes: Array, lowest: int, sizes: list[int]) -> tuple[Array, bool]:
            check_cells("the categories and classes", sum(sizes) * n_groups)
            counts = np.zeros((sum(sizes), n_groups))
            ranges = (
                readonly(np.full(n_columns, lowest), np.intp),
                readonly(np.array(sizes), np.intp),
            )
            return counts, kernels.count_codes(codes, *ranges, labels[rows], weights[rows], counts)

        if columns.is_numeric and n_rows:
            direct = _count_directly(_as_codes(columns.numbers(rows)), n_groups, count)
            if direct is not None:
                return direct
        codes, values = zip(*(columns.factorize(j, rows) for j in columns.which), strict=True)
        sizes = list(map(len, values))
        counts, _ = count(readonly(np.array(codes, np.int32).T), 0, sizes)
        tidied = list(map(_tidy, values, np.split(counts, np.cumsum(sizes[:-1], dtype=np.intp))))
        return CategoryCounts([pair[0] for pair in tidied], [pair[1] for pair in tidied])

    blocks = split_rows(n_rows, block_rows(n_columns))
    return _merge(fold_blocks(lambda rows: [summarise(rows)], blocks, _pile_up))


def _pile_up(pile: list[CategoryCounts], new: list[CategoryCounts]) -> list[CategoryCounts]:
    """Merge once the later tables outweigh the first, lest ever new values take quadratic time."""
    pile += new
    size = sum(part.size for part in pile)
    is_high = len(pile) >= PILE_TABLES or size >= PILE_CELLS
    return [_merge(pile)] if is_high and size >= 2 * pile[0].size else pile


def _count_directly(
    block: Array, n_classes: int, count: Callable[[Array, int, list[int]], tuple[Array, bool]]
) -> CategoryCounts | None:
    """Count a block that holds only whole numbers of a narrow range, or return None."""
    lowest, highest = float(np.fmin.reduce(block, None)), float(np.fmax.reduce(block, None))
    if not -LARGEST_CODE <= lowest <= highest <= LARGEST_CODE:
        return None
    size, n_columns = int(highest - lowest) + 1, block.shape[1]
    if size * n_classes > max(len(block), 256):
        return None
    counts, complete = count(block, int(lowest), [size] * n_columns)
    if not complete:
        return None
    counts = counts.reshape(n_columns, size, n_classes)
    values, seen = np.arange(size) + int(lowest), np.asarray(counts.any(axis=2))
    return CategoryCounts(
        [values[kept].tolist() for kept in seen],
        [table[kept] for table, kept in zip(counts, seen, strict=True)],
    )


class Lookup(NamedTuple):
    """The score tables of several columns, end to end, with sizes[j] rows for column j.

    Those rows stand for its categories or, if `lowest` is not empty, for the whole
    numbers from lowest[j] on.
    """

    table: Array
    sizes: Array
    lowest: Array

    @classmethod
    def build(cls, categories: Sequence[Sequence[Any]], table: Array) -> "Lookup":
        """Lay out `table`, which has a row for each category of each column in turn."""
        lengths = np.array([len(values) for values in categories], np.intp)
        values = list(itertools.chain.from_iterable(categories))
        if lengths.all() and all(map(_is_code, values)):
            codes, starts = np.array(values, np.intp), np.cumsum(lengths) - lengths
            lowest = np.minimum.reduceat(codes, starts)
            sizes = np.maximum.reduceat(codes, starts) - lowest + 1
            if sizes.sum() <= 4 * len(values) + 256 * len(lengths):
                spaced = np.zeros((sizes.sum(), table.shape[1]))
                spaced[codes + np.repeat(np.cumsum(sizes) - sizes - lowest, lengths)] = table
                return cls(spaced, sizes, lowest)
        return cls(table, lengths, np.empty(0, np.intp))

    def scorer(
        self, columns: Columns, categories: Sequence[Sequence[Any]], *, are_sorted: bool
    ) -> Callable[[slice], Array]:
        """Return a function that sums the table's rows for the values in a block of rows."""
        table = readonly(self.table, FLOAT64)
        sizes, lowest = readonly(self.sizes, np.intp), readonly(self.lowest, np.intp)
        lengths, firsts = sizes.tolist(), lowest.tolist()
        if not (
            table.ndim == 2
            and sizes.shape == (columns.shape[1],)
            and lowest.shape in ((0,), sizes.shape)
            and min(lengths) >= 0
            and sum(lengths) == len(table)
            and max(map(abs, firsts), default=0) <= LARGEST_CODE
        ):
            raise ValueError("the tables of categories do not fit together")

        def add_up(codes: Array, origin: Array) -> Array:
            scores = np.empty((len(codes), table.shape[1]))
            kernels.code_scores(codes, origin, sizes, table, scores)
            return scores

        def by_number(rows: slice) -> Array:
            block = _as_codes(columns.numbers(rows))
            if block.dtype.kind == "f" and np.isinf(block).any():
                raise ValueError("X contains infinity")
            return add_up(block, lowest)

        if firsts and columns.is_numeric:
            return by_number
        if firsts:
            categories = [range(a, a + n) for a, n in zip(firsts, lengths, strict=True)]
        finders = [
            functools.partial(_search, values)
            if are_sorted and SEARCH_COST * columns.shape[0] < len(values)
            else dict(zip(values, itertools.count())).get
            for values in categories
        ]

        def by_name(rows: slice) -> Array:
            found = []
            for index, find in zip(columns.which, finders, strict=True):
                codes, values = columns.factorize(index, rows)
                # The last entry serves the code -1.
                found.append(np.array([find(v, -1) for v in [*values, None]], np.int32)[codes])
            return add_up(readonly(np.array(found).T), readonly(np.zeros_like(sizes)))

        return by_name


def _search(categories: Sequence[Any], value: Category | None, absent: int) -> int:
    """Return a value's place among categories in the order of `_tidy`."""
    if value is None:
        return absent
    wanted = isinstance(value, str), value
    at = bisect.bisect_left(categories, wanted, key=lambda other: (isinstance(other, str), other))
    return at if at < len(categories) and categories[at] == value else absent


def _is_code(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) <= LARGEST_CODE and value == int(value)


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
    parts = [as_array("tables", table, 2) for table in tables]
    if not len(categories) == len(parts) == columns.shape[1]:
        raise ValueError("categories and tables must have an entry for each column of X")
    for values, part in zip(categories, parts, strict=True):
        if part.shape != (len(set(values)), parts[0].shape[1]) or len(values) != len(part):
            raise ValueError("tables must have a row for each of the distinct categories")
    table = np.concatenate(parts, dtype=FLOAT64)
    if not (table < 1e300 / len(parts)).all():
        raise ValueError("tables contains NaN, infinity or values too large to add up")
    score = Lookup.build(categories, table).scorer(columns, categories, are_sorted=False)
    return map_blocks(score, columns.shape[0], block_rows(columns.shape[1]))
