"""Decision stumps: the search for the best one, and the votes of many."""

import math
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.boosting import stumps as kernels
from ..._kernels.boosting.stumps import SortedFeatures, SplitWorkspace, Stump
from ..core.arrays import check_array
from ..core.blocks import split_rows
from ..core.checks import (
    FLOAT64,
    Array,
    as_array,
    check_choice,
    check_indices,
    check_integer,
    check_sample_weight,
    check_vector,
    readonly,
)
from ..core.layout import ceil_div
from ..core.threads import map_threads
from .sorting import rows_by_class, sort_features, sort_long_feature, take
from .weights import normalize_weights

# Values in a block of features. With under half as many in all, waking a thread does not pay.
SPLIT_BLOCK_VALUES = 150_000
# Rows times stumps that are worth a thread.
BLOCK_VOTES = 500_000
# With more rows, sorting or searching a feature in one step would keep Ctrl-C waiting.
MAX_SHORT_ROWS = 2**21
# Positions in a feature's order take four bytes.
MAX_STUMP_ROWS = 2**31 - 1
# A search clears a weight for each class, for each feature.
MAX_STUMP_CLASSES = 1_000_000


def best_stump(
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    criterion: Literal["error", "gini"] = "error",
) -> Stump:
    """Find the stump with the least weighted error, or Gini impurity.

    Thresholds lie halfway between neighbouring values, and each side gets its
    heaviest class. NaN goes to the better side or, if the feature has none, to the
    heavier. Ties go to the first feature, NaN on the right, and the lowest threshold.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        The rows, which may hold NaN but not infinity.
    y : array_like of int, shape (n_rows,)
        Their classes, counted from 0.
    sample_weight : array_like of shape (n_rows,), optional
        Their weights. A row of weight 0 is left out.
    criterion : {"error", "gini"}, default="error"
        What to minimise.

    Returns
    -------
    Stump
        Its threshold is infinite if it only asks for NaN, or if no feature varies.

    Examples
    --------
    >>> from fastpr.backend import best_stump
    >>> best_stump([[7.0, 0.0], [7.0, 1.0], [7.0, 2.0]], [1, 1, 0])
    Stump(feature=1, threshold=1.5, missing_left=True, left=1, right=0)
    """
    X = check_array("X", X)
    labels = check_indices("y", y, MAX_STUMP_CLASSES, len(X))
    rows, weights = normalize_weights(check_sample_weight(sample_weight, len(X)), len(X))
    return StumpSearch(X, rows, labels[rows], criterion).fit_predict(weights)[0]


