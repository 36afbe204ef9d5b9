"""Tables that these estimators refuse before they read them."""

import functools
import math
from typing import Any, cast

from ..backend.core import check_side, is_sparse
from ..backend.features import is_wide
from ..core._estimator import Method
from ..core._validation import is_dask

# The rows of a wide Dask array are gathered in one process: 4 GB of float64, and then a copy.
MAX_GATHERED_VALUES = 500_000_000


def refuse_sparse(estimator: Any, X: Any) -> None:
    """Refuse a sparse X, or a Dask array of sparse blocks, and name the way on."""
    if is_sparse(X._meta if is_dask(X) and hasattr(X, "_meta") else X):
        advice = getattr(estimator, "_for_sparse", "reduce it with fastpr.PCA first")
        raise TypeError(f"X is sparse, but dense data is required: {advice}, or use X.toarray()")


def check_scatter_size(X: Any) -> None:
    """Refuse an array whose whole scatter would not fit in memory, in either form."""
    n_rows, n_features = X.shape
    check_side(min(n_rows, n_features))
    if is_dask(X) and is_wide(*X.shape) and math.prod(X.shape) > MAX_GATHERED_VALUES:
        raise ValueError(
            f"X is too large: with more features than rows, its {math.prod(X.shape):,} values "
            f"must be gathered in memory, and the limit is {MAX_GATHERED_VALUES:,}"
        )


def needs_dense_scatter(method: Method) -> Method:
    """Make a method of fitting start with `refuse_sparse` and `check_scatter_size`."""

    @functools.wraps(method)
    def checked(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        refuse_sparse(self, X)
        if is_dask(X):
            from ..backend.core import dask

            X = dask.row_blocks("X", X, 2)
        if len(getattr(X, "shape", ())) == 2:
            check_scatter_size(X)
        return method(self, X, *args, **kwargs)

    return cast(Method, checked)
