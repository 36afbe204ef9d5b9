"""Checks of values and indices."""

import math
from typing import Any

from .lists import as_lists


def all_finite(array: Any) -> bool:
    """Tell whether there is no NaN or infinity."""
    return all(math.isfinite(value) for value in as_lists(array.ravel()))


def all_below(indices: Any, stop: int) -> bool:
    """Tell whether all integers lie from 0 up to but not including `stop`."""
    return all(0 <= index < stop for index in as_lists(indices))


def has_canonical_format(csr: Any) -> bool:
    """Tell whether the rows share out the values, each with rising indices that are in range."""
    indices, indptr = csr.indices.tolist(), csr.indptr.tolist()
    if indptr[0] != 0 or indptr[-1] != len(indices) or indptr != sorted(indptr):
        return False
    rows = [indices[indptr[row] : indptr[row + 1]] for row in range(csr.shape[0])]
    return all_below(indices, csr.shape[1]) and all(row == sorted(set(row)) for row in rows)
