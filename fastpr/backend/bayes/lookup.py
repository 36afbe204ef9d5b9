"""The scores of categorical columns: from a table made beforehand, or from the counts."""

import ast
import bisect
import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.bayes.categories import CodeRanges, code_scores
from ..core.arrays import dense_rows
from ..core.blocks import map_blocks
from ..core.checks import FLOAT64, MAX_SCALE, Array, as_array, readonly
from .categories import FREE_SLOTS, MAX_CODE, RunningCounts, as_codes, block_rows
from .columns import Category, Columns

# Whole numbers are their own codes if that takes at most so many slots for each category.
MAX_SLOTS_PER_CATEGORY = 4
# What a date's text gains when it becomes a timestamp.
MIDNIGHT = " 00:00:00"


def _other_spellings(value: Category) -> Iterator[Category]:
    """Yield what a value would be as bytes or text, date or timestamp, float32 or float64."""
    if isinstance(value, str):
        yield repr(value.encode(errors="replace"))
        yield value.removesuffix(MIDNIGHT) if value.endswith(MIDNIGHT) else value + MIDNIGHT
        if value.startswith(("b'", 'b"')):
            with contextlib.suppress(SyntaxError, ValueError, AttributeError):
                yield ast.literal_eval(value).decode()
    elif value != int(value):
        narrow = np.float32(value)
        yield from (float(spelling) for spelling in (narrow, str(narrow)) if narrow % 1)


def _kinds(*sorted_lists: Sequence[Any]) -> set[str]:
    """Tell whether some categories are strings, numbers or both."""
    ends = (values[end] for values in sorted_lists if len(values) for end in (0, -1))
    return {"strings" if isinstance(value, str) else "numbers" for value in ends}


def _other_kind(column: str, value: Any, kinds: set[str]) -> TypeError:
    return TypeError(
        f"{column} holds {value!r}, of type {type(value).__name__}, but its categories so far "
        f"are {min(kinds)} ({'str' if 'strings' in kinds else 'int, float or bool'}); convert it"
    )


def _as_known(value: Any, is_known: Callable[[Any], bool], kinds: set[str], column: str) -> Any:
    """Return a value that was not found as the categories spell it, or None if it is unseen."""
    if value is None or not kinds:
        return None
    if not _kinds([value]) <= kinds:
        raise _other_kind(column, value, kinds)
    return next(filter(is_known, _other_spellings(value)), None)


def check_same_kinds(known: RunningCounts, new: RunningCounts, columns: Sequence[str]) -> None:
    """Refuse a batch that has "1" where all before had numbers such as 1, or the reverse."""
    for at, column in enumerate(columns):
        earlier, later = ([run.categories[at] for run in side.runs] for side in (known, new))
        kinds = _kinds(*earlier)
        if kinds and not _kinds(*later) <= kinds:
            texts = {str(value).removesuffix(".0") for value in itertools.chain(*earlier)}
            for value in itertools.chain(*later):
                if not _kinds([value]) <= kinds and str(value).removesuffix(".0") in texts:
                    raise _other_kind(column, value, kinds)


def _place(categories: Sequence[Any], value: Any) -> int:
    """Return a value's place among sorted categories, or -1."""
    if value is None:
        return -1
    at = bisect.bisect_left(categories, _rank(value), key=_rank)
    return at if at < len(categories) and categories[at] == value else -1


def _rank(value: Category) -> tuple[bool, Category]:
    return isinstance(value, str), value


class CountSearch:
    """Scores only the categories that rows have, where a table of all would be dear to make."""

    def __init__(self, counts: RunningCounts, score: Callable[[Array, int], Array]) -> None:
        self._counts, self._score = counts, score

    def scores(self, columns: Columns, rows: slice) -> Array:
        """Return the sum of the scores of each row's values."""
        total: Any = 0
        for at, index in enumerate(columns.which):
            codes, values = columns.factorize(index, rows)
            # The last entry serves the code -1.
            counts = self._counts_of([*values, None], at, columns.describe(index))
            is_known = counts.any(axis=1, keepdims=True)
            total += np.where(is_known, self._score(counts, at), 0)[codes]
        return total

    def _counts_of(self, values: list[Any], at: int, column: str) -> Array:
        runs, factors = self._counts
        lists = [run.categories[at] for run in runs]
        places, kinds = (
            np.array([[_place(one, v) for one in lists] for v in values]),
            _kinds(*lists),
        )

        def is_known(value: Category) -> bool:
            return any(_place(one, value) >= 0 for one in lists)

        for row in np.flatnonzero(places.max(axis=1) < 0):
            value = _as_known(values[row], is_known, kinds, column)
            places[row] = [_place(one, value) for one in lists]
        counts = np.zeros((len(values), runs[0].counts[at].shape[1]))
        for run, factor, found in zip(runs, factors, places.T, strict=True):
            counts[found >= 0] += dense_rows(run.counts[at], found[found >= 0]) * factor
        return counts


class CategoryLookup:
    """The scores of several columns' categories, laid out for the kernel.

    `scores` has a row for each category of each column in turn. With `check_types`, the
    categories are sorted, and a value of another type is converted or refused.
    """

    def __init__(
        self, categories: Sequence[Sequence[Any]], scores: Array, *, check_types: bool = False
    ) -> None:
        self._kinds = [_kinds(values) if check_types else set() for values in categories]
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
            block = as_codes(columns.numbers(rows))
            columns.refuse_infinity(block)
        else:
            found = []
            for index, places, kinds in zip(columns.which, self._places, self._kinds, strict=True):
                codes, values = columns.factorize(index, rows)
                slots = [places.get(value, -1) for value in values]
                if -1 in slots:
                    known = places.__contains__, kinds, columns.describe(index)
                    slots = [
                        slot if slot >= 0 else places.get(_as_known(value, *known), -1)
                        for slot, value in zip(slots, values, strict=True)
                    ]
                # The last entry serves the code -1.
                found.append(np.array([*slots, -1], np.int32)[codes])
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
