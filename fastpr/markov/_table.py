"""What the hidden Markov models of rows of numbers share."""

from typing import Any, Self

import numpy as np

from ..backend.core import Array, as_array, check_integer, float_block
from ..core._frames import is_frame
from ..core._validation import validate_X
from ._training import TrainableHMM


class TableHMM(TrainableHMM):
    """A model whose observations have a column for each feature."""

    # The attribute whose last axis is the features, and its rank.
    _by_feature: str
    _by_feature_rank = 2
    _n_features: int  # absent unless it was assigned

    @property
    def n_features(self) -> int:
        """The number of features. If it is assigned, X must have as many."""
        if "_n_features" in self.__dict__:
            return self._n_features
        if self._by_feature not in self.__dict__:
            raise AttributeError(f"n_features needs a fit, or {self._by_feature} assigned")
        return self._width()

    @n_features.setter
    def n_features(self, value: int) -> None:
        self._n_features = check_integer("n_features", value, 1)

    def _width(self) -> int:
        name = self._by_feature
        return as_array(name[:-1], self.__dict__[name], self._by_feature_rank).shape[-1]

    def _n_columns(self, reset: bool) -> int | None:
        if reset and self._attributes[self._by_feature] in self._fresh():
            return None
        return self._width()

    def _observations(self, X: Any, reset: bool) -> Array:
        if type(X) is np.ndarray or not is_frame(X):
            X = as_array("X", X, None, "fiubO")
            X = X[:, None] if X.ndim == 1 else X
        if reset or "n_features_in_" in self.__dict__:
            X = validate_X(self, X, reset=reset)
        # The parameters were assigned, so there is no record of features to check.
        elif type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind != "O":
            X = float_block(X)
        else:
            X = validate_X(type(self)(), X, reset=True)
        if self.__dict__.get("_n_features", X.shape[1]) != X.shape[1]:
            raise ValueError(f"X has {X.shape[1]} column(s), but n_features is {self._n_features}")
        return X

    def _checked(self) -> Self:
        """Check the parameters that `from_parameters` was given, and return the model."""
        self._chain()
        self.n_features_in_ = self._width()
        self._emissions(np.empty((0, self.n_features_in_)))
        return self
