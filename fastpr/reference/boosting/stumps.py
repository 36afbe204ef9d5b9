"""Decision stumps, the weak classifiers of AdaBoost."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..core.lists import Vector, add_up, as_lists, one_each

# Shares of the weight that are closer than this tie, and the first wins.
TIE = 1e-12


class Stump(NamedTuple):
    """Class `left` up to the threshold, and class `right` above it."""

    feature: int
    threshold: float
    missing_left: bool
    left: int
    right: int


def _goes_left(value: float, threshold: float, missing_left: bool) -> bool:
    return missing_left if math.isnan(value) else value <= threshold


def _heaviest(weights: Vector) -> int:
    return next(k for k, weight in enumerate(weights) if weight >= max(weights) - TIE)


def _impurity(side: Vector, criterion: str) -> float:
    total = add_up(side)
    if criterion == "gini":
        return total * (1 - add_up((weight / total) ** 2 for weight in side))
    return total - max(side)


def _splits(column: Vector) -> list[tuple[float, bool]]:
    """List each threshold with the side for NaN."""
    values = sorted({value for value in column if not math.isnan(value)})
    middles = [(a + b) / 2 if (a + b) / 2 < b else a for a, b in itertools.pairwise(values)]
    splits = [(middle, False) for middle in middles]
    if values and any(map(math.isnan, column)):
        splits += [(math.inf, False)] + [(middle, True) for middle in middles]
    return splits


def best_stump(X: Any, y: Any, sample_weight: Any = None, *, criterion: str = "error") -> Stump:
    """Try every split of every feature, giving each side its heaviest class.

    Examples
    --------
    >>> from fastpr.reference import best_stump
    >>> best_stump([[7.0, 0.0], [7.0, 1.0], [7.0, 2.0]], [1, 1, 0])
    Stump(feature=1, threshold=1.5, missing_left=True, left=1, right=0)
    """
    weights = one_each(1 if sample_weight is None else sample_weight, len(y))
    total = add_up(weights)
    rows = [(x, int(k), w / total) for x, k, w in zip(as_lists(X), y, weights, strict=True) if w]

    def sides(feature: int, threshold: float, missing_left: bool) -> tuple[Vector, Vector]:
        left, right = [0.0] * (int(max(y)) + 1), [0.0] * (int(max(y)) + 1)
        for x, k, weight in rows:
            (left if _goes_left(x[feature], threshold, missing_left) else right)[k] += weight
        return left, right

    majority = _heaviest(sides(0, math.inf, True)[0])
    best, min_impurity = Stump(0, math.inf, True, majority, majority), math.inf
    for feature in range(len(rows[0][0])):
        column = [x[feature] for x, _, _ in rows]
        for threshold, missing_left in _splits(column):
            left, right = sides(feature, threshold, missing_left)
            impurity = _impurity(left, criterion) + _impurity(right, criterion)
            if impurity < min_impurity - TIE:
                if not any(map(math.isnan, column)):
                    missing_left = _heaviest([add_up(left), add_up(right)]) == 0
                best = Stump(feature, threshold, missing_left, _heaviest(left), _heaviest(right))
                min_impurity = impurity
    return best


def stump_predictions(X: Any, stumps: Any, n_classes: int) -> Iterator[list[int]]:
    """Yield the class that each stump in turn gives each row.

    Examples
    --------
    >>> stumps = ([0, 0], [1.0, 3.0], [True, True], [0, 0], [1, 1])
    >>> list(stump_predictions([[2.0], [4.0]], stumps, 2))
    [[1, 1], [0, 1]]
    """
    rows = as_lists(X)
    for feature, threshold, missing_left, left, right in zip(*stumps, strict=True):
        yield [left if _goes_left(x[feature], threshold, missing_left) else right for x in rows]


def stump_votes(X: Any, stumps: Any, votes: Any, n_classes: int) -> Any:
    """Add each stump's vote to the class that it chooses for each row.

    Examples
    --------
    >>> from fastpr.reference import stump_votes
    >>> stumps = ([0, 0], [1.0, 3.0], [True, True], [0, 0], [1, 1])
    >>> stump_votes([[2.0]], stumps, [0.5, 0.25], 2)
    array([[0.25, 0.5 ]])
    """
    totals = [[0.0] * n_classes for _ in X]
    for predicted, vote in zip(stump_predictions(X, stumps, n_classes), votes, strict=True):
        for total, label in zip(totals, predicted, strict=True):
            total[label] += float(vote)
    return np.array(totals).reshape(-1, n_classes)
