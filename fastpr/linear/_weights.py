"""What the perceptron shares with the margin classifiers: class weights, and a sparse `coef_`."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from ..backend.core import Array, check_vector, is_sparse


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


def dense_coef(coef: Any) -> Any:
    """Return coefficients as they were before `sparsify`."""
    return coef.toarray(order="F") if is_sparse(coef) else coef


class SparseCoef:
    """A linear model whose `coef_` may be dense or sparse."""

    coef_: Any

    def sparsify(self) -> Self:
        """Hold `coef_` as a sparse array, which is smaller if most weights are 0.

        Returns
        -------
        estimator
            This estimator.
        """
        check_is_fitted(self)
        self.coef_ = sparse.csr_array(self.coef_)
        return self

    def densify(self) -> Self:
        """Hold `coef_` as a dense array, as `fit` leaves it. That is quicker to predict with.

        Returns
        -------
        estimator
            This estimator.
        """
        check_is_fitted(self)
        self.coef_ = dense_coef(self.coef_)
        return self
