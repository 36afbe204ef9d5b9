"""The estimators' checks of X: in memory, as a memory map or as a Dask array."""

import copy
import functools
import operator
import reprlib
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ..backend.core import (
    FLOAT32,
    FLOAT64,
    Array,
    Chunk,
    Chunks,
    all_finite,
    check_array,
    dense_if_cheap,
    float_block,
    is_mapped,
    is_sparse,
    stored_values,
)
from ._constant_columns import (
    SAMPLED_ROWS,
    ConstantColumns,
    candidate_columns,
    keep_columns,
    remove_rounding,
    stay_constant,
)
from ._estimator import Method, validate_weights
from ._frames import column_names, frame_values, is_frame, is_pandas
from ._labels import check_labels

UNSUPERVISED: Any = object()


def is_dask(value: Any) -> bool:
    """Tell whether this is a Dask collection, without importing Dask for it."""
    # An xarray has the method whatever it holds.
    return hasattr(type(value), "__dask_graph__") and (
        not hasattr(value, "dims") or value.__dask_graph__() is not None
    )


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
    elif not reset and names is not None and is_frame(X):
        if (given := column_names(X)) == names.tolist():
            return
        if not is_pandas(X):
            raise ValueError(
                "The feature names should match those that were passed during fit, in their "
                f"order. X has {reprlib.repr(given)}, not {reprlib.repr(names.tolist())}"
            )
    elif reset and is_frame(X) and not is_pandas(X):
        # Not every version of scikit-learn finds these libraries' names.
        estimator.feature_names_in_ = np.array(column_names(X), object)
        estimator.n_features_in_ = n_columns
        return
    validate_data(estimator, X, reset=reset, skip_check_array=True)


def validate_X(
    estimator: Any,
    X: Any,
    *,
    reset: bool,
    sparse: bool = False,
    convert: bool = True,
    learning: bool = False,
) -> Any:
    """Return X as `check_array` does, and record or check its features.

    `partial_fit` says that it is `learning`, even without a `reset`. Outside DataFrames, NaN
    and infinity are left to the backend, which meets every value anyway.
    """
    array = _as_matrix(estimator, X, reset, sparse)
    if reset or learning:
        learn_constant_columns(estimator, array, reset=reset)
    constants = estimator.__dict__.get("_constant_columns")
    # A memory map that is read a block at a time must not be copied.
    if constants is not None and (convert or not is_mapped(array)):
        array = remove_rounding(array, constants)
    return float_block(array) if convert and not is_sparse(array) else array


def _as_matrix(estimator: Any, X: Any, reset: bool, sparse: bool) -> Any:
    if not reset:
        _check_fitted(estimator)
    from_frame = False
    # The usual inputs need none of scikit-learn's slower checks.
    if type(X) in (np.ndarray, np.memmap):
        array = np.asarray(X)
    elif sparse and is_sparse(X):
        array = check_array("X", X, sparse=True)
    elif from_frame := is_frame(X):
        array = frame_values(X, sparse=sparse)
        array = check_array("X", array, sparse=True) if is_sparse(array) else array
    elif np.ma.is_masked(X):
        raise ValueError("X has masked entries; fill or drop them")
    else:
        array = np.empty(0)
    if array.ndim == 2 and 0 not in array.shape and array.dtype.kind in "fiub":
        check_columns(estimator, X, array.shape[1], reset=reset)
        if from_frame:
            _check_frame_finite(estimator, X, array)
        return array
    X = validate_data(
        estimator,
        X,
        reset=reset,
        accept_sparse="csr" if sparse else False,
        dtype=(FLOAT64, FLOAT32),
        ensure_all_finite=False,
    )
    return check_array("X", X, sparse=sparse, convert=False)


def _check_frame_finite(estimator: Any, frame: Any, X: Any) -> None:
    """Refuse here what the backend would, since it does not know the columns' names."""
    values = stored_values(X)
    if values.dtype.kind != "f" or all_finite(values):
        return
    allow_nan = get_tags(estimator).input_tags.allow_nan
    refused = np.isinf(values) if allow_nan else ~np.isfinite(values)
    if refused.any():
        column = X.indices[refused].min() if is_sparse(X) else refused.any(axis=0).argmax()
        what = "infinity" if allow_nan else "NaN or infinity"
        raise ValueError(f"X contains {what}, in column {column_names(frame)[column]!r}")


def learn_constant_columns(estimator: Any, X: Any, *, reset: bool) -> None:
    """Record the columns that have been constant, but for rounding, in all rows so far."""
    known = estimator.__dict__.pop("_constant_columns", None)
    constants = candidate_columns(X) if reset else known
    if constants and (constants := keep_columns(constants, stay_constant(X, constants))):
        estimator._constant_columns = constants


def validate_chunks(
    estimator: Any,
    X: Any,
    sample_weight: Any = None,
    y: Any = UNSUPERVISED,
    *,
    reset: bool,
    sparse: bool = False,
    revisited: bool = False,
    learning: bool = False,
    validate: Callable[..., Any] | None = None,
) -> Chunks:
    """Return X, which may be a Dask array, in chunks with its weights and labels.

    If they are `revisited`, X is converted once for all passes, unless it is a memory map.
    ``validate(X, reset=reset, learning=learning)`` may stand in for `validate_X`.
    """
    validate = validate or functools.partial(validate_X, estimator, sparse=sparse, convert=False)
    if not is_dask(X):
        X = dense_if_cheap(validate(X, reset=reset, learning=learning))
        constants = estimator.__dict__.get("_constant_columns") if is_mapped(X) else None
        if revisited and not is_sparse(X) and not is_mapped(X):
            X = float_block(X)
        labels = None if y is UNSUPERVISED else check_labels(y, X.shape[0])
        weights = validate_weights(sample_weight, X.shape[0])
        prepare = functools.partial(remove_rounding, constants=constants)
        return Chunks(X, weights, labels, revisited=revisited, prepare=prepare)

    from ..backend.core import dask

    X = dask.row_blocks("X", X, 2)
    learns = (reset or learning) and X.dtype.kind == "f"
    validate(
        X[:SAMPLED_ROWS].compute() if learns else dask.example_rows(X), reset=reset, learning=learns
    )
    if learns and (constants := estimator.__dict__.pop("_constant_columns", None)):
        kept = dask.DaskChunks(X, revisited=False).reduce(_stay_constant, operator.and_, constants)
        if constants := keep_columns(constants, kept):
            estimator._constant_columns = constants
    if constants := estimator.__dict__.get("_constant_columns"):
        X = dask.map_blocks(functools.partial(remove_rounding, constants=constants), X)
    if sample_weight is not None and not is_dask(sample_weight):
        sample_weight = validate_weights(sample_weight, len(X))
    if y is not UNSUPERVISED and not is_dask(y):
        y = check_labels(y, len(X))
    return dask.DaskChunks(X, sample_weight, None if y is UNSUPERVISED else y, revisited=revisited)


def _stay_constant(chunk: Chunk, constants: ConstantColumns) -> Array:
    return stay_constant(chunk.X, constants)


def blockwise(method: Method) -> Method:
    """Make a method that treats each row by itself return a lazy array for a Dask array."""

    @functools.wraps(method)
    def dispatch(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        if not is_dask(X):
            return method(self, X, *args, **kwargs)

        from ..backend.core import dask

        # The result must not change if the model is fitted again before it is computed.
        snapshot = copy.copy(self)
        for bulky in ("labels_", "_statistics", "_recent", "_stream"):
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
