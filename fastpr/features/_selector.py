"""Feature selection by stability, separability and similarity."""

import functools
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from ..backend.core import (
    Array,
    ClassMoments,
    check_choice,
    check_flag,
    check_integer,
    check_number,
    class_moments,
    correlate,
)
from ..backend.features import move_columns
from ..core._estimator import atomic, encode_labels
from ..core._validation import validate_X
from ._analysis import check_bounds, group_names, separations, variation

VERDICTS = np.array(["kept", "constant", "inseparable", "unstable", "redundant", "surplus"])
KEPT, CONSTANT, INSEPARABLE, UNSTABLE, REDUNDANT, SURPLUS = range(len(VERDICTS))
ONE_VALUE = "constant: it has one value in all rows"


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
        Its separability for the pair of classes that it parts best.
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
            The rows.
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
        table = validate_X(self, X, reset=True, convert=False)
        self.classes_, labels = encode_labels(y, len(table), at_least=2)
        moments = class_moments(table, labels, products="pooled" if compare else "none")
        moments.check_squares()

        self.stability_ = variation(moments).min(axis=0)
        self.stability_groups_ = group_names(self.stability_, bounds)
        self.separability_ = functools.reduce(
            np.maximum, (values.max(axis=(0, 1)) for _, values in separations(moments))
        )
        self.similarity_, repeats = None, np.zeros(table.shape[1], bool)
        if compare:
            self.similarity_ = _pooled_products(moments)
            repeats = correlate(self.similarity_[None])[0] > self.max_similarity
        lowest, highest = moments.lowest.min(axis=0), moments.highest.max(axis=0)
        unstable = (self.stability_ > bounds[1]) & self._has_true_zero(lowest, highest)
        self._choose(lowest == highest, unstable, repeats, bounds[1])
        return self

    def transform(self, X: Any) -> Any:
        """Return the kept columns.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray or sparse array of shape (n_rows, n_kept)
            In the type that X has.
        """
        moved = None
        if (
            _has_one_type(X)
            and X.size
            and (table := validate_X(self, X, reset=False, convert=False)) is not None
        ):
            kept = np.flatnonzero(self._get_support_mask())
            moved = move_columns(table, kept, np.arange(len(kept)), len(kept))
        return super().transform(X) if moved is None else moved

    def inverse_transform(self, X: Any) -> Any:
        """Put the kept columns back in their places, with zeros for the dropped ones.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_kept)
            What `transform` returned.

        Returns
        -------
        ndarray or sparse array of shape (n_rows, n_features)
            In the type that X has.
        """
        moved, kept = None, np.flatnonzero(self._get_support_mask())
        if (
            type(X) is np.ndarray
            and X.shape[1:] == kept.shape
            and X.size
            and X.dtype.kind in "fiub"
        ):
            moved = move_columns(X, np.arange(len(kept)), kept, len(self.verdicts_))
        return super().inverse_transform(X) if moved is None else moved

    def _has_true_zero(self, lowest: Array, highest: Array) -> Array | bool:
        if not isinstance(self.use_stability, str):
            return check_flag("use_stability", self.use_stability)
        check_choice("use_stability", self.use_stability, {"auto": None})
        return (lowest >= 0) | (highest <= 0)

    def _choose(self, constant: Array, unstable: Array, repeats: Array, bound: float) -> None:
        """Give the verdicts. Only a feature that `repeats` some other can be redundant."""
        names = list(getattr(self, "feature_names_in_", range(len(constant))))
        order = np.lexsort((constant, -self.separability_))
        inseparable = self.separability_ < self.min_separability
        verdicts = np.where(inseparable, INSEPARABLE, np.where(unstable, UNSTABLE, KEPT))
        verdicts[constant] = CONSTANT
        figures = np.where(inseparable, self.separability_, self.stability_).tolist()

        kept, n_kept = np.empty_like(order), 0
        for j in order[verdicts[order] == KEPT].tolist():
            if repeats[j] and n_kept and self.similarity_ is not None:
                twin = kept[np.abs(self.similarity_[j, kept[:n_kept]]).argmax()]
                if abs(alike := self.similarity_[j, twin]) > self.max_similarity:
                    verdicts[j], figures[j] = REDUNDANT, (names[twin], alike)
                    continue
            if n_kept == self.max_features:
                verdicts[j], figures[j] = SURPLUS, n_kept
            else:
                kept[n_kept] = j
                n_kept += 1
        if n_kept == 0:
            verdicts[order[0]] = KEPT

        sentences = {
            INSEPARABLE: "inseparable: its separability is at most %.3g, "
            f"below {self.min_separability:g}",
            UNSTABLE: f"unstable: its σ/|μ| is at least %.3g, above {bound:g}",
            REDUNDANT: "redundant: its similarity to feature %r is %.3g, "
            f"beyond {self.max_similarity or 0:g}",
            SURPLUS: "surplus: %d feature(s) separate the classes at least as well",
        }
        self.verdicts_ = VERDICTS[verdicts]
        self.reasons_ = {
            name: sentences[verdict] % figure if verdict != CONSTANT else ONE_VALUE
            for name, verdict, figure in zip(names, verdicts.tolist(), figures, strict=True)
            if verdict != KEPT
        }

    def _get_support_mask(self) -> Array:
        if not hasattr(self, "verdicts_"):
            check_is_fitted(self)
        return self.verdicts_ == "kept"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _has_one_type(X: Any) -> bool:
    """Otherwise X is a DataFrame whose columns' types `set_output` may have to keep."""
    types = set(X.dtypes) if hasattr(X, "iloc") and X.ndim == 2 else set()
    return len(types) < 2 and all(isinstance(kind, np.dtype) for kind in types)


def _pooled_products(moments: ClassMoments) -> Array:
    """Features that vary only between classes are compared by their class means."""
    products, steady = moments.products[0], np.flatnonzero(~moments.scatter.any(axis=0))
    if len(steady):
        gaps = (moments.mean - moments.overall()[0])[:, steady]
        products[np.ix_(steady, steady)] = np.einsum("ki,kj->ij", gaps, gaps)
    return products
