"""Fitted attributes whose edits are heeded or refused, and never ignored."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..backend.core import FLOAT64, as_array, check_finite


class FittedAttribute:
    """A fitted attribute from which others are derived, so that it cannot be edited in place.

    Assigning it is refused too, unless it is `assignable`: then the estimator's
    ``_assign(name, value)`` checks it and derives the others again. A fit writes to `vars`.
    """

    def __init__(self, *, assignable: bool = False) -> None:
        self._assignable = assignable

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if model is None:
            return self
        if self._name not in model.__dict__:
            raise AttributeError(f"{type(model).__name__} has no {self._name} until it is fitted")
        return _frozen(model.__dict__[self._name])

    def __set__(self, model: Any, value: ArrayLike) -> None:
        if not self._assignable:
            raise AttributeError(f"{self._name} is read-only and cannot be assigned; fit again")
        shape, array = self.__get__(model).shape, as_array(self._name, value, None).astype(FLOAT64)
        if array.shape != shape:
            raise ValueError(f"{self._name} must have shape {shape}, not {array.shape}")
        check_finite(self._name, array)
        model._assign(self._name, array)


def _frozen(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.view()
        value.setflags(False)
    return [_frozen(item) for item in value] if isinstance(value, list) else value
