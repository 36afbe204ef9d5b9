"""Tables that these estimators refuse before they read them."""

import functools
from typing import Any, cast

from ..backend.core import is_sparse
from ..backend.features import check_scatter_shape
from ..core._estimator import Method
from ..core._validation import is_dask


def refuse_sparse(estimator: Any, X: Any) -> None:
    """Refuse a sparse X, or a Dask array of sparse blocks, and name the way on."""
    if is_sparse(X._meta if is_dask(X) and hasattr(X, "_meta") else X):
        advice = getattr(estimator, "_for_sparse", "reduce it with fastpr.PCA first")
        raise TypeError(f"X is sparse, but dense data is required: {advice}, or use X.toarray()")


def known_shape(X: Any) -> Any:
    """Return X, or for a Dask array one whose number of rows is known."""
    if not is_dask(X):
        return X
    from ..backend.core import dask

    return dask.row_blocks("X", X, 2)


def check_scatter_size(X: Any, advice: str = "") -> None:
    """Refuse an array whose whole scatter would not fit in memory, in either form."""
    if len(getattr(X, "shape", ())) == 2:
        check_scatter_shape(X.shape, in_place=not is_dask(X) and not is_sparse(X), advice=advice)


def needs_dense_scatter(method: Method) -> Method:
    """Make a method of fitting start with `refuse_sparse` and `check_scatter_size`."""

    @functools.wraps(method)
    def checked(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        refuse_sparse(self, X)
        check_scatter_size(X := known_shape(X), "; reduce X with fastpr.PCA first")
        return method(self, X, *args, **kwargs)

    return cast(Method, checked)
