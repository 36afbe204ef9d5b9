"""The self-organising map, online and in batch."""

import math
from typing import Any

import numpy as np

from ..core.lists import Vector, as_lists, dot, one_each, precision_of, visits
from .nearest import distance, winner


def influence(a: Vector, b: Vector, period: Vector, radius: float, neighborhood: str) -> float:
    """Return h, the share of an update that a unit at b takes from a winner at a."""
    diffs = [
        min(abs(p - q), length - abs(p - q)) for p, q, length in zip(a, b, period, strict=True)
    ]
    r = max(diffs) if neighborhood == "square" else math.hypot(*diffs)
    reach = 6 * radius if neighborhood == "gaussian" else radius
    if r * r > reach * reach * (1 + 1e-5):  # the tolerance keeps a hexagon's six neighbours in
        return 0.0
    return math.exp(-r * r / (2 * radius * radius)) if neighborhood == "gaussian" and r else 1.0


def competitive_epoch(
    X: Any,
    prototypes: Any,
    *,
    learning_rate: Any = 0.1,
    order: Any = None,
    metric: str = "euclidean",
    positions: Any = None,
    radius: Any = 1.0,
    neighborhood: str = "gaussian",
    period: Any = None,
    ignore_nan: bool = False,
) -> Any:
    """Make one pass of w += η h (x - w), for each row x and every prototype w.

    Examples
    --------
    >>> from fastpr.reference import competitive_epoch
    >>> competitive_epoch([[-2.0]], [[0.0], [1.0]], learning_rate=0.5).ravel()
    array([-1.,  1.])
    """
    rows, W = as_lists(X), as_lists(prototypes)
    steps = visits(order, len(rows))
    rates, radii = one_each(learning_rate, len(steps)), one_each(radius, len(steps))
    grid = [] if positions is None else as_lists(positions)
    periods = one_each(math.inf if period is None else period, len(grid[0])) if grid else []
    for row, rate, size in zip(steps, rates, radii, strict=True):
        x = rows[row]
        m = winner(x, W, metric)
        for k in range(len(W)):
            h = influence(grid[m], grid[k], periods, size, neighborhood) if grid else k == m
            if h:
                W[k] = [
                    w if math.isnan(v) else w + rate * h * (v - w)
                    for w, v in zip(W[k], x, strict=True)
                ]
    return np.array(W, precision_of(prototypes))


def neighbourhood_means(
    totals: Any, prototypes: Any, positions: Any, period: Any, neighborhood: str, radius: float
) -> Any:
    """Return w = Σ h sums / Σ h counts for each unit, over all units: the batch map's update.

    Examples
    --------
    >>> from fastpr.reference.competitive import neighbourhood_means
    >>> totals, line = ([[2.0], [7.0]], [[1.0], [2.0]]), [[0.0], [1.0]]
    >>> neighbourhood_means(totals, line, line, [9.0], "bubble", 1.0).ravel()
    array([3., 3.])
    """
    W, grid = as_lists(prototypes), as_lists(positions)
    sums, counts = (as_lists(np.broadcast_to(each, np.shape(W)).T) for each in totals)
    for w, place in zip(W, grid, strict=True):
        h = [influence(place, other, as_lists(period), radius, neighborhood) for other in grid]
        for feature in range(len(w)):
            if dot(h, counts[feature]) > 0:
                w[feature] = dot(h, sums[feature]) / dot(h, counts[feature])
    return np.array(W, precision_of(prototypes))


def unit_sums(
    prototypes: Any,
    metric: str,
    has_missing: bool,
    origin: Any = None,
    fence: Any = None,
    weighted: bool = False,
) -> Any:
    """Return the function that gives the sums and weights of the known values that each unit wins.

    It also adds up the distances to the winners.

    Examples
    --------
    >>> from fastpr.reference.competitive import unit_sums
    >>> unit_sums([[0.0]], "euclidean", False)([[1.0], [2.0]])
    (array([[3.]]), array([[2.]]), 3.0)
    """

    def add_up_rows(X: Any, weights: Any = 1.0) -> tuple[Any, Any, float]:
        (sums, counts), error = np.zeros((2, *np.shape(prototypes))), 0.0
        for x, weight in zip(
            as_lists(X), one_each(weights if weighted else 1.0, len(X)), strict=True
        ):
            m = winner(x, as_lists(prototypes), metric)
            known = {feature: value for feature, value in enumerate(x) if not math.isnan(value)}
            if metric == "cosine":
                if not any(known.values()):
                    continue
                length = math.hypot(*known.values()) * math.sqrt(len(x) / len(known))
                known = {feature: value / length for feature, value in known.items()}
            elif fence is not None:
                known = {j: min(max(value, fence[0][j]), fence[1][j]) for j, value in known.items()}
            for feature, value in known.items():
                sums[m, feature] += weight * (value - (0 if origin is None else origin[feature]))
                counts[m, feature] += weight
            error += weight * distance(x, as_lists(prototypes)[m], metric) if known else 0
        return sums, counts if has_missing else counts[:, :1], error

    return add_up_rows


def shuffled_rows(n_rows: int, seed: int, n_passes: int) -> Any:
    """Put each row in a random one of the places so far, and what was there last: Fisher-Yates.

    Examples
    --------
    >>> from fastpr.reference.competitive import shuffled_rows
    >>> sorted(shuffled_rows(3, 0, 0).tolist())
    [0, 1, 2]
    """
    order = list(range(n_rows))
    for row, uniform in enumerate(np.random.default_rng([seed, n_passes]).random(n_rows)):
        place = int(uniform * (row + 1))
        order[row], order[place] = order[place], row
    return np.array(order, np.intp)
