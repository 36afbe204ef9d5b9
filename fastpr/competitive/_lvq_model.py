"""What a fitted LVQ answers."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..backend.competitive import (
    Calibration,
    class_margins,
    filled_from_nearest,
    has_gaps,
    nearest_classes,
    prototype_distances,
    without_codes,
)
from ..backend.core import (
    Array,
    check_integer,
    is_sparse,
    linear_scores,
    readonly,
    serial_blas,
    softmax,
)
from ..core._estimator import Classifier
from ..core._validation import validate_X


class LVQModel(ClassNamePrefixFeaturesOutMixin, Classifier, TransformerMixin, BaseEstimator):
    """Labelled prototypes and their metric."""

    classes_: Array
    prototypes_: Array
    _class_indices: Array
    # What the rule keeps between passes: OLVQ1's rates, GMLVQ's Ω, or LGMLVQ's matrices.
    _state: Any
    _calibration: Calibration
    _missing_codes: Array

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _validate(self, X: Any, **settings: bool) -> Array:
        if is_sparse(X):
            raise TypeError(
                "LVQ does not take sparse rows. Reduce them first, as in "
                "make_pipeline(PCA(100), LVQ()), or pass X.toarray() if that fits in memory"
            )
        return np.asarray(validate_X(self, X, **settings))

    def _rows(self, X: Any) -> Array:
        return without_codes(self._validate(X, reset=False, convert=False), self._missing_codes)

    @property
    def prototype_labels_(self) -> Array:
        """The prototypes' classes."""
        return readonly(self.classes_[self._class_indices])

    @property
    def missing_values_(self) -> Array:
        """The values that count as missing, besides NaN."""
        return readonly(self._missing_codes)

    @property
    def _omega(self) -> Array | None:
        return self._state if getattr(self._state, "ndim", 0) > 1 else None

    @property
    def omega_(self) -> Array:
        """The learned projection, or one for each prototype."""
        if (omega := getattr(self, "_omega", None)) is None:
            raise AttributeError("only a model fitted with rule='gmlvq' or 'lgmlvq' has omega_")
        return np.asarray(omega)

    @property
    def relevance_matrix_(self) -> Array:
        """ΩᵀΩ."""
        with serial_blas():
            return readonly(self.omega_.mT @ self.omega_)

    @property
    def relevances_(self) -> Array:
        """The diagonal of ΩᵀΩ."""
        return readonly(np.square(self.omega_).sum(axis=-2))

    def predict(self, X: Any) -> Array:
        """Return the class of each row's nearest prototype.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels from `classes_`.
        """
        found = self._classify(self._rows(X))
        return self.classes_[found]

    def _classify(self, X: Array) -> Array:
        return nearest_classes(X, self.prototypes_, self._class_indices, self._omega)

    def _margins(self, X: Array) -> Array:
        n_classes = len(self.classes_)
        return class_margins(X, self.prototypes_, self._class_indices, n_classes, self._omega)

    def decision_function(self, X: Any) -> Array:
        """Score each class by (d⁻ - d⁺) / (d⁻ + d⁺), from -1 to 1.

        d⁺ and d⁻ are the squared distances to its nearest prototype and to any other class's.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            With two classes, the score of the second.
        """
        scores = self._margins(self._rows(X))
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> Array:
        """Return a softmax of the classes' scores, calibrated on the training rows.

        The likeliest class is the one that `predict` gives. With weights, the probabilities
        are those of the weighted rows.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The probabilities, in the order of `classes_`.
        """
        scores = self._margins(self._rows(X)) * self._calibration.sharpness
        scores[:, np.bincount(self._class_indices, minlength=len(self.classes_)) == 0] = -np.inf
        return softmax(scores)

    def transform(self, X: Any) -> Array:
        """Map rows into the learned space or, for a rule that learns none, to their distances.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_components) or (n_rows, n_prototypes)
            For "gmlvq" and "lgmlvq", the coordinates of `project`, about the middle of the
            prototypes and with each axis's largest weight positive. For the other rules, the
            distance to each prototype.
        """
        X = self._rows(X)
        if self._omega is None:
            return prototype_distances(X, self.prototypes_, None)
        axes = self._axes(None)
        axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1), None])
        centre = np.median(self.prototypes_, axis=0)
        return linear_scores(self._filled(X), axes, np.zeros(1), centre=centre)

    @property
    def _n_features_out(self) -> int:
        return len(self.prototypes_) if self._omega is None else self._omega.shape[-2]

    def project(
        self, X: Any, n_components: int | None = None, *, prototype: int | None = None
    ) -> Array:
        """Project rows on the most relevant axes of the learned metric, to look at them.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features), or None
            The rows, or None for the prototypes. A missing value comes from the prototype
            that is nearest in the other features.
        n_components : int, optional
            The number of axes. With all of them, distances are the model's own.
        prototype : int, optional
            For "lgmlvq": the prototype whose metric it is. By default, the mean of all their
            relevance matrices.

        Returns
        -------
        ndarray of shape (n_rows, n_components)
            The coordinates, most relevant first.
        """
        check_is_fitted(self)
        axes = self._axes(prototype)
        if n_components is not None:
            axes = axes[: check_integer("n_components", n_components, 1, len(axes))]
        rows = self.prototypes_ if X is None else self._filled(self._rows(X))
        return linear_scores(rows, axes, np.zeros(1))

    def _axes(self, prototype: int | None) -> Array:
        """Return the metric's principal axes, each as long as the root of its relevance."""
        omega = self.omega_
        if prototype is not None:
            prototype = check_integer("prototype", prototype, 0, len(self.prototypes_) - 1)
        if omega.ndim == 3:
            omega = (
                np.concatenate(omega) / len(omega) ** 0.5 if prototype is None else omega[prototype]
            )
        with serial_blas():
            _, strengths, axes = np.linalg.svd(omega, full_matrices=False)
        # Rounding must not give a constant feature a weight.
        return (strengths[:, None] * axes * omega.any(axis=0))[: self._n_features_out]

    def _filled(self, X: Array) -> Array:
        return filled_from_nearest(X, self.prototypes_) if has_gaps(X) else X
