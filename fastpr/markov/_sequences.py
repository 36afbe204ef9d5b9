"""The forms in which users give sequences, brought to one array and its offsets."""

from collections.abc import Callable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike

from ..backend.core import Array, as_array, check_indices
from ..backend.markov import sequence_offsets
from ..core._frames import column_names, is_frame, is_pandas


def _rank(X: Any) -> int:
    """Return `np.ndim`, which would make an array of X: for long strings, a huge one."""
    if isinstance(X, list | tuple):
        return 1 + _rank(X[0]) if X else 1
    return len(X.shape) if hasattr(X, "shape") else np.ndim(X)


def _is_list(X: Any, n_features: int | None) -> bool:
    """Tell a list of sequences from a list of rows. `n_features` is None if not yet known."""
    if not isinstance(X, list | tuple) or not X or _rank(X[0]) == 0:
        return False
    if _rank(X[0]) > 1 or len({len(item) for item in X if hasattr(item, "__len__")}) > 1:
        return True
    if n_features is None:
        return len(X[0]) > 1 and not isinstance(X[0], list | tuple)
    return n_features == 1 and len(X[0]) > 1


def with_nan(X: Any) -> Any:
    """Turn masked entries into NaN."""
    return np.ma.filled(X.astype(float), np.nan) if isinstance(X, np.ma.MaskedArray) else X


def is_joined(X: Any) -> bool:
    """Tell whether X is a plain array of steps already."""
    return type(X) is np.ndarray and X.ndim < 3 and X.dtype.kind != "O"


def _join_frames(frames: Any) -> Any:
    names = column_names(frames[0])
    if not all(is_frame(frame) and column_names(frame) == names for frame in frames):
        raise ValueError("their columns differ")
    if all(map(is_pandas, frames)):
        import pandas as pd

        return pd.concat(frames)
    # Column by column, since a feature may hold integers in one frame and floats in another.
    tables = [nw.from_native(frame) for frame in frames]
    columns = {name: np.concatenate([table[name].to_numpy() for table in tables]) for name in names}
    return nw.from_dict(columns, backend=tables[0].implementation).to_native()


def join_sequences(
    X: Any,
    lengths: ArrayLike | None,
    n_features: int | None,
    convert: Callable[[Any], Any] = with_nan,
) -> tuple[Any, Any]:
    """Return the steps of all sequences, end to end, and the lengths if there are any.

    Each sequence that is no DataFrame goes through `convert`.
    """
    if is_joined(X):
        return X, lengths
    if nw.dependencies.is_polars_series(X):
        X = X.to_numpy()  # np.asarray would widen its strings
    elif type(X).__module__.startswith("pyarrow") and not is_frame(X):
        X = np.asarray(X)
    if getattr(X, "ndim", 0) == 1 and X.dtype == object and len(X) and _rank(next(iter(X))):
        X = list(X)
    stacked = getattr(X, "ndim", 0) == 3
    if not stacked and not _is_list(X, n_features):
        return convert(X), lengths
    if lengths is not None:
        raise ValueError("X is a list of sequences, which have their own lengths: omit lengths")
    if stacked:
        return np.asarray(convert(X)).reshape(-1, X.shape[2]), np.full(len(X), X.shape[1])
    try:
        steps = _join_frames(X) if is_frame(X[0]) else np.concatenate(list(map(convert, X)))
        return steps, [len(item) for item in X]
    except ValueError as error:
        raise ValueError(f"the sequences in X must have the same features: {error}") from None


def one_column(name: str, X: Array) -> Array:
    """Return a flat array from a flat one or a single column."""
    if X.ndim == 0 or X.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"X must be one column of {name}, or a list of sequences, but has shape {X.shape}; "
            "if each row is a sequence, pass list(X)"
        )
    return X.reshape(len(X))


def lengths_or_states(y: Any, lengths: Any, offsets: Array) -> tuple[Any, Array]:
    """Tell what came second in a call. Return the states if it was those, and the offsets.

    States have an entry for each step. So do lengths that are all 1, which win if none are known.
    """
    if y is None:
        return None, offsets
    n_steps, are_known = int(offsets[-1]), lengths is not None or len(offsets) > 2
    values = np.ravel(join_sequences(y, None, 1)[0])
    if len(values) == n_steps and (are_known or not np.all(values == 1)):
        return y, offsets
    try:
        if are_known:
            raise ValueError("those are known already")
        return None, sequence_offsets(values, n_steps)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"the second argument must have an entry for each of the {n_steps} steps of X, "
            f"or be the lengths of its sequences, but {error}"
        ) from None


def read_states(y: Any, offsets: Array, n_states: int) -> Array:
    """Return the known state of every step."""
    n_steps = int(offsets[-1])
    y, lengths = join_sequences(y, None, 1)
    states = as_array("y", y, None, "iub").reshape(-1)
    if lengths is not None and not np.array_equal(sequence_offsets(lengths, len(states)), offsets):
        raise ValueError("the sequences in y must have the lengths of those in X")
    return check_indices(f"y, with n_components={n_states},", states, n_states, n_steps)
