"""DataFrames for a map: categories as numbers on the way in, and filled cells on the way out."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ..backend.bayes import Columns
from ..backend.core import Array
from ..core._frames import frame_columns, is_pandas

# For each column of categories, by its position, their values.
Categories = dict[int, list[Any]]

# Each category takes a column of the prototypes.
MAX_MAP_CATEGORIES = 1000
# With more values than this, and nearly one for each row, a column holds names.
MAX_NAMELIKE_CATEGORIES, NAMELIKE_SHARE = 50, 0.9
# The number of a category that training did not see. A missing one is NaN.
UNSEEN_CATEGORY = -1


def number_categories(
    frame: Any, known: Categories, *, reset: bool, weights: Array | None
) -> tuple[Any, Categories]:
    """Return a DataFrame with numbers in place of its categories, and all categories so far.

    New ones are learned only if `weights` is given, which is empty for all ones.
    """
    columns, categories, numbers = Columns.of(frame), dict(known), {}
    for index in np.flatnonzero(columns.hold_categories()).tolist() if reset else known:
        codes, values = columns.factorize(index, slice(None))
        if reset and set(map(type, values)) - {type(None)} in ({bool}, {float}):
            continue
        if weights is not None:
            used = codes[weights > 0] if len(weights) else codes
            counts = np.bincount(used[used >= 0], minlength=len(values)).tolist()
            seen = {
                value: n for value, n in zip(values, counts, strict=True) if n and value is not None
            }
            categories[index] = _extended(known.get(index, []), seen, columns.describe(index))
        places = {None: np.nan} | {value: k for k, value in enumerate(categories[index])}
        lookup = [places.get(value, UNSEEN_CATEGORY) for value in [*values, None]]
        numbers[index] = np.array(lookup, np.float32)[codes]
    return _replaced(frame, numbers) if numbers else frame, categories


def _extended(known: list[Any], seen: dict[Any, int], column: str) -> list[Any]:
    """Append the new categories, so that the others keep their numbers."""
    new = seen.keys() - set(known)
    n_rows, n_values = sum(seen.values()), len(known) + len(new)
    names = not known and n_values > max(MAX_NAMELIKE_CATEGORIES, NAMELIKE_SHARE * n_rows)
    if names or n_values > MAX_MAP_CATEGORIES:
        raise ValueError(
            f"{column} has {n_values:,} different values, too many for categories. If it names "
            "the rows, drop it or make it the index; if it holds numbers, convert it"
        )
    return known + sorted(new, key=lambda value: (isinstance(value, str), value))


def _replaced(frame: Any, columns: dict[int, Any]) -> Any:
    """Return a copy of a DataFrame, with other columns at some positions."""
    if is_pandas(frame):
        frame = frame.copy(deep=False)
        for index, column in columns.items():
            frame.isetitem(index, column)
        return frame
    table = nw.from_native(frame, eager_only=True)
    return table.with_columns(
        nw.new_series(table.columns[index], column, backend=table.implementation)
        if isinstance(column, np.ndarray)
        else column
        for index, column in columns.items()
    ).to_native()


def filled_frame(frame: Any, missing: Array, values: Array, categories: Categories) -> Any:
    """Return a copy of a DataFrame whose `missing` cells hold `values`, in each column's type."""
    columns, fill = {}, _filled_pandas if is_pandas(frame) else _filled_arrow
    for index, (_, column) in enumerate(frame_columns(frame)):
        if len(rows := np.flatnonzero(missing[:, index])):
            guesses = values[rows, index]
            if index in categories:
                guesses = np.array(categories[index] or [None], object)[guesses.astype(np.intp)]
            columns[index] = fill(column, rows, guesses)
    return _replaced(frame.copy() if is_pandas(frame) else frame, columns)


def _lacks_type(column: Any, rows: Array, guesses: Array) -> bool:
    """Tell whether text is to fill a column of no values, whose type is then an accident."""
    return len(rows) == len(column) and isinstance(guesses[0], str)


def _as_kind(guesses: Array, kind: str) -> Array:
    """Round numbers to what a column of booleans or integers can hold."""
    if guesses.dtype == object or kind not in "biu":
        return guesses
    return guesses > 0.5 if kind == "b" else np.rint(guesses.clip(0 if kind == "u" else -np.inf))


def _filled_pandas(column: Any, rows: Array, guesses: Array) -> Any:
    import pandas as pd

    if _lacks_type(column, rows, guesses) and column.dtype.kind != "O":
        return guesses
    dtype, kind = column.dtype, column.dtype.kind
    array: Any = np.array(column) if isinstance(dtype, pd.SparseDtype) else column.array.copy()
    if isinstance(dtype, pd.CategoricalDtype):
        own = dtype.categories
        if guesses.dtype == object:
            # Intervals and dates were learned as text.
            by_text = dict(zip(map(str, own), own, strict=True))
            guesses = np.fromiter((by_text.get(str(one), one) for one in guesses), object)
            array = array.add_categories(pd.Index(guesses).dropna().difference(own))
        else:
            ordered = own.sort_values()
            guesses = ordered[pd.Index(ordered, float).get_indexer(guesses, "nearest")]
        dtype = array.dtype
    elif kind == "O" and pd.api.types.infer_dtype(column) == "boolean":
        kind = "b"
    array[rows] = pd.array(_as_kind(guesses, kind), dtype)
    return pd.Series(array, column.index, dtype)


def _filled_arrow(column: Any, rows: Array, guesses: Array) -> Any:
    dtype = column.dtype
    kinds = {"b": dtype == nw.Boolean, "u": dtype.is_unsigned_integer(), "i": dtype.is_integer()}
    values = _as_kind(guesses, next(filter(kinds.get, kinds), "f")).tolist()
    new = nw.new_series(column.name, values, backend=column.implementation)
    if dtype == nw.Unknown or (_lacks_type(column, rows, guesses) and dtype.is_numeric()):
        return new
    coded = dtype in (nw.Categorical, nw.Enum)
    # Even its own type: older narwhals cannot scatter strings into Arrow's large strings.
    plain = column.cast(new.dtype if coded else dtype)
    filled = plain.scatter(rows.tolist(), new.cast(plain.dtype))
    if not column.implementation.is_pyarrow():
        return filled.cast(dtype)
    # Its types are finer than those of narwhals.
    native = filled.to_native().dictionary_encode() if coded else filled.to_native()
    return nw.from_native(native.cast(column.to_native().type), series_only=True).alias(column.name)
