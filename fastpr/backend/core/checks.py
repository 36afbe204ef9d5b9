"""Argument checks. Kernels trust their input, so every shape and index passes here."""

import math
import numbers
import sys
from collections.abc import Mapping
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ..._kernels.core import scans

Array = NDArray[Any]
Choice = TypeVar("Choice")

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
# Up to this size, a scalar scan is done before NumPy's vectors would be.
MAX_SCANNED = 3_000
# Magnitudes whose squares float64 holds, with room below for the squares of differences.
MIN_SCALE, MAX_SCALE = 1e-140, 1e150
# Numbers in a table of classes by features or categories: 2 GB of float64.
MAX_CELLS = 250_000_000
# A fit holds about eight such numbers for each class and feature.
MAX_CLASS_FEATURES = MAX_CELLS // 8
# The concrete types come first because the abstract ones are slow to test.
INTEGRAL, REAL = int | numbers.Integral, float | int | numbers.Real


def is_sparse(value: object) -> bool:
    """Tell whether this is a SciPy sparse array, without importing SciPy for it."""
    sparse = None if type(value) is np.ndarray else sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(value)


def readonly(array: Array, dtype: DTypeLike | None = None) -> Array:
    """Return a read-only, aligned, C-ordered array, which is a view if it can be.

    Every input then has one Numba type for each dtype, and no kernel can change it.
    """
    array = np.asarray(array, dtype, "C")
    view = array.view() if array.flags.aligned else array.copy()
    view.setflags(False)  # type: ignore[call-arg]  # a keyword would double the cost
    return view


NO_LABELS = readonly(np.empty(0, np.intp))


def as_array(name: str, value: ArrayLike, ndim: int | None, kinds: str = "fiub") -> Array:
    """Return a dense array of the given rank, if any, whose dtype is one of `kinds`."""
    if type(value) is not np.ndarray:
        if is_sparse(value):
            raise TypeError(f"{name} must be a dense array, not a sparse one")
        if np.ma.is_masked(value):
            raise ValueError(f"{name} has masked entries; fill or drop them")
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype.kind not in kinds and (array.size or array.dtype != FLOAT64):
        wanted = "real numbers" if "f" in kinds else "integers"
        raise TypeError(f"{name} must hold {wanted}, not {array.dtype}")
    if ndim is not None and array.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} dimension(s), but has shape {array.shape}")
    return array


