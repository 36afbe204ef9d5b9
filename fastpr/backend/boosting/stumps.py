"""Decision stumps: the search for the best one, and the votes of many."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.boosting import stumps as kernels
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
from ..core.threads import map_threads

Criterion = Literal["error", "gini"]
IS_GINI = {"error": False, "gini": True}

# Values in a block of features. With under half as many in all, waking a thread does not pay.
BLOCK_ELEMENTS = 150_000
# Rows times stumps in a block of votes.
BLOCK_VOTES = 500_000
# Positions in a feature's order take four bytes.
MAX_ROWS = 2**31 - 1
MAX_CLASSES = 1_000_000


class Stump(NamedTuple):
    """A rule on one feature. For many stumps at once, each field is an array.

    Attributes
    ----------
    feature : int
        The column that it reads.
    threshold : float
        Values up to this go left, and larger ones right.
    missing_left : bool
        Whether NaN goes left.
    left, right : int
        The class of each side.

    Examples
    --------
    >>> from fastpr.backend import best_stump
    >>> best_stump([[1.0], [3.0]], [0, 1]).threshold
    2.0
    """

    feature: Any
    threshold: Any
    missing_left: Any
    left: Any
    right: Any


def best_stump(
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    criterion: Criterion = "error",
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
    rows = check_array("X", X)
    refuse_infinity(rows)
    labels = check_indices("y", y, MAX_CLASSES, len(rows))
    gini = check_choice("criterion", criterion, IS_GINI)
    kept, weights = weight_shares(check_sample_weight(sample_weight, len(rows)), len(rows))
    return StumpSearch(rows, labels[kept], kept, gini).best(weights)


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
    rows = check_array("X", X)
    refuse_infinity(rows)
    n_classes = check_integer("n_classes", n_classes, 1, MAX_CLASSES)
    checked = check_stumps(stumps, rows.shape[1], n_classes)
    amounts = check_vector("votes", votes, len(checked[0]))
    totals = np.zeros((len(rows), n_classes))
    map_threads(
        lambda block: kernels.add_votes(rows[block], checked, amounts, totals[block]),
        split_rows(len(rows), BLOCK_VOTES // max(len(amounts), 1)),
    )
    return totals


def check_stumps(stumps: Stump, n_features: int, n_classes: int) -> tuple[Array, ...]:
    """Return the fields of many stumps as arrays that a kernel can trust."""
    feature, threshold, missing_left, left, right = stumps
    thresholds = readonly(as_array("threshold", threshold, 1), FLOAT64)
    if np.isnan(thresholds).any():
        raise ValueError("threshold contains NaN")
    count = len(thresholds)
    return (
        check_indices("feature", feature, n_features, count),
        thresholds,
        readonly(check_indices("missing_left", missing_left, 2, count), bool),
        check_indices("left", left, n_classes, count),
        check_indices("right", right, n_classes, count),
    )


def stump_guesses(X: Array, stump: Stump) -> Array:
    """Return the class that one checked stump gives to each checked row."""
    guesses = np.empty(len(X), np.intp)
    kernels.stump_guesses(X, *stump, guesses)
    return guesses


def refuse_infinity(X: Array) -> None:
    """Refuse infinity but not NaN, with no temporary as large as the array."""
    if X.size and any(math.isinf(pick.reduce(X, axis=None)) for pick in (np.fmin, np.fmax)):
        raise ValueError("X contains infinity; only NaN may stand for a missing value")


def weight_shares(sample_weight: Array, n_rows: int) -> tuple[Any, Array]:
    """Return an index of the rows that have weight, and their shares of it."""
    weights = sample_weight if len(sample_weight) else np.ones(n_rows)
    if not weights.any():
        raise ValueError("a stump needs at least one row with a weight above zero")
    weights = weights / weights.max()
    kept = slice(None) if weights.all() else np.flatnonzero(weights)
    return kept, weights[kept] / weights.sum()


class StumpSearch:
    """The rows X[kept], sorted once by each feature, for searches under many weights."""

    def __init__(self, X: Array, labels: Array, kept: Any, gini: bool) -> None:
        n_rows = check_integer("the number of rows", len(labels), 1, MAX_ROWS)
        self._X, self._kept, self._gini = X, kept, gini
        self._labels, self._n_classes = readonly(labels, np.uint32), int(labels.max()) + 1
        narrow = labels.astype(np.min_scalar_type(self._n_classes))  # for a radix sort
        self._by_class = np.argsort(narrow, kind="stable")
        n_blocks = 2 * -(-n_rows * X.shape[1] // (2 * BLOCK_ELEMENTS))
        small = n_rows * X.shape[1] < BLOCK_ELEMENTS // 2
        self._width = X.shape[1] if small else -(-X.shape[1] // n_blocks)
        self._blocks = map_threads(self._sort, range(0, X.shape[1], self._width))

    def _sort(self, first: int) -> tuple[Array, Array, Array]:
        columns = readonly(self._X[self._kept, first : first + self._width].T, FLOAT64)
        orders = np.argsort(columns, axis=1).astype(np.uint32)
        runs, bounds = np.empty(columns.size, np.int32), np.empty((len(columns), 3), np.intp)
        scratch = np.empty((2, columns.shape[1]), np.uint32)
        kernels.arrange_runs(columns, self._labels, self._by_class, orders, runs, bounds, scratch)
        return orders, runs[: bounds[-1, -1]].copy(), bounds

    def best(self, weights: Array) -> Stump:
        """Return the best stump under positive weights that add up to 1."""
        weights = readonly(weights)

        def search(index: tuple[Array, Array, Array]) -> tuple[Any, ...]:
            size, sides = min(len(weights), len(index[1])), np.empty((2, self._n_classes))
            scratch = (np.empty(size), np.empty(size), np.empty(size, np.uint32))
            found = kernels.search_stumps(index, self._labels, weights, self._gini, scratch, sides)
            return *found, sides

        results = map_threads(search, self._blocks)
        block = _first_best(np.array([result[0] for result in results]))
        _, offset, cut, missing_left, sides = results[block]
        if cut == 0:
            heaviest = _first_best(np.bincount(self._labels, weights))
            return Stump(0, math.inf, True, heaviest, heaviest)

        feature, order = block * self._width + offset, self._blocks[block][0][offset]
        rows = order[[cut - 1, cut, -1]]
        rows = rows if isinstance(self._kept, slice) else self._kept[rows]
        below, above, last = self._X[rows, feature].tolist()
        if not math.isnan(last):
            missing_left = _first_best(sides.sum(axis=1)) == 0
        threshold = math.inf if math.isnan(above) else halfway(below, above)
        return Stump(feature, threshold, missing_left, *map(_first_best, sides))


def halfway(below: float, above: float) -> float:
    """Return a threshold that `above` exceeds and `below` does not, however close they are."""
    middle = below / 2 + above / 2
    return middle if below <= middle < above else below


def _first_best(shares: Array) -> int:
    return int((shares >= shares.max() - kernels.TIE).argmax())
