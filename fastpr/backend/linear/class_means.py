"""The moments of each class, for rows that may be sparse."""

from typing import Any

import numpy as np

from ..core.checks import Array, check_class_numbers, check_finite, check_sample_weight, is_sparse
from ..core.moments import ClassMoments, class_moments, column_moments
from ..core.products import group_rows


def moments_by_class(X: Any, y: Array, sample_weight: Array | None, n_classes: int) -> ClassMoments:
    """Return `class_moments` of dense rows, or of a checked CSR array without making it dense."""
    if not is_sparse(X):
        return class_moments(X, y, sample_weight, n_classes=n_classes)
    n_rows, n_features = X.shape
    labels, _ = check_class_numbers(y, n_rows, n_classes, n_features)
    weights = check_sample_weight(sample_weight, n_rows)
    check_finite("X", X.data)
    weight, columns = np.zeros(n_classes), np.zeros((4, n_classes, n_features))
    columns[2], columns[3] = np.inf, -np.inf
    order, ends = group_rows(labels, weights, n_rows, n_classes)
    for label, rows in enumerate(np.split(order[: ends[-1]], ends[:-1])):
        own = check_sample_weight(weights[rows] if len(weights) else None, len(rows))
        if own.any() if len(weights) else len(rows):
            weight[label], *found = column_moments(X[rows], own)
            columns[:, label] = found
    present = np.repeat(weight[:, None], n_features, axis=1)
    return ClassMoments._make([weight, present, *columns, np.empty((0, n_features, n_features))])
