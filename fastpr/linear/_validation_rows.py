"""The rows that `early_stopping` sets aside."""

from typing import Any, NamedTuple

import numpy as np

from ..backend.core import Array, check_number, linear_scores


class ValidationRows(NamedTuple):
    """Rows that are scored after each pass, and never learned from."""

    X: Any
    labels: Array
    weights: Array

    def error_rates(self, coef: Array, intercept: Array, *, jointly: bool) -> Array:
        """Return one error rate for all classes, or one for each class against the rest."""
        scores = linear_scores(self.X, coef, intercept)
        if jointly and len(coef) > 1:
            is_wrong = (scores.argmax(axis=1) != self.labels)[:, None]
        else:
            positives = np.arange(len(coef)) if len(coef) > 1 else 1
            is_wrong = (scores > 0) != (self.labels[:, None] == positives)
        return np.average(is_wrong, axis=0, weights=self.weights)


def set_aside(
    X: Any, labels: Array, weights: Array, fraction: object, seed: int
) -> tuple[ValidationRows, Array]:
    """Draw a share of each class. Also return the sample weights, with 0 for those rows."""
    from sklearn.model_selection import StratifiedShuffleSplit  # slow to import

    if (share := check_number("validation_fraction", fraction, 0, strict=True)) >= 1:
        raise ValueError(f"validation_fraction must be below 1, not {fraction}")
    weights = weights.copy() if len(weights) else np.ones(len(labels))
    rows = np.flatnonzero(weights)
    splitter = StratifiedShuffleSplit(1, test_size=share, random_state=seed % 2**32)
    try:
        held = np.sort(rows[next(splitter.split(rows, labels[rows]))[1]])
    except ValueError as error:
        raise ValueError(f"early_stopping has too few rows to set some aside: {error}") from None
    validation = ValidationRows(X[held], labels[held], weights[held])
    weights[held] = 0
    return validation, weights
