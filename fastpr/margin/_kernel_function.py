"""A function that the user gives as the kernel of an `SVC`."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

from ..backend.core import check_array, float_block, is_sparse
from ..core._validation import validate_X


class CalledKernel(NamedTuple):
    """The function, and what it compares rows with."""

    function: Callable[[Any, Any], Any]
    others: Any
    is_table: bool  # if not, X holds texts, graphs or the like, and is passed as it was given

    @classmethod
    def of(cls, model: Any, X: Any) -> "CalledKernel":
        """Return a model's kernel with its training rows, and record their features, if any."""
        try:
            return cls(model.kernel, validate_X(model, X, reset=True, sparse=True), True)
        except (TypeError, ValueError):
            if is_sparse(X):
                raise
        for name in ("n_features_in_", "feature_names_in_", "_constant_columns"):
            vars(model).pop(name, None)
        return cls(model.kernel, copy.copy(X), False)

    def matrix(self, rows: Any) -> Any:
        """Return the kernel's checked values between some rows and the others."""
        if self.is_table and not is_sparse(rows):
            rows = float_block(rows)
        K = check_array("the kernel's result", self.function(rows, self.others), sparse=True)
        if K.shape != (shape := (_length(rows), _length(self.others))):
            raise ValueError(f"the kernel must return the shape {shape}, not {K.shape}")
        return K


def _length(rows: Any) -> int:
    return rows.shape[0] if is_sparse(rows) else len(rows)
