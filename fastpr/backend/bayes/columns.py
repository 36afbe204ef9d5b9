"""Data whose columns differ in type, read a block of rows at a time."""

import contextlib
import numbers
import sys
from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ..core.checks import FLOAT64, Array, as_array

Category = str | bool | int | float

ANY_DTYPE_KIND = "biufcmMOSUVT"
# Fewer values are numbered sooner by a dictionary than by sorting.
MIN_SORTED_VALUES = 100


class Columns:
    """Some or all columns of an array, a list of rows or a DataFrame."""

    def __init__(
        self, source: Array | list[Any], names: Sequence[Any], which: Sequence[int], n_rows: int
    ) -> None:
        self._source, self._names, self.which = source, names, which
        self.shape = n_rows, len(which)

    @classmethod
    def of(cls, X: Any) -> "Columns":
        """Check the form of X. Its values keep their types."""
        if isinstance(X, Columns):
            return X
        source: Any
        names = None
        if getattr(X, "ndim", 0) == 2 and hasattr(X, "iloc"):
            source, names, shape = _frame_columns(X), X.columns, X.shape
        elif not isinstance(X, np.ndarray | list) and nw.dependencies.is_into_dataframe(X):
            frame = nw.from_native(X, eager_only=True)
            names, shape = frame.columns, frame.shape
            source = list(map(_ArrowColumn.unless_plain, frame.iter_columns()))
        else:
            # NumPy would turn the numbers in a list into strings, if there were any.
            values = np.asarray(X, object) if isinstance(X, list | tuple) else X
            source = as_array("X", values, None, ANY_DTYPE_KIND)
            shape = source.shape
        if len(shape) != 2:
            raise ValueError(
                f"X must be a rectangular array of 2 dimensions, but has shape {shape}. "
                "Reshape your data into rows"
            )
        if shape[1] == 0:
            raise ValueError(
                f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
            )
        for column in source if isinstance(source, list) else [source]:
            if column.dtype.kind == "c":
                raise ValueError("Complex data not supported: X must hold real numbers")
        return cls(source, range(shape[1]) if names is None else names, range(shape[1]), shape[0])

    def __getitem__(self, rows: slice) -> "Columns":
        source = self._source
        block = [column[rows] for column in source] if isinstance(source, list) else source[rows]
        return Columns(block, self._names, self.which, len(range(self.shape[0])[rows]))

    def select(self, which: Sequence[int]) -> "Columns":
        """Return the columns of the whole of X that have these rising numbers."""
        return Columns(self._source, self._names, which, self.shape[0])

    def describe(self, index: int) -> str:
        """Return a column of the whole of X as an error names it."""
        name = self._names[index]
        return f"column {name!r} of X" if isinstance(name, str) else f"column {name} of X"

    def refuse_infinity(self, block: Array) -> None:
        """Name the first column in which some rows of `numbers` hold infinity, if any."""
        if block.dtype.kind == "f" and (found := np.isinf(block)).any():
            index = self.which[int(found.any(axis=0).argmax())]
            raise ValueError(f"{self.describe(index)} contains infinity") from None

    def _column(self, index: int) -> Any:
        return self._source[index] if isinstance(self._source, list) else self._source[:, index]

    @property
    def is_numeric(self) -> bool:
        """Whether every column has one of NumPy's own real types."""
        if isinstance(self._source, list):
            return all(_is_plain(self._source[index].dtype) for index in self.which)
        return _is_plain(self._source.dtype)

    def hold_categories(self) -> Array:
        """Tell which columns hold strings, booleans or a DataFrame's categoricals."""
        if not isinstance(self._source, list) and self._source.dtype != object:
            return np.full(len(self.which), self._source.dtype.kind in "bUST")
        return np.array([_holds_categories(self._column(index)) for index in self.which])

    def numbers(self, rows: slice) -> Array:
        """Return some rows as a matrix of real numbers, with NaN for missing values."""
        if isinstance(self._source, np.ndarray):
            block = self._source[rows]
            block = block if len(self.which) == block.shape[1] else block[:, self.which]
            if self.is_numeric:
                return block
            # On failure, the slower way below finds pandas' NA or names the column.
            with contextlib.suppress(TypeError, ValueError, OverflowError):
                if block.dtype == object:
                    return block.astype(FLOAT64)
        elif self.is_numeric:
            return np.array([self._source[index][rows] for index in self.which]).T
        return np.stack([self._floats(index, rows) for index in self.which], axis=1)

    def _floats(self, index: int, rows: slice) -> Array:
        values = self._column(index)[rows]
        if values.dtype.kind in "mMV":
            raise TypeError(f"{self.describe(index)} holds {values.dtype}; turn it into numbers")
        try:
            if isinstance(values, _ArrowColumn):
                values = values.series.to_numpy()
            elif not isinstance(values, np.ndarray):
                return values.to_numpy(FLOAT64, na_value=np.nan)
            if (pandas := sys.modules.get("pandas")) and values.dtype == object:
                values = np.where(pandas.isna(values), np.nan, values)
            return values.astype(FLOAT64)
        except (TypeError, ValueError, OverflowError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"{self.describe(index)} must hold numbers: {error}") from None

    def factorize(self, index: int, rows: slice) -> tuple[Array, list[Category | None]]:
        """Return codes for some rows of a column, and the category of each code.

        A missing value has the category None, or the code -1.
        """
        values = self._column(index)[rows]
        try:
            if hasattr(values, "categories") and len(values.categories) <= len(values):
                codes, distinct = values.codes, values.categories.tolist()
            elif hasattr(values, "factorize"):
                codes, distinct = values.factorize()
            elif _is_plain(values.dtype) and len(values) > MIN_SORTED_VALUES:
                distinct, codes = np.unique(values, return_inverse=True)
                distinct = distinct.tolist()
            else:
                items = values.tolist()
                distinct = {item: code for code, item in enumerate(dict.fromkeys(items))}
                codes = np.fromiter(map(distinct.__getitem__, items), np.intp, len(items))
        except TypeError as error:
            message = f"{self.describe(index)} cannot be read as categories: {error}"
            raise TypeError(message) from None
        categories = [_category(value) for value in distinct]
        if np.inf in categories or -np.inf in categories:
            raise ValueError(f"{self.describe(index)} contains infinity")
        return codes, categories


