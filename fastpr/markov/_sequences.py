"""The forms in which users give sequences, brought to one array and its offsets."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..backend.core import Array, as_array, check_indices
from ..backend.markov import sequence_offsets


def _is_list(X: Any, n_features: int | None) -> bool:
    """Tell a list of sequences from a list of rows. `n_features` is None if not yet known."""
    if not isinstance(X, list | tuple) or not X or np.ndim(X[0]) == 0:
        return False
    if np.ndim(X[0]) > 1 or len({len(item) for item in X if hasattr(item, "__len__")}) > 1:
        return True
    if n_features is None:
        return len(X[0]) > 1 and not isinstance(X[0], list | tuple)
    return n_features == 1 and len(X[0]) > 1


def _with_nan(X: Any) -> Any:
    """Turn masked entries into NaN."""
    return np.ma.filled(X.astype(float), np.nan) if isinstance(X, np.ma.MaskedArray) else X


def is_joined(X: Any) -> bool:
    """Tell whether X is a plain array of steps already."""
    return type(X) is np.ndarray and X.ndim < 3 and X.dtype.kind != "O"


def join_sequences(X: Any, lengths: ArrayLike | None, n_features: int | None) -> tuple[Any, Any]:
    """Return the steps of all sequences, end to end, and the lengths if there are any."""
    if is_joined(X):
        return X, lengths
    if getattr(X, "ndim", 0) == 1 and X.dtype == object and len(X) and np.ndim(next(iter(X))):
        X = list(X)
    stacked = getattr(X, "ndim", 0) == 3
    if not stacked and not _is_list(X, n_features):
        return _with_nan(X), lengths
    if lengths is not None:
        raise ValueError("X is a list of sequences, which have their own lengths: omit lengths")
    if stacked:
        return np.asarray(_with_nan(X)).reshape(-1, X.shape[2]), np.full(len(X), X.shape[1])
    try:
        if hasattr(X[0], "columns"):
            import pandas as pd

            if any(list(getattr(item, "columns", ())) != list(X[0].columns) for item in X):
                raise ValueError("their columns differ")
            return pd.concat(X), [len(item) for item in X]
        return np.concatenate([_with_nan(item) for item in X]), [len(item) for item in X]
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


def refuse_lengths_as_y(y: Any, n_steps: int) -> None:
    """Explain the mistake of hmmlearn's ``fit(X, lengths)``, which here would give y."""
    if y is None or not hasattr(y, "__len__") or len(y) == 0 or np.ndim(next(iter(y))):
        return
    values = np.asarray(y)
    if values.dtype.kind in "iu" and values.min() > 0 and values.sum() == n_steps:
        raise ValueError(
            "the second argument is y, not the lengths of the sequences: "
            "write fit(X, lengths=lengths) or score(X, lengths=lengths)"
        )
    if len(values) != n_steps:
        raise ValueError(
            f"y must have an entry for each of the {n_steps} steps of X, not {len(values)}; "
            "for the lengths of sequences, write lengths=lengths"
        )


def read_states(y: Any, offsets: Array, n_states: int) -> Array:
    """Return the known state of every step."""
    n_steps = int(offsets[-1])
    refuse_lengths_as_y(y, n_steps)
    y, lengths = join_sequences(y, None, 1)
    states = as_array("y", y, None, "iub").reshape(-1)
    if lengths is not None and not np.array_equal(sequence_offsets(lengths, len(states)), offsets):
        raise ValueError("the sequences in y must have the lengths of those in X")
    return check_indices(f"y, with n_components={n_states},", states, n_states, n_steps)
