"""Feature selection by stability, separability and similarity."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from ..backend.core import (
    Array,
    check_choice,
    check_finite,
    check_flag,
    check_integer,
    check_number,
    is_sparse,
    stored_values,
)
from ..backend.features import coefficient_of_variation, pairwise_separability, pooled_correlation
from ..core._estimator import atomic
from ..core._frames import is_frame
from ..core._validation import blockwise, validate_X
from ._analysis import check_bounds, group_names, table_moments


class FeatureSelector(SelectorMixin, BaseEstimator):
    """Keep the features that are stable, separate the classes and do not repeat each other.

    Features are taken in order of falling separability. If the limits would leave
    none, the first is kept all the same.

    Parameters
    ----------
    min_separability : float, default=0.3
        Drop a feature that separates no pair of classes this well.
    max_similarity : float or None, default=0.95
        Drop a feature whose correlation within classes with one already kept is
        larger than this in size. None skips the test, and its matrix.
    use_stability : bool or "auto", default="auto"
        Drop a feature that is very unstable in every class. "auto" spares those
        that take both signs, as standardised ones do, since they have no true zero.
    stability_bounds : pair of floats, default=(0.1, 0.9)
        A feature is stable below the first, and very unstable above the second.
    max_features : int, optional
        Keep no more than this many.

    Attributes
    ----------
    verdicts_ : ndarray of str, shape (n_features,)
        "kept", "constant", "inseparable", "unstable", "redundant" or "surplus".
    reasons_ : dict
        A sentence for each dropped feature, under its name, or its number if it has none.
    stability_, stability_groups_ : ndarray of shape (n_features,)
        Each feature's σ / |μ| in its steadiest class, and the group of that value.
    separability_ : ndarray of shape (n_features,)
        Its separability for the pair of classes that it separates best.
    similarity_ : ndarray of shape (n_features, n_features), or None
        Correlations within classes, pooled over the classes.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from fastpr import FeatureSelector
    >>> X = [[10, 20, 5], [12, 24, 7], [20, 39, 7], [22, 43, 5]]
    >>> selector = FeatureSelector().fit(X, ["a", "a", "b", "b"])
    >>> selector.verdicts_.tolist()
    ['kept', 'redundant', 'inseparable']
    >>> selector.reasons_[1]
    'redundant: its similarity to feature 0 is 1, beyond 0.95'
    """

    similarity_: Any
    _for_sparse = "select with scikit-learn's SelectKBest, reduce it with fastpr.PCA first"

    def __init__(
        self,
        *,
        min_separability: float = 0.3,
        max_similarity: float | None = 0.95,
        use_stability: bool | Literal["auto"] = "auto",
        stability_bounds: tuple[float, float] = (0.1, 0.9),
        max_features: int | None = None,
    ) -> None:
        self.min_separability = min_separability
        self.max_similarity = max_similarity
        self.use_stability = use_stability
        self.stability_bounds = stability_bounds
        self.max_features = max_features

    @atomic
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Analyse the features, and choose among them.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows. A memory map or a Dask array is read a block at a time.
        y : array_like of shape (n_rows,)
            Their labels, of at least two classes.

        Returns
        -------
        FeatureSelector
            This estimator.
        """
        bounds = check_bounds("stability_bounds", self.stability_bounds)
        check_number("min_separability", self.min_separability, 0)
        compare = self.max_similarity is not None
        if compare and check_number("max_similarity", self.max_similarity, 0) > 1:
            raise ValueError(f"max_similarity must be at most 1, not {self.max_similarity}")
        if self.max_features is not None:
            check_integer("max_features", self.max_features, 1)
        self.classes_, moments = table_moments(self, X, y, "pooled" if compare else "none", 2)

        self.stability_ = coefficient_of_variation(moments).min(axis=0)
        self.stability_groups_ = group_names(self.stability_, bounds)
        self.separability_ = np.zeros(moments.mean.shape[1])
        for _, values in pairwise_separability(moments):
            self.separability_ = np.maximum(self.separability_, values.max(axis=(0, 1)))
        self.similarity_ = pooled_correlation(moments) if compare else None
        lowest, highest = moments.lowest.min(axis=0), moments.highest.max(axis=0)
        unstable = (self.stability_ > bounds[1]) & self._has_true_zero(lowest, highest)
        self._select(lowest == highest, unstable, bounds[1])
        return self

    @blockwise
    def transform(self, X: Any) -> Any:
        """Return the kept features.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray or sparse array of shape (n_rows, n_kept)
            Their values, in the type that they had.
        """
        output = getattr(self, "_sklearn_output_config", {}).get("transform")
        as_frame = (output or get_config()["transform_output"]) != "default"
        rows = validate_X(self, X, reset=False, sparse=not is_frame(X), convert=False)
        check_finite("X", stored_values(rows))
        # scikit-learn keeps each column's type, and the class of a sparse matrix.
        if (as_frame and is_frame(X)) or is_sparse(X):
            return super().transform(X)
        return rows[:, self._get_support_mask()]

    def inverse_transform(self, X: Any) -> Any:
        """Put the kept features back in their places, with zeros for the dropped ones."""
        # Older scikit-learn misses NaN in the other byte order.
        if isinstance(X, np.ndarray) and X.dtype.kind == "f":
            check_finite("X", X)
        return super().inverse_transform(X)

    def _has_true_zero(self, lowest: Array, highest: Array) -> Array | bool:
        if not isinstance(self.use_stability, str):
            return check_flag("use_stability", self.use_stability)
        check_choice("use_stability", self.use_stability, {"auto": None})
        return (lowest >= 0) | (highest <= 0)

    def _select(self, constant: Array, unstable: Array, bound: float) -> None:
        """Give each feature its verdict, those that separate best first."""
        names = list(getattr(self, "feature_names_in_", range(len(constant))))
        order = np.lexsort((constant, -self.separability_))
        reasons, kept, n_kept = {}, np.empty_like(order), 0
        for j in order.tolist():
            if constant[j]:
                reasons[j] = "constant: it has one value in all rows"
            elif self.separability_[j] < self.min_separability:
                figures = f"{self.separability_[j]:.3g}, below {self.min_separability:g}"
                reasons[j] = f"inseparable: its separability is at most {figures}"
            elif unstable[j]:
                figures = f"{self.stability_[j]:.3g}, above {bound:g}"
                reasons[j] = f"unstable: its σ/|μ| is at least {figures}"
            elif (other := self._duplicate_of(j, kept[:n_kept])) is not None:
                figures = f"{self.similarity_[j, other]:.3g}, beyond {self.max_similarity:g}"
                reasons[j] = f"redundant: its similarity to feature {names[other]!r} is {figures}"
            elif n_kept == self.max_features:
                reasons[j] = f"surplus: {n_kept} feature(s) separate the classes at least as well"
            else:
                kept[n_kept] = j
                n_kept += 1
        if n_kept == 0:
            del reasons[order[0]]
        verdicts = [reasons.get(j, "kept").partition(":")[0] for j in range(len(names))]
        self.verdicts_ = np.array(verdicts, "U11")  # room for any verdict
        self.reasons_ = {names[j]: reasons[j] for j in sorted(reasons)}

    def _duplicate_of(self, j: int, kept: Array) -> int | None:
        """Return the kept feature that is most similar to feature j, if it is too similar."""
        if self.similarity_ is None or len(kept) == 0:
            return None
        other = kept[np.abs(self.similarity_[j, kept]).argmax()]
        return other if abs(self.similarity_[j, other]) > self.max_similarity else None

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.verdicts_ == "kept"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
