"""A `coef_` that a user may make sparse, as in scikit-learn's linear models."""

from typing import Any, Self

from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from ..backend.core import is_sparse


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
