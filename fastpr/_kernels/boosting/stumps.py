"""Decision stumps on features that were sorted once.

In a feature's order, a *run* is the rows with one value and one class. A search
adds up the weight of each run, and then looks only at runs. A run is stored as
the position of its end, negated unless a split may follow it. NaN comes last.
"""

from typing import Any, NamedTuple

import numpy as np

from ..compiler.jit import Array, inline, jit

# Of the total weight. Closer stumps tie, so that rounding does not choose between them.
TIE_TOLERANCE = 1e-12
# Rows that take every stump's vote together, so that one addition does not wait for the last.
VOTE_ROWS = 32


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


class SortedFeatures(NamedTuple):
    """Some features, each in its own order. Feature f has runs[bounds[f, 0]:bounds[f, 2]]."""

    orders: Array  # (n_features, n_rows): the rows by value, and then by class
    runs: Array  # (n_runs,)
    bounds: Array  # (n_features, 3): the first run, the first run of NaN, and the end


class SplitWorkspace(NamedTuple):
    """What a search writes about the feature in hand."""

    run_weights: Array  # (max_runs,)
    run_classes: Array  # (max_runs,)
    right_purity: Array  # (max_runs,): of the right side of each split
    class_weights: Array  # (2, n_classes): on the left and on the right


@jit
def find_runs(
    columns: Array, labels: Array, by_class: Array, features: SortedFeatures, scratch: Array
) -> None:
    """Sort equal values by class in `features.orders`, and write its `runs` and `bounds`.

    The orders already sort `columns` (n_features, n_rows), and `by_class` sorts `labels`,
    both (n_rows,). `scratch` (2, n_rows) is overwritten.
    """
    orders, runs, bounds = features
    rank, free = scratch[0], scratch[1]
    n_rows, n_runs = len(labels), 0
    for feature in range(len(columns)):
        values, order = columns[feature], orders[feature]
        n_values, previous = 0, -np.inf
        for at in range(n_rows):
            value = values[order[at]]
            if value != previous and previous == previous:
                free[n_values] = at
                n_values += 1
            rank[order[at]], previous = n_values - 1, value
        for row in by_class:
            order[free[rank[row]]] = row
            free[rank[row]] += 1
        bounds[feature, 0] = bounds[feature, 1] = n_runs
        for at in range(n_rows):
            row, following = order[at], order[min(at + 1, n_rows - 1)]
            ends_value = at == n_rows - 1 or rank[row] != rank[following]
            if ends_value or labels[row] != labels[following]:
                runs[n_runs] = at + 1 if ends_value else -at - 1
                n_runs += 1
                if not np.isnan(values[row]):
                    bounds[feature, 1] = n_runs
        bounds[feature, 2] = n_runs


@inline
def _sum_runs(
    order: Array, runs: Array, labels: Array, weights: Array, work: SplitWorkspace
) -> None:
    """Write the weight and the class of each run."""
    if len(runs) == len(order):  # a continuous feature
        for run in range(len(runs)):
            work.run_weights[run], work.run_classes[run] = weights[order[run]], labels[order[run]]
        return
    at = 0
    for run in range(len(runs)):
        end = abs(runs[run])
        # Four sums hide the latency of addition. Unsigned indices need no wrapping.
        a = b = c = d = 0.0
        while at + 4 <= end:
            a += weights[order[np.uintp(at)]]
            b += weights[order[np.uintp(at + 1)]]
            c += weights[order[np.uintp(at + 2)]]
            d += weights[order[np.uintp(at + 3)]]
            at += 4
        while at < end:
            a += weights[order[np.uintp(at)]]
            at += 1
        work.run_weights[run] = (a + b) + (c + d)
        work.run_classes[run] = labels[order[np.uintp(end - 1)]]


@inline
def _best_split(runs: Array, first: int, gini: bool, work: SplitWorkspace) -> tuple[float, int]:
    """Return the best purity and the last run on its left, going round from run `first`.

    A side's purity is the weight of its heaviest class, or its Gini counterpart.
    One sweep notes that of each right side, and a second adds the left's.
    """
    n_runs, best, best_run = len(runs), -1.0, -1
    side = work.class_weights[0]
    for sweep in range(2):
        for label in range(len(side)):
            side[label] = 0.0
        total = squares = purity = 0.0
        for step in range(n_runs - 1):
            at = first + (step if sweep else n_runs - 1 - step)
            run = np.uintp(at - n_runs if at >= n_runs else at)
            weight, before = work.run_weights[run], side[work.run_classes[run]]
            side[work.run_classes[run]] = before + weight
            if gini:
                total += weight
                squares += weight * (2 * before + weight)
                purity = squares / total
            else:
                purity = max(purity, before + weight)
            if not sweep:
                work.right_purity[np.uintp(n_runs - 2 - step)] = purity
            elif purity + work.right_purity[step] > best + TIE_TOLERANCE and runs[run] > 0:
                best, best_run = purity + work.right_purity[step], int(np.intp(run))
    return best, best_run


