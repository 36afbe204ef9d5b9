"""Decision stumps on features that were sorted once.

In a feature's order, a *run* is the rows with one value and one class. A search
adds up the weight of each run, and then looks only at runs. A run is stored as
the position of its end, negated unless a cut may follow it. NaN comes last.
"""

from typing import Any

import numpy as np

from ..compiler.jit import Array, inline, jit

# Of the total weight. Closer stumps tie, so that rounding does not choose between them.
TIE = 1e-12

_signed: Any = np.intp


@jit
def arrange_runs(
    columns: Array,
    labels: Array,
    by_class: Array,
    orders: Array,
    runs: Array,
    bounds: Array,
    scratch: Array,
) -> None:
    """Sort equal values by class in `orders`, which sort `columns`, and list the runs.

    Feature f gets runs[bounds[f, 0]:bounds[f, 2]], with NaN from bounds[f, 1] on.
    """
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
def _weigh_runs(
    order: Array, runs: Array, labels: Array, weights: Array, sums: Array, classes: Array
) -> None:
    if len(runs) == len(order):
        for run in range(len(runs)):
            sums[run], classes[run] = weights[order[run]], labels[order[run]]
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
        sums[run], classes[run] = (a + b) + (c + d), labels[order[np.uintp(end - 1)]]


@inline
def _round_from(first: int, step: int, n_runs: int) -> Any:
    return np.uintp(first + step - n_runs if first + step >= n_runs else first + step)


@inline
def _best_cut(
    runs: Array, first: int, gini: bool, sums: Array, classes: Array, later: Array, side: Array
) -> tuple[float, int]:
    """Return the best purity and the last run on its left, going round from run `first`.

    A side's purity is the weight of its heaviest class, or its Gini counterpart.
    One sweep notes that of each right side in `later`, and a second adds the left's.
    """
    n_runs, best, best_run = len(runs), -1.0, -1
    for sweep in range(2):
        for label in range(len(side)):
            side[label] = 0.0
        total = squares = purity = 0.0
        for step in range(n_runs - 1):
            run = _round_from(first, step if sweep else n_runs - 1 - step, n_runs)
            weight, before = sums[run], side[classes[run]]
            side[classes[run]] = before + weight
            if gini:
                total += weight
                squares += weight * (2 * before + weight)
                purity = squares / total
            else:
                purity = max(purity, before + weight)
            if not sweep:
                later[np.uintp(n_runs - 2 - step)] = purity
            elif purity + later[step] > best + TIE and runs[run] > 0:
                best, best_run = purity + later[step], _signed(run)
    return best, best_run


@inline
def _best_cut_of_two(runs: Array, first: int, sums: Array, classes: Array) -> tuple[float, int]:
    """Like `_best_cut` for the error on two classes, where a side needs only its balance."""
    n_runs, best, best_run = len(runs), -3.0, -1
    balance = left = 0.0
    for run in range(n_runs):
        balance += sums[run] * (2.0 * classes[run] - 1)
    for step in range(n_runs - 1):
        at = _round_from(first, step, n_runs)
        left += sums[at] * (2.0 * classes[at] - 1)
        lead = abs(left) + abs(balance - left)
        if lead > best + 2 * TIE and runs[at] > 0:
            best, best_run = lead, _signed(at)
    return (1 + best) / 2, best_run


@jit
def search_stumps(
    index: tuple[Array, Array, Array],
    labels: Array,
    weights: Array,
    gini: bool,
    scratch: tuple[Array, Array, Array],
    sides: Array,
) -> tuple[float, int, int, bool]:
    """Return the best stump's purity, feature, cut, and whether NaN is on its left.

    The cut is a position in the feature's order, or 0 if no feature can be cut.
    `weights` add up to 1. `sides` gets the weight of each class on the left and on the right.
    """
    orders, all_runs, bounds = index
    sums, later, classes = scratch
    best, best_feature, best_last, best_turned = -1.0, 0, -1, False
    for step in range(len(orders) + 1):
        # The last step weighs the winner's runs again, for `sides`.
        feature = step if step < len(orders) else best_feature
        runs = all_runs[bounds[feature, 0] : bounds[feature, 2]]
        n_present = bounds[feature, 1] - bounds[feature, 0]
        _weigh_runs(orders[feature], runs, labels, weights, sums, classes)
        if step == len(orders):
            break
        for turned in range(2 if 0 < n_present < len(runs) else 1):
            first = turned * n_present
            if sides.shape[1] == 2 and not gini:
                purity, last = _best_cut_of_two(runs, first, sums, classes)
            else:
                purity, last = _best_cut(runs, first, gini, sums, classes, later, sides[0])
            if purity > best + TIE:
                best, best_feature, best_last, best_turned = purity, feature, last, turned > 0
    for label in range(sides.shape[1]):
        sides[0, label] = sides[1, label] = 0.0
    for run in range(len(runs)):
        left = run <= best_last or (best_turned and run >= n_present)
        sides[1 - left, classes[run]] += sums[run]
    return best, best_feature, runs[best_last] if best_last >= 0 else 0, best_turned


@inline
def _goes_left(x: float, threshold: float, missing_left: bool) -> bool:
    return (x <= threshold) | (np.isnan(x) & missing_left)


@jit
def stump_guesses(
    X: Array, feature: int, threshold: float, missing_left: bool, left: int, right: int, out: Array
) -> None:
    """Write the class that one stump gives each row."""
    for row in range(len(X)):
        out[row] = right + (left - right) * _goes_left(X[row, feature], threshold, missing_left)


@jit
def add_votes(X: Array, stumps: tuple[Array, ...], votes: Array, out: Array) -> None:
    """Add each stump's vote to the class that it gives each row."""
    features, thresholds, missing_left, left, right = stumps
    # Rows go innermost, so that one addition does not wait for the last.
    for first in range(0, len(X), 32):
        for stump in range(len(votes)):
            feature, threshold, missing = features[stump], thresholds[stump], missing_left[stump]
            otherwise, gap, vote = right[stump], left[stump] - right[stump], votes[stump]
            for row in range(first, min(first + 32, len(X))):
                label = otherwise + gap * _goes_left(X[row, feature], threshold, missing)
                out[row, np.uintp(label)] += vote
