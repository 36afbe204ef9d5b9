"""Columns that vary only by rounding, such as 0.3 and 0.1 + 0.2, are made exactly constant.

Standardising would blow that rounding up into a feature, and in a large constant it would
outweigh the real ones. A model remembers such columns, and treats later rows alike.
"""

from typing import Any

import numpy as np

from ..backend.core import FLOAT64, Array, ceil_div, dense_rows, is_sparse

# The columns' `indices` and `values`.
ConstantColumns = dict[str, Array]

# How far rounding takes a value, as a share of it. float32 has too few digits to spare as many.
ROUNDING_BY_ITEMSIZE = {4: 2 * 2.0**-23, 8: 8 * 2.0**-52}
# Rows that rule out nearly every column before any is read whole.
SAMPLED_ROWS = 8
COMPARED_VALUES = 2**18


def _is_near(X: Array, values: Array) -> Array:
    share = ROUNDING_BY_ITEMSIZE.get(X.dtype.itemsize, 0) if X.dtype.kind == "f" else 0
    with np.errstate(all="ignore"):
        return np.abs(X - values) <= share * np.abs(values)


def candidate_columns(X: Any) -> ConstantColumns | None:
    """Return the columns that a few rows show as constant. Zeros have no rounding to remove."""
    if X.dtype.kind != "f":
        return None
    rows = dense_rows(X, slice(None, None, ceil_div(X.shape[0], SAMPLED_ROWS)))
    values = np.fmax.reduce(rows)
    indices = np.flatnonzero(_is_near(np.fmin.reduce(rows), values) & (values != 0))
    return {"indices": indices, "values": values[indices].astype(FLOAT64)} if len(indices) else None


def stay_constant(X: Any, constants: ConstantColumns) -> Array:
    """Tell of each of these columns whether it is constant, or missing, in every row of X."""
    indices, values = constants["indices"], constants["values"]
    if is_sparse(X):
        X, indices = X[:, indices], np.arange(len(indices))
    elif X.strides[0] == 0:  # a broadcast row may stand for more than could be read
        X = X[:1]

    step, holds = max(COMPARED_VALUES // len(indices), 1), np.ones(len(indices), bool)
    for first in range(0, X.shape[0], step):
        block = dense_rows(X, slice(first, first + step))[:, indices]
        holds &= (_is_near(block, values) | (block != block)).all(axis=0)
        if not holds.any():
            break
    return holds


def keep_columns(constants: ConstantColumns, kept: Array) -> ConstantColumns | None:
    """Return some of the columns, or None for none."""
    return {key: part[kept] for key, part in constants.items()} if kept.any() else None


def remove_rounding(X: Any, constants: ConstantColumns | None) -> Any:
    """Return X, or a copy in which what is near a column's constant is that constant."""
    if constants is None or X.dtype.kind != "f":
        return X
    indices, values = constants["indices"], constants["values"].astype(X.dtype)
    if is_sparse(X):
        places = np.flatnonzero(np.isin(X.indices, indices))
        found, values = X.data[places], values[indices.searchsorted(X.indices[places])]
    else:
        found = X[:, indices]
    rounded = _is_near(found, values) & (found != values)
    if not rounded.any():
        return X
    X = X.copy()
    if is_sparse(X):
        X.data[places] = np.where(rounded, values, found)
    else:
        X[:, indices] = np.where(rounded, values, found)
    return X