@inline
def _best_binary_split(runs: Array, first: int, work: SplitWorkspace) -> tuple[float, int]:
    """Like `_best_split` for the error on two classes, where a side needs only its signed sum."""
    n_runs, best, best_run = len(runs), -3.0, -1
    total = left = 0.0
    for at in range(n_runs):
        total += work.run_weights[at] * (2.0 * work.run_classes[at] - 1)
    for at in range(first, first + n_runs - 1):
        run = np.uintp(at - n_runs if at >= n_runs else at)
        left += work.run_weights[run] * (2.0 * work.run_classes[run] - 1)
        edge = abs(left) + abs(total - left)
        if edge > best + 2 * TIE_TOLERANCE and runs[run] > 0:
            best, best_run = edge, int(np.intp(run))
    return (1 + best) / 2, best_run


@jit
def search_stumps(
    features: SortedFeatures, labels: Array, weights: Array, gini: bool, work: SplitWorkspace
) -> tuple[float, int, int, bool]:
    """Return the best stump's purity, feature, split, and whether NaN is on its left.

    The split is a position in the feature's order, or 0 if no feature can be split.
    `labels` and `weights` are (n_rows,), and the weights add up to 1. All of `work` is
    overwritten, and its `class_weights` end as those of the best stump.
    """
    orders, all_runs, bounds = features
    best, best_feature, best_run, best_missing_left = -1.0, 0, -1, False
    for step in range(len(orders) + 1):
        # The last step sums the winner's runs again, for `class_weights`, if they are gone.
        feature = step if step < len(orders) else best_feature
        runs = all_runs[bounds[feature, 0] : bounds[feature, 2]]
        n_present = bounds[feature, 1] - bounds[feature, 0]
        if step < len(orders) or feature < len(orders) - 1:
            _sum_runs(orders[feature], runs, labels, weights, work)
        if step == len(orders):
            break
        for missing_left in range(2 if 0 < n_present < len(runs) else 1):
            if work.class_weights.shape[1] == 2 and not gini:
                purity, run = _best_binary_split(runs, missing_left * n_present, work)
            else:
                purity, run = _best_split(runs, missing_left * n_present, gini, work)
            if purity > best + TIE_TOLERANCE:
                best, best_feature, best_run = purity, feature, run
                best_missing_left = missing_left > 0
    for label in range(work.class_weights.shape[1]):
        work.class_weights[0, label] = work.class_weights[1, label] = 0.0
    for run in range(len(runs)):
        left = run <= best_run or (best_missing_left and run >= n_present)
        work.class_weights[1 - left, work.run_classes[run]] += work.run_weights[run]
    return best, best_feature, runs[best_run] if best_run >= 0 else 0, best_missing_left


@inline
def _classify(x: float, threshold: float, missing_left: bool, left: int, right: int) -> int:
    """Return a value's class, without a branch."""
    return right + (left - right) * ((x <= threshold) | (np.isnan(x) & missing_left))


@jit
def predict_stump(X: Array, stump: Stump, out: Array) -> None:
    """Write to `out` (n_rows,) the class that one stump gives each row of X."""
    feature, threshold, missing_left, left, right = stump
    for row in range(len(X)):
        out[row] = _classify(X[row, feature], threshold, missing_left, left, right)


@jit
def add_votes(X: Array, stumps: Stump, votes: Array, out: Array) -> None:
    """Add each stump's vote, in `out` (n_rows, n_classes), to the class that it gives each row.

    X is (n_rows, n_features). `votes` and the fields of `stumps` are (n_stumps,).
    """
    for first in range(0, len(X), VOTE_ROWS):
        for k in range(len(votes)):
            feature, threshold, vote = stumps.feature[k], stumps.threshold[k], votes[k]
            missing_left, left, right = stumps.missing_left[k], stumps.left[k], stumps.right[k]
            for row in range(first, min(first + VOTE_ROWS, len(X))):
                label = _classify(X[row, feature], threshold, missing_left, left, right)
                out[row, np.uintp(label)] += vote