class _ArrowColumn:
    """A column of polars or pyarrow, of which NumPy would lose the type or some digits."""

    def __init__(self, series: Any) -> None:
        self.series, kind = series, series.dtype
        self.holds_categories = kind in (nw.String, nw.Boolean, nw.Categorical, nw.Enum, nw.Binary)
        unit = "m8[us]" if kind == nw.Duration else "M8[us]"
        self.dtype = np.dtype(unit if kind.is_temporal() else object)

    @classmethod
    def unless_plain(cls, series: Any) -> Any:
        kind = series.dtype
        is_whole = (kind.is_integer() or kind == nw.Boolean) and not series.null_count()
        return series.to_numpy() if is_whole or kind.is_float() else cls(series)

    def __getitem__(self, rows: slice) -> "_ArrowColumn":
        # Older narwhals refuses a slice without ends.
        return _ArrowColumn(self.series[slice(*rows.indices(len(self.series))[:2])])

    def tolist(self) -> list[Any]:
        return self.series.to_list()


def _frame_columns(frame: Any) -> Array | list[Any]:
    """Return one matrix if that keeps every column's type, since pandas is slow to split it."""
    dtypes = set(frame.dtypes.tolist())
    if len(dtypes) == 1 and _is_plain(*dtypes):
        return frame.to_numpy()
    return [
        series.to_numpy() if _is_plain(series.dtype) else series.array
        for _, series in frame.items()
    ]


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub"


def _is_missing(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and value is pandas.NA) or bool(value != value)


def _holds_categories(values: Any) -> bool:
    if isinstance(values, _ArrowColumn):
        return values.holds_categories
    if values.dtype.name != "object":
        return values.dtype.kind in "bOUS"
    kinds = set(map(type, values))
    if any(issubclass(kind, str | bytes) for kind in kinds):
        return True
    flags = bool | np.bool_
    return any(issubclass(kind, flags) for kind in kinds) and all(
        isinstance(value, flags) or _is_missing(value) for value in values
    )


def _category(value: Any) -> Category | None:
    """Return a value as a plain string or number: intervals and dates become text."""
    if type(value) in (str, int, bool):
        return value
    if _is_missing(value):
        return None
    if isinstance(value, np.bool_ | numbers.Integral):
        return bool(value) if isinstance(value, np.bool_) else int(value)
    return float(value) if isinstance(value, numbers.Real) else str(value)