def stump_votes(X: ArrayLike, stumps: Stump, votes: ArrayLike, n_classes: int) -> Array:
    """Add up the votes that stumps give to each class.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        The rows, which may hold NaN but not infinity.
    stumps : Stump of arrays of shape (n_stumps,)
        The stumps.
    votes : array_like of shape (n_stumps,)
        What each adds to the class that it chooses.
    n_classes : int
        The number of classes.

    Returns
    -------
    ndarray of float64, shape (n_rows, n_classes)
        The totals.

    Examples
    --------
    >>> from fastpr.backend import stump_votes
    >>> stumps = ([0, 0], [1.0, 3.0], [True, True], [0, 0], [1, 1])
    >>> stump_votes([[2.0]], stumps, [0.5, 0.25], 2)
    array([[0.25, 0.5 ]])
    """
    X = _check_no_infinity(check_array("X", X))
    stumps = _check_stumps(stumps, X.shape[1], n_classes)
    amounts = check_vector("votes", votes, len(stumps.feature))
    totals = np.zeros((len(X), n_classes))
    map_threads(
        lambda block: kernels.add_votes(X[block], stumps, amounts, totals[block]),
        split_rows(len(X), BLOCK_VOTES // max(len(amounts), 1)),
    )
    return totals


def stump_predictions(X: ArrayLike, stumps: Stump, n_classes: int) -> Iterator[Array]:
    """Yield, for each of many stumps in turn, the class that it gives each row."""
    X = _check_no_infinity(check_array("X", X))
    for stump in unstack_stumps(_check_stumps(stumps, X.shape[1], n_classes)):
        yield _predict(X, stump)


def unstack_stumps(stumps: Stump) -> list[Stump]:
    """Return a Stump of arrays as a list of single stumps."""
    return list(map(Stump, *(field.tolist() for field in stumps)))


def _check_stumps(stumps: Stump, n_features: int, n_classes: int) -> Stump:
    """Return many stumps with fields that a kernel can trust."""
    n_classes = check_integer("n_classes", n_classes, 1, MAX_STUMP_CLASSES)
    feature, threshold, missing_left, left, right = stumps
    threshold = readonly(as_array("threshold", threshold, 1), FLOAT64)
    if np.isnan(threshold).any():
        raise ValueError("threshold contains NaN")
    n_stumps = len(threshold)
    return Stump(
        check_indices("feature", feature, n_features, n_stumps),
        threshold,
        readonly(check_indices("missing_left", missing_left, 2, n_stumps), bool),
        check_indices("left", left, n_classes, n_stumps),
        check_indices("right", right, n_classes, n_stumps),
    )


def _check_no_infinity(X: Array) -> Array:
    """Refuse infinity but not NaN, with no temporary as large as the array."""
    if X.size and any(math.isinf(pick.reduce(X, axis=None)) for pick in (np.fmin, np.fmax)):
        raise ValueError("X contains infinity; only NaN may stand for a missing value")
    return X


def _predict(X: Array, stump: Stump) -> Array:
    predicted = np.empty(len(X), np.intp)
    kernels.predict_stump(X, stump, predicted)
    return predicted


class StumpSearch:
    """X[rows] and their labels, sorted once by each feature, for searches under many weights."""

    def __init__(self, X: Array, rows: Any, labels: Array, criterion: str) -> None:
        n_rows = check_integer("the number of rows", len(labels), 1, MAX_STUMP_ROWS)
        self._gini = check_choice("criterion", criterion, {"error": False, "gini": True})
        self._X, self._rows = _check_no_infinity(X), rows
        self._labels, self._n_classes = readonly(labels, np.uint32), int(labels.max()) + 1
        self._is_long = n_rows > MAX_SHORT_ROWS
        # Near ties are settled block by block, so other blocks could give other stumps.
        n_values = n_rows * X.shape[1]
        n_blocks = 2 * ceil_div(n_values, 2 * SPLIT_BLOCK_VALUES)
        self._width = ceil_div(X.shape[1], 1 if 2 * n_values < SPLIT_BLOCK_VALUES else n_blocks)
        self._width = 1 if self._is_long else self._width
        by_class = None if self._is_long else rows_by_class(labels)
        self._blocks = map_threads(self._sort, range(0, X.shape[1], self._width), by_class)

    def _sort(self, first: int, by_class: Array) -> SortedFeatures:
        columns = readonly(self._X[self._rows, first : first + self._width].T, FLOAT64)
        if self._is_long:
            return sort_long_feature(columns[0], self._labels)
        return sort_features(columns, self._labels, by_class)

    def _search(self, features: SortedFeatures, weights: Array) -> tuple[Any, ...]:
        labels = self._labels
        if self._is_long:
            # The slow part, which is to fetch the rows in the feature's order, is done in steps.
            labels, weights = (take(values, features.orders[0]) for values in (labels, weights))
            features = features._replace(orders=np.arange(len(labels), dtype=np.uint32)[None])
        size, class_weights = min(len(weights), len(features.runs)), np.empty((2, self._n_classes))
        work = SplitWorkspace(
            np.empty(size), np.empty(size, np.uint32), np.empty(size), class_weights
        )
        found = kernels.search_stumps(features, labels, weights, self._gini, work)
        return *found, class_weights

    def _best(self, weights: Array) -> Stump:
        """Return the best stump under positive weights that add up to 1."""
        results = map_threads(self._search, self._blocks, readonly(weights))
        block = _first_best(np.array([purity for purity, *_ in results]))
        _, offset, split, missing_left, class_weights = results[block]
        if split == 0:
            heaviest = _first_best(np.bincount(self._labels, weights))
            return Stump(0, math.inf, True, heaviest, heaviest)

        feature, order = block * self._width + offset, self._blocks[block].orders[offset]
        rows = order[[split - 1, split, -1]]
        rows = rows if isinstance(self._rows, slice) else self._rows[rows]
        below, above, last = self._X[rows, feature].tolist()
        if not math.isnan(last):
            missing_left = _first_best(class_weights.sum(axis=1)) == 0
        threshold = math.inf if math.isnan(above) else _halfway(below, above)
        return Stump(feature, threshold, missing_left, *map(_first_best, class_weights))

    def fit_predict(self, weights: Array) -> tuple[Stump, Array]:
        """Return the best stump, and the class that it gives each of the rows."""
        stump = self._best(weights)
        return stump, _predict(self._X, stump)[self._rows]


def _halfway(below: float, above: float) -> float:
    """Return a threshold that `above` exceeds and `below` does not, however close they are."""
    middle = below / 2 + above / 2
    return middle if below <= middle < above else below


def _first_best(shares: Array) -> int:
    return int((shares >= shares.max() - kernels.TIE_TOLERANCE).argmax())
