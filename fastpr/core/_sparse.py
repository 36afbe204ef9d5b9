"""Sparse results and a sparse `coef_`, of the types that scikit-learn gives."""

from typing import Any, Self

from scipy import sparse
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted

from ..backend.core import is_sparse


def csr_type() -> Any:
    """Return scikit-learn's CSR class. Programs take its * for a product, and [0] for a 2-D row."""
    as_array = get_config().get("sparse_interface") == "sparray"
    return sparse.csr_array if as_array else sparse.csr_matrix


def dense_coef(coef: Any) -> Any:
    """Return coefficients as they were before `sparsify`."""
    return coef.toarray(order="F") if is_sparse(coef) else coef


class SparseCoef:
    """A linear model whose `coef_` may be dense or sparse."""

    coef_: Any

    def sparsify(self) -> Self:
        """Hold `coef_` in CSR form, which is smaller if most weights are 0.

        Returns
        -------
        estimator
            This estimator.
        """
        check_is_fitted(self)
        self.coef_ = csr_type()(self.coef_)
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
