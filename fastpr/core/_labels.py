"""Class labels: their checks, and their numbers."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from ..backend.core import Array, all_below, check_vector, readonly, split_rows

# NumPy gives every string the width of the longest. Past this, labels stay Python objects.
MAX_FIXED_WIDTH = 64
# Labels that are sorted, hashed or looked up between two chances for Ctrl-C.
LABELS_AT_ONCE = 100_000


def _as_vector(y: Any, warn: bool) -> Array:
    if isinstance(y, list | tuple) and any(isinstance(label, str) for label in y):
        # Left to NumPy, a NaN or a number among them would become a string too.
        short = all(isinstance(label, str) and len(label) <= MAX_FIXED_WIDTH for label in y)
        y = np.array(y, None if short else object)
    elif type(y).__module__.startswith("polars"):
        y = y.to_numpy()  # np.asarray would widen its strings
    elif getattr(y, "ndim", 1) == 1 and hasattr(y, "__array__"):
        y = np.asarray(y)
    return y if type(y) is np.ndarray and y.ndim == 1 else column_or_1d(y, warn=warn)


def check_labels(y: Any, n_rows: int, *, warn: bool = True) -> Array:
    """Return class labels, one for each row, as a flat array. `warn` is for a column."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None")
    y = _as_vector(y, warn)
    are_strings = {issubclass(kind, str) for kind in set(map(type, y))} if y.dtype == object else ()
    if len(are_strings) > 1:
        raise ValueError("y mixes strings with missing values or other labels")
    if y.dtype.kind not in "iubU" and True not in are_strings:
        if y.dtype.kind == "f":
            assert_all_finite(y, input_name="y")
        check_classification_targets(y)
    if len(y) != n_rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: {n_rows} and {len(y)}")
    return y


def _are_small_integers(y: Array) -> bool:
    """Tell whether counting or looking up these labels is quicker than sorting them."""
    return y.dtype.kind in "iu" and all_below(y, len(y))


def classes_in(y: Array) -> Array:
    """Return the sorted distinct values of checked labels."""
    if _are_small_integers(y):
        return np.flatnonzero(np.bincount(y.astype(np.intp, copy=False))).astype(y.dtype)
    if y.dtype.kind not in "OU":
        return np.unique(y)
    distinct: set[Any] = set()
    for rows in split_rows(len(y), LABELS_AT_ONCE):
        distinct.update(y[rows].tolist())
    return np.array(sorted(distinct), y.dtype)


def class_numbers(y: Array, classes: Array) -> Array:
    """Return the index of each label among sorted classes that hold them all."""
    if _are_small_integers(y):
        numbers = np.searchsorted(classes, np.arange(int(y.max()) + 1))
        return readonly(numbers.take(y.astype(np.intp, copy=False)))
    numbers = np.empty(len(y), np.intp)
    for rows in split_rows(len(y), LABELS_AT_ONCE):
        numbers[rows] = np.searchsorted(classes, y[rows])
    return readonly(numbers)


def check_classes(present: Array, classes: Array | None, at_least: int = 1) -> Array:
    """Return the classes that were named, if any, or else those present."""
    if classes is None:
        classes = present
    elif unknown := set(present.tolist()) - set(classes.tolist()):
        raise ValueError(f"y has labels that are not in classes: {sorted(unknown)[:5]}")
    if len(classes) < at_least:
        raise ValueError(f"At least {at_least} classes are needed, but only 1 class was given")
    return classes


def encode_labels(
    y: Any, n_rows: int, classes: Array | None = None, *, at_least: int = 1
) -> tuple[Array, Array]:
    """Return the sorted classes, or those given, and each row's index among them."""
    labels = check_labels(y, n_rows)
    classes = check_classes(classes_in(labels), classes, at_least)
    return classes, class_numbers(labels, classes)


def known_classes(estimator: Any, classes: Any) -> Array | None:
    """Return the classes for `partial_fit`: the first call's, or else those given, if any."""
    given = None if classes is None else np.unique(np.asarray(classes))
    fitted = getattr(estimator, "classes_", given)
    if given is not None and not np.array_equal(given, np.asarray(fitted)):
        raise ValueError(f"classes={given} differs from the first call's, {fitted}")
    return fitted


def class_weights(class_weight: Any, classes: Array, counts: Array) -> Array:
    """Return each class's factor. Unlike in scikit-learn's function, a count may be 0."""
    if class_weight is None:
        return np.ones(len(counts))
    if isinstance(class_weight, dict):
        labels = classes.tolist()
        unweighted = [label for label in labels if label not in class_weight]
        # A fold may lack a class, so an unknown key is a mistake only if a class has no weight.
        if unweighted and (unknown := class_weight.keys() - labels):
            raise ValueError(
                f"class_weight names {list(unknown)[:5]}, which y lacks, not {unweighted[:5]}"
            )
        given = [class_weight.get(label, 1.0) for label in labels]
        return check_vector("class_weight", given, len(counts), lowest=0)
    if not isinstance(class_weight, str) or class_weight != "balanced":
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}")
    present = counts > 0
    return np.divide(counts[present].mean(), counts, np.zeros(len(counts)), where=present)
