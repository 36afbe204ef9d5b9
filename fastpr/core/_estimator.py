"""What every estimator needs: a score, weights, seeds, progress bars and all-or-nothing fits."""

import functools
import inspect
import numbers
import warnings
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import check_random_state

from ..backend.core import (
    Array,
    check_integer,
    check_some_weight,
)
from ._labels import check_labels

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


def validate_weights(sample_weight: Any, n_rows: int) -> Array:
    """Return row weights that are not all zero. An empty array stands for all ones."""
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n_rows, sample_weight)
    return check_some_weight(sample_weight, n_rows)


def warn_ignored(estimator: Any, names: Iterable[str], reason: str, stacklevel: int = 3) -> None:
    """Warn of those parameters that are not at their defaults: "LVQ ignores a and b `reason`".

    `stacklevel` counts from the caller. The default suits a call from an `atomic` method.
    """
    defaults = inspect.signature(type(estimator)).parameters
    changed = [
        name
        for name in names
        if name in defaults
        and not np.array_equal(np.array(getattr(estimator, name), object), defaults[name].default)
    ]
    if changed:
        message = f"{type(estimator).__name__} ignores {' and '.join(changed)} {reason}"
        warnings.warn(message, UserWarning, stacklevel=stacklevel + 1)


def draw_seed(random_state: Seed) -> int:
    """Return a seed for a private generator. Only None draws it from NumPy's global one."""
    if random_state is None:
        random_state = check_random_state(None)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    return check_integer("random_state", random_state, 0)


def iterations(count: int, verbose: bool | int, name: str) -> Iterable[int]:
    """Return ``range(count)``, with a progress bar if `verbose`."""
    if not verbose:
        return range(count)
    from tqdm.auto import trange

    return trange(count, desc=name)
