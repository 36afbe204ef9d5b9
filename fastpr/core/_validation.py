"""The estimators' checks of X: in memory, as a memory map or as a Dask array."""

import copy
import functools
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from ..backend.core import (
    FLOAT32,
    FLOAT64,
    Array,
    Chunks,
    check_array,
    dense_if_cheap,
    float_block,
    is_mapped,
    is_sparse,
)
from ._estimator import Method, check_labels, validate_weights

UNSUPERVISED: Any = object()


def is_dask(value: object) -> bool:
    """Tell whether this is a Dask collection, without importing Dask for it."""
    return hasattr(type(value), "__dask_graph__")


def _is_frame(X: Any) -> bool:
    return type(X).__name__ == "DataFrame" and hasattr(X, "iloc")


def _check_fitted(estimator: Any) -> None:
    if "n_features_in_" not in estimator.__dict__:
        check_is_fitted(estimator)


def check_columns(estimator: Any, X: Any, n_columns: int, *, reset: bool) -> None:
    """Record or check the number and names of the columns of a table.

    In the usual cases, scikit-learn's check would take longer than a small prediction does.
    """
    state = estimator.__dict__
    names = state.get("feature_names_in_")
    if not reset:
        _check_fitted(estimator)
    if isinstance(X, (np.ndarray, list)) or is_sparse(X):
        if names is None and (reset or n_columns == state.get("n_features_in_")):
            estimator.n_features_in_ = n_columns
            return
    elif not reset and names is not None and _is_frame(X) and X.columns.tolist() == names.tolist():
        return
    validate_data(estimator, X, reset=reset, skip_check_array=True)


def validate_X(
    estimator: Any, X: Any, *, reset: bool, sparse: bool = False, convert: bool = True
) -> Any:
    """Return X as `check_array` does, and record or check its features.

    NaN and infinity are left to the backend, which meets every value anyway.
    """
    # The usual inputs need none of scikit-learn's slower checks.
    if type(X) in (np.ndarray, np.memmap) or _is_frame(X):
        array = np.asarray(X) if isinstance(X, np.ndarray) else X.to_numpy()
        if array.ndim == 2 and array.size and array.dtype.kind in "fiub":
            check_columns(estimator, X, array.shape[1], reset=reset)
            return float_block(array) if convert else array
    if not reset:
        _check_fitted(estimator)
    if np.ma.is_masked(X):
        raise ValueError("X has masked entries; fill or drop them")
    if sparse and is_sparse(X):
        X = check_array("X", X, sparse=True)
        if 0 not in X.shape:
            check_columns(estimator, X, X.shape[1], reset=reset)
            return X
    X = validate_data(
        estimator,
        X,
        reset=reset,
        accept_sparse="csr" if sparse else False,
        dtype=(FLOAT64, FLOAT32),
        ensure_all_finite=False,
    )
    return check_array("X", X, sparse=sparse)


def validate_chunks(
    estimator: Any,
    X: Any,
    sample_weight: Any = None,
    y: Any = UNSUPERVISED,
    *,
    reset: bool,
    sparse: bool = False,
    revisited: bool = False,
    validate: Callable[..., Any] | None = None,
) -> Chunks:
    """Return X, which may be a Dask array, in chunks with its weights and labels.

    If they are `revisited`, X is converted once for all passes, unless it is a memory map.
    ``validate(X, reset=reset)`` may stand in for `validate_X`.
    """
    validate = validate or functools.partial(validate_X, estimator, sparse=sparse, convert=False)
    if not is_dask(X):
        X = dense_if_cheap(validate(X, reset=reset))
        if revisited and not is_sparse(X) and not is_mapped(X):
            X = float_block(X)
        labels = None if y is UNSUPERVISED else check_labels(y, X.shape[0])
        return Chunks(X, validate_weights(sample_weight, X.shape[0]), labels, revisited=revisited)

    from ..backend.core import dask

    X = dask.row_blocks("X", X, 2)
    validate(dask.example_rows(X), reset=reset)
    if sample_weight is not None and not is_dask(sample_weight):
        sample_weight = validate_weights(sample_weight, len(X))
    if y is not UNSUPERVISED and not is_dask(y):
        y = check_labels(y, len(X))
    return dask.DaskChunks(X, sample_weight, None if y is UNSUPERVISED else y, revisited=revisited)


def blockwise(method: Method) -> Method:
    """Make a method that treats each row by itself return a lazy array for a Dask array."""

    @functools.wraps(method)
    def dispatch(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        if not is_dask(X):
            return method(self, X, *args, **kwargs)

        from ..backend.core import dask

        # The result must not change if the model is fitted again before it is computed.
        snapshot = copy.copy(self)
        for bulky in ("labels_", "_statistics", "_recent"):
            vars(snapshot).pop(bulky, None)
        return dask.map_rows(
            functools.partial(_apply, snapshot, method.__name__, args, kwargs),
            dask.row_blocks("X", X, 2),
        )

    return cast(Method, dispatch)


def _apply(
    model: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], block: Any
) -> Array:
    return np.asarray(getattr(model, name)(block, *args, **kwargs))
