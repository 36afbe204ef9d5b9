"""The moments of each class."""

import math
from typing import Any, NamedTuple

import numpy as np

from .lists import add_up, as_lists, one_each


class ClassMoments(NamedTuple):
    """The fields of `fastpr.backend.ClassMoments`."""

    weight: Any
    present: Any
    mean: Any
    scatter: Any
    lowest: Any
    highest: Any
    products: Any


def class_members(y: Any, sample_weight: Any, n_rows: int, n_classes: int | None) -> list[Any]:
    """Return for each class the pairs (row number, weight) of its rows that have weight."""
    labels = [0] * n_rows if y is None else [int(label) for label in y]
    weights = one_each(1 if sample_weight is None else sample_weight, n_rows)
    return [
        [(row, weights[row]) for row in range(n_rows) if labels[row] == k and weights[row] > 0]
        for k in range(n_classes or max(labels, default=0) + 1)
    ]


def class_moments(
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    n_classes: int | None = None,
    products: str = "none",
    skip_missing: bool = False,
    single_precision: bool = False,
) -> ClassMoments:
    """Find μ = Σ w x / Σ w, then Σ w (x - μ)² and Σ w (x - μ)(x - μ)ᵀ, in each class.

    Examples
    --------
    >>> from fastpr.reference import class_moments
    >>> class_moments([[1.0], [3.0], [7.0]], [0, 0, 1]).scatter.ravel()
    array([2., 0.])
    """
    rows, features = as_lists(X), range(np.shape(X)[1])
    classes = class_members(y, sample_weight, len(rows), n_classes)
    moments, matrices = [], []
    for members in classes:
        columns = [_moments_of([(rows[i][j], w) for i, w in members]) for j in features]
        moments.append(columns)
        if products != "none":
            centred = [([rows[i][j] - columns[j][1] for j in features], w) for i, w in members]
            matrices.append(
                [[add_up(w * x[a] * x[b] for x, w in centred) for b in features] for a in features]
            )
    if products == "pooled":
        matrices = [[[add_up(m[a][b] for m in matrices) for b in features] for a in features]]
    weight = np.array([add_up(w for _, w in members) for members in classes])
    present, mean, scatter, lowest, highest = np.moveaxis(np.array(moments), 2, 0)
    stacked = np.array(matrices).reshape(-1, len(features), len(features))
    return ClassMoments(weight, present, mean, scatter, lowest, highest, stacked)


def column_moments(X: Any, sample_weight: Any) -> tuple[Any, ...]:
    """Find the same for all rows together, which may be sparse. No weights means all ones."""
    one = class_moments(X, None, sample_weight if len(sample_weight) else None)
    return one.weight[0], one.mean[0], one.scatter[0], one.lowest[0], one.highest[0]


def _moments_of(pairs: list[tuple[float, float]]) -> tuple[float, ...]:
    pairs = [(x, w) for x, w in pairs if not math.isnan(x)]
    if not pairs:
        return 0.0, 0.0, 0.0, math.inf, -math.inf
    weight = add_up(w for _, w in pairs)
    mean = add_up(w * x for x, w in pairs) / weight
    scatter = add_up(w * (x - mean) ** 2 for x, w in pairs)
    return weight, mean, scatter, min(x for x, _ in pairs), max(x for x, _ in pairs)
