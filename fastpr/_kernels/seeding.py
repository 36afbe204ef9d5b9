"""The bookkeeping of greedy k-means++ (Arthur and Vassilvitskii, 2007).

A row's *cost* is its weight times its distance, squared if Euclidean, from the
nearest seed so far. Arrays over rows are padded with zeros to whole runs.
"""

import numpy as np

from . import simd
from .jit import Array, inline, jit

RUN_ROWS = 256


@inline
def _run_cost(costs: Array, weights: Array, distances: Array, first: int, keep: bool) -> float:
    total = like = simd.zeros(costs, 2)
    for at in range(first, first + RUN_ROWS, simd.lanes(like)):
        offer = simd.load(distances, at, like)
        if len(weights):
            offer *= simd.load(weights, at, like)
        cost = simd.minimum(offer, simd.load(costs, at, like))
        if keep:
            simd.store(costs, at, cost)
        total += cost
    return np.float64(simd.total(total))


@jit
def draw_rows(costs: Array, run_ends: Array, uniforms: Array, drawn: Array) -> None:
    """Draw rows in proportion to their cost, given the running total after each run."""
    for draw in range(len(drawn)):
        left = uniforms[draw] * run_ends[-1]
        low, high = 0, len(run_ends) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if run_ends[middle] <= left else (low, middle)
        left -= run_ends[low - 1] if low else 0.0
        drawn[draw] = low * RUN_ROWS
        for row in range(low * RUN_ROWS, (low + 1) * RUN_ROWS):
            if costs[row] > 0:
                drawn[draw] = row
                left -= costs[row]
                if left < 0:
                    break


@jit
def adopt_best(
    costs: Array, weights: Array, table: Array, trials: Array, run_ends: Array, totals: Array
) -> int:
    """Adopt as a seed the row of `table`, among `trials`, that leaves the least cost."""
    for trial in range(len(trials)):
        totals[trial] = 0.0
    for run in range(len(run_ends) if len(trials) > 1 else 0):
        for trial in range(len(trials)):
            totals[trial] += _run_cost(costs, weights, table[trials[trial]], run * RUN_ROWS, False)
    best = 0
    for trial in range(len(trials)):
        if totals[trial] < totals[best]:
            best = trial
    total = 0.0
    for run in range(len(run_ends)):
        total += _run_cost(costs, weights, table[trials[best]], run * RUN_ROWS, True)
        run_ends[run] = total
    return trials[best]
