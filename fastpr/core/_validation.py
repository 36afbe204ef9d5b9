"""Tables that may be too large to convert whole: memory maps and Dask arrays."""

import copy
import functools
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from ..backend.core.checks import Array
from ..backend.core.chunks import Parts, is_mapped
from ..backend.core.sparse import check_matrix, dense_if_cheap
from ._estimator import Method, check_labels, plain_table, validate_rows, validate_weights

Validator = Callable[..., Any]
NO_LABELS: Any = object()


def is_dask(value: object) -> bool:
    """Tell whether this is a Dask collection, without importing Dask for it."""
    return hasattr(type(value), "__dask_graph__")


def validate_table(estimator: Any, X: Any, *, reset: bool, sparse: bool = False) -> Any:
    """Check X as `validate_rows` does, but leave a dense X in its own type and layout.

    A memory map can then be converted a block at a time.
    """
    table = plain_table(estimator, X, reset=reset)
    return validate_rows(estimator, X, reset=reset, sparse=sparse) if table is None else table


def validate_for_passes(estimator: Any, X: Any, *, reset: bool, sparse: bool = False) -> Any:
    """Check X, and convert it once for many passes, unless it is a memory map."""
    table = validate_table(estimator, X, reset=reset, sparse=sparse)
    if isinstance(table, np.ndarray):
        return table if is_mapped(table) else check_matrix("X", table)
    return dense_if_cheap(table)


def validate_parts(
    validate: Validator,
    X: Any,
    sample_weight: Any = None,
    y: Any = NO_LABELS,
    *,
    reset: bool,
    revisited: bool = False,
) -> Parts:
    """Return the parts of X, which ``validate(X, reset=reset)`` checks."""
    if not is_dask(X):
        table = validate(X, reset=reset)
        labels = None if y is NO_LABELS else check_labels(y, table.shape[0])
        return Parts(
            table, validate_weights(sample_weight, table.shape[0]), labels, revisited=revisited
        )

    from ..backend.core.dask import DaskParts, example_rows, row_blocks

    X = row_blocks("X", X, 2)
    validate(example_rows(X), reset=reset)
    if sample_weight is not None and not is_dask(sample_weight):
        sample_weight = validate_weights(sample_weight, len(X))
    if y is not NO_LABELS and not is_dask(y):
        y = check_labels(y, len(X))
    return DaskParts(X, sample_weight, None if y is NO_LABELS else y, revisited=revisited)


def blockwise(method: Method) -> Method:
    """Make a method that treats each row by itself return a lazy array for a Dask array."""

    @functools.wraps(method)
    def dispatch(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        if not is_dask(X):
            return method(self, X, *args, **kwargs)

        from ..backend.core.dask import map_rows, row_blocks

        # The result must not change if the model is fitted again before it is computed.
        snapshot = copy.copy(self)
        for bulky in ("labels_", "_statistics", "_recent"):
            vars(snapshot).pop(bulky, None)
        return map_rows(
            functools.partial(_apply, snapshot, method.__name__, args, kwargs),
            row_blocks("X", X, 2),
        )

    return cast(Method, dispatch)


def _apply(
    model: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], block: Any
) -> Array:
    return np.asarray(getattr(model, name)(block, *args, **kwargs))
