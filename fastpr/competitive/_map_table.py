"""How a map reads a table: its categories, the weights of its features, and their scale."""

import functools
import reprlib
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..backend.competitive import (
    ConvertedChunks,
    Scaling,
    usual_moments,
    widened,
    widened_moments,
    with_indicators,
)
from ..backend.core import (
    Array,
    Chunks,
    ClassMoments,
    check_flag,
    check_number,
    check_vector,
    is_sparse,
)
from ..core._estimator import validate_weights
from ..core._frames import column_names, is_frame, is_pandas
from ..core._validation import UNSUPERVISED, check_columns, validate_chunks, validate_X
from ._map_frames import Categories, number_categories


class ScalingBasis(NamedTuple):
    """What a `Scaling` was made from, so that a stream can make it again."""

    standardize: bool
    feature_weights: Array
    moments: ClassMoments


class TableMap(BaseEstimator):
    """A map's `prototypes_` are in the user's units, and its `_units` in its own scale."""

    prototypes_: Array
    standardize: bool
    feature_weights: Any
    n_features_in_: int
    _metric: Any
    _categories: Categories
    _column_labels: list[str] | None  # as text, those that `feature_names_in_` does not take
    _scaling: Scaling | None  # None where both are the same
    _basis: ScalingBasis | None

    @property
    def _units(self) -> Array:
        if self._scaling is None:
            return self.prototypes_
        return self._scaling.apply(np.asarray(self.prototypes_))

    @_units.setter
    def _units(self, units: Array) -> None:
        self.prototypes_ = units if self._scaling is None else self._scaling.undo(units)

    @property
    def column_names_(self) -> list[str]:
        """The name of each column of `prototypes_`, such as "age" or "colour=red"."""
        check_is_fitted(self)
        numbered = (f"feature {index}" for index in range(self.n_features_in_))
        return [
            column
            for index, name in enumerate(self._feature_names() or numbered)
            for column in [f"{name}={one}" for one in self._categories.get(index, ())] or [name]
        ]

    def _feature_names(self) -> list[str] | None:
        return self._column_labels or list(getattr(self, "feature_names_in_", ())) or None

    def _validate_X(
        self,
        X: Any,
        *,
        reset: bool,
        learning: bool = False,
        sparse: bool = True,
        weights: Any = None,
    ) -> Any:
        """Return checked rows, in which each category is a number."""
        if reset:
            self._categories, self._column_labels = {}, _labels_as_text(X)
        if (reset or vars(self).get("_categories")) and is_frame(X):
            if not reset:
                check_columns(self, X, len(column_names(X)), reset=False)
            X, categories = number_categories(
                X,
                self._categories,
                reset=reset,
                weights=validate_weights(weights, len(X)) if learning else None,
            )
            if learning:
                self._categories = categories
        elif vars(self).get("_categories"):
            raise TypeError(
                "X must be a DataFrame, since the map was fitted on one with categories"
            )
        return validate_X(self, X, reset=reset, learning=learning, sparse=sparse, convert=False)

    def _table(
        self, X: Any, sample_weight: Any = None, y: Any = UNSUPERVISED, **how: bool
    ) -> Chunks:
        """Return checked chunks in the user's units. `how` is as for `validate_chunks`."""
        sparse, reset = how.pop("sparse", True), how.pop("reset", False)
        validate = functools.partial(self._validate_X, sparse=sparse, weights=sample_weight)
        return validate_chunks(self, X, sample_weight, y, reset=reset, validate=validate, **how)

    def _scaled(self, table: Chunks, *, hold: bool = False) -> Chunks:
        """Return chunks in the map's scale. They are worth holding if they are read often."""
        if self._scaling is None:
            return table
        convert = functools.partial(_scaled_rows, self._scaling)
        chunks = ConvertedChunks(table, convert, len(self._scaling.factor))
        return chunks.held() if hold else chunks

    def _n_categories(self) -> Array:
        counts = np.zeros(self.n_features_in_, np.intp)
        for index, values in self._categories.items():
            counts[index] = max(len(values), 1)
        return counts

    def _learn_scaling(self, X: Any, table: Chunks) -> None:
        """Set the scaling for a new map of this table."""
        standardize = check_flag("standardize", self.standardize)
        self._scaling = self._basis = None
        if not (standardize or self._categories or self.feature_weights is not None):
            return
        if standardize and self._metric == "cosine" and is_sparse(X):
            raise ValueError(
                "standardize=True would centre a sparse X for a cosine, and so make it dense"
            )
        names = column_names(X) if is_frame(X) else list(range(self.n_features_in_))
        weights = check_feature_weights(self.feature_weights, names)
        self._basis = ScalingBasis(standardize, weights, self._moments(table))
        self._scaling = self._scaling_from(self._basis)

    def _update_scaling(self, table: Chunks) -> Scaling | None:
        """Take in a batch. If the scaling has to change for it, return the earlier one."""
        if (old := self._scaling) is None or self._basis is None:
            return None
        counts = old.n_categories, self._n_categories()
        moments = widened_moments(self._basis.moments, *counts).merge(self._moments(table))
        self._basis = self._basis._replace(moments=moments)
        if old.is_near(new := self._scaling_from(self._basis)):
            return None
        self.prototypes_, self._scaling = widened(self.prototypes_, *counts), new
        return old

    def _with_indicators(self, table: Chunks) -> Chunks:
        counts = self._n_categories()
        convert = functools.partial(_indicator_rows, counts)
        return ConvertedChunks(table, convert, int(np.maximum(counts, 1).sum()))

    def _moments(self, table: Chunks) -> ClassMoments:
        return usual_moments(self._with_indicators(table))

    def _scaling_from(self, basis: ScalingBasis) -> Scaling:
        standardize, weights, moments = basis
        return Scaling.of(moments, self._n_categories(), weights, standardize, self._metric)


def _labels_as_text(X: Any) -> list[str] | None:
    """Return a DataFrame's labels if they are years or tuples, say, and not names or positions."""
    labels = column_names(X) if is_pandas(X) else []
    if labels == list(range(len(labels))) or all(isinstance(label, str) for label in labels):
        return None
    return [" ".join(map(str, one)) if isinstance(one, tuple) else str(one) for one in labels]


def _scaled_rows(scaling: Scaling, X: Any, _y: object) -> Any:
    return scaling.rows(X)


def _indicator_rows(n_categories: Array, X: Any, _y: object) -> Any:
    return with_indicators(X, n_categories)


def check_feature_weights(given: Any, names: list[Any]) -> Array:
    """Return each feature's weight, from a vector, or from a dict of names and groups of them."""
    weights = np.ones(len(names))
    if hasattr(given, "items"):
        places = {name: index for index, name in enumerate(names)}
        named: set[Any] = set()
        for key, weight in given.items():
            group = key if isinstance(key, tuple) and key not in places else (key,)
            for name in group:
                if name not in places:
                    raise ValueError(
                        f"feature_weights names {name!r}, but X's columns are {reprlib.repr(names)}"
                    )
                if name in named:
                    raise ValueError(f"feature_weights names {name!r} twice")
                named.add(name)
                weights[places[name]] = check_number("feature_weights", weight, 0) / len(group)
    elif given is not None:
        weights = check_vector("feature_weights", given, len(names), lowest=0).copy()
    if not weights.any():
        raise ValueError("feature_weights must hold at least one weight above zero")
    return weights