def float_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return float32 if that holds every value of `dtype`, and float64 if not."""
    return FLOAT32 if dtype.itemsize <= (4 if dtype.kind == "f" else 2) else FLOAT64


def extremes(array: Array) -> tuple[Any, Any]:
    """Return the least and the greatest of some real values. Both are NaN if any is."""
    return (array.size <= MAX_SCANNED and scans.extremes(array)) or (array.min(), array.max())


def all_finite(array: Array) -> bool:
    """Tell whether there is no NaN or infinity, with no large temporary."""
    if (finite := scans.all_finite(array)) is not None:
        return finite
    return array.size == 0 or bool(np.isfinite(extremes(array)).all())


def all_below(indices: Array, stop: int) -> bool:
    """Tell whether all integers lie from 0 up to but not including `stop`."""
    if indices.size == 0:
        return True
    lowest, highest = extremes(indices)
    return bool(lowest >= 0 and highest < stop)


def check_finite(name: str, array: Array) -> None:
    """Refuse NaN and infinity."""
    if not all_finite(array):
        where = f", in column {_first_non_finite_column(array)}" if array.ndim == 2 else ""
        raise ValueError(f"{name} contains NaN or infinity{where}")


def _first_non_finite_column(matrix: Array) -> int:
    """Return the first column that holds NaN or infinity, with no large temporary."""
    return int((np.isfinite(matrix.min(axis=0)) & np.isfinite(matrix.max(axis=0))).argmin())


def refuse_non_finite(X: Array, otherwise: str) -> NoReturn:
    """Explain a result that is not finite: by the values of X, or else `otherwise`."""
    check_finite("X", X)
    raise ValueError(otherwise)


def check_parameters(
    name: str, value: ArrayLike, n_columns: int, dtype: DTypeLike | None = None
) -> Array:
    """Return a finite matrix of at least one row: by default float32 if given so, else float64."""
    array = as_array(name, value, 2)
    if len(array) == 0 or array.shape[1] != n_columns:
        raise ValueError(
            f"{name} must have at least one row and {n_columns} column(s) to match X, "
            f"but has shape {array.shape}"
        )
    if dtype is None:
        dtype = float_type(array.dtype) if array.dtype.kind == "f" else FLOAT64
    array = readonly(array, dtype)
    check_finite(name, array)
    return array


def check_vector(name: str, value: ArrayLike, length: int, *, lowest: float = -math.inf) -> Array:
    """Return `length` finite float64 values."""
    array = readonly(as_array(name, value, 1), FLOAT64)
    if len(array) != length:
        raise ValueError(f"{name} must have length {length}, not {len(array)}")
    check_finite(name, array)
    if length and lowest > -math.inf and extremes(array)[0] < lowest:
        raise ValueError(f"{name} must be at least {lowest:g}, but holds {array.min():g}")
    return array


def check_schedule(name: str, value: ArrayLike, length: int) -> Array:
    """Return non-negative values, one for each of `length` steps or one for all."""
    array = as_array(name, value, None)
    return check_vector(name, np.atleast_1d(array), length if array.ndim else 1, lowest=0)


def check_indices(name: str, value: ArrayLike, stop: int, length: int | None = None) -> Array:
    """Return integers from 0 up to but not including `stop`."""
    array = as_array(name, value, 1, "iub" if length is not None else "iu")
    if length is not None and len(array) != length:
        raise ValueError(f"{name} must have length {length}, not {len(array)}")
    if not all_below(array, stop):
        raise ValueError(
            f"{name} must lie between 0 and {stop - 1}, but spans {array.min()} to {array.max()}"
        )
    return readonly(array, np.intp)


def check_order(order: ArrayLike | None, n_rows: int) -> Array:
    """Return the rows that a pass visits: by default each one, in turn."""
    return readonly(np.arange(n_rows)) if order is None else check_indices("order", order, n_rows)


def check_number(
    name: str, value: object, lowest: float = -math.inf, *, strict: bool = False
) -> float:
    """Return a finite number that is at least, or if `strict` above, `lowest`."""
    if not isinstance(value, REAL):
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, not {value}")
    if number < lowest or (strict and number == lowest):
        raise ValueError(
            f"{name} must be {'above' if strict else 'at least'} {lowest:g}, not {value}"
        )
    return number


def check_integer(name: str, value: object, lowest: int, highest: int = sys.maxsize) -> int:
    """Return an integer between two bounds, both included."""
    if isinstance(value, bool) or not isinstance(value, INTEGRAL):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if int(value) < lowest:
        raise ValueError(f"{name} must be at least {lowest}, not {value}")
    if int(value) > highest:
        raise ValueError(f"{name} must be at most {highest:,}, not {value}")
    return int(value)


def check_flag(name: str, value: object) -> bool:
    """Return True or False, refusing strings such as "no" that would count as true."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def check_choice(name: str, value: object, choices: Mapping[str, Choice]) -> Choice:
    """Return what a named option stands for."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices[value]


def check_sample_weight(sample_weight: ArrayLike | None, n_rows: int) -> Array:
    """Return non-negative row weights. An empty array stands for all ones."""
    if sample_weight is None:
        return readonly(np.empty(0))
    return check_vector("sample_weight", sample_weight, n_rows, lowest=0)


def check_some_weight(sample_weight: ArrayLike | None, n_rows: int) -> Array:
    """Do as `check_sample_weight`, but refuse weights that are all zero."""
    weights = check_sample_weight(sample_weight, n_rows)
    if len(weights) and not weights.any():
        raise ValueError("sample_weight must hold at least one weight above zero")
    return weights


def check_values(values: Array) -> float:
    """Return the largest magnitude, refusing NaN, infinity and what `check_size` does."""
    size = max(abs(float(end)) for end in extremes(values)) if values.size else 0
    if not math.isfinite(size):
        check_finite("X", values)
    check_size(size)
    return size


def check_size(size: float) -> None:
    """Refuse data of a largest magnitude whose square float64 cannot hold."""
    if size > MAX_SCALE or 0 < size < MIN_SCALE:
        raise ValueError(
            f"X has values of size {size:.0e}, whose squares float64 cannot hold; rescale it"
        )


def check_cells(what: str, count: int) -> None:
    """Refuse a table that would not fit in memory."""
    if count > MAX_CELLS:
        raise ValueError(f"{what} make a table of {count:,} numbers; the limit is {MAX_CELLS:,}")


def check_class_numbers(
    y: ArrayLike | None, n_rows: int, n_classes: int | None, n_features: int
) -> tuple[Array, int]:
    """Return class numbers, which are empty if all rows are in class 0, and their count."""
    stop = MAX_CELLS if n_classes is None else check_integer("n_classes", n_classes, 1)
    labels = NO_LABELS if y is None else check_indices("y", y, stop, n_rows)
    count = int(labels.max(initial=0)) + 1 if n_classes is None else stop
    if count * n_features > MAX_CLASS_FEATURES:
        raise ValueError(
            f"{count:,} classes by {n_features:,} features are too many; "
            f"the limit is {MAX_CLASS_FEATURES:,} pairs"
        )
    return labels, count
