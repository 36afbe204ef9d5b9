"""What every estimator needs: labels, weights, seeds, progress bars and all-or-nothing fits."""

import functools
import numbers
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from ..backend.core import (
    Array,
    all_below,
    check_integer,
    check_some_weight,
    readonly,
)

Method = TypeVar("Method", bound=Callable[..., Any])
Seed = int | np.random.RandomState | np.random.Generator | None


class Classifier(ClassifierMixin):
    """scikit-learn's mixin, with a `score` whose checks take less time than `predict`."""

    predict: Callable[..., Any]

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of rows that `predict` gets right.

        Parameters
        ----------
        X : array_like
            As for `predict`.
        y : array_like of shape (n_rows,)
            The true labels.
        sample_weight : array_like of shape (n_rows,), optional
            Each row's weight.

        Returns
        -------
        float
            The accuracy, from 0 to 1.
        """
        return accuracy(y, np.asarray(self.predict(X)), sample_weight)


def accuracy(y: ArrayLike, predicted: Array, sample_weight: ArrayLike | None = None) -> float:
    """Return the weighted share of the labels that were predicted."""
    labels = check_labels(y, len(predicted), warn=False)
    if len(labels) == 0:
        raise ValueError("X has 0 rows, but at least one is required")
    if isinstance(labels[0], str) != isinstance(predicted[0], str):
        raise ValueError("y and classes_ must both hold strings, or both numbers")
    right, weights = labels == predicted, validate_weights(sample_weight, len(labels))
    if len(weights):
        return float(np.average(right, weights=weights))
    return int(np.count_nonzero(right)) / len(right)


def atomic(method: Method) -> Method:
    """Leave the estimator as it was if the method fails or is interrupted.

    The method must replace fitted attributes, never change them in place.
    """

    @functools.wraps(method)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = self.__dict__.copy()
        try:
            return method(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, guarded)


def check_labels(y: Any, n_rows: int, *, warn: bool = True) -> Array:
    """Return class labels, one for each row, as a flat array. `warn` is for a column."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None")
    if getattr(y, "ndim", 0) == 1 and isinstance(getattr(y, "dtype", None), np.dtype):
        y = np.asarray(y)
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "iubU"):
        y = column_or_1d(y, warn=warn)
        if y.dtype == object and len({isinstance(label, str) for label in y}) > 1:
            raise ValueError("y mixes strings with missing values or other labels")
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
    return np.unique(y)


def check_classes(present: Array, classes: Array | None, at_least: int = 1) -> Array:
    """Return the classes that were named, if any, or else those present."""
    if classes is None:
        classes = present
    elif unknown := set(present.tolist()) - set(classes.tolist()):
        raise ValueError(f"y has labels that are not in classes: {sorted(unknown)[:5]}")
    if len(classes) < at_least:
        raise ValueError(f"At least {at_least} classes are needed, but only 1 class was given")
    return classes


def class_numbers(y: Array, classes: Array) -> Array:
    """Return the index of each label among sorted classes that hold them all."""
    if _are_small_integers(y):
        return readonly(
            np.searchsorted(classes, np.arange(int(y.max()) + 1)).take(
                y.astype(np.intp, copy=False)
            )
        )
    return readonly(np.searchsorted(classes, y))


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


def validate_weights(sample_weight: Any, n_rows: int) -> Array:
    """Return row weights that are not all zero. An empty array stands for all ones."""
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n_rows, sample_weight)
    return check_some_weight(sample_weight, n_rows)


def draw_seed(random_state: Seed) -> int:
    """Return a seed for a private generator. NumPy's global one is never used."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    return check_integer("random_state", random_state, 0)


def iterations(count: int, verbose: bool | int, name: str) -> Iterable[int]:
    """Return ``range(count)``, with a progress bar if `verbose`."""
    if not verbose:
        return range(count)
    from tqdm.auto import trange

    return trange(count, desc=name)
