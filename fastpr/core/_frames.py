"""DataFrames of pandas, polars and pyarrow, as NumPy or SciPy arrays."""

from collections.abc import Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import coo_array, hstack

from ..backend.core import FLOAT64, Array, float_type


def is_pandas(X: Any) -> bool:
    """Tell whether this is a pandas DataFrame, without importing pandas for it."""
    return type(X).__name__ == "DataFrame" and hasattr(X, "iloc")


def is_frame(X: Any) -> bool:
    """Tell whether this is a DataFrame in memory, of any library."""
    return is_pandas(X) or nw.dependencies.is_into_dataframe(X)


def column_names(frame: Any) -> list[Any]:
    """Return the labels of a DataFrame's columns."""
    return frame.columns.tolist() if is_pandas(frame) else nw.from_native(frame).columns


def frame_columns(frame: Any) -> Iterator[tuple[Any, Any]]:
    """Yield each column's name, and the column as a pandas or narwhals Series."""
    if is_pandas(frame):  # narwhals refuses names that repeat
        yield from frame.items()
    else:
        yield from ((column.name, column) for column in nw.from_native(frame).iter_columns())


def frame_values(frame: Any, *, sparse: bool) -> Any:
    """Return a DataFrame's numbers, with NaN for the missing ones.

    If allowed, sparse columns give a `sparse` array.
    """
    if is_pandas(frame):
        # A row of dtypes costs as much as converting a small frame.
        may_be_sparse = sparse and len(frame) > 1 and frame.shape[1]
        if may_be_sparse and any(map(_stores_nonzeros, set(frame.dtypes))):
            return hstack([_sparse_column(*pair) for pair in frame.items()], "csr")
        # For a mix of types this would box every number, so one row is tried first.
        if len(frame) < 1000 or frame.iloc[:1].to_numpy().dtype.kind in "fiub":
            values = frame.to_numpy()
            if values.dtype.kind in "fiub":
                return values
    columns = [_numbers(*pair) for pair in frame_columns(frame)]
    if not columns:
        return np.empty((len(frame), 0))
    return np.array(columns, float_type(np.result_type(*{column.dtype for column in columns}))).T


def _stores_nonzeros(dtype: Any) -> bool:
    return getattr(dtype, "fill_value", None) == 0


def _sparse_column(name: Any, column: Any) -> Any:
    if not _stores_nonzeros(column.dtype):
        return coo_array(_numbers(name, column)[:, None]).tocsc()
    rows = column.array.sp_index.indices
    return coo_array((column.array.sp_values, (rows, 0 * rows)), (len(column), 1)).tocsc()


def _numbers(name: Any, column: Any) -> Array:
    values = np.asarray(column.to_numpy())
    if values.dtype.kind in "fiub":
        return values
    if values.dtype == object:
        missing = column.is_null() if isinstance(column, nw.Series) else column.isna()
        try:
            return np.where(missing.to_numpy(), np.nan, values).astype(FLOAT64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"X's column {name!r} must hold numbers: {error}") from None
    raise ValueError(f"X's column {name!r} must hold numbers, not {column.dtype}")
